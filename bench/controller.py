"""A lab's slurmctld, set up with one submit plugin and measured from outside."""
from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from enum import Enum
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("STEWARD_BUILD", ROOT / "build"))
EXAMPLES = ROOT / "examples"
TIMED_OUT = 124

BUILT_IN_RULES = """\
    - use: require_account
    - use: require_gpu
      except: {partition: [cpu, debug]}
    - use: restrict_interactive
    - use: gpu_features
    - use: enrich_comments
    - use: tpu
      sizes: {pod: v3-32}
    - {use: route, when: {gpu_type: h100}, to: hopper}
    - use: limit
      when: {account: "course-*", date: {from: 2027-01-10, to: 2027-04-30}}
      max: {gpus: 1, time: 2h}
    - {use: limit_user, when: {kind: interactive}, max: {jobs: 2}}
    - {use: deny, except: {name: "/^[a-z]+-[0-9]+$/"}, message: Name jobs like proj-12.}
    - {use: limit, when: {partition: matlab}, require: [licenses]}
    - {use: deny, when: {partition: gpu, exclusive: true}}
    - {use: deny, when: {mail_type: all, array_tasks: {over: 100}}}
    - {use: set, when: {partition: preempt}, set: {requeue: true, qos: low}}
"""

# This one counts every job of the benchmark.
LIMIT_ON_ALL_JOBS = "    - {use: limit_user, max: {jobs: 900000, gpus: 900000}}\n"

LUA_RULE = "    - {use: lua, directory: lua_job_submit_d}\n"

EMPTY_LUA = """\
function slurm_job_submit() return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
"""

NVIDIA_MODULES = ["require_account", "require_gpu", "restrict_interactive", "gpu_features",
                  "enrich_comments", "job_info"]


# The controller's job_state for each size of queue that has been submitted.
SAVED_QUEUES: dict[int, bytes] = {}


class Setup(Enum):
    NONE = "no plugin"
    BUILT_IN = "Steward, built-in rules"
    ALL_COUNTED = "Steward, limit_user on every job too"
    LUA_RULE = "Steward, Lua modules"
    STOCK_ROUTE = "Slurm's Lua plugin, Steward's rules"
    EMPTY_LUA = "Slurm's Lua plugin, empty script"
    DISPATCHER = "Slurm's Lua plugin, NVIDIA's framework"


def cpu_seconds_of_tree(pid: int) -> float:
    process = Path("/proc", str(pid))
    own = time.clock_gettime((~pid << 3) | 2)  # As clock_getcpuclockid does.
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    finished_children = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    children = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE, check=False).stdout
    return own + finished_children + sum(map(cpu_seconds_of_tree, map(int, children.split())))


