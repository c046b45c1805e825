"""The `budget` rule in a real controller, beside a real stewardd."""
import re
import sqlite3
import time
from decimal import Decimal

import pytest

from billing import Books, await_state, empty_queue, sbatch
from lab import STEWARD, Lab, execute, until

pytestmark = pytest.mark.several_users

SLURM_CONF = """
PartitionName=weighed Nodes=n[1-4] TRESBillingWeights=CPU=1.0,Mem=2G,GRES/gpu=10 DefMemPerCPU=512
PartitionName=tight Nodes=n[1-4] MaxMemPerCPU=500 DefMemPerCPU=100
PartitionName=pergpu Nodes=n[1-4] TRESBillingWeights=CPU=1,Mem=2G DefCpuPerGPU=3 DefMemPerGPU=1024
PartitionName=whole Nodes=n[1-4] OverSubscribe=EXCLUSIVE
"""
# A CPU-minute costs 1.
PRICES = "currency: EUR\nprice: 60\nprices: [{partition: gpu, price: 120}]\n"


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", slurm_conf=SLURM_CONF) as started:
        started.admin("sacctmgr -i add qos dear UsageFactor=1.5")
        started.admin("sacctmgr -i modify account physics set qos+=dear")
        yield started


@pytest.fixture
def books(lab, request):
    """Account physics has 100 left, and chemistry has had no grant."""
    with Books(lab, rules=f"[{{use: budget, {getattr(request, 'param', '')}}}]") as made:
        lab.await_log("policy in force", lambda: made.configure(PRICES))
        made.start().bill("reconcile")
        spent = sum(row["amount"] for row in made.rows("--account physics"))
        made.bill(f"grant physics {100 + spent} --reason test")
        until(lambda: left_as_the_controller_sees_it(lab) == {"settled": "100", "recent": "0"})
        yield made
    empty_queue(lab)


def left_as_the_controller_sees_it(lab):
    name = f"probe-{time.monotonic_ns()}"
    lab.refuse(f"-t 9999 -C nosuch -J {name}")
    return lab.decision_on(name)["context"].get("budget", {}).get("accounts", {}).get("physics")


def told(lab, options, **whose):
    return Decimal(re.search(r"may cost up to (\S+) EUR", lab.submit(options, **whose).output)[1])


def await_acceptance(lab, options):
    until(lambda: lab.run(f"sbatch --hold --wrap true {options}").returncode == 0, options)


def burst(lab, count, options):
    output = lab.run("sh -c", f"for _ in $(seq {count}); do sbatch -H {options} --wrap true & "
                     "done; wait").stdout
    assert output.count("Submitted") + output.count("more than account") == count, output
    return output.count("Submitted")


def test_the_submitter_is_told_the_cost_and_refused_what_the_account_cannot_cover(lab, books):
    assert ("This job may cost up to 120.00 EUR in partition normal, which is more than account "
            "physics has left") in lab.refuse("-t 60 -c 2")
    assert "more than account" in lab.run("steward explain -- sbatch -t 101 --wrap true").stdout
    assert told(lab, "-t 10 -c 2 -q dear") == 30
    assert told(lab, "-t 5 -p cpu,gpu") == 10
    assert told(lab, "-t 2 --array 1-10%2") == 20
    until(lambda: [(row["queued"], row["available"]) for row in books.rows("balance")]
          == [(60, 40)])
    lab.refuse("-t 41")
    lab.submit("-t 40")


def test_accounts_with_no_grant_pass_and_a_job_with_no_limit_has_its_partitions(lab, books):
    assert told(lab, "-t 1000 -n 8", user="postdoc") == 8000
    assert "no limit to its cost" in lab.submit("", user="postdoc").output
    assert "needs a time limit. Add --time=" in lab.refuse("")
    assert told(lab, "-p express") == 60
    assert told(lab, "-p debug") == 10


def test_a_burst_cannot_overspend_and_cancelling_frees_the_money(lab, books):
    assert burst(lab, 60, "-t 3") == 33
    lab.admin("scancel --state=pending")
    await_acceptance(lab, "-t 100")


def test_a_running_job_counts_in_full_until_it_is_charged(lab, books):
    job = sbatch(lab, "-t 45 -c 2", "sleep 300")
    await_state(lab, job, "RUNNING")
    until(lambda: books.rows("balance")[0]["running"] == 90)
    lab.refuse("-t 11")
    lab.admin(f"scancel {job}")
    [charge] = books.charges(job)
    until(lambda: books.rows("balance")[0]["available"] == 100 - charge["amount"])


