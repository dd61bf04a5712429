"""HTTP/2 towards upstreams: what proves that a request was not acted on, and who shares a link."""
import re
import signal
import subprocess
import threading
import time

import pytest
from hyperframe.frame import GoAwayFrame, SettingsFrame

import frames
from frames import Client, answer, by_hand
from proxies import nginx_command
from test_http2 import LARGE
from test_tls import make_certificate, serving
from waiting import at_once, free_port, in_background, is_listening, wait_for


def reset(code):
    return lambda stream, _: stream.wait().reset(code)


def go_away(took_it):
    def step(stream, _):
        last = stream.wait().id if took_it else max(stream.id - 2, 0)
        stream.connection.send(GoAwayFrame(last_stream_id=last))
        stream.connection.close()
    return step


def after_a_head(step):
    return lambda stream, run: step(stream.wait().send_head([(":status", "200")]), run)


def test_an_http1_client_gets_bodies_and_trailers_through_it(rig):
    upstream = frames.upstream(rig, answer(200, LARGE, trailers=[("x-sum", "7")]))
    with rig.gateway(upstream).wire() as client:
        client.send(b"PUT /file?a=1 HTTP/1.1\r\nHost: shop\r\nConnection: X-Hop\r\nX-Hop: 1\r\n"
                    b"Content-Length: %d\r\n\r\n" % len(LARGE) + LARGE)
        assert client.read_head().status == 200
        body = b""
        while len(body) < len(LARGE):
            body += client.read_chunk()
        assert (body, client.reader.read(15)) == (LARGE, b"0\r\nx-sum: 7\r\n\r\n")
    [sent] = upstream.streams
    assert (sent.headers[":authority"], sent.headers[":path"]) == ("shop", "/file?a=1")
    assert sent.body == LARGE and not {"host", "connection", "x-hop"} & set(sent.headers)


@pytest.mark.parametrize("step", [reset(frames.REFUSED_STREAM), go_away(took_it=False)],
                         ids=["refused", "goaway"])
@pytest.mark.parametrize("target", ["/orders", "/unguarded"])
def test_a_request_that_was_declined_is_sent_again(rig, step, target):
    gateway = rig.gateway(upstream := frames.upstream(rig, step))
    assert gateway.post("k", target=target).json() == {"run": 2}
    first, second = upstream.streams
    assert (second.headers, second.body) == (first.headers, b'{"sku":"tea"}')


def test_answers_that_arrive_together_each_reach_their_own_caller(rig):
    upstream = frames.upstream(rig, default=by_hand)
    gateway = rig.gateway(upstream, {"threads": 1, "limits": {"upstream_idle_timeout": "1m"}})
    with Client(gateway.port) as client:
        near = [client.post(f"k{number}") for number in range(30)]
        upstream.wait_for_streams(30).wait()
        far = [(stream, stream.headers["idempotency-key"]) for stream in upstream.streams]
        # All of this leaves in one write, and the connection ends right behind it.
        with upstream.connections[0].lock:
            for stream, key in far:
                stream.send_head([(":status", "200"), ("x-key", key)]).send_body(b"for ", False)
            for stream, key in reversed(far):
                stream.send_body(key.encode(), False).send_head([("x-sum", key)], ends=True)
                stream.reset(frames.NO_ERROR)
            upstream.connections[0].close()
        for number, first in enumerate(near):
            key = f"k{number}"
            for stream in first.wait(), client.post(key).wait():
                assert (stream.headers["x-key"], stream.body, stream.trailers) == (
                    key, f"for {key}".encode(), {"x-sum": key})
    assert len(upstream.streams) == 30


def test_an_upstream_that_declines_everything_holds_no_key(rig):
    gateway = rig.gateway(upstream := frames.upstream(rig, default=reset(frames.REFUSED_STREAM)))
    assert gateway.post("k").verdict == (502, "upstream_unreachable")
    assert len(upstream.streams) == 3
    upstream.default = answer()
    assert gateway.post("k").verdict == (201, "executed")


