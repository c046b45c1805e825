"""Measures how fast an Xid drains a node, and what the GPU checks add to a prolog."""
from __future__ import annotations

import subprocess
import time
from statistics import median

from controller import BUILD, ROOT, Controller
from node import milliseconds
from usage import running


def is_drained(lab: Controller) -> bool:
    return "DRAIN" in lab.run("scontrol", "show", "node", "n1")


def xid(repeats: int) -> None:
    print(f"From Xid 79 in a stand-in for the kernel's log to a drained node; {repeats} times")
    with Controller() as lab:
        log = lab.etc / "kmsg"
        (lab.etc / "nhc.conf").write_text("* || sleep 20\n* || check_gpu\n")
        lab.config.write_text("health: {file: nhc.conf, drain_limit: 0}\n")
        times = []
        for index in range(repeats):
            log.write_text("")
            with running(lab, "env", f"KMSG_FILE={log}", "steward-agent", "--node", "n1"):
                time.sleep(1 + index / repeats / 5)  # The agent looks five times a second.
                began = time.monotonic()
                log.write_text(f"4,1,{began * 1e6:.0f},-;NVRM: Xid (PCI:0000:3b:00): 79, lost\n")
                while not is_drained(lab):
                    time.sleep(0.01)
                times.append(time.monotonic() - began)
            lab.run("scontrol", "update", "node=n1", "state=resume")
        print(f"  median {median(times):.2f} s, slowest {max(times):.2f} s")


def gpu_prolog(repeats: int) -> None:
    print(f"A prolog with check_gpu on 8 stand-in GPUs, beside one without; median of {repeats}")
    with Controller() as lab:
        subprocess.run(["cc", "-shared", "-fPIC", "-o", lab.etc / "libnvidia-ml.so.1",
                        ROOT / "tests/cluster/fake_nvml.c"], check=True)
        (lab.etc / "kmsg").write_text("".join(
            f"6,{number},{number},-;pci 0000:00:00.0: one of the messages from the boot\n"
            for number in range(20_000)))
        variables = ["env", f"LD_LIBRARY_PATH={lab.etc}", "GPUS=gggggggg",
                     f"KMSG_FILE={lab.etc}/kmsg"]
        prologs = []
        for name, lines in {"n1": "* || check_gpu 8\n", "bare": ""}.items():
            (lab.etc / f"{name}.conf").write_text(f"* || check_file_test -d /\n{lines}")
            (lab.etc / f"{name}.yaml").write_text(f"health: {{file: {name}.conf}}\n")
            prologs.append([*variables, "SLURM_JOB_ID=7", "SLURM_JOB_UID=0", "SLURM_JOB_GID=0",
                            f"SLURMD_NODENAME={name}", str(BUILD / "lib/slurm/steward-node"),
                            "prolog", f"config={lab.etc}/{name}.yaml"])

        def measure(what: str) -> None:
            ours, bare = milliseconds(lab, repeats, *prologs)
            print(f"  {ours:5.1f} ms against {bare:5.1f} ms, {ours - bare:4.1f} ms more  {what}")

        measure("with no agent")
        with running(lab, *variables, "steward-agent", "--node", "n1",
                     "--config", lab.etc / "n1.yaml") as agent:
            while not (lab.lab / "run/steward/gpus-n1").exists():
                time.sleep(0.1)
            measure("with the agent")
            before = agent.cpu_seconds()
            time.sleep(60)
            print(f"  The agent watches for {(agent.cpu_seconds() - before) / 60:.3%} of a core")