class Controller:
    """Its state is in memory, so that the disk's noise does not hide the plugin's cost."""

    def __init__(self, *options: str, log: str = "decisions.jsonl", conf: str = "",
                 parent: str = "/dev/shm") -> None:
        self.decision_log = log
        self.etc = Path(tempfile.mkdtemp(prefix="steward-bench.", dir=parent))
        self.etc.chmod(0o755)  # PostgreSQL does not run as root.
        self.lab = self.etc / "lab"
        self.stopwatch = self.etc / "stopwatch"
        self.config = self.etc / "steward.yaml"
        self.config.write_text("policy: {}\n")
        (self.etc / "interactive_partitions").write_text("interactive = -\ngpu = 60\n")
        # On a busy machine, an answer about 500,000 jobs takes more than the default 10 seconds.
        (self.etc / "extra.conf").write_text(f"MaxJobCount=1000000\nMessageTimeout=100\n{conf}")
        self.steward("up", "--nodes", "1", "--owner", str(os.getpid()), "--config",
                     str(self.config), "--slurm-conf", str(self.etc / "extra.conf"), *options)

    def __enter__(self) -> Controller:
        return self

    def __exit__(self, *_: object) -> None:
        self.steward("down")
        shutil.rmtree(self.etc)

    def steward(self, command: str, *arguments: str) -> None:
        subprocess.run([BUILD / "bin/steward", "lab", command, "--dir", self.lab, *arguments],
                       env={**os.environ, "STOPWATCH_FILE": str(self.stopwatch)},
                       stdout=subprocess.DEVNULL, check=True)

    def in_lab(self, *command: str | Path) -> list[str | Path]:
        return [BUILD / "bin/steward", "lab", "run", "--dir", self.lab, "--", *command]

    def run(self, *command: str | Path) -> str:
        return subprocess.check_output(self.in_lab(*command), text=True)

    def load(self, plugin: str, timed: bool = False) -> None:
        """Restarts the controller with this plugin, or with none if it is empty."""
        plugins = ["stopwatch_start", plugin, "stopwatch_stop"] if timed else [plugin]
        value = ",".join(filter(None, plugins))
        conf = self.lab / "etc/slurm.conf"
        line = f"JobSubmitPlugins={value}" if value else "#JobSubmitPlugins="
        conf.write_text(re.sub("#?JobSubmitPlugins=.*", line, conf.read_text()))
        self.steward("restart")

    def set_up(self, setup: Setup, nvidia: Path | None, timed: bool = False) -> None:
        """NVIDIA's files come from its checkout, with their paths moved here."""
        def copy(source: Path, target: Path) -> None:
            target.write_text(source.read_text().replace("/etc/slurm", str(self.etc)))

        modules = self.etc / "lua_job_submit_d"
        modules.mkdir(exist_ok=True)
        sources = ([nvidia / f"lua_job_submit_d/available/{name}.lua" for name in NVIDIA_MODULES]
                   if nvidia else list((EXAMPLES / modules.name).glob("*.lua")))
        for source in sources:
            copy(source, modules / source.name)

        script = self.lab / "etc/job_submit.lua"
        if setup is Setup.STOCK_ROUTE:
            copy(EXAMPLES / script.name, script)
        elif setup is Setup.DISPATCHER and nvidia:
            copy(nvidia / script.name, script)
        else:
            script.write_text(EMPTY_LUA)
        rules = LUA_RULE if setup is Setup.LUA_RULE else BUILT_IN_RULES
        rules += LIMIT_ON_ALL_JOBS if setup is Setup.ALL_COUNTED else ""
        self.config.write_text(f"policy:\n  log: {self.decision_log}\n  rules:\n{rules}")
        plugins = {Setup.NONE: "", Setup.BUILT_IN: "steward", Setup.ALL_COUNTED: "steward",
                   Setup.LUA_RULE: "steward"}
        self.load(plugins.get(setup, "lua"), timed)

    def submit(self, kind: str, count: int, pause_ms: int = 0, timeout: int = 0) -> None:
        """Stops after `timeout` seconds, unless that is 0."""
        # libslurm prints each refusal, and thousands of refusals are expected.
        client = subprocess.run(
            self.in_lab("timeout", str(timeout), BUILD / "bin/submit_client", kind, str(count),
                        str(pause_ms)), stderr=subprocess.PIPE, text=True, check=False)
        if client.returncode not in (0, TIMED_OUT):
            raise RuntimeError("\n".join(client.stderr.splitlines()[-2:]))

    def fill_queue(self, count: int) -> None:
        """Adds held jobs. Submitting 500,000 takes minutes, so later labs load the saved state."""
        state = self.lab / "state"
        if count in SAVED_QUEUES:
            self.steward("stop")
            (state / "job_state").write_bytes(SAVED_QUEUES[count])
            for job in range(1, count + 1):  # Slurm fails a job whose directory is gone.
                (state / f"hash.{job % 10}/job.{job}").mkdir(parents=True)
        else:
            self.submit("good", count)
            self.steward("stop")
            SAVED_QUEUES[count] = (state / "job_state").read_bytes()
            # Held jobs need no script, and /dev/shm has only a few million inodes.
            subprocess.run(["find", *state.glob("hash.*"), "-type", "f", "-delete"], check=True)
        self.steward("start")
        assert len(self.run("squeue", "--noheader", "--format=%i").split()) == count

    def microseconds_in_plugin(self, count: int, pause_ms: int) -> list[float]:
        """Stops early if the jobs are slow: in a large queue, Slurm's Lua plugin takes seconds."""
        earlier = len(self.stopwatch.read_text().split()) if self.stopwatch.exists() else 0
        self.submit("good", count, pause_ms, timeout=30 + count * pause_ms // 1000)
        return sorted(int(line) / 1000 for line in self.stopwatch.read_text().split()[earlier:])

    def process(self) -> Path:
        init = (self.lab / "run/init.pid").read_text()
        children = Path(f"/proc/{init}/task/{init}/children").read_text().split()
        return next(path for path in (Path("/proc", child) for child in children)
                    if (path / "comm").read_text().strip() == "slurmctld")

    def cpu_seconds(self) -> float:
        """The CPU time of slurmctld, including its finished threads and all its children."""
        return cpu_seconds_of_tree(int(self.process().name))

    def our_threads_cpu_seconds(self) -> float:
        total = 0
        for thread in (self.process() / "task").iterdir():
            try:
                if (thread / "comm").read_text().startswith("steward-"):
                    total += int((thread / "schedstat").read_text().split()[0])
            except OSError:
                continue  # One of Slurm's threads has exited.
        return total / 1e9

    def await_idle_threads(self) -> None:
        """After a start, limit_user reads the whole queue in the background."""
        before = -1.0
        while (now := self.our_threads_cpu_seconds()) - before > 0.005:
            before = now
            time.sleep(1)

    def resident_mib(self) -> float:
        pages = int((self.process() / "statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 2**20

    def decisions_made(self) -> int:
        counts = json.loads((self.lab / "state/steward/policy-stats.json").read_text())["decisions"]
        return int(counts["accept"] + counts["reject"])

    def log(self) -> str:
        return (self.lab / "log/slurmctld.log").read_text(errors="replace")
