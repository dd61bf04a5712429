"""Guarded gRPC calls, between grpcio's client and server. tests/protocols has grpc-java."""
import json
import queue
import random
import re
import threading

import grpc
import pytest
import yaml
from google.protobuf import json_format

from grpc_shop import RETRYING, Caller, Shop, compiled, fail, order, receipt
from rig import ROOT
from upstream import answer, raw
from waiting import at_once, in_background, wait_for

DESCRIBED = {"grpc": {"descriptors": "orders.pb"}}
GRPC = {"Content-Type": "application/grpc"}


@pytest.fixture
def shop(rig):
    """Starts a Shop. The rig's folder has its descriptors."""
    (rig.dir / "orders.pb").write_bytes(compiled().descriptors)
    started = []

    def start(*steps, **options):
        started.append(Shop(*steps, **options))
        return started[-1]
    yield start
    for each in started:
        each.server.stop(0)


def guard(rig, service, **route):
    gateway = rig.gateway(service, **{"match": "POST /shop.Orders/Create"} | route)
    return gateway, Caller(gateway.port)


def framed(message, flags=0):
    return bytes([flags]) + len(message).to_bytes(4, "big") + message


def test_the_reply_and_its_trailers_are_replayed(shared_rig, shop):
    large = receipt(padding=random.Random(1).randbytes(300_000))
    service = shop(lambda _: None, lambda _: large)
    _, caller = guard(shared_rig, service)
    for key, message, mark in ("a", receipt(run=1), "r1"), ("b", large, "r2"):
        for outcome in "executed", "replayed":
            reply = caller.create(key)
            assert (reply.verdict, reply.message) == (("OK", outcome), message)
            assert (reply.metadata["receipt"], reply.metadata["seal-bin"]) == (mark, b"\0\xff")
    assert service.runs == 2 and caller.create("a", user="bob").message == receipt(run=3)


def test_each_status_counts_as_an_http_status(rig, shop):
    by_second_outcome = {
        "executed": "INVALID_ARGUMENT NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED ABORTED "
                    "FAILED_PRECONDITION OUT_OF_RANGE UNIMPLEMENTED UNAUTHENTICATED",
        "replayed": "UNKNOWN INTERNAL DATA_LOSS",
        "outcome_unknown": "CANCELLED DEADLINE_EXCEEDED UNAVAILABLE RESOURCE_EXHAUSTED"}
    service = shop()
    _, caller = guard(rig, service)
    for outcome, statuses in by_second_outcome.items():
        for status in statuses.split():
            service.steps = [fail(status, "no é")] * 100
            first, second = caller.create(status), caller.create(status)
            assert (first.status, first.text) == (status, "no é")
            assert second.verdict == (
                "FAILED_PRECONDITION" if outcome == "outcome_unknown" else status, outcome)
    assert service.runs == 16 + 9


def test_a_trailer_may_state_the_effect(rig, shop):
    def shed(context):
        context.set_trailing_metadata([("onceguard-effect", "none")])
        context.send_initial_metadata(())
        fail("UNAVAILABLE")(context)
    _, caller = guard(rig, shop(shed))
    first = caller.create()
    assert first.status == "UNAVAILABLE" and "onceguard-effect" not in first.metadata
    assert caller.create().verdict == ("OK", "executed")


@pytest.mark.parametrize("step, second", [
    (answer(200, framed(b""), GRPC.items()), "outcome_unknown"),
    # A common error page for gRPC in nginx.
    (answer(204, b"", [("grpc-status", "14")]), "outcome_unknown"),
    (answer(200, b"<p>Sign in</p>"), "outcome_unknown"),
    (answer(302, b"", [("Location", "/login")]), "outcome_unknown"),
    (answer(500, b"Internal Server Error"), "outcome_unknown"),
    (answer(404, b"no such route"), "executed"),
], ids=["no-status", "nginx", "page", "redirect", "500", "404"])
def test_only_a_status_of_grpc_says_that_the_work_was_done(rig, step, second):
    upstream = rig.upstream(step, answer(200, b"", [*GRPC.items(), ("grpc-status", "5")]))
    _, caller = guard(rig, upstream)
    assert caller.create().status != "OK"
    assert caller.create().verdict[1] == second and upstream.runs == 1 + (second == "executed")


