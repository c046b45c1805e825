"""A university's usual rules, with no Lua, on a real controller and through its updates."""
import datetime
import json

import pytest

from lab import until

pytestmark = [pytest.mark.several_users, pytest.mark.version_sensitive]

LAB_OPTIONS = ["--accounting", "--nodes", "2"]
SLURM_CONF = """
Licenses=matlab:10
TrackWCKey=yes
PartitionName=ampere Nodes=n1
PartitionName=matlab Nodes=n1
PartitionName=preempt Nodes=n1
"""


@pytest.fixture(scope="module", autouse=True)
def accounts(lab):
    for change in ("add account teaching", "add account course-1 parent=teaching",
                   "add user student account=course-1", "add qos low",
                   "modify user student set qos+=low"):
        lab.admin(f"sacctmgr -i {change}")


def test_a_gpu_type_chooses_the_partition(lab):
    lab.policy("- {use: route, when: {gpu_type: a100}, to: ampere}")
    for options in ("--gpus=a100:1", "--gres=gpu:a100", "-n1 --gpus-per-task=a100:1"):
        assert lab.submit(options)["Partition"] == "ampere"
    assert lab.submit("--gpus=1")["Partition"] == "normal"


def test_a_course_has_limits_during_its_term(lab):
    def term(first, last):
        day = [datetime.date.today() + datetime.timedelta(days) for days in (first, last)]
        lab.policy(f"""
            - use: limit
              when: {{account: "course-*", date: {{from: {day[0]}, to: {day[1]}}}}}
              max: {{gpus: 1, time: 2h}}
        """)
    term(-1, 1)
    assert "at most 1 GPU" in lab.refuse("-A course-1 -t60 --gpus=2")
    lab.submit("-t60 --gpus=2").refuse_update("Account=course-1")
    term(2, 3)
    lab.submit("-A course-1 --gpus=2")


def test_an_account_can_include_its_sub_accounts(lab):
    lab.policy("- {use: deny, when: {account: {within: teaching}, partition: gpu}}")
    lab.refuse("-A course-1 -p gpu")
    lab.submit("-p gpu").refuse_update("Account=course-1")
    assert lab.run("steward explain -- sbatch -A course-1 -p gpu --wrap true").returncode == 1
    assert lab.run("steward explain -- sbatch -p gpu --wrap true").returncode == 0


def test_names_follow_a_pattern(lab):
    lab.policy("""
        - {use: deny, except: {name: "/^[a-z]+-[0-9]+$/"}, message: Name jobs like proj-12.}
    """)
    assert "Name jobs like proj-12." in lab.refuse("-J proj")
    job = lab.submit("-J proj-12")
    job.refuse_update("Name=other")
    job.update("Name=other-1")


def test_a_partition_requires_a_license(lab):
    lab.policy("- {use: limit, when: {partition: matlab}, require: [licenses]}")
    assert "Add --licenses" in lab.refuse("-p matlab")
    lab.refuse("-p matlab -L matlab:0")
    lab.submit("-p matlab -L matlab").refuse_update("Licenses=")
    lab.submit().refuse_update("Partition=matlab")


def test_gpu_nodes_are_not_exclusive(lab):
    lab.policy("- {use: deny, when: {partition: gpu, exclusive: true}}")
    for option in ("--exclusive", "--exclusive=user"):
        lab.refuse(f"-p gpu {option}")
        lab.submit(f"-p cpu {option}").refuse_update("Partition=gpu")
    lab.submit("-p gpu").refuse_update("OverSubscribe=no")
    lab.submit("-p cpu").update("Partition=gpu")


def test_large_arrays_do_not_mail_everything(lab):
    lab.policy("- {use: deny, when: {mail_type: all, array_tasks: {over: 100}}}")
    lab.refuse("--array=0-100 --mail-type=ALL")
    lab.submit("--array=1-100").update("MailType=ALL")
    array = lab.submit("--array=0-100 --mail-type=END")
    array.refuse_update("MailType=ALL")
    assert lab.run(f"scontrol update JobId={array.id}_[1-50] MailType=ALL").returncode != 0
    assert "MailType=END\n" in lab.admin(f"scontrol show job {array.id}_1")
    lab.admin("scancel --user=student")


def test_set_forces_values_on_updates_too(lab):
    lab.policy("- {use: set, when: {partition: preempt}, set: {requeue: true, qos: low}}")
    job = lab.submit("-p preempt --no-requeue")
    assert "gets requeue true (in place of false) and qos low" in job.output
    job.update("QOS=normal Requeue=0")
    moved = lab.submit("--no-requeue")
    moved.update("Partition=preempt")
    for each in (job, moved):
        assert (each["Requeue"], each["QOS"]) == ("1", "low")


@pytest.mark.parametrize("condition, option", [
    ("comment: '*secret*'", "--comment='a secret'"), ("constraint: mig=on", "-C mig=on"),
    ("licenses: matlab", "-L matlab:2"), ("gres: gpu", "--gpus=1"), ("nodelist: n1", "-w n[1-2]"),
    ("exclusive: true", "--exclusive"), ("requeue: false", "--no-requeue"),
    ("mail_type: end", "--mail-type=END"), ("wckey: x", "--wckey=x"), ("nice: 50", "--nice=50"),
    ("container: /images", "--container=/images/a"), ("gpu_type: a100", "--gpus=a100:1"),
    ("array_tasks: 1", "--array=7"),
])
def test_a_field_is_seen_in_new_jobs_in_updates_and_in_the_queue(lab, condition, option):
    lab.admin("scancel --user=student")
    lab.policy(f"""
        - {{use: deny, when: {{partition: debug, {condition}}}}}
        - {{use: limit_user, when: {{{condition}}}, max: {{jobs: 1}}}}
    """)
    lab.submit("-p debug")
    assert "at most" not in lab.refuse(f"-p debug {option}")
    lab.submit(option).refuse_update("Partition=debug")
    assert "at most 1 job" in lab.refuse(option)


def test_replay_has_the_time_and_the_parent_accounts_of_any_record(lab):
    lab.policy("[]", log="plain.jsonl")
    lab.submit("-A course-1")
    lab.submit("-A physics")
    until(lambda: len(lab.decisions("plain.jsonl")) == 2)
    day = datetime.date.fromtimestamp(lab.decisions("plain.jsonl")[0]["time"] // 1000)
    lab.write("new.yaml", f"""
        policy: {{rules: [{{use: deny, when: {{account: {{within: teaching}}, date: {day}}}}}]}}""")
    report = json.loads(lab.admin("steward replay plain.jsonl --config new.yaml --json"))
    assert (report["changed"], report["left_out"]) == (1, 0)
