"""steward health: its configuration, its deadlines, and what it does to a node in Slurm."""
import contextlib
import os
import re
import textwrap
import time
from pathlib import Path

import pytest

from health import await_in_service, forget, health, node_state, shell, statuses
from lab import EXAMPLES, REFERENCE, STEWARD, Lab, execute, slurm_release, until

HERE = Path(__file__).parent
FAILING_LINE = "* || check_file_test -d /nosuch"
REASON = "Steward: check_file_test: /nosuch: No such file or directory"


@pytest.fixture(scope="module")
def shared_lab():
    with Lab("--nodes", "2", slurm_conf="RebootProgram=/bin/true\nMessageTimeout=3\n"
                                        "ReturnToService=1") as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    await_in_service(shared_lab, "n1")
    forget(shared_lab)


def check_n1(lab, conf, *options):
    return health(lab, conf, "--node", "n1", *options)


@pytest.mark.version_sensitive
def test_a_node_is_drained_with_the_reason_and_comes_back(lab):
    assert check_n1(lab, FAILING_LINE, "--dry-run")["verdict"] == "failed"
    assert node_state(lab, "n1")[0] == "up"
    report = check_n1(lab, f"* || true\n{FAILING_LINE}\n* || false")
    assert report["notes"] == [f"n1 is drained: {REASON}"]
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
    for conf in (FAILING_LINE, "* || sleep 100  # steward: timeout=100ms", "* || true"):
        assert "administrator must clear its reason: bad DIMM" in check_n1(lab, conf)["notes"][0]
        assert node_state(lab, "n1") == before


@pytest.mark.parametrize("state", ["DRAIN", "DOWN"])
def test_a_node_that_nhc_drained_is_resumed(lab, state):
    lab.admin(f"scontrol update NodeName=n1 State={state} Reason='NHC: check_fs_free'")
    assert check_n1(lab, "* || true")["notes"] == ["n1 is resumed"]


@pytest.mark.version_sensitive
def test_a_reboot_is_not_cancelled(lab):
    job = re.search(r"allocation (\d+)", lab.succeed("salloc --no-shell -w n1"))[1]
    check_n1(lab, FAILING_LINE)
    lab.admin("scontrol reboot n1")
    assert "to be rebooted" in check_n1(lab, "* || true")["notes"][0]
    assert "REBOOT_REQUESTED" in lab.admin("scontrol show node n1")
    lab.admin("scontrol cancel_reboot n1")
    lab.admin(f"scancel {job}")


@pytest.mark.parametrize("options, is_ours", [("ASAP", True), ("", True),
                                              ("ASAP reason=firmware", False)])
@pytest.mark.version_sensitive
def test_after_a_reboot_that_leaves_it_down_a_node_waits_for_its_checks(options, is_ours):
    with Lab("--nodes", "1", slurm_conf="RebootProgram=/bin/true\nReturnToService=1") as lab:
        lab.admin(f"scontrol reboot {options} nextstate=DOWN n1")
        until(lambda: "REBOOT_ISSUED" in lab.admin("scontrol show node n1"))
        # With -b, slurmd tells the controller that the machine has just booted.
        slurmd = int((lab.directory / "run/slurmd-n1.pid").read_text())
        command = lab.admin(f"ps -o args= {slurmd}").strip()
        lab.control("stop", "slurmd-n1")
        asked = int(time.time())
        until(lambda: time.time() > asked + 2)
        shell(lab, f"setsid -f {command} -b &>/dev/null")
        until(lambda: "reboot complete" in lab.admin("scontrol show node n1"))
        check_n1(lab, FAILING_LINE)
        assert (node_state(lab, "n1")[1] == REASON) == is_ours
        check_n1(lab, "* || true")
        assert (node_state(lab, "n1")[0] in ("up", "not_responding")) == is_ours


def test_unknown_neither_drains_nor_resumes(lab):
    unknown = "* || KMSG_FILE=/nosuch\n* || check_kernel_log x\n* || true"
    assert statuses(check_n1(lab, unknown)) == ["unknown", "passed"]
    assert node_state(lab, "n1")[0] == "up"
    check_n1(lab, FAILING_LINE)
    assert check_n1(lab, unknown)["notes"] == check_n1(lab, "# none")["notes"] == []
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


