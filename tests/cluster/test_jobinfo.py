"""jobinfo on records that the tests write into Slurm's database."""
import re
import time

import pytest

from billing import Background, empty_queue, sql
from job_records import (BATCH, CANCELLED, COMPLETED, EXTERN, FAILED, GIB, MARCH, NODE_FAIL,
                         OUT_OF_MEMORY, REQUEUED, TIMEOUT, await_accounting, forge, forge_step, ids,
                         jobinfo_lab, memory)
from lab import slurm_release, until
from users import Shell

pytestmark = pytest.mark.several_users


@pytest.fixture(scope="module")
def lab():
    with jobinfo_lab() as started:
        yield started


@pytest.fixture
def sh(lab):
    yield Shell(lab)
    lab.write("steward.yaml", "policy: {}\n")
    empty_queue(lab)


@pytest.mark.version_sensitive
def test_the_eighteen_lines(sh, lab):
    job = forge(lab, 3909, start=MARCH + 300, cpus=8, nodes=2, time_submit=MARCH,
                time_eligible=MARCH, timelimit=2880, job_name="align", admin_comment='{"x": 1}')
    forge_step(lab, job, user_sec=59 * 60, **memory(1 << 20))
    forge_step(lab, job, EXTERN, state=CANCELLED)
    forge_step(lab, job, 0, nodelist="n[1-2]", nodes_alloc=2, task_cnt=2, sys_sec=720,
               user_sec=28080 - 59 * 60, tres_usage_in_tot=f"2={7 * GIB}",
               tres_usage_in_max=f"2={int(3.54 * GIB)},6={int(1.2 * GIB)}",
               tres_usage_in_max_nodeid="2=0,6=1", tres_usage_out_max=f"6={348 << 20}",
               tres_usage_out_max_nodeid="6=0")
    assert sh(f"jobinfo {job}") == f"""\
Name                : align
User                : student
Partition           : normal
Nodes               : n[1-2]
Cores               : 8
State               : COMPLETED
Submit              : 2024-03-01T09:00:00
Start               : 2024-03-01T09:05:00
End                 : 2024-03-01T10:10:09
Reserved walltime   : 2-00:00:00
Used walltime       :   01:05:09
Used CPU time       :   08:00:00
% User (Computation): 97.50%
% System (I/O)      :  2.50%
Mem reserved        : 4G/node
Max Mem used        : 3.54G (n1)
Max Disk Write      : 348.00M (n1)
Max Disk Read       : 1.20G (n2)
Job                 : {job}
Account             : physics
Exit code           : 0
Wait time           : 00:05:00
CPU efficiency      : 92.10% of 8 cores
Memory efficiency   : 87.51% of 8G (7.00G in all)
Time efficiency     :  2.26% of 2-00:00:00
Advice              : ran 01:05:09 of 2-00:00:00, and shorter jobs start sooner: try --time=2:00:00
"""
    assert sh.report(f"{job}.batch")["Used CPU time"] == "  00:59:00"
    assert sh.fails(1, f"jobinfo {job}.7") == "No such job\n"


def test_memory_is_that_of_all_of_a_steps_tasks(sh, lab):
    job = forge(lab)
    forge_step(lab, job, 0, task_cnt=4, user_sec=14000, **memory(6 * GIB, 1.5 * GIB))
    report = sh.report(job)
    assert report["Max Mem used"] == "1.50G (n1)"
    assert report["Memory efficiency"].startswith("75.00% of 8G")
    assert "Advice" not in report


def test_advice_can_be_pasted(sh, lab):
    job = forge(lab, mebibytes=65536)
    forge_step(lab, job, user_sec=3500, **memory(1.2 * GIB))
    advice = sh.report(job)["Advice"].splitlines()
    assert advice == ["used 1.2G of 64G: try --mem=2G",
                      "kept 1.0 of 4 cores busy: "
                      "ask for fewer, or check that the program runs in parallel"]
    assert sh.field(sh.sbatch("-H " + advice[0].split("try ")[1]), "MinMemoryNode") == "2G"

    job = sh.qsub("-l mem=4gb,walltime=9:00:00", "sleep 3")
    await_accounting(sh, job)
    options = [line.split("try ")[1] for line in sh.report(job)["Advice"].splitlines()]
    assert options == ["-l mem=100mb", "-l walltime=0:10:00"]
    assert sh.field(sh.qsub("-h " + " ".join(options)), "TimeLimit") == "00:10:00"


