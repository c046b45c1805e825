"""A lab with every part of Steward. Only the nodes in REAL_NODES have a slurmd and an agent."""
import contextlib
import http.client
import json
import shutil
import threading
import time

import portal
from billing import Background, Books, Queue, new_database, spare_port, sql, variable
from configuration import Configuration
from fleet import node_files
from lab import ROOT, Lab
from mail import Mailbox, lab_mail
from run import wait_for
from usage import HAS_CGROUPS, cgroup_lab, compiled

REAL_NODES = ("n1", "n2", "n3", "n4")
TOPICS = ("job", "waste", "budget", "stewardd", "policy", "health", "drain", "fleet")
SLURM_CONF = """\
MinJobAge=10
MaxJobCount=1000000
HealthCheckInterval=30
MessageTimeout=60
SlurmctldTimeout=60
SlurmdTimeout=0
ResumeTimeout=900
PrivateData=jobs
"""
SECTIONS = """\
health: {{file: {files}/nhc.conf, timeout: 30s, trial_limit: 1, drain_limit: 0}}
node: {{scratch: [{etc}/scratch/%j], pbs_environment: true, on_end: [[/bin/true]]}}
metrics: {{}}
portal: {{}}
billing:
  currency: EUR
  price: 3600
  charge_lost_runs: true  # So that the charges equal those that sacct implies.
  publish: {{url: "{amqp}", end_routing_key: ends, start_messages: false}}
usage:
  interval: 5s
  actions: [{{idle: cpus, warn_after: 45s, cancel_after: 90s, when: {{name: [idle, busy]}}}}]
fleet:
  mode: enforce
  interval: 15s
  reset_command: {files}/reset
  breaker: {{repairs: 1000, within: 1h}}
  quarantine: {{repairs: 1000, within: 1h}}
notify: {{interval: 10s, node_delay: 10s, destinations: {{mail: {mail}}}}}
service:
  address: [127.0.0.1:{ports[0]}, 127.0.0.1:{ports[1]}]
"""
# So that a mail which Slurm never asked for does not count as lost.
NOTE_MAIL_CALLS = """\
#!/bin/sh
{0}/etc/mail-program.real "$@" && echo "$SLURM_JOB_ID" >>{0}/log/mail-calls
"""


class Stewardd:
    """One of the two. Its clock is ahead by the seconds in the file `clock`."""

    def __init__(self, lab, config, program):
        self.lab, self.config, self.program = lab, config, program
        self.port = spare_port(lab)
        self.state, self.clock = lab.etc / f"{config}.state", lab.etc / f"{config}.clock"
        self.daemon, self.starts = None, 0
        self._lock, self._is_retired = threading.Lock(), threading.Event()

    def start(self):
        """Tries again, because stewardd does not start while its steward.yaml has a mistake."""
        def attempt():
            self.starts += 1
            self.daemon = Background(
                self.lab, f"{self.config}-{self.starts}", "env", f"CLOCK_SHIFT={self.clock}",
                f"LD_PRELOAD={self.lab.etc}/clock.so", self.program, "--config", self.config)
            wait_for(lambda: self.role() or not self.is_running(), "stewardd to answer")
            return self.is_running()
        wait_for(attempt, "stewardd to start")

    def is_running(self):
        return self.daemon.process.poll() is None

    def supervise(self, run):
        """As systemd does. After a lost lease, stewardd exits if Slurm keeps a task waiting."""
        while not self._is_retired.wait(2):
            with self._lock:
                if not self.is_running() and not self._is_retired.is_set():
                    log = self.daemon.log()
                    self.start()
                    assert "a task does not stop" in log, f"stewardd has crashed:\n{log[-3000:]}"
                    run.count("exits of stewardd after a lost lease")

    def stop(self, signal, starts_again=True):
        with self._lock:
            if not starts_again:
                self._is_retired.set()
            if not self.is_running():
                return
            code, log = self.daemon.stop(signal), self.daemon.log()
            if starts_again:
                self.start()
            assert signal == "KILL" or code == 0 or "a task does not stop" in log, log[-3000:]

    def role(self):
        """200 for the leader, 421 for the standby, and None without an answer."""
        with contextlib.suppress(OSError, http.client.HTTPException):
            return portal.request(self.port, "/api/v1/leader").status


