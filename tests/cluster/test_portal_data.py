"""The portal's figures agree with those of the commands, on SQLite and on PostgreSQL."""
import json
import re
import time

import pytest
from pytest import approx

from billing import Background, await_state, empty_queue, forge_run, new_database, sbatch, sql
from lab import Lab, until
from portal import PRICE, Portal, network_of

pytestmark = pytest.mark.several_users

RULES = """[{use: deny, name: trial, when: {name: big}, mode: shadow},
           {use: default_output, pattern: '%x.out'}]"""


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--postgres") as started, network_of(started):
        yield started


@pytest.fixture(scope="module", params=["SQLite", "PostgreSQL"])
def portal(lab, request):
    with Portal(lab, has_history=True, rules=RULES) as started:
        started.await_history()
        if request.param == "PostgreSQL":
            books, (service, url) = started.books, new_database(lab)
            books.daemon.stop()
            books.service = service.splitlines()[1]
            books.configure(PRICE)
            books.bill(f"migrate --to {url}")
            books.service = service
            books.configure(PRICE)
            books.start()
            until(lambda: started.call("student", "jobs").status == 200)
        yield started
        empty_queue(lab)
    started.forget_history()


def made_up(jobs):
    return sorted(job for job in jobs if re.match(r"10\d{4}", job))


def test_a_search_finds_what_sacct_finds(lab, portal):
    since = int(time.time()) - 20 * 86400
    period = f"-S {time.strftime('%FT%T', time.localtime(since))} -E now"
    for query, options in [
            ({}, "-s CD,F,CA,TO,NF"), ({"state": "failed,TIMEOUT"}, "-s F,TO"),
            ({"user": "postdoc", "partition": "gpu"}, "-s CD,F,CA,TO,NF -u postdoc -r gpu"),
            ({"account": "root", "node": "n3", "name": "QCD"},
             "-s CD,F,CA,TO,NF --name lattice-qcd")]:
        found = made_up(portal.jobs("helpdesk", list="history", since=since, limit=37, **query))
        rows = lab.admin(f"sacct -aXnP -o JobID,NodeList {period} {options}").splitlines()
        expected = made_up(row.split("|")[0] for row in rows if row.endswith(query.get("node", "")))
        assert found and found == expected


def test_a_job_and_an_array_are_those_of_jobinfo(lab, portal):
    [task] = portal.get("student", "jobs", list="history", name="align", limit=1)["jobs"]
    lost = portal.get("root", "jobs", list="history", state="NODE_FAIL")["jobs"][0]
    for job in task["job"], task["array_id"], lost["job"]:
        assert portal.get("root", f"jobs/{job}")["reports"] == json.loads(
            lab.admin(f"jobinfo --json {job}"))[:1]
    shown = portal.get("root", f"jobs/{lost['job']}")
    assert shown["reports"][0]["node_faults"][0]["text"] == "had a GPU error (Xid 79)"
    assert "n2:0" in [line["gpu"] for line in shown["series"][0]["lines"]]


def test_money_is_that_of_steward_bill(portal):
    [balance] = portal.get("root", "balances", account="physics")["balances"]
    [billed] = portal.books.rows("balance --account physics")
    assert balance["charged"] == approx(float(billed["charged"]), abs=0.01)
    left = portal.get("root", "accounts/physics/burn-down")["left"]
    assert (left[0], left[-1]) == approx((90000, 90000 - balance["charged"]), abs=0.01)
    [invoice] = portal.get("root", "invoices", account="physics")["invoices"]
    month = {"month": invoice["month"]}
    members = portal.get("root", "accounts/physics", **month)["members"]
    assert sum(each["month"]["cost"] for each in members) == approx(invoice["total"], abs=0.01)
    costs = {each["name"]: each["month"]["cost"]
             for each in portal.get("root", "accounts", **month)["accounts"]}
    assert costs["root"] == approx(invoice["total"] + costs["chemistry"], abs=0.01)
    assert invoice["number"] in portal.get("root", f"invoices/{invoice['serial']}")["html"]


