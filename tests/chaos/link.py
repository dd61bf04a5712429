"""A TCP proxy in front of a store, which cuts, delays and holds back what passes."""
import asyncio
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

from network import HOST, Network
from waiting import free_port

# Tells a gateway from the sentinels and replicas that reach a Redis by the same link.
GATEWAY_GREETING = b"*1\r\n$4\r\nINFO\r\n"


@dataclass(frozen=True)
class Trouble:
    cut: bool = False
    # With math.inf, bytes arrive when the trouble ends, even if their sender has hung up since.
    request_delay: float = 0
    reply_delay: float = 0
    # Whether it hits the gateways' connections, or all the others.
    hits_gateways: bool = True


class End(asyncio.Protocol):
    """One socket of a proxied connection. What it receives goes to the other."""

    def __init__(self, link: "Link", other: "End | None" = None) -> None:
        self._link = link
        self._is_client = other is None
        self._other: End = other or End(link, self)
        self._transport: asyncio.Transport | None = None
        self._held: list[bytes] = []
        self._ended = False
        self.from_gateway: bool | None = None if link.shared else True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._link.ends.add(self)
        if self._is_client:
            self._link.network.spawn(self._connect())
        else:
            self._other.advance()

    async def _connect(self) -> None:
        try:
            await self._link.network.loop.create_connection(
                lambda: self._other, HOST, self._link.target)
        except OSError:
            self.abort()

    def data_received(self, data: bytes) -> None:
        if self.from_gateway is None:
            self.from_gateway = self._other.from_gateway = data == GATEWAY_GREETING
        self._held.append(self._link.tamper(data) if self._is_client else data)
        if len(self._held) == 1:
            self.advance()

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended = True
        self.advance()

    def advance(self) -> None:
        """Does with the held bytes what the link's trouble calls for."""
        trouble = self._link.trouble
        if not trouble or trouble.hits_gateways != self.from_gateway:
            return self._deliver()
        delay = trouble.request_delay if self._is_client else trouble.reply_delay
        if trouble.cut:
            self.abort()
        elif delay == 0:
            self._deliver()
        elif delay < math.inf:
            self._link.network.loop.call_later(delay, self._deliver)

    def abort(self) -> None:
        for end in (self, self._other):
            self._link.ends.discard(end)
            if end._transport:
                end._transport.abort()

    def _deliver(self) -> None:
        target = self._other._transport
        if target is None:
            return
        if self._held and not target.is_closing():
            target.write(b"".join(self._held))
        self._held.clear()
        if self._ended:
            target.close()
            self._link.ends.discard(self)


class Link:
    def __init__(self, network: Network, target: int, shared: bool = False) -> None:
        """A shared link carries other traffic besides the gateways'."""
        self.network, self.target, self.shared = network, target, shared
        self.port: int = free_port()
        self.ends: set[End] = set()
        self.trouble: Trouble | None = None
        self.tamper: Callable[[bytes], bytes] = lambda data: data
        network.listen(lambda: End(self), self.port)

    @contextmanager
    def troubled(self, trouble: Trouble, then_cut: bool = False) -> Iterator[None]:
        self._set(trouble)
        yield
        if then_cut:
            self._set(Trouble(cut=True, hits_gateways=trouble.hits_gateways))
        self._set(None)

    def _set(self, trouble: Trouble | None) -> None:
        def apply() -> None:
            self.trouble = trouble
            for end in list(self.ends):
                end.advance()
        self.network.call(apply)
