"""What the gateway holds in memory and on disk under loads that should not make it grow."""
import contextlib
import http.client
import socket
import statistics
import threading
import time
from pathlib import Path

import hpack
from hyperframe.frame import DataFrame, HeadersFrame, SettingsFrame

import servers
from load import request_template, submit

PIECE = bytes(1_000_000)
TRANSFER_PIECES = 2000


def echo_sizes(listener: socket.socket) -> None:
    """An upstream that reads one upload, and answers with as many bytes as it read."""
    connection, _ = listener.accept()
    with connection, connection.makefile("rb") as reader:
        reader.readline()
        pieces = int(http.client.parse_headers(reader)["Content-Length"]) // len(PIECE)
        size = sum(len(reader.read(len(PIECE))) for _ in range(pieces))
        connection.sendall(f"HTTP/1.1 200 OK\r\nContent-Length: {size}\r\n\r\n".encode())
        for _ in range(pieces):
            connection.sendall(PIECE)


def large_transfer() -> str:
    size = TRANSFER_PIECES * len(PIECE)
    with (socket.create_server(("127.0.0.1", 0)) as listener,
          servers.store_url("sqlite") as store,
          servers.gateway(listener.getsockname()[1], store) as gateway):
        threading.Thread(target=echo_sizes, args=(listener,), daemon=True).start()
        client = http.client.HTTPConnection("127.0.0.1", gateway.port)
        client.request("PUT", "/file", [PIECE] * TRANSFER_PIECES, {"Content-Length": str(size)})
        answer = client.getresponse()
        received = sum(map(len, iter(lambda: answer.read(len(PIECE)), b"")))
        if received != size:
            raise SystemExit(f"sent {size} bytes and got {received} back")
        return f"2 GB up, then 2 GB down: {gateway.megabytes('VmHWM'):.0f} MB at the peak"


def crowd(count: int, greeting: bytes) -> str:
    """Opens connections that send the greeting and stall, then times requests beside them."""
    template = request_template("", 100)
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        upstream = start(servers.nginx("upstream.conf", servers.SHARED_CORE))
        gateway = start(servers.gateway(upstream.port, start(servers.store_url("sqlite"))))
        for _ in range(count):
            start(socket.create_connection(("127.0.0.1", gateway.port))).sendall(greeting)
        times = []
        for number in range(1000):
            began = time.perf_counter()
            submit(gateway.port, template, [str(number)])
            times.append((time.perf_counter() - began) * 1e3)
        size = gateway.megabytes()
    return f"{size:.0f} MB; other requests take {statistics.median(times):.1f} ms at the median"


def http2_request() -> bytes:
    head = hpack.Encoder().encode([
        (":method", "POST"), (":scheme", "http"), (":path", "/small"), (":authority", "shop"),
        ("authorization", f"Bearer {'t' * 36}"), ("idempotency-key", "KEY")])
    frames = [SettingsFrame(), SettingsFrame(flags=["ACK"]),
              HeadersFrame(1, head, flags=["END_HEADERS"]),
              DataFrame(1, bytes(100), flags=["END_STREAM"])]
    return b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"".join(one.serialize() for one in frames)


def report_memory() -> None:
    request = request_template("", 100)
    print(large_transfer())
    print("10,000 idle connections, each after one request:", crowd(10_000, request))
    print("The same in HTTP/2:", crowd(10_000, http2_request()))
    print("1,000 clients stalled in their header:", crowd(1000, request[:40]))
    print("1,000 clients stalled in their body:", crowd(1000, request[:-10]))


def soak(minutes: int) -> None:
    """New keys with a 2 s window, from eight clients that each pause between requests."""
    template = request_template("", 100)
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        upstream = start(servers.nginx("upstream.conf", servers.SHARED_CORE))
        store = start(servers.store_url("sqlite"))
        gateway = start(servers.gateway(upstream.port, store, window="2s"))
        counter, enough = servers.Counter(upstream), threading.Event()

        def client() -> None:
            while not enough.wait(0.05):
                submit(gateway.port, template,
                       (f"{threading.get_ident()}-{time.time_ns()}" for _ in range(10)))

        for thread in [threading.Thread(target=client) for _ in range(8)]:
            thread.start()
            stack.callback(thread.join)
        stack.callback(enough.set)
        print("| minute | requests | resident MB | files MB |\n|--:|--:|--:|--:|")
        for minute in range(1, minutes + 1):
            time.sleep(60)
            files = Path(store.removeprefix("sqlite:")).parent.iterdir()
            print(f"| {minute} | {counter.take():,} | {gateway.megabytes():.1f} | "
                  f"{sum(file.stat().st_size for file in files) / 1e6:.1f} |", flush=True)
