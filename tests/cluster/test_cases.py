"""steward test, with no cluster but the one that a file describes."""
import os
import re
import shutil
import signal
import subprocess
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lab import EXAMPLES, REFERENCE, STEWARD, Lab, execute, public_directory, slurm_release, until

SITE = """\
cluster:
  name: Testbed
  partitions:
    cpu: {default: true, nodes: {count: 4, cpus: 8, memory: 16G}, def_mem_per_cpu: 2G}
    gpu: {nodes: {cpus: 8, memory: 16G, gpus: 2}, max_time: 2h, allow_qos: [normal, high]}
users:
  student: {accounts: [physics], qos: [normal, high]}
  helpdesk: {operator: true, uid: 70000}
cases:
"""

POLICY = """\
policy:
  rules:
    - {use: require_gpu, when: {partition: gpu}}
    - {use: default, set: {time: 90m, memory_per_cpu: node}}
"""

LUA = """
function slurm_job_submit(job, partitions, uid)
  if job.name == "crash" then error("on purpose") end
  if job.name == "banned" then slurm.log_user("No, %s.", job.user_name) return slurm.ERROR end
  job.nice = slurm.NICE_OFFSET + 5
  job.environment.SEEN = table.concat({job.default_account, job.default_qos, job.work_dir,
    partitions.gpu.allow_qos, ("%d"):format(partitions.cpu.def_mem_per_cpu),
    job.environment.GIVEN or "-", job.environment.SECRET or "-"}, " ")
  return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid)
  if record.partition == "cpu" and uid ~= 70000 then return slurm.ESLURM_ACCESS_DENIED end
  return slurm.SUCCESS
end
"""


@pytest.fixture
def directory():
    made = public_directory()
    (made / "steward.yaml").write_text(POLICY)
    (made / "job_submit.lua").write_text(LUA)
    (made / "tmp").mkdir()
    yield made
    assert not list((made / "tmp").iterdir()), "the private controller left files behind"
    shutil.rmtree(made)


def environment(directory):
    """An environment that would change the results if a case could see it."""
    return os.environ | {"TMPDIR": str(directory / "tmp"), "SLURM_CONF": "/nonexistent",
                         "SBATCH_PARTITION": "gpu", "SECRET": "leaked"}


def run(directory, cases, *options, site=SITE):
    (directory / "cases.yaml").write_text(site + textwrap.indent(textwrap.dedent(cases), "  "))
    return execute(STEWARD, "test", "cases.yaml", *options, cwd=directory,
                   env=environment(directory))


@pytest.mark.parametrize("site", ["university", "gpu-centre", "tpu-cloud"])
def test_the_example_sites_pass_their_cases(site):
    result = execute(STEWARD, "test", EXAMPLES / site / "cases.yaml")
    assert re.match(r"1\d passed, 0 failed", result.stdout), result.stdout
    assert result.returncode == 0


def test_the_manuals_cases_pass(directory):
    policy, cases = re.findall(r"```yaml\n(.*?)```", (REFERENCE / "workbench.md").read_text(), re.S)
    (directory / "steward.yaml").write_text(policy)
    result = run(directory, "", site=cases)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("case, difference", [
    ("run: sbatch -p gpu, expect: accepted", "verdict: expected accepted, found rejected"),
    ("run: sbatch, expect: rejected", "verdict: expected rejected, found accepted"),
    ("run: sbatch -p gpu, expect: rejected, rule: default",
     "rule: expected default, found require_gpu"),
    ("run: sbatch, expect: accepted, rule: require_gpu",
     "rule: expected require_gpu, found default"),
    ("run: sbatch -p gpu, expect: rejected, message: [GPU jobs, TPU]",
     'message: expected "TPU" in it, found "Partition gpu is'),
    ("run: sbatch -p gpu, expect: rejected, message: ''", "message: expected none, found"),
    ("run: sbatch, expect: accepted, fields: {time_limit: 1h}",
     "time_limit: expected 1:00:00, found 1:30:00"),
    ("run: sbatch, expect: accepted, fields: {min_mem_per_cpu: ~}",
     "min_mem_per_cpu: expected unset, found 2G"),
    ("run: sbatch --gres=gpu:1, expect: accepted, fields: {tres_per_node: 'gres/gpu=2'}",
     "tres_per_node: expected gpu:2, found gpu:1"),
    ("run: 'sbatch -n1 : -n2', expect: accepted, fields: {num_tasks: 1}",
     "components: 'fields' has 1, and the job 2"),
    ("run: sbatch -p gpu, update: Name=x, expect: rejected", "to be updated is rejected"),
    ("run: sbatch --bogus, expect: rejected", "unrecognized option '--bogus'"),
])
def test_a_failure_names_its_line_and_the_difference(directory, case, difference):
    result = run(directory, f"- {{run: sbatch, expect: accepted}}\n- {{name: second, {case}}}\n")
    assert result.returncode == 1
    assert result.stdout.startswith("FAIL cases.yaml:11: second\n")
    assert difference in result.stdout and "$ sbatch" in result.stdout
    assert "\n1 passed, 1 failed in " in result.stdout


