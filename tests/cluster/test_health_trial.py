"""Edits of nhc.conf on a cluster of 20 nodes: what a mistake can and cannot do."""
import json
import re
import textwrap

import pytest

from health import await_in_service, forget, node_comment, node_state, shell, statuses
from lab import Lab, until

NODES = [f"n{number}" for number in range(1, 21)]
GOOD = "* || check_file_test -! -e ETC/outage\n"
TOO_STRICT = "* || check_fs_free / 1E\n"
ON_TRIAL = " (new line, on trial)"


@pytest.fixture(scope="module")
def shared_lab():
    with Lab("--nodes", len(NODES), "--node-plugin", config="health: {file: nhc.conf}\n") as lab:
        (lab.etc / "out").mkdir()
        (lab.etc / "out").chmod(0o777)
        yield lab


@pytest.fixture
def lab(shared_lab):
    """Every node has had a healthy run."""
    lab = shared_lab
    forget(lab)
    shell(lab, "rm -rf outage scripts tool")
    lab.write("steward.yaml", "health: {file: nhc.conf}\n")
    edit(lab, GOOD)
    check_all(lab)
    await_in_service(lab, "n[1-20]")
    return lab


def edit(lab, conf):
    lab.write("nhc.conf", textwrap.dedent(conf).replace("ETC", str(lab.etc)))


def check(lab, node="n1"):
    return json.loads(lab.run(f"steward-health --json --node {node}", user=None).stdout)


def check_all(lab, at_once=True, nodes=NODES):
    shell(lab, f"for node in {' '.join(nodes)}; do "
          f"{{ steward-health --node $node || true; }} {'&' if at_once else ';'} done; wait")


def drained(lab):
    return sorted(set(lab.admin("sinfo -hN -t drain -o %N").split()))


@pytest.mark.parametrize("at_once", [True, False])
def test_a_wrong_limit_drains_a_tenth_and_the_rest_warn(lab, at_once):
    edit(lab, GOOD + TOO_STRICT)
    check_all(lab, at_once)
    first = drained(lab)
    assert 1 <= len(first) <= 2
    check_all(lab, at_once)
    assert len(drained(lab)) == 2 and set(first) <= set(drained(lab))
    assert re.fullmatch(r"Steward: check_fs_free: .* less than 1E" + re.escape(ON_TRIAL),
                        node_state(lab, first[0])[1])

    other = max(set(NODES) - set(drained(lab)))
    report = check(lab, other)
    assert (report["verdict"], statuses(report)) == ("healthy", ["passed", "warning"])
    assert "nhc.conf:2 fails, and may be a mistake" in report["notes"][0]
    assert node_comment(lab, other).startswith("[Steward: 0 invalid, 1 on trial: nhc.conf:2: ")
    assert re.search(r"warning .*1 new line on trial and failing on n1, n2, n3 and 17 more",
                     lab.run("steward doctor", user=None).stdout)

    edit(lab, GOOD + "* || check_fs_free / 1\n")
    check_all(lab)
    assert not drained(lab) and "Steward" not in lab.admin("scontrol show nodes")


def test_jobs_start_while_a_line_is_on_trial(lab):
    edit(lab, GOOD + TOO_STRICT)
    lab.succeed(f"sbatch -a 1-20 --exclusive --no-requeue -o /dev/null "
                f"--wrap 'echo ran >>{lab.etc}/out/task-$SLURM_ARRAY_TASK_ID'")
    until(lambda: len(list(lab.etc.glob("out/task-*"))) == 20 and not lab.admin("squeue -h"))
    assert {path.read_text() for path in lab.etc.glob("out/task-*")} == {"ran\n"}
    assert 1 <= len(drained(lab)) <= 2

    check_all(lab, at_once=False)
    in_service = max(set(NODES) - set(drained(lab)))
    lab.admin("sdiag --reset")
    lab.succeed(f"sbatch -W -w {in_service} -o /dev/null --wrap true")
    assert "REQUEST_NODE_INFO" not in lab.admin("sdiag")


