"""What `observe` costs: CPU time per request and peak memory, beside a gateway without it."""
import contextlib
import json
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from load import order_of
from servers import BINARY, CONTENDER_CORE, SHARED_CORE, Server, nginx, running, scratch_folder
from waiting import free_port


@dataclass(frozen=True)
class Case:
    name: str
    traffic: str
    body_size: int
    connections: int = 64
    pause_ms: int = 0


CASES = [
    Case("unguarded, 100 B", "plain", 100),
    Case("unguarded, 10 KB", "plain", 10_000),
    Case("guarded, 100 B", "keyed", 100),
    Case("light traffic, 100 B", "plain", 100, connections=8, pause_ms=10),
    Case("ever new endpoints, 100 B", "hostile", 100),
    Case("ever new endpoints, 200 KB", "hostile", 200_000, connections=256),
]


@contextlib.contextmanager
def gateway(folder: Path, upstream: Server, observe: bool) -> Iterator[Server]:
    port = free_port()
    (path := folder / f"{port}.json").write_text(json.dumps({
        "listen": f"127.0.0.1:{port}", "upstream": f"http://127.0.0.1:{upstream.port}",
        "admin": {"listen": f"127.0.0.1:{free_port()}", "token": "t" * 16}, "observe": observe,
        "store": "memory", "threads": 1, "log_level": "error",
        "routes": [{"match": "/**", "mode": "replay", "if_header": "Idempotency-Key",
                    "window": "1s"}]}))
    with running([str(BINARY), "serve", "--config", str(path)], port, CONTENDER_CORE) as server:
        yield server


def cpu_us(folder: Path, case: Case, servers: list[Server]) -> list[float]:
    """Loads them all at once, so that whatever else the machine does slows them alike."""
    before = [server.cpu_seconds() for server in servers]
    loads = [subprocess.Popen(
        ["taskset", "-c", str(SHARED_CORE), "wrk", "-t1", f"-c{case.connections}", "-d2s", "-s",
         str(Path(__file__).with_suffix(".lua")), f"http://127.0.0.1:{server.port}/", "--",
         case.traffic, str(folder / "body"), str(case.pause_ms)], stdout=subprocess.PIPE)
        for server in servers]
    answered = [int(load.communicate()[0].splitlines()[-1]) for load in loads]
    return [(server.cpu_seconds() - start) / count * 1e6
            for server, start, count in zip(servers, before, answered)]


def report(rounds: int) -> None:
    with scratch_folder() as folder, nginx("upstream.conf", SHARED_CORE) as upstream:
        for case in CASES:
            (folder / "body").write_text(order_of(case.body_size, "KEY"))
            with gateway(folder, upstream, False) as off, gateway(folder, upstream, True) as on:
                cpu_us(folder, case, [off, on])
                pairs = [cpu_us(folder, case, [off, on]) for _ in range(rounds)]
                memory = on.megabytes("VmHWM") - off.megabytes("VmHWM")
            ratios = sorted(observing / plain - 1 for plain, observing in pairs)
            print(f"{case.name:32}{statistics.median(plain for plain, _ in pairs):7.1f} µs  "
                  f"{statistics.median(ratios):+4.0%} ({ratios[0]:+.0%} to {ratios[-1]:+.0%})  "
                  f"{memory:+.0f} MB", flush=True)
