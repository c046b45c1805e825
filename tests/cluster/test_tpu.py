"""TPU sizing from a slurm-gcp configuration."""
import pytest

from lab import Job

SLURM_CONF = """
    NodeName=t[1-64] NodeAddr=127.0.0.1 NodeHostname=localhost Port=[9001-9064] State=DOWN
    PartitionName=DEFAULT Nodes=t[1-64]
    PartitionName=small
    PartitionName=pod
    PartitionName=cube
    PartitionName=both
    PartitionName=big
    PartitionName=uneven
    PartitionName=plain
"""

CONFIG = """
project: example
partitions:
  plain: {partition_nodeset: [c], partition_nodeset_tpu: []}
  small: {partition_nodeset_tpu: [single]}
  pod: {partition_nodeset_tpu: [typed]}
  cube: {partition_nodeset_tpu: [shaped]}
  both: {partition_nodeset_tpu: [typed, shaped]}
  big: {partition_nodeset_tpu: [large]}
  uneven: {partition_nodeset_tpu: [single, typed]}
nodeset_tpu:
  single: {node_type: v2-8, accelerator_config: {topology: '', version: ''}}
  typed: {node_type: v3-32, accelerator_config: {topology: '', version: ''}}
  shaped: {node_type: '', accelerator_config: {topology: 2x2x4, version: V4}}
  large: {node_type: null, accelerator_config: {topology: 4x4x4, version: V4}}
"""


@pytest.fixture(scope="module", autouse=True)
def policy(lab):
    lab.policy("- {use: tpu, file: config}", config=CONFIG)


def shape(job):
    return job.nodes(), (job["Switches"] or "0").split("@")[0]


@pytest.mark.parametrize("options, nodes, switches", [
    ("-p plain -N 2-5", "2-5", "0"),
    ("-p cpu -N 2", "2", "0"),
    ("-p small -N 1-3", "1-3", "0"),
    ("-p pod", "4", "1"),
    ("-p pod -N 3", "12", "3"),
    ("-p pod -N 3 --switches=1", "12", "3"),
    ("-p big -N 2", "32", "2"),
    ("-p both", "4", "1"),
    ("-p pod,cube", "4", "1"),
    ("-p pod,pod", "4", "1"),
    ("-p pod,", "4", "1"),
])
def test_node_counts_mean_tpus(lab, options, nodes, switches):
    assert shape(lab.submit(options)) == (nodes, switches)


def test_tasks_are_not_scaled(lab):
    job = lab.submit("-p pod -n 32")
    assert (shape(job), job["NumTasks"]) == (("4", "1"), "32")


def test_the_default_partition_counts(lab):
    lab.admin("scontrol update PartitionName=pod Default=YES")
    assert shape(lab.submit("-N 2")) == ("8", "2")


def test_each_component_is_sized_alone(lab):
    job = lab.submit("-p pod -N 2 : -p big")
    assert [Job(lab, f"{job.id}+{n}").nodes() for n in (0, 1)] == ["8", "16"]


@pytest.mark.parametrize("options, reason", [
    ("-p pod -N 1-2", "must be equal"),
    ("-p pod -N 0", "does not make whole TPUs"),
    ("-p big -N 2000000000", "too large"),
    ("-p uneven", "differ in size"),
    ("-p uneven,nosuch", "differ in size"),
    ("-p pod,big", "pod,big do not have TPUs of one size"),
    ("-p plain,pod", "Choose one"),
    ("-p plain,small", "Choose one"),
    ("-p nosuch", "invalid partition specified: nosuch"),
    ("-p 'pod;$(id)'", "invalid partition specified: pod;$(id)"),
])
def test_refusals(lab, options, reason):
    assert reason in lab.refuse(options)


@pytest.mark.several_users
def test_updates_count_tpus_and_never_scale_twice(lab):
    job = lab.submit("-p pod -N 2")
    for changes, expected in [
        ("Name=same", ("8", "2")),
        ("NumNodes=3", ("12", "3")),
        ("Switches=1", ("12", "3")),
        ("Partition=cube", ("12", "3")),
        ("Partition=big", ("48", "3")),
        ("Partition=pod NumNodes=1", ("4", "1")),
        ("Partition=plain", ("1", "0")),
        ("Partition=pod", ("4", "1")),
    ]:
        job.update(changes)
        assert shape(job) == expected, changes
    assert "must be equal" in job.refuse_update("NumNodes=1-2")
    assert "one size" in job.refuse_update("Partition=pod,plain")


@pytest.mark.several_users
def test_a_job_that_moves_in_waits_for_its_switches_like_a_new_one(lab):
    job = lab.submit("-p plain")
    job.update("Partition=pod")
    assert job["Switches"] == lab.submit("-p pod")["Switches"] == "1@00:05:00"


@pytest.mark.several_users
@pytest.mark.version_sensitive
def test_an_update_of_many_records_scales_each_once(lab):
    array = lab.submit("-p pod --array=1-3")
    tasks = [Job(lab, f"{array.id}_{n}") for n in (1, 2, 3)]
    tasks[0].update("NumNodes=3")
    tasks[1].update("NumNodes=1")
    array.update("Partition=big")
    assert [task.nodes() for task in tasks] == ["48", "16", "16"]
