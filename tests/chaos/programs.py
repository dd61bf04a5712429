"""Gateways and Redis servers, as processes that can be killed, paused and started again."""
import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from clock import clock_ahead
from link import Link
from network import HOST, Network
from traffic import LEASE_SECONDS, ROUTES
from waiting import free_port, is_listening, wait_for

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / os.environ.get("ONCEGUARD_BUILD", "build/release") / "onceguard"


class Stoppable(Protocol):
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def freeze(self) -> None: ...
    def thaw(self) -> None: ...


@contextmanager
def killed(program: Stoppable) -> Iterator[None]:
    program.stop()
    yield
    program.start()


@contextmanager
def frozen(program: Stoppable) -> Iterator[None]:
    program.freeze()
    yield
    program.thaw()


class Program:
    """Listens on `port` once start() returns. It dies with the thread that started it."""

    def __init__(self, folder: Path, name: str) -> None:
        self.port: int = free_port()
        self.folder = folder / f"{name}-{self.port}"
        self.folder.mkdir()
        self.log = self.folder / "log"
        self.command: list[str] = []

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *self.command], cwd=self.folder,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_for(lambda: self._process.poll() is not None or is_listening(self.port), self.command)
        self.expect_alive()

    def expect_alive(self) -> None:
        if self._process.poll() is not None:
            raise RuntimeError(f"{self.command} ended:\n{self.log.read_text()[-4000:]}")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def freeze(self) -> None:
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._process.send_signal(signal.SIGCONT)


class Gateway(Program):
    def __init__(self, folder: Path, store: str, upstream: str, minutes_ahead: int) -> None:
        super().__init__(folder, "gateway")
        self._settings = {
            "listen": f"{HOST}:{self.port}", "upstream": upstream,
            "store": store, "threads": 2, "defaults": {"lease": f"{LEASE_SECONDS}s"},
            "limits": {"upstream_connections": 8}}
        self.configure(ROUTES)
        self.command = [*_with_clock(minutes_ahead), str(BINARY), "serve", "--config=config.yaml"]
        self.start()

    def configure(self, routes: list[dict[str, str]]) -> None:
        (self.folder / "config.yaml").write_text(json.dumps(self._settings | {"routes": routes}))

    def reload(self) -> None:
        with self.log.open() as log:
            log.seek(0, os.SEEK_END)
            self._process.send_signal(signal.SIGHUP)
            wait_for(lambda: "reloaded file=" in log.read(), f"a reload in {self.log}")

    def restart(self) -> None:
        """As a deploy does: the requests under way are finished first."""
        self.expect_alive()
        self._process.terminate()
        self._process.wait(60)
        self.start()

    def stop(self) -> None:
        """A gateway that has died by itself must not pass for one that a fault killed."""
        self.expect_alive()
        super().stop()


def _with_clock(minutes_ahead: int) -> list[str]:
    return clock_ahead(60 * minutes_ahead) if minutes_ahead else []


class Redis(Program):
    """Sentinel and Cluster announce `address`, so that all traffic takes its link."""

    def __init__(self, folder: Path, network: Network) -> None:
        super().__init__(folder, "redis")
        self.link = Link(network, self.port, shared=True)
        self.address = f"{HOST}:{self.link.port}"

    def launch(self, *lines: str, sentinel: bool = False) -> None:
        (self.folder / "redis.conf").write_text("\n".join([f"bind {HOST}", f"port {self.port}",
                                                           *lines, ""]))
        self.command = [os.environ.get("ONCEGUARD_REDIS_SERVER", "redis-server"), "./redis.conf",
                        *["--sentinel"] * sentinel]
        self.start()

    def cli(self, *words: str) -> str:
        return subprocess.run(["redis-cli", "-p", str(self.port), *words], capture_output=True,
                              text=True, timeout=120, stdin=subprocess.DEVNULL).stdout.strip()

    def info(self) -> dict[str, str]:
        return dict(line.split(":", 1) for line in self.cli("INFO").splitlines() if ":" in line)
