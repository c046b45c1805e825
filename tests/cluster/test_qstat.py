"""The commands that show and change jobs and nodes."""
import re
import subprocess
import time
from xml.etree import ElementTree

import pytest

from billing import empty_queue
from lab import Lab, until
from users import Shell

COMMANDS = ("dispatch gnodes je js mj nodes pbsnodes qalter qdel qhold qrerun qrls qstat qsub "
            "qwait qx").split()
HOSTILE_NAME = "é\x1b]0;x\a<a>&\n\uffff"


@pytest.fixture(scope="module")
def lab():
    with Lab(slurm_conf="PartitionName=hidden Hidden=YES MaxNodes=2\nMessageTimeout=2\n") as up:
        yield up


@pytest.fixture
def sh(lab):
    yield Shell(lab)
    lab.admin("sh -c 'scancel -p hidden; pbsnodes -c n[1-4]'")
    empty_queue(lab)


def running(sh, options=""):
    job = sh.sbatch(options, "sleep 300")
    sh.await_state(job, "RUNNING")
    return job


def states(sh, arguments):
    return {line.split()[0]: line.split()[-2] for line in sh(f"qstat {arguments}").splitlines()[1:]}


def attributes(sh, job):
    return dict(re.findall(r"^\t(\S+) = (.*)", sh(f"qstat -f '{job}'"), re.MULTILINE))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_unknown_options(sh, command):
    assert sh(f"{command} --help") == sh(f"{command} '-?'") == sh(f"{command} --man")
    assert sh(f"steward-torque {command} --help").startswith(f"Usage: {command}")
    assert "Usage:" in sh.fails(1 if command in ("je", "dispatch") else 2, f"{command} --wrong")


@pytest.mark.version_sensitive
def test_layouts(sh):
    job = running(sh, "-J align -N2 -n9 -w n1,n2 --mem=2G -t 168:00:00")
    user = sh("whoami").strip()
    assert re.fullmatch(
        "Job ID              Jobname          Username        Time     S Queue\n"
        rf"{job:<19} align            {user:15} 00:00:\d\d R normal\n", sh(f"qstat {job}.server"))
    wide = (f"{job:<20} {user:8} normal   align                --         2     9    4gb 168:00 R "
            "00:00")
    assert sh(f"qstat -a {job}").splitlines()[5:] == [wide]
    assert sh(f"qstat -n {job}").splitlines()[5:] == [wide, "   n1/8+n2/1"]
    assert sh("qstat -r -n1").splitlines()[5:] == [wide + "   n1/8+n2/1"]
    assert " 512mw " in sh(f"qstat -M {job}")
    full = attributes(sh, job)
    assert list(full)[:7] == ["Job_Name", "Job_Owner", "job_state", "queue", "qtime", "mtime",
                              "ctime"]
    assert (full["Resource_List.walltime"], full["Resource_List.mem"]) == ("168:00:00", "2gb")
    assert time.strftime("%FT%T", time.strptime(full["start_time"])) == sh.field(job, "StartTime")
    assert f"Job Id:\t{job}\n" in sh(f"qstat -f -u {user}")


def test_states(sh):
    busy = running(sh, "-N4 -n32 --mem=100")
    jobs = {"Q": sh.qsub("-q hidden"), "H": sh.qsub("-h"), "W": sh.qsub("-a 203001010000"),
            "C": sh.qsub("-h"), "R": busy}
    dependent = sh.qsub(f"-W depend=afterok:{busy}")
    sh(f"qdel {jobs['C']}")
    shown = states(sh, "")
    assert {state: shown[str(job)] for state, job in jobs.items()} == {each: each for each in jobs}
    assert shown[str(dependent)] == "H"
    assert [line.split()[0] for line in sh("qstat -i").splitlines()[5:]] == [
        str(job) for job in (jobs["Q"], jobs["H"], jobs["W"], dependent)]
    sh.of(None)(f"qhold {jobs['Q']}; scontrol suspend {busy}")
    until(lambda: states(sh, busy) == {str(busy): "S"})
    sh(f"qdel {busy}")


def test_only_the_job_that_is_named(sh):
    job = sh.qsub("-h")
    assert "Unknown Job Id" in sh.fails(153, f"qstat {job}000")
    result = sh.run(f"qstat 99999 {job}")
    assert (result.returncode, len(result.stdout.splitlines())) == (153, 2)
    assert sh("qstat -u nobody") == ""
    assert "not a job id" in sh.fails(2, "qstat 12x")
    assert "no user" in sh.fails(1, "qstat -u nobody-at-all")
    assert "No space left" in sh.fails(1, "qstat >/dev/full")