@pytest.mark.version_sensitive
def test_a_requeued_job_a_heterogeneous_one_and_an_array_that_has_begun(lab, portal):
    job = sbatch(lab, "--requeue", "sleep 600")
    parts = sbatch(lab, "-H -n1 : -n2")
    array = sbatch(lab, "-a 1-9%1", "[ $SLURM_ARRAY_TASK_ID = 1 ] || sleep 600")
    await_state(lab, job, "RUNNING")
    portal.await_job("student", job, lambda found: found["reports"][0]["elapsed_seconds"] > 1)
    lab.admin(f"scontrol requeue {job}")
    portal.await_job("student", job, lambda found: [
        run["state"] for run in found["reports"][0]["earlier_runs"]] == ["REQUEUED"])
    portal.await_job("student", parts, lambda found: [
        each["job"] for each in found["reports"]] == [f"{parts}+0", f"{parts}+1"])
    lab.admin(f"scancel {parts}")
    portal.await_job("student", f"{parts}+1", lambda found: [
        (each["job"], each["state"]) for each in found["reports"]] == [(f"{parts}+1", "CANCELLED")])
    portal.await_job("student", array, lambda found: {
        state: each["tasks"] for state, each in found["reports"][0]["states"].items()} == {
            "COMPLETED": "1", "RUNNING": "2", "PENDING": "3-9"})
    assert portal.get("student", "jobs", array=array)["total"] == 8
    assert portal.jobs("student", limit=1) == portal.jobs("student")
    empty_queue(lab)


def test_an_id_that_was_used_twice_and_a_job_that_slurmdbd_has_purged(lab, portal):
    now, job = int(time.time()), 900_000 + portal.port
    forge_run(lab, job, now - 200 * 86400, now - 200 * 86400 + 9, job_name="old", id_user=61002)
    forge_run(lab, job, now - 9, now, job_name="new")
    until(lambda: str(job) in portal.jobs("student", list="history", name="new"))
    assert [portal.get("root", f"jobs/{job}", **query)["reports"][0]["name"]
            for query in ({}, {"submit": now - 200 * 86400})] == ["new", "old"]
    purged = job + 1000
    forge_run(lab, purged, now - 9, int(time.time()), job_name="purged")
    until(lambda: str(purged) in portal.jobs("student", list="history", name="purged"))
    sql(lab, f"DELETE FROM lab_job_table WHERE id_job = {purged}")
    assert portal.get("student", f"jobs/{purged}")["reports"][0]["name"] == "purged"


def test_what_rules_did_and_would_do(lab, portal):
    lab.submit("-J big")
    rules = until(lambda: (policy := portal.get("root", "cluster")["policy"]) and {
        rule["name"]: rule["mode"] for rule in policy["rules"]
        if rule["rejected"] + rule["edited"]})
    until(lambda: portal.get("root", "rules/trial")["examples"])
    [trial, *_] = portal.get("root", "rules/trial")["examples"]
    assert (trial["user"], trial["mode"], trial["is_rejection"]) == ("student", "shadow", True)
    assert rules["default_output"] == "enforce"
    assert "big.out" in portal.get("root", "rules/default_output")["examples"][0]["effect"]


def test_a_lost_file_is_made_again_and_a_standby_takes_over_the_sessions(lab, portal):
    books = portal.books
    if not books.service:
        books.daemon.stop()
        (books.state / "portal.db").unlink()
        books.start()
        assert portal.call("student", "jobs").status == 401
        portal.tokens.clear()
    else:
        lab.write("second.yaml", (lab.etc / "steward.yaml").read_text()
                  .replace(str(books.state), f"{books.state}-second"))
        books.daemon.stop("KILL")
        books.daemon = Background(lab, "second", "stewardd", "--config", "second.yaml")
        books.daemon.await_log("listening on")
    until(lambda: (answer := portal.call("student", "jobs", list="history")).status == 200
          and answer.json["jobs"])
