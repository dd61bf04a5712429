"""The attempt table on DB-API drivers and asyncpg. test_ask.py kills its workers."""
import asyncio
import json
import sqlite3
import time
from contextlib import closing
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import asyncpg
import psycopg
import pymysql
import pytest

from onceguard import (AsyncAttemptTable, AttemptTable, Guard, NoEffect, OutcomeUnknown,
                       current_attempt, once)
from sql_servers import MariadbServer, PostgresServer
from waiting import at_once, in_background, wait_for

pytestmark = [pytest.mark.xdist_group("python_table"), pytest.mark.usefixtures("in_process")]
TABLE_OF_0_1 = ("CREATE TABLE onceguard_attempts (attempt_id VARCHAR(64) PRIMARY KEY, "
                "effect VARCHAR(8) NOT NULL, answer TEXT, created_at BIGINT NOT NULL)")


class Database:
    def __init__(self, dialect, place):
        self.dialect, self.place, self.runs = dialect, place, 0
        self.execute("DROP TABLE IF EXISTS onceguard_attempts", "DROP TABLE IF EXISTS orders",
                     "CREATE TABLE orders (number VARCHAR(20))")
        self.attempts = AttemptTable(self.connect, dialect)

    def connect(self, autocommit=False):
        if self.dialect == "sqlite":
            return sqlite3.connect(self.place, isolation_level=None if autocommit else "")
        if self.dialect == "postgres":
            return psycopg.connect(self.place.url, autocommit=autocommit)
        return pymysql.connect(host="127.0.0.1", port=self.place.port, user="root",
                               database="test", autocommit=autocommit)

    def execute(self, *statements):
        with closing(self.connect(autocommit=True)) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def add_order(self, connection):
        self.runs += 1
        connection.cursor().execute("INSERT INTO orders VALUES ('A')")

    def count(self, table="orders"):
        return self.execute(f"SELECT count(*) FROM {table}")[0][0]


@pytest.fixture(scope="module")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="module")
def mysql():
    with MariadbServer() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres", "mysql"])
def database(request, tmp_path):
    is_file = request.param == "sqlite"
    made = Database(request.param,
                    tmp_path / "db" if is_file else request.getfixturevalue(request.param))
    made.attempts.create()
    return made


def test_the_manual_s_example(tmp_path):
    def connect():
        return sqlite3.connect(tmp_path / "shop.db")

    attempts = AttemptTable(connect, "sqlite")
    attempts.create()

    @once(Guard("orders", on_unknown=attempts, transaction=True), key="{number}")
    def place(number: str) -> int:
        connection = current_attempt().connection
        return connection.execute("INSERT INTO orders VALUES (?)", [number]).lastrowid

    with pytest.raises(sqlite3.OperationalError):
        place("A-1")
    connect().execute("CREATE TABLE orders (number)")
    connect().execute("ALTER TABLE onceguard_attempts RENAME TO away")
    with pytest.raises(OutcomeUnknown):
        place("A-1")
    connect().execute("ALTER TABLE away RENAME TO onceguard_attempts")
    assert [place("A-1"), place("A-1"), place("A-2")] == [1, 1, 2]


@pytest.mark.parametrize("autocommit", [False, True])
def test_the_guard_s_transaction_commits_with_its_row_or_not_at_all(database, autocommit):
    attempts = AttemptTable(lambda: database.connect(autocommit), database.dialect)

    @once(Guard("orders", on_unknown=attempts, transaction=True), key=lambda then: "A")
    def place(then):
        database.add_order(current_attempt().connection)
        then(current_attempt())
        return "placed"

    def fail(error):
        raise error

    for then, error in ((lambda _: fail(TimeoutError), TimeoutError),
                        (lambda _: fail(NoEffect), NoEffect),
                        (lambda attempt: attempt.connection.commit(), TypeError)):
        with pytest.raises(error):
            place(then)
    place(lambda attempt: attempt.release())
    assert (database.runs, database.count()) == (4, 0)
    assert place(lambda _: None) == place(fail) == "placed"
    assert (database.runs, database.count()) == (5, 1)
    (row,) = database.execute("SELECT answer FROM onceguard_attempts WHERE effect = 'done'")
    assert row == ('"placed"',)


def test_a_database_that_cannot_be_reached_holds_no_key(tmp_path):
    attempts = AttemptTable(lambda: sqlite3.connect(tmp_path / "missing/db"), "sqlite")
    with pytest.raises(sqlite3.OperationalError):
        with Guard("orders", on_unknown=attempts, transaction=True).claim("A"):
            pytest.fail("ran")
    with Guard("orders").claim("A") as attempt:
        assert attempt.number == 1


def own_transaction(database, records=True, commits=True, autocommit=False):
    """Work that calls `record` itself, as in release 0.1, and then fails."""
    @once(Guard("orders", on_unknown=database.attempts), key=lambda: "A")
    def place():
        with closing(database.connect(autocommit)) as connection:
            database.add_order(connection)
            if records:
                database.attempts.record(connection, current_attempt().id, "placed")
            if commits:
                connection.commit()
        raise TimeoutError

    return place


def test_work_that_records_by_itself_is_settled(database):
    for commits in False, True:
        with pytest.raises(TimeoutError):
            own_transaction(database, commits=commits)()
    assert own_transaction(database)() == "placed"
    assert (database.runs, database.count()) == (2, 1)


@pytest.mark.parametrize("mistake, error", [
    ({"records": False}, TimeoutError), ({"autocommit": True}, ValueError)])