def test_a_new_cause_replaces_the_reason_but_a_new_number_does_not(lab):
    for seen, shown in [("/s1 has 5G", "/s1 has 5G"), ("/s1 has 4G", "/s1 has 5G"),
                        ("/s2 has 4G", "/s2 has 4G")]:
        check_n1(lab, f"* || die 1 {seen}")
        assert node_state(lab, "n1")[1].endswith(f": {shown}")


@pytest.mark.version_sensitive
@pytest.mark.skipif(slurm_release() < (26, 5), reason="HealthCheckTimeout is new in Slurm 26.05")
def test_the_deadline_follows_slurm_conf():
    settings = "HealthCheckTimeout=9\nHealthCheckInterval=1000"
    with Lab("--nodes", "1", "--node-plugin", slurm_conf=settings,
             config="health: {file: nhc.conf}") as lab:
        lab.write("nhc.conf", "* || sleep 304\n* || sleep 305\n")
        lab.restart("slurmd-n1")
        until(lambda: node_state(lab, "n1")[1] == "Steward: sleep 304: no answer within 4 s")
        until(lambda: "sleep 30" not in lab.admin("ps ax"))


def test_no_check_process_remains_after_steward_health_is_killed(lab):
    lab.write("nhc.conf", "* || true && sleep 303\n")
    shell(lab, "steward-health --dry-run --file nhc.conf & "
          "until pgrep -fx 'sleep 303'; do sleep 0.05; done; kill -9 $!")
    until(lambda: "sleep 303" not in lab.admin("ps ax"))


def test_mark_offline_is_read_at_the_time_of_the_failure(lab):
    for conf in ("* || MARK_OFFLINE=0\n* || false\n* || MARK_OFFLINE=1",
                 "* || f() { MARK_OFFLINE=0; die 1 soft; }\n* || f"):
        assert check_n1(lab, conf)["verdict"] == "failed" and node_state(lab, "n1")[0] == "up"
    check_n1(lab, "* || false\n* || MARK_OFFLINE=0")
    assert node_state(lab, "n1")[0] == "drain"


@pytest.mark.parametrize("line, message", [
    ("check_munge", "expected 'TARGET || CHECK'"),
    ("* || check_fs_fre / 1G", "there is no check check_fs_fre"),
    ("* || nhc_common_parse_size 1P x; true", "needs NHC's own scripts"),
    ("* || chek_fs_free / 1G", "there is no command chek_fs_free"),
    ("* || nosuchtool | grep -q good", "there is no command nosuchtool"),
    ("* || check_cmd_status /nosuch", "there is no command /nosuch"),
    ("* || check_hw_cpuinfo 999 two", "'two' is not a whole number"),
    ("* || check_moab_sched", "there is no check check_moab_sched"),
    ("* || check_fs_free / lots", "'lots' is not a size"),
    ("* || true && check_fs_free /", "expected DIR MIN"),
    ("* || check_ps_service -Z sshd", "there is no option -Z"),
    ("* || check_file_contents /etc/passwd '/(/'", "is not a regular expression"),
    ("* || echo 'open", "bash cannot read this line"),
    ("* || true  # steward: sharde", "'sharde' is not one of"),
    ("{n[1-x]} || true", "[1-x] is not a range"),
    ("@gpu@ || true", "no host can match"),
])
def test_a_mistake_names_its_line_and_affects_no_other(lab, line, message):
    report = check_n1(lab, f"* || true\n\n{line}\n")
    assert (report["verdict"], statuses(report)) == ("invalid", ["passed", "invalid"])
    assert report["checks"][1]["line"] == 3 and message in report["checks"][1]["message"]
    assert node_state(lab, "n1")[0] == "up"
    report = check_n1(lab, f"{line}\n{FAILING_LINE}\n")
    assert (report["verdict"], statuses(report)) == ("failed", ["invalid", "failed"])
    assert node_state(lab, "n1") == ("drain", REASON)


@pytest.mark.parametrize("options, message", [
    ("--file /nosuch", "cannot open /nosuch"), ("--config /nosuch", "cannot open /nosuch"),
    ("--file /bin/true", "UTF-16 or not text"), ("--bogus", "there is no option")])
