"""Times a gateway's answers while its store is killed or frozen, and its return to service."""
import http.client
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

from network import HOST
from stores import Fault
from traffic import PROMPT_HEADER
from waiting import wait_for

OUTAGE_SECONDS = 5
INTERVAL_SECONDS = 0.05
_keys = itertools.count()


class Timing(NamedTuple):
    slowest_answer: float
    # Of the requests sent in the second half of the outage.
    median_answer: float
    back_after: float


def _post(port: int) -> tuple[float, bool]:
    """How long the answer took, and whether the request got through."""
    started = time.monotonic()
    with closing(http.client.HTTPConnection(HOST, port, timeout=30)) as connection:
        key = str(next(_keys))
        headers = {"Idempotency-Key": key, "X-Operation": key, PROMPT_HEADER.decode(): "1"}
        connection.request("POST", "/replay", "{}", headers)
        outcome = connection.getresponse().getheader("Onceguard-Outcome")
    return time.monotonic() - started, outcome == "executed"


def _await_service(port: int) -> float:
    started = time.monotonic()
    wait_for(lambda: _post(port)[1], "the gateway to serve")
    return time.monotonic() - started


def drill(port: int, outage: Fault) -> Timing:
    _await_service(port)
    with ThreadPoolExecutor(64) as pool, outage():
        answers = []
        for _ in range(int(OUTAGE_SECONDS / INTERVAL_SECONDS)):
            answers.append(pool.submit(_post, port))
            time.sleep(INTERVAL_SECONDS)
        times = [answer.result()[0] for answer in answers]
    later = sorted(times[len(times) // 2:])
    return Timing(max(times), later[len(later) // 2], _await_service(port))