def test_work_that_commits_without_its_row_never_runs_again(database, mistake, error):
    for raised in error, OutcomeUnknown:
        with pytest.raises(raised):
            own_transaction(database, **mistake)()
    assert (database.runs, database.count(), database.count("onceguard_attempts")) == (1, 1, 0)


def test_work_that_records_in_its_caller_s_transaction_is_done_on_commit(database):
    @once(Guard("orders", on_unknown=database.attempts), key=lambda connection: "A")
    def place(connection):
        database.add_order(connection)
        database.attempts.record(connection, current_attempt().id, "placed")
        return "placed"

    with closing(database.connect()) as connection:
        for end in connection.rollback, connection.commit, connection.commit:
            assert place(connection) == "placed"
            end()
    assert (database.runs, database.count()) == (2, 1)


def test_a_table_of_0_1_gains_its_index_and_is_purged_beside_work(database):
    rows = ", ".join(f"('{number}', 'done', '7', {number})" for number in range(2500))
    database.execute("DROP TABLE onceguard_attempts", TABLE_OF_0_1,
                     f"INSERT INTO onceguard_attempts VALUES {rows}")
    at_once(3, lambda _: database.attempts.create())
    database.attempts.create()
    assert "onceguard_attempts_created_at" in str(database.execute({
        "sqlite": "SELECT name FROM sqlite_master", "mysql": "SHOW INDEX FROM onceguard_attempts",
        "postgres": "SELECT indexrelid::regclass::text FROM pg_index WHERE indisvalid",
    }[database.dialect]))
    assert database.attempts.ask("9") == {"effect": "done", "answer": 7}
    database.execute("INSERT INTO onceguard_attempts VALUES "
                     f"('young', 'none', NULL, {int(time.time() - 3600) * 1000})")
    with closing(database.connect()) as connection:
        database.attempts.record(connection, "open", 1)
        if database.dialect == "sqlite":
            connection.commit()
        in_background(database.attempts.create).result(30)
        in_background(database.attempts.purge, timedelta(days=1)).result(30)
        connection.commit()
    assert database.count("onceguard_attempts") == 2


def test_postgres_takes_writes_while_it_builds_and_redoes_a_broken_build(postgres):
    database = Database("postgres", postgres)
    database.execute(TABLE_OF_0_1)
    builder = "FROM pg_stat_activity WHERE query LIKE 'CREATE INDEX%' AND wait_event_type = 'Lock'"
    with database.connect() as slow:
        database.attempts.record(slow, "slow")
        building = in_background(database.attempts.create)
        wait_for(lambda: database.execute(f"SELECT 1 {builder}"), "the build to wait")
        assert in_background(database.attempts.ask, "meanwhile").result(30) == {"effect": "none"}
        database.execute(f"SELECT pg_cancel_backend(pid) {builder}")
        assert building.exception(30)
    valid = "SELECT indisvalid FROM pg_index WHERE indexrelid::regclass::text LIKE '%created_at'"
    assert database.execute(valid) == [(False,)]
    wait_for(lambda: database.attempts.create() or database.execute(valid) == [(True,)], "an index")


def test_asyncpg_with_a_record_of_its_own(postgres):
    database = Database("postgres", postgres)

    async def main():
        async with asyncpg.create_pool(postgres.url, min_size=1) as pool:
            attempts = AsyncAttemptTable(pool)
            await attempts.create()

            @once(Guard("orders", on_unknown=attempts), key="{number}")
            async def place(number, *statements):
                async with pool.acquire() as connection:
                    if number == "autocommit":
                        await attempts.record(connection, current_attempt().id, "placed")
                    async with connection.transaction():
                        await attempts.record(connection, current_attempt().id, "placed")
                        for statement in "INSERT INTO orders VALUES ('A')", *statements:
                            await connection.execute(statement)
                raise TimeoutError

            for arguments, error in ((["autocommit"], ValueError), (["autocommit"], OutcomeUnknown),
                                     (["A", "SELECT 1 / 0"], asyncpg.DataError),
                                     (["A"], TimeoutError)):
                with pytest.raises(error):
                    await place(*arguments)
            assert await place("A") == "placed"
            await attempts.purge(timedelta(seconds=-1))

    asyncio.run(main())
    assert (database.count(), database.count("onceguard_attempts")) == (1, 0)


@pytest.mark.parametrize("answer, outcome", [
    ({"status": 201, "body": "made"}, "replayed"), (None, "result_not_kept")])
def test_the_table_answers_a_gateway(rig, answer, outcome):
    def connect():
        return sqlite3.connect(rig.dir / "shop.db")

    attempts, runs = AttemptTable(connect, "sqlite"), []
    attempts.create()

    class Shop(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/outcome":
                finding = json.dumps(attempts.ask(body["attempt_id"]))
                self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{finding}".encode())
                return
            # It commits, and hangs up without an answer.
            runs.append(body)
            with connect() as connection:
                attempts.record(connection, self.headers["Onceguard-Attempt-Id"], answer)

    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as shop:
        in_background(shop.serve_forever)
        try:
            url = f"http://127.0.0.1:{shop.server_port}"
            gateway = rig.gateway(url, on_unknown="ask", ask={"url": f"{url}/outcome"})
            assert gateway.post("k").outcome == "upstream_failed"
            gateway.post_until(outcome, "k")
        finally:
            shop.shutdown()
    assert len(runs) == 1
