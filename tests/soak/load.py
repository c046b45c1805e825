"""The load: concurrent requests, jobs, edits and restarts."""
import collections
import itertools
import os
import re
import time

from lab import until

CLIENTS = ("student", "postdoc", "student", "postdoc")

# The versions differ only in ways that do not affect client.cpp's verdicts.
POLICY = """\
policy:
  log: decisions.jsonl
  rules:
    - {{use: default, set: {{time: {minutes}}}}}
    - {{use: add_partitions, when: {{partition: express}}, partitions: [normal]}}
    - {{use: require_gpu, when: {{partition: gpu}}}}
    - {{use: limit, name: hour-{version}, max: {{time: 60}}}}
    - {{use: restrict_interactive, file: caps}}
    - {{use: gpu_features}}
    - {{use: enrich_comments}}
    - {{use: default_output}}
    - {{use: tpu, sizes: {{interactive: 2}}}}
    - {{use: auto_onboard, file: onboard_map}}
    - {{use: require_account, mode: shadow}}
    - {{use: deny, when: {{group: nogroup}}, message: No.}}
    - {{use: maintenance}}
    - {{use: lua, file: site.lua}}
    - {{use: budget, quiet: true}}
"""
LUA = """\
local function check(job)
  job.comment = "version {version}"
  return job.name == "forbidden" and slurm.ESLURM_ACCESS_DENIED or slurm.SUCCESS
end
slurm_job_submit, slurm_job_modify = check, check
"""
SCRIPTS = ('test "$TMPDIR" = "$STEWARD_SCRATCH" && mkdir -p "$TMPDIR/a/b" && sleep 1',
           # Slurm may refuse a step while a slurmd restarts.
           'srun grep -q n "$PBS_NODEFILE" || srun grep -q n "$PBS_NODEFILE"',
           'ln -s /etc "${STEWARD_SCRATCH:?}/link"; exit 3')


class Load:
    def __init__(self, lab, client, other_sections):
        self.lab, self.client, self.other_sections = lab, client, other_sections
        self.done = collections.Counter()
        self.jobs = {}
        lab.write("onboard_map", "physics = physics\nchemistry = chemistry\n")
        lab.await_log("policy in force", lambda: self.write_version(0))

    def write_version(self, version):
        self.lab.write("caps", f"debug = 30\nunused{version} = 5\n")
        self.lab.write("site.lua", LUA.format(version=version))
        self.lab.write("steward.yaml", POLICY.format(version=version, minutes=5 + version % 20)
                       + self.other_sections)

    def send_requests(self, user, count):
        for sent in range(0, count, 1000):
            output = self.lab.succeed(f"{self.client} {min(count - sent, 1000)}", user=user)
            self.done["verdicts checked"] += int(re.search(r"checked (\d+)", output)[1])

    def run_jobs(self, count):
        def submit(number):
            result = self.lab.run(
                f"sbatch -o %j.out -J real -N{1 + number % 2} --wrap", SCRIPTS[number % 3],
                user=CLIENTS[number % 2])
            return re.search(r"Submitted batch job (\d+)", result.stdout)
        for number in range(count):
            job = int(until(lambda: submit(number), "sbatch")[1])
            self.jobs[job] = "FAILED" if number % 3 == 2 else "COMPLETED"
            self.done["jobs run"] += 1

    def edit(self, finished):
        """Alternates between a valid version and a broken file."""
        mistakes = itertools.cycle([None, ("steward.yaml", "policy: [oops"), None,
                                    ("site.lua", "function ("), None, ("caps", "no sign")])
        for version, mistake in enumerate(mistakes, 1):
            if mistake:
                self.lab.write(*mistake)
            else:
                self.write_version(version)
            self.done["broken edits" if mistake else "good edits"] += 1
            if finished.wait(1):
                return self.write_version(0)

    def disrupt(self, finished, disruptions, pause):
        for name, disruption in itertools.cycle(disruptions):
            if finished.wait(pause):
                return
            disruption()
            self.done[name] += 1


def timed(title):
    began = time.monotonic()
    return lambda: f"{title}, {time.monotonic() - began:.0f} s on {os.cpu_count()} cores"
