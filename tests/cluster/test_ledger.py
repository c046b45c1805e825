"""The ledger is never lost or wrong without a word, whatever happens to its files or to Slurm."""
import csv
import io
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import datetime

import pytest

from billing import (Books, await_running_for, empty_queue, fetch, forge_run, refusal_of_stewardd,
                     sbatch, sql)
from lab import ROOT, Lab, until

pytestmark = pytest.mark.several_users

RELEASED = ROOT / "tests/released-15ea94a"


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--nodes", "1") as started:
        yield started


@pytest.fixture
def books(lab):
    with Books(lab) as made:
        yield made
    empty_queue(lab)
    sql(lab, "DELETE FROM lab_job_table WHERE id_job >= 9000")


def await_problem(books, text):
    until(lambda: text in books.status()["trouble"], f"a report of '{text}'")
    assert books.run("status").returncode == 1


def await_health(books, status, text):
    def found():
        answer = fetch(books.lab, books.port, "/healthz")
        return answer[0] == status and text in answer[1]
    until(found, f"{status} and '{text}' from /healthz")


def change_ledger(books, statement):
    with closing(sqlite3.connect(books.state / "ledger.db")) as database:
        database.executescript(statement)


def csv_in(lab, zone, arguments):
    output = lab.succeed("sh -c", f"TZ={zone} steward bill {arguments} --csv 2>/dev/null",
                         user=None)
    return list(csv.DictReader(io.StringIO(output)))


@pytest.mark.parametrize("name, arguments", [
    ("statement", "--by account,user,partition"), ("jobs", "jobs"), ("entries", "entries")])
def test_the_released_ledger_opens_with_equal_results(lab, books, name, arguments):
    books.state.mkdir()
    shutil.copyfile(RELEASED / "ledger.db", books.state / "ledger.db")
    with (RELEASED / f"{name}.csv").open() as file:
        expected = list(csv.DictReader(file))
    for row in expected:
        for column in {"submit", "start", "end", "recorded"} & row.keys():
            row[column] += row[column] and "+00:00"
    assert [dict(list(row.items())[:len(expected[0])])
            for row in csv_in(lab, "UTC", arguments)] == expected
    assert (books.state / "ledger.db.version-1").exists()


def test_stewardd_migrates_the_released_ledger(books):
    books.state.mkdir()
    shutil.copyfile(RELEASED / "ledger.db", books.state / "ledger.db")
    books.start()
    assert [(row["account"], row["granted"]) for row in books.rows("balance")] == [
        ("chemistry", 1000)]
    assert books.status()["trouble"] == ""


@pytest.mark.parametrize("loss", ["missing", "empty"])
def test_a_lost_ledger_is_an_alarm_until_it_is_restored(lab, books, loss):
    ledger, backup = books.state / "ledger.db", books.state / "backup/ledger.db"
    books.start().bill("grant physics 10 --reason kept")
    backup.parent.mkdir()
    books.bill(f"backup --keep 3 {backup}")
    books.bill("grant physics 5 --reason 'only in the journal'")
    books.daemon.stop("KILL")
    ledger.unlink()
    if loss == "empty":
        ledger.touch()
    assert f"ledger.db is {loss}" in refusal_of_stewardd(lab)
    for command in ("grant physics 1 --reason x", "import --since 2025-01", "balance",
                    f"backup --keep 3 {backup}"):
        assert "shows that there was one" in books.refuse(command)

    books.bill(f"restore {backup}")
    assert list(books.state.glob("replaced-*/ledger.db-wal"))
    assert [row["reason"] for row in books.start().rows("entries")] == ["kept"]
    assert "has a writer" in books.refuse(f"restore {backup}")


def test_backups_are_rotated_and_a_new_ledger_replaces_none(lab, books):
    backups = lab.etc / "backups"
    backups.mkdir()
    for _ in range(4):
        books.bill("grant physics 1 --reason x")
        books.bill(f"backup --keep 3 {backups}/ledger.db")

    def entries_in_backups():
        counts = {}
        for path in backups.iterdir():
            with closing(sqlite3.connect(path)) as database:
                [(counts[path.name],)] = database.execute("SELECT count(*) FROM entries")
        return counts
    assert entries_in_backups() == {"ledger.db": 4, "ledger.db.1": 3, "ledger.db.2": 2}

    assert "move it away first" in books.refuse("new-ledger")
    (books.state / "ledger.db").unlink()
    books.bill("new-ledger")
    assert books.start().rows("entries") == []
    assert "no backup was made" in books.refuse(f"backup --keep 3 {backups}/ledger.db")
    assert entries_in_backups() == {"ledger.db": 4, "ledger.db.1": 3, "ledger.db.2": 2}


