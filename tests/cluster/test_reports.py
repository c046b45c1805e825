"""The messages of stewardd and spank_report.so, as a real RabbitMQ's consumer gets them."""
import json
import sqlite3
import sys
import time
from contextlib import closing
from decimal import Decimal

import pytest

from billing import (HERE, PER_SECOND, Background, Books, Queue, empty_queue, forge_run, sbatch,
                     spare_port, sql, variable)
from lab import BUILD, Lab, execute, until

pytestmark = pytest.mark.several_users

START_FIELDS = ["job_id", "user_id", "cluster", "partition", "billing", "start_time", "qos_name",
                "usage_factor", "priority"]
END_FIELDS = ["job_id", "user_id", "account", "cluster", "partition", "state",
              "allocated_ressources", "allocated_billing_factor", "start_time", "end_time",
              "billed_time", "cost_tier", "total_cost", "priority"]


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--broker", "--nodes", "2") as started:
        started.admin("sacctmgr -i add qos premium UsageFactor=1.5")
        started.admin("sacctmgr -i modify account physics set qos+=premium")
        started.amqp = variable(started, "STEWARD_LAB_AMQP")
        started.management = (variable(started, "STEWARD_LAB_MANAGEMENT").rstrip("/")
                              + "/api/exchanges/%2F/amq.default/publish")
        yield started


@pytest.fixture
def books(lab):
    """Runs of earlier tests ended before it began to report."""
    last_second = int(time.time())
    until(lambda: time.time() >= last_second + 1)
    with Books(lab) as made:
        made.keys = f"starts-{Books.count}", f"ends-{Books.count}"
        yield made
    empty_queue(lab)
    sql(lab, "DELETE FROM lab_job_table WHERE id_job >= 9000")


def publishing(books, url, more=""):
    return (f"{PER_SECOND}publish: {{url: '{url}', routing_key: {books.keys[0]}, "
            f"end_routing_key: {books.keys[1]}, {more}}}\n")


def queues(books):
    return [Queue(books.lab, key) for key in books.keys]


def await_outbox(books, size, trouble=""):
    def found():
        status = books.status()
        return status["outbox"] == size and (
            trouble in status["trouble"] if trouble else not status["trouble"])
    until(found, f"{size} in the outbox, and '{trouble}'")


def test_the_example_consumer_gets_each_finished_run_once_across_a_crash(lab, books):
    def start():
        books.daemon = Background(lab, "stewardd", BUILD / "bin/stewardd_with_example")
        books.daemon.await_log("the ledger is following Slurm")

    def long_jobs():
        return [each["body"]["job_id"] for each in ends.drain() if each["type"] == "job.long"]

    books.configure(publishing(books, lab.amqp))
    lab.write("steward.yaml", (lab.etc / "steward.yaml").read_text() + "long_jobs: {over: 1h}\n")
    _, ends = queues(books)
    start()
    now = int(time.time())
    forge_run(lab, 9001, now - 7200, now)
    forge_run(lab, 9002, now - 60, now)
    until(long_jobs)
    await_outbox(books, 0)
    books.daemon.stop("KILL")
    forge_run(lab, 9003, now - 7200, now)
    start()
    ends.about(9003, 2)
    assert long_jobs() == [9001, 9003]

    lab.write("steward.yaml", (lab.etc / "steward.yaml").read_text().replace("1h}", "1s}"))
    books.daemon.signal("HUP")
    books.daemon.await_log("reloaded")
    forge_run(lab, 9004, now - 60, now)
    until(lambda: long_jobs() == [9001, 9003, 9004])


@pytest.mark.parametrize("protocol", ["amqp", "management"])
def test_a_run_has_one_start_and_one_end_message_in_the_known_shapes(lab, books, protocol):
    books.configure(publishing(books, getattr(lab, protocol)))
    starts, ends = queues(books)
    books.start()
    job = sbatch(lab, "-q premium -c 4 --gpus 2 --mem 1G", "srun true; srun sleep 300")
    [start] = starts.about(job)
    assert ends.drain() == []
    lab.admin(f"scancel {job}")
    [end] = ends.about(job)
    [charge] = books.charges(job)
    await_outbox(books, 0)
    assert starts.drain() == [start]

    stem = f"lab-{job}-{end['body']['submit_time']}"
    for message, kind in (start, "start"), (end, "end"):
        assert (message["id"], message["type"], message["delivery_mode"],
                message["content_type"]) == (f"{stem}-{kind}", f"job.{kind}", 2, "application/json")
    began, priority = start["body"]["start_time"], start["body"]["priority"]
    assert list(start["body"].items())[:9] == list(zip(START_FIELDS, [
        job, 61001, "lab", "normal", 4, began, "premium", Decimal("1.5"), priority]))
    assert list(end["body"])[:14] == END_FIELDS
    assert {key: end["body"][key] for key in ("state", "allocated_ressources", "cost_tier",
                                              "start_time", "billed_time", "amount")} == {
        "state": "CANCELLED", "allocated_ressources": {"cpu": 4, "mem": 1024, "gpu": 2},
        "cost_tier": {"name": "premium", "factor": Decimal("1.5")}, "start_time": began,
        "billed_time": charge["seconds"], "amount": charge["amount"]}


