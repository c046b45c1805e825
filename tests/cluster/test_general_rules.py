"""limit, default, route, deny and maintenance, against what Slurm really allocates."""
import re

import pytest

LAB_OPTIONS = ["--nodes", "3"]
SLURM_CONF = "PartitionName=small Nodes=n1"


def allocated(lab, options):
    """A job's CPUs, MiB and nodes, once it has them."""
    job = lab.succeed(f"salloc --no-shell {options}")
    job_id = re.search(r"Granted job allocation (\d+)", job)[1]
    shown = lab.admin(f"scontrol show job {job_id}")
    lab.admin(f"scancel {job_id}")
    cpus, memory, unit, nodes = re.findall(r"TRES=cpu=(\d+),mem=([\d.]+)(\w),node=(\d+)", shown)[-1]
    return int(cpus), float(memory) * {"M": 1, "G": 1024}[unit], int(nodes)


def test_defaults_are_a_nodes_share(lab):
    lab.policy("""
        - use: default
          set: {time: 2h, cpus_per_gpu: node, memory_per_gpu: node, memory_per_cpu: 50%}
    """)
    assert allocated(lab, "--gpus=2") == (4, 4000, 1)
    assert allocated(lab, "-n3") == (3, 1500, 1)
    assert allocated(lab, "--gpus=1 -c1 --mem=100") == (1, 100, 1)
    assert lab.submit()["TimeLimit"] == "02:00:00"
    assert lab.submit("-p express")["TimeLimit"] == "01:00:00"


@pytest.mark.parametrize("options", [
    "-n3 -c2 --mem=100", "-N2 --ntasks-per-node=3 --mem-per-cpu=100", "-n10 --mem=100",
    "--mincpus=5 --mem=100", "--gpus=2 --cpus-per-gpu=3 --mem-per-gpu=700", "-n2 --mem=0",
    "--exclusive --mem-per-cpu=10",
])
@pytest.mark.version_sensitive
def test_a_limit_counts_what_slurm_allocates(lab, options):
    lab.policy("""
        - {use: limit, mode: warn, max: {cpus: 0}}
        - {use: limit, mode: warn, max: {memory: 0}}
    """)
    cpus, memory = re.findall(r"this one has (\d+)", lab.submit(options).output)
    assert (int(cpus), int(memory)) == allocated(lab, options)[:2]


def test_a_new_partition_is_not_judged_without_its_nodes(lab):
    lab.policy("- {use: limit, max: {cpus_per_gpu: node}}")
    lab.admin("scontrol create PartitionName=fresh Nodes=n2")
    assert "at most 2 CPUs per GPU" in lab.refuse("-p fresh --gpus=1 -c3")


@pytest.mark.several_users
def test_updates_cannot_bypass_limits(lab):
    lab.policy("""
        - {use: limit, max: {cpus_per_gpu: node, memory: 2G, nodes: 1}}
        - {use: deny, when: {work_dir: /var}, message: Not there.}
    """)
    job = lab.submit("--gpus-per-node=2 -c4 --mem=1G")
    for changes in ("Gres=gpu:1", "CPUsPerTask=5", "NumCPUs=5", "MinCPUsNode=5", "NumTasks=2",
                    "MinMemoryNode=3000", "MinMemoryNode=0", "MinMemoryCPU=600", "NumNodes=2",
                    "WorkDir=/var/tmp"):
        job.refuse_update(changes)
    job.update("MinMemoryNode=2048 Name=fine")


@pytest.mark.several_users
@pytest.mark.version_sensitive
def test_an_update_cannot_hide_what_slurm_goes_on_allocating(lab):
    lab.policy("- {use: limit, when: {partition: cpu}, max: {gpus: 0}}")
    for options, changes in [("--gres=gpu:4", "Gres=gpu:0"), ("--gres=gpu:4", "Gres="),
                             ("--gres=gpu:4", "Gres=gpu:0 Partition=cpu"),
                             ("--gres=gpu:4", "Gres=gpu:a100:1")]:
        assert "Submit the job again" in lab.submit(options).refuse_update(changes)
    lab.submit("--gres=gpu:4").update("Gres=gpu:1")

    lab.policy("- {use: limit, max: {memory_per_gpu: node}}")
    job = lab.submit("--gpus=1 --mem-per-gpu=1G")
    job.refuse_update("MinMemoryNode=8000")
    job.refuse_update("MinMemoryCPU=4000")
    job.update("MinMemoryNode=2000")


