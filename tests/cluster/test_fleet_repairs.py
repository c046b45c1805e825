"""stewardd repairs nodes, on real daemons and with a RebootProgram that restarts slurmd."""
import re

import pytest

from billing import Background, await_state, new_database, sbatch
from fleet import Fleet, fleet_lab
from health import node_state
from lab import EXAMPLES, slurm_release, until
from mail import text_of
from usage import shifted_clock

pytestmark = pytest.mark.several_users


@pytest.fixture(scope="module")
def lab():
    with fleet_lab("--accounting", "--postgres") as started:
        yield started


@pytest.mark.version_sensitive
def test_a_fatal_xid_ends_in_a_validated_node_and_touches_no_job(lab):
    with Fleet(lab, validates=True) as fleet:
        running = sbatch(lab, "-w n1", f"until [ -e {fleet.files}/end ]; do sleep 0.1; done")
        fleet.await_script("n1", running)
        fleet.log_xid("n1", 79)
        fleet.await_reason("n1", "Steward: [reboot] check_gpu_xid: the node needs a reboot")
        until(lambda: fleet.json("status")["needing_repair"] == ["n1"])
        waiting = sbatch(lab, "-w n1")
        assert fleet.reboots() == []

        fleet.set("hold-validation")
        fleet.set("end")
        await_state(lab, running, "COMPLETED")
        assert until(lambda: fleet.text("validations")) == "n1 8 steward-repair-n1\n"
        assert lab.admin(f"squeue -h -o %T -j {waiting}") == "PENDING\n"
        (fleet.files / "hold-validation").unlink()
        fleet.await_repaired("n1")
        await_state(lab, waiting, "COMPLETED")
        assert fleet.reboots() == ["n1"] and not fleet.inbox.all()
        kinds = [kind for kind, _ in fleet.events("n1", "xid", "check", "reboot", "validation")]
        assert kinds == ["xid", "check", "reboot", "validation"]


def test_a_gpu_is_reset_and_only_if_that_fails_is_the_node_rebooted(lab):
    with Fleet(lab) as fleet:
        fleet.set("stubborn-n2")
        for node in "n1", "n2":
            fleet.log_xid(node, 109)
        for node in "n1", "n2":
            fleet.await_repaired(node)
        assert fleet.reboots() == ["n2"] and len(fleet.text("resets").split()) == 2
        assert ("repair", "the reset failed: GPU is in use") in fleet.events("n2", "repair")


def test_a_reboot_is_noticed_while_the_clock_of_stewardd_is_ahead(lab):
    with Fleet(lab, env=shifted_clock(lab, 3600)) as fleet:
        fleet.fail("n1")
        fleet.await_repaired("n1")
        assert fleet.reboots() == ["n1"]


def test_a_node_that_fails_again_or_fails_its_test_ends_in_quarantine(lab):
    with Fleet(lab, "mode: enforce\nquarantine: {repairs: 1}", True, agents=False) as fleet:
        fleet.set("invalid-n2")
        for node in "n1", "n2":
            fleet.fail(node)
        fleet.await_reason("n2", "Steward quarantine: the test validate failed in job")
        fleet.await_repaired("n1")
        fleet.fail("n1")
        fleet.await_reason("n1", "Steward quarantine: failed again after 1 repair; check_file")
        assert "failed again" in text_of(fleet.inbox.await_one("Node n1 is in quarantine"))
        assert sorted(fleet.reboots()) == ["n1", "n2"]
        assert "In quarantine: n[1-2]" in lab.admin("steward fleet status")


@pytest.mark.version_sensitive
def test_a_reboot_that_does_not_come_back_ends_in_a_notification(lab):
    with Fleet(lab, "mode: enforce\nreboot_timeout: 5s", agents=False) as fleet:
        fleet.set("off-n1")
        fleet.fail("n1")
        mail = fleet.inbox.await_one("Node n1 is in quarantine")
        assert "it did not come back from its reboot" in text_of(mail)
        (fleet.files / "off-n1").unlink()
        until(lambda: lab.admin("sinfo -hn n1 -o %t -p normal") == "drain\n", "n1 to boot")
        assert fleet.reboots() == ["n1"]


def test_the_next_leader_goes_on_where_the_last_one_crashed(lab):
    with Fleet(lab, validates=True, service=new_database(lab)[0]) as fleet:
        lab.write("second.yaml", (lab.etc / "steward.yaml").read_text()
                  .replace(str(fleet.books.state), f"{fleet.books.state}-second"))
        fleet.set("hold-validation")
        fleet.log_xid("n1", 79)
        for sign in fleet.reboots, lambda: fleet.text("validations"):
            until(sign)
            fleet.books.daemon.stop("KILL")
            fleet.books.daemon = Background(lab, "second", "stewardd", "--config", "second.yaml")
            fleet.books.daemon.await_log("listening on")
        (fleet.files / "hold-validation").unlink()
        fleet.await_repaired("n1")
        assert fleet.reboots() == ["n1"] and len(fleet.text("validations").splitlines()) == 1


def test_an_administrators_reason_is_never_touched(lab):
    with Fleet(lab, validates=True, agents=False) as fleet:
        lab.admin("scontrol update node=n2 state=drain reason='[reboot] by hand'")
        fleet.set("hold-validation")
        for node in "n1", "n2":
            fleet.fail(node)
        until(lambda: fleet.text("validations"))
        lab.admin("scontrol update node=n1 state=drain reason=mine")
        fleet.await_no_work()
        until(lambda: not lab.admin("squeue -h"), "the validation job to be cancelled")
        assert [node_state(lab, node)[1] for node in ("n1", "n2")] == ["mine", "[reboot] by hand"]
        assert fleet.reboots() == ["n1"]


