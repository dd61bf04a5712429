"""Each limit of the gateway, just below and just above."""
import contextlib
import resource
import socket
import threading
import time

import pytest

from upstream import answer
from waiting import in_background, wait_for

GET = b"GET /page HTTP/1.1\r\nHost: shop\r\n\r\n"
ORDER = b"POST /orders HTTP/1.1\r\nHost: shop\r\nIdempotency-Key: k\r\n"


def limited(rig, upstream=None, route=None, **limits):
    return rig.gateway(upstream or rig.upstream(), {"limits": limits}, **route or {})


def head_of(size):
    start = b"GET / HTTP/1.1\r\nHost: shop\r\nCookie: "
    return start.ljust(size - 4, b"c") + b"\r\n\r\n"


@pytest.mark.parametrize("limits, size", [({}, 65536), ({"header_size": "2KiB"}, 2048)])
def test_header_size(rig, limits, size):
    gateway = limited(rig, **limits)
    with gateway.wire() as client:
        assert client.send(head_of(size)).read_answer().status == 201
        refusal = client.send(head_of(size + 1)).read_answer()
    assert refusal.status == 431 and "limits.header_size" in refusal.json()["reason"]


@pytest.mark.parametrize("endless", [b"1;", b"0\r\nX-Trailer: "], ids=["chunk-header", "trailer"])
def test_chunk_headers_and_trailers_are_bounded(rig, endless):
    with limited(rig, header_size="2KiB").wire() as client:
        client.send(ORDER + b"Transfer-Encoding: chunked\r\n\r\n" + endless + b"x" * 2048)
        assert client.read_answer().status == 431


def test_body_size(rig):
    gateway = limited(rig, upstream := rig.upstream(), {"max_body": "100KB"})
    assert gateway.post("fits", "x" * 100_000).status == 201
    assert gateway.post("k", "x" * 100_001).verdict == (413, "too_large")
    assert gateway.post("k", "x" * 20_000_000).verdict == (413, "too_large")
    assert gateway.post("k", iter([b"x" * 100_000, b"x"])).verdict == (413, "too_large")
    with gateway.wire() as client:
        client.send(ORDER + b"Expect: 100-continue\r\nContent-Length: 100001\r\n\r\n")
        assert client.read_answer().status == 413
    assert upstream.runs == 1


def test_a_route_that_is_not_enforced_forwards_a_body_of_any_size(rig):
    gateway = limited(rig, upstream := rig.upstream(), {"max_body": "100KB", "enforce": False})
    assert gateway.post("k", iter([b"x" * 60_000] * 50)).status == 201
    assert upstream.requests[0].body == b"x" * 3_000_000


def served_connection(gateway):
    """A connection that has had an answer, or None if it was refused."""
    client = gateway.wire()
    if client.send(GET).read_answer().status == 201:
        return client
    client.close()


def test_connections(rig):
    gateway = limited(rig, connections=3)
    clients = [wait_for(lambda: served_connection(gateway), "a place") for _ in range(3)]
    refusal = gateway.send("GET", "/")
    assert refusal.verdict == (503, "overloaded")
    assert "limits.connections" in refusal.json()["reason"]
    for client in clients:
        client.close()
    wait_for(lambda: served_connection(gateway), "a place").close()


def test_a_refused_connection_takes_no_place(rig):
    gateway = limited(rig, connections=1, body_timeout="5m")
    served = wait_for(lambda: served_connection(gateway), "a place")
    with gateway.wire() as refused:
        assert refused.read_answer().status == 503
        served.close()

        def served_beside_it():
            with contextlib.suppress(OSError):
                refused.send(b"x")  # keeps it open
            return served_connection(gateway)

        wait_for(served_beside_it, "the place").close()


def test_waiting_duplicates(rig):
    upstream = rig.upstream(answer(after=(finish := threading.Event())))
    gateway = limited(rig, upstream, {"wait": "60s"}, waiting=2)
    requests = [in_background(gateway.post, "k") for _ in range(4)]
    wait_for(lambda: any(request.done() for request in requests), "the third duplicate's refusal")
    finish.set()
    assert sorted(request.result().outcome for request in requests) == [
        "executed", "in_flight", "replayed", "replayed"]


def test_buffered_bytes(rig):
    gateway = limited(rig, route={"max_body": "100KB"}, buffered="100KB")

    def offer(size):
        """Sends no body, which could take the holder's room."""
        with gateway.wire() as client:
            client.send(ORDER + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % size)
            return client.read_answer()

    with gateway.wire().send(ORDER + b"Content-Length: 60001\r\n\r\n" + b"x" * 60_000) as holder:
        wait_for(lambda: offer(40_001).outcome == "overloaded", "the held body to count")
        assert gateway.post("fits", "x" * 40_000).status == 201
        assert holder.send(b"x").read_answer().status == 201
    assert gateway.post("fits-now", "x" * 100_000).status == 201


