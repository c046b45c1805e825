"""The resctrl code in the plugins, without a guest. Plain files replace the kernel's files."""
import re
from pathlib import Path

import pytest

from guest import slurms_file
from lab import Lab

pytestmark = [
    pytest.mark.version_sensitive,
    pytest.mark.skipif("resctrl" in Path("/proc/filesystems").read_text(),
                       reason="this machine has a resctrl, which the lab would change")]


@pytest.fixture(scope="module")
def lab():
    with Lab("--node-plugin", "--nodes", "1", slurm_conf="TaskPlugin=task/steward") as started:
        yield started


def slurmd_log(lab):
    return (lab.directory / "log/slurmd-n1.log").read_text()


def place_a_job(lab, group):
    """Starts a job, and writes the note that its prolog would write on a node with resctrl."""
    job = re.search(r"allocation (\d+)", lab.succeed("salloc --no-shell"))[1]
    lab.succeed(f"srun --jobid {job} true")
    notes = lab.directory / "run/steward/resctrl/jobs"
    notes.mkdir(exist_ok=True)
    (notes / f"n1.{job}").write_text(f"{group}\n{lab.etc}/no-monitor\nin the group\n")
    return job


def test_a_node_without_resctrl_runs_jobs_and_says_so_once(lab):
    lab.write("resctrl.yaml", "groups: not even read")
    for _ in range(2):
        lab.succeed("srun true")
    assert slurmd_log(lab).count("jobs run unconfined: this kernel, or this CPU, has no") == 1


def test_a_step_joins_its_jobs_group_whatever_node_its_user_names(lab):
    lab.write("group", {"tasks": ""})
    job = place_a_job(lab, lab.etc / "group")
    lab.succeed(f"env SLURMD_NODENAME=other srun --jobid {job} true")
    assert (lab.etc / "group/tasks").read_text() == "0"
    assert f"step {job}.1 is in the group" in slurmd_log(lab)


def test_a_step_that_cannot_join_does_not_start_even_if_the_plugin_is_optional(lab):
    job = place_a_job(lab, lab.etc / "gone")
    plugstack = lab.directory / "etc/plugstack.conf"
    plugstack.write_text(plugstack.read_text().replace("required", "optional"))
    result = lab.run(f"srun --jobid {job} echo it ran")
    assert result.returncode != 0 and "it ran" not in result.stdout
    assert f"cannot join {lab.etc}/gone: No such file" in result.stdout


def test_a_prolog_that_dies_fails_only_where_jobs_are_confined():
    with Lab("--node-plugin", "--nodes", "1") as lab:
        lab.write("steward.yaml", "node: {on_start: [[sh, -c, 'kill -KILL $PPID']]}")
        lab.succeed("srun true")
        (lab.directory / "run/steward/resctrl/limits").write_text("cpu_only MB:0=30")
        result = lab.run("srun echo it ran")
        assert result.returncode != 0 and "it ran" not in result.stdout


def test_the_syntax_is_checked_on_any_machine(lab):
    lab.write("resctrl.yaml", slurms_file())
    assert "The syntax is valid" in lab.succeed("steward resctrl check")
    lab.write("resctrl.yaml", slurms_file("MB:0=30%"))
    for command in ("steward check", "steward resctrl check"):
        result = lab.run(command)
        assert result.returncode == 1 and "resctrl.yaml:4: MB needs a whole number" in result.stdout
