"""Runs each check on a machine whose facts are known, and compares the verdict with NHC's.

NHC's verdicts are recorded in nhc_verdicts.json. If STEWARD_NHC names a checkout of LBNL's NHC, the
record is checked against that NHC. To renew the record instead, also set STEWARD_NHC_COMMIT to the
commit of that checkout.
"""
import json
import os
import shlex
from pathlib import Path

import pytest

from health import health, shell, statuses
from lab import SLURM_ROOT, Lab, until
from sshd import start_sshd

pytestmark = pytest.mark.several_users

NHC = os.environ.get("STEWARD_NHC")
NEW_COMMIT = NHC and os.environ.get("STEWARD_NHC_COMMIT")
RECORD = Path(__file__).with_name("nhc_verdicts.json")

DMIDECODE = """#!/bin/sh
printf '%b' '# dmidecode 3.4\\n\\nHandle 0x0000, DMI type 0, 24 bytes\\nBIOS Information
\\tVersion: 2.0.1\\n\\tCharacteristics:\\n\\t\\tPCI is supported\\n\\tBIOS Revision: 5.1\\n
Handle 0x001A, DMI type 17, 40 bytes\\nMemory Device\\n\\tSpeed: 1866 MHz\\n
Handle 0x001B, DMI type 127, 4 bytes\\nEnd Of Table\\n'
"""

MCELOG = """#!/bin/sh
printf 'corrected memory errors:\\n\\t30 total\\n\\t5 in 24h\\n'
printf 'uncorrected memory errors:\\n\\t0 total\\n\\t0 in 24h\\n'
"""

SITE_FUNCTIONS = """
SITE_LIMIT=3
function check_site() {
    [[ $1 -le $SITE_LIMIT ]] || { die 1 "$FUNCNAME: $1 is over $SITE_LIMIT"; return 1; }
    mcheck "$HOSTNAME" '/^la/' && check_file_test -d /tmp
}
check_big() { BIG=$(seq 40000); /bin/true; }
check_cores() { ((HW_CORES == 384)); }
GATHERED=0
check_listed() { ((GATHERED++)) || LIST=(a b); [[ " ${LIST[*]} " == *" $1 "* ]]; }
check_hw_eth() { [[ $1 == redefined ]] || die 1 "no $1"; }
"""

MACHINE = r"""
    mkdir -p m/{small,readonly}
    mount -t tmpfs -o size=100m,nr_inodes=2000,nosuid disk m/small
    mount -t tmpfs -o ro disk m/readonly
    head -c 25M /dev/zero >m/small/data
    printf 'alpha 1\n  beta 2\n' >m/small/text
    chmod 640 m/small/text; chown student:physics m/small/text; touch -d '-1 hour' m/small/text
    ln -s text m/small/link
    mount --bind cpuinfo /proc/cpuinfo; mount --bind meminfo /proc/meminfo
    mount --bind loadavg /proc/loadavg
    mount -t tmpfs none /sys/class
    mkdir -p /sys/class/infiniband_mad /sys/class/infiniband/mlx5_0/ports/{1,2}
    cd /sys/class; echo 5 >infiniband_mad/abi_version; cd infiniband/mlx5_0/ports
    echo '4: ACTIVE' >1/state; echo '5: LinkUp' >1/phys_state; echo '100 Gb/sec (4X)' >1/rate
    echo '1: DOWN' >2/state; echo '3: Disabled' >2/phys_state; echo '10 Gb/sec (4X)' >2/rate
    cd /; setsid -f setpriv --reuid=61001 bash -c 'exec -a /opt/miner sleep 7777' &>/dev/null
"""