class Site:
    def __init__(self, lab, files, options):
        self.lab, self.files, self.options = lab, files, options
        self.books = Books(lab)
        self.queue, self.inbox = Queue(lab, "ends"), Mailbox(lab.directory / "mail")
        self.stewardds = [Stewardd(lab, "steward.yaml", "stewardd"),
                          Stewardd(lab, "second.yaml", options.build / "thread/bin/stewardd")]
        self.small_disks = {"decision log": lab.etc / "logs",
                            "controller's balances": lab.directory / "state/steward/budget"}
        self.nhc_conf = (files / "nhc.conf").read_text() + "* || check_fs_free / 1\n"
        self._prepare_hosts()
        self.configuration = Configuration(lab, self._sections())
        self._fill_queue()
        for each in self.stewardds:
            each.start()
        self.books.bill("grant physics 100000000000 --reason soak")
        for node in REAL_NODES:
            lab.admin(f"{files}/agent start {node}")
        # So that each node has a last good file before the first broken one.
        lab.succeed("srun -N4 printenv STEWARD_SCRATCH")

    def _prepare_hosts(self):
        lab = self.lab
        (lab.etc / "scratch").mkdir()
        (self.files / "nhc.conf").write_text(self.nhc_conf)
        for node in REAL_NODES:
            (self.files / f"kmsg-{node}").touch()
        compiled("shifted_clock.c", lab.etc / "clock.so", "-shared", "-fPIC")
        program = lab.directory / "etc/mail-program"
        shutil.copy(program, f"{program}.real")
        program.write_text(NOTE_MAIL_CALLS.format(lab.directory))
        lab.admin("sacctmgr -i add account capped")
        lab.admin("sacctmgr -i add user postdoc account=capped")
        for path in [*self.small_disks.values(), *(each.state for each in self.stewardds)]:
            lab.admin(f"mount --mkdir -t tmpfs -o size=2g,mode=755 none {path}")
        lab.control("stop", "postgres")
        lab.succeed("sh -ec", "cd $STEWARD_LAB; mv postgres postgres.old; "
                    "mount --mkdir -t tmpfs -o size=2g none postgres; cp -aT postgres.old postgres",
                    user=None)
        lab.control("start", "postgres")
        lab.restart("slurmctld-backup")

    def _sections(self):
        lab = self.lab
        shared = SECTIONS.format(
            files=self.files, etc=lab.etc, amqp=variable(lab, "STEWARD_LAB_AMQP"),
            mail=json.dumps(lab_mail(lab, *TOPICS)),
            ports=[each.port for each in self.stewardds])
        shared += "".join(f"  {line}\n" for line in new_database(lab)[0].splitlines())
        return {each.config: f"{shared}  listen: 127.0.0.1:{each.port}\n  state: {each.state}\n"
                for each in self.stewardds}

    def _fill_queue(self):
        for done in range(0, self.options.queued, 5000):
            self.lab.succeed(f"{self.options.tools}/submit_client good "
                             f"{min(5000, self.options.queued - done)}")

    def start_simulated_agents(self):
        nodes, minutes = self.options.nodes - len(REAL_NODES), self.options.minutes
        first = int(time.time()) + 10
        sql(self.lab, (ROOT / "bench/ended_runs.sql").read_text().format(
            nodes=nodes, first=first, turns=nodes * minutes - 1))
        self.simulated_runs = (nodes * minutes + 2) // 3
        self.simulated_agents = Background(
            self.lab, "agents", self.options.tools / "simulated_agents",
            *map(str, (nodes, 20, first, minutes)))

    def leader(self):
        return wait_for(lambda: next((each for each in self.stewardds if each.role() == 200), None),
                        "a stewardd to lead")

    def ask(self, command):
        """Repeats a command that changes nothing, until Slurm or stewardd answers it."""
        def answer():
            result = self.lab.run(command, user=None)
            return result.returncode == 0 and [result.stdout]
        return wait_for(answer, command)[0]

    def node_file(self, name):
        path = self.files / name
        return path.read_text() if path.exists() else ""


@contextlib.contextmanager
def large_site(options):
    """The calling thread, and the threads that it starts, use the lab's network."""
    files = node_files()
    count = options.nodes - len(REAL_NODES)
    conf = (f"{SLURM_CONF}RebootProgram={files}/reboot\n"
            + "".join(f"NodeName=c{number} NodeAddr=127.0.0.1 Port=9\n" for number in range(count))
            + f"PartitionName=large Nodes=c[0-{count - 1}]\n")
    parts = ("--broker", "--postgres", "--mail", "--backup")
    # Without cgroups of version 1, the real agents measure nothing.
    with (cgroup_lab(*parts, nodes=REAL_NODES, slurm_conf=conf) if HAS_CGROUPS else
          Lab("--accounting", "--node-plugin", *parts, slurm_conf=conf)) as lab, \
            portal.network_of(lab):
        try:
            yield Site(lab, files, options)
        finally:
            for logs in (lab.directory.glob("log/*"), lab.etc.glob("*.out"), files.glob("*.log")):
                for path in filter(lambda path: path.is_file(), logs):
                    shutil.copy(path, options.logs)
    shutil.rmtree(files)
