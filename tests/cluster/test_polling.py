"""What stewardd's polls cost, and how stewardd behaves when a source or a client fails."""
import re
import sqlite3
from contextlib import closing

import pytest

from billing import Background, empty_queue, spare_port
from lab import Lab, until
from monitoring import Monitor, calls_to_controller, parse
from users import MEASURING, Shell

pytestmark = pytest.mark.several_users


@pytest.fixture(scope="module")
def lab():
    conf = MEASURING + "MessageTimeout=3\nPriorityType=priority/multifactor\n"
    with Lab("--accounting", slurm_conf=conf) as started:
        yield started


def test_billing_and_metrics_share_their_polls_of_the_queue(lab):
    def counts():
        calls = calls_to_controller(lab)
        # Only metrics ask for associations, in every tenth poll.
        return calls.get("REQUEST_JOB_INFO", 0), calls.get("REQUEST_ASSOC_MGR_INFO", 0)

    with Monitor(lab, "interval: 500ms", "billing: {interval: 500ms}") as monitor:
        lab.admin("steward bill grant physics 1000000 --reason 'so that billing reads the queue'")
        monitor.await_series({'steward_source_up{source="associations"}': 1})
        queue_polls_at = {}

        def ten_polls_were_shared():
            """With its own polls billing would make them 20, as it may while the host is busy."""
            queue, associations = counts()
            queue_polls_at.setdefault(associations, queue)
            whole_periods = list(queue_polls_at.values())[1:]
            return any(8 <= end - start <= 13
                       for start, end in zip(whole_periods, whole_periods[1:]))
        until(ten_polls_were_shared, "ten shared polls")


@pytest.mark.version_sensitive
def test_polls_leak_no_memory(lab):
    """libslurm forgets to free some texts. Each poll has a megabyte of them here."""
    def mebibytes_after_polls(count):
        def polls():
            return calls_to_controller(lab).get("REQUEST_JOB_INFO", 0)
        enough = polls() + count
        until(lambda: polls() >= enough, "the polls", pause=0.2)
        status = lab.admin(f"cat /proc/{monitor.daemon.pid}/status")
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) / 1024

    for _ in range(10):
        lab.admin(f"scontrol update JobId={lab.submit().id} AdminComment={'x' * 100_000}")
    with Monitor(lab) as monitor:
        before = mebibytes_after_polls(5)
        assert mebibytes_after_polls(40) - before < 15
    empty_queue(lab)


def test_no_request_reaches_the_controller(lab):
    with Monitor(lab, "interval: 1h") as monitor:
        until(lambda: "efficiency" in monitor.text("/api/v1/cluster") and
              monitor.series()['steward_source_up{source="associations"}'])
        before = calls_to_controller(lab)
        for path in ("/", "/metrics", "/healthz", "/api/v1/cluster",
                     "/api/v1/history?graph=slurm_nodes&period=year") * 2:
            monitor.text(path)
        after = calls_to_controller(lab)
        assert {name for name in after if after[name] != before.get(name)} <= {"REQUEST_STATS_INFO"}


def test_when_a_source_fails_the_others_go_on(lab):
    with Monitor(lab) as monitor:
        monitor.await_series({'steward_source_up{source="efficiency"}': 1})
        lab.control("stop", "slurmdbd")
        try:
            monitor.await_series({'steward_source_up{source="efficiency"}': 0,
                                  "slurm_cpus_total": 32})
            assert monitor.text("/healthz") == "ok\n"
        finally:
            lab.control("start", "slurmdbd")
        lab.control("stop", "slurmctld")
        try:
            series = monitor.await_series({
                'steward_source_up{source="jobs"}': 0, "slurm_cpus_total": None,
                "slurm_queue_running": None, 'steward_source_up{source="policy"}': 1})
            assert series['steward_source_last_success_timestamp_seconds{source="jobs"}'] > 0
            status, _, body = monitor.fetch("/healthz")
            assert status == 503 and "last read" in body
            cluster = monitor.api("cluster")
            assert len(cluster["nodes"]["list"]) == 4 and not cluster["sources"][1]["is_up"]
        finally:
            lab.control("start", "slurmctld")
        monitor.await_series({"slurm_cpus_total": 32, 'steward_source_up{source="efficiency"}': 1})
        assert monitor.daemon.log().count("error: metrics: jobs") <= 2


