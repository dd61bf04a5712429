"""One store's run: gateways under load, one fault after another, then every key once more."""
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack

from grpc_traffic import GrpcService, start_grpc_clients
from history import History, Verdict, check
from network import HOST
from programs import Gateway, frozen, killed
from rollout import rollout
from stores import Fault, Site, Store
from traffic import LEASE_SECONDS, Service, Workload, start_clients
from waiting import wait_for

MINUTES_AHEAD = (0, 7, -4)
# Both sides of the store's time-out and of the lease.
FAULT_SECONDS = (0.2, 0.7, 1.7, LEASE_SECONDS * 1.5)
# How long keys may stay without a final answer while nothing else is served.
STUCK_SECONDS = 30


class Trial:
    def __init__(self, site: Site, store: Store, over_grpc: bool) -> None:
        self.site, self.store = site, store
        self.history = History()
        self.faults_made: Counter[str] = Counter()
        # Of their own, so that the seed alone decides the faults.
        upstream_chance = random.Random(site.chance.random())
        self._workload = Workload(self.history, random.Random(site.chance.random()))
        service: Service | GrpcService
        if over_grpc:
            service = GrpcService(site.network, self.history, upstream_chance)
            site.cleanup.callback(service.stop)
        else:
            service = Service(site.network, self.history, upstream_chance)
        self._start_clients = start_grpc_clients if over_grpc else start_clients
        upstream = f"{service.scheme}://{HOST}:{service.port}"
        store.settle()
        self.gateways: list[Gateway] = []
        for url, ahead in zip(store.urls, MINUTES_AHEAD):
            self.gateways.append(Gateway(site.folder, url, upstream, ahead * store.networked))
            site.cleanup.callback(self.gateways[-1].stop)
        self._other_faults: dict[str, Fault] = {
            "gateway killed": lambda: killed(site.chance.choice(self.gateways)),
            "gateway frozen": lambda: frozen(site.chance.choice(self.gateways)),
            "upstream overloaded": service.overload,
            "upstream restarted": service.restart,
        }
        self._rollouts: dict[str, Fault] = {
            "rollout by reload": lambda: self._rollout(Gateway.reload),
            "rollout by restart": lambda: self._rollout(Gateway.restart),
        }

    def fault_names(self) -> list[str]:
        return list(self._faults())

    def run(self, requests: int, faults: int, names: list[str]) -> None:
        self._start_traffic()
        deck = self._shuffled_forever(names)
        while (made := self.faults_made.total()) < faults:
            self._serve_until(requests * (made + 1) // (faults + 1))
            self._strike(next(deck), names)
        self._serve_until(requests)
        self._ask_for_every_key()

    def run_one(self, name: str) -> None:
        """One fault alone, at its longest."""
        self._start_traffic()
        self._serve_until(2000)
        self._suffer([name], max(FAULT_SECONDS))
        self._serve_until(0)
        self._ask_for_every_key()

    def verdict(self) -> tuple[History, Verdict]:
        history = self.site.network.call(
            lambda: History(self.history.runs.copy(), self.history.answers.copy(),
                            "store full" in self.faults_made))
        return history, check(history)

    def _start_traffic(self) -> None:
        ports = [each.port for each in self.gateways]
        self._start_clients(self.site.network, self._workload, ports)

    def _faults(self) -> dict[str, Fault]:
        return self._other_faults | self._rollouts | self.store.faults

    def _rollout(self, apply: Callable[[Gateway], None]) -> AbstractContextManager[None]:
        return rollout(self.gateways, apply, self.site.chance, lambda: self._serve_until(0))

    def _shuffled_forever(self, names: list[str]) -> Iterator[str]:
        while True:
            yield from self.site.chance.sample(names, len(names))

    def _serve_until(self, requests: int) -> None:
        """Each fault meets a system that is at work."""
        enough = self._workload.served + 200
        wait_for(lambda: self._workload.served >= enough, "service to resume", 120)
        wait_for(lambda: len(self.history.answers) >= requests, "requests", 3600)

    def _strike(self, name: str, allowed: list[str]) -> None:
        chance = self.site.chance
        names = [name]
        companions = [other for other in self._other_faults if other in allowed]
        if name in self.store.faults and companions and chance.random() < 0.3:
            names.append(chance.choice(companions))
        self._suffer(names, chance.choice(FAULT_SECONDS))

    def _suffer(self, names: list[str], seconds: float) -> None:
        with ExitStack() as faults:
            for each in names:
                faults.enter_context(self._faults()[each]())
            time.sleep(seconds)
        self.faults_made.update(names)
        self.store.settle()

    def _ask_for_every_key(self) -> None:
        workload, network = self._workload, self.site.network
        network.call(workload.close)
        served, served_at = workload.served, time.monotonic()
        while not network.call(workload.finished) and time.monotonic() < served_at + STUCK_SECONDS:
            time.sleep(0.1)
            if workload.served > served:
                served, served_at = workload.served, time.monotonic()
