"""With slurmdbd: default accounts and QOS, operators, and onboarding."""
import json

import pytest

from lab import until

pytestmark = pytest.mark.several_users

LAB_OPTIONS = ["--accounting", "--nodes", "1"]


def sacctmgr(lab, arguments):
    lab.admin(f"sacctmgr -i {arguments}")


def accounts_of(lab, user):
    return sorted(lab.admin(f"sacctmgr -nP show assoc user={user} format=account").split())


def add_unix_user(lab, name, uid, gid):
    (lab.directory / "home" / name).mkdir()
    with open(lab.directory / "etc" / "passwd", "a") as passwd:
        print(f"{name}:x:{uid}:{gid}::{lab.directory}/home/{name}:/bin/sh", file=passwd)


def test_no_account_is_refused_as_such_with_or_without_a_default(lab):
    lab.policy("- use: require_account")
    for user in ("student", "visitor"):
        assert "Name the account" in lab.refuse(user=user)
    lab.submit("-A physics")


@pytest.mark.version_sensitive
def test_rules_see_the_default_account_and_qos(lab):
    sacctmgr(lab, "add qos long")
    sacctmgr(lab, "modify user postdoc set qos=long defaultqos=long")
    lab.policy("""
        - {use: require_gpu, name: by-account, when: {account: physics, partition: cpu}}
        - {use: require_gpu, name: by-qos, when: {qos: long, partition: gpu}}
        - {use: require_gpu, name: by-normal-qos, when: {qos: normal, partition: debug}}
    """)
    for user, partition in [("student", "cpu"), ("postdoc", "gpu"), ("student", "debug")]:
        assert "GPU jobs" in lab.refuse(f"-p {partition}", user=user)
    assert "GPU jobs" in lab.refuse("-p cpu -A PHYSICS")
    assert lab.submit("-p debug,cpu", user="postdoc")["QOS"] == "long"
    assert "by-account" in lab.submit("-p gpu").refuse_update("Partition=cpu")


@pytest.mark.version_sensitive
def test_operators_updates_pass_but_not_a_coordinators(lab):
    lab.policy("- {use: require_gpu, when: {partition: gpu}}")
    sacctmgr(lab, "add coordinator account=physics names=postdoc")
    job = lab.submit()
    assert "require_gpu" in job.refuse_update("Partition=gpu", user="postdoc")
    job.update("Partition=gpu", user="helpdesk")
    assert "GPU jobs" in lab.refuse("-p gpu", user="helpdesk")


def test_an_annotation_reaches_the_database_whole(lab):
    lab.policy("- {use: enrich_comments, fields: [comment]}")
    comment = "it's \"quoted\" \\ $(id)"
    job_id = lab.succeed("sbatch --parsable --wrap true --comment", comment).split()[-1]
    stored = until(lambda: lab.admin(f"sacct -nXP -j {job_id} -o admincomment").strip())
    assert json.loads(stored) == {"comment": comment}


class TestOnboarding:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def policy(cls, lab):
        lab.write("sacctmgr", f'#!/bin/sh\necho "$*" >>{lab.etc}/calls\n'
                              f'while [ -e {lab.etc}/hang ]; do sleep 0.05; done\n'
                              'exec sacctmgr "$@"\n')
        (lab.etc / "sacctmgr").chmod(0o755)
        (lab.etc / "calls").touch()
        lab.policy("- {use: auto_onboard, sacctmgr: ./sacctmgr}\n"
                   "- {use: require_gpu, when: {partition: gpu}}",
                   onboard_map="chemistry=chemistry\nvisitor=admin\nnogroup=nosuch\n")

    def calls(self, lab):
        return (lab.etc / "calls").read_text().splitlines()

    def test_a_first_job_gets_in_and_later_ones_run_no_sacctmgr(self, lab):
        lab.succeed("sbatch --test-only -A chemistry --wrap true", user="visitor")  # No retry.
        assert lab.submit("-A chemistry", user="visitor")["Account"] == "chemistry"
        until(lambda: accounts_of(lab, "visitor") == ["admin", "chemistry"])
        calls = self.calls(lab)
        lab.restart()
        lab.submit(user="visitor")
        assert "GPU jobs" in lab.refuse("-p gpu", user="visitor")
        assert self.calls(lab) == calls

    def test_a_first_job_that_names_no_account_gets_in_without_a_retry(self, lab):
        add_unix_user(lab, "hasty", 62005, 61102)
        assert lab.submit("-J hasty", user="hasty")["Account"] == "chemistry"
        lab.decision_on("hasty")
        assert "retry" not in {record["decision"]["answer"] for record in lab.decisions()}

    def test_others_submit_while_sacctmgr_hangs(self, lab):
        add_unix_user(lab, "patient", 62001, 61102)
        (lab.etc / "hang").touch()
        try:
            assert "being added" in lab.run("sbatch --test-only --wrap true", user="patient").stdout
            until(lambda: "user=patient" in self.calls(lab)[-1])
            lab.submit(user="student")
        finally:
            (lab.etc / "hang").unlink()  # Or a failure here would hang the later tests too.
        assert lab.submit(user="patient")["Account"] == "chemistry"

    def test_a_failure_is_explained(self, lab):
        add_unix_user(lab, "unlucky", 62002, 65534)
        assert "adding you to account nosuch failed" in lab.refuse(user="unlucky")

    def test_an_association_tied_to_a_partition_is_not_widened(self, lab):
        add_unix_user(lab, "confined", 62003, 61102)
        sacctmgr(lab, "add user confined account=chemistry partition=debug")
        assert "Invalid account" in lab.refuse("-A chemistry -p cpu", user="confined")
        assert accounts_of(lab, "confined") == ["chemistry"]

    def test_the_command_does_it_ahead_of_time(self, lab):
        lab.policy("- {use: auto_onboard, except: {user: helpdesk}}",
                   onboard_map="physics=chemistry\n")
        add_unix_user(lab, "newcomer", 62004, 61101)
        assert lab.admin("steward onboard --dry-run").splitlines() == [
            "would add newcomer to chemistry", "would add student to chemistry"]
        assert accounts_of(lab, "newcomer") == []
        assert lab.admin("steward onboard newcomer") == "added newcomer to chemistry\n"
        assert lab.admin("steward onboard") == "added student to chemistry\n"
        assert "already" in lab.admin("steward onboard")
        assert lab.run("steward onboard nosuch", user=None).returncode == 1
