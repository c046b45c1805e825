"""Real jobs on a real resctrl file system. GPUs 0 and 1 are on one socket, 2 and 3 on the other."""
import re
import sys

import pytest

from guest import AMD, INTEL, RESCTRL, Guest, GuestLab, needs_guest, slurms_file
from health import node_state
from lab import ROOT, until
from sshd import start_sshd

pytestmark = needs_guest

SLURM_CONF = """
    PrologFlags=Alloc,DeferBatch,Contain
    TaskPlugin=task/steward
    MessageTimeout=60
    PartitionName=forced Nodes=n1 OverSubscribe=FORCE:2
"""
SHOW = "cat /proc/self/cpu_resctrl_groups"
COUNTERS = "/sys/module/hardware/parameters"


def start(guest, nodes, *options):
    return GuestLab(guest, "--nodes", str(nodes), *options, slurm_conf=SLURM_CONF,
                    files={"resctrl.yaml": slurms_file()})


@pytest.fixture(scope="module")
def intel():
    with Guest(INTEL) as guest:
        yield start(guest, 2)


@pytest.fixture
def lab(intel):
    yield intel
    intel.write("steward.yaml", "policy: {}\n")
    intel.write("resctrl.yaml", slurms_file())
    intel.end_jobs()


def assert_each_group_is_used(lab):
    assert lab.group_of("") == "cpu_only"
    assert lab.group_of("--gpus=1") == "gpu_one_per_socket"
    assert lab.group_of("-w n1 --gpus=3") == "gpu_two_per_socket"
    lab.await_slurmd(r"step \d+\.0 is in gpu_two_per_socket \(gpus=3 most_on_a_socket=2\)")


def test_slurmd_makes_the_groups_and_stays_outside_them(lab):
    assert lab.groups()["cpu_only"] == "MB:0=30;1=30 L3:0=fff;1=fff"
    assert "create cpu_only" in lab.log("slurmd-n1") + lab.log("slurmd-n2")
    assert_each_group_is_used(lab)
    assert lab.root("cat /proc/$(cat lab/run/slurmd-n1.pid)/cpu_resctrl_groups") == "res:/\nmon:\n"


def test_each_group_on_amd():
    with Guest(AMD) as guest:
        lab = start(guest, 1)
        assert_each_group_is_used(lab)
        assert lab.log("slurmd-n1").count("resctrl.yaml:4: on AMD, MB 30 is not a percentage") == 1


def test_a_group_is_chosen_by_qos():
    with Guest(INTEL) as guest:
        lab = start(guest, 1, "--accounting")
        lab.admin("sacctmgr -i add qos low")
        lab.admin("sacctmgr -i modify account physics set qos+=low")
        lab.write("steward.yaml", "resctrl: {groups: {name: scavengers, when: {qos: low}}}\n")
        until(lambda: lab.run("srun --test-only -q low true").returncode == 0)
        assert lab.group_of("-q low") == "scavengers"
        assert lab.group_of("--export=ALL,SLURM_JOB_QOS=low") == "cpu_only"


def test_gpus_of_two_types_all_count():
    with Guest(INTEL) as guest:
        lab = start(guest, 1)
        lab.root(r"""cd lab/etc; sed -i 's/gpu:a100:4/gpu:v100:1,gpu:a100:3/' slurm.conf
            sed -i '/gpu.0-1./{h; s/a100/v100/; s/.0-1./0/p; g; s/.0-1./1/}' gres.conf""")
        lab.restart("slurmd-n1")
        lab.restart()
        lab.run("scontrol update NodeName=n1 State=resume", user=None)
        assert lab.group_of("--gres=gpu:v100:1") == "gpu_one_per_socket"
        assert lab.group_of("--gres=gpu:v100:1,gpu:a100:3") == "gpu_two_per_socket"
        lab.await_slurmd(r"\.0 is in gpu_two_per_socket \(gpus=4 ")


