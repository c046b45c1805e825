"""What the users do. Each activity checks the answers that it gets."""
import contextlib
import http.client
import itertools
import re
import threading

import portal
from run import wait_for
from usage import HAS_CGROUPS

CLIENTS = ("student", "postdoc", "student", "postdoc")
# The name, the script, and the state in which the job must end.
JOBS = [
    ("real", 'test "$TMPDIR" = "$STEWARD_SCRATCH" && mkdir -p "$TMPDIR/a/b" && sleep 1',
     "COMPLETED"),
    # While a daemon restarts, Slurm may refuse a step, or lose it and keep its CPUs.
    ("real", 'test -s "$PBS_NODEFILE" && until srun --overlap grep -q n "$PBS_NODEFILE"; do '
             'sleep 5; done', "COMPLETED"),
    ("real", 'ln -s /etc "${STEWARD_SCRATCH:?}/link"; exit 3', "FAILED"),
]
# The action on idle jobs applies to both.
WATCHED_JOBS = [
    ("idle", "sleep 3500", "CANCELLED"),
    ("busy", "for round in $(seq 240); do LOAD cpu 0.04 sleep 1; done", "COMPLETED"),
] if HAS_CGROUPS else []
CAPPED_JOB = "sbatch -A capped -J capped --hold -t 1 -c 1 --wrap true"
COST_OF_CAPPED_JOB = 60
PAGES = ["cluster", "jobs", "jobs?list=history", "jobs?list=history&name=real", "balances",
         "waste?by=job", "accounts", "accounts/physics", "accounts/physics/burn-down", "nodes/n4",
         "rejections", "invoices", "history?graph=slurm_nodes", "jobs/7", "jobs?user=postdoc"]


class Submissions:
    """A controller that is killed forgets its latest jobs, and gives their ids to others. No
    verdict could then be checked, so submissions can be paused."""

    def __init__(self):
        self._places = threading.Semaphore(100)
        self._entrance = threading.Lock()

    @contextlib.contextmanager
    def one(self):
        with self._entrance:
            self._places.acquire()
        try:
            yield
        finally:
            self._places.release()

    @contextlib.contextmanager
    def paused(self):
        with self._entrance:
            for _ in range(100):
                self._places.acquire()
            self._places.release(100)
            yield


class Load:
    def __init__(self, lab, tools):
        self.lab, self.tools = lab, tools
        self.submissions = Submissions()
        self.jobs = {}  # The name and the expected state, by id.
        self.granted = 0

    def clients(self, pause):
        def send_requests(user, run):
            while not run.pause(pause):
                with self.submissions.one():
                    output = self.lab.succeed(f"{self.tools}/soak_client 100", user=user)
                run.count("verdicts checked", int(re.search(r"checked (\d+)", output)[1]))
        return [lambda run, user=user: send_requests(user, run) for user in CLIENTS]

    def _submit(self, run, options, job, user):
        name, script, state = job

        def attempt():
            with self.submissions.one():
                result = self.lab.run(f"sbatch -o %j.out -t 60 -J {name} {options} --wrap",
                                      script.replace("LOAD", f"{self.lab.etc}/load"), user=user)
            return re.search(r"Submitted batch job (\d+)", result.stdout)
        self.jobs[int(wait_for(attempt, "sbatch")[1])] = name, state
        run.count(f"jobs named {name}")

    def run_jobs(self, run):
        for number, job in enumerate(itertools.cycle(JOBS)):
            self._submit(run, f"-N {1 + number % 2} --mail-type=END,FAIL", job, CLIENTS[number % 2])
            if run.pause(6):
                return

    def run_watched_jobs(self, run):
        for job in itertools.cycle(WATCHED_JOBS):
            self._submit(run, "--exclude n4", job, "student")  # n4 must become idle for repairs.
            if run.pause(60):
                return

    def spend(self, site, run):
        """Asks for more than its account has. Held jobs never free their money."""
        while not run.pause(20):
            self.granted += 3 * COST_OF_CAPPED_JOB
            site.ask(f"steward bill grant capped {3 * COST_OF_CAPPED_JOB} --reason soak "
                     f"--id capped{self.granted}")
            run.count("grants")
            if self.granted == 3 * COST_OF_CAPPED_JOB:
                # An account has no limit until the controller knows of its first grant.
                wait_for(lambda: self.is_refused_for_money("-t 60 -C none"), "the grant")
            for _ in range(5):
                run.count("jobs refused for lack of money", self.is_refused_for_money())
            assert self.reserved(site) <= self.granted, "the account is overdrawn"

    def is_refused_for_money(self, options=""):
        return "steward bill balance" in self.lab.run(f"{CAPPED_JOB} {options}",
                                                      user="postdoc").stdout

    def reserved(self, site):
        return len(site.ask("squeue -h -u postdoc -A capped -o %i").split()) * COST_OF_CAPPED_JOB

    def browse(self, site, user, run):
        token = None
        for page in itertools.cycle(PAGES):
            if run.pause(1):
                return
            token = token or self._log_in(user)
            login = {"Authorization": f"Bearer {token}"}
            with contextlib.suppress(OSError, http.client.HTTPException):
                port = site.leader().port
                answer = portal.request(port, f"/api/v1/{page}", None, login)
                cause = f": {answer.text.strip()[:70]}" if answer.status >= 500 else ""
                run.count(f"portal answers with status {answer.status}{cause}")
                token = None if answer.status == 401 else token
                if user == "student" and page.startswith("jobs"):
                    assert '"postdoc"' not in answer.text, f"{page} shows another user's job"
                if user == "postdoc" and page == "jobs/7":
                    assert portal.request(port, "/api/v1/jobs/7/cancel", {}, login).status != 200

    def _log_in(self, user):
        def token():
            result = self.lab.run("steward login --token", user=user)
            return result.returncode == 0 and result.stdout.split()[-1]
        return wait_for(token, "a login")
