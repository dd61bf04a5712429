"""The service's half of `ask`: a table in which each attempt either commits or is fenced off."""
import abc
import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from datetime import timedelta
from typing import Any, Literal, NoReturn

from . import schema
from .codec import Codec
from .drivers import autocommits
from .work import Work, running

INSERT = "INSERT INTO onceguard_attempts (attempt_id, effect, answer, created_at) VALUES "
RECORD = INSERT + "(?, ?, ?, ?)"
FENCE = INSERT + "(?, 'none', NULL, ?) "
IGNORING_CONFLICT = "ON CONFLICT DO NOTHING"
READ = "SELECT effect, answer FROM onceguard_attempts WHERE attempt_id = ?"
# Rows go in short transactions, so that work never waits for long.
PURGE_BATCH = 1000
PURGE_PAUSE = 0.01
OLDEST = ("(SELECT attempt_id FROM onceguard_attempts WHERE created_at < ? "
          f"ORDER BY created_at LIMIT {PURGE_BATCH})")
PURGE = f"DELETE FROM onceguard_attempts WHERE attempt_id IN {OLDEST}"
# InnoDB locks each row that it passes, so it must not be left the choice of a scan.
PURGE_MYSQL = (f"DELETE doomed FROM {OLDEST} AS oldest STRAIGHT_JOIN onceguard_attempts AS doomed "
               "FORCE INDEX (PRIMARY) ON doomed.attempt_id = oldest.attempt_id")


def _now_ms(ago: timedelta = timedelta()) -> int:
    return int((time.time() - ago.total_seconds()) * 1000)


def _values(row: Any) -> tuple[Any, ...]:
    return tuple(row.values() if isinstance(row, dict) else row or ())


def _finding(row: Any) -> dict[str, Any]:
    effect, answer = _values(row) or (None, None)
    if effect not in ("done", "none"):
        return {"effect": "unknown"}
    return {"effect": effect} | ({} if answer is None else {"answer": json.loads(answer)})


def row_of(work: Work, effect: str = "done") -> tuple[Any, ...]:
    answer = None if work.result is None else json.dumps(json.loads(work.result))
    return work.attempt.id, effect, answer, _now_ms()


def numbered(statement: str) -> str:
    return statement.replace("?", "{}").format("$1", "$2", "$3", "$4")


class Table(abc.ABC):
    """What a guard needs of an attempt table."""

    _codec: Codec
    _is_async = False
    _is_ambient = False
    """It finds the work's transaction by itself, through a framework."""

    @abc.abstractmethod
    def ask(self, attempt_id: str) -> Any: ...

    @abc.abstractmethod
    def _look(self, attempt_id: str) -> Any:
        """As `ask`, for work that may have left its row out: no row then proves nothing."""

    @abc.abstractmethod
    def _around(self, work: Work, lends_connection: bool) -> Any:
        """A context manager, within which the work cannot commit without its row."""

    def _row(self, attempt_id: str, answer: Any, is_in_transaction: bool) -> tuple[Any, ...]:
        if not is_in_transaction:
            raise ValueError("record needs the work's transaction, and this connection autocommits")
        return attempt_id, "done", json.dumps(self._codec.encode(answer)), _now_ms()

    @staticmethod
    def _note(connection: Any, attempt_id: str) -> None:
        for work in running():
            if work.attempt.id == attempt_id:
                work.recorded_on = connection