def test_the_group_follows_the_jobs_gpus_on_each_node(lab):
    # These leave GPUs 1 and 2 of n1 free, and all of n2.
    holders = [lab.hold_nodes("-w n1 --gres=gpu:1") for _ in range(4)]
    for job in holders:
        if re.search(r"IDX:[12]\)", lab.admin(f"scontrol show job -d {job}")):
            lab.admin(f"scancel {job}")
    job = lab.hold_nodes("-N2 --gres=gpu:2")
    assert "IDX:0-1" in lab.admin(f"scontrol show job -d {job}")

    # Neither the step's own GPUs count, nor what its user claims.
    shown = lab.succeed(f"env SLURM_JOB_GPUS=7 SLURMD_NODENAME=n2 srun --jobid {job} --gres=none "
                        f"-N2 -l {SHOW}")
    assert sorted(re.findall(".*res:.*", shown)) == ["0: res:gpu_one_per_socket",
                                                     "1: res:gpu_two_per_socket"]


def test_shards_count_once_for_each_device(lab):
    assert lab.group_of("-w n1 --gres=shard:2") == "gpu_one_per_socket"


def test_only_a_job_with_the_whole_node_is_unconfined(lab):
    assert lab.group_of("--exclusive") == "/"
    assert lab.group_of("--exclusive=user") == "cpu_only"
    assert lab.group_of("--exclusive -p forced") == "gpu_two_per_socket"  # It gets every GPU.


def test_the_script_its_steps_their_children_and_the_extern_step_are_confined(lab):
    job = lab.succeed(f"sbatch --parsable --wait -w n1 -o {lab.directory}/home/student/out --wrap",
                      f"{SHOW}; srun {SHOW}; setsid -w sh -c '{SHOW}'; cat /proc/$(pgrep -of "
                      "\"slurmstepd: .$SLURM_JOB_ID.extern\")/cpu_resctrl_groups").split()[-1]
    assert lab.succeed("cat out") == f"res:cpu_only\nmon:steward.n1.{job}\n" * 4
    for step in ("batch", "extern", "0"):
        lab.await_slurmd(rf"step {job}\.{step} is in cpu_only \(gpus=0 most_on_a_socket=0\)")


def test_an_ssh_session_is_adopted_with_all_its_threads(lab):
    lab.root("mount --bind lab/etc /etc/slurm")
    start_sshd(lab, "account required pam_slurm_adopt.so nodename=n1")
    job = lab.hold_nodes("-w n1 --gpus=1")
    lab.await_slurmd(rf"step {job}\.extern is in")
    groups = ["res:gpu_one_per_socket", f"mon:steward.n1.{job}"]
    assert lab.succeed(f"ssh a01 {SHOW}").split() == groups, lab.log("slurmd-n1")[-2000:]
    assert lab.admin(f"{sys.executable} {ROOT}/tests/cluster/adopted.py").split() == groups * 6


def test_a_step_that_cannot_be_confined_does_not_start_and_says_why(lab):
    job = lab.hold_nodes("-w n1")
    lab.await_slurmd(rf"step {job}\.extern is in")
    lab.root(f"rmdir {RESCTRL}/cpu_only")
    result = lab.run(f"srun --jobid {job} echo it ran")
    assert result.returncode != 0 and "it ran" not in result.stdout
    assert f"cannot join {RESCTRL}/cpu_only: No such file or directory" in result.stdout
    assert lab.group_of("-w n1") == "cpu_only"  # The next prolog makes it again.


def test_an_edit_takes_effect_with_the_next_job_whoever_holds_the_lock(lab):
    lab.write("resctrl.yaml", slurms_file("L3:0=3"))
    assert "res:cpu_only" in lab.succeed(f"flock {RESCTRL} srun -w n1 {SHOW}")
    assert lab.groups()["cpu_only"] == "MB:0=100;1=100 L3:0=003;1=fff"
    lab.await_slurmd(r"\(flock\) has held the lock .* continuing without the lock")


