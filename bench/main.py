"""Measures what Steward costs real Slurm daemons, beside its peers."""
from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

import billing
import commands
import monitoring
import node
import submit


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART",
                        help="burst, latency, idle, reload, memory, replay, workbench, health, "
                        "prolog, step, sbatch, publish, import, ledger, qstat, jobinfo or "
                        "metrics; by default all")
    parser.add_argument("--nvidia", type=Path, metavar="CHECKOUT",
                        help="slurm-lua-jobsubmit-framework, for its modules and as the peer; "
                        "otherwise the starter module and an empty script are used")
    parser.add_argument("--nhc", type=Path, metavar="CHECKOUT",
                        help="LBNL's NHC, as the peer; otherwise the baseline is an empty bash")
    parser.add_argument("--rounds", type=int, default=30, help="bursts for each plugin")
    parser.add_argument("--seconds", type=int, default=300, help="of one submission a second")
    options = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {
        "burst": lambda: submit.burst(options.nvidia, options.rounds),
        "latency": lambda: submit.latency(options.nvidia, options.seconds),
        "idle": lambda: submit.idle(60),
        "reload": submit.reload,
        "replay": submit.replay,
        "workbench": submit.workbench,
        "memory": lambda: submit.memory(options.nvidia),
        "health": lambda: node.health(options.nhc),
        "prolog": node.prolog,
        "step": node.step,
        "sbatch": node.sbatch,
        "publish": billing.publish,
        "import": billing.import_history,
        "ledger": billing.large_ledger,
        "qstat": commands.qstat,
        "jobinfo": commands.jobinfo,
        "metrics": monitoring.metrics,
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    for name in options.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
