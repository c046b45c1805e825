"""Runs stewardd in a lab, and reads Slurm's accounting and the broker without it."""
import itertools
import json
import os
import re
import subprocess
import sys
import textwrap
import time
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from lab import STEWARD, execute, until

HERE = Path(__file__).parent
# So that a charge is billing x seconds x factor.
PER_SECOND = "currency: EUR\nprice: 3600\n"
# Above those of the labs. Without namespaces the workers share a network, so each has its own.
PORTS = itertools.count(30100 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))


class Background:
    """A program in the lab, with its output in a file."""

    def __init__(self, lab, name, *command, user=None):
        self.lab, self.output = lab, lab.etc / f"{name}.out"
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [STEWARD, "lab", "run", "--dir", lab.directory, *(["--user", user] if user else []),
                 "--", "sh", "-c", 'echo $$; exec "$@"', "-", *command],
                stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=lab.etc)
        self.pid = until(lambda: re.match(r"(\d+)\n", self.log()))[1]

    def log(self):
        return self.output.read_text(errors="replace")

    def await_log(self, text):
        until(lambda: text in self.log() or self.process.poll() is not None, f"'{text}' in the log")
        assert text in self.log(), self.log()

    def signal(self, name):
        self.lab.run(f"kill -{name} {self.pid}", user=None)

    def stop(self, signal="TERM"):
        if self.process.poll() is None:
            self.signal(signal)
        return self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop("KILL")


class Books:
    """A ledger of its own, and the stewardd that keeps it."""

    count = 0

    def __init__(self, lab, billing=PER_SECOND, rules="[]", service="", more="", env=()):
        """`service` has more lines for that section, and `more` has other sections."""
        Books.count += 1
        self.lab, self.rules, self.service, self.daemon = lab, rules, service, None
        self.more, self.env = more, env
        self.state = lab.etc / f"state-{Books.count}"
        self.port = spare_port(lab)
        self.configure(billing)

    def configure(self, billing=PER_SECOND):
        if "interval" not in billing:
            billing = textwrap.dedent(billing) + "interval: 200ms\n"
        self.lab.write("steward.yaml", f"""\
policy:
  log: decisions.jsonl
  rules: {self.rules}
service:
  listen: 127.0.0.1:{self.port}
  state: {self.state}
{textwrap.indent(self.service, "  ")}
{self.more}
billing:
""" + textwrap.indent(billing, "  "))

    def launch(self, user=None):
        if user:
            self.service = re.sub(r"(?m)^user: .*", "", self.service) + f"\nuser: {user}\n"
            text = (self.lab.etc / "steward.yaml").read_text()
            self.lab.write("steward.yaml", re.sub(r"(?m)^  user: .*", "", text).replace(
                "service:\n", f"service:\n  user: {user}\n"))
        self.daemon = Background(self.lab, "stewardd", "env", *self.env, "stewardd", user=user)
        return self.daemon

    def start(self, user=None):
        self.launch(user).await_log("the ledger is following Slurm")
        return self

    def reload(self, billing):
        seen = self.daemon.log().count("reloaded")
        self.configure(billing)
        self.daemon.signal("HUP")
        until(lambda: self.daemon.log().count("reloaded") > seen)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.daemon:
            self.daemon.stop("KILL")
            print(self.daemon.log())

    def run(self, arguments="", *more, user=None):
        return self.lab.run(f"steward bill {arguments}", *more, user=user)

    def bill(self, arguments="", *more, user=None):
        return self.lab.succeed(f"steward bill {arguments}", *more, user=user)

    def refuse(self, arguments, *more, user=None):
        result = self.run(arguments, *more, user=user)
        assert result.returncode == 2, result.stdout
        return result.stdout

    def rows(self, arguments="", user=None):
        output = self.run(f"{arguments} --json", user=user).stdout
        start = re.search(r"^\[", output, re.MULTILINE)
        assert start, output
        return json.JSONDecoder(parse_float=Decimal).raw_decode(output, start.start())[0]

    def charges(self, job_id, count=1):
        def found():
            rows = self.rows(f"jobs --job {job_id}")
            return len(rows) >= count and rows
        return until(found, f"{count} entries for job {job_id}")

    def status(self):
        return self.rows("status")[0]


def fetch(lab, port, path):
    """The status and the text of stewardd's answer."""
    status, _, text = lab.succeed(f"{sys.executable} -c", f"""if True:
        import http.client
        connection = http.client.HTTPConnection("127.0.0.1", {port})
        connection.request("GET", "{path}")
        reply = connection.getresponse()
        print(reply.status, reply.read().decode())""", user=None).partition(" ")
    return int(status), text.strip()


def spare_port(lab):
    """Below the kernel's own range, from which any outgoing connection could take it meanwhile."""
    while True:
        port = next(PORTS)
        if lab.run(f"{sys.executable} -c", "import socket; "
                   f"socket.socket().bind(('127.0.0.1', {port}))", user=None).returncode == 0:
            return port


def variable(lab, name):
    return lab.admin(f"printenv {name}").strip()


def psql(lab, url, statement):
    password = (lab.directory / "etc/postgres.password").read_text().strip()
    return lab.succeed(f"env PGPASSWORD={password} psql -XAtq {url} -c", statement, user=None)


