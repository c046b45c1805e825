"""The page, in a real browser."""
import sqlite3
import textwrap
import time
from contextlib import closing
from pathlib import Path

import pytest

from billing import empty_queue, forge_run
from lab import Lab, until
from monitoring import Monitor, needs
from users import Shell

MARKUP = "<img src=x onerror=document.title='pwned'>"
pytestmark = needs("chromium", "chromedriver")


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", slurm_conf="MessageTimeout=2\n") as started:
        yield started


def browse(monitor, script):
    monitor.python(
        f"import os, subprocess, sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        "from browse import *\nfrom selenium.webdriver import Keys\n"
        "with Browser() as page:\n" + textwrap.indent(textwrap.dedent(script), "    "), monitor.url)


def test_it_shows_the_cluster_and_follows_it(lab):
    sh = Shell(lab)
    with Monitor(lab, rules="[{use: require_gpu, when: {partition: gpu}}]") as monitor:
        until(lambda: sh.run("sbatch -H -p gpu --wrap true").returncode)
        sh("scancel --me")
        sh.of(None)('scontrol update NodeName=n4 State=DRAIN Reason="$1"', MARKUP)
        browse(monitor, f"""
            page.open("", {MARKUP!r})
            page.await_text("No job is waiting.")
            page.await_text("require_gpu\\t1\\t")
            assert page.title == "lab · Steward" and page.js("document.images.length") == 1
            until(lambda: page.js("Object.keys(Chart.instances).length") == 6)

            for _ in range(3):
                page.press(Keys.TAB)
            page.press(Keys.END)
            page.press(Keys.LEFT)
            page.await_text("n3: idle · 0 of 8 CPUs")
            subprocess.run("srun -Q -w n3 -n8 sleep 300 >/dev/null 2>&1 & "
                           "sbatch -Q -H --wrap true", shell=True, check=True)
            page.await_text("n3: allocated · 8 of 8 CPUs")
            page.await_text("The job is on hold.")
            assert page.js("document.activeElement.ariaLabel").startswith("n3: allocated")
            subprocess.run(["scancel", "--me"], check=True)

            background = "getComputedStyle(document.body).backgroundColor"
            light = page.js(background)
            page.click("#theme")
            page.open("", "History")
            assert page.js(background) != light
            page.resize(360, 700)
            until(lambda: page.js("document.documentElement.scrollWidth") == 360)
            assert all(name.startswith(page.url) for name in
                       page.js("performance.getEntriesByType('resource').map((each) => each.name)"))
            assert page.get_log("browser") == []
            """)


def test_links_gaps_and_stale_figures(lab):
    with Monitor(lab) as monitor:
        until(lambda: monitor.fetch("/api/v1/history?graph=slurm_nodes")[0] == 200)
        then = (int(time.time()) // 60 - 30) * 60
        with closing(sqlite3.connect(monitor.state / "history.db")) as history, history:
            history.executemany("INSERT INTO points (cluster, graph, step, time, series, sum) "
                                "VALUES ('lab', 'slurm_user_cores', 60, ?, ?, ?)",
                                [(then, "", 2), (then, MARKUP, 14_000_000)])
        browse(monitor, f"""
            page.open("?page=overview&period=week", "History")
            assert page.js("document.querySelector('[aria-current]').innerText") == "Week"
            page.follow("Cores by user")
            until(lambda: page.js("document.querySelectorAll('canvas').length") == 7)
            page.follow("Hour")
            page.await_text({MARKUP!r} + "\\t0.0\\t0.0")
            assert page.current_url.endswith("?page=detail&metric=slurm_user_cores&period=hour")
            values = page.js("Object.values(Chart.instances)[0].data.datasets[0].data")
            at = [point["x"] for point in values].index({then} * 1000)
            assert [point["y"] for point in values[at - 1:at + 2]] == [None, 7, None]
            for query in ("?page=<b>x", "?page=detail&metric=constructor", "?period=decade"):
                page.open(query, "Unknown page")

            page.open("", "CPUs in use")
            subprocess.run(["pkill", "-STOP", "-F", "{lab.directory}/run/slurmctld.pid"],
                           check=True)
            try:
                page.await_text("Cannot be read just now: jobs, nodes")
                page.await_text("As of ")
            finally:
                subprocess.run(["pkill", "-CONT", "-F", "{lab.directory}/run/slurmctld.pid"])
            until(lambda: "Cannot be read" not in page.text())
            os.kill({monitor.daemon.pid}, 15)
            page.await_text("What you see is no longer being updated.")
            """)


@pytest.mark.several_users
def test_nodes_out_of_service_suspended_jobs_small_amounts_and_peaks(lab):
    sh, admin = Shell(lab), Shell(lab, None)
    until(lambda: admin.run("pbsnodes -c n[1-4]").returncode == 0)
    with Monitor(lab, "reveal: [efficiency]", "billing: {price: 7, interval: 200ms}") as monitor:
        monitor.daemon.await_log("the ledger is following Slurm")
        burst = sh.sbatch("-a 1-12", "sleep 300")
        monitor.await_series({"slurm_queue_running": 12})
        until(lambda: 12 in [each["most"] for each in
                             monitor.api("history?graph=slurm_jobs_current")["summary"]])
        sh(f"scancel {burst}; qwait {burst}")
        now = int(time.time())
        forge_run(lab, 800_000, now - 10, now, cpus=72, gpus=1080, account="chemistry")
        jobs = [sh.sbatch("-w n1", "sleep 300") for _ in range(2)]
        sh.await_state(",".join(map(str, jobs)), "RUNNING")
        until(lambda: admin.run(f"scontrol suspend {jobs[0]}").returncode == 0)
        admin("scontrol update NodeName=n1 State=DRAIN Reason=fan; scontrol create reservation "
              "reservationname=work start=now duration=60 users=root nodes=n[2-3] flags=maint")
        browse(monitor, """
            page.open("", "1 of 4\\n\\n1 draining, 2 in maintenance")
            for text in ("Maintenance reservation\\tin maintenance\\tn2, n3", "1 suspended",
                         "fan\\tdraining\\tn1", "CPU hours\\tGPU hours\\n",
                         "chemistry\\t0\\t0\\t0.2\\t3.0"):
                page.await_text(text)
            page.open("?page=detail&metric=slurm_jobs_current", "Suspended\\t1.0\\t0.0")
            rows = [line.split() for line in page.text().splitlines() if line[:7] == "Running"]
            assert [row[4] for row in rows] == ["12.0"] * 7
            """)
    admin(f"scancel {jobs[0]}; scontrol delete reservationname=work; pbsnodes -c n1")
    empty_queue(lab)