def test_a_missing_configuration_is_not_a_node_failure(lab, options, message):
    result = lab.run(f"steward health --node n1 {options}", user=None)
    assert result.returncode == 2 and message in result.stdout


def test_a_utf8_file_from_windows_is_read(lab):
    conf = "# caf\u00e9\r\n* || check_cmd_status \\\r\n\ttrue \r\n* || check_file_test -d /tmp"
    assert statuses(check_n1(lab, conf.encode("utf-8-sig"))) == ["passed", "passed"]


@pytest.mark.parametrize("conf, cause", [
    ("* || true".encode("utf-16"), "UTF-16"), (b"* || true\r* || true\r", "CR only"),
    ("*\u00a0|| true".encode(), "no-break space")])
def test_another_encoding_is_an_error_that_names_the_cause(lab, conf, cause):
    lab.write("nhc.conf", conf)
    result = lab.run("steward-health --node n1 --file nhc.conf", user=None)
    assert result.returncode == 2 and "nhc.conf:1: " in result.stdout and cause in result.stdout


@pytest.mark.parametrize("script, expected", [
    (b"# site\r\n\r\ncheck_site() {\r\n  die 1 $1\r\n}\r\n", ["failed", "passed"]),
    (b"\xef\xbb\xbfcheck_site() { die 1 $1; }\n(\n\t:\n)", ["failed", "passed"]),
    (b"\x7fELF\0", ["invalid", "invalid", "passed"]),
])
def test_windows_scripts_are_read_and_an_unreadable_one_stops_no_other_line(lab, script, expected):
    (lab.etc / "site/scripts").mkdir(parents=True, exist_ok=True)
    lab.write("site/scripts/site.nhc", script)
    report = health(lab, "* || check_site fan\n* || true", "--dry-run", name="site/nhc.conf")
    assert statuses(report) == expected
    assert re.search("^fan$|site.nhc:1: a NUL byte", report["checks"][0]["message"])


def test_targets_also_match_the_slurm_node_name(lab):
    lab.write("nhc.conf", "{n[1-10]} || false\n")
    command = f"steward health --dry-run --file {lab.etc}/nhc.conf"
    assert lab.run(f"env SLURMD_NODENAME=n2 {command}").returncode == 1
    assert "no check applies to it" in lab.succeed(f"{command} --node n11")


def test_at_boot_checks_of_later_services_are_skipped(lab):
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
    controller = (lab.directory / "run/slurmctld.pid").read_text()
    lab.admin(f"kill -STOP {controller}")
    try:
        report = check_n1(lab, "* || true")
    finally:
        lab.admin(f"kill -CONT {controller}")
    assert report["verdict"] == "healthy" and "the query to slurmctld failed" in report["notes"][0]
    assert node_state(lab, "n1")[0] == "up"


@contextlib.contextmanager
def stuck_mount(lab, error=""):
    (lab.etc / "stuck").mkdir(exist_ok=True)
    shell(lab, f"setsid -f /usr/bin/python3 {HERE}/stuck_fuse.py stuck {error} >daemon 2>&1")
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
@pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="this kernel has no FUSE")
@pytest.mark.parametrize("error", ["ESTALE", "EIO", "ENOTCONN"])
def test_a_mount_that_answers_with_an_error_fails(lab, error):
    with stuck_mount(lab, error) as path:
        report = check_n1(lab, f"""
            * || check_fs_free {path} 1
            * || check_fs_iused {path} 99%
            * || check_fs_responds {path}
            * || check_file_test -! -e {path}/maintenance
            * || check_file_contents {path}/status '!*broken*'
        """)
    assert statuses(report) == ["failed"] * 5 and node_state(lab, "n1")[0] == "drain"


@pytest.mark.several_users
def test_the_checks_need_no_writable_disk(lab):
    lab.write("nhc.conf", "* || [[ $(echo a) == a ]]\n* || sleep 9 # steward: timeout=100ms\n")
    result = lab.run("unshare -m bash -c", f"""
        for mount in $(findmnt -rno TARGET); do mount -o remount,bind,ro "$mount"; done 2>/dev/null
        touch {lab.etc}/proof; steward health --node n1 --file {lab.etc}/nhc.conf""", user=None)
    assert "Read-only file system" in result.stdout and "(1 failed, 1 passed)" in result.stdout
    assert node_state(lab, "n1")[0] == "drain"


