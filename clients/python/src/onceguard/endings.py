"""Tells the service how claims ended, many in one request."""
import time
from collections.abc import Iterable
from typing import Any

from .attempt import Attempt, log
from .errors import Unavailable
from .session import to_json
from .transport import Transport

LARGEST_BATCH = 1000
LARGEST_BODY = 1 << 20
REPEAT_FOR = 3600


class Ending:
    def __init__(self, entry: dict[str, Any], attempt: Attempt | None = None) -> None:
        self.entry, self.attempt = entry, attempt
        self.is_over = False
        """It was written, or never will be."""
        self.give_up_at = time.monotonic() + REPEAT_FOR

    @classmethod
    def of(cls, attempt: Attempt, ending: str, **fields: Any) -> "Ending":
        entry = {"id": attempt.record_id, "owner": attempt._owner, "ending": ending}
        return cls(entry | fields, attempt)

    @classmethod
    def withdrawal(cls, claim: dict[str, Any]) -> "Ending":
        return cls({"ending": "withdraw", "claim": claim})

    @property
    def name(self) -> str:
        """For the log, which never shows a key."""
        return self.entry.get("id") or f"a claim in the group {self.entry['claim']['group']!r}"

    def drop(self) -> None:
        self.is_over = True
        log.error("ending dropped, so its key may be held: %s", self.name)

    def hear(self, status: str) -> None:
        if status == "invalid" and "result" in self.entry:
            log.warning("result not kept: %s (the service refused it)", self.name)
            del self.entry["result"]
        elif status == "invalid" and self.attempt:
            self.drop()
        elif status != "store_unavailable":
            self.is_over = True
            if status == "not_owner" and self.attempt and self.entry["ending"] != "not-started":
                self.attempt._lose()


def batch_of(endings: Iterable[Ending]) -> list[Ending]:
    """The first ones, as many as one request takes."""
    batch: list[Ending] = []
    size = 0
    for ending in endings:
        size += len(to_json(ending.entry)) + 1
        if batch and (size > LARGEST_BODY or len(batch) == LARGEST_BATCH):
            break
        batch.append(ending)
    return batch


def write(transport: Transport, batch: list[Ending], timeout: float) -> None:
    """Those that are not over afterwards are worth another try."""
    try:
        reply = transport.post("/endings", {"endings": [one.entry for one in batch]}, timeout)
    except Unavailable:
        return
    if reply.status not in (400, 413):
        for ending, answer in zip(batch, reply.body.get("endings", [])):
            ending.hear(answer["status"])
    elif len(batch) == 1:
        batch[0].hear("invalid")
    else:
        # One result, such as one that is nested too deeply, must not cost the others their turn.
        write(transport, batch[:len(batch) // 2], timeout)
        write(transport, batch[len(batch) // 2:], timeout)
