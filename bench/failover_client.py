"""Usage: failover_client.py DIRECTORY REPEATS

Run it as root inside the lab that bench/failover.py has set up.
"""
from __future__ import annotations

import contextlib
import http.client
import signal
import subprocess
import sys
import time
from statistics import median

DIRECTORY, REPEATS = sys.argv[1], int(sys.argv[2])
LEADS, STANDS_BY = 200, 421


class Stewardd:
    def __init__(self, port: int) -> None:
        self.port = port
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(["stewardd", "--config", f"{DIRECTORY}/{self.port}.yaml"],
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def await_status(self, path: str, status: int) -> float:
        """Returns the time of the first such answer."""
        while self.process.poll() is None:
            with contextlib.suppress(OSError, http.client.HTTPException):
                connection = http.client.HTTPConnection("127.0.0.1", self.port)
                connection.request("GET", f"/api/v1/{path}")
                if connection.getresponse().status == status:
                    return time.monotonic()
            time.sleep(0.05)
        raise RuntimeError(f"the stewardd on port {self.port} has exited")


def take_over(leader: Stewardd, standby: Stewardd, failure: signal.Signals) -> list[float]:
    """The seconds until the standby leads, until it shows the cluster, and until the old leader
    then stands by."""
    leader.await_status("cluster", 200)
    standby.await_status("leader", STANDS_BY)
    failed = time.monotonic()
    leader.process.send_signal(failure)
    leads, shows = standby.await_status("leader", LEADS), standby.await_status("cluster", 200)
    if failure is signal.SIGSTOP:
        leader.process.send_signal(signal.SIGCONT)
    else:
        leader.process.wait()
        leader.start()
    return [leads - failed, shows - failed, leader.await_status("leader", STANDS_BY) - shows]


def main() -> None:
    leader = Stewardd(6840)
    leader.await_status("leader", LEADS)
    standby = Stewardd(6841)
    for what, failure in ("killed", signal.SIGKILL), ("frozen", signal.SIGSTOP):
        rounds = []
        for _ in range(REPEATS):
            rounds.append(take_over(leader, standby, failure))
            leader, standby = standby, leader
        leads, shows, returns = (median(times) for times in zip(*rounds))
        print(f"  the leader is {what}: the standby leads after {leads:.1f} s, and shows the "
              f"cluster after {shows:.1f} s; the old leader needs {returns:.1f} s to stand by")
    for each in leader, standby:
        each.process.kill()


if __name__ == "__main__":
    main()
