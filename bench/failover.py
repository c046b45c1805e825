"""Measures how long the portal is away when the leading stewardd fails."""
from __future__ import annotations

import sys
from pathlib import Path

from billing import state_on_disk, use_new_database
from controller import Controller
from monitoring import fill_cluster


def takeovers(jobs: int, nodes: int, repeats: int) -> None:
    print(f"Takeovers by the standby, with {jobs} jobs and {nodes} nodes; median of {repeats}")
    with Controller("--accounting", "--postgres") as lab, state_on_disk(lab) as state:
        lab.run("sacctmgr", "-i", "add", "user", "root", "account=physics")
        fill_cluster(lab, jobs, nodes)
        use_new_database(lab)
        shared = lab.config.read_text() + "usage: {}\nfleet: {}\nportal: {}\nmetrics: {}\n"
        for port in 6840, 6841:
            (lab.etc / f"{port}.yaml").write_text(shared.replace(
                f"state: {state}", f"state: {state}/{port}, listen: '127.0.0.1:{port}'"))
        print(lab.run(sys.executable, Path(__file__).with_name("failover_client.py"), lab.etc,
                      str(repeats)), end="")
