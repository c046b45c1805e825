"""`steward doctor` in a lab that has everything, broken in one way at a time."""
import contextlib
import json
import os
import re
import shlex
import shutil
import struct

import pytest

from billing import Background, Books, Queue, variable
from lab import BUILD, STEWARD, Lab, execute, until

pytestmark = pytest.mark.several_users


@pytest.fixture(scope="module")
def site():
    lines = "HealthCheckInterval=300\nPrologEpilogTimeout=300\n"
    with Lab("--nodes", 1, "--accounting", "--broker", "--node-plugin", slurm_conf=lines) as lab:
        # The checkout may belong to any user, which the doctor would report.
        shutil.copytree(BUILD / "lib/slurm", lab.etc / "plugins")
        for name in ("slurm.conf", "plugstack.conf"):
            path = lab.directory / "etc" / name
            path.write_text(path.read_text().replace(f"{BUILD}/lib/slurm", f"{lab.etc}/plugins"))
        lab.restart()
        lab.write("secret", "guest\n")
        (lab.etc / "secret").chmod(0o600)
        lab.write("nhc.conf", "* || check_fs_free / 1\n")
        lab.queue = Queue(lab, "job_report")
        with Books(lab, rules="[{use: budget}]", billing=f"""\
currency: EUR
price: 1
publish:
  url: {variable(lab, "STEWARD_LAB_AMQP")}
  password_file: secret
  end_routing_key: job_report
""") as lab.books:
            with (lab.etc / "steward.yaml").open("a") as config:
                config.write("health: {file: nhc.conf}\n")
            lab.books.start()
            until((lab.books.state / "loaded-by-stewardd.yaml").exists)
            yield lab


def diagnose(lab, user=None):
    result = lab.run("steward doctor --json", user=user)
    report = json.loads(result.stdout)
    assert result.returncode == (1 if report["verdict"] == "fault" else 0)
    for finding in report["findings"]:
        assert ("remedy" in finding) == (finding["status"] in ("warning", "fault"))
    return report


def problems(lab, user=None):
    return [each for each in diagnose(lab, user)["findings"] if "remedy" in each]


def finding(lab, check, words, status="fault"):
    found = problems(lab)
    matches = [each for each in found if (each["check"], each["status"]) == (check, status)
               and words in each["message"]]
    assert matches, found
    return matches[0]


@contextlib.contextmanager
def changed(path, edit):
    aside = path.with_name(path.name + ".aside")
    path.rename(aside)
    try:
        if edit:
            path.write_bytes(edit(aside.read_bytes()))
        yield
    finally:
        aside.replace(path)


@contextlib.contextmanager
def stopped(lab, daemon):
    lab.control("stop", daemon)
    try:
        yield
    finally:
        lab.control("start", daemon)
        until(lambda: not problems(lab), "the site to be healthy again")


def test_a_healthy_site_passes_every_check(site):
    assert problems(site) == []
    report = diagnose(site)
    assert report["roles"] == ["controller", "accounting host", "node"]
    assert {each["check"] for each in report["findings"] if each["status"] == "ok"} == {
        "health", "nodes",
        "configuration", "policy", "lines", "plugins", "secrets", "permissions", "munge",
        "daemons", "controller", "stewardd", "reload", "broker"}
    assert site.admin("steward doctor").endswith("0 faults, 0 warnings\n")


def test_a_forgotten_or_refused_reload_is_reported(site):
    def reload(expected):
        seen = site.books.daemon.log().count(expected)
        site.books.daemon.signal("HUP")
        until(lambda: site.books.daemon.log().count(expected) > seen)

    config = site.etc / "steward.yaml"
    with changed(config, lambda text: text.replace(b"price: 1", b"price: 2")):
        assert "reload stewardd" in finding(site, "reload", "to billing in", "warning")["remedy"]
        reload("reloaded")
        assert problems(site) == []
    with changed(config, lambda text: text + b"usage: {}\n"):
        reload("only with a restart")
        finding(site, "reload", "to billing, usage in", "warning")
    reload("reloaded")
    assert problems(site) == []


