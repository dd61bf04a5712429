"""The upstream and the clients of traffic.py, as grpcio's own server and channels."""
import asyncio
import json
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from history import NO_ANSWER, WITH_RESULT, Answer, History, Run
from network import HOST, Network
from traffic import (BACK_OFF_SECONDS, LEASE_SECONDS, PATHS, PATIENCE_SECONDS, RETRY_PAUSE_SECONDS,
                     Workload)
from waiting import free_port

CALLS_PER_GATEWAY = 32
# The share of calls whose deadline is so short that it may pass while the work runs.
IMPATIENT = 0.02
CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 200),
    ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": {
        "maxAttempts": 2, "initialBackoff": "0.05s", "maxBackoff": "1s", "backoffMultiplier": 2,
        "retryableStatusCodes": ["UNAVAILABLE"]}}]}))]

# The programs that this process starts do not use gRPC, so it need not prepare for their forks.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"


class GrpcService:
    """Now and then it declines, is slow, or takes longer than the lease."""

    scheme = "h2c"

    def __init__(self, network: Network, history: History, chance: random.Random) -> None:
        self.port: int = free_port()
        self._network, self._runs, self._chance = network, history.runs, chance
        self._overloaded = False
        network.run(self._listen())

    async def _listen(self) -> None:
        self._server = grpc.aio.server(handlers=[self])
        self._server.add_insecure_port(f"{HOST}:{self.port}")
        await self._server.start()

    def service(self, _: object) -> Any:
        return grpc.unary_unary_rpc_method_handler(self._work)

    async def _work(self, _: bytes, context: Any) -> bytes:
        draw = self._chance.random()
        if draw > 0.98:
            await context.abort(grpc.StatusCode.ABORTED, "declined")
        if self._overloaded and draw > 0.9:
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "overloaded")
        operation = int(dict(context.invocation_metadata())["x-operation"])
        reply = b"%d%b" % (operation, b" " * 2000 * (operation % 10 == 0))
        # The trailer is a part of the result, so the checker notices a replay that loses it.
        run = str(len(self._runs))
        context.set_trailing_metadata([("run", run)])
        self._runs.append(Run(operation, reply + b"," + run.encode()))
        if self._overloaded:
            await asyncio.sleep(draw)
        elif draw < 0.01:
            await asyncio.sleep(LEASE_SECONDS * 1.25 if draw < 0.0005 else draw * 10)
        return reply

    @contextmanager
    def overload(self) -> Iterator[None]:
        self._overloaded = True
        yield
        self._overloaded = False

    @contextmanager
    def restart(self) -> Iterator[None]:
        """The calls under way are cancelled."""
        self.stop()
        yield
        self._network.run(self._listen())

    def stop(self) -> None:
        self._network.run(self._server.stop(None))


async def _ask(channel: Any, operation: int) -> Answer:
    key, caller = divmod(operation, 2)
    call = channel.unary_unary(PATHS[key % len(PATHS)].decode())(
        b"%d" % key, timeout=0.02 if random.random() < IMPATIENT else PATIENCE_SECONDS,
        metadata=[("authorization", f"Bearer caller-{caller}"), ("idempotency-key", f"key-{key}"),
                  ("x-operation", str(operation))])
    status = await call.code()
    metadata = dict([*(await call.initial_metadata() or ()),
                     *(await call.trailing_metadata() or ())])
    outcome = metadata.get("onceguard-outcome", NO_ANSWER)
    if outcome not in WITH_RESULT:
        return Answer(operation, outcome)
    if status != grpc.StatusCode.OK:
        return Answer(operation, "declined" if status == grpc.StatusCode.ABORTED else NO_ANSWER)
    return Answer(operation, outcome, await call + b"," + metadata.get("run", "").encode())


async def _keep_calling(workload: Workload, channel: Any) -> None:
    while True:
        operation = workload.next()
        if operation is None:
            await asyncio.sleep(RETRY_PAUSE_SECONDS)
            continue
        answer = await _ask(channel, operation)
        workload.record(answer)
        await asyncio.sleep(RETRY_PAUSE_SECONDS if answer.outcome == NO_ANSWER
                            else BACK_OFF_SECONDS.get(answer.outcome, 0))


async def _share_a_channel(workload: Workload, port: int) -> None:
    async with grpc.aio.insecure_channel(f"{HOST}:{port}", CHANNEL_OPTIONS) as channel:
        await asyncio.gather(*(_keep_calling(workload, channel) for _ in range(CALLS_PER_GATEWAY)))


def start_grpc_clients(network: Network, workload: Workload, ports: list[int]) -> None:
    def start() -> None:
        for port in ports:
            network.spawn(_share_a_channel(workload, port))
    network.call(start)