@pytest.mark.version_sensitive
def test_arrays_have_torques_ids_and_each_can_be_passed_on(sh):
    job = sh.qsub("-h -t 1-9", "sleep 300")
    assert states(sh, f"'{job}[]'") == {f"{job}[1-9]": "H"}
    sh(f"qrls '{job}[4].server'")
    until(lambda: states(sh, job) == {f"{job}[4]": "R", f"{job}[1-3,5-9]": "H"})
    assert states(sh, f"{job}_7") == {f"{job}[7]": "H"}
    assert len(states(sh, f"-t {job}")) == 9
    sh(f"qdel '{job}[1-3,5-9]'")
    assert sh(f"squeue -h -o %i -j {job}") == f"{job}_4\n"


def test_xml(sh):
    assert ElementTree.fromstring(sh("qstat -x -u nobody")).findall("*") == []
    job = int(sh('echo "exit 7" | qsub -N "$1" -l walltime=60', HOSTILE_NAME))
    killed, never = running(sh), sh.qsub("-h")
    sh(f"qdel {killed} {never}; qwait {job} {killed}")
    text = sh(f"qstat -x {job} {killed} {never}")
    [first], [second], [third] = map(ElementTree.fromstring, text.splitlines())
    assert sh.fails(153, "qstat -x 9999") == "qstat: Unknown Job Id Error 9999\n"
    assert [first.findtext(key) for key in
            ("Job_Id", "job_state", "exit_status", "Resource_List/walltime", "Job_Name")] == [
        str(job), "C", "7", "00:01:00", "é\\x1b]0;x\\x07<a>&\\x0a\ufffd"]
    assert abs(int(first.findtext("qtime")) - time.time()) < 600
    assert "0" not in (second.findtext("exit_status"), third.findtext("exit_status"))


def test_a_queue_or_the_server_as_nextflow_polls_them(sh):
    def polled(operands):
        text = sh(f"set -o pipefail; qstat -f {operands} | {{ grep 'Job Id:' || true; }}")
        return [int(line.split()[-1]) for line in text.splitlines()]
    both, other = sh.qsub("-h -q cpu,debug"), running(sh, "-p interactive")
    assert polled("-1 debug") == polled("debug@lab") == [both]
    assert polled("-r debug interactive") == [other]
    servers = """$(qstat -B | grep -Ev '(^Server|^---)' | awk -v ORS=' ' '{print "@"$1}')"""
    assert polled(f"-c {servers}") == [both, other]
    heading, _, row = map(str.split, sh("qstat -B").splitlines())
    assert dict(zip(heading, row)).items() >= {"Server": "lab", "Run": "1", "Hld": "1"}.items()
    sh(f"qdel -W force {both}")
    assert both in polled("-H cpu") and polled("-c cpu") == polled("-H interactive") == []
    assert sh("pbsnodes --version").startswith("Version: ")
    assert "Held:0 Waiting:0 Running:1" in sh("qstat -Bf")
    assert "Unknown queue nowhere" in sh.fails(153, "qstat -f nowhere")


def test_control_characters_never_reach_the_terminal(sh):
    job = int(sh('sbatch --parsable -o /dev/null -J "$1" --wrap "sleep 300"', HOSTILE_NAME))
    for command in ("qstat", "qstat -a", "qstat -f", "js", "mj", f"jobinfo {job}",
                    "jobinfo --since 1h"):
        text = sh(command)
        assert "é\\x1b" in text and not re.search("[\x1b\a]", text), command


def test_queues(sh):
    running(sh)
    sh.qsub("-h -t 1-3 -q cpu,express")
    admin = sh.of(None)
    admin("scontrol update PartitionName=cpu State=DOWN; "
          "scontrol update PartitionName=gpu State=DRAIN")
    try:
        assert sh("qstat -Q normal,cpu gpu").splitlines()[2:] == [
            "normal               0     1   yes   yes     0     1     0     0     0     0 E",
            "cpu                  0     3   yes    no     0     0     3     0     0     0 D",
            "gpu                  0     0    no   yes     0     0     0     0     0     0 D"]
        assert sh("qstat -q").splitlines()[2:5] + sh("qstat -q").splitlines()[-3:] == [
            "normal             --      --       --      --    1   0 --  E R",
            "express            --      --    01:00:00   --    0   3 --  E R",
            "cpu                --      --       --      --    0   3 --  E S",
            "hidden             --      --       --       2    0   0 --  E R",
            " " * 47 + "----- -----", " " * 47 + "    1     3"]
        assert sh("qstat -Qf gpu") == ("Queue:\tgpu\n\tqueue_type = Execution\n\t"
                                       "resources_default.nodes = 4\n\tenabled = no\n\t"
                                       "started = yes\n\n")
    finally:
        admin("for each in cpu gpu; do scontrol update PartitionName=$each State=UP; done")
    assert "Unknown queue norm" in sh.fails(153, "qstat -Q norm")


