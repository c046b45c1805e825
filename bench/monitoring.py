"""Measures a refresh beside one scrape of vpenso's exporter, and of Slurm's own OpenMetrics."""
from __future__ import annotations

import json
import re
import shlex
import sqlite3
import sys
import time
from contextlib import closing
from statistics import median

from billing import seconds_for, state_on_disk, stewardd
from controller import Controller

EXPORTERS_COMMANDS = [
    "squeue -a -r -h -o %A|%a|%T|%C", "squeue -a -r -h -o %A|%u|%T|%C",
    "squeue -a -r -h -o %A,%T,%r --states=all", "squeue -a -r -h -o%P --states=PENDING",
    "sinfo -h -o %C", "sinfo -h -o %D,%T", "sinfo -h -o%R,%C",
    "sinfo -h -N -O NodeList,AllocMem,Memory,CPUsState,StateLong", "sdiag"]
OPENMETRICS_PAGES = ["jobs", "jobs-users-accts", "nodes", "partitions", "scheduler"]
SCRAPE = """
import sys, urllib.request
for url in sys.argv[1:]:
    assert b"slurm_" in urllib.request.urlopen(url).read()
"""
TIMER = """
import http.client, json, sys, time
def once():
    start = time.perf_counter()
    connection = http.client.HTTPConnection("127.0.0.1", 6840)
    connection.request("GET", sys.argv[1])
    reply = connection.getresponse()
    return reply.status, len(reply.read()), (time.perf_counter() - start) * 1000
print(json.dumps([once() for _ in range(21)]))
"""
# Each day has its own forty of 2,000 users.
A_YEAR = """
WITH RECURSIVE days (day) AS (SELECT 0 UNION ALL SELECT day + 1 FROM days WHERE day < 365),
  places (place) AS (SELECT 0 UNION ALL SELECT place + 1 FROM places WHERE place < 40)
INSERT OR REPLACE INTO points (cluster, graph, step, time, series, sum)
SELECT 'lab', 'slurm_user_cores', 86400, (:today - day) * 86400,
  iif(place = 0, '', 'user' || ((day * 7 + place * 50) % 2000)), iif(place = 0, 2880, 1000000000000)
FROM days, places
"""


def node_lines(count: int) -> str:
    """These nodes have no slurmd. slurmctld does not ping a cloud node that is switched off;
    otherwise it would start a thread for each of them. PrivateData=cloud makes them visible."""
    lines = [f"NodeName=c{number} NodeAddr=127.1.{number // 250}.{number % 250 + 1} State=CLOUD"
             for number in range(count)]
    return "\n".join([*lines, f"PartitionName=large Nodes=c[0-{count - 1}] SuspendTime=600",
                      "SuspendProgram=/bin/true", "ResumeProgram=/bin/true", "PrivateData=cloud\n"])


def fill_cluster(lab: Controller, jobs: int, nodes: int, more_conf: str = "") -> None:
    """The nodes come first, because a change of nodes makes slurmctld send all jobs to slurmdbd."""
    with (lab.lab / "etc/slurm.conf").open("a") as conf:
        conf.write(node_lines(nodes - 1) + more_conf)
    lab.steward("restart")
    lab.fill_queue(jobs)
    assert lab.run("sinfo", "-h", "--partition=large", "--format=%D %t") == f"{nodes - 1} idle~\n"


def fetch(lab: Controller, path: str) -> list[list[float]]:
    replies: list[list[float]] = json.loads(lab.run(sys.executable, "-c", TIMER, path))
    return replies


def has_openmetrics(lab: Controller) -> bool:
    version = re.findall(r"\d+", lab.run("sinfo", "--version"))
    return (int(version[0]), int(version[1])) >= (25, 11)


def openmetrics_cpu_seconds(lab: Controller) -> float:
    port = re.findall(r"SlurmctldPort=(\d+)", (lab.lab / "etc/slurm.conf").read_text())[0]
    before = lab.cpu_seconds()
    lab.run(sys.executable, "-c", SCRAPE,
            *(f"http://127.0.0.1:{port}/metrics/{page}" for page in OPENMETRICS_PAGES))
    return lab.cpu_seconds() - before


def metrics(jobs: int, nodes: int, repeats: int) -> None:
    print(f"{jobs} jobs and {nodes} nodes; median of {repeats}, or of 21 requests")
    with Controller() as lab, state_on_disk(lab) as state:
        has_own_metrics = has_openmetrics(lab)
        fill_cluster(lab, jobs, nodes, "MetricsType=metrics/openmetrics\n" * has_own_metrics)
        lab.config.write_text(f"service: {{state: {state}}}\nmetrics: {{interval: 1h}}\n")
        ours, theirs, waits, slurms = [], [], [], []
        for _ in range(repeats):
            before = lab.cpu_seconds()
            with stewardd(lab) as peak:
                while fetch(lab, "/healthz")[-1][0] != 200:
                    time.sleep(0.05)
                ours.append(lab.cpu_seconds() - before)
                mebibytes = peak()
            before = lab.cpu_seconds()
            waits.append(seconds_for(lambda: lab.run("sh", "-ec", "; ".join(
                shlex.join(command.split()) + " >/dev/null" for command in EXPORTERS_COMMANDS))))
            theirs.append(lab.cpu_seconds() - before)
            if has_own_metrics:
                slurms.append(openmetrics_cpu_seconds(lab))
        print(f"  a refresh: {median(ours) * 1000:.0f} ms of the controller's CPU, against "
              f"{median(theirs) * 1000:.0f}: {median(ours) / median(theirs):.0%}; their commands "
              f"take {median(waits) * 1000:.0f} ms; stewardd had at most {mebibytes:.0f} MiB")
        if slurms:
            print(f"  Slurm's own OpenMetrics: {median(slurms) * 1000:.0f} ms of its CPU; "
                  f"a refresh takes {median(ours) / median(slurms):.2f} times that")
        with closing(sqlite3.connect(state / "history.db")) as history, history:
            history.execute(A_YEAR, {"today": int(time.time()) // 86400})
        with stewardd(lab):
            while fetch(lab, "/healthz")[-1][0] != 200:
                time.sleep(0.05)
            for path in ("/metrics", "/api/v1/cluster",
                         "/api/v1/history?graph=slurm_user_cores&period=year"):
                replies = fetch(lab, path)
                assert {reply[0] for reply in replies} == {200}
                print(f"  {median(reply[2] for reply in replies):6.1f} ms  "
                      f"{replies[0][1] / 1024:5.0f} KiB  {path}")
