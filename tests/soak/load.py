"""What is done to the site: requests, jobs, edits and restarts, all at once."""
import collections
import itertools
import os
import re
import time

from lab import until

CLIENTS = ("student", "postdoc", "student", "postdoc")

# Editions differ in what does not bear on client.cpp's verdicts.
POLICY = """\
policy:
  log: decisions.jsonl
  rules:
    - {{use: default, set: {{time: {minutes}}}}}
    - {{use: add_partitions, when: {{partition: express}}, partitions: [normal]}}
    - {{use: require_gpu, when: {{partition: gpu}}}}
    - {{use: limit, name: hour-{edition}, max: {{time: 60}}}}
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
local function judge(job)
  job.comment = "edition {edition}"
  return job.name == "forbidden" and slurm.ESLURM_ACCESS_DENIED or slurm.SUCCESS
end
slurm_job_submit, slurm_job_modify = judge, judge
"""
SCRIPTS = ('test "$TMPDIR" = "$STEWARD_SCRATCH" && mkdir -p "$TMPDIR/a/b" && sleep 1',
           # Slurm may refuse a step that meets a slurmd's restart.
           'srun grep -q n "$PBS_NODEFILE" || srun grep -q n "$PBS_NODEFILE"',
           'ln -s /etc "${STEWARD_SCRATCH:?}/link"; exit 3')


class Load:
    def __init__(self, lab, client, other_sections):
        self.lab, self.client, self.other_sections = lab, client, other_sections
        self.done = collections.Counter()
        self.jobs = {}
        lab.write("onboard_map", "physics = physics\nchemistry = chemistry\n")
        lab.await_log("policy in force", lambda: self.write_edition(0))

    def write_edition(self, edition):
        self.lab.write("caps", f"debug = 30\nunused{edition} = 5\n")
        self.lab.write("site.lua", LUA.format(edition=edition))
        self.lab.write("steward.yaml", POLICY.format(edition=edition, minutes=5 + edition % 20)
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

    def edit(self, is_over):
        """Good editions, and between them one file or another that is broken."""
        mistakes = itertools.cycle([None, ("steward.yaml", "policy: [oops"), None,
                                    ("site.lua", "function ("), None, ("caps", "no sign")])
        for edition, mistake in enumerate(mistakes, 1):
            if mistake:
                self.lab.write(*mistake)
            else:
                self.write_edition(edition)
            self.done["broken edits" if mistake else "good edits"] += 1
            if is_over.wait(1):
                return self.write_edition(0)

    def disturb(self, is_over, troubles, pause):
        for name, trouble in itertools.cycle(troubles):
            if is_over.wait(pause):
                return
            trouble()
            self.done[name] += 1


def timed(title):
    began = time.monotonic()
    return lambda: f"{title}, {time.monotonic() - began:.0f} s on {os.cpu_count()} cores"
