"""steward explain, compared with a real controller's decision on the same command."""
import json
import os
import pty
import shlex
import subprocess
import uuid

import pytest

from lab import STEWARD, Lab, execute, slurm_release

SLURM_CONF = """
    PartitionName=pod Nodes=n[1-4]
    PartitionName=closed State=DRAIN Alternate=gpu
"""

POLICY = """
    - {use: default, set: {time: 20m}, except: {partition: debug}}
    - {use: route, when: {gpus: {over: 0}}, to: gpu}
    - {use: require_gpu, when: {partition: gpu}}
    - {use: tpu, sizes: {pod: v4-16}}
    - {use: add_partitions, when: {partition: express}, partitions: [normal, gpu]}
    - {use: default, name: share, set: {cpus_per_gpu: node, memory_per_cpu: 50%}}
    - {use: limit, max: {time: 2h, cpus_per_gpu: node}}
    - {use: limit, name: chemists, when: {group: chemistry, qos: long}, max: {nodes: 1}}
    - {use: require_account, mode: warn, when: {account: physics}}
    - {use: default_output, mode: shadow}
    - {use: maintenance}
"""

SUBMISSIONS = [
    "sbatch -H --wrap true",
    "sbatch -H --wrap true -N2 -t 1:30:00",
    "sbatch -H --wrap true --gres=gpu:a100:1 -c8",
    "sbatch -H --wrap true --gpus=2 --mem=1G -a 1-4 -o out",
    "sbatch -H --wrap true --gres=shard:1 -O -n9 -N1",
    "sbatch -H --wrap true -p express",
    "sbatch -H --wrap true -p closed",
    "sbatch -H --wrap true -p nosuch",
    "sbatch -H --wrap true -p pod -N2",
    "sbatch -H --wrap true -t 3-0",
    "sbatch -H --wrap true -n2 : --gpus=1",
    "sbatch -H --wrap true -n2 : -p gpu",
    "srun -Q -n2 --gpus-per-task=1 true",
    "srun -Q -p gpu -n1 : -n1 true",
    "salloc -Q -p cpu -n1 : -p gpu true",
    "salloc -Q -p debug true",
]

UPDATES = [
    ("", "Partition=gpu"),
    ("", "Partition=gpu Gres=gpu:1"),
    ("", "Partition=gpu Gres=gpu:1 Nice=5"),
    ("-p debug", "TimeLimit=+200"),
    ("-t 90 -n4 -c2 --mem=1G", "TimeLimit=-10 Name=shorter"),
    ("--gpus=1", "CPUsPerTask=8"),
    ("-p pod -N1", "NumNodes=2"),
    ("-N2 --ntasks-per-node=2 --exclusive -p cpu", "NumNodes=3-4"),
]


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", slurm_conf=SLURM_CONF) as lab:
        lab.admin("sacctmgr -i add qos long")
        lab.admin("sacctmgr -i modify account chemistry set qos=long")
        lab.admin("scontrol create reservation ReservationName=works StartTime=now+1hour "
                  "Duration=60 Nodes=ALL Flags=MAINT Users=root")
        lab.policy(POLICY)
        yield lab


def explain(lab, arguments, **options):
    return lab.run(f"steward explain {arguments}", **options)


def explained(lab, arguments, **options):
    result = explain(lab, f"--json {arguments}", **options)
    found = json.loads(result.stdout)
    assert result.returncode == (0 if found["accepted"] else 1)
    return found


def comparable(decision):
    """Drops the times, and the reasons for skipping that only explain gives."""
    steps = [{key: value for key, value in step.items()
              if key not in ("ns", "for_user") and (key, step["outcome"]) != ("reason", "skipped")}
             | {"lines": len(step.get("for_user", []))} for step in decision["steps"]]
    return decision | {"steps": steps}


def whole_log(lab):
    """The log is written after a delay, so this sends one more job and waits for its line."""
    mark = uuid.uuid4().hex
    lab.refuse(f"-p gpu -J {mark}")
    lab.decision_on(mark)
    return lab.decisions()


def real_records(lab, command, **options):
    seen = len(whole_log(lab))
    lab.run(command, **options)
    return whole_log(lab)[seen:-1]


