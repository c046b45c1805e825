"""A lab whose nodes can be rebooted, with stewardd and an agent on each node."""
import contextlib
import json
import shutil
import textwrap
import time

from billing import Books, empty_queue
from health import await_in_service, forget, node_state
from lab import Lab, public_directory, until
from mail import Mailbox, lab_mail, notify_section

NODES = ["n1", "n2", "n3"]

# Starts or stops the agent of node $2.
AGENT = """#!/bin/bash
cd $(dirname $0)
[ -e agent-$2.pid ] && kill -KILL $(cat agent-$2.pid) && rm agent-$2.pid
[ $1 = start ] || exit 0
KMSG_FILE=$PWD/kmsg-$2 setsid steward-agent --node $2 >>agent-$2.log 2>&1 &
echo $! >agent-$2.pid
"""
# It ends slurmd and the agent, and starts them as a boot would. The node stays off while it has a
# file off-NODE. `slurmd -b` would report no uptime at all, and Slurm could then take the rounding
# of the next report for another reboot.
REBOOT = """#!/bin/bash
cd $(dirname $0)
slurmd=$$
until [ $(cat /proc/$slurmd/comm) = slurmd ]; do slurmd=$(($(ps -o ppid= -p $slurmd))); done
mapfile -d '' command </proc/$slurmd/cmdline
mapfile -d '' environment </proc/$slurmd/environ
exec env -i "${environment[@]}" setsid -fw ./boot $slurmd ${command[-1]} >/dev/null 2>&1
"""
BOOT = """#!/bin/bash
echo $2 >>reboots
had_agent=$(ls agent-$2.pid); ./agent stop $2
kill -KILL $1
sleep 3.5
while [ -e off-$2 ]; do sleep 0.1; done
rm -f $STEWARD_STATE/xid* needs-reboot-$2; : >kmsg-$2
[ $had_agent ] && ./agent start $2
now=$(python3 -c 'import time; print(int(time.monotonic()))')
exec unshare --time --boottime -$now -f sh -c "sleep 1; exec slurmd -D -N $2"
"""
NHC_CONF = """
* || export KMSG_FILE={0}/kmsg-$SLURMD_NODENAME
* || check_gpu_xid
* || check_file_test -! -e {0}/needs-reboot-$SLURMD_NODENAME  # steward: class=reboot
* || check_file_test -! -e {0}/broken-$SLURMD_NODENAME
"""
# A reset does not help a node that has a file stubborn-NODE.
RESET = """#!/bin/bash
cd $(dirname $0); echo $KMSG_FILE >>resets
[ -e stubborn-${KMSG_FILE##*-} ] && { echo GPU is in use; exit 3; }
echo '12,99999,1,-;steward: reset GPU all' >>$KMSG_FILE
"""
VALIDATE = """#!/bin/bash
#SBATCH --comment=unset
cd {0}; echo $SLURM_JOB_NODELIST $SLURM_CPUS_ON_NODE $SLURM_JOB_RESERVATION >>validations
while [ -e hold-validation ]; do sleep 0.1; done
scontrol update job=$SLURM_JOB_ID comment="$(cat score-$SLURMD_NODENAME || echo 100) GB/s"
[ ! -e invalid-$SLURMD_NODENAME ]
"""


def node_files():
    """A new directory with the scripts above."""
    files = public_directory()
    for name, text in {"agent": AGENT, "reboot": REBOOT, "boot": BOOT, "reset": RESET,
                       "validate.sh": VALIDATE.format(files),
                       "nhc.conf": NHC_CONF.format(files)}.items():
        (files / name).write_text(text)
        (files / name).chmod(0o755)
    return files


def log_xid(files, node, number):
    path = files / f"kmsg-{node}"
    with path.open("a") as log:
        log.write(f"4,{path.stat().st_size},{int(time.monotonic() * 1e6)},-;"
                  f"NVRM: Xid (PCI:0000:3b:00): {number}, pid=7, name=secret\n")


