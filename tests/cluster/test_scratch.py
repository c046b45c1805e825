"""Scratch with a hostile user. The tests run the plugin's helper as slurmd would run it."""
import fcntl
import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

from health import health, node_state, shell
from lab import BUILD, STEWARD, Lab, execute, until

pytestmark = pytest.mark.several_users

STUDENT, PHYSICS = 61001, 61101


class Node:
    def __init__(self, lab):
        self.lab, self.base, self.protected = lab, lab.etc / "scratch", lab.etc / "protected"
        self.trash = self.base / ".steward/trash"

    def configure(self, *patterns):
        self.lab.write("steward.yaml", "node:\n  scratch:\n" + "".join(
            f"    - {self.base}/{pattern}\n" for pattern in patterns))

    def run(self, stage, job=7, node="n1", **variables):
        variables = {"SLURM_JOB_ID": job, "SLURMD_NODENAME": node, "SLURM_JOB_UID": STUDENT,
                     "SLURM_JOB_GID": PHYSICS, "SLURM_JOB_USER": "student"} | variables
        return self.lab.run("env", *(f"{name}={value}" for name, value in variables.items()),
                            BUILD / "lib/slurm/steward-node", stage, user=None)

    def start(self, job=7, **options):
        result = self.run("prolog", job, **options)
        assert result.returncode == 0, result.stdout
        return self.base / str(job)

    def end(self, job=7, **options):
        result = self.run("epilog", job, **options)
        assert (result.returncode, result.stdout) == (0, "")

    def reboot(self):
        shutil.rmtree(self.lab.directory / "run/steward/jobs/n1", ignore_errors=True)

    def as_user(self, script):
        self.lab.succeed("bash -ec", f"cd {self.base}; {script}")

    def await_clean(self):
        until(lambda: not list(self.trash.glob("*/*")), "the trash to be removed")
        assert [path.name for path in self.base.iterdir()] == [".steward"]
        assert not list(self.base.glob(".steward/jobs/*"))
        assert not list(self.base.glob(".steward/nodes/*/*"))

    def sweep(self, node="n1"):
        return self.lab.admin(f"steward health --node {node} --file passing.conf")


@pytest.fixture(scope="module")
def lab():
    with Lab("--nodes", "2", slurm_conf="MessageTimeout=3") as lab:
        lab.write("passing.conf", "* || true")
        yield lab


@pytest.fixture
def node(lab):
    made = Node(lab)
    made.base.mkdir()
    made.protected.mkdir()
    (made.protected / "file").write_text("keep")
    made.configure("%j")
    yield made
    assert (made.protected / "file").read_text() == "keep" and made.protected.stat().st_uid == 0
    shell(lab, f"rm -rf scratch protected {lab.directory}/run/steward/jobs")


def test_the_directory_belongs_to_the_jobs_user_and_group(node):
    status = node.start().stat()
    assert (status.st_mode & 0o7777, status.st_uid, status.st_gid) == (0o700, STUDENT, PHYSICS)
    node.end()
    node.await_clean()


def test_links_are_not_followed_and_deep_or_unreadable_trees_are_removed(node):
    node.start()
    node.as_user(f"""cd 7; ln -s {node.protected} link; ln -s {node.protected}/file file
        mkfifo pipe; mkdir -p closed/inner; touch closed/inner/$'odd\\n\\xff -rf'
        chmod 0 closed/inner closed
        /usr/bin/python3 -c 'import os
for _ in range(6000): os.mkdir("d"); os.chdir("d")'; chmod 0 .""")
    node.end()
    node.await_clean()


def test_a_mount_is_not_entered(node):
    directory = node.start()
    shell(node.lab, f"mkdir -p {directory}/a/bound; touch {directory}/a/junk; "
          f"mount --bind protected {directory}/a/bound")
    node.end()
    until(lambda: not list(node.trash.glob("n1/*/a/junk")))
    shell(node.lab, "test -e scratch/.steward/trash/n1/*/a/bound/file; "
          "umount scratch/.steward/trash/n1/*/a/bound")
    until(lambda: node.sweep() and not list(node.trash.glob("*/*")))


def test_a_process_that_keeps_changing_the_tree_cannot_stop_or_redirect_removal(node):
    directory = node.start()
    node.lab.write("churn.py", f"""import itertools, os
os.chdir("{directory}")
for n in itertools.count():
    os.makedirs(f"{{n}}/a/b"); open(f"{{n}}/a/b/file", "w").close()
    os.rename(f"{{n}}/a", f"{{n}}/moved"); os.symlink("{node.protected}", f"{{n}}/a")
""")
    node.as_user(f"setsid -f /usr/bin/python3 {node.lab.etc}/churn.py &>/dev/null")
    until(lambda: (directory / "500").exists())
    node.end()
    node.await_clean()


