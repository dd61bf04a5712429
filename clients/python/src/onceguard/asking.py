"""What a callback in `on_unknown` is asked about an attempt in doubt, and what it may answer."""
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Question:
    record_id: str
    attempt_id: str
    labels: Mapping[str, str]
    key: str
    """The guard's key or, for a step, its `current_step().key`."""


@dataclass(frozen=True)
class Finding:
    effect: Literal["done", "none", "unknown"]
    result: Any = None

    @classmethod
    def done(cls, result: Any) -> "Finding":
        """The work happened. `result` is what it would have returned, and is replayed."""
        return cls("done", result)

    @classmethod
    def none(cls) -> "Finding":
        """The attempt had no effect, and never will. The work runs again."""
        return cls("none")

    @classmethod
    def unknown(cls) -> "Finding":
        """The key stays held, and the next call asks again."""
        return cls("unknown")


Callback = Callable[[Question], Finding | Awaitable[Finding]]
