"""Measures the health checks beside NHC, and what the node plugin adds to a job and to sbatch."""
from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path
from statistics import median

from controller import Controller

CHECKS = "".join(f"* || {check}\n" for check in [
    "export MARK_OFFLINE=0",
    "check_hw_physmem 1m 1p 5%", "check_hw_swap 0 1p", "check_hw_mem 1m 1p",
    "check_hw_physmem_free 1m", "check_hw_mem_free 1m", "check_hw_cpuinfo", "check_hw_eth lo",
    "check_fs_mount_rw -f /", "check_fs_mount_rw -t proc -f /proc",
    "check_fs_mount -t tmpfs -f /dev/shm", "check_fs_free / 1m", "check_fs_ifree / 1k",
    "check_fs_used /dev/shm 99%", "check_fs_iused /dev/shm 99%",
    "check_file_test -r -w -x -d -k /tmp /var/tmp", "check_file_test -r -s /etc/passwd /etc/group",
    "check_file_test -c -r -w /dev/null /dev/zero",
    "check_file_stat -m 0666 -u 0 -g 0 -t 1 -T 3 /dev/null",
    "check_file_contents /etc/passwd '/^root:x:0:0:/'", "check_cmd_status -t 5 true",
    "check_ps_service -u root slurmd", "check_ps_service -u root slurmctld",
    "check_ps_service munged", "check_ps_daemon slurmd root", "check_ps_blacklist miner '!root'",
    "check_ps_cpu 9900", "check_ps_physmem 99%", "check_ps_loadavg 9999",
])

EMPTY_PLUGIN = """
#include <slurm/spank.h>
SPANK_PLUGIN(empty, 1)
int slurm_spank_job_prolog(spank_t spank, int count, char** arguments) { return 0; }
int slurm_spank_job_epilog(spank_t spank, int count, char** arguments) { return 0; }
"""

# Runs in the lab, so that entering it is not measured. The commands take turns.
TIMER = """
import json, signal, subprocess, sys, time
# A shell's background job ignores SIGINT. NHC would then wait for seconds to end its watchdog.
signal.signal(signal.SIGINT, signal.SIG_DFL)
rounds, commands = json.loads(sys.argv[1])
times = [[] for _ in commands]
for _ in range(rounds):
    for command, taken in zip(commands, times):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, start_new_session=True)
        taken.append((time.perf_counter() - start) * 1000)
print(json.dumps(times))
"""


def milliseconds(lab: Controller, rounds: int, *commands: list[str]) -> list[float]:
    times = json.loads(lab.run(sys.executable, "-c", TIMER, json.dumps([rounds, commands])))
    return [median(each) for each in times]


def health(nhc: Path | None, most_processes: int, repeats: int) -> None:
    print(f"28 passing checks, beside {'NHC' if nhc else 'an empty bash'}; median of {repeats}")
    with Controller() as lab:
        (lab.etc / "nhc.conf").write_text(CHECKS)
        peer = ["bash", "-c", ""]
        if nhc:
            shutil.copytree(nhc / "scripts", lab.etc / "scripts")
            peer = [str(nhc.resolve() / "nhc"), "-D", str(lab.etc), "-l", "-"]
        for count in (100, most_processes):
            more = count - len(lab.run("ps", "ax", "-o", "pid=").splitlines())
            lab.run("bash", "-c", f"for _ in $(seq {more}); do "
                    "setpriv --reuid=61001 sleep 9999 &>/dev/null & done")
            ours, theirs = milliseconds(
                lab, repeats, ["steward-health", "--file", str(lab.etc / "nhc.conf")], peer)
            print(f"  {count:5} processes {ours:6.1f} ms against {theirs:6.1f} ms"
                  f"   {theirs / ours:5.1f} times as fast")


def milliseconds_in(lab: Controller, call: str) -> float:
    """The median time that slurmd spent on this RPC, according to its log."""
    log = (lab.lab / "log/slurmd-n1.log").read_text()
    starts, ends = ([datetime.fromisoformat(stamp) for stamp in re.findall(
        rf"\[(\S+?)\] debug2: {event} processing RPC: {call}", log)]
        for event in ("Start", "Finish"))
    return median((end - start).total_seconds() * 1000 for start, end in zip(starts, ends))


def prolog() -> None:
    conf = "SlurmdDebug=debug2\nPrologFlags=Alloc,DeferBatch\n"
    with Controller(conf=conf) as bare, Controller(conf=conf) as empty, \
            Controller("--node-plugin", conf=conf) as ours:
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", empty.etc / "empty.so"],
                       input=EMPTY_PLUGIN, text=True, check=True)
        (empty.lab / "etc/plugstack.conf").write_text(f"required {empty.etc}/empty.so\n")
        empty.steward("restart", "slurmd-n1")
        (ours.etc / "scratch").mkdir()
        (ours.etc / "nhc.conf").write_text(CHECKS)
        ours.config.write_text("health: {file: nhc.conf}\nnode:\n  pbs_environment: true\n"
                               f"  scratch: [{ours.etc}/scratch/%j]\n")
        for _ in range(21):
            for lab in (bare, empty, ours):
                lab.run("srun", "--quiet", "sh", "-c", f"touch {ours.etc}/scratch/$SLURM_JOB_ID/x "
                        "2>/dev/null; true")
                while lab.run("squeue", "--noheader"):
                    time.sleep(0.1)
        print("slurmd's time for a job: 28 checks twice, scratch and PBS_*; median of 21")
        for title, call in [("prolog", "REQUEST_LAUNCH_PROLOG"),
                            ("epilog", "REQUEST_TERMINATE_JOB")]:
            print(f"  {title} {milliseconds_in(ours, call):5.0f} ms; "
                  f"{milliseconds_in(empty, call):3.0f} ms with an empty plugin, and "
                  f"{milliseconds_in(bare, call):3.0f} ms with none")


def step() -> None:
    """Plain files replace the kernel's resctrl files."""
    with Controller("--node-plugin") as lab:
        lab.run("salloc", "--quiet", "--no-shell")
        job = lab.run("squeue", "--noheader", "--format=%i").strip()
        srun = ["srun", "--jobid", job, "true"]
        lab.run(*srun)
        (lab.etc / "tasks").touch()
        notes = lab.lab / "run/steward/resctrl/jobs"
        notes.mkdir(parents=True, exist_ok=True)
        (notes / f"n1.{job}").write_text(f"{lab.etc}\n{lab.etc}\nin a group\n")
        whole, = milliseconds(lab, 101, srun)
        ours = [float(each) for each in re.findall(
            r"in a group after (\S+) ms", (lab.lab / "log/slurmd-n1.log").read_text())]
    print(f"Joining a resctrl group, median of {len(ours)}: {median(ours):.3f} ms, at most "
          f"{max(ours):.3f} ms; {median(ours) / whole:.2%} of the {whole:.0f} ms of `srun true`")


def sbatch() -> None:
    with Controller("--node-plugin") as lab:
        (lab.etc / "bare").mkdir()
        shutil.copy(lab.lab / "etc/slurm.conf", lab.etc / "bare")
        ours, bare = milliseconds(lab, 301, *(
            ["env", f"SLURM_CONF={directory}/slurm.conf", "sbatch", "--hold", "--wrap", "true"]
            for directory in (lab.lab / "etc", lab.etc / "bare")))
        print(f"sbatch, median of 301: {ours:.2f} ms, and {bare:.2f} ms with no SPANK plugin")
