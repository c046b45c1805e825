"""stewardd's portal. Every answer is compared with the OpenAPI file."""
import contextlib
import ctypes
import gzip
import http.client
import json
import os
import re
import socket
import urllib.parse
from pathlib import Path

import jsonschema

from billing import Books, sql
from lab import ROOT, until

CLONE_NEWNET = 0x40000000
PRICE = "currency: EUR\nprice: 1\n"
FEATURES = "usage: {interval: 200ms}\nfleet: {interval: 1s}\n"


@contextlib.contextmanager
def network_of(lab):
    """This thread, and all that it starts, uses the lab's loopback."""
    def enter(file):
        assert ctypes.CDLL(None).setns(file.fileno(), CLONE_NEWNET) == 0

    def is_labs(path):
        with contextlib.suppress(OSError):
            return os.readlink(path) == name
    name = lab.admin("readlink /proc/self/ns/net").strip()
    path = next(filter(is_labs, Path("/proc").glob("[0-9]*/ns/net")))
    with open("/proc/thread-self/ns/net") as own, open(path) as labs:
        enter(labs)
        try:
            yield
        finally:
            enter(own)


class Answer:
    def __init__(self, response):
        self.status, self.headers, self.bytes = response.status, response.headers, response.read()
        is_compressed = self.headers["Content-Encoding"] == "gzip"
        self.text = (gzip.decompress(self.bytes) if is_compressed else self.bytes).decode()
        is_json = self.headers["Content-Type"] == "application/json"
        self.json = json.loads(self.text) if is_json else None


def request(place, path, body=None, headers=None):
    """`place` is a port or a Unix socket. With a body it is a POST."""
    connection = http.client.HTTPConnection("127.0.0.1", place if isinstance(place, int) else 80,
                                            timeout=60)
    if not isinstance(place, int):
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(str(place))
    usual = {"Accept-Encoding": "gzip"} | ({} if body is None else
                                           {"Content-Type": "application/json"})
    with contextlib.closing(connection):
        connection.request("GET" if body is None else "POST", path,
                           None if body is None else json.dumps(body), usual | (headers or {}))
        return Answer(connection.getresponse())


class Portal:
    """With billing, unless `features` is empty."""

    def __init__(self, lab, sections="metrics: {interval: 300ms}", features=FEATURES,
                 has_history=False, **books):
        self.lab, self.tokens = lab, {}
        self.books = Books(lab, PRICE, more=f"{features}{sections}", **books)
        if not features:
            config = lab.etc / "steward.yaml"
            lab.write(config.name, config.read_text().partition("billing:")[0])
        if has_history:
            lab.admin(f"{ROOT}/scripts/demo-history {lab.directory} {self.books.state}")
        self.books.launch().await_log("the ledger is following" if features else "listening on")
        self.port, self.url = self.books.port, f"http://127.0.0.1:{self.books.port}"
        self.api = request(self.port, "/api/v1/openapi.json").json

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.books.__exit__()

    def link(self, user):
        return self.lab.succeed("steward login", user=None if user == "root" else user).strip()

    def token(self, user):
        if user not in self.tokens:
            self.tokens[user] = self.lab.succeed(
                "steward login --token", user=None if user == "root" else user).strip()
        return self.tokens[user]

    def call(self, user, path, body=None, headers=None, /, **query):
        """A user of None is a visitor."""
        login = {"Authorization": f"Bearer {self.token(user)}"} if user else {}
        answer = request(self.port, f"/api/v1/{path}?{urllib.parse.urlencode(query)}", body,
                         login | (headers or {}))
        if answer.json is not None:
            self._check(f"/{path}", "get" if body is None else "post", answer)
        return answer

    def _check(self, path, method, answer):
        schema = {"$ref": "#/components/schemas/Error"}
        for pattern, methods in self.api["paths"].items() if answer.status == 200 else []:
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path):
                content = methods[method]["responses"]["200"]["content"]
                schema = content["application/json"]["schema"]
        jsonschema.Draft202012Validator(schema | {"components": self.api["components"]}
                                        ).validate(answer.json)

    def get(self, user, path, /, **query):
        answer = self.call(user, path, **query)
        assert answer.status == 200, answer.text
        return answer.json

    def jobs(self, user, /, **query):
        """The ids on all pages."""
        found, after = [], ""
        while after is not None:
            page = self.get(user, "jobs", after=after, **query)
            found, after = found + [job["job"] for job in page["jobs"]], page["next"]
        return found

    def await_job(self, user, job, condition=lambda answer: True):
        def found():
            answer = self.call(user, f"jobs/{job}")
            return answer.status == 200 and condition(answer.json) and answer.json
        return until(found, f"job {job} in the portal")

    def await_history(self):
        """Until the made-up array, which ends last, is recorded."""
        until(lambda: self.get("student", "jobs", list="history", name="align", limit=1)["jobs"]
              and self.get("student", "waste", days=1, by="job", limit=99)["total"]["runs"] >= 40)

    def forget_history(self):
        sql(self.lab, "DELETE FROM lab_job_table WHERE id_job >= 100000")
