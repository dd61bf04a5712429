"""Starts the benchmark's servers on loopback. A contender has one core; all else shares another."""
import contextlib
import http.client
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

from sql_servers import MariadbServer, PostgresServer
from waiting import free_port, is_listening, wait_for

HERE = Path(__file__).resolve().parent
BINARY = HERE.parents[1] / os.environ.get("ONCEGUARD_BUILD", "build/release") / "onceguard"
CORES = sorted(os.sched_getaffinity(0))
CONTENDER_CORE, SHARED_CORE = CORES[0], CORES[-1]
BRIEF_SECONDS = 1


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def cpu_seconds(self) -> float:
        """Of all its threads."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def megabytes(self, measure: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{measure}:")[1].split()[0]) * 1024 / 1e6


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Under build/, since /tmp may be memory and SQLite must sync to a disk."""
    with tempfile.TemporaryDirectory(dir=BINARY.parent) as name:
        yield Path(name)


@contextlib.contextmanager
def running(command: list[str], port: int, core: int) -> Iterator[Server]:
    with subprocess.Popen(["taskset", "-c", str(core), *command],
                          stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: is_listening(port), f"{command[0]} to listen")
            yield Server(process, port)
        finally:
            process.kill()


@contextlib.contextmanager
def from_template(command: list[str], template: str, core: int, **values: int) -> Iterator[Server]:
    port = free_port()
    with scratch_folder() as folder:
        text = Template((HERE / template).read_text()).substitute(values, port=port, folder=folder)
        (path := folder / template).write_text(text)
        with running([*command, str(path)], port, core) as server:
            yield server


def nginx(template: str, core: int, **values: int) -> contextlib.AbstractContextManager[Server]:
    return from_template(["/usr/sbin/nginx", "-e", "stderr", "-c"], template, core, **values)


def haproxy(upstream_port: int,
            template: str = "haproxy.cfg") -> contextlib.AbstractContextManager[Server]:
    return from_template(["/usr/sbin/haproxy", "-db", "-f"], template, CONTENDER_CORE,
                         upstream_port=upstream_port)


def redis() -> contextlib.AbstractContextManager[Server]:
    port = free_port()
    return running(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""],
                   port, SHARED_CORE)


def redis_url(server: Server) -> str:
    """It writes no file, so that the disk is no part of the figures."""
    return f"redis://127.0.0.1:{server.port}?may_forget=true"


@contextlib.contextmanager
def store_url(kind: str) -> Iterator[str]:
    with contextlib.ExitStack() as stack:
        if kind == "redis":
            yield redis_url(stack.enter_context(redis()))
        elif kind == "sqlite":
            yield f"sqlite:{stack.enter_context(scratch_folder())}/records.db"
        elif kind == "memory":
            yield "memory?max_size=4GiB"
        else:
            server = PostgresServer() if kind == "postgres" else MariadbServer()
            yield stack.enter_context(server).url


@contextlib.contextmanager
def gateway(upstream_port: int, store: str, window: str = "24h",
            **changes: object) -> Iterator[Server]:
    """Guards POST /small and POST /large, and for a brief window /brief/ and /debounce/."""
    port, brief = free_port(), f"{BRIEF_SECONDS}s"
    routes = [{"match": f"POST {path}", "mode": mode, "window": time_kept}
              for path, mode, time_kept in [
                  ("/small", "replay", window), ("/large", "replay", window),
                  ("/brief/**", "replay", brief), ("/debounce/**", "debounce", brief)]]
    settings = {"listen": f"127.0.0.1:{port}", "upstream": f"http://127.0.0.1:{upstream_port}",
                "store": store, "threads": 1, "log_level": "error", "routes": routes,
                # As in the other contenders, no request waits for a connection.
                "limits": {"upstream_connections": 10_000}}
    with scratch_folder() as folder:
        (path := folder / "onceguard.yaml").write_text(json.dumps(settings | changes))
        with running([str(BINARY), "serve", "--config", str(path)], port, CONTENDER_CORE) as server:
            yield server


class Counter:
    """Counts the requests that the upstream gets, leaving out its own."""

    def __init__(self, upstream: Server) -> None:
        self._port = upstream.port
        self._last = 0
        self.take()

    def take(self) -> int:
        """How many have come since the last call."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request("GET", "/count")
            total = int(connection.getresponse().read().splitlines()[2].split()[2])
        count, self._last = total - self._last - 1, total
        return count

    def take_when_still(self) -> int:
        """The same, once a moment has passed in which none came."""
        total = self.take()
        while True:
            time.sleep(0.15)
            if (count := self.take()) == 0:
                return total
            total += count
