"""steward why, with a real controller and stewardd."""
import json
import time

import pytest

from billing import Background, spare_port
from lab import Lab, until

pytestmark = pytest.mark.several_users

SITE_LUA = """
function slurm_job_submit(job)
  if job.name ~= "banned" then return slurm.SUCCESS end
  slurm.log_user("Choose another name.")
  return slurm.ERROR
end
"""


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--nodes", "1") as lab:
        lab.write("site.lua", SITE_LUA)
        lab.await_log("policy in force", lambda: lab.write("steward.yaml", f"""
            policy:
              log: decisions.jsonl
              rules: [{{use: require_gpu, when: {{partition: gpu}}}}, {{use: lua, file: site.lua}}]
            service: {{listen: "127.0.0.1:{spare_port(lab)}", state: state}}"""))
        lab.refuse("-p gpu -J before-stewardd", user="postdoc")
        assert "stewardd does not answer" in lab.run("steward why").stdout
        with Background(lab, "stewardd", "stewardd") as daemon:
            daemon.await_log("listening on")
            yield lab


def rejections(lab, arguments="", **options):
    return json.loads(lab.succeed(f"steward why --json {arguments}", **options))["rejections"]


def test_a_user_sees_time_request_rule_and_message(lab):
    lab.refuse("-p gpu -t 90 -N 1-2 -J 'my job'")
    lab.refuse("-J banned")
    job = lab.submit()
    job.refuse_update("Partition=gpu")
    first, second, third = until(lambda: len(found := rejections(lab)) == 3 and found)
    assert abs(first.pop("time") - time.time()) < 120
    assert first == {
        "request": "batch job: --nodes=1-2 --job-name='my job' --partition=gpu --time=1:30:00",
        "rule": "require_gpu",
        "message": "Partition gpu is for GPU jobs. Add --gpus=1 or choose another partition."}
    assert (second["rule"], second["message"]) == ("lua", "Choose another name.")
    assert third["request"] == f"update of job {job.id}: --partition=gpu"
    shown = lab.succeed("steward why -n 2")
    assert "Rejected by rule lua\n    Choose another name.\n" in shown and "my job" not in shown


def test_only_operators_see_another_users_rejections(lab):
    for user in ("postdoc", "helpdesk", None):
        assert "before-stewardd" in rejections(lab, "postdoc", user=user)[0]["request"]
    refused = lab.run("steward why --user postdoc")
    assert refused.returncode == 1 and "only Slurm's operators" in refused.stdout
    assert "there is no user" in lab.run("steward why nobody-here").stdout


def test_a_request_that_slurm_refused_is_not_shown_as_a_success(lab):
    lab.refuse("-L nothing -J no-license", user="visitor")
    assert lab.decision_on("no-license")["decision"]["answer"] == "accept"
    shown = lab.succeed("steward why", user="visitor")
    assert "no-license" not in shown and "Slurm may also refuse a request itself" in shown