def test_an_update_pays_for_what_it_adds(lab, books):
    job, array = lab.submit("-t 30"), lab.submit("-t 2 --array 1-10")
    assert "more than account physics has left" in job.refuse_update("NumCPUs=3 NumTasks=3")
    assert "more than account physics has left" in array.refuse_update("NumCPUs=4 NumTasks=4")
    job.update("Partition=gpu")
    lab.refuse("-t 21")
    books.bill("grant physics -90 --reason 'cut back'")
    job.update("TimeLimit=10")
    job.update("JobName=still-mine")


def test_a_job_with_no_limit_from_before_the_grant_can_be_given_one(lab, books):
    job = lab.submit("", user="postdoc")
    books.bill("grant chemistry 1 --reason late")
    until(lambda: "more than" in lab.refuse("-t 9 -C nosuch", user="postdoc"))
    job.update("TimeLimit=60", user="postdoc")


def test_a_restart_keeps_the_old_snapshot_until_the_ledger_has_caught_up(lab, books):
    books.daemon.stop()
    before = (books.state / "budget.json").read_text()
    lab.control("stop", "slurmdbd")
    try:
        books.launch().await_log("billing: ")
        books.bill("grant physics 1 --reason 'asks for a snapshot'")
        assert (books.state / "budget.json").read_text() == before
    finally:
        lab.control("start", "slurmdbd")
    until(lambda: (books.state / "budget.json").read_text() != before)


def test_a_request_from_outside_the_account_reserves_nothing(lab, books):
    books.daemon.stop()
    assert "Invalid account" in lab.refuse("-t 100 -A physics", user="postdoc")
    lab.submit("-t 100")


@pytest.mark.parametrize("books", ["reserve_for: 3s, quiet: true"], indirect=True)
def test_with_stewardd_dead_it_goes_by_the_last_snapshot_and_reservations_expire(lab, books):
    books.daemon.stop("KILL")
    assert "Invalid feature" in lab.refuse("-t 100 -C nosuch")
    assert "more than account" in lab.refuse("-t 100")
    await_acceptance(lab, "-t 100")
    assert "may cost" not in lab.submit("-t 5", user="postdoc").output


def test_a_submission_does_not_wait_for_a_locked_ledger_or_a_stuck_stewardd(lab, books):
    books.daemon.stop("KILL")
    ledger = sqlite3.connect(books.state / "ledger.db", isolation_level=None)
    books.start()
    ledger.execute("BEGIN EXCLUSIVE")
    books.daemon.signal("STOP")
    assert burst(lab, 5, "-t 30") == 3
    ledger.close()


def test_a_broken_snapshot_is_logged_and_the_last_one_holds(lab, books):
    books.daemon.stop()
    lab.await_log("rule budget: ", lambda: (books.state / "budget.json").write_text('{"version'))
    lab.refuse("-t 101")
    lab.submit("-t 100")


def test_replay_comes_to_the_same_verdicts(lab, books):
    lab.submit("-t 60")
    lab.refuse("-t 60 -J last")
    lab.decision_on("last")
    lines = (lab.etc / "decisions.jsonl").read_text().splitlines(keepends=True)
    lab.write("recent.jsonl", "".join(lines[-2:]))
    replayed = execute(STEWARD, "replay", "recent.jsonl", "--config", "steward.yaml", cwd=lab.etc)
    assert replayed.returncode == 0, replayed.stdout


@pytest.mark.parametrize("options, is_exact", [
    ("-p weighed -c 3", True), ("-p weighed -N 1 --mem 3G --gpus 2", True),
    ("-p weighed -N 2 -n 2 --mem-per-cpu 1G --gres gpu:a100:1", True),
    ("-p weighed --gpus 2 -N 1 --mem-per-gpu 1G --cpus-per-gpu 3", True),
    ("-p weighed -N 1 --mem 0", True), ("-p weighed --exclusive", True),
    ("-p weighed -n 4 --mem 1G", False), ("-p weighed -N 1-3 --gpus-per-node 1", False),
    ("-p tight --mem 1900", True), ("-p tight -n 2 --mem-per-cpu 1200", False),
    ("-p whole -n 9", True), ("-N 3 --ntasks-per-node 2", True), ("--mincpus 5", True),
    ("-p pergpu -N 1 --gpus 2", True), ("-N 1 --gpus 2 --ntasks-per-gpu 3", False),
])
def test_slurm_never_bills_more_than_was_foretold(lab, books, options, is_exact):
    job = lab.submit(f"-t 1 {options}", user="postdoc")
    foretold = Decimal(re.search(r"may cost up to (\S+) EUR", job.output)[1])
    lab.admin(f"scontrol release {job.id}")
    billing = books.charges(job.id)[0]["billing"]
    assert 0 < billing <= foretold
    assert billing == foretold or not is_exact
