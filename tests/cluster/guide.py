"""Follows a guide of the manual in a lab, as its reader would at a real site.

A `console` block has commands, each with a prompt such as `root@ctl# ` or `student@login$ `, and
their output. A command must exit with 0, unless its line ends in `# exits with N`. In the output,
`...` stands for any text; spacing, days, times and the ids of new jobs are not compared.

A `yaml`, `nhc` or `csv` block is a file. Its first line is `# PATH` or `# Add to PATH`, which may
end in `on HOST and HOST`. Other blocks, such as `sh`, are not run.
"""
import re
import time
from dataclasses import dataclass
from pathlib import Path

from billing import Background
from lab import ROOT, TIMEOUT, Lab, until

GUIDES = ROOT / "docs/guides"
# The guides are written in this month. Their dates are moved so that it is the present month.
GUIDE_YEAR, GUIDE_MONTH = 2027, 4
# These commands change nothing, so they are repeated until they show what the guide shows.
READ_ONLY = re.compile(r"grep|journalctl|jobinfo|sinfo|scontrol ping"
                       r"|steward (why|replay|doctor|fleet n)"
                       r"|steward bill (status|balance|jobs|entries|reconcile|--)")
NOT_COMPARED = re.compile(r"\d{4}-\d\d(-\d\d)?([T ]\d\d:\d\d(:[\d.]+)?([+-]\d\d:\d\d)?)?"
                          r"|(?<=batch job )\d+|[\d.]+ [nµm]?s\b")
STAND_INS = r"""
journalctl() { cat "$JOURNAL"; }
scp() { cp "$1" "${2#*:}"; }
sudo() { PGUSER=$2 PGHOST=$STEWARD_LAB/postgres setsid --wait "${@:3}"; }
exec <<<$'secret\nsecret'  # What the reader types when a command asks for a password.
"""


@dataclass
class Command:
    user: str
    host: str
    text: str
    status: int
    output: str


@dataclass
class File:
    hosts: list
    path: str
    text: str
    is_addition: bool


def steps_of(name):
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", (GUIDES / name).read_text()):
        if language == "console":
            before, *parts = re.split(r"(?m)^(\w+)@(\w+)[#$] ((?:.*\\\n)*.*)\n", block)
            assert not before, f"{name}: no prompt in {before}"
            for user, host, text, output in zip(*[iter(parts)] * 4):
                status = re.search(r"# exits with (\d+)$", text)
                yield Command(user, host, text, int(status[1]) if status else 0, output)
        elif language in ("yaml", "nhc", "csv"):
            first = re.match(r"# (Add to )?(\S+)(?: on (.*))?\n", block)
            assert first, f"{name}: no path in the first line of {block}"
            yield File((first[3] or "ctl").split(" and "), first[2], block, bool(first[1]))


def present_month(year, month):
    """The year and the month that stand for this month of a guide."""
    now = time.localtime()
    months = (now.tm_year + year - GUIDE_YEAR) * 12 + now.tm_mon + month - GUIDE_MONTH - 1
    return months // 12, months % 12 + 1


def matches(shown, output):
    def plain(text):
        return " ".join(NOT_COMPARED.sub("*", text).split())
    pattern = ".*".join(re.escape(part.strip()) for part in plain(shown).split("..."))
    return re.fullmatch(pattern, plain(output))


@dataclass
class Host:
    """A controller's host. All other hosts of a guide share the files of `ctl`."""
    name: str
    controller: str
    config: Path
    slurm_conf: Path
    address: str
    stewardd: Background = None


