"""What the metrics show in each output, and to whom."""
import json
import re
import time
from xml.etree import ElementTree

import pytest

from billing import Background, empty_queue, forge_run, spare_port, sql
from lab import EXAMPLES, ROOT, Lab, until
from monitoring import Monitor, needs
from users import MEASURING, Shell

BILLING = "billing: {price: 3600, currency: EUR, interval: 200ms}"
RULES = "[{use: require_gpu, when: {partition: debug}}]"
NASTY = 'a "b" \\ <i>é\n\x1b'
pytestmark = pytest.mark.several_users


@pytest.fixture(scope="module")
def lab():
    conf = MEASURING + "MessageTimeout=3\nPriorityType=priority/multifactor\n"
    with Lab("--accounting", slurm_conf=conf) as started:
        yield started


@pytest.fixture
def sh(lab):
    yield Shell(lab)
    lab.admin("pbsnodes -c n[1-4]")
    empty_queue(lab)


def fill(sh):
    """n1 is full, n2 partly in use, n3 drained and n4 idle."""
    sh.of(None)('scontrol update NodeName=n3 State=DRAIN Reason="Steward: check_fs_mount: $1"',
                "/home is gone")
    full = sh.sbatch("-w n1 -n8", "sleep 300")
    sh.await_state(full, "RUNNING")
    sh.await_state(sh.of("postdoc").sbatch("-w n2 -n2 --gpus=3", "sleep 300"), "RUNNING")
    sh.sbatch("-w n1 -p cpu,gpu -a 1-5")
    sh.sbatch(f"-d afterok:{full}")
    sh.of("postdoc").sbatch("-H")


@pytest.mark.version_sensitive
def test_the_exporters_series_and_ours(sh, lab):
    with Monitor(lab) as monitor:
        monitor.await_series({"slurm_queue_running": 0, "slurm_cpus_idle": 32,
                              'slurm_partition_jobs_pending{partition="cpu"}': 0})
        fill(sh)
        series = monitor.await_series({
            "slurm_cpus_alloc": 10, "slurm_cpus_idle": 14, "slurm_cpus_other": 8,
            "slurm_cpus_total": 32, "slurm_gpus_alloc": 3, "slurm_gpus_total": 16,
            "slurm_nodes_alloc": 1, "slurm_nodes_mix": 1, "slurm_nodes_drain": 1,
            "slurm_nodes_idle": 1, "slurm_nodes_down": 0,
            'slurm_node_cpu_idle{node="n2",status="mixed"}': 6,
            'slurm_node_mem_alloc{node="n1",status="allocated"}': 4000,
            'slurm_partition_cpus_allocated{partition="gpu"}': 10,
            'slurm_partition_jobs_pending{partition="gpu"}': 5,
            'slurm_partition_jobs_pending{partition="normal"}': 2,
            "slurm_queue_pending": 7, "slurm_queue_pending_dependency": 1, "slurm_queue_running": 2,
            'slurm_user_cpus_running{user="student"}': 8,
            'slurm_account_jobs_pending{account="chemistry"}': 1,
            'steward_jobs{state="eligible"}': 5, 'steward_jobs{state="on_hold"}': 2,
            'steward_pending_jobs{reason="JobHeldUser"}': 1,
            'steward_gpus{type="a100",state="allocated"}': 3,
            'steward_gpus{type="a100",state="other"}': 4,
            'steward_account_gpus_running{account="chemistry"}': 3,
            'steward_health_failing_nodes{check="check_fs_mount"}': 1,
            'steward_partition_longest_wait_seconds{partition="normal"}': 0})
        assert "/".join(str(int(series[f"slurm_cpus_{part}"])) for part in
                        ("alloc", "idle", "other", "total")) == sh("sinfo -h -o %C").strip()
        assert 0 <= series['steward_partition_typical_wait_seconds{partition="normal"}'] < 60
        assert series["slurm_scheduler_threads"] >= 1
        until(lambda: monitor.series()['steward_partition_longest_wait_seconds{partition="cpu"}'])
        share = 'slurm_account_fairshare{account="physics"}'
        assert 0 < until(lambda: monitor.series().get(share)) <= 1

        monitor.reload("slurm_names: false")
        assert not any(name.startswith("slurm_")
                       for name in monitor.await_series({"slurm_cpus_total": None}))


