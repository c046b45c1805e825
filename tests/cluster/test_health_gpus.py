"""The checks of GPUs and of the kernel's log, with stand-ins for NVML and for that log."""
import ctypes.util
import json
import os
import re
import time
from pathlib import Path

import pytest

from billing import Background
from health import node_state, shell
from lab import BUILD, STEWARD, Lab, execute, until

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
        variables = {"LD_LIBRARY_PATH": str(nvml), "STEWARD_STATE": str(nvml / "state")}
        assert one_check(*words.split(), **variables, **{"GPUS": gpus} if gpus else {}) == expected


def test_check_gpu_finds_each_fault_and_says_what_it_needs(nvml):
    (nvml / "kmsg").touch()

    def check(gpus, line="check_gpu", **variables):
        (nvml / "nhc.conf").write_text(f"* || {line}\n")
        [result] = json.loads(execute(
            STEWARD, "health", "--json", "--dry-run", "--file", nvml / "nhc.conf",
            env=os.environ | {"LD_LIBRARY_PATH": str(nvml), "STEWARD_STATE": str(nvml / "state"),
                              "KMSG_FILE": str(nvml / "kmsg"), "GPUS": gpus} | variables
        ).stdout)["checks"]
        return result["class"] or result["status"], result["message"]

    assert check("gggo") == check("gw", "check_gpu -x pcie 2") == ("passed", "")
    assert check("ggg", "check_gpu 4") == ("reboot", "3 GPUs, not 4")
    assert check("gl") == ("reboot", "GPU 1: GPU is lost")
    assert check("gh", "check_gpu # steward: timeout=300ms") == ("reboot", "no answer within 0.3 s")
    assert check("gx") == ("reset", "the driver asks for a reset for GPU 1")
    assert check("pxb") == ("reboot", "the driver asks for a reboot for GPU 2")
    assert check("bf")[0] == "person"
    assert check("gw") == ("warning", "GPU 1 has 8 PCIe lanes, not 16")
    assert check("gw", "check_gpu_pcie 16")[0] == "person"
    assert check("gk") == ("reset", "GPU 1 has 11 active NVLinks, not 12")
    assert check("oo", "check_gpu_nvlink 12") == ("reset", "GPU 0 has 0 active NVLinks, not 12")
    assert check("gm")[1] == "the fabric manager has not registered GPU 1"
    slow = "GPU 0 was slowed down for heat or power in 1 of the last 10 minutes"
    assert (check("s"), check("s", "check_gpu_slowdown 1")) == (("warning", slow), ("person", slow))
    assert check("g", "check_gpu -x pci")[0] == "invalid"


def test_nvlink_errors_count_from_the_first_reading(nvml):
    variables = {"LD_LIBRARY_PATH": str(nvml), "STEWARD_STATE": str(nvml / "state")}
    assert [one_check("check_gpu_nvlink", GPUS=gpus, **variables)[1] for gpus in ("gg", "gc")] == [
        "", "check_gpu_nvlink: the NVLinks of GPU 1 had 2 recovery events and 0 CRC errors in 10 "
            "minutes"]


@pytest.mark.several_users
def test_a_process_on_a_gpu_is_left_over_only_if_its_user_has_no_job(lab, nvml):
    def check(process):
        return lab.run(f"env LD_LIBRARY_PATH={nvml} GPUS=u GPU_PID={process.pid} "
                       "steward health -- check_gpu_processes", user=None).stdout

    with Background(lab, "daemon", "sleep", "600") as of_root, \
            Background(lab, "left", "sleep", "600", user="student") as left:
        assert check(of_root) == ""
        assert "GPU 0 is used outside any job, by " in check(left)
        lab.succeed("sbatch -o /dev/null --wrap 'sleep 600'")
        until(lambda: check(left) == "")


@pytest.mark.several_users
def test_the_agent_answers_for_nvml_until_a_gpu_fails_and_then_closes_it(lab, nvml):
    def check(*variables):
        return lab.run("env", *variables, "steward-health", "--node", "n1", user=None)

    def is_nvml_open():
        return lab.run("pgrep -f -- --watch-gpus$", user=None).returncode == 0

    lab.write("gpus", "gg")
    lab.write("kmsg", "")
    lab.write("nhc.conf", "* || check_gpu 2\n")
    lab.write("steward.yaml", "policy: {}\nhealth: {file: nhc.conf}\n")
    log = f"KMSG_FILE={lab.etc}/kmsg"
    with_nvml = [f"LD_LIBRARY_PATH={nvml}", f"GPUS_FILE={lab.etc}/gpus", log]
    with Background(lab, "agent", "env", *with_nvml, "steward-agent", "--node", "n1") as agent:
        agent.await_log("watching the health")
        assert check(*with_nvml).returncode == 0
        until(lambda: check(log).returncode == 0, "a check that cannot load NVML itself to pass")
        assert is_nvml_open()
        lab.write("gpus", "gl")
        until(lambda: node_state(lab, "n1") == (
            "drain", "Steward: [reboot] check_gpu: GPU 1: GPU is lost"))
        assert not is_nvml_open()


def test_machine_checks_fail_only_if_they_were_not_corrected(tmp_path):
    log = KernelLog(tmp_path)
    log.add("mce: [Hardware Error]: Machine check events logged")
    log.add("a.out[7]: segfault at 0 in mce: Uncorrected hardware memory error")
    assert log.check("check_hw_mce") == (
        0, "check_hw_mce: 1 message about corrected hardware errors")
    log.add("{3}[Hardware Error]: event severity: recoverable", age=20)
    assert (log.check("check_hw_mce")[0], log.check("check_hw_mce -w 10s")[0]) == (1, 0)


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
