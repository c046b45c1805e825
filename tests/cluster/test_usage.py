"""steward-agent on Slurm's real cgroups of version 1, and what stewardd makes of its reports."""
import base64
import gzip
import json
import os
import re
import shutil
import tempfile
import time

import pytest
from pytest import approx

from billing import Background, await_state, fetch, new_database, spare_port
from lab import execute, until
from mail import fields_of
from usage import MIB, PEERS, Site, cgroup_lab, needs_cgroups, needs_peers

pytestmark = needs_cgroups

SLURM_CONF = """
    NodeName=far NodeHostname=far NodeAddr=127.0.0.9 Port=1 State=DOWN
    PartitionName=weighted Nodes=n1 TRESBillingWeights=CPU=1,Mem=1G
"""


@pytest.fixture(scope="module")
def lab():
    with cgroup_lab("--postgres", slurm_conf=SLURM_CONF) as started:
        yield started


@pytest.fixture
def site(lab):
    with Site(lab) as started:
        yield started


@pytest.fixture
def big_file():
    """Not in /tmp, which may be in memory."""
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as file:
        file.write(os.urandom(MIB) * 300)
        os.fsync(file.fileno())
        os.chmod(file.name, 0o644)
        yield file.name


@pytest.mark.version_sensitive
def test_known_loads_come_out_within_two_percent(lab, site, big_file):
    spinning = site.submit("-c 2", "load cpu 2 & load cpu 2; wait")
    filling = site.submit("--mem=1G", "load memory 400 sleep 2")
    reading = site.submit("--mem=1G", f"load read {big_file} sleep 2")

    assert site.recorded(spinning)["cpu_seconds"] == approx(4, rel=0.02)
    assert site.recorded(filling)["memory_used"] == approx(400 * MIB, rel=0.02)
    read = site.recorded(reading)
    assert read["measurement"]["cache"] == approx(300 * MIB, rel=0.02)
    assert read["memory_used"] < 0.04 * 300 * MIB and not read["memory_includes_cache"]
    report = fields_of(lab.succeed(f"jobinfo {reading}"))
    assert report["Measured by"] == "steward-agent" and report["Page cache"].startswith("30")
    assert max(int(row["memory_bytes"] or 0) for row in site.series(filling)) == approx(
        400 * MIB, rel=0.02)


@pytest.mark.version_sensitive
def test_a_job_between_two_samples_has_exact_totals(lab):
    with Site(lab, interval="5m", nodes=["n1"]) as site:
        spinning = site.submit("-w n1", "load cpu 2")
        filling = site.submit("-w n1 --mem=1G", "load memory 400")
        in_parallel = site.submit("-w n1 --mem=1G", "load memory 200 sleep 1 & " * 2 + "wait")
        writing = site.submit("-w n1 --mem=1G", "f=$(mktemp -p /var/tmp); "
                              "head -c 500M /dev/zero >$f; load memory 100; rm $f")
        for job in spinning, filling, in_parallel, writing:
            await_state(lab, job, "COMPLETED")
        site.agents["n1"].stop()  # It leaves the reports in its spool.
        site.start_agent("n1")
        assert site.measured(spinning)["cpu_seconds"] == approx(2, rel=0.02)
        assert site.measured(filling)["memory_used"] == approx(400 * MIB, rel=0.02)
        assert site.measured(in_parallel)["memory_used"] == approx(400 * MIB, rel=0.03)
        assert site.measured(writing)["memory_used"] == approx(100 * MIB, rel=0.04)
        assert site.info(filling)["measured_by"] == "steward-agent"


@pytest.mark.version_sensitive
def test_steps_add_up_although_slurm_removes_the_cgroup_between_them(lab, site):
    step = f"srun -N1 -n1 -w n1 {lab.etc}/load cpu 1.5"
    output = lab.succeed("salloc -N2 sh -c", f"{step}; {step}")
    info = site.recorded(re.search(r"allocation (\d+)", output)[1])
    assert {node["node"]: node["cpu_seconds"] for node in info["measurement"]["nodes"]} == {
        "n1": approx(3, rel=0.02), "n2": 0}


def test_a_kill_for_memory_is_counted(site):
    job = site.submit("--mem=100M", "load memory 300; load memory 300; true")
    assert site.recorded(job)["measurement"]["oom_kills"] == 2


def test_each_run_of_a_requeued_job_has_its_own_figures(lab, site):
    job = site.submit("-w n1 --requeue",
                      'load cpu $((1 + ${SLURM_RESTART_COUNT:-0})); [ -n "$SLURM_RESTART_COUNT" ] '
                      "|| sleep 600")
    site.measured(job, lambda info: info["cpu_seconds"] and info["cpu_seconds"] > 0.99)
    lab.admin(f"scontrol requeue {job}")
    until(lambda: lab.run(f"scontrol update job={job} starttime=now", user=None).returncode == 0)
    until(lambda: [row for row in site.usage("--by job") if row["runs"] == 2])
    info = site.info(job)
    assert [info["earlier_runs"][0]["cpu_seconds"], info["cpu_seconds"]] == approx([1, 2], rel=0.03)


