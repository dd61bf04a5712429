"""The steps of a call with `steps=True`. Each is a claim of its own, inside the call's."""
import dataclasses
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .claim import Claim
from .claiming import Request
from .errors import AlreadyDone, ResultNotKept, StepResultNotKept
from .guard import OnUnknown
from .results import Results, return_type
from .work import Step, call_for_step, running

R = TypeVar("R")


def step(name: str, work: Callable[[], R], *, on_unknown: OnUnknown = "hold",
         transaction: bool = False) -> R:
    """Runs `work` once for the call that is running, and returns its result, then and on retries.

    `on_unknown` and `transaction` are as for a Guard. The other terms are the call's.
    """
    if inspect.iscoroutinefunction(work):
        raise TypeError(StepClaim._advice_on_coroutine)
    with _next_step(name, work, on_unknown, transaction) as claim:
        result: R = claim.call((), {})
        return result


async def async_step(name: str, work: Callable[[], Awaitable[R]], *,
                     on_unknown: OnUnknown = "hold", transaction: bool = False) -> R:
    """`step` for asyncio."""
    with _next_step(name, work, on_unknown, transaction) as claim:
        result: R = await claim.call_async((), {})
        return result


def current_step() -> Step:
    """The innermost step that is running."""
    for work in reversed(running()):
        if work.step:
            return work.step
    raise LookupError("no step is running here")


class StepClaim(Claim):
    _advice_on_coroutine = "async work needs `await async_step(...)`"

    @property
    def had_no_effect(self) -> bool:
        return self._outcome is not None and self._outcome.is_freed

    def call_on_rollback(self, function: Callable[[], None]) -> None:
        if self._outcome:
            self._outcome.on_rollback = function

    def _replay(self, done: AlreadyDone) -> Any:
        try:
            return super()._replay(done)
        except ResultNotKept:
            raise StepResultNotKept(
                f"The step {self._request.body['step']!r} is done ({done.record_id}), but its "
                "result was not kept. If none is needed, annotate its work `-> None`.") from None


@contextmanager
def _next_step(name: str, work: Callable[[], Any], on_unknown: OnUnknown,
               transaction: bool) -> Iterator[Claim]:
    if not (isinstance(name, str) and name and callable(work)):
        raise TypeError('a step takes a name and a function, as in step("charge", lambda: ...)')
    call = call_for_step()
    if call and call.ending:
        raise TypeError(f"the step {name!r} began after its call had ended; wait for each step")
    if call and call.step:
        raise TypeError(f"the step {name!r} is inside the step {call.step.name!r}")
    if not (call and (steps := call.steps)):
        raise TypeError(f"the step {name!r} is not inside a call with steps=True. On a thread that "
                        "the call starts, run it under contextvars.copy_context()")
    call.attempt.check()
    guard = dataclasses.replace(steps.guard, steps=False, on_unknown=on_unknown,
                                transaction=transaction)
    shared = {field: steps.body[field] for field in ("key", "fingerprint", "labels")
              if field in steps.body}
    request = Request(guard._terms | shared | {"step": name}, guard._wait)
    claim = StepClaim(guard, request, Results(guard.codec, return_type(work)), work)
    # Not the claim, which would keep the work's database session from being dropped.
    use = object()
    if steps.in_use.setdefault(name, use) is not use:
        raise ValueError(f"the step {name!r} is used twice in one call; in a loop, put the item's "
                         "id in the name")
    steps.with_effect.add(use)
    # A step that has failed or was rolled back may be tried again. Its record then decides.
    free_name = functools.partial(steps.in_use.__delitem__, name)
    try:
        yield claim
    except BaseException:
        free_name()
        raise
    else:
        claim.call_on_rollback(free_name)
    finally:
        if claim.had_no_effect:
            steps.with_effect.discard(use)
