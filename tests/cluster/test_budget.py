"""The `budget` rule in a real controller, beside a real stewardd."""
import re
import shutil
import sqlite3
import time
from decimal import Decimal

import pytest

from billing import (Books, await_budget, await_running_for, await_state, budget_in_controller,
                     empty_queue, sbatch)
from lab import STEWARD, Job, Lab, execute, until

pytestmark = pytest.mark.several_users

SLURM_CONF = """
PartitionName=weighed Nodes=n[1-4] TRESBillingWeights=CPU=1.0,Mem=2G,GRES/gpu=10 DefMemPerCPU=512
PartitionName=tight Nodes=n[1-4] MaxMemPerCPU=500 DefMemPerCPU=100
PartitionName=pergpu Nodes=n[1-4] TRESBillingWeights=CPU=1,Mem=2G DefCpuPerGPU=3 DefMemPerGPU=1024
PartitionName=whole Nodes=n[1-4] OverSubscribe=EXCLUSIVE
PartitionName=pairs Nodes=n[1-4] MinNodes=2
PartitionName=cheap Nodes=n[1-4] TRESBillingWeights=CPU=0.25
PartitionName=lenient Nodes=n[1-4] OverTimeLimit=5
ScronParameters=enable
MaxNodeCount=32
NodeSet=added Feature=added
PartitionName=dynamic Nodes=added
"""
# A CPU-minute costs 1.
PRICES = "currency: EUR\nprice: 60\nprices: [{partition: gpu, price: 120}]\n"


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", slurm_conf=SLURM_CONF) as started:
        started.admin("sacctmgr -i add qos premium UsageFactor=1.5")
        started.admin("sacctmgr -i modify account physics set qos+=premium")
        yield started


@pytest.fixture
def books(lab, request):
    """Account physics has 100 left, and chemistry has had no grant."""
    with Books(lab, rules=f"[{{use: budget, {getattr(request, 'param', '')}}}]") as made:
        lab.await_log("policy in force", lambda: made.configure(PRICES))
        made.start().bill("reconcile")
        spent = sum(row["amount"] for row in made.rows("--account physics"))
        made.bill(f"grant physics {100 + spent} --reason test")
        await_budget(lab, 100)
        yield made
    empty_queue(lab)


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
    assert "more than account" in lab.run(
        "steward explain --user student -- sbatch -t 101 --wrap true", user=None).stdout
    assert told(lab, "-t 10 -c 2 -q premium") == 30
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
    assert told(lab, "-p lenient -t 1") == 6


def test_a_burst_cannot_overspend_and_cancelling_frees_the_money(lab, books):
    assert burst(lab, 60, "-t 3") == 33
    lab.admin("scancel --state=pending")
    await_acceptance(lab, "-t 100")


def test_a_job_that_is_accepted_while_stewardd_reads_the_queue_counts_once(lab, books):
    books.reload(PRICES + "interval: 100ms\n")
    output = lab.run("sh", "-c", "for _ in $(seq 101); do sbatch -H -t 1 --wrap true; done").stdout
    assert output.count("Submitted") == 100 and "more than account" in output.splitlines()[-2]


def test_nodes_that_were_just_added_are_priced(lab, books):
    lab.admin("scontrol create NodeName=d[1-4] Sockets=1 CoresPerSocket=16 CPUs=16 RealMemory=8000 "
              "State=CLOUD Feature=added NodeHostname=localhost NodeAddr=127.0.0.1 Port=[1-4]")
    assert "may cost up to 128.00 EUR" in lab.refuse("-p dynamic -N 4 --exclusive -t 2")


def test_only_slurmuser_reads_the_balances(lab, books):
    saved = lab.directory / "state/steward/budget/saved.json"
    until(saved.exists)
    for path in books.state / "budget.json", saved:
        assert "Permission denied" in lab.run(f"cat {path}").stdout