def test_a_tree_is_moved_at_once_and_a_full_disk_is_unknown_during_removal(node):
    shell(node.lab, "mount -t tmpfs -o size=10m,mode=755 none scratch")
    try:
        node.start()
        node.as_user("head -c 9M /dev/zero >7/big")
        full = f"* || check_fs_free {node.base} 5M"
        assert health(node.lab, full, "--dry-run")["verdict"] == "failed"
        with (node.lab.directory / "run/steward/removals").open("a+") as removals:
            fcntl.lockf(removals, fcntl.LOCK_SH)
            assert health(node.lab, full, "--dry-run")["verdict"] == "unknown"
        node.as_user("mkdir 7/many; cd 7/many; seq 20000 | xargs touch")
        node.end()
        assert shell(node.lab, "ls scratch") == ""
        assert health(node.lab, full, "--dry-run")["verdict"] != "failed"
        until(lambda: health(node.lab, full, "--dry-run")["verdict"] == "healthy")
    finally:
        shell(node.lab, "umount -l scratch")


@pytest.mark.parametrize("variables", [{"SLURM_JOB_ID": ""}, {"SLURM_JOB_ID": "0"},
                                       {"SLURM_JOB_ID": "../7"}, {"SLURMD_NODENAME": ".."}])
def test_without_a_valid_job_nothing_is_made_or_removed(node, variables):
    directory = node.start()
    for stage in ("prolog", "epilog"):
        result = node.run(stage, **variables)
        assert result.returncode == 1 and "Slurm has" in result.stdout
    assert sorted(node.base.iterdir()) == [node.base / ".steward", directory]


@pytest.mark.parametrize("pattern", ["/scratch", "/scratch/%u", "/%j", "scratch/%j", "/s/%j/..",
                                     "/s/%j/tmp", "/s/%x-%j", "/s/.steward/%j"])
def test_a_pattern_without_one_directory_per_job_is_refused(tmp_path, pattern):
    (tmp_path / "steward.yaml").write_text(f"node:\n  scratch: [{pattern!r}]\n")
    result = execute(STEWARD, "check", "--config", tmp_path / "steward.yaml")
    assert result.returncode == 1 and "steward.yaml:2: " in result.stdout


def test_an_epilog_with_no_prolog_or_a_second_one_does_nothing(node):
    (node.base / "7").mkdir()
    os.chown(node.base / "7", STUDENT, PHYSICS)
    node.end()
    assert list(node.base.iterdir()) == [node.base / "7"]
    node.start(8)
    node.end(8)
    (node.base / "8").mkdir()
    node.end(8)
    assert (node.base / "8").exists()


def test_another_job_of_the_user_keeps_its_files(node):
    node.configure("%u/%j")
    node.start(7)
    node.start(71)
    node.as_user("touch student/71/file student/own")
    node.end(7)
    assert sorted(str(path.relative_to(node.base)) for path in node.base.glob("student/**/*")) == [
        "student/71", "student/71/file", "student/own"]


@pytest.mark.parametrize("blocker", ["ln -s PROTECTED 7", "mkdir 7; touch 7/data", "touch 7",
                                     "ln -s PROTECTED .steward", "mkdir -m 777 .steward"])
def test_what_a_user_puts_in_the_way_is_kept_and_drains_nothing(node, blocker):
    node.base.chmod(0o1777)
    node.as_user(blocker.replace("PROTECTED", str(node.protected)))
    directory = node.start()
    assert not directory.is_symlink() and not list(directory.iterdir())
    node.end()
    assert len(list(node.base.glob("*.in-the-way.*"))) == 1 and not directory.exists()
    assert os.listdir(node.protected) == ["file"]


def test_a_directory_that_has_been_swapped_is_not_ours(node):
    node.configure("%u/%j")
    node.start()
    node.as_user("cd student; mkdir thesis; touch thesis/text; mv 7 saved; mv thesis 7")
    assert "no longer the directory that Steward created" in node.run("epilog").stdout
    assert (node.base / "student/7/text").exists()


def test_on_a_shared_file_system_the_last_node_out_removes_it(node):
    directory = node.start(node="n1")
    node.as_user("touch 7/file")
    node.start(node="n2")
    node.end(node="n1")
    assert (directory / "file").exists()
    node.end(node="n2")
    node.await_clean()


