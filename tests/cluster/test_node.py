"""spank_steward.so in real slurmd: the gate, the job's environment, and the site's commands."""
import os
import re
import shlex
import textwrap

import pytest

from health import forget, node_state
from lab import BUILD, Job, Lab, execute, slurm_release, until

# Only the backfill scheduler starts heterogeneous jobs, and it runs every 30 seconds by default.
SETTINGS = """
    HealthCheckInterval=1000
    SchedulerParameters=batch_sched_delay=0,sched_interval=1,nohold_on_prolog_fail,bf_interval=1
"""
CHECKS = """
    * || check_file_test -! -e {etc}/sick-$SLURMD_NODENAME
    * || test ! -e {etc}/slow-$SLURMD_NODENAME || {{ sleep 2; die 1 slow and sick; }}
"""


@pytest.fixture(scope="module")
def shared_lab():
    with Lab("--nodes", "3", "--node-plugin", slurm_conf=SETTINGS) as lab:
        for name in ("scratch", "out"):
            (lab.etc / name).mkdir()
        (lab.etc / "out").chmod(0o777)
        yield lab


@pytest.fixture
def lab(shared_lab):
    lab = shared_lab
    forget(lab)
    configure(lab)
    yield lab
    lab.run("scancel --partition=normal", user=None)
    await_empty_queue(lab)
    for path in [*lab.etc.glob("sick-*"), *lab.etc.glob("slow-*"), *(lab.etc / "out").iterdir()]:
        path.unlink()

    def is_back(node):
        lab.run(f"scontrol update NodeName={node} State=RESUME", user=None)
        assert "Retrying prolog" not in slurmd_log(lab, node), "it would drain the node for ever"
        return node_state(lab, node)[0] == "up"
    until(lambda: all([is_back(node) for node in ("n1", "n2", "n3")]))


def configure(lab, node="{}", checks=CHECKS):
    lab.write("nhc.conf", checks.format(etc=lab.etc))
    lab.write("steward.yaml", "health: {file: nhc.conf}\nnode:\n"
              + textwrap.indent(textwrap.dedent(node).replace("ETC", str(lab.etc)), "  "))


def await_empty_queue(lab):
    until(lambda: not lab.admin("squeue -h"))


def batch(lab, options, script):
    output = lab.succeed(f"sbatch --parsable -o {lab.etc}/out/%j {options} --wrap", script)
    return Job(lab, output.split()[-1])


def output_of(lab, job):
    until(lambda: job["JobState"] in ("COMPLETED", "FAILED"))
    return (lab.etc / "out" / job.id).read_text()


def slurmd_log(lab, node):
    return (lab.directory / f"log/slurmd-{node}.log").read_text()


@pytest.mark.version_sensitive
def test_a_job_goes_elsewhere_and_the_node_comes_back(lab):
    (lab.etc / "sick-n1").touch()
    job = batch(lab, "", "echo $SLURMD_NODENAME")
    assert output_of(lab, job) == "n2\n" and job["Restarts"] == "1"
    assert node_state(lab, "n1") == (
        "drain", f"Steward: check_file_test: {lab.etc}/sick-n1 is there")
    assert "nhc.conf:2: failed: check_file_test" in slurmd_log(lab, "n1")

    (lab.etc / "sick-n1").unlink()
    lab.admin(f"env -i SLURMD_NODENAME=n1 {lab.directory}/etc/health-check")
    assert lab.succeed("srun -Q -w n1 printenv SLURMD_NODENAME") == "n1\n"


@pytest.mark.version_sensitive
def test_nothing_starts_while_a_second_node_fails_slowly(lab):
    (lab.etc / "slow-n2").touch()
    job = batch(lab, "-N2", f"echo $SLURM_JOB_NODELIST >>{lab.etc}/out/started")
    output_of(lab, job)
    assert (lab.etc / "out/started").read_text() == "n[1,3]\n"
    assert node_state(lab, "n2")[1].endswith("slow and sick")
    # Slurm says this if it is told that the last prolog is done while the job still has its nodes.
    assert f"Prolog launch failure, JobId={job.id}" not in lab.log()


