"""`steward init`, on directories of configuration files, and on a running cluster."""
import os
import re
import shutil
import stat
import subprocess

import pytest

from lab import BUILD, EXAMPLES, STEWARD, Lab, execute

SLURM_CONF = """\
ClusterName=site
SlurmctldHost=localhost
JobSubmitPlugins=lua   # ours
SchedulerParameters=defer
HealthCheckProgram=/usr/sbin/nhc
Prolog=/etc/slurm/prolog.sh
NodeName=n[1-4] CPUs=8
"""
LUA = """\
function slurm_job_submit(job)
  if job.name == "forbidden" then slurm.log_user("Not that name") return slurm.ERROR end
end
function slurm_job_modify() return slurm.SUCCESS end
"""


@pytest.fixture
def etc(tmp_path):
    directory = tmp_path / "the site's etc"
    directory.mkdir()
    (directory / "slurm.conf").write_text(SLURM_CONF)
    (directory / "job_submit.lua").write_text(LUA)
    (directory / "nhc.conf").write_text("* || check_fs_free / 1\n")
    return directory


def init(etc, directory=None):
    return execute(STEWARD, "init", directory or etc.parent / "proposal",
                   env=os.environ | {"SLURM_CONF": str(etc / "slurm.conf")})


def propose(etc):
    result = init(etc)
    assert result.returncode == 0, result.stdout
    directory = etc.parent / "proposal"
    checked = execute(STEWARD, "check", "--config", directory / "steward.yaml")
    assert checked.returncode == 0, checked.stdout
    return directory, result.stdout, checked.stdout


def patch(directory, *options):
    with (directory / "switch-on.patch").open() as text:
        subprocess.run(["patch", "-d", "/", "-p1", *options], stdin=text, check=True)


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def settings(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("#")]


def test_init_uses_the_sites_files_and_changes_none(etc):
    (etc / "resctrl.yaml").write_text("groups:\n" + "".join(
        f"- {{name: {name}, schemata: 'MB:0=50'}}\n"
        for name in ("cpu_only", "gpu_one_per_socket", "gpu_two_per_socket")))
    before = contents(etc)
    directory, said, rules = propose(etc)
    assert contents(etc) == before
    taken, left = said.split("Wrote")[0].split("Not used in the proposal")
    assert all(name in taken for name in ("job_submit.lua", "nhc.conf", "resctrl.yaml"))
    assert "Prolog=/etc/slurm/prolog.sh" in left and "1 rule" in rules
    assert {"JobSubmitPlugins=steward", "SchedulerParameters=defer,nohold_on_prolog_fail",
            "PrologFlags=Alloc,DeferBatch", f"HealthCheckProgram={BUILD}/bin/steward-health"
            } <= set(settings(directory / "slurm.conf.lines"))
    assert settings(directory / "plugstack.conf.lines") == [
        f"required {BUILD}/lib/slurm/spank_steward.so"]


@pytest.mark.parametrize("save", [
    lambda text: text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.rstrip(),
    lambda text: text.replace("JobSubmitPlugins=lua", 'jobsubmitplugins = "lua"'),
    lambda text: text.replace("Parameters=defer", "Parameters=\\\ndefer"),
    lambda text: "# caf\udce9\n" + text,
], ids=["plain", "crlf", "no final newline", "spaced", "continued", "latin-1"])
def test_the_patch_leaves_nothing_to_do_and_backs_out_to_the_byte(etc, save):
    (etc / "slurm.conf").write_bytes(save(SLURM_CONF).encode(errors="surrogateescape"))
    before = contents(etc)
    directory, _, _ = propose(etc)
    patch(directory)
    assert b"JobSubmitPlugins=steward   # ours" in (etc / "slurm.conf").read_bytes()
    assert init(etc, etc.parent / "again").returncode == 0
    assert os.listdir(etc.parent / "again") == ["steward.yaml"]
    patch(directory, "-R")
    assert contents(etc) == before


def test_a_setting_is_changed_in_the_file_that_has_it_even_behind_a_link(etc):
    (etc / "slurm.conf").write_text("ClusterName=Site\nSlurmctldHost=localhost\ninclude %c.conf\n")
    (etc / "real.conf").write_text("JobSubmitPlugins=require_timelimit,lua\n")
    (etc / "site.conf").symlink_to("real.conf")
    patch(propose(etc)[0])
    assert (etc / "site.conf").read_text() == "JobSubmitPlugins=require_timelimit,steward\n"
    assert (etc / "site.conf").is_symlink()


def test_modules_are_offered_in_place_of_their_dispatcher_and_no_lua_is_run(etc):
    shutil.copytree(EXAMPLES / "lua_job_submit_d", etc / "lua_job_submit_d")
    (etc / "job_submit.lua").write_text("local directory = '/etc/slurm/lua_job_submit_d'\n" + LUA)
    (etc / "lua_job_submit_d/mark.lua").write_text(
        f'io.open([[{etc}/ran]], "w")\nreturn {{slurm_job_submit = print}}\n')
    directory, said, rules = propose(etc)
    assert "lua_job_submit_d" in said and "1 rule" in rules and not (etc / "ran").exists()
    config = directory / "steward.yaml"
    config.write_text(re.sub(r"# (- use: lua|  directory)", r"\1", config.read_text()))
    assert "/cap_mail" in execute(STEWARD, "check", "--config", config).stdout