@pytest.mark.version_sensitive
def test_a_grant_covers_the_accounts_subtree(lab, books):
    lab.admin("sacctmgr -i add account science")
    lab.admin("sacctmgr -i add account optics,plasma parent=science")
    lab.admin("sacctmgr -i add user student account=optics,plasma")
    books.bill("grant science 50 --reason test")
    books.bill("grant plasma 1000 --reason 'more than its parent has'")
    await_budget(lab, 50, "optics")
    assert "more than account plasma has left" in lab.refuse("-A plasma -t 51")
    job = sbatch(lab, "-A optics -t 1", "sleep 1")
    [charge] = books.charges(job)
    lab.submit("-A plasma -t 30")
    lab.refuse("-A optics -t 21")

    cost = charge["amount"]
    until(lambda: [(row["account"], row["charged"], row["queued"])
                   for row in books.rows("balance --account science")]
          == [("science", cost, 30), ("plasma", 0, 30)])
    assert [(row["account"], row["available"]) for row in books.rows(
        "balance --account optics", user="student")] == [("science", 20 - cost)]
    assert books.rows("balance", user="postdoc") == []
    for options, expected in [("", ["science"]), ("--by account", ["optics"]),
                              ("--tree", ["optics", "science"])]:
        assert [(row["account"], row["amount"]) for row in books.rows(
            f"--account science {options}")] == [(account, cost) for account in expected]

    books.daemon.stop()
    lab.admin("sacctmgr -i add account lasers parent=optics")
    lab.admin("sacctmgr -i add user student account=lasers")
    until(lambda: "more than account lasers" in lab.refuse("-A lasers -t 21"))


def test_a_job_that_slurm_rounds_to_free_is_counted_and_needs_money_left(lab, books):
    job = sbatch(lab, "-p cheap -c 3 -t 1", "sleep 1")
    [charge] = books.charges(job)
    assert charge["amount"] == 0 and "billing of 0" in charge["note"]
    assert "billing of 0: 1 run." in books.bill("--account physics")
    assert "TRESBillingWeights=CPU=25" in lab.run("steward doctor", user=None).stdout
    books.bill("adjust physics 101 --reason overdrawn")
    until(lambda: "no money left" in lab.refuse("-p cheap -c 3 -t 1 -C nosuch"))


def requeue_itself(lab, options):
    job = Job(lab, sbatch(lab, options, "sleep 1; scontrol requeue $SLURM_JOB_ID; sleep 300"))
    until(lambda: job["Restarts"] == "1" and job["JobState"] == "PENDING")
    return job


@pytest.mark.version_sensitive
@pytest.mark.parametrize("books", ["except: {partition: cpu}"], indirect=True)
def test_a_requeued_job_is_held_until_its_account_can_pay(lab, books):
    job = requeue_itself(lab, "-t 100")
    until(lambda: job["Reason"] == "JobHeldAdmin")
    assert "may cost up to 100.00 EUR, which is more than account physics" in job["AdminComment"]
    assert lab.run(f"scontrol release {job.id}").returncode != 0
    until(lambda: books.rows("balance")[0]["queued"] == 0)

    exempt = requeue_itself(lab, "-t 500 -p cpu")
    books.bill("grant physics 0 --reason 'waits for a look at the queue'")
    assert exempt["Priority"] != "0"
    lab.admin(f"scancel {exempt.id}")

    books.bill("grant physics 5 --reason more")
    until(lambda: job["Priority"] != "0")
    assert not job["AdminComment"]
    until(lambda: "more than account" in lab.refuse("-t 5 -C nosuch"))


def test_a_user_cannot_start_a_rerun_without_stewardds_check(lab, books):
    job = Job(lab, sbatch(lab, "-t 50", "sleep 300"))
    await_running_for(lab, job.id, 1)
    lab.succeed(f"scontrol requeuehold {job.id}")
    await_state(lab, job.id, "PENDING")
    books.bill("grant physics -110 --reason 'cut back'")
    until(lambda: Decimal(budget_in_controller(lab)["settled"]) <= -10, "the cut to arrive")
    assert "no money left for this job's next run" in job.refuse_update("StartTime=now")
    assert lab.run(f"scontrol release {job.id}").returncode != 0 and job["Priority"] == "0"
    job.update("Comment=waiting")
    books.bill("grant physics 110 --reason more")
    until(lambda: lab.run(f"scontrol release {job.id}").returncode == 0)


def test_a_run_that_started_before_stewardd_saw_it_is_the_last(lab, books):
    books.daemon.stop()
    job = Job(lab, sbatch(lab, "-t 100", "sleep 300"))
    await_running_for(lab, job.id, 1)

    def run_again():
        lab.succeed(f"scontrol requeue {job.id}")
        await_state(lab, job.id, "PENDING")
        # A node refuses a job that starts again in the second in which it ended.
        until(lambda: lab.run(f"scontrol update JobId={job.id} StartTime=now+2",
                              user=None).returncode == 0)
    run_again()
    await_state(lab, job.id, "RUNNING")
    books.start()
    until(lambda: job["Priority"] == "0")
    books.daemon.stop()
    assert job["JobState"] == "RUNNING"
    run_again()
    assert job["Priority"] == "0" and "no money left" in job["AdminComment"]


