"""Calls that have returned inside a transaction which is still open.

A duplicate in the same transaction, as in a batch of messages, is replayed from here. The store
would call it in flight, and waiting for the first call would never end.
"""
import asyncio
import threading
from collections.abc import Hashable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Call:
    record_id: str
    fingerprint: str | None
    result: bytes | None


Calls = dict[Hashable, Call]
_calls: ContextVar[tuple[object, Calls]] = ContextVar("onceguard uncommitted", default=(None, {}))


def _caller() -> object:
    """A task or thread inherits its parent's context, but not its transaction."""
    with suppress(RuntimeError):
        return asyncio.current_task()
    return threading.get_ident()


def find(name: Hashable) -> Call | None:
    caller, calls = _calls.get()
    return calls.get(name) if calls and caller == _caller() else None


def of_this_caller() -> Calls:
    caller, calls = _calls.get()
    if not calls or caller != _caller():
        calls = {}
        _calls.set((_caller(), calls))
    return calls