def test_a_ledger_that_is_removed_while_in_use_takes_no_more_entries(books):
    books.start()
    (books.state / "ledger.db").unlink()
    await_health(books, 503, "removed or replaced")
    assert "there was one" in books.refuse("grant physics 1 --reason x")


@pytest.mark.parametrize("name", ["ledger.lock", "ledger.db"])
@pytest.mark.parametrize("exists", [True, False], ids=["existing", "dangling"])
def test_root_follows_no_link_in_another_users_directory(lab, books, name, exists):
    books.bill("grant physics 1 --reason x")
    target = lab.etc / f"target-{Books.count}"
    if exists:
        shutil.copy(books.state / "ledger.db", target)
    before = exists and target.read_bytes()
    (books.state / name).unlink()
    (books.state / name).symlink_to(target)
    lab.admin(f"chown -hR helpdesk {books.state}")
    books.refuse("grant physics 1 --reason x")
    assert "symbolic link" in books.refuse("new-ledger")
    refusal_of_stewardd(lab)
    assert (target.exists() and target.stat().st_uid == 0 and target.read_bytes()) == before
    assert target.exists() == exists


def test_what_root_writes_stays_the_owners(lab, books):
    books.state.mkdir()
    lab.admin(f"chown helpdesk {books.state}")
    books.bill("grant physics 1 --reason x")
    copy = lab.etc / "roots-copy.db"
    books.bill(f"backup {copy}")
    books.bill(f"restore {copy}")
    assert [row["author"] for row in books.start("helpdesk").rows("entries")] == ["root"]


