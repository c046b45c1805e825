"""What each kind of run is charged, and what `steward bill` makes of the ledger."""
import csv
import io
import re
import sqlite3
import time
from datetime import datetime
from decimal import Decimal

import pytest

from billing import (PER_SECOND, Background, Books, await_running_for, await_state, cost,
                     empty_queue, forge_run, sacct, sbatch, sql)
from lab import Lab, slurm_release, until

pytestmark = pytest.mark.several_users

SLURM_CONF = """
PartitionName=weighed TRESBillingWeights=CPU=1.0,Mem=0.5G,GRES/gpu=10
PartitionName=low Nodes=n4 PriorityTier=0 PreemptMode=requeue
SchedulerParameters=sched_interval=1,bf_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=requeue
"""


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", slurm_conf=SLURM_CONF) as started:
        started.admin("sacctmgr -i add qos premium UsageFactor=1.5")
        started.admin("sacctmgr -i modify account physics set qos+=premium")
        yield started


@pytest.fixture
def books(lab):
    with Books(lab) as made:
        yield made
    empty_queue(lab)


def at(text):
    return int(datetime.fromisoformat(text).timestamp())


def assert_as_in_sacct(books, job_id, count=1):
    charges = books.charges(job_id, count)
    expected = {key: run for key, run in sacct(books.lab, f"-j {job_id}").items()
                if key[0] == job_id}
    assert {(row["job_id"], at(row["submit"])): (row["billing"], row["seconds"])
            for row in charges} == expected
    for row in charges:
        assert row["kind"] == "charge"
        assert row["amount"] == cost(row["billing"], row["seconds"], row["factor"], row["price"])
    return charges


@pytest.mark.version_sensitive
def test_a_run_costs_its_billing_by_time_by_factor_by_price(lab, books):
    books.configure("currency: EUR\nprice: 0.01\nprices: [{partition: weighed, price: 0.07}]\n")
    books.start()
    job = sbatch(lab, "-p weighed -c 2 --mem 3G --gpus 2 -q premium", "sleep 2")
    [charge] = assert_as_in_sacct(books, job)
    assert charge["seconds"] >= 2
    assert {key: charge[key] for key in ("billing", "gpus", "factor", "price", "note", "user",
                                         "account", "qos", "state")} == {
        "billing": 23, "gpus": 2, "factor": Decimal("1.5"), "price": Decimal("0.07"), "note": "",
        "user": "student", "account": "physics", "qos": "premium", "state": "COMPLETED"}


@pytest.mark.version_sensitive
def test_arrays_heterogeneous_jobs_and_jobs_that_never_ran(lab, books):
    books.start()
    array = sbatch(lab, "--array 1-3", "sleep 1")
    parts = sbatch(lab, "-n 1 : -n 2 -p cpu", "sleep 1")
    held = sbatch(lab, "--hold")
    lab.admin(f"scancel {held}")
    [never] = books.charges(held)
    assert (never["amount"], never["start"], never["state"]) == (0, "", "CANCELLED")
    charges = [books.charges(job)[0] for job in (parts, parts + 1)]
    assert [(row["job"], row["billing"]) for row in charges] == [
        (f"{parts}+0", 1), (f"{parts}+1", 2)]
    assert [row["seconds"] for row in charges] == [
        int(each) for each in lab.admin(f"sacct -nPX -j {parts} -o ElapsedRaw").split()]

    def tasks():
        return sorted(row["job"] for row in books.rows("jobs")
                      if row["job"].startswith(f"{array}_"))
    until(lambda: tasks() == [f"{array}_{task}" for task in (1, 2, 3)])


@pytest.mark.version_sensitive
def test_each_run_that_a_requeue_preemption_or_node_failure_ends_is_entered(lab, books):
    books.start()
    requeued, failed, preempted = (sbatch(lab, options, "sleep 300") for options in (
        "-w n1", "-w n2 -c 2", "-p low --exclusive"))
    for job in requeued, failed, preempted:
        await_running_for(lab, job, 1)
    lab.admin(f"scontrol requeue {requeued}")
    lab.admin("scontrol update NodeName=n2 State=down Reason=test")
    sbatch(lab, "-w n4 --exclusive")
    for job, states in [(requeued, {"REQUEUED"}), (failed, {"NODE_FAIL"}),
                        (preempted, {"PREEMPTED", "REQUEUED"})]:
        [charge] = assert_as_in_sacct(books, job)
        assert charge["state"] in states and charge["seconds"] > 0
        assert (charge["amount"] == 0) == (job == failed)
    lab.run("scontrol update NodeName=n2 State=resume", user=None)  # It may be back already.

    await_state(lab, requeued, "PENDING")
    lab.admin(f"scontrol update JobId={requeued} StartTime=now")
    await_running_for(lab, requeued, 1)
    lab.admin(f"scancel {requeued} {failed} {preempted}")
    assert all(row["amount"] > 0 for row in assert_as_in_sacct(books, requeued, 2))


