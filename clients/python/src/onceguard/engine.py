"""A session with the engine in this process, which renews leases and repeats endings itself."""
import functools
import json
import logging
from collections.abc import Sequence

from . import _native, queues
from .attempt import Attempt, log
from .errors import StoreError
from .process import is_forked, is_green, native, wait_until
from .queues import Answer
from .session import Body, Reply, Session, to_json

# From <onceguard/onceguard.h>.
LEASE_LOST, GRANTED, OK, REFUSED, FAILED, STORE_UNAVAILABLE = 1, 201, 204, 409, 500, 503
ENDINGS = {"complete": 0, "release": 1, "abandon": 2, "not-started": 3}


class Store:
    """It goes on working after a fork."""

    def __init__(self, url: str, options: Body) -> None:
        # A session has waited for its endings before it closes the store.
        opened = _native.open_store(url, to_json(options | {"close_timeout": "100ms"}))
        if isinstance(opened, tuple):
            raise StoreError(f"onceguard cannot open its store: {json.loads(opened[3])['detail']}")
        self.handle: object | None = opened
        """None once its client is closed. The store closes when the last call on it returns."""


class EngineSession(Session):
    def __init__(self, store: Store, timeout: float) -> None:
        super().__init__(timeout)
        self._store = store
        self._running: dict[str, Attempt] = {}
        """By owner."""
        self._loops = queues.LoopQueues(functools.partial(_give_back, store))
        self._has_outwaited = False
        # It guards the two fields after it.
        self._lock = native("allocate_lock")()
        self._events: object | None = None
        self._listeners: set[object] = set()

    def claim(self, body: Body, wait: float) -> Attempt | Reply:
        if not self._events:
            self._start_listening()
        # The blocking form is the fastest, but neither a signal nor a green thread runs meanwhile.
        store, request = self._store.handle, to_json(body)
        answer = (queues.wait_for(_native.claim, store, request) if wait or is_green()
                  else _native.claim(store, request))
        if answer[0] == STORE_UNAVAILABLE:
            self._outlast_fork(is_withdrawal=True)
        return self._decision(answer, store)

    async def claim_async(self, body: Body, wait: float) -> Attempt | Reply:
        if not self._events:
            self._start_listening()
        store = self._store.handle
        answer = await self._loops.wait_for(_native.claim, store, to_json(body))
        if answer[0] == STORE_UNAVAILABLE:
            await self.on_ending_thread(self._outlast_fork, True)
        return self._decision(answer, store)

    def is_fresh(self, attempt: Attempt) -> bool:
        return _native.lease_left(self._store.handle, attempt._owner) > 0

    def end(self, attempts: Sequence[Attempt], ending: str, result: bytes | None = None) -> None:
        store = self._store.handle
        try:
            for attempt in attempts:
                arguments = store, attempt.record_id, attempt._owner, ENDINGS[ending], result
                self._running.pop(attempt._owner, None)
                status = (queues.wait_for(_native.end, *arguments) if is_green()
                          else _native.end(*arguments))[0]
                if status != OK:
                    self._hear_of_failure(status, attempt, ending, result)
        except BaseException:
            self._end_the_rest(attempts, ending, result)
            raise

    async def end_async(self, attempts: Sequence[Attempt], ending: str,
                        result: bytes | None = None) -> None:
        store = self._store.handle
        try:
            for attempt in attempts:
                arguments = store, attempt.record_id, attempt._owner, ENDINGS[ending], result
                self._running.pop(attempt._owner, None)
                status = (await self._loops.wait_for(_native.end, *arguments))[0]
                if status != OK:
                    await self.on_ending_thread(self._hear_of_failure, status, attempt, ending,
                                                result)
        except BaseException:
            self._end_the_rest(attempts, ending, result)
            raise

    def resolve(self, record_id: str, finding: Body) -> None:
        _reply(queues.wait_for(_native.resolve, self._store.handle, record_id, to_json(finding)))

    def close(self) -> bool:
        is_written = self._rest()
        # Work that still runs must be able to end. Its store closes when it is no longer used.
        if not self._running:
            self._store.handle = None
        return is_written

    def at_exit(self) -> None:
        self._rest()

    def _rest(self) -> bool:
        if not self._store.handle:
            return True
        if not (is_written := self._flush()):
            log.error("endings not written, so their keys may be held")
        with self._lock:
            if self._events:
                _native.watch(self._store.handle, None)
                _native.stop(self._events)
                self._events = None
        # greenlet aborts the process if one of its threads ends while the interpreter shuts down.
        wait_until(lambda: not self._listeners, self.timeout)
        return is_written

    def _decision(self, answer: Answer, store: object) -> Attempt | Reply:
        if answer[0] != GRANTED:
            return _reply(answer)
        self._has_outwaited = False
        attempt = self._running[answer[2]] = Attempt(answer[1], answer[2], answer[3])
        # The client may have been closed while the claim was on its way.
        self._store.handle = store
        return attempt

    def _hear_of_failure(self, status: int, attempt: Attempt, ending: str,
                         result: bytes | None) -> None:
        if status == STORE_UNAVAILABLE:
            log.warning("ending not written yet: %s", attempt.record_id)
            self._outlast_fork(is_withdrawal=False)
        elif status == REFUSED:
            if ending != "not-started":
                attempt._lose()
        elif result is not None:
            log.warning("result not kept: %s (the engine refused it)", attempt.record_id)
            self.end([attempt], ending)
        else:
            log.error("ending dropped, so its key may be held: %s", attempt.record_id)

    def _end_the_rest(self, attempts: Sequence[Attempt], ending: str, result: bytes | None) -> None:
        """After an interruption. A claim that nobody ends would be renewed for ever."""
        for attempt in attempts if self._store.handle else ():
            self._running.pop(attempt._owner, None)
            for kept in result, None:
                if _native.lease_left(self._store.handle, attempt._owner) >= 0:
                    _native.end(self._store.handle, attempt.record_id, attempt._owner,
                                ENDINGS[ending], kept)

    def _outlast_fork(self, is_withdrawal: bool) -> None:
        """A forked job runs no exit handler, so it waits here as another process would there. Only
        an outage's first refusal waits, since the later ones send nothing."""
        if is_forked() and not (is_withdrawal and self._has_outwaited):
            self._has_outwaited = not self._flush()

    def _flush(self) -> bool:
        store = self._store.handle
        return not store or wait_until(lambda: _native.is_flushed(store), self.timeout)

    def _start_listening(self) -> None:
        if not self._store.handle:
            raise StoreError("this onceguard client is closed")
        with self._lock:
            if not self._events:
                events = _native.new_queue()
                # A thread of the operating system, so that it runs while a green thread blocks.
                native("start_new_thread")(self._listen, (events,))
                _native.watch(self._store.handle, events)
                self._listeners.add(events)
                self._events = events

    def _listen(self, events: object) -> None:
        try:
            while event := _native.wait_for_next(events):
                if event[0] != LEASE_LOST:
                    line = json.loads(event[3])
                    log.log(logging.getLevelNamesMapping()[line["level"].upper()], "%s",
                            line["message"])
                elif attempt := self._running.get(event[2]):
                    attempt._lose()
        finally:
            self._listeners.discard(events)


def _reply(answer: Answer) -> Reply:
    status, _, _, body, retry_after_ms, _ = answer
    reply = Reply(status, json.loads(body or b"{}"), retry_after_ms / 1000 or None)
    if status == STORE_UNAVAILABLE:
        raise reply.unavailable()
    if status == FAILED:
        raise StoreError(f"onceguard cannot use its store: {reply.body['detail']}")
    return reply


def _give_back(store: Store, answer: Answer) -> None:
    if answer[0] == GRANTED and store.handle:
        # Nobody waits for this answer, so its queue is dropped at once.
        _native.end(store.handle, answer[1], answer[2], ENDINGS["not-started"], None,
                    _native.new_queue())
