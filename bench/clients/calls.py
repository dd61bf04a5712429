"""Times the Python package. main.py describes the output."""
import asyncio
import inspect
import json
import os
import sys
import time
from collections.abc import Callable

from onceguard import Client, Guard, once


def blocking(key: int) -> int:
    return key


async def awaiting(key: int) -> int:
    return key


async def measure(name: str, client: Client, function: Callable[[int], object], calls: int) -> None:
    work = once(Guard(name, client=client), key="{key}")(function)
    times: dict[str, list[float]] = {"first": [], "duplicate": []}
    for key in range(-3 * calls, calls):
        for kind in times.values():
            start = time.perf_counter()
            if inspect.isawaitable(result := work(key)):
                await result
            if key >= 0:
                kind.append((time.perf_counter() - start) * 1e6)
    print(json.dumps({"name": name, **times}))


if __name__ == "__main__":
    inside = Client(store=f"{os.environ['REDIS_URL']}?may_forget=true")
    for way, client in ("in the process", inside), ("on the service", Client()):
        asyncio.run(measure(f"Python `@once`, {way}", client, blocking, int(sys.argv[1])))
        asyncio.run(measure(f"Python asyncio, {way}", client, awaiting, int(sys.argv[1])))
