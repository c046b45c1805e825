"""Slurm can be updated within a major release, with the same build of Steward."""
import os
import re
import shutil
import struct

import pytest

from billing import Background
from lab import BUILD, STEWARD, Lab, execute, public_directory, until

pytestmark = [pytest.mark.several_users, pytest.mark.version_sensitive]

OTHER_SLURM = os.environ.get("STEWARD_OTHER_SLURM")
POLICY = "policy: {rules: [{use: deny, when: {name: bad}, message: No.}]}\n"


@pytest.fixture
def plugins():
    directory = public_directory()
    shutil.copytree(BUILD / "lib/slurm", directory, dirs_exist_ok=True)
    yield directory
    shutil.rmtree(directory)


def pretend_another_build(plugin, major=0, micro=0):
    """Adds to the release in the plugin's file."""
    built = [int(part) for part in
             re.search(r"Slurm (\d+)\.(\d+)\.(\d+)", execute(STEWARD, "--version").stdout).groups()]
    address = int(re.search(r"(\w+) D plugin_version", execute("nm", "-D", plugin).stdout)[1], 16)
    start, offset = (int(each, 16) for each in re.search(
        r" \.data +\w+ +(\w+) +(\w+)", execute("readelf", "-SW", plugin).stdout).groups())
    with plugin.open("r+b") as file:
        file.seek(address - start + offset)
        assert file.read(4) == struct.pack("4B", *reversed(built), 0)
        file.seek(-4, os.SEEK_CUR)
        file.write(struct.pack("4B", built[2] + micro, built[1], built[0] + major, 0))


def slurm_conf_with(plugins):
    slurms = re.search(r"SLURM_PLUGIN_DIR:PATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    return f"PluginDir={plugins}:{slurms}\nTaskPlugin=task/steward\n"


def test_plugins_of_another_patch_release_work(plugins):
    for name in "job_submit_steward.so", "task_steward.so":
        pretend_another_build(plugins / name, micro=1)
    with Lab("--nodes", "1", config=POLICY, slurm_conf=slurm_conf_with(plugins)) as lab:
        assert "No." in lab.refuse("-J bad")
        assert lab.succeed("srun echo ran") == "ran\n"


def test_a_plugin_of_another_major_release_is_refused(plugins):
    pretend_another_build(plugins / "job_submit_steward.so", major=1)
    (plugins / "extra.conf").write_text(slurm_conf_with(plugins))
    result = execute(STEWARD, "lab", "up", "--dir", plugins / "lab", "--owner", os.getpid(),
                     "--slurm-conf", plugins / "extra.conf")
    assert result.returncode != 0 and "ncompatible Slurm plugin" in result.stdout


@pytest.mark.skipif(not OTHER_SLURM, reason="'./dev matrix --patch' provides another Slurm")
def test_a_controller_of_another_patch_release_enforces_the_policy():
    """That Slurm may lack munge, and the lab has a network of its own."""
    with Lab("--nodes", "1", slurm_conf="AuthType=auth/none\nCredType=cred/none\n") as lab:
        lab.policy("- {use: deny, when: {name: bad}, message: No.}\n"
                   "- {use: limit_user, max: {jobs: 2}}")
        job = lab.submit()
        lab.control("stop", "slurmctld")
        lab.write("other.conf", (lab.directory / "etc/slurm.conf").read_text()
                  + f"PluginDir={BUILD}/lib/slurm:{OTHER_SLURM}/lib/slurm\n"
                  + 'PrEpPlugins=""\n')  # That build cannot load its own prep/script.
        other = ["env", f"SLURM_CONF={lab.etc}/other.conf"]
        with Background(lab, "other", *other, f"{OTHER_SLURM}/bin/slurmctld", "-D") as controller:
            controller.await_log("Running as primary controller")
            running = re.search(r"SLURM_VERSION += (\S+)", lab.admin("scontrol show config"))[1]
            assert f"Slurm {running}" not in execute(STEWARD, "--version").stdout
            assert "No." in lab.refuse("-J bad")
            assert "deny" in job.refuse_update("JobName=bad")
            lab.submit()
            until(lambda: "2 jobs" in lab.refuse())
            assert "does not export" not in controller.log()
        lab.control("start", "slurmctld")