@pytest.mark.parametrize("command", SUBMISSIONS)
@pytest.mark.parametrize("user", ["default",
                                  pytest.param("postdoc", marks=pytest.mark.several_users)])
def test_a_submission_is_judged_as_by_the_controller(lab, command, user):
    records = explained(lab, f"-- {command}", user=user)["submission"]
    real = real_records(lab, command, user=user)
    assert len(records) == len(real) > 0
    for ours, theirs in zip(records, real):
        assert ours["request"] == theirs["request"]
        # A busy controller does not wait for a fact that it turns out not to need.
        assert {"partitions", "defaults"} <= theirs["context"].keys()
        assert {key: ours["context"][key] for key in theirs["context"]} == theirs["context"]
        assert comparable(ours["decision"]) == comparable(theirs["decision"])


@pytest.mark.several_users
@pytest.mark.parametrize("options, change", UPDATES)
@pytest.mark.version_sensitive
def test_an_update_is_judged_as_by_the_controller(lab, options, change):
    ours, = explained(lab, f"--update '{change}' -- sbatch -H --wrap true {options}")["update"]
    job = lab.submit(options)
    theirs, = real_records(lab, f"scontrol update JobId={job.id} {change}")
    updates = [record["request"].pop("update") | {"job_id": 0} for record in (ours, theirs)]
    before = [update.pop("before") for update in updates]
    worked_out = {"min_cpus", "std_out"} if slurm_release() >= (24, 11) else set()
    worked_out |= {"num_tasks"} if slurm_release() >= (23, 11) else set()
    assert {name for name, _ in before[0].items() ^ before[1].items()} <= worked_out
    assert updates[0] == updates[1]
    assert ours["request"] == theirs["request"]
    assert comparable(ours["decision"]) == comparable(theirs["decision"])


def test_each_rule_is_shown_in_order(lab):
    result = explain(lab, "-- sbatch -p express -t 3-0 -N2 -n1 --wrap true")
    assert result.returncode == 1
    lines = [" ".join(word for word in line.split() if not word[0].isdigit() or ":" in word)
             .removesuffix(" µs").removesuffix(" ms") for line in result.stdout.splitlines()]
    assert lines[1:5] == ["default passed", "route skipped", "when: gpus is not over",
                          "require_gpu skipped"]
    assert "min_mem_per_cpu: unset ->" in lines
    assert lines.index("limit rejected") < lines.index("maintenance not reached")
    assert "Rejected by limit. The user sees:" in lines
    assert "can't run 1 processes on 2 nodes" in result.stdout


def test_a_partition_that_is_left_out_is_explained(lab):
    output = explain(lab, "-- sbatch -p express --wrap true").stdout
    assert "partition: express -> express,normal\n" in output
    assert "leaves out gpu, for require_gpu: Partition gpu is for GPU jobs" in output
    assert "would change" in output


def test_the_production_controller_is_only_read(lab):
    lab.admin("sdiag --reset")
    before = lab.admin("squeue -h -t all -o %i")
    marker = lab.etc / "ran"
    for command in (f"srun touch {marker}", f"salloc -n1 : -n1 touch {marker}",
                    f"sbatch --wait --wrap 'touch {marker}' -n1 : -n1"):
        assert explain(lab, f"--update Name=x -- {command}", user=None).returncode == 0
    calls = {line.split()[0] for line in lab.admin("sdiag").splitlines() if "REQUEST_" in line}
    assert {"REQUEST_PARTITION_INFO", "REQUEST_ASSOC_MGR_INFO"} <= calls
    assert all(call.endswith("_INFO") for call in calls), calls
    assert lab.admin("squeue -h -t all -o %i") == before and not marker.exists()


def test_inside_a_job_srun_is_explained_and_starts_no_step(lab):
    output = lab.succeed("salloc -Q -p debug steward explain -- srun -p debug echo hello")
    assert "The interactive job" in output and "hello" not in output


@pytest.mark.several_users
def test_another_user_can_be_asked_about_without_root(lab):
    command = "-- sbatch -N2 --wrap true"
    assert explain(lab, command).returncode == 0
    for user in ("postdoc", "61002"):
        assert "Rejected by chemists" in explain(lab, f"--user {user} {command}").stdout
    result = explain(lab, f"--user nosuch {command}")
    assert result.returncode == 2 and "knows no user 'nosuch'" in result.stdout


