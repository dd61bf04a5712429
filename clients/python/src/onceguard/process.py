"""What the package must know of its process: green threads, and forks."""
import _thread
import os
import select
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any

IMPORTED_IN = os.getpid()
PF_FORKNOEXEC = 0x40


def native(name: str) -> Any:
    """A part of `_thread` as it was before gevent or eventlet made it green."""
    if monkey := sys.modules.get("gevent.monkey"):
        return monkey.get_original("_thread", name)
    if patcher := sys.modules.get("eventlet.patcher"):
        return getattr(patcher.original("_thread"), name)
    return getattr(_thread, name)


def is_green() -> bool:
    """Whether gevent or eventlet has made waiting cooperative."""
    return not isinstance(select.select, BuiltinFunctionType)


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """It looks again and again, since no lock suits both green threads and those of the system."""
    give_up_at, pause = time.monotonic() + seconds, 0.001
    while not (is_met := condition()) and time.monotonic() < give_up_at:
        time.sleep(pause)
        pause = min(2 * pause, 0.025)
    return is_met


def is_forked() -> bool:
    """Such a process may leave by os._exit, as jobs of multiprocessing, RQ and Celery do."""
    # Linux also knows of a fork from before this package was imported.
    with suppress(OSError):
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
        if int(flags) & PF_FORKNOEXEC:
            return True
    return os.getpid() != IMPORTED_IN