def test_nothing_is_lost_while_stewardd_is_away(lab, site):
    site.books.daemon.stop("KILL")
    job = site.submit("-w n1", "load cpu 1")
    spool = lab.directory / "run/steward/usage-spool-n1"
    until(lambda: list(spool.glob("*")), "a report in the spool")
    assert "Slurm, because stewardd does not answer" in lab.succeed(f"jobinfo {job}")
    site.agents["n1"].stop("KILL")

    # The run is first recorded without the node's report.
    site.books.start()
    until(lambda: "did not measure all of it: 1 run" in lab.admin("steward usage"))
    site.start_agent("n1")
    assert site.recorded(job)["cpu_seconds"] == approx(1, rel=0.03)
    assert not list(spool.iterdir())


def test_a_gap_stays_a_gap_and_the_totals_stay_exact(lab, site):
    job = site.submit("-w n1", "load sleep 5 cpu 1 sleep 600")
    # The first samples may be from before the job has a cgroup.
    site.measured(job, lambda info: info["measurement"]["seconds"] > 0.5
                  and any(row.get("cpus_busy") for row in site.series(job)))
    site.agents["n1"].stop()
    stopped = time.monotonic()
    until(lambda: time.monotonic() > stopped + 7, "a gap")
    site.start_agent("n1")
    # The first sample after the gap gives the totals, and the second one a value in the series.
    until(lambda: "," * 12 in ",".join(row["cpus_busy"] for row in site.series(job)).strip(","),
          "a value after the gap")
    assert site.info(job)["measurement"]["cpu_seconds"] == approx(1, rel=0.03)
    assert "reported only a part of the run" in lab.succeed(f"jobinfo {job}")


def test_lost_files_lose_no_later_job(lab, site):
    site.recorded(site.submit("-w n1", "load sleep 1"))
    shutil.rmtree(lab.directory / "run/steward/usage-spool-n1")
    for path in site.books.state.glob("usage.db*"):
        path.unlink()
    job = site.submit("-w n1", "load cpu 1")
    site.agents["n1"].await_log("was removed or replaced while in use; restart stewardd")
    site.books.daemon.stop()
    site.books.start()
    assert site.recorded(job)["cpu_seconds"] == approx(1, rel=0.03)


def test_a_job_that_had_no_epilog_is_ended(lab, site):
    waiting = re.search(r"allocation (\d+)", lab.succeed("salloc --no-shell -w n1"))[1]
    notes = lab.directory / "run/steward/usage/n1"
    until((notes / waiting).exists)
    for job in waiting, "99999":
        (notes / job).write_text("1000\n0\n61001\n0\nend")
    site.agents["n1"].stop()
    site.start_agent("n1").await_log("job 99999 has left this node without an epilog")
    until(lambda: [note.name for note in notes.glob("*")] == [waiting])


def test_a_frozen_agent_does_not_hold_a_job_up(lab, site):
    site.agents["n1"].signal("STOP")
    try:
        assert "done" in lab.succeed("srun -w n1 echo done")
    finally:
        site.agents["n1"].signal("CONT")


def test_a_node_reports_only_for_itself(lab, site):
    site.start_agent("far", "127.0.0.1 is not an address of far")
    site.start_agent("n9", "Slurm has no node 'n9'")
    assert "another steward-agent is running for node n1" in lab.run(
        "steward-agent --node n1", user=None).stdout
    with Background(lab, "not-root", "env", "STEWARD_STATE=/tmp/not-root" + lab.etc.suffix,
                    "steward-agent", "--node", "n1", user="student") as agent:
        agent.await_log("only root may report for a node, and this is student")
    shutil.rmtree("/tmp/not-root" + lab.etc.suffix)

    site.reconfigure("check_address: false")
    site.agents["far"].await_log("reporting to stewardd")


