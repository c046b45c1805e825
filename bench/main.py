"""Measures what Steward costs real Slurm daemons, beside its peers."""
from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

import allocations
import billing
import commands
import failover
import fleet
import mail
import monitoring
import node
import portal
import submit
import usage
import why


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART",
                        help="burst, full, latency, idle, reload, memory, replay, why, workbench, "
                        "health, prolog, step, sbatch, publish, import, balances, ledger, "
                        "invoices, budget, mail, qstat, jobinfo, metrics, portal, failover, "
                        "agent, agents, agents-postgres, recorded, xid or gpus; by default all")
    parser.add_argument("--nvidia", type=Path, metavar="CHECKOUT",
                        help="slurm-lua-jobsubmit-framework, for its modules and as the peer; "
                        "otherwise the starter module and an empty script are used")
    parser.add_argument("--nhc", type=Path, metavar="CHECKOUT",
                        help="LBNL's NHC, as the peer; otherwise the baseline is an empty bash")
    parser.add_argument("--slurm-mail", type=Path, metavar="CHECKOUT",
                        help="slurm-mail, as the peer for job mail")
    parser.add_argument("--job-exporter", type=Path, metavar="CHECKOUT",
                        help="slurm-job-exporter, as the peer for steward-agent")
    parser.add_argument("--rounds", type=int, default=30, help="bursts for each plugin")
    parser.add_argument("--scale", type=int, default=1,
                        help="multiplies the jobs, nodes, processes, messages and runs, and "
                        "divides how often each is measured")
    options = parser.parse_args()
    scale: int = options.scale

    def repeats(usual: int) -> int:
        return max(usual // scale, 1)

    parts: dict[str, Callable[[], None]] = {
        "burst": lambda: submit.burst(options.nvidia, options.rounds, 10_000 * scale),
        "full": lambda: submit.burst(options.nvidia, options.rounds, 500_000),
        "latency": lambda: submit.latency(options.nvidia, 50_000 * scale),
        "idle": lambda: submit.idle(60),
        "reload": submit.reload,
        "replay": lambda: submit.replay(scale, repeats(3)),
        "why": lambda: why.rejections(10_000_000 * scale),
        "workbench": lambda: submit.workbench(200 * scale, repeats(9)),
        "memory": lambda: submit.memory(options.nvidia),
        "health": lambda: node.health(options.nhc, 100 + 2000 * scale, repeats(21)),
        "prolog": node.prolog,
        "step": node.step,
        "sbatch": node.sbatch,
        "publish": lambda: billing.publish(100_000 * scale, repeats(5)),
        "import": lambda: billing.import_history(300_000 * scale, repeats(3)),
        "balances": lambda: billing.balances(10_000_000 * scale, 5000),
        "ledger": lambda: billing.large_ledger(10_000_000 * scale),
        # slurmdbd 22.05 times out after 15 minutes when it adds 10,000 accounts.
        "invoices": lambda: allocations.invoices(10_000_000, min(1000 * scale, 5000)),
        "budget": lambda: allocations.budget_rule(5000),
        "mail": lambda: mail.job_mail(options.slurm_mail, 1000 * scale),
        "qstat": lambda: commands.qstat(50_000 * scale, repeats(7)),
        "jobinfo": lambda: commands.jobinfo(10_000 * scale, repeats(5)),
        "metrics": lambda: monitoring.metrics(50_000 * scale, 2000 * scale, repeats(7)),
        "portal": lambda: portal.large_site(50_000 * scale, 2000 * scale, 10_000_000),
        "failover": lambda: failover.takeovers(50_000 * scale, 2000 * scale, repeats(5)),
        "agent": lambda: usage.agent(options.job_exporter, 180),
        "agents": lambda: usage.many_agents(2000 * scale, 12, on_postgres=False),
        "agents-postgres": lambda: usage.many_agents(20_000, 12, on_postgres=True),
        "recorded": lambda: usage.jobinfo(10_000 * scale, repeats(5)),
        "xid": lambda: fleet.xid(repeats(21)),
        "gpus": lambda: fleet.gpu_prolog(repeats(101)),
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")
    for name in options.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