class Site(Lab):
    """A lab with the host names, paths and services that the guides use."""

    def __init__(self, *options, **settings):
        super().__init__(*options, **settings)
        until(lambda: "policy in force" in self.log(), "the first policy")
        etc = self.directory / "etc"
        self.hosts = {
            "ctl": Host("lab", "slurmctld", self.etc / "steward.yaml", etc / "slurm.conf",
                        "127.0.0.1"),
            "backup": Host("backup", "slurmctld-backup", self.etc / "backup.yaml",
                           etc / "slurm.conf", "127.0.0.2"),
            "ctl2": Host("lab2", "slurmctld-lab2", etc / "lab2/steward.yaml",
                         etc / "lab2/slurm.conf", "127.0.0.2")}
        self.home = self.etc / "root"
        for directory in "root", "nhc", "scratch", "var-lab":
            (self.etc / directory).mkdir()
        # Only the lab's own mount namespace sees this.
        self.admin(f"mount --bind {self.etc}/var-lab /var/lib")
        for user in "student", "postdoc":
            (self.directory / "home" / user / "job.sh").write_text("#!/bin/sh\nexec sleep 1h\n")
        # On the left is what a guide says, and on the right what the lab has.
        self.words = {"ctl": "lab", "alpha": "lab", "beta": "lab2",
                      "-o slurm": "-o root", "/var/log/slurm": f"{self.directory}/log",
                      "/etc/nhc": f"{self.etc}/nhc", "/scratch": f"{self.etc}/scratch",
                      "/root": str(self.home)}

    def __exit__(self, *error):
        for host in self.hosts.values():
            if host.stewardd:
                host.stewardd.stop("KILL")
                print(host.stewardd.log())
        super().__exit__(*error)

    def host(self, name):
        return self.hosts.get(name, self.hosts["ctl"])

    def translate(self, text, host):
        """Replaces a real site's paths, names and months with those of the lab."""
        words = {"/etc/slurm/steward.yaml": str(host.config), "/etc/slurm": str(self.etc),
                 "/var/log/slurm/slurmctld.log": f"{self.directory}/log/{host.controller}.log",
                 "0.0.0.0": host.address} | self.words
        if host.name != "lab":
            words["/var/lib/steward"] = f"{self.etc}/var-{host.name}"
        text = re.sub(rf"(?<![\w/])({'|'.join(map(re.escape, words))})\b",
                      lambda word: words[word[0]], text)
        text = re.sub(r"(?m)^billing:\n", "billing:\n  interval: 200ms\n", text)  # For speed.
        return re.sub(r"\b(20\d\d)-(\d\d)\b",
                      lambda date: "%d-%02d" % present_month(int(date[1]), int(date[2])), text)

    def follow(self, name, before=None):
        """`before` maps the start of a command to a function that is called before it."""
        before = dict(before or {})
        for step in steps_of(name):
            for start in [start for start in before if step.text.startswith(start)]:
                before.pop(start)()
            self.take(step)
        assert not before, f"{name} has no such command"

    def take(self, step):
        """Like a reader, it gives the controller time to notice a changed steward.yaml."""
        config = self.hosts["ctl"].config
        old, seen = config.read_text(), len(self.log())
        if isinstance(step, File):
            self.save(step)
        else:
            self.check(step)
        if config.read_text() != old:
            until(lambda: "in force" in self.log()[seen:], "the controller to read steward.yaml")

    def save(self, file):
        for host in map(self.host, file.hosts):
            path = self.home / self.translate(file.path, host)
            old = path.read_text() if file.is_addition else ""
            new = file.text.partition("\n")[2] if file.is_addition else file.text
            self.write(path, old + self.translate(new, host))

    def check(self, command):
        shown = self.translate(command.output, self.host(command.host))
        deadline = time.monotonic() + (TIMEOUT if READ_ONLY.match(command.text) else 0)
        while True:
            status, output = self.enter(command.text, command.user, command.host)
            if status == command.status and matches(shown, output):
                return
            assert time.monotonic() < deadline, (
                f"{command.user}@{command.host}: {command.text}\n"
                f"The guide has status {command.status} and:\n{shown}\n"
                f"The lab gave status {status} and:\n{output}")
            time.sleep(0.1)

    def enter(self, text, user="root", host_name="ctl"):
        """Runs a command line of a guide, and returns its status and output."""
        host = self.host(host_name)
        if unit := re.match(r"systemctl (start|stop|restart|enable --now) (\S+)$", text):
            self.systemctl(host, *unit.groups())
            return 0, ""
        home = self.home if user == "root" else "~"
        result = self.run("env", f"SLURMD_NODENAME={host_name}", *self.on_host(host), "bash", "-c",
                          f"{STAND_INS}\ncd {home}\n{self.translate(text, host)}", user=user)
        return result.returncode, result.stdout

    def on_host(self, host):
        """The arguments for `env` that make a command run as on that host."""
        words = [f"SLURM_CONF={host.slurm_conf}", f"STEWARD_CONF={host.config}",
                 f"JOURNAL={self.etc}/stewardd-{host.name}.out"]
        if host.name == "backup":
            words += ["unshare", "--uts", "sh", "-c", 'hostname backup && exec "$@"', "-"]
        return words

    def systemctl(self, host, verb, unit):
        if unit == "slurmctld":
            return self.control(verb, host.controller)
        assert unit == "stewardd", f"the lab has no unit {unit}"
        if verb in ("stop", "restart") and host.stewardd:
            host.stewardd.stop()
        if verb != "stop":
            host.stewardd = daemon = Background(self, f"stewardd-{host.name}", "env",
                                                *self.on_host(host), "stewardd")
            until(lambda: re.search("following Slurm|standing by", daemon.log())
                  or daemon.process.poll() is not None, "stewardd to start")
            assert daemon.process.poll() is None, daemon.log()