@pytest.mark.several_users
def test_onboarding_only_says_what_it_would_do(lab):
    lab.write("onboard_map", "chemistry = chemistry\n")
    lab.write("new.yaml", "policy:\n  rules:\n    - use: auto_onboard\n"
              "    - {use: default, when: {account: chemistry}, set: {time: 7}}\n")
    result = explain(lab, "--config new.yaml --user visitor -- sbatch --wrap true", user=None)
    assert result.returncode == 0
    assert "would add the user to account chemistry" in result.stdout
    assert "time_limit: unset -> 0:07:00" in result.stdout
    assert lab.admin("sacctmgr -nP show assoc user=visitor") == ""


def test_the_sites_cli_filter_and_the_users_environment_shape_the_request(lab):
    (lab.etc / "site").mkdir()
    conf = (lab.directory / "etc/slurm.conf").read_text()
    lab.write("site/slurm.conf", conf + "CliFilterPlugins=lua\n")
    lab.write("site/cli_filter.lua", """
        function slurm_cli_setup_defaults() return slurm.SUCCESS end
        function slurm_cli_post_submit() return slurm.SUCCESS end
        function slurm_cli_pre_submit(job) job.comment = "filtered" return slurm.SUCCESS end""")
    output = lab.succeed(f"env SLURM_CONF={lab.etc}/site/slurm.conf SBATCH_PARTITION=cpu "
                         "steward explain --json -- sbatch --wrap true")
    job = json.loads(output)["submission"][0]["request"]["job"]
    assert (job["comment"], job["partition"]) == ("filtered", "cpu")


def test_a_word_in_brackets_stays_one_word(lab):
    for dashes in ("", "--"):
        found = explained(lab, f"{dashes} sbatch -C [mig=on|gsp=on] -J [a,b] --comment [] --wrap x")
        job = found["submission"][0]["request"]["job"]
        assert (job["features"], job["name"], job["comment"]) == ("[mig=on|gsp=on]", "[a,b]", "[]")


def test_a_script_can_come_on_the_standard_input(lab):
    pipeline = r"printf '#!/bin/sh\n#SBATCH -p gpu\n' | steward explain -- sbatch"
    assert "Rejected by require_gpu" in lab.run(f"sh -c {shlex.quote(pipeline)}").stdout


@pytest.mark.parametrize("arguments, error", [
    ("-- sbatch --no-such-option", "unrecognized option '--no-such-option'"),
    ("-- sbatch -M other --wrap true", "sbatch sent no request"),
    ("-- scancel 1", "must be sbatch, srun or salloc, not 'scancel'"),
    ("--config nosuch.yaml -- sbatch --wrap true", "cannot open nosuch.yaml"),
    ("--update Bogus=1 -- sbatch --wrap true", "scontrol sent no request"),
])
def test_an_error_is_not_taken_for_a_verdict(lab, arguments, error):
    result = explain(lab, arguments)
    assert result.returncode == 2 and error in result.stdout


@pytest.mark.parametrize("content, error", [(None, "does not exist"),
                                            ("Bogus=1\n", "cannot read Slurm's configuration")])
def test_a_missing_cluster_is_not_taken_for_a_verdict(tmp_path, content, error):
    if content:
        (tmp_path / "slurm.conf").write_text(content)
    result = execute(STEWARD, "explain", "--", "sbatch", "--wrap", "true",
                     env=os.environ | {"SLURM_CONF": str(tmp_path / "slurm.conf")})
    assert result.returncode == 2 and error in result.stdout


def test_colour_is_for_terminals_and_a_users_text_is_not(lab):
    def on_terminal(**variables):
        ours, theirs = pty.openpty()
        subprocess.run([STEWARD, "lab", "run", "--dir", lab.directory, "steward", "explain",
                        "sbatch", "-p", "\x1b[2J", "--wrap", "true"], stdout=theirs, stdin=theirs,
                       env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables)
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen:
            return screen.read(1 << 16).decode()
    coloured = on_terminal()
    assert "\x1b[1mThe batch job" in coloured and "\x1b[2J" not in coloured
    assert "\x1b" not in on_terminal(NO_COLOR="1")
