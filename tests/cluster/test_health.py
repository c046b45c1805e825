"""steward health: its configuration, its deadlines, and what it does to a node in Slurm."""
import contextlib
import ctypes.util
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from health import health, node_state, shell, statuses
from lab import EXAMPLES, ROOT, STEWARD, Lab, execute, until

HERE = Path(__file__).parent
SICK = "* || check_file_test -d /nosuch"
REASON = "Steward: check_file_test: /nosuch: No such file or directory"


@pytest.fixture(scope="module")
def whole_lab():
    with Lab("--nodes", "2", slurm_conf="RebootProgram=/bin/true\nMessageTimeout=3") as lab:
        yield lab


@pytest.fixture
def lab(whole_lab):
    yield whole_lab
    whole_lab.run("scontrol update NodeName=n1 State=RESUME", user=None)
    until(lambda: node_state(whole_lab, "n1")[0] == "up")


def check_n1(lab, conf, *options):
    return health(lab, conf, "--node", "n1", *options)


def test_a_node_is_drained_with_the_reason_and_comes_back(lab):
    assert check_n1(lab, SICK, "--dry-run")["verdict"] == "failed"
    assert node_state(lab, "n1")[0] == "up"
    assert check_n1(lab, f"* || true\n{SICK}\n* || false")["notes"] == [f"n1 is drained: {REASON}"]
    assert node_state(lab, "n1") == ("drain", REASON)
    check_n1(lab, "* || false")
    assert node_state(lab, "n1") == ("drain", "Steward: false: returned 1")
    for options in (["--dry-run"], ["--boot"]):
        check_n1(lab, "* || true", *options)
        assert node_state(lab, "n1")[0] == "drain"
    assert check_n1(lab, "* || true")["notes"] == ["n1 is resumed"]
    assert node_state(lab, "n1")[0] in ("up", "not_responding")


@pytest.mark.parametrize("state", ["DRAIN", "DOWN", "FAIL"])
def test_an_administrators_reason_stays(lab, state):
    lab.admin(f"scontrol update NodeName=n1 State={state} Reason='bad DIMM'")
    before = node_state(lab, "n1")
    for conf in (SICK, "* || sleep 100  # steward: timeout=100ms", "* || true"):
        assert "administrator to clear: bad DIMM" in check_n1(lab, conf)["notes"][0]
        assert node_state(lab, "n1") == before


@pytest.mark.parametrize("state", ["DRAIN", "DOWN"])
def test_a_node_that_nhc_took_out_comes_back(lab, state):
    lab.admin(f"scontrol update NodeName=n1 State={state} Reason='NHC: check_fs_free'")
    assert check_n1(lab, "* || true")["notes"] == ["n1 is resumed"]


def test_a_reboot_is_not_called_off(lab):
    job = re.search(r"allocation (\d+)", lab.succeed("salloc --no-shell -w n1"))[1]
    check_n1(lab, SICK)
    lab.admin("scontrol reboot n1")
    assert "to be rebooted" in check_n1(lab, "* || true")["notes"][0]
    assert "REBOOT_REQUESTED" in lab.admin("scontrol show node n1")
    lab.admin("scontrol cancel_reboot n1")
    lab.admin(f"scancel {job}")


def test_unknown_neither_drains_nor_resumes(lab):
    blind = "* || KMSG_FILE=/nosuch\n* || check_kernel_log x\n* || true"
    assert statuses(check_n1(lab, blind)) == ["unknown", "passed"]
    assert node_state(lab, "n1")[0] == "up"
    check_n1(lab, SICK)
    assert check_n1(lab, blind)["notes"] == check_n1(lab, "")["notes"] == []
    assert node_state(lab, "n1") == ("drain", REASON)


def test_a_shared_check_only_warns(lab):
    report = check_n1(lab, """
        * || WHERE=/nosuch
        * || check_file_test -d $WHERE  # the file server # Steward: shared (ticket 7)
        * || WHERE=/tmp
        * || sleep 100                  # steward: shared, timeout=100ms
    """)
    assert (report["verdict"], statuses(report)) == ("healthy", ["warning", "warning"])
    assert node_state(lab, "n1")[0] == "up"


