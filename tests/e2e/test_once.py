"""The gateway's promise on each shared store: a duplicate request runs once."""
import threading
import time

import pytest

from upstream import answer, raw
from waiting import at_once, free_port, in_background, wait_for


def test_a_double_click_is_refused(shared_rig):
    upstream = shared_rig.upstream()
    gateway = shared_rig.gateway(upstream, mode="debounce", window="60s")
    first = gateway.post()
    second = gateway.post_until("duplicate")
    assert (first.verdict, second.status) == ((201, "executed"), 409)
    assert second.headers["Content-Type"].startswith("application/problem+json")
    assert second.json()["code"] == "duplicate"
    assert 30 < int(second.headers["Retry-After"]) <= 60
    assert second.headers["Onceguard-Key"] == first.headers["Onceguard-Key"]
    assert upstream.runs == 1


def test_debounce_tells_content_and_callers_apart(shared_rig):
    upstream = shared_rig.upstream()
    gateway = shared_rig.gateway(upstream, mode="debounce", window="60s")
    variants = [{}, {"body": '{"sku":"mug"}'}, {"target": "/orders?gift=1"}, {"user": "bo"},
                {"user": None, "headers": {"Cookie": "s=1"}},
                {"user": None, "headers": {"Cookie": "s=2"}}]
    assert {gateway.post(**variant).status for variant in variants} == {201}
    assert {gateway.post(**variant).status for variant in variants} == {409}
    assert upstream.runs == len(variants)


def test_the_window_starts_when_slow_work_ends(shared_rig):
    finish = threading.Event()
    upstream = shared_rig.upstream(answer(after=finish))
    gateway = shared_rig.gateway(upstream, mode="debounce", window="1s")
    first = in_background(gateway.post)
    upstream.wait_for_runs(1)
    time.sleep(1.2)
    assert gateway.post().verdict == (409, "in_flight")
    ended = time.monotonic()
    finish.set()
    assert first.result().status == 201
    gateway.post_until("executed")
    assert time.monotonic() - ended > 0.99
    assert upstream.runs == 2


def test_a_retry_gets_the_first_answer_even_after_a_kill(shared_rig):
    upstream = shared_rig.upstream()
    gateway = shared_rig.gateway(upstream)
    first = gateway.post("k", '{"a":1,"b":9007199254740993}', headers={"Onceguard-Attempt": "7"})
    gateway.kill()
    gateway = shared_rig.gateway(upstream)
    retry = gateway.post('"k"', '{ "b": 9007199254740993, "a": 1.0 }')
    assert (first.verdict, retry.verdict) == ((201, "executed"), (201, "replayed"))
    assert retry.body == first.body and retry.headers["Idempotent-Replayed"] == "true"
    assert gateway.post("k", '{"a":1,"b":9007199254740992}').verdict == (422, "key_reused")
    assert gateway.post("k", user="bo").json() == {"run": 2}
    sent = upstream.requests[0].headers
    assert sent["Onceguard-Key"] == first.headers["Onceguard-Key"]
    assert sent.get_all("Onceguard-Attempt") == ["1"]


@pytest.mark.parametrize("wait, statuses", [("0s", {201, 409}), ("30s", {201})])
def test_a_crowd_on_two_gateways_runs_once(shared_rig, wait, statuses):
    finish = threading.Event()
    upstream = shared_rig.upstream(answer(after=finish))
    gateways = [shared_rig.gateway(upstream, wait=wait) for _ in range(2)]
    crowd = in_background(at_once, 40, lambda n: gateways[n % 2].post("k"))
    upstream.wait_for_runs(1)
    time.sleep(0.3)
    finish.set()
    assert {reply.status for reply in crowd.result()} <= statuses
    assert {reply.body for reply in crowd.result() if reply.status == 201} == {b'{"run": 1}'}
    assert upstream.runs == 1


def test_a_wait_ends_in_in_flight(shared_rig):
    upstream = shared_rig.upstream(answer(after=(finish := threading.Event())))
    gateway = shared_rig.gateway(upstream, wait="200ms")
    first = in_background(gateway.post, "k")
    upstream.wait_for_runs(1)
    assert gateway.post("k").verdict == (409, "in_flight")
    finish.set()
    assert first.result().outcome == "executed"