def test_the_agent_follows_its_file_and_survives_a_mistake(lab, site):
    good = (lab.etc / "steward.yaml").read_text()
    agent = site.agents["n1"]
    lab.write("steward.yaml", good.replace("interval: 500ms", "interval: 500"))
    agent.await_log("the last good file stays in force")
    lab.write("steward.yaml", good.replace("usage:\n  interval: 500ms", ""))
    agent.await_log("has none of the sections")
    lab.write("steward.yaml", good.replace("500ms", "400ms\n  from_a_later_release: 1"))
    agent.await_log("every 0.4 s")


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_waste_is_priced_and_users_see_only_their_own(lab, database):
    with Site(lab, service=new_database(lab)[0] if database == "postgres" else "") as site:
        idle = site.submit("-p weighted -c 4 --mem=4G", "load memory 1024 sleep 4")
        other = site.submit("-w n2", "sleep 1", user="postdoc")
        info = site.recorded(idle)
        site.recorded(other)
        [row] = site.usage(user="student")
        seconds, busy = info["elapsed_seconds"], info["cpu_seconds"]
        assert (row["user"], row["runs"], row["cost"]) == ("student", 1, 8 * seconds)
        assert row["wasted"] == approx((4 + 3) * seconds - busy, rel=0.005)
        assert row["mem%"] == 25

        assert [row["user"] for row in site.usage()] == ["student", "postdoc"]
        assert [row["node"] for row in site.usage("--by node")] == ["n1", "n2"]
        assert [row["partition"] for row in site.usage("--by partition -u postdoc")] == ["normal"]
        assert site.usage("-u postdoc", user="student") == []
        assert site.info(other, user="student")["measurement"] is None
        account = site.info(other)["account"]
        lab.admin(f"sacctmgr -i add coordinator account={account} names=student")
        try:
            until(lambda: site.usage("-u postdoc", user="student"), "a coordinator's rights")
        finally:
            lab.admin(f"sacctmgr -i delete coordinator account={account} names=student")


def test_a_terminal_gets_graphs(lab, site):
    job = site.submit("--mem=200M", "load sleep 2 memory 190 sleep 2")
    site.recorded(job)
    shown = lab.succeed("script -qec", f"env TERM=xterm NO_COLOR=1 jobinfo {job}", "/dev/null")
    graph = fields_of(shown)["Memory over time"].strip()
    assert graph.startswith("▁") and "█" in graph and "peak 19" in graph
    assert "over time" not in lab.succeed(f"jobinfo {job}")


def test_prometheus_gets_jobstats_names(lab):
    port = spare_port(lab)
    with Site(lab, f"listen: 127.0.0.1:{port}", nodes=["n1"]) as site:
        job = site.submit("-w n1 --mem=1G", "load memory 200 sleep 600")
        site.measured(job, lambda info: info["measurement"]["memory"] > 200 * MIB)
        status, text = fetch(lab, port, "/metrics")
        values = dict(line.split() for line in text.splitlines() if line[0] != "#")
        labels = f'{{jobid="{job}",step="",task=""}}'
        assert float(values["cgroup_memory_rss_bytes" + labels]) == approx(200 * MIB, rel=0.02)
        assert float(values["cgroup_memory_total_bytes" + labels]) == 1024 * MIB
        assert values["cgroup_uid" + labels] == lab.admin("id -u student").strip()
        if shutil.which("promtool"):
            lab.write("metrics", text + "\n")
            assert "error" not in execute(
                "sh", "-c", f"promtool check metrics <{lab.etc}/metrics").stdout


def comment_of(lab, job):
    return lab.admin(f"sacct -nPX -j {job} -o AdminComment").strip()


@pytest.mark.version_sensitive
def test_each_task_gets_its_own_jobstats_comment_and_no_other_is_replaced(lab):
    with Site(lab, "jobstats_comment: true") as site:
        noted = site.submit("--hold", "sleep 1")
        lab.admin(f"scontrol update job={noted} admincomment=mine")
        lab.admin(f"scontrol release {noted}")
        array = site.submit("-a 1-2", "load cpu $SLURM_ARRAY_TASK_ID")
        for task in 1, 2:
            site.recorded(f"{array}_{task}")
        for task in 1, 2:
            comment = comment_of(lab, f"{array}_{task}")
            [node] = json.loads(gzip.decompress(base64.b64decode(comment[4:])))["nodes"].values()
            assert comment.startswith("JS1:") and node["total_time"] == approx(task, rel=0.03)
        site.recorded(noted)
        assert comment_of(lab, noted) == "mine"


@needs_peers
def test_reportseff_reads_the_comment(lab):
    with Site(lab, "jobstats_comment: true") as site:
        job = site.submit("-c 2 --mem=1G", "load memory 512 cpu 2 sleep 1")
        info = site.recorded(job)
        shown = lab.admin(f"{PEERS}/bin/reportseff --no-color --parsable --format "
                          f"JobID,CPUEff,MemEff {job}")
        cpu, memory = (float(cell.strip("%")) for cell in shown.split()[-1].split("|")[1:3])
        assert cpu == approx(100 * info["cpu_efficiency"], abs=0.11)
        assert memory == approx(100 * info["memory_efficiency"], abs=0.11)