@pytest.mark.parametrize("limit, start, rest", [
    ("header_timeout", GET[:10], GET[10:]),
    ("body_timeout", ORDER + b"Content-Length: 2\r\n\r\n{", b"}"),
    ("body_timeout", b"PUT / HTTP/1.1\r\nHost: shop\r\nContent-Length: 2\r\n\r\n{", b"}")])
def test_time_for_a_request(rig, limit, start, rest):
    with limited(rig, **{limit: "2s"}).wire() as client:
        client.send(start)
        time.sleep(0.2)
        assert client.send(rest).read_answer().status == 201
        began = time.monotonic()
        refusal = client.send(start).read_answer()
        assert time.monotonic() - began >= 2
        assert refusal.status == 408 and limit in refusal.json()["reason"]
        assert client.is_at_end()


@pytest.mark.parametrize("start", [b"GET / HTTP/1.1\r\nX: ",
                                   ORDER + b"Content-Length: 9999\r\n\r\n"])
def test_a_trickle_does_not_put_the_time_out_off(rig, start):
    with limited(rig, header_timeout="1s", body_timeout="1s").wire().send(start) as client:
        refusal = in_background(client.read_answer)
        wait_for(lambda: refusal.done() or not client.send(b"x"), "the refusal")
        assert refusal.result().status == 408


@pytest.mark.parametrize("head, piece", [(ORDER, 16384), (b"PUT / HTTP/1.1\r\nHost: shop\r\n", 1)],
                         ids=["guarded", "unguarded"])
def test_a_body_that_keeps_moving_may_take_longer_than_the_time_outs(rig, head, piece):
    with limited(rig, body_timeout="2s", stream_timeout="2s").wire() as client:
        client.send(head + b"Content-Length: %d\r\n\r\n" % (12 * piece))
        for _ in range(12):
            time.sleep(0.2)
            client.send(bytes(piece))
        assert client.read_answer().status == 201


def test_time_for_an_idle_connection(rig):
    with limited(rig, idle_timeout="2s").wire() as client:
        time.sleep(0.2)
        began = time.monotonic()
        assert client.send(GET).read_answer().status == 201
        assert client.is_at_end()
        assert time.monotonic() - began >= 2


def test_a_client_that_never_reads_is_dropped(rig):
    upstream = rig.upstream(answer(body=bytes(100_000_000)))
    with limited(rig, upstream, body_timeout="1s").wire().send(GET) as client:
        wait_for(lambda: upstream.closed == 1, "the download to be given up")
        with pytest.raises(ConnectionResetError):
            client.read_answer()


def test_time_for_a_silent_upstream(rig):
    upstream = rig.upstream(answer(), answer(after=threading.Event()))
    gateway = limited(rig, upstream, stream_timeout="2s")
    assert [gateway.send("GET", "/").status for _ in range(2)] == [201, 504]


def test_a_stream_lasts_while_it_moves(rig):
    def ticks(peer, request, run):
        peer.send(b"HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\n")
        for _ in range(12):
            time.sleep(0.2)
            peer.send(b"x")

    with limited(rig, rig.upstream(ticks), stream_timeout="2s").wire().send(GET) as client:
        assert client.read_answer().body == b"x" * 12 and client.is_at_end()


def test_a_request_without_its_key_has_the_timeout_of_its_route(rig):
    gateway = rig.gateway(rig.upstream(answer(after=threading.Event())), timeout="1s")
    assert gateway.post().verdict == (504, "upstream_timeout")


def test_time_to_connect(rig):
    """A TLS handshake that is never answered stands in for a host that is away."""
    with socket.create_server(("127.0.0.1", 0)) as mute:
        gateway = limited(rig, f"https://127.0.0.1:{mute.getsockname()[1]}", connect_timeout="1s")
        assert gateway.post("k").verdict == (502, "upstream_unreachable")


@pytest.mark.release_only  # the sanitizers need descriptors of their own
def test_running_out_of_file_descriptors_is_survived(rig):
    gateway = rig.gateway(upstream := rig.upstream(), {"threads": 2})
    resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE, (64, 64))
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(gateway.wire()) for _ in range(100)]
        gateway.wait_for_log("cannot accept")
        # A connection from before may still close, and free one.
        resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE, (3, 64))
        assert clients[0].send(ORDER + b"\r\n").read_answer().outcome == "upstream_unreachable"
        resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE, (64, 64))
    gateway.post_until("executed", "k")
    assert upstream.runs == 1
