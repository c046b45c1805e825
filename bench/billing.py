"""Measures publishing, importing and statements, each beside the plain way of doing it."""
from __future__ import annotations

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from controller import Controller
from node import milliseconds

YEAR_2025 = 1735689600
YEAR = 365 * 86400
BODY = json.dumps({"job_id": 4101, "user_id": 1001, "cluster": "lab", "partition": "normal",
                   "billing": 12, "start_time": YEAR_2025, "qos_name": "normal",
                   "usage_factor": 1.5, "priority": 2500, "more": "x" * 300})

# Declares the queue, or empties it, and then posts as spank_report does: a connection for each.
POSTER = """
import json, os, sys, time, urllib.request
def call(method, path, body):
    with urllib.request.urlopen(urllib.request.Request(
            os.environ["STEWARD_LAB_MANAGEMENT"] + "api/" + path, json.dumps(body).encode(),
            {"Authorization": "Basic Z3Vlc3Q6Z3Vlc3Q=", "Content-Type": "application/json"},
            method=method)) as reply:
        return reply.read()
call("PUT", "queues/%2F/job_report", {"durable": True})
call("DELETE", "queues/%2F/job_report/contents", {})
start = time.perf_counter()
for _ in range(int(sys.argv[1])):
    assert b"true" in call("POST", "exchanges/%2F/amq.default/publish", {"properties": {},
        "routing_key": "job_report", "payload_encoding": "string", "payload": sys.argv[2]})
print(time.perf_counter() - start)
"""

# The first uids are those of the lab's users. Each user has one account,
# and uses three of the partitions, and two QOS.
ENTRIES = f"""
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :runs),
  runs AS (SELECT n, :start + 7200 + n * {YEAR - 14400} / :runs AS t,
           n * 7919 % :users AS who, n / :users AS turn FROM numbers)
INSERT INTO entries SELECT NULL, 'charge', 0, t,
  CAST(strftime('%Y%m%d', t, 'unixepoch', 'localtime') AS INTEGER), 80000, '', '', 1000000, 0,
  10000000, 3600, n, t - 3700, t - 3600, t, 0, 61001 + who, 1, 0, 0, 0, 0, 8, 8, 16000, 1, 1,
  'user' || who, 'account' || (who % :accounts), 'partition' || ((who + turn % 3) % 8),
  'qos' || (turn % 2), 'job', 'COMPLETED', 0, 'lab', NULL, NULL, NULL FROM runs
"""
DAYS_TOTALS = """
INSERT INTO totals SELECT day, account, uid, user, partition, qos, cluster, count(*),
  sum(seconds * billing), sum(seconds * cpus), sum(seconds * gpus), sum(amount), 0, 0, 0, 0
FROM entries WHERE kind = 'charge' GROUP BY day, uid, partition, qos
"""
LONGER_TOTALS = """
INSERT INTO totals SELECT {period}, account, uid, user, partition, qos, cluster, sum(runs),
  sum(billing_seconds), sum(cpu_seconds), sum(gpu_seconds), sum(charged), 0, 0, 0, 0
FROM totals WHERE period % 100 BETWEEN 1 AND 31 AND runs > 0 GROUP BY 1, uid, partition, qos
"""
PERIODS = ["period / 100 * 100 + 41 + min((period % 100 - 1) / 6, 4)", "period / 100 * 100", "0"]


@contextmanager
def state_on_disk(lab: Controller, billing: str = "") -> Iterator[Path]:
    """Not in memory like the rest of the lab, as every transaction waits for the disk."""
    state = Path(tempfile.mkdtemp(prefix="steward-bench.", dir="/var/tmp"))
    lab.config.write_text(f"service: {{state: {state}}}\nbilling: {{price: 0.01, {billing}}}\n")
    try:
        yield state
    finally:
        shutil.rmtree(state)