def test_a_new_cause_replaces_the_reason_but_a_new_figure_does_not(lab):
    for seen, shown in [("/s1 has 5G", "/s1 has 5G"), ("/s1 has 4G", "/s1 has 5G"),
                        ("/s2 has 4G", "/s2 has 4G")]:
        check_n1(lab, f"* || die 1 {seen}")
        assert node_state(lab, "n1")[1].endswith(f": {shown}")


def test_checks_that_hang_leave_time_to_drain_before_slurm_kills_it(lab):
    lab.write("nhc.conf", f"{SICK}\n* || sleep 301\n* || sleep 302\n* || true\n")
    result = lab.run("env SLURMD_NODENAME=n1 steward-health --file nhc.conf", user=None)
    assert "(2 failed, 2 unknown)" in result.stdout and node_state(lab, "n1") == ("drain", REASON)
    assert "sleep 30" not in lab.admin("ps ax")


def test_nothing_is_left_when_it_is_killed(lab):
    lab.write("nhc.conf", "* || true && sleep 303\n")
    shell(lab, "steward-health --dry-run --file nhc.conf & "
          "until pgrep -fx 'sleep 303'; do sleep 0.05; done; kill -9 $!")
    until(lambda: "sleep 303" not in lab.admin("ps ax"))


def test_mark_offline_counts_as_it_is_at_the_failure(lab):
    for conf in ("* || MARK_OFFLINE=0\n* || false\n* || MARK_OFFLINE=1",
                 "* || f() { MARK_OFFLINE=0; die 1 soft; }\n* || f"):
        assert check_n1(lab, conf)["verdict"] == "failed" and node_state(lab, "n1")[0] == "up"
    check_n1(lab, "* || false\n* || MARK_OFFLINE=0")
    assert node_state(lab, "n1")[0] == "drain"


@pytest.mark.parametrize("line, complaint", [
    ("check_munge", "expected 'TARGET || CHECK'"),
    ("* || check_fs_fre / 1G", "there is no check check_fs_fre"),
    ("* || nhc_common_parse_size 1P x; true", "needs NHC's own scripts"),
    ("* || check_moab_sched", "there is no check check_moab_sched"),
    ("* || check_fs_free / lots", "'lots' is no size"),
    ("* || true && check_fs_free /", "expected DIR MIN"),
    ("* || check_ps_service -Z sshd", "there is no option -Z"),
    ("* || check_file_contents /etc/passwd '/(/'", "is no regular expression"),
    ("* || echo 'open", "bash cannot read this line"),
    ("* || true  # steward: sharde", "'sharde' is none of"),
    ("{n[1-x]} || true", "[1-x] is no range"),
    ("@gpu@ || true", "no host can match"),
])
def test_a_mistake_names_its_line_and_never_drains(lab, line, complaint):
    report = check_n1(lab, f"{SICK}\n\n{line}\n")
    assert (report["verdict"], statuses(report)) == ("invalid", ["failed", "invalid"])
    assert report["checks"][1]["line"] == 3 and complaint in report["checks"][1]["message"]
    assert node_state(lab, "n1")[0] == "up"


@pytest.mark.parametrize("options, complaint", [
    ("--file /nosuch", "cannot open /nosuch"), ("--config /nosuch", "cannot open /nosuch"),
    ("--file /bin/true", "this is not a text file"), ("--bogus", "unrecognized option")])
def test_a_missing_configuration_is_no_failure(lab, options, complaint):
    result = lab.run(f"steward health --node n1 {options}", user=None)
    assert result.returncode == 2 and complaint in result.stdout


def test_a_file_from_windows_reads_like_any(lab):
    conf = "# caf\u00e9\r\n* || check_cmd_status \\\r\n\ttrue \r\n*\u00a0|| check_file_test -d /tmp"
    for encoding in ("utf-8-sig", "utf-16"):
        assert statuses(check_n1(lab, conf.encode(encoding))) == ["passed", "passed"]


def test_targets_go_by_the_nodes_name_too(lab):
    lab.write("nhc.conf", "{n[1-10]} || false\n")
    command = f"steward health --dry-run --file {lab.etc}/nhc.conf"
    assert lab.run(f"env SLURMD_NODENAME=n2 {command}").returncode == 1
    assert "no check applies to it" in lab.succeed(f"{command} --node n11")


