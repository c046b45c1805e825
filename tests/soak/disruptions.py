"""What goes wrong. Each disruption puts right what it broke before it returns."""
import contextlib
import random
import re
import time

from fleet import log_xid
from large_site import REAL_NODES
from run import wait_for

OUTAGE_SECONDS = 25


def disrupt(disruptions, seed, pause, run):
    """Goes through them again and again, each time in a new order."""
    chance = random.Random(seed)
    while True:
        for name, disruption in chance.sample(list(disruptions.items()), len(disruptions)):
            if run.pause(chance.uniform(0.5, 1.5) * pause):
                return
            run.say(name)
            run.attempt(disruption)
            run.count(name)


def start(lab, daemon):
    """On an overloaded machine, a daemon can start more slowly than the lab's timeout."""
    wait_for(lambda: lab.steward("start", daemon).returncode == 0, f"{daemon} to start")


def stop_for_a_while(lab, daemon, seconds=OUTAGE_SECONDS):
    lab.control("stop", daemon)
    time.sleep(seconds)
    start(lab, daemon)


def fill_disk(lab, directory):
    lab.run(f"dd if=/dev/zero of={directory}/ballast bs=1M", user=None)
    assert lab.admin(f"df --output=avail {directory}").split()[1] == "0"
    time.sleep(OUTAGE_SECONDS)
    lab.admin(f"rm {directory}/ballast")


def of_controller(lab):
    return {"reconfigure Slurm": lambda: lab.run("scontrol reconfigure", user=None),
            "restart slurmctld": lambda: stop_for_a_while(lab, "slurmctld", 0)}


def of_slurm(site, load):
    lab = site.lab

    def fail_over(crash):
        with load.submissions.paused() if crash else contextlib.nullcontext():
            if crash:
                time.sleep(15)  # Slurm saves its jobs within five seconds, and says nothing then.
            lab.take_over(crash)
        time.sleep(2 * OUTAGE_SECONDS)
        lab.await_log("Running as primary controller", lambda: start(lab, "slurmctld"))

    return of_controller(lab) | {
        "stop slurmctld and fail over": lambda: fail_over(crash=False),
        "kill slurmctld and fail over": lambda: fail_over(crash=True),
        "stop slurmdbd": lambda: stop_for_a_while(lab, "slurmdbd"),
        "restart a slurmd": lambda: stop_for_a_while(lab, "slurmd-n2", 0),
    } | {f"fill the disk of the {name}": lambda path=path: fill_disk(lab, path)
         for name, path in site.small_disks.items()}


def of_stewardd(site):
    lab = site.lab

    def freeze_leader():
        leader = site.leader()
        [standby] = set(site.stewardds) - {leader}
        leader.daemon.signal("STOP")
        try:
            wait_for(lambda: standby.role() == 200, "the standby to lead")
        finally:
            leader.daemon.signal("CONT")
        wait_for(lambda: leader.role() == 421, "the old leader to stand by")

    def step_clock(hours):
        clock = site.leader().clock
        clock.write_text(str(hours * 3600))
        time.sleep(2 * OUTAGE_SECONDS)
        clock.write_text("0")

    def fill_database():
        fill_disk(lab, lab.directory / "postgres")
        stop_for_a_while(lab, "postgres", 0)  # PostgreSQL exits if it cannot write its log.

    def kill_agent():
        assert lab.run(f"kill -0 {site.node_file('agent-n1.pid')}", user=None).returncode == 0
        lab.admin(f"{site.files}/agent start n1")

    return {
        "kill stewardd": lambda: site.leader().stop("KILL"),
        "restart stewardd": lambda: site.leader().stop("TERM"),
        "freeze stewardd": freeze_leader,
        "reload stewardd": lambda: [each.daemon.signal("HUP") for each in site.stewardds],
        "set stewardd's clock 2 days ahead": lambda: step_clock(48),
        "set stewardd's clock 3 hours back": lambda: step_clock(-3),
        "fill stewardd's disk": lambda: fill_disk(lab, site.leader().state),
        "fill PostgreSQL's disk": fill_database,
        "stop PostgreSQL": lambda: stop_for_a_while(lab, "postgres"),
        "stop RabbitMQ": lambda: stop_for_a_while(lab, "rabbitmq"),
        "stop the mail server": lambda: stop_for_a_while(lab, "smtp"),
        "kill an agent": kill_agent,
    }


def of_nodes(site):
    """Only n4 has faults."""
    def reasons():
        lines = site.ask(f"sinfo -hN -p normal -t drain,down,fail -o %E -n {','.join(REAL_NODES)}")
        return re.findall(r"(?m)^Steward.*", lines)

    def await_repair(record, cause_fault):
        before = len(site.node_file(record).splitlines())
        cause_fault()
        wait_for(lambda: len(site.node_file(record).splitlines()) > before, f"one more of {record}")
        wait_for(lambda: not reasons() and "steward" not in site.ask("scontrol show reservation"),
                 "n4 to return to service")

    def push_nhc_conf(text, most_drained):
        (site.files / "nhc.conf").write_text(text)
        for node in REAL_NODES:
            site.lab.run(f"env SLURMD_NODENAME={node} steward-health", user=None)
        assert len(found := reasons()) <= most_drained, found
        (site.files / "nhc.conf").write_text(site.nhc_conf)
        wait_for(lambda: not reasons(), "the nodes to return to service")

    return {
        "a GPU needs a reset": lambda: await_repair(
            "resets", lambda: log_xid(site.files, "n4", 119)),
        "a node needs a reboot": lambda: await_repair(
            "reboots", (site.files / "needs-reboot-n4").touch),
        "push an nhc.conf with a typo": lambda: push_nhc_conf(
            site.nhc_conf + "* || check_fs_fre / 1\n", 0),
        "push an empty nhc.conf": lambda: push_nhc_conf("", 0),
        "push an nhc.conf that fails everywhere": lambda: push_nhc_conf(
            site.nhc_conf + "* || check_fs_free / 900T\n", 1),
    }
