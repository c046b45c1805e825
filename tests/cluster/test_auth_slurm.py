"""A cluster with auth/slurm, on which munge is not even installed."""
import shutil
import sys

import pytest

from billing import Background, Books, sbatch, spare_port
from lab import Lab, slurm_release

pytestmark = [pytest.mark.several_users, pytest.mark.version_sensitive,
              pytest.mark.skipif(slurm_release() < (23, 11), reason="it is new in Slurm 23.11")]


@pytest.fixture(scope="module")
def lab():
    with Lab("--auth-slurm", "--accounting", "--nodes", "1") as started:
        # Only the lab's own view of the files changes.
        started.admin(f"mount --bind /dev/null {shutil.which('munged', path='/usr/sbin')}")
        yield started


def test_users_have_their_own_rights(lab):
    with Books(lab, rules="[{use: deny, when: {name: bad}, message: No.}]") as books:
        books.start()
        job = sbatch(lab, "", "sleep 1")
        books.charges(job)
        assert " EUR" in lab.succeed(f"jobinfo {job}")
        assert len(books.rows("jobs", user="student")) == 1
        assert books.rows("jobs", user="visitor") == []
        assert "only Slurm's administrators" in books.refuse("grant physics 1 --reason x",
                                                             user="student")
        books.bill("grant physics 1 --reason x")
        assert [row["author"] for row in books.rows("entries")] == ["root"]
        lab.refuse("-J bad")
        assert "No." in lab.succeed("steward why")
        doctor = lab.run("steward doctor", user=None).stdout
        assert "Slurm can create and verify a credential" in doctor
        assert "munged" not in doctor and "munge can" not in doctor


def test_a_request_cannot_be_repeated_or_given_another_user(lab):
    port = spare_port(lab)
    with Books(lab) as books:
        books.start()
        books.service = f"address: 127.0.0.1:{port}"
        books.configure()
        with Background(lab, "relay", sys.executable, "-u", "-c", f"""if True:
                import base64, http.client, http.server
                def send(token):
                    stewardd = http.client.HTTPConnection("127.0.0.1", {books.port})
                    stewardd.request("POST", "/api/v1/bill", token)
                    return stewardd.getresponse().status
                class Relay(http.server.BaseHTTPRequestHandler):
                    def do_POST(self):
                        token = self.rfile.read(int(self.headers["Content-Length"]))
                        head, claims, signature = token.split(b".")
                        own = base64.urlsafe_b64decode(claims + b"==")
                        as_root = own.replace(b'"uid":61001', b'"uid":0')
                        assert as_root != own
                        forged = base64.urlsafe_b64encode(as_root).rstrip(b"=")
                        print("got", send(b".".join([head, forged, signature])), send(token),
                              send(token), send(b"a.b.c"))
                server = http.server.HTTPServer(("127.0.0.1", {port}), Relay)
                print("listening")
                server.handle_request()""") as relay:
            relay.await_log("listening")
            books.run("entries", user="student")
            relay.await_log("got 401 200 401 401")


@pytest.mark.parametrize("user", ["student", None])
def test_explain_needs_no_munge(lab, user):
    lab.policy("- {use: deny, when: {name: bad}, message: No.}")
    result = lab.run("steward explain -- sbatch -J bad --wrap true", user=user)
    assert result.returncode == 1 and "No." in result.stdout, result.stdout
    lab.succeed("steward explain -- sbatch --wrap true", user=user)