class AttemptTable(Table):
    """For DB-API drivers: psycopg, PyMySQL, mysqlclient and sqlite3.

    `connect` opens a connection to the primary that is in no transaction. It is closed after use.
    """

    def __init__(self, connect: Callable[[], Any], dialect: Literal["postgres", "mysql", "sqlite"],
                 codec: Codec = Codec()) -> None:
        if dialect not in ("postgres", "mysql", "sqlite"):
            raise ValueError("dialect must be postgres, mysql or sqlite")
        self._connect, self._dialect, self._codec = connect, dialect, codec

    def create(self) -> None:
        """Also adds the index that a table of release 0.1 lacks."""
        steps, value = schema.statements(self._dialect), None
        with self._open() as connection, self._outside_transaction(connection):
            with suppress(StopIteration), closing(connection.cursor()) as cursor:
                while statement := steps.send(value):
                    try:
                        cursor.execute(statement, ())
                    except Exception as error:
                        if error.args[:1] != (schema.MYSQL_HAS_INDEX,):
                            raise
                    row = _values(cursor.fetchone()) if statement.startswith("SELECT") else ()
                    value = row[0] if row else None
            connection.commit()

    def record(self, connection: Any, attempt_id: str, answer: Any = None) -> None:
        """Call it in the work's own transaction. If the attempt was fenced off it raises the
        driver's IntegrityError, and the transaction must roll back."""
        self._execute(connection, RECORD,
                      *self._row(attempt_id, answer, not autocommits(connection)))
        self._note(connection, attempt_id)

    def ask(self, attempt_id: str) -> dict[str, Any]:
        """Returns {"effect": "done", "answer"}, or {"effect": "none"}, which then stays true."""
        ignoring = ("ON DUPLICATE KEY UPDATE effect = effect" if self._dialect == "mysql"
                    else IGNORING_CONFLICT)
        with self._open() as connection:
            self._execute(connection, FENCE + ignoring, attempt_id, _now_ms())
            connection.commit()
            return self._read(connection, attempt_id)

    def purge(self, older_than: timedelta) -> None:
        """Rows must outlive `lease + hold_for`: a purged attempt would be answered "none"."""
        while self._purge_batch(older_than):
            time.sleep(PURGE_PAUSE)

    def _purge_batch(self, older_than: timedelta) -> bool:
        """Says whether there may be more."""
        statement = PURGE_MYSQL if self._dialect == "mysql" else PURGE
        with self._open() as connection:
            count = self._execute(connection, statement, _now_ms(older_than))
            connection.commit()
        return count == PURGE_BATCH

    def _look(self, attempt_id: str) -> dict[str, Any]:
        with self._open() as connection:
            return self._read(connection, attempt_id)

    @contextmanager
    def _around(self, work: Work, lends_connection: bool) -> Iterator[None]:
        with self._open() as connection:
            if begins_by_sql := autocommits(connection):
                self._execute(connection, "BEGIN")
            elif self._dialect == "postgres":
                # A transaction block of the work's is then a savepoint, and commits nothing.
                self._execute(connection, "SELECT 1")
            elif self._dialect == "sqlite" and not connection.in_transaction:
                # So is a savepoint here. A deferred one could not wait for the write lock later.
                self._execute(connection, "BEGIN IMMEDIATE")
            work.attempt._connection, hook = LentConnection(connection), work.join(self, True)
            assert hook
            try:
                yield
                if work.ending != "release":
                    if work.recorded_on is None:
                        self._execute(connection, RECORD, *row_of(work))
                    self._execute(connection, "COMMIT") if begins_by_sql else connection.commit()
                    hook()
            finally:
                work.attempt._connection = None
                if hook.transaction.is_open:
                    hook.transaction.end(is_committed=False)
                    # It may be broken, and the work's own error says more.
                    with suppress(Exception):
                        (self._execute(connection, "ROLLBACK") if begins_by_sql
                         else connection.rollback())

    def _open(self) -> Any:
        """A context manager for a connection of the table's own."""
        return closing(self._connect())

    @contextmanager
    def _outside_transaction(self, connection: Any) -> Iterator[None]:
        """Only there does PostgreSQL build an index without blocking writes."""
        if must_switch := self._dialect == "postgres" and not connection.autocommit:
            connection.rollback()
            connection.autocommit = True
        try:
            yield
        finally:
            if must_switch:
                connection.autocommit = False

    def _read(self, connection: Any, attempt_id: str) -> dict[str, Any]:
        with closing(connection.cursor()) as cursor:
            cursor.execute(self._sql(READ), (attempt_id,))
            return _finding(cursor.fetchone())

    def _execute(self, connection: Any, statement: str, *values: Any) -> int:
        """Returns how many rows it changed, or -1 if the driver does not say."""
        with closing(connection.cursor()) as cursor:
            cursor.execute(self._sql(statement), values)
            return int(getattr(cursor, "rowcount", -1))

    def _sql(self, statement: str) -> str:
        return statement if self._dialect == "sqlite" else statement.replace("?", "%s")


class LentConnection:
    """The driver's connection, less what would end the transaction before its row is written."""

    def __init__(self, connection: Any) -> None:
        vars(self)["_connection"] = connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("autocommit", "isolation_level"):
            self._refuse()
        setattr(self._connection, name, value)

    def _refuse(self, *arguments: object) -> NoReturn:
        raise TypeError("the guard ends this transaction: return to commit, or raise to roll back")

    begin = commit = rollback = close = executescript = __enter__ = __exit__ = _refuse


class AsyncAttemptTable(Table):
    """AttemptTable for an asyncpg pool."""

    _is_async = True

    def __init__(self, pool: Any, codec: Codec = Codec()) -> None:
        self._pool, self._codec = pool, codec

    async def create(self) -> None:
        steps, value = schema.statements("postgres"), None
        async with self._pool.acquire() as connection:
            with suppress(StopIteration):
                while statement := steps.send(value):
                    value = await connection.fetchval(statement)

    async def record(self, connection: Any, attempt_id: str, answer: Any = None) -> None:
        is_in_transaction = connection is not self._pool and connection.is_in_transaction()
        await connection.execute(numbered(RECORD),
                                 *self._row(attempt_id, answer, is_in_transaction))
        self._note(connection, attempt_id)

    async def ask(self, attempt_id: str) -> dict[str, Any]:
        await self._pool.execute(numbered(FENCE + IGNORING_CONFLICT), attempt_id, _now_ms())
        return await self._look(attempt_id)

    async def purge(self, older_than: timedelta) -> None:
        before = _now_ms(older_than)
        while await self._pool.execute(numbered(PURGE), before) == f"DELETE {PURGE_BATCH}":
            await asyncio.sleep(PURGE_PAUSE)

    async def _look(self, attempt_id: str) -> dict[str, Any]:
        return _finding(await self._pool.fetchrow(numbered(READ), attempt_id))

    @asynccontextmanager
    async def _around(self, work: Work, lends_connection: bool) -> AsyncIterator[None]:
        async with self._pool.acquire() as connection:
            transaction = connection.transaction()
            await transaction.start()
            work.attempt._connection, hook = connection, work.join(self, True)
            assert hook
            try:
                yield
                if work.ending != "release":
                    if work.recorded_on is None:
                        await connection.execute(numbered(RECORD), *row_of(work))
                    await transaction.commit()
                    hook()
            finally:
                work.attempt._connection = None
                if hook.transaction.is_open:
                    hook.transaction.end(is_committed=False)
                    with suppress(Exception):
                        await transaction.rollback()
