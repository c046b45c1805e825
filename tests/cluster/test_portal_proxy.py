"""The portal behind examples/portal/apache.conf, with a real OpenID Connect provider."""
import pytest

from billing import Background, await_state, sbatch, spare_port
from lab import EXAMPLES, ROOT, Lab, until
from monitoring import needs
from portal import Portal, network_of, request

pytestmark = pytest.mark.several_users

APACHE = """ServerRoot {directory}
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
User visitor
Group visitor
PidFile apache.pid
DefaultRuntimeDir .
ErrorLog /dev/stderr
LogLevel notice
{modules}
Include steward.conf
"""
MODULES = ["mpm_event", "authn_core", "authz_core", "authz_user", "alias", "headers", "proxy",
           "proxy_http", "auth_openidc"]


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting") as started, network_of(started):
        yield started


def portal_for(lab, user):
    return Portal(lab, "metrics: {interval: 300ms}\n"
                       f"portal: {{proxy: {{user: {user}, socket: portal.sock}}}}")


def test_the_header_counts_only_on_the_socket_and_only_from_the_proxy(lab):
    def name_at(place, name):
        answer = request(place, "/api/v1/session", None, {"X-Remote-User": name})
        return answer.json.get("error") or (answer.json["user"] or {}).get("name")
    socket = lab.etc / "portal.sock"
    with portal_for(lab, "root") as portal:
        assert [name_at(socket, name) for name in ("student", "", "root", "student, root")] == [
            "student", None, "The user 'root' cannot log in through the proxy.",
            "The cluster has no user 'student, root'."]
        assert name_at(portal.port, "student") is None
    with portal_for(lab, "visitor"):
        assert name_at(socket, "student") == "Only the user visitor may use this socket."


@needs("chromium", "chromedriver", "apache2", "node")
def test_single_sign_on_under_a_path(lab):
    from browse import Browser
    port, provider_port = spare_port(lab), spare_port(lab)
    url = f"http://127.0.0.1:{port}/steward"
    lab.write("steward.conf", (EXAMPLES / "portal/apache.conf").read_text()
              .replace("https://login.example.org", f"http://127.0.0.2:{provider_port}")
              .replace("https://hpc.example.org/steward", url)
              .replace("/run/stewardd", str(lab.etc)))
    lab.write("apache.conf", APACHE.format(directory=lab.etc, port=port, modules="\n".join(
        f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so" for name in MODULES)))
    job = sbatch(lab, "-H")
    with (portal_for(lab, "visitor") as portal,
          Background(lab, "provider", "node", ROOT / "src/browser/test_provider.mjs",
                     str(provider_port), f"{url}/callback") as provider,
          Background(lab, "apache", "setsid", "apache2", "-DFOREGROUND", "-f",
                     lab.etc / "apache.conf") as apache,
          Browser(url) as page):
        provider.await_log("listening")
        apache.await_log("resuming normal operations")
        forged = request(port, "/steward/api/v1/session", None, {"X-Remote-User": "helpdesk"})
        assert forged.status in (302, 401)

        page.execute_cdp_cmd("Network.enable", {})
        page.execute_cdp_cmd("Network.setExtraHTTPHeaders",
                             {"headers": {"X-Remote-User": "helpdesk"}})
        page.get(f"{url}/?page=job&id={job}")
        page.find("[name=login]").send_keys("student")
        page.find("[name=password]").send_keys("any")
        page.click("Sign-in")
        page.click("Continue")
        page.await_text("The job is on hold.")
        assert page.text(".tools").startswith("student") and "Log out" not in page.text()
        page.click("Cancel job")
        page.click("Cancel job", "//dialog[@open]")
        await_state(lab, job, "CANCELLED")
        page.click("Overview")
        until(lambda: page.js("document.querySelectorAll('canvas').length") == 6)

        portal.books.daemon.stop()
        page.await_text("stewardd does not answer (status 503 from the proxy).")
        assert "<" not in page.text() and "Service Unavailable" not in page.text()
        apache.stop()
