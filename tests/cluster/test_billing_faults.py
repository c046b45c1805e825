"""Nothing is lost, and nothing is charged twice, whatever fails."""
import re
from collections import defaultdict
from datetime import datetime

import pytest

from billing import PER_SECOND, Books, Queue, await_running_for, fetch, sacct, sbatch, variable
from lab import Lab, until

pytestmark = pytest.mark.several_users

SLURM_CONF = "SchedulerParameters=sched_min_interval=0,batch_sched_delay=0\n"
WAVE = 45
# Without states, sacct leaves out a job that was cancelled before it became eligible.
ENDED = "-S 2020-01-01 -E now --state COMPLETED,CANCELLED,REQUEUED"


@pytest.fixture
def lab():
    with Lab("--accounting", "--broker", slurm_conf=SLURM_CONF) as started:
        yield started


def test_hundreds_of_jobs_through_every_fault(lab):
    def wave():
        sbatch(lab, f"--array 1-{WAVE} --mem 10", "sleep $((SLURM_ARRAY_TASK_ID % 2))")

    def await_the_wave():
        until(lambda: set(lab.admin("squeue -h -o %i").split()) <= {str(long_job)})

    def await_problem(text):
        until(lambda: re.search(text, books.status()["trouble"]), f"a report of '{text}'")

    with Books(lab) as books:
        books.configure(PER_SECOND + f"publish: {{url: '{variable(lab, 'STEWARD_LAB_AMQP')}', "
                        "routing_key: starts, end_routing_key: ends}\n")
        books.state.mkdir()
        lab.admin(f"mount -t tmpfs -o size=16m none {books.state}")
        starts, ends = Queue(lab, "starts"), Queue(lab, "ends")
        books.start()
        long_job = sbatch(lab, "--mem 10", "sleep 1000")

        wave()
        wave()
        for runs in range(10, 2 * WAVE, 15):
            until(lambda: books.status()["runs"] >= runs)
            books.daemon.stop("KILL")
            books.launch().await_log("listening")

        wave()
        lab.control("stop", "rabbitmq")
        wave()
        await_problem("cannot be reached")
        books.daemon.stop("KILL")
        books.start()
        await_the_wave()

        lab.control("stop", "slurmdbd")
        wave()
        await_running_for(lab, long_job, 1)
        lab.admin(f"scontrol requeue {long_job}")
        await_problem("billing: slurmdbd")
        lab.control("start", "rabbitmq")
        await_the_wave()
        lab.control("start", "slurmdbd")

        ends.delete()
        wave()
        await_problem("no queue takes it")
        await_the_wave()

        filling = lab.run(f"dd if=/dev/zero of={books.state}/ballast bs=4k count=8k", user=None)
        assert "No space left" in filling.stdout
        wave()
        ends.declare()
        await_the_wave()
        await_problem("disk is full|No space left")
        until(lambda: re.match("503 .*(disk is full|No space left)",
                               "%d %s" % fetch(lab, books.port, "/healthz")))
        lab.admin(f"rm {books.state}/ballast")
        lab.admin(f"scancel {long_job}")

        until(lambda: len(sacct(lab, ENDED)) == 7 * WAVE + 2)
        expected = sacct(lab, ENDED)
        until(lambda: [books.status()[key] for key in ("runs", "running", "outbox", "trouble")]
              == [len(expected), 0, 0, ""], "the ledger to settle")
        rows = books.rows("jobs")
        assert "no difference" in books.bill("reconcile")

    assert len(rows) == len(expected)
    assert {(row["job_id"], int(datetime.fromisoformat(row["submit"]).timestamp())):
            (row["billing"], row["seconds"], row["amount"]) for row in rows} == {
        run: (billing, seconds, billing * seconds) for run, (billing, seconds) in expected.items()}
    for queue, runs in ((starts, [run for run in expected if expected[run][0]]), (ends, expected)):
        copies = defaultdict(set)
        for message in queue.drain():
            body = message["body"]
            copies[body["job_id"], body["submit_time"]].add((message["id"], message["text"]))
        assert {run: len(kinds) for run, kinds in copies.items()} == dict.fromkeys(runs, 1)
