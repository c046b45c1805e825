"""Usage: portal_client.py RUNS QUEUED_JOBS START_OF_STEWARDD

Run it as root inside the lab that bench/portal.py has filled.
"""
from __future__ import annotations

import http.client
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from statistics import median

RUNS, QUEUED, STARTED = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
MONTH = f"month={date.today().replace(day=1) - timedelta(days=1):%Y-%m}"
PAST = "jobs?list=history"
CALLS = {
    "student": ["session", "cluster", "jobs", "jobs?user=student", f"{PAST}&user=student",
                f"{PAST}&user=student&name=program-1", f"jobs/{RUNS // 2 + 1}", "balances",
                "accounts", "waste?user=student&by=job&days=30",
                f"waste?user=student&by=job&{MONTH}", "rejections"],
    "postdoc": [f"accounts/account1?{MONTH}", "accounts/account1/burn-down",
                f"waste?account=account1&{MONTH}", f"{PAST}&account=account1"],
    "root": ["cluster", "jobs?name=nothing", "jobs/7", f"jobs/{RUNS - 9999}", PAST,
             f"{PAST}&state=FAILED", f"{PAST}&name=nothing", f"{PAST}&node=c77",
             f"{PAST}&until={int(time.time()) - 300 * 86400}", f"{PAST}&array={RUNS - 9999}",
             "balances", f"accounts?{MONTH}", f"accounts/root?{MONTH}",
             f"waste?account=root&{MONTH}", "nodes/c77", "repairs"]}
PAGES = {"home": "My jobs", "jobs": f"{QUEUED:,} jobs", "jobs&list=history": "Searched",
         f"job&id={RUNS // 2 + 1}": "Submitted", "accounts": "account1",
         "account&id=account1": "At the recent rate", "nodes": "c1950", "node&id=c77": "Timeline",
         "policy": "Rules in force", "overview": "c1950"}
# The page notes the time itself, because the driver's polling would slow it down.
WATCH = """
const wanted = decodeURIComponent(location.hash.slice(1));
new MutationObserver((_, observer) => {
  const text = document.body?.textContent ?? '';
  if (!text.includes(wanted) || text.includes('Loading…')) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => window.readyAt = performance.now()));
}).observe(document, {childList: true, subtree: true, characterData: true});
"""


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def fetch(path: str, token: str = "") -> tuple[int, int, float]:
    """The status, the compressed size and the milliseconds."""
    start = time.perf_counter()
    connection = http.client.HTTPConnection("127.0.0.1", 6840)
    connection.request("GET", path,
                       headers={"Authorization": f"Bearer {token}", "Accept-Encoding": "gzip"})
    reply = connection.getresponse()
    return reply.status, len(reply.read()), (time.perf_counter() - start) * 1000


def time_calls(tokens: dict[str, str]) -> None:
    print("  median and slowest of 11, and the compressed size")
    for user, paths in CALLS.items():
        for path in paths:
            replies = [fetch(f"/api/v1/{path}", tokens[user]) for _ in range(11)]
            statuses, sizes, times = zip(*replies)
            assert set(statuses) == {200}, (path, statuses)
            print(f"  {median(times):6.1f} {max(times):6.1f} ms "
                  f"{sizes[0] / 1024:5.1f} KiB  {user}: {path}")
    for peer in ["squeue -a", "squeue -u student", "sinfo -N"]:
        start = time.perf_counter()
        output_of(*peer.split())
        print(f"  {(time.perf_counter() - start) * 1000:6.1f} ms for {peer}")


def controller_calls() -> int:
    return sum(int(count) for name, count in
               re.findall(r"(REQUEST_\w+) +\( *\d+\) +count:(\d+)", output_of("sdiag"))
               if name != "REQUEST_STATS_INFO")


def open_pages(tokens: dict[str, str]) -> None:
    """Each makes the requests of one refresh of the home page, and of the overview."""
    def refresh(number: int) -> list[int]:
        user = list(tokens)[number % len(tokens)]
        return [fetch(f"/api/v1/{path}", tokens[user])[0] for path in (
            "session", "cluster", f"jobs?user={user}&state=RUNNING",
            f"jobs?user={user}&state=PENDING", f"{PAST}&user={user}&limit=5", "balances",
            "rejections")]
    before, start = controller_calls(), time.perf_counter()
    with ThreadPoolExecutor(12) as pool:
        assert {status for page in pool.map(refresh, range(200)) for status in page} == {200}
    print(f"  200 pages refresh in {time.perf_counter() - start:.1f} s, "
          f"with {controller_calls() - before} calls to the controller")


def time_pages() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests/cluster"))
    with __import__("browse").Browser("http://127.0.0.1:6840") as page:
        page.get(output_of("steward", "login"))
        page.await_text("Log out")
        page.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WATCH})
        print("  in Chromium, from the request to the drawn page; median of 5")
        for query, text in PAGES.items():
            times = []
            for _ in range(5):
                page.get("about:blank")
                page.get(f"{page.url}/?page={query}#{text}")
                times.append(page.execute_async_script(
                    "setInterval(() => window.readyAt && arguments[0](readyAt), 100)"))
            size = page.js("performance.getEntries().reduce((sum, each) => "
                           "sum + (each.encodedBodySize ?? 0), 0)")
            print(f"  {median(times):6.0f} ms {size / 1024:5.0f} KiB  {query}")


def main() -> None:
    tokens = {user: output_of("setpriv", f"--reuid={user}", "steward", "login", "--token")
              for user in CALLS}
    while fetch("/api/v1/jobs", tokens["root"])[0] != 200:
        time.sleep(0.05)
    print(f"  the queue is shown at most {time.time() - STARTED:.1f} s after stewardd's start")
    # This starts the decision log.
    subprocess.run(["sbatch", "--test-only", "--wrap", "true"], capture_output=True)
    while fetch("/api/v1/accounts/account1/burn-down", tokens["postdoc"])[0] != 200:
        time.sleep(0.2)
    time_calls(tokens)
    for _ in range(3):  # One of stewardd's own polls may fall into a round.
        open_pages(tokens)
    if shutil.which("chromedriver"):
        time_pages()


if __name__ == "__main__":
    main()
