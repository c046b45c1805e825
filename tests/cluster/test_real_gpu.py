"""The agent and the checks on a real NVIDIA GPU, compared with nvidia-smi.

It needs root, nvcc and cgroups of version 2, on a machine that runs no other Slurm or GPU work.
"""
import json
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from billing import Background, sbatch
from lab import STEWARD, Lab, execute, until
from usage import HERE, MIB, restart_in_cgroups

DEVICES = sorted(Path("/dev").glob("nvidia[0-9]*"))
SECONDS = 20

pytestmark = pytest.mark.skipif(not DEVICES or not shutil.which("nvcc"),
                                reason="this machine has no NVIDIA GPU with nvcc")


@pytest.fixture(scope="module")
def lab():
    with Lab("--nodes", "1", "--no-namespaces", "--node-plugin") as lab:
        lab.user = None
        made = execute("nvcc", "-arch=native", HERE / "gpu_load.cu", "-o", lab.etc / "gpu_load")
        assert made.returncode == 0, made.stdout
        lab.write("steward.yaml", f"usage: {{interval: 2s}}\nservice: {{state: {lab.etc}/state}}\n")
        (lab.directory / "etc/gres.conf").write_text(
            f"AutoDetect=off\nName=gpu Type=a100 File={DEVICES[0]}\nName=shard Count=8\n")
        conf = lab.directory / "etc/slurm.conf"
        conf.write_text(conf.read_text().replace("gpu:a100:4", "gpu:a100:1"))
        restart_in_cgroups(lab, ["n1"], "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n")
        with (Background(lab, "stewardd", "stewardd"),
              Background(lab, "agent", "steward-agent", "--node", "n1") as agent):
            agent.await_log("reporting to stewardd")
            yield lab
            print(agent.log())


def gpu_of(lab, job):
    until(lambda: not lab.admin(f"squeue -h -j {job}"))

    def found():
        info = json.loads(lab.succeed(f"jobinfo --json {job}"))[0]
        return info["end"] and info["measured_by"] == "steward-agent" and info
    info = until(found)
    assert info["state"] == "COMPLETED"
    [gpu] = info["measurement"]["gpus"]
    print(gpu)
    return gpu | {"watts": (gpu["joules"] or 0) / info["measurement"]["seconds"]}


@pytest.mark.parametrize("kind, sm, tensor", [
    ("idle", 0, 0), ("spin", 0, 0), ("half", 0.5, 0), ("busy", 1, 0), ("tensor", 1, 1)])
def test_a_job_gets_the_figures_of_nvidia_smi(lab, kind, sm, tensor):
    watcher = subprocess.Popen(
        ["nvidia-smi", "--id=0", "--query-gpu=utilization.gpu,memory.used,power.draw.average",
         "--format=csv,noheader,nounits", "--loop-ms=100"], stdout=subprocess.PIPE, text=True)
    job = sbatch(lab, "--gpus=1", f"{lab.etc}/gpu_load {kind} {SECONDS} 4000")
    until(lambda: not lab.admin(f"squeue -h -j {job}"))
    watcher.terminate()
    rows = [list(map(float, line.split(","))) for line in watcher.communicate()[0].splitlines()]
    percent, mebibytes, watts = zip(*(row for row in rows if row[1] > 100))
    print("nvidia-smi:", statistics.mean(percent), max(mebibytes), statistics.mean(watts))
    gpu = gpu_of(lab, job)
    assert gpu["busy"] == approx(statistics.mean(percent) / 100, abs=0.07)
    assert gpu["memory_used"] / MIB == approx(max(mebibytes), rel=0.02)
    assert gpu["watts"] == approx(statistics.mean(watts), rel=0.1)
    assert gpu["sm"] is None or [gpu["sm"], gpu["tensor"]] == approx([sm, tensor], abs=0.1)


def test_a_job_that_never_opens_its_gpu_uses_none_of_it(lab):
    gpu = gpu_of(lab, sbatch(lab, "--gpus=1", "sleep 6"))
    assert (gpu["busy"], gpu["busy_peak"]) == (0, 0) and gpu["memory_used"] < 10 * MIB


def test_two_shards_are_told_apart(lab):
    jobs = [sbatch(lab, "--gres=shard:1", f"exec {lab.etc}/gpu_load {kind} {SECONDS} {size}")
            for kind, size in (("busy", 1000), ("idle", 8000))]
    busy, idle = (gpu_of(lab, job) for job in jobs)
    assert busy["busy"] > 0.8 and idle["busy"] < 0.05
    assert {gpu[key] for gpu in (busy, idle) for key in ("sm", "joules")} == {None}
    assert (idle["memory_used"] - busy["memory_used"]) / MIB == approx(7000, rel=0.02)


def test_a_profiler_works_and_its_gpu_does_not_look_idle(lab):
    job = sbatch(lab, f"--gpus=1 -o {lab.etc}/profile",
                 f"ncu --clock-control none --metrics sm__cycles_active.avg -c 100 "
                 f"{lab.etc}/gpu_load busy {SECONDS} 100")
    gpu = gpu_of(lab, job)
    assert "sm__cycles_active.avg" in (lab.etc / "profile").read_text()
    assert gpu["busy"] > 0.2


def test_a_good_gpu_passes_its_checks_after_a_program_has_crashed_on_it(lab):
    assert execute(lab.etc / "gpu_load", "crash", 1, 1).returncode == 1
    strict = until(lambda: execute(STEWARD, "health", "--", "check_gpu_xid", "-i", "54").stdout)
    assert "): 31, pid=" in strict and "name=gpu_load" in strict
    result = execute(STEWARD, "health", "--", "check_gpu")
    assert result.returncode == 0, result.stdout
