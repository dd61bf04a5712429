"""What a call needs of the engine, whether that is in the claims service or in this process."""
import abc
import asyncio
import json
import os
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from .attempt import Attempt
from .errors import Unavailable

R = TypeVar("R")
Body = dict[str, Any]
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


def to_json(value: Any) -> bytes:
    return _encode(value).encode()


@dataclass(frozen=True)
class Reply:
    """An answer of the claims API."""

    status: int
    body: Body
    retry_after: float | None

    def unavailable(self) -> Unavailable:
        text = " ".join(filter(None, [self.body["detail"], self.body.get("reason")]))
        return Unavailable(text, self.body.get("id"), self.retry_after)


class Session(abc.ABC):
    """One process's connections and threads. None of them survives a fork.

    An `ending` is spelled as in the claims API, and a `result` is JSON.
    """

    def __init__(self, timeout: float) -> None:
        self.pid, self.timeout = os.getpid(), timeout
        # For asyncio. There are two, so that calls which wait never delay the ending they await.
        self.waiting = ThreadPoolExecutor(256, "onceguard-wait")
        self.ending = ThreadPoolExecutor(32, "onceguard-end")
        self.settling: dict[Hashable, Future[None]] = {}
        """By the request's name, endings that a retry from this process should not overtake."""

    @abc.abstractmethod
    def claim(self, body: Body, wait: float) -> Attempt | Reply:
        """A grant's lease is kept until `end`. Raises Unavailable if the store does not answer."""

    @abc.abstractmethod
    async def claim_async(self, body: Body, wait: float) -> Attempt | Reply:
        """If it is cancelled, a grant that comes later is given back."""

    @abc.abstractmethod
    def is_fresh(self, attempt: Attempt) -> bool:
        """Whether its lease is safe enough for the work to begin."""

    @abc.abstractmethod
    def end(self, attempts: Sequence[Attempt], ending: str, result: bytes | None = None) -> None:
        """The work has run, so a failure to say so is never the caller's error."""

    @abc.abstractmethod
    async def end_async(self, attempts: Sequence[Attempt], ending: str,
                        result: bytes | None = None) -> None:
        """The ending is written even if this is cancelled."""

    @abc.abstractmethod
    def resolve(self, record_id: str, finding: Body) -> None:
        """The next claim shows whether it counted."""

    @abc.abstractmethod
    def close(self) -> bool:
        """Waits up to `timeout` for unwritten endings, and says whether all were written."""

    @abc.abstractmethod
    def at_exit(self) -> None: ...

    async def on_ending_thread(self, function: Callable[..., R], *arguments: Any) -> R:
        return await asyncio.shield(asyncio.wrap_future(self.ending.submit(function, *arguments)))
