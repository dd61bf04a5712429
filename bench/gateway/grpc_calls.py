"""A grpcio service and its client. As a program, it serves on the port that it is given."""
import itertools
import secrets
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

# Field 1 of a protobuf message, with 98 bytes.
ORDER = b"\x0a\x62" + b"n" * 98


def serve(port: int) -> None:
    runs = itertools.count(1)

    def create(_order: bytes, _context: object) -> bytes:
        return b"\x0a\x0b" + b"%011d" % next(runs)
    server = grpc.server(ThreadPoolExecutor(1))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(
        "shop.Orders", {"Create": grpc.unary_unary_rpc_method_handler(create)})])
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


def call(port: int, count: int, at_once: int) -> None:
    """Makes new calls on one connection, and checks that each ran exactly once."""
    prefix, room = secrets.token_hex(8), threading.Semaphore(at_once)
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        create, calls = channel.unary_unary("/shop.Orders/Create"), []
        for number in range(count):
            room.acquire()
            calls.append(create.future(ORDER, timeout=30, metadata=[
                ("authorization", f"Bearer {'t' * 36}"),
                ("idempotency-key", f"{prefix}{number:09}")]))
            calls[-1].add_done_callback(lambda _: room.release())
        runs = sorted(int(one.result()[2:]) for one in calls)
    if runs != list(range(runs[0], runs[0] + count)):
        raise SystemExit("some gRPC calls did not run exactly once")


if __name__ == "__main__":
    serve(int(sys.argv[1]))