def test_a_reconfigure_and_a_restart_keep_running_jobs_where_they_are(lab):
    job = lab.hold_nodes("-w n1")
    lab.write("resctrl.yaml", slurms_file("MB:0=50;1=50"))
    for gres in ("gpu:1", "shard:2"):
        lab.admin("scontrol reconfigure")
        assert lab.group_of(f"-w n1 --gres={gres}") == "gpu_one_per_socket"
    assert lab.groups()["cpu_only"].startswith("MB:0=50;1=50")
    lab.write("resctrl.yaml", slurms_file("MB:0=60;1=60"))
    lab.restart("slurmd-n1")
    until(lambda: lab.groups()["cpu_only"].startswith("MB:0=60;1=60"))
    assert f"res:cpu_only\nmon:steward.n1.{job}" in lab.succeed(f"srun --jobid {job} {SHOW}")


def test_a_bad_file_drains_the_node_until_it_is_corrected(lab):
    def health():
        return lab.admin("steward-health --node n1")

    before = lab.group_of("-w n1") and lab.group_of("-w n2") and lab.groups()
    lab.write("resctrl.yaml", slurms_file("MB:0=90", two="MB:5=70"))
    job = lab.succeed(f"sbatch --parsable -w n1 -o {lab.directory}/home/student/out --wrap", SHOW)
    until(lambda: node_state(lab, "n1")[0] == "drain")
    assert re.fullmatch(r"Steward resctrl: .*/resctrl.yaml:10: MB has no domain 5 on this node; "
                        r"it has 0-1 \(new line, on trial\)", node_state(lab, "n1")[1])
    assert lab.groups() == before
    # The limit allows one drain, so the other node goes on with the settings that worked.
    assert lab.group_of("-w n2") == "cpu_only" and lab.groups() == before
    assert "[Steward: 0 invalid, 1 on trial: " in lab.admin("scontrol show node n2")
    health()
    assert node_state(lab, "n1")[0] == "drain"

    lab.write("resctrl.yaml", slurms_file())
    assert "n1 is resumed" in health()
    lab.admin("steward-health --node n2")
    lab.await_slurmd(rf"step {job.split()[-1]}\.batch is in cpu_only")


def test_removing_a_bad_file_resumes_the_node(lab):
    for resumer in ("steward-health", "steward resctrl apply"):
        lab.write("resctrl.yaml", "groups: [")
        lab.restart("slurmd-n2")
        until(lambda: node_state(lab, "n2")[0] == "drain")
        (lab.etc / "resctrl.yaml").unlink()
        assert "n2 is resumed" in lab.admin(f"env SLURMD_NODENAME=n2 {resumer}")


def test_a_broken_steward_yaml_without_a_last_good_copy_lifts_no_limit(lab):
    lab.root("rm lab/run/steward/last-good-config-*")
    lab.write("steward.yaml", "node: {nonsense: 1}\nresctrl: {groups: {name: a, when: {gpus: 0}}}")
    assert lab.group_of("-w n1") == "a"
    lab.write("steward.yaml", "resctrl: {groups: [\n")
    lab.restart("slurmd-n2")
    until(lambda: node_state(lab, "n2")[0] == "drain")
    lab.write("steward.yaml", "policy: {}\n")
    assert "n2 is resumed" in lab.admin("steward-health --node n2")


def test_too_few_closids_drain_the_node_and_slurmd_lives(lab):
    lab.root(f"cd {RESCTRL}; rmdir cpu_only; mkdir COS1 COS2 COS3 COS4 COS5")
    lab.restart("slurmd-n2")
    until(lambda: node_state(lab, "n2")[0] == "drain")
    assert "too few for the root and 3 groups beside COS1" in node_state(lab, "n2")[1]
    lab.root(f"rmdir {RESCTRL}/COS?")
    assert "n2 is resumed" in lab.admin("env SLURMD_NODENAME=n2 steward resctrl apply")
    assert lab.group_of("-w n2") == "cpu_only"


def test_an_administrators_drain_is_left_alone(lab):
    lab.admin("scontrol update NodeName=n2 State=drain Reason=fan")
    lab.admin("env SLURMD_NODENAME=n2 steward resctrl apply")
    assert node_state(lab, "n2") == ("drain", "fan")
    lab.admin("scontrol update NodeName=n2 State=resume")