def test_usage_needs_an_agent_and_cgroups(site):
    with changed(site.etc / "steward.yaml", lambda text: text + b"usage: {}\n"):
        assert "jobacct_gather/cgroup" in finding(site, "usage", "makes no cgroups")["remedy"]
        finding(site, "daemons", "steward-agent should run on this host")
        with Background(site, "agent", "steward-agent", "--node", "n1") as agent:
            agent.await_log("measuring")
            assert "daemons" not in [each["check"] for each in problems(site)]


def test_repairs_need_a_reboot_program(site):
    with changed(site.etc / "steward.yaml", lambda text: text + b"fleet: {mode: enforce}\n"):
        assert "RebootProgram=" in finding(site, "fleet", "no node can be rebooted")["remedy"]
        finding(site, "configuration", "nobody is told when a repair fails", "warning")


def test_a_user_is_told_what_only_root_can_check(site):
    assert problems(site, "student") == []
    skipped = [each["check"] for each in diagnose(site, "student")["findings"]
               if each["status"] == "skipped"]
    assert {"policy", "reload", "broker"} <= set(skipped)


@pytest.mark.parametrize("name, mode, owner, check, words", [
    ("lab/etc/slurmdbd.conf", 0o644, 0, "secrets", "everyone can read"),
    ("secret", 0o604, 0, "secrets", "everyone can read"),
    ("nhc.conf", 0o666, 0, "permissions", "everyone can change"),
    ("steward.yaml", 0o644, 61001, "permissions", "student can change"),
    ("plugins", 0o777, 0, "permissions", "everyone can change"),
    ("plugins/steward-node", 0o755, 61001, "permissions", "student can change"),
])
def test_an_open_file_is_found_and_its_fix_closes_it(site, name, mode, owner, check, words):
    path = site.etc / name
    path.chmod(mode)
    os.chown(path, owner, 0)
    remedy = finding(site, check, f"{words} {path}")["remedy"]
    assert execute(*shlex.split(remedy.split(", make the")[0])).returncode == 0
    assert problems(site) == []


def test_a_plugin_for_another_patch_release_is_found_without_loading_it(site):
    release = execute(STEWARD, "--version").stdout.split()[-1]
    major, minor, micro = map(int, release.split("."))

    def next_release(plugin):
        return plugin.replace(struct.pack("4B", micro, minor, major, 0),
                              struct.pack("4B", micro, minor, major + 1, 0))
    with changed(site.etc / "plugins/job_submit_steward.so", next_release):
        found = finding(site, "plugins", f"is for Slurm {major + 1}.{minor:02}.{micro}, so")
        assert release in found["remedy"]
    with changed(site.etc / "plugins/spank_steward.so", lambda plugin: plugin[:100]):
        finding(site, "plugins", "is not a Slurm plugin")
    with changed(site.etc / "plugins/steward-node", None):
        assert "steward-node" in finding(site, "plugins", "no checks or scratch")["remedy"]


@pytest.mark.parametrize("line, status, remedy", [
    (b"JobSubmitPlugins=steward", "fault", "slurm.conf: JobSubmitPlugins=steward"),
    (b"AccountingStorageEnforce=associations,limits,qos", "fault", "Enforce=associations"),
    (b",nohold_on_prolog_fail", "warning", "sched_interval=1,nohold_on_prolog_fail"),
    (b",DeferBatch", "warning", "with PrologFlags=Alloc,DeferBatch"),
])
def test_a_missing_line_is_reported_with_its_text(site, line, status, remedy):
    with changed(site.directory / "etc/slurm.conf", lambda text: text.replace(line, b"")):
        assert remedy in finding(site, "lines", "", status)["remedy"]


def test_a_health_program_of_the_sites_own_resumes_no_node(site):
    with changed(site.directory / "etc/slurm.conf", lambda text: re.sub(
            rb"HealthCheckProgram=.*", b"HealthCheckProgram=/bin/true", text)):
        found = finding(site, "lines", "resumed", "warning")
        assert "call steward-health from /bin/true" in found["remedy"]


@pytest.mark.parametrize("mode, advice", [("enforce", 1), ("shadow", 0)])
def test_slurms_lua_plugin_is_redundant_only_once_steward_enforces_its_script(site, mode, advice):
    script = site.directory / "etc/job_submit.lua"
    script.write_text("function slurm_job_submit() end function slurm_job_modify() end")
    rule = f"{{use: lua, file: {script}, mode: {mode}}}".encode()
    with changed(site.directory / "etc/slurm.conf",
                 lambda text: text.replace(b"Plugins=steward", b"Plugins=lua,steward")), \
            changed(site.etc / "steward.yaml", lambda text: text.replace(b"{use: budget}", rule)):
        assert sum("runs twice" in each["message"] for each in problems(site)) == advice


