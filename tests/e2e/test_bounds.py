"""What a client or a reload leaves behind is bounded, in time and in memory."""
import gzip
import resource
import socket
import struct
import threading

import pytest

from test_overload import request
from upstream import answer
from waiting import at_once, wait_for

GZIP = "Content-Type: application/json\r\nContent-Encoding: gzip\r\n"
# 4 KB on the wire, and two million numbers to parse.
COSTLY = gzip.compress(b"[" + b"0," * 2_000_000 + b"0]")
LARGE = '"%s"' % ("x" * 40_000)


def reset(client):
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


@pytest.mark.parametrize("leave", [reset, lambda client: client.close()], ids=["reset", "close"])
def test_the_bodies_of_clients_that_have_left_are_not_parsed(rig, leave):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"threads": 1}, decode_body=True, timeout="10m")
    clients = [gateway.wire().send(request(number, GZIP, COSTLY)) for number in range(400)]
    assert gateway.post("small").outcome == "executed"
    for client in clients:
        leave(client)
    assert gateway.post("large", LARGE).outcome == "executed"
    wait_for(lambda: gateway.log.count("outcome=overloaded") >= 200, "most to be skipped")
    assert upstream.runs < 200


def test_a_client_that_closes_only_its_side_still_gets_its_answer(rig):
    upstream = rig.upstream()
    with rig.gateway(upstream).wire().send(request("k", body=LARGE.encode())) as client:
        client.socket.shutdown(socket.SHUT_WR)
        assert client.read_answer().verdict == (201, "executed") and upstream.runs == 1


def test_a_body_waits_for_the_parsers_no_longer_than_the_routes_timeout(rig):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"threads": 1}, decode_body=True, timeout="200ms")
    clients = [gateway.wire().send(request(number, GZIP, COSTLY)) for number in range(100)]
    refused = [each for each in (client.read_answer() for client in clients) if each.status == 503]
    assert {each.json()["reason"] for each in refused} == {"too many large bodies wait to be read"}
    assert upstream.runs <= 100 - len(refused)
    for client in clients:
        client.close()


def test_calls_that_outlive_their_clients_count_against_the_memory_limit(rig):
    may_end = threading.Event()
    upstream = rig.upstream(default=answer(after=may_end))
    limits = {"buffered": "1MiB", "upstream_connections": 1}
    gateway = rig.gateway(upstream, {"limits": limits}, admin=True, timeout="1m")
    clients = [gateway.wire().send(request(number)) for number in range(200)]
    wait_for(lambda: gateway.admin("GET", "/v1/status").json()["claims_running"] == 200, "claims")
    for client in clients:
        reset(client)
    refused = gateway.post_until("overloaded", "0", user=None)
    assert refused.json()["reason"] == "limits.buffered"
    may_end.set()
    upstream.wait_for_runs(200)
    assert gateway.post_until("executed", "after").status == 201 and upstream.runs == 201


STREAMS = {
    "tunnel": (b"Connection: Upgrade\r\nUpgrade: websocket\r\n",
               b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"),
    "download": (b"", b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n"),
}


@pytest.mark.parametrize("kind", STREAMS)
def test_a_long_stream_does_not_keep_a_replaced_config_alive(rig, kind):
    """A config's idle upstream connections close when it goes."""
    headers, head = STREAMS[kind]
    may_end = threading.Event()

    def stream(peer, request, run):
        peer.send(head + b"on")
        may_end.wait(60)
        peer.send(b"ce")
        peer.hang_up()
    upstream = rig.upstream(stream)
    config = {"threads": 1, "access_log": True, "limits": {"upstream_idle_timeout": "1h"}}
    gateway = rig.gateway(upstream, config, name="former")
    with gateway.wire().send(b"POST /orders HTTP/1.1\r\nHost: x\r\n%s\r\n" % headers) as client:
        client.read_head()
        assert client.reader.read(2) == b"on"
        gateway.send("GET", "/")
        for _ in range(2):
            gateway.reload(routes=[{"match": "POST /other", "mode": "replay"}])
        wait_for(lambda: upstream.closed == 1, "the old config to go")
        may_end.set()
        assert client.reader.read(2) == b"ce"
    wait_for(lambda: any("path=/orders" in line and "route=former" in line
                         for line in gateway.log.splitlines()), "the stream's line in the log")


def capped(limit, mebibytes):
    return {"preexec_fn": lambda: resource.setrlimit(limit, (mebibytes << 20,) * 2)}


@pytest.mark.release_only
@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["-v", "-d"])
def test_many_threads_fit_under_a_ulimit(rig, limit):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"threads": 32}, spawn_options=capped(limit, 1024))
    body = '["%s"]' % ("x" * (14 << 20))
    outcomes = at_once(8, lambda number: gateway.post(str(number), body).outcome)
    assert {"executed"} <= set(outcomes) <= {"executed", "overloaded"}
    assert upstream.runs == outcomes.count("executed")
    assert "lowered the number of threads" in gateway.log


@pytest.mark.release_only
def test_a_body_that_does_not_fit_in_memory_is_refused(rig):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"threads": 1}, decode_body=True, max_body="1GiB",
                          spawn_options=capped(resource.RLIMIT_AS, 768))
    body = gzip.compress(bytes(10 << 20)) * 90
    refused = gateway.post("k", body, headers={"Content-Encoding": "gzip"})
    assert (refused.status, refused.json()["reason"]) == (503, "out of memory")
    assert gateway.post("k").outcome == "executed" and upstream.runs == 1
