"""A real gRPC server for orders.proto, and a client of it."""
import functools
import json
import runpy
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import grpc
from google.protobuf import json_format

from waiting import free_port

RETRYING = {"methodConfig": [{"name": [{"service": "shop.Orders"}], "retryPolicy": {
    "maxAttempts": 5, "initialBackoff": "0.05s", "maxBackoff": "1s", "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"]}}]}


@functools.cache
def compiled():
    """The classes Order and Receipt, and the bytes of the descriptor set."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["protoc", "--include_imports", f"--descriptor_set_out={folder}/orders.pb",
                        f"--python_out={folder}", "orders.proto"],
                       cwd=Path(__file__).parent, check=True)
        return SimpleNamespace(**runpy.run_path(f"{folder}/orders_pb2.py"),
                               descriptors=Path(folder, "orders.pb").read_bytes())


def order(**fields):
    return json_format.ParseDict(fields, compiled().Order()).SerializeToString()


def receipt(**fields):
    return compiled().Receipt(**fields).SerializeToString()


def fail(status, text="no"):
    return lambda context: context.abort(grpc.StatusCode[status], text)


class Shop:
    """Call N runs steps[N - 1](context), which may return the reply. Messages stay bytes."""

    def __init__(self, *steps, **options):
        self.steps, self.calls, self.port = steps, [], free_port()
        self.url = f"h2c://127.0.0.1:{self.port}"
        self.server = grpc.server(ThreadPoolExecutor(16), **options)
        self.server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("shop.Orders", {
            "Create": grpc.unary_unary_rpc_method_handler(self._create),
            "Track": grpc.unary_stream_rpc_method_handler(self._track),
            "Chat": grpc.stream_stream_rpc_method_handler(lambda messages, _: messages)})])
        self.server.add_insecure_port(f"127.0.0.1:{self.port}")
        self.server.start()

    @property
    def runs(self):
        return len(self.calls)

    def _create(self, _, context):
        self.calls.append(dict(context.invocation_metadata()))
        run = self.runs
        context.set_trailing_metadata([("receipt", f"r{run}"), ("seal-bin", b"\0\xff")])
        reply = self.steps[run - 1](context) if run <= len(self.steps) else None
        return reply if isinstance(reply, bytes) else receipt(run=run)

    def _track(self, message, context):
        yield b""
        yield self._create(message, context)


@dataclass
class Reply:
    status: str
    message: bytes | None
    metadata: dict
    text: str | None

    @property
    def verdict(self):
        return self.status, self.metadata.get("onceguard-outcome")


class Caller:
    def __init__(self, port, retries=False):
        config = [("grpc.service_config", json.dumps(RETRYING))] * retries
        self.channel = grpc.insecure_channel(f"127.0.0.1:{port}", [
            ("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1), *config])

    def create(self, key="k", message=b"\x12\x01a", user="ada", timeout=30, **options):
        metadata = [("authorization", f"Bearer {user}")] + [("idempotency-key", key)] * bool(key)
        try:
            reply, call = self.channel.unary_unary("/shop.Orders/Create").with_call(
                message, timeout, metadata, **options)
        except grpc.RpcError as error:
            reply, call = None, error
        received = dict(call.initial_metadata() or ()) | dict(call.trailing_metadata() or ())
        return Reply(call.code().name, reply, received, call.details())
