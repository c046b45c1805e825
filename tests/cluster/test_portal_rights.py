"""Who may see and do what in the portal."""
import re
import threading

import pytest

from billing import await_state, empty_queue, sbatch, spare_port
from lab import ROOT, Lab, slurm_release, until
from monitoring import calls_to_controller
from portal import PRICE, Portal, network_of, request

pytestmark = pytest.mark.several_users

RULES = "[{use: deny, name: no_bad, when: {name: bad}}]"
# student owns the job, postdoc coordinates its account, and `visitor` is a user with no account.
CALLERS = [None, "visitor", "student", "postdoc", "helpdesk", "root"]


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting") as started, network_of(started):
        started.admin("sacctmgr -i add coordinator account=physics names=postdoc")
        yield started


@pytest.fixture(scope="module")
def portal(lab):
    with Portal(lab, has_history=True, rules=RULES) as started:
        started.await_history()
        until(lambda: lab.run("sbatch -H -J bad --wrap true").returncode)
        yield started


@pytest.fixture(autouse=True)
def clean_queue(lab):
    yield
    empty_queue(lab)


def test_the_openapi_file_has_the_routes_of_the_code(portal):
    source = (ROOT / "src/server/portal/api/routes.cpp").read_text()
    in_code = {(method, path, access, frozenset(parameters.split())) for
               method, path, access, parameters in
               re.findall(r'{(get|post), "(.*?)", (\w+), \w+(?:,\s+"(.*?)")?}', source)}
    shared = portal.api["components"]["parameters"]

    def names_in(operation):
        each = [shared.get(one.get("$ref", "").split("/")[-1], one)
                for one in operation.get("parameters", [])]
        return frozenset(one["name"] for one in each if one["in"] == "query")
    assert in_code == {(method, re.sub(r"{\w+}", "{}", path[1:]), each["x-access"], names_in(each))
                       for path, methods in portal.api["paths"].items()
                       for method, each in methods.items()}


@pytest.mark.version_sensitive
def test_every_route_as_every_kind_of_caller(lab, portal):
    [serial] = [each["serial"] for each in
                portal.get("root", "invoices", account="physics")["invoices"]]
    everyone, users = [200] * 6, [401] + [200] * 5
    members, owners = [401, 404] + [200] * 4, [401, 403] + [200] * 4
    operators, administrators = [401, 403, 403, 403, 200, 200], [401] + [403] * 4 + [200]
    expected = {
        "get /session": everyone, "post /session": [401] * 6, "get /cluster": everyone,
        "get /history": everyone, "get /jobs": users, "get /jobs/{id}": users,
        "post /jobs/{id}/cancel": owners, "post /jobs/{id}/hold": owners,
        "post /jobs/{id}/release": owners, "get /accounts": users, "get /accounts/{name}": members,
        "get /accounts/{name}/burn-down": [401, 404, 403, 200, 200, 200], "get /balances": users,
        "get /invoices": users, "get /invoices/{serial}": [401, 404, 404, 200, 200, 200],
        "get /waste": users, "get /nodes/{name}": everyone,
        "post /nodes/{name}/drain": administrators, "post /nodes/{name}/resume": administrators,
        "get /repairs": operators, "get /rejections": users, "get /rules/{name}": operators,
        "post /logout": everyone}
    assert set(expected) == {f"{method} {path}" for path, methods in portal.api["paths"].items()
                             for method in methods}

    def status_of(route, caller):
        method, path = route.split(" /")
        job = "{id}" in path and sbatch(lab, "-H" if "release" in path else "--begin=now+1hour")
        if job:
            # Its owner may get it from slurmdbd before stewardd has read the queue again.
            portal.await_job("student", job, lambda found: found["actions"])
        name = {"accounts": "physics", "nodes": "n4", "rules": "no_bad"}.get(path.split("/")[0])
        return portal.call(caller, path.format(id=job, name=name, serial=serial),
                           {"reason": "fan", "link": "wrong"} if method == "post" else None,
                           **{"graph": "slurm_nodes"} if path == "history" else {}).status
    found = {route: [status_of(route, caller) for caller in CALLERS] for route in expected}
    assert found == expected
    assert portal.call("student", "jobs").status == 401
    portal.tokens.clear()


