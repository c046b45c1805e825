"""Measures invoices, and the budget rule with few and with many grants."""
from __future__ import annotations

import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

from billing import (YEAR, YEAR_2025, add_accounts, add_history, fill_ledger, seconds_for,
                     state_on_disk, stewardd)
from controller import Controller
from submit import describe


def grant_all(lab: Controller, rows: list[str]) -> None:
    grants = lab.lab / "grants.csv"
    grants.write_text("account,amount,from,until\n" + "\n".join(rows))
    lab.run("steward", "bill", "grant", "--file", str(grants), "--reason", "bench")


def invoices(runs: int, count: int) -> None:
    in_month = runs // 12
    print(f"{count} invoices for a month of {in_month} runs, after a year of {runs}")
    with Controller("--accounting", parent="/var/tmp") as lab, \
            state_on_disk(lab, "invoices: {level: 9}") as state:
        add_accounts(lab, count)
        add_history(lab, in_month, YEAR_2025 + YEAR + 86400, count)
        lab.run("steward", "bill", "new-ledger")
        with closing(sqlite3.connect(state / "ledger.db")) as database:
            fill_ledger(database, runs, users=max(count, 2000), accounts=count)
        with stewardd(lab) as peak:
            lab.run("steward", "bill", "import", "--since", "2026-01-01")
            # The accounts above these have no grant, so each account pays for itself.
            grant_all(lab, [f"account{number},9000,2025-07-01,2026-06-30"
                            for number in range(110, count)])
            command = ["steward", "bill", "invoice", "--month", "2026-01", "--out",
                       str(state / "out"), "--json"]
            drafts = seconds_for(lambda: lab.run(*command, "--dry-run"))
            issued = seconds_for(lambda: lab.run(*command))
            saved = len(json.loads(lab.run(*command)))
            assert saved == count, saved
            peer = seconds_for(lambda: lab.run("sacct", "-aPX", "--duplicates", "-S", "2026-01-01"))
            print(f"  {issued:.1f} s to reconcile, issue and save them; {drafts:.1f} s for drafts, "
                  f"with no reconcile; sacct prints that month in {peer:.1f} s; "
                  f"stewardd had at most {peak():.0f} MiB")


def budget_rule(accounts: int) -> None:
    print("Time in the plugin with only the budget rule, in a burst")
    today = date.today()

    def row(account: str, number: int) -> str:
        return (f"{account},1000000,{today - timedelta(days=number // 300)},"
                f"{today + timedelta(days=30 + number % 300)}")

    with Controller("--accounting") as lab, state_on_disk(lab) as state:
        add_accounts(lab, accounts)
        lab.run("sacctmgr", "-iQ", "add", "user", "root", "account=physics")
        lab.config.write_text(lab.config.read_text() + "policy: {rules: [{use: budget}]}\n")
        many = [row(f"account{number % accounts}", number // accounts)
                for number in range(9 * accounts)]
        for what, rows in [("1 grant", [row("physics", 0)]),
                           (f"{len(many)} more, for other accounts", many),
                           ("1000 more for the job's own account, with 300 different last days",
                            [row("physics", number) for number in range(1, 1001)])]:
            with stewardd(lab):
                grant_all(lab, rows)
                lab.run("steward", "bill", "reconcile")
                lab.run("steward", "bill", "adjust", "physics", "0", "--reason", "a new snapshot")
            assert "physics" in json.loads((state / "budget.json").read_text())["accounts"]
            lab.load("steward", timed=True)
            lab.await_idle_threads()
            lab.microseconds_in_plugin(100, 0)  # To warm up.
            print(f"  {describe(lab.microseconds_in_plugin(2000, 0))}   {what}", flush=True)
