"""steward resctrl and its health check, on a real resctrl file system."""
import json
import os
import textwrap

import pytest

from guest import AMD, INTEL, MOUNT, RESCTRL, Guest, needs_guest, read_groups, slurms_file
from lab import ROOT

pytestmark = needs_guest

UNLIMITED = "MB:0=100;1=100 L3:0=fff;1=fff"
PORTABLE = """
    resctrl:
      peak_bandwidth: 200GB/s
      groups:
        - {name: cpu_only, cache: 25%, bandwidth: 30%}
        - {name: io, when: {partition: io}, cache: 25-100%, bandwidth: [50%, 8GB/s]}
"""


class Node:
    def __init__(self, guest):
        self.guest, self.shell = guest, guest.succeed
        self.shell(f"umount -q {RESCTRL} || true; rm -rf /run/steward *.yaml")

    def write(self, name, text):
        (self.guest.share / name).write_text(textwrap.dedent(text))

    def run(self, command):
        return self.guest.run(f"STEWARD_CONF=$PWD/steward.yaml steward {command}")

    def steward(self, command, status=0):
        result = self.run(command)
        assert result.returncode == status, result.stdout
        return result.stdout

    def apply(self, text, name="resctrl.yaml", status=0):
        self.write(name, text)
        return self.steward("resctrl apply", status)

    def groups(self):
        return read_groups(self.shell)

    def is_mounted(self):
        return "resctrl" in self.shell("cat /proc/mounts")


@pytest.fixture(scope="module")
def intel():
    with Guest() as guest:
        yield guest


@pytest.fixture(scope="module")
def amd():
    with Guest(AMD) as guest:
        yield guest


@pytest.fixture
def node(intel):
    return Node(intel)


def test_slurms_file_is_checked_then_applied_then_left_alone(node):
    node.write("other.yaml", slurms_file("L3:0=f\nMB:0=30;1=30", more="comment: x\n"))
    output = node.steward("resctrl check --file other.yaml")
    assert "other.yaml:12: the unknown key 'comment' is ignored" in output
    assert "would create cpu_only with L3:0=f;1=fff MB:all=30" in output
    assert not node.is_mounted()

    assert "did create gpu_two_per_socket" in node.steward("resctrl apply --file other.yaml")
    assert node.groups() == {"cpu_only": "MB:0=30;1=30 L3:0=00f;1=fff",
                             "gpu_one_per_socket": "MB:0=40;1=40 L3:0=fff;1=fff",
                             "gpu_two_per_socket": "MB:0=70;1=70 L3:0=fff;1=fff"}
    assert "did" not in node.steward("resctrl apply --file other.yaml")


def test_removing_a_line_lifts_its_limit(node):
    node.apply(slurms_file("L3:0=f;1=f\nMB:0=30;1=30"))
    node.apply(slurms_file("MB:1=20"))
    assert node.groups()["cpu_only"] == "MB:0=100;1=20 L3:0=fff;1=fff"


@pytest.mark.parametrize("last_group, message", [
    ("MB:0=70\nL3:0=f;7=f", "resctrl.yaml:11: L3 has no domain 7 on this node; it has 0-1"),
    ("L3:0=f7", "resctrl.yaml:10: the mask f7 has a gap"),
    ("MB:0=5", "resctrl.yaml:10: MB is 5, but this node takes 10 to 100"),
])
def test_a_refused_schema_changes_nothing(node, last_group, message):
    assert message in node.apply(slurms_file(two=last_group), status=1)
    assert not node.is_mounted()
    node.apply(slurms_file())
    before = node.groups()
    assert message in node.apply(slurms_file("MB:0=90", two=last_group), status=1)
    assert node.groups() == before


def test_what_only_the_kernel_refuses_is_undone(node):
    node.shell(f"""{MOUNT}; cd {RESCTRL}; echo 'L3:0=ff0;1=ff0' >schemata
        mkdir cpu_only; echo 'MB:0=60' >cpu_only/schemata; echo 'L3:0=ff0;1=ff0' >cpu_only/schemata
        mkdir gpu_two_per_socket; cd gpu_two_per_socket
        echo 'L3:0=f;1=f' >schemata; echo exclusive >mode""")
    before = node.groups()
    output = node.apply(slurms_file(), status=1)
    assert "resctrl.yaml:8: the kernel refuses the schemata of gpu_two_per_socket" in output
    assert node.groups() == before


