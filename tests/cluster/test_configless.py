"""Nodes and login hosts that have no file of their own."""
import re
import shutil

import pytest

from billing import Background, await_state, new_certificate, sbatch
from health import node_state
from lab import Lab, slurm_release, until

pytestmark = [pytest.mark.several_users, pytest.mark.version_sensitive]

ON_NODE = "env -u SLURM_CONF -u STEWARD_CONF"
CONFIG = """\
health: {file: nhc.conf}
node:
  on_start: [[./hooks/start], [/bin/true]]
service: {listen: "0.0.0.0:6840", state: state}
billing: {interval: 200ms}
"""


@pytest.fixture
def lab():
    with Lab("--configless", "--node-plugin", "--accounting", "--nodes", "1",
             config=CONFIG) as started:
        started.write("nhc.conf", "* || check_site\n")
        started.write("scripts", {"site.nhc": f"check_site() {{ [ ! -e {started.etc}/bad ]; }}\n"})
        write_hook(started, "first")
        yield started


def write_hook(lab, word):
    lab.write("hooks", {"start": f"#!/bin/sh\necho {word} $0 >{lab.etc}/hook.$SLURM_JOB_ID\n"})
    (lab.etc / "hooks/start").chmod(0o755)


def cached_bundle(lab):
    return lab.directory / "spool/n1/conf-cache/steward.bundle"


def distribute(lab):
    output = lab.admin("steward distribute")
    if including := re.search(r"Add this line to (\S+),", output):
        with open(including[1], "a") as conf:
            conf.write(output.splitlines()[-1].strip() + "\n")
        lab.admin("scontrol reconfigure")
    wanted = (lab.directory / "etc/steward.bundle").read_text()
    until(lambda: cached_bundle(lab).exists() and cached_bundle(lab).read_text() == wanted)
    return output


def hook_of_next_job(lab):
    job = sbatch(lab, "")
    await_state(lab, job, "COMPLETED")
    return (lab.etc / f"hook.{job}").read_text().split()


def doctor_says(lab, where=""):
    return " ".join(lab.run(f"{where} steward doctor", user=None).stdout.split())


def on_login_host(lab):
    """It has no daemon, so each command fetches Slurm's files for itself."""
    port = re.search(r"SlurmctldPort=(\d+)", (lab.directory / "etc/slurm.conf").read_text())[1]
    lab.write("login", f"""mount -t tmpfs tmpfs /run/slurm
        exec setpriv --reuid student --regid student --init-groups {ON_NODE} -u STEWARD_STATE \
            SLURM_CONF_SERVER=127.0.0.1:{port} "$@" """)
    return f"unshare --mount sh {lab.etc}/login"


def test_a_node_runs_the_controllers_files_and_gets_each_change(lab):
    assert "Slurm does not hand out steward.yaml" in doctor_says(lab)
    output = distribute(lab)
    assert "scripts/site.nhc" in output and "Each node needs its own /bin/true" in output
    word, path = hook_of_next_job(lab)
    assert word == "first" and path.startswith(f"{lab.directory}/run/steward/config/")

    write_hook(lab, "second")
    assert "the configuration has changed since" in doctor_says(lab)
    assert hook_of_next_job(lab)[0] == "first"
    distribute(lab)
    assert hook_of_next_job(lab)[0] == "second"
    assert "steward.bundle is up to date" in doctor_says(lab)
    assert "has the configuration that the controller handed out" in doctor_says(lab, ON_NODE)

    (lab.etc / "bad").touch()
    lab.run(f"{lab.directory}/etc/health-check", user=None)
    assert "check_site" in node_state(lab, "n1")[1]


def test_a_node_gets_sourced_files_and_keeps_its_own_resctrl_file(lab):
    lab.write("limits.sh", "WORD=sourced\n")
    lab.write("nhc.conf", "* || . $CONFDIR/limits.sh\n* || test $WORD = sourced\n"
                          "nosuch || . $CONFDIR/$HOSTNAME.sh\n")
    (lab.etc / "scripts/common.nhc").write_text("# Part of NHC.\n")
    output = distribute(lab)
    assert "  limits.sh\n" in output and "  scripts/common.nhc\n" in output
    assert re.search(r"Each node needs its own .*/\$HOSTNAME.sh", output)
    cache = cached_bundle(lab).parent
    (cache / "resctrl.yaml").write_text("groups: 7\n")
    on_node = f"{ON_NODE} SLURM_CONF={cache}/slurm.conf"
    result = lab.admin(f"{on_node} steward health --dry-run --json")
    assert "test $WORD = sourced" in result
    assert f"{cache}/resctrl.yaml:1" in lab.run(f"{on_node} steward check", user=None).stdout


