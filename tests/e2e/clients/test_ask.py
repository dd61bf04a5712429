"""The service's half of `ask`, in every language, on real databases. Each counts committed rows."""
import signal

import pytest

from sql_servers import MariadbServer, PostgresServer
from waiting import wait_for
from workers import INSTALLED, PACKAGES


@pytest.fixture(scope="module", params=[
    pytest.param(kind, marks=pytest.mark.xdist_group(kind.__name__), id=kind.__name__)
    for kind in (PostgresServer, MariadbServer)])
def database(request):
    with request.param() as server:
        server.execute("CREATE TABLE orders (name VARCHAR(64))")
        yield server


def test_an_unknown_outcome_is_settled_by_the_table(service, language, database):
    def orders(key):
        return int(database.execute(f"SELECT count(*) FROM orders WHERE name = '{key}'"))

    database.execute("DELETE FROM orders; DROP TABLE IF EXISTS onceguard_attempts")
    dead, frozen, other = (service.worker(language) for _ in range(3))
    terms = {"database": database.url}

    # It committed and died: the retry gets its result.
    dead.send(key="committed", pause="after", lease=1, **terms)
    wait_for(lambda: orders("committed"), "the commit")
    dead.kill()
    answer = other.settled(key="committed", **terms)
    assert (answer["outcome"], answer["result"]["note"]) == ("replayed", "茶 \"x\"")
    assert (orders("committed"), len(service.runs)) == (1, 1)

    # It stood still before its transaction: the retry runs, and the first can no longer commit.
    frozen.send(key="late", pause="before", lease=1, **terms)
    wait_for(lambda: len(service.runs) == 2, "the work to begin")
    service.freeze(frozen)
    assert other.settled(key="late", **terms)["outcome"] == "executed"
    frozen.process.send_signal(signal.SIGCONT)
    service.go()
    assert frozen.answer()["outcome"] == "threw"
    assert other.outcome(key="late", **terms) == "replayed"
    assert (orders("late"), len(service.runs)) == (1, 3)

    # It threw, and its transaction was rolled back: the retry runs.
    assert other.outcome(key="undone", fail="error", **terms) == "threw"
    assert other.settled(key="undone", **terms)["outcome"] == "executed"
    assert (orders("undone"), len(service.runs)) == (1, 5)

    # Work that promised no row is not judged by the lack of one.
    assert other.outcome(key="plain", say="hold") == "executed"
    assert other.outcome(key="plain", **terms) == "outcome_unknown"
    assert (orders("plain"), len(service.runs)) == (0, 6)


def test_a_table_of_release_0_1_keeps_its_rows_and_gains_its_index(service, language, database):
    is_postgres = isinstance(database, PostgresServer)
    database.execute(f"""DROP TABLE IF EXISTS onceguard_attempts;
        CREATE TABLE onceguard_attempts (attempt_id VARCHAR(64) PRIMARY KEY,
          effect VARCHAR(8) NOT NULL,
          answer {"TEXT" if is_postgres else "LONGTEXT CHARACTER SET utf8mb4"},
          created_at BIGINT NOT NULL);
        INSERT INTO onceguard_attempts VALUES ('old', 'done', '7', 1)""")
    worker = service.worker(language)
    assert [worker.outcome(database=database.url) for _ in range(2)] == ["executed", "replayed"]
    assert "onceguard_attempts_created_at" in database.execute(
        "SELECT indexrelid::regclass FROM pg_index WHERE indisvalid" if is_postgres
        else "SHOW INDEX FROM onceguard_attempts")
    assert database.execute("SELECT answer FROM onceguard_attempts WHERE attempt_id = 'old'") == "7"
    assert service.runs == [1]


def test_what_is_particular_to_node_s_table(service, database):
    tests = service.spawn("node", "--test", INSTALLED / "tests/e2e/clients/table.test.js",
                          env={"DATABASE": database.url})
    assert tests.wait(120) == 0, tests.log_path.read_text()


def test_java_s_table_is_upgraded_and_purged_while_work_goes_on(service, database):
    check = service.spawn(*PACKAGES["java"][:-1], "scenarios.TableCheck", database.url)
    assert check.wait(120) == 0, check.log_path.read_text()
    assert "purged 2500, left 101" in check.log_path.read_text()
