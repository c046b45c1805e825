"""Writes jobs that would need hours or a GPU into Slurm's database."""
import itertools
import re
import time


from billing import forge_run, sql
from lab import Lab, until
from users import MEASURING

GIB = 1 << 30
BATCH, EXTERN = -5, -4
COMPLETED, CANCELLED, FAILED, TIMEOUT, NODE_FAIL, OUT_OF_MEMORY, REQUEUED = 3, 4, 5, 6, 7, 11, 1024
MARCH = int(time.mktime((2024, 3, 1, 9, 0, 0, 0, 0, -1)))
# These nodes have no slurmd. Only the forged records use them.
IDLE_NODES = """\
NodeName=smt NodeAddr=127.0.0.1 Port=1 State=DOWN Sockets=1 ThreadsPerCore=2
NodeName=mig NodeAddr=127.0.0.1 Port=2 State=DOWN Gres=gpu:1g.10gb:7
"""
ids = itertools.count(900_000, 20_000)


def forge(lab, seconds=3600, job=None, start=MARCH, cpus=4, mebibytes=8192, nodes=1, **columns):
    job = job or next(ids)
    tres = f"1={cpus},2={mebibytes},4={nodes}" + columns.pop("more", "")
    forge_run(lab, job, start, start + seconds, **{
        "tres_alloc": tres, "tres_req": tres, "timelimit": 120, "mem_req": mebibytes // nodes,
        "nodelist": "n1" if nodes == 1 else f"n[1-{nodes}]", "nodes_alloc": nodes} | columns)
    return job


def forge_step(lab, job, step=BATCH, **columns):
    """Adds a step to the job's latest run, with the same start and end."""
    row = {"id_step": step, "step_het_comp": 0xfffffffe, "state": COMPLETED, "nodelist": "n1",
           "nodes_alloc": 1, "task_cnt": 1, "step_name": "forged"} | columns
    sql(lab, f"INSERT INTO lab_step_table (job_db_inx, time_start, time_end, {', '.join(row)}) "
        f"SELECT job_db_inx, time_start, time_end, {', '.join(map(repr, row.values()))} "
        f"FROM lab_job_table WHERE id_job = {job} ORDER BY time_submit DESC LIMIT 1")


def memory(total, most=None):
    return {"tres_usage_in_tot": f"2={int(total)}", "tres_usage_in_max": f"2={int(most or total)}"}


def await_accounting(sh, job, state="COMPLETED"):
    """Accounting records a job's end some seconds after the controller, and in Slurm 22.05
    sometimes before the job's start, which has the partition."""
    until(lambda: set(sh(f"sacct -nP -o State -j {job}").split()[:1]) == {state} and
          sh(f"sacct -nPX -o Partition -j {job}").strip() and
          not re.search("RUNNING|PENDING", sh(f"sacct -nP -o State -j {job}")), "accounting")


def jobinfo_lab():
    return Lab("--accounting", slurm_conf=MEASURING + "MessageTimeout=4\n" + IDLE_NODES)
