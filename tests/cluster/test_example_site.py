"""Boots examples/site, changing only what is specific to its hosts."""
import re

import pytest

from billing import Background, await_state, sbatch
from lab import EXAMPLES, Lab, until

SITE = EXAMPLES / "site"
HOST_SPECIFIC = """ClusterName SlurmctldHost SlurmctldPort SlurmUser SlurmdUser AuthInfo PluginDir
    StateSaveLocation SlurmctldPidFile SlurmdPidFile SlurmdSpoolDir SlurmctldLogFile SlurmdLogFile
    SlurmdParameters MailProg HealthCheckProgram AccountingStorageHost AccountingStoragePort
    AccountingStoragePass DbdHost DbdAddr DbdPort PidFile LogFile ArchiveDir StorageHost
    StoragePort StoragePass ProctrackType TaskPlugin JobAcctGatherType CgroupPlugin""".split()


def install(lab, name):
    def lines(path, host_specific):
        return [line for line in path.read_text().splitlines(keepends=True)
                if (line.split("=")[0] in HOST_SPECIFIC) == host_specific]
    path = lab.directory / "etc" / name
    path.write_text("".join(lines(SITE / name, False) + lines(path, True)))


def name_the_nodes(lab):
    """The first is this machine, and there is no route to the others."""
    lists = re.findall(r"NodeName=(s\S+)", (SITE / "slurm.conf").read_text())
    first, *others = lab.admin(f"scontrol show hostnames {','.join(lists)}").split()
    with (lab.directory / "etc/hosts").open("a") as hosts:
        hosts.write(f"127.0.0.1 ctl {first}\n")
        hosts.writelines(f"192.0.2.{number} {name}\n" for number, name in enumerate(others, 1))
    return first


@pytest.mark.version_sensitive
@pytest.mark.several_users
def test_it_boots_and_runs_and_bills_a_job():
    with Lab("--nodes", 1, "--accounting", "--node-plugin") as lab:
        node = name_the_nodes(lab)
        for daemon in ("slurmd-n1", "slurmctld", "slurmdbd"):
            lab.control("stop", daemon)
        for name in ("slurm.conf", "slurmdbd.conf", "cgroup.conf"):
            install(lab, name)
        (lab.directory / "etc/gres.conf").unlink()
        plugstack = lab.directory / "etc/plugstack.conf"
        plugstack.write_text((SITE / "plugstack.conf").read_text().rstrip()
                             + plugstack.read_text().split(".so")[1])
        (lab.etc / "scratch").mkdir()
        lab.write("nhc.conf", "* || check_fs_free / 1\n")
        lab.write("steward.yaml", (SITE / "steward.yaml").read_text()
                  .replace("/scratch", f"{lab.etc}/scratch")
                  .replace("/var/log/slurm/", "")
                  .replace("service:\n", f"service:\n  state: {lab.etc}/ledger\n"))
        seen = len(lab.log())
        lab.control("start", "slurmdbd")
        lab.control("start", "slurmctld")

        with Background(lab, "slurmd", "slurmd", "-D", "-N", node), \
                Background(lab, "stewardd", "stewardd") as stewardd:
            stewardd.await_log("the ledger is following Slurm")
            until(lambda: lab.admin(f"sinfo -h -n {node} -p normal -o %T").strip() == "idle")
            job = lab.submit("-J align -p express -t 5")
            assert job["Partition"] == "express,normal"
            assert job["StdOut"].endswith(f"/align-{job.id}.out")

            number = sbatch(lab, f"-w {node} -o out", 'sleep 1; echo "$TMPDIR $PBS_QUEUE"')
            await_state(lab, number, "COMPLETED")
            assert lab.succeed("cat out") == f"{lab.etc}/scratch/{number} normal\n"
            until(lambda: "DKK" in lab.succeed(f"jobinfo {number}"), "the job's cost")
            assert '"status":"fault"' not in "".join(
                re.findall(r'{"check":"lines".*?}', lab.run("steward doctor --json").stdout))
        logs = lab.log()[seen:] + (lab.directory / "log/slurmdbd.log").read_text()
        assert not re.findall(r"(?i).*(?:defunct|obsolete|deprecated|unrecognized key).*", logs)