def test_qdel_acts_on_every_id_and_counts_failures(sh):
    first, second = sh.qsub("-h"), sh.qsub("-h")
    assert "is a step" in sh.fails(2, f"qdel {first} {second}.0")
    assert sh.field(first, "JobState") == "PENDING"
    errors = sh.fails(2, f"qdel 99998 {first}.server 99999 {second}")
    assert errors.count("qdel: Error on job id 9999") == 2
    assert sh("squeue -h") == ""
    assert sh.run("qdel $(seq 70001 70256)").returncode == 125
    assert "Usage" in sh.fails(2, "qdel")


@pytest.mark.version_sensitive
@pytest.mark.several_users
def test_holds(sh):
    job = sh.sbatch("--begin=now+1day --comment=mine")
    admin = sh.of(None)
    admin(f"qhold {job}")
    assert sh.field(job, "Reason") == "JobHeldUser"
    sh(f"qrls -h u {job}")
    assert states(sh, job) == {str(job): "W"}
    assert "only an administrator" in sh.fails(1, f"qhold -h s {job}")
    admin(f"qhold -h o {job}")
    assert "denied" in sh.fails(1, f"qrls {job}")
    assert "denied" in sh.of("postdoc").fails(1, f"qdel {job}")
    admin(f"qhold -h n {job}")
    assert (states(sh, job), sh.field(job, "Comment")) == ({str(job): "W"}, "mine")


@pytest.mark.version_sensitive
def test_qalter_changes_every_job_and_the_real_output(sh):
    jobs = [sh.qsub("-h", "echo moved") for _ in range(2)]
    sh(f"qalter -N renamed -r n -o 'new.%j' {jobs[0]} {jobs[1]}.server")
    assert (sh.field(jobs[0], "Requeue"), sh.field(jobs[1], "JobName")) == ("0", "renamed")
    sh(f"qrls {jobs[0]} {jobs[1]}; qwait {jobs[0]} {jobs[1]}")
    assert [sh.read(f"new.{job}") for job in jobs] == ["moved\n"] * 2
    array = sh.qsub("-h -t 1-2", "echo $SLURM_ARRAY_TASK_ID")
    sh(f"qalter -o each {array}; qrls {array}; qwait {array}")
    assert sh("grep . each*") == "each-1:1\neach-2:2\n"
    assert "Invalid job id" in sh.fails(2, "qalter -N x 99999")
    assert "at least one of -N" in sh.fails(2, f"qalter {jobs[0]}")


def test_qrerun(sh):
    jobs = [running(sh), running(sh)]
    assert "99999" in sh.fails(2, f"qrerun {jobs[0]} 99999 {jobs[1]}")
    until(lambda: [sh.field(job, "Restarts") for job in jobs] == ["1", "1"])