def test_a_missing_or_broken_configuration(site):
    config = site.etc / "steward.yaml"
    with changed(config, None):
        finding(site, "configuration", f"there is no {config}")
        with changed(site.directory / "etc/slurm.conf",
                     lambda text: text.replace(b"Host=lab(", b"Host=elsewhere(")):
            finding(site, "configuration", "jobs start on this node unchecked")
    with changed(config, lambda text: text.replace(b"use: budget", b"use: budgte")):
        finding(site, "policy", "steward.yaml:3: ")
    with changed(config, lambda text: text.replace(b"rules:", b"rule:")):
        finding(site, "policy", "unknown key 'rule'")
    with changed(config, lambda text: text + b"node: {scratch: [/nowhere/%j]}\n"):
        finding(site, "configuration", "there is no directory /nowhere")
    with changed(site.directory / "etc/slurm.conf", lambda text: b"oops\n" + text):
        finding(site, "slurm", "slurm.conf:1: ")


def test_doctor_and_check_report_an_unknown_section(site):
    config = site.etc / "steward.yaml"
    error = f"steward.yaml:{len(config.read_text().splitlines()) + 1}: unknown key 'weather'"
    with changed(config, lambda text: text + b"weather: {rain: true}\n"):
        finding(site, "configuration", error)
        checked = site.run("steward check", user=None)
        assert checked.returncode == 1 and error in checked.stdout


def test_the_policy_is_loaded_as_slurm_user(site):
    with changed(site.directory / "etc/slurm.conf",
                 lambda text: text.replace(b"SlurmUser=root", b"SlurmUser=helpdesk")):
        finding(site, "policy", "helpdesk cannot write")


def test_a_controller_that_was_not_restarted(site):
    plugin = site.etc / "plugins/job_submit_steward.so"
    shutil.copy(plugin, site.etc / "new.so")
    (site.etc / "new.so").rename(plugin)
    finding(site, "controller", "installed before this one", "warning")
    site.restart()
    until(lambda: not problems(site))


def test_munge_that_does_not_answer(site):
    socket = next((site.directory / "run").glob("munge*.socket"))
    with changed(site.directory / "etc/slurm.conf",
                 lambda text: text.replace(bytes(socket), b"/nowhere/munge")):
        assert "restart munge" in finding(site, "munge", "")["remedy"]


def test_daemons_that_should_run_here(site):
    with stopped(site, "slurmd-n1"):
        assert finding(site, "daemons", "slurmd should run")["remedy"].endswith("--now slurmd")
    site.books.daemon.stop()
    finding(site, "daemons", "stewardd should run")
    site.books.start()


def test_the_broker_its_password_and_its_queue(site):
    with changed(site.etc / "secret", lambda _: b"wrong\n"):
        finding(site, "broker", "ACCESS_REFUSED")
    with changed(site.etc / "steward.yaml",
                 lambda text: text.replace(b"key: job_report", b"key: other")):
        finding(site, "broker", "has no queue other")
    site.control("stop", "rabbitmq")
    finding(site, "broker", "cannot be reached")


def test_under_selinux_a_file_from_a_home_directory_is_reported(site):
    """This kernel enforces nothing, so the test writes the mode and the label itself."""
    config = site.etc / "steward.yaml"
    doctor = ("unshare --mount sh -c", "mount -t tmpfs tmpfs /sys/fs && mkdir /sys/fs/selinux && "
              "echo 1 >/sys/fs/selinux/enforce && steward doctor --json")

    def findings():
        return [each for each in json.loads(site.run(*doctor, user=None).stdout)["findings"]
                if each["check"] == "selinux" and str(config) in each["message"]]
    assert findings() == []
    os.setxattr(config, "security.selinux", b"unconfined_u:object_r:admin_home_t:s0\0")
    try:
        assert f"restorecon -Rv {config}" in findings()[0]["remedy"]
    finally:
        site.write(config.name, config.read_text())
