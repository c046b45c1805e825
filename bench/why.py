"""Measures `steward why` on a large decision log, beside searching the log with grep."""
from __future__ import annotations

import json
import subprocess
import time
from pathlib import Path
from statistics import median

from billing import seconds_for, state_on_disk, stewardd
from controller import Controller, Setup

USERS = 2000
DAYS = 20


def write_log(path: Path, accepted: str, rejected: str, count: int) -> None:
    """Copies two real lines, with other users and times. One decision in ten is a rejection."""
    def template(line: str) -> str:
        return (line.replace("%", "%%").replace(str(json.loads(line)["time"]), "%d", 1)
                .replace('"owner":0,', '"owner":%d,', 1))

    lines = [template(rejected)] + [template(accepted)] * 9
    span = DAYS * 86_400_000
    start = time.time_ns() // 1_000_000 - span
    with path.open("w") as log:
        log.writelines(lines[n % 10] % (start + n * span // count, 1000 + n // 10 % USERS)
                       for n in range(count))


def rejections(count: int) -> None:
    with Controller("--accounting") as lab:
        lab.run("sacctmgr", "-i", "add", "user", "root", "account=physics")
        lab.set_up(Setup.BUILT_IN, None)
        lab.submit("good", 1)
        lab.submit("bad", 1)
        lab.steward("restart")  # This flushes the decision log.
        accepted, rejected = (lab.etc / lab.decision_log).read_text().splitlines(keepends=True)
        lab.load("")
        with state_on_disk(lab) as state:
            log = state / "decisions.jsonl"
            write_log(log, accepted, rejected, count)
            lab.config.write_text(f"{lab.config.read_text()}policy: {{log: {log}}}\n")
            print(f"steward why, with {count:,} decisions of {USERS:,} users "
                  f"({log.stat().st_size / 2**30:.1f} GiB)")

            def ask() -> tuple[float, bool]:
                start = time.perf_counter()
                answer = json.loads(lab.run("steward", "why", "--json", "1500"))
                assert len(answer["rejections"]) == 10 or not answer["complete"]
                return time.perf_counter() - start, answer["complete"]

            with stewardd(lab) as peak_mib:
                started = time.perf_counter()
                while_reading = [ask()]
                while not while_reading[-1][1]:
                    time.sleep(1)
                    while_reading.append(ask())
                print(f"  first reading of the log {time.perf_counter() - started:.0f} s, "
                      f"in {peak_mib():.0f} MiB; the slowest answer meanwhile "
                      f"{max(while_reading)[0] * 1000:.0f} ms")
                seconds = median(ask()[0] for _ in range(21))
            grep = ["grep", "-cF", '"owner":1500,', str(log)]
            peer = seconds_for(lambda: subprocess.check_output(grep))
            print(f"  an answer {seconds * 1000:.0f} ms; grep takes {peer:.1f} s, "
                  f"{peer / seconds:.0f} times as long")
