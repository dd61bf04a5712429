"""One granted claim, as its work sees it."""
import json
import logging
import threading
from collections.abc import Callable
from typing import Any

from .errors import LeaseLost

log = logging.getLogger("onceguard")


class Attempt:
    result: Any = None
    """What later calls get. Set it in a `with` block; `@once` takes the return value."""
    _is_lost = False
    _on_lost: Callable[["Attempt"], object] | None = None
    _connection: Any = None
    _ending: str | None = None

    def __init__(self, record_id: str, owner: str, grant: bytes) -> None:
        # Most work never looks at the rest of its grant, which is JSON.
        self.record_id, self._owner, self._grant = record_id, owner, grant

    @property
    def id(self) -> str:
        """No other attempt ever has it."""
        return str(self._field("attempt_id"))

    @property
    def number(self) -> int:
        """Above 1, an earlier attempt may have done the work."""
        return int(self._field("attempt"))

    @property
    def lost(self) -> threading.Event:
        """Set once the lease has run out or was taken over."""
        # Made on first use, and the same one for threads that ask at once.
        fields = vars(self)
        event: threading.Event = fields.get("_lost") or fields.setdefault("_lost",
                                                                          threading.Event())
        return event

    @property
    def connection(self) -> Any:
        """The work's database connection, in the transaction that its guard commits."""
        if self._connection is None:
            raise TypeError("only work under a Guard with transaction=True has a connection")
        return self._connection

    def check(self) -> None:
        """Raises LeaseLost if the lease is lost. Call it now and then in long work."""
        if self._is_lost:
            raise LeaseLost(f"the lease of {self.record_id} is lost")

    def release(self) -> None:
        """Says that the work had no effect. The key is freed when it ends, however it ends."""
        self._ending = "release"

    def hold(self) -> None:
        """Says that nobody knows the effect. The key is held when it ends, however it ends."""
        self._ending = "abandon"

    def _field(self, name: str) -> Any:
        return json.loads(self._grant)[name]

    def _lose(self) -> None:
        if self._is_lost:
            return
        self._is_lost = True
        self.lost.set()
        log.warning("lease lost, so its key may be held: %s", self.record_id)
        try:
            if self._on_lost:
                self._on_lost(self)
        except Exception:
            log.exception("on_lost failed: %s", self.record_id)