def test_a_zeroed_page_is_found(lab, books):
    books.bill("grant physics 1 --reason x")
    with closing(sqlite3.connect(books.state / "ledger.db")) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'entries'")
        [(size,)] = database.execute("PRAGMA page_size")
    with (books.state / "ledger.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    books.launch().await_log("listening")
    await_problem(books, "steward bill restore")
    await_health(books, 503, "ledger: ")
    doctor = lab.run("steward doctor", user=None)
    assert doctor.returncode != 0 and "steward bill restore" in " ".join(doctor.stdout.split())


def test_a_ledger_that_was_made_with_the_clock_ahead_catches_up(lab, books):
    books.start().daemon.stop()
    change_ledger(books, """
        UPDATE clusters SET began = began + 3 * 86400, followed = followed + 3 * 86400;
        UPDATE usage_factors SET first_seen = first_seen + 3 * 86400,
                                 last_seen = last_seen + 3 * 86400""")
    missed = sbatch(lab, "")
    until(lambda: str(missed) in [row["job"] for row in books.rows("reconcile")])
    books.start().charges(missed)
    assert books.charges(sbatch(lab, ""))[0]["note"] == ""
    assert "no difference" in books.bill("reconcile")


def test_a_charge_outlasts_a_restored_database_until_a_person_settles_it(lab, books):
    books.start()
    kept, dropped = (sbatch(lab, "", "sleep 300") for _ in range(2))
    await_running_for(lab, dropped, 2)
    empty_queue(lab)
    charges = [books.charges(job) for job in (kept, dropped)]
    # As in a dump from while they ran; and then as `sacctmgr show runawayjobs` leaves them.
    both = f"WHERE id_job IN ({kept}, {dropped})"
    sql(lab, f"UPDATE lab_job_table SET state = 1, time_end = 0 {both}")
    await_problem(books, "lost data for 2 runs")
    sql(lab, f"UPDATE lab_job_table SET state = 3, time_end = time_start {both}")
    assert "stays for 2 runs" in books.bill(f"import --since {datetime.now():%Y}-01")
    assert [books.charges(job) for job in (kept, dropped)] == charges

    fixes = {row["job"]: row["fix"] for row in books.rows("reconcile")}
    assert list(fixes) == [str(kept), str(dropped)]
    assert "only Slurm's administrators" in books.refuse("settle all --reason x", user="helpdesk")
    lab.admin(fixes[str(kept)])
    lab.admin(fixes[str(dropped)] + " --use-slurm")
    assert "no difference" in books.bill("reconcile") and books.status()["trouble"] == ""
    assert books.charges(kept) == charges[0]
    assert sum(row["amount"] for row in books.charges(dropped, 3)) == 0


def test_a_run_that_was_seen_running_does_not_become_free_silently(lab, books):
    books.start()
    start = int(time.time()) - 3600
    for job in 9001, 9002:
        forge_run(lab, job, start, 0, state=1)
    until(lambda: books.status()["running"] == 2)
    sql(lab, "UPDATE lab_job_table SET state = 3, time_end = time_start WHERE id_job = 9001;"
        "DELETE FROM lab_job_table WHERE id_job = 9002")
    await_problem(books, "lost data for 2 runs")
    assert [(row["job"], row["account"]) for row in books.rows("reconcile")] == [
        ("9001", "physics"), ("9002", "physics")]
    books.bill("settle all --reason 'charged by hand'")
    assert "no difference" in books.bill("reconcile")
    assert (books.status()["running"], books.status()["trouble"]) == (0, "")


def test_every_fix_that_reconcile_gives_works(lab, books):
    day = int(datetime(2025, 5, 5, 12).timestamp())
    for job in range(9001, 9005):
        forge_run(lab, job, day, day + 3600)
    books.bill("import --since 2025-05")
    forge_run(lab, 9005, day, day + 3600)
    sql(lab, "DELETE FROM lab_job_table WHERE id_job = 9001;"
        "UPDATE lab_job_table SET time_end = time_start WHERE id_job = 9002;"
        "UPDATE lab_job_table SET time_end = time_end + 40 * 86400 WHERE id_job = 9003;"
        "UPDATE lab_job_table SET time_end = 0, state = 1 WHERE id_job = 9004")
    fixes = {row["job"]: row["fix"] for row in books.rows("reconcile --to 2025-05")}
    assert len(fixes) == 5
    for fix in fixes.values():
        lab.admin(fix)
    assert "no difference" in books.bill("reconcile --to 2025-06")


def test_both_runs_in_the_hour_that_repeats_can_be_named(lab, books):
    zone = "CET-1CEST,M3.5.0,M10.5.0/3"
    first = int(datetime.fromisoformat("2025-10-26T02:30:00+02:00").timestamp())
    for submit in first, first + 3600:
        forge_run(lab, 9001, submit, submit + 60)
    books.bill("import --since 2025-10")
    times = [row["submit"] for row in csv_in(lab, zone, "jobs --job 9001")]
    assert times == ["2025-10-26T02:30:00+02:00", "2025-10-26T02:30:00+01:00"]

    def refund(submitted):
        return lab.run(f"env TZ={zone} steward bill refund 9001 --amount 1 --reason x "
                       f"--submitted {submitted}", user=None).stdout
    assert " or ".join(times) in refund("2025-10-26T02:30:00")
    for submitted in times[1], "2025-10-26T01:30:00Z", first:
        assert "Entered" in refund(submitted)
    assert [row["submit"] for row in csv_in(lab, zone, "jobs --job 9001")
            if row["kind"] == "refund"] == [times[1], times[1], times[0]]


def test_gpu_hours_that_slurm_did_not_record_are_unknown(lab, books):
    conf = lab.directory / "etc/slurm.conf"
    with_gpus = conf.read_text()
    conf.write_text(with_gpus.replace("AccountingStorageTRES=gres/gpu\n", ""))
    try:
        lab.restart()
        books.start()
        [charge] = books.charges(sbatch(lab, "--gres gpu:2", "sleep 1"))
        assert charge["gpus"] is None
        assert books.rows("--account physics")[0]["gpu_hours"] is None
        assert "GPU hours are unknown" in books.bill()
        assert "AccountingStorageTRES=gres/gpu" in lab.run("steward doctor", user=None).stdout
    finally:
        conf.write_text(with_gpus)
        lab.restart()


@contextmanager
def frozen_slurmdbd(lab):
    pid = (lab.directory / "run/slurmdbd.pid").read_text().strip()
    lab.admin(f"kill -STOP {pid}")
    try:
        yield
    finally:
        lab.admin(f"kill -CONT {pid}")


def test_without_slurmdbd_health_fails_and_users_get_their_last_balances(lab, books):
    books.start().bill("grant physics 1000000 --reason x")
    await_health(books, 200, "ok")
    with frozen_slurmdbd(lab):
        answer = books.bill("balance", user="student")
        assert "physics" in answer and "ago)" in answer and "ordinary user" not in answer
        await_health(books, 503, "slurmdbd has not answered")
    await_health(books, 200, "ok")
    lab.control("stop", "slurmdbd")
    try:
        await_health(books, 503, "slurmdbd")
        assert [row["account"] for row in books.rows("balance", user="student")] == ["physics"]
    finally:
        lab.control("start", "slurmdbd")


def test_many_requests_at_once_are_answered(lab, books):
    """stewardd is stopped while they connect, so that all of them arrive at once."""
    books.start().bill("grant physics 1000000 --reason x")
    books.daemon.signal("STOP")
    output = lab.succeed("sh -c", f"""
        for _ in $(seq 300); do setpriv --reuid student steward bill balance --csv & done
        until [ $(grep -c ':{books.port:04X} 01 ' /proc/net/tcp) -ge 300 ]; do sleep 0.1; done
        kill -CONT {books.daemon.pid}; wait""", user=None)
    assert output.count("\nphysics,") == 300 and "ordinary user" not in output