@pytest.mark.version_sensitive
def test_a_resized_job_pays_for_each_size(lab, books):
    books.start()
    job = sbatch(lab, "-N 3", "sleep 300")
    await_running_for(lab, job, 2)
    # Within one second, Slurm keeps one record for both of the later sizes.
    lab.succeed("sh -ec", f"scontrol update JobId={job} NumNodes=2; "
                f"scontrol update JobId={job} NumNodes=1", user=None)
    await_running_for(lab, job, 4)
    lab.admin(f"scancel {job}")
    until(lambda: books.charges(job)[-1]["state"] == "CANCELLED")
    charges = assert_as_in_sacct(books, job, 2)
    assert (charges[0]["billing"], charges[-1]["billing"]) == (3, 1)
    whole = at(charges[-1]["end"]) - at(charges[0]["start"])
    assert sum(row["seconds"] for row in charges) == whole


@pytest.mark.version_sensitive
def test_time_in_suspension_is_free(lab, books):
    books.start()
    resumed, cancelled = (sbatch(lab, "", "sleep 300") for _ in range(2))
    await_running_for(lab, cancelled, 1)
    lab.admin(f"scontrol suspend {resumed},{cancelled}")
    suspended_at = time.time()
    until(lambda: time.time() > suspended_at + 3)
    lab.admin(f"scontrol resume {resumed}")
    lab.admin(f"scancel {resumed} {cancelled}")
    [charge] = assert_as_in_sacct(books, resumed)
    assert charge["suspended"] >= 3
    assert charge["seconds"] == at(charge["end"]) - at(charge["start"]) - charge["suspended"]
    [charge] = assert_as_in_sacct(books, cancelled)
    assert 1 <= charge["seconds"] <= suspended_at - at(charge["start"]) + 1


def test_a_run_keeps_the_factor_and_price_that_it_started_with(lab, books):
    books.start()
    job = sbatch(lab, "-q premium", "sleep 300")
    until(lambda: books.status()["running"] == 1)
    lab.admin("sacctmgr -i modify qos premium set UsageFactor=4")
    try:
        books.reload("currency: EUR\nprice: 7200\n")
        books.bill("reconcile")
        lab.admin(f"scancel {job}")
        later = sbatch(lab, "-q premium")
        assert [(row["factor"], row["price"], row["note"]) for each in (job, later)
                for row in books.charges(each)] == [(Decimal("1.5"), 3600, ""), (4, 7200, "")]
    finally:
        lab.admin("sacctmgr -i modify qos premium set UsageFactor=1.5")


def test_it_catches_up_after_downtime_and_marks_the_factor_as_assumed(lab, books):
    assert books.start().daemon.stop() == 0
    assert books.daemon.log().endswith("stewardd: stopped\n")
    job = sbatch(lab, "-q premium --begin now+2", "sleep 2")
    until(lambda: sacct(lab, f"-j {job}"))
    [charge] = assert_as_in_sacct(books.start(), job)
    assert (charge["factor"], charge["note"]) == (Decimal("1.5"), "factor assumed")


def test_records_that_arrive_late_are_found(lab, books):
    books.start()
    now = int(time.time())
    forge_run(lab, 9001, now - 3601, now - 1, cpus=64, gpus=8, account="late")
    books.charges(9001)
    [row] = books.rows("--account late")
    assert (row["runs"], row["cpu_hours"], row["gpu_hours"]) == (1, 64, 8)

    # As when a job that has long been suspended is cancelled.
    forge_run(lab, 9002, at("2024-01-01T10:00"), 0, state=2)
    until(lambda: books.status()["running"] == 1)
    sql(lab, f"UPDATE lab_job_table SET state = 4, time_end = {at('2024-01-01T11:00')} "
        "WHERE id_job = 9002")
    assert books.charges(9002)[0]["seconds"] == 3600
    sql(lab, "DELETE FROM lab_job_table WHERE id_job >= 9000")