def test_http1_to_a_grpc_server_says_so_and_holds_no_key(rig, shop):
    service = shop()
    gateway, caller = guard(rig, service.url.replace("h2c", "http"))
    assert [caller.create().verdict for _ in range(2)] == [
        ("UNAVAILABLE", "upstream_unreachable")] * 2
    gateway.wait_for_log("h2c://")
    gateway.reload(upstream=service.url)
    assert caller.create().verdict == ("OK", "executed") and service.runs == 1


def test_refusals_have_their_statuses(rig, shop):
    finish = threading.Event()
    service = shop(lambda _: finish.wait(60))
    _, caller = guard(rig, service, required=True, on_duplicate="reject", max_body="1KiB")
    first = in_background(caller.create)
    wait_for(lambda: service.runs, "the first call")
    waiting = caller.create()
    assert waiting.verdict == ("UNAVAILABLE", "in_flight")
    finish.set()
    assert first.result().status == "OK"
    assert [reply.verdict for reply in (
        caller.create(), caller.create(message=b""), caller.create(None), caller.create("k" * 300),
        caller.create("b", b"x" * 2000),
        caller.create("c", b"x" * 2000, compression=grpc.Compression.Gzip))] == [
        ("ALREADY_EXISTS", "duplicate"), ("INVALID_ARGUMENT", "key_reused"),
        ("INVALID_ARGUMENT", "key_missing"), ("INVALID_ARGUMENT", "key_invalid"),
        ("RESOURCE_EXHAUSTED", "too_large"), ("RESOURCE_EXHAUSTED", "too_large")]
    assert service.runs == 1


def test_a_retry_policy_waits_for_the_first_reply_and_never_runs_it_again(rig, shop):
    finish = threading.Event()
    service = shop(lambda _: finish.wait(60), fail("UNAVAILABLE"))
    gateway, _ = guard(rig, service, config={"access_log": True})
    caller = Caller(gateway.port, retries=True)
    replies = in_background(at_once, 4, lambda _: caller.create().message)
    wait_for(lambda: gateway.log.count("in_flight") >= 3, "the duplicates")
    finish.set()
    assert replies.result() == [receipt(run=1)] * 4
    assert caller.create("b").verdict == ("FAILED_PRECONDITION", "outcome_unknown")
    assert service.runs == 2


def test_neither_a_deadline_nor_a_cancellation_reaches_the_work(rig, shop):
    finish, seen = threading.Event(), []

    def slow(context):
        finish.wait(60)
        seen.append((context.is_active(), (context.time_remaining() or 1e9) > 3600))
    service = shop(slow, slow)
    _, caller = guard(rig, service, wait="30s")
    wait_for(lambda: caller.create("a", timeout=0.3).status == "DEADLINE_EXCEEDED" and service.runs,
             "a call that outlasts its deadline")
    call = caller.channel.unary_unary("/shop.Orders/Create").future(
        b"\x12\x01a", metadata=[("authorization", "Bearer ada"), ("idempotency-key", "b")])
    wait_for(lambda: service.runs == 2, "the second call")
    call.cancel()
    assert caller.create("c").status == "OK"
    finish.set()
    assert [caller.create(key).verdict for key in "ab"] == [("OK", "replayed")] * 2
    assert seen == [(True, True)] * 2


@pytest.mark.parametrize("route", [
    {"key": ["proto:2", "proto:1.2"], "ignore": ["proto:3", "proto:1.3"],
     "when": {"source": "proto:8", "equals": 0}},
    {"key": ["proto:request_id", "proto:buyer.id"], "ignore": ["proto:sent_at", "proto:1.seen_at"],
     "when": {"source": "proto:dry_run", "equals": False}} | DESCRIBED], ids=["number", "name"])
