"""A replay is the first answer, whatever its form."""
import socket
import struct
import threading
import time

import pytest

from upstream import answer, raw

KEYED = b"POST /orders HTTP/1.1\r\nHost: shop\r\nIdempotency-Key: k\r\n\r\n"
FRAMING = {"content-length", "transfer-encoding", "connection"}


def end_to_end(reply):
    return [(name, value) for name, value in reply.headers.items()
            if name.lower() not in FRAMING | {"onceguard-outcome", "idempotent-replayed"}]


@pytest.mark.parametrize("step, status, body", [
    (answer(204, b"", []), 204, b""),
    (answer(303, b"", [("Location", "/orders/1?a=%20")]), 303, b""),
    (answer(200, bytes(range(256)), [("Content-Type", "image/png")]), 200, bytes(range(256))),
    (answer(299, b"x", [("Link", "<a>"), ("X-Empty", ""), ("link", "<b>"), ("X-Name", "Zo\xeb")]),
     299, b"x"),
    (raw(b"HTTP/1.1 201 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
         b"2;x=y\r\nab\r\n1\r\nc\r\n0\r\nX-Trailer: t\r\n\r\n"), 201, b"abc"),
    (raw(b"HTTP/1.0 200 OK\r\nX-Folded: a\r\n b\r\n\r\nuntil the end"), 200, b"until the end"),
    (raw(b"HTTP/1.1 200\r\nContent-Length: 2\r\n\r\nok"), 200, b"ok"),
], ids=["204", "redirect", "binary", "repeated", "chunked", "close", "no-reason"])
def test_a_replay_is_faithful(rig, step, status, body):
    gateway = rig.gateway(upstream := rig.upstream(step))
    first, again = gateway.post("k"), gateway.post("k")
    assert (first.status, first.body, first.outcome) == (status, body, "executed")
    assert (again.status, again.body, again.outcome) == (status, body, "replayed")
    assert sorted(end_to_end(again)) == sorted(end_to_end(first))
    assert again.headers.get_all("Link") == first.headers.get_all("Link")
    assert "X-Trailer" not in first.headers
    # Trailers can only follow chunks.
    assert (again.headers["Content-Length"] is None) == (status == 204 or body == b"abc")
    assert upstream.runs == 1


def test_trailers_are_replayed(rig):
    ending = b"0\r\nX-Trailer: t\r\n\r\n"
    upstream = rig.upstream(raw(b"HTTP/1.1 201 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                                b"1\r\na\r\n" + ending))
    with rig.gateway(upstream).wire() as wire:
        for outcome in "executed", "replayed":
            assert wire.send(KEYED).read_head().outcome == outcome
            assert wire.read_chunk() == b"a" and wire.reader.read(len(ending)) == ending


def test_cookies_and_hop_by_hop_headers_are_not_replayed(rig):
    headers = [("Set-Cookie", "s=1"), ("Connection", "X-Hop"), ("X-Hop", "1"),
               ("Onceguard-Outcome", "made-up")]
    gateway = rig.gateway(rig.upstream(answer(headers=headers)))
    first, again = gateway.post("k"), gateway.post("k")
    assert first.headers["Set-Cookie"] == "s=1" and "Set-Cookie" not in again.headers
    assert "X-Hop" not in first.headers and "X-Hop" not in again.headers
    assert first.headers.get_all("Onceguard-Outcome") == ["executed"]
    assert again.headers.get_all("Onceguard-Outcome") == ["replayed"]


@pytest.mark.parametrize("size, verdict", [(200_000, (201, "replayed")),
                                           (200_001, (409, "result_not_kept")),
                                           (5_000_000, (409, "result_not_kept"))])
def test_the_first_caller_gets_an_answer_of_any_size(shared_rig, size, verdict):
    body = (b"0123456789" * 500_000)[:size]
    gateway = shared_rig.gateway(upstream := shared_rig.upstream(answer(body=body)),
                                 max_result="200KB")
    assert gateway.post("k").body == body
    assert gateway.post("k").verdict == verdict and upstream.runs == 1


def in_two_parts(head, first, go_on, second):
    def step(peer, request, run):
        peer.send(head + first)
        go_on.wait(60)
        peer.send(second)
        peer.hang_up()
    return step


@pytest.mark.parametrize("rest, afterwards", [(b"b" * 1000, "result_not_kept"),
                                              (b"b" * 999, "outcome_unknown")],
                         ids=["whole", "cut"])
def test_an_answer_over_max_result_streams(rig, rest, afterwards):
    go_on = threading.Event()
    head = b"HTTP/1.1 200 OK\r\nContent-Length: 3000\r\n\r\n"
    gateway = rig.gateway(rig.upstream(in_two_parts(head, b"a" * 2000, go_on, rest)),
                          max_result="1KiB")
    with gateway.wire().send(KEYED) as client:
        assert client.read_head().outcome == "executed"
        assert client.reader.read(2000) == b"a" * 2000
        go_on.set()
        assert client.reader.read(1000) == rest
    with gateway.wire().send(KEYED) as client:
        assert client.read_answer().outcome == afterwards


def test_a_guarded_event_stream_flows_and_is_replayed_whole(rig):
    go_on = threading.Event()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
    gateway = rig.gateway(rig.upstream(in_two_parts(head, b"data: 1\n\n", go_on, b"data: 2\n\n")))
    with gateway.wire().send(KEYED) as client:
        client.read_head()
        assert client.read_chunk() == b"data: 1\n\n"
        go_on.set()
        assert [client.read_chunk(), client.read_chunk()] == [b"data: 2\n\n", b""]
        assert client.send(KEYED).read_answer().body == b"data: 1\n\ndata: 2\n\n"


def test_a_client_that_leaves_a_guarded_stream_cancels_nothing(rig):
    go_on = threading.Event()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
    upstream = rig.upstream(in_two_parts(head, b"data: 1\n\n", go_on, b"data: 2\n\n"))
    gateway = rig.gateway(upstream, linger="0s", caller="none")
    with gateway.wire().send(KEYED) as client:
        client.read_head()
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    time.sleep(0.2)  # time to give up wrongly
    go_on.set()
    assert gateway.post_until("replayed", "k", body="").body == b"data: 1\n\ndata: 2\n\n"
