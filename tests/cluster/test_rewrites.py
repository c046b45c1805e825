"""The rules that change a job, and the keys that every rule takes."""
import json
import re

import pytest

from lab import slurm_release, until

SLURM_CONF = """
    PartitionName=with-sharp
    NodeName=fat[1-20] NodeAddr=127.0.0.1 NodeHostname=localhost Port=[9001-9020] State=DOWN \\
        Sockets=2 CoresPerSocket=48 Feature=mig=on,mig=off,gsp=on,gsp=off,fast
    PartitionName=fat Nodes=fat[1-20]
"""

HOSTILE = "a\"b'c %s%n $(touch owned) `id`\\\n\x1b[31m\udcff"


class TestGpuFeatures:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def policy(cls, lab):
        lab.policy("- use: gpu_features\n- use: enrich_comments")

    def test_defaults_are_added_and_the_job_runs(self, lab):
        assert lab.submit()["Features"] == "mig=off&gsp=off"
        assert lab.submit("-C mig=on")["Features"] == "mig=on&gsp=off"
        assert lab.submit("-p fat -C fast*2 -N2")["Features"] == "[fast*2]&mig=off&gsp=off"
        lab.succeed("srun true")

    @pytest.mark.parametrize("options", [
        "-C mig=on -N2", "-C mig=on&gsp=off -N2", "-C mig=on -N1-2", "-C mig=on -n9",
        "-C mig=on --gpus=5", "--prefer=mig=on -N2", "-C mig=on -w n[1-2]", "-C mig=on*2",
    ])
    def test_mig_is_refused_on_several_nodes(self, lab, options):
        assert re.search(r"mig=on may have at most 1 node|Node count specification invalid",
                         lab.refuse(options))

    def test_mig_tasks_that_fit_are_kept_on_one_node(self, lab):
        assert lab.submit("-C mig=on -n8").nodes() == "1"
        assert len(set(lab.succeed("srun -Q -C mig=on -n8 printenv SLURMD_NODENAME").split())) == 1

    @pytest.mark.several_users
    @pytest.mark.version_sensitive
    def test_mig_stays_on_one_node_through_updates(self, lab):
        job = lab.submit("-C mig=on")
        job.update(f"TresPerJob={'gres/' if slurm_release() >= (23, 11) else 'gres:'}gpu:2")
        assert job["NumNodes"] == "1-1"

        assert "at most 1 node" in lab.submit("-C mig=on").refuse_update("ReqNodeList=n1,n2")

    def test_a_wide_limit_does_not_spread_a_job(self, lab):
        assert lab.succeed("salloc -Q -C gsp=on -n17 printenv SLURM_JOB_NUM_NODES").split() == ["3"]

    def test_gsp_is_limited_except_for_listed_accounts(self, lab):
        lab.submit("-p fat -C gsp=on -N16")
        assert "at most 16 nodes" in lab.refuse("-p fat -C gsp=on -N17")
        lab.submit("-p fat -C gsp=on -N17 -A admin")

    def test_sharp_follows_partitions_and_its_switch(self, lab):
        assert "SHARP cannot be used in partition gpu" in lab.refuse(
            "--network=sharp -p with-sharp,gpu")
        switch = lab.etc / "sharp-disabled"
        lab.await_log("policy in force", switch.touch)
        assert "switched off" in lab.refuse("--network=sharp -p with-sharp")
        lab.await_log("policy in force", switch.unlink)
        lab.submit("--network=sharp -p with-sharp")

    def test_both_rules_write_the_admin_comment(self, lab):
        job = lab.submit("--network=ib --switches=2 --dependency=singleton")
        network, note = job["AdminComment"].split("; ")
        assert network == "network=ib"
        assert json.loads(note) == {"dependency": "singleton", "network": "ib", "switches": "2"}

    def test_a_users_text_cannot_add_keys(self, lab):
        forged = 'x","admin":"yes"}; {"a":"b'
        note = lab.submit("--network", forged)["AdminComment"].split("; ", 1)[1]
        assert json.loads(note) == {"network": forged}


class TestGenomeDk:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def policy(cls, lab):
        lab.policy("""
            - {use: require_gpu, when: {partition: gpu}}
            - {use: add_partitions, when: {partition: express}, partitions: [normal, gpu]}
            - use: default_output
        """)

    def test_a_partition_is_added_only_if_the_job_passes_there(self, lab):
        def partitions(options):
            return set(lab.submit(options)["Partition"].split(","))
        assert partitions("-p express") == {"express", "normal"}
        assert partitions("-p express --gpus=1") == {"express", "normal", "gpu"}
        assert partitions("-p cpu") == {"cpu"}

    def test_output_lands_in_a_file_named_for_the_job(self, lab):
        home = lab.directory / "home" / lab.user if lab.user else lab.etc
        lab.succeed("sbatch -J ../up/%j --wrap", "echo out; echo err >&2")
        (output,) = until(lambda: list(home.glob(".._up__j-*.out")))
        until(lambda: output.read_text() == "out\nerr\n")

    def test_a_chosen_stream_and_srun_are_left_alone(self, lab):
        assert "slurm-" in lab.submit("-J mine -e errors")["StdOut"]
        assert "hello" in lab.succeed("srun echo hello")


def test_job_info_shows_the_typed_job(lab):
    lab.policy("- use: job_info")
    output = lab.submit("-p fat -N2 --exclusive --mem-per-cpu=2M --array=1-9:2 -t 1:00:00").output
    assert "this job in fat: nodes=2 cpus=192 gpus=0 minutes=60 memory=2 MiB per CPU" in output
    assert "kind = batch" in output and "array tasks = 5" in output
    assert re.search(r"partition express: .*max_time=60 ", output)
    assert re.search(r"unset: account, .*time_min", output)
    assert "gpus=2 minutes=unlimited memory=1024 MiB per GPU" in lab.submit(
        "--gpus=2 --mem-per-gpu=1G").output


def test_warn_shadow_and_message(lab):
    lab.policy("""
        - {use: require_account, name: soon, mode: warn, message: "Accounts are due in May: 100%s"}
        - {use: require_gpu, mode: shadow}
        - {use: gpu_features, mode: shadow}
    """)
    job = lab.submit("-J trial")
    assert "warning: Accounts are due in May: 100%s" in job.output and "GPU" not in job.output
    assert job["Features"] == "(null)"
    assert "rule require_gpu (shadow) would reject job 'trial'" in lab.log()


@pytest.mark.several_users
def test_when_and_except_know_users_and_groups(lab):
    lab.policy("""
        - {use: require_account, when: {group: [physics, postdoc]}, except: {user: help*}}
    """)
    assert "--account" in lab.refuse(user="student")
    assert "--account" in lab.refuse(user="postdoc")
    lab.submit(user="helpdesk")
    lab.submit(user="visitor")


def test_hostile_text_stays_text(lab):
    lab.policy("- use: job_info\n- use: default_output\n"
               "- {use: require_gpu, when: {partition: gpu}}")
    outputs = [
        lab.submit("-J", HOSTILE, "--comment", HOSTILE).output,
        lab.refuse("-p gpu -J", HOSTILE + "rejected"),
        lab.refuse("-p", HOSTILE),
    ]
    escaped = "a\"b'c %s%n $(touch owned) `id`\\\\x0a\\x1b[31m\\xff"
    for text in outputs + [lab.log()]:
        assert escaped in text and "\x1b[31m" not in text
    record = lab.decision_on(HOSTILE.replace("\udcff", "\ufffd") + "rejected")
    assert record["decision"]["rule"] == "require_gpu"
    assert not list(lab.etc.rglob("owned"))
