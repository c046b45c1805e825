"""Real sbatch, srun and salloc calls against the rules that judge."""
import pytest

SLURM_CONF = """
    PartitionName=gpu-cpux
    PartitionName=inter DefaultTime=5
    PartitionName=long DefaultTime=600
    PartitionName=open MaxTime=UNLIMITED
    PartitionName=hidden Hidden=YES
    PartitionName=old State=DRAIN Alternate=gpu
"""


@pytest.fixture(scope="module", autouse=True)
def policy(lab):
    lab.policy("""
        - use: require_account
        - use: require_gpu
          when: {partition: [gpu*, hidden, new*]}
        - use: restrict_interactive
    """, interactive_partitions="interactive = -\ninter = 10\nopen = 10\nDEFAULT = 20\n")


def test_a_rejection_says_what_to_type_and_is_logged_by_rule(lab):
    output = lab.refuse("-p cpu -J forgetful")
    assert "--account=NAME" in output and "sacctmgr" in output
    assert "Invalid account" in output
    assert "steward: rule require_account rejected job 'forgetful'" in lab.log()


@pytest.mark.parametrize("options", [
    "--gres=gpu", "--gres=gpu:2", "--gres=gpu:a100:2", "--gpus=1", "--gpus=a100:2",
    "--gpus-per-node=2", "--gpus-per-task=1 -n1 -c2", "--gpus-per-socket=1 --sockets-per-node=1",
    "--ntasks-per-gpu=2 -n4", "--gres=shard:1",
])
@pytest.mark.version_sensitive
def test_every_way_to_ask_for_a_gpu_gets_in(lab, options):
    lab.submit(f"-A a -p gpu {options}")


@pytest.mark.parametrize("options", [
    "-p gpu", "-p cpu,gpu", "-p gpu-cpux", "-p gpu,", "-p hidden", "-p old",
    "-p gpu --gres=gpu:a100:0", "-p gpu --gpus=a100:0", "-p gpu --gres=gpu:00",
    "-p gpu --gres=gpu:k", "-p gpu --gres=none", "-p gpu --array=1-3", "-p gpu --test-only",
    "-p cpu : -A a -p gpu",
])
def test_a_gpu_job_without_a_gpu_is_always_refused(lab, options):
    assert "is for GPU jobs. Add --gpus=1" in lab.refuse(f"-A a {options}")


def test_an_accepted_job_runs_with_its_gpus(lab):
    output = lab.succeed("srun -Q -A a -p gpu --gpus=4 -N1 printenv CUDA_VISIBLE_DEVICES")
    assert output.splitlines()[-1] == "0,1,2,3"


def test_a_reservation_chooses_the_partition(lab):
    lab.admin("scontrol create reservation ReservationName=course StartTime=now+1day Duration=60 "
              f"Nodes=n4 PartitionName=gpu Users={lab.succeed('id -un')}")
    assert "Partition gpu is for GPU jobs" in lab.refuse("-A a -t5 --reservation=course")
    assert lab.submit("-A a -t5 --reservation=course --gpus=1")["Partition"] == "gpu"


def test_only_batch_jobs_are_kept_out_of_interactive_partitions(lab):
    assert "Use srun or salloc" in lab.refuse("-A a -p interactive")
    lab.succeed("srun -A a -p interactive true")
    lab.succeed("salloc -A a -p interactive true")


@pytest.mark.version_sensitive
def test_components_are_of_the_kind_of_the_first(lab):
    assert "Use srun or salloc" in lab.refuse("-A a -p cpu : -A a -p interactive")
    assert "Use srun or salloc" in lab.refuse("--test-only -A a -p cpu : -A a -p interactive")
    # It gets past restrict_interactive in its second component, and no further than its third.
    output = lab.run("salloc -A a -p cpu : -A a -p interactive : -A a -p gpu true").stdout
    assert "2: Partition gpu is for GPU jobs" in output


@pytest.mark.parametrize("options", [
    "-p inter -t 11", "-p inter -t 0", "-p inter -t 60 --time-min=5", "-p open", "-p long,inter",
])
def test_batch_time_is_capped(lab, options):
    assert "at most 10 minutes. Use --time=10" in lab.refuse(f"-A a {options}")


def test_a_default_time_that_fits_is_enough(lab):
    assert lab.submit("-A a -p inter")["TimeLimit"] == "00:05:00"


def test_the_default_entry_is_for_jobs_that_name_no_partition(lab):
    assert "names no partition" in lab.refuse("-A a -t 21")
    lab.submit("-A a -t 21 -p normal")


def test_an_unknown_partition_gets_slurms_own_error(lab):
    assert "Invalid partition name" in lab.refuse("-A a -p nosuch")


def test_a_partition_is_judged_from_the_moment_that_it_exists(lab):
    # Several changes within one second share one of Slurm's time stamps.
    output = lab.run("bash -c", """for i in 1 2 3 4 5; do
        scontrol create PartitionName=new$i Nodes=n1
        sbatch -H -A a -p new$i --wrap true
        scontrol update PartitionName=new$i Default=YES
        sbatch -H -A a -t1 --wrap true
        scontrol update PartitionName=normal Default=YES
    done""", user=None).stdout
    assert "Submitted" not in output
    assert output.count("is for GPU jobs") == 10
    lab.submit("-A a -t1")


def test_an_oversized_field_is_refused_at_a_stated_limit(lab):
    assert "name is over the limit of 1024 bytes" in lab.refuse("-A a -p cpu -J", "x" * 100_000)
