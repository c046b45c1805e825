"""Measures the portal of a large site. bench/portal_client.py makes the requests inside the lab."""
from __future__ import annotations

import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from billing import YEAR, add_accounts, fill_ledger, state_on_disk, stewardd
from controller import Controller
from monitoring import fill_cluster

ACCOUNTS = 200
# Every tenth job has eight nodes. The last 10,000 are one array.
JOBS = """
INSERT INTO portal_jobs SELECT 'lab', job_id, submit, "end", uid, account,
  iif(job_id > :runs - 10000, :runs - 9999, 0), max(job_id - :runs + 9999, 0),
  job_id > :runs - 10000, user, partition, 'program-' || (job_id % 5000),
  iif(job_id % 20 = 0, 'FAILED', state), start, seconds,
  iif(job_id % 10 = 0, printf('c[%d-%d]', job_id % 1990, job_id % 1990 + 7),
      'c' || (job_id * 31 % 1999)),
  iif(job_id % 10 = 0, 8, 1), cpus, gpus, memory
FROM ledger.entries WHERE kind = 'charge'
"""
WASTE = """
INSERT INTO usage_waste SELECT 'lab', "end", job_id, submit, job_id, uid, user, account, partition,
  'c1', name, state, 1, 28800, job_id % 28800, 3600, job_id % 3600, 1, 0, amount, job_id % amount,
  3600, 1, 1, 0
FROM ledger.entries WHERE "end" > :since AND kind = 'charge'
"""
DAILY_WASTE = """
INSERT INTO usage_daily_waste SELECT cluster, "end" / 86400 * 86400, account, uid, user, count(*),
  sum(runs), sum(cpu_seconds), sum(unused_cpu_seconds), sum(gpu_seconds), sum(unused_gpu_seconds),
  sum(memory_seconds), sum(unused_memory_seconds), sum(cost), sum(wasted)
FROM usage_waste GROUP BY 1, 2, 3, 4, 5
"""
# A failure each quarter of an hour.
OUTAGES = f"""
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {YEAR // 900})
INSERT INTO fleet_outages SELECT NULL, 'lab', 'c' || (n * 7 % 1999), :now - n * 900,
  :now - n * 900 + 600, 0, 'Steward: check_gpu: a fault', 0 FROM numbers
"""


def fill(path: Path, table: str, statement: str, values: dict[str, int]) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA threads = 2;"
            f"ATTACH '{path.parent}/ledger.db' AS ledger")
        indexes = database.execute("SELECT name, sql FROM main.sqlite_schema "
                                   "WHERE tbl_name = ? AND type = 'index' AND sql NOT NULL",
                                   [table]).fetchall()
        with database:
            for name, _ in indexes:
                database.execute(f"DROP INDEX {name}")
            database.execute(statement, values)
            for _, definition in indexes:
                database.execute(definition)


def large_site(queued: int, nodes: int, runs: int) -> None:
    print(f"The portal, with {nodes} nodes, {queued} queued jobs and {runs} runs in the last year")
    now = int(time.time())
    with Controller("--accounting", parent="/var/tmp") as lab, state_on_disk(lab) as state:
        add_accounts(lab, ACCOUNTS)
        lab.run("sacctmgr", "-i", "add", "user", "student", "account=account0")
        lab.run("sacctmgr", "-i", "add", "user", "root", "account=physics")
        lab.run("sacctmgr", "-i", "add", "coordinator", "names=postdoc", "account=account1")
        fill_cluster(lab, queued, nodes)
        lab.config.write_text(lab.config.read_text() + "usage: {}\nfleet: {}\nportal: {}\n"
                              "metrics: {interval: 1h}\npolicy: {log: decisions.jsonl}\n")
        with stewardd(lab):
            pass
        while lab.run("sh", "-c", "pgrep -x stewardd || true"):
            time.sleep(0.1)
        with closing(sqlite3.connect(state / "ledger.db")) as database:
            fill_ledger(database, runs, now - YEAR, accounts=ACCOUNTS)
        fill(state / "portal.db", "portal_jobs", JOBS, {"runs": runs})
        fill(state / "portal.db", "portal_coverage", "UPDATE portal_coverage SET earliest = :time",
             {"time": now - YEAR})
        fill(state / "usage.db", "usage_waste", WASTE, {"since": now - 62 * 86400})
        fill(state / "usage.db", "usage_daily_waste", DAILY_WASTE, {})
        fill(state / "fleet.db", "fleet_outages", OUTAGES, {"now": now})
        print(f"  portal.db has {(state / 'portal.db').stat().st_size / runs:.0f} bytes a run")
        grants = lab.lab / "grants.csv"
        grants.write_text("account,amount,reason\n" + "".join(
            f"account{number},100000,bench\n" for number in range(ACCOUNTS)))
        started = time.time()
        with stewardd(lab) as peak:
            lab.run("steward", "bill", "grant", "--file", grants)
            print(lab.run(sys.executable, Path(__file__).with_name("portal_client.py"),
                          *map(str, [runs, queued, started])), end="")
            print(f"  stewardd had at most {peak():.0f} MiB")
