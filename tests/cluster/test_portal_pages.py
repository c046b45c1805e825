"""The portal's pages, in a real browser."""
import datetime
import sqlite3
import time
from contextlib import closing

import pytest

from billing import await_state, empty_queue, sbatch
from lab import Lab, until
from monitoring import needs
from portal import Portal, network_of
from usage import shifted_clock

MARKUP = "<img src=x onerror=document.title='pwned'>"
RULES = "[{use: require_gpu, when: {partition: gpu}}]"
END, LEFT, TAB, ENTER = "\ue010", "\ue012", "\ue004", "\ue007"
pytestmark = [needs("chromium", "chromedriver"), pytest.mark.several_users]


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", slurm_conf="MessageTimeout=3\n") as started, network_of(started):
        started.admin("sacctmgr -i add coordinator account=physics names=student")
        yield started


@pytest.fixture(scope="module")
def portal(lab):
    with Portal(lab, has_history=True, rules=RULES, env=shifted_clock(lab)) as started:
        started.await_history()
        yield started


def browser(url, **options):
    from browse import Browser
    return Browser(url, **options)


@pytest.fixture
def page(lab, portal):
    with browser(portal.url) as opened:
        yield opened
    empty_queue(lab)


def log_in(page, portal, user):
    page.get(portal.link(user))
    page.await_text(f"{user}\nLog out")


def test_a_user_logs_in_finds_a_job_and_acts_on_it(lab, portal, page):
    page.open("?page=jobs", "steward login")
    until(lambda: lab.run("sbatch -H -p gpu --wrap true").returncode)
    job = lab.submit("--begin=now+1hour -J", MARKUP)
    link = portal.link("student")
    page.get(link)
    for text in "The job is on hold.", "Partition gpu is for GPU jobs.", "I could have saved":
        page.await_text(text)
    assert page.current_url == f"{portal.url}/" and page.js("document.images.length") == 1
    page.find("a .name").click()
    page.await_text(f"Job {job.id}\n\n{MARKUP}")
    for action, text in [("Release job", "Hold job"), ("Cancel job", "Cancelled")]:
        page.click(action)
        page.click(action, "//dialog[@open]")
        page.await_text(text)
    await_state(lab, job.id, "CANCELLED")
    assert page.get_log("browser") == []
    page.click("Log out")
    page.await_text("Log in")
    page.get(link)
    page.await_text("This link has been used")


def test_a_search_an_array_and_its_graphs(portal, page):
    log_in(page, portal, "student")
    page.open("?page=jobs&list=history", "Searched back to")
    page.find("#search-name").send_keys("align")
    page.await_refresh()
    page.press(ENTER)
    until(lambda: page.js("document.querySelectorAll('tbody tr').length") == 40)
    page.find("tbody a").click()
    until(lambda: page.js("document.querySelectorAll('canvas').length") == 2)
    page.click(page.text("h1").split()[1].split("_")[0])
    page.await_text("_7 slow")


def test_an_administrator_drains_and_resumes_with_the_keyboard(lab, portal, page):
    log_in(page, portal, "root")
    page.open("?page=nodes", "Worst nodes")
    page.js("document.querySelector('#partition').focus()")
    page.press(TAB, END, LEFT)
    page.await_text("n3: idle · 0 of 8 CPUs")
    page.press(ENTER)
    page.await_text("Timeline")
    page.press(TAB, ENTER, MARKUP, ENTER)
    page.await_text(f"Drained root: {MARKUP}")
    page.click("Resume")
    page.press("new fan", ENTER)
    page.await_text("State in Slurm\nidle")
    assert 'root: /api/v1/nodes/n3/resume {"reason":"new fan"}: done' in portal.books.daemon.log()


def test_every_page_fits_a_phone_and_has_its_own_title(lab, portal, page):
    job = lab.submit("-J", "x" * 300 + " a-long-name-that-must-stay-whole").id
    array = portal.get("root", "jobs", list="history", name="align", limit=1)["jobs"][0]["array_id"]
    portal.await_job("root", job)
    lab.admin("scontrol update node=n[1-4] state=drain reason=work")
    log_in(page, portal, "root")
    page.resize(360, 700)
    titles = []
    for query, text in [
            ("home", "My jobs"), ("jobs", "must-stay"), ("jobs&list=history", "Searched"),
            (f"job&id={job}", "Asks for"), (f"job&id={array}", "Outliers"),
            (f"job&id={array}_1", "Busy CPUs"), ("accounts", "chemistry"),
            ("account&id=physics", "At the recent rate"), ("nodes", "n[1-4]"),
            ("node&id=n2", "Xid 79"), ("policy", "require_gpu"), ("overview", "Partitions"),
            ("detail&metric=slurm_nodes", "Drained")]:
        page.open(f"?page={query}", text)
        until(lambda: page.text("h1") in page.title)
        titles.append(page.title)
        assert page.js("[document.documentElement, ...document.querySelectorAll('.table')]"
                       ".filter((each) => each.scrollWidth > each.clientWidth).length") == 0, query
    lab.admin("scontrol update node=n[1-4] state=resume")
    assert len(set(titles)) == len(titles) and page.get_log("browser") == []
    assert all(name.startswith(page.url) for name in
               page.js("performance.getEntriesByType('resource').map((each) => each.name)"))