def test_money_and_measurements_are_for_the_owner_the_coordinator_and_operators(portal):
    def sees(user):
        [job] = portal.get(user, "jobs", list="history", name="align", limit=1)["jobs"] or [None]
        answer = portal.call(user, f"jobs/{own}").json
        report = answer.get("reports", [{}])[0]
        return [bool(each) for each in (
            job and job["cost"], job and job["cpu_efficiency"], report.get("cost"),
            report.get("measurement"), answer.get("series"),
            portal.get(user, "waste", user="student", days=9)["worst"],
            portal.get(user, "balances")["balances"])]
    own = portal.get("student", "jobs", list="history", name="align", limit=1)["jobs"][0]["job"]
    assert [sees(user) for user in CALLERS[1:]] == [[False] * 7] + [[True] * 7] * 4

    def members(user):
        return {each["name"] for each in portal.get(user, "accounts/physics")["members"]}
    assert members("student") == {"student"} and members("postdoc") >= {"student", "helpdesk"}
    assert [each["granted"] for each in portal.get("student", "balances")["balances"]] == [None]
    assert portal.get("student", "invoices")["invoices"] == []
    assert portal.call("postdoc", "rejections", user="student").status == 403
    assert portal.get("helpdesk", "rejections", user="student")["rejections"][0]["rule"] == "no_bad"
    assert portal.get("student", "nodes/n2")["timeline"] is None
    assert portal.get("helpdesk", "nodes/n2")["timeline"]


@pytest.mark.version_sensitive
def test_a_hold_and_a_release_go_through_slurms_checks_and_are_logged(lab, portal):
    job = lab.submit("--begin=now+1hour")
    lab.admin(f"scontrol hold {job.id}")
    assert portal.await_job("student", job.id, lambda found: found["actions"] == ["cancel"])
    for action in "hold", "release":
        portal.call("student", f"jobs/{job.id}/{action}", {})
    assert job["Reason"] == "JobHeldAdmin"
    assert portal.call("helpdesk", f"jobs/{job.id}/release", {}).status == 200
    assert portal.call("student", f"jobs/{job.id}/hold", {}).status == 200
    assert job["Reason"] == "JobHeldUser"
    assert portal.get("student", f"jobs/{job.id}")["actions"] == ["cancel", "release"]
    log = portal.books.daemon.log()
    assert f"student: /api/v1/jobs/{job.id}/release {{}}: refused" in log
    assert f"helpdesk: /api/v1/jobs/{job.id}/release {{}}: done" in log


@pytest.mark.version_sensitive
@pytest.mark.parametrize("options", ["-H", "-H -a 1-3"])
def test_jobinfo_names_who_cancelled_a_job_in_the_portal(lab, portal, options):
    job = sbatch(lab, options)
    lab.admin(f"scontrol update job={job} admincomment=ticket")
    assert portal.call("postdoc", f"jobs/{job}/cancel", {}).status == 200
    uid = lab.admin("id -u postdoc").strip()
    assert f"AdminComment=ticket [Steward portal: cancelled by uid {uid}]" in lab.admin(
        f"scontrol show job {job}")
    if "-a" not in options:
        until(lambda: "cancelled by postdoc" in lab.admin(f"jobinfo {job}"))


def test_an_action_on_one_task_leaves_the_others(lab, portal):
    array = sbatch(lab, "-H -a 1-3")
    assert portal.call("student", f"jobs/{array}_2/cancel", {}).status == 200
    assert lab.admin("squeue -hr -o %i").split() == [f"{array}_1", f"{array}_3"]
    for path, status in [("nodes/ALL/drain", 404), ("nodes/n[1-2]/drain", 404)]:
        assert portal.call("root", path, {"reason": "x"}).status == status
    assert portal.call("root", "nodes/n1/drain", {"reason": " "}).status == 400


def test_another_site_cannot_act(lab, portal):
    job = sbatch(lab, "-H")
    for headers, status in [({"Content-Type": "text/plain"}, 415),
                            ({"Sec-Fetch-Site": "same-site"}, 403),
                            ({"Sec-Fetch-Site": "cross-site"}, 403)]:
        assert portal.call("student", f"jobs/{job}/cancel", {}, headers).status == status
    assert portal.call("student", f"jobs/{job}/cancel").status == 405
    await_state(lab, job, "PENDING")


def test_a_link_works_once_and_a_session_outlasts_a_restart(portal):
    secret = portal.link("student").removeprefix(f"{portal.url}/#login=")
    portal.tokens["own"] = portal.call(None, "session", {"link": secret}).json["token"]
    assert portal.call(None, "session", {"link": secret}).status == 401
    portal.books.daemon.stop("KILL")
    portal.books.start()
    assert portal.get("own", "session")["user"]["name"] == "student"
    assert not any(portal.tokens["own"].encode() in path.read_bytes()
                   for path in portal.books.state.glob("portal.db*"))
    until(lambda: portal.call("own", "jobs").status == 200)