def test_a_dead_nodes_claim_does_not_touch_the_jobs_next_run(node):
    directory = node.start(node="n1")
    node.as_user("touch 7/old")
    node.start(node="n2", SLURM_JOB_RESTART_COUNT=1)
    node.as_user("touch 7/new")
    node.reboot()
    node.sweep("n1")
    assert os.listdir(directory) == ["new"]
    node.end(node="n2")
    node.await_clean()


def test_a_sweep_takes_only_our_directories_of_jobs_that_are_over(node):
    lab = node.lab
    running = int(re.search(r"allocation (\d+)", lab.succeed("salloc --no-shell -w n1"))[1])
    lost, alive, foreign = node.start(running + 100), node.start(running), node.base / "55"
    foreign.mkdir()
    (lost / "file").touch()
    node.reboot()

    controller = (lab.directory / "run/slurmctld.pid").read_text()
    lab.admin(f"kill -STOP {controller}")
    try:
        assert "scratch was not swept" in node.sweep() and lost.exists()
    finally:
        lab.admin(f"kill -CONT {controller}")
    node.sweep()
    assert (lost.exists(), alive.exists(), foreign.exists()) == (False, True, True)
    lab.admin(f"scancel {running}")


@pytest.mark.parametrize("stage", ["prolog", "epilog"])
def test_a_sweep_finishes_what_a_kill_at_any_step_has_left(node, stage):
    killer = node.lab.etc / "kill_at.so"
    compiled = execute("cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", killer,
                       Path(__file__).parent / "kill_at.c")
    assert compiled.returncode == 0, compiled.stdout
    node.end(node.start(900).name)
    for step in itertools.count(1):
        if stage == "epilog":
            (node.start(900) / "file").touch()
        result = node.run(stage, 900, LD_PRELOAD=killer, KILL_AT=step)
        node.reboot()
        node.sweep()
        node.await_clean()
        if result.returncode == 0:
            break
    assert step > 10


def test_a_base_that_is_no_longer_listed_is_still_swept(node):
    (node.start(900) / "file").touch()
    node.lab.write("steward.yaml", "node: {}")
    node.reboot()
    node.sweep()
    node.await_clean()


@pytest.mark.version_sensitive
def test_another_node_releases_the_claim_of_a_node_that_is_down(node):
    lab = node.lab
    (node.start(900, node="n2") / "file").touch()
    claim, = node.base.glob(".steward/nodes/n2/*")
    node.sweep("n1")
    assert os.readlink(claim).split()[1] == "0"
    lab.control("stop", "slurmd-n2")
    # A resume marks the node as not responding until its slurmd answers.
    for state in ("DOWN Reason=dead", "RESUME", "DOWN Reason=dead"):
        lab.admin(f"scontrol update NodeName=n2 State={state}")
    node.sweep("n1")
    run, due, why = os.readlink(claim).split()
    assert int(due) > 0 and (node.base / "900/file").exists()
    claim.unlink()
    claim.symlink_to(f"{run} 1 {why}")  # The wait for its epilog is over.
    node.sweep("n1")
    node.await_clean()
    lab.control("start", "slurmd-n2")


def test_a_sweep_leaves_time_for_an_epilog_that_is_still_due(node):
    directory = node.start(900)
    node.sweep()
    assert directory.exists()
    node.end(900)
    node.await_clean()


def test_all_nodes_run_without_a_directory_that_the_first_could_not_make(node):
    node.configure("%u/%j")
    node.base.chmod(0o1777)
    node.as_user(f"ln -s {node.protected} student")
    for name in ("n1", "n2"):
        assert "runs without" in node.run("prolog", node=name).stdout
        environment = node.lab.directory / f"run/steward/jobs/{name}/7/environment"
        assert environment.read_text() == "TMPDIR=\nSTEWARD_SCRATCH="
    for name in ("n1", "n2"):
        node.end(node=name)
    assert not list(node.base.glob(".steward/jobs/*"))


def test_a_job_that_fills_the_disk_drains_the_node_only_for_a_while(node):
    lab = node.lab
    lab.write("steward.yaml", f"node: {{scratch: [{node.base}/%j], keep_failed: 1d}}")
    shell(lab, "mount -t tmpfs -o nr_inodes=100,mode=755 none scratch")
    try:
        node.start(7)
        node.as_user("cd 7; seq 200 | xargs touch 2>/dev/null || true")
        assert node.run("prolog", 8).returncode == 10
        assert node_state(lab, "n1")[1].endswith("No space left on device")
        node.end(7, SLURM_JOB_EXIT_CODE=256)
        assert shell(lab, "ls scratch") == ""
        assert "n1 is resumed" in node.sweep()
    finally:
        shell(lab, "umount -l scratch")
