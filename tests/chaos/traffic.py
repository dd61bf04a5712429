"""The counting upstream, and clients that click twice, retry, and come back later."""
import asyncio
import random
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from history import NO_ANSWER, PASSING, WITH_RESULT, Answer, History, Run
from network import HOST, HttpPeer, Network, header
from waiting import free_port

LEASE_SECONDS = 2
ROUTES = [
    {"match": "POST /replay", "mode": "replay"},
    {"match": "POST /wait", "mode": "replay", "wait": "200ms"},
    {"match": "POST /business", "mode": "business", "key": "header:X-Operation", "window": "24h"},
]
PATHS = [b"/replay", b"/replay", b"/wait", b"/business"]
# A request with this header is neither declined nor delayed.
PROMPT_HEADER = b"x-prompt"
# In JSON, since an empty 503 could be a proxy's guess and would hold its key.
DECLINED = (b"HTTP/1.1 503 Busy\r\nContent-Type: application/json\r\nContent-Length: 16\r\n\r\n"
            b'{"error":"busy"}')

CONNECTIONS_PER_GATEWAY = 32
OVERLOAD_CONNECTIONS = 24
PATIENCE_SECONDS = 10
RETRY_PAUSE_SECONDS = 0.1
BACK_OFF_SECONDS = {"store_unavailable": 0.2, "in_flight": 0.01}
MAX_RETRIES_WAITING = 1000


def request_for(operation: int) -> bytes:
    """Two callers use each key, with the same content."""
    key, caller = divmod(operation, 2)
    body = b'{"order":%d}' % key
    return (b"POST %b HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer caller-%d\r\n"
            b"Idempotency-Key: key-%d\r\nX-Operation: %d\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%b"
            % (PATHS[key % len(PATHS)], caller, key, operation, len(body), body))


class Service:
    """The upstream as a whole: its port, and the connections that it has."""

    scheme = "http"

    def __init__(self, network: Network, history: History, chance: random.Random) -> None:
        self.port: int = free_port()
        self.connections: set[Upstream] = set()
        self.overloaded = False
        self._network, self._history, self._chance = network, history, chance
        self._listen()

    def _listen(self) -> None:
        self._server = self._network.listen(
            lambda: Upstream(self, self._history, self._chance), self.port)

    @contextmanager
    def overload(self) -> Iterator[None]:
        """Like nginx without free connections: slow, and it drops some requests unread."""
        self.overloaded = True
        yield
        self.overloaded = False

    @contextmanager
    def restart(self) -> Iterator[None]:
        """Idle connections close, and the work under way loses its answer."""
        def stop() -> None:
            self._server.close()
            for connection in list(self.connections):
                connection.transport.abort()
        self._network.call(stop)
        yield
        self._listen()


class Upstream(HttpPeer):
    """Now and then it declines, is slow, or takes longer than the lease."""

    def __init__(self, service: Service, history: History, chance: random.Random) -> None:
        self._service, self._runs, self._chance = service, history.runs, chance

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._service.connections.add(self)
        if self._service.overloaded and len(self._service.connections) > OVERLOAD_CONNECTIONS:
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._service.connections.discard(self)

    def on_message(self, head: bytes, body: bytes) -> None:
        draw = 0.5 if PROMPT_HEADER in head else self._chance.random()
        if draw > 0.98:
            return self._send(DECLINED)
        operation = int(header(head, b"x-operation:"))
        # Some answers are long enough for a full store to refuse them.
        padding = b" " * 2000 * (operation % 10 == 0)
        result = b'{"operation":%d,"run":%d%b}' % (operation, len(self._runs), padding)
        self._runs.append(Run(operation, result))
        answer = b"HTTP/1.1 201 Created\r\nContent-Length: %d\r\n\r\n%b" % (len(result), result)
        if self._service.overloaded:
            asyncio.get_running_loop().call_later(draw, self._send_and_close, answer)
            return
        if draw > 0.01:
            return self._send(answer)
        delay = LEASE_SECONDS * 1.25 if draw < 0.0005 else draw * 10
        asyncio.get_running_loop().call_later(delay, self._send, answer)

    def _send(self, answer: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(answer)

    def _send_and_close(self, answer: bytes) -> None:
        """Without warning, so the next request may already be on its way."""
        self._send(answer)
        self.transport.close()


class Workload:
    """Chooses what the clients ask for next. All clients share one."""

    def __init__(self, history: History, chance: random.Random) -> None:
        self._answers, self._chance = history.answers, chance
        self._operations = 0
        self._again: deque[int] = deque()
        self._closing = False
        self._under_way = 0
        self.served = 0

    def close(self) -> None:
        """From now on, asks once more for every operation, until each has a final answer."""
        self._closing = True
        self._again = deque(range(self._operations))

    def finished(self) -> bool:
        return self._closing and not self._again and self._under_way == 0

    def next(self) -> int | None:
        operation = self._choose()
        self._under_way += operation is not None
        return operation

    def _choose(self) -> int | None:
        draw = self._chance.random()
        if self._again and (self._closing or draw < 0.5):
            return self._again.popleft()
        if self._closing:
            return None
        if draw > 0.6 or self._operations < 8:
            self._operations += 1
            return self._operations - 1
        reach = 4 if draw > 0.35 else 1000 if draw > 0.1 else self._operations
        return self._operations - 1 - int(self._chance.random() * min(reach, self._operations))

    def record(self, answer: Answer) -> None:
        self._answers.append(answer)
        self._under_way -= 1
        self.served += answer.outcome in WITH_RESULT
        if answer.outcome in PASSING and (self._closing or len(self._again) < MAX_RETRIES_WAITING):
            self._again.append(answer.operation)


class Client(HttpPeer):
    """One connection to one gateway."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._loop = asyncio.get_running_loop()
        self._operation: int | None = None
        self._sent_at = 0.0

    def ask(self) -> None:
        if self.transport.is_closing():
            return
        self._operation = self._workload.next()
        if self._operation is None:
            self._loop.call_later(RETRY_PAUSE_SECONDS, self.ask)
        else:
            self._sent_at = time.monotonic()
            self.transport.write(request_for(self._operation))

    def on_message(self, head: bytes, body: bytes) -> None:
        outcome = sys.intern(header(head, b"onceguard-outcome:").decode())
        if outcome == "executed" and head.startswith(b"http/1.1 503"):
            outcome = "declined"
        self._record(outcome, body if outcome in WITH_RESULT else b"")
        if outcome in BACK_OFF_SECONDS:
            self._loop.call_later(BACK_OFF_SECONDS[outcome], self.ask)
        else:
            self.ask()

    def give_up_if_overdue(self) -> None:
        if self._operation is not None and time.monotonic() - self._sent_at > PATIENCE_SECONDS:
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._record(NO_ANSWER, b"")

    def _record(self, outcome: str, result: bytes) -> None:
        if self._operation is not None:
            self._workload.record(Answer(self._operation, outcome, result))
            self._operation = None


async def _keep_asking(workload: Workload, port: int) -> None:
    while True:
        try:
            _, client = await asyncio.get_running_loop().create_connection(
                lambda: Client(workload), HOST, port)
        except OSError:
            await asyncio.sleep(RETRY_PAUSE_SECONDS)
            continue
        client.ask()
        while not client.transport.is_closing():
            await asyncio.sleep(RETRY_PAUSE_SECONDS * 2)
            client.give_up_if_overdue()


def start_clients(network: Network, workload: Workload, ports: list[int]) -> None:
    def start() -> None:
        for port in ports * CONNECTIONS_PER_GATEWAY:
            network.spawn(_keep_asking(workload, port))
    network.call(start)