def test_fields_are_sources(rig, shop, route):
    _, caller = guard(rig, shop(), required=True, **route)

    def outcome(request_id="a", buyer=-7, at=1, **fields):
        message = order(request_id=request_id, buyer={"id": buyer, "seen_at": at}, sent_at=at,
                        **fields)
        return caller.create(None, message).verdict[1]
    assert [outcome(), outcome(at=2), outcome("b"), outcome(buyer=7), outcome(gift=False),
            outcome(""), outcome(dry_run=True)] == [
        "executed", "replayed", "executed", "executed", "key_reused", "key_missing", None]


def test_a_field_of_the_reply_says_whether_the_work_happened(rig, shop):
    service = shop(lambda _: receipt(accepted=False), lambda _: receipt(accepted=True))
    _, caller = guard(rig, service, success={"source": "proto:accepted", "equals": True},
                      **DESCRIBED)
    assert [caller.create().verdict[1] for _ in range(3)] == ["executed", "executed", "replayed"]


def test_with_descriptors_messages_are_the_same_exactly_if_protobuf_reads_them_so(rig, shop):
    pieces = [order(**fields) for fields in (
        {"request_id": "a"}, {"request_id": "b"}, {"items": {"tea": 1}}, {"items": {"tea": 0}},
        {"items": {"mug": 1}}, {"discounts": [-1]}, {"discounts": [-1, -1]}, {"gift": False},
        {"buyer": {}}, {"buyer": {"id": 1}}, {"buyer": {"name": "a"}}, {"address": ""},
        {"locker": 0}, {"guests": {"1": {}}}, {"guests": {"1": {"id": 1}}}, {"witnesses": [{}]},
        {"payment": "CARD"}, {"replaces": {"locker": 1}}, {"replaces": {"address": "x"}})]
    # What other encoders write: defaults, an unpacked list, an empty one, and long numbers.
    pieces += [b"\x12\x00", b"\x30\x00", b"\x28\x01", b"\x2a\x00", b"\x30\x81\x00", b"\x40\x02",
               b"\x40\x01", b"\x22\x05\x0a\x03tea", b"\x6a\x02\x08\x01"]
    _, caller = guard(rig, shop(), key="content", **DESCRIBED)
    chance, first_replies = random.Random(1), {}
    for _ in range(500):
        message = b"".join(chance.choices(pieces, k=chance.randint(1, 3)))
        value = json_format.MessageToJson(compiled().Order.FromString(message), sort_keys=True)
        expected = first_replies.setdefault(value, receipt(run=len(first_replies) + 1))
        assert caller.create(None, message).message == expected, message
    assert 100 < len(first_replies) < 400


def test_compression_changes_neither_the_call_nor_its_replay(rig, shop):
    reply, message = receipt(padding=b"x" * 5000), order(request_id="a", address="x" * 5000)
    service = shop(lambda _: reply, compression=grpc.Compression.Gzip)
    gateway, caller = guard(rig, service, key="proto:2")
    for coding in grpc.Compression.Gzip, grpc.Compression.Deflate, None:
        assert caller.create(None, message, compression=coding).message == reply
    only_plain = gateway.post(None, framed(message), "/shop.Orders/Create", headers=GRPC)
    assert only_plain.body == framed(reply) and only_plain.headers["grpc-encoding"] is None
    assert service.runs == 1


def test_a_malformed_message_gets_the_error_of_grpc_itself(rig, shop):
    service = shop()
    gateway, caller = guard(rig, service, **DESCRIBED)

    def nested(depth):
        message = b""
        for _ in range(depth - 1):
            size = len(message)
            message = bytes([0x4a, size & 127 | 128, size >> 7]) + message
        return message
    for message in b"\x12\x05a", b"\x00", b"\x0a\x01\xff", b"\x0b" * 5000, nested(101):
        assert caller.create("k", message).verdict == ("INTERNAL", "bad_request")

    def status_for(body, coding=None):
        return gateway.post("k", body, "/shop.Orders/Create",
                            headers=GRPC | {"grpc-encoding": coding}).headers["grpc-status"]
    assert [status_for(framed(b"abc")[:-1]), status_for(framed(b"", 1)),
            status_for(framed(b"") * 2), status_for(framed(b"abc", 1), "gzip"),
            status_for(framed(b"abc", 1), "snappy")] == ["13"] * 4 + ["12"]
    assert service.runs == 0 and caller.create("k", nested(100)).status == "OK"


