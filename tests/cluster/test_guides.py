"""Each guide's own commands and files work in a lab, and print what the guide shows.

A test sets up only what its guide takes for granted. guide.py has the conventions.
"""
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from billing import forge_run, sql, variable
from guide import GUIDE_YEAR, GUIDES, Command, File, Site, matches, present_month, steps_of
from job_records import GIB, OUT_OF_MEMORY, forge, forge_step, memory
from lab import ROOT, until
from users import MEASURING

RELEASED = ROOT / "tests/released-15ea94a"
HOUR = 3600
POSTDOC = 61002
BILLING = """\
policy:
  log: /var/log/slurm/steward-decisions.jsonl
  rules:
    - {use: require_gpu, when: {partition: gpu}}
    - {use: budget, quiet: true}
service:
  listen: 0.0.0.0:6840
  state: /var/lib/steward
billing:
  currency: EUR
  price: 0.01
"""
needs_root = pytest.mark.several_users


@pytest.fixture(autouse=True)
def noon():
    """Chooses a time zone in which it is noon, so that no day or month ends during a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", f"LAB{time.gmtime().tm_hour - 12:+}")
        time.tzset()
        yield
    time.tzset()


def day(month, number):
    """Nine o'clock on that day of the guides' year."""
    return int(time.mktime((*present_month(GUIDE_YEAR, month), number, 9, 0, 0, 0, 0, -1)))


def do(site, *commands, user="root", host="ctl"):
    for command in commands:
        status, output = site.enter(command, user, host)
        assert status == 0, f"{command}: {output}"


def save(site, path, text, host="ctl"):
    site.take(File([host], path, text, is_addition=False))


def start_billing(site, host="ctl", config=BILLING):
    save(site, "/etc/slurm/steward.yaml", config, host)
    do(site, "systemctl start stewardd", host=host)


def await_budget_limit(site):
    """Until the controller has balances. Slurm refuses this job in any case, for its feature."""
    until(lambda: "has left" in site.refuse("-t 9999-0 -c 8 -C nosuch"), "the balances")


def use_postgres(site):
    """Makes the lab's PostgreSQL the server that the guides name."""
    server = variable(site, "STEWARD_LAB_POSTGRES").split("/")[2].partition("@")[2]
    site.words["db.example.org"] = server
    site.words["sudo -u postgres"] = f"PGPORT={server.partition(':')[2]} sudo -u postgres"


@needs_root
def test_first_policy():
    def a_week_of_jobs():
        do(site, "sbatch -H -p cpu job.sh", "sbatch -H -p gpu --gpus=1 job.sh", user="student")
        do(site, "sbatch -H -p gpu -J assemble job.sh", user="postdoc")

    with Site("--accounting", "--nodes", "1") as site:
        site.follow("first-policy.md", before={"steward replay": a_week_of_jobs})


@needs_root
def test_changing_health_checks():
    with Site("--nodes", "10", config="policy: {}\nhealth: {file: nhc/nhc.conf}\n") as site:
        site.admin(f"mount -t tmpfs -o size=800G none {site.etc}/scratch")
        save(site, "/etc/nhc/nhc.conf", "* || check_fs_mount_rw -f /scratch\n* || check_munge\n")
        for node in "n1", "n2":
            do(site, "steward health", host=node)
        site.follow("changing-health-checks.md")


@needs_root
def test_allocations_and_invoices():
    with Site("--accounting", "--nodes", "1") as site:
        forge_run(site, 4101, day(3, 2), day(3, 2) + 100 * HOUR, cpus=512)
        forge_run(site, 4102, day(3, 9), day(3, 9) + 48 * HOUR, cpus=64, gpus=4, partition="gpu")
        forge_run(site, 4103, day(3, 9), day(3, 9) + 72 * HOUR, cpus=256, account="chemistry",
                  id_user=POSTDOC)
        site.follow("allocations-and-invoices.md",
                    before={"sbatch": lambda: await_budget_limit(site)})