def test_time_limits_that_are_not_durations(sh, lab):
    report = sh.report(forge(lab, 0, timelimit=0xfffffffe))
    assert (report["Reserved walltime"], report["Used walltime"]) == ("Partition_Limit", "--")
    assert {report[f"{what} efficiency"] for what in ("CPU", "Memory", "Time")} == {"not available"}
    assert (report["Max Mem used"], report["% System (I/O)"]) == ("0.00  ()", "--")
    assert sh.report(forge(lab, timelimit=0xffffffff))["Reserved walltime"] == "UNLIMITED"
    report = sh.report(forge(lab, 26 * 3600, timelimit=100 * 1440))
    assert (report["Reserved walltime"], report["Used walltime"]) == ("100-00:00:00",
                                                                      "  1-02:00:00")


@pytest.mark.parametrize("job_state, step_state, shown, cause, advice", [
    (TIMEOUT, CANCELLED, "TIMEOUT", "ran out of time", "--time=4:00:00"),
    (OUT_OF_MEMORY, OUT_OF_MEMORY, "OUT_OF_MEMORY", "ran out of memory", "--mem=16G"),
    (FAILED, OUT_OF_MEMORY, "FAILED,OUT_OF_MEMORY", "Step 0 ran out of memory", "--mem=16G"),
    (COMPLETED, FAILED, "COMPLETED,FAILED", "Step 0 failed", ""),
    (NODE_FAIL, CANCELLED, "NODE_FAIL", "lost node n1", ""),
])
def test_a_failure_is_explained(sh, lab, job_state, step_state, shown, cause, advice):
    job = forge(lab, state=job_state)
    forge_step(lab, job, 0, state=step_state, **memory(GIB))
    report = sh.report(job)
    assert report["State"] == shown and cause in report["What happened"]
    assert report.get("Advice", "").split("try ")[-1] == advice


@pytest.fixture(scope="module")
def gpu_tres(lab):
    """The numbers of gpuutil, gpumem, and of a whole and a MIG type of GPU."""
    names = ("gpuutil", "gpumem", "gpu:a100", "gpu:1g.10gb")
    sql(lab, "INSERT IGNORE INTO tres_table (creation_time, type, name) VALUES " +
        ", ".join(f"(1, 'gres', '{name}')" for name in names))
    lab.restart("slurmdbd")
    return [int(sql(lab, f"SELECT id FROM tres_table WHERE name = '{name}'")) for name in names]


@pytest.mark.version_sensitive
def test_a_zero_is_blamed_on_the_program_only_where_slurm_can_measure(sh, lab, gpu_tres):
    util, mem, whole, mig = gpu_tres

    def report(node, typed="", **columns):
        job = forge(lab, more=",1001=1" + typed, nodelist=node, **columns)
        forge_step(lab, job, nodelist=node, user_sec=3000, tres_usage_in_max=f"{util}=0,{mem}=0")
        return job, sh.report(job)
    for job, shown in (report("n1"), report("mig", f",{whole}=1")):
        assert shown["GPU use at peak"].endswith(" 0%") and "saw no work" in shown["Advice"]
    forge_step(lab, job, 0, nodelist="mig", user_sec=3000)
    assert "Advice" not in sh.report(job)
    for job, shown in (report("n1", f",{mig}=1"), report("mig"), report("gone"),
                       report("n1", constraints="gsp=on&mig=on")):
        assert re.fullmatch("no data: .*MIG.*", shown["GPU use at peak"])
        assert "Advice" not in shown and "GPU memory at peak" not in shown
        assert sh.json(job)[0]["gpu_percent"] == {}


def test_no_advice_comes_from_what_slurm_did_not_measure(sh, lab):
    job = forge(lab, mebibytes=65536)
    forge_step(lab, job, user_sec=1, **memory(1 << 20))
    forge_step(lab, job, 0)
    report = sh.report(job)
    assert report["CPU efficiency"] == report["Memory efficiency"] == "not available"
    assert "Advice" not in report and "did not measure the memory of step 0" in report["Note"]

    job = forge(lab, mebibytes=65536, nodes=2)
    forge_step(lab, job, user_sec=3600, **memory(GIB))
    report = sh.report(job)
    assert "Advice" not in report and "No step ran on 1 of its 2 nodes" in report["Note"]


@pytest.mark.version_sensitive
def test_memory_that_includes_the_page_cache_says_so(sh, lab):
    job = forge(lab, mebibytes=65536)
    forge_step(lab, job, user_sec=14000, **memory(2 * GIB))
    text = sh('sed s,gather/linux,gather/cgroup, "$SLURM_CONF" >slurm.conf\n'
              f"SLURM_CONF=$PWD/slurm.conf jobinfo {job}")
    has_cache = slurm_release() >= (23, 11)
    assert ("2.00G in all, including the page cache" in text) == has_cache
    assert ("try --mem=3G" in text) != has_cache