def test_a_sites_own_group_is_chosen_and_outlives_its_line_while_a_job_has_it(lab):
    lab.write("steward.yaml", """\
resctrl:
  groups:
    - {name: short, when: {partition: [debug, exp*], gpus: 0-1}, cache: 25%}
    - {name: biology, when: {account: bio*}, bandwidth: 20%}
""")
    assert lab.group_of("-p express --gpus=2") == "gpu_two_per_socket"
    assert lab.group_of("-A bio7") == "biology"
    job = lab.hold_nodes("-p express")
    lab.write("steward.yaml", "policy: {}\n")
    assert lab.group_of("-p express") == "cpu_only"
    assert lab.group_of(f"--jobid {job}") == "short" and "biology" not in lab.groups()
    lab.end_jobs()
    assert lab.group_of("") and "short" not in lab.groups()


def test_counters_are_shown_and_logged_though_a_domain_cannot_count(lab):
    job = lab.hold_nodes("-w n1")
    lab.root(f"echo 2 >{COUNTERS}/blind_sockets; echo 24005 >{COUNTERS}/counted")
    try:
        assert lab.status()["jobs"] == [
            {"job_id": int(job), "node": "n1", "group": "cpu_only", "llc_occupancy": 1536320,
             "mbm_total_bytes": 1536320, "mbm_local_bytes": 1536320}]
        assert re.search(rf"{job} +n1 +cpu_only +1.5 MiB", lab.succeed("steward resctrl status"))
        lab.end_jobs()
        lab.await_slurmd(f"job {job} ends with llc_occupancy=1536320 mbm_total_bytes=1536320")
    finally:
        lab.root(f"echo 0 >{COUNTERS}/blind_sockets; echo 0 >{COUNTERS}/counted")
    assert lab.root(f"ls {RESCTRL}/cpu_only/mon_groups") == ""


def test_running_out_of_monitoring_groups_fails_no_job(lab):
    holder = lab.hold_nodes("-w n1")
    until(lambda: "No space" in lab.root(f"""cd {RESCTRL}/mon_groups
        for n in $(seq 32); do mkdir -p theirs$n 2>&1 || break; done"""))
    try:
        assert lab.succeed(f"srun -Q -w n1 {SHOW}") == "res:cpu_only\nmon:\n"
        lab.await_slurmd("is not monitored: there is no free RMID")
        lab.write("steward.yaml", "resctrl: {groups: {name: new, when: {partition: cpu}}}\n")
        assert lab.group_of("-w n1 -p cpu") == "new"
        lab.await_slurmd(f"steward.n1.{holder} is removed to free an RMID")
        assert lab.group_of(f"--jobid {holder}") == "cpu_only"
    finally:
        lab.root(f"rmdir {RESCTRL}/mon_groups/theirs*")


def test_what_a_lost_epilog_leaves_is_swept(lab):
    job = lab.hold_nodes("-w n1")
    monitor = f"{RESCTRL}/mon_groups/steward.n1.999"
    until(lambda: lab.run(f"mkdir {monitor}", user=None).returncode == 0)
    lab.root(f"printf '\\n{monitor}\\nunconfined\\n' >lab/run/steward/resctrl/jobs/n1.999")
    lab.admin("steward-health --node n1")
    assert [each["job_id"] for each in lab.status()["jobs"]] == [int(job)]
    assert lab.root(f"ls {RESCTRL}/mon_groups") == ""


def test_a_step_asks_the_controller_nothing(lab):
    def questions():
        return sorted(re.findall(r"REQUEST_((?:JOB|NODE)_INFO\w*) .*?count:(\d+)",
                                 lab.admin("sdiag")))

    job = lab.hold_nodes("-w n1 --gpus=2")
    before = questions()
    for _ in range(3):
        lab.group_of(f"--jobid {job}")
    assert questions() == before != []
