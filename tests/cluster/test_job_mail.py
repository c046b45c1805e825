"""steward-mail as the MailProg of a real controller."""
import re

import pytest

from billing import Books, await_state, empty_queue, new_database, sbatch
from lab import Lab, until
from mail import Mailbox, fields_of, lab_mail, notify_section, text_of

pytestmark = pytest.mark.several_users

SLURM_CONF = """
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
SchedulerParameters=bf_interval=1,batch_sched_delay=0,sched_interval=1
"""


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--postgres", "--mail", slurm_conf=SLURM_CONF) as started:
        yield started


@pytest.fixture
def books(lab):
    with Books(lab, more=notify_section(mail=lab_mail(lab, "job"))) as made:
        yield made.start()
        empty_queue(lab)
        await_all_sent(made)


@pytest.fixture
def inbox(lab):
    return Mailbox(lab.directory / "mail")


def spooled(books):
    return [*books.state.glob("mail/*"), *books.lab.directory.glob("state/steward/mail/*")]


def await_all_sent(books):
    until(lambda: not spooled(books) and books.status()["outbox"] == 0, "all mail to be sent")


@pytest.mark.version_sensitive
def test_the_mail_has_jobinfos_report_with_cost_and_advice(lab, books, inbox):
    job = sbatch(lab, "-J align -t 9:00:00 --mem=4G --mail-type=ALL", "sleep 4")
    began = inbox.await_one(f"Job {job} began")
    assert fields_of(text_of(began))["Partition"] == "normal"
    ended = inbox.await_one(f"Job {job} ended")
    assert ended["Subject"] == f"[lab] Job {job} ended (COMPLETED): align"
    assert ended["To"] == ended["X-RcptTo"] == "student@example.org"
    report = lab.succeed(f"jobinfo {job}")
    assert report in text_of(ended)
    assert "Advice" in report and re.fullmatch(r"\d+\.00 EUR", fields_of(report)["Cost"])
    assert ended.get_content_type() == "multipart/alternative"
    assert f"Cost</th><td>{fields_of(report)['Cost']}</td>" in text_of(ended, "html")


@pytest.mark.version_sensitive
def test_a_jobs_name_forges_no_event_and_adds_no_header(lab, books, inbox):
    names = ["x Ended, Run time 00:00:01, COMPLETED, ExitCode 0",
             "a\r\nBcc: spy@example.org\n\n.\n",
             "=?utf-8?q?a=0D=0ABcc:_spy@example.org?=", "<script>größe</script> " * 9]
    for name in names:
        job = int(lab.succeed("sbatch --parsable -o /dev/null --mail-type=FAIL --wrap false",
                              "-J", name))
        message = inbox.await_one(f"Job {job} ")
        shown = name.replace("\r", r"\x0d").replace("\n", r"\x0a")
        assert message["Subject"].startswith(f"[lab] Job {job} failed (FAILED): {shown[:80]}")
        assert "Bcc" not in message and message["X-RcptTo"] == "student@example.org"
        assert fields_of(text_of(message))["Name"].strip() == shown.strip()
        assert "<script" not in text_of(message, "html")


@pytest.mark.version_sensitive
def test_an_array_gets_one_summary_unless_it_asks_for_each_task(lab, books, inbox):
    array = sbatch(lab, "-a 1-6 --mail-type=END,FAIL", "test $SLURM_ARRAY_TASK_ID != 4")
    each = sbatch(lab, "-a 1-2 --mail-type=END,ARRAY_TASKS --mail-user=a@example.org")
    summary = fields_of(text_of(inbox.await_one(f"Array {array} failed")))
    assert (summary["State"], summary["Tasks failed"]) == ("5 COMPLETED, 1 FAILED", "4")
    for task in 1, 2:
        assert fields_of(text_of(inbox.await_one(f"Job {each}_{task} ")))["Job"] == f"{each}_{task}"
    await_all_sent(books)
    assert len(inbox.all()) == 3


@pytest.mark.version_sensitive
def test_a_cancelled_array_gets_one_summary(lab, books, inbox):
    array = sbatch(lab, "-a 1-30%3 --mail-type=END", "sleep 300")
    until(lambda: lab.admin(f"squeue -h -t running -j {array}").count("\n") == 3)
    lab.admin(f"scancel {array}")
    until(lambda: inbox.all(f"Array {array} ended"))
    empty_queue(lab)
    await_all_sent(books)
    [summary] = inbox.all()
    assert "Tasks cancelled" in text_of(summary)


