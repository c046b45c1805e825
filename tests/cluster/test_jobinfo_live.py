"""jobinfo on jobs that really run."""
import re
import sys
from decimal import Decimal

import pytest

from billing import Books, await_running_for, empty_queue
from job_records import GIB, await_accounting, jobinfo_lab
from lab import Lab, slurm_release, until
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


def test_total_memory_includes_the_script_and_a_step_on_another_node(sh):
    sh.write("hold", f"#!{sys.executable}\nimport os, sys, time\nx = b'x' * (200 << 20)\n"
                     "os.system(sys.argv[1]) if sys.argv[1:] else time.sleep(3)\n", 0o755)
    job = sh.sbatch("-N2 --mem=1G", "./hold 'srun -r1 -N1 -n1 ./hold'")
    await_accounting(sh, job)
    [shown] = sh.json(job)
    assert 400 << 20 < shown["memory_used"] < 500 << 20


@pytest.mark.version_sensitive
def test_a_sluid_names_its_job(sh):
    if slurm_release() < (26, 5):
        assert "only from 26.05" in sh.fails(1, "jobinfo sEKNKTV3WPV500")
        return
    assert sh.fails(1, "jobinfo s8000000000001") == "No such job\n"
    held, array = sh.sbatch("-H"), sh.sbatch("-a 1-2")
    sluid = sh(f"squeue -h -O sluid -j {held}").strip()
    assert sh.report(sluid)["Job"] == str(held)
    sh(f"qdel {sluid}")
    assert sh.field(held, "JobState") == "CANCELLED"
    await_accounting(sh, array)
    sluid = sh(f"sacct -nPX -o SLUID -j {array}_2").strip()
    assert sh.report(sluid)["Job"] == f"{array}_2"
    assert sh.report(f"{sluid}.batch")["Job"] == f"{array}_2.batch"


@pytest.mark.version_sensitive
def test_efficiency_agrees_with_slurms_own_figures(sh):
    work = f"{sys.executable} -c 'import time; x = b\"x\" * (150 << 20); t = time.time()\n" \
           "while time.time() < t + 3: pass'"
    job = sh.sbatch("-n2 --mem=1G", f"srun {work}; exit 3")
    await_accounting(sh, job, "FAILED")
    rows = [line.split("|") for line in sh(
        f"sacct -nP --noconvert -j {job} -o TotalCPU,CPUTimeRaw,TRESUsageInTot").splitlines()]
    minutes, seconds = rows[0][0].split(":")
    # The script and its step ran side by side.
    both = sum(int(found) for row in rows for found in re.findall(r"(?:^|,)mem=(\d+)", row[2]))
    [shown] = sh.json(job)
    assert shown["cpu_efficiency"] == pytest.approx(
        (int(minutes) * 60 + float(seconds)) / int(rows[0][1]), abs=0.001)
    assert shown["memory_used"] == both > 300 << 20
    assert shown["memory_efficiency"] == pytest.approx(both / GIB)
    assert shown["exit_code"] == 3 and "status 3" in shown["explanation"]


@pytest.mark.version_sensitive
def test_a_running_job_shows_live_usage_to_its_owner(sh):
    work = f"{sys.executable} -c 'x = b\"x\" * (100 << 20)\nwhile True: pass'"
    job = sh.sbatch("-N2 -a 1", f"srun true; srun -r1 -N1 -n1 {work}")

    def measured():
        [shown] = sh.json(f"{job}_1")
        return (shown["cpu_seconds"] or 0) >= 2 and shown
    shown = until(measured)
    assert shown["max_memory"]["node"] == "n2" and shown["max_memory"]["bytes"] > 100 << 20
    assert sh.report(f"{job}_1")["State"] == "RUNNING"
    other = sh.of("postdoc").report(f"{job}_1")
    assert "Only the owner" in other["Note"] and other["CPU efficiency"] == "not available"


@pytest.mark.version_sensitive
def test_a_pending_job_says_why(sh, lab):
    held = sh.sbatch("-H")
    dependent = sh.sbatch(f"-d afterok:{held}")
    until(lambda: sh.report(dependent)["State"] ==
          f"PENDING (Dependency) (afterok:{held}(unfulfilled))")
    assert f"scontrol release {held}" in sh.report(held)["Why it waits"]
    later = sh.report(sh.sbatch("--begin=2030-01-02T03:04:05 --gpus=2"))
    assert (later["Start"], later["Expected start"], later["GPUs"]) == (
        "--", "2030-01-02T03:04:05", "2")
    lab.admin("sacctmgr -i modify user student set MaxTRESPerJob=cpu=2")
    try:
        until(lambda: "MaxTRESPJ=cpu=2" in lab.admin("scontrol show assoc_mgr users=student"))
        large = sh.sbatch("-n3")
        until(lambda: "more CPUs than its account allows" in sh.report(large)["Why it waits"])
        sh(f"qdel {held} {large}")
    finally:
        lab.admin("sacctmgr -i modify user student set MaxTRESPerJob=cpu=-1")
    await_accounting(sh, held, "CANCELLED")
    report = sh.report(held)
    assert (report["State"], report["Start"], report["Nodes"], report["Exit code"]) == (
        "CANCELLED by 61001", "--", "None assigned", "--")
    assert report["What happened"] == "The job was cancelled by student before it started."