@pytest.mark.version_sensitive
@pytest.mark.version_sensitive
def test_in_a_reservation_of_users_the_test_runs_before_their_jobs(lab):
    with Fleet(lab, validates=True) as fleet:
        lab.admin("scontrol create reservation=course nodes=n1 users=student start=now duration=99")
        until(lambda: "RESERVED" in lab.admin("scontrol show node n1"))
        fleet.set("hold-validation")
        fleet.fail("n1")
        job = sbatch(lab, "--reservation=course -w n1 -t 1")
        if slurm_release() >= (23, 11):
            assert until(lambda: fleet.text("validations")).endswith(" course\n")
            fleet.await_reason("n1", "Steward repair: ")
            assert lab.admin(f"squeue -h -o %T -j {job}") == "PENDING\n"
            (fleet.files / "hold-validation").unlink()
        fleet.await_repaired("n1")
        await_state(lab, job, "COMPLETED")
        until(lambda: lab.run("scontrol delete reservation=course", user=None).returncode == 0)


@pytest.mark.version_sensitive
def test_a_repair_with_no_agent_and_slurms_default_for_returning_nodes():
    with fleet_lab(slurm_conf="ReturnToService=0\n") as lab, Fleet(
            lab, validates=True, agents=False) as fleet:
        for node in lab.nodes:
            fleet.fail(node)
        for node in lab.nodes:
            fleet.await_repaired(node)
        assert [row["failures"] for row in fleet.json("")] == [1, 1, 1]


def test_the_status_says_why_a_test_does_not_start(lab):
    with Fleet(lab, "mode: enforce\nvalidate: [{script: lost.sh}]", agents=False) as fleet:
        fleet.fail("n1")
        until(lambda: "Unable to open file" in lab.admin("steward fleet status"))


def test_shadow_mode_the_limit_and_the_breaker(lab):
    with Fleet(lab, "", agents=False) as fleet:
        for node in lab.nodes:
            fleet.fail(node)
        assert until(lambda: fleet.events("n3", "repair"))[0][1].startswith("would repair it with")
        assert "off (mode: shadow)" in lab.admin("steward fleet status") and not fleet.reboots()

        fleet.reconfigure("mode: enforce\nat_most: 1\nbreaker: {repairs: 2}")
        fleet.inbox.await_one("All repairs have stopped")
        assert fleet.reboots() == ["n1", "n2"] and node_state(lab, "n2")[0] != "drain"
        fleet.reconfigure("mode: enforce")
        assert fleet.json("status")["breaker_tripped"]
        assert "only Slurm's operators" in lab.run("steward fleet reset-breaker").stdout
        refused = lab.run("steward fleet reset-breaker", user="helpdesk")
        assert "only Slurm's administrators" in refused.stdout
        lab.admin("steward fleet reset-breaker")
        fleet.await_repaired("n3")


def test_idle_nodes_are_tested_on_a_schedule_and_a_slow_one_is_flagged():
    with fleet_lab(nodes=4) as lab:
        (lab.files / "score-n2").write_text("60")
        section = f"validate: [{{script: {lab.files}/validate.sh, every: 1h}}]"
        with Fleet(lab, section, agents=False) as fleet:
            mail = fleet.inbox.await_one("Node n2 is slower than others of its kind")
            assert "60% of the median of 4 similar nodes" in text_of(mail)
            assert sorted(fleet.text("validations").splitlines()) == [f"{n} 8" for n in lab.nodes]


@pytest.mark.parametrize("name, program, output, status, result", [
    ("dcgm", "dcgmi diag", "| PCIe   | Pass |", 0, "passed in job N: no test has failed"),
    ("dcgm", "dcgmi diag", "| PCIe   | Fail - GPU: 3 |", 226,
     "failed in job N (exit status 1): PCIe Fail - GPU: 3"),
    ("dcgm", "dcgmi diag", "no host engine", 255,
     "could not run in job N (exit status 2): no host engine"),
    ("nccl", "/opt/nccl-tests/build/all_reduce_perf", "# Avg bus bandwidth    : 480.18", 0,
     "passed in job N: 480.18 GB/s"),
    ("stream", "/opt/stream/stream", "Triad:  51234.5  0.1\nSolution Validates: avg error", 0,
     "passed in job N: 51234.5 MB/s")])
def test_the_examples_report_what_their_programs_print(lab, name, program, output, status, result):
    lab.write("program", f"#!/bin/sh\necho '{output}'; exit {status}\n")
    (lab.etc / "program").chmod(0o755)
    lab.write("test.sh", (EXAMPLES / f"fleet/{name}.sh").read_text()
              .replace(program, f"{lab.etc}/program"))
    with Fleet(lab, "validate: [{script: test.sh, nodes: n1, every: 1h}]", agents=False) as fleet:
        [(_, text)] = until(lambda: fleet.events("n1", "validation"))
        assert re.sub(r"job \d+", "job N", text) == f"the test test {result}"


@pytest.mark.version_sensitive
def test_a_boot_may_take_longer_than_slurms_resume_timeout():
    with fleet_lab(nodes=1, slurm_conf="ResumeTimeout=5") as lab, Fleet(lab) as fleet:
        fleet.set("off-n1")
        fleet.fail("n1")
        until(lambda: "timed out" in node_state(lab, "n1")[1])
        (fleet.files / "off-n1").unlink()
        fleet.await_repaired("n1")
        assert fleet.reboots() == ["n1"]