@pytest.mark.version_sensitive
def test_policy_cost_and_efficiency(sh, lab):
    now = int(time.time())
    forge_run(lab, 800_000, now - 1100, now - 100, account="admin", tres_alloc="1=4,2=1024,4=1")
    sql(lab, "INSERT INTO lab_step_table (job_db_inx, id_step, state, time_start, time_end, "
        "user_sec, tres_usage_in_tot) SELECT job_db_inx, 0, 3, time_start, time_start + 500, "
        f"1000, '2={1 << 29}' FROM lab_job_table WHERE id_job = 800000")
    with Monitor(lab, "reveal: [efficiency, cost]", BILLING, RULES) as monitor:
        until(lambda: sh.run("sbatch -H -p debug --wrap true").returncode)
        sh.sbatch("-n3", "sleep 1")
        monitor.await_series({
            'steward_policy_rule_outcomes_total{rule="require_gpu",outcome="rejected"}': 1,
            'steward_policy_decisions_total{answer="reject"}': 1, "steward_policy_current": 1,
            'steward_account_cpu_efficiency_ratio{account="admin"}': 0.25,
            'steward_account_memory_efficiency_ratio{account="admin"}': 0.5,
            "steward_outbox_messages": 0})

        def agrees():
            rows = json.loads(sh.of(None).run("steward bill --json --account physics --from $1",
                                              time.strftime("%Y-%m")).stdout)
            return rows and rows[0]["amount"] == monitor.series().get(
                'steward_account_month_cost{account="physics",currency="EUR"}') != 0
        until(agrees)
        # The controller writes its statistics every two seconds.
        monitor.await_series({
            'steward_policy_rule_duration_seconds_bucket{rule="require_gpu",le="+Inf"}': 2,
            'steward_policy_rule_duration_seconds_count{rule="require_gpu"}': 2})

        fill(sh)
        released = set((ROOT / "tests/released-15ea94a/metric-names.txt").read_text().split())
        until(lambda: released <= {name.split("{")[0] for name in monitor.series()},
              "every name that the release served")

        # A record that reaches slurmdbd late is counted, and none is counted twice.
        # It stays hidden until it has its step.
        forge_run(lab, 800_001, now - 1100, now - 100, account="admin", tres_alloc="1=4,4=1",
                  deleted=1)
        sql(lab, "INSERT INTO lab_step_table (job_db_inx, id_step, state, time_start, time_end, "
            "user_sec) SELECT job_db_inx, 0, 3, time_start, time_end, 3000 "
            "FROM lab_job_table WHERE id_job = 800001; "
            "UPDATE lab_job_table SET deleted = 0 WHERE id_job = 800001")
        monitor.await_series({'steward_account_cpu_efficiency_ratio{account="admin"}': 0.5})


def test_money_is_shown_only_if_the_site_reveals_it(sh, lab):
    def physics():
        accounts = (monitor.api("cluster")["billing"] or {"accounts": []})["accounts"]
        return next((each for each in accounts if each["name"] == "physics"), {})
    with Monitor(lab, "reveal: [efficiency]", BILLING) as monitor:
        sh.sbatch("-n8", "sleep 5")
        assert until(lambda: physics().get("cpu_hours")) and physics()["cost"] is None
        assert "month_cost" not in monitor.text("/metrics")
        assert monitor.series()['steward_account_month_cpu_seconds{account="physics"}'] > 0
        for word in ("cost", "usage"):
            monitor.reload(f"reveal: [{word}]")
            assert until(lambda: physics().get("cost")) > 0
            assert "month_cost{" in monitor.text("/metrics")
            monitor.reload("reveal: []")
            until(lambda: physics().get("cost") is None)


@pytest.mark.version_sensitive
def test_a_gpu_with_a_shard_in_use_is_not_idle(sh, lab):
    with Monitor(lab) as monitor:
        sh.await_state(sh.sbatch("-w n1 --gres=shard:1", "sleep 300"), "RUNNING")
        monitor.await_series({"slurm_gpus_alloc": 1, "slurm_gpus_idle": 15})
        sh.sbatch("-w n2 --gres=shard:2 -a 1-4", "sleep 300")
        sh.sbatch("-w n1 --gres=gpu:1", "sleep 300")
        monitor.await_series({"slurm_queue_running": 6, "slurm_gpus_idle": 10,
                              'steward_gpus{type="a100",state="allocated"}': 6})

        # Eight jobs fill the four GPUs. When one ends, its GPU still has another.
        array = sh.sbatch("-w n3 --gres=shard:1 -a 1-8", "sleep 300")
        monitor.await_series({"slurm_queue_running": 14, "slurm_gpus_idle": 6})
        sh(f"scancel {array}_1; qwait {array}_1")
        monitor.await_series({"slurm_queue_running": 13, "slurm_cpus_alloc": 13,
                              "slurm_gpus_idle": 6})