def test_threads_are_not_called_cores(sh, lab):
    def report(busy):
        job = forge(lab, cpus=8, nodelist="smt", mem_req=1 << 63 | 1024)
        forge_step(lab, job, nodelist="smt", user_sec=int(busy * 3600), **memory(7 * GIB))
        return sh.report(job)
    shown = report(3.1)
    assert list(map(shown.get, ("Cores", "Mem reserved", "CPU efficiency", "Advice"))) == [
        "4", "2G/core", "38.75% of 8 threads on 4 cores", None]
    assert report(1)["Advice"].startswith("kept 1.0 of 4 cores busy")


def test_notes_from_the_health_gate_and_from_billing(sh, lab):
    note = f"[Steward: run {MARCH} never started on n1: check_fs_free: /tmp has 1G free]"
    job = forge(lab, 1, state=CANCELLED, exit_code=256, admin_comment=note)
    report = sh.report(job)
    assert report["What happened"].startswith(
        "The job never ran: node n1 failed a check before the job started: check_fs_free: /tmp has")
    assert report["Exit code"] == "--" and sh.json(job)[0]["explanation"] == report["What happened"]

    job = forge(lab, 1, state=REQUEUED)
    forge(lab, job=job, start=MARCH + 60, admin_comment=note)
    last, first = sh.reports(job)
    assert "never ran" in first["What happened"] and "What happened" not in last
    assert "An earlier run never started, because node n1" in last["Note"]

    job = sh.sbatch("--begin=now+1day")
    sh.of(None)(f'scontrol hold {job}; scontrol update JobId={job} AdminComment="$1"',
                "ours [Steward budget: Held because it may cost 30.00 EUR.] [more]")
    assert sh.report(job)["Why it waits"] == "Held because it may cost 30.00 EUR."


def test_runs_are_kept_apart_and_no_data_is_not_zero(sh, lab, gpu_tres):
    util, mem = gpu_tres[:2]
    job = forge(lab, 600, nodes=2, more=",1001=2", state=REQUEUED)
    forge_step(lab, job, user_sec=600)
    forge(lab, 1200, job, MARCH + 700, nodes=2, more=",1001=2")
    forge_step(lab, job, user_sec=4800, tres_usage_in_max=f"{util}=85,{mem}={10 * GIB}")
    last, first = sh.reports(job)
    assert (first["Job"], first["State"], first["Used CPU time"], first["GPU use at peak"]) == (
        f"{job}, run 1 of 2", "REQUEUED", "00:10:00", "no data")
    assert (last["GPUs"], last["GPU use at peak"], last["GPU memory at peak"]) == (
        "2", "n1 85%, n2 no data", "10.00G (n1)")
    [shown] = sh.json(job)
    assert shown["gpu_percent"] == {"n1": 85} and shown["cpu_efficiency"] == 1
    assert [run["elapsed_seconds"] for run in shown["earlier_runs"]] == [600]


def test_a_reused_job_id(sh, lab):
    upcoming = sh.sbatch("-H") + 1
    forge(lab, job=upcoming, id_user=61002)
    forge(lab, id_array_job=upcoming, id_array_task=1)
    assert sh.sbatch("-J current", "sleep 300") == upcoming
    assert sh.report(upcoming)["Name"] == "current"


def test_a_large_array_is_summarized_in_one_query(sh, lab):
    job = next(ids)
    sql(lab, f"""INSERT INTO lab_job_table (id_job, id_array_job, id_array_task, het_job_offset,
            time_submit, time_eligible, time_start, time_end, state, `partition`, id_user, nodelist,
            timelimit, mem_req, tres_alloc)
        SELECT {job} + seq, {job}, seq, 0xfffffffe, {MARCH}, {MARCH}, {MARCH},
            {MARCH} + IF(seq = 77, 3000, 600), IF(seq IN (5, 6, 900), {FAILED}, {COMPLETED}),
            'normal', 61001, 'n1', 60, 16384, '1=1,2=16384,4=1' FROM seq_0_to_1999;
        INSERT INTO lab_step_table (job_db_inx, id_step, step_het_comp, state, nodelist,
            nodes_alloc, task_cnt, time_start, time_end, user_sec, tres_usage_in_tot)
        SELECT job_db_inx, {BATCH}, 0xfffffffe, state, 'n1', 1, 1, time_start, time_end,
            time_end - time_start, CONCAT('2=', IF(id_array_task = 42, 3, 1) * {GIB})
        FROM lab_job_table WHERE id_array_job = {job}""")

    def queries():
        return int(re.search(r"DBD_GET_JOBS_COND .*count:(\d+)",
                             lab.admin("sacctmgr show stats"))[1])
    sh(f"sacct -j {job}_1")
    before = queries()
    report = sh.report(job)
    assert queries() == before + 1
    assert (report["State"], report["Tasks failed"]) == ("1997 COMPLETED, 3 FAILED", "5-6,900")
    assert report["Used walltime"] == "00:10:00 to 00:50:00, median 00:10:00"
    assert report["Outlier"].splitlines() == [
        f"{job}_77 slow: 00:50:00, 1G, 100% CPU, COMPLETED on n1",
        f"{job}_42 much memory: 00:10:00, 3G, 100% CPU, COMPLETED on n1"]
    assert report["Advice"] == "used 3G of 16G: try --mem=4G"
    [shown] = sh.json(job)
    assert (shown["task_count"], shown["states"]["FAILED"]) == (
        2000, {"count": 3, "tasks": "5-6,900"})


