"""The time that each package adds to a call, in the process and on the service, on one Redis.

Each program calls empty work, one call at a time, first with a new key and then with the same key
again. It prints a JSON line {"name", "first", "duplicate"} with each call's microseconds.
"""
import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from rig import BINARY, Redis, Rig
from waiting import free_port, is_listening, wait_for

# So that the growth of the heap is no part of the memory that is measured.
FIXED_HEAP = ["-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1"]


def summary(times: list[float]) -> str:
    return f"{statistics.median(times):.0f} | {statistics.quantiles(times, n=100)[98]:.0f}"


def print_rows(command: list[str], environment: dict[str, str], way: str = "") -> None:
    output = subprocess.check_output(command, env=environment, text=True)
    for row in map(json.loads, output.splitlines()):
        cells = row["name"] + way, summary(row["first"]), summary(row["duplicate"])
        print("|", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=3000, help="after thrice as many to warm up")
    calls = str(parser.parse_args().calls)
    here = Path(os.environ["ONCEGUARD_INSTALLED"], "bench/clients")
    with tempfile.TemporaryDirectory() as folder:
        rig, port = Rig(Path(folder)), free_port()
        try:
            # It writes no file, so that the disk is no part of the figures.
            redis = Redis(rig, "--appendonly", "no")
            store = f"{redis.url}?may_forget=true"
            rig.spawn(BINARY, "serve", "--claims", f"127.0.0.1:{port}", "--store", store)
            wait_for(lambda: is_listening(port), "the claims service")
            environment = os.environ | {"ONCEGUARD_CLAIMS_URL": f"http://127.0.0.1:{port}",
                                        "REDIS_URL": redis.url, "SPRING_DATA_REDIS_URL": redis.url}
            in_process = environment | {"ONCEGUARD_CLAIMS_URL": "", "ONCEGUARD_STORE": store}
            spring = ["-jar", f"{here}/spring/target/bench.jar", calls]
            print("| µs a call | first, median | p99 | duplicate, median | p99 |")
            print("|---|--:|--:|--:|--:|")
            print_rows([sys.executable, f"{here}/calls.py", calls], environment)
            print_rows(["node", f"{here}/calls.js", calls], environment)
            print_rows(["java", *spring], in_process, ", in the process")
            redis.cli("FLUSHALL")
            print_rows(["java", *spring], environment, ", on the service")
            redis.cli("FLUSHALL")
            print(flush=True)
            subprocess.run(["node", f"{here}/memory.js", store], check=True)
            subprocess.run(["java", *FIXED_HEAP, *spring, store], check=True)
        finally:
            rig.close()


if __name__ == "__main__":
    main()
