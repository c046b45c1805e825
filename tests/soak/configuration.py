"""The site's steward.yaml and the files that it names, and an administrator who edits them."""
import itertools

# The versions differ only in ways that do not affect client.cpp's verdicts.
POLICY = """\
policy:
  log: logs/decisions.jsonl
  rules:
    - {{use: default, set: {{time: {minutes}}}}}
    - {{use: add_partitions, when: {{partition: express}}, partitions: [normal]}}
    - {{use: require_gpu, when: {{partition: gpu}}}}
    - {{use: limit, name: hour-{version}, max: {{time: 60}}}}
    - {{use: limit_user, max: {{jobs: 900000}}}}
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
    - {{use: advise}}
    - {{use: budget, quiet: true}}
"""
LUA = """\
local function check(job)
  job.comment = "version {version}"
  return job.name == "forbidden" and slurm.ESLURM_ACCESS_DENIED or slurm.SUCCESS
end
slurm_job_submit, slurm_job_modify = check, check
"""
MISTAKES = [("steward.yaml", "policy: [oops"), ("site.lua", "function ("), ("caps", "no sign"),
            ("steward.yaml", ""), ("second.yaml", "billing: {price: free}\n")]


class Configuration:
    def __init__(self, lab, sections):
        """`sections` has the text after the policy, for each file that is a steward.yaml."""
        self.lab, self.sections = lab, sections
        (lab.etc / "logs").mkdir(exist_ok=True)
        lab.write("onboard_map", "physics = physics\nchemistry = chemistry\n")
        lab.await_log("policy in force", self.write_version)

    def write_version(self, version=0):
        self.lab.write("caps", f"debug = 30\nunused{version} = 5\n")
        self.lab.write("site.lua", LUA.format(version=version))
        for name, text in self.sections.items():
            self.lab.write(name, POLICY.format(version=version, minutes=5 + version % 20) + text)

    def edit(self, run):
        """Alternates between a valid version and a broken file."""
        for version, mistake in enumerate(itertools.cycle(MISTAKES), 1):
            self.lab.write(*mistake)
            run.count("edits with a mistake")
            run.pause(1)
            self.write_version(version)
            run.count("valid edits")
            if run.pause(3):
                return
