"""Measures what the submit plugin costs a real slurmctld, beside no plugin and a Lua peer."""
from __future__ import annotations

import math
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from controller import BUILD, Controller, Setup


def percentile(ordered: list[float], share: float) -> float:
    return ordered[math.ceil(share * len(ordered)) - 1]


def describe(times: list[float]) -> str:
    return (f"median {median(times):9.1f} us   p99 {percentile(times, 0.99):9.1f} us   "
            f"max {times[-1]:9.1f} us   ({len(times)} jobs)")


def burst(nvidia: Path | None, rounds: int, held: int) -> None:
    """In a very large queue, Slurm's Lua plugin would take hours."""
    print(f"Controller CPU per submission: {rounds} interleaved bursts of 500, "
          f"on top of {held:,} held jobs")
    with ExitStack() as stack:
        controllers = {}
        for setup in Setup:
            if setup is (Setup.EMPTY_LUA if nvidia else Setup.DISPATCHER) or (
                    held > 100_000 and setup.value.startswith("Slurm's Lua plugin")):
                continue
            controller = controllers[setup] = stack.enter_context(Controller())
            controller.set_up(Setup.NONE, nvidia)
            controller.fill_queue(held)
            controller.set_up(setup, nvidia)
            controller.await_idle_threads()
            controller.submit("good", 100)

        costs: dict[Setup, list[float]] = {setup: [] for setup in controllers}
        for turn in range(rounds):
            for setup in controllers if turn % 2 else reversed(controllers):
                controller = controllers[setup]
                before = controller.cpu_seconds()
                controller.submit("good", 500)
                time.sleep(0.2)  # The decision log is written a moment later, and counts too.
                costs[setup].append((controller.cpu_seconds() - before) / 500)
    for setup, each in costs.items():
        ratios = sorted(cost / base for cost, base in zip(each, costs[Setup.NONE]))
        print(f"  {setup.value:40}{median(each) * 1e6:7.0f} us   {median(ratios):.2f}x   "
              f"(middle half {percentile(ratios, 0.25):.2f} to {percentile(ratios, 0.75):.2f})")


def latency(nvidia: Path | None, queued: int) -> None:
    print(f"Time in the plugin, with {queued:,} jobs queued")
    with Controller() as controller:
        controller.set_up(Setup.NONE, nvidia)
        controller.fill_queue(queued)
        for setup in (Setup.BUILT_IN, Setup.ALL_COUNTED, Setup.LUA_RULE, Setup.NONE,
                      Setup.STOCK_ROUTE, Setup.EMPTY_LUA):
            controller.set_up(setup, nvidia, timed=True)
            controller.await_idle_threads()
            controller.microseconds_in_plugin(100, 0)  # To warm up.
            print(f"  {setup.value}")
            print("    in a burst   ", describe(controller.microseconds_in_plugin(2000, 0)))
            print("    one a second ", describe(controller.microseconds_in_plugin(20, 1000)))


def idle(seconds: int) -> None:
    with Controller() as controller:
        controller.set_up(Setup.BUILT_IN, None)
        controller.submit("good", 10)
        time.sleep(5)
        before = controller.our_threads_cpu_seconds()
        time.sleep(seconds)
        share = (controller.our_threads_cpu_seconds() - before) / seconds
    print(f"Our threads in an idle controller, over {seconds} s: {share:.4%} of a core")


def reload() -> None:
    delays = []
    with Controller() as controller:
        controller.set_up(Setup.BUILT_IN, None)
        for edit in range(20):
            loaded = controller.log().count("policy in force")
            time.sleep(edit * 0.037)  # So that edits fall all over the plugin's polling cycle.
            controller.config.write_text(controller.config.read_text() + "# edited\n")
            start = time.monotonic()
            while controller.log().count("policy in force") == loaded:
                time.sleep(0.005)
            delays.append(time.monotonic() - start)
    print(f"From an edit to its taking effect: median {median(delays):.2f} s, "
          f"max {max(delays):.2f} s (20 edits)")


def memory(nvidia: Path | None) -> None:
    print("slurmctld's resident MiB after each 100,000 decisions")
    for setup in (Setup.BUILT_IN, Setup.LUA_RULE):
        with Controller(log="/dev/null") as controller:
            controller.set_up(setup, nvidia)
            sizes = []
            for _ in range(12):
                controller.submit("hundreds", 1000)
                sizes.append(controller.resident_mib())
            time.sleep(3)  # Until the statistics are written.
            print(f"  {setup.value:26}", " ".join(f"{size:.1f}" for size in sizes),
                  f"({controller.decisions_made():,} in all)")


def replay(millions: int, repeats: int) -> None:
    with Controller() as controller:
        controller.set_up(Setup.BUILT_IN, None)
        controller.submit("good", 9000)
        controller.submit("bad", 1000)
        controller.steward("restart")  # This flushes the decision log.
        log = controller.etc / "million.jsonl"
        recorded = (controller.etc / controller.decision_log).read_bytes()
        with log.open("wb") as file:
            file.writelines([recorded] * 100)
        print(f"steward replay of {millions} million decisions "
              f"({millions * log.stat().st_size / 2**20:.0f} MiB)")
        for title, more in [("the same policy", ""), ("one that edits nine in ten",
                                                      "    - use: default_output\n")]:
            config = controller.etc / "new.yaml"
            config.write_text(controller.config.read_text() + more)
            times = []
            for _ in range(repeats):
                start = time.monotonic()
                report = subprocess.check_output(
                    [BUILD / "bin/steward", "replay", *[log] * millions, "--config", config],
                    text=True)
                times.append(time.monotonic() - start)
            print(f"  {title:28}{median(times):5.1f} s   {report.splitlines()[0]}")


def workbench(count: int, repeats: int) -> None:
    def seconds(*command: str | Path) -> float:
        times = []
        for _ in range(repeats):
            start = time.monotonic()
            subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            times.append(time.monotonic() - start)
        return median(times)

    example = Path(__file__).resolve().parents[1] / "examples/university"
    with Controller() as controller:
        controller.set_up(Setup.BUILT_IN, None)
        head, cases = (example / "cases.yaml").read_text().split("cases:\n")
        each = ["  - name" + case for case in cases.split("  - name")[1:]]
        many, policy = controller.etc / "cases.yaml", example / "steward.yaml"
        many.write_text(head + "cases:\n" + "".join((each * count)[:count]))
        steward = BUILD / "bin/steward"
        in_lab = controller.in_lab()
        sbatch = ["sbatch", "--hold", "-Aa", "-pgpu", "-G1", "-t5", "-Jtrain-1", "--wrap", "true"]
        peer = seconds(*in_lab, *sbatch)
        print(f"The workbench, beside a real sbatch ({peer * 1000:.0f} ms)")
        for title, taken in [
            ("explain", seconds(*in_lab, "steward", "explain", "--", *sbatch)),
            (f"test, {count} cases", seconds(steward, "test", many, "--config", policy)),
        ]:
            print(f"  {title:18}{taken:5.2f} s {taken / peer:6.1f} times")
