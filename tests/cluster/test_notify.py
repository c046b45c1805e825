"""Notices for administrators and coordinators, through real mail servers, webhooks and a broker."""
import json
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from billing import (HERE, Background, Books, Queue, fetch, forge_run, new_certificate,
                     new_database, spare_port, sql, variable)
from lab import Lab, until
from mail import Mailbox, fields_of, lab_mail, notify_section, text_of

pytestmark = pytest.mark.several_users


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--postgres", "--mail", "--broker", "--nodes", "3",
             slurm_conf="MessageTimeout=2\n") as started:
        yield started


@pytest.fixture
def inbox(lab):
    return Mailbox(lab.directory / "mail")


@pytest.fixture
def webhook(lab):
    lab.write("status", "200")
    port = spare_port(lab)
    with Background(lab, "webhook", sys.executable, HERE / "webhook.py", str(port),
                    lab.etc / "status") as server:
        server.await_log("listening")
        server.url = f"http://127.0.0.1:{port}/hooks/s3cret"
        server.posts = lambda: [json.loads(line) for line in server.log().splitlines()[2:]]
        yield server


@pytest.fixture
def strict_mail(lab):
    """The destination of a server that needs STARTTLS and a login."""
    new_certificate(lab)
    lab.write("unknown-users", "")
    lab.write("smtp.password", "secret\n")
    port = spare_port(lab)
    with Background(lab, "smtp", sys.executable, HERE / "mail.py", str(port), lab.etc) as server:
        server.await_log("listening")
        yield lab_mail(lab, "drain") | {"url": f"smtp://127.0.0.1:{port}", "tls": True,
                                        "ca_file": "ca.pem", "user": "hpc",
                                        "password_file": "smtp.password"}


@pytest.fixture
def drain(lab):
    yield lambda nodes, reason: lab.succeed(
        f"scontrol update NodeName={nodes} State=DRAIN", f"Reason={reason}", user=None)
    lab.run("scontrol update NodeName=n[1-3] State=RESUME", user=None)


def try_destinations(lab, *options, **destinations):
    lab.write("try.yaml", notify_section(**destinations))
    return lab.run("steward notify test --config try.yaml", *options, user=None)


def test_drains_are_one_message_on_every_kind_of_destination(lab, inbox, webhook, drain):
    lab.write("chat.url", webhook.url + "\n")
    queue = Queue(lab, "steward.drain")
    section = notify_section(
        mail=lab_mail(lab, "drain"), quiet=lab_mail(lab, "policy"),
        chat={"type": "chat", "url_file": "chat.url", "topics": "drain"},
        hook={"type": "webhook", "url": webhook.url, "topics": "drain"},
        broker={"type": "amqp", "url": variable(lab, "STEWARD_LAB_AMQP"), "topics": "drain"})
    with Books(lab, more=section) as books:
        books.start()
        drain("n[1-3]", "fan ``` <!channel> <b>")
        message = inbox.await_one("3 nodes out of service")
        until(lambda: len(webhook.posts()) == 2 and queue.drain())
        until(lambda: books.status()["outbox"] == 0)
        books.daemon.stop("KILL")
        lab.admin("scontrol update NodeName=n3 State=DRAIN Reason=disk")
        books.start()
        inbox.await_one("Node n3 out of service: disk")

    assert len(inbox.all()) == 2 and message["To"] == "admins@example.org"
    assert fields_of(text_of(message))["3 nodes"] == "n[1-3]"
    assert "&lt;b&gt;" in text_of(message, "html")
    chat, hook = sorted((json.loads(post["body"]) for post in webhook.posts()[:2]), key=len)
    assert list(chat) == ["text"] and chat["text"].count("```") == 2 and "<" not in chat["text"]
    assert "n[1-3]" in chat["text"]
    for body in hook, queue.messages[0]["body"]:
        assert (body["topic"], body["cluster"], body["details"]) == (
            "drain", "lab", {"nodes": "n[1-3]"})


def test_a_broken_policy_and_an_invalid_nhc_conf_are_reported_without_billing(lab, inbox):
    port = spare_port(lab)
    config = (f"service: {{listen: '127.0.0.1:{port}', state: {lab.etc}/no-billing}}\n"
              "health: {file: nhc.conf}\n" + notify_section(mail=lab_mail(lab, "policy", "health")))
    lab.await_log("policy in force", lambda: lab.write("steward.yaml", config + "\npolicy: {}"))

    def check_nodes(line, notices):
        def is_published():
            for node in "n1", "n2":
                lab.run(f"steward health --node {node}", user=None)
            return lab.admin("scontrol show node n[1-2]").count("1 invalid") == notices
        lab.write("nhc.conf", line)
        until(is_published)
    # stewardd then finds both nodes at once, however slow the checks are.
    check_nodes("* || check_fs_fre / 1%\n", notices=2)
    with Background(lab, "stewardd", "stewardd") as daemon:
        daemon.await_log("listening")
        lab.write("steward.yaml", config + "\npolicy: {rules: [{use: limt}]}")
        text = text_of(inbox.await_one("cannot load the submit policy"))
        assert "steward.yaml:4" in text and "limt" in text and "last good policy" in text
        lab.write("steward.yaml", config + "\npolicy: {}")
        inbox.await_one("The submit policy is valid again")

        assert "check_fs_fre" in text_of(inbox.await_one("2 nodes with an invalid nhc.conf"))
        check_nodes("* || true\n", notices=0)
        inbox.await_one("nhc.conf is valid again")
        assert fetch(lab, port, "/healthz") == (200, "ok")