@pytest.mark.version_sensitive
def test_one_task_of_an_array_or_a_whole_heterogeneous_job_is_requeued(lab):
    (lab.etc / "sick-n1").touch()
    array = batch(lab, "-a 1-2 -c8", "true")
    await_empty_queue(lab)
    restarts = re.findall(r"Restarts=(\d)", lab.admin(f"scontrol show job {array.id}"))
    assert sorted(restarts) == ["0", "1"]

    (lab.etc / "slow-n3").touch()
    lab.succeed(f"sbatch -o /dev/null --no-requeue -w n2 --wrap 'touch {lab.etc}/out/started' "
                ": -w n3 --no-requeue")
    until(lambda: lab.admin("squeue -ho %T").split() == ["PENDING"] * 2
          and node_state(lab, "n3")[0] == "drain")
    assert not (lab.etc / "out/started").exists()


@pytest.mark.parametrize("nodes", [1, 2])
@pytest.mark.version_sensitive
def test_a_script_that_never_started_goes_elsewhere_even_with_no_requeue(lab, nodes):
    (lab.etc / "sick-n1").touch()
    job = batch(lab, f"--no-requeue -N{nodes} --open-mode=append", "echo $SLURMD_NODENAME")
    assert output_of(lab, job) == "n2\n" and (job["Restarts"], job["Requeue"]) == ("1", "0")
    assert re.search(r"never started.*n1.*sick-n1 is there|n1.*never started.*sick-n1 is there",
                     " ".join(lab.succeed(f"jobinfo {job.id}").split()))
    assert node_state(lab, "n1")[1].startswith("Steward: check_file_test")
    (lab.etc / "sick-n1").unlink()
    lab.admin("steward health --node n1")
    assert lab.succeed("srun -Q -w n1 printenv SLURMD_NODENAME") == "n1\n"


def test_jobinfo_says_why_a_job_never_ran(lab):
    (lab.etc / "sick-n1").touch()
    assert lab.run(f"srun -J refused -w n1 touch {lab.etc}/out/started").returncode != 0
    await_empty_queue(lab)
    job = lab.admin("squeue -h -t all -n refused -o %i").strip()
    report = " ".join(lab.succeed(f"jobinfo {job}").split())
    assert re.search("never ran.*n1.*sick-n1 is there", report) and "exited" not in report
    assert not (lab.etc / "out/started").exists()


def test_a_job_that_is_cancelled_during_the_checks_stays_cancelled(lab):
    configure(lab, checks="* || touch {etc}/out/checking; until test -e {etc}/out/go; "
                          "do sleep 0.05; done; false")
    job = batch(lab, "-w n1", "true")
    until((lab.etc / "out/checking").exists)
    lab.succeed(f"scancel {job.id}")
    (lab.etc / "out/go").touch()
    await_empty_queue(lab)
    assert (job["JobState"], job["Restarts"]) == ("CANCELLED", "0")


@pytest.mark.version_sensitive
def test_no_task_starts_on_a_failing_node_without_prolog_flags():
    with Lab("--nodes", "2", "--node-plugin", slurm_conf="PrologFlags=Serial") as lab:
        (lab.etc / "out").mkdir()
        (lab.etc / "out").chmod(0o777)
        configure(lab)
        (lab.etc / "sick-n1").touch()
        job = batch(lab, "--no-requeue", f"echo $SLURMD_NODENAME >>{lab.etc}/out/started")
        output_of(lab, job)
        assert (lab.etc / "out/started").read_text() == "n2\n"
        assert node_state(lab, "n1")[1].startswith("Steward: check_file_test")
        assert "Retrying prolog" not in slurmd_log(lab, "n1")


def test_a_job_is_not_lost_while_the_controller_is_unreachable():
    with Lab("--nodes", "2", "--node-plugin", slurm_conf="MessageTimeout=5") as lab:
        (lab.etc / "out").mkdir()
        (lab.etc / "out").chmod(0o777)
        controller = int((lab.directory / "run/slurmctld.pid").read_text())
        configure(lab, checks="n1 || test -e {etc}/paused || {{ touch {etc}/paused; "
                              f"kill -STOP {controller}; }}}}; false")
        job = batch(lab, "--no-requeue --begin=now+1 --open-mode=append", "echo $SLURMD_NODENAME")
        try:
            until(lambda: "is not stopped yet" in slurmd_log(lab, "n1"))
        finally:
            lab.admin(f"kill -CONT {controller}")
        assert output_of(lab, job) == "n2\n" and job["Requeue"] == "0"
        assert node_state(lab, "n1")[1].startswith("Steward: test -e")


