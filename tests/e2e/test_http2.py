"""HTTP/2 towards clients. tests/protocols has h2spec, Caddy and Traefik."""
import hashlib
import json
import os
import re
import signal
import subprocess
import threading
import time

import pytest
import yaml
from hyperframe.frame import HeadersFrame, SettingsFrame

import frames
from frames import Client, by_hand
from rig import CLAIMS_TOKEN, ROOT
from test_tls import make_certificate
from upstream import answer, before_the_body, raw
from waiting import in_background, wait_for

LARGE = hashlib.shake_128(b"seed").digest(1_500_000)
MOST_STREAMS = 256
GRPC = ("content-type", "application/grpc")


def curl(url, *flags):
    """Posts an order, and gives the version, the status and the outcome."""
    return subprocess.run(
        ["curl", "-sS", "--noproxy", "*", "-o", "/dev/null", "-d", '{"sku":"tea"}', url + "/orders",
         "-H", "Content-Type: application/json", "-H", "Authorization: Bearer ada",
         "-H", "Idempotency-Key: k", *flags,
         "-w", "%{http_version} %{http_code} %header{onceguard-outcome}"],
        capture_output=True, text=True, timeout=30, check=True).stdout


def settled(measure):
    """The value, once it is above zero and has stopped growing."""
    def is_still():
        before = measure()
        time.sleep(0.3)
        return before == measure() and before
    return wait_for(is_still, "the flow to stop")


def test_a_retry_may_change_its_protocol(shared_rig):
    gateway = shared_rig.gateway(upstream := shared_rig.upstream())
    url = f"http://127.0.0.1:{gateway.port}"
    assert curl(url, "--http2-prior-knowledge") == "2 201 executed"
    assert curl(url, "--http1.1") == "1.1 201 replayed"
    assert curl(url, "--http2") == "1.1 201 replayed"
    assert upstream.runs == 1
    sent = upstream.requests[0].headers
    assert (sent["Host"], sent["Via"]) == (f"127.0.0.1:{gateway.port}", "2 onceguard")


def test_the_recipe(rig):
    config, script = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/recipes/http2.md").read_text(),
                                re.S)
    settings = yaml.safe_load(config)
    upstream = frames.upstream(rig)
    assert settings.pop("upstream").startswith("h2c://") and settings.pop("listen")
    gateway = rig.gateway(upstream, settings)
    output = subprocess.check_output(["sh", "-ec", script.replace("8080", str(gateway.port))],
                                     text=True, timeout=30, env=os.environ | {"no_proxy": "*"})
    assert (output, len(upstream.streams)) == ("2 executed\n1.1 replayed\n", 1)


def test_tls_negotiates_it(rig):
    front = make_certificate(rig.dir, "front")
    gateway = rig.gateway(upstream := rig.upstream(), {"tls": front})
    url, trust = f"https://127.0.0.1:{gateway.port}", ("--cacert", front["certificate"])
    assert curl(url, *trust) == "2 201 executed"
    assert curl(url, *trust, "--http1.1") == "1.1 201 replayed"
    assert curl(url, *trust, "--no-alpn") == "1.1 201 replayed"
    assert upstream.runs == 1


def test_nghttp_uploads_and_downloads_with_padding_and_small_windows(rig):
    gateway = rig.gateway(upstream := rig.upstream(answer(200, LARGE)))
    (rig.dir / "upload").write_bytes(LARGE)
    got = subprocess.check_output(
        ["nghttp", "--window-bits=14", "--padding=200", "--continuation", "--expect-continue",
         "--trailer=x-sum: 1", "-d", rig.dir / "upload", f"http://127.0.0.1:{gateway.port}/file"],
        timeout=60)
    assert got == LARGE == upstream.requests[0].body


