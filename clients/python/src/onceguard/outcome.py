"""How work ends: what it returned or threw, and then what became of its transactions."""
import asyncio
import os
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import uncommitted
from .attempt import Attempt, log
from .claiming import Claimer
from .drivers import is_in_transaction
from .errors import CAME_OUT_INTO, HELD_A_KEY, NoEffect
from .responses import is_4xx, returns_4xx
from .work import Transaction, Work, frameworks, leave

if TYPE_CHECKING:
    from .guard import Guard

ROLLED_BACK = "its transaction was rolled back"
Ending = tuple[list[Attempt], str, bytes | None]
"""The arguments of Session.end."""


class Outcome:
    """It keeps none of the call's arguments: a session that is dropped must roll back."""

    is_freed = False
    """Its ending is decided, and is "no effect"."""
    on_rollback: Callable[[], None] | None = None
    """Called if the work has returned, and its caller's transaction then does not commit."""
    _must_settle = False
    _awaited: Sequence[Transaction] = ()

    def __init__(self, guard: "Guard", claimer: Claimer, attempts: list[Attempt], work: Work,
                 name: Hashable) -> None:
        self._guard, self._claimer, self._attempts, self._name = guard, claimer, attempts, name
        self._session, self._request = claimer.session, claimer.request
        self.work = work

    def judge(self, error: BaseException | None, function: Any,
              arguments: Sequence[object]) -> None:
        """Decides the ending that the work gets if its transactions commit."""
        work, attempt = self.work, self.work.attempt
        self._cause = (type(error).__name__ if error is not None else
                       "hold() was called" if attempt._ending else ROLLED_BACK)
        self._has_thrown = error is not None
        if attempt._ending:
            work.ending = attempt._ending
        elif error is None:
            work.ending = "complete"
            work.is_4xx = returns_4xx(attempt.result, function, self._claimer.results.injected)
        elif isinstance(error, self._guard.hold_on):
            work.ending = "abandon"
        elif isinstance(error, self._guard.release_on):
            work.ending = "release"
        elif vars(error).get(CAME_OUT_INTO) == attempt.id:
            # It speaks of the inner work alone, and this work may have had its effect before.
            work.ending = "abandon"
        elif isinstance(error, NoEffect):
            work.ending = "release"
        else:
            work.ending, work.is_4xx = "abandon", is_4xx(error)
        # A call that is half done is not free, whatever its last step says. Its retry resumes it.
        if work.steps and (work.ending == "release" or work.is_4xx) and (
                work.steps.with_effect or attempt.number > 1):
            work.ending, work.is_4xx = "abandon", False
        outer = leave(work)
        if error is not None:
            if work.ending == "abandon":
                vars(error)[HELD_A_KEY] = True
            # A call knows what each of its steps did.
            if outer and not work.step:
                vars(error)[CAME_OUT_INTO] = outer[-1].attempt.id
        for framework in frameworks():
            framework.after_work(work, arguments)
        if work.ending == "complete":
            work.result = self._claimer.results.write(attempt.result, attempt.record_id)

    def fail(self, failure: BaseException) -> None:
        """Its own transaction failed to end, perhaps after the commit."""
        self.work.ending, self.work.is_4xx = "abandon", False
        self._cause = type(failure).__name__

    def conclude(self) -> Ending | None:
        """Returns None if the ending must wait for the caller's transaction."""
        work = self.work
        if work.transactions:
            self._awaited = [one for one in work.transactions if one.is_open and (
                one.has_writes if work.is_4xx else work.ending == "complete")]
        if not self._awaited:
            return self._ending()
        self._calls = uncommitted.of_this_caller()
        if not self._has_thrown:
            self._calls[self._name] = uncommitted.Call(
                work.attempt.record_id, self._request.body.get("fingerprint"), work.result)
        self._still_open = len(self._awaited)
        for transaction in self._awaited:
            transaction.on_end = self._hear_of_transaction
        return None

    def settle_soon(self) -> None:
        # Not here, since the question waits for a transaction that the caller may still have open.
        if self._must_settle:
            self._in_background(self._end_and_settle, None)

    def _hear_of_transaction(self) -> None:
        self._still_open -= 1
        if self._still_open or self._session.pid != os.getpid():
            return
        self._calls.pop(self._name, None)
        ending = self._ending()
        if self.on_rollback and not all(one.is_committed for one in self._awaited):
            self.on_rollback()
        if _is_on_event_loop():
            self._in_background(self._end_and_settle, ending)
        else:
            self._session.end(*ending)
            self.settle_soon()

    def _ending(self) -> Ending:
        work, ending, cause = self.work, self.work.ending, self._cause
        # Only the table can tell how a transaction ends that no framework here looks after.
        is_unseen = work.recorded_on is not None and not work.has_writes
        if work.is_4xx and not work.has_writes and not is_unseen:
            ending = "release"
        elif ending == "complete" and self._awaited and not all(
                one.is_committed for one in self._awaited):
            ending, cause = "abandon", ROLLED_BACK
        elif ending == "complete" and is_unseen and (
                work.is_4xx or is_in_transaction(work.recorded_on)):
            ending, cause = "abandon", "until its transaction ends"
        elif ending == "complete" and work.table and not (
                work.is_row_certain or work.recorded_on is not None):
            log.error("work under an attempt table did not record its attempt: %s",
                      work.attempt.record_id)
        assert ending
        self.is_freed = ending == "release"
        if ending == "abandon":
            # Only this call knows that its work did record, and so that a missing row means none.
            self._must_settle = not work.is_row_certain and work.recorded_on is not None
            # A call with steps needs no operator, since its next attempt takes it over.
            for attempt in () if work.steps else self._attempts:
                log.warning("key held: %s (%s)", attempt.record_id, cause)
        return self._attempts, ending, work.result if ending == "complete" else None

    def _end_and_settle(self, ending: Ending | None) -> None:
        if ending:
            self._session.end(*ending)
        try:
            for attempt in self._attempts if self._must_settle else ():
                self._claimer.settle(attempt.record_id, attempt.id, is_row_certain=True)
        except Exception as error:
            log.warning("attempt table not asked: %s (%s)", self.work.attempt.record_id,
                        type(error).__name__)

    def _in_background(self, function: Any, *arguments: Any) -> None:
        settling, name = self._session.settling, self._request.name
        # Not among the endings' threads, since it may wait for long.
        future = settling[name] = self._session.waiting.submit(function, *arguments)
        future.add_done_callback(lambda _: settling.pop(name, None))


def _is_on_event_loop() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False