def test_an_end_that_slurm_reports_before_the_start_waits_for_it(lab, books):
    books.start()
    now = int(time.time())
    forge_run(lab, 9004, now - 2, now - 1, partition="", id_qos=0, id_user=0)
    forge_run(lab, 9005, now - 2, now - 1)
    books.charges(9005)
    assert books.rows("jobs --job 9004") == []
    sql(lab, "UPDATE lab_job_table SET `partition` = 'gpu', id_qos = 1, id_user = 61001 "
        "WHERE id_job = 9004")
    assert [(row["kind"], row["partition"]) for row in books.charges(9004)] == [("charge", "gpu")]
    sql(lab, "DELETE FROM lab_job_table WHERE id_job >= 9000")


def test_a_record_that_slurm_changes_is_corrected_by_new_entries(lab, books):
    books.start()
    now = int(time.time())
    forge_run(lab, 9003, now - 101, now - 1, account="changed")
    [first] = books.charges(9003)
    sql(lab, "UPDATE lab_job_table SET time_suspended = 40 WHERE id_job = 9003")
    rows = books.charges(9003, 3)
    assert rows[0] == first
    assert [(row["kind"], row["amount"]) for row in rows] == [
        ("charge", 400), ("reversal", -400), ("correction", 240)]
    assert "suspended 0 -> 40" in rows[2]["note"]
    assert [(row["runs"], row["amount"]) for row in books.rows("--account changed")] == [(1, 240)]
    sql(lab, "DELETE FROM lab_job_table WHERE id_job >= 9000")


@pytest.fixture
def history(lab, books):
    """Three months of 2025, imported with no stewardd."""
    books.configure("currency: EUR\nprice: 0.01\nprices: [{from: 2025-03-01, price: 0.02}]\n")
    forge_run(lab, 9010, at("2025-01-31T10:00"), at("2025-01-31T14:00"), time_suspended=3 * 3600)
    forge_run(lab, 9010, at("2025-02-28T23:00"), at("2025-03-01T01:00"), partition="gpu",
              job_name='=HYPERLINK("x"),\n\x1b[2J')
    forge_run(lab, 9011, at("2025-03-02T00:00"), at("2025-03-02T10:00"), account="chemistry",
              id_user=61002)
    assert "0 corrected" in books.bill("import --since 2025-01-01")
    yield books
    sql(lab, "DELETE FROM lab_job_table WHERE id_job >= 9000")


def amounts(books, options, user=None):
    return {tuple(row.values())[:-6]: str(row["amount"])
            for row in books.rows(f"{options} --to 2025-12", user=user)}


def test_statements(history):
    assert amounts(history, "") == {("chemistry",): "0.80", ("physics",): "0.12"}
    assert amounts(history, "--by month,user") == {
        ("2025-01", "student"): "0.04", ("2025-03", "postdoc"): "0.80",
        ("2025-03", "student"): "0.08"}
    assert amounts(history, "--by partition --user student --from 2025-02") == {("gpu",): "0.08"}
    assert amounts(history, "--by qos --account Chemistry") == {("normal",): "0.80"}
    [row] = history.rows("--from 2025-01-31 --to 2025-01-31")
    assert row["cpu_hours"] == 4
    assert [row["runs"] for row in history.rows("--from 2025-01-02 --to 2025-03-01")] == [2]
    assert history.rows("--from 2025-02 --to 2025-02") == []
    assert history.bill("--to 2025-12").splitlines()[:4] == [
        "ACCOUNT    RUNS  BILLING HOURS  CPU HOURS  GPU HOURS  AMOUNT  CURRENCY",
        "chemistry     1          40.00      40.00       0.00    0.80  EUR",
        "physics       2          12.00      12.00       0.00    0.12  EUR",
        "Total         3          52.00      52.00       0.00    0.92  EUR"]


def test_a_second_import_at_a_new_price_alters_nothing(history):
    before = history.rows("jobs")
    history.configure(PER_SECOND)
    assert "0 newly charged" in history.start().bill("import --since 2025-01-01")
    assert history.rows("jobs") == before


def test_a_jobs_name_stays_text(history):
    output = history.lab.succeed("sh -c", "steward bill jobs --job 9010 --csv 2>/dev/null",
                                 user=None)
    assert [row["name"] for row in csv.DictReader(io.StringIO(output))] == [
        "forged", '\'=HYPERLINK("x"),\\x0a\\x1b[2J']
    assert history.rows("jobs --job 9010")[1]["name"] == '=HYPERLINK("x"),\n\x1b[2J'