def test_bad_parameters_get_a_clear_answer(portal):
    for path, query, text in [
            ("jobs", {"usr": "x"}, "There is no parameter 'usr'"),
            ("jobs", {"limit": 0}, "1 to 1000"),
            ("jobs", {"user": "nobody-at-all"}, "There is no user"),
            ("jobs", {"state": "DONE"}, "not one of the states"),
            ("jobs", {"list": "history", "after": "1-2"}, "'next' of the previous page"),
            ("jobs/12.batch", {}, "not a job's id"),
            ("jobs", {"node": "n[1-2]"}, "one node"),
            ("accounts", {"month": "May"}, "such as 2027-03")]:
        answer = portal.call("student", path, **query)
        assert answer.status == 400 and text in answer.json["error"]
    assert portal.jobs("student", list="history", name="'; DROP TABLE portal_jobs; -- %") == []


def test_open_pages_cause_no_call_to_the_controller():
    with Lab("--accounting") as lab, network_of(lab):
        job = sbatch(lab, "-H")
        with Portal(lab, "metrics: {interval: 1h}", features="") as portal:
            portal.await_job("student", job)
            before = calls_to_controller(lab)

            def load():
                for path in ["session", "cluster", "jobs", f"jobs/{job}", "accounts",
                             "nodes/n1"] * 4:
                    statuses.append(portal.call("student", path).status)
            statuses, threads = [], [threading.Thread(target=load) for _ in range(10)]
            for step in threading.Thread.start, threading.Thread.join:
                list(map(step, threads))
            after = calls_to_controller(lab)
            assert statuses == [200] * 240
            assert {name for name in after if after[name] != before.get(name)} <= {
                "REQUEST_STATS_INFO"}


@pytest.mark.version_sensitive
def test_private_data_hides_what_slurm_hides():
    with Lab("--accounting", slurm_conf="PrivateData=jobs,nodes") as lab, network_of(lab):
        lab.admin("sacctmgr -i add coordinator account=physics names=postdoc")
        with Portal(lab) as portal:
            jobs = [sbatch(lab, options, user=user) for user in ("student", "postdoc")
                    for options in ("-H", "")]
            until(lambda: len(portal.jobs("root", list="history")) == 2 == len(portal.jobs("root")))
            for user in CALLERS[1:-1]:
                queue = lab.succeed("squeue -h -o %i", user=user).split()
                assert sorted(portal.jobs(user)) == sorted(queue)
                assert sorted(portal.jobs(user, list="history")) == [
                    str(int(job) + 1) for job in sorted(queue)]
                assert [job for job in jobs if portal.call(user, f"jobs/{job}").status == 200] == [
                    job for job in jobs if {str(job), str(job - 1)} & set(queue)]
                is_operator = user == "helpdesk"
                assert (portal.get(user, "cluster")["nodes"] is not None) == is_operator
                assert portal.call(user, "nodes/n1").status == (200 if is_operator else 403)
                assert portal.get(user, "history", graph="slurm_nodes")["is_hidden"] != is_operator
            assert portal.call("visitor", f"jobs/{jobs[0]}/cancel", {}).status == 404


@pytest.mark.version_sensitive
def test_ended_jobs_of_others_follow_slurmdbd(portal):
    assert bool(portal.jobs("visitor", list="history", name="align")) == (slurm_release() < (26, 5))


def test_metrics_with_a_port_or_a_token_are_not_public():
    with Lab() as lab, network_of(lab):
        lab.write("token", "secret\r\n")
        port = spare_port(lab)
        with Portal(lab, f"metrics: {{listen: '127.0.0.1:{port}', token_file: token}}",
                    features="") as portal:
            bearer = {"Authorization": "Bearer secret"}
            until(lambda: "slurm_nodes_idle" in request(port, "/metrics", None, bearer).text)
            assert [request(*each).status for each in [
                (port, "/metrics"), (port, "/metrics", None, {"Authorization": "Bearer secre"}),
                (port, "/api/v1/cluster"), (portal.port, "/metrics", None, bearer),
                (portal.port, "/api/v1/cluster")]] == [401, 401, 404, 404, 401]
            assert portal.get(None, "session")["site"] is None
            assert portal.get("student", "cluster")["nodes"]["idle"] == 4


def test_without_metrics_the_first_login_starts_the_portal():
    with Lab("--accounting") as lab, network_of(lab), Portal(lab, "") as portal:
        job = sbatch(lab, "-H")
        assert portal.call(None, "cluster").status == 401
        assert not (portal.books.state / "portal.db").exists()
        assert portal.jobs("student") == [str(job)]
        portal.books.more += "portal: {logins: false}"
        portal.books.reload(PRICE)
        assert portal.call("student", "jobs").status == 401
        assert "switched logins off" in lab.run("steward login").stdout
