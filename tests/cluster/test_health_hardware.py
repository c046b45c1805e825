"""The checks of links, memory, drives and the clock, and the classes and the limit of drains."""
import json

import pytest

from health import await_in_service, forget, health, node_state, shell
from lab import Lab, until
from usage import compiled

pytestmark = pytest.mark.several_users


@pytest.fixture(scope="module")
def lab():
    with Lab("--nodes", "1") as started:
        compiled("fake_host.c", started.etc / "fake_host.so", "-shared", "-fPIC")
        yield started


def in_namespaces(lab, script):
    """The script's lines of output. `check` prints the status and the message of one check."""
    lab.write("script", f"""mount -t sysfs none /sys; export LD_PRELOAD={lab.etc}/fake_host.so
        check() {{ said=$(steward health -- "$@") && echo 0 $said || echo $? $said; }}
        put() {{ mkdir -p $(dirname $1); echo $2 >$1; }}
        {script}""")
    return shell(lab, "unshare -mn bash -e script").splitlines()


def test_a_real_link_that_flaps_fails_the_third_time(lab):
    assert in_namespaces(lab, """
        ip link add ours type veth peer name theirs; ip link set ours up
        flap() { ip link set theirs up; ip link set theirs down; }
        flap; flap; check check_link_eth ours
        flap; flap; check check_link_eth ours
        flap; check check_link_eth ours; check check_link_eth -f 4 ours
        check check_link_eth; check check_link_eth eth9""") == [
            "0", "0", "1 check_link_eth: ours went down 3 times in 12h", "0",
            "0 check_link_eth: there is no Ethernet device",
            "1 check_link_eth: there is no device eth9"]


def test_infiniband_errors_count_from_the_first_reading_and_not_for_virtual_functions(lab):
    assert in_namespaces(lab, """
        mount -t tmpfs none /sys/class; cd /sys/class
        both() { put infiniband/mlx5_0/ports/1/counters/$1 $2
                 put infiniband/mlx5_1/ports/1/counters/$1 $2; }
        mkdir -p infiniband/mlx5_0/device infiniband/mlx5_1/device/physfn
        both symbol_error 9000; both port_rcv_errors 0; both link_downed 7; check check_link_ib
        both symbol_error 9120; both port_rcv_errors 50000; check check_link_ib
        both symbol_error 9121; both port_rcv_errors 0; check check_link_ib
        check check_link_ib -e 1k mlx5_0
        both link_downed 10; check check_link_ib -e 1k""") == [
            "0", "0 check_link_ib: port_rcv_errors of mlx5_0:1 rose by 50000 in an hour",
            "1 check_link_ib: symbol_error of mlx5_0:1 rose by 121 in an hour", "0",
            "1 check_link_ib: mlx5_0:1 went down 3 times in 12h"]


def test_memory_errors_drives_and_the_clock(lab):
    assert in_namespaces(lab, """
        mount -t tmpfs none /sys/devices/system; cd /sys/devices/system; check check_hw_edac
        put edac/mc/mc0/ce_count 5000; check check_hw_edac
        put edac/mc/mc0/ce_count 5011; check check_hw_edac; check check_hw_edac 10
        put edac/mc/mc1/ue_count 1; check check_hw_edac
        CLOCK_OFFSET=-1500000 check check_clock; CLOCK_OFFSET=-1500000 check check_clock 2s
        CLOCK_OFFSET=0 check check_clock
        mount -t tmpfs none /sys/class
        put /sys/class/nvme/nvme0/transport pcie; put /sys/class/nvme/nvme1/transport tcp
        mkdir /sys/class/dev; touch /sys/class/dev/{null,nvme0}
        mount --bind /dev/null /sys/class/dev/null; mount --rbind /sys/class/dev /dev
        NVME_WARNINGS=0 check check_hw_nvme; NVME_WARNINGS=9 check check_hw_nvme""") == [
            "0 check_hw_edac: no EDAC driver is loaded", "0", "0",
            "1 check_hw_edac: mc0 has corrected 11 memory errors in 24 hours, more than 10",
            "1 check_hw_edac: mc1 has had 1 uncorrected memory error",
            "1 check_clock: the clock is off by 1500 ms, more than 1000 ms", "0",
            "0 check_clock: the clock is not synchronised", "0",
            "1 check_hw_nvme: nvme0 has few spare blocks left, and has become read-only"]


def test_a_line_can_set_the_class_of_its_failure(lab):
    report = health(lab, """
        * || false  # steward: class=application
        * || test -e /none  # steward: class=reboot
        * || test -d /none
        * || true  # steward: class=restart""", "--node", "n1")
    assert [(each["status"], each["class"]) for each in report["checks"]] == [
        ("warning", "application"), ("failed", "reboot"), ("failed", "person"), ("invalid", None)]
    assert node_state(lab, "n1")[1].startswith("Steward: test -d /none")
    health(lab, "* || test -e /none  # steward: class=reboot", "--node", "n1")
    assert node_state(lab, "n1")[1].startswith("Steward: [reboot] test -e /none")


def test_a_run_for_the_kernel_log_obeys_a_sourced_file(lab):
    lab.write("kmsg", "4,1,1,-;NVRM: Xid (PCI:0000:3b:00): 79, lost\n")
    lab.write("site.sh", f"MARK_OFFLINE=0\nKMSG_FILE={lab.etc}/kmsg\n")
    forget(lab)
    await_in_service(lab, "n1")
    report = health(lab, "* || . $CONFDIR/site.sh\n* || check_gpu_xid", "--node", "n1",
                    "--kernel-log")
    assert report["checks"][-1]["status"] == "failed"
    assert node_state(lab, "n1")[0] == "up"


def test_an_xid_does_not_hide_a_fault_that_needs_a_person(lab):
    lab.write("kmsg", "4,1,1,-;NVRM: Xid (PCI:0000:3b:00): 79, lost\n")
    for options in [], ["--kernel-log"]:
        health(lab, f"* || export KMSG_FILE={lab.etc}/kmsg\n* || check_gpu\n* || false",
               "--node", "n1", *options)
        assert node_state(lab, "n1")[1].startswith("Steward: false")


@pytest.mark.version_sensitive
@pytest.mark.parametrize("setting, last_state", [("", "drain"), ("drain_limit: 0", "up")])
def test_the_third_drain_in_a_day_stays_until_an_administrator_resumes(lab, setting, last_state):
    forget(lab)
    await_in_service(lab, "n1")
    lab.write("limit.yaml", f"health:\n  file: nhc.conf\n  {setting}\n")
    lab.write("nhc.conf", f"* || check_file_test -e {lab.etc}/good\n")

    def check(is_good):
        (lab.etc / "good").touch() if is_good else (lab.etc / "good").unlink(missing_ok=True)
        json.loads(lab.run("steward health --json --node n1 --config limit.yaml", user=None).stdout)
        return until(lambda: (state := node_state(lab, "n1"))[0] != "not_responding" and state)

    assert [check(is_good)[0] for is_good in (True, False, False, True, False, True, False, True)
            ] == ["up", "drain", "drain", "up", "drain", "up", "drain", last_state]
    if last_state == "drain":
        assert check(True)[1].startswith(
            "Steward quarantine: drained 3 times in 24 hours; check_file_test: ")
    await_in_service(lab, "n1")
    assert [check(is_good)[0] for is_good in (False, True)] == ["drain", "up"]
