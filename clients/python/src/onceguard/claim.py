"""One call under a guard: it claims the key, lets the work run, and sends its ending."""
import asyncio
import inspect
import json
import os
import sys
from collections.abc import Hashable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from . import uncommitted
from .attempt import Attempt
from .claiming import Claimer, Request, run_blocking
from .connection import default_client
from .errors import AlreadyDone, KeyReused
from .outcome import Outcome
from .responses import INJECTING, may_be_4xx
from .results import Results
from .table import Table
from .work import Step, Steps, Work, enter, frameworks, leave

if TYPE_CHECKING:
    from .guard import Guard


class Claim:
    """`function` is the guarded one, if there is one.

    Most calls are granted at once and simply return. Python's own time counts there, so a Claimer
    and an Outcome are made only for the calls that need more.
    """

    _advice_on_coroutine = "put @once directly on the async function"
    _loop: asyncio.AbstractEventLoop | None = None
    _table: Table | None = None
    _is_row_certain = False
    _transaction: Any = None
    _outcome: Outcome | None = None
    _owners: tuple[Hashable, ...] = ()

    def __init__(self, guard: "Guard", request: Request, results: Results, function: Any = None,
                 arguments: Sequence[object] = ()) -> None:
        self._guard, self._request, self._function = guard, request, function
        self._arguments, self._session = arguments, (guard.client or default_client())._session()
        self._results = results.of_call(arguments) if INJECTING in sys.modules else results

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Runs the function, or returns the result of the call that did."""
        # Only this claim's AlreadyDone is a replay. One from inside the function is its error.
        try:
            attempt = self.__enter__()
        except AlreadyDone as done:
            return self._replay(done)
        try:
            attempt.result = self._function(*args, **kwargs)
            if type(attempt.result) is CoroutineType:
                attempt.result.close()
                attempt.release()
                raise TypeError(self._advice_on_coroutine)
        except BaseException as error:
            self.__exit__(type(error), error, error.__traceback__)
            raise
        self.__exit__(None, None, None)
        return attempt.result

    async def call_async(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            attempt = await self.__aenter__()
        except AlreadyDone as done:
            return self._replay(done)
        try:
            result = self._function(*args, **kwargs)
            attempt.result = await result if inspect.isawaitable(result) else result
        except BaseException as error:
            await self.__aexit__(type(error), error, error.__traceback__)
            raise
        await self.__aexit__(None, None, None)
        return attempt.result

    def __enter__(self) -> Attempt:
        session, request, answer = self._session, self._request, None
        if self._prepare():
            answer = session.claim(request.body, request.wait)
        self._attempts = ([answer] if isinstance(answer, Attempt) and session.is_fresh(answer)
                          else run_blocking(self._claimer().claim(answer)))
        try:
            if transaction := self._open():
                transaction.__enter__()
                self._transaction = transaction
        except BaseException:
            session.end(self._attempts, "not-started")
            raise
        enter(self._work)
        return self._work.attempt

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        # A child that was forked inside the block does not own the claim.
        if self._session.pid != os.getpid():
            return
        if error is None and self._has_simply_returned():
            return self._session.end(self._attempts, "complete", self._work.result)
        outcome = self._new_outcome()
        try:
            try:
                outcome.judge(error, self._function, self._arguments)
            except BaseException as failure:
                kind, error = type(failure), failure
                raise
            finally:
                if self._transaction:
                    self._transaction.__exit__(kind, error, trace)
        except BaseException as failure:
            outcome.fail(failure)
            raise
        finally:
            if ending := outcome.conclude():
                self._session.end(*ending)
                outcome.settle_soon()

    async def __aenter__(self) -> Attempt:
        session, request, answer = self._session, self._request, None
        self._loop = asyncio.get_running_loop()
        if self._prepare():
            answer = await session.claim_async(request.body, request.wait)
        self._attempts = ([answer] if isinstance(answer, Attempt) and session.is_fresh(answer)
                          else await self._claimer().claim(answer))
        try:
            if transaction := self._open():
                self._transaction = AsyncExitStack()
                if isinstance(transaction, AbstractAsyncContextManager):
                    await self._transaction.enter_async_context(transaction)
                else:
                    self._transaction.enter_context(transaction)
        except BaseException:
            await session.end_async(self._attempts, "not-started")
            raise
        enter(self._work)
        return self._work.attempt

    async def __aexit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        if self._session.pid != os.getpid():
            return
        if error is None and self._has_simply_returned():
            return await self._session.end_async(self._attempts, "complete", self._work.result)
        outcome = self._new_outcome()
        try:
            try:
                outcome.judge(error, self._function, self._arguments)
            except BaseException as failure:
                kind, error = type(failure), failure
                raise
            finally:
                if self._transaction:
                    await self._transaction.__aexit__(kind, error, trace)
        except BaseException as failure:
            outcome.fail(failure)
            raise
        finally:
            if ending := outcome.conclude():
                await self._session.end_async(*ending)
                outcome.settle_soon()

    def _replay(self, done: AlreadyDone) -> Any:
        return self._results.returned_for(done)

    def _prepare(self) -> bool:
        """Says whether the claim can be sent as it is, with nothing to do before it."""
        if not isinstance(rule := self._guard.on_unknown, str) and isinstance(rule, Table):
            if rule._is_async and not self._loop:
                raise TypeError(f"this {type(rule).__name__} needs an async function or block")
            self._table, self._is_row_certain = rule, self._guard.transaction or rule._is_ambient
        self._frameworks = frameworks()
        if self._frameworks:
            self._replay_uncommitted()
        return not (self._request.former_key or self._session.settling)

    def _replay_uncommitted(self) -> None:
        self._owners = tuple(one.owners_among(self._arguments) for one in self._frameworks)
        if first := uncommitted.find(self._name):
            fingerprints = {first.fingerprint, self._request.body.get("fingerprint")} - {None}
            if len(fingerprints) > 1:
                raise KeyReused("This key was used with another fingerprint.", first.record_id)
            raise self._results.replay(
                first.record_id, {"result": json.loads(first.result)} if first.result else {})

    def _open(self) -> Any:
        """Returns the context manager of the work's own transaction, if it has one."""
        guard, body, attempt = self._guard, self._request.body, self._attempts[0]
        attempt._on_lost = guard.on_lost
        work = self._work = Work(attempt, self._table, self._is_row_certain)
        if guard.steps:
            work.steps = Steps(guard, body)
        elif "step" in body:
            work.step = Step(body["step"], attempt._field("step_key"))
        for framework in self._frameworks:
            framework.before_work(work)
        if self._table and self._is_row_certain:
            return self._table._around(work, guard.transaction)
        return None

    def _has_simply_returned(self) -> bool:
        """If no transaction or 4xx can have a say, this leaves the work, ready to be completed."""
        work, attempt = self._work, self._work.attempt
        if (self._table or work.recorded_on is not None or attempt._ending or frameworks()
                or self._results.injected.response is not None
                or may_be_4xx(attempt.result.__class__)):
            return False
        work.ending = "complete"
        leave(work)
        try:
            work.result = self._results.write(attempt.result, attempt.record_id)
        except BaseException:
            # A signal's handler raised. The work is done all the same.
            self._session.end(self._attempts, "complete")
            raise
        return True

    @property
    def _name(self) -> Hashable:
        return self._session, self._request.name, self._owners

    def _claimer(self) -> Claimer:
        rule: Any = self._guard.on_unknown
        callback = None if self._table or isinstance(rule, str) else rule
        return Claimer(self._session, self._request, self._results, self._table,
                       self._is_row_certain, callback, self._loop)

    def _new_outcome(self) -> Outcome:
        self._outcome = Outcome(self._guard, self._claimer(), self._attempts, self._work,
                                self._name)
        return self._outcome