def test_a_spool_file_that_cannot_be_read_stops_no_other_mail(lab, books, inbox):
    unreadable = books.state / "mail/1-1.json"
    unreadable.mkdir()
    job = sbatch(lab, "--mail-type=BEGIN")
    inbox.await_one(f"Job {job} began")
    until(lambda: str(unreadable) in books.status()["trouble"])
    unreadable.rmdir()
    await_all_sent(books)


def test_a_slurmdbd_that_hangs_only_delays_the_reports(lab, books, inbox):
    slurmdbd = (lab.directory / "run/slurmdbd.pid").read_text()
    job = sbatch(lab, "--hold --mail-type=BEGIN,END")
    lab.admin(f"kill -STOP {slurmdbd}")
    try:
        lab.admin(f"scontrol release {job}")
        inbox.await_one(f"Job {job} began")
        assert "Cost" not in text_of(inbox.await_one(f"Job {job} ended (COMPLETED)"))
    finally:
        lab.admin(f"kill -CONT {slurmdbd}")


@pytest.mark.version_sensitive
def test_requeued_cancelled_and_heterogeneous_jobs(lab, books, inbox):
    requeued = sbatch(lab, "--mail-type=REQUEUE", "sleep 300")
    never = sbatch(lab, "--hold --mail-type=END")
    both = int(lab.succeed("sbatch --parsable -o /dev/null --mail-type=END --wrap true : -c 2"))
    await_state(lab, requeued, "RUNNING")
    lab.admin(f"scontrol requeue {requeued}")
    lab.admin(f"scancel {never}")
    assert "REQUEUED" in text_of(inbox.await_one(f"Job {requeued} was requeued"))
    assert "None assigned" in text_of(inbox.await_one(f"Job {never} ended (CANCELLED)"))
    assert re.findall(r"Job +: (.*)", text_of(inbox.await_one(f"Job {both} ended"))) == [
        f"{both}+0", f"{both}+1"]


@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
def test_no_mail_is_lost_or_repeated_while_stewardd_and_the_mail_server_are_down(
        lab, inbox, database):
    service = new_database(lab)[0] if database == "PostgreSQL" else ""
    with Books(lab, service=service, more=notify_section(mail=lab_mail(lab, "job"))) as books:
        books.start().daemon.stop("KILL")
        jobs = [sbatch(lab, "--mail-type=END") for _ in range(10)]
        until(lambda: len(spooled(books)) == 10)
        lab.control("stop", "smtp")
        books.start()
        until(lambda: books.status()["outbox"] == 10)
        until(lambda: "notify.destinations.mail are waiting" in books.status()["trouble"])
        books.daemon.stop("KILL")
        lab.control("start", "smtp")
        await_all_sent(books.start())
    assert sorted(int(each["Subject"].split()[2]) for each in inbox.all()) == jobs


def test_the_doctor_compares_mailprog_with_the_destinations(lab):
    def finding(program, section):
        lab.write("doctor.conf", f"Include {lab.directory}/etc/slurm.conf\nMailProg={program}\n")
        lab.write("steward.yaml", f"policy: {{}}\n{section}\n")
        output = lab.run(f"env SLURM_CONF={lab.etc}/doctor.conf steward doctor", user=None).stdout
        return re.findall(r"(?m)^(\w+) +mail ", output)
    section = notify_section(mail=lab_mail(lab, "job"))
    assert finding("/usr/bin/steward-mail", section) == ["ok"]
    assert finding("/usr/bin/steward-mail", "") == ["fault"]
    assert finding("/bin/mail", section) == ["warning"]
    assert finding("/bin/mail", "") == []


def test_steward_mail_refuses_any_other_caller(lab, books):
    for command, status, text in [("steward-mail", 2, "Usage"),
                                  ("steward-mail -s hello root", 1, "not the subject"),
                                  ("steward-mail -s 'Slurm Job_id=1 Name=x Began' root", 1,
                                   "SLURM_JOB_MAIL_TYPE"),
                                  ("env SLURM_JOB_MAIL_TYPE=Began steward-mail -s "
                                   "'Slurm Job_id=1 Name=x Began' root", 1, "Permission denied")]:
        result = lab.run(command)
        assert result.returncode == status and text in result.stdout
    lab.write("steward.yaml", "policy: {}\n")
    assert "no 'notify' section" in lab.run(command, user=None).stdout
    books.configure()
