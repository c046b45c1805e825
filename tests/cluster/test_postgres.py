"""stewardd with its data in PostgreSQL: moving there, backups, and a careless operator."""
import shutil

import pytest

from billing import Books, empty_queue, fetch, new_database, psql, refusal_of_stewardd, sbatch
from lab import ROOT, execute, until

LAB_OPTIONS = ["--accounting", "--postgres", "--nodes", "1"]
pytestmark = pytest.mark.several_users

RELEASED = ROOT / "tests/released-15ea94a"


@pytest.fixture
def books(lab):
    service, url = new_database(lab)
    with Books(lab, service=service) as made:
        made.url = url
        yield made
    empty_queue(lab)


def use_service(books, service):
    books.service = service
    books.configure()


def test_all_data_is_in_the_database(lab, books):
    books.rules = "[{use: deny, when: {name: bad}, message: No.}]"
    books.configure("currency: EUR\nprice: 3600\n")
    config = lab.etc / "steward.yaml"
    lab.await_log("policy in force",
                  lambda: lab.write(config.name, config.read_text() + "metrics: {interval: 1s}\n"))
    books.start()
    job = int(lab.succeed("sbatch --parsable -o /dev/null --wrap true -J", "caf\udce9"))
    assert books.charges(job)[0]["user"] == "student"
    lab.refuse("-J bad")
    assert "No." in lab.succeed("steward why")
    until(lambda: fetch(lab, books.port, "/api/v1/history?graph=slurm_jobs_current")[0] == 200)
    until(lambda: int(psql(lab, books.url, "SELECT count(*) FROM steward.points")) > 0)
    assert {path.name for path in books.state.iterdir()} - {"budget.json.new"} == {
        "budget.json", "loaded-by-stewardd.yaml"}
    assert f"{books.url} answers" in " ".join(lab.run("steward doctor", user=None).stdout.split())


def test_the_released_ledger_moves_with_equal_results(lab, books):
    def outputs():
        return [books.bill(f"{arguments} --csv") for arguments in
                ("--by account,user,partition,month", "jobs", "entries", "balance")]

    with_database = books.service
    books.state.mkdir()
    for name in "ledger.db", "history.db":
        shutil.copyfile(RELEASED / name, books.state / name)
    assert f"Move it with 'steward bill migrate --to {books.url}'" in refusal_of_stewardd(lab)

    use_service(books, with_database.splitlines()[1])
    books.start()
    assert "already has a writer" in books.refuse(f"migrate --to {books.url}")
    books.daemon.stop()
    before = [text.split("\nCharges are as of")[0] for text in outputs()]
    (books.state / "backup").mkdir()
    books.bill(f"backup --keep 2 {books.state}/backup/ledger.db")
    output = books.bill(f"migrate --to {books.url}")
    assert "verified the ledger" in output and "verified the dashboard history" in output
    for name in "replaced-*/ledger.db", "replaced-*/history.db", "backup/replaced-*/ledger.db":
        assert list(books.state.glob(name))
    assert f"Set 'service.database: {books.url}'" in refusal_of_stewardd(lab)
    assert "has moved" in books.refuse(f"migrate --to {books.url}")

    use_service(books, with_database)
    assert [text.split("\nCharges are as of")[0] for text in outputs()] == before
    books.start().charges(sbatch(lab, ""))
    assert books.status()["trouble"] == ""


def test_a_history_that_was_not_moved_stops_stewardd_too(lab, books):
    books.state.mkdir()
    shutil.copyfile(RELEASED / "history.db", books.state / "history.db")
    assert "the dashboard history is still in" in refusal_of_stewardd(lab)
    books.bill(f"migrate --to {books.url}")
    books.launch().await_log("listening")


def test_a_lost_database_is_an_alarm_until_it_is_restored(lab, books):
    books.start().bill("grant physics 10 --reason kept")
    backup = lab.etc / f"backup-{Books.count}.db"
    books.bill(f"backup --keep 2 {backup}")
    assert "already has a writer" in books.refuse(f"restore {backup}")
    books.daemon.stop()
    assert "already has a ledger" in books.refuse(f"restore {backup}")

    use_service(books, new_database(lab)[0])
    assert "shows that there was one" in refusal_of_stewardd(lab)
    assert "shows that there was one" in books.refuse("grant physics 1 --reason x")
    books.bill(f"restore {backup}")
    assert [row["reason"] for row in books.start().rows("entries")] == ["kept"]


def test_without_stewardd_only_who_has_the_password_opens_the_ledger(books):
    books.bill("grant physics 10 --reason x")
    assert [row["granted"] for row in books.rows("balance")] == [10]
    assert "you cannot open its database" in books.refuse("balance", user="student")


def test_a_wrong_password_is_reported_and_can_be_corrected_while_stewardd_waits(lab, books):
    lab.write("password", "wrong\n")
    use_service(books, f"database: {books.url}\ndatabase_password_file: password\n")
    books.launch().await_log("password authentication failed")
    status, text = fetch(lab, books.port, "/healthz")
    assert status == 503 and "waiting for the database" in text and "wrong" not in text
    right = (lab.directory / "etc/postgres.password").read_text()
    lab.write("password", "\ufeff" + right.replace("\n", "\r\n"))
    books.daemon.await_log("the ledger is following Slurm")


@pytest.mark.parametrize("value, cause", [
    ("postgresql://steward:secret@db/steward", "database_password_file"),
    ("postgresql://steward:secret?@db/steward", "database_password_file"),
    ("postgresql://steward:secret/@db/steward?sslmode=require", "database_password_file"),
    ("postgresql://db/steward?password=secret", "database_password_file"),
    ("mysql://db/steward", "such as postgresql://"),
    ("", "such as postgresql://")])
def test_a_bad_url_is_refused_with_its_line(lab, value, cause):
    lab.write("bad.yaml", f"service:\n  database: {value}\n")
    output = lab.run(f"steward check --config {lab.etc}/bad.yaml").stdout
    assert "bad.yaml:2" in output and cause in output and "secret" not in output


def test_sqlite_refuses_a_network_file_system(lab, tmp_path):
    """No NFS server can run here, so a preloaded statfs reports its number."""
    (tmp_path / "nfs.c").write_text("""#include <sys/vfs.h>
        int statfs(const char* path, struct statfs* found) { found->f_type = 0x6969; return 0; }""")
    assert execute("cc", "-shared", "-fPIC", "-o", tmp_path / "nfs.so",
                   tmp_path / "nfs.c").returncode == 0
    with Books(lab) as books:
        for command in "stewardd", "steward bill grant physics 1 --reason x":
            result = lab.run(f"env LD_PRELOAD={tmp_path}/nfs.so {command}", user=None)
            assert result.returncode != 0 and f"{books.state} is on NFS" in result.stdout
        assert not list(books.state.iterdir())
