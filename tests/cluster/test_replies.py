"""TLS, and the signatures by which a command knows that a reply is stewardd's."""
import sys

import pytest

from billing import Background, Books, new_certificate, spare_port
from lab import until

LAB_OPTIONS = ["--accounting", "--nodes", "1"]
pytestmark = pytest.mark.several_users

TLS = "tls: {certificate: cert.pem, key: key.pem, ca_file: ca.pem}\n"


def hang_up(books, text):
    seen = books.daemon.log().count(text)
    books.daemon.signal("HUP")
    until(lambda: books.daemon.log().count(text) > seen, text)


def test_https_serves_commands_and_pages_and_takes_a_new_certificate_on_sighup(lab):
    new_certificate(lab)
    with Books(lab, service=TLS) as books:
        books.start().bill("grant physics 5 --reason x")
        assert books.rows("balance", user="student")[0]["available"] == 5
        assert lab.succeed(f"{sys.executable} -c", f"""if True:
            import ssl, urllib.request
            trusted = ssl.create_default_context(cafile="{lab.etc}/ca.pem")
            url = "https://127.0.0.1:{books.port}/api/v1/leader"
            print(urllib.request.urlopen(url, context=trusted).status)""") == "200\n"

        new_certificate(lab)
        assert "cannot trust https://127.0.0.1" in books.refuse("balance")
        assert "cannot trust" in lab.run("steward doctor", user=None).stdout
        hang_up(books, "reloaded")
        books.bill("balance")

        # A renewal that has written only the certificate so far.
        key = (lab.etc / "key.pem").read_text()
        new_certificate(lab, trusted=False)
        lab.write("key.pem", key)
        hang_up(books, "key.pem is not the key of")
        books.bill("balance")

        new_certificate(lab, "DNS:other.example")
        hang_up(books, "reloaded")
        assert "cannot trust" in books.refuse("balance")


@pytest.mark.parametrize("name, content, cause", [
    ("cert.pem", "", "cert.pem is not a certificate in PEM format"),
    ("key.pem", "text\n", "key.pem is not a private key"),
    ("key.pem", None, "key.pem: No such file")])
def test_stewardd_does_not_start_with_a_bad_certificate(lab, name, content, cause):
    new_certificate(lab)
    (lab.etc / name).unlink() if content is None else lab.write(name, content)
    with Books(lab, service=TLS):
        result = lab.run("stewardd", user=None)
    assert result.returncode == 1 and cause in result.stdout


RELAY = """if True:
    import http.client, http.server, sys
    class Relay(http.server.BaseHTTPRequestHandler):
        first = None
        def do_POST(self):
            request = self.rfile.read(int(self.headers["Content-Length"]))
            stewardd = http.client.HTTPConnection("127.0.0.1", int(sys.argv[2]))
            stewardd.request("POST", self.path, request)
            reply = stewardd.getresponse()
            signature, body = reply.headers["Steward-Signature"], reply.read()
            Relay.first = Relay.first or (signature, body)
            exec(sys.argv[3], globals(), changed := {"signature": signature, "body": body})
            self.send_response(200)
            self.send_header("Steward-Signature", changed["signature"])
            self.end_headers()
            self.wfile.write(changed["body"])
    server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Relay)
    print("listening", flush=True)
    server.serve_forever()"""


@pytest.mark.parametrize("change, cause", [
    ("", None),
    ("body = body.replace(b'.00', b'.99')", "its signature is for another reply"),
    ("signature = ''", "it has no signature"),
    ("signature, body = Relay.first", "not provably from stewardd")])
def test_a_reply_that_changes_on_its_way_is_refused(lab, change, cause):
    port = spare_port(lab)
    with Books(lab) as books:
        books.start().bill("grant physics 5 --reason x")
        books.service = f"address: 127.0.0.1:{port}"
        books.configure()
        with Background(lab, "relay", sys.executable, "-c", RELAY, str(port), str(books.port),
                        change) as relay:
            relay.await_log("listening")
            books.run("balance", user="student")
            result = books.run("balance", user="student")
            assert ("repeat it with --id" in books.run("grant physics 1 --reason x").stdout
                    ) == bool(cause)
    assert (result.returncode, "physics" in result.stdout) == ((2, False) if cause else (0, True))
    assert (cause or "") in result.stdout


def test_a_stewardd_of_another_user_is_believed_only_if_the_site_names_that_user(lab):
    with Books(lab) as books:
        books.state.mkdir()
        lab.admin(f"chown helpdesk {books.state}")
        with Background(lab, "stewardd", "stewardd", user="helpdesk") as daemon:
            daemon.await_log("listening")
            assert "set 'service.user: helpdesk'" in books.refuse("entries", user="student")
            books.service = "user: helpdesk"
            books.configure()
            books.bill("entries", user="student")
