"""Acting on waste, and jobinfo's use of what stewardd has recorded."""
import contextlib
import json
import sqlite3
import time

import pytest

from billing import Background, await_running_for, await_state, forge_run, new_database, sql
from lab import until
from mail import Mailbox, fields_of, lab_mail, notify_section, text_of
from usage import Site, cgroup_lab, needs_cgroups, shifted_clock

pytestmark = needs_cgroups

ACTION = "actions: [{idle: cpus, warn_after: 3s, cancel_after: 6s, except: {name: spared}}]"


@pytest.fixture(scope="module")
def lab():
    with cgroup_lab("--mail", "--postgres") as started:
        yield started


@pytest.fixture
def inbox(lab):
    return Mailbox(lab.directory / "mail")


def mailing_site(lab, usage, **options):
    return Site(lab, usage, more=notify_section(mail=lab_mail(lab, "waste", "job")), **options)


def state_of(lab, job):
    return lab.admin(f"squeue -h -t all -o %T -j {job}").strip()


@pytest.mark.version_sensitive
def test_an_idle_job_is_warned_and_then_cancelled_and_no_other_is(lab, inbox):
    with mailing_site(lab, ACTION) as site:
        # The last task has the id of the whole array.
        array = site.submit("-a 1-2", "[ $SLURM_ARRAY_TASK_ID = 2 ] && sleep 600; "
                                      "while :; do load cpu 0.03 sleep 0.1; done")
        spared = site.submit("-J spared", "sleep 600")
        warning = inbox.await_one(f"Job {array}_2 is not using its CPUs")
        assert warning["To"] == "student@example.org" and "will be cancelled at" in text_of(warning)
        inbox.await_one(f"Job {array}_2 is cancelled")
        await_state(lab, f"{array}_2", "CANCELLED")
        assert state_of(lab, f"{array}_1") == state_of(lab, spared) == "RUNNING"
        assert len(inbox.all()) == 2


def test_no_job_is_cancelled_until_its_warning_is_delivered(lab, inbox):
    with mailing_site(lab, ACTION) as site:
        lab.control("stop", "smtp")
        try:
            job = site.submit("", "sleep 600")
            site.books.daemon.await_log(f"will warn about job {job}")
            site.books.daemon.stop("KILL")
            site.books.start()
            site.measured(job, lambda info: info["measurement"]["seconds"] > 20)
            assert state_of(lab, job) == "RUNNING"
        finally:
            lab.control("start", "smtp")
        await_state(lab, job, "CANCELLED")
        inbox.await_one(f"Job {job} is not using")


def test_the_next_leader_cancels_without_a_second_warning_whatever_its_clock_says(lab, inbox):
    action = "actions: [{idle: cpus, warn_after: 3s, cancel_after: 15s}]"
    with mailing_site(lab, action, service=new_database(lab)[0],
                      env=shifted_clock(lab, 3600)) as site:
        job = site.submit("", "sleep 600")
        inbox.await_one(f"Job {job} is not using")
        # By then, the first leader has recorded when the warning was delivered.
        site.measured(job, lambda info: info["measurement"]["seconds"] > 7)
        site.books.daemon.stop()
        assert state_of(lab, job) == "RUNNING"
        lab.write("second.yaml", (lab.etc / "steward.yaml").read_text()
                  .replace(str(site.books.state), f"{site.books.state}-second"))
        site.books.daemon = Background(lab, "second", "stewardd", "--config", "second.yaml")
        await_state(lab, job, "CANCELLED")
        inbox.await_one(f"Job {job} is cancelled")
        assert len(inbox.all()) == 2


def test_the_weekly_summary_goes_once_to_who_wasted_much(lab, inbox, monkeypatch):
    if time.localtime().tm_wday == 0 and time.localtime().tm_hour < 9:
        monkeypatch.setenv("TZ", "EAST-12")
    with mailing_site(lab, "") as site:
        for user in "student", "postdoc":
            site.recorded(site.submit("-J lazy", "sleep 1", user=user))
        site.books.daemon.stop()
        with contextlib.closing(sqlite3.connect(site.books.state / "usage.db")) as database:
            for table in "usage_waste", "usage_daily_waste":
                database.executescript(f"""
                    UPDATE {table} SET "end" = "end" - 7 * 86400;
                    UPDATE {table} SET cpu_seconds = 720000, unused_cpu_seconds = 540000
                    WHERE "user" = 'student'""")
        site.books.more = site.books.more.replace("usage:", "usage:\n  weekly_summary: 5")
        site.books.configure()
        site.books.start()
        [summary] = until(inbox.all)
        assert summary["To"] == "student@example.org" and "150" in text_of(summary)
        site.books.daemon.stop()
        site.books.start()
        inbox.await_one(f"Job {site.submit('--mail-type=END', 'true')} ended")
        assert len(inbox.all()) == 2


def test_a_job_with_a_silent_node_or_a_suspended_one_is_left_alone(lab, inbox):
    with mailing_site(lab, "", nodes=["n1"]) as site:
        half_known = site.submit("-N 2", "sleep 600")
        suspended = site.submit("-w n1", "sleep 600")
        await_running_for(lab, suspended, 1)
        lab.admin(f"scontrol suspend {suspended}")
        site.reconfigure(ACTION)
        await_state(lab, site.submit("-w n1", "sleep 600"), "CANCELLED")
        assert (state_of(lab, half_known), state_of(lab, suspended)) == ("RUNNING", "SUSPENDED")
        assert not inbox.all(f"Job {half_known} ") and not inbox.all(f"Job {suspended} ")
        lab.admin(f"scancel {suspended}")