def psql(lab: Controller, url: str, statement: str) -> str:
    password = (lab.lab / "etc/postgres.password").read_text().strip()
    return lab.run("env", f"PGPASSWORD={password}", "psql", "-XAtq", url, "-c", statement)


def use_new_database(lab: Controller) -> str:
    """Names an empty database in the configuration, and returns its URL."""
    server = lab.run("printenv", "STEWARD_LAB_POSTGRES").strip()
    name = f"bench{time.monotonic_ns()}"
    psql(lab, server, f"CREATE DATABASE {name}")
    url = f"{server.rpartition('/')[0]}/{name}"
    keys = f"database: '{url}', database_password_file: {lab.lab}/etc/postgres.password, "
    lab.config.write_text(lab.config.read_text().replace("service: {", "service: {" + keys))
    return url


@contextmanager
def stewardd(lab: Controller) -> Iterator[Callable[[], float]]:
    """Gives a way to ask for the most MiB that it has had."""
    with subprocess.Popen(lab.in_lab("sh", "-c", "echo $$; exec stewardd 2>&1"),
                          stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        pid = run.stdout.readline().strip()
        next(line for line in run.stdout if "listening" in line)
        try:
            yield lambda: int(re.findall(r"VmHWM:\s*(\d+)",
                                         lab.run("cat", f"/proc/{pid}/status"))[0]) / 1024
        finally:
            lab.run("kill", pid)


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def seconds_to_send(lab: Controller, ledger: Path, count: int) -> float:
    """From before stewardd starts until the last receipt is on its disk."""
    with closing(sqlite3.connect(ledger)) as database:
        with database:
            database.executemany(
                "INSERT INTO outbox (destination, topic, message_id, type, body, cluster) "
                "VALUES ('billing.publish', 'job.start', ?, 'job.start', ?, 'lab')",
                ((f"lab-{number}-start", BODY) for number in range(count)))
        start = time.perf_counter()
        with stewardd(lab):
            while database.execute("SELECT 1 FROM outbox LIMIT 1").fetchall():
                time.sleep(0.02)
            return time.perf_counter() - start


def publish(count: int, repeats: int) -> None:
    print(f"Messages a second into a durable queue, over {count} of them; median of {repeats}")
    with Controller("--accounting", "--broker") as lab:
        url = lab.run("printenv", "STEWARD_LAB_AMQP").strip()
        with state_on_disk(lab, f"publish: {{url: '{url}'}}") as state:
            lab.run("steward", "bill", "grant", "physics", "1", "--reason", "makes the ledger")
            rounds = [(1000 / float(lab.run(sys.executable, "-c", POSTER, "1000", BODY)),
                       count / seconds_to_send(lab, state / "ledger.db", count))
                      for _ in range(repeats)]
    theirs, ours = (median(rates) for rates in zip(*rounds))
    print(f"  {ours:.0f} persistent and confirmed, against {theirs:.0f} by an HTTP request each"
          f"   {median(ours / theirs for theirs, ours in rounds):.1f} times as many")


def add_history(lab: Controller, runs: int, since: int, accounts: int = 0) -> None:
    """At the pace of ten million a year, from the users of ENTRIES. Without `accounts`, all runs
    have one association, whose account slurmdbd then gives them."""
    association = "0" if accounts else (
        "(SELECT id_assoc FROM lab_assoc_table WHERE acct = 'physics' LIMIT 1)")
    who = f"(seq * 7919 % {max(accounts, 2000)})"
    submit = f"{since} + seq * 3"
    lab.run("mariadb", "--no-defaults", f"--socket={lab.lab}/run/mariadb.socket", "slurm_acct_db",
            "-e", f"""SET sql_mode = ''; INSERT INTO lab_job_table (id_job, time_submit,
        time_eligible, time_start, time_end, state, account, `partition`, id_qos, id_user, id_assoc,
        nodelist, nodes_alloc, job_name, id_array_task, het_job_offset, tres_alloc, tres_req)
        SELECT 20000000 + seq, {submit}, {submit}, {submit}, {submit} + seq % 3600, 3,
        concat('account', {who} % {accounts or 1}),
        concat('partition', ({who} + seq DIV 2000 % 3) % 8), 1,
        1000 + {who}, {association},
        'n1', 1, 'job', 0xfffffffe, 0xfffffffe, '1=8,2=16000,4=1,5=8', '1=8,2=16000,4=1,5=8'
        FROM seq_1_to_{runs}; ANALYZE TABLE lab_job_table""")


def seconds_to_import(lab: Controller, database: str, day: str, runs: int) -> tuple[float, float]:
    """Also returns stewardd's peak memory."""
    with state_on_disk(lab):
        if database == "PostgreSQL":
            use_new_database(lab)
        with stewardd(lab) as peak:
            taken = seconds_for(lambda: lab.run("steward", "bill", "import", "--since", day))
            charged = json.loads(lab.run("steward", "bill", "--by", "cluster", "--json"))
            assert charged[0]["runs"] == runs
            return taken, peak()


def import_history(runs: int, repeats: int) -> None:
    print(f"Runs a second from slurmdbd, over {runs} of them; median of {repeats}")
    with Controller("--accounting", "--postgres", parent="/var/tmp") as lab:
        since = int(time.time()) - runs * 3 - 7200
        add_history(lab, runs, since)
        day = time.strftime("%Y-%m-%d", time.localtime(since))
        for database in "SQLite", "PostgreSQL":
            ours, peaks = zip(*(seconds_to_import(lab, database, day, runs)
                                for _ in range(repeats)))
            theirs = median(seconds_for(lambda: lab.run("sacct", "-aPX", "--duplicates", "-S", day))
                            for _ in range(repeats))
            print(f"  {runs / median(ours):.0f} into {database}, against {runs / theirs:.0f} "
                  f"printed by sacct; stewardd had at most {max(peaks):.0f} MiB")


def fill_ledger(database: sqlite3.Connection, runs: int, start: int = YEAR_2025, users: int = 2000,
                accounts: int = 200) -> None:
    """Indexes and totals are made at the end: row by row, a hundred million would take hours."""
    database.executescript(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA threads = 2")
    upkeep = database.execute("SELECT type, name, sql FROM sqlite_schema "
                              "WHERE tbl_name = 'entries' AND type <> 'table'").fetchall()
    with database:
        for kind, name, _ in upkeep:
            database.execute(f"DROP {kind} {name}")
        database.execute(ENTRIES, {"runs": runs, "start": start, "users": users,
                                   "accounts": accounts})
        database.execute(DAYS_TOTALS)
        for period in PERIODS:
            database.execute(LONGER_TOTALS.format(period=period))
        for _, _, definition in upkeep:
            database.execute(definition)
    os.sync()


def time_statements(lab: Controller, runs: int) -> None:
    month = ["--from", "2025-07", "--to", "2025-07"]
    # No range of this year needs more rows of totals.
    worst = ["--from", "2025-04-16", "--to", "2025-10-15"]
    with stewardd(lab) as peak:
        charged = json.loads(lab.run("steward", "bill", "--by", "month", "--json"))
        assert sum(each["runs"] for each in charged) == runs
        statements = [month, ["--by", "user", *month],
                      ["--from", "2025-07-15", "--to", "2025-08-14"], worst,
                      ["--by", "user", *worst], ["--by", "month"], ["balance"],
                      ["jobs", "--user", "user7", *month]]
        times = milliseconds(lab, 9, *(["steward", "bill", *each] for each in statements))
        for options, taken in zip(statements, times):
            print(f"  {taken:6.0f} ms  steward bill {' '.join(options)}")
        taken = seconds_for(lambda: lab.run(
            "sh", "-c", f"steward bill jobs --csv {' '.join(month)} >/dev/null"))
        print(f"  {taken:6.1f} s   every run of that month as CSV; "
              f"stewardd had at most {peak():.0f} MiB", flush=True)


def time_balances(lab: Controller, grants: Path, what: str) -> None:
    with stewardd(lab) as peak:
        lab.run("steward", "bill", "balance")
        taken = seconds_for(lambda: lab.run("steward", "bill", "grant", "--file", str(grants)))
        rows = len(json.loads(lab.run("steward", "bill", "balance", "--json")))
        [balance] = milliseconds(lab, 9, ["steward", "bill", "balance"])
        print(f"  {balance:6.0f} ms  {rows} balances, {what}; entering the grants took "
              f"{taken:.1f} s; stewardd had at most {peak():.0f} MiB", flush=True)


def add_accounts(lab: Controller, count: int) -> None:
    """Ten faculties, a hundred departments, and the rest below those."""
    def parent(number: int) -> str:
        if number < 10:
            return "root"
        return f"account{number % 10 if number < 110 else 10 + number % 100}"

    tree = lab.lab / "accounts.cfg"
    tree.write_text("Cluster - 'lab'\n" + "".join(
        f"Parent - '{parent(number)}'\nAccount - 'account{number}'\n" for number in range(count)))
    lab.run("sacctmgr", "-iQ", "load", str(tree))


def balances(runs: int, accounts: int) -> None:
    print(f"Balances of {accounts} accounts in a tree, over {runs} runs in the last 365 days; "
          "median of 9, with the command's start")
    today = date.today()
    with Controller("--accounting", parent="/var/tmp") as lab, state_on_disk(lab) as state:
        add_accounts(lab, accounts)
        lab.run("steward", "bill", "new-ledger")
        with closing(sqlite3.connect(state / "ledger.db")) as database:
            fill_ledger(database, runs, int(time.time()) - YEAR, accounts, accounts)
        grants = lab.lab / "grants.csv"
        first = (today - timedelta(days=300)).replace(day=1)
        for what, days in [("with the same dates", 1),
                           ("with second grants that begin on 300 different days", 300)]:
            grants.write_text("account,amount,from,until,reason\n" + "".join(
                f"account{number},100000,{first + timedelta(days=number % days)},"
                f"{today + timedelta(days=60 + days + number % days)},bench\n"
                for number in range(accounts)))
            time_balances(lab, grants, what)


def large_ledger(runs: int) -> None:
    print(f"A ledger of {runs} runs in one year; median of 9, with the command's start")
    scan = ('SELECT account, sum(amount) FROM entries WHERE "end" BETWEEN '
            f"{YEAR_2025 + 181 * 86400} AND {YEAR_2025 + 212 * 86400} GROUP BY 1")
    with Controller("--accounting", "--postgres", parent="/var/tmp") as lab, \
            state_on_disk(lab) as state:
        lab.run("steward", "bill", "grant", "physics", "1", "--reason", "makes the ledger")
        with closing(sqlite3.connect(state / "ledger.db")) as database:
            fill_ledger(database, runs)
            database.execute("PRAGMA cache_size = -1000000")
            peer = median(seconds_for(lambda: database.execute(scan).fetchall()) for _ in range(3))
        print(f"SQLite: {(state / 'ledger.db').stat().st_size / runs:.0f} bytes a run; "
              f"adding up a month's entries takes {peer * 1000:.0f} ms")
        time_statements(lab, runs)

        url = use_new_database(lab)
        taken = seconds_for(lambda: lab.run("steward", "bill", "migrate", "--to", url))
        size = int(psql(lab, url, "SELECT pg_database_size(current_database())"))
        psql(lab, url, "VACUUM steward.entries, steward.totals")  # Or it would run meanwhile.
        peer = median(seconds_for(lambda: psql(lab, url, f"SET search_path = steward; {scan}"))
                      for _ in range(3))
        print(f"PostgreSQL: moved in {taken:.0f} s; {size / runs:.0f} bytes a run; "
              f"adding up a month's entries takes {peer * 1000:.0f} ms")
        time_statements(lab, runs)