def test_a_users_jobs_as_a_table(sh, lab):
    now = int(time.time())
    recent, old = (forge(lab, start=now - days * 86400, id_user=61002, job_name=name)
                   for days, name in ((2, "recent"), (9, "old")))
    forge_step(lab, recent, user_sec=7200, **memory(2 * GIB))
    held = sh.of("postdoc").sbatch("-H")
    header, *rows = (line.split() for line in sh("jobinfo -u postdoc --since 7d").splitlines())
    assert header == "JOB NAME PARTITION STATE START ELAPSED CORES MEMORY CPU% MEM% TIME%".split()
    assert [row[0] for row in rows] == [str(held), str(recent)]
    assert rows[1][5:] == ["01:00:00", "4", "8G/node", "50", "25", "50"]
    assert [each["job_id"] for each in sh.of("postdoc").json("--since 10d")] == [held, recent, old]
    long = forge(lab, 4 * 86400, start=now - 9 * 86400, id_user=61003)
    forge_step(lab, long, user_sec=4 * 86400)
    sql(lab, "UPDATE lab_step_table SET time_end = time_start + 86400 WHERE user_sec = 4 * 86400")
    assert sh.json("-u visitor")[0]["cpu_efficiency"] == 0.25
    assert sh.run("jobinfo --json -u nobody").stdout == "[]\n"
    assert "there is no user" in sh.fails(1, "jobinfo -u nosuchuser")
    assert "--since takes a value such as" in sh.fails(1, "jobinfo --since 7")


def test_bars_and_colour_only_on_a_terminal(sh, lab):
    job = forge(lab)
    assert "[\x1b[32m##########\x1b[0m..........] 50.00%" in sh.on_terminal(f"jobinfo {job}")
    plain = sh.on_terminal(f"NO_COLOR=1 jobinfo {job}")
    assert "[##########..........]" in plain and "\x1b" not in plain
    assert not re.search("[\x1b#]", sh(f"TERM=xterm jobinfo {job}"))


def test_a_missing_job_and_an_unreachable_slurm_have_different_errors(sh, lab):
    ended, held = forge(lab), sh.sbatch("-H")
    assert sh.fails(1, "jobinfo 77777") == "No such job\n"
    assert "Usage" in sh.fails(1, "jobinfo 'x;y'") and "Usage" in sh.fails(1, "jobinfo")
    assert sh("jobinfo -h").startswith("Usage")
    sh.fails(2, "echo Nonsense >slurm.conf; SLURM_CONF=$PWD/slurm.conf jobinfo 1")
    several = sh.run(f"jobinfo 77777 {ended}")
    assert (several.returncode, several.stderr) == (1, "No such job: 77777\n") and several.stdout

    for daemon, known in (("slurmdbd", held), ("slurmctld", ended)):
        lab.control("stop", daemon)
        try:
            assert "cannot reach Slurm" in sh.fails(2, "jobinfo 77777")
            result = sh.run(f"jobinfo {known}")
            assert result.returncode == 0 and f": {known}\n" in result.stdout
            assert re.fullmatch("jobinfo: the output may be incomplete, because .*\n",
                                result.stderr)
        finally:
            lab.control("start", daemon)


@pytest.mark.version_sensitive
def test_slurmdbd_dies_in_the_middle_of_an_answer(lab):
    def has_query(text):
        return text in sql(lab, "SHOW PROCESSLIST")
    with Background(lab, "lock", "mariadb", "--no-defaults", "slurm_acct_db",
                    f"--socket={lab.directory}/run/mariadb.socket", "-e",
                    "LOCK TABLES lab_job_table WRITE; SELECT sleep(300)"):
        until(lambda: has_query("sleep(300)"))
        with Background(lab, "jobinfo", "jobinfo", "77777") as client:
            until(lambda: has_query("select t1.account"))
            lab.admin(f"pkill -KILL -F {lab.directory}/run/slurmdbd.pid")
            status = client.process.wait(120)
    until(lambda: not has_query("sleep(300)"))
    lab.restart("slurmdbd")
    assert status == 2 and "cannot reach Slurm" in client.log()