PASSING = r"""
    check_cmd_status true
    check_cmd_status -t 2 -r 1 false
    check_cmd_output -m 'one' -m '!/^t.*e$/' printf 'one\\ntwo\\n'
    check_cmd_output -r 0 -m '/b c/' -e 'echo a b c'
    check_cmd_dmesg -m '!/I.O error/' -e 'echo fine'
    check_dmi_data_match "BIOS Information: Version: 2.0.1"
    check_dmi_data_match "BIOS Information: Characteristics: PCI is supported"
    check_dmi_data_match -h 0x0000 '*: BIOS Revision: 5*'
    check_dmi_data_match -t "Memory Device" "*Speed: 1866 MHz"
    check_dmi_data_match -n -t 17 "*1333*"
    check_dmi_raw_data_match '/Version: 2/'
    check_file_contents $M/small/text 'beta 2' '/^al/' '!gamma*'
    check_file_contents $M/nosuch '!x'
    check_file_test -r -w -x -d -k /tmp
    check_file_test -L -f -s $M/small/link
    check_file_test -! -e $M/nosuch
    check_file_stat -m 0640 -M 0600 -U student -G physics -u 61001 -o 60 -n 7200 $M/small/text
    check_file_stat -m 0666 -t 1 -T 3 /dev/null
    check_fs_mount -t tmpfs -s 'di*' -o '/nosuid/' -o '!/noexec/' -f $M/small
    check_fs_mount $M/small disk tmpfs
    check_fs_mount -0 -f $M/small/data
    check_fs_mount_rw -t 'tmp*' $M/small
    check_fs_mount_ro $M/readonly '' tmpfs
    check_fs_size $M/small 100m 102400
    check_fs_size $M/small '' 1GB
    check_fs_free $M/small 74%
    check_fs_free $M/small 74M
    check_fs_free $M 1E
    check_fs_used $M/small 27%
    check_fs_used $M/small 26m
    check_fs_inodes $M/small 2k 2000
    check_fs_ifree $M/small 1k
    check_fs_iused $M/small 2%
    check_hw_cpuinfo 2 384 768
    check_hw_cpuinfo '' 384
    check_hw_physmem 64g 64g 3%
    check_hw_physmem 64g 64g 1G
    check_hw_swap 8g 8g
    check_hw_mem 1g 1t
    check_hw_physmem_free 6g
    check_hw_swap_free 1MB
    check_hw_mem_free 7g
    check_hw_ib 100
    check_hw_ib 100 mlx5_0:1
    check_hw_eth redefined
    check_hw_mcelog
    check_net_ping 127.0.0.1 localhost
    check_net_socket -p tcp -s LISTEN -l '0.0.0.0:*' -u root -d slurmctld
    check_net_socket -p unix -t STREAM -s LISTENING -l '*/munge.socket'
    check_net_socket -! -l '*:23'
    check_ps_service -u root slurmctld
    check_ps_service -u 61001 -d miner mining
    check_ps_service -f -m '/miner 7+$/' -u '!root' mining
    check_ps_service -0 nosuchd
    check_ps_service -k nosuchd
    check_ps_service -v -e true nosuchd
    check_ps_daemon munged root
    check_ps_blacklist /opt/miner '!student'
    check_ps_cpu 90%
    check_ps_mem 1g
    check_ps_physmem 50%
    check_ps_physmem -u postdoc 1k
    check_ps_time 1m30s
    check_ps_loadavg 4 3 2
    check_hw_cpuinfo 2 && check_ps_loadavg $((HW_CORES / 96))
    check_ps_kswapd 1800 100 log
    check_ps_unauth_users -n student
    check_ps_unauth_users log
    check_ps_userproc_lineage -u 61001
    check_nvsmi_healthmon
    check_site 3
    test -d /tmp && test "$(echo a | tr a b)" = b
    [[ $HOSTNAME_S == lab ]]  # a comment, with an odd ' in it
""".strip().splitlines()

