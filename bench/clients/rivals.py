"""A Python call under onceguard, AWS Powertools and two redis-py commands, on one Redis.

Each call has a new key. The rivals take turns in short rounds, so that a busy machine slows them
alike. It exits with 1 if a target is missed.
"""
import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import redis
from aws_lambda_powertools.utilities import idempotency
from aws_lambda_powertools.utilities.idempotency.persistence.redis import RedisCachePersistenceLayer

from onceguard import Client, Guard, once
from rig import Redis, Rig

OURS, POWERTOOLS, BY_HAND = "onceguard", "AWS Powertools", "`SET NX`, then `SET`"
LEAST_RATIOS = {POWERTOOLS: 1.5, BY_HAND: 1.0}
MOST_MEGABYTES = 15
ROUND = 100
WINDOW = 60
# What the package and its engine add to a program that has the usual standard modules.
MEMORY = """
import asyncio, json, logging, re, sys
def resident():
    return int(re.search(r"VmRSS:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before = resident()
from onceguard import Client, Guard
guard = Guard("memory", window=60, client=Client(store=sys.argv[1]))
for key in range(2000):
    with guard.claim(key):
        pass
print((resident() - before) / 1e6)
"""
runs: Counter[str] = Counter()


def charge(order: str) -> dict[str, str]:
    runs[order] += 1
    return {"charged": order}


def rivals(url: str) -> dict[str, Callable[..., object]]:
    connection = redis.Redis.from_url(url, decode_responses=True)

    def by_hand(order: str) -> None:
        if connection.set(order, "running", nx=True, ex=WINDOW):
            connection.set(order, charge(order)["charged"], ex=WINDOW)

    # Powertools warns on each call that this is not AWS Lambda.
    warnings.simplefilter("ignore")
    return {
        OURS: once(Guard("rivals", window=WINDOW, client=Client(store=url)), key="{order}")(charge),
        POWERTOOLS: idempotency.idempotent_function(
            charge, data_keyword_argument="order",
            persistence_store=RedisCachePersistenceLayer(client=connection),
            config=idempotency.IdempotencyConfig(expires_after_seconds=WINDOW)),
        BY_HAND: by_hand}


def compare(url: str, rounds: int) -> bool:
    calls = rivals(url)
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            for order in [f"order-{len(runs) + number}" for number in range(ROUND)]:
                start = time.perf_counter()
                call(order=order)
                times[name].append((time.perf_counter() - start) * 1e6)
            call(order=order)
    assert list(runs.values()) == [1] * (rounds * ROUND * len(calls))
    medians = {name: statistics.median(values) for name, values in times.items()}
    print("| A first call under | µs, median | times onceguard's |\n|---|--:|--:|")
    for name, median in medians.items():
        print(f"| {name} | {median:.0f} | {median / medians[OURS]:.2f} |")
    return all(medians[name] >= least * medians[OURS] for name, least in LEAST_RATIOS.items())


def weigh(stores: dict[str, str]) -> bool:
    sizes = {name: float(subprocess.check_output([sys.executable, "-c", MEMORY, url]))
             for name, url in stores.items()}
    print("\nResident memory added:",
          ", ".join(f"{size:.1f} MB on {name}" for name, size in sizes.items()))
    return max(sizes.values()) <= MOST_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50, help=f"of {ROUND} calls for each rival")
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        try:
            url = Redis(rig, "--appendonly", "no").url
            met = [compare(url, rounds), weigh({"Redis": url, "SQLite": f"sqlite:{folder}/db"})]
        finally:
            rig.close()
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
