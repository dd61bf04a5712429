"""A group of keys with its terms."""
import functools
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any, Literal

from . import keys
from .asking import Callback
from .attempt import Attempt
from .claim import Claim
from .claiming import Request
from .codec import Codec
from .connection import Client
from .keys import Key, Spelling
from .results import Results
from .session import Body
from .table import Table
from .work import frameworks

Seconds = float | timedelta
OnUnknown = Literal["hold", "retry"] | Table | Callback
Errors = tuple[type[BaseException], ...]

LONGEST_KEY = 255


def _seconds(duration: Seconds) -> float:
    return duration.total_seconds() if isinstance(duration, timedelta) else float(duration)


@dataclass(frozen=True)
class Guard:
    """Durations are seconds or timedeltas. Those left out take the engine's defaults."""

    group: str
    _: KW_ONLY
    former_groups: Sequence[str] = ()
    """Names that the group had before. Their keys still count."""
    lease: Seconds | None = None
    window: Seconds | None = None
    hold_for: Seconds | None = None
    wait: Seconds = 0
    """How long a duplicate waits for the first call's result."""
    on_unknown: OnUnknown = "hold"
    steps: bool = False
    """Every effect of the work is inside a `step`, so work that did not finish may run again."""
    transaction: bool = False
    """The guard opens a transaction on its table's database, as `attempt.connection`, and commits
    it with the attempt's row when the work returns."""
    release_on: Errors = ()
    """Exceptions that, like NoEffect, prove that the work had no effect."""
    hold_on: Errors = ()
    """Exceptions that hold the key although they are in `release_on`, or are a 4xx."""
    on_lost: Callable[[Attempt], object] | None = None
    """Called on a background thread. It must not block."""
    codec: Codec = Codec()
    client: Client | None = None

    def __post_init__(self) -> None:
        if isinstance(self.former_groups, str):
            raise TypeError("former_groups must be a list of names")
        if self.transaction and not isinstance(self.on_unknown, Table):
            raise TypeError("transaction=True needs an attempt table as on_unknown")
        if not (isinstance(self.on_unknown, (str, Table)) or callable(self.on_unknown)):
            raise TypeError('on_unknown must be "hold", "retry", an attempt table or a callback')
        if self.steps and self.on_unknown != "hold":
            raise TypeError("with steps=True, give on_unknown to each step instead")
        # A mistake here would otherwise show only once work has failed.
        isinstance(None, (self.release_on, self.hold_on))
        # From now on, so that transactions which begin before the first call are seen.
        frameworks()
        if "celery" in sys.modules:
            importlib.import_module("onceguard.celery")

    def claim(self, key: Key, *, fingerprint: object = None,
              labels: Mapping[str, str] | None = None) -> Claim:
        """For `with` or `async with`. It raises a Refused unless the block may run."""
        spelled = None if fingerprint is None else keys.of_fingerprint(fingerprint)
        request = self._request(keys.of_key(key), spelled, labels)
        return Claim(self, request, Results(self.codec, Any))

    @functools.cached_property
    def _terms(self) -> Body:
        """The part of a claim that all its calls share."""
        times = {"lease": self.lease, "window": self.window, "hold_for": self.hold_for,
                 "wait": self.wait or None}
        rule = self.on_unknown
        # They differ so that a table never judges an attempt that promised it no row.
        asked = "ask" if isinstance(rule, Table) else "callback"
        on_unknown = rule if isinstance(rule, str) else asked
        terms = {
            "group": self.group, "former_groups": list(self.former_groups) or None,
            "on_unknown": None if on_unknown == "hold" else on_unknown, "steps": self.steps or None,
            **{name: f"{round(_seconds(time) * 1000)}ms"
               for name, time in times.items() if time is not None}}
        return {name: value for name, value in terms.items() if value is not None}

    @functools.cached_property
    def _wait(self) -> float:
        return _seconds(self.wait)

    def _request(self, key: Spelling, fingerprint: Spelling | None,
                 labels: Mapping[str, str] | None) -> Request:
        body, (text, former, split) = self._terms.copy(), key
        body["key"], request = text, Request(body, self._wait)
        if former != text and len(former.encode()) <= LONGEST_KEY:
            request.former_key = former
        if fingerprint or split:
            text, former, its_split = fingerprint or ("", "", "")
            # "a/b" and "c" fill "{x}/{y}" as "a" and "b/c" do. The second of them is refused.
            body["fingerprint"] = f"{text}\n{split}\n{its_split}" if split or its_split else text
            if fingerprint and former != body["fingerprint"]:
                request.former_fingerprint = former
        if labels:
            body["labels"] = dict(labels)
        return request