def test_plain_lua_is_tested_just_as_well(directory):
    result = run(directory, """
        - run: sbatch
          env: {GIVEN: "yes"}
          expect: accepted
          fields:
            nice: 2147483653
            environment.SEEN: physics normal /home/student normal,high 2048 yes -
        - {run: sbatch -J banned, expect: rejected, rule: lua, message: "No, student."}
        - {run: sbatch -J crash, expect: error, message: on purpose}
        - {run: sbatch, update: Name=x, expect: rejected}
        - {run: sbatch, update: Name=x, update_by: helpdesk, expect: accepted, fields: {name: x}}
        - {run: sbatch -J banned -p gpu, old_job: true, update: Name=x, expect: accepted}
    """, "--config", "job_submit.lua")
    assert result.stdout.startswith("6 passed, 0 failed"), result.stdout


@pytest.mark.parametrize("on_error, expect", [("reject", "rejected"), ("accept", "accepted")])
def test_a_script_that_fails_counts_as_neither_verdict(directory, on_error, expect):
    (directory / "steward.yaml").write_text(
        f"policy: {{rules: [{{use: lua, file: job_submit.lua, on_error: {on_error}}}]}}")
    result = run(directory, f"- {{run: sbatch -J crash, expect: {expect}}}")
    assert "found error" in result.stdout and "job_submit.lua:3: on purpose" in result.stdout