@pytest.mark.version_sensitive
def test_every_output_puts_a_node_in_the_same_class(sh, lab):
    admin = sh.of(None)
    sh.await_state(sh.sbatch("-w n1", "sleep 300"), "RUNNING")
    admin("scontrol update NodeName=n1 State=DRAIN Reason=fan")
    reserve = "scontrol create reservation start=now duration=60 users=root"
    admin(f"{reserve} reservationname=work nodes=n2 flags=maint\n"
          f"{reserve} reservationname=course nodes=n3")
    try:
        with Monitor(lab) as monitor:
            wanted = {"draining": 1, "maintenance": 1, "reserved": 1, "idle": 1, "allocated": 0,
                      "drained": 0, "rebooting": 0, "down": 0}
            monitor.await_series({f'steward_nodes{{state="{name}"}}': count
                                  for name, count in wanted.items()} | {
                "slurm_nodes_drain": 1, "slurm_nodes_maint": 1, "slurm_nodes_resv": 1,
                "slurm_nodes_idle": 1, "slurm_cpus_other": 15, "slurm_gpus_idle": 8})
            nodes = monitor.api("cluster")["nodes"]
            assert {name: nodes[name] for name in wanted} == wanted
            assert [node["is_in_service"] for node in nodes["list"]] == [False, False, True, True]
        assert re.findall(r"state = (\S+)", sh("pbsnodes")) == [
            "offline", "offline", "reserve", "free"]
        assert re.findall(r"^n\d", sh("pbsnodes -l"), re.MULTILINE) == ["n1", "n2"]
        assert re.findall(r"(DOWN|ONLINE|FREE): +(\d+)", sh("nodes")) == [
            ("DOWN", "2"), ("ONLINE", "2"), ("FREE", "1")]
        assert re.search(r"n2 .* DOWN .*n3 .* RESV ", sh("COLUMNS=200 gnodes"))
    finally:
        admin("scontrol delete reservationname=work; scontrol delete reservationname=course")


def test_the_page_and_jobinfo_give_the_same_reason(sh, lab):
    sh.of(None)("scontrol update NodeName=n3 State=DRAIN Reason=fan")
    job = sh.sbatch("-N4")
    with Monitor(lab) as monitor:
        until(lambda: "DRAINED" in sh(f"squeue -h -o %r -j {job}"))
        monitor.await_series({'steward_pending_jobs{reason="ReqNodeNotAvail"}': 1})
        [reason] = monitor.api("cluster")["jobs"]["reasons"]
        assert "drained" in reason["meaning"]
        assert sh.report(job)["Why it waits"].startswith(reason["meaning"])


def test_nodes_warnings_about_their_checks_are_counted(sh, lab):
    def warned(invalid, trial):
        monitor.await_series({'steward_health_warning_nodes{kind="invalid"}': invalid,
                              'steward_health_warning_nodes{kind="trial"}': trial})
    comment = 'scontrol update NodeName=$1 Comment="$2"'
    with Monitor(lab) as monitor:
        sh.of(None)(comment, "n[1-2]", "rack 4 [Steward: 3 invalid, 0 on trial: nhc.conf:3: x]")
        sh.of(None)(comment, "n3", "[Steward: 0 invalid, 1 on trial: nhc.conf:4: y]")
        warned(2, 1)
        sh.of(None)(comment, "n[1-3]", "rack 4")
        warned(0, 0)


@needs("promtool", "prometheus")
def test_prometheus_scrapes_it_and_the_rules_and_board_name_real_series(sh, lab):
    with Monitor(lab, more=BILLING, rules=RULES) as monitor:
        until(lambda: sh.run("sbatch -H -p debug --wrap true").returncode)
        fill(sh)
        sh.of(None)('scontrol update NodeName=n4 State=DRAIN Reason="$1"', NASTY)
        monitor.await_series({'steward_nodes{state="drained"}': 2, "slurm_queue_running": 2,
                              'steward_source_up{source="efficiency"}': 1})
        until(lambda: "steward_policy_rule_outcomes_total" in monitor.text("/metrics"))
        text = monitor.text("/metrics")
        sh.write("own", "".join(re.findall(r"^(?:# \w+ )?steward_.*\n", text, re.MULTILINE)))
        assert sh("promtool check metrics <own") == ""

        alerts = EXAMPLES / "monitoring" / "alerts.yml"
        port = spare_port(lab)
        sh.write("prometheus.yml", json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(alerts)],
            "scrape_configs": [{"job_name": "steward",
                                "static_configs": [{"targets": [f"127.0.0.1:{monitor.port}"]}]}]}))

        def query(expression):
            result = sh.run(f'promtool query instant -o json http://127.0.0.1:{port} "$1"',
                            expression)
            return json.loads(result.stdout) if result.returncode == 0 else None
        with Background(lab, "prometheus", "prometheus", f"--web.listen-address=127.0.0.1:{port}",
                        f"--config.file={sh.directory}/prometheus.yml",
                        f"--storage.tsdb.path={sh.directory}/data"):
            drained = 'steward_node_drained_since_timestamp_seconds{node="n4"}'
            [found] = until(lambda: query(drained))
            assert found["metric"]["reason"] == 'a "b" \\ <i>é\\x0a\\x1b'
            until(lambda: query('ALERTS{alertname="SlurmHealthCheckFailing"}'))
            board = json.loads((EXAMPLES / "monitoring" / "grafana.json").read_text())
            expressions = [each["expr"] for panel in board["panels"] for each in panel["targets"]]
            assert [each for each in expressions if query(each) is None] == []
        families = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
        named = re.findall(r"\b(?:slurm|steward)_\w+", " ".join([alerts.read_text(), *expressions]))
        # Those of accounts come only with a charge, or with usage.
        assert {name.removesuffix("_bucket") for name in named
                if not name.startswith("steward_account")} <= families