def test_the_lease_is_renewed_while_the_work_runs(shared_rig):
    upstream = shared_rig.upstream(answer(after=(finish := threading.Event())))
    owner, other = (shared_rig.gateway(upstream, lease="6s", on_unknown="retry") for _ in range(2))
    first = in_background(owner.post, "k")
    upstream.wait_for_runs(1)
    time.sleep(6.5)
    assert other.post("k").verdict == (409, "in_flight")
    finish.set()
    assert first.result().status == 201 and upstream.runs == 1


def crash_mid_request(rig, upstream, **route):
    # With a short lease, a survivor that stalls would be taken over in its turn.
    doomed, survivor = (rig.gateway(upstream, lease=lease, **route) for lease in ("1s", "1m"))
    in_background(doomed.post, "k")
    upstream.wait_for_runs(1)
    doomed.kill()
    return survivor


def test_a_crash_holds_the_key(shared_rig):
    upstream = shared_rig.upstream(answer(after=threading.Event()))
    assert crash_mid_request(shared_rig, upstream).post_until("outcome_unknown", "k").status == 409
    assert upstream.runs == 1


def test_a_crash_is_taken_over_once_under_retry(shared_rig):
    upstream = shared_rig.upstream(answer(after=threading.Event()))
    survivor = crash_mid_request(shared_rig, upstream, on_unknown="retry")
    at_once(8, lambda _: survivor.post_until("replayed", "k"))
    assert [request.headers["Onceguard-Attempt"] for request in upstream.requests] == ["1", "2"]


def test_a_takeover_that_sent_nothing_leaves_the_key_held(shared_rig):
    holding = shared_rig.gateway(upstream := shared_rig.upstream(raw(b"")))
    assert holding.post("k").verdict == (502, "upstream_failed")
    retrying = shared_rig.gateway(f"http://127.0.0.1:{free_port()}", on_unknown="retry")
    assert retrying.post("k").verdict == (502, "upstream_unreachable")
    assert holding.post("k").outcome == "outcome_unknown" and upstream.runs == 1


def test_a_client_that_hangs_up_cancels_nothing(shared_rig):
    upstream = shared_rig.upstream(answer(after=(finish := threading.Event())))
    gateway = shared_rig.gateway(upstream, caller="none")
    with gateway.wire() as client:
        client.send(b"POST /orders HTTP/1.1\r\nHost: shop\r\nIdempotency-Key: k\r\n\r\n")
        upstream.wait_for_runs(1)
    finish.set()
    assert gateway.post_until("replayed", "k", body="").status == 201
    assert upstream.runs == 1


def test_a_late_answer_is_recorded(shared_rig):
    upstream = shared_rig.upstream(answer(after=(finish := threading.Event())))
    gateway = shared_rig.gateway(upstream, timeout="1s")
    assert gateway.post("k").verdict == (504, "upstream_timeout")
    assert gateway.post("k").outcome == "in_flight"
    finish.set()
    assert gateway.post_until("replayed", "k").json() == {"run": 1}


@pytest.mark.parametrize("linger", ["0s", "200ms"])
def test_no_answer_by_the_end_of_linger_is_unknown(rig, linger):
    upstream = rig.upstream(answer(after=threading.Event()))
    gateway = rig.gateway(upstream, timeout="1s", linger=linger)
    assert gateway.post("k").outcome == "upstream_timeout"
    gateway.post_until("outcome_unknown", "k")
    assert upstream.runs == 1


@pytest.mark.parametrize("broken", [
    b"", b"HTTP/1.1 201 Cre", b"HTTP/1.1 201 Created\r\nContent-Length: 9\r\n\r\nhalf",
    b"nonsense\r\n\r\n",
    b"HTTP/1.1 201 Created\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
    b"HTTP/1.1 201 Created\r\nTransfer-Encoding: gzip\r\n\r\nzz",
    b"HTTP/1.1 101 Switching Protocols\r\n\r\n"])
