"""One call under a guard: it claims the key, lets the work run, and sends its ending."""
import asyncio
import inspect
import json
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import TYPE_CHECKING, Any

from . import uncommitted
from .attempt import Attempt
from .claiming import Claimer, Request, run_blocking
from .connection import default_client
from .errors import AlreadyDone, KeyReused
from .outcome import Outcome
from .responses import Injected
from .results import Results, result_of
from .table import Table
from .work import Step, Steps, enter, frameworks

if TYPE_CHECKING:
    from .guard import Guard


class Claim:
    """`function` is the guarded one, if there is one, and `kind` its return annotation."""

    _advice_on_coroutine = "put @once directly on the async function"
    _transaction: Any = None

    def __init__(self, guard: "Guard", request: Request, function: Any = None, kind: Any = Any,
                 arguments: Sequence[object] = ()) -> None:
        self._guard, self._request, self._kind = guard, request, kind
        self._function, self._arguments = function, arguments
        self._session = (guard.client or default_client())._session()
        self._results = Results(guard.codec, kind, Injected(arguments))

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Runs the function, or returns the result of the call that did."""
        # Only this claim's AlreadyDone is a replay. One from inside the function is its error.
        try:
            attempt = self.__enter__()
        except AlreadyDone as done:
            return self._replay(done)
        try:
            attempt.result = self._function(*args, **kwargs)
            if inspect.iscoroutine(attempt.result):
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
        claimer = self._prepare(None)
        attempts = run_blocking(claimer.claim())
        try:
            if transaction := self._open(claimer, attempts):
                transaction.__enter__()
                self._transaction = transaction
        except BaseException:
            run_blocking(claimer.give_back(attempts))
            raise
        enter(self._outcome.work)
        return attempts[0]

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        # A child that was forked inside the block does not own the claim.
        if self._session.pid != os.getpid():
            return
        outcome = self._outcome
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
        claimer = self._prepare(asyncio.get_running_loop())
        attempts = await claimer.claim()
        try:
            if transaction := self._open(claimer, attempts):
                self._transaction = AsyncExitStack()
                if isinstance(transaction, AbstractAsyncContextManager):
                    await self._transaction.enter_async_context(transaction)
                else:
                    self._transaction.enter_context(transaction)
        except BaseException:
            await claimer.give_back(attempts)
            raise
        enter(self._outcome.work)
        return attempts[0]

    async def __aexit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        if self._session.pid != os.getpid():
            return
        outcome = self._outcome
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
        return result_of(done, self._kind)

    def _prepare(self, loop: asyncio.AbstractEventLoop | None) -> Claimer:
        rule: Any = self._guard.on_unknown
        table: Table | None = None
        callback: Callable[..., Any] | None = None
        if not isinstance(rule, str):
            table, callback = (rule, None) if isinstance(rule, Table) else (None, rule)
        if table and table._is_async and not loop:
            raise TypeError(f"this {type(table).__name__} needs an async function or block")
        self._frameworks = frameworks()
        self._name: tuple[Any, ...] = (self._session, self._request.name)
        for framework in self._frameworks:
            self._name += (framework.owners_among(self._arguments),)
        if first := uncommitted.find(self._name):
            fingerprints = {first.fingerprint, self._request.body.get("fingerprint")} - {None}
            if len(fingerprints) > 1:
                raise KeyReused("This key was used with another fingerprint.", first.record_id)
            raise self._results.replay(
                first.record_id, {"result": json.loads(first.result)} if first.result else {})
        is_row_certain = table is not None and (self._guard.transaction or table._is_ambient)
        return Claimer(self._session, self._request, self._results, table, is_row_certain,
                       callback, loop)

    def _open(self, claimer: Claimer, attempts: list[Attempt]) -> Any:
        """Returns the context manager of the work's own transaction, if it has one."""
        self._outcome = Outcome(self._guard, claimer, attempts, self._name)
        work = self._outcome.work
        work.attempt._on_lost = self._guard.on_lost
        if self._guard.steps:
            work.steps = Steps(self._guard, self._request.body)
        elif name := self._request.body.get("step"):
            work.step = Step(name, work.attempt._field("step_key"))
        for framework in self._frameworks:
            framework.before_work(work)
        if claimer.table and claimer.is_row_certain:
            return claimer.table._around(work, self._guard.transaction)
        return None