def test_total_cost_is_in_billing_minutes_and_a_correction_carries_the_difference(lab, books):
    books.configure(publishing(books, lab.amqp))
    _, ends = queues(books)
    books.start()
    now = int(time.time())
    premium = int(sql(lab, "SELECT id FROM qos_table WHERE name = 'premium'"))
    forge_run(lab, 9001, now - 188, now, cpus=12, id_qos=premium)
    ends.about(9001)
    sql(lab, "UPDATE lab_job_table SET time_suspended = 88 WHERE id_job = 9001")
    assert [(each["type"], *(each["body"][key] for key in ("billed_time", "total_cost", "amount")))
            for each in ends.about(9001, 2)] == [
        ("job.end", 188, 56, 3384), ("job.correction", -88, -26, -1584)]


def test_history_is_not_published_and_ends_need_a_key_of_their_own(lab, books):
    books.configure(f"publish: {{url: '{lab.amqp}', routing_key: {books.keys[0]}}}\n")
    starts = Queue(lab, books.keys[0])
    assert "no end messages are sent" in books.start().daemon.log()
    forge_run(lab, 9002, 1700000000, 1700000100)
    assert "1 newly charged" in books.bill("import --since 2023-11-01")
    job = sbatch(lab, "")
    books.charges(job)
    await_outbox(books, 0)
    assert [(each["type"], each["body"]["job_id"]) for each in starts.drain()] == [
        ("job.start", job)]


@pytest.mark.parametrize("protocol", ["amqp", "management"])
def test_an_unroutable_message_waits_for_its_queue_and_holds_up_no_other(lab, books, protocol):
    books.configure(publishing(books, getattr(lab, protocol)))
    ends = Queue(lab, books.keys[1])
    books.start()
    job = sbatch(lab, "")
    ends.about(job)
    await_outbox(books, 1, f"for '{books.keys[0]}' stays in the outbox: no queue takes it")
    assert books.run("status").returncode == 1 and "no queue takes it" in books.daemon.log()
    Queue(lab, books.keys[0]).about(job)
    await_outbox(books, 0)


@pytest.mark.parametrize("protocol, trouble", [("amqp", "refused it"), ("management", "400")])
def test_a_message_that_a_full_queue_refuses_is_sent_again(lab, books, protocol, trouble):
    books.configure(publishing(books, getattr(lab, protocol), "start_messages: false"))
    ends = Queue(lab, books.keys[1], **{"x-max-length": 1, "x-overflow": "reject-publish"})
    books.start()
    jobs = [sbatch(lab, "") for _ in range(2)]
    await_outbox(books, 1, trouble)
    assert [len(ends.about(job)) for job in jobs] == [1, 1]


@pytest.mark.parametrize("protocol, trouble", [("amqp", "ACCESS_REFUSED"), ("management", "401")])
def test_a_corrected_password_frees_what_waits(lab, books, protocol, trouble):
    lab.write("mq.secret", "wrong-secret\n")
    url = getattr(lab, protocol).replace("://", "://guest@")
    books.configure(publishing(books, url, "password_file: mq.secret"))
    _, ends = queues(books)
    books.start()
    job = sbatch(lab, "")
    await_outbox(books, 2, trouble)
    lab.write("mq.secret", "\ufeffguest\r\n")
    ends.about(job)
    assert "wrong-secret" not in books.daemon.log()


def test_amqps_trusts_only_a_certificate_for_that_host_from_that_authority(lab, books):
    for name in "broker", "stranger":
        made = execute("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2",
                       "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost",
                       "-keyout", f"{name}.key", "-out", f"{name}.pem", cwd=lab.etc)
        assert made.returncode == 0, made.stdout
    port = spare_port(lab)
    (lab.directory / "etc/rabbitmq.d/20-tls.conf").write_text(
        f"listeners.ssl.1 = 127.0.0.1:{port}\nssl_options.certfile = {lab.etc}/broker.pem\n"
        f"ssl_options.keyfile = {lab.etc}/broker.key\nssl_options.verify = verify_none\n")
    lab.restart("rabbitmq")
    _, ends = queues(books)
    books.configure(publishing(books, f"amqps://localhost:{port}", "ca_file: stranger.pem"))
    books.start()
    job = sbatch(lab, "")
    await_outbox(books, 2, "certificate is not trusted")
    books.reload(publishing(books, f"amqps://127.0.0.1:{port}", "ca_file: broker.pem"))
    await_outbox(books, 2, "hostname verification failed")
    books.reload(publishing(books, f"amqps://localhost:{port}", "ca_file: broker.pem"))
    ends.about(job)


@pytest.fixture
def webhook(lab):
    port = spare_port(lab)
    lab.write("status", "503")
    with Background(lab, "webhook", sys.executable, HERE / "webhook.py", str(port),
                    lab.etc / "status") as server:
        server.await_log("listening")
        server.url = f"http://127.0.0.1:{port}/jobs"
        yield server


