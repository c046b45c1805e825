"""steward-agent on Slurm's real cgroups of version 2, in a guest that has no slurmdbd."""
import json
import os
import re

import pytest
from pytest import approx

from guest import Guest, GuestLab, needs_guest
from lab import slurm_release, until
from usage import MIB, compiled, restart_in_cgroups

pytestmark = [needs_guest, pytest.mark.version_sensitive]

CONFIG = "usage: {interval: 1s}\nservice: {state: /var/tmp/stewardd}\n"
# getaddrinfo needs an address besides 127.0.0.1.
# Slurm 22.05 does not recognise the last controller of the list.
MOUNT = """
    busybox ip link set lo up; busybox ip address add 127.0.0.2/8 dev lo
    mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir system.slice
    for group in . system.slice; do
      echo +cpuset +cpu +io +memory +pids >$group/cgroup.subtree_control
    done
"""


@pytest.fixture(scope="module")
def lab():
    with Guest() as guest:
        guest.succeed(MOUNT)
        # Slurm 26.05 does not manage cgroups that hold processes of another namespace.
        lab = GuestLab(guest, "--nodes", "1", "--no-namespaces", slurm_conf="MessageTimeout=60\n",
                       files={"steward.yaml": CONFIG})
        lab.user = None
        compiled("load.c", lab.etc / "load", "-static")
        restart_in_cgroups(lab, ["n1"], "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n"
                                        "ConstrainCores=yes\n")
        lab.root(f"setsid -f stewardd &>{lab.etc}/stewardd.out\n"
                 f"setsid -f steward-agent --node n1 &>{lab.etc}/agent.out")
        until(lambda: "reporting to stewardd" in (lab.etc / "agent.out").read_text())
        yield lab


def submit(lab, options, load):
    return lab.succeed(f"sbatch --parsable -o /dev/null {options} --wrap",
                       f"exec {lab.etc}/load {load}").strip()


def finished(lab, job):
    def found():
        info = json.loads(lab.succeed(f"jobinfo --json {job}"))[0]
        return info["end"] and info["measured_by"] == "steward-agent" and not lab.admin(
            f"squeue -h -j {job}") and info
    until(found, f"the end of job {job}")
    return found()


def test_cpu_time(lab):
    job = submit(lab, "", "cpu 45")
    names = until(lambda: lab.root(
        "ls /sys/fs/cgroup/system.slice/*scope | grep -E '^(job_|s[0-9A-Z])' || true").strip())
    assert re.fullmatch(r"s\w{13}" if slurm_release() >= (26, 5) else f"job_{job}", names)
    until(lambda: json.loads(lab.succeed(f"jobinfo --json {job}"))[0]["elapsed_seconds"] > 40)
    # The job's cgroup also holds slurmstepd, which needs about a second on the emulated CPU.
    assert 45 <= finished(lab, job)["cpu_seconds"] < 48


def test_memory_that_is_gone_before_the_next_sample(lab):
    assert finished(lab, submit(lab, "--mem=1G", "memory 500"))["memory_used"] == approx(
        500 * MIB, rel=0.02)


def test_a_job_that_only_reads_a_file(lab):
    (lab.etc / "disk").write_bytes(os.urandom(MIB) * 200)
    lab.root(f"losetup /dev/loop0 {lab.etc}/disk; chmod 644 /dev/loop0")
    info = finished(lab, submit(lab, "--mem=1G", "read /dev/loop0 sleep 3"))
    measured = info["measurement"]
    assert measured["cache"] == approx(200 * MIB, rel=0.02) and measured["memory"] < 10 * MIB
    assert measured["io_stall_seconds"] > 0


def test_a_kill_for_memory(lab):
    assert finished(lab, submit(lab, "--mem=100M", "memory 300"))["measurement"]["oom_kills"] == 1
