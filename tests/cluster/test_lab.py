"""The lab itself, the demo, and what is installed."""
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import BUILD, ROOT, STEWARD, Lab, execute, public_directory, until

# The user daemon. Slurm 26.05 will not run as nobody.
UNPRIVILEGED = ["setpriv", "--reuid=1", "--regid=1", "--clear-groups"]


@pytest.fixture
def directory():
    path = public_directory()
    yield path
    shutil.rmtree(path)


def processes_of(text):
    """Every process with this in its environment or on its command line."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str(text).encode() in (process / "environ").read_bytes() + (
                    process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            pass
    return found


@pytest.mark.version_sensitive
def test_only_the_entry_points_are_exported():
    symbols = execute("nm", "-D", "--defined-only", BUILD / "lib/slurm/job_submit_steward.so")
    assert sorted(line.split()[-1] for line in symbols.stdout.splitlines()) == [
        "fini", "init", "job_modify", "job_submit", "plugin_name", "plugin_type", "plugin_version"]


@pytest.mark.version_sensitive
@pytest.mark.parametrize("options", [[], ["--no-namespaces"]], ids=["namespaces", "without"])
def test_an_installed_copy_works_without_root_and_leaves_nothing(directory, options):
    installed = execute("cmake", "--install", BUILD, "--prefix", directory / "prefix")
    assert installed.returncode == 0, installed.stdout
    home = directory / "home"
    home.mkdir()
    (home / "steward.yaml").write_text("policy: {rules: [{use: require_account}]}")
    if os.geteuid() == 0:
        os.chown(home, 1, 1)

    def lab(command, *arguments):
        return execute(*(UNPRIVILEGED if os.geteuid() == 0 else []),
                       directory / "prefix/bin/steward", "lab", command,
                       "--dir", home / "lab", *arguments, cwd=home)
    started = lab("up", "--config", "steward.yaml", "--owner", os.getpid(), *options)
    assert started.returncode == 0, started.stdout
    try:
        assert "--account" in lab("run", "sbatch", "--wrap", "true").stdout
        assert sorted(lab("run", "srun", "-QA", "a", "-N2", "printenv",
                          "SLURMD_NODENAME").stdout.split()) == ["n1", "n2"]
        assert lab("run", "sbatch", "-A", "a", "--wrap", "setsid sleep 1000").returncode == 0
        until(lambda: "R" in lab("run", "squeue", "-ho", "%t").stdout)
        assert "several users" in lab("run", "--user", "root", "true").stdout
    finally:
        assert lab("down").returncode == 0
    assert processes_of(home / "lab") == [] and not (home / "lab").exists()


@pytest.mark.several_users
def test_the_lab_is_isolated_from_its_host(lab):
    assert lab.succeed("id") == (
        "uid=61001(student) gid=61001(student) groups=61001(student),61101(physics)\n")
    assert execute("id", "61001").returncode != 0
    assert lab.admin("readlink /proc/self/ns/net").strip() != os.readlink("/proc/self/ns/net")
    assert re.fullmatch(r"n\[1-4\] 2 gpu:a100:4\b.*\n", lab.admin("sinfo -h -p gpu -o '%N %X %G'"))


def test_run_passes_on_the_exit_code_and_hides_the_hosts_slurm(lab):
    assert lab.run("sh -c", "exit 7").returncode == 7
    assert lab.run("/nosuch").returncode == 127
    outside = {**os.environ, "SLURM_JOB_ID": "99", "SLURM_CONF": "/etc/slurm/slurm.conf"}
    variables = lab.steward("run", "env", env=outside).stdout
    assert "SLURM_JOB_ID" not in variables and f"SLURM_CONF={lab.directory}" in variables
    assert "already" in lab.steward("up").stdout


@pytest.mark.several_users
def test_a_backup_controller_takes_over_and_hands_back():
    denies = "policy: {rules: [{use: deny, when: {partition: gpu}, message: Backup.}]}\n"
    with Lab("--nodes", "1", backup_config=denies) as lab:
        first = lab.submit("-p gpu")
        lab.take_over()
        assert "Backup." in lab.refuse("-p gpu")
        second = lab.submit()
        lab.hand_back()
        third = lab.submit("-p gpu")
        assert sorted(lab.admin("squeue -h -o %i").split()) == [first.id, second.id, third.id]


def test_a_backup_controller_needs_namespaces(directory):
    result = execute(STEWARD, "lab", "up", "--dir", directory / "lab", "--backup",
                     "--no-namespaces")
    assert result.returncode == 1 and "needs namespaces" in result.stdout


def test_a_directory_with_other_files_is_never_touched(directory):
    (directory / "thesis.tex").touch()
    for command in ("up", "down"):
        result = execute(STEWARD, "lab", command, "--dir", directory)
        assert result.returncode == 1 and "is not a lab" in result.stdout
    assert (directory / "thesis.tex").exists()


def test_a_lab_that_cannot_start_says_why_and_leaves_no_process(directory):
    (directory / "extra.conf").write_text("Nonsense=1\n")
    result = execute(STEWARD, "lab", "up", "--dir", directory / "lab",
                     "--slurm-conf", directory / "extra.conf")
    assert result.returncode == 1 and "Nonsense" in result.stdout
    assert processes_of(directory / "lab") == []


@pytest.mark.parametrize("ready", [False, True], ids=["starting", "running"])
def test_a_lab_ends_with_an_owner_that_is_killed(directory, ready):
    with subprocess.Popen([STEWARD, "lab", "run", "--dir", directory / "lab", "--nodes", "1",
                           "sleep", "1000"]) as owner:
        until(lambda: list(directory.glob("lab-*/run/ready" if ready else "lab-*/run/munged.pid")))
        owner.kill()
    until(lambda: processes_of(directory / "lab") == [] and not list(directory.iterdir()))


def test_the_demo_runs_to_the_end():
    demo = execute(ROOT / "scripts/demo", env={**os.environ, "STEWARD_BUILD": str(BUILD)})
    assert demo.returncode == 0, demo.stdout
    assert re.search(r"train +pod +4 ", demo.stdout) and "results_run1-" in demo.stdout
    assert "As an administrator: http://127.0.0.1:16840/#login=" in demo.stdout


def test_ctrl_c_ends_the_demo_and_its_cluster():
    with subprocess.Popen([ROOT / "scripts/demo"], env={**os.environ, "STEWARD_BUILD": str(BUILD)},
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                          start_new_session=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as demo:
        lab_directory = next(match[1] for line in demo.stdout
                             if (match := re.search(r"is up in (\S+),", line)))
        assert processes_of(lab_directory)
        os.killpg(demo.pid, signal.SIGINT)
        assert demo.wait() != 0
    until(lambda: processes_of(lab_directory) == [])
    assert not Path(lab_directory).parent.exists()


def test_daemons_can_be_restarted_at_the_same_time():
    nodes = [f"slurmd-n{number}" for number in range(1, 5)]
    with Lab() as lab, ThreadPoolExecutor() as pool:
        list(pool.map(lab.restart, nodes))
        for node in nodes:
            until(lambda: lab.log(node).count("slurmd started on") == 2, f"{node} to start again")
