"""Drives `steward lab` for the tests."""
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STEWARD_BUILD", ROOT / "build/debug"))
STEWARD = BUILD / "bin" / "steward"
SLURM_ROOT = Path(os.environ.get("SLURM_ROOT") or "/usr")
EXAMPLES = ROOT / "examples"
REFERENCE = ROOT / "docs/reference"
TIMEOUT = int(os.environ.get("STEWARD_PATIENCE", 60))


def execute(*command, **options):
    """Runs a program. Its stdout and stderr are both in .stdout."""
    return subprocess.run(
        [str(word) for word in command], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, encoding="utf-8", errors="surrogateescape",
        timeout=max(300, TIMEOUT), **options)


def until(condition, what="the condition", pause=0.03):
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


def slurm_release():
    match = re.search(r"Slurm (\d+)\.(\d+)", execute(STEWARD, "--version").stdout)
    return int(match[1]), int(match[2])


@functools.cache
def has_several_users():
    return os.geteuid() == 0 and execute("unshare", "-mnpf", "--mount-proc", "true").returncode == 0


def public_directory(parent="/tmp"):
    """A temporary directory that the lab's users can enter, unlike pytest's tmp_path."""
    directory = Path(tempfile.mkdtemp(prefix="steward-test.", dir=parent))
    directory.chmod(0o755)
    return directory


class Job:
    def __init__(self, lab, job_id, output=""):
        self.lab, self.id, self.output = lab, job_id, output

    def __getitem__(self, field):
        """A field of `scontrol show job`, or None."""
        shown = self.lab.succeed(f"scontrol show job {self.id}", user=None)
        value = r".*" if field.endswith("Comment") or field.startswith("Std") else r"\S*"
        match = re.search(rf"(?:^|\s){field}=({value})", shown)
        return match and match[1].rstrip()

    def nodes(self):
        """NumNodes, which Slurm shows as 4 or as 4-4."""
        least, _, most = self["NumNodes"].partition("-")
        return least if most in ("", least) else f"{least}-{most}"

    def update(self, changes, **options):
        result = self._send(changes, **options)
        assert result.returncode == 0, result.stdout + self.lab.log()[-2000:]

    def refuse_update(self, changes, **options):
        """Returns the controller's log line, which names the rule and the reason."""
        seen = len(self.lab.log())
        result = self._send(changes, **options)
        assert result.returncode != 0, f"{changes} was accepted"
        lines = re.findall(r"steward: (.*rejected update.*)", self.lab.log()[seen:])
        assert lines, f"Slurm refused it, not Steward: {result.stdout}"
        self.output = result.stdout
        return lines[0]

    def _send(self, changes, **options):
        return self.lab.run(f"scontrol update JobId={self.id} {changes}", **options)