def test_at_boot_what_cannot_be_up_is_skipped(lab):
    report = check_n1(lab, """
        * || check_munge -S /nosuch
        * || check_ps_service -u munge -d munged munge
        * || false  # steward: late
        * || check_ps_service nosuchd
    """, "--boot", "--dry-run")
    assert statuses(report) == ["skipped", "skipped", "skipped", "failed"]


def test_a_users_text_stays_text_in_the_reason(lab):
    check_n1(lab, r"""* || check_cmd_output -m '!*x*' printf 'x\\033[2J$(id)"%%s'""")
    assert node_state(lab, "n1")[1].endswith(r'says: x\x1b[2J$(id)"%s')


def test_a_controller_that_does_not_answer_changes_no_verdict(lab):
    controller = (lab.folder / "run/slurmctld.pid").read_text()
    lab.admin(f"kill -STOP {controller}")
    try:
        report = check_n1(lab, "* || true")
    finally:
        lab.admin(f"kill -CONT {controller}")
    assert report["verdict"] == "healthy" and "Slurm could not be asked" in report["notes"][0]
    assert node_state(lab, "n1")[0] == "up"


@contextlib.contextmanager
def stuck_mount(lab):
    (lab.etc / "stuck").mkdir()
    shell(lab, f"setsid -f /usr/bin/python3 {HERE}/stuck_fuse.py stuck >daemon 2>&1")
    daemon = until((lab.etc / "daemon").read_text)
    try:
        yield lab.etc / "stuck"
    finally:
        shell(lab, f"kill {int(daemon)}; umount -l stuck; rmdir stuck")


@pytest.mark.several_users
@pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="this kernel has no FUSE")
def test_a_mount_that_hangs_in_the_kernel(lab):
    def stuck_processes():
        return [line for line in lab.admin("ps axo stat=,comm=").splitlines() if line[0] == "D"
                and line.split()[1] in ("steward-health", "stat")]

    with stuck_mount(lab) as path:
        conf = f"""
            * || check_fs_responds {path}   # steward: timeout=1s
            * || check_fs_mount -f {path}
            * || stat -f {path}             # steward: timeout=1s
            * || check_file_test -d /tmp
        """
        first = check_n1(lab, conf)
        assert statuses(first) == ["failed", "passed", "failed", "passed"]
        assert node_state(lab, "n1")[1] == "Steward: check_fs_responds: no answer within 1 s"
        assert len(stuck_processes()) == 2
        for _ in range(3):
            again = check_n1(lab, conf)
            assert statuses(again) == statuses(first)
            assert "still stuck" in again["checks"][2]["message"]
        assert len(stuck_processes()) == 2
    until(lambda: not stuck_processes())
    path.mkdir()
    assert statuses(check_n1(lab, conf)) == ["passed", "failed", "passed", "passed"]


@pytest.mark.several_users
def test_it_needs_no_free_disk_space(lab):
    lab.write("nhc.conf", "* || [[ $(echo a) == a ]]\n* || sleep 9 # steward: timeout=100ms\n")
    result = lab.run("unshare -m bash -c", f"""
        for mount in $(findmnt -rno TARGET); do mount -o remount,bind,ro "$mount"; done 2>/dev/null
        touch {lab.etc}/proof; steward health --node n1 --file {lab.etc}/nhc.conf""", user=None)
    assert "Read-only file system" in result.stdout and "(1 failed, 1 passed)" in result.stdout
    assert node_state(lab, "n1")[0] == "drain"


def one_check(*words, **variables):
    result = execute(STEWARD, "health", "--", *words, env=os.environ | variables)
    return result.returncode, result.stdout.strip()