def test_an_outage_of_slurmdbd_and_a_failed_reload_are_reported(lab, inbox):
    with Books(lab, more=notify_section(mail=lab_mail(lab, "stewardd"))) as books:
        books.start()
        lab.control("stop", "slurmdbd")
        try:
            assert "slurmdbd" in text_of(until(lambda: inbox.all("billing"))[0])
        finally:
            lab.control("start", "slurmdbd")
        inbox.await_one("stewardd works again")
        books.configure("price: cheap\n")
        books.daemon.signal("HUP")
        assert "a price is a number" in text_of(inbox.await_one("problem: reload"))


@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
def test_the_loss_of_stewardds_own_database_is_reported(lab, inbox, database):
    service = new_database(lab)[0] if database == "PostgreSQL" else ""
    with Books(lab, service=service, more=notify_section(mail=lab_mail(lab, "stewardd"))) as books:
        books.start()
        if database == "SQLite":
            (books.state / "ledger.db").unlink()
            assert "ledger" in text_of(inbox.await_one("cannot use its database"))
            return
        lab.control("stop", "postgres")
        try:
            assert "postgresql://" in text_of(inbox.await_one("cannot use its database"))
        finally:
            lab.control("start", "postgres")


@pytest.mark.version_sensitive
def test_the_nearest_coordinators_are_warned(lab, inbox):
    lab.admin("sacctmgr -i add account optics parent=physics")
    lab.admin("sacctmgr -i add account lasers parent=physics")
    lab.admin("sacctmgr -i add coordinator account=physics names=helpdesk")
    lab.admin("sacctmgr -i add coordinator account=optics names=postdoc")
    with Books(lab, more=notify_section(mail=lab_mail(lab, "budget"))) as books:
        books.start()
        now = int(time.time())
        for job, account in enumerate(["optics", "lasers", "chemistry"], 7001):
            books.bill(f"grant {account} 100 --reason x")
            forge_run(lab, job, now - 90, now - 5, cpus=1, account=account)
        messages = until(lambda: len(found := inbox.all("has used 80%")) == 3 and found)
    sql(lab, "DELETE FROM lab_job_table")
    assert {each["Subject"].split()[2]: each["To"] for each in messages} == {
        "optics": "postdoc@example.org", "lasers": "helpdesk@example.org",
        "chemistry": "admins@example.org"}
    assert fields_of(text_of(messages[0]))["Left"] == "15.00 EUR"


def test_notify_test_tries_each_destination(lab, inbox, strict_mail, webhook):
    received = Mailbox(lab.etc / "strict-mail")
    lab.write("wrong.password", "guess\n")
    lab.write("chat.url", webhook.url)
    lab.write("status", "404")
    result = try_destinations(
        lab, good=strict_mail, password=strict_mail | {"password_file": "wrong.password"},
        untrusted={key: value for key, value in strict_mail.items() if key != "ca_file"},
        full=strict_mail | {"to": "full"},
        anonymous={key: value for key, value in strict_mail.items()
                   if key not in ("user", "password_file")},
        plain=lab_mail(lab, "drain") | {"tls": True},
        chat={"type": "chat", "url_file": "chat.url", "topics": "drain"},
        lost={"type": "chat", "url_file": "lost.url", "topics": "drain"},
        broker={"type": "amqp", "url": variable(lab, "STEWARD_LAB_AMQP"), "topics": "health"})
    lines = fields_of(result.stdout)
    assert result.returncode == 1 and "s3cret" not in result.stdout
    for name, text in [("ok      good", "admins@example.org"), ("FAILED  password", "Login"),
                       ("FAILED  untrusted", "certificate"), ("FAILED  plain", "STARTTLS"),
                       ("FAILED  full", "refused the message"), ("FAILED  anonymous", "login"),
                       ("FAILED  chat", "404"), ("FAILED  lost", "lost.url"),
                       ("FAILED  broker", "no queue")]:
        assert text in lines[name]
    assert len(received.all("A test")) == 1 and not inbox.all()
    assert try_destinations(lab, "--to", "ada", "one", one=lab_mail(lab, "job"),
                            other=lab_mail(lab, "job")).returncode == 0
    assert inbox.await_one("A test")["To"] == "ada@example.org"


def test_a_refused_recipient_blocks_no_other_and_is_tried_again(lab, strict_mail, drain):
    received = Mailbox(lab.etc / "strict-mail")
    lab.write("unknown-users", "new@example.org")
    section = notify_section(mail=strict_mail | {"to": ["new", "old"]})
    with Books(lab, more=section) as books:
        books.start()
        drain("n1", "fan")
        assert received.await_one("Node n1")["To"] == "old@example.org"
        until(lambda: "refused the recipient new@example.org" in books.status()["trouble"])

        books.more = notify_section(renamed=strict_mail)
        books.reload("currency: EUR\nprice: 1\n")
        until(lambda: "no longer has this destination" in books.status()["trouble"])
        lab.write("unknown-users", "")
        books.more = section
        books.reload("currency: EUR\nprice: 1\n")
        until(lambda: len(received.all()) == 2 and books.status()["trouble"] == "")


def test_nothing_is_sent_by_default(lab, drain):
    with Books(lab) as books:
        drain("n1", "fan")
        books.start().bill("grant physics 0.001 --reason x")
        books.bill("adjust physics 1 --reason x")
        books.bill("reconcile")
        with closing(sqlite3.connect(books.state / "ledger.db")) as ledger:
            assert not ledger.execute("SELECT * FROM sqlite_sequence WHERE name = 'outbox' "
                                      "AND seq > 0").fetchall()
        assert "has no notify.destinations" in lab.run("steward notify test", user=None).stdout
