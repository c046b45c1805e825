"""What Slurm really allocates never exceeds a limit or what was priced.

The requests and the settings of the partitions are random.
STEWARD_CASES and STEWARD_SEED choose more cases, or other ones.
"""
import json
import os
import random
import re

import pytest

from lab import Lab, slurm_release, until

pytestmark = pytest.mark.version_sensitive

CASES = int(os.environ.get("STEWARD_CASES", 60))
SEED = int(os.environ.get("STEWARD_SEED", 2026))
STEP = 250  # MiB between one memory limit and the next.
SETTINGS = [
    ["DefMemPerCPU=250", "DefMemPerNode=1500", "DefMemPerGPU=750"],
    ["MaxMemPerCPU=500"], ["DefCpuPerGPU=2"], ["MinNodes=2"], ["OverSubscribe=EXCLUSIVE"],
    ["SelectTypeParameters=CR_Socket_Memory"],
]
OPTIONS = [
    (.6, ["-n1", "-n2", "-n3", "-n4", "-n7"]),
    (.4, ["-N1", "-N2", "-N3", "-N1-3"]),
    (.4, ["-c2", "-c3", "--cpus-per-gpu=2", "--mincpus=3"]),
    (.2, ["--ntasks-per-node=1", "--ntasks-per-node=3", "--ntasks-per-core=1",
          "--ntasks-per-gpu=1", "--ntasks-per-gpu=2"]),
    (.5, ["--gres=gpu:1", "--gres=gpu:3", "--gpus=1", "--gpus=3", "--gpus-per-task=1",
          "--gpus-per-socket=1 --sockets-per-node=1", "--gres=gpu:4 --gres-flags=enforce-binding"]),
    (.6, ["--mem=750", "--mem=2000", "--mem=0", "--mem-per-cpu=250", "--mem-per-cpu=1000",
          "--mem-per-gpu=1000"]),
    (.4, ["--spread-job"]),
    (.2, ["--exclusive", "--overcommit", "--threads-per-core=1", "-w n[1-2]", "-m cyclic"]),
]
UPDATES = ["NumNodes=2-2", "NumNodes=3", "NumTasks=4", "CPUsPerTask=2", "NumCPUs=6", "Gres=gpu:2",
           "MinMemoryNode=1500", "MinMemoryCPU=750", "MinCPUsNode=3", "TasksPerNode=2",
           "Partition={other}", "Partition={other}"]
# With these weights, the cost of a minute spells out the CPUs, GPUs and MiB that were priced.
BUDGET = {"version": 1, "time": 1, "recent_since": 1, "currency": "EUR", "combine": "sum",
          "elsewhere": {"price": "60", "weights": "CPU=100000000,GRES/gpu=1000000,Mem=1"},
          "partitions": {}, "usage_factors": {}, "accounts": {}}


def random_settings(chance):
    return " ".join(chance.choice(each) for each in SETTINGS if chance.random() < .3)


PARTITIONS = {f"p{n}": f"Nodes={nodes} {random_settings(random.Random(SEED + n))}"
              for n, nodes in enumerate(["n[1-4]", "n[1-2]", "n[3-4]"] * 5)}


@pytest.fixture(scope="module")
def lab():
    """n3 and n4 have two threads on each core."""
    lines = "".join(f"PartitionName={name} {rest}\n" for name, rest in PARTITIONS.items())
    with Lab(slurm_conf=lines) as lab:
        conf = lab.directory / "etc" / "slurm.conf"
        text, count = re.subn(r"(?m)^(NodeName=n[34] )", r"\1ThreadsPerCore=2 ", conf.read_text())
        assert count == 2
        conf.write_text(text)
        lab.restart()
        until(lambda: lab.admin("sinfo -h -p normal -o %T").split() == ["idle"])
        # An account such as c4-g1-m2000 has those limits. `probe` only gets its sizes as warnings.
        rules = [f"- {{use: limit, when: {{account: '{pattern}'}}, max: {{{most}}}}}"
                 for pattern, most in [
                     *((f"c{n}-*", f"cpus: {n}") for n in range(1, 65)),
                     *((f"*-g{n}-*", f"gpus: {n}") for n in range(17)),
                     *((f"*-m{n}", f"memory: {n}") for n in range(STEP, 32001, STEP))]]
        rules += [f"- {{use: limit, when: {{account: probe}}, mode: warn, max: {{{name}: 0}}}}"
                  for name in ("cpus", "gpus", "memory")]
        lab.write("budget.json", json.dumps(BUDGET))
        config = "service: {state: .}\npolicy:\n rules:\n " + "\n ".join([*rules, "- use: budget"])
        lab.await_log("policy in force", lambda: lab.write("steward.yaml", config))
        yield lab


