"""A session with the claims service."""
import asyncio
import json
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import cast

from .attempt import Attempt
from .endings import Ending
from .errors import Unavailable
from .keeper import Keeper, Leased
from .session import Body, Reply, Session
from .transport import Transport, Unanswered


class ServiceSession(Session):
    def __init__(self, new_transport: Callable[[], Transport], timeout: float) -> None:
        super().__init__(timeout)
        self._transport = new_transport()
        self._keeper = Keeper(self._transport, new_transport, timeout)

    def claim(self, body: Body, wait: float) -> Attempt | Reply:
        sent_at, reply = self._send(body, wait)
        if reply.status != 201:
            return reply
        attempt = Leased(reply.body, sent_at)
        try:
            self._keeper.keep(attempt)
            # Its lease began at some time since the claim was sent.
            if not attempt._is_fresh():
                self._keeper.confirm(attempt)
        except BaseException:
            self.end([attempt], "not-started")
            raise
        return attempt

    async def claim_async(self, body: Body, wait: float) -> Attempt | Reply:
        claiming = self.waiting.submit(self.claim, body, wait)
        try:
            return await asyncio.wrap_future(claiming)
        except BaseException:
            claiming.add_done_callback(self._give_back)
            raise

    def is_fresh(self, attempt: Attempt) -> bool:
        return cast(Leased, attempt)._is_fresh()

    def end(self, attempts: Sequence[Attempt], ending: str, result: bytes | None = None) -> None:
        fields = {} if result is None else {"result": json.loads(result)}
        self._keeper.end(*(Ending.of(attempt, ending, **fields) for attempt in attempts))

    async def end_async(self, attempts: Sequence[Attempt], ending: str,
                        result: bytes | None = None) -> None:
        await self.on_ending_thread(self.end, attempts, ending, result)

    def resolve(self, record_id: str, finding: Body) -> None:
        self._transport.post(f"/{record_id}/resolve", finding, self.timeout)

    def close(self) -> bool:
        is_written = self._keeper.flush()
        self._keeper.close()
        self._transport.close()
        return is_written

    def at_exit(self) -> None:
        self._keeper.flush()
        self._keeper.rest()

    def _give_back(self, claiming: Future[Attempt | Reply]) -> None:
        if not claiming.cancelled() and not claiming.exception():
            if isinstance(attempt := claiming.result(), Attempt):
                self._keeper.end_later(Ending.of(attempt, "not-started"))

    def _send(self, body: Body, wait: float) -> tuple[float, Reply]:
        with suppress(_Again):
            return self._send_or_withdraw(body, wait, may_repeat=True)
        return self._send_or_withdraw(body, wait, may_repeat=False)

    def _send_or_withdraw(self, body: Body, wait: float, may_repeat: bool) -> tuple[float, Reply]:
        keeper, claim = self._keeper, body | {"nonce": secrets.token_hex(16)}
        try:
            return time.monotonic(), self._transport.post_once("", claim, self.timeout + wait)
        except Unanswered as error:
            withdrawal = Ending.withdrawal(claim)
            if error.was_idle and may_repeat:
                keeper.end(withdrawal)
                raise _Again from None
            keeper.end_later(withdrawal)
            keeper.outlast_fork(withdrawal)
            raise Unavailable(str(error)) from error.__cause__
        except (Unavailable, UnicodeError):
            raise
        except BaseException:
            # A time limit or a signal interrupted the wait for the answer.
            keeper.end_later(Ending.withdrawal(claim))
            raise


class _Again(Exception):
    """The claim was withdrawn, and a new one may be sent."""
