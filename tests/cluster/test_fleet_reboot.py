"""`steward fleet reboot` on real daemons."""
import pytest

from billing import await_state, sbatch
from fleet import Fleet, fleet_lab
from health import node_state
from lab import until

pytestmark = pytest.mark.several_users


@pytest.fixture(scope="module")
def lab():
    with fleet_lab() as started:
        yield started


@pytest.mark.version_sensitive
def test_each_node_runs_the_command_and_reboots_and_a_drained_one_is_skipped(lab):
    with Fleet(lab, "") as fleet:
        lab.admin("scontrol update node=n3 state=drain reason=mine")
        result = lab.run("steward fleet reboot n[1-3] --at-most 1 --run",
                         f"cd {fleet.files}; echo update $(id -u) >>reboots", user=None)
        assert fleet.reboots() == ["update", "0", "n1", "update", "0", "n2"]
        assert "n1: rebooting" in result.stdout and result.returncode == 1
        assert result.stdout.endswith("The rolling reboot is finished: 2 done, 1 skipped (n3).\n")
        assert node_state(lab, "n3")[1] == "mine"
        fleet.inbox.await_one("The rolling reboot has finished")


def test_a_pause_returns_the_nodes_that_wait_for_their_jobs(lab):
    with Fleet(lab, "", agents=False) as fleet:
        job = sbatch(lab, "-w n1", "sleep 600")
        await_state(lab, job, "RUNNING")
        lab.admin("steward fleet reboot n1 --at-most 2 --no-wait")
        fleet.await_reason("n1", "Steward repair: waiting for its jobs; rolling reboot by root")
        assert "is not over" in lab.run("steward fleet reboot n2 --at-most 1", user=None).stdout
        lab.admin("steward fleet pause")
        until(lambda: node_state(lab, "n1")[0] == "up")
        lab.admin(f"scancel {job}")
        assert fleet.json("status")["reboot"]["waiting"] == ["n1"] and not fleet.reboots()
        assert lab.admin("steward fleet continue").endswith("finished: 1 done.\n")


def test_a_node_that_fails_while_it_waits_is_not_resumed_by_a_cancel(lab):
    with Fleet(lab, "") as fleet:
        fleet.await_script("n1", sbatch(lab, "-w n1", "sleep 600"))
        lab.admin("steward fleet reboot n1 --at-most 1 --no-wait")
        fleet.await_reason("n1", "Steward repair: waiting")
        fleet.log_xid("n1", 79)
        fleet.await_reason("n1", "Steward: [reboot]")
        lab.run("steward fleet cancel", user=None)
        fleet.await_no_work()
        assert node_state(lab, "n1")[0] == "drain"


@pytest.mark.version_sensitive
def test_a_node_whose_epilog_fails_while_it_waits_stays_drained():
    with fleet_lab(slurm_conf="Epilog=/bin/false\n") as lab, Fleet(lab, "", agents=False) as fleet:
        job = sbatch(lab, "-w n1", "sleep 600")
        fleet.await_script("n1", job)
        lab.admin("steward fleet reboot n1 --at-most 1 --no-wait")
        fleet.await_reason("n1", "Steward repair: waiting")
        lab.admin(f"scancel {job}")
        fleet.await_reason("n1", "Steward quarantine: Slurm has drained it")
        assert not fleet.reboots()


def test_it_stops_after_repeated_failures(lab):
    with Fleet(lab, "reboot_timeout: 12s") as fleet:
        # The first node fails in its command, and the second in its checks after the reboot.
        command = f"cd {fleet.files}; touch broken-n2; [ -e first ] || (touch first; ls /none)"
        result = lab.run("steward fleet reboot n[1-3] --at-most 1 --run", command, user=None)
        assert result.stdout.endswith(
            "stopped: 0 done, 2 failed (n[1-2]), 1 waiting (n3); 2 nodes failed.\n")
        fleet.await_reason("n1", "Steward quarantine: the command failed: ls: cannot access")
        assert "broken-n2" in fleet.await_reason("n2", "Steward quarantine: its checks did not")
        assert "cancelled; " in lab.admin("steward fleet cancel") and fleet.reboots() == ["n2"]


def test_a_careless_command_changes_nothing(lab):
    with Fleet(lab, "", agents=False) as fleet:
        for arguments, message in [("reboot n[1-9] --at-most 1", "Slurm has no node 'n[4-9]'"),
                                   ("reboot ALL --at-most 1", "Slurm has no node 'ALL'"),
                                   ("reboot n1", "--at-most is required"),
                                   ("reboot n1 --at-most 1 --run ''", "the command is empty"),
                                   ("reboot n1 --at-most 1 --run true", "none reports from n1"),
                                   ("pause", "there is no rolling reboot"),
                                   ("n7", "Slurm has no node 'n7'")]:
            result = lab.run(f"steward fleet {arguments}", user=None)
            assert result.returncode == 2 and message in result.stdout
        assert lab.run("steward fleet reboot n1 --at-most 1").returncode == 2
        assert fleet.json("status")["reboot"] is None


def test_a_node_that_has_lost_its_checks_has_failed(lab):
    with Fleet(lab, "reboot_timeout: 12s") as fleet:
        conf = fleet.files / "nhc.conf"
        command = f"mv {conf} {conf}.aside; rm -f $STEWARD_STATE/last-good-checks-*"
        result = lab.run("steward fleet reboot n1 --at-most 1 --run", command, user=None)
        conf.with_suffix(".conf.aside").rename(conf)
        assert "1 failed (n1)" in result.stdout
        assert "cannot open" in fleet.await_reason("n1", "Steward quarantine: its checks did not")


@pytest.mark.version_sensitive
def test_no_command_runs_on_a_node_that_power_saving_could_switch_off():
    conf = "SuspendProgram=/bin/true\nResumeProgram=/bin/true\nSuspendTime=9999\nSuspendExcNodes=n2"
    with fleet_lab(slurm_conf=conf) as lab, Fleet(lab, "", agents=False):
        result = lab.run("steward fleet reboot n[1-2] --at-most 1 --run true", user=None)
        assert "power saving could switch off n1 while" in result.stdout