def test_a_broken_answer_on_a_pooled_connection_is_never_run_again(rig, broken):
    upstream = rig.upstream(answer(), raw(broken))
    gateway = rig.gateway(upstream, {"threads": 1})
    gateway.post("warm")
    assert gateway.post("k").verdict == (502, "upstream_failed")
    assert gateway.post("k").verdict == (409, "outcome_unknown")
    assert upstream.runs == 2


def test_an_unreachable_upstream_frees_the_key(shared_rig):
    port = free_port()
    gateway = shared_rig.gateway(f"http://127.0.0.1:{port}")
    assert gateway.post("k").verdict == (502, "upstream_unreachable")
    shared_rig.upstream(port=port)
    assert gateway.post("k").verdict == (201, "executed")


@pytest.mark.parametrize("route, status, afterwards", [
    ({}, 422, "executed"), ({}, 503, "executed"), ({}, 500, "replayed"),
    ({}, 502, "outcome_unknown"), ({}, 504, "outcome_unknown"),
    ({"release_on": [502]}, 502, "executed"), ({"release_on": [502]}, 400, "replayed"),
    ({"mode": "debounce"}, 500, "executed"), ({"mode": "debounce"}, 504, "outcome_unknown"),
    ({"mode": "debounce", "release_on": ["4xx"]}, 500, "outcome_unknown")])
def test_the_status_decides_what_a_retry_gets(rig, route, status, afterwards):
    gateway = rig.gateway(rig.upstream(answer(status)), **route)
    assert gateway.post("k").verdict == (status, "executed")
    assert gateway.post("k").outcome == afterwards


def test_a_request_without_a_key_passes_unless_one_is_required(rig):
    upstream = rig.upstream()
    optional, required = rig.gateway(upstream), rig.gateway(upstream, required=True)
    assert [optional.post().verdict for _ in range(2)] == [(201, "unprotected")] * 2
    assert required.post().verdict == (400, "key_missing")
    assert required.post("k" * 256).verdict == (400, "key_invalid")
    assert upstream.runs == 2


def test_a_redis_outage_refuses_and_then_heals(rig):
    rig.store_kind = "redis"
    gateway = rig.gateway(upstream := rig.upstream())
    gateway.post("warm")
    rig.redis.kill()
    assert gateway.post("k").verdict == (503, "store_unavailable")
    rig.redis.start()
    gateway.post_until("executed", "k")
    assert upstream.runs == 2


def test_an_answer_outlives_a_store_that_was_down_when_it_came(rig):
    rig.store_kind = "redis"
    upstream = rig.upstream(answer(after=(finish := threading.Event())))
    gateway = rig.gateway(upstream)
    first = in_background(gateway.post, "k")
    upstream.wait_for_runs(1)
    rig.redis.kill()
    finish.set()
    assert first.result().verdict == (201, "executed")
    rig.redis.start()
    wait_for(lambda: rig.redis.count_records() == 1, "the result to be written")
    assert gateway.post_until("replayed", "k").json() == {"run": 1}


@pytest.mark.parametrize("damage", [("SETRANGE", "0", "\x02"), ("SETRANGE", "1", "\x04"),
                                    ("APPEND", "x")])
def test_a_damaged_or_newer_record_never_runs_again(rig, damage):
    rig.store_kind = "redis"
    gateway = rig.gateway(upstream := rig.upstream(), on_unknown="retry", on_store_down="allow")
    record = gateway.post("k").headers["Onceguard-Key"]
    rig.redis.cli(damage[0], f"repeat_submit::{record}", *damage[1:])
    assert gateway.post("k").verdict == (409, "outcome_unknown")
    assert gateway.post("other").status == 201 and upstream.runs == 2


def test_no_secret_reaches_the_store_or_the_log(rig):
    rig.store_kind = "sqlite"
    gateway = rig.gateway(rig.upstream(), {"log_level": "debug"})
    for body in ('"hush-body"', '"hush-body"', '"hush-other"'):
        gateway.post("hush-key", body, user="hush-token")
    gateway.wait_for_log("key_reused")
    stored = b"".join(path.read_bytes() for path in rig.dir.glob("records.db*"))
    assert b'{"run": 1}' in stored
    assert b"hush" not in stored and "hush" not in gateway.log