@pytest.mark.version_sensitive
@pytest.mark.skipif(not shutil.which("scrontab"), reason="this Slurm was packaged without it")
def test_a_scrontab_job_stops_when_its_account_cannot_pay(lab, books):
    lab.write("table", "#SCRON -t 100 -o /dev/null\n* * * * * sleep 1\n")
    lab.succeed(f"scrontab {lab.etc / 'table'}")
    job = int(lab.admin("squeue -h -o %A"))
    next_minute = time.time() // 60 * 60 + 60
    until(lambda: time.time() > next_minute - 1)
    ran, cancelled = books.charges(job, 2)
    assert ran["amount"] > 0 and cancelled["amount"] == 0
    assert "more than account physics has left" in cancelled["note"]
    assert f"Your scrontab job {job}" in books.bill("balance", user="student")
    assert "#DISABLED: * * * * *" in lab.succeed("scrontab -l")


@pytest.mark.version_sensitive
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


def test_a_request_from_outside_the_account_reserves_nothing_and_learns_nothing(lab, books):
    books.daemon.stop()
    affordable, too_much = (lab.refuse(f"-t {minutes} -A physics", user="postdoc")
                            for minutes in (100, 101))
    assert "Invalid account" in affordable and too_much == affordable.replace("100.00", "101.00")
    lab.submit("-t 100")


@pytest.mark.parametrize("books", ["reserve_for: 3s, quiet: true"], indirect=True)
def test_with_stewardd_dead_reservations_last_through_time_and_restarts(lab, books):
    def kill_and_submit():
        books.daemon.stop("KILL")
        lab.submit("-t 60")
        assert "Invalid feature" in lab.refuse("-t 10 -C nosuch")
        made = time.time()
        until(lambda: time.time() > made + 3)
    lab.await_log("is stale", kill_and_submit)
    assert "more than account" in lab.refuse("-t 31")
    (books.state / "budget.json").unlink()
    lab.restart()
    assert "more than account" in lab.refuse("-t 31")
    saved = set(lab.directory.glob("state/steward/budget/reserved-*.json"))
    lab.submit("-t 30")
    until(lambda: set(lab.directory.glob("state/steward/budget/reserved-*.json")) - saved)
    lab.admin("scontrol reconfigure")
    assert "more than account" in lab.refuse("-t 1")
    assert "may cost" not in lab.submit("-t 5", user="postdoc").output

    books.start()
    await_budget(lab, 10)
    until(lambda: not list(lab.directory.glob("state/steward/budget/reserved-*")))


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


@pytest.mark.version_sensitive
@pytest.mark.parametrize("options, is_exact", [
    ("-p weighed -c 3", True), ("-p weighed -N 1 --mem 3G --gpus 2", True),
    ("-p weighed -N 2 -n 2 --mem-per-cpu 1G --gres gpu:a100:1", True),
    ("-p weighed --gpus 2 -N 1 --mem-per-gpu 1G --cpus-per-gpu 3", True),
    ("-p weighed -N 1 --mem 0", True), ("-p weighed --exclusive", True),
    ("-p weighed -n 4 --mem 1G", False), ("-p weighed -N 1-3 --gpus-per-node 1", False),
    ("-p tight --mem 1900", True), ("-p tight -n 2 --mem-per-cpu 1200", False),
    ("-p whole -n 9", True), ("-N 3 --ntasks-per-node 2", True), ("--mincpus 5", True),
    ("-p pergpu -N 1 --gpus 2", True), ("-N 1 --gpus 2 --ntasks-per-gpu 3", False),
    ("-p weighed -n 4 --gres gpu:1 --mem 1G --spread-job", True), ("-p pairs", True),
])
def test_slurm_never_bills_more_than_was_predicted(lab, books, options, is_exact):
    job = lab.submit(f"-t 1 {options}", user="postdoc")
    predicted = Decimal(re.search(r"may cost up to (\S+) EUR", job.output)[1])
    lab.admin(f"scontrol release {job.id}")
    billing = books.charges(job.id)[0]["billing"]
    assert 0 < billing <= predicted
    assert billing == predicted or not is_exact