def test_slurms_own_drain_for_our_prolog_ends_when_the_checks_pass(lab):
    (lab.etc / "sick-n1").touch()
    assert lab.run("env SLURM_JOB_ID=99999 SLURM_JOB_UID=0 SLURM_JOB_GID=0 SLURMD_NODENAME=n1 "
                   f"{BUILD}/lib/slurm/steward-node prolog", user=None).returncode == 10
    (lab.etc / "sick-n1").unlink()
    for node, state in [("n1", "n1 is resumed"), ("n1", "n1 is resumed"),
                        ("n2", "administrator must clear its reason")]:
        lab.admin(f"scontrol update NodeName={node} State=DRAIN Reason='Prolog error'")
        assert state in lab.admin(f"steward health --node {node}")


@pytest.mark.parametrize("command", ["srun", "salloc"])
@pytest.mark.version_sensitive
def test_an_interactive_job_does_not_start_if_a_node_fails(lab, command):
    (lab.etc / "slow-n2").touch()
    assert lab.run(f"{command} -w n[1-2] touch {lab.etc}/out/started").returncode != 0
    await_empty_queue(lab)
    assert not (lab.etc / "out/started").exists()


@pytest.mark.parametrize("checks, logged", [
    ("* || KMSG_FILE=/nosuch\n* || check_kernel_log x", "nhc.conf:2: unknown: check_kernel_log"),
    ("* || check_fs_fre /", "nhc.conf:1: invalid"),
    ("\0", "the node was not checked"),
])
def test_an_unknown_result_is_logged_and_lets_the_job_start(lab, checks, logged):
    configure(lab, checks=checks)
    assert lab.succeed("srun -Q -w n1 echo ran") == "ran\n"
    await_empty_queue(lab)
    assert logged in slurmd_log(lab, "n1") and node_state(lab, "n1")[0] == "up"


def test_a_broken_edit_does_not_switch_the_gate_off(lab):
    lab.succeed("srun -w n1 true")
    await_empty_queue(lab)
    lab.write("steward.yaml", "health: {file: nhc.conf}\nnode: {scratch: [/tmp]}\n")
    (lab.etc / "sick-n1").touch()
    assert lab.run("srun -w n1 true").returncode != 0
    assert re.search("steward.yaml:2: .*must have %j.*last good file", slurmd_log(lab, "n1"))


def test_an_empty_file_does_not_switch_the_gate_off(lab):
    lab.succeed("srun -w n1 true")
    await_empty_queue(lab)
    lab.write("steward.yaml", "")
    os.utime(lab.etc / "steward.yaml", (0, 0))
    (lab.etc / "sick-n1").touch()
    assert lab.run("srun -w n1 true").returncode != 0
    assert re.search("steward.yaml.* empty.*last good file", slurmd_log(lab, "n1"))


def test_a_mistake_in_another_line_or_section_does_not_switch_the_gate_off(lab):
    configure(lab, "{scrach: /tmp}", "* || check_fs_free /tmp 1.5G" + CHECKS)
    (lab.etc / "sick-n1").touch()
    assert lab.run(f"srun -w n1 touch {lab.etc}/out/started").returncode != 0
    assert node_state(lab, "n1")[1].startswith("Steward: check_file_test")
    assert not (lab.etc / "out/started").exists()


def test_the_checks_run_again_after_the_job(lab):
    configure(lab, checks=f"* || check_file_test -! -e {lab.etc}/out/broken")
    assert lab.run(f"srun -w n3 touch {lab.etc}/out/broken").returncode == 0
    until(lambda: node_state(lab, "n3")[0] == "drain")
    await_empty_queue(lab)
    assert node_state(lab, "n3")[1].startswith("Steward: check_file_test")


@pytest.mark.version_sensitive
def test_a_healthy_node_does_not_call_the_controller(lab):
    pbs = str(slurm_release() >= (23, 2)).lower()
    configure(lab, f"{{scratch: [ETC/scratch/%j], pbs_environment: {pbs}}}")
    lab.admin("sdiag --reset")
    marker = lab.etc / "out/ran"
    lab.succeed(f"sbatch -N2 -o /dev/null --wrap 'touch {marker}'")
    until(lambda: marker.exists() and not list((lab.directory / "run/steward/jobs").glob("*/*")))
    assert not re.search("REQUEST_(NODE_INFO|JOB_INFO|UPDATE_NODE)", lab.admin("sdiag"))