@needs_root
def test_helpdesk():
    with Site("--accounting", "--nodes", "2", slurm_conf=MEASURING + "FirstJobId=4201\n") as site:
        do(site, "sacctmgr -i modify user helpdesk set adminlevel=none")
        start_billing(site, config=BILLING + "health: {file: /etc/nhc/nhc.conf}\n"
                      "fleet: {interval: 200ms}\nportal: {url: 'https://hpc.example.org/'}\n")
        forge(site, 10 * HOUR, 4101, day(3, 2), cpus=8, mebibytes=4096, timelimit=720,
              more=",5=8", job_name="assemble", state=OUT_OF_MEMORY)
        forge_step(site, 4101, state=OUT_OF_MEMORY, user_sec=76 * HOUR, **memory(4 * GIB))
        forge(site, 10 * HOUR, 4102, day(3, 3), cpus=8, mebibytes=65536, timelimit=720,
              more=",5=8", job_name="assemble")
        forge_step(site, 4102, user_sec=76 * HOUR, **memory(6 * GIB))
        do(site, "steward bill import --since 2027-03",
           "steward bill grant physics 5000 --from 2027-01 --until 2027-12 --reason 2027")
        do(site, "sbatch -H -t 60 job.sh", "sbatch -t 60 -d afterok:4201 job.sh",
           "! sbatch -p gpu -t 60 -J train job.sh", user="student")
        site.admin(f"mount -t tmpfs -o size=12G none {site.etc}/scratch")
        save(site, "/etc/nhc/nhc.conf", "* || check_fs_free /scratch 100G\n")
        do(site, "! steward health", host="n2")
        site.follow("helpdesk.md")


@needs_root
def test_failover():
    with Site("--accounting", "--postgres", "--nodes", "1", backup_config="policy: {}\n") as site:
        use_postgres(site)
        do(site, "sudo -u postgres dropdb steward", "sudo -u postgres dropuser steward")
        start_billing(site)
        do(site, "steward bill grant physics 5000 --reason 2027")
        await_budget_limit(site)
        site.follow("failover.md")


@needs_root
def test_several_clusters():
    with Site("--accounting", "--postgres", "--second-cluster", "--nodes", "1") as site:
        use_postgres(site)
        shutil.copy(site.directory / "etc/postgres.password", site.etc / "steward-db.password")
        start_billing(site, config=BILLING.replace("service:\n", """service:
  database: postgresql://steward@db.example.org/steward
  database_password_file: /etc/slurm/steward-db.password\n"""))
        start_billing(site, "ctl2")
        do(site, "steward bill grant physics 1000 --from 2027-01 --until 2027-12 --reason 2027",
           host="ctl2")
        forge_run(site, 4101, day(3, 2), day(3, 2) + 100 * HOUR, cpus=512)
        forge_run(site, 901, day(3, 9), day(3, 9) + 48 * HOUR, cpus=256)
        sql(site, "INSERT INTO lab2_job_table SELECT * FROM lab_job_table WHERE id_job = 901;"
                  "DELETE FROM lab_job_table WHERE id_job = 901")
        for host in "ctl", "ctl2":
            do(site, "steward bill import --since 2027-03", host=host)
        site.follow("several-clusters.md")


@needs_root
def test_upgrading():
    """The lab has only the new programs. They meet the files that the first release wrote."""
    def format_and_rows(path):
        with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
            return (database.execute("PRAGMA user_version").fetchone(),
                    [line for line in database.iterdump() if line.startswith("INSERT")])

    config = (RELEASED / "steward.yaml").read_text().replace("state: ledger",
                                                             "state: /var/lib/steward")
    with Site("--accounting", "--nodes", "1") as site:
        state = site.etc / "var-lab/steward"
        state.mkdir()
        for name in "ledger.db", "history.db":
            shutil.copyfile(RELEASED / name, state / name)
        shutil.copy(RELEASED / "interactive_partitions", site.etc)
        shutil.copy(RELEASED / "statement.csv", site.home)
        shutil.copy(RELEASED / "decisions.jsonl", site.directory / "log/steward-decisions.jsonl")
        site.words["--to 2027-03"] = ""  # The stored charges do not move with the guide's dates.
        site.write("nhc.conf", "* || check_munge\n")
        # The first release accepted a duration without a unit.
        site.await_log("in force", lambda: site.write(
            "steward.yaml", config.replace("interval: 5s", "interval: 5")))
        site.follow("upgrading.md")
        for name in "ledger.db", "history.db":
            assert format_and_rows(state / name) == format_and_rows(RELEASED / name)


@pytest.mark.parametrize("name", sorted(path.name for path in GUIDES.glob("*.md")))
def test_a_guide_has_commands_and_a_test(name):
    assert any(isinstance(step, Command) for step in steps_of(name))
    assert "test_" + name.removesuffix(".md").replace("-", "_") in globals()


def test_only_the_agreed_differences_are_ignored():
    shown = "Submitted batch job 12 at 2027-04-12T09:00:00\n...\ncost  1.50 EUR\n"
    output = "Submitted batch job 7 at 2031-01-01T23:59:59\nmore\ncost 1.50 EUR\n"
    assert matches(shown, output)
    for wrong in output.replace("1.50", "1.51"), output + "warning\n", "warning\n" + output, "":
        assert not matches(shown, wrong)
    assert not matches("", "error\n")