def test_other_softwares_groups_are_named_and_never_removed(node):
    node.shell(f"{MOUNT}; cd {RESCTRL}; mkdir COS1 COS2 COS3 COS4 .hidden")
    assert ("this node has 8 CLOSIDs, too few for the root and 3 groups beside "
            ".hidden, COS1, COS2, COS3, COS4") in node.apply(slurms_file(), status=1)
    assert set(node.groups()) == {"COS1", "COS2", "COS3", "COS4"}
    node.shell(f"rmdir {RESCTRL}/.hidden")
    node.apply(slurms_file())
    assert node.groups()["COS1"] == UNLIMITED


def test_a_group_that_is_no_longer_named_is_removed_only_if_steward_made_it(node):
    node.shell(f"{MOUNT}; mkdir {RESCTRL}/theirs")
    groups = "resctrl: {groups: [{name: %s, when: {qos: a}}, {name: %s, when: {qos: b}}]}"
    node.apply(groups % ("ours", "theirs"), "steward.yaml")
    assert "did remove ours" in node.apply(groups % ("new", "newer"), "steward.yaml")
    assert set(node.groups()) == {"theirs", "new", "newer"}


@pytest.mark.parametrize("options, cpu_only, io", [
    ("", "MB:0=30;1=30 L3:0=007;1=007", "MB:0=50;1=50 L3:0=ff8;1=ff8"),
    ("cdp", "MB:0=30;1=30 L3DATA:0=007;1=007 L3CODE:0=007;1=007",
     "MB:0=50;1=50 L3DATA:0=ff8;1=ff8 L3CODE:0=ff8;1=ff8"),
    ("mba_MBps", "MB:0=57221;1=57221 L3:0=007;1=007", "MB:0=7630;1=7630 L3:0=ff8;1=ff8"),
])
def test_one_file_suits_each_mode_of_intels(node, options, cpu_only, io):
    node.apply(PORTABLE + f"      mount_options: '{options}'\n", "steward.yaml")
    assert {name: set(limits.split()) for name, limits in node.groups().items()} == {
        "cpu_only": set(cpu_only.split()), "io": set(io.split())}


def test_the_same_file_suits_amd(amd):
    node = Node(amd)
    node.apply(PORTABLE + "      mount_options: mba_MBps\n", "steward.yaml")
    shown = node.steward("resctrl status")
    assert "MB: 8 domains, eighths of a GB/s" in shown
    # 60 and 8 GB/s for a socket of four domains.
    assert node.groups()["cpu_only"].startswith("MB:0=120;1=120;2=120;")
    assert "L3:all=ff8 MB:all=16" in shown


def test_slurms_file_keeps_amds_unit_with_a_warning(amd):
    node = Node(amd)
    output = node.apply(slurms_file())
    assert "resctrl.yaml:4: on AMD, MB 30 is not a percentage but 3.75 GB/s" in output
    assert node.groups()["cpu_only"].startswith("MB:0=30;1=30;2=2048;")


def test_a_mount_is_used_as_it_is_unless_that_changes_the_unit(node):
    node.shell("mkdir -p /run/elsewhere; mount -t resctrl resctrl /run/elsewhere")
    try:
        node.apply(slurms_file(more="mount_options: cdp\n"))
        assert "MB:0= 30" in node.shell("cat /run/elsewhere/cpu_only/schemata")
        assert "resctrl.yaml:4: this is meant for mba_MBps" in node.apply(
            slurms_file(more="mount_options: mba_MBps\n"), status=1)
    finally:
        node.shell("umount /run/elsewhere")


def test_a_misspelt_mount_option_is_named(node):
    output = node.apply(slurms_file(more="mount_options: mba_mbps\n"), status=1)
    assert "resctrl.yaml:11: the mount option 'mba_mbps' is not one of" in output
    assert "jobs run unconfined: cannot mount resctrl with 'mba_mbps'" in output


def test_a_lock_that_is_never_released_is_an_error_that_names_its_holder(node):
    node.write("resctrl.yaml", slurms_file())
    result = node.guest.run(f"{MOUNT}; flock {RESCTRL} steward resctrl apply --file resctrl.yaml")
    assert result.returncode == 1 and "(flock) has held the lock" in result.stdout
    assert node.groups() == {}


