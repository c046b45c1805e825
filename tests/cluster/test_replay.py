"""steward replay, on what a real controller has logged."""
import gzip
import json
import os
import pty
import subprocess
from collections import Counter

import pytest

from lab import ROOT, STEWARD, Lab, execute, until

OLD = """
    - {use: require_gpu, when: {partition: gpu}}
    - {use: require_account, mode: shadow}
    - {use: default_output, mode: shadow, when: {account: b}}
    - {use: lua, file: site.lua, timeout: 30s}
"""

SITE_LUA = """
function slurm_job_submit(job)
  if job.name == "banned" then return slurm.ERROR end
  if job.name == "humble" then job.nice = 2147483700 end
  return slurm.SUCCESS
end
"""


@pytest.fixture(scope="module")
def lab():
    with Lab("--nodes", "1") as lab:
        lab.policy(OLD, **{"site.lua": SITE_LUA})
        lab.submit("-A a -p cpu -J plain").update("Name=renamed")
        lab.submit("-A A -p express -J humble")
        lab.submit("-A b -p cpu", "-J", "\x1b[2Jhostile")
        lab.submit("-p gpu --gpus=1 -J anonymous")
        lab.refuse("-A a -p gpu -J greedy")
        lab.refuse("-A a -p cpu -J banned")
        until(lambda: lab.decision_on("banned"))
        yield lab


def replay(lab, rules, *options, log="decisions.jsonl"):
    lab.write("new.yaml", "policy:\n  rules:\n" + rules)
    return execute(STEWARD, "replay", log, "--config", "new.yaml", *options, cwd=lab.etc)


def summary(lab, rules, *options, **more):
    return json.loads(replay(lab, rules, "--json", *options, **more).stdout.splitlines()[-1])


def groups(found):
    return {(group["change"], group["rule"]): group["accounts"] for group in found["groups"]}


def test_the_same_policy_changes_nothing(lab):
    for options, cause in [([], "its recorded result was used"), (["--run-lua"], "saw only")]:
        output = replay(lab, OLD, *options).stdout
        assert output.startswith("0 of 7 recorded requests would be treated differently.\n")
        assert "Not replayed faithfully:\n  lua (" in output and cause in output


def test_each_kind_of_difference_is_grouped_by_rule_and_account(lab):
    found = summary(lab, """
    - use: require_account
    - {use: require_gpu, name: gpus, when: {partition: gpu}}
    - {use: require_gpu, name: soon, mode: warn, when: {account: b}}
    - {use: add_partitions, when: {partition: express}, partitions: [debug]}
    """)
    assert groups(found) == {
        ("rejected", "require_account"): {"(none)": 1},
        ("accepted", "lua"): {"a": 1},
        ("other_rule", "gpus"): {"a": 1},
        ("edited", "add_partitions"): {"a": 1},
        ("warned", "soon"): {"b": 1},
    }
    assert (found["requests"], found["changed"]) == (7, 5)
    assert found["groups"][3]["examples"][0]["detail"] == (
        "nice: 2147483700 -> unset\npartition: express -> express,debug")
    assert "partition debug is not in the record" in str(found["unfaithful"]["add_partitions"])


def test_lua_runs_only_on_request(lab):
    lab.write("new.lua", f"function slurm_job_submit(job) io.open('{lab.etc}/ran', 'w'):close() "
              "return job.account == 'b' and slurm.ERROR or 0 end")
    rules = OLD + "    - {use: lua, name: new, file: new.lua, timeout: 30s}"
    assert "has no recorded result" in str(summary(lab, rules)["unfaithful"]["new"])
    assert not (lab.etc / "ran").exists()
    assert groups(summary(lab, rules, "--run-lua")) == {("rejected", "new"): {"b": 1}}


def test_shadow_rules_get_the_same_summary(lab):
    output = execute(STEWARD, "replay", "decisions.jsonl", "--shadow", cwd=lab.etc).stdout
    assert output.startswith("2 of 7 recorded requests")
    assert "Would be rejected by require_account: 1\n  accounts: (none) (1)\n" in output
    assert "std_out: unset -> _[2Jhostile-%j.out" in output
    assert "job '\\x1b[2Jhostile' in cpu" in output and "\x1b" not in output


