"""The facts that a decision needs are current, and no client is told to try again for them.

`sbatch --test-only` and `scontrol update` stand for all the clients that do not retry.
"""
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import Lab, execute, until

LAB_OPTIONS = ["--nodes", "1"]
# With an address, Slurm does not wait for a name server.
HERE = "NodeHostname=localhost NodeAddr=127.0.0.1"
SLURM_CONF = f"""
    MaxNodeCount=32
    NodeSet=added Feature=added
    PartitionName=dynamic Nodes=added
    NodeName=cloud1 State=CLOUD Sockets=2 CoresPerSocket=32 {HERE} Port=9
    PartitionName=cloud Nodes=cloud1
"""
PROBE = "sbatch --test-only --wrap true"
# While Slurm reads slurm.conf again, it may not know the lab's munge socket. It then closes the
# connection before a plugin sees the request. `scontrol update` calls that an unexpected message.
DELIVER = """deliver() {
    while said=$(eval "$1" 2>&1)
        [[ $said =~ missing.socket|Connection.reset|Zero.Bytes|Unexpected.message ]]; do :; done
    echo "$said"
}
"""


def answers(lab):
    return {record["decision"]["answer"] for record in lab.decisions()}


@pytest.mark.parametrize("change", [
    "scontrol update PartitionName=debug MaxTime=$((RANDOM + 60))",
    "scontrol create reservation ReservationName=r Start=now+1day Duration=5 Users=root Nodes=n1;"
    "scontrol delete ReservationName=r",
    "scontrol reconfigure; sleep 0.3",
], ids=["partition", "reservation", "reconfigure"])
def test_no_request_fails_while_the_cluster_changes(lab, change):
    lab.policy("- {use: limit, max: {cpus_per_node: node}}\n- use: maintenance")
    job = lab.submit()
    stop = lab.etc / "stop"
    stop.unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        changes = pool.submit(lab.run, "bash -c",
                              f"{DELIVER}until [ -e {stop} ]; do deliver '{change}'; done",
                              user=None)
        try:
            output = lab.run("bash -c", f"""{DELIVER}for i in $(seq 20); do
                deliver '{PROBE}'
                deliver 'scontrol update JobId={job.id} Name=name$i && echo updated'
            done""").stdout
        finally:
            stop.touch()
    assert "rror" not in changes.result().stdout
    # For a moment after a reconfigure, Slurm itself finds no node for the probe.
    assert output.count("to start at") + output.count("node configuration") == 20, output
    assert output.count("updated") == 20, output
    assert answers(lab) == {"accept"}


@pytest.mark.version_sensitive
def test_a_node_counts_from_the_moment_that_it_is_created(lab):
    lab.policy("- {use: limit, max: {cpus: 1}}", log="nodes.jsonl")
    lab.submit("--mem=1")  # The plugin has now seen the partition empty.
    for first, cpus in [(1, 16), (5, 24)]:
        numbers = f"[{first}-{first + 3}]"
        lab.admin(f"scontrol create NodeName=d{numbers} Sockets=1 CoresPerSocket={cpus} "
                  f"CPUs={cpus} State=CLOUD Feature=added {HERE} Port={numbers}")
        assert f"this one has {4 * cpus} " in lab.refuse("-p dynamic -N4 --exclusive")


@pytest.mark.version_sensitive
def test_a_cloud_node_counts_while_it_is_powered_down(lab):
    lab.policy("- {use: limit, max: {cpus: 8}}", log="nodes.jsonl")
    assert "this one has 64 " in lab.refuse("-p cloud --exclusive")


@pytest.mark.several_users
def test_a_slow_directory_is_waited_for_and_a_hung_one_is_not(tmp_path):
    library, hang = tmp_path / "slow_directory.so", tmp_path / "hang"
    built = execute("cc", "-shared", "-fPIC", "-o", library,
                    Path(__file__).with_name("slow_directory.c"))
    assert built.returncode == 0, built.stdout
    environment = {**os.environ, "LD_PRELOAD": str(library), "HANG_WHILE": str(hang)}
    with Lab(*LAB_OPTIONS, env=environment) as lab:
        lab.policy("""
            - {use: deny, when: {group: chemistry, partition: gpu}, message: Not for chemists.}
            - {use: deny, when: {group: chemistry, partition: cpu}, message: No., on_error: accept}
        """)
        with open(lab.directory / "etc" / "passwd", "a") as passwd:
            for n in range(40):
                print(f"new{n}:x:{63000 + n}:61102::/tmp:/bin/sh", file=passwd)

        def probe(n, partition):
            command = f"setpriv --reuid {63000 + n} --regid 61102 --clear-groups {PROBE} -D /tmp"
            return lab.run(f"{command} -p {partition}", user=None).stdout

        with ThreadPoolExecutor(5) as pool:
            for output in pool.map(probe, range(20), ["gpu"] * 20):
                assert "Not for chemists" in output
        hang.touch()
        try:
            assert "the user database does not answer" in probe(20, "gpu")
            for n in range(21, 39):
                assert "to start at" in probe(n, "cpu")
            assert "Not for chemists" in probe(0, "gpu")
        finally:
            hang.unlink()
        until(lambda: "Not for chemists" in probe(20, "gpu"))
        assert "Not for chemists" in probe(39, "gpu")
        assert "retry" not in answers(lab)
