"""Follows Django's transactions, so that work is done only once they commit."""
import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.db import connections, transaction
from django.db.backends.signals import connection_created

from .codec import Codec
from .drivers import may_write
from .table import RECORD, AttemptTable, row_of
from .work import Hook, Work, running

DIALECTS = {"postgresql": "postgres", "mysql": "mysql", "sqlite": "sqlite"}


def before_work(work: Work) -> None:
    for connection in connections.all() if settings.configured else ():
        _follow(connection)
        if connection.in_atomic_block:
            _join(work, connection, has_writes=False)


def after_work(work: Work, arguments: Sequence[object]) -> None:
    """Django keeps no write back, so all have been seen."""


def owners_among(arguments: Sequence[object]) -> tuple[int, ...]:
    """A transaction belongs to its thread, and is no argument."""
    return ()


def _follow(connection: Any, **_: Any) -> None:
    if _execute in connection.execute_wrappers:
        return
    # First, since Django's own context manager removes the last.
    connection.execute_wrappers.insert(0, _execute)
    commit = connection.commit

    # Django skips on_commit after a manual commit, and once another's callback has raised.
    def commit_and_tell() -> None:
        commit()
        for _, callback, *_ in list(connection.run_on_commit):
            if isinstance(callback, Hook):
                callback()

    connection.commit = commit_and_tell


connection_created.connect(_follow)


def _execute(execute: Callable[..., Any], sql: Any, params: Any, many: bool,
             context: dict[str, Any]) -> Any:
    works, connection = running(), context["connection"]
    if not works or not may_write(sql):
        return execute(sql, params, many, context)
    for work in works:
        work.check_write(isinstance(work.table, DjangoAttemptTable)
                         and work.table._using == connection.alias and connection.in_atomic_block)
    result = execute(sql, params, many, context)
    for work in works:
        _join(work, connection, has_writes=True)
    return result


def _join(work: Work, connection: Any, has_writes: bool) -> None:
    if not (hook := work.join((id(connection), *connection.savepoint_ids), has_writes)):
        return
    if connection.in_atomic_block or connection.autocommit:
        connection.on_commit(hook)
    else:
        with transaction.atomic(connection.alias, savepoint=False):
            connection.on_commit(hook)


class DjangoAttemptTable(AttemptTable):
    """Runs guarded work in `atomic(using)`, and writes its attempt's row there."""

    _is_ambient = True

    def __init__(self, using: str = "default", codec: Codec = Codec()) -> None:
        self._using, self._codec = using, codec

    def record(self, connection: Any, attempt_id: str, answer: Any = None) -> None:
        """For a view behind the gateway. `connection` is Django's, inside `atomic`."""
        row = self._row(attempt_id, answer, connection.in_atomic_block)
        with connection.cursor() as cursor:
            cursor.execute(RECORD.replace("?", "%s"), row)
        self._note(connection, attempt_id)

    @property
    def _dialect(self) -> Any:  # type: ignore[override]
        return DIALECTS[connections[self._using].vendor]

    @contextmanager
    def _open(self) -> Iterator[Any]:
        """Not the caller's connection, since a fence must stay if the caller rolls back."""
        own = connections.create_connection(self._using)
        try:
            own.ensure_connection()
            yield own.connection
        finally:
            own.close()

    @contextmanager
    def _around(self, work: Work, lends_connection: bool) -> Iterator[None]:
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            raise TypeError("Django has no transactions in async code; guard a plain function")
        connection = connections[self._using]
        with transaction.atomic(self._using):
            work.attempt._connection = connection
            _join(work, connection, has_writes=False)
            yield
            if work.ending == "release":
                transaction.set_rollback(True, self._using)
            elif connection.needs_rollback:
                work.ending = "abandon"
            elif work.recorded_on is None and (work.has_writes or not work.is_4xx):
                with connection.cursor() as cursor:
                    cursor.execute(RECORD.replace("?", "%s"), row_of(work))