class Lab:
    """A lab. The test writes its steward.yaml and the files beside it."""

    def __init__(self, *options, slurm_conf="", config="policy: {}\n", env=None, parent="/tmp",
                 backup_config=None):
        """`backup_config` adds a backup controller, with that text as its backup.yaml."""
        self.etc = public_directory(parent)
        self.directory = self.etc / "lab"
        self.user = "student" if has_several_users() else None
        self.policy_version = 0
        if config is not None:
            self.write("steward.yaml", config)
        if backup_config is not None:
            self.write("backup.yaml", backup_config)
            options = (*options, "--backup", "--backup-config", self.etc / "backup.yaml")
        self.write("extra.conf", textwrap.dedent(slurm_conf))
        started = self.steward(
            "up", "--owner", os.getpid(), "--config", self.etc / "steward.yaml",
            "--slurm-conf", self.etc / "extra.conf", *options, env=env)
        assert started.returncode == 0, started.stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        alive = self.run("scontrol ping", user=None).stdout
        log = self.log()
        self.steward("down")
        shutil.rmtree(self.etc)
        assert "is UP" in alive, "the controller died:\n" + log[-3000:]

    def steward(self, command, *arguments, **options):
        return execute(STEWARD, "lab", command, "--dir", self.directory, *arguments,
                       cwd=self.etc, **options)

    def run(self, command, *more, user="default"):
        """Runs a command line, followed by any words in `more` exactly as they are."""
        user = self.user if user == "default" else user
        return self.steward("run", *(["--user", user] if user else []), "--",
                            *shlex.split(command), *more)

    def succeed(self, command, *more, **options):
        result = self.run(command, *more, **options)
        assert result.returncode == 0, f"{command}: {result.stdout}"
        return result.stdout

    def admin(self, command):
        return self.succeed(command, user=None)

    def submit(self, arguments="", *more, **options):
        output = self.succeed(f"sbatch --hold --wrap true {arguments}", *more, **options)
        return Job(self, re.search(r"Submitted batch job (\d+)", output)[1], output)

    def refuse(self, arguments="", *more, **options):
        """Returns what sbatch printed."""
        result = self.run(f"sbatch --hold --wrap true {arguments}", *more, **options)
        assert result.returncode != 0, f"{arguments} was accepted"
        return result.stdout

    def restart(self, daemon="slurmctld"):
        self.control("restart", daemon)

    def control(self, verb, daemon):
        result = self.steward(verb, daemon)
        assert result.returncode == 0, result.stdout

    def take_over(self, crash=False):
        """Ends the primary controller, and returns once the backup is in charge."""
        # In Slurm 22.05, a backup can hang in sched_g_fini when it hands back a second time.
        if slurm_release() == (22, 5) and "taking over" in self.log("slurmctld-backup"):
            self.restart("slurmctld-backup")
        if crash:
            self.admin(f"kill -KILL {(self.directory / 'run/slurmctld.pid').read_text()}")
        self.control("stop", "slurmctld")
        self.await_log("Running as primary controller", lambda: self.admin("scontrol takeover"),
                       "slurmctld-backup")

    def hand_back(self):
        """Starts the primary controller, and returns once it is in charge."""
        self.await_log("Running as primary controller", lambda: self.control("start", "slurmctld"))

    def write(self, name, content):
        if isinstance(content, dict):
            shutil.rmtree(self.etc / name, ignore_errors=True)
            (self.etc / name).mkdir()
            for inner, text in content.items():
                self.write(f"{name}/{inner}", text)
            return
        temporary = self.etc / "temporary"
        temporary.write_bytes(content if isinstance(content, bytes) else content.encode())
        temporary.chmod(0o644)
        temporary.rename(self.etc / name)

    def log(self, daemon="slurmctld"):
        return (self.directory / "log" / f"{daemon}.log").read_text(errors="replace")

    def await_log(self, text, action, daemon="slurmctld"):
        """Calls `action`, waits until the daemon logs `text`, and returns the new log lines."""
        seen = len(self.log(daemon))
        action()
        until(lambda: text in self.log(daemon)[seen:], f"'{text}' in {daemon}.log")
        return self.log(daemon)[seen:]

    def policy(self, rules, log="decisions.jsonl", **files):
        """Puts these rules and files in force. A dict is a directory, and replaces what it held."""
        self.policy_version += 1
        rules = textwrap.indent(textwrap.dedent(rules), "    ")

        def edit():
            for name, content in files.items():
                self.write(name, content)
            self.write("steward.yaml",
                       f"policy: # {self.policy_version}\n  log: {log}\n  rules:\n{rules}")
        self.await_log("policy in force", edit)

    def decisions(self, name="decisions.jsonl"):
        path = self.etc / name
        whole_lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in whole_lines]

    def decision_on(self, job_name):
        def found():
            return [record for record in self.decisions()
                    if record["request"]["job"].get("name") == job_name]
        return until(found, f"a decision on {job_name}")[-1]

    def statistics(self):
        path = self.directory / "state" / "steward" / "policy-stats.json"
        until(path.exists)
        return json.loads(path.read_text())