@pytest.mark.parametrize("route", [{}, DESCRIBED], ids=["plain", "described"])
def test_a_stream_of_requests_passes_through_a_route_that_matches_it(rig, shop, route):
    _, caller = guard(rig, shop(), match="POST /shop.Orders/*", key="content", **route)
    chat = caller.channel.stream_stream("/shop.Orders/Chat")
    for _ in range(2):
        assert list(chat(iter([b"a" * 50_000] * 5), 30)) == [b"a" * 50_000] * 5
    sent = queue.Queue()
    replies = chat(iter(sent.get, None), 30)
    for message in b"a", b"b":
        sent.put(message)
        assert next(replies) == message
    sent.put(None)
    assert list(replies) == [] and "onceguard-outcome" not in dict(replies.initial_metadata())


def test_no_call_gets_round_a_business_key(rig):
    upstream = rig.upstream()
    gateway, _ = guard(rig, upstream, mode="business", key="proto:2", when={"source": "proto:2"})
    body = framed(order(request_id="coupon"))
    for sent, headers in (body * 2, GRPC), (body, {"Content-Type": "text/plain"}):
        refusal = gateway.post(None, sent, "/shop.Orders/Create", headers=headers)
        assert refusal.outcome == "bad_request"
    assert upstream.runs == 0


def test_no_route_takes_a_health_check(rig):
    gateway = rig.gateway(rig.upstream(), match="/**", mode="debounce")
    assert [gateway.post(None, framed(b""), "/grpc.health.v1.Health/Check", headers=GRPC).verdict
            for _ in range(2)] == [(201, None)] * 2


def test_a_stream_of_replies_comes_as_it_is_sent_and_is_replayed(rig, shop):
    finish = threading.Event()
    service = shop(lambda _: finish.wait(60))
    _, caller = guard(rig, service, match="POST /shop.Orders/Track")

    def track():
        method = caller.channel.unary_stream("/shop.Orders/Track")
        return method(b"", 30, [("idempotency-key", "k")])
    replies = track()
    assert next(replies) == b""
    finish.set()
    assert list(replies) == [receipt(run=1)]
    assert list(track()) == [b"", receipt(run=1)] and service.runs == 1


def test_a_reply_that_breaks_off_ends_with_a_status(rig, shop):
    finish = threading.Event()
    service = shop(lambda _: finish.wait(60))
    _, caller = guard(rig, service, match="POST /shop.Orders/Track", timeout="1s", linger="0s")
    replies = caller.channel.unary_stream("/shop.Orders/Track")(b"", 30, [("idempotency-key", "k")])
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED(.|\n)*may still be carried out"):
        list(replies)
    finish.set()


def test_adding_descriptors_or_changing_them_runs_nothing_twice(shared_rig, shop):
    service = shop()
    route = {"match": "POST /shop.Orders/Create", "mode": "replay", "key": "content"}
    gateway, caller = guard(shared_rig, service, **route)
    messages = [order(request_id=name, weight=1.5) for name in "ab"]
    caller.create(None, messages[0])
    gateway.reload(routes=[route | DESCRIBED])
    caller.create(None, messages[1])
    # Field 12 becomes field 15, so that it is unknown in these messages.
    changed = compiled().descriptors.replace(b"weight\x18\x0c", b"weight\x18\x0f")
    assert changed != compiled().descriptors
    (shared_rig.dir / "orders.pb").write_bytes(changed)
    gateway.reload()
    assert [caller.create(None, each).verdict for each in messages] == [("OK", "replayed")] * 2


