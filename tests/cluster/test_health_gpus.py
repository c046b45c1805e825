"""The checks of GPUs and of the kernel's log, with stand-ins for NVML and for that log."""
import ctypes.util
import os
import re
import time
from pathlib import Path

import pytest

from health import node_state, shell
from lab import BUILD, STEWARD, Lab, execute

HERE = Path(__file__).parent
DEVICES = Path("/sys/fs/cgroup/devices")


@pytest.fixture
def lab():
    with Lab("--nodes", "1") as lab:
        yield lab


def one_check(*words, **variables):
    result = execute(STEWARD, "health", "--", *words, env=os.environ | variables)
    return result.returncode, result.stdout.strip()


class KernelLog:
    def __init__(self, directory):
        self.path, self.records = directory / "kmsg", []
        self.variables = {"KMSG_FILE": str(self.path), "STEWARD_STATE": str(directory / "state")}

    def add(self, text, age=0, priority=3):
        written = int((time.monotonic() - age) * 1e6)
        self.records.append(f"{priority},{len(self.records)},{written},-;{text}\n SUBSYSTEM=pci\n")

    def add_xid(self, xid, gpu="3b", **options):
        self.add(f"NVRM: Xid (PCI:0000:{gpu}:00): {xid}, pid=1, name=train", **options)

    def check(self, line, newest=0):
        """With `newest`, the kernel has overwritten all but that many messages."""
        self.path.write_text("".join(self.records[-newest:]))
        return one_check(*line.split(), **self.variables)


def test_kernel_messages_expire(tmp_path):
    log = KernelLog(tmp_path)
    log.add("I/O error, dev sda", age=20)
    log.add("forged: Oops", priority=14)
    log.add_xid(54, age=20)
    log.add_xid(13)
    for line, code in [("check_kernel_log */O*error*", 1), ("check_kernel_log -w 10 *error*", 0),
                       ("check_kernel_log *Oops*", 0), ("check_gpu_xid", 1),
                       ("check_gpu_xid -w 10s", 0), ("check_gpu_xid -i 54,13", 0),
                       ("check_gpu_xid -i 54", 1), ("check_kernel_log !x", 2)]:
        assert log.check(line)[0] == code, line


def test_an_xid_that_needs_a_reset_stays_until_there_is_one(tmp_path):
    log = KernelLog(tmp_path)
    for xid in (32, 63, 92, 94):
        log.add_xid(xid)
    assert log.check("check_gpu_xid") == (0, "")
    log.add_xid(109, age=20)
    code, message = log.check("check_gpu_xid -w 1s")
    assert code == 1 and "GPU 0000:3b:00 needs a reset" in message
    log.add("steward: reset GPU 0000:86:00", priority=12)
    assert log.check("check_gpu_xid -w 1s", newest=1) == (code, message)
    log.add("steward: reset GPU 0000:3B:00", priority=12)
    assert log.check("check_gpu_xid", newest=1) == (0, "")
    log.add("another message")
    assert log.check("check_gpu_xid", newest=1) == (0, "")


@pytest.mark.skipif(os.geteuid() != 0, reason="the kernel's log can be read only as root")
def test_the_kernels_own_log_is_read():
    assert one_check("check_kernel_log", "-w", "3650d", "*")[0] == 1
    assert one_check("check_kernel_log", "no such message")[0] == 0


@pytest.fixture
def nvml(tmp_path):
    """A directory with the stand-in for the library."""
    compiled = execute("cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
                       "-o", tmp_path / "libnvidia-ml.so.1", HERE / "fake_nvml.c")
    assert compiled.returncode == 0, compiled.stdout
    return tmp_path


def test_gpus_are_checked_through_nvml(nvml):
    for words, gpus, expected in [
        ("check_gpu_count 2", "ge", (0, "")),
        ("check_gpu_count 4", "ggg", (1, "check_gpu_count: 3 GPUs, not 4")),
        ("check_gpu_count 2", "gl", (1, "check_gpu_count: GPU 1: GPU is lost")),
        ("check_gpu_count 2", None, (1, "check_gpu_count: NVML: Driver Not Loaded")),
        ("check_gpu_ecc", "ge", (1, "check_gpu_ecc: GPU 1 has 2 uncorrected ECC errors")),
        ("check_gpu_ecc 2", "ge", (0, "")),
        ("check_gpu_ecc", "gn", (0, "check_gpu_ecc: GPU 1 has no ECC")),
        ("check_gpu_ecc 9", "gf", (1, "check_gpu_ecc: GPU 1 could not remap a bad row of memory, "
                                      "and must be replaced")),
        ("check_gpu_ecc", "p", (1, "check_gpu_ecc: GPU 0 needs a reset to remap a bad row of "
                                   "memory")),
        ("check_gpu_ecc", "r", (1, "check_gpu_ecc: GPU 0 needs a reset to retire a bad page of "
                                   "memory")),
    ]:
        variables = {"LD_LIBRARY_PATH": str(nvml)} | ({"GPUS": gpus} if gpus else {})
        assert one_check(*words.split(), **variables) == expected


@pytest.mark.several_users
@pytest.mark.skipif(not os.access(DEVICES / "cgroup.procs", os.W_OK),
                    reason="this kernel has no cgroup v1 devices controller")
def test_a_prolog_in_the_jobs_cgroup_checks_the_whole_node(lab, nvml):
    """The groups are those of PrologFlags=RunInJob with ConstrainDevices=yes."""
    own = re.search(r"devices:/(.*)", Path("/proc/self/cgroup").read_text())[1]
    step = DEVICES / own / lab.etc.name / "uid_1000/job_7/step_extern"
    lab.write("gate.yaml", "health: {file: gate.conf}\n")
    lab.write("gate.conf", "* || check_gpu_count 2\n* || head -c1 /dev/full\n"
                           "* || test -z $CUDA_VISIBLE_DEVICES\n")
    step.mkdir(parents=True)
    try:
        (step.parent / "devices.deny").write_text("c 1:7 rw")
        output = shell(lab, f"""echo $$ >{step}/cgroup.procs
            export LD_LIBRARY_PATH={nvml} GPUS=gd STEWARD_CONF=gate.yaml CUDA_VISIBLE_DEVICES=0
            steward health -- check_gpu_count 2 || true
            SLURM_JOB_ID=7 SLURM_JOB_UID=0 SLURM_JOB_GID=0 SLURMD_NODENAME=n1 \\
                {BUILD}/lib/slurm/steward-node prolog""")
    finally:
        for group in [step, *step.parents[:3]]:
            group.rmdir()
    assert output.startswith("check_gpu_count: 1 GPUs, not 2\n")
    assert "gate.conf" not in output and node_state(lab, "n1")[0] == "up"


@pytest.mark.skipif(bool(ctypes.util.find_library("nvidia-ml")), reason="this machine has NVML")
def test_without_nvml_gpus_are_unknown():
    assert one_check("check_gpu_count", "4")[0] == 3
