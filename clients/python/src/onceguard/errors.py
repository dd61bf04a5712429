"""What a claim can end in, other than the work running."""
from typing import Any

HELD_A_KEY = "_onceguard_held_a_key"
"""Set in the `vars` of an exception that has ended guarded work with its effect in doubt."""

CAME_OUT_INTO = "_onceguard_came_out_into"
"""In the `vars` of an exception that has ended inner guarded work: the outer work's attempt id."""


class OnceguardError(Exception):
    """Raised as it is when a request is rejected: a bad token, key or setting."""


class StoreError(OnceguardError):
    """This process cannot open its store, or cannot use it as it is set up."""


class StepResultNotKept(OnceguardError):
    """An earlier call finished the step, but its result cannot be given back. It is no AlreadyDone,
    since the call has not finished."""


class NoEffect(Exception):
    """Raise it, or a subclass, from work that certainly had no effect. Its key is freed."""


class LeaseLost(OnceguardError):
    """The lease ran out or was taken over while the work ran."""


class Refused(OnceguardError):
    """The work did not run in this call. `outcome` says why."""

    outcome = ""

    # Every argument has a default, since Celery and pickle rebuild exceptions from `args`.
    def __init__(self, message: str = "", record_id: str | None = None,
                 retry_after: float | None = None, result: Any = None) -> None:
        super().__init__(message)
        self.record_id = record_id
        """What `onceguard keys show` takes."""
        self.retry_after = retry_after
        """In seconds, where the service named a time."""
        self.result = result


class AlreadyDone(Refused):
    """An earlier call did the work, and `result` is its result."""

    outcome = "replayed"


class ResultNotKept(AlreadyDone):
    """An earlier call did the work, but its result cannot be given back as it was."""

    outcome = "result_not_kept"


class InFlight(Refused):
    """Another call is doing the work, and may yet fail."""

    outcome = "in_flight"


class OutcomeUnknown(Refused):
    """An earlier call may have done the work. The key is held until someone resolves it."""

    outcome = "outcome_unknown"


class KeyReused(Refused):
    """The key was used with another fingerprint."""

    outcome = "key_reused"


class Unavailable(Refused):
    """The store or the claims service cannot be reached."""

    outcome = "store_unavailable"
