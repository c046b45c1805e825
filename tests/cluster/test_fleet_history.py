"""What stewardd remembers of nodes, and who is told."""
import json

import pytest

from billing import await_state, new_database, sbatch
from fleet import Fleet, fleet_lab
from health import await_in_service, node_state
from lab import until
from mail import fields_of

pytestmark = pytest.mark.several_users


@pytest.fixture
def lab():
    with fleet_lab("--accounting", "--postgres") as started:
        yield started


def totals_of(fleet, node):
    return next((row for row in fleet.json("") if row["node"] == node), {})


@pytest.mark.version_sensitive
def test_drains_and_lost_jobs_are_kept_also_from_while_stewardd_was_away(lab):
    with Fleet(lab, "", agents=False) as fleet:
        job = sbatch(lab, "-w n[1-2] --no-requeue", "sleep 600")
        fleet.await_script("n1", job)
        lab.admin("scontrol update node=n2 state=down reason='Not responding'")
        until(lambda: [(row["node"], row["failures"], row["jobs_lost"])
                       for row in fleet.json("")] == [("n2", 1, 1)])
        rows = {row["event"]: row for row in fleet.json("n2")}
        assert (rows["job"]["job"], rows["job"]["user"]) == (str(job), "student")
        assert rows["lost_job"]["details"] == f"job {job} ended with NODE_FAIL"
        assert fields_of(lab.succeed(f"jobinfo {job}"))["Node fault"].startswith("Node n2 went")

        fleet.books.daemon.stop("KILL")
        lab.admin("scontrol update node=n3 state=drain reason='=new cable'")
        await_in_service(lab, "n3")
        database, url = new_database(lab)
        fleet.books.service = database
        fleet.books.configure()
        lab.admin(f"steward bill migrate --to {url}")
        fleet.start()
        until(lambda: fleet.events("n3", "drain", "resume") == [("drain", "=new cable"),
                                                                ("resume", "")])
        assert totals_of(fleet, "n3")["manual_drains"] == totals_of(fleet, "n2")["jobs_lost"] == 1
        assert ",root,,'=new cable" in lab.succeed("steward fleet n3 --csv", user="helpdesk")
        assert "only Slurm's operators" in lab.run("steward fleet").stdout


def test_a_burst_of_xids_is_one_event_and_its_job_is_told(lab):
    with Fleet(lab, "") as fleet:
        job = sbatch(lab, "-w n1", f"until [ -e {fleet.files}/end ]; do sleep 0.1; done; false")
        fleet.await_script("n1", job)
        fleet.books.daemon.stop("KILL")
        for number in [13] + [45] * 2000 + [79]:
            fleet.log_xid("n1", number)
        fleet.await_reason("n1", "Steward: [reboot]")
        lab.admin(f"{fleet.files}/agent start n1")
        fleet.set("end")
        await_state(lab, job, "FAILED")
        fleet.start()
        until(lambda: totals_of(fleet, "n1").get("jobs_lost") == 1)
        assert sorted(row["class"] for row in fleet.json("n1") if row["event"] == "xid") == [
            "application", "ignore", "reboot"]
        shown = lab.succeed(f"jobinfo {job}")
        assert "Node n1 had a GPU error (Xid 79) at " in shown and "secret" not in shown
        assert "secret" not in str(json.loads(lab.succeed(f"jobinfo --json {job}")))


def test_the_agent_checks_the_node_when_its_last_job_has_ended(lab):
    with Fleet(lab, "") as fleet:
        # A prolog or an epilog never resumes a node.
        job = sbatch(lab, "-w n1", f"until [ -e {fleet.files}/end ]; do sleep 0.1; done")
        fleet.await_script("n1", job)
        fleet.set("broken-n1")
        fleet.check("n1")
        (fleet.files / "broken-n1").unlink()
        assert node_state(lab, "n1")[0] == "drain"
        fleet.set("end")
        until(lambda: node_state(lab, "n1")[0] == "up")


def test_a_black_hole_is_put_in_quarantine(lab):
    with Fleet(lab, agents=False) as fleet:
        for user in "student", "postdoc", None:
            for node in "n1", "n2", "n2":
                sbatch(lab, f"-w {node}", "[ $SLURMD_NODENAME != n2 ]", user=user)
        assert "jobs of 3 users failed here just after" in fleet.await_reason(
            "n2", "Steward quarantine: black hole: ")
        fleet.inbox.await_one("Node n2 is in quarantine")
        assert totals_of(fleet, "n2")["jobs_lost"] >= 5 and node_state(lab, "n1")[0] == "up"