def test_a_changed_program_is_on_trial(lab):
    lab.write("steward.yaml", CONFIG.replace("nhc.conf}", "nhc.conf, trial_limit: 0}"))
    distribute(lab)
    hook_of_next_job(lab)
    (lab.etc / "hooks/start").write_text("#!/bin/sh\nmistyped\n")
    distribute(lab)
    await_state(lab, sbatch(lab, ""), "COMPLETED")
    assert node_state(lab, "n1")[0] == "up"


def test_a_node_keeps_its_copy_when_the_bundle_is_gone_damaged_or_not_roots(lab):
    distribute(lab)
    hook_of_next_job(lab)
    (lab.etc / "bad").touch()
    good = cached_bundle(lab).read_text()
    lab.write("nhc.conf", "* || true\n")
    lab.admin("steward distribute --no-reconfigure")
    lenient = (lab.directory / "etc/steward.bundle").read_text()

    def check():
        result = lab.run(f"{ON_NODE} steward health --dry-run", user=None)
        assert result.returncode == 1 and "check_site" in result.stdout, result.stdout
        return result.stdout
    cached_bundle(lab).write_text(good[:-40])
    assert "is incomplete or has been edited" in check()
    cached_bundle(lab).write_text(lenient)
    lab.admin(f"chown student {cached_bundle(lab)}")
    assert "may not be the controller's" in check()
    # As after a reboot, before slurmd has reached the controller.
    cached_bundle(lab).unlink()
    check()


def test_nothing_is_sent_if_a_file_is_wrong_missing_or_private(lab):
    distribute(lab)
    before = (lab.directory / "etc/steward.bundle").read_text()

    def refusal():
        result = lab.run("steward distribute", user=None)
        assert result.returncode == 1
        assert (lab.directory / "etc/steward.bundle").read_text() == before
        return result.stdout
    (lab.etc / "nhc.conf").chmod(0o600)
    assert "nhc.conf is private" in refusal()
    lab.write("nhc.conf", "* || check_fs_free\n")
    assert "nhc.conf:1" in refusal()
    lab.write("nhc.conf", "* || true\n")
    for change, undo, cause in [("chmod o-x hooks", "chmod o+x hooks", "hooks is private"),
                                ("chown student hooks", "chown root hooks", "student can change"),
                                ("chmod -x hooks/start", "true", "start is not executable")]:
        lab.admin(change)
        assert cause in refusal()
        lab.admin(undo)
    shutil.rmtree(lab.etc / "hooks")
    assert "hooks/start: No such file" in refusal()


def test_a_login_host_with_no_file_finds_stewardd(lab):
    login = on_login_host(lab)
    job = sbatch(lab, "")
    await_state(lab, job, "COMPLETED")
    assert "stewardd" not in lab.admin(f"{login} jobinfo {job}")
    with Background(lab, "stewardd", "stewardd") as daemon:
        daemon.await_log("the ledger is following Slurm")
        until(lambda: "COMPLETED" in lab.admin(f"{login} steward bill jobs"))
        assert " SU" in lab.admin(f"{login} jobinfo {job}")
    distribute(lab)
    assert "normal" in lab.admin(f"{login} sinfo")


@pytest.mark.parametrize("has_daemon", [True, pytest.param(False, marks=pytest.mark.skipif(
    slurm_release() < (23, 2), reason="a command's fetching of included files is new in Slurm"))])
def test_a_login_host_reads_the_port_and_the_certificate_from_the_bundle(lab, has_daemon):
    login = on_login_host(lab)
    if has_daemon:
        login = f"{ON_NODE} -u STEWARD_STATE"
    await_state(lab, sbatch(lab, ""), "COMPLETED")
    new_certificate(lab)
    lab.write("steward.yaml", CONFIG.replace(
        '6840", ', '6841", tls: {certificate: cert.pem, key: key.pem, ca_file: ca.pem}, '))
    distribute(lab)
    assert "PRIVATE KEY" not in cached_bundle(lab).read_text()
    with Background(lab, "stewardd", "stewardd") as daemon:
        daemon.await_log("listening")
        until(lambda: "COMPLETED" in lab.admin(f"{login} steward bill jobs"))
