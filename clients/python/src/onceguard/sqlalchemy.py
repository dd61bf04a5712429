"""Follows SQLAlchemy's transactions, so that work is done only once they commit.

Work takes part in a transaction by writing to it, or by leaving changes in a session. A session
that only reads ends in a rollback as a matter of course, and that says nothing about the work.
"""
import asyncio
import functools
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from sqlalchemy import event, inspect
from sqlalchemy.engine import Connection, Engine
from sqlalchemy.orm import Session, scoped_session
from sqlalchemy.pool import Pool
from sqlalchemy.util import greenlet_spawn

from .codec import Codec
from .drivers import autocommits, may_write
from .table import PURGE_PAUSE, RECORD, AttemptTable, Table, numbered, row_of
from .work import Hook, Work, running

DIALECTS = {"postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}
# In a connection's `info`, a list of hooks for the transaction and one for each savepoint. In a
# session's, the hooks that wait for its next flush.
HOOKS = "onceguard"
# The row of work that has committed, and may not have finished. It leaves the key held.
PARTIAL = "partial"
UPDATE = ("UPDATE onceguard_attempts SET effect = ?, answer = ? "
          f"WHERE attempt_id = ? AND effect = '{PARTIAL}'")

_sessions: ContextVar[tuple["weakref.ref[Any]", ...]] = ContextVar("onceguard sessions", default=())
"""Those that this thread or task has used."""


def before_work(work: Work) -> None:
    """No transaction is ambient."""


def after_work(work: Work, arguments: Sequence[object]) -> None:
    for session in {*_used_sessions(), *map(_owner_of, arguments)}:
        if isinstance(session, Session) and _unflushed(session):
            if hook := work.join(id(session), has_writes=True):
                session.info.setdefault(HOOKS, []).append(hook)


def owners_among(arguments: Sequence[object]) -> tuple[int, ...]:
    """Calls that are given different sessions or connections are in different transactions."""
    return tuple(sorted({id(owner) for owner in map(_owner_of, arguments) if owner is not None}))


def _owner_of(argument: Any) -> Any:
    kind = type(argument)
    if issubclass(kind, (Session, Connection)):
        return argument
    if issubclass(kind, scoped_session):
        return argument()
    if hasattr(kind, "sync_session_class"):
        return argument.sync_session
    if hasattr(kind, "_sa_class_manager"):
        return inspect(argument).session
    return argument.sync_connection if hasattr(kind, "sync_connection") else None


def _used_sessions() -> list[Any]:
    sessions = (reference() for reference in _sessions.get())
    return [session for session in sessions if session is not None and session.in_transaction()]


def _unflushed(session: Any) -> list[Any]:
    return [*session.new, *session.deleted, *session.dirty]


def _note_session(session: Any, *_: Any) -> None:
    if weakref.ref(session) not in _sessions.get():
        _sessions.set(tuple(map(weakref.ref, [*_used_sessions(), session])))


def _hand_to_connection(session: Any, context: Any) -> None:
    """The changes are being written, so the transaction of their connection now decides."""
    if hooks := session.info.pop(HOOKS, None):
        mapper = inspect(_unflushed(session)[0]).mapper
        _await_commit(session.connection(bind_arguments={"mapper": mapper}), hooks)


def _check_flush(session: Any, *_: Any) -> None:
    for hook in session.info.get(HOOKS, ()):
        for mapper in {inspect(changed).mapper for changed in _unflushed(session)}:
            _check_write(hook.transaction.work,
                         session.connection(bind_arguments={"mapper": mapper}))


def _end(hooks: list[Hook], is_committed: bool) -> None:
    for hook in hooks:
        hook.transaction.end(is_committed)


def _end_session(session: Any, transaction: Any) -> None:
    if transaction.parent is None:
        _end(session.info.pop(HOOKS, []), is_committed=False)


def _autocommits(connection: Any) -> bool:
    pooled = connection.connection
    return autocommits(pooled.dbapi_connection) or autocommits(pooled.driver_connection)


def _check_write(work: Work, connection: Any) -> None:
    table = work.table
    work.check_write(isinstance(table, SqlAlchemyAttemptTable) and table._covers(connection))


def _before_execute(connection: Any, cursor: Any, statement: str, *_: Any) -> None:
    if (works := running()) and may_write(statement):
        for work in works:
            _check_write(work, connection)


def _after_execute(connection: Any, cursor: Any, statement: str, *_: Any) -> None:
    if (works := running()) and may_write(statement):
        place = id(connection), connection.get_nested_transaction()
        if hooks := [hook for work in works if (hook := work.join(place, has_writes=True))]:
            _await_commit(connection, hooks)


def _await_commit(connection: Any, hooks: list[Hook]) -> None:
    if _autocommits(connection):
        return _end(hooks, is_committed=True)
    dialect = connection.dialect
    # SQLAlchemy's own event comes before the commit, which may yet fail.
    if getattr(dialect.do_commit, "func", None) is not _commit:
        dialect.do_commit = functools.partial(_commit, dialect.do_commit)
    connection.info.setdefault(HOOKS, [[]])[-1].extend(hooks)


def _take_hooks(info: dict[str, Any]) -> list[Hook]:
    return [hook for level in info.pop(HOOKS, ()) for hook in level]


def _commit(commit: Callable[[Any], None], pooled: Any) -> None:
    hooks = _take_hooks(pooled.info)
    committing = {hook.transaction for hook in hooks}
    try:
        for work in {transaction.work for transaction in committing}:
            if isinstance(work.table, SqlAlchemyAttemptTable) and work.recorded_on is None:
                is_last = committing >= {one for one in work.transactions if one.is_open}
                work.table._write_row(pooled, work, is_last and work.ending == "complete")
        commit(pooled)
    except BaseException:
        # SQLAlchemy takes a failed commit to have ended the transaction.
        if hooks:
            with suppress(Exception):
                pooled.rollback()
        _end(hooks, is_committed=False)
        raise
    _end(hooks, is_committed=True)


def _levels(connection: Any) -> list[list[Hook]]:
    """Without any hook, no level is kept. Savepoints that are open by then share the first."""
    levels: list[list[Hook]] = [] if connection.invalidated else connection.info.get(HOOKS, [])
    return levels


def _begin_savepoint(connection: Any, *_: Any) -> None:
    if levels := _levels(connection):
        levels.append([])


def _release_savepoint(connection: Any, *_: Any) -> None:
    if len(levels := _levels(connection)) > 1:
        released = levels.pop()
        levels[-1] += released


def _roll_back_savepoint(connection: Any, *_: Any) -> None:
    if levels := _levels(connection):
        hooks = levels.pop()
        levels += [] if levels else [[]]
        _end(hooks, is_committed=False)


def _roll_back(connection: Any) -> None:
    if _levels(connection):
        _end(_take_hooks(connection.info), is_committed=False)


def _lose_connection(dbapi_connection: Any, record: Any, *_: Any) -> None:
    _end(_take_hooks(record.info), is_committed=False)


LISTENERS: list[tuple[Any, str, Callable[..., None]]] = [
    (Engine, "before_cursor_execute", _before_execute),
    (Engine, "after_cursor_execute", _after_execute),
    (Engine, "savepoint", _begin_savepoint),
    (Engine, "release_savepoint", _release_savepoint),
    (Engine, "rollback_savepoint", _roll_back_savepoint),
    (Engine, "rollback", _roll_back),
    (Pool, "checkin", _lose_connection),
    (Pool, "invalidate", _lose_connection),
    (Session, "after_transaction_create", _note_session),
    (Session, "after_attach", _note_session),
    (Session, "do_orm_execute", lambda state: _note_session(state.session)),
    (Session, "before_flush", _check_flush),
    (Session, "after_flush", _hand_to_connection),
    # Changes that came to nothing are never flushed.
    (Session, "after_commit", lambda session: _end(session.info.pop(HOOKS, []), True)),
    (Session, "after_soft_rollback", lambda session, _: _end(session.info.pop(HOOKS, []), False)),
    (Session, "after_transaction_end", _end_session),
]
for _listener in LISTENERS:
    event.listen(*_listener)


class SqlAlchemyAttemptTable(AttemptTable):
    """Writes an attempt's row just before the commit of whatever its work wrote on `engine`."""

    _is_ambient = True

    def __init__(self, engine: Any, codec: Codec = Codec()) -> None:
        self._engine: Any = getattr(engine, "sync_engine", engine)
        dialect: Any = DIALECTS.get(self._engine.dialect.name)
        super().__init__(self._engine.raw_connection, dialect, codec)

    def record(self, connection: Any, attempt_id: str, answer: Any = None) -> None:
        """For a route behind the gateway. `connection` is SQLAlchemy's, in a transaction."""
        row = self._row(attempt_id, answer, not _autocommits(connection))
        connection.exec_driver_sql(self._sql(RECORD), row)
        self._note(connection, attempt_id)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with closing(self._connect()) as pooled:
            yield pooled.dbapi_connection

    def _sql(self, statement: str) -> str:
        style = self._engine.dialect.paramstyle
        if style == "numeric_dollar":
            return numbered(statement)
        return statement if style == "qmark" else statement.replace("?", "%s")

    def _covers(self, connection: Any) -> bool:
        return connection.engine.url == self._engine.url and not _autocommits(connection)

    def _write_row(self, pooled: Any, work: Work, is_done: bool) -> None:
        row = row_of(work, "done" if is_done else PARTIAL)
        attempt_id, effect, answer, _ = row
        has_committed = any(one.is_committed for one in work.transactions)
        if not (has_committed and self._execute(pooled, UPDATE, effect, answer, attempt_id)):
            self._execute(pooled, RECORD, *row)

    @contextmanager
    def _around(self, work: Work, lends_connection: bool) -> Iterator[None]:
        if not lends_connection:
            yield
            return
        with self._engine.connect() as connection, connection.begin() as transaction:
            work.attempt._connection = connection
            yield
            if work.ending == "release":
                transaction.rollback()


class AsyncSqlAlchemyAttemptTable(Table):
    """SqlAlchemyAttemptTable for an AsyncEngine."""

    _is_async = _is_ambient = True

    def __init__(self, engine: Any, codec: Codec = Codec()) -> None:
        self._engine, self._blocking = engine, SqlAlchemyAttemptTable(engine, codec)

    async def create(self) -> None:
        await greenlet_spawn(self._blocking.create)

    async def ask(self, attempt_id: str) -> dict[str, Any]:
        finding: dict[str, Any] = await greenlet_spawn(self._blocking.ask, attempt_id)
        return finding

    async def purge(self, older_than: timedelta) -> None:
        while await greenlet_spawn(self._blocking._purge_batch, older_than):
            await asyncio.sleep(PURGE_PAUSE)

    async def _look(self, attempt_id: str) -> Any:
        return await greenlet_spawn(self._blocking._look, attempt_id)

    @asynccontextmanager
    async def _around(self, work: Work, lends_connection: bool) -> AsyncIterator[None]:
        work.table = self._blocking
        if not lends_connection:
            yield
            return
        async with self._engine.connect() as connection, connection.begin() as transaction:
            work.attempt._connection = connection
            yield
            if work.ending == "release":
                await transaction.rollback()
