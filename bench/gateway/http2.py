"""CPU per request with HTTP/2 on both sides: guarded routes beside HAProxy with no guard."""
import contextlib
import secrets
import statistics
import subprocess
import sys
from collections.abc import Callable

import grpc_calls
import servers
from load import order_of
from servers import HERE, SHARED_CORE, Counter, Server
from waiting import free_port

HAPROXY = "HAProxy, unguarded"
STREAMS = 100
ROUTES = [{"match": "POST /notes", "mode": "debounce", "on_duplicate": "replay"},
          {"match": "POST /orders", "mode": "replay", "key": "query:n"},
          {"match": "POST /shop.Orders/Create", "mode": "replay"}]
# Sends that many new requests to a port.
Load = Callable[[int, int], None]


def posts(counter: Counter, path: str, body: str, content_type: str) -> Load:
    def send(port: int, count: int) -> None:
        prefix = f"http://127.0.0.1:{port}{path}?n={secrets.token_hex(8)}"
        with servers.scratch_folder() as folder:
            (folder / "uris").write_text("".join(f"{prefix}{n:09}\n" for n in range(count)))
            (folder / "body").write_text(body)
            output = subprocess.check_output(
                ["h2load", f"-n{count}", "-c1", f"-m{STREAMS}", "-d", str(folder / "body"),
                 "-i", str(folder / "uris"), "-H", f"authorization: Bearer {'t' * 36}",
                 "-H", f"content-type: {content_type}"], text=True)
        if f"{count} 2xx" not in output or counter.take() != count:
            raise SystemExit(f"some requests did not run exactly once:\n{output}")
    return send


def cpu_per_request(contender: Server, load: Load, count: int) -> float:
    before = contender.cpu_seconds()
    load(contender.port, count)
    return (contender.cpu_seconds() - before) / count * 1e6


def race(upstream: Server, load: Load, count: int, stores: list[str],
         rounds: int) -> dict[str, float]:
    """Medians of alternating rounds, after one that warms each contender up."""
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        field = {HAPROXY: start(servers.haproxy(upstream.port, "haproxy_http2.cfg"))}
        for store in stores:
            field[f"onceguard, {store}"] = start(servers.gateway(
                upstream.port, start(servers.store_url(store)),
                upstream=f"h2c://127.0.0.1:{upstream.port}", routes=ROUTES))
        samples = [[cpu_per_request(one, load, count) for one in field.values()]
                   for _ in range(rounds + 1)]
    return {name: statistics.median(column) for name, column in zip(field, zip(*samples[1:]))}


def report(stores: list[str], rounds: int) -> None:
    count_port, grpc_port = free_port(), free_port()
    with servers.nginx("upstream_http2.conf", SHARED_CORE, count_port=count_port) as nginx:
        counter = Counter(Server(nginx.process, count_port))
        loads = {"text": posts(counter, "/notes", "x" * 100, "text/plain"),
                 "JSON": posts(counter, "/orders", order_of(100, "A-1"), "application/json")}
        results = {name: race(nginx, load, 40_000, stores, rounds) for name, load in loads.items()}
    with servers.running([sys.executable, str(HERE / "grpc_calls.py"), str(grpc_port)], grpc_port,
                         SHARED_CORE) as service:
        results["gRPC"] = race(service, lambda port, count: grpc_calls.call(port, count, STREAMS),
                               3000, stores, rounds)
    print("| |", *(f"{load}: CPU µs | × HAProxy |" for load in results))
    print("|---|" + "--:|--:|" * len(results))
    for name in results["gRPC"]:
        cells = (f"{cpu[name]:.1f} | {cpu[HAPROXY] / cpu[name]:.2f}" for cpu in results.values())
        print(f"| {name} | {' | '.join(cells)} |")
