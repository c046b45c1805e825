"""Runs a large site with Steward's code under the sanitizers, while daemons are killed, disks fill
up, clocks jump and bad files are pushed. It fails on a crash, a leak or a race; on a wrong verdict,
drain or cancellation; on an overdraft; and on a lost charge, measurement or message."""
import argparse
import os
import random
import shutil
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import audit
import disruptions
import sanitizers
from configuration import Configuration
from lab import BUILD, Lab, public_directory
from large_site import SLURM_CONF, large_site
from load import Load
from run import Run


def whole_site(options, run):
    with large_site(options) as site:
        load = Load(site.lab, options.tools)
        site.start_simulated_agents()
        for each in site.stewardds:
            threading.Thread(target=run.attempt, args=[partial(each.supervise, run)],
                             daemon=True).start()
        run.say("the site is ready")
        run.at_once(options.minutes, [
            site.configuration.edit, *load.clients(pause=10), load.run_jobs,
            load.run_watched_jobs, partial(load.spend, site),
            *(partial(load.browse, site, user) for user in ("student", "postdoc", "helpdesk")),
            *(partial(disruptions.disrupt, each, options.seed, options.pause)
              for each in (disruptions.of_slurm(site, load), disruptions.of_stewardd(site),
                           disruptions.of_nodes(site)))])
        for check in audit.CHECKS:
            run.say(f"checking that {check.__name__.replace('_', ' ')}")
            run.attempt(partial(check, site, load, run))


def controller_alone(options, run):
    with Lab("--accounting", "--nodes", 1, slurm_conf=SLURM_CONF) as lab:
        run.at_once(options.minutes / 20, [
            Configuration(lab, {"steward.yaml": ""}).edit,
            *Load(lab, options.tools).clients(pause=0),
            partial(disruptions.disrupt, disruptions.of_controller(lab), options.seed, 3)])


def soak(options):
    directory = options.tools = options.logs = public_directory()
    directory.chmod(0o1777)
    for name in ("soak_client", "submit_client", "simulated_agents"):
        shutil.copy(options.build / "bin" / name, directory)
    for name, text in sanitizers.OPTIONS.items():
        os.environ[f"{name.upper()}_OPTIONS"] = f"{text}:log_path={directory}/report"
    # Without it, each mktime() replaces a text under a lock that the thread sanitizer cannot see.
    os.environ.setdefault("TZ", ":/etc/localtime")
    if options.inside == "site":
        # The leak check would hang in a process whose children go to another namespace.
        sanitizers.mount_over(BUILD / "bin/steward", options.build / "bin/steward")
        programs = ["slurmctld", "slurmd", "slurmstepd", "sbatch", "srun"]
        sanitizers.instrument(programs, "asan", directory)
    else:
        plugin = "lib/slurm/job_submit_steward.so"
        sanitizers.mount_over(BUILD / plugin, options.build / "thread" / plugin)
        sanitizers.instrument(["slurmctld"], "tsan", directory)
    run = Run()
    run.say(f"starting the {options.inside} with --seed {options.seed}; logs go to {directory}")
    run.attempt(partial(whole_site if options.inside == "site" else controller_alone, options, run))
    ours, slurm_count = sanitizers.reports_in(directory)
    print(*ours[:10], *(f"{count:8} {what}" for what, count in sorted(run.counts.items())),
          f"{len(run.failures)} failures; the sanitizers have {len(ours)} reports about Steward "
          f"and {slurm_count} about Slurm", sep="\n")
    return 1 if ours or run.failures else 0


def main():
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=int, default=60, help="of load (60)")
    parser.add_argument("--nodes", type=int, default=2000, help="of which four are real (2000)")
    parser.add_argument("--queued", type=int, default=50_000, help="held jobs (50000)")
    parser.add_argument("--pause", type=int, default=40,
                        help="mean seconds between two disruptions of the same part (40)")
    parser.add_argument("--seed", type=int, default=random.randrange(10_000),
                        help="for the order of the disruptions")
    parser.add_argument("--only", choices=("site", "controller"),
                        help="'controller' runs only slurmctld, under the thread sanitizer")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    parser.add_argument("--build", type=Path, default=BUILD, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return soak(options)
    if os.geteuid() != 0:
        parser.error("this needs root, for a lab with several users")
    builds = {"site": BUILD / "address", "controller": BUILD}
    return max(subprocess.run(
        ["unshare", "--mount", sys.executable, *sys.argv, "--inside", kind, "--build", BUILD],
        env=os.environ | {"STEWARD_BUILD": str(build),
                          "STEWARD_PATIENCE": os.environ.get("STEWARD_PATIENCE", "900")}).returncode
        for kind, build in builds.items() if options.only in (None, kind))


if __name__ == "__main__":
    sys.exit(main())