@pytest.mark.parametrize("settings, cause", [
    ("key: 'proto:request_id'", "needs `grpc: {descriptors: FILE}`"),
    ("key: 'proto:0'", "a protobuf path has field numbers or names"),
    ("key: 'proto:requestId', grpc: {descriptors: orders.pb}", "is no field of the request"),
    ("key: 'proto:buyer', grpc: {descriptors: orders.pb}", "is a message or a list"),
    ("failure: {source: 'proto:buyer'}, grpc: {descriptors: orders.pb}", "no field of the reply"),
    ("grpc: {descriptors: config.yaml}", "protoc --include_imports"),
    ("grpc: {descriptors: orders.pb}}, {match: /shop.Order/Create, mode: replay, "
     "grpc: {descriptors: orders.pb}", "is no method in `grpc.descriptors`"),
])
def test_a_wrong_route_is_refused(rig, shop, settings, cause):
    (rig.dir / "config.yaml").write_text(
        "upstream: http://127.0.0.1:9\n"
        f"routes: [{{match: /shop.Orders/Create, mode: replay, {settings}}}]\n")
    assert cause in rig.run("check", "config.yaml").stderr


def test_explain_names_the_field_that_differs(rig, shop):
    gateway, _ = guard(rig, rig.upstream(), key="proto:request_id", **DESCRIBED)
    head = b"POST /shop.Orders/Create\r\ncontent-type: application/grpc\r\n\r\n"
    (rig.dir / "a").write_bytes(head + order(request_id="a\r\n", sent_at=1))
    (rig.dir / "b").write_bytes(head + framed(order(request_id="a\r\n", sent_at=2)) + b"\n")
    said = " ".join(rig.run("explain", "--config", gateway.config_path, "a", "b").stdout.split())
    assert "key_reused" in said and "content proto:sent_at differs" in said


def test_an_operator_or_the_service_gives_the_reply(rig, shop):
    given = {"grpc": {"reply_hex": receipt(run=9).hex()}, "trailers": {"receipt": "r9"}}
    finding = json.dumps({"effect": "done", "answer": given})
    asked = rig.upstream(default=answer(200, finding.encode()))
    gateway, _ = guard(rig, shop(fail("UNAVAILABLE")), on_unknown="ask", ask={"url": asked.url})
    reply = Caller(gateway.port, retries=True).create()
    assert (reply.message, reply.metadata["receipt"]) == (receipt(run=9), "r9")

    gateway, caller = guard(rig, rig.upstream(default=raw(b"")), admin=True)

    def after_decision(key, decided):
        lost = caller.create(key)
        assert lost.verdict == ("UNKNOWN", "upstream_failed")
        record = f"/v1/records/{lost.metadata['onceguard-key']}"
        assert gateway.admin("POST", f"{record}/done", {"answer": {"grpc": {}}}).status == 400
        assert gateway.admin("POST", f"{record}/done", {"answer": decided}).status == 204
        return caller.create(key), gateway.admin("GET", record).json()
    reply, record = after_decision("a", given)
    assert record["grpc"] == {"status": "OK", "reply_hex": [reply.message.hex()]}
    assert after_decision("b", record["answer"])[0].message == receipt(run=9)
    reply, record = after_decision("c", {"grpc": {"status": "not_found", "message": "100% é"}})
    assert reply.status == "NOT_FOUND" and reply.text == record["grpc"]["message"] == "100% é"
    assert after_decision("d", {"status": 201})[0].verdict == ("ALREADY_EXISTS", "result_not_kept")


def test_the_recipes(rig, shop):
    page = (ROOT / "docs/recipes/grpc.md").read_text()
    by_metadata, by_field = map(yaml.safe_load, re.findall("```yaml\n(.*?)```", page, re.S))
    assert json.loads(re.search("```json\n(.*?)```", page, re.S)[1]) == RETRYING
    for config, key in (by_metadata, "k"), (by_field, None):
        service = shop()
        caller = Caller(rig.gateway(service, {"routes": config["routes"]}).port, retries=True)
        assert [caller.create(key).message for _ in range(2)] == [receipt(run=1)] * 2
        assert service.runs == 1