def test_reconcile_finds_every_kind_of_difference(lab, history):
    assert "no difference" in history.bill("reconcile --to 2025-03")
    forge_run(lab, 9012, at("2025-02-02T00:00"), at("2025-02-02T01:00"))
    sql(lab, "UPDATE lab_job_table SET tres_alloc = '1=4,5=5' WHERE id_job = 9011")
    sql(lab, f"DELETE FROM lab_job_table WHERE time_end = {at('2025-01-31T14:00')}")
    assert history.run("reconcile --to 2025-03").returncode == 1
    assert {row["job"]: row["difference"] for row in history.rows("reconcile --to 2025-03")} == {
        "9010": "Slurm has no such run with this end", "9012": "missing from the ledger",
        "9011": "changed in Slurm: billing 4 -> 5"}
    assert "1 newly charged, 1 corrected" in history.bill("import --since 2025-02-01")
    assert "no difference" in history.bill("reconcile --from 2025-02 --to 2025-03")


def test_grants_refunds_and_adjustments_are_entries_with_a_reason(history):
    history.start()
    history.bill("grant chemistry 1000 --reason 'Award 7'")
    history.bill("refund 9011 --amount 0.3 --reason 'bad node'")
    history.bill("adjust chemistry -0.25 --reason goodwill")
    assert "at most 0.50" in history.refuse("refund 9011 --amount 0.6 --reason again")
    assert re.search(r"2025-01-31T10:00:00\S+ or 2025-02-28T23:00:00",
                     history.refuse("refund 9010 --reason x"))
    history.bill("refund 9010 --submitted 2025-01-31T10:00:00 --reason x")
    assert [(row["kind"], str(row["amount"]), row["author"], row["reason"])
            for row in history.rows("entries --account chemistry")] == [
        ("grant", "1000.00", "root", "Award 7"), ("refund", "-0.30", "root", "bad node"),
        ("adjustment", "-0.25", "root", "goodwill")]
    assert [(row["account"], str(row["available"])) for row in history.rows("balance")] == [
        ("chemistry", "999.75")]
    assert "Slurm's own limits" in history.bill("balance")
    assert "no difference" in history.bill("reconcile --to 2025-03")


@pytest.mark.parametrize("arguments, cause", [
    ("grant physic 5 --reason x", "no account 'physic'; did you mean 'physics'?"),
    ("grant physics 1,000 --reason x", "not '1,000'"),
    ("grant physics 0.0000001 --reason x", "at most 6 decimal places"),
    ("grant physics 5", "needs a --reason"),
    ("grant physics 5 --reason ' '", "needs a --reason"),
    ("--from 2025-02-30", "--from is a day or a month"),
    ("--from 2025-03 --to 2025-02", "is after"),
    ("--by 'user;DROP'", "--by takes account, user"),
    ("import --since 2999-01-01", "is in the future"),
])
def test_mistakes_are_refused(books, arguments, cause):
    assert cause in books.start().refuse(arguments)


@pytest.mark.version_sensitive
def test_users_see_their_own_and_what_they_coordinate(lab, history):
    history.start()
    history.bill("grant physics 10 --reason x")
    history.bill("grant chemistry 10 --reason x")
    assert list(amounts(history, "--by user", "student")) == [("student",)]
    assert amounts(history, "--user postdoc", "student") == amounts(history, "", "visitor") == {}
    assert history.rows("jobs --job 9011", "student") == history.rows("entries", "student") == []
    assert [(row["account"], row["charged"]) for row in history.rows("balance", "student")] == [
        ("physics", None)]
    assert len(amounts(history, "--by user", "helpdesk")) == 2

    lab.admin("sacctmgr -i add coordinator account=chemistry names=student")
    until(lambda: len(amounts(history, "--by user", "student")) == 2)
    lab.admin("sacctmgr -i remove coordinator account=chemistry names=student")
    for user in "student", "helpdesk":
        for command in ("grant physics 5 --reason x", "adjust physics -5 --reason x",
                        "refund 9011 --reason x", "import --since 2025-01"):
            assert "only Slurm's administrators" in history.refuse(command, user=user)
    assert "only Slurm's operators" in history.refuse("reconcile", user="student")
    assert "Permission denied" in history.refuse("backup /tmp/copy", user="student")

    lab.admin("sacctmgr -i modify user postdoc set AdminLevel=Administrator")
    until(lambda: history.run("grant physics 5 --reason x", user="postdoc").returncode == 0)
    lab.admin("sacctmgr -i modify user postdoc set AdminLevel=None")
    assert history.rows("entries")[-1]["author"] == "postdoc"

    history.daemon.stop()
    assert "stewardd does not answer" in history.refuse("", user="student")


