"""The decision log and the statistics."""
import os

import pytest

from lab import BUILD, execute, until

LAB_OPTIONS = ["--nodes", "1"]
RULES = "- {use: require_gpu, when: {partition: normal}}\n- use: gpu_features"


def send_rejected_jobs(lab, count):
    lab.succeed(f"{BUILD}/bin/submit_client bad {count}", user=None)


def rejections(lab, *names):
    return sum(record["decision"]["answer"] == "reject"
               for name in names for record in lab.decisions(name))


def test_a_line_has_the_request_context_and_steps_but_no_secrets(lab):
    lab.policy(RULES)
    lab.succeed("sbatch -H -J logged --gpus=1 --export=TOKEN=hunter2 --wrap", "echo swordfish")
    record = lab.decision_on("logged")
    assert record["version"] == 1
    assert record["request"]["kind"] == "batch"
    assert record["request"]["job"]["tres_per_job"].endswith("gpu:1")
    assert record["context"]["partitions"][0]["name"] == "normal"
    assert record["context"]["user"]["name"] == lab.succeed("id -un").strip()
    assert record["decision"]["steps"][1]["edits"] == [
        {"field": "features", "from": None, "to": "mig=off&gsp=off"}]
    path = lab.etc / "decisions.jsonl"
    assert "hunter2" not in path.read_text() and "swordfish" not in path.read_text()
    assert path.stat().st_mode & 0o007 == 0


def test_counts_and_times_are_kept_for_each_rule(lab):
    lab.policy("- {use: require_gpu, name: counted}")
    send_rejected_jobs(lab, 7)
    lab.submit("--gpus=1")
    until(lambda: lab.statistics()["rules"].get("counted", {}).get("passed"))
    counts = lab.statistics()["rules"]["counted"]
    assert (counts["rejected"], counts["passed"], sum(counts["buckets"])) == (7, 1, 8)
    assert counts["ns"] > 0


@pytest.mark.parametrize("method", ["create", "copytruncate"])
def test_logrotate_loses_nothing(lab, method):
    name = f"{method}.jsonl"
    lab.policy(RULES, log=name)
    lab.write("logrotate.conf", f"{lab.etc / name} {{\n rotate 1\n {method}\n}}\n")
    send_rejected_jobs(lab, 50)
    until(lambda: rejections(lab, name) == 50)
    rotated = execute("/usr/sbin/logrotate", "--force", "--state", lab.etc / "rotations",
                      lab.etc / "logrotate.conf")
    assert rotated.returncode == 0, rotated.stdout
    send_rejected_jobs(lab, 30)
    until(lambda: rejections(lab, name) == 30)
    assert rejections(lab, name + ".1") == 50


def test_a_controller_that_stops_loses_nothing(lab):
    lab.policy(RULES, log="restarts.jsonl")
    for _ in range(3):
        lab.succeed("bash -c", f"{BUILD}/bin/submit_client bad 20 && "
                    "kill $(cat $STEWARD_LAB/run/slurmctld.pid)", user=None)
        lab.restart()
    assert rejections(lab, "restarts.jsonl") == 60


@pytest.mark.several_users
def test_a_full_disk_drops_and_counts_lines_but_changes_no_verdict(lab):
    (lab.etc / "small").mkdir()
    lab.admin(f"mount -t tmpfs -o size=64k tmpfs {lab.etc}/small")
    lab.admin(f"dd if=/dev/zero of={lab.etc}/small/ballast bs=32k count=1")
    lab.policy(RULES, log="small/log")
    lab.restart()

    def accounted_for():
        statistics = lab.statistics()
        decided = sum(statistics["decisions"][answer] for answer in ("accept", "reject", "retry"))
        return (statistics["decisions"]["reject"] == 200
                and sum(statistics["log"].values()) == decided and statistics["log"])
    send_rejected_jobs(lab, 200)
    counts = until(accounted_for)
    assert counts["dropped"] > 100
    assert "No space left on device" in lab.log() and "decisions dropped" in lab.log()

    lab.admin(f"rm {lab.etc}/small/ballast")
    lab.submit("--gpus=1 -J recovered")
    until(lambda: "recovered" in lab.admin(f"cat {lab.etc}/small/log"))
    lab.admin(f"cp {lab.etc}/small/log {lab.etc}/copy")
    assert len(lab.decisions("copy")) > counts["written"]


def test_a_log_that_cannot_be_written_never_delays_a_job(lab):
    os.mkfifo(lab.etc / "pipe")
    for log in ("pipe", "no/such/directory"):
        lab.policy(RULES, log=log)
        send_rejected_jobs(lab, 200)
        lab.submit("--gpus=1")