FAILING = r"""
    check_cmd_status false
    check_cmd_status -t 1 sleep 20
    check_cmd_status sh -c 'exit 127'
    check_cmd_output -m 'three' echo one
    check_cmd_output -m '!/n/' echo one
    check_cmd_output -m 'one' sh -c 'echo one; exit 1'
    check_cmd_dmesg -m '!/I.O error/' -e 'echo I/O error'
    check_dmi_data_match "BIOS Information: Version: 2.0.2"
    check_dmi_data_match -t 0 "*1866*"
    check_dmi_data_match -! "*1866*"
    check_dmi_raw_data_match ! '/Version: 2/'
    check_file_contents $M/small/text 'alpha 1' 'gamma*'
    check_file_contents $M/small/text '!beta*'
    check_file_contents $M/nosuch x
    check_file_test -d $M/small/text
    check_file_test -w $M/readonly
    check_file_test -! -e /tmp
    check_file_stat -m 640 $M/small/text
    check_file_stat -M 0644 $M/small/text
    check_file_stat -U root $M/small/text
    check_file_stat -n 60 $M/small/text
    check_file_stat -T 5 /dev/null
    check_file_stat $M/nosuch
    check_fs_mount -f $M
    check_fs_mount -t 'nfs*' -f $M/small
    check_fs_mount $M/small other
    check_fs_mount_rw -f $M/readonly
    check_fs_mount_ro $M/small
    check_fs_size $M/small 101m
    check_fs_size $M/small '' 99m
    check_fs_free $M/small 75%
    check_fs_free $M/small 75M
    check_fs_used $M/small 26%
    check_fs_used $M/small 25m
    check_fs_inodes $M/small 3k
    check_fs_ifree $M/small 2k
    check_fs_iused $M/small 4
    check_hw_cpuinfo 1
    check_hw_cpuinfo 2 384 384
    check_hw_physmem 64g 64g
    check_hw_physmem 32g 32g 5%
    check_hw_swap 0 0
    check_hw_mem 128g 128g 10%
    check_hw_physmem_free 7g
    check_hw_swap_free 2g
    check_hw_mem_free 8g
    check_hw_ib 200
    check_hw_ib 10 mlx5_0:2
    check_hw_eth lo
    MCELOG_MAX_CORRECTED_RATE=4 check_hw_mcelog
    check_net_ping 127.0.0.1 127.255.255.255
    check_net_socket -p tcp -l '*:23'
    check_net_socket -s LISTEN -d nosuchd
    check_net_socket -! -s LISTEN -d slurmd
    check_ps_service nosuchd
    check_ps_service -u student slurmctld
    check_ps_service -E true miner
    check_ps_service -v -e false nosuchd
    check_ps_daemon munged student
    check_ps_blacklist /opt/miner '!root'
    check_ps_cpu 0
    check_ps_mem -m '*miner' 1m
    check_ps_physmem -A -a 1k
    check_ps_time 0
    check_ps_loadavg 3
    check_ps_loadavg '' '' 1
    check_ps_unauth_users
    check_ps_userproc_lineage log die
    NVIDIA_SMI_HEALTHMON=false check_nvsmi_healthmon
    check_nv_healthmon
    check_site 4
    check_file_test -d /tmp && check_file_test -f /tmp
    test -d /nosuch
""".strip().splitlines()

CASES = [(line.strip(), verdict) for lines, verdict in [(PASSING, "healthy"), (FAILING, "failed")]
         for line in lines]


@pytest.fixture(scope="module")
def lab():
    with Lab("--nodes", "1") as lab:
        lab.write("cpuinfo", "".join(
            f"processor\t: {n}\nphysical id\t: {n // 384}\nsiblings\t: 384\ncpu cores\t: 192\n\n"
            for n in range(768)))
        lab.write("meminfo", "".join(f"{name}: {int(size * 2**20)} kB\n" for name, size in [
            ("MemTotal", 63), ("MemFree", 1), ("MemAvailable", 5), ("Buffers", 2), ("Cached", 3),
            ("SwapTotal", 8), ("SwapFree", 1)]))
        lab.write("loadavg", "3.99 2.50 1.00 1/100 1000\n")
        lab.write("bin", {"dmidecode": DMIDECODE, "mcelog": MCELOG, "nvidia-smi": "#!/bin/sh\n"})
        lab.write("scripts", {"site.nhc": SITE_FUNCTIONS})
        shell(lab, "chmod +x bin/*\n" + MACHINE)
        until(lambda: "7777" in lab.admin("ps ax"))
        yield lab


def conf_for(lab, check):
    return (f"* || export MARK_OFFLINE=0\n* || M={lab.etc}/m\n"
            f'* || export PATH="{lab.etc}/bin:{SLURM_ROOT}/bin:$PATH"\n* || {check}\n')


