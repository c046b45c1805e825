"""Runs users' commands in a shell in a lab, and keeps stdout and stderr apart."""
import json
import re
import subprocess

from lab import STEWARD, until

MEASURING = "JobAcctGatherType=jobacct_gather/linux\nJobAcctGatherFrequency=1\n"


class Shell:
    """A shell that starts in its own directory, which all users can write."""

    count = 0

    def __init__(self, lab, user="default", directory=None):
        Shell.count += 1
        self.lab, self.user = lab, lab.user if user == "default" else user
        self.directory = directory or lab.etc / f"work-{Shell.count}"
        self.directory.mkdir(exist_ok=True)
        self.directory.chmod(0o777)

    def of(self, user):
        return Shell(self.lab, user, self.directory)

    def command(self, line, *arguments):
        whose = ["--user", self.user] if self.user else []
        return [STEWARD, "lab", "run", "--dir", self.lab.directory, *whose, "--", "bash", "-c",
                f"cd {self.directory} || exit\n{line}", "-", *map(str, arguments)]

    def run(self, line, *arguments):
        return subprocess.run(self.command(line, *arguments), stdin=subprocess.DEVNULL,
                              capture_output=True, encoding="utf-8", errors="surrogateescape",
                              timeout=300)

    def __call__(self, line, *arguments):
        """Returns stdout. The command must succeed and print nothing on stderr."""
        result = self.run(line, *arguments)
        assert (result.returncode, result.stderr) == (0, ""), line
        return result.stdout

    def fails(self, status, line, *arguments):
        """Returns stderr. The command must exit with this status and print nothing on stdout."""
        result = self.run(line, *arguments)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        return result.stderr

    def on_terminal(self, line):
        return self('TERM=xterm script -qec "$1" /dev/null', line).replace("\r\n", "\n")

    def write(self, name, content, mode=0o644):
        path = self.directory / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)

    def read(self, name):
        return (self.directory / name).read_text()

    def qsub(self, options="", script="true"):
        return int(self(f'echo "$1" | qsub {options}', script))

    def sbatch(self, options="", script="true"):
        return int(self(f'sbatch --parsable {options} --wrap "$1"', script))

    def field(self, job, name):
        match = re.search(rf"(?:^|\s){name}=(\S*)", self(f"scontrol show job {job}"))
        return match and match[1]

    def await_state(self, job, *states):
        until(lambda: set(self(f"squeue -h -t all -o %T -j {job}").split()) == set(states),
              f"job {job} to be {states}")

    def json(self, arguments):
        return json.loads(self(f"jobinfo --json {arguments}"))

    def reports(self, arguments):
        """Returns a dictionary for each report. Values with the same label are joined."""
        found = []
        for text in self(f"jobinfo {arguments}").split("\n\n"):
            found.append(report := {})
            for line in text.splitlines():
                assert line[20:22] == ": ", line
                label = line[:20].rstrip()
                report[label] = "\n".join(filter(None, [report.get(label), line[22:]]))
        return found

    def report(self, job):
        [report] = self.reports(job)
        return report