@pytest.mark.parametrize("setting, stage", [("scratch: [/scrach/%j]", "prolog"),
                                            ("on_start: [/usr/bin/ture]", "prolog"),
                                            ("on_end: [/usr/bin/ture]", "epilog")])
def test_a_misspelt_path_in_steward_yaml_is_on_trial_too(lab, setting, stage):
    lab.write("steward.yaml", f"health: {{file: nhc.conf}}\nnode: {{{setting}}}\n")
    lab.succeed("sbatch -a 1-5 -x n[6-20] --exclusive --no-requeue -o /dev/null "
                f"--wrap 'echo ran >>{lab.etc}/out/{setting[:6]}'")
    until(lambda: not lab.admin("squeue -h"))
    assert (lab.etc / "out" / setting[:6]).read_text() == "ran\n" * 5
    assert 1 <= len(drained(lab)) <= 2
    assert re.fullmatch(f"Steward {stage}: cannot .*{re.escape(ON_TRIAL)}",
                        node_state(lab, drained(lab)[0])[1])
    other = max(set(NODES[:5]) - set(drained(lab)))
    assert statuses(check(lab, other)) == ["warning", "passed"]
    assert node_comment(lab, other).startswith("[Steward: 0 invalid, 1 on trial: cannot ")
    lab.write("steward.yaml", "health: {file: nhc.conf}\n")
    check(lab, other)
    assert node_comment(lab, other) == ""


def test_a_real_outage_drains_every_node_whatever_else_was_edited(lab):
    edit(lab, "# moved down\n* || UNUSED=1\n" + TOO_STRICT + "* || check_fs_fre / 1G\nn* "
         + GOOD.removeprefix("* ").replace("\n", "  # with a comment\n"))
    (lab.etc / "outage").touch()
    check_all(lab)
    assert len(drained(lab)) == 20 and ON_TRIAL not in lab.admin("sinfo -ho %E")
    (lab.etc / "outage").unlink()
    check_all(lab, at_once=False)
    assert len(drained(lab)) == 2


def test_a_node_with_no_history_trusts_its_lines(lab):
    forget(lab)
    edit(lab, TOO_STRICT)
    for _ in range(2):
        check_all(lab, nodes=NODES[:5])
        assert len(drained(lab)) == 5


@pytest.mark.parametrize("conf, script, before, after", [
    ("* || LEAST=VALUE\n* || MIN=$LEAST\n* || check_fs_free / $MIN", "", "1", "1E"),
    ("* || check_site", "check_site() { check_fs_free / VALUE; }", "1", "1E"),
    ("* || check_site", "VALUE\ncheck_site() { true; }", "true", "fi"),
    ("* || test -d /", "VALUE", "true", "exit 3"),
    ("* || PATH=VALUE\n* || check_cmd_status true", "", "/usr/bin", "/user/bin"),
    ("* || . $INCDIR/limits.sh\n* || check_fs_free / $LEAST", "LEAST=VALUE", "1", "1E"),
    ("* || true && export LEAST=VALUE\n* || check_fs_free / $LEAST", "", "1", "1E"),
    ("* || export TMPDIR=VALUE\n* || rm $(mktemp)", "", "/tmp", "/tpm"),
    ("* || sleep 0.2  # steward: timeout=VALUE", "", "50s", "50ms"),
])
def test_a_change_of_what_a_line_uses_is_a_change_of_the_line(lab, conf, script, before, after):
    for value in (before, after):
        edit(lab, conf.replace("VALUE", value))
        name = "limits.sh" if "limits.sh" in conf else "site.nhc"
        lab.write("scripts", {name: script.replace("VALUE", value)})
        check_all(lab, at_once=False, nodes=NODES[:3])
        assert drained(lab) == ([] if value == before else ["n1", "n2"])