def test_history_outlives_stewardd_and_a_bad_one_stops_nothing(lab):
    def idle(monitor):
        curves = monitor.api("history?graph=slurm_nodes&period=day")
        return [value for each in curves["series"] if each["name"] == "idle"
                for value in each["values"] if value is not None]
    with Monitor(lab) as first:
        until(lambda: first.fetch("/api/v1/history?graph=slurm_nodes")[0] == 200 and idle(first))
    sql_file = first.state / "history.db"
    with closing(sqlite3.connect(sql_file)) as history, history:
        history.execute("UPDATE points SET time = time - 3600, "
                        "sum = iif(series = '', 1, 1000000) WHERE step = 300")
    with Monitor(lab, "interval: 1h", state=first.state) as second:
        until(lambda: second.fetch("/api/v1/history?graph=slurm_nodes")[0] == 200)
        assert until(lambda: len(idle(second)) > 1) and idle(second)[0] == 1
        assert second.fetch("/api/v1/history?graph=x")[0] == 400
        assert "hour, 2hr" in second.fetch("/api/v1/history?graph=slurm_nodes&period=x")[2]
    for path in first.state.iterdir():
        path.unlink()
    sql_file.write_text("precious" * 1000)
    with Monitor(lab, state=first.state) as third:
        third.daemon.await_log("history.db: file is not a database")
        assert third.fetch("/api/v1/history?graph=slurm_nodes")[0] == 503
        assert third.series()["slurm_cpus_total"] == 32
    assert sql_file.read_text() == "precious" * 1000


def test_slow_and_large_requests_block_nobody(lab):
    with Monitor(lab, more="billing: {}") as monitor:
        assert monitor.python("""
            import select, socket, subprocess, sys, time, urllib.request
            def connect(start):
                client = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
                client.sendall(start)
                return client
            def answer(client):
                try:
                    return client.recv(12).decode()[9:] or "closed"
                except OSError:
                    return "closed"
            slow = [connect(b"GET /metrics HTTP/1.1\\r\\nX: ") for _ in range(700)]
            print(answer(connect(b"GET /metrics HTTP/1.0\\r\\n\\r\\n")))
            print(subprocess.run(["steward", "bill"], capture_output=True).returncode)
            # It never falls silent for long, and is cut off all the same.
            while not select.select([slow[-1]], [], [], 0.2)[0]:
                slow[-1].send(b"x")
            print(answer(slow[-1]))
            end = b"\\r\\n\\r\\n"
            print(answer(connect(b"POST /api/v1/bill HTTP/1.0\\r\\nContent-Length: 999999" + end)))
            print(answer(connect(b"GET / HTTP/1.0\\r\\nX: " + b"x" * 50000 + end)) != "200")
            """, monitor.port).split() == ["200", "0", "closed", "413", "True"]
        assert monitor.fetch("/metrics", "DELETE")[0] == monitor.fetch("/", "POST")[0] == 405
        assert monitor.fetch("/../../etc/passwd")[0] == 404
        assert monitor.fetch("/metrics", "HEAD")[::2] == [200, ""]


def test_without_slurmdbd_or_any_section():
    with Lab() as lab:
        port = spare_port(lab)
        lab.write("steward.yaml", f"service: {{listen: '127.0.0.1:{port}', state: state}}\n")
        with Background(lab, "stewardd", "stewardd") as daemon:
            def scrape():
                result = Shell(lab).run(f"exec 3<>/dev/tcp/127.0.0.1/{port}; "
                                        r"printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3; cat <&3")
                return " 200 " in result.stdout[:16] and result.stdout.split("\n\n", 1)[1]
            series = parse(until(scrape))
            assert series["slurm_gpus_total"] == 16
            assert {value for name, value in series.items() if "source_up" in name} == {1}
            assert "error" not in daemon.log()
            assert "no 'billing' section" in lab.run("steward bill").stdout
        lab.write("steward.yaml", "metrics:\n  reveal: [job]\n")
        assert re.search(r"steward.yaml:2: .*did you mean 'jobs'", lab.run("steward check").stdout)
