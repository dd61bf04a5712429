"""Gets a call's keys, and asks about an attempt in doubt that stands in the way.

It is written once, as coroutines. Without an event loop they block, and so never suspend.
"""
import asyncio
import contextvars
import inspect
import json
from collections.abc import Callable, Coroutine, Hashable
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any, TypeVar

from .asking import Callback, Finding, Question
from .attempt import Attempt, log
from .errors import InFlight, KeyReused, OnceguardError, OutcomeUnknown, Unavailable
from .results import Results, fits
from .session import Body, Reply, Session
from .table import Table

R = TypeVar("R")
REFUSALS = {kind.outcome: kind for kind in (InFlight, OutcomeUnknown, KeyReused)}
MOST_GRANTS = 3


@dataclass(slots=True)
class Request:
    body: Body
    wait: float
    former_key: str | None = None
    """As release 0.1 spelled the key, if that is another text."""
    former_fingerprint: str | None = None

    @property
    def name(self) -> Hashable:
        return self.body["group"], self.body["key"], self.body.get("step")


def run_blocking(coroutine: Coroutine[Any, Any, R]) -> R:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: R = end.value
        return result
    raise AssertionError("a blocking claim was suspended")


@dataclass(slots=True)
class Claimer:
    session: Session
    request: Request
    results: Results
    table: Table | None
    is_row_certain: bool
    """Whether the work cannot commit without its row in the table."""
    callback: Callback | None
    loop: asyncio.AbstractEventLoop | None

    async def claim(self, answer: Attempt | Reply | None) -> list[Attempt]:
        """Returns the grants, whose leases are being kept. The first is the work's own. `answer` is
        that to the first claim, if the caller has sent it."""
        session, body, former = self.session, self.request.body, self.request.former_key
        if not answer and (ending := session.settling.get(self.request.name)):
            await self._block(wait, [ending], session.timeout)
        for _ in range(MOST_GRANTS):
            attempts: list[Attempt] = []
            try:
                for one in (body | {"key": former}, body) if former else (body,):
                    answer = answer or await self._send(one)
                    attempts.insert(0, answer if isinstance(answer, Attempt)
                                    else await self._get_past(answer, one))
                    answer = None
            except BaseException:
                await self.give_back(attempts)
                raise
            # The process may have stood still since the grant, and another may have taken over.
            if all(map(session.is_fresh, attempts)):
                return attempts
            await self.give_back(attempts)
        raise Unavailable("Each grant came too late to be used, so the work did not begin.")

    async def give_back(self, attempts: list[Attempt]) -> None:
        if attempts and self.loop:
            await self.session.end_async(attempts, "not-started")
        elif attempts:
            self.session.end(attempts, "not-started")

    def settle(self, record_id: str, attempt_id: str, is_row_certain: bool) -> bool:
        """Resolves an attempt by what the table says of it, if it says anything. It blocks."""
        assert self.table
        finding = (self.table.ask if is_row_certain else self.table._look)(attempt_id)
        if inspect.iscoroutine(finding):
            assert self.loop
            asking = asyncio.run_coroutine_threadsafe(finding, self.loop)
            try:
                finding = asking.result(self.session.timeout)
            finally:
                asking.cancel()
        if finding["effect"] not in ("done", "none"):
            return False
        body = {"attempt_id": attempt_id, "effect": finding["effect"]}
        if "answer" in finding and fits(finding["answer"]):
            body["result"] = finding["answer"]
        self.session.resolve(record_id, body)
        return True

    async def _send(self, body: Body) -> Attempt | Reply:
        if self.loop:
            return await self.session.claim_async(body, self.request.wait)
        return self.session.claim(body, self.request.wait)

    async def _get_past(self, refusal: Reply, body: Body) -> Attempt:
        """Claims again where that may help, and otherwise raises the refusal."""
        answer: Attempt | Reply = refusal
        if refusal.body.get("code") == KeyReused.outcome and self.request.former_fingerprint:
            body = body | {"fingerprint": self.request.former_fingerprint}
            answer = await self._send(body)
        # If someone else resolved it first, the new claim says how.
        if isinstance(answer, Reply) and "attempt_id" in answer.body and await self._ask(answer):
            answer = await self._send(body)
        if isinstance(answer, Reply):
            raise self._refusal(answer)
        return answer

    async def _ask(self, unknown: Reply) -> bool:
        body = unknown.body
        try:
            if self.table:
                return await self._block(self.settle, body["id"], body["attempt_id"],
                                         self.is_row_certain)
            return await self._call_back(Question(
                body["id"], body["attempt_id"], body.get("labels", {}),
                body.get("step_key") or self.request.body["key"]))
        except Unavailable:
            raise
        except Exception as error:
            # While nobody can be asked, the outcome is still unknown.
            raise self._refusal(unknown) from error

    async def _call_back(self, question: Question) -> bool:
        if not self.callback:
            return False
        finding: Any = await self._block(self.callback, question)
        if self.loop and inspect.isawaitable(finding):
            finding = await finding
        elif inspect.iscoroutine(finding):
            finding.close()
            raise TypeError("an async callback needs an async function, block or step")
        if not isinstance(finding, Finding):
            raise TypeError("a callback must return Finding.done(...), .none() or .unknown()")
        if finding.effect == "unknown":
            return False
        body = {"attempt_id": question.attempt_id, "effect": finding.effect}
        if finding.effect == "done":
            if result := self.results.write(finding.result, question.record_id):
                body["result"] = json.loads(result)
        await self._block(self.session.resolve, question.record_id, body)
        return True

    async def _block(self, function: Callable[..., R], *arguments: Any) -> R:
        """Keeps what blocks off the event loop."""
        if not self.loop:
            return function(*arguments)
        context = contextvars.copy_context()
        return await self.loop.run_in_executor(
            self.session.waiting, lambda: context.run(function, *arguments))

    def _refusal(self, reply: Reply) -> OnceguardError:
        body = reply.body
        if reply.status == 200 and body.get("state") == "done":
            return self.results.replay(body["id"], body if body.get("result_kept", True) else {})
        if refusal := REFUSALS.get(body.get("code", "")):
            # An owner that died could not say so.
            if refusal is OutcomeUnknown:
                log.warning("call refused, since its key is held: %s", body.get("id"))
            return refusal(body["detail"], body.get("id"), reply.retry_after)
        return OnceguardError(f"onceguard answered {reply.status}: {body.get('detail', '')}")
