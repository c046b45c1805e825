"""Loads a whole site, with Steward's code under the sanitizers, while it is edited and restarted.
It fails on a crash, a leak, a race, a wrong verdict, leftover scratch, or a lost charge."""
import argparse
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sanitizers
from billing import Books, Queue, sacct, variable
from lab import BUILD, Lab, public_directory, until
from load import CLIENTS, Load, timed

SLURM_CONF = "MinJobAge=10\nMaxJobCount=100000\nHealthCheckInterval=30\nMessageTimeout=60\n"


def apply_load(load, requests, jobs, disruptions, pause):
    finished = threading.Event()
    with ThreadPoolExecutor(len(CLIENTS) + 3) as pool:
        chaos = [pool.submit(load.edit, finished),
                 pool.submit(load.disrupt, finished, disruptions, pause)]
        work = [pool.submit(load.send_requests, user, requests // len(CLIENTS)) for user in CLIENTS]
        try:
            for each in [*work, pool.submit(load.run_jobs, jobs)]:
                each.result()
        finally:
            finished.set()
        for each in chaos:
            each.result()


def controller_disruptions(lab):
    return [("reconfigurations", lambda: lab.run("scontrol reconfigure", user=None)),
            ("restarts of slurmctld", lab.restart)]


def start_stewardd(books):
    """Retries, because stewardd does not start while steward.yaml is broken."""
    def attempt():
        daemon = books.launch()
        until(lambda: "listening" in daemon.log() or daemon.process.poll() is not None)
        return "listening" in daemon.log()
    until(attempt, "stewardd")


def restart_broker(lab):
    """On an overloaded machine, Erlang can start more slowly than the lab's timeout."""
    try:
        lab.restart("rabbitmq")
    except AssertionError:
        lab.control("start", "rabbitmq")


def audit(lab, books, load, queue):
    lab.admin("scancel --name=soak")  # A job is sent twice if a restart loses the reply.
    lab.admin("scancel --name=renamed")
    until(lambda: not lab.admin("squeue -h").strip(), "the last jobs")
    assert not lab.admin("sinfo -hR").strip(), "a node was drained: " + lab.admin("sinfo -R")

    def states():
        rows = lab.admin("sacct -anPX -S 2020-01-01 --name=real -o JobIDRaw,State").splitlines()
        found = {int(row.split("|")[0]): row.split("|")[1] for row in rows}
        return {job: found.get(job) for job in load.jobs}
    until(lambda: not {None, "PENDING", "RUNNING"} & set(states().values()), "the jobs' records")
    wrong = {job: (state, [path.read_text() for path in lab.directory.glob(f"home/*/{job}.out")])
             for job, state in states().items() if state != load.jobs[job]}
    assert not wrong, f"{wrong}\n{(lab.directory / 'log/slurmd-n1.log').read_text()[-4000:]}"
    until(lambda: not [path for path in (lab.etc / "scratch").rglob("*") if path.name.isdigit()
                       or path.name in ("link", "a")], "the removal of scratch")

    until(lambda: books.run("reconcile").returncode == 0, "the ledger to agree with Slurm")
    runs = sacct(lab)
    charged = sum(row["amount"] for row in books.rows("jobs"))
    assert charged == sum(billing * seconds for billing, seconds in runs.values()) > 0
    until(lambda: {job for job, _ in runs} <= {each["body"]["job_id"] for each in queue.drain()},
          "a message for each job")
    load.done["runs in the ledger and the queue"] = len(runs)


def whole_site(options, client):
    with Lab("--accounting", "--broker", "--node-plugin", slurm_conf=SLURM_CONF) as lab, \
            Books(lab) as books:
        queue = Queue(lab, "ends")
        (lab.etc / "scratch").mkdir()
        lab.write("nhc.conf", "* || check_fs_free / 1\n* || check_ps_service -u root slurmd\n")
        load = Load(lab, client, f"""\
health: {{file: nhc.conf, timeout: 50s}}
node: {{scratch: [{lab.etc}/scratch/%j], pbs_environment: true, on_end: [[/bin/true]]}}
service: {{listen: "127.0.0.1:{books.port}", state: {books.state}}}
metrics: {{interval: 5s}}
billing:
  currency: EUR
  price: 3600
  interval: 2s
  publish: {{url: "{variable(lab, "STEWARD_LAB_AMQP")}", end_routing_key: ends,
            start_messages: false}}
""")
        start_stewardd(books)
        books.bill("grant physics 100000000000 --reason soak")
        # So that each node has a last good file before the first broken one.
        lab.succeed("srun -N4 printenv STEWARD_SCRATCH")

        def restart_stewardd(signal):
            assert books.daemon.process.poll() is None, books.daemon.log()
            books.daemon.stop(signal)
            start_stewardd(books)
        apply_load(load, options.requests, options.jobs, [
            *controller_disruptions(lab),
            ("kills of stewardd", lambda: restart_stewardd("KILL")),
            ("restarts of slurmdbd", lambda: lab.restart("slurmdbd")),
            ("restarts of a slurmd", lambda: lab.restart("slurmd-n2")),
            ("restarts of stewardd", lambda: restart_stewardd("TERM")),
            ("restarts of RabbitMQ", lambda: restart_broker(lab))], pause=5)
        audit(lab, books, load, queue)
        assert books.daemon.stop() == 0
        lab.restart()  # The leak check runs when slurmctld exits.
        return load


def controller_alone(options, client):
    with Lab("--accounting", "--nodes", 1, slurm_conf=SLURM_CONF) as lab:
        load = Load(lab, client, "")
        apply_load(load, options.requests // 10, 0, controller_disruptions(lab), pause=2)
        return load


def soak(options):
    directory = public_directory()
    directory.chmod(0o1777)
    client = directory / "soak_client"
    subprocess.run(["cp", options.build / "bin/soak_client", client], check=True)
    if options.inside == "address":
        # The leak check would hang in a process whose children go to another namespace.
        sanitizers.mount_over(BUILD / "bin/steward", options.build / "bin/steward")
        programs = ["slurmctld", "slurmd", "slurmstepd", "sbatch", "srun"]
        sanitizers.instrument(programs, "asan", directory)
        os.environ["ASAN_OPTIONS"] = f"log_path={directory}/report:detect_odr_violation=0"
        os.environ["UBSAN_OPTIONS"] = f"log_path={directory}/report:print_stacktrace=1"
    else:
        plugin = "lib/slurm/job_submit_steward.so"
        sanitizers.mount_over(BUILD / plugin, options.build / "thread" / plugin)
        sanitizers.instrument(["slurmctld"], "tsan", directory)
    title = timed(f"With the {options.inside} sanitizer")
    try:
        load = (whole_site if options.inside == "address" else controller_alone)(options, client)
    finally:
        ours, slurm_count = sanitizers.reports_in(directory)
        print(*ours[:10], f"{len(ours)} reports of ours and {slurm_count} of Slurm's,"
              f" in {directory}", sep="\n")
    print(title(), *(f"{count:8} {what}" for what, count in sorted(load.done.items())), sep="\n")
    return 1 if ours else 0


def main():
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000,
                        help="submissions and updates; a tenth of them under the thread sanitizer")
    parser.add_argument("--jobs", type=int, default=300, help="that really run")
    parser.add_argument("--only", choices=("address", "thread"))
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    parser.add_argument("--build", type=Path, default=BUILD, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return soak(options)
    if os.geteuid() != 0:
        parser.error("this needs root, for a lab with several users")
    builds = {"address": BUILD / "address", "thread": BUILD}
    return max(subprocess.run(
        ["unshare", "--mount", sys.executable, *sys.argv, "--inside", kind, "--build", BUILD],
        env=os.environ | {"STEWARD_BUILD": str(build), "STEWARD_PATIENCE": "600"}).returncode
        for kind, build in builds.items() if options.only in (None, kind))


if __name__ == "__main__":
    sys.exit(main())