def run_nhc(lab, conf):
    directory = lab.etc / "nhc"
    if not directory.exists():
        shell(lab, f"mkdir nhc; cp -r {shlex.quote(NHC)}/scripts nhc; cp scripts/* nhc/scripts")
    # NHC's default has a -T that netstat no longer knows, and NHC then sees no socket at all.
    lab.write("nhc/nhc.conf", "* || NETSTAT_ARGS='-Wanpee -A inet,inet6,unix'\n" + conf)
    # By default, NHC would write to this machine's syslog and /var/run.
    result = lab.run(f"bash -c '\"$@\" &>/dev/null' - setsid -w {NHC}/nhc -D {directory} -l - "
                     f"FORCE_SETSID=0 MARK_OFFLINE=0 SYSLOG_CMD=true RUNDIR={directory}", user=None)
    return "healthy" if result.returncode == 0 else "failed"


@pytest.fixture(scope="module")
def nhc_verdict(lab):
    """A function that returns NHC's verdict for a case, given the nhc.conf that holds the case."""
    recorded = {} if NEW_COMMIT else json.loads(RECORD.read_text())["verdicts"]

    def verdict(case, conf):
        if NEW_COMMIT:
            recorded[case] = run_nhc(lab, conf)
        assert case in recorded, f"{RECORD.name} lacks this case; see the top of this file"
        if NHC and not NEW_COMMIT:
            assert run_nhc(lab, conf) == recorded[case], "the real NHC differs from the record"
        return recorded[case]

    yield verdict
    if NEW_COMMIT:
        assert set(recorded) == {case for case, _ in CASES + FILES}, "run every case to renew"
        RECORD.write_text(json.dumps(
            {"repository": "https://github.com/mej/nhc", "commit": NEW_COMMIT,
             "verdicts": recorded}, indent=1, sort_keys=True) + "\n")


@pytest.mark.parametrize("check, verdict", CASES)
def test_the_verdict_is_the_same_as_nhcs(lab, nhc_verdict, check, verdict):
    conf = conf_for(lab, check)
    assert nhc_verdict(check, conf) == verdict
    report = health(lab, conf)
    assert report["verdict"] == verdict and len(report["checks"]) == 1, report
    if NHC:  # With NHC's own scripts beside the file.
        assert health(lab, conf, name="nhc/nhc.conf")["verdict"] == verdict


FILES = [
    ("/^l.b$/ || false", "failed"), ("!lab || false", "healthy"), ("l[a-c]? || false", "failed"),
    ("{n[01-20],login1} || false", "healthy"), ("!{n[1-4]} || false", "failed"),
    ("@(lab|x) || false", "failed"), ("  # * || false", "healthy"), ("* ||", "healthy"),
    ("*||check_cmd_status \\\n   false", "failed"), ("* || false || true", "healthy"),
    ("* || X='a   b'\n* || test \"$X\" = 'a b'", "healthy"),
    ("* || X='-d /tmp'\n* || check_file_test $X", "healthy"),
    ("* || X=$(echo /tm)\n* || check_file_test -d \"${X}p\"", "healthy"),
    ("* || f() { return $1; }\n* || f 1", "failed"),
    ("* || SITE_LIMIT=9\n* || check_site 8", "healthy"),
    (r"* || check_cmd_output -m '/^a\\.b$/' echo axb", "failed"),
    (r"* || check_cmd_output -m '/^a\.b$/' echo axb", "healthy"),
    ("* || check_file_test -d /{tmp,etc}", "healthy"),
    ("* || pgrep -f nvidia-persistenced", "failed"), ("* || check_ps_daemon logger && :", "failed"),
    ("* || check_big", "healthy"), ("* || X=$(seq 40000)\n* || /bin/true", "healthy"),
    ("* || exec 9>/dev/null; false", "failed"), ("* || cd /etc\n* || test -f passwd", "healthy"),
    ("* || check_hw_cpuinfo\n* || check_cores", "healthy"),
    ("* || check_listed a\n* || check_listed b", "healthy"),
    ("* || exit 0\n* || false", "healthy"), ("* || exit 3", "failed"),
    ("* || NHC_CHECK_ALL=1\n* || [[ -e /nosuch ]] && true", "healthy"),
    ("* || true # moved to steward: see above\nother || true # steward: soon", "healthy"),
]


