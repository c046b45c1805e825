"""Measures steward-agent beside slurm-job-exporter, and stewardd under many agents."""
from __future__ import annotations

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from billing import add_history, psql, state_on_disk, use_new_database
from commands import make_array
from controller import BUILD, ROOT, Controller
from node import milliseconds

CONTROLLERS = ["cpuacct", "memory", "freezer"]
# The peer knows only these paths. The lab's CPUs are not real, so the cpusets are ordinary files.
PEERS_PATHS = """
mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup
mount --mkdir --bind {0}/memory/slurm_n1 memory/slurm
mount --mkdir --bind {0}/cpuacct/slurm_n1 cpu,cpuacct/slurm
for job in memory/slurm/uid_*/job_*; do
  mkdir -p cpuset/${{job#*/}}; echo 0 >cpuset/${{job#*/}}/cpuset.effective_cpus
done
"""
SCRAPER = """
import time, urllib.request
while True:
    time.sleep(10)
    text = urllib.request.urlopen("http://127.0.0.1:9798/metrics").read()
    assert text.count(b"slurm_job_memory_rss{") == 32
"""


class Daemon:
    """A program in the lab."""

    def __init__(self, lab: Controller, pid: str) -> None:
        self.lab, self.pid = lab, pid

    def cpu_seconds(self) -> float:
        """Includes the threads that have ended."""
        return float(self.lab.run(sys.executable, "-c", "import time; "
                                  f"print(time.clock_gettime((~{self.pid} << 3) | 2))"))

    def mebibytes(self, field: str = "VmHWM") -> float:
        text = self.lab.run("cat", f"/proc/{self.pid}/status")
        return int(re.findall(rf"{field}:\s*(\d+)", text)[0]) / 1024


