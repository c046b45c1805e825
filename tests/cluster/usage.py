"""A lab whose jobs run in real cgroups, with stewardd and an agent on each node."""
import contextlib
import csv
import json
import os
import re
import textwrap
from pathlib import Path

import pytest

from billing import PER_SECOND, Background, Books, empty_queue, sbatch
from lab import BUILD, ROOT, Lab, execute, until

HERE = Path(__file__).parent
CGROUPS = Path("/sys/fs/cgroup")
CONTROLLERS = ["cpuacct", "memory", "freezer", "devices"]
PEERS = BUILD / "peers"
MIB = 1 << 20
IN_CGROUPS = {"ProctrackType=proctrack/linuxproc": "ProctrackType=proctrack/cgroup",
              "TaskPlugin=task/none": "TaskPlugin=task/cgroup\n"
                                      "JobAcctGatherType=jobacct_gather/cgroup"}

HAS_CGROUPS = all((CGROUPS / name / "tasks").exists() for name in CONTROLLERS)

needs_cgroups = [
    pytest.mark.several_users,
    pytest.mark.skipif(not HAS_CGROUPS, reason="this kernel has no cgroups of version 1")]
needs_peers = pytest.mark.skipif(not PEERS.exists(), reason="micromamba is not installed")


def compiled(source, output, *options):
    made = execute("c++" if source.endswith("cpp") else "cc", HERE / source, f"-I{ROOT}/src",
                   "-o", output, *options)
    assert made.returncode == 0, made.stdout
    return output


def shifted_clock(lab, seconds=0):
    """The environment for a program whose clock is ahead by the seconds in the file `shift`."""
    lab.write("shift", str(seconds))
    library = compiled("shifted_clock.c", lab.etc / "clock.so", "-shared", "-fPIC")
    return [f"LD_PRELOAD={library}", f"CLOCK_SHIFT={lab.etc}/shift"]


def restart_in_cgroups(lab, nodes, cgroup_conf):
    for node in nodes:
        lab.control("stop", f"slurmd-{node}")
    edits = " ".join(f"-e 's,{old},{new},'".replace("\n", r"\n") for old, new in IN_CGROUPS.items())
    lab.succeed("bash -ec", f"cd {lab.directory}/etc; sed -i {edits} slurm.conf\n"
                f"echo '{cgroup_conf}ConstrainRAMSpace=yes' >cgroup.conf", user=None)
    lab.restart()
    for node in nodes:
        lab.control("start", f"slurmd-{node}")
    until(lambda: set(lab.admin(f"sinfo -hNo %t -n {','.join(nodes)}").split()) == {"idle"})


def own_cgroup(controller):
    path = re.search(rf"[:,]{controller}[,\w]*:/(.*)", Path("/proc/self/cgroup").read_text())[1]
    return CGROUPS / controller / path / f"steward-usage-{os.getpid()}"


def remove_cgroups(top):
    for directory, _, _ in os.walk(top, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(directory)
    return not top.exists()


@contextlib.contextmanager
def cgroup_lab(*options, nodes=("n1", "n2"), prepare=lambda lab: None, constrains_devices=False,
               **more):
    """Slurm sees only a part of each hierarchy, which is this lab's own."""
    try:
        with Lab("--nodes", str(len(nodes)), "--node-plugin", "--accounting", *options,
                 **more) as lab:
            for name in CONTROLLERS:
                own_cgroup(name).mkdir()
                lab.admin(f"mount --mkdir --bind {own_cgroup(name)} {lab.etc}/cgroup/{name}")
            compiled("load.c", lab.etc / "load")
            prepare(lab)
            restart_in_cgroups(lab, nodes, "CgroupPlugin=cgroup/v1\n"
                               f"CgroupMountpoint={lab.etc}/cgroup\nConstrainSwapSpace=yes\n"
                               + "ConstrainDevices=yes\n" * constrains_devices)
            yield lab
    finally:
        for name in CONTROLLERS:
            until(lambda: remove_cgroups(own_cgroup(name)), "the lab's cgroups to be empty")


class Site:
    """stewardd with billing, and the agents."""

    def __init__(self, lab, usage="", interval="500ms", nodes=("n1", "n2"), more="", agent_env=(),
                 billing=PER_SECOND, **books):
        self.lab, self.interval, self.more, self.agent_env = lab, interval, more, agent_env
        self.billing = billing
        self.books = Books(lab, billing, more=self._sections(usage), **books).start()
        self.agents = {}
        for node in nodes:
            self.start_agent(node)

    def _sections(self, usage):
        lines = textwrap.indent(textwrap.dedent(usage), "  ")
        return f"usage:\n  interval: {self.interval}\n{lines}\n{self.more}"

    def reconfigure(self, usage):
        self.books.more = self._sections(usage)
        self.books.reload(self.billing)

    def start_agent(self, node, expected="reporting to stewardd"):
        self.agents[node] = Background(self.lab, f"agent-{node}", "env", *self.agent_env,
                                       "steward-agent", "--node", node)
        self.agents[node].await_log(expected)
        return self.agents[node]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        empty_queue(self.lab)
        for agent in self.agents.values():
            agent.stop()
            print(agent.log())
        # The next stewardd would get these jobs.
        self.lab.succeed("sh -c", "cd $STEWARD_STATE && rm -rf usage-spool-* usage/*/*", user=None)
        self.books.__exit__()

    def submit(self, options, script, **whose):
        return sbatch(self.lab, options, f"PATH={self.lab.etc}:$PATH; {script}", **whose)

    def info(self, job, **whose):
        return json.loads(self.lab.succeed(f"jobinfo --json {job}", **whose))[0]

    def measured(self, job, condition=lambda found: True):
        """jobinfo's JSON, once it has the agents' figures and they meet the condition."""
        def found():
            info = self.info(job, user=None)
            return info["measurement"] and condition(info) and info
        return until(found, f"a measurement of job {job}")

    def recorded(self, job):
        """jobinfo's JSON, once stewardd has recorded the run with a complete measurement."""
        until(lambda: str(job) in [row["job"] for row in self.usage("--by job --top 0")],
              f"job {job} to be recorded")
        return self.info(job, user=None)

    def usage(self, arguments="", user=None):
        output = self.lab.succeed(f"steward usage {arguments} --json", user=user)
        return json.JSONDecoder().raw_decode(output)[0]

    def series(self, job):
        return list(csv.DictReader(self.lab.admin(f"jobinfo --series {job}").splitlines()))