def test_a_refresh_and_a_new_period_keep_what_the_user_did(lab, portal, page):
    from selenium.webdriver import ActionChains
    page.resize(1280, 500)
    page.open("?page=overview", "Partitions")
    page.click("Day")
    page.click("On hold")
    ActionChains(page).move_to_element(page.find(".plot")).perform()
    page.js("getSelection().selectAllChildren(document.querySelector('#history h2'))")
    tooltip = until(lambda: page.text(".tooltip"))
    sbatch(lab, "-H")
    page.await_text("The job is on hold.")
    page.await_refresh()
    assert page.js("getSelection().toString()") == "History" and "On hold" not in tooltip
    assert page.text(".tooltip") == tooltip and page.text("[aria-pressed=false]") == "On hold"

    page.click("Week")
    top = page.js("scrollY")
    page.await_refresh()
    assert top > 0 and page.js("[scrollY, document.activeElement.innerText]") == [top, "Week"]
    page.click("CPUs by user")
    until(lambda: page.js("document.querySelectorAll('canvas').length") == 7)
    assert page.js("scrollY") == 0
    page.back()
    until(lambda: page.js("[scrollY, document.activeElement.innerText]") == [top, "CPUs by user"])
    page.refresh()
    until(lambda: page.js("[scrollY, document.activeElement.innerText]") == [top, "CPUs by user"])


def test_the_addresses_of_the_graphs_and_their_gaps(portal, page):
    then = (int(time.time()) // 60 - 30) * 60
    with closing(sqlite3.connect(portal.books.state / "history.db")) as history, history:
        history.execute("DELETE FROM points WHERE step = 60 AND time < ?", [then])
        history.execute("INSERT INTO points (cluster, graph, step, time, series, sum) "
                        "VALUES ('lab', 'slurm_user_cores', 60, ?, ?, 420e6)", [then, MARKUP])
    page.open("?period=week", "History")
    assert page.text(".choices [aria-current]") == "Week"
    page.open("?page=detail&metric=slurm_user_cores&period=hour", f"{MARKUP}\t0.0\t0.0")
    page.find(".plot").send_keys("\ue011")
    page.js("document.querySelector('.plot').dispatchEvent(new Event('mouseleave'))")
    assert "In service" not in until(lambda: page.text(".tooltip"))
    for query in ("?page=<b>x", "?page=detail&metric=constructor", "?period=decade"):
        page.open(query, "Unknown page")


def test_a_browser_without_storage(portal):
    with browser(portal.url,
                 preferences={"profile.default_content_setting_values.cookies": 2}) as page:
        log_in(page, portal, "student")
        assert page.js("(() => { try { localStorage } catch { return true } })()")
        background = "getComputedStyle(document.body).backgroundColor"
        light = page.js(background)
        page.click("Dark")
        page.await_text("My balance")
        assert page.js(background) != light


def test_an_invoice_is_downloaded(portal, page, tmp_path):
    page.execute_cdp_cmd("Page.setDownloadBehavior", {"behavior": "allow",
                                                      "downloadPath": str(tmp_path)})
    log_in(page, portal, "student")
    page.open("?page=account&id=physics", "Invoices")
    page.click("CSV")
    [invoice] = until(lambda: list(tmp_path.glob("lab-*.csv")))
    assert "student" in invoice.read_text()


def test_a_stopped_controller_is_named(lab, portal, page):
    page.open("", "CPUs in use")
    pid = f"-F {lab.directory}/run/slurmctld.pid"
    lab.admin(f"pkill -STOP {pid}")
    try:
        page.await_text("The Slurm controller on lab does not answer.")
        page.await_text("As of ")
    finally:
        lab.admin(f"pkill -CONT {pid}")
    until(lambda: "does not answer" not in page.text())


def test_the_home_page_says_that_jobs_may_be_missing_while_slurmdbd_is_stopped(lab, portal, page):
    log_in(page, portal, "student")
    page.await_text("Recently ended")
    pid = f"-F {lab.directory}/run/slurmdbd.pid"
    lab.admin(f"pkill -STOP {pid}")
    try:
        lab.write("shift", "120")
        page.await_text("the latest jobs may be missing")
    finally:
        lab.admin(f"pkill -CONT {pid}")
    until(lambda: "may be missing" not in page.text())


def test_an_open_page_passes_the_end_of_a_month_and_then_loses_stewardd(lab, portal, page):
    month = datetime.date.today().replace(day=1)
    following = (month + datetime.timedelta(31)).replace(day=1)
    end = int(time.mktime(following.timetuple()))
    page.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Pacific/Honolulu"})
    lab.write("shift", str(end - 600 - int(time.time())))
    log_in(page, portal, "student")
    page.open("?page=account&id=physics", f"{month:%B %Y}")
    lab.write("shift", str(end - int(time.time())))
    page.await_text(f"{following:%B %Y}")
    page.await_text("student\t0\t0\t0\t0.0\t0.0\t0.00 EUR")
    page.find("[aria-label='Previous month']").click()
    page.await_text(f"{month:%B %Y}")
    assert page.current_url.endswith(f"month={month:%Y-%m}")

    portal.books.daemon.stop("KILL")
    page.await_text("stewardd does not answer. What you see is from")
    assert page.js("getComputedStyle(document.querySelector('main')).opacity") == "0.5"
