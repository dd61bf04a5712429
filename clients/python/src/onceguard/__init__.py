"""Runs work once per key, across threads, processes and hosts."""
from .asking import Finding, Question
from .attempt import Attempt
from .codec import Codec
from .connection import Client
from .decorator import once
from .errors import (AlreadyDone, InFlight, KeyReused, LeaseLost, NoEffect, OnceguardError,
                     OutcomeUnknown, Refused, ResultNotKept, StepResultNotKept, StoreError,
                     Unavailable)
from .guard import Guard
from .steps import async_step, current_step, step
from .table import AsyncAttemptTable, AttemptTable
from .work import Step, current_attempt

__all__ = [
    "AlreadyDone", "AsyncAttemptTable", "Attempt", "AttemptTable", "Client", "Codec", "Finding",
    "Guard", "InFlight", "KeyReused", "LeaseLost", "NoEffect", "OnceguardError", "OutcomeUnknown",
    "Question", "Refused", "ResultNotKept", "Step", "StepResultNotKept", "StoreError",
    "Unavailable", "async_step", "current_attempt", "current_step", "once", "step",
]
