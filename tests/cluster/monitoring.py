"""Runs stewardd for its metrics, and reads them from inside the lab."""
import itertools
import json
import re
import shutil
import sys
import textwrap

import pytest

from billing import Background, spare_port
from lab import slurm_release, until

FETCH = """
import json, sys, urllib.error, urllib.request
try:
    reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        urllib.request.Request(sys.argv[1], method=sys.argv[2]), timeout=20)
except urllib.error.HTTPError as error:
    reply = error
print(json.dumps([reply.status, dict(reply.headers), reply.read().decode()]))
"""
numbers = itertools.count()


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} is not installed; "
                              "'scripts/packages viewers' installs it on Debian 12")


def parse(text):
    """{'name{label="value"}': number}"""
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    series = {name: float(value) for name, value in lines}
    assert len(series) == len(lines), "a series is there twice"
    return series


class Monitor:
    def __init__(self, lab, metrics="", more="", rules="[]", state=None):
        self.lab, self.port, self.more, self.rules = lab, spare_port(lab), more, rules
        self.state = state or lab.etc / f"monitor-{next(numbers)}"
        self.url = f"http://127.0.0.1:{self.port}"
        self.configure(metrics)
        self.daemon = Background(lab, "stewardd", "stewardd")
        self.daemon.await_log("listening on")
        until(lambda: self.fetch("/metrics")[0] == 200)

    def configure(self, metrics):
        metrics = metrics if "interval" in metrics else f"interval: 200ms, {metrics}"
        if "reveal" not in metrics and slurm_release() >= (26, 5):
            metrics = f"reveal: [efficiency], {metrics}"
        self.lab.write("steward.yaml", textwrap.dedent(f"""\
            policy: {{rules: {self.rules}}}
            service: {{listen: "127.0.0.1:{self.port}", state: {self.state}}}
            metrics: {{{metrics}}}
            {self.more}
            """))

    def reload(self, metrics):
        seen = self.daemon.log().count("reloaded")
        self.configure(metrics)
        self.daemon.signal("HUP")
        until(lambda: self.daemon.log().count("reloaded") > seen)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.daemon.stop("KILL")
        print(self.daemon.log())

    def python(self, script, *arguments):
        return self.lab.succeed(f"{sys.executable} -c", textwrap.dedent(script),
                                *map(str, arguments), user=None)

    def fetch(self, path, method="GET"):
        """The status, the headers and the body."""
        return json.loads(self.python(FETCH, self.url + path, method))

    def text(self, path):
        status, _, body = self.fetch(path)
        assert status == 200, body
        return body

    def api(self, path):
        return json.loads(self.text(f"/api/v1/{path}"))

    def series(self):
        return parse(self.text("/metrics"))

    def await_series(self, wanted):
        """A value of None stands for a series that must not be there."""
        seen = {}

        def match():
            seen.clear()
            seen.update(self.series())
            return {name: seen.get(name) for name in wanted} == wanted
        try:
            until(match)
        finally:
            wrong = {name: seen.get(name) for name in wanted if seen.get(name) != wanted[name]}
            assert not wrong, f"{wrong}\n{self.lab.admin('squeue')}{self.lab.admin('sinfo -Nl')}"
        return seen


def calls_to_controller(lab):
    return {name: int(count) for name, count in
            re.findall(r"(REQUEST_\w+) +\( *\d+\) +count:(\d+)", lab.admin("sdiag"))}
