"""Invoices from real accounting, as files, as mail, and printed by a browser."""
import csv
import re
import sys
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal

import pytest

from billing import HERE, Books, forge_run, new_database, sql
from lab import Lab, until
from mail import Mailbox, lab_mail, notify_section
from monitoring import needs

pytestmark = pytest.mark.several_users

BILLING = """
    currency: EUR
    price: 0.0137
    invoices:
      prefix: HPC/26
      issuer: "Research <Computing>\\nMain Street 1"
      note: Payable within 30 days.
"""
MARCH = int(datetime(2026, 3, 2).timestamp())


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", "--postgres", "--mail", "--nodes", "1") as started:
        started.admin("sacctmgr -i add account optics parent=physics")
        started.admin("sacctmgr -i add coordinator account=physics names=postdoc")
        yield started


@pytest.fixture
def books(lab):
    for job, account in enumerate(["physics", "optics", "optics", "chemistry"], 1):
        forge_run(lab, job, MARCH, MARCH + 12345 * job, cpus=7, account=account,
                  id_user=61001 + job % 2)
    with Books(lab, BILLING, more=notify_section(mail=lab_mail(lab, "invoice"))) as made:
        made.out = made.state.with_name(made.state.name + "-invoices")
        yield made
    sql(lab, "DELETE FROM lab_job_table")


def files_in(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def test_invoices_equal_the_ledger_are_mailed_and_survive_a_move_to_postgresql(lab, books):
    inbox = Mailbox(lab.directory / "mail")
    march = f"invoice --month 2026-03 --out {books.out}"
    books.start().bill("grant physics 100 --from 2026-01 --until 2026-12 --reason x")
    assert "steward bill reconcile --from 2026-03" in books.refuse(march)
    books.bill("import --since 2026-03-01")
    assert "cannot create" in books.refuse("invoice --month 2026-03 --out /proc/none")
    assert "only Slurm's administrators" in books.refuse("invoice --month 2026-03 --out /tmp",
                                                         user="postdoc")

    books.bill(f"{march} --dry-run")
    rows = books.rows(march)
    assert [(row["invoice"], row["account"]) for row in rows] == [
        ("HPC/26-000001", "chemistry"), ("HPC/26-000002", "physics")]
    files = files_in(books.out)
    assert [path.stat().st_mode & 0o777 for path in books.out.iterdir()] == [0o600] * 4
    for row in rows:
        [statement] = books.rows(f"--account {row['account']} --from 2026-03 --to 2026-03")
        lines = list(csv.DictReader(files[row["file"].replace(".html", ".csv")].splitlines()))
        assert sum(Decimal(line["amount"] or 0) for line in lines) == row["total"] == (
            statement["amount"].quantize(Decimal("0.01"), ROUND_HALF_UP))
    assert rows[1]["closing_balance"] == 100 - rows[1]["total"]

    message = inbox.await_one("for account physics")
    assert message["To"] == "postdoc@example.org"
    assert {part.get_filename(): part.get_content() for part in message.iter_attachments()} == {
        name: text for name, text in files.items() if "physics" in name}
    until(lambda: books.status()["outbox"] == 0)

    books.daemon.stop()
    books.service, url = new_database(lab)
    books.configure(BILLING)
    books.bill(f"migrate --to {url}")
    sql(lab, "UPDATE lab_job_table SET time_end = time_end + 36000 WHERE id_job = 4")
    books.start().bill("import --since 2026-03-01")
    assert books.rows(march) == rows and files_in(books.out) == files
    [april] = books.rows(f"invoice --month 2026-04 --out {books.out}")
    assert (april["invoice"], april["total"]) == ("HPC/26-000003", Decimal("0.96"))
    inbox.await_one("000003")
    assert len(inbox.all()) == 3

    (books.out / rows[0]["file"]).write_text("another invoice")
    assert "differs from the ledger's invoice" in books.refuse(march)


def test_root_saves_invoices_as_itself_while_stewardd_is_down(books):
    books.state.mkdir()
    books.lab.admin(f"chown helpdesk {books.state}")
    books.bill("import --since 2026-03-01")
    books.bill(f"invoice --month 2026-03 --out {books.out}")
    assert [path.stat().st_uid for path in books.out.iterdir()] == [0] * 4


@needs("chromium", "chromedriver")
def test_a_draft_prints_on_one_page_and_has_no_markup_of_others(lab, books):
    books.bill("import --since 2026-03-01")
    books.bill("grant physics 100 --from 2026-01 --until 2026-12 --reason x")
    books.bill(f"invoice --month 2026-03 --dry-run --out {books.out}")
    page = books.out / "draft-2026-03-physics.html"
    text = lab.succeed(f"env PYTHONPATH={HERE} {sys.executable} -c", """if True:
        import base64, re, sys
        from browse import Browser
        with Browser(sys.argv[1]) as page:
            page.get(page.url)
            print(page.text())
            print(len(re.findall(rb"/Type /Page\\b", base64.b64decode(page.print_page()))), "page")
        """, page.as_uri(), user=None)
    assert "Draft of an invoice" in text and "Research <Computing>\nMain Street 1" in text
    assert re.search(r"optics\t2\t120.02", text) and text.endswith("\n1 page\n")
