"""Budgets where there is more than one slurmctld: a backup controller, and a federation."""
import shutil

import pytest

from billing import Background, Books, await_budget, spare_port
from lab import Lab, until

pytestmark = pytest.mark.several_users

# A CPU-minute costs 1.
PRICES = "currency: EUR\nprice: 60\n"
# As on another host, the backup controller cannot read stewardd's directory.
BACKUP = "policy: {rules: [{use: budget}]}\nservice: {state: /nonexistent}\n"


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--nodes", "1", backup_config=BACKUP) as started:
        # On Slurm 26.05 a backup cannot take over until the primary has once saved all its state.
        started.restart()
        yield started


@pytest.fixture
def books(lab):
    with Books(lab, rules="[{use: budget}]") as made:
        lab.await_log("policy in force", lambda: made.configure(PRICES))
        made.start().bill("grant physics 100 --reason test")
        await_budget(lab, 100)
        yield made
    lab.admin("scancel --state=pending")


def assert_left(lab, amount):
    assert "more than account" in lab.refuse(f"-t {amount + 1}")


@pytest.mark.version_sensitive
def test_balances_and_reservations_pass_to_the_backup_and_back(lab, books):
    books.daemon.stop("KILL")
    lab.submit("-t 40")
    until(lambda: list(lab.directory.glob("state/steward/budget/reserved-*.json")))
    until(lambda: any(b"wrap" in path.read_bytes()
                      for path in lab.directory.glob("state/job_state")), "Slurm to save the job")
    lab.take_over(crash=True)
    assert_left(lab, 60)
    lab.submit("-t 30")
    assert_left(lab, 30)
    lab.hand_back()
    assert_left(lab, 30)
    lab.submit("-t 30")
    assert_left(lab, 0)


def test_a_backup_in_charge_gets_new_balances_from_stewardd(lab, books):
    lab.take_over()
    try:
        assert_left(lab, 100)
        books.bill("grant physics 50 --reason 'during the outage'")
        until(lambda: lab.run("sbatch -H -t 150 --wrap true").returncode == 0)
    finally:
        lab.hand_back()
    assert_left(lab, 0)


def test_the_controller_remembers_a_ledger_whose_whole_directory_is_lost(lab, books):
    saved = lab.directory / "state/steward/budget/saved.json"
    until(lambda: saved.exists() and f"{books.state}/ledger.db" in saved.read_text())
    books.daemon.stop()
    shutil.rmtree(books.state)
    assert "shows that there was one" in lab.run("stewardd", user=None).stdout
    assert_left(lab, 100)


def test_a_job_that_waits_on_another_cluster_of_a_federation_is_not_counted(lab, books):
    (lab.directory / "sibling").mkdir()
    conf = (lab.directory / "etc/slurm.conf").read_text()
    own = {"ClusterName": "sibling", "SlurmctldPort": spare_port(lab),
           "StateSaveLocation": lab.directory / "sibling",
           "SlurmctldPidFile": lab.directory / "run/sibling.pid",
           "SlurmctldLogFile": lab.directory / "log/sibling.log"}
    unwanted = (*own, "AccountingStorageEnforce", "JobSubmitPlugins", "SlurmctldHost=backup")
    (lab.directory / "etc/sibling.conf").write_text("\n".join(
        [line for line in conf.splitlines() if not line.startswith(unwanted)]
        + [f"{key}={value}" for key, value in own.items()]))
    lab.admin("sacctmgr -i add cluster sibling features=far")
    with Background(lab, "sibling", "env", f"SLURM_CONF={lab.directory}/etc/sibling.conf",
                    "slurmctld", "-D") as sibling:
        sibling.await_log("Running as primary controller")
        lab.admin("sacctmgr -i add federation both clusters=lab,sibling")
        until(lambda: "Sibling:" in lab.admin("scontrol show federation"))
        away = lab.submit("-t 70 --cluster-constraint far")
        lab.submit("-t 20 --cluster-constraint '!far'")
        assert lab.admin(f"squeue -h --local -a -t all -o %T -j {away.id}").strip() == "REVOKED"
        await_budget(lab, 80)
        lab.admin("scancel --state=pending")
