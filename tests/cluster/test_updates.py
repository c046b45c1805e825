"""scontrol update, by ordinary users."""
import subprocess

import pytest

from lab import STEWARD, Job, slurm_release, until

pytestmark = [pytest.mark.several_users, pytest.mark.version_sensitive]

SLURM_CONF = """
    PartitionName=gpu2
    PartitionName=with-sharp
    PartitionName=sharp2
"""

RULES = """
    - use: require_account
    - {use: require_gpu, when: {partition: gpu*}}
    - use: restrict_interactive
    - {use: gpu_features, sharp_partitions: '*sharp*'}
    - use: enrich_comments
    - {use: add_partitions, when: {partition: express}, partitions: [normal]}
"""


@pytest.fixture(scope="module", autouse=True)
def old_job(lab):
    """A job from before the rules, which breaks most of them."""
    job = lab.submit("-p gpu,debug -t 60 --network=sharp")
    lab.policy(RULES, interactive_partitions="interactive = -\ndebug = 10\nDEFAULT = 20\n")
    return job


def test_the_reason_reaches_the_user_where_slurm_can_carry_it(lab):
    job = lab.submit("-A a -p cpu")
    assert "rule require_gpu rejected update" in job.refuse_update("Partition=gpu")
    assert ("Add Gres=gpu:1" in job.output) == (slurm_release() >= (23, 2))
    assert job["Partition"] == "cpu"


def test_the_whole_resulting_job_is_judged(lab):
    job = lab.submit("-A a -p cpu")
    job.update("Partition=gpu Gres=gpu:1")
    job.update("Partition=gpu2")
    for taking_it_away in ("Gres=gpu:0", "Gres=", "TresPerNode=gpu:1"):
        assert "require_gpu" in job.refuse_update(taking_it_away)
    assert "require_account" in job.refuse_update("Account=")


def test_a_gpu_that_slurm_would_ignore_does_not_count(lab):
    assert "require_gpu" in lab.submit("-A a -p cpu").refuse_update(
        "Partition=gpu TresPerNode=gpu:1")


def test_time_cannot_be_raised_past_the_cap(lab):
    job = lab.submit("-A a -p debug -t 5")
    job.update("TimeLimit=10")
    for longer in ("TimeLimit=11", "TimeLimit+=1", "TimeLimit=UNLIMITED"):
        assert "restrict_interactive" in job.refuse_update(longer)
    assert "names no partition" in lab.submit("-A a -t 5").refuse_update("TimeLimit=21")


def test_a_limit_of_zero_excuses_nothing(lab):
    job = lab.submit("-A a -t 5")
    lab.run(f"scontrol update JobId={job.id} TimeLimit=0")
    assert "restrict_interactive" in job.refuse_update("TimeLimit=600")


def test_naming_the_default_partition_lifts_its_default_cap(lab):
    lab.submit("-A a -t 5").update("TimeLimit=600 Partition=normal")


def test_a_job_with_no_limit_is_judged_by_what_backfill_would_give_it(lab):
    assert "at most 10 minutes" in lab.refuse("-A a -p cpu,debug")
    assert "restrict_interactive" in lab.submit("-A a -p cpu").refuse_update("Partition=debug")


def test_a_long_job_may_move_in_only_if_it_shrinks(lab):
    job = lab.submit("-A a -p cpu -t 60")
    assert "restrict_interactive" in job.refuse_update("Partition=debug")
    job.update("Partition=debug TimeLimit=10")


@pytest.mark.parametrize("submitted, changes", [
    ("", "Partition=gpu Gres=gpu:1 Nice=-1"),
    ("", "Partition=gpu Gres=gpu:1 Features=nosuch"),
    ("", "Partition=gpu Gres=gpu:1 Contiguous=yes"),
    ("", "Partition=gpu Gres=gpu:1 NumNodes=0"),
    ("-t 60 --time-min=30", "Partition=debug TimeLimit=10"),
])
def test_an_update_made_to_fail_halfway_is_refused(lab, submitted, changes):
    job = lab.submit(f"-A a -p cpu {submitted}")
    assert "separate commands" in job.refuse_update(changes)
    assert job["Partition"] == "cpu"


def test_an_old_job_can_be_held_renamed_and_shortened(lab, old_job):
    lab.succeed(f"scontrol hold {old_job.id}")
    old_job.update("Name=renamed")
    old_job.update("TimeLimit=30")
    assert (old_job["JobName"], old_job["TimeLimit"]) == ("renamed", "00:30:00")
    assert "restrict_interactive" in old_job.refuse_update("TimeLimit=31")
    assert "require_gpu" in old_job.refuse_update("Partition=gpu2")


def test_a_sharp_job_moves_only_between_sharp_partitions(lab):
    job = lab.submit("-A a -p with-sharp --network=sharp")
    comment = job["AdminComment"]
    assert "SHARP cannot be used in partition cpu" in job.refuse_update("Partition=cpu")
    job.update("Name=again Dependency=singleton")
    assert job["AdminComment"] == comment
    job.update("Partition=sharp2")


def test_mig_stays_on_one_node(lab):
    assert "mig=on" in lab.submit("-A a -p cpu -C mig=on").refuse_update("NumNodes=2")
    assert "mig=on" in lab.submit("-A a -p cpu -N2").refuse_update("Features=mig=on")
    job = lab.submit("-A a -p cpu -n4")
    job.update("Features=mig=on")
    assert (job["Features"], job.nodes()) == ("mig=on&gsp=off", "1")


def test_a_partition_is_added_once(lab):
    job = lab.submit("-A a -p cpu -t 5")
    for _ in range(2):
        job.update("Partition=express")
        assert sorted(job["Partition"].split(",")) == ["express", "normal"]


def test_a_waiting_srun_is_interactive_and_errno_is_left_alone(lab):
    # The job has no environment file, so reading it sets errno, which Slurm mistakes for a result.
    with subprocess.Popen([STEWARD, "lab", "run", "--dir", lab.directory, "--user", "student",
                           "srun", "-Q", "-H", "-A", "a", "-p", "cpu", "-J", "waiting", "true"]):
        job = Job(lab, until(lambda: lab.admin("squeue -h -n waiting -o %i").strip()))
        try:
            job.update("Partition=interactive")
        finally:
            lab.admin(f"scancel {job.id}")


def test_every_record_of_an_array_or_heterogeneous_job_is_judged(lab):
    array = lab.submit("-A a -p cpu --array=1-3")
    Job(lab, f"{array.id}_1").update("Gres=gpu:1")
    assert "require_gpu" in array.refuse_update("Partition=gpu")
    assert Job(lab, f"{array.id}_2")["Partition"] == "cpu"
    components = lab.submit("-A a -p cpu : -A a -p cpu")
    assert "interactive work" in Job(lab, f"{components.id}+1").refuse_update(
        "Partition=interactive")


def test_root_passes(lab):
    job = lab.submit("-A a -p cpu")
    job.update("Partition=gpu", user=None)
    assert job["Partition"] == "gpu"
