"""Runs `steward health` in a lab."""
import json
import re
import textwrap

from lab import slurm_release, until

EXIT_CODES = {"healthy": 0, "failed": 1, "invalid": 2, "unknown": 3}


def forget(lab):
    """Makes the lab's nodes forget every earlier nhc.conf and steward.yaml."""
    for pattern in ("lines-*", "last-good-*", "failing-*"):
        for path in (lab.directory / "run/steward").glob(pattern):
            path.unlink()


def health(lab, conf, *options, name="nhc.conf"):
    """The JSON report on a file that holds `conf`, from a node that has seen no other."""
    forget(lab)
    lab.write(name, conf if isinstance(conf, bytes) else textwrap.dedent(conf))
    result = lab.run(f"steward-health --json --file {lab.etc}/{name}", *options, user=None)
    report = json.loads(result.stdout)
    assert result.returncode == EXIT_CODES[report["verdict"]]
    return report


def statuses(report):
    return [check["status"] for check in report["checks"]]


def shell(lab, script):
    """Runs a script as the lab's root, in the directory of the test's files."""
    return lab.succeed("bash -ec", textwrap.dedent(script), user=None)


def await_in_service(lab, nodes):
    lab.run(f"scontrol update NodeName={nodes} State=RESUME", user=None)
    until(lambda: not re.search(r"State=\S*(DRAIN|DOWN|FAIL|RESPOND|UNKNOWN)",
                                lab.admin(f"scontrol show node {nodes}")))


def node_comment(lab, node):
    comment = re.search(r"Comment=(.*)", lab.admin(f"scontrol show node {node}"))
    return comment[1].rstrip() if comment else ""


def node_state(lab, node):
    """'up', 'drain', 'fail', 'down' or 'not_responding'; and the reason."""
    shown = lab.admin(f"scontrol show node {node}")
    flags = re.search(r"State=(\S+)", shown)[1].lower()
    reason = re.search(r"Reason=(.*) \[", shown)
    state = re.search("drain|fail|down|not_responding|up", flags + " up")[0]
    # Without accounting, Slurm 23.11 to 25.11 keeps the reason of a node that has been resumed.
    if state == "up" and "reboot" not in flags and (23, 11) <= slurm_release() <= (25, 11):
        reason = None
    return state, reason and reason[1]