@pytest.mark.parametrize("step", [
    reset(frames.NO_ERROR), reset(frames.CANCEL), reset(frames.INTERNAL_ERROR),
    reset(frames.PROTOCOL_ERROR), go_away(took_it=True),
    lambda stream, _: stream.wait().connection.close(),
    after_a_head(reset(frames.REFUSED_STREAM)), after_a_head(reset(frames.NO_ERROR)),
    answer("051"), answer(headers=[("content-length", "99")]),
    answer(headers=[("x-large", "x" * 35_000)] * 2),
], ids=["no-error", "cancel", "internal", "protocol", "goaway", "close", "late-refusal", "no-end",
        "status", "short", "large-head"])
def test_nothing_else_proves_that_work_did_not_run(rig, step):
    gateway = rig.gateway(upstream := frames.upstream(rig, step))
    assert [gateway.post("k").outcome for _ in range(2)] == ["upstream_failed", "outcome_unknown"]
    assert gateway.post("other").outcome == "executed"
    assert len(upstream.streams) == 2


def test_h2c_to_a_server_without_it_says_so_and_holds_no_key(rig):
    port = free_port()
    rig.spawn(*nginx_command(rig, f"listen 127.0.0.1:{port}; return 201;"))
    wait_for(lambda: is_listening(port), "nginx")
    gateway = rig.gateway(f"h2c://127.0.0.1:{port}")
    assert [gateway.post("k").outcome for _ in range(2)] == ["upstream_unreachable"] * 2
    gateway.wait_for_log("does not answer in HTTP/2")


def test_the_upstreams_limit_on_streams_is_kept(rig):
    done = threading.Event()
    upstream = frames.upstream(rig, default=answer(after=done),
                               settings={SettingsFrame.MAX_CONCURRENT_STREAMS: 4})
    gateway = rig.gateway(upstream, {"limits": {"upstream_idle_timeout": "1m"}})
    with Client(gateway.port) as client:
        streams = [client.post(f"k{number}") for number in range(10)]
        upstream.wait_for_streams(10)
        done.set()
        assert {stream.verdict for stream in streams} == {(201, "executed")}
    assert [len(connection.streams) for connection in upstream.connections] == [4, 4, 2]


def test_upstream_connections_counts_guarded_streams(rig):
    upstream = frames.upstream(rig, by_hand)
    gateway = rig.gateway(upstream, {"limits": {"upstream_connections": 1}})
    with Client(gateway.port) as client:
        client.post("a")
        running, waiting = upstream.wait_for_streams(1), client.post("b")
        assert client.get("/").verdict[0] == 201 and len(upstream.streams) == 2
        running.send_head([(":status", "204")], ends=True)
        assert waiting.verdict == (201, "executed")


def test_guarded_requests_share_only_with_their_like(rig):
    upstream = frames.upstream(rig)
    gateway = rig.gateway(upstream, {"threads": 1, "limits": {"upstream_idle_timeout": "1m"}})
    for key in "a", "b":
        gateway.post(key)
        gateway.send("GET", "/")
        gateway.post(key * 2, headers={"X-Large": "x" * 9000})
    assert [upstream.connections.index(one.connection) for one in upstream.streams] == [
        0, 1, 2, 0, 1, 3]
    upstream.connections[3].wait_for_close()


def test_no_connection_gets_so_many_resets_that_the_upstream_would_end_it(rig):
    upstream = frames.upstream(rig, default=by_hand)
    gateway = rig.gateway(upstream, {"threads": 1, "limits": {"upstream_idle_timeout": "1m"}})
    with Client(gateway.port) as client:
        for count in 50, 100, 150:
            streams = [client.get("/") for _ in range(50)]
            upstream.wait_for_streams(count)
            for stream in streams:
                stream.reset()
    assert [len(connection.streams) for connection in upstream.connections] == [100, 50]