@pytest.mark.several_users
def test_the_checks_do_not_read_the_startup_files_of_a_login(lab):
    lab.write("bashrc", f"touch {lab.etc}/bashrc-was-read\n")
    lab.write("nhc.conf", "* || true && true\n* || check_cmd_status true\n")
    output = lab.run("unshare -m sh -ec", f"mount --bind {lab.etc}/bashrc /etc/bash.bashrc; "
                     f"SHLVL=0 SSH_CLIENT=x steward health --dry-run --file {lab.etc}/nhc.conf",
                     user=None).stdout
    assert "2 passed" in output and not (lab.etc / "bashrc-was-read").exists()


@pytest.mark.several_users
def test_a_sites_own_delimiters_and_settings_are_used(lab):
    lab.write("default", {"nhc": "NHC_MCHECK_DELIM=(@); NHC_MCHECK_COMMAND=('test %m = of-%h')\n"
                                 "FROM_SETTINGS=/tmp\n"})
    lab.write("nhc.conf", "@of-lab@ || false\n@of-other@ || false\n!@of-lab@ || false\n"
                          "* || check_file_test -d $FROM_SETTINGS\n")
    output = lab.run("unshare -m sh -c", f"mount --bind {lab.etc}/default /etc/default; "
                     f"steward health --dry-run --file {lab.etc}/nhc.conf", user=None).stdout
    assert "nhc.conf:1: returned 1" in output and "(1 failed, 1 passed)" in output


@pytest.mark.several_users
def test_the_example_and_the_manuals_files_have_no_mistake(lab):
    """These files run ping, so the test needs the lab's own network namespace."""
    files = re.findall(r"```nhc\n(.*?)```", (REFERENCE / "health.md").read_text(), re.S)
    for conf in [(EXAMPLES / "health/nhc.conf").read_text(), *files]:
        report = health(lab, conf, "--dry-run", "--node", "s02n17")
        assert len(report["checks"]) > 3 and "invalid" not in statuses(report)


def steward_check(directory, conf, script=""):
    (directory / "steward.yaml").write_text("health: {file: nhc.conf}\n")
    (directory / "nhc.conf").write_text(conf)
    (directory / "scripts").mkdir(exist_ok=True)
    (directory / "scripts/site.nhc").write_text(script)
    result = execute(STEWARD, "check", "--config", directory / "steward.yaml")
    return result.returncode, result.stdout.replace(f"{directory}/", "")


def test_steward_check_finds_the_mistakes_of_every_node_and_runs_nothing(tmp_path):
    assert steward_check(tmp_path, (EXAMPLES / "health/nhc.conf").read_text())[0] == 0
    code, output = steward_check(tmp_path, textwrap.dedent(f"""\
        * || touch {tmp_path}/ran && check_site
        n1 | false
        gpu* || check_fs_fre /tmp 1G
        gpu* || SIZE=1.5G
        {{n[1-4]}} || check_fs_free /nosuch $SIZE
        * || chek_fs_free /tmp 1G
        * || check_cmd_status touch {tmp_path}/ran
        * || if true; then
        * || /opt/only/on/nodes
        * || SIZE=$(echo 1G)
        * || check_fs_free /tmp $SIZE
        * || check_site
    """), "check_site() { :; }\nfi\n")
    assert code == 1 and not (tmp_path / "ran").exists()
    assert "nhc.conf is empty" in steward_check(tmp_path, "\n")[1]
    assert output.splitlines() == [
        "warning: nhc.conf:9: there is no command /opt/only/on/nodes on this machine",
        "scripts/site.nhc:2: syntax error near unexpected token `fi'",
        "nhc.conf:2: expected 'TARGET || CHECK', as in '* || check_munge'",
        "nhc.conf:3: there is no check check_fs_fre; did you mean check_fs_free?",
        "nhc.conf:5: check_fs_free: '1.5G' is not a size, such as 512M or 64G",
        "nhc.conf:6: there is no check chek_fs_free; did you mean check_fs_free?",
        "nhc.conf:8: bash cannot read this line"]
