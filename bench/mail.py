"""Counts what job mail costs slurmdbd, beside slurm-mail."""
from __future__ import annotations

import re
import shlex
import sys
import time
from pathlib import Path

from billing import state_on_disk, stewardd
from controller import Controller
from node import milliseconds

SUBJECT = "Slurm Job_id=1 Name=x Began"


def queries(lab: Controller) -> int:
    """The controller's own records are not among these."""
    statistics = lab.run("sacctmgr", "show", "stats")
    return sum(int(count) for count in re.findall(r"DBD_GET_(?!STATS).*count:(\d+)", statistics))


def mails(lab: Controller) -> int:
    return len(list((lab.lab / "mail/new").iterdir()))


def slurm_mail(lab: Controller, checkout: Path) -> list[str]:
    """The start of a command, which takes the name of one of slurm-mail's two programs."""
    conf = (checkout / "etc/slurm-mail/slurm-mail.conf").read_text()
    port = lab.run("printenv", "STEWARD_LAB_SMTP").strip().rpartition(":")[2]
    (lab.etc / "spool").mkdir()
    for key, value in {"spoolDir": lab.etc / "spool", "logFile": lab.etc / "slurm-mail.log",
                       "smtpServer": "127.0.0.1", "smtpPort": port}.items():
        conf = re.sub(f"(?m)^{key} = .*", f"{key} = {value}", conf)
    (lab.etc / "slurm-mail.conf").write_text(conf)
    return ["env", f"PYTHONPATH={checkout}/src", f"SLURMMAIL_CONF_DIR={checkout}/etc/slurm-mail",
            f"SLURMMAIL_CONF_FILE={lab.etc}/slurm-mail.conf", sys.executable, "-c",
            "import sys, slurmmail.cli; getattr(slurmmail.cli, sys.argv.pop(1))()"]


def job_mail(checkout: Path | None, jobs: int) -> None:
    print(f"Queries to slurmdbd for the mail of {jobs} jobs that really run")
    with Controller("--accounting", "--mail", conf="DefMemPerCPU=100\n") as lab, state_on_disk(lab):
        url = lab.run("printenv", "STEWARD_LAB_SMTP").strip()
        lab.config.write_text(
            lab.config.read_text() + "policy: {}\nnotify: {destinations: "
            f"{{mail: {{type: mail, url: '{url}', from: hpc, topics: job}}}}}}\n")
        peer = slurm_mail(lab, checkout) if checkout else []
        if peer:
            program = lab.lab / "etc/mail-program"
            program.write_text(program.read_text().replace(
                "\nexec", f'\n{shlex.join(peer)} spool_mail_main "$@"\nexec'))

        with stewardd(lab):
            before, began = queries(lab), time.monotonic()
            lab.run("sh", "-ec", f"for _ in $(seq {jobs}); do "
                    "sbatch -Q -o /dev/null --mail-type=END --wrap true; done")
            while mails(lab) < jobs:
                time.sleep(1)
            ours = queries(lab) - before
        print(f"  {ours} by all of stewardd, billing included, in {time.monotonic() - began:.0f} s")
        call = ["env", "SLURM_JOB_MAIL_TYPE=Began", "steward-mail", "-s", SUBJECT, "root"]
        print(f"  steward-mail returns after {milliseconds(lab, 21, call)[0]:.1f} ms", flush=True)
        if peer:
            before = queries(lab)
            lab.run(*peer, "send_mail_main")
            assert mails(lab) == 2 * jobs
            theirs = queries(lab) - before
            [taken] = milliseconds(lab, 21, [*peer, "spool_mail_main", "-s", SUBJECT, "root"])
            print(f"  {theirs} by slurm-mail, whose MailProg returns after {taken:.1f} ms; "
                  f"stewardd makes {ours / theirs:.1%} as many")
