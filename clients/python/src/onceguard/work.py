"""The work that is running here, and the database transactions that it takes part in."""
import functools
import importlib
import sys
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .attempt import Attempt

if TYPE_CHECKING:
    from .guard import Guard
    from .table import Table

# A module of the program's, and the one here that follows its transactions.
FRAMEWORKS = {"django.db": "onceguard.django", "sqlalchemy": "onceguard.sqlalchemy"}


class Transaction:
    """A transaction or savepoint, as far as one piece of work is concerned."""

    def __init__(self, work: "Work") -> None:
        self.work = work
        self.has_writes = False
        self.is_open, self.is_committed = True, False
        self.on_end: Callable[[], None] | None = None

    def end(self, is_committed: bool) -> None:
        if self.is_open:
            self.is_open, self.is_committed = False, is_committed
            if self.on_end and not sys.is_finalizing():
                self.on_end()


class Hook:
    """Give it to the transaction's owner alone, to call after the commit. Dropped, it says that
    there will be none. Django tells of a rollback in no other way."""

    def __init__(self, transaction: Transaction) -> None:
        self.transaction = transaction

    def __call__(self) -> None:
        self.transaction.end(is_committed=True)

    def __del__(self) -> None:
        self.transaction.end(is_committed=False)


@dataclass(frozen=True)
class Step:
    name: str
    key: str
    """The same for all attempts at this step of this call. Give it to a provider as its
    Idempotency-Key."""


@dataclass
class Steps:
    """One run of a call with steps."""

    guard: "Guard"
    body: dict[str, Any]
    """The call's claim."""
    in_use: dict[str, object] = field(default_factory=dict)
    """By name, the steps that are running or have returned."""
    with_effect: set[object] = field(default_factory=set)
    """The steps that it has reached, except those that are known to have had no effect."""


class Work:
    ending: str | None = None
    """Once it has ended, the ending that it gets if its transactions commit."""
    result: bytes | None = None
    """As it is stored."""
    is_4xx = False
    recorded_on: Any = None
    """The connection on which its row was written to the table."""
    steps: Steps | None = None
    """If it is a call with steps."""
    step: Step | None = None
    """If it is a step."""

    def __init__(self, attempt: Attempt, table: "Table | None", is_row_certain: bool) -> None:
        self.attempt, self.table, self.is_row_certain = attempt, table, is_row_certain
        self.transactions: list[Transaction] = []
        self._latest: dict[Hashable, Transaction] = {}

    def join(self, place: Hashable, has_writes: bool) -> Hook | None:
        """Returns None if it has joined the transaction that is open at that place already."""
        transaction, hook = self._latest.get(place), None
        if not transaction or not transaction.is_open:
            transaction = self._latest[place] = Transaction(self)
            self.transactions.append(transaction)
            hook = Hook(transaction)
        transaction.has_writes |= has_writes
        return hook

    @property
    def has_writes(self) -> bool:
        """Whether it wrote anything that has not been rolled back."""
        return any(one.has_writes and (one.is_open or one.is_committed)
                   for one in self.transactions)

    def check_write(self, is_on_table_s_database: bool) -> None:
        """A write that commits without the attempt's row would be made again."""
        if self.is_row_certain and not is_on_table_s_database:
            raise TypeError("work under an attempt table must write in that table's transaction")


_running: ContextVar[tuple[Work, ...]] = ContextVar("onceguard work", default=())


def running() -> tuple[Work, ...]:
    """From the outermost to the innermost."""
    # A block may end in another context than it began in, so ended work is only marked.
    return tuple(work for work in _running.get() if work.ending is None)


def call_for_step() -> Work | None:
    """The innermost work. It may be a call with steps that has ended, as in a task that it left."""
    return next((work for work in reversed(_running.get()) if work.ending is None or work.steps),
                None)


def enter(work: Work) -> None:
    _running.set((*running(), work) if _running.get() else (work,))


def leave(work: Work) -> tuple[Work, ...]:
    """For work that has its ending. Returns the work that goes on."""
    _running.set(others := () if _running.get() == (work,) else running())
    return others


def current_attempt() -> Attempt:
    """The attempt of the innermost guarded function or block that is running."""
    if works := running():
        return works[-1].attempt
    raise LookupError("no guarded work is running here")


def frameworks() -> list[Any]:
    """The modules that follow the transactions of those frameworks that the program uses."""
    followers = []
    for theirs in FRAMEWORKS:
        if theirs in sys.modules:
            followers.append(_follower_of(theirs))
    return followers


@functools.cache
def _follower_of(framework: str) -> Any:
    return importlib.import_module(FRAMEWORKS[framework])