@pytest.mark.version_sensitive
def test_scratch_is_private_and_is_removed_after_the_job(lab):
    configure(lab, "scratch: [ETC/scratch/%N/%j, ETC/scratch/%u/job-%j]")
    job = batch(lab, "-N2", 'srun -l sh -c \'echo $TMPDIR; touch $TMPDIR/file\' | sort; '
                'stat -c "%a %u:%g" $(echo $STEWARD_SCRATCH | tr : " "); '
                'echo 700 $(id -u):$(id -g)')
    first, second, *modes = output_of(lab, job).splitlines()
    assert [first, second] == [f"{n}: {lab.etc}/scratch/n{n + 1}/{job.id}" for n in (0, 1)]
    assert len(modes) == 3 and len(set(modes)) == 1
    await_empty_queue(lab)
    assert not list((lab.etc / "scratch").glob(f"*/*{job.id}"))


def test_a_requeued_job_starts_with_empty_scratch(lab):
    configure(lab, "scratch: [ETC/scratch/%j]")
    job = batch(lab, "--open-mode=append",
                'ls $TMPDIR; touch $TMPDIR/old; echo run; [ "$SLURM_RESTART_COUNT" ] || sleep 100')
    until(lambda: (lab.etc / f"scratch/{job.id}/old").exists())
    lab.admin(f"scontrol requeue {job.id}")
    lines = output_of(lab, job).splitlines()
    assert lines.count("run") == 2 and "old" not in lines


@pytest.mark.version_sensitive
def test_a_failed_jobs_scratch_can_be_kept(lab):
    configure(lab, "{scratch: [ETC/scratch/%j], keep_failed: 3s}")
    good, bad = (batch(lab, "-w n1", f"touch $TMPDIR/core; exit {code}") for code in (0, 3))
    await_empty_queue(lab)
    assert not (lab.etc / "scratch" / good.id).exists()
    kept = lab.etc / "scratch" / bad.id
    assert (kept / "core").exists()
    until(lambda: lab.admin("steward health --node n1") and not kept.exists())


def test_scratch_is_kept_after_a_timeout_but_not_after_a_cancellation(lab):
    configure(lab, "{scratch: [ETC/scratch/%j], keep_failed: 1s}")
    late, cancelled = (batch(lab, "-w n1 -t 10", "touch $TMPDIR/state; sleep 600") for _ in "ab")
    until(lambda: len(list(lab.etc.glob("scratch/*/state"))) == 2)
    lab.admin(f"scancel {cancelled.id}")
    lab.admin(f"scontrol update JobId={late.id} TimeLimit=-10")
    await_empty_queue(lab)
    assert [path.parent.name for path in lab.etc.glob("scratch/*/state")] == [late.id]
    kept = lab.etc / "scratch" / late.id
    until(lambda: lab.admin("steward health --node n1") and not kept.exists())


def test_a_step_keeps_its_scripts_tmpdir_but_a_new_job_inherits_nothing(lab):
    configure(lab, "{scratch: [ETC/scratch/%j], pbs_environment: true}")
    job = batch(lab, "-t 5", f"export TMPDIR={lab.etc}/out; srun printenv TMPDIR; "
                f"sbatch -Q -o {lab.etc}/out/%j --wrap 'echo $TMPDIR ${{PBS_WALLTIME-none}}'")
    assert output_of(lab, job) == f"{lab.etc}/out\n"
    child = Job(lab, str(int(job.id) + 1))
    assert output_of(lab, child) == f"{lab.etc}/scratch/{child.id} none\n"


def test_a_node_with_no_scratch_takes_no_job(lab):
    configure(lab, "scratch: [ETC/unmounted/%j]")
    assert lab.run("srun -w n1 true").returncode != 0
    lab.admin("steward health --node n1")
    assert node_state(lab, "n1") == (
        "drain", f"Steward prolog: cannot open {lab.etc}/unmounted: No such file or directory")