def test_lua_that_slurm_does_not_run_is_not_switched_on(etc):
    (etc / "slurm.conf").write_text(SLURM_CONF.replace("JobSubmit", "#JobSubmit"))
    _, said, rules = propose(etc)
    assert "which Slurm does not run" in said and "0 rules" in rules


def test_checks_that_nothing_runs_are_not_switched_on(etc):
    (etc / "slurm.conf").write_text(SLURM_CONF.replace("HealthCheck", "#HealthCheck"))
    directory, said, _ = propose(etc)
    assert "has no HealthCheckProgram" in said
    assert "health:" not in settings(directory / "steward.yaml")
    assert not (directory / "plugstack.conf.lines").exists()


@pytest.mark.parametrize("key, is_limited", [("Prolog", False), ("TaskProlog", True)])
def test_the_sites_own_prolog_gets_no_time_limit_from_us(etc, key, is_limited):
    (etc / "slurm.conf").write_text(SLURM_CONF.replace("Prolog", key))
    lines = settings(propose(etc)[0] / "slurm.conf.lines")
    assert ("PrologEpilogTimeout=300" in lines) == is_limited


def test_init_replaces_nothing_and_follows_no_link(etc):
    directory = etc.parent / "proposal"
    directory.mkdir()
    (directory / "switch-on.patch").symlink_to(etc / "victim")
    refused = init(etc)
    assert refused.returncode == 1 and "switch-on.patch already exists" in refused.stdout
    assert os.listdir(directory) == ["switch-on.patch"] and not (etc / "victim").exists()


@pytest.mark.parametrize("text, error", [
    ("ClusterName=a\n\nnonsense\n", "slurm.conf:3: expected Key=value, found 'nonsense'"),
    ("ClusterName=a\nInclude gone.conf\n", "slurm.conf:2: "),
    ("NodeName=n[1-\n", "slurm.conf:1: "),
])
def test_a_mistake_is_named_and_nothing_is_written(etc, text, error):
    (etc / "slurm.conf").write_text(text)
    refused = init(etc)
    assert refused.returncode == 1 and error in refused.stdout
    assert not (etc.parent / "proposal").exists()


def test_a_running_site_keeps_its_verdicts_and_can_go_back(tmp_path):
    (tmp_path / "job_submit.lua").write_text(LUA)
    with Lab("--nodes", 1, "--stock-lua", tmp_path / "job_submit.lua") as lab:
        directory = lab.etc / "proposal"
        lab.admin(f"steward init {directory}")
        assert stat.S_IMODE((directory / "steward.yaml").stat().st_mode) & 0o022 == 0
        lab.write("steward.yaml", (directory / "steward.yaml").read_text())
        for options, is_ours in (((), True), (("-R",), False)):
            patch(directory, *options)
            seen = len(lab.log())
            lab.restart()
            lab.submit()
            assert "Not that name" in lab.refuse("-J forbidden")
            assert ("policy in force" in lab.log()[seen:]) == is_ours


@pytest.mark.version_sensitive
def test_a_faulty_script_treats_jobs_as_it_did_under_slurm():
    script = """function slurm_job_submit(job)
      job.comment = "seen"
      if job.name == "crash" then error("on purpose") end
      if job.name == "misspelt" then return slurm.ESLURM_NO_SUCH end
      if job.name == "false" then return false end
      return job.name == "refused" and slurm.ERROR or slurm.SUCCESS
    end
    function slurm_job_modify() end"""

    def outcomes():
        sent = {name: lab.run(f"sbatch -H --parsable --wrap true -J {name}")
                for name in ("plain", "crash", "misspelt", "false", "refused")}
        return {name: result.returncode == 0
                and lab.admin(f"squeue -h -o %k -j {result.stdout.split()[-1]}").strip()
                for name, result in sent.items()}

    with Lab("--nodes", "1") as lab:
        conf = lab.directory / "etc" / "slurm.conf"
        ours = conf.read_text()
        lab.write("lab/etc/job_submit.lua", script)
        conf.write_text(ours.replace("Plugins=steward", "Plugins=lua"))
        lab.restart()
        before = outcomes()
        assert (before["misspelt"], before["refused"]) == ("seen", False)
        lab.admin(f"steward init {lab.etc}/proposal")
        proposed = (lab.etc / "proposal" / "steward.yaml").read_text()
        assert "and then remove the keys" in proposed
        lab.write("steward.yaml", proposed)
        conf.write_text(ours)
        lab.restart()
        assert outcomes() == before
        lab.submit().update("Name=renamed")