def test_kernel_messages_expire(tmp_path):
    def record(age, text, priority=3):
        return f"{priority},1,{int((time.monotonic() - age) * 1e6)},-;{text}\n SUBSYSTEM=block\n"
    log = tmp_path / "kmsg"
    log.write_text(record(20, "I/O error, dev sda") + record(0, "forged: Oops", priority=14)
                   + record(20, "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.")
                   + record(0, "NVRM: Xid (PCI:0000:3b:00): 13, pid=1, Graphics Exception"))
    for words, code in [("check_kernel_log */O*error*", 1), ("check_kernel_log -w 10 *error*", 0),
                        ("check_kernel_log *Oops*", 0), ("check_gpu_xid", 1),
                        ("check_gpu_xid -w 10s", 0), ("check_gpu_xid -i 79,13", 0),
                        ("check_gpu_xid -i 79", 1), ("check_kernel_log !x", 2)]:
        assert one_check(*words.split(), KMSG_FILE=str(log))[0] == code, words


@pytest.mark.skipif(os.geteuid() != 0, reason="only root is sure to read the kernel's log")
def test_the_kernels_own_log_is_read():
    assert one_check("check_kernel_log", "-w", "3650d", "*")[0] == 1
    assert one_check("check_kernel_log", "no such message")[0] == 0


def test_gpus_are_checked_through_nvml(tmp_path):
    compiled = execute("cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
                       "-o", tmp_path / "libnvidia-ml.so.1", HERE / "fake_nvml.c")
    assert compiled.returncode == 0, compiled.stdout
    for words, gpus, expected in [
        ("check_gpu_count 2", "ge", (0, "")),
        ("check_gpu_count 4", "ggg", (1, "check_gpu_count: 3 GPUs, not 4")),
        ("check_gpu_count 2", "gl", (1, "check_gpu_count: GPU 1: GPU is lost")),
        ("check_gpu_count 2", None, (1, "check_gpu_count: NVML: Driver Not Loaded")),
        ("check_gpu_ecc", "ge", (1, "check_gpu_ecc: GPU 1 has 2 uncorrected ECC errors")),
        ("check_gpu_ecc 2", "ge", (0, "")),
        ("check_gpu_ecc", "gn", (0, "check_gpu_ecc: GPU 1 has no ECC")),
    ]:
        variables = {"LD_LIBRARY_PATH": str(tmp_path)} | ({"GPUS": gpus} if gpus else {})
        assert one_check(*words.split(), **variables) == expected


@pytest.mark.skipif(bool(ctypes.util.find_library("nvidia-ml")), reason="this machine has NVML")
def test_without_nvml_gpus_are_unknown():
    assert one_check("check_gpu_count", "4")[0] == 3


@pytest.mark.several_users
def test_a_sites_own_delimiters_and_settings_are_heeded(lab):
    lab.write("default", {"nhc": "NHC_MCHECK_DELIM=(@); NHC_MCHECK_COMMAND=('test %m = of-%h')\n"
                                 "FROM_SETTINGS=/tmp\n"})
    lab.write("nhc.conf", "@of-lab@ || false\n@of-other@ || false\n!@of-lab@ || false\n"
                          "* || check_file_test -d $FROM_SETTINGS\n")
    output = lab.run("unshare -m sh -c", f"mount --bind {lab.etc}/default /etc/default; "
                     f"steward health --dry-run --file {lab.etc}/nhc.conf", user=None).stdout
    assert "nhc.conf:1: returned 1" in output and "(1 failed, 1 passed)" in output


@pytest.mark.several_users
def test_the_example_and_the_manuals_files_have_no_mistake(lab):
    """In the lab's own network, since they ping."""
    files = re.findall(r"```nhc\n(.*?)```", (ROOT / "docs/health.md").read_text(), re.S)
    for conf in [(EXAMPLES / "health/nhc.conf").read_text(), *files]:
        report = health(lab, conf, "--dry-run", "--node", "s02n17")
        assert len(report["checks"]) > 3 and "invalid" not in statuses(report)


def test_steward_check_reads_the_form_of_nhc_conf(tmp_path):
    (tmp_path / "steward.yaml").write_text("health: {file: nhc.conf}\n")
    shutil.copy(EXAMPLES / "health/nhc.conf", tmp_path)
    assert execute(STEWARD, "check", "--config", tmp_path / "steward.yaml").returncode == 0
    (tmp_path / "nhc.conf").write_text("* || true\nn1 | false\n")
    result = execute(STEWARD, "check", "--config", tmp_path / "steward.yaml")
    assert result.returncode == 1 and "nhc.conf:2: expected 'TARGET || CHECK'" in result.stdout