@pytest.mark.version_sensitive
def test_the_pbs_variables(lab):
    configure(lab, "pbs_environment: true")
    name = "a b;$(x)"
    job = batch(lab, f"-N2 -n3 -c2 -t7 -a 4 -A physics -J {shlex.quote(name)}",
                "env | grep ^PBS_; echo HOSTS=$(cat $PBS_NODEFILE); echo DIR=$PWD; PATH=/x:$PATH; "
                "echo STEP=$(srun sh -c 'echo $PBS_NODENUM/$PBS_TASKNUM/$(wc -l <$PBS_NODEFILE)'"
                " | sort); echo OPATH=$(srun -N1 -n1 printenv PBS_O_PATH)")
    job.id, array = f"{job.id}_4", job.id
    until(lambda: job["JobState"] == "COMPLETED")
    seen = dict(line.split("=", 1) for line in (lab.etc / "out" / array).read_text().splitlines())
    expected = {
        "PBS_JOBID": array, "PBS_ARRAY_ID": array, "PBS_ARRAYID": "4", "PBS_ARRAY_INDEX": "4",
        "PBS_JOBNAME": name, "PBS_QUEUE": "normal", "PBS_ACCOUNT": "physics", "PBS_NP": "6",
        "PBS_NUM_NODES": "2", "PBS_NUM_PPN": "4", "PBS_WALLTIME": "420", "PBS_TASKNUM": "1",
        "PBS_O_WORKDIR": seen["DIR"], "PBS_JOBDIR": seen["DIR"], "PBS_O_PATH": seen["OPATH"],
        "HOSTS": "n1 n1 n1 n1 n2 n2", "STEP": "0/1/6 0/2/6 1/3/6"}
    assert {key: seen.get(key) for key in expected} == expected
    assert "PBS_ENVIRONMENT" not in seen


def test_the_pbs_variables_are_set_although_the_controller_hangs_during_the_prolog(lab):
    controller = (lab.directory / "run/slurmctld.pid").read_text().strip()
    configure(lab, "pbs_environment: true",
              checks="* || cd {etc}/out; touch began; until [ -e go ]; do sleep 0.1; done")
    job = batch(lab, "-w n1 -t 7", "echo $PBS_WALLTIME $(cat $PBS_NODEFILE)")
    until((lab.etc / "out/began").exists)
    lab.admin(f"kill -STOP {controller}")
    try:
        (lab.etc / "out/go").touch()
        # Later releases of Slurm give the prolog all that it needs.
        expected = "waits for its PBS_* variables" if slurm_release() < (23, 2) else ""
        until(lambda: expected in slurmd_log(lab, "n1"))
    finally:
        configure(lab, "pbs_environment: true")  # So that the epilog does not wait.
        lab.admin(f"kill -CONT {controller}")
    assert output_of(lab, job) == "420 n1\n"


def test_the_sites_commands_get_their_arguments_unchanged(lab):
    lab.write("note", f'#!/bin/sh\necho "$1 $SLURM_JOB_ID $(ls $STEWARD_SCRATCH)$TMPDIR" '
                      f'>>{lab.etc}/out/notes\n')
    (lab.etc / "note").chmod(0o755)
    configure(lab, """
        scratch: [ETC/scratch/%j]
        on_start: [./note, "$(id); *"]
        on_end:
          - {run: [./note, end], timeout: 20s}
    """)
    job = batch(lab, "", "touch $TMPDIR/result")
    await_empty_queue(lab)
    assert (lab.etc / "out/notes").read_text() == f"$(id); * {job.id} \nend {job.id} result\n"


@pytest.mark.parametrize("key, runs, reason", [
    ("on_start", False, "Steward prolog: sleep did not finish within 200 ms"),
    ("on_end", True, "Steward epilog: sleep did not finish within 200 ms")])
def test_a_command_that_hangs_drains_the_node(lab, key, runs, reason):
    configure(lab, f"{{scratch: [ETC/scratch/%j], {key}: [{{run: [sleep, 99], timeout: 200ms}}]}}")
    assert (lab.run("srun -w n2 true").returncode == 0) == runs
    await_empty_queue(lab)
    assert node_state(lab, "n2") == ("drain", reason)
    assert not list((lab.etc / "scratch").glob("[0-9]*"))


@pytest.mark.version_sensitive
def test_the_plugin_links_only_system_libraries_and_exports_only_entry_points():
    plugin = BUILD / "lib/slurm/spank_steward.so"
    needed = re.findall(r"NEEDED.*\[(lib[a-z+_]+|ld)", execute("readelf", "-d", plugin).stdout)
    assert "libc" in needed and set(needed) <= {"libc", "libstdc++", "libgcc_s", "libm", "ld"}
    exported = execute("nm", "-D", "--defined-only", "-j", plugin).stdout.split()
    assert all(re.match("(spank_)?plugin_|slurm_spank_|steward_adopt$", name) for name in exported)
