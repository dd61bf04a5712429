"""One measured load, and the check that the upstream ran as often as it should."""
import http.client
import json
import secrets
import socket
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass

from servers import HERE, Counter, Server, scratch_folder
from waiting import wait_for

# How many different keys each workload uses.
WORKLOADS = {"first": 10**15, "replay": 200, "storm": 1}


@dataclass(frozen=True)
class Case:
    workload: str
    connections: int
    body_size: int


@dataclass
class Figures:
    per_second: float
    p50_ms: float
    p99_ms: float
    cpu_us: float


def request_template(path_prefix: str, body_size: int) -> bytes:
    item = {"sku": "tea-green-250g", "quantity": 2}
    order = {"customer": "ada", "items": [item] * max(1, body_size // 45), "note": ""}
    order["note"] = "n" * (body_size - len(json.dumps(order)))
    body = json.dumps(order)
    path = path_prefix + ("/small" if body_size <= 1000 else "/large")
    return (f"POST {path} HTTP/1.1\r\nHost: shop.example\r\nContent-Type: application/json\r\n"
            f"Authorization: Bearer {'t' * 36}\r\nIdempotency-Key: KEY\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}").encode()


def submit(port: int, template: bytes, keys: Iterable[str]) -> None:
    """Sends each key until it has its answer."""
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for key in keys:
            for _ in range(500):
                connection.sendall(template.replace(b"KEY", key.encode(), 1))
                answer = http.client.HTTPResponse(connection)
                answer.begin()
                answer.read()
                if answer.status == 201:
                    break
                time.sleep(0.01)
            else:
                raise SystemExit(f"key {key} only ever got {answer.status}")


def measure(contender: Server, upstream: Server, case: Case, seconds: int,
            path_prefix: str = "", guards: bool = True) -> Figures:
    template, keys = request_template(path_prefix, case.body_size), WORKLOADS[case.workload]
    prefix = secrets.token_hex(8) + "-"
    counter = Counter(upstream)
    # Requests that the last load dropped may still be on their way.
    wait_for(lambda: counter.is_still(0.1), "the upstream to be idle")
    if case.workload == "replay":
        submit(contender.port, template, (f"{prefix}{number}" for number in range(keys)))
    cpu_before = contender.cpu_seconds()
    with scratch_folder() as folder:
        (folder / "request").write_bytes(template)
        output = subprocess.check_output(
            ["wrk", "-t1", f"-c{case.connections}", f"-d{seconds}s", "--timeout", "30s",
             "-s", str(HERE / "requests.lua"), f"http://127.0.0.1:{contender.port}/", "--",
             str(folder / "request"), prefix, str(keys)])
    cpu = contender.cpu_seconds() - cpu_before
    report = json.loads(output.splitlines()[-1])
    if report["broken"] or (report["refused"] and case.workload != "storm"):
        raise SystemExit(f"{case}: some requests failed: {report}")

    expected = keys
    if case.workload == "first" and guards:
        # wrk makes key 0 without sending it, and drops the requests that are under way at its end.
        expected = report["issued"]
        doubtful = [0, *range(max(1, expected - 5 * case.connections), expected)]
        submit(contender.port, template, (f"{prefix}{number}" for number in doubtful))
    ran = counter.take()
    if ran != expected if guards else ran < report["answered"]:
        raise SystemExit(f"{case}: the upstream ran {ran} times; expected {expected}; {report}")
    return Figures(report["answered"] / report["us"] * 1e6, report["p50_us"] / 1e3,
                   report["p99_us"] / 1e3, cpu / report["answered"] * 1e6)
