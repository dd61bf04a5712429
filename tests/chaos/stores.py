"""The stores that are one file or one server, and the faults that each can suffer."""
import math
import random
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from link import Link, Trouble
from network import HOST, Network
from programs import Redis, Stoppable, frozen, killed
from sql_servers import MariadbServer, PostgresServer

GATEWAYS = 3
VOLATILE = ('save ""', "repl-diskless-sync-delay 0")
DURABLE = (*VOLATILE, "appendonly yes", "appendfsync always")

# Entering starts the fault, and leaving mends it.
Fault = Callable[[], AbstractContextManager[None]]


@dataclass
class Site:
    """Where one store's run takes place."""

    folder: Path
    network: Network
    chance: random.Random
    cleanup: ExitStack


class Store:
    # Processes on one host share a clock, so only stores on a network face clocks that differ.
    networked = True

    def __init__(self, site: Site) -> None:
        self.site = site
        self.links: list[Link] = []
        # One for each gateway.
        self.urls: list[str] = []
        self.faults: dict[str, Fault] = {
            "connections cut": lambda: self._trouble(Trouble(cut=True)),
            "connections slow": lambda: self._trouble(Trouble(request_delay=0.2, reply_delay=0.2)),
            "requests late": lambda: self._trouble(Trouble(request_delay=math.inf)),
            "replies lost": lambda: self._trouble(Trouble(reply_delay=math.inf), then_cut=True),
        }

    def settle(self) -> None:
        """Waits until the store has recovered from a fault."""

    @contextmanager
    def _trouble(self, trouble: Trouble, then_cut: bool = False) -> Iterator[None]:
        chance = self.site.chance
        with ExitStack() as troubled:
            for link in chance.sample(self.links, chance.randint(1, len(self.links))):
                troubled.enter_context(link.troubled(trouble, then_cut))
            yield


class Sqlite(Store):
    networked = False

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._file = site.folder / "records.db"
        self.urls = [f"sqlite:{self._file}"] * GATEWAYS
        self.faults = {"store frozen": self._locked}

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with closing(sqlite3.connect(self._file, timeout=60, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            yield


class OneServer(Store):
    """Each gateway has a link of its own, so some can be cut off while the others go on."""

    def __init__(self, site: Site, server: Stoppable, port: int, url: str) -> None:
        super().__init__(site)
        self.links = [Link(site.network, port) for _ in range(GATEWAYS)]
        self.urls = [url.replace(f":{port}", f":{link.port}") for link in self.links]
        self.faults |= {"store killed": lambda: killed(server),
                        "store frozen": lambda: frozen(server)}


def redis(site: Site, settings: tuple[str, ...] = DURABLE) -> Store:
    server = Redis(site.folder, site.network)
    server.launch(*settings)
    site.cleanup.callback(server.stop)
    return OneServer(site, server, server.port, f"redis://{HOST}:{server.port}")


def postgres(site: Site) -> Store:
    server = site.cleanup.enter_context(PostgresServer())
    return OneServer(site, server, server.port, server.url)


def mysql(site: Site) -> Store:
    server = site.cleanup.enter_context(MariadbServer())
    return OneServer(site, server, server.port, server.url)


def broken(site: Site) -> Store:
    """A Redis that now and then looks for a key in the wrong place."""
    def misplace(data: bytes) -> bytes:
        wrong = chance.random() < 0.05
        return data.replace(b"repeat_submit::", b"repeat_submit;;") if wrong else data

    chance = random.Random(site.chance.random())
    store = redis(site)
    for link in store.links:
        link.tamper = misplace
    return store
