"""With a real sshd: steward ssh, and the manual's recipe for ssh only with a job."""
import os
import re
import textwrap

import pytest

from health import shell
from lab import REFERENCE, SLURM_ROOT, Lab, execute, until
from sshd import start_sshd

pytestmark = pytest.mark.several_users


def recipe(heading):
    manual = (REFERENCE / "node.md").read_text().split("## ssh only with a job")[1]
    return re.search(rf"# {heading}.*\n((?:[^`\n].*\n)+)", manual)[1]


@pytest.fixture(scope="module")
def lab():
    with Lab("--nodes", "1") as lab:
        start_sshd(lab)
        yield lab


def without_counts(result):
    return sorted(line[10:].rstrip() for line in result.stdout.splitlines())


def test_each_host_gets_its_lines_with_its_status(lab):
    result = lab.run("steward ssh -w a[01-02] -w nosuch", "echo ' one'; echo two;", "cat; exit 3")
    assert result.returncode == 1
    counts = {line[:10] for line in result.stdout.splitlines()}
    assert counts == {f"     {n}/3  " for n in (1, 2, 3)}
    *good, empty, error = without_counts(result)
    assert good == [f"{host}           3  {word}" for host in ("a01", "a02")
                    for word in ("one", "two")]
    assert empty == "nosuch      255" and "Could not resolve hostname" in error


def test_the_old_name_and_flags_work(lab):
    lab.write("hosts", "\ufeffa01\r\n\r\n# spare\r\n b01 \r\n")
    result = lab.run(rf"parallel-ssh-cmd -f={lab.etc}/hosts --nodelist=a03,a02 -r 'a\d[13]' "
                     "--max-thr 1 -c 5 printf -- '\\\\033c'")
    assert result.returncode == 0
    assert result.stdout == "".join(f"     {n}/2  {host}           0  \\x1bc\n"
                                    for n, host in [(1, "a01"), (2, "a03")])


def test_a_timeout_keeps_the_output_and_says_so(lab):
    result = lab.run("steward ssh -s -t 5 -n a01", "echo so far; sleep 100")
    assert result.returncode == 1
    assert re.search(r"(?m)^# waiting on 1: a01\[R:\ds\]$", result.stdout)
    assert result.stdout.endswith("     1/1  a01          -9  so far\n"
                                  "     1/1  a01          -9  timed out after 5 s\n")


def test_hosts_are_served_at_once(lab):
    directory = lab.directory / "home/student/met"
    meet = f"mkdir -p {directory}/$$; until [ $(ls {directory} | wc -l) = 3 ]; do sleep 0.1; done"
    assert lab.run("steward ssh -t 60 -w a[01-03]", meet).returncode == 0


@pytest.mark.parametrize("arguments, code, error", [
    ("true", 1, "there are no hosts"), ("-f /nosuch true", 1, "cannot open /nosuch"),
    ("-w a[1- true", 1, "list of hosts, such as"), ("-w a01", 2, "no command"),
    ("-w a01 -p 0 true", 2, "-p takes a number above 0"), ("-x", 2, "option '-x'"),
    ("-w", 2, "-w needs a value"), ("--node a01 true", 2, "option '--node'"),
    ("--nodel a01 --conn 0 true", 2, "-c takes a number above 0"),
    ("--he", 0, "-w, -n, --nodelist HOSTS"),
    ("-w -oProxyCommand=id true", 1, "255"),
])
def test_mistakes(lab, arguments, code, error):
    result = lab.run(f"steward ssh {arguments}")
    assert result.returncode == code and error in result.stdout and "uid=" not in result.stdout


def has_freezer():
    return execute("unshare", "-m", "mount", "-t", "cgroup", "-o", "freezer", "none",
                   "/mnt").returncode == 0


def restart_with_recipe(lab, cgroup):
    """The lab's own slurmd confines nothing. This slurmd runs everything in a freezer cgroup."""
    etc = lab.directory / "etc"
    conf = (etc / "slurm.conf").read_text().replace("ProctrackType=proctrack/linuxproc\n", "")
    (etc / "slurm.conf").write_text(conf + recipe("slurm.conf"))
    (etc / "job_container.conf").write_text(
        recipe("job_container.conf").replace("/local", str(lab.etc)))
    (etc / "cgroup.conf").write_text(f"CgroupPlugin=cgroup/v1\nCgroupMountpoint={lab.etc}/cgroup\n")
    shell(lab, f"""
        kill -9 $(cat lab/run/slurmd-n1.pid)
        mkdir -p all cgroup/freezer; mount -t cgroup -o freezer none all
        mkdir all/{cgroup}; mount --bind all/{cgroup} cgroup/freezer
        mount --bind lab/etc /etc/slurm
    """)
    lab.restart()
    shell(lab, "setsid -f slurmd -D -N n1 &>slurmd.out")


@pytest.mark.skipif(os.geteuid() != 0, reason="the freezer can be used only as root")
@pytest.mark.skipif(not has_freezer(), reason="this kernel has no cgroup v1 freezer")
def test_ssh_is_refused_then_let_in_then_cut_off():
    cgroup = f"steward-test-{os.getpid()}"
    try:
        # The job's own /tmp would hide a lab that lay there.
        with Lab("--nodes", "1", parent="/var/tmp") as lab:
            restart_with_recipe(lab, cgroup)
            line = recipe("/etc/pam.d/sshd").strip() + " nodename=n1"
            for module in SLURM_ROOT.glob("lib/security/pam_slurm_adopt.so"):
                line = line.replace(module.name, str(module))
            start_sshd(lab, line)
            assert "no active jobs on this node" in lab.run("ssh -o LogLevel=INFO a01 true").stdout

            job = lab.succeed("sbatch --parsable --wrap 'echo mine >/tmp/of-the-job; sleep 600'")
            until(lambda: "mine" in lab.run("ssh a01 cat /tmp/of-the-job").stdout)
            assert not os.path.exists("/tmp/of-the-job")

            lab.succeed("sh -c", "setsid -f ssh a01 'exec sleep 4321' >/dev/null 2>&1")
            until(lambda: lab.run("pgrep -fx 'sleep 4321'", user=None).returncode == 0)
            lab.admin(f"scancel {job}")
            until(lambda: lab.run("pgrep -fx 'sleep 4321'", user=None).returncode == 1)
            until(lambda: not lab.admin("squeue -h"))
            until(lambda: "no active jobs" in lab.run("ssh -o LogLevel=INFO a01 true").stdout)
    finally:
        execute("unshare", "-m", "sh", "-c", textwrap.dedent(f"""
            mount -t cgroup -o freezer none /mnt && find /mnt/{cgroup} -depth -type d -delete"""))