def test_a_users_proxy_is_not_used_for_stewardd(lab, books):
    books.start()
    assert "own charges" in lab.succeed("env http_proxy=http://127.0.0.1:1 steward bill")


def test_a_request_needs_a_fresh_credential_made_for_stewardd(lab, books):
    books.start()
    script = f"""if True:
        import http.client, subprocess
        def sign(text):
            return subprocess.check_output(
                ["munge", "-S", "{lab.directory}/run/munge.socket", "-s", text])
        good = sign('steward request\\n{{"command": "statement"}}')
        for body in b'{{"command": "statement"}}', sign('{{"command": "statement"}}'), good, good:
            connection = http.client.HTTPConnection("127.0.0.1", {books.port})
            connection.request("POST", "/api/v1/bill", body)
            print(connection.getresponse().status)"""
    assert lab.succeed("/usr/bin/python3 -c", script).split() == ["401", "401", "200", "401"]


def test_a_backup_taken_while_it_runs_can_replace_the_ledger(lab, history):
    history.start().bill("grant physics 10 --reason x")
    copy = lab.etc / "copy.db"
    history.bill(f"backup {copy}")
    assert "never replaces a file" in history.refuse(f"backup {copy}")
    before = history.rows("jobs"), history.rows("entries")
    history.daemon.stop()
    with Books(lab) as restored:
        restored.state.mkdir()
        copy.rename(restored.state / "ledger.db")
        assert (restored.start().rows("jobs"), restored.rows("entries")) == before


def test_the_ledger_has_one_writer_one_currency_and_entries_that_stay(lab, history):
    history.start()
    second = lab.run("stewardd", user=None)
    assert second.returncode == 1 and "has a writer" in second.stdout
    history.configure("currency: USD\nprice: 1\n")
    history.daemon.signal("HUP")
    history.daemon.await_log("its currency cannot change")
    lab.write("steward.yaml", "billing:\n  prize: 1\n")
    history.daemon.signal("HUP")
    history.daemon.await_log("steward.yaml:2")
    history.configure("currency: USD\nprice: 1\n")
    assert history.status()["trouble"] == ""
    history.daemon.stop()
    assert "kept for the currency EUR, not USD" in lab.run("stewardd", user=None).stdout
    with sqlite3.connect(history.state / "ledger.db") as database:
        for statement in "UPDATE entries SET amount = 0", "DELETE FROM entries":
            with pytest.raises(sqlite3.IntegrityError):
                database.execute(statement)


def test_it_stops_even_while_slurmdbd_hangs(lab, books):
    books.start()
    pid = (lab.directory / "run/slurmdbd.pid").read_text().strip()
    lab.admin(f"kill -STOP {pid}")
    try:
        assert books.run().returncode == 0
        assert books.daemon.stop() == 0
    finally:
        lab.admin(f"kill -CONT {pid}")


@pytest.mark.version_sensitive
def test_it_needs_no_root_but_refuses_to_bill_without_seeing_every_job(lab, books):
    books.state.mkdir()
    books.state.chmod(0o777)
    job = sbatch(lab, "", user="postdoc")
    settings = lab.directory / "etc/slurmdbd.conf"
    public = settings.read_text()
    settings.write_text(public + "PrivateData=jobs\n")
    lab.restart("slurmdbd")
    try:
        books.launch("student").await_log("refusing to bill, because user student")
        assert "AdminLevel=Operator" in books.refuse("import --since 2025-01-01")
        assert books.rows("jobs") == [] and books.run("status").returncode == 1
        books.daemon.stop()
        lab.admin(f"chown -R helpdesk {books.state}")
        books.start("helpdesk").charges(job)
        books.daemon.stop()
    finally:
        settings.write_text(public)
        lab.restart("slurmdbd")
    lab.admin(f"chown -R student {books.state}")
    with Background(lab, "stewardd", "stewardd", user="student") as daemon:
        daemon.await_log("is following Slurm" if slurm_release() < (26, 5) else "does not report")