@pytest.mark.version_sensitive
def test_an_array_as_it_runs(sh):
    job = sh.sbatch("-H -a 1-200:2", "exit $((SLURM_ARRAY_TASK_ID == 3))")
    sh(f"qrls '{job}[1-5]'; qwait '{job}[1-5]'")
    report = sh.report(job)
    assert report["State"] == "97 PENDING, 2 COMPLETED, 1 FAILED"
    assert (report["Tasks failed"], report["Tasks pending"]) == ("3", "7-199:2")
    assert sh.report(f"{job}_3")["Exit code"] == "1"
    assert sh.report(f"'{job}[9]'")["State"] == "PENDING (JobHeldUser)"
    assert sh.fails(1, f"jobinfo {job}_2") == "No such job\n"
    assert len(sh(f"jobinfo --table {job}").splitlines()) == 5

    job = sh.sbatch("-a 1-3 --begin=now+1day")
    sh(f"qhold {job}_1")
    held, deferred = sorted(sh.report(job)["Why it waits"].splitlines())
    assert held.startswith("1 task: The job is on hold") and deferred.startswith("2 tasks: ")
    job = sh.sbatch("-H -a 1-3")
    sh(f"qdel '{job}[1-3]'")
    assert re.match("(3 )?CANCELLED", sh.report(job)["State"])


@pytest.mark.version_sensitive
def test_a_heterogeneous_job(sh):
    job = sh.sbatch("-H -n1 : -n2")
    assert [(each["Job"], each["Cores"]) for each in sh.reports(job)] == [
        (f"{job}+0", "1"), (f"{job}+1", "2")]
    assert sh.report(f"{job}+1")["Cores"] == sh.report(job + 1)["Cores"] == "2"
    assert sh.fails(1, f"jobinfo {job}+2") == "No such job\n"


@pytest.mark.version_sensitive
def test_cost_follows_requeues_resizes_and_refunds(sh, lab):
    with Books(lab) as books:
        job = sh.sbatch("-N3", "sleep 300")
        assert "Cost" not in sh.report(sh.sbatch("-H"))
        await_running_for(lab, job, 2)
        assert "stewardd does not answer" in sh.report(job)["Cost"]
        books.start()
        assert sh.report(job)["Cost"] == "not charged yet"
        sh.of(None)(f"scontrol update JobId={job} NumNodes=2")
        await_running_for(lab, job, 4)
        sh(f"qrerun {job}")
        total = sum(row["amount"] for row in books.charges(job, 2))
        waiting, first = sh.reports(job)
        assert waiting["State"].startswith("PENDING") and first["State"] == "REQUEUED"
        assert first["Cost"] == f"{total:.2f} EUR" and total > 0
        assert sh.of("helpdesk").reports(job)[1]["Cost"] == first["Cost"]
        assert "not for you to see" in sh.of("postdoc").reports(job)[1]["Cost"]

        array = sh.sbatch("-a 1-3", "sleep 1")
        until(lambda: sum(row["job"].startswith(f"{array}_") for row in books.rows("jobs")) == 3)
        assert Decimal(sh.json(array)[0]["cost"]) == sum(
            row["amount"] for row in books.rows("jobs") if row["job"].startswith(f"{array}_"))
        larger, smaller = books.charges(job, 2)
        books.bill(f"refund {job} --reason test --submitted {larger['submit']}")
        assert sh.reports(job)[1]["Cost"] == f"{smaller['amount']:.2f} EUR"


@pytest.mark.parametrize("private, cores", [("jobs", "4"), ("nodes", "8")])
def test_a_job_on_nodes_with_threads(private, cores):
    with Lab(slurm_conf=f"PrivateData={private}\n") as lab:
        conf = lab.directory / "etc" / "slurm.conf"
        conf.write_text(conf.read_text().replace("Sockets=2 CoresPerSocket=4 ThreadsPerCore=1",
                                                 "Sockets=2 CoresPerSocket=2 ThreadsPerCore=2"))
        lab.restart()
        sh = Shell(lab)
        job = sh.sbatch("-w n1 -n4 --ntasks-per-core=1", "sleep 300")
        sh.await_state(job, "RUNNING")
        report = sh.report(job)
        assert (report["Cores"], sh.json(job)[0]["cpus"]) == (cores, 8)
        if private == "jobs":
            assert report["CPUs"] == "8 threads on 4 cores"
            assert "8 threads & " in sh("gnodes")
            assert re.search("in cluster: +4 +16", sh("nodes"))


@pytest.mark.version_sensitive
def test_without_slurmdbd_it_shows_what_the_controller_knows():
    with Lab() as lab:
        sh = Shell(lab)
        job = sh.sbatch("-n2 --gpus=3 --mem=1G -t 10", "sleep 1; kill -SEGV $$")
        sh(f"qwait {job}")
        report = sh.report(job)
        assert [report[label] for label in
                ("State", "Cores", "GPUs", "Mem reserved", "Exit code", "CPU efficiency")] == [
            "FAILED", "2", "3", "1G/node", "139 (signal 11)", "not available"]
        assert re.fullmatch("00:00:0[1-9]", report["Used walltime"])
        assert "does not measure" in report["Note"]
        assert sh.fails(1, "jobinfo 77777") == "No such job\n"
        assert len(sh.json("--since 1h")) == 1