def mebibytes(number, unit):
    return round(float(number) * {"": 1, "M": 1, "G": 1024}[unit])


def allocated(lab, job_id):
    """Returns the CPUs, GPUs and MiB of all of a job's components, and cancels the job."""
    shown = lab.admin(f"bash -c 'scontrol -d show job {job_id}; scancel {job_id}'")
    until(lambda: not lab.admin("squeue -h"))
    lists = re.findall(r"TRES=cpu=(\d+)(?:,mem=([\d.]+)([MG]))?", re.sub(r"ReqTRES=\S*", "", shown))
    assert lists, shown
    return (sum(int(cpus) for cpus, _, _ in lists),
            sum(map(int, re.findall(r"JOB_GRES=gpu:(?:a100:)?(\d+)", shown))),
            sum(mebibytes(number or 0, unit) for _, number, unit in lists))


def try_to_allocate(lab, options):
    output = lab.run(f"salloc --no-shell --immediate=1 {options}").stdout
    granted = re.search(r"Granted job allocation (\d+)", output)
    return granted and allocated(lab, granted[1])


def tight_limits(lab, options, chance):
    """The lowest limits that accept the request, or twice those. None if there are none."""
    probed = lab.run(f"sbatch --test-only -A probe {options} --wrap true")
    if probed.returncode != 0:
        return None
    has = {noun: mebibytes(number, unit) for noun, number, unit in re.findall(
        r"at most 0G? (CPUs|GPUs|of memory), and this one has (\d+)([MG]?)", probed.stdout)}
    if has["CPUs"] > 64 or has.get("GPUs", 0) > 16 or has["of memory"] > 32000:
        return None
    factor = chance.choice([1, 1, 1, 2])
    return (min(has["CPUs"] * factor, 64), min(has.get("GPUs", 0) * factor, 16),
            min(-(-has["of memory"] * factor // STEP) * STEP, 32000))


def crashes_slurm(options):
    """slurmctld 24.11.5 dies in its topology plugin, also without Steward."""
    return ("--spread-job" in options and re.search("--gpus|--ntasks-per-gpu", options)
            and slurm_release() == (24, 11))


def priced(lab, options):
    output = lab.succeed(f"sbatch --test-only -t 1 {options} --wrap true")
    cost = int(re.search(r"may cost up to (\d+)", output)[1])
    return cost // 10**8, cost // 10**6 % 100, cost % 10**6


def random_requests(lab, chance, count):
    while count:
        partition = chance.choice(list(PARTITIONS))
        options = " ".join([f"-p {partition}", *(
            chance.choice(each) for likelihood, each in OPTIONS if chance.random() < likelihood)])
        if not crashes_slurm(options) and (limits := tight_limits(lab, options, chance)):
            count -= 1
            yield "-A c{}-g{}-m{} ".format(*limits) + options, limits, PARTITIONS[partition]


def is_within(allocation, limits):
    cpus, gpus, memory = allocation  # Slurm rounds the memory that it shows.
    return cpus <= limits[0] and gpus <= limits[1] and memory <= limits[2] + 10


def test_random_requests_get_no_more_than_their_limits_or_than_was_priced(lab):
    results = [(options, settings, allocation,
                is_within(allocation, limits) and is_within(allocation, priced(lab, options)))
               for options, limits, settings in random_requests(lab, random.Random(SEED), CASES)
               if (allocation := try_to_allocate(lab, options))]
    assert not [print(*each) for each in results if not each[-1]]
    assert len(results) > CASES * 0.7


def backfill_cycles(lab):
    return int(re.search(r"Backfilling stats.*?Total cycles: (\d+)", lab.admin("sdiag"), re.S)[1])


def release(lab, job):
    """What the job gets; None if it can never start."""
    lab.admin(f"scontrol release {job.id}")
    before = backfill_cycles(lab)

    def decided():
        # Without accounting, Slurm 23.11 gives this reason, and only backfill starts the job.
        waits = "" if backfill_cycles(lab) > before + 1 else "|InvalidAccount"
        return re.match(f"RUNNING|PENDING (?!None|JobHeld{waits})",
                        lab.admin(f"squeue -h -j {job.id} -o '%T %r'"))
    if until(decided)[0] == "RUNNING":
        return allocated(lab, job.id)
    lab.admin(f"scancel {job.id}")
    return None


def test_random_updates_get_no_more_than_their_limits(lab):
    chance, results = random.Random(SEED + 1), []
    for options, limits, settings in random_requests(lab, chance, CASES // 2):
        job = lab.submit(f"{options} -o /dev/null --wrap 'sleep 60'")
        tried = [each.format(other=chance.choice(list(PARTITIONS)))
                 for each in chance.sample(UPDATES, 3)]
        made = [each for each in tried
                if lab.run(f"scontrol update JobId={job.id} {each}").returncode == 0]
        if not made:
            lab.admin(f"scancel {job.id}")
        elif allocation := release(lab, job):
            others = [PARTITIONS[each[10:]] for each in made if each.startswith("Partition=")]
            results.append((options, settings, made, others, allocation,
                            is_within(allocation, limits)))
    assert not [print(*each) for each in results if not each[-1]]
    assert len(results) > CASES // 10


def test_a_job_that_could_spread_is_kept_within_the_limit(lab):
    options = "-A c4-g1-m1000 -n4 --gres=gpu:1 --mem=1000 --spread-job"
    assert try_to_allocate(lab, options) == (4, 1, 1000)


def test_the_components_of_a_heterogeneous_job_add_up(lab):
    part = "-A c4-g1-m8000 -N1 -c2 --mem=100"
    assert "this one has 6 with its other components" in lab.refuse(" : ".join([part] * 4))
    job = lab.submit(f"{part} : {part}")
    if lab.user:
        job.id += "+1"
        assert "with its other components" in job.refuse_update("CPUsPerTask=4")
    lab.admin(f"scancel {job.id.partition('+')[0]}")


@pytest.mark.several_users
def test_an_update_counts_the_gpus_of_ntasks_per_gpu(lab):
    job = lab.submit("-A c64-g1-m32000 --ntasks-per-gpu=1 -n1")
    assert "at most 1 GPU, and this one has 4" in job.refuse_update("NumNodes=4-4")
    lab.admin(f"scancel {job.id}")


def test_gpus_per_task_count_for_all_of_ntasks_per_node(lab):
    options = "-A c64-g4-m32000 -N2 -n4 --ntasks-per-node=3 --gpus-per-task=1"
    assert "at most 4 GPUs, and this one has 6" in lab.refuse(options)


def test_enforce_binding_without_a_task_count_may_take_the_whole_node(lab):
    options = "-A c4-g4-m32000 --gres=gpu:4 --gres-flags=enforce-binding"
    assert "at most 4 CPUs, and this one has 16" in lab.refuse(options)
    lab.admin(f"scancel {lab.submit(options + ' -n1').id}")


def test_whole_nodes_get_no_more_default_memory_than_was_priced(lab):
    lab.admin("scontrol create PartitionName=whole Nodes=n1 OverSubscribe=EXCLUSIVE "
              "DefMemPerCPU=100 JobDefaults=DefMemPerGPU=1500")
    for options in "-p whole", "-p whole --gpus=1":
        assert is_within(try_to_allocate(lab, options), priced(lab, options))


def test_threads_that_ntasks_per_core_leaves_idle_are_priced(lab):
    lab.admin("scontrol create PartitionName=threads Nodes=n3")
    for more in "--mincpus=3", "--gres=gpu:1 --cpus-per-gpu=2":
        options = f"-p threads -N1 --ntasks-per-core=1 {more}"
        assert is_within(try_to_allocate(lab, options), priced(lab, options))


def test_the_gpus_that_a_minimum_of_cpus_adds_to_gpus_per_task_count(lab):
    lab.admin("scontrol create PartitionName=capped Nodes=n1 MaxMemPerCPU=500")
    for more in "--mem=2000", "--mem=2000 -c2", "--mem=4000 --cpus-per-gpu=4":
        options = f"-p capped -n1 --gpus-per-task=1 {more}"
        assert try_to_allocate(lab, options)[1] == priced(lab, options)[1], more


def test_the_cpus_of_enforce_binding_on_added_nodes_count(lab):
    lab.admin("scontrol create PartitionName=pairs Nodes=n[3-4] MinNodes=2")
    options = "-p pairs -n2 --gres=gpu:4 --gres-flags=enforce-binding --cpus-per-gpu=2 --mem=100"
    assert is_within(try_to_allocate(lab, options), priced(lab, options))


def test_slurms_default_memory_counts(lab):
    assert "this one has 2000M by Slurm's default. Change --mem" in lab.refuse("-A c4-g1-m1000 -c4")
