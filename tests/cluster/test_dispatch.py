import re
from collections import Counter

import pytest

from billing import empty_queue
from lab import Lab, until
from users import Shell


@pytest.fixture(scope="module")
def lab():
    with Lab() as started:
        yield started


@pytest.fixture
def sh(lab):
    yield Shell(lab)
    empty_queue(lab)


def start(sh, options, commands):
    sh.write("commands", commands)
    return sh.sbatch(f"-o out -e err {options}", "SLURM_EXPORT_ENV=NONE dispatch -r commands")


def dispatch(sh, options, commands):
    job = start(sh, options, commands)
    sh(f"qwait {job}")
    return sh.field(job, "ExitCode")


def barrier(count):
    return f"until (($(ls | grep -c ^here) >= {count})); do sleep 0.05; done"


@pytest.mark.version_sensitive
@pytest.mark.parametrize("options, cores", [
    ("-N2 -n9 -w n1,n2", {"n1": 8, "n2": 1}),
    ("-N2 -w n3,n4 --ntasks-per-node=1 -c 3", {"n3": 3, "n4": 3})])
def test_every_core_gets_one_command_at_a_time(sh, options, cores):
    count = sum(cores.values())
    first = [f"touch here{each}; {barrier(count)}; echo $SLURMD_NODENAME; touch done"
             for each in range(count)]
    assert dispatch(sh, options, "\n".join([*first, "test -e done"])) == "0:0"
    assert Counter(sh.read("out").split()) == cores
    assert sh.read("err") == ""


def test_a_slow_command_does_not_delay_the_others(sh):
    commands = [barrier(200), *(f"touch here{each}" for each in range(200))]
    assert dispatch(sh, "-N2 -n2", "\n".join(commands)) == "0:0"


def test_failures_are_named_by_their_lines(sh):
    commands = "true\r\n\r\nexit 3\r\n# a note\r\nkill -9 $$\r\nnonsense\r\ncat\r\n" \
               "echo 'a\\b\u00a0c'"
    assert dispatch(sh, "-n1", commands) == "1:0"
    assert sh.read("out") == "a\\b\u00a0c\n"
    errors = sh.read("err")
    assert re.findall(r"commands:(\d): exit status (\d+) on n1: (\w+)", errors) == [
        ("3", "3", "exit"), ("5", "137", "kill"), ("6", "127", "nonsense")]
    assert errors.endswith("dispatch: 3 of 6 commands failed: lines 3,5-6\n")


def test_output_arrives_whole(sh):
    commands = [f"for _ in {{1..40}}; do printf '{letter}%.0s' {{1..5000}}; echo; done "
                f"# {'x' * 100_000}" for letter in "abcdefgh"]
    commands.append(r"printf '\036d0 1 0\n\0\377\n'")
    assert dispatch(sh, "-N3 -n6", "\n".join(commands)) == "0:0"
    assert Counter((sh.directory / "out").read_bytes().split(b"\n")) == {
        **{letter.encode() * 5000: 40 for letter in "abcdefgh"},
        b"\x1ed0 1 0": 1, b"\0\xff": 1, b"": 1}


def test_unfinished_commands_are_listed(sh):
    job = start(sh, "-n1", "true\ntouch began; sleep 300\ntrue\ntrue\n")
    until((sh.directory / "began").exists)
    sh(f"qdel {job}; qwait {job}")
    assert re.search(r"commands did not finish: lines? (2-4|3-4|4)\n", sh.read("err"))


def test_a_lost_agent_ends_the_run(sh):
    assert dispatch(sh, "-N2 -n2", "sleep 300\nkill -9 $PPID\ntrue\n") == "1:0"
    assert "did not finish" in sh.read("err")


def test_only_the_first_rank_dispatches_and_only_in_a_job(sh):
    sh.write("commands", "echo once\n")
    assert sh("srun -Q -N2 -n3 dispatch -r commands") == "once\n"
    assert "only inside a job" in sh.fails(1, "dispatch -r commands")
    assert "Usage" in sh.fails(1, "dispatch commands")
    assert "No such file" in sh.fails(1, "SLURM_JOB_ID=1 dispatch -r missing")
    assert "long:2: a command cannot be longer than 128 KiB" in sh.fails(
        1, "printf 'true\\n%200000s' x >long; SLURM_JOB_ID=1 dispatch -r long")