@pytest.mark.several_users
def test_slurms_default_memory_counts_in_an_update(lab):
    lab.policy("- {use: limit, max: {memory: 2G}}")
    job = lab.submit("-n1")
    assert "this one has 4000M" in job.refuse_update("NumTasks=8")
    job.update("NumTasks=4")


def test_gpus_per_socket_count_for_each_socket_that_the_job_may_reach(lab):
    lab.policy("- {use: limit, max: {gpus: 2}}")
    options = "--gpus-per-socket=2 --sockets-per-node=1 -N1 -n1"
    assert "this one has 4" in lab.refuse(f"{options} -c8")
    lab.submit(options)


@pytest.mark.version_sensitive
def test_tasks_per_node_count_in_full_as_some_releases_allocate_them(lab):
    lab.policy("- {use: limit, mode: warn, max: {cpus: 4}}")
    options = "-n2 --ntasks-per-node=8"
    assert "this one has 8" in lab.submit(options).output
    assert allocated(lab, options)[0] <= 8


def test_a_task_is_not_split_between_nodes(lab):
    lab.policy("- {use: limit, max: {gpus: 2}}")
    assert "this one has 3" in lab.refuse("--gres=gpu:1 -n3 -c5")


def test_ways_of_asking_can_be_forbidden(lab):
    lab.policy("- {use: limit, forbid: [heterogeneous, ntasks_per_gpu], max: {nodes: 1}}")
    assert "cannot be heterogeneous" in lab.refuse("-N1 : -N1")
    assert "cannot use --ntasks-per-gpu" in lab.refuse("-n2 --ntasks-per-gpu=1")
    assert "at most 1 node, and" in lab.refuse("-N2")
    lab.submit("-n2 --gpus=2")


def test_jobs_are_routed(lab):
    lab.policy("""
        - {use: route, to: gpu, when: {gpus: {over: 0}}, message: Sent to gpu.}
        - {use: route, to: [express, cpu], when: {time: {at_most: 1h}}}
    """)
    job = lab.submit("--gres=gpu:a100:1 -t5")
    assert job["Partition"] == "gpu" and "Sent to gpu." in job.output
    assert set(lab.submit("-t60")["Partition"].split(",")) == {"express", "cpu"}
    assert lab.submit()["Partition"] == "normal"


def test_a_note_is_not_taken_for_the_reason_when_slurm_refuses(lab):
    lab.policy("- {use: route, to: cpu, message: Sent to cpu.}")
    assert "sbatch: note: Sent to cpu." in lab.submit().output
    refused = lab.refuse("--licenses=nosuch")
    assert "Invalid license" in refused and "error: Sent" not in refused


@pytest.mark.version_sensitive
def test_maintenance_is_announced_to_the_jobs_that_it_delays(lab):
    lab.policy("- use: maintenance")
    for name, more in [("works", "Nodes=n[1-2] Flags=maint"),
                       ("course", "Nodes=ALL Flags=overlap")]:
        lab.admin(f"scontrol create reservation ReservationName={name} Start=now+2hours "
                  f"Duration=60 Users=root {more}")
    assert "maintenance works" in lab.submit("-p small -t 3:00:00").output
    assert "maintenance" not in lab.submit("-p small -t 1:00:00").output
    assert "maintenance" not in lab.submit("-p cpu -t 3:00:00").output


def test_a_rule_can_set_a_reservation_without_a_decision_log(lab):
    lab.admin("scontrol create reservation ReservationName=forced Start=now+1day Duration=5 "
              f"Nodes=n3 PartitionName=gpu Users={lab.succeed('id -un')}")
    lab.policy("- {use: set, set: {reservation: forced}}", log="")
    assert lab.submit("-t5")["Partition"] == "gpu"
    lab.admin("scancel --reservation=forced")