def test_split_cookies_and_blanks_change_no_identity(rig):
    gateway = rig.gateway(upstream := rig.upstream(), mode="debounce", window="1h")
    cookies = ["sid=Zk3v9QpL0aXw7RtYb2Nc", "lang=de"]
    with Client(gateway.port) as client:
        first = client.post(None, ("cookie", cookies[0] + " "), ("accept", "*/*"),
                            ("cookie", cookies[1]), user=None)
        assert first.verdict == (201, "executed")
    assert gateway.post(user=None, headers={"Cookie": "; ".join(cookies)}).outcome == "duplicate"
    assert [sent.headers.get_all("Cookie") for sent in upstream.requests] == [["; ".join(cookies)]]


def test_one_connection_carries_many_callers_and_their_duplicates(shared_rig):
    gateway = shared_rig.gateway(upstream := shared_rig.upstream(), wait="20s")
    with Client(gateway.port) as client:
        streams = {user: [client.post("k", user=user) for _ in range(20)] for user in "abc"}
        for own in streams.values():
            assert sorted(one.verdict[1] for one in own) == ["executed"] + ["replayed"] * 19
    assert len({bytes(one.body) for own in streams.values() for one in own}) == upstream.runs == 3


def test_a_large_answer_is_replayed(rig):
    gateway = rig.gateway(upstream := rig.upstream(answer(body=LARGE[:900_000])), max_result="1MiB")
    with Client(gateway.port) as client:
        for outcome in "executed", "replayed":
            stream = client.post("k")
            assert (stream.verdict, stream.body) == ((201, outcome), LARGE[:900_000])
    assert upstream.runs == 1


def test_head_and_interim_answers_and_trailers_from_http1(rig):
    chunked = (b"HTTP/1.1 103 Early\r\nLink: <a>\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n"
               b"Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Sum: 7\r\n"
               b"Onceguard-Effect: none\r\n\r\n")
    gateway = rig.gateway(rig.upstream(raw(chunked), answer(200, b"12345")))
    with Client(gateway.port) as client:
        page = client.get("/").wait()
        assert page.heads[0] == {":status": "103", "link": "<a>"}
        assert (sorted(page.headers), page.body) == ([":status", "date"], b"ok")
        assert page.trailers == {"x-sum": "7"}
        head = client.open("HEAD", "/", ends=True).wait()
        assert (head.headers["content-length"], head.body, head.has_ended) == ("5", b"", True)


@pytest.mark.parametrize("table_size", [0, 4096])
def test_heads_and_trailers_of_any_size_arrive_as_they_were_sent(rig, table_size):
    """The gateway writes header blocks itself, after the first field from nghttp2's encoder."""
    def fields(size):
        return {"x-empty": "", "x-" + "n" * min(size, 300): "é", "x-value": "v" * size}

    def echo(stream, _):
        size = int(stream.wait().headers[":path"][1:])
        for status in "103", "103", str(210 + size % 7):
            stream.send_head([(":status", status), *fields(size).items()])
        stream.send_body(b"ok", ends=False).send_head(fields(size).items(), ends=True)
    settings = {SettingsFrame.HEADER_TABLE_SIZE: table_size}
    upstream = frames.upstream(rig, default=echo, settings=settings)
    # Around the longer forms of a length, and around the end of a frame.
    sizes = [*range(120, 130), *range(250, 260), *range(15_900, 16_060, 3), 16_511, 50_000]
    with Client(rig.gateway(upstream).port) as client:
        client.send(SettingsFrame(settings=settings))
        streams = [client.open("PATCH", f"/{size}", *fields(size).items(), ends=True)
                   for size in sizes]
        for size, stream in zip(sizes, streams):
            assert [head.get(":status") for head in stream.wait().heads] == [
                "103", "103", str(210 + size % 7), None]
            assert all(head.items() >= fields(size).items() for head in stream.heads)
    for sent in upstream.streams:
        assert sent.headers.items() >= fields(int(sent.headers[":path"][1:])).items()
    assert [sent.headers[":method"] for sent in upstream.streams] == ["PATCH"] * len(sizes)