def test_an_edit_of_the_scripts_resumes_no_failing_node(lab):
    edit(lab, "* || test ! -e ETC/outage\n")
    check_all(lab, nodes=NODES[:4])
    (lab.etc / "outage").touch()
    check_all(lab, nodes=NODES[:4])
    lab.write("scripts", {"site.nhc": "check_site() { :; }"})
    check_all(lab, nodes=NODES[:4])
    assert drained(lab) == NODES[:4] and ON_TRIAL not in lab.admin("sinfo -ho %E")


def test_new_lines_that_hang_leave_time_for_the_trusted_ones(lab):
    edit(lab, "* || sleep 91  # steward: timeout=100ms\n* || sleep 92\n" + GOOD)
    (lab.etc / "outage").touch()
    assert statuses(check(lab)) == ["failed", "skipped", "failed"]
    assert node_state(lab, "n1")[1].startswith("Steward: check_file_test")


def test_a_trial_ends_with_its_line_even_if_no_check_is_left(lab):
    edit(lab, TOO_STRICT)
    check(lab)
    edit(lab, "# none\n")
    assert check(lab)["notes"] == ["n1 is resumed"]


@pytest.mark.parametrize("name, text, message", [
    ("steward.yaml", "health: {file: nch.conf}", "the last good file stays in force"),
    ("nhc.conf", "* || export MARK_OFFLINE=true\n" + GOOD, "must be 0 or 1, not 'true'"),
    ("scripts/site.nhc", "exit 0", "it should call return")])
def test_no_other_mistake_switches_the_checks_off(lab, name, text, message):
    edit(lab, "* || true\n" + GOOD)
    check(lab)
    shell(lab, "mkdir scripts; touch outage")
    lab.write(name, text.replace("ETC", str(lab.etc)))
    assert check(lab)["checks"][0]["message"].endswith(message) and drained(lab) == ["n1"]


def test_a_line_for_a_small_group_leaves_most_of_that_group(lab):
    edit(lab, GOOD + "{n[1-3]} || false\n")
    check_all(lab, at_once=False, nodes=NODES[:3])
    assert drained(lab) == ["n1"]


@pytest.mark.parametrize("limit, count", [("25%", 5), ("3", 3), ("1%", 1), ("0", 0)])
def test_the_limit_can_be_changed(lab, limit, count):
    edit(lab, TOO_STRICT)
    check_all(lab, at_once=False, nodes=NODES[:2])
    lab.write("steward.yaml", f"health: {{file: nhc.conf, trial_limit: {limit}}}\n")
    check_all(lab, at_once=False, nodes=NODES[:6])
    assert len(drained(lab)) == count


@pytest.mark.parametrize("line", ["ETC/tool", "check_cmd_status ETC/tool",
                                  "true && check_cmd_status ETC/tool",
                                  "PATH=ETC:$PATH\n* || tool | grep -q good"])
def test_a_missing_command_is_a_mistake_unless_the_line_has_passed(lab, line):
    edit(lab, f"* || {line}\n")
    assert statuses(check(lab)) == ["invalid"] and not drained(lab)
    shell(lab, "echo echo good >tool; chmod +x tool")
    check_all(lab, nodes=NODES[:3])
    (lab.etc / "tool").unlink()
    check_all(lab, nodes=NODES[:4])
    assert drained(lab) == NODES[:3]


def test_an_invalid_line_is_reported_and_keeps_no_node_drained(lab):
    lab.admin("scontrol update NodeName=n1 Comment='rack 4'")
    edit(lab, "* || chek_fs_free / 1G\n" + GOOD)
    (lab.etc / "outage").touch()
    assert statuses(check(lab)) == ["invalid", "failed"] and drained(lab) == ["n1"]
    assert node_comment(lab, "n1") == (
        "rack 4 [Steward: 1 invalid, 0 on trial: nhc.conf:1: chek_fs_free / 1G: "
        "there is no command chek_fs_free]")
    doctor = lab.run("steward doctor", user=None).stdout
    assert re.search(r"fault .*1 invalid line on n1: nhc.conf:1", doctor)
    assert re.search(r"fault .*nhc.conf:1: there is no check chek_fs_free; did you mean", doctor)
    (lab.etc / "outage").unlink()
    assert check(lab)["notes"] == ["n1 is resumed"]
    edit(lab, GOOD)
    check(lab)
    assert node_comment(lab, "n1") == "rack 4"