def test_qwait_waits_for_every_task_and_outlasts_the_controller(sh, lab):
    job = sh.qsub("-h -t 1-2", "touch done.$SLURM_ARRAY_TASK_ID; exit 3")
    sh(f"qrls {job}_1; qwait '{job}[1]'")
    with subprocess.Popen(sh.command(f"qwait {job} && ls done.*"), text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as waiter:
        lab.control("stop", "slurmctld")
        try:
            assert "still waiting" in waiter.stderr.readline()
            assert "cannot load the jobs" in sh.fails(1, "qstat")
        finally:
            lab.control("start", "slurmctld")
        until(lambda: sh.run(f"qrls {job}").returncode == 0)
        assert waiter.communicate(timeout=120)[0] == "done.1\ndone.2\n"
    assert sh("qwait 99999") == ""


@pytest.mark.version_sensitive
def test_pbsnodes(sh):
    first, second = running(sh, "-w n1 -n3"), running(sh, "-w n1 -n5")
    admin = sh.of(None)
    block = sh("pbsnodes n1").splitlines()
    assert block[:6] == ["n1", "    state = job-exclusive", "    np = 8",
                         "    properties = mig=on,mig=off,gsp=on,gsp=off", "    ntype = cluster",
                         f"    jobs = 0-2/{first},3-7/{second}"]
    assert re.fullmatch(r"    status = rectime=\d+,state=job-exclusive,slurmstate=allocated,"
                        r"size=\d+kb:\d+kb,gres=gpu.*,ncpus=8,boards=1,sockets=2,cores=4,threads=1,"
                        r"availmem=8000mb,opsys=linux,arch=\w+,loadave=[\d.]+", block[6])
    assert block[7:] == ["    gpus = 4", ""]
    sh(f"qdel {second}; qwait {second}")
    assert re.search("state = free.*slurmstate=mixed", sh("pbsnodes n1"), re.DOTALL)

    admin("pbsnodes -o -N 'bad disk' n1; pbsnodes -o n[1-2]")
    assert sh("pbsnodes -ln") == ("n1\t\toffline\t\tbad disk\n"
                                  "n2\t\toffline\t\tset offline with pbsnodes\n")
    admin("pbsnodes -N fan n2; pbsnodes -r n1 n3")
    assert sh("pbsnodes -ln") == "n2\t\toffline\t\tfan\n"
    assert "n9: Unknown node" in sh.fails(1, "pbsnodes n9")
    assert "name the nodes" in admin.fails(2, "pbsnodes -o")


@pytest.mark.several_users
def test_js_and_mj(sh):
    held = sh.sbatch("-H -J 'a;b'")
    mine, theirs = running(sh, "-w n1,n2 -J align"), running(sh.of("postdoc"), "-J student2")
    lines = sh("js").splitlines()
    assert [int(line.split()[0]) for line in lines[3:]] == [mine, theirs, held]
    assert re.fullmatch(rf"{mine:<16} student  normal   align          --   2  R       0:\d\d  "
                        r"n\[1-2\]", lines[3])
    assert lines[5] == f"{held:<16} student  normal   a;b            --   1  H       0:00"

    def jobs(line):
        return [int(row.split()[0]) for row in sh(line).splitlines()[3:] if row]
    assert jobs("mj") == jobs("mj student") == jobs("js -g student") == [mine, held]
    assert jobs("mj -r") == jobs(r"js 'ALI\w+'") == [mine]
    assert jobs("js -gu postdoc") == jobs("mj postdoc") == [theirs]
    assert max(map(len, sh("js -n").splitlines())) == 65
    assert "not a regular expression" in sh.fails(2, "js '('")


def test_je(sh):
    assert sh("je") == ""
    wide, narrow = running(sh, "-w n1,n2"), running(sh, "-w n1")

    def rows(line):
        return [row.split()[:3:2] for row in sh(line).splitlines()[2:]]
    rule = ["-" * 63]
    assert rows("je") == [[str(wide), "n1"], [str(wide), "n2"], rule, [str(narrow), "n1"]]
    assert rows("je -n") == [[str(wide), "n1"], [str(narrow), "n1"], rule, [str(wide), "n2"]]
    assert rows("je n2") == rows("je")[:2]
    load, percent, bar = re.search(r"n1  +([\d.]+)  +(\d+)%  \|(.{8})\|\n", sh("je")).groups()
    assert int(percent) == pytest.approx(float(load) * 100 / 8, abs=1.2)
    assert abs(bar.count("@") - min(float(load), 8)) <= 1


def test_nodes_and_gnodes(sh):
    job = running(sh, "-w n1 -n3 --mem-per-cpu=1G")
    sh.qsub("-h -l nodes=2 -t 1-3 -q cpu,gpu")
    sh.of(None)("pbsnodes -o n4")
    assert sh("nodes").splitlines()[:11] == [
        "Total number of nodes/cores in cluster:     4     32",
        "Total number of nodes/cores DOWN:           1      8",
        "Total number of nodes/cores ONLINE:         3     24",
        "Total number of nodes/cores FREE:           2     16",
        "Total number of nodes/cores BUSY:           1      3",
        "Total number of jobs/@nodes RUNNING:        1      1",
        "Total number of jobs/@nodes WAITING:        3      6", "",
        "     normal:   4 total,    1 down,    1 busy,    2 free,     0/0    pend jobs/nodes",
        "    express:   4 total,    1 down,    1 busy,    2 free,     0/0    pend jobs/nodes",
        "        cpu:   4 total,    1 down,    1 busy,    2 free,     3/6    pend jobs/nodes"]

    only_normal = "GNODES_IGNORE='[^n]' COLUMNS=50"
    assert re.sub("[_O!]", "#", sh(f"{only_normal} gnodes {job}")) == """
+- normal - 8 cores & 7GB ----------------+
|*n1    5G  .....### | n3    8G  ........ |
| n2    8G  ........ | n4    8G    D#WN   |
+--------------------+--------------------+

"""
    coloured = sh.on_terminal(f"{only_normal} gnodes 'n[23]' n")
    assert re.findall(r"\x1b\[(\d)m(\w+)", coloured) == [("1", "normal"), ("7", "n3"), ("7", "n2")]
    assert "\x1b" not in sh.on_terminal("NO_COLOR=1 gnodes n2")
    sh.write("layout", "| n20 | n2           | n4           |\r\n")
    assert sh("gnodes --layout layout") == "| n20 | n2  ........ | n4    DOWN   |\n"