def test_a_webhook_gets_the_bare_message_until_it_says_yes(lab, books, webhook):
    lab.write("token", "sesame\n")
    books.configure(publishing(books, webhook.url, "password_file: token"))
    books.start()
    job = sbatch(lab, "")
    await_outbox(books, 2, "HTTP status 503")
    lab.write("status", "204")
    await_outbox(books, 0)
    posts = [json.loads(line) for line in webhook.log().splitlines()[2:]]
    assert len({(post["headers"]["Idempotency-Key"], post["body"]) for post in posts}) == 2
    assert {(post["headers"]["X-Message-Type"], post["headers"]["X-Routing-Key"],
             post["headers"]["Authorization"], json.loads(post["body"])["job_id"])
            for post in posts if post["status"] == "204"} == {
        ("job.start", books.keys[0], "Bearer sesame", job),
        ("job.end", books.keys[1], "Bearer sesame", job)}


def test_a_message_that_a_webhook_hangs_up_on_holds_up_no_other(lab, books, webhook):
    books.configure(publishing(books, webhook.url))
    books.start()
    for job in (9666, 9667):
        forge_run(lab, job, int(time.time()) - 10, int(time.time()))
        books.charges(job)
    lab.write("status", "204")
    await_outbox(books, 2, "lab-9666-")
    books.reload(PER_SECOND)
    await_outbox(books, 2, "billing.publish is not set")


@pytest.fixture
def plug_in(lab):
    plugstack = lab.directory / "etc/plugstack.conf"
    copy = lab.etc / "plugins"
    copy.mkdir(exist_ok=True)
    # The lab's users may not be able to enter the build directory.
    execute("cp", BUILD / "lib/slurm/spank_report.so", BUILD / "lib/slurm/steward-report", copy)
    yield lambda arguments: plugstack.write_text(f"required {copy}/spank_report.so {arguments}\n")
    plugstack.write_text("")


def test_spank_report_sends_its_nine_fields_from_each_srun(lab, plug_in):
    queue = Queue(lab, "job_report")
    plug_in(f"routing_key=other rmq_api_url={lab.management} username=guest password=guest "
            "routing_key=job_report")
    array = sbatch(lab, "--array 1-2 -q premium -c 2", "srun true; srun true")
    for job in array, array + 1:
        first, second = queue.about(job, 2)
        assert first["text"] == second["text"] and first["id"] != second["id"]
        assert first["delivery_mode"] == 2
        assert first["text"] == json.dumps(dict(zip(START_FIELDS, [
            job, 61001, "lab", "normal", 2, first["body"]["start_time"], "premium", 1.5,
            first["body"]["priority"]])), separators=(",", ":"))
    assert lab.succeed("srun -Q echo ran") == "ran\n"
    assert '"usage_factor":1,' in queue.drain()[-1]["text"]


@pytest.mark.parametrize("arguments, cause", [
    ("rmq_api_url={broker} routing_key=nowhere", "no queue takes it"),
    ("rmq_api_url={broker} password=wrong", "HTTP status 401"),
    ("rmq_api_url=http://127.0.0.1:1/", "onnect"),
    ("rmq_api_url={hanging}", "timed out"),
])
def test_a_brokers_fault_never_fails_a_step(lab, plug_in, webhook, arguments, cause):
    lab.write("status", "hang")
    plug_in(arguments.format(broker=lab.management, hanging=webhook.url))
    output = lab.succeed("srun -Q echo ran")
    assert "spank/report: this step was not reported" in output and cause in output
    assert output.endswith("ran\n")


def test_an_unknown_argument_fails_srun_as_it_always_did(lab, plug_in):
    plug_in("colour=red")
    result = lab.run("srun echo ran")
    assert result.returncode != 0
    assert "spank/report: unknown configuration option: colour=red" in result.stdout


def test_a_broker_that_blocks_publishers_is_a_problem_and_not_a_hang(lab, books):
    """The backlog is more than the sockets' buffers take, so that sending itself blocks."""
    books.configure(publishing(books, lab.amqp))
    starts, _ = queues(books)
    books.bill("grant physics 1 --reason 'makes the ledger'")
    with closing(sqlite3.connect(books.state / "ledger.db")) as database, database:
        database.executemany(
            "INSERT INTO outbox (destination, topic, message_id, type, body, cluster) "
            "VALUES ('billing.publish', 'job.start', ?, 'job.start', ?, 'lab')",
            [(f"old-{number}", json.dumps({"padding": "x" * 100_000})) for number in range(200)])
    alarm = lab.directory / "etc/rabbitmq.d/30-alarm.conf"
    alarm.write_text("vm_memory_high_watermark.absolute = 1MB\n")
    lab.restart("rabbitmq")
    try:
        books.start()
        await_outbox(books, 200, "accepts or confirms no message")
        doctor = lab.run("steward doctor", user=None).stdout
        assert "confirms no message" in " ".join(doctor.split())
    finally:
        alarm.unlink()
        lab.restart("rabbitmq")
    await_outbox(books, 0)
    assert len({message["id"] for message in starts.drain()}) == 200
