"""A QEMU guest with a real resctrl file system, and a lab inside it."""
import json
import os
import re
import select
import shlex
import shutil
import subprocess
import textwrap

import pytest

from lab import BUILD, TIMEOUT, ROOT, STEWARD, Lab, public_directory, until

KERNEL = os.environ.get("STEWARD_KERNEL", "")
INTEL, AMD = "Nehalem", "EPYC,topoext=on"
RESCTRL = "/sys/fs/resctrl"
MOUNT = f"mount -t resctrl resctrl {RESCTRL}"

needs_guest = pytest.mark.skipif(
    not KERNEL, reason="there is no guest kernel; `./dev test resctrl` builds one")


def slurms_file(cpu_only="MB:0=30;1=30", one="MB:0=35;1=35", two="MB:0=70;1=70", more=""):
    """The schemata of cpu_only begin on line 4."""
    groups = {"cpu_only": cpu_only, "gpu_one_per_socket": one, "gpu_two_per_socket": two}
    return "groups:\n" + "".join(
        f"  - name: {name}\n    schemata: |\n{textwrap.indent(schemata, ' ' * 6)}\n"
        for name, schemata in groups.items()) + more


class Guest:
    """Two sockets of four cores. The host and the guest can both write in `share`."""

    def __init__(self, cpu=INTEL, kernel_arguments=""):
        self.share, self.count = public_directory(), 0
        self.qemu = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-m", "1536",
             "-accel", "tcg,thread=single",  # Eight threads would crowd out the other tests.
             "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none",
             "-cpu", cpu, "-smp", "sockets=2,cores=4,threads=1",
             "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,"
                        "multidevs=remap",
             "-virtfs", f"local,path={self.share},mount_tag=share,security_model=none",
             "-serial", f"file:{self.share}/console", "-serial", "stdio", "-kernel", KERNEL,
             "-append", f"console=ttyS0 quiet panic=-1 {kernel_arguments} root=host rootfstype=9p "
                        "ro rootflags=trans=virtio,version=9p2000.L,msize=512000,cache=loose "
                        f"init={ROOT}/tests/guest/init -- {self.share}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert self._answer() == "ready"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.qemu.kill()
        self.qemu.communicate()
        shutil.rmtree(self.share)

    def _answer(self):
        is_there = select.select([self.qemu.stdout], [], [], 5 * TIMEOUT)[0]
        line = self.qemu.stdout.readline() if is_there else ""
        assert line, self._failure_report()
        return line.strip()

    def _failure_report(self):
        self.qemu.kill()
        status = self.qemu.wait()
        return (f"the guest does not answer; QEMU's status is {status}\n{self.qemu.stderr.read()}"
                + (self.share / "console").read_text()[-3000:])

    def run(self, script):
        self.count += 1
        (self.share / f"{self.count}.sh").write_text(
            f"cd {self.share}; PATH={BUILD}/bin:$PATH\n{textwrap.dedent(script)}")
        print(self.count, file=self.qemu.stdin, flush=True)
        status = int(self._answer())
        output = (self.share / f"{self.count}.out").read_text(errors="replace")
        return subprocess.CompletedProcess(script, status, output)

    def succeed(self, script):
        result = self.run("set -e\n" + textwrap.dedent(script))
        assert result.returncode == 0, result.stdout
        return result.stdout


def read_groups(shell):
    """{name: schemata on one line} for every group except the root."""
    groups = {}
    for name, line in re.findall(r"(.*)/schemata:(.*)",
                                 shell(f"cd {RESCTRL}; grep -sH . */schemata || true")):
        groups[name] = f"{groups.get(name, '')} {line.replace(' ', '')}".strip()
    return groups


class GuestLab(Lab):
    """A lab that ends with its guest. Its nodes share the guest's resctrl file system."""

    def __init__(self, guest, *options, files, **more):
        self.guest, self.files = guest, files
        super().__init__("--node-plugin", *options, parent=guest.share, **more)
        self.user = "student"

    def steward(self, command, *arguments, **_):
        if command == "up":
            for name, content in self.files.items():
                self.write(name, content)
            self.guest.succeed(f"mount --mkdir -t tmpfs -o mode=755 none {self.directory}")
            arguments = arguments[2:]  # Drops --owner, which names a process of the host.
        words = [STEWARD, "lab", command, "--dir", self.directory, *arguments]
        return self.guest.run(f"cd {self.etc}; exec {shlex.join(map(str, words))}")

    def root(self, script):
        return self.succeed("bash -ec", textwrap.dedent(script), user=None)

    def log(self, daemon="slurmctld"):
        return self.guest.succeed(f"cat {self.directory}/log/{daemon}.log")

    def await_slurmd(self, pattern, node="n1"):
        return until(lambda: re.search(pattern, self.log(f"slurmd-{node}")), f"'{pattern}'")

    def groups(self):
        return read_groups(self.root)

    def status(self):
        return json.loads(self.admin("steward resctrl status --json"))

    def group_of(self, options, **more):
        """The group in which a step with these options runs."""
        shown = self.succeed(f"srun -Q {options} cat /proc/self/cpu_resctrl_groups", **more)
        return re.search("res:(.*)", shown)[1]

    def hold_nodes(self, options):
        """Returns the id of a job that has been through its prolog, and has no step of its own."""
        job_id = re.search(r"allocation (\d+)", self.succeed(f"salloc --no-shell {options}"))[1]
        until(lambda: any(job["job_id"] == int(job_id) for job in self.status()["jobs"]))
        return job_id

    def end_jobs(self):
        self.admin("scancel --user student")
        until(lambda: not self.admin("squeue -h"), "an empty queue")