@contextlib.contextmanager
def fleet_lab(*options, nodes=len(NODES), slurm_conf=""):
    files = node_files()
    with Lab("--nodes", nodes, "--node-plugin", "--mail", *options,
             slurm_conf=f"RebootProgram={files}/reboot\n{slurm_conf}") as lab:
        lab.files, lab.nodes = files, [f"n{number + 1}" for number in range(nodes)]
        yield lab
    shutil.rmtree(files)


class Fleet:
    def __init__(self, lab, section="mode: enforce", validates=False, agents=True, **books):
        self.lab, self.files, self.validates = lab, lab.files, validates
        self.inbox = Mailbox(lab.directory / "mail")
        forget(lab)
        for node in lab.nodes:
            (self.files / f"kmsg-{node}").write_text("")
        self.books = Books(lab, more=self._sections(section), **books)
        self.start()
        for node in lab.nodes if agents else []:
            lab.admin(f"{self.files}/agent start {node}")
            until(lambda: "sending this node's events" in self.text(f"agent-{node}.log"))

    def _sections(self, section):
        tests = f"validate: [{{script: {self.files}/validate.sh}}]" * self.validates
        lines = f"interval: 300ms\nreset_command: {self.files}/reset\n{tests}\n{section}"
        return (f"health: {{file: {self.files}/nhc.conf}}\n"
                f"fleet:\n{textwrap.indent(lines, '  ')}\n"
                + notify_section(mail=lab_mail(self.lab, "fleet")))

    def start(self):
        self.books.configure()
        config = self.lab.etc / "steward.yaml"
        self.lab.write("steward.yaml", config.read_text().partition("billing:")[0])
        self.books.launch().await_log("listening on")
        until(lambda: self.lab.run("steward fleet n1", user=None).returncode == 0)

    def reconfigure(self, section):
        self.books.daemon.stop()
        self.books.more = self._sections(section)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.books.__exit__()
        for node in self.lab.nodes:
            self.lab.admin(f"{self.files}/agent stop {node}")
            self.lab.run(f"scontrol delete reservation=steward-repair-{node}", user=None)
            print(self.text(f"agent-{node}.log"))
        for path in self.files.iterdir():
            if not path.stat().st_mode & 0o100 and not path.name.startswith("kmsg"):
                path.unlink()
        for node in self.lab.nodes:
            (self.files / f"kmsg-{node}").write_text("")
        self.lab.succeed("sh -c", "cd $STEWARD_STATE && rm -rf xid* events-*", user=None)
        empty_queue(self.lab)
        for node in self.lab.nodes:
            await_in_service(self.lab, node)

    def text(self, name):
        path = self.files / name
        return path.read_text() if path.exists() else ""

    def set(self, name, text=""):
        (self.files / name).write_text(text)

    def log_xid(self, node, number):
        log_xid(self.files, node, number)

    def check(self, node):
        self.lab.run(f"env SLURMD_NODENAME={node} steward-health", user=None)

    def fail(self, node):
        """With a fault that needs a reboot."""
        self.set(f"needs-reboot-{node}")
        self.check(node)

    def json(self, arguments):
        output = self.lab.admin(f"steward fleet {arguments} --json")
        return json.JSONDecoder().raw_decode(output)[0]

    def events(self, node, *kinds):
        return [(row["event"], row["details"]) for row in self.json(f"{node} --no-jobs")
                if row["event"] in kinds]

    def await_reason(self, node, start):
        return until(lambda: (reason := node_state(self.lab, node)[1] or "").startswith(start)
                     and reason, f"'{start}' on {node}")

    def await_script(self, node, job):
        """Slurm shows a job as running during its prolog too."""
        until((self.lab.directory / f"run/steward/usage/{node}/{job}.ran").exists, "the script")

    def await_repaired(self, node, count=1):
        until(lambda: self.events(node, "repair").count(("repair", "done")) == count,
              f"the repair of {node}")
        self.await_no_work()
        until(lambda: node_state(self.lab, node)[0] == "up")

    def await_no_work(self):
        until(lambda: not self.json("status")["work"]
              and "steward" not in self.lab.admin("scontrol show reservation"))

    def reboots(self):
        return self.text("reboots").split()