def test_junit_holds_each_case_whatever_its_text(directory):
    run(directory, r"""
        - {name: "<good> & \"fine\"", run: sbatch, expect: accepted}
        - {name: "bad\e\uFFFF", run: "sbatch -p gpu -J ']]><'", expect: accepted}
        - {run: sbatch --bogus, expect: accepted}
    """, "--junit", "report.xml")
    suite = ElementTree.parse(directory / "report.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    good, bad, broken = suite
    assert (good.get("name"), good.get("line"), len(good)) == ('<good> & "fine"', "11", 0)
    assert bad.find("failure").get("message") == "verdict: expected accepted, found rejected"
    assert "']]><'" in bad.find("failure").text and "require_gpu" in bad.find("failure").text
    assert broken.get("name") == "sbatch --bogus" and broken.find("error") is not None


@pytest.mark.parametrize("case, error", [
    ("run: sbatch", "lacks 'expect"),
    ("expect: accepted", "lacks 'run'"),
    ("run: sbatch, expect: acepted", "did you mean 'accepted'?"),
    ("run: sbatch, expect: accepted, feilds: {}", "did you mean 'fields'?"),
    ("run: sbatch, expect: accepted, fields: {timelimit: 1}", "did you mean 'time_limit'?"),
    ("run: sbatch, expect: rejected, fields: {name: x}", "a rejected job has no 'fields'"),
    ("run: sbatch, expect: rejected, rule: require_gpus", "did you mean 'require_gpu'?"),
    ("run: sbatch, expect: accepted, user: nosuch", "no user 'nosuch' under 'users'"),
    ("run: sbatch, expect: accepted, old_job: true", "'old_job' needs an 'update'"),
    ("run: rm -rf x, expect: accepted", "must be sbatch, srun or salloc, not 'rm'"),
    ("run: sbatch -J it's, expect: accepted", "a ' is not closed"),
])
def test_a_mistake_in_a_case_stops_all_and_names_its_line(directory, case, error):
    result = run(directory, f"- {{run: sbatch, expect: rejected}}\n- {{{case}}}\n")
    assert result.returncode == 2
    assert result.stdout.startswith("steward: cases.yaml:11: ") and error in result.stdout


@pytest.mark.parametrize("old, new, error", [
    ("gpu: {", "gpu: {default: true, ", "5: cpu is the default already"),
    ("gpu: {", "gpu: {alternate: cpus, ", "5: 'alternate' cannot be 'cpus'"),
    ("cpus: 8, memory: 16G, gpus", "gpus", "5: nodes need 'cpus' and 'memory'"),
    ("70000", "61001", "8: another user has the uid 61001"),
    ("Testbed", "a b", "2: this name may have at most"),
])
def test_a_mistake_in_the_cluster_names_its_line(directory, old, new, error):
    result = run(directory, "- {run: sbatch, expect: accepted}", site=SITE.replace(old, new))
    assert result.returncode == 2 and f"cases.yaml:{error}" in result.stdout


def test_other_generic_resources_can_be_named(directory):
    case = "- {run: 'sbatch --gres=nvme:10G,shard:1', expect: accepted}"
    assert "Invalid generic resource" in run(directory, case).stdout
    assert run(directory, case, site=SITE.replace("name: Testbed", "gres: [nvme]")).returncode == 0


def test_a_file_with_no_cases_does_not_pass(directory):
    for site in (SITE, ""):
        result = run(directory, "", site=site)
        assert result.returncode == 2 and "nothing under 'cases:'" in result.stdout


def test_a_command_line_never_reaches_a_shell(directory):
    result = run(directory, """
        - run: sbatch -J "$(touch ran); `touch ran`" --comment 'a  b'\\ c
          expect: accepted
          fields: {name: "$(touch ran); `touch ran`", comment: a  b c}
    """)
    assert result.returncode == 0 and not (directory / "ran").exists(), result.stdout


def test_without_a_description_the_real_cluster_is_used():
    with Lab("--nodes", "1", config=POLICY) as lab:
        lab.write("cases.yaml", "cases:\n  - {run: sbatch, expect: accepted, "
                  "fields: {min_mem_per_cpu: 1000}}\n")
        assert lab.succeed(f"steward test {lab.etc}/cases.yaml").startswith("1 passed")


def processes_that_use(directory):
    def uses(process):
        try:
            return f"{directory}/tmp/".encode() in (process / "environ").read_bytes()
        except OSError:
            return False
    return list(filter(uses, Path("/proc").glob("[0-9]*")))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_when_it_is_killed(directory, how):
    (directory / "cases.yaml").write_text(SITE + "  - {run: sbatch, expect: accepted}\n" * 20000)
    with subprocess.Popen([STEWARD, "test", "-v", "cases.yaml"], cwd=directory,
                          stdout=subprocess.PIPE,
                          env=environment(directory), start_new_session=True) as running:
        until(lambda: len(processes_that_use(directory)) >= 2)
        os.killpg(running.pid, how)
    until(lambda: not processes_that_use(directory) and not list((directory / "tmp").iterdir()))


@pytest.mark.several_users
@pytest.mark.parametrize("program, package", [
    ("slurmctld", "slurmctld"),
    pytest.param("munged", "munge", marks=pytest.mark.skipif(
        slurm_release() >= (23, 11), reason="auth/slurm, which is new in Slurm, takes its place"))])
def test_a_daemon_that_is_not_installed_is_named(program, package):
    paths = execute(STEWARD, "lab", "run", "--nodes", "1", "which", "-a", program).stdout
    result = execute("unshare", "-m", "sh", "-c",
                     'for path in $0; do mount --bind /dev/null $path; done; exec "$@"', paths,
                     STEWARD, "test", EXAMPLES / "university/cases.yaml")
    assert result.returncode == 2
    assert f"{program} is not installed" in result.stdout and f"package {package}" in result.stdout


@pytest.mark.several_users
@pytest.mark.parametrize("network", ["true", "ip address add fd00::1/128 dev lo"],
                         ids=["loopback", "ipv6"])
def test_it_works_on_a_host_whose_only_ipv4_address_is_loopback(directory, network):
    (directory / "cases.yaml").write_text(SITE + "".join(
        f"  - {{run: {command}, expect: accepted}}\n"
        for command in ("sbatch --wrap true", "srun true", "salloc true")))
    script = f'ip link set lo up && {{ {network} || exit 77; }} && exec "$@"'
    result = execute("unshare", "--net", "sh", "-c", script, "-", STEWARD, "test", "cases.yaml",
                     cwd=directory)
    if result.returncode == 77:
        pytest.skip("this kernel has no IPv6")
    assert result.returncode == 0, result.stdout


def test_a_case_can_give_the_date_other_jobs_and_parent_accounts(directory):
    (directory / "steward.yaml").write_text("""
policy:
  rules:
    - {use: route, when: {gpu_type: h100}, to: gpu}
    - {use: limit_user, when: {partition: gpu}, max: {gpus: 2}}
    - {use: deny, when: {account: {within: science}, weekday: sun, hour: {from: 18}}}
    - {use: set, when: {name: forced}, set: {requeue: false, nice: 5, mail_type: end}}
""")
    site = SITE.replace("  name: Testbed\n", "  accounts: {physics: science}\n")
    result = run(directory, """
        - {run: srun -G h100:1 true, other_jobs: [srun -G h100:1 true], expect: accepted}
        - {run: srun -G h100:1 true, other_jobs: [sbatch -G h100:1 -a 1-2], expect: rejected}
        - {run: sbatch -p cpu -G1, other_jobs: [srun -p gpu -G2 true], update: Partition=gpu,
           expect: rejected, rule: limit_user}
        - {run: "sbatch -p gpu -G2 : -p gpu -G1", expect: rejected, rule: limit_user}
        - {run: sbatch, date: 2027-01-10 18:00, expect: rejected, rule: deny}
        - {run: sbatch, date: 2027-01-10, expect: accepted}
        - {run: sbatch -A arts, date: 2027-01-10 18:00, expect: accepted}
        - {run: sbatch -J forced, expect: accepted, fields: {requeue: false, nice: 5}}
        - {run: sbatch -J forced, expect: accepted, fields: {requeue: 0, mail_type: 2}}
    """, site=site.replace("cases:", "defaults: {date: 2027-01-11}\ncases:"))
    assert "9 passed, 0 failed" in result.stdout, result.stdout
    wrong = run(directory, "- {run: sbatch, date: 2027-13-01, expect: accepted}")
    assert wrong.returncode == 2 and "cases.yaml:10: '2027-13-01' is not a date" in wrong.stdout
