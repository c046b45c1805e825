"""Measures qstat beside Slurm's own, and jobinfo beside sacct."""
from __future__ import annotations

import sys
import time
from pathlib import Path

from billing import add_history, state_on_disk, stewardd
from controller import BUILD, Controller
from node import milliseconds

SLURMS_QSTAT = "/usr/bin/qstat"
PEAK_KIB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def qstat(jobs: int, repeats: int) -> None:
    print(f"{jobs} jobs queued; median of {repeats}, taking turns")
    if not Path(SLURMS_QSTAT).exists():
        sys.exit(f"{SLURMS_QSTAT} is missing; install slurm-wlm-torque to compare with it")
    ours, job = str(BUILD / "bin/qstat"), str(jobs // 2)
    with Controller() as lab:
        lab.fill_queue(jobs)
        commands = [[ours], [SLURMS_QSTAT], ["squeue"], [ours, job], [SLURMS_QSTAT, job],
                    [ours, "-x"], [str(BUILD / "bin/js")]]
        assert len(lab.run(ours).splitlines()) == jobs + 1
        times = milliseconds(lab, repeats, *commands)
        peaks = [int(lab.run(sys.executable, "-c", PEAK_KIB, *each)) / 1024 for each in commands]
    names = ["qstat", "Slurm's qstat", "squeue", "qstat ID", "Slurm's qstat ID", "qstat -x", "js"]
    for name, taken, peak in zip(names, times, peaks):
        print(f"  {taken:7.1f} ms  {peak:4.0f} MiB  {name}")
    print(f"  qstat is {times[1] / times[0]:.1f} times as fast, in {peaks[0] / peaks[2]:.2f} times "
          f"squeue's memory; qstat ID is {times[4] / times[3]:.0f} times as fast")


def make_array(lab: Controller, first: int, tasks: int) -> None:
    lab.run("mariadb", "--no-defaults", f"--socket={lab.lab}/run/mariadb.socket", "slurm_acct_db",
            "-e", f"""SET sql_mode = '';
        UPDATE lab_job_table SET id_array_job = {first}, id_array_task = id_job - {first}
            WHERE id_job BETWEEN {first} AND {first + tasks - 1};
        INSERT INTO lab_step_table (job_db_inx, id_step, step_het_comp, state, nodelist,
            nodes_alloc, task_cnt, time_start, time_end, user_sec, tres_usage_in_tot)
        SELECT job_db_inx, -5, 0xfffffffe, 3, 'n1', 1, 1, time_start, time_end, 60, '2=1000000'
            FROM lab_job_table WHERE id_array_job = {first}""")


def jobinfo(tasks: int, repeats: int) -> None:
    print(f"An ended job, beside sacct -j; median of 41, or {repeats} for the array")
    with Controller("--accounting", conf="JobAcctGatherType=jobacct_gather/linux\n") as lab:
        def compare(what: str, job: str, rounds: int) -> None:
            ours, theirs = milliseconds(lab, rounds, ["jobinfo", job], ["sacct", "-j", job])
            print(f"  {ours:6.1f} ms against {theirs:6.1f} ms, {ours / theirs:.2f} times  {what}")

        job, with_gpu = (lab.run("sbatch", "--parsable", "-A", "root", "-o", "/dev/null", size,
                                 "--wrap", "srun sleep 1").strip() for size in ("-n1", "-G1"))
        while lab.run("sacct", "-nPo", "State").split() != ["COMPLETED"] * 6:
            time.sleep(0.1)
        compare("one job", job, 41)
        compare("one with a GPU", with_gpu, 41)
        with state_on_disk(lab), stewardd(lab):
            compare("one job, with its cost from stewardd", job, 41)
        lab.config.write_text("policy: {}\n")
        add_history(lab, 10 * tasks, int(time.time()) - 100 * tasks)
        make_array(lab, 20_000_001, tasks)
        compare(f"an array of {tasks} tasks", "20000001", repeats)