def test_a_silent_connection_gets_no_more_requests_and_an_idle_one_is_closed(rig):
    upstream = frames.upstream(rig, by_hand)
    gateway = rig.gateway(upstream, {"threads": 1, "limits": {"upstream_idle_timeout": "50ms"}})
    slow = in_background(gateway.post, "slow")
    first = upstream.wait_for_streams(1)

    def goes_elsewhere():
        time.sleep(0.2)
        assert gateway.post(f"k{len(upstream.streams)}").outcome == "executed"
        return upstream.streams[-1].connection is not first.connection
    wait_for(goes_elsewhere, "a new connection")
    first.send_head([(":status", "204")], ends=True)
    assert slow.result().verdict == (204, "executed")
    for connection in upstream.connections:
        connection.wait_for_close()


def test_https_falls_back_to_http1(rig):
    back = make_certificate(rig.dir, "back")
    upstream = rig.upstream(tls=serving(back))
    gateway = rig.gateway(upstream, {"threads": 1, "upstream_tls": {"ca": back["certificate"]}})
    assert set(at_once(8, lambda number: gateway.post(f"k{number}").outcome)) == {"executed"}
    assert upstream.runs == 8


def test_https_negotiates_it_except_for_tunnels_and_connection_logins(rig):
    back, port = make_certificate(rig.dir, "back"), free_port()
    rig.spawn(*nginx_command(rig, f"""
        listen 127.0.0.1:{port} ssl http2; return 200 "$server_protocol $http_upgrade";
        ssl_certificate {back["certificate"]}; ssl_certificate_key {back["key"]};"""))
    wait_for(lambda: is_listening(port), "nginx")
    gateway = rig.gateway(f"https://127.0.0.1:{port}",
                          {"upstream_tls": {"ca": back["certificate"]}})
    assert [gateway.send("GET", "/", headers=headers).body for headers in [
        {}, {"Connection": "upgrade", "Upgrade": "websocket"}, {"Authorization": "NTLM abc"}]
    ] == [b"HTTP/2.0 ", b"HTTP/1.1 websocket", b"HTTP/1.1 "]


# Not both at once: a reload makes nginx reset a connection that it is already closing.
@pytest.mark.parametrize("reloads", [True, False], ids=["reloads", "keepalive_requests"])
def test_nginx_ending_connections_under_load_holds_no_key_and_runs_nothing_twice(rig, reloads):
    port, count = free_port(), 2000
    nginx = rig.spawn(*nginx_command(rig, f"""
        listen 127.0.0.1:{port} http2; keepalive_requests {count + 1 if reloads else 170};
        access_log {rig.dir}/runs.log; return 201;"""))
    # nginx listens before it handles SIGHUP, and writes this file after both.
    wait_for((rig.dir / "nginx.pid").exists, "nginx")
    gateway = rig.gateway(f"h2c://127.0.0.1:{port}", key="query:n")
    (rig.dir / "body").write_text("{}")
    (rig.dir / "uris").write_text("".join(
        f"http://127.0.0.1:{gateway.port}/orders?n={number}\n" for number in range(count)))
    load = in_background(subprocess.check_output, [
        "h2load", f"-n{count}", "-c1", "-m50", "--rps=2000", "-d", rig.dir / "body",
        "-i", rig.dir / "uris", "-H", "authorization: Bearer ada"], text=True, timeout=120)
    while reloads and not load.done():
        nginx.send_signal(signal.SIGHUP)
        time.sleep(0.25)
    assert f"{count} 2xx" in load.result(), gateway.log[:2000]

    def runs():
        return sorted(map(int, re.findall(r"\?n=(\d+)", (rig.dir / "runs.log").read_text())))
    wait_for(lambda: len(runs()) >= count, "the log")
    assert runs() == list(range(count))
