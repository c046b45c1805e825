"""Two clusters, each with its own stewardd, and one ledger."""
import json

import pytest

from billing import Background, Books, await_budget, new_database, sbatch, spare_port
from lab import until

LAB_OPTIONS = ["--accounting", "--second-cluster", "--postgres", "--nodes", "1"]
pytestmark = [pytest.mark.several_users, pytest.mark.version_sensitive]


@pytest.fixture(scope="module")
def books(lab):
    with Books(lab, rules="[{use: budget}]", service=new_database(lab)[0]) as first:
        second = lab.directory / "etc/lab2"
        config = (lab.etc / "steward.yaml").read_text()
        lab.await_log("policy in force", lambda: (second / "steward.yaml").write_text(
            config.replace(str(first.port), str(spare_port(lab)))
            .replace(str(first.state), f"{first.state}-lab2")), "slurmctld-lab2")
        first.on_lab2 = f"env SLURM_CONF={second}/slurm.conf STEWARD_CONF={second}/steward.yaml"
        first.start()
        with Background(lab, "lab2", *first.on_lab2.split(), "stewardd") as daemon:
            daemon.await_log("the ledger is following Slurm")
            yield first


def submit_to_lab2(books, options, script):
    return int(books.lab.succeed(
        f"{books.on_lab2} sbatch --parsable -o /dev/null {options} --wrap", script).split()[-1])


def test_jobs_with_the_same_id_are_told_apart(lab, books):
    job = sbatch(lab, "-J here -A physics -c 1", "sleep 1")
    assert submit_to_lab2(books, "-J there -A physics -c 4", "sleep 1") == job
    costs = {row["cluster"]: row["amount"] for row in books.charges(job, 2)}
    assert 0 < costs["lab"] < costs["lab2"]
    assert {row["cluster"]: row["amount"] for row in books.rows("--by cluster")} == costs
    assert [row["name"] for row in books.rows("jobs --cluster lab2", user="student")] == ["there"]

    for option, name, cluster in ("", "here", "lab"), ("-M lab2", "there", "lab2"):
        output = lab.succeed(f"jobinfo {option} {job}")
        assert name in output and f"{costs[cluster]:.2f} EUR" in output
    assert "no cluster 'lab3'" in lab.run(f"jobinfo -M lab3 {job}").stdout

    books.bill(f"refund {job} --reason x")
    assert [row["amount"] for row in books.rows("--by cluster")] == [0, costs["lab2"]]
    assert "no difference" in books.bill("reconcile")
    assert "no difference" in lab.admin(f"{books.on_lab2} steward bill reconcile")


def test_a_grant_to_all_limits_both_clusters(lab, books):
    assert "add '--cluster all'" in books.refuse("grant physics 1 --reason x")
    used = sum(row["amount"] for row in books.rows("--account physics"))
    assert "on all clusters" in books.bill(f"grant physics {1000 + used} --cluster all --reason x")
    await_budget(lab, 1000)

    job = submit_to_lab2(books, "--hold -A physics -t 10", "true")
    await_budget(lab, 400)
    assert "more than account physics has left" in lab.refuse("-A physics -t 10")
    assert [(row["available"], row["other_clusters"] - used)
            for row in books.rows("balance")] == [(400, 600)]
    [waiting] = json.loads(lab.succeed(f"jobinfo --json -M lab2 {job}"))
    assert waiting["state"] == "PENDING"

    lab.admin(f"{books.on_lab2} scancel {job}")
    await_budget(lab, 1000)
    lab.submit("-A physics -t 15")
    until(lambda: ",100.00,EUR," in lab.admin(f"{books.on_lab2} steward bill balance --csv"))
    until(lambda: "has left" in lab.run(
        f"{books.on_lab2} sbatch -A physics -t 2 -C nosuch --wrap true").stdout)
