"""Two stewardd with one database: whatever the leader does, each run is charged once."""
import re
import sys
import time
from collections import Counter

import pytest

from billing import (Background, Books, await_budget, empty_queue, fetch, forge_run, new_database,
                     psql, sacct, sbatch, spare_port, sql)
from lab import Lab, until

pytestmark = pytest.mark.several_users

LONGEST_TAKEOVER = 30


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--postgres", "--backup", "--nodes", "1") as started:
        yield started


class Pair(Books):
    """Each stewardd has its own port and state directory, as it would have on its own host."""

    def __init__(self, lab):
        database, self.url = new_database(lab)
        super().__init__(lab, rules="[{use: budget}]", service=database)
        self.jobs = 0
        self.ports = [self.port, spare_port(lab)]
        self.service += f"address: [127.0.0.1:{self.ports[0]}, 127.0.0.1:{self.ports[1]}]\n"
        lab.await_log("policy in force", self.configure)
        lab.write("second.yaml", (lab.etc / "steward.yaml").read_text()
                  .replace(f"listen: 127.0.0.1:{self.port}", f"listen: 127.0.0.1:{self.ports[1]}")
                  .replace(str(self.state), f"{self.state}-second"))
        self.bill("new-ledger")  # The controller remembers that of the previous test.
        self.start()
        self.second = Background(lab, "second", "stewardd", "--config", "second.yaml")
        self.second.await_log("standing by, as process")

    def __exit__(self, *_):
        super().__exit__()
        self.second.stop("KILL")
        print(self.second.log())

    def roles(self):
        return sorted(fetch(self.lab, port, "/api/v1/leader")[0] for port in self.ports)

    def await_takeover(self):
        began = time.monotonic()
        while "the ledger is following Slurm" not in self.second.log():
            assert time.monotonic() - began < LONGEST_TAKEOVER
            time.sleep(0.05)

    def run_jobs(self, count):
        """Not in physics: the controller keeps them, so they would count in later tests."""
        sbatch(self.lab, f"-a 1-{count}", user="postdoc")
        self.jobs += count

    def check_each_run_is_charged_once(self):
        until(lambda: not self.lab.admin("squeue -h").strip(), "an empty queue")
        until(lambda: len(charged := self.charged_jobs()) >= self.jobs and
              charged == Counter(job for job, _ in sacct(self.lab)), "one charge for each run")
        assert "no difference" in self.run("reconcile").stdout

    def charged_jobs(self):
        return Counter(int(row["job_id"]) for row in self.rows("jobs") if row["kind"] == "charge")


@pytest.fixture
def pair(lab):
    with Pair(lab) as made:
        yield made
    empty_queue(lab)
    sql(lab, "DELETE FROM lab_job_table")


def hold_the_leader_in_a_transaction(pair):
    """Its next entry waits, inside the transaction, until the returned program is stopped."""
    password = (pair.lab.directory / "etc/postgres.password").read_text().strip()
    locker = Background(pair.lab, "locker", "env", f"PGPASSWORD={password}", "sh", "-c", f"""
        mkfifo {pair.state}.fifo; exec psql -X {pair.url} -c BEGIN -c \
        'LOCK TABLE steward.totals IN EXCLUSIVE MODE' -f - <>{pair.state}.fifo""")
    until(lambda: locks(pair, "mode = 'ExclusiveLock' AND granted") == 1)
    return locker


def locks(pair, condition):
    return int(psql(pair.lab, pair.url, "SELECT count(*) FROM pg_locks WHERE relation = "
                    f"'steward.totals'::regclass AND {condition}"))


def test_the_standby_takes_over_from_a_killed_leader_and_feeds_the_budget_rule(lab, pair):
    assert pair.roles() == [200, 421]
    assert fetch(lab, pair.ports[1], "/healthz")[0] == 503
    pair.bill("grant physics 1000 --reason x")
    await_budget(lab, 1000)
    pair.run_jobs(20)
    # A mistake that was made since must not prevent the takeover.
    lab.write("second.yaml", "billing: [")
    pair.daemon.stop("KILL")
    pair.bill("grant physics 500 --reason x")
    pair.await_takeover()
    await_budget(lab, 1500)
    pair.check_each_run_is_charged_once()
    pair.launch().await_log("standing by")