def test_a_request_that_is_reset_as_it_arrives_neither_runs_nor_holds_its_key(rig):
    gateway = rig.gateway(upstream := rig.upstream())
    with Client(gateway.port) as client:
        # All of this leaves in one write.
        with client.lock:
            streams = [client.post(f"k{number}") for number in range(20)]
            for stream in streams[::2]:
                stream.reset()
        assert {stream.verdict for stream in streams[1::2]} == {(201, "executed")}
        assert upstream.runs == 10
        assert [client.post(f"k{number}").verdict[1] for number in range(20)] == [
            "executed", "replayed"] * 10


def test_an_early_refusal_ends_the_upload_and_not_the_connection(rig):
    gateway = rig.gateway(upstream := rig.upstream(), max_body="1KiB")
    with Client(gateway.port) as client:
        large = client.post("a", body=LARGE)
        assert large.verdict[0] == 413 and large.error == frames.NO_ERROR
        assert client.post("b").verdict == (201, "executed")
    assert upstream.runs == 1


def test_an_answer_that_is_cut_short_is_reset(rig):
    gateway = rig.gateway(rig.upstream(raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")))
    with Client(gateway.port) as client:
        stream = client.get("/").wait()
        assert (stream.has_ended, stream.error) == (False, frames.INTERNAL_ERROR)


def test_a_reset_ends_unguarded_work_but_not_guarded_work(rig):
    done = threading.Event()
    upstream = frames.upstream(rig, frames.answer(after=done), by_hand)
    gateway = rig.gateway(upstream)
    with Client(gateway.port) as client:
        order = client.post("k", ("grpc-timeout", "1m"))
        guarded = upstream.wait_for_streams(1)
        page = client.get("/", ("grpc-timeout", "1m"))
        unguarded = upstream.wait_for_streams(2)
        order.reset()
        page.reset()
        wait_for(lambda: unguarded.error == frames.CANCEL, "the reset")
        done.set()
        assert gateway.post_until("replayed", "k").json() == {"run": 1}
    assert guarded.error is None and "grpc-timeout" not in guarded.headers
    assert unguarded.headers["grpc-timeout"] == "1m"


def test_work_that_outlives_its_stream_counts_against_the_connection(rig):
    upstream = frames.upstream(rig, default=by_hand)
    gateway = rig.gateway(upstream, {"limits": {"upstream_connections": 1000}})
    with Client(gateway.port) as client, Client(gateway.port) as other:
        streams = [client.post(f"k{number}") for number in range(MOST_STREAMS)]
        upstream.wait_for_streams(MOST_STREAMS)
        for stream in streams:
            stream.reset()
        assert client.post("one more").wait().error == frames.REFUSED_STREAM
        upstream.default = frames.answer()
        assert other.post("another").verdict == (201, "executed")
        for stream in upstream.streams[:MOST_STREAMS]:
            stream.send_head([(":status", "204")], ends=True)
        wait_for(lambda: client.post("one more").wait().has_ended, "room")
    assert len(upstream.streams) == MOST_STREAMS + 2


def test_a_flood_of_resets_ends_the_connection(rig):
    gateway = rig.gateway(upstream := rig.upstream())
    with Client(gateway.port) as client:
        wait_for(lambda: [client.open("POST", "/orders", ("idempotency-key", "k")).reset()
                          for _ in range(200)] and client.goaways, "GOAWAY")
        client.wait_for_close()
    assert gateway.post("k").outcome == "executed" and upstream.runs == 1


def test_no_request_runs_that_a_goaway_disowns(rig):
    """Clients send those again by themselves, also where no route guards them."""
    gateway = rig.gateway(upstream := frames.upstream(rig), {"threads": 1})
    with Client(gateway.port) as client:
        while not client.goaways:
            # The requests arrive in one read with the resets.
            with client.lock:
                for _ in range(150):
                    client.open("PUT", "/reset").reset()
                sent = [client.post(f"k{len(client.streams)}"),
                        client.open("POST", f"/{len(client.streams)}", ends=True)]
            for stream in sent:
                stream.wait()
        client.wait_for_close()
        last_id = client.goaways[-1][0]
    assert gateway.post("last").outcome == "executed"
    taken = [one for one in client.streams.values() if one.id <= last_id and one.has_ended]
    assert sent[0].id > last_id
    assert sum(one.headers[":method"] == "POST" for one in upstream.streams) == len(taken) + 1


def test_a_malformed_request_harms_no_other_stream(rig):
    done = threading.Event()
    gateway = rig.gateway(upstream := rig.upstream(answer(after=done)))
    with Client(gateway.port) as client:
        good = client.post("k")
        for field in [("X-Upper", "1"), ("x-split", "a\r\nx-more: b"), ("x-nul", "a\0b"),
                      ("x a", "1"), ("transfer-encoding", "chunked"), ("connection", "close"),
                      ("content-length", "3"), ("content-length", "300"), (":path", "/other")]:
            assert client.post("bad", field).wait().error == frames.PROTOCOL_ERROR, field
        assert client.get("/a HTTP/1.1").wait().error == frames.PROTOCOL_ERROR
        assert client.get("/orders#x").verdict == (400, "bad_request")
        assert client.get("/", ("host", "other.example")).verdict == (400, "bad_request")
        assert client.get("/", *[("x-large", "x" * 35_000)] * 2).verdict[0] == 431
        # Each repeat takes one byte.
        assert client.get("/", *[("x-large", "x" * 3000)] * 500).wait().error == frames.CALM
        done.set()
        assert good.verdict == (201, "executed") and not client.goaways
    assert upstream.runs == 1


def test_a_slow_client_holds_up_only_its_own_stream(rig):
    upstream = frames.upstream(rig, frames.answer(200, LARGE))
    with Client(rig.gateway(upstream).port) as client:
        slow = client.get("/large", is_read=False)
        assert settled(lambda: upstream.wait_for_streams(1).sent) < len(LARGE) / 2
        assert client.get("/").verdict == (201, None)
        slow.read_on()
        assert slow.wait().body == LARGE


def test_a_slow_upstream_holds_up_only_its_own_stream(rig):
    upstream = frames.upstream(rig, frames.unread)
    with Client(rig.gateway(upstream).port) as client:
        upload = client.open("PUT", "/file")
        sending = in_background(upload.send_body, LARGE)
        assert settled(lambda: upload.sent) < len(LARGE) / 2
        assert client.open("PUT", "/other").send_body(LARGE).verdict == (201, None)
        upstream.streams[0].read_on()
        sending.result()
        assert upstream.streams[0].wait().body == LARGE


def test_messages_go_both_ways_and_may_rest(rig):
    upstream = frames.upstream(rig, by_hand)
    gateway = rig.gateway(upstream, {"limits": {"body_timeout": "200ms"}})
    with Client(gateway.port) as client:
        near = client.open("POST", "/chat.Room/Talk", GRPC, ("te", "trailers"))
        far = upstream.wait_for_streams(1)
        time.sleep(0.5)
        far.send_head([(":status", "200"), GRPC])
        wait_for(lambda: near.headers, "the head")
        for count in 1, 2:
            near.send_body(b"?", ends=False)
            wait_for(lambda: far.body == b"?" * count, "the question")
            far.send_body(b"!", ends=False)
            wait_for(lambda: near.body == b"!" * count, "the reply")
        far.send_head([("grpc-status", "0")], ends=True)
        assert near.wait().trailers == {"grpc-status": "0"}
        assert far.headers["te"] == "trailers"


def test_an_answer_of_only_a_head_stays_one_frame(rig):
    fields = [(":status", "200"), GRPC, ("grpc-status", "14")]
    upstream = frames.upstream(rig, lambda stream, _: stream.wait().send_head(fields, ends=True))
    with Client(rig.gateway(upstream).port) as client:
        [head] = client.open("POST", "/a.B/C", GRPC).send_body(b"x").wait().heads
        assert client.streams[1].ended_with_head and "content-length" not in head


def test_each_time_limit_holds(rig):
    limits = {"header_timeout": "2s", "body_timeout": "2s", "idle_timeout": "3s"}
    upstream = rig.upstream(answer(200, LARGE), before_the_body(lambda *_: None))
    gateway = rig.gateway(upstream, {"limits": limits})
    with Client(gateway.port) as client:
        assert client.get("/large", is_read=False).wait().error == frames.CANCEL
    with Client(gateway.port) as client:
        silent = [client.open("POST", "/orders", GRPC, ("idempotency-key", "k")),
                  client.open("PUT", "/file")]
        assert [stream.verdict for stream in silent] == [(200, "request_timeout"),
                                                         (408, "request_timeout")]
        assert silent[0].headers["grpc-status"] == "14"
        client.wait_for_close()
        assert client.goaways[-1] == (3, frames.NO_ERROR)
    with Client(gateway.port) as client:
        client.wait_for_settings()
        client.send(HeadersFrame(1, b"\x82"))
        client.wait_for_close()
        assert client.goaways[-1][1] == frames.CALM


def test_a_connection_over_the_limit_is_refused_in_its_own_protocol(rig):
    gateway = rig.gateway(upstream := rig.upstream(), {"limits": {"connections": 1}})

    def admitted():
        client = Client(gateway.port)
        return client if client.get("/").verdict[0] == 201 else client.close()
    with wait_for(admitted, "a connection"), Client(gateway.port) as second:
        assert second.post("k").verdict == (503, "overloaded")
        second.wait_for_close()
    assert upstream.runs == 1


def test_a_reload_reaches_an_open_connection(rig):
    done = threading.Event()
    gateway = rig.gateway(old := rig.upstream(answer(after=done)))
    with Client(gateway.port) as client:
        running = client.post("a")
        old.wait_for_runs(1)
        gateway.reload(upstream=(new := rig.upstream()).url)
        assert client.post("b").verdict == (201, "executed")
        done.set()
        assert running.verdict == (201, "executed")
    assert (old.runs, new.runs) == (1, 1)


def test_a_graceful_stop_answers_what_it_took_and_takes_no_more(rig):
    done = threading.Event()
    gateway = rig.gateway(upstream := rig.upstream(answer(after=done)))
    with Client(gateway.port) as client, Client(gateway.port) as idle:
        running = client.post("a")
        upstream.wait_for_runs(1)
        idle.wait_for_settings()
        gateway.process.send_signal(signal.SIGTERM)
        wait_for(lambda: len(client.goaways) == 2, "the last GOAWAY")
        assert client.goaways == [(frames.LARGEST_ID, 0), (running.id, 0)]
        client.post("b")
        idle.wait_for_close()
        done.set()
        assert running.verdict == (201, "executed")
        assert gateway.process.wait(30) == 0
    assert upstream.runs == 1


def test_requests_are_counted_and_logged(rig):
    gateway = rig.gateway(rig.upstream(), {"access_log": True, "proxy_protocol": True,
                                           "trusted_proxies": ["127.0.0.1"]}, admin=True, name="o")
    with Client(gateway.port, before=b"PROXY TCP4 192.0.2.7 192.0.2.1 1 2\r\n") as client:
        assert [client.post("k").verdict[1] for _ in range(2)] == ["executed", "replayed"]
    wait_for(lambda: gateway.log.count("192.0.2.7") == 2, "two lines")
    counts = gateway.admin("GET", "/metrics").body.decode().splitlines()
    assert any('route="o"' in one and "replayed" in one and one.endswith(" 1") for one in counts)


def test_the_claims_listener_takes_it(rig):
    gateway = rig.gateway(rig.upstream(), claims=True)
    body = json.dumps({"group": "mail", "key": "k"})
    with Client(gateway.claims_port) as client:
        stream = client.open("POST", "/v1/claims", ("content-type", "application/json"),
                             ("authorization", f"Bearer {CLAIMS_TOKEN}")).send_body(body.encode())
        assert stream.verdict[0] == 201, stream.body
    assert gateway.claims("", body).outcome == "in_flight"
