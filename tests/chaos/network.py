"""The one event loop that carries clients, upstream and links, and the HTTP that they share.

Faults are made on the main thread, where they may block.
"""
import asyncio
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

HOST = "127.0.0.1"
Result = TypeVar("Result")


class Network:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._tasks: set[asyncio.Task[None]] = set()
        self._servers: list[asyncio.Server] = []
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()

    def call(self, function: Callable[[], Result]) -> Result:
        """Runs the function on the loop and waits for it."""
        async def run() -> Result:
            return function()
        return self.run(run())

    def run(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def listen(self, accept: Callable[[], asyncio.Protocol], port: int) -> asyncio.Server:
        serving = self.loop.create_server(accept, HOST, port, backlog=1024)
        self._servers.append(self.run(serving))
        return self._servers[-1]

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Call it on the loop, which by itself would not keep the task alive."""
        task = self.loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def close(self) -> None:
        async def end() -> None:
            for server in self._servers:
                server.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
        self.run(end())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()


def header(head: bytes, name: bytes) -> bytes:
    """Takes a head in lower case, and the name with its colon."""
    return head.partition(b"\r\n" + name)[2].partition(b"\r\n")[0].strip()


class HttpPeer(asyncio.Protocol):
    """Reads one message at a time, framed by Content-Length."""

    transport: asyncio.Transport
    _input = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._input += data
        head, whole, body = self._input.partition(b"\r\n\r\n")
        head = head.lower()
        if whole and len(body) >= int(header(head, b"content-length:") or 0):
            self._input = b""
            self.on_message(head, body)

    def on_message(self, head: bytes, body: bytes) -> None:
        raise NotImplementedError