def test_replay_shows_what_a_setting_would_have_cancelled_and_saved(lab):
    with Site(lab) as site:
        idle = site.submit("-c 2", "sleep 600")
        pausing = site.submit("", "load sleep 9 cpu 1")
        spared = site.submit("-J spared", "sleep 12")
        await_running_for(lab, idle, 12)
        lab.admin(f"scancel {idle}")
        seconds = [site.recorded(job) for job in (spared, pausing, idle)][-1]["elapsed_seconds"]
        lab.write("proposal.yaml", f"usage:\n  interval: 500ms\n  {ACTION}\n")
        rows = {row["job"]: row for row in site.usage(f"replay --config {lab.etc}/proposal.yaml")}
        assert {job: row["worked_later"] for job, row in rows.items()} == {
            str(idle): "no", str(pausing): "yes"}
        assert 2 * (seconds - 9) <= rows[str(idle)]["saved"] <= 2 * (seconds - 6)
        assert site.usage(f"replay --config {lab.etc}/proposal.yaml", user="postdoc") == []


def test_check_finds_a_misspelt_exemption(lab):
    lab.write("typo.yaml", "usage:\n  actions:\n"
              "  - {idle: gpus, warn_after: 1h, mode: shadow, except: {partition: debgu}}\n")
    assert "did you mean 'debug'?" in lab.admin(f"steward check --config {lab.etc}/typo.yaml")


def test_the_job_mail_has_the_agents_figures(lab, inbox):
    with mailing_site(lab, "") as site:
        job = site.submit("--mail-type=END", "load cpu 1")
        assert fields_of(text_of(inbox.await_one(f"Job {job} ended")))[
            "Measured by"] == "steward-agent"


def test_advise_tells_the_submitter_what_to_ask_for(lab):
    with Site(lab, interval="200ms", rules="[{use: advise}]") as site:
        for job in [site.submit("-J align --mem=2G", "load memory 150") for _ in range(3)]:
            site.recorded(job)
        shown = until(lambda: "Your last" in (
            output := lab.submit("-J align --mem=6G -t 5:00:00").output) and output)
        assert "Your last 3 jobs named 'align' used at most 15" in shown
        assert "Try --mem=200M." in shown and "Try --time=0:10:00." in shown
        assert "Your last" not in lab.submit("-J align --mem=300M -t 10").output
        assert "Your last" not in lab.submit("-J align --mem=6G", user="postdoc").output
        [logged] = until(lambda: [each for each in lab.decisions()
                                  if "recent_use" in each["context"]][:1])
        assert logged["context"]["recent_use"]["runs"] == 3


@pytest.mark.version_sensitive
def test_jobinfo_shows_the_same_from_stewardd_as_from_slurmdbd(lab):
    with Site(lab, nodes=[]) as site:
        array = site.submit(
            "--hold -a 1-4,900-909",
            "for i in $(seq $SLURM_ARRAY_TASK_ID); do srun true; done; [ $i != 2 ]")
        lab.admin(f"scontrol release {array}_[1-4]")
        until(lambda: len(lab.admin("squeue -hr").splitlines()) == 10)
        lab.admin(f"scancel {array}")
        until(lambda: not lab.admin("squeue -h"))
        now = int(time.time())
        forge_run(lab, 100_000, now - 1, now, id_array_job=array, id_array_task=5)
        columns = [row.split()[0]
                   for row in sql(lab, "SHOW COLUMNS FROM lab_job_table").splitlines()]
        changed = {"job_db_inx": "100000 + seq", "id_job": "100000 + seq",
                   "id_array_task": "5 + seq"}
        sql(lab, "INSERT INTO lab_job_table SELECT "
            + ", ".join(changed.get(name, f"`{name}`") for name in columns)
            + " FROM lab_job_table, seq_1_to_300 WHERE id_job = 100000")
        until(lambda: "305 runs" in lab.admin("steward usage"))

        def shown():
            return (json.loads(lab.succeed(f"jobinfo --json {array}"),
                               parse_float=lambda text: f"{float(text):.9g}"),
                    lab.succeed(f"jobinfo --table {array}"))
        answers = shown()
        with contextlib.closing(sqlite3.connect(site.books.state / "usage.db")) as database:
            assert database.execute("SELECT count(*) FROM usage_runs WHERE job_id = ?", [array]
                                    ).fetchone() == (1,)

        # Only stewardd has these runs now.
        sql(lab, "UPDATE lab_job_table SET deleted = 1 WHERE id_job >= 100000")
        assert shown() == answers
        sql(lab, "UPDATE lab_job_table SET deleted = 0 WHERE id_job >= 100000")
        text = (lab.etc / "steward.yaml").read_text()
        lab.write("steward.yaml", text.replace("usage:\n  interval: 500ms", ""))
        assert shown() == answers
        assert answers[0][0]["task_count"] == 315
