"""The background thread that renews leases, and repeats endings that did not get through.

It is a thread of the operating system, with connections of its own, so that it runs while an event
loop or a green thread blocks.
"""
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from . import endings
from .attempt import Attempt, log
from .endings import LARGEST_BATCH, Ending
from .errors import Unavailable
from .process import is_forked, native, wait_until
from .session import Body, to_json
from .transport import Transport

TICK = 0.1
MOST_UNWRITTEN = 100_000


class Leased(Attempt):
    """An attempt whose lease this package renews."""

    def __init__(self, grant: Body, claimed_at: float) -> None:
        super().__init__(grant["id"], grant["owner"], to_json(grant))
        self._lease: float = grant["lease_ms"] / 1000
        self._renewed(claimed_at)

    def _renewed(self, at: float) -> None:
        self._renew_at, self._expires_at = at + self._lease / 3, at + self._lease

    def _is_fresh(self) -> bool:
        """Whether at least half of its lease is left."""
        return not self._is_lost and self._expires_at - time.monotonic() > self._lease / 2


class Keeper:
    def __init__(self, transport: Transport, new_transport: Callable[[], Transport],
                 timeout: float) -> None:
        self._transport, self._new_transport, self._timeout = transport, new_transport, timeout
        # It guards the fields after it. A finalizer may end a claim while it is held.
        self._lock = native("RLock")()
        self._running: set[Leased] = set()
        self._unwritten: dict[Ending, None] = {}
        self._has_thread = False
        self._is_closed = self._must_rest = self._is_resting = False
        # Released to wake the idle thread.
        self._alarm = native("allocate_lock")()

    def keep(self, attempt: Leased) -> None:
        with self._lock:
            self._running.add(attempt)
            self._wake()

    def confirm(self, attempt: Leased) -> None:
        """Renews a lease now, on the caller's thread."""
        self._renew(self._transport, [attempt], self._timeout)

    def end(self, *batch: Ending) -> None:
        with self._lock:
            self._running.difference_update(ending.attempt for ending in batch)
        try:
            for ending in batch:
                has_result = "result" in ending.entry
                endings.write(self._transport, [ending], self._timeout)
                if has_result and "result" not in ending.entry:
                    endings.write(self._transport, [ending], self._timeout)
        finally:
            # Also if a time limit or a signal interrupts it.
            missed = [ending for ending in batch if not ending.is_over]
            self.end_later(*missed)
        for ending in missed:
            log.warning("ending not written yet: %s", ending.name)
        self.outlast_fork(*missed)

    def end_later(self, *batch: Ending) -> None:
        for ending in batch:
            if len(self._unwritten) >= MOST_UNWRITTEN and not ending.attempt:
                ending.drop()
                continue
            with self._lock:
                self._running.difference_update([ending.attempt])
                self._unwritten[ending] = None
                self._wake()

    def outlast_fork(self, *batch: Ending) -> None:
        """A forked job runs no exit handler, so it waits here as another process would there."""
        if batch and is_forked():
            self._wait_until(lambda: all(ending.is_over for ending in batch))

    def flush(self) -> bool:
        self._wait_until(lambda: not self._unwritten)
        with self._lock:
            left = list(self._unwritten)
        for ending in left:
            log.error("ending not written, so its key may be held: %s", ending.name)
        return not left

    def close(self) -> None:
        """The thread ends once it has nothing left to do."""
        with self._lock:
            self._is_closed = True
            if self._has_thread:
                self._wake()
        if "greenlet" in sys.modules and not self._running and not self._unwritten:
            self._wait_until(lambda: not self._has_thread)

    def rest(self) -> None:
        """Stops the thread until the next claim. greenlet aborts the process if one of its threads
        runs or ends while the interpreter shuts down."""
        if "greenlet" in sys.modules and self._has_thread:
            self._must_rest = True
            self._wait_until(lambda: self._is_resting and self._alarm.locked())

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        wait_until(condition, self._timeout)

    def _wake(self) -> None:
        self._must_rest = False
        if not self._has_thread:
            native("start_new_thread")(self._run, ())
            self._has_thread = True
        elif self._alarm.locked():
            self._alarm.release()

    def _run(self) -> None:
        transport = self._new_transport()
        while True:
            time.sleep(TICK)
            with self._lock:
                running, is_idle = list(self._running), not self._running and not self._unwritten
                if is_idle and self._is_closed:
                    self._has_thread = False
                    break
            if is_idle or self._must_rest:
                self._is_resting = self._alarm.locked()
                self._alarm.acquire()
                self._is_resting = False
                continue
            try:
                self._tick(transport, running)
            except Exception:
                log.exception("renewal failed")
        transport.close()

    def _tick(self, transport: Transport, running: list[Leased]) -> None:
        # A call that hangs must not cost the other leases their turn.
        patience = min([self._timeout, *(attempt._lease / 3 for attempt in running)])
        due = [attempt for attempt in running if attempt._renew_at <= time.monotonic()]
        for start in range(0, len(due), LARGEST_BATCH):
            with suppress(Unavailable):
                self._renew(transport, due[start:start + LARGEST_BATCH], patience)
        for attempt in running:
            if attempt._expires_at <= time.monotonic() and attempt in self._running:
                attempt._lose()
        self._repeat_endings(transport, patience)

    def _renew(self, transport: Transport, attempts: list[Leased], timeout: float) -> None:
        claims = [{"id": attempt.record_id, "owner": attempt._owner} for attempt in attempts]
        sent_at = time.monotonic()
        reply = transport.post("/renew", {"claims": claims}, timeout)
        for attempt, answer in zip(attempts, reply.body.get("claims", [])):
            if answer["status"] == "renewed":
                attempt._renewed(sent_at)
            # A renewal may cross its own attempt's ending, and that is no loss.
            elif answer["status"] == "not_owner" and attempt in self._running:
                with self._lock:
                    self._running.discard(attempt)
                attempt._lose()

    def _repeat_endings(self, transport: Transport, timeout: float) -> None:
        with self._lock:
            waiting = list(self._unwritten)
        pause_at = time.monotonic() + TICK
        while waiting and time.monotonic() < pause_at:
            batch = endings.batch_of(waiting)
            del waiting[:len(batch)]
            endings.write(transport, batch, timeout)
            for ending in batch:
                if not ending.is_over and time.monotonic() > ending.give_up_at:
                    ending.drop()
            with self._lock:
                for ending in batch:
                    # One that failed goes to the back.
                    if not ending.is_over:
                        self._unwritten[ending] = self._unwritten.pop(ending)
                    else:
                        del self._unwritten[ending]
            if not any(ending.is_over for ending in batch):
                return