def test_a_typo_in_the_line_that_fails_resumes_no_node(lab):
    edit(lab, "* || true\n" + GOOD)
    (lab.etc / "outage").touch()
    check(lab)
    edit(lab, "* || true\n" + GOOD.replace("-e", "-E"))
    assert "the line that failed was edited" in check(lab)["notes"][0] and drained(lab) == ["n1"]


@pytest.mark.parametrize("name", ["nhc.conf", "steward.yaml"])
@pytest.mark.parametrize("damage", ["rm", "truncate -s0", "truncate -s9999"])
def test_a_lost_or_damaged_file_does_not_switch_the_checks_off(lab, name, damage):
    shell(lab, f"{damage} {name}; touch outage")
    report = check(lab)
    assert statuses(report) == ["invalid", "failed"] and drained(lab) == ["n1"]
    assert report["checks"][0]["message"].endswith("the last good file stays in force")
    assert name in node_comment(lab, "n1")


@pytest.mark.several_users
def test_a_node_remembers_its_lines_across_a_reboot(lab):
    (lab.etc / "disk").mkdir()

    def check_after_boot():
        return json.loads(lab.run("unshare -m sh -c", f"""
            mount -t tmpfs none /run && mount --bind {lab.etc}/disk /var/lib &&
            env -u STEWARD_STATE steward-health --json --node n1""", user=None).stdout)

    check_after_boot()
    edit(lab, GOOD + TOO_STRICT)
    assert [line["on_trial"] for line in check_after_boot()["checks"]] == [False, True]
    assert {path.stat().st_mode & 0o77 for path in lab.etc.glob("disk/*/*")} == {0}


def test_an_administrators_drain_during_a_pause_of_the_controller_stays(lab):
    """Half of the nodes want to be resumed, and half to be drained."""
    edit(lab, "* || check_file_test -! -e ETC/out/sick-$SLURMD_NODENAME\n")
    check_all(lab)
    shell(lab, "touch out/sick-n{11..20}")
    lab.admin("scontrol update NodeName=n[1-10] State=DRAIN Reason='Steward: an earlier fault'")
    controller = int((lab.directory / "run/slurmctld.pid").read_text())
    shell(lab, f"""
        waiting() {{ until (($(netstat -tn | grep -c "$1.*ESTAB") >= $2)); do sleep 0.05; done; }}
        port=$(scontrol show config | sed -n 's/^SlurmctldPort *= //p')
        kill -STOP {controller}
        for node in n{{1..20}}; do {{ steward-health --node $node || true; }} & done
        waiting ":[0-9]* .*:$port " 20
        scontrol update NodeName=n[1-20] State=DRAIN Reason='power work' &
        waiting ":[0-9]* .*:$port " 21
        kill -CONT {controller}
        wait""")
    assert len(drained(lab)) == 20 and set(lab.admin("sinfo -hNo %E").splitlines()) == {
        "power work"}


def test_a_slow_healthy_run_does_not_undo_a_newer_drain(lab):
    edit(lab, GOOD + "* || test -z $SLOW || { touch ETC/outage; "
         "until test -e ETC/out/go; do sleep 0.05; done; }\n")
    shell(lab, """SLOW=1 steward-health --node n1 >out/slow &
        until test -e outage; do sleep 0.05; done
        steward-health --node n1 || touch out/go; wait""")
    assert "another run has found a failure" in (lab.etc / "out/slow").read_text()
    assert drained(lab) == ["n1"]
