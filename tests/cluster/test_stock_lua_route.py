"""The engine as a module of Slurm's own Lua plugin.

Both routes call the same entry points, so the other tests of the policy use only our plugin.
"""
import pytest

from lab import EXAMPLES

pytestmark = [pytest.mark.several_users, pytest.mark.version_sensitive]

LAB_OPTIONS = ["--nodes", 1, "--stock-lua", EXAMPLES / "job_submit.lua"]


def test_jobs_are_rewritten_refused_and_judged_again_on_an_update(lab):
    lab.policy("""
        - {use: require_gpu, when: {partition: gpu}}
        - {use: add_partitions, when: {partition: express}, partitions: [normal]}
        - {use: lua, file: own.lua}
    """, **{"own.lua": "function slurm_job_submit(job) job.comment = 'seen' return 0 end\n"
                       "function slurm_job_modify() return 0 end\n"})
    assert "Add --gpus=1" in lab.refuse("-p gpu")
    job = lab.submit("-p express -J rewritten")
    assert sorted(job["Partition"].split(",")) == ["express", "normal"]
    assert job["Comment"] == "seen"
    assert "rule require_gpu rejected update" in job.refuse_update("Partition=gpu")
    assert lab.decision_on("rewritten")
