"""limit_user on a real controller."""
import json
import re

import pytest

from lab import Job, Lab, until

pytestmark = [pytest.mark.several_users, pytest.mark.version_sensitive]

LAB_OPTIONS = ["--nodes", "2"]


@pytest.fixture(autouse=True)
def empty_queue(lab):
    lab.admin("scancel --user=student")
    until(lambda: not lab.admin("squeue -h --user=student"))


def allocate(lab, options=""):
    output = lab.succeed(f"salloc --no-shell --mem=10 {options}")
    return Job(lab, re.search(r"Granted job allocation (\d+)", output)[1])


def test_interactive_jobs_are_counted_until_they_end(lab):
    first = allocate(lab)
    lab.policy("- {use: limit_user, when: {kind: interactive}, max: {jobs: 2}}")
    allocate(lab)
    assert "at most 2 jobs" in lab.run("srun --mem=10 true").stdout
    lab.submit()
    lab.succeed("srun --mem=10 true", user="postdoc")
    lab.succeed(f"scancel {first.id}")
    for _ in range(3):
        lab.succeed("srun --mem=10 true")


def test_a_burst_gets_exactly_the_limit(lab):
    lab.policy("- {use: limit_user, max: {jobs: 7}}")
    for _ in range(3):
        lab.succeed("bash -c", "for i in {1..60}; do sbatch -H --wrap true & done; wait")
        assert len(lab.admin("squeue -h --user=student").splitlines()) == 7
        lab.admin("scancel --user=student")


def test_a_job_that_slurm_has_not_created_yet_counts(lab):
    lab.policy("- {use: limit_user, max: {jobs: 2}}")
    assert "you would have 3" in lab.refuse(": -n1 : -n1")
    lab.submit(": -n1")
    lab.refuse()


def test_a_request_that_slurm_refuses_takes_no_place(lab):
    lab.policy("- {use: limit_user, max: {jobs: 1}}")
    for options in ("-w nowhere", "-C nothing", "--dependency=never", "-L nothing"):
        assert "Each user" not in lab.refuse(options)
    lab.succeed("sbatch --test-only --wrap true")
    lab.submit()
    assert "Each user" in lab.refuse()


def test_updates_move_jobs_in_and_out(lab):
    lab.policy("- {use: limit_user, when: {partition: gpu}, max: {gpus: 4}}")
    inside, outside = lab.submit("-p gpu --gres=gpu:3"), lab.submit("-p cpu --gres=gpu:2")
    assert "you would have 5" in outside.refuse_update("Partition=gpu")
    inside.update("Gres=gpu:4")
    inside.refuse_update("NumNodes=2")
    inside.update("Partition=cpu")
    outside.update("Partition=gpu")
    inside.update("Partition=gpu", user=None)
    assert "you would have 7" in lab.refuse("-p gpu --gpus=1")
    inside.update("Name=over-the-limit")


def test_each_task_of_an_array_counts_while_it_waits_or_runs(lab):
    lab.policy("- {use: limit_user, when: {partition: cpu}, max: {jobs: 5}}")
    assert "Ask for less" in lab.refuse("-p cpu --array=1-6")
    lab.submit("-p gpu --array=1-6").refuse_update("Partition=cpu")
    array = lab.succeed("sbatch --parsable -p cpu --mem=10 --array=1-5%2 -o /dev/null --wrap",
                        "sleep 600").strip()
    until(lambda: len(lab.admin("squeue -h -t running").splitlines()) == 2)
    assert "you would have 6" in lab.refuse("-p cpu")
    lab.succeed(f"scancel {array}_1 {array}_5")
    lab.submit("-p cpu --array=1-2")
    assert "you would have 6" in lab.refuse("-p cpu")


def test_a_running_job_counts_with_what_it_has(lab):
    lab.policy("- {use: limit_user, max: {cpus: 10, memory: 1G, gpus: 6, nodes: 3}}")
    allocate(lab, "--exclusive")
    assert re.search(r"10 CPUs.* 11\.", lab.refuse("-c3 --mem=10"))
    assert "of memory" in lab.refuse("--mem=1020")
    lab.policy("- {use: limit_user, max: {gpus: 6}}")
    assert lab.submit("-n2 --gres=gpu:2 --mem=10").nodes() == "1"
    assert "GPUs" in lab.refuse("--gpus=1 --mem=10")


def test_explain_and_replay_know_the_users_other_jobs(lab):
    lab.policy("- {use: limit_user, max: {jobs: 2}}", log="counted.jsonl")
    lab.submit()
    lab.submit()
    lab.refuse()
    assert "you would have 3" in lab.run("steward explain -- sbatch --wrap true").stdout
    lab.succeed("steward explain --other-job 'srun true' -- sbatch --wrap true")
    until(lambda: len(lab.decisions("counted.jsonl")) == 3)

    def replay(rule):
        lab.write("new.yaml", f"policy: {{rules: [{{use: limit_user, {rule}}}]}}")
        return json.loads(lab.admin("steward replay counted.jsonl --config new.yaml --json"))
    report = replay("max: {jobs: 1}")
    assert (report["changed"], report["unfaithful"]) == (1, {})
    assert "other jobs" in str(replay("when: {kind: batch}, max: {jobs: 1}")["unfaithful"])


def test_counts_survive_a_reconfigure_a_restart_and_a_failover():
    config = "policy: {rules: [{use: limit_user, max: {jobs: 2}}]}"
    with Lab("--nodes", "1", config=config, backup_config=config) as lab:
        lab.submit()
        for event in (lambda: lab.admin("scontrol reconfigure"), lab.restart, lab.take_over):
            event()
            job = lab.submit()
            assert "you would have 3" in lab.refuse()
            lab.succeed(f"scancel {job.id}")
        lab.submit()
        lab.hand_back()
        assert "you would have 3" in lab.refuse()
