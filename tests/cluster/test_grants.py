"""Grants with dates, caps and files of grants, in a real controller."""
import time
from datetime import date, timedelta

import pytest

from billing import Books, await_budget, empty_queue, fetch, forge_run, new_database, sql
from lab import Lab, until

pytestmark = pytest.mark.several_users

# A CPU-hour costs 1.
PRICES = "currency: EUR\nprice: 1\n"


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--postgres", "--nodes", "1") as started:
        started.admin("sacctmgr -i add user postdoc account=physics")
        yield started


@pytest.fixture
def books(lab):
    with Books(lab, rules="[{use: budget}]") as made:
        lab.await_log("policy in force", lambda: made.configure(PRICES))
        yield made.start()
    empty_queue(lab)
    sql(lab, "DELETE FROM lab_job_table")


def day(offset):
    return date.today() + timedelta(days=offset)


def await_refusal(lab, options, text, user="student"):
    """The constraint makes Slurm refuse what Steward accepts."""
    until(lambda: text in lab.run(f"sbatch -A physics -C nosuch {options} --wrap true",
                                  user=user).stdout, text)


@pytest.mark.version_sensitive
def test_a_job_must_end_while_a_grant_is_valid(lab, books):
    books.bill(f"grant physics 1000 --until {day(3)} --reason x")
    beyond = f"more than account physics has left from {day(4)} on"
    await_refusal(lab, "-t 5-0", beyond)
    assert beyond in lab.refuse("-A physics -t 10 --begin now+5days")
    assert beyond in lab.run("steward explain --user student -- sbatch -A physics -t 5-0 "
                             "--wrap true", user=None).stdout
    lab.submit("-A physics -t 1-0")
    books.bill(f"grant physics 500 --from {day(4)} --until {day(400)} --reason x")
    until(lambda: lab.run("sbatch -H -A physics -t 5-0 --wrap true").returncode == 0)
    assert lab.admin("steward replay decisions.jsonl").startswith("0 of ")


def test_a_waiting_job_cannot_use_a_grant_that_has_expired(lab, books):
    books.bill(f"grant physics 1000 --until {day(3)} --reason x")
    await_refusal(lab, "-t 5-0", "more than account")
    job = lab.submit("-A physics -t 10")
    lab.admin(f"scontrol update job={job.id} StartTime=now+6days")
    until(lambda: lab.run(f"scontrol update job={job.id} StartTime=now+7days").returncode != 0)
    assert f"next run from {day(4)} on" in job.refuse_update("StartTime=now+7days")
    assert lab.run(f"scontrol release {job.id}").returncode != 0 and job["Priority"] == "0"
    lab.admin(f"scontrol release {job.id}")
    until(lambda: job["Reason"] == "JobHeldAdmin")
    assert "more than account physics has left" in job["AdminComment"]
    books.bill(f"grant physics 1 --from {day(4)} --reason x")
    until(lambda: job["Priority"] != "0")


def test_one_student_cannot_use_up_the_course(lab, books):
    books.bill("grant physics 1000 --reason x")
    assert "cap of 10.00 EUR for each user" in books.bill("grant physics 10 --user * --reason x")
    await_refusal(lab, "-t 11:00:00", "more than your cap in account physics has left")
    await_budget(lab, 1000)
    books.daemon.stop()
    output = lab.run("sh -c", "for _ in $(seq 20); do sbatch -H -A physics -t 3:00:00 --wrap true"
                     " & done; wait").stdout
    assert output.count("Submitted") == 3
    lab.submit("-A physics -t 9:00:00", user="postdoc")

    books.start()
    until(lambda: [(row["user"], row["available"]) for row in books.rows("balance", user="student")]
          == [("", 982), ("student", 1)])
    assert "\n  user postdoc " in books.bill("balance")
    assert "no user 'studnet'" in books.refuse("grant physics 5 --user studnet --reason x")
    books.bill("grant physics 50 --user student --reason x")
    until(lambda: lab.run("sbatch -H -A physics -t 40:00:00 --wrap true").returncode == 0)


def test_balances_are_metrics_if_the_site_reveals_costs(lab, books):
    forge_run(lab, 9001, int(time.time()) - 9000, int(time.time()) - 5400)
    books.bill(f"import --since {day(-1)}")
    books.bill(f"grant physics 100 --from {day(-1)} --reason x")
    config = (lab.etc / "steward.yaml").read_text()
    for reveal in "cost", "":
        books.daemon.stop()
        lab.write("steward.yaml", config + f"metrics: {{interval: 1s, reveal: [{reveal}]}}\n")
        books.start().bill("grant physics 0 --reason 'waits for the balances'")
        wanted = 'steward_account_available{account="physics",currency="EUR"} 96\n'
        until(lambda: (wanted if reveal else "steward_billing_trouble 0")
              in fetch(lab, books.port, "/metrics")[1])
    assert "steward_account_available{" not in fetch(lab, books.port, "/metrics")[1]


@pytest.mark.parametrize("is_postgres", [False, True])
def test_a_large_file_is_entered_whole_and_only_once(lab, is_postgres):
    rows = "".join(f"{account};2,5;{day(offset)};{day(offset)};Förderung\r\n"
                   for offset in range(1500) for account in ("physics", "chemistry"))
    good = "\ufeffAccount;Amount;From;Until;Reason\r\n" + rows
    with Books(lab, service=new_database(lab)[0] if is_postgres else "") as books:
        books.bill("new-ledger")
        books.start()
        lab.write("grants.csv", good + "phisics;1;;;x\r\nphysics;1.000;;;x\r\n")
        lines = books.refuse("grant --file grants.csv").splitlines()
        assert [line.split(": ")[0] for line in lines[1:]] == ["grants.csv:3002", "grants.csv:3003"]
        lab.write("grants.csv", good)
        assert "administrators" in books.refuse(f"grant --file {lab.etc}/grants.csv",
                                                user="student")
        assert "would enter 3000 grants" in books.bill("grant --file grants.csv --dry-run")
        assert books.rows("entries") == []
        assert "Entered 3000 grants" in books.bill("grant --file grants.csv")
        books.daemon.stop()
        assert "Entered 0 grants" in books.bill("grant --file grants.csv")
        entries = books.rows("entries")
        assert len(entries) == 3000
        assert [entries[0][key] for key in ("amount", "until", "reason")] == [
            2.5, str(day(0)), "Förderung"]