def test_a_leader_that_froze_in_a_transaction_writes_nothing_when_it_wakes(lab, pair):
    now = int(time.time())
    with hold_the_leader_in_a_transaction(pair):
        forge_run(lab, 9001, now - 5, now - 1)
        until(lambda: locks(pair, "NOT granted") == 1)
        pair.daemon.signal("STOP")
    pair.run_jobs(10)
    with Background(lab, "client", "steward", "bill", "grant", "physics", "7", "--reason",
                    "x") as client:
        pair.await_takeover()
        client.await_log("Entered")
    pair.charges(9001)
    pair.daemon.signal("CONT")
    pair.daemon.await_log("standing by")
    assert pair.roles() == [200, 421]
    pair.check_each_run_is_charged_once()
    assert [row["amount"] for row in pair.rows("entries")] == [7]


def test_a_grant_whose_leader_dies_is_entered_once(lab, pair):
    pair.bill("grant physics 1 --reason first")
    with hold_the_leader_in_a_transaction(pair):
        client = Background(lab, "client", "steward", "bill", "grant", "physics", "7", "--reason",
                            "x")
        until(lambda: locks(pair, "NOT granted") == 1)
        pair.daemon.stop("KILL")
    with client:
        client.await_log("Entered")
    assert [row["amount"] for row in pair.rows("entries")] == [1, 7]


def test_a_grant_whose_reply_is_lost_is_entered_once(lab, pair):
    port = spare_port(lab)
    config = (lab.etc / "steward.yaml").read_text()
    lab.write("client.yaml", re.sub(r"address: .*", f"address: 127.0.0.1:{port}", config))
    with Background(lab, "network", sys.executable, "-u", "-c", f"""if True:
            import socket
            listener = socket.create_server(("127.0.0.1", {port}))
            print("listening")
            client = listener.accept()[0]
            leader = socket.create_connection(("127.0.0.1", {pair.port}))
            request = b""
            while not request.strip().endswith(b":"):
                request += client.recv(65536)
            leader.sendall(request)
            leader.recv(1)""") as network:
        network.await_log("listening")
        message = pair.refuse("grant physics 7 --reason x --config client.yaml")
    option = re.search(r"may or may not .* repeat it with (--id \w+)", message)[1]
    pair.daemon.stop("KILL")
    assert "Already entered" in pair.bill(f"grant physics 7 --reason x {option}")
    assert [row["amount"] for row in pair.rows("entries")] == [7]


def test_why_shows_rejections_from_a_log_that_only_the_standby_can_read(lab, pair):
    lab.write("second.yaml", (lab.etc / "second.yaml").read_text().replace("decisions.", "other."))
    pair.second.signal("HUP")
    pair.second.await_log("reloaded")
    pair.daemon.stop("KILL")
    pair.await_takeover()
    pair.launch().await_log("standing by")
    pair.bill("grant physics 1 --reason x")
    await_budget(lab, 1)
    lab.refuse("-t 60 -J too-expensive")
    until(lambda: "too-expensive" in lab.run("steward why").stdout)


def test_both_outlast_a_restart_of_the_database(lab, pair):
    pair.run_jobs(20)
    lab.control("stop", "postgres")
    try:
        for port in pair.ports:
            pair.daemon.await_log("waiting for the database")
            until(lambda: "waiting for the database" in fetch(lab, port, "/healthz")[1])
        pair.run_jobs(5)
        client = Background(lab, "client", "steward", "bill", "grant", "chemistry", "7", "--reason",
                            "x")
    finally:
        lab.control("start", "postgres")
    with client:
        client.await_log("Entered")
    pair.check_each_run_is_charged_once()
    assert pair.roles() == [200, 421]
    assert [row["amount"] for row in pair.rows("entries")] == [7]