def test_the_health_check_notices_limits_that_hotplug_has_undone(node):
    node.steward("health -- check_resctrl")
    node.apply(slurms_file())
    node.shell("for n in 4 5 6 7; do echo 0 >/sys/devices/system/cpu/cpu$n/online; done")
    node.steward("health -- check_resctrl")
    node.shell("for n in 4 5 6 7; do echo 1 >/sys/devices/system/cpu/cpu$n/online; done")

    output = node.steward("health -- check_resctrl", 1)
    assert "cpu_only: MB of domain 1 is 100 and not 30" in output
    assert "cpu_only" in json.loads(node.steward("resctrl status --json", 1))["drift"]
    node.steward("health -- check_resctrl -0")
    node.steward("health --dry-run -- check_resctrl -r", 1)
    assert "it has been restored" in node.steward("health -- check_resctrl -r")
    node.steward("health -- check_resctrl")

    node.shell(f"rmdir {RESCTRL}/cpu_only")
    assert "cpu_only: the group no longer exists" in node.steward("health -- check_resctrl -r", 1)
    node.shell(f"umount {RESCTRL}")
    assert "no longer mounted" in node.steward("health -- check_resctrl", 1)


def test_a_user_can_check_and_look_but_not_apply(node):
    node.write("resctrl.yaml", slurms_file())

    def as_user(command):
        return node.guest.run(
            f"setpriv --reuid 65534 steward resctrl {command} --file resctrl.yaml").stdout

    assert "The syntax is valid, but the settings could not be checked" in as_user("check")
    assert "only root can apply" in as_user("apply")
    node.steward("resctrl apply")
    assert "cpu_only has L3:all=fff MB:all=30" in as_user("check")
    assert "CLOSIDs: 4 of 8 in use" in as_user("status")


@pytest.mark.parametrize("lacks, warning, cpu_only", [
    ("!mba", "cannot limit bandwidth", "L3:0=007;1=007"),
    ("!l3cat,!cmt,!mbmtotal,!mbmlocal", "cannot limit cache", "MB:0=30;1=30"),
    ("!l3cat,!mba", "No job is confined here", None),
    ("!l3cat,!mba,!cmt,!mbmtotal,!mbmlocal", "Jobs run unconfined here", None),
])
def test_a_node_skips_the_limits_that_it_does_not_support(lacks, warning, cpu_only):
    with Guest(INTEL, f"rdt={lacks}") as guest:
        node = Node(guest)
        assert warning in node.apply(PORTABLE, "steward.yaml")
        assert (node.groups().get("cpu_only") if node.is_mounted() else None) == cpu_only
        node.steward("resctrl status")


WRITES = """
    L3:0=f;1=f0 L3:0=0xFF L3:0=zz L3:0=0 L3:0=1fff L3:0=f7 L3:9=f L2:0=f l3:0=f L3: L3:0 L3:0=
    L3:*=f L3:0=f;0=f L3:0=3; L3CODE:1=3c L3DATA:0=1 MB:0=35;1=31 MB:0=5 MB:0=0 MB:1=100 MB:0=101
    MB:0=2048 MB:0=2049 MB:0=50% MB:0=-1 MB:0=050 MB:0=4294967295 MB:0=4294967296 MB:7=50"""


@pytest.mark.parametrize("machine, options", [
    ("intel", "rw"), ("intel", "cdp"), ("intel", "mba_MBps"), ("amd", "rw")])
def test_the_recordings_for_the_unit_tests_match_the_kernel(request, machine, options):
    answers = Node(request.getfixturevalue(machine)).shell(f"""
        {MOUNT} -o {options}; cd {RESCTRL}; echo options {options}
        grep -rH . schemata mode info --exclude=bit_usage --exclude=last_cmd_status |
          tr -d ' ' | sed 's/^/file /; s/:/ /' | LC_ALL=C sort
        mkdir try; whole=$(cat try/schemata); set -f
        for text in $(echo '{" ".join(WRITES.split())}'); do
          echo "$whole" | dd of=try/schemata iflag=fullblock bs=4k status=none
          if echo "$text" 2>/dev/null >try/schemata
          then echo write "$text" $(tr -d ' ' <try/schemata); else echo write "$text" refused; fi
        done""")
    recording = ROOT / f"tests/unit/resctrl/{machine}-{options}.txt"
    if os.environ.get("STEWARD_RECORD"):
        recording.write_text(answers)
    assert answers == recording.read_text()