@contextmanager
def running(lab: Controller, *command: str | Path) -> Iterator[Daemon]:
    with subprocess.Popen(lab.in_lab("sh", "-c", 'echo $$; exec "$@" >&2', "-", *command),
                          stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        daemon = Daemon(lab, run.stdout.readline().strip())
        try:
            yield daemon
        finally:
            lab.run("kill", daemon.pid)


@contextmanager
def private_cgroups() -> Iterator[dict[str, Path]]:
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    tops = {name: Path(f"/sys/fs/cgroup/{name}{own[name]}/steward-bench-{os.getpid()}")
            for name in CONTROLLERS}
    try:
        for top in tops.values():
            top.mkdir()
        yield tops
    finally:
        for directory, _, _ in (each for top in tops.values() for each in os.walk(top, False)):
            with suppress(OSError):
                os.rmdir(directory)


def use_cgroups(lab: Controller, tops: dict[str, Path]) -> None:
    for name, top in tops.items():
        lab.run("mount", "--mkdir", "--bind", top, lab.etc / "cgroup" / name)
    conf = lab.lab / "etc/slurm.conf"
    conf.write_text(conf.read_text().replace("proctrack/linuxproc", "proctrack/cgroup")
                    + "JobAcctGatherType=jobacct_gather/cgroup\n")
    (lab.lab / "etc/cgroup.conf").write_text(
        f"CgroupPlugin=cgroup/v1\nCgroupMountpoint={lab.etc}/cgroup\n")
    lab.steward("restart")
    lab.steward("restart", "slurmd-n1")


def agent(exporter: Path | None, seconds: int) -> None:
    print(f"32 jobs on a node, sampled or scraped every 10 seconds, for {seconds} seconds")
    with private_cgroups() as tops, ExitStack() as stack:
        lab = stack.enter_context(Controller(
            "--node-plugin", "--accounting",
            conf="PartitionName=full Nodes=n1 OverSubscribe=FORCE:4\n"))
        use_cgroups(lab, tops)
        lab.config.write_text(f"service: {{state: {lab.etc}/state}}\nusage:\n")
        # The peer leaves out root's processes.
        lab.steward("run", "--user", "student", "--", "sbatch", "-p", "full", "--mem=100M", "-a",
                    "1-32", "-o", "/dev/null", "--wrap", "sleep 9999 & while :; do sleep 5; done")
        while len(list(tops["cpuacct"].glob("*/*/job_*/step_batch"))) < 32:
            time.sleep(0.2)
        stack.enter_context(running(lab, "stewardd"))
        daemons = {"steward-agent": stack.enter_context(
            running(lab, "steward-agent", "--node", "n1"))}
        if exporter:
            lab.run("bash", "-ec", PEERS_PATHS.format(lab.etc / "cgroup"))
            daemons["slurm-job-exporter"] = stack.enter_context(running(
                lab, sys.executable, exporter / "slurm-job-exporter.py", "--monitor", "none"))
            stack.enter_context(running(lab, sys.executable, "-c", SCRAPER))
        time.sleep(15)
        before = {name: each.cpu_seconds() for name, each in daemons.items()}
        time.sleep(seconds)
        for name, each in daemons.items():
            print(f"  {(each.cpu_seconds() - before[name]) / seconds:7.3%} of a core, "
                  f"{each.mebibytes():.1f} MiB resident, of which "
                  f"{each.mebibytes('RssAnon'):.1f} are its own  {name}")
        assert json.loads(lab.run("jobinfo", "--json", "1_1"))[0]["measured_by"] == "steward-agent"


def many_agents(nodes: int, minutes: int, on_postgres: bool) -> None:
    print(f"{nodes} simulated agents with 20 jobs each, for {minutes} minutes, with billing, on "
          + ("PostgreSQL" if on_postgres else "SQLite"))
    conf = "SlurmdTimeout=0\n" + "".join(
        f"NodeName=c{number} NodeAddr=127.0.0.1 Port=9\n" for number in range(nodes))
    with Controller("--accounting", *["--postgres"] * on_postgres, conf=conf,
                    parent="/var/tmp") as lab, state_on_disk(lab) as state:
        lab.config.write_text(lab.config.read_text() + "usage:\n")
        url = use_new_database(lab) if on_postgres else ""
        first = int(time.time()) + 20
        lab.run("mariadb", "--no-defaults", f"--socket={lab.lab}/run/mariadb.socket",
                "slurm_acct_db", "-e",
                (ROOT / "bench/ended_runs.sql").read_text().format(
                    nodes=nodes, first=first, turns=nodes * minutes - 1))
        with running(lab, "stewardd") as stewardd:
            late = lab.run(BUILD / "bin/simulated_agents", str(nodes), "20", str(first),
                           str(minutes))
            print(f"  {stewardd.cpu_seconds() / (minutes * 60):.1%} of a core, at most "
                  f"{stewardd.mebibytes():.0f} MiB; no report took over {float(late):.1f} s")
            ranking = subprocess.run(lab.in_lab("steward", "usage", "--json"), text=True,
                                     capture_output=True, check=True)
            runs = json.loads(ranking.stdout)[0]["runs"]
            print(f"  {runs} runs are recorded, which is all but those of the last "
                  f"{minutes * 60 - runs * 180 / nodes:.0f} s")
        print(f"  a finished run takes {bytes_of_runs(lab, state, url) / runs:.0f} bytes")


def bytes_of_runs(lab: Controller, state: Path, url: str) -> int:
    """The pages of the tables that keep finished runs, and of their indexes."""
    tables = ("usage_runs", "usage_series", "usage_waste", "usage_daily_waste")
    if url:
        return sum(int(psql(lab, url, f"SELECT pg_total_relation_size('steward.{table}')"))
                   for table in tables)
    with closing(sqlite3.connect(state / "usage.db")) as database:
        return int(database.execute("SELECT sum(pgsize) FROM dbstat JOIN sqlite_master USING (name)"
                                    " WHERE tbl_name IN (?, ?, ?, ?)", tables).fetchone()[0])


def report_of(task: int, began: int) -> tuple[int, int, int, str]:
    """For a run of add_history."""
    job, start = 20_000_000 + task, (began + task * 3) * 1000
    use = [60.123456, 1.123456, 10**9, 10**9, 0, None, None, 1.123456, 1.123456, 1.123456]
    return job, start, int(time.time()), json.dumps(
        [job, "n1", start, 0, task % 3600, 0, 1, 1, 0, 0, 8, None, use, [], [[0, 10.123456]]])


def jobinfo(tasks: int, repeats: int) -> None:
    print(f"jobinfo with stewardd, beside sacct; median of {repeats}")
    with Controller("--accounting", conf="JobAcctGatherType=jobacct_gather/linux\n") as lab, \
            state_on_disk(lab) as state:
        began = int(time.time()) - 29 * 86400
        add_history(lab, tasks, began)
        make_array(lab, 20_000_001, tasks)
        lab.run("mariadb", "--no-defaults", f"--socket={lab.lab}/run/mariadb.socket",
                "slurm_acct_db", "-e", "UPDATE lab_job_table SET id_user = 0")
        lab.config.write_text(f"service: {{state: {state}}}\nusage: {{interval: 1s}}\n")
        with running(lab, "stewardd"):
            while subprocess.run(lab.in_lab("steward", "usage"), capture_output=True).returncode:
                time.sleep(0.1)
        with closing(sqlite3.connect(state / "usage.db")) as database, database:
            database.execute("UPDATE usage_coverage SET earliest = ?1, latest = ?1",
                             [began - 2 * 86400])
            database.executemany(
                "INSERT INTO usage_reports VALUES ('lab', ?, 'n1', ?, ?, 1, 0, ?)",
                (report_of(task, began) for task in range(1, tasks + 1)))
        with running(lab, "stewardd"):
            while f'"runs":{tasks},' not in subprocess.run(
                    lab.in_lab("steward", "usage", "--since", "30d", "--json"), text=True,
                    capture_output=True).stdout:
                time.sleep(1)
            time.sleep(15)
            for what, ours, theirs in [
                    (f"an array of {tasks} tasks", "20000001", "-j 20000001"),
                    ("a user's month", "-u root --since 30d", "-u root -S now-30days")]:
                times = milliseconds(lab, repeats, ["jobinfo", *ours.split()],
                                     ["sacct", *theirs.split()])
                print(f"  {times[0]:6.0f} ms against {times[1]:6.0f} ms, "
                      f"{times[1] / times[0]:.1f} times as fast  {what}")