@pytest.mark.parametrize("lines, verdict", FILES)
def test_the_file_is_read_as_nhc_reads_it(lab, nhc_verdict, lines, verdict):
    conf = f"* || export MARK_OFFLINE=0\n{lines}\n"
    assert nhc_verdict(lines, conf) == verdict
    assert health(lab, conf)["verdict"] == verdict


def test_a_failure_names_the_value_seen(lab):
    report = health(lab, conf_for(lab, "check_fs_free $M/small 80M\n* || check_hw_ib 200\n"
                                  "* || check_site 4\n* || sh -c 'echo fan 2 stands; exit 4'"))
    assert [check["message"].replace(str(lab.etc), "") for check in report["checks"]] == [
        "/m/small has 75M free (74%), less than 80M",
        "no port is active at 200 Gb/s; mlx5_0:1 is at 100, mlx5_0:2 is DOWN",
        "check_site: 4 is over 3",
        "returned 4: fan 2 stands"]


@pytest.mark.parametrize("dry_run", [False, True])
def test_actions_are_taken_but_not_in_a_dry_run(lab, dry_run):
    mark = lab.etc / f"acted-{dry_run}"
    shell(lab, "setsid -f setpriv --reuid=61002 bash -c 'exec -a victim sleep 8888' &>/dev/null")
    until(lambda: "victim 8888" in lab.admin("ps ax"))
    report = health(lab, conf_for(lab, f"check_ps_service -v -e 'touch {mark}' nosuchd\n"
                                  "* || true && check_ps_userproc_lineage -n student kill"),
                    *["--dry-run"] * dry_run)
    assert statuses(report) == ["failed" if dry_run else "warning", "warning"]
    assert mark.exists() != dry_run
    until(lambda: ("victim 8888" in lab.admin("ps ax")) == dry_run)
    assert "/opt/miner" in lab.admin("ps ax")


def test_no_process_is_killed_when_squeue_fails(lab):
    report = health(lab, conf_for(lab, "SQUEUE_CMD=false\n* || check_ps_unauth_users kill die"))
    assert report["verdict"] == "unknown" and "/opt/miner" in lab.admin("ps ax")


def test_munge_must_issue_a_credential(lab):
    report = health(lab, conf_for(lab, f"check_munge -S {lab.directory}/run/munge.socket\n"
                                  "* || check_munge -S /nosuch\n* || check_munge"))
    assert statuses(report) == ["passed", "failed", "passed"]
    assert "/nosuch" in report["checks"][1]["message"]


def test_a_daemon_is_found_by_its_title_or_its_name(lab):
    lab.write("agentd", "#!/bin/sh\nsleep 9999\n")
    shell(lab, """chmod +x agentd; setsid -f ./agentd &>/dev/null
        setsid -f bash -c 'exec -a "sshd: root@pts/0" sleep 9998' &>/dev/null""")
    conf = conf_for(lab, "check_ps_service -u root sshd\n* || check_ps_service agentd")
    until(lambda: "sleep 9999" in lab.admin("ps ax"))
    assert statuses(health(lab, conf)) == ["failed", "passed"]
    start_sshd(lab)
    assert "sshd: /usr/sbin/sshd" in lab.admin("ps ax")
    assert statuses(health(lab, conf)) == ["passed", "passed"]


def test_a_daemon_is_found_by_the_end_of_a_long_command_line(lab):
    shell(lab, f"setsid -f bash -c 'sleep 9997; true' {'a.jar:' * 5000} MainClass &>/dev/null")
    until(lambda: "sleep 9997" in lab.admin("ps ax"))
    conf = conf_for(lab, "check_ps_service -f -m '*MainClass' java")
    assert statuses(health(lab, conf)) == ["passed"]


def test_steward_check_accepts_every_case_without_running_it(lab):
    lab.write("all.conf", conf_for(lab, "\n* || ".join(check for check, _ in CASES)))
    lab.write("all.yaml", "health: {file: all.conf}\n")
    assert lab.admin("steward check --config all.yaml").endswith("all.conf is good\n")
