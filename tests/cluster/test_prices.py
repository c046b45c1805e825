"""Prices by GPU type, QOS and account, and runs that the site has lost, on a real cluster."""
import re
import time

import pytest

from billing import Books, await_running_for, empty_queue, forge_run, sbatch
from lab import Lab, until

pytestmark = [pytest.mark.several_users, pytest.mark.version_sensitive]

# A job of one CPU and one hour costs its price.
PRICES = """
    currency: EUR
    price: 1
    prices:
      - {gpu_type: a100, price: 3}
      - {qos: premium, price: 4}
      - {account: chemistry, price: 5}
"""


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--node-plugin", "--nodes", "2",
             slurm_conf="AccountingStorageTRES=gres/gpu,gres/gpu:a100\n") as started:
        started.admin("sacctmgr -i add qos premium")
        started.admin("sacctmgr -i modify account physics set qos+=premium")
        started.admin("sacctmgr -i add account polymers parent=chemistry")
        started.admin("sacctmgr -i add user student account=polymers")
        yield started


@pytest.fixture
def books(lab):
    lab.write("nhc.conf", f"* || check_file_test -! -e {lab.etc}/sick-$SLURMD_NODENAME\n")
    with Books(lab, rules="[{use: budget}]", more="health: {file: nhc.conf}") as made:
        lab.await_log("policy in force", lambda: made.configure(PRICES))
        yield made.start()
    empty_queue(lab)


def test_a_job_is_charged_the_price_that_its_owner_was_told(lab, books):
    until(lambda: "may cost" in lab.submit("-t 60").output)
    for options, price in [("", 1), ("--gres=gpu:1", 3), ("--gres=gpu:a100:1 -q premium", 4),
                           ("-A polymers --gres=gpu:1", 5)]:
        output = lab.succeed(f"sbatch -o /dev/null -t 60 {options} --wrap true")
        assert f"may cost up to {price}.00 EUR" in output
        [charge] = books.charges(re.search(r"batch job (\d+)", output)[1])
        assert charge["price"] == price
    assert books.status()["trouble"] == ""
    assert lab.admin("steward replay decisions.jsonl").startswith("0 of ")


@pytest.mark.parametrize("wrong, right, message", [
    ("h100", "a100", "add gres/gpu:h100 to AccountingStorageTRES"),
    ("premum", "premium", "the QOS premum"), ("chemstry", "chemistry", "the account chemstry")])
def test_a_price_that_can_match_no_run_is_a_problem(books, wrong, right, message):
    books.reload(PRICES.replace(right, wrong))
    until(lambda: message in books.status()["trouble"])


def test_a_run_that_the_gate_refuses_is_free_and_the_next_is_not(lab, books):
    lab.admin("steward health --node n1")
    (lab.etc / "sick-n1").touch()
    job = sbatch(lab, "-t 5", "sleep 300")
    [refused] = books.charges(job)
    assert (refused["price"], refused["note"]) == (
        0, "not charged, because a node failed its health check")
    await_running_for(lab, job, 1)
    lab.admin(f"scancel {job}")
    assert books.charges(job, 2)[1]["amount"] > 0

    assert [row["state"] for row in books.rows(f"jobs --job {job} --state cancelled")] == [
        "CANCELLED"]
    assert "for 1 run" in books.bill(f"refund --job {job} --state CANCELLED --reason x")
    assert "no difference" in books.bill("reconcile")


def test_a_run_that_worked_for_long_before_a_node_refused_it_is_charged(lab, books):
    start = int(time.time()) - 3605
    for job, words in [(9001, "never started"), (9002, "was stopped")]:
        forge_run(lab, job, start, start + 3600, cpus=1,
                  admin_comment=f"[Steward: run {start} {words} on n2: sick]")
    assert [books.charges(job)[0]["amount"] for job in (9001, 9002)] == [0, 1]


def test_an_empty_option_enters_nothing(books):
    for option in "--account", "--user", "--state", "--job", "--from", "--amount", "--cluster":
        assert "empty" in books.refuse("refund --to 2030-01 --reason x", option, "")
    for option in "--user", "--from", "--until", "--every":
        assert "empty" in books.refuse("grant physics 5 --reason x", option, "")
