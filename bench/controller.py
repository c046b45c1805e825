"""A lab's slurmctld, set up with one submit plugin and measured from outside."""
from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("STEWARD_BUILD", Path(__file__).resolve().parents[1] / "build"))

POLICY = """\
policy:
  log: {log}
  rules:
    - use: require_account
    - use: require_gpu
      except: {{partition: [cpu, debug]}}
    - use: restrict_interactive
    - use: gpu_features
    - use: enrich_comments
    - use: tpu
      sizes: {{pod: v3-32}}
"""

EMPTY_LUA = """\
function slurm_job_submit() return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
"""

NVIDIA_MODULES = ["require_account", "require_gpu", "restrict_interactive", "gpu_features",
                  "enrich_comments", "job_info"]


class Controller:
    """Its state is in memory, so that the disk's noise does not hide the plugin's cost."""

    def __init__(self, name: str, log: str = "decisions.jsonl") -> None:
        self.name = name
        self.etc = Path(tempfile.mkdtemp(prefix="steward-bench.", dir="/dev/shm"))
        self.lab = self.etc / "lab"
        self.stopwatch = self.etc / "stopwatch"
        self.config = self.etc / "steward.yaml"
        self.config.write_text(POLICY.format(log=log))
        (self.etc / "interactive_partitions").write_text("interactive = -\ngpu = 60\n")
        (self.etc / "extra.conf").write_text("MaxJobCount=500000\n")
        self.steward("up", "--nodes", "1", "--owner", str(os.getpid()), "--config",
                     str(self.config), "--slurm-conf", str(self.etc / "extra.conf"))

    def __enter__(self) -> Controller:
        return self

    def __exit__(self, *_: object) -> None:
        self.steward("down")
        shutil.rmtree(self.etc)

    def steward(self, command: str, *arguments: str) -> None:
        subprocess.run([BUILD / "bin/steward", "lab", command, "--dir", self.lab, *arguments],
                       env={**os.environ, "STOPWATCH_FILE": str(self.stopwatch)},
                       stdout=subprocess.DEVNULL, check=True)

    def load(self, plugin: str, timed: bool = False) -> None:
        """Restarts the controller with this plugin, or with none if it is empty."""
        plugins = ["stopwatch_start", plugin, "stopwatch_stop"] if timed else [plugin]
        value = ",".join(filter(None, plugins))
        conf = self.lab / "etc/slurm.conf"
        line = f"JobSubmitPlugins={value}" if value else "#JobSubmitPlugins="
        conf.write_text(re.sub("#?JobSubmitPlugins=.*", line, conf.read_text()))
        self.steward("restart")

    def install_lua(self, nvidia: Path | None) -> None:
        """NVIDIA's framework from its checkout, with its paths moved here; or an empty script."""
        script = self.lab / "etc/job_submit.lua"
        if nvidia is None:
            script.write_text(EMPTY_LUA)
            return
        modules = self.etc / "lua_job_submit_d"
        modules.mkdir()
        copies = {nvidia / f"lua_job_submit_d/available/{name}.lua": modules / f"{name}.lua"
                  for name in NVIDIA_MODULES}
        for source, target in {**copies, nvidia / "job_submit.lua": script}.items():
            target.write_text(source.read_text().replace("/etc/slurm", str(self.etc)))

    def submit(self, kind: str, count: int, pause_ms: int = 0) -> None:
        self.steward("run", str(BUILD / "bin/submit_client"), kind, str(count), str(pause_ms))

    def microseconds_in_plugin(self, count: int, pause_ms: int) -> list[float]:
        self.submit("good", count, pause_ms)
        return sorted(int(line) / 1000 for line in self.stopwatch.read_text().split()[-count:])

    def process(self) -> Path:
        init = (self.lab / "run/init.pid").read_text()
        children = Path(f"/proc/{init}/task/{init}/children").read_text().split()
        return next(path for path in (Path("/proc", child) for child in children)
                    if (path / "comm").read_text().strip() == "slurmctld")

    def cpu_seconds(self) -> float:
        """Of all its threads, past ones too, and of its children."""
        process = self.process()
        own = time.clock_gettime((~int(process.name) << 3) | 2)  # As clock_getcpuclockid does.
        fields = (process / "stat").read_text().rpartition(")")[2].split()
        return own + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def our_threads_cpu_seconds(self) -> float:
        total = 0
        for thread in (self.process() / "task").iterdir():
            try:
                if (thread / "comm").read_text().startswith("steward-"):
                    total += int((thread / "schedstat").read_text().split()[0])
            except OSError:
                continue  # One of Slurm's, which come and go.
        return total / 1e9

    def resident_mib(self) -> float:
        pages = int((self.process() / "statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 2**20

    def log(self) -> str:
        return (self.lab / "log/slurmctld.log").read_text(errors="replace")