def new_database(lab):
    """The lines for the section `service` that name an empty database, and its URL."""
    server = variable(lab, "STEWARD_LAB_POSTGRES")
    name = f"test{time.monotonic_ns()}"
    psql(lab, server, f"CREATE DATABASE {name}")
    url = f"{server.rpartition('/')[0]}/{name}"
    return f"database: {url}\ndatabase_password_file: {lab.directory}/etc/postgres.password\n", url


def new_certificate(lab, name="IP:127.0.0.1", trusted=True):
    made = execute("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                   "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=stewardd", "-addext",
                   f"subjectAltName={name}", "-keyout", "key.pem", "-out", "cert.pem", cwd=lab.etc)
    assert made.returncode == 0, made.stdout
    if trusted:
        lab.write("ca.pem", (lab.etc / "cert.pem").read_text())


def sbatch(lab, options, script="true", **whose):
    output = lab.succeed(f"sbatch -o /dev/null {options} --wrap", script, **whose)
    return int(re.search(r"Submitted batch job (\d+)", output)[1])


def await_state(lab, job_id, state):
    until(lambda: set(lab.admin(f"squeue -h -t all -o %T -j {job_id}").split()) == {state},
          f"job {job_id} to be {state}")


def await_running_for(lab, job_id, seconds):
    await_state(lab, job_id, "RUNNING")
    until(lambda: all(int(used.split(":")[-1]) >= seconds
                      for used in lab.admin(f"squeue -h -o %M -j {job_id}").split()))


def empty_queue(lab):
    lab.admin("scancel --state=pending")
    lab.admin("scancel --state=running")
    until(lambda: not lab.admin("squeue -h").strip(), "an empty queue")


def budget_in_controller(lab, account="physics"):
    name = f"probe-{time.monotonic_ns()}"
    lab.refuse(f"-t 9999 -C nosuch -A {account} -J {name}")
    return lab.decision_on(name)["context"].get("budget", {}).get("accounts", {}).get(account)


def await_budget(lab, amount, account="physics"):
    """Until the controller knows that the account has exactly this much left."""
    until(lambda: budget_in_controller(lab, account) == {"settled": str(amount), "recent": "0"},
          f"a balance of {amount}")


def sacct(lab, selection="-S 2020-01-01"):
    """{(job id, submit): (billing, seconds)} for the runs that have ended."""
    output = lab.admin(f"env SLURM_TIME_FORMAT=%s sacct -anPX --duplicates {selection} "
                       "-o JobIDRaw,Submit,Start,End,ElapsedRaw,AllocTRES")
    runs = {}
    for job_id, submit, start, end, elapsed, tres in (line.split("|") for line in output.split()):
        billing = re.search(r"billing=(\d+)", tres)
        if end.isdigit() and billing and start.isdigit():
            # 22.05 counts the time before a resize again in the record after it.
            seconds = int(elapsed) - max(int(submit) - int(start), 0)
            runs[int(job_id), int(submit)] = (int(billing[1]), seconds)
        elif end.isdigit():
            runs[int(job_id), int(submit)] = (0, 0)
    return runs


def cost(billing, seconds, factor, price):
    exact = Decimal(billing) * seconds * Decimal(factor) * Decimal(price) / 3600
    return exact.quantize(Decimal("0.000001"), ROUND_HALF_UP)


def sql(lab, statement):
    return lab.succeed(f"mariadb --no-defaults -NB --socket={lab.directory}/run/mariadb.socket "
                       "slurm_acct_db -e", f"SET sql_mode = ''; {statement}", user=None)


def forge_run(lab, job_id, start, end, cpus=4, gpus=0, **columns):
    """Writes a record into Slurm's database, for what would take hours to run."""
    row = {"id_job": job_id, "time_submit": start, "time_eligible": start, "time_start": start,
           "time_end": end, "state": 3, "account": "physics", "partition": "normal", "id_qos": 1,
           "id_user": 61001, "nodelist": "n1", "nodes_alloc": 1, "job_name": "forged",
           "id_array_task": 0xfffffffe, "het_job_offset": 0xfffffffe,
           "tres_alloc": f"1={cpus},4=1,5={cpus},1001={gpus}"} | columns
    sql(lab, "INSERT INTO lab_job_table SET "
        + ", ".join(f"`{name}` = " + (f"x'{value.encode().hex()}'" if isinstance(value, str)
                                      else str(value)) for name, value in row.items()))


class Queue:
    def __init__(self, lab, name, **arguments):
        self.lab, self.name, self.messages = lab, name, []
        self.declare(**arguments)

    def _do(self, verb, *more):
        return self.lab.run(f"{sys.executable} {HERE}/queues.py {verb} {self.name}", *more,
                            user=None)

    def declare(self, **arguments):
        result = self._do("declare", json.dumps(arguments))
        assert result.returncode == 0, result.stdout

    def drain(self):
        """All that it has ever held."""
        result = self._do("drain")
        assert result.returncode == 0, result.stdout
        for line in result.stdout.splitlines():
            message = json.loads(line)
            message["body"] = json.loads(message["text"], parse_float=Decimal)
            self.messages.append(message)
        return self.messages

    def delete(self):
        def is_gone():
            self.drain()
            return self._do("delete").returncode == 0
        until(is_gone)

    def about(self, job_id, count=1):
        def found():
            messages = [each for each in self.drain() if each["body"]["job_id"] == job_id]
            return len(messages) >= count and messages
        return until(found, f"{count} messages about job {job_id} in {self.name}")


def refusal_of_stewardd(lab):
    result = lab.run("timeout 60 stewardd", user=None)
    assert result.returncode == 1, result.stdout
    return result.stdout
