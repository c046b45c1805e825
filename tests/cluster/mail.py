"""Reads mail with Python's own parser. As a program, it is a strict mail server.

That server needs STARTTLS and a login, and refuses any recipient whose name is in a file, and
any message to full@example.org.
"""
import email
import email.policy
import json
import ssl
import sys
import threading
from pathlib import Path

from lab import until


class Mailbox:
    """The mail that has come to a Maildir since this was made."""

    def __init__(self, directory):
        self.directory = directory / "new"
        self.earlier = set(self.directory.glob("*"))

    def all(self, subject=""):
        paths = set(self.directory.glob("*")) - self.earlier
        messages = [email.message_from_bytes(path.read_bytes(), policy=email.policy.strict)
                    for path in paths]
        return [each for each in messages if subject in each["Subject"]]

    def await_one(self, subject):
        [message] = until(lambda: self.all(subject), f"a mail about '{subject}'")
        return message


def notify_section(**destinations):
    """With short delays."""
    return "notify: " + json.dumps({"interval": "200ms", "node_delay": "3s",
                                    "problem_delay": "1s", "destinations": destinations})


def lab_mail(lab, *topics):
    """A destination for the lab's own mail server."""
    return {"type": "mail", "url": lab.admin("printenv STEWARD_LAB_SMTP").strip(),
            "from": "hpc@example.org", "to": "admins@example.org", "domain": "example.org",
            "topics": topics}


def text_of(message, kind="plain"):
    return message.get_body([kind]).get_content()


def fields_of(text):
    return {label.strip(): value for label, colon, value in
            (line.partition(": ") for line in text.splitlines()) if colon}


def serve(port, directory):
    from aiosmtpd import controller, handlers, smtp

    class Handler(handlers.Mailbox):
        async def handle_RCPT(self, _server, _session, envelope, address, _options):
            if address in (directory / "unknown-users").read_text().split():
                return "550 no such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            if envelope.rcpt_tos == ["full@example.org"]:
                return "552 mailbox full"
            return await super().handle_DATA(server, session, envelope)

    def check_login(_server, _session, _envelope, _mechanism, given):
        return smtp.AuthResult(success=given == (b"hpc", b"secret"), handled=False)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "cert.pem", directory / "key.pem")
    controller.Controller(Handler(directory / "strict-mail"), hostname="127.0.0.1", port=port,
                          tls_context=context, require_starttls=True, auth_required=True,
                          authenticator=check_login, server_hostname="localhost").start()
    print("listening", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    serve(int(sys.argv[1]), Path(sys.argv[2]))
