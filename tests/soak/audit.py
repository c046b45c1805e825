"""What must be true after the load. Each check compares Steward with Slurm or with the load."""
import collections
import json
import re

from billing import sacct
from disruptions import stop_for_a_while
from large_site import REAL_NODES
from run import wait_for


def repair_faults_of_slurm(site, run):
    """What an administrator would do about two faults of Slurm 22.05."""
    # If slurmd is reconfigured while a job waits for its prolog, Slurm drains the node and holds
    # the job.
    for node in REAL_NODES:
        log = (site.lab.directory / f"log/slurmd-{node}.log").read_text(errors="replace")
        if "giving up after 0 sec" in log and "Prolog error" in site.ask(f"sinfo -hR -n {node}"):
            site.lab.admin(f"scontrol update NodeName={node} State=RESUME")
            run.count("nodes that Slurm drained during a reconfiguration")
    reasons = site.ask("squeue -h -n real,idle,busy -o '%i %r'")
    for job in re.findall(r"(\d+) launch failed", reasons):
        site.lab.admin(f"scontrol release {job}")
        run.count("jobs that Slurm held after a failed launch")
    # A controller that restarts during a prolog never starts the script. It requeues such a job
    # when the node next registers.
    site.ask("scontrol reconfigure")


def every_job_has_ended_as_expected(site, load, run):
    repair_faults_of_slurm(site, run)
    # A client submits a job twice if a restart loses the reply.
    site.ask("scancel --name=soak")
    site.ask("scancel --name=renamed")
    wait_for(lambda: not site.ask("squeue -h -n real,idle,busy,soak,renamed").strip(), "no job")

    def states():
        rows = site.ask("sacct -anPX -S 2020-01-01 --name=real,idle,busy -o JobIDRaw,State")
        found = dict(re.findall(r"(?m)^(\d+)\|(\w+)", rows))
        return {job: found.get(str(job)) for job in load.jobs}
    wait_for(lambda: not {None, "PENDING", "RUNNING"} & set(states().values()), "the jobs' records")
    wrong = {job: (state, load.jobs[job],
                   [path.read_text() for path in site.lab.directory.glob(f"home/*/{job}.out")])
             for job, state in states().items() if state != load.jobs[job][1]}
    assert not wrong, wrong
    assert len(site.ask("squeue -h -n train-1 -o %i").split()) == site.options.queued


def no_scratch_is_left(site, load, run):
    wait_for(lambda: not [path for path in (site.lab.etc / "scratch").rglob("*")
                          if path.name.isdigit() or path.name in ("link", "a")], "no scratch")


def only_faults_have_drained_nodes(site, load, run):
    events = site.ask("sacctmgr -nP show event event=node start=2020-01-01 format=NodeName,Reason")
    wrong = [line for line in events.splitlines() if not re.fullmatch(
        r"n4\|Steward(: \[re(set|boot)\]| repair:) .*|n\d\|Steward: .*900T.*on trial\)", line)]
    assert not wrong, wrong
    assert not site.ask("sinfo -hR").strip()
    assert site.node_file("reboots").split() == ["n4"] * run.counts["a node needs a reboot"]
    assert re.findall(r"n\d$", site.node_file("resets"), re.M) == \
        ["n4"] * run.counts["a GPU needs a reset"]


def the_budget_is_used_exactly(site, load, run):
    def spend_the_rest():
        load.is_refused_for_money()
        return load.reserved(site) >= load.granted
    wait_for(spend_the_rest, "the last grant to be used")
    assert load.is_refused_for_money()
    assert load.reserved(site) == load.granted
    grants = [row for row in site.books.rows("entries") if row["account"] == "capped"]
    assert sum(row["amount"] for row in grants) == load.granted


def each_run_is_charged_once_and_reported(site, load, run):
    site.simulated_agents.process.wait()
    wait_for(lambda: site.books.run("reconcile").returncode == 0, "the ledger to agree with Slurm")
    runs = sacct(site.lab)
    charged = collections.Counter()
    for row in site.books.rows("jobs"):
        charged[row["job_id"]] += row["amount"]
    due = collections.Counter()
    for (job, _), (billing, seconds) in runs.items():
        due[job] += billing * seconds
    assert +charged == +due, (charged - due, due - charged)
    assert len(+due) > site.simulated_runs
    wait_for(lambda: set(+due) <= {each["body"]["job_id"] for each in site.queue.drain()},
             "a message for each run")
    run.count("runs compared with sacct and the broker", len(runs))


def each_simulated_run_is_measured(site, load, run):
    assert site.simulated_agents.process.wait() == 0, site.simulated_agents.log()

    def measured():
        rows = json.JSONDecoder().raw_decode(site.ask("steward usage -u root --json"))[0]
        return rows[0]["runs"] if rows else 0
    wait_for(lambda: measured() >= site.simulated_runs, "the last measurements")
    assert measured() == site.simulated_runs
    run.count("runs of simulated agents", site.simulated_runs)


def no_mail_is_lost(site, load, run):
    def jobs_in(text):
        return {int(re.search(r"Job (\d+)", mail["Subject"])[1]) for mail in site.inbox.all(text)
                if mail["Subject"].count("Job ")}
    asked = set(map(int, (site.lab.directory / "log/mail-calls").read_text().split()))
    idle = {job for job, (name, _) in load.jobs.items() if name == "idle"}
    wait_for(lambda: asked <= jobs_in(": real"), "the job mail")
    wait_for(lambda: idle <= jobs_in("is cancelled") & jobs_in("is not using"), "warnings")
    ids = [mail["Message-ID"] for mail in site.inbox.all()]
    run.count("mails", len(set(ids)))
    run.count("mails that came again with the same Message-ID", len(ids) - len(set(ids)))


def no_daemon_has_crashed(site, load, run):
    """It stops them too, because the leak check runs when a program exits."""
    assert sorted(each.role() for each in site.stewardds) == [200, 421]
    for each in site.stewardds:
        each.stop("TERM", starts_again=False)
    for node in REAL_NODES:
        site.lab.admin(f"kill {site.node_file(f'agent-{node}.pid')}")
    assert site.ask("scontrol ping").count("is UP") == 2
    stop_for_a_while(site.lab, "slurmctld", 0)


CHECKS = [every_job_has_ended_as_expected, no_scratch_is_left, only_faults_have_drained_nodes,
          the_budget_is_used_exactly, each_run_is_charged_once_and_reported,
          each_simulated_run_is_measured, no_mail_is_lost, no_daemon_has_crashed]