@needs("gmond")
def test_gmond_gets_genomedks_metrics(sh, lab):
    port = spare_port(lab)
    sh.write("gmond.conf", f"""
        globals {{ daemonize = no  setuid = no  mute = yes  deaf = no }}
        cluster {{ name = "lab" }}
        udp_recv_channel {{ bind = 127.0.0.1  port = {port} }}
        tcp_accept_channel {{ bind = 127.0.0.1  port = {port} }}""")
    fill(sh)
    with Background(lab, "gmond", "gmond", "-f", "-c", f"{sh.directory}/gmond.conf"), Monitor(
            lab, f"ganglia: '127.0.0.1:{port}'"):
        def metrics():
            result = sh.run(f"cat </dev/tcp/127.0.0.1/{port}")
            return {each.get("NAME"): each for each in ElementTree.fromstring(
                result.stdout or "<none/>").iter("METRIC")}
        found = until(lambda: "slurm_cores_helpdesk" in (seen := metrics()) and seen)
        wanted = {"jobs_running": 2, "jobs_pending": 5, "jobs_onhold": 2, "users_running": 2,
                  "users_pending": 1, "users_onhold": 2, "cores_student": 8, "cores_postdoc": 2,
                  "cores_helpdesk": 0, "cores_total": 24, "nodes_allocated": 2, "nodes_idle": 1,
                  "nodes_drained": 1, "nodes_draining": 0, "jobs_suspended": 0, "nodes_down": 0,
                  "hours_maxwait_express": 0}
        assert {name: float(found[f"slurm_{name}"].get("VAL")) for name in wanted} == wanted
        submitted = found["slurm_jobs_submitted"]
        assert f"Jobs submitted: {submitted.get('VAL')}\n" in sh("sdiag")
        assert (submitted.get("UNITS"), submitted.get("TYPE")) == ("jobs", "uint32")
        assert submitted.find(".//EXTRA_ELEMENT[@NAME='GROUP']").get("VAL") == "slurm"


@pytest.mark.version_sensitive
def test_privatedata_holds_in_every_output():
    with Lab("--accounting", slurm_conf=MEASURING) as lab, Monitor(
            lab, "reveal: [cost]", BILLING) as monitor:
        sh = Shell(lab)
        sh.sbatch("", "sleep 1")
        sh.sbatch("-p express", "sleep 300")
        graphs = re.findall(r"slurm_\w+", monitor.fetch("/api/v1/history")[2])

        def shown():
            text = monitor.text("/metrics") + monitor.text("/api/v1/cluster") + "".join(
                monitor.text(f"/api/v1/history?graph={graph}") for graph in graphs)
            return {word for word in everything if word in text}
        everything = {"student", "physics", "express", '"n1"', "slurm_queue_running", "month_cost{"}
        until(lambda: shown() == everything)
        conf = lab.directory / "etc" / "slurm.conf"
        plain = conf.read_text()
        for private, reveal, left in [
                ("jobs", "cost", {"express", '"n1"'}),
                ("jobs", "job_totals", {"express", '"n1"', "slurm_queue_running"}),
                ("jobs,nodes", "jobs, usage", everything - {'"n1"'}),
                ("partitions,users,accounts", "cost", {'"n1"', "slurm_queue_running"}),
                ("usage", "", everything - {"month_cost{"})]:
            conf.write_text(f"{plain}\nPrivateData={private}\n")
            lab.restart()
            monitor.reload(f"reveal: [{reveal}]")
            until(lambda: shown() == left, f"PrivateData={private} to leave {left}")

        conf.write_text(plain)
        lab.restart()
        monitor.reload("reveal: [efficiency]")
        until(lambda: "month_cpu_seconds{" in monitor.text("/metrics"))
        with (lab.directory / "etc" / "slurmdbd.conf").open("a") as slurmdbd_conf:
            slurmdbd_conf.write("PrivateData=jobs\n")
        lab.restart("slurmdbd")
        monitor.reload("reveal: []")
        until(lambda: not re.search("month_|efficiency_ratio|fairshare", monitor.text("/metrics")))
        assert shown() == everything - {"month_cost{"}