def test_a_long_log_with_damage_is_counted_whole_and_in_order(lab):
    log = (lab.etc / "decisions.jsonl").read_bytes()
    from_windows = b"\xef\xbb\xbf" + log.replace(b"\n", b"\r\n") * 500
    lab.write("long", from_windows + b'{"half\n\n' + log[:-1])
    rules = "    - {use: require_gpu, when: {partition: gpu}}\n    - use: require_account"
    result = replay(lab, rules, "--json", "--examples", "400", log="long")
    lines = log.count(b"\n")
    assert f"warning: long:{500 * lines + 1}: not a decision" in result.stdout
    found = json.loads(result.stdout.splitlines()[-1])
    assert (found["requests"], found["damaged_lines"]) == (7 * 501, 1)
    first, *later = [example["line"] for example in found["groups"][0]["examples"]]
    assert later == [first + lines * n for n in range(1, 400)]


def test_a_file_that_is_not_a_log_is_refused(lab):
    lab.write("old.gz", gzip.compress(b"{}"))
    lab.write("newer", '{"version": 99}\n')
    for log, cause in [("old.gz", "zcat"), ("nosuch", "No such file"), (".", "Is a directory"),
                       ("site.lua", "site.lua:2: not a decision"), ("newer", "in format 99"),
                       ("/dev/zero", "limit of 64 MiB")]:
        result = replay(lab, OLD, log=log)
        assert result.returncode == 1 and cause in result.stdout


def test_a_terminal_gets_a_progress_bar_and_a_pipe_can_be_read(lab):
    log = lab.etc / "decisions.jsonl"
    for source, shown in [(log, b"] 100%"), ("-", b"Replaying 0 MiB")]:
        ours, theirs = pty.openpty()
        output = subprocess.check_output(
            [STEWARD, "replay", source, "--shadow"], stderr=theirs, input=log.read_bytes(),
            env={**os.environ, "TERM": "xterm"})
        assert shown in os.read(ours, 999) and output.startswith(b"2 of 7")
        os.close(ours)
        os.close(theirs)


def test_a_log_that_was_written_under_no_rules_replays(lab):
    lab.policy("[]", log="bare.jsonl")
    lab.submit("-n4")
    lab.submit("-n1")
    until(lambda: len(lab.decisions("bare.jsonl")) == 2)
    rules = "    - {use: limit, max: {memory: 1G}, except: {group: nosuch}}"
    found = summary(lab, rules, log="bare.jsonl")
    assert (found["requests"], found["changed"], found["unfaithful"]) == (2, 1, {})

    # As the first release wrote it.
    lab.write("lacking", "".join(json.dumps({**record, "context": {}}) + "\n"
                                 for record in lab.decisions("bare.jsonl")))
    lab.write("empty", "")
    for log, cause in [("lacking", "lacks the list of partitions"), ("empty", "no decisions")]:
        result = replay(lab, rules, log=log)
        assert result.returncode == 1 and cause in result.stdout


def test_a_job_is_reported_as_routed_by_one_of_two_shadow_rules(lab):
    lab.policy("""
        - {use: route, name: first, to: gpu, mode: shadow}
        - {use: route, name: second, to: cpu, mode: shadow}
    """, log="routes.jsonl")
    assert lab.submit()["Partition"] == "normal"
    until(lambda: lab.decisions("routes.jsonl"))
    found = execute(STEWARD, "replay", "routes.jsonl", "--shadow", "--json", cwd=lab.etc).stdout
    assert list(groups(json.loads(found))) == [("edited", "first")]


def test_the_log_of_the_first_release_gives_the_same_results(tmp_path):
    released = ROOT / "tests" / "released-15ea94a"
    log = released / "decisions.jsonl"
    records = [json.loads(line)["decision"] for line in log.read_text().splitlines()]
    rejected = Counter(each["rule"] for each in records if each["answer"] == "reject")
    (tmp_path / "none.yaml").write_text("policy: {rules: []}")
    same, without = (json.loads(execute(STEWARD, "replay", log, "--json", "--config", path).stdout)
                     for path in (released / "steward.yaml", tmp_path / "none.yaml"))
    assert (same["requests"], same["changed"], same["damaged_lines"], same["left_out"]) == (
        sum(each["answer"] != "retry" for each in records), 0, 0, 0)
    assert rejected and rejected == {group["rule"]: group["count"] for group in without["groups"]
                                     if group["change"] == "accepted"}
