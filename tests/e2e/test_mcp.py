"""`mode: mcp` before a scripted server. tests/protocols has the official SDKs."""
import gzip
import json
import re
import threading
import uuid

import pytest
import yaml

import frames
from mcp_calls import (EVENT_STREAM, PROGRESS, error, event, events, messages_in, numbered, result,
                       send, stream, texts_of, tool_call)
from rig import BINARY, ROOT, Gateway
from upstream import answer, raw
from waiting import at_once, free_port, in_background, wait_for

NOTE = "This is the result of an earlier call with the same arguments. The tool was not run again."
INITIALIZE = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {}}


def guard(rig, upstream, config=None, **route):
    usual = {"match": "POST /mcp", "mode": "mcp", "tools": ["charge", "send_*"]}
    return rig.gateway(upstream, config, **usual | route)


def cancellation(call_id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": call_id}}


def open_call(gateway, message):
    body = json.dumps(message).encode()
    return gateway.wire().send(
        b"POST /mcp HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer ada\r\nMcp-Session-Id: s1\r\n"
        b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


def test_a_retry_gets_only_the_result_under_its_own_id(shared_rig):
    first = result(1, structuredContent={"cents": 12345678901234567890})
    upstream = shared_rig.upstream(events(PROGRESS, first, headers=[("Mcp-Session-Id", "s1")]))
    gateway = guard(shared_rig, upstream)
    executed = send(gateway, tool_call(1))
    assert messages_in(executed) == [PROGRESS, first] and executed.headers["Mcp-Session-Id"] == "s1"
    replay = send(gateway, tool_call("b", meta={"traceparent": "00-1"}), session="s2")
    assert replay.verdict == (200, "replayed") and replay.headers["Mcp-Session-Id"] is None
    first["result"]["content"].append({"type": "text", "text": NOTE})
    assert messages_in(replay) == [first | {"id": "b"}] and upstream.runs == 1


def test_only_calls_of_the_listed_tools_are_guarded(rig):
    upstream = rig.upstream(default=numbered())
    routes = [{"match": "POST /mcp", "mode": "mcp", "tools": ["send_*", "*_a*b"]},
              {"match": "POST /mcp", "mode": "mcp", "tools": "charge", "name": "charges",
               "ignore": "json:/params/arguments/at"}]
    gateway = rig.gateway(upstream, {"routes": routes})

    def second_outcome(message):
        return [send(gateway, message).outcome for _ in range(2)][1]
    guarded = ["charge", "send_mail", "send_", "x_ab", "_a_b"]
    assert {second_outcome(tool_call(1, tool=name)) for name in guarded} == {"replayed"}
    others = [tool_call(1, tool=name) for name in ("search", "resend_mail", "charges", "_ba")]
    others += [INITIALIZE, result(1), {"jsonrpc": "2.0", "method": "notifications/initialized"}]
    assert {second_outcome(message) for message in others} == {None}
    assert send(gateway, tool_call(2, {"order": "A-1", "at": 5})).outcome == "replayed"
    assert upstream.runs == len(guarded) + 2 * len(others)


def test_a_key_may_stand_in_any_of_its_places(rig):
    upstream = rig.upstream(default=numbered())
    gateway = guard(rig, upstream)
    for name in "idempotency_key", "idempotencyKey":
        for call in (tool_call(1, **{name: "k"}), tool_call(2, meta={name: "k"}),
                     tool_call(3, {"order": "A-1", name: "k"})):
            assert texts_of(send(gateway, call)) == ["run 1"]
    assert texts_of(send(gateway, tool_call(4, idempotency_key="other"))) == ["run 2"]
    assert texts_of(send(gateway, tool_call(5, tool="send_mail", idempotency_key="k"))) == ["run 3"]
    reused = send(gateway, tool_call(6, {"order": "B-2"}, idempotency_key="k"))
    assert reused.verdict == (200, "key_reused") and "give it a new key" in texts_of(reused)[0]
    two_keys = tool_call(7, idempotency_key="k", idempotencyKey="j")
    assert send(gateway, two_keys).outcome == "key_invalid"
    blank = [tool_call(8, {"order": "A-1", "idempotency_key": key}) for key in ("", None)]
    assert [texts_of(send(gateway, call)) for call in blank] == [["run 4"], ["run 4", NOTE]]


def test_a_call_without_a_key_is_forgotten_sooner(rig):
    gateway = guard(rig, rig.upstream(numbered(), numbered(), raw(b""), raw(b"")), admin=True)

    def minutes_left(call):
        record = send(gateway, call).headers["Onceguard-Key"]
        return round(gateway.admin("GET", f"/v1/records/{record}").json()["expires_in_ms"] / 60_000)
    calls = [tool_call(1), tool_call(2, idempotency_key="k"),
             tool_call(3, {"n": 3}), tool_call(4, idempotency_key="j")]
    assert list(map(minutes_left, calls)) == [5, 24 * 60, 60, 24 * 60]


def test_the_session_is_the_caller_only_without_a_credential(rig):
    gateway = guard(rig, rig.upstream(default=numbered()), tools="*")
    senders = [("ada", "s1"), ("ada", "s2"), ("ada", None), ("bob", "s1"), (None, "s1"),
               (None, "s2"), (None, "s1")]
    assert [texts_of(send(gateway, tool_call(1), session, user))[0] for user, session in senders] \
        == [f"run {n}" for n in (1, 1, 1, 2, 3, 4, 3)]
    # A long name does not make a short key random, which would make it one for all callers.
    call = tool_call(1, tool="createPaymentIntentForOrder", idempotency_key="1")
    assert [send(gateway, call, user=user).outcome for user in ("ada", "bob")] == ["executed"] * 2
    call = tool_call(1, idempotency_key=str(uuid.uuid4()))
    assert [send(gateway, call, user=user).outcome for user in ("ada", "bob")] \
        == ["executed", "caller_changed"]
    assert [send(gateway, tool_call(1), None, None).outcome for _ in range(2)] \
        == ["executed", "caller_changed"]


def test_duplicates_wait_for_the_first_result(rig):
    finish = threading.Event()
    upstream = rig.upstream(default=numbered(after=finish))
    gateway = guard(rig, upstream)
    replies = in_background(at_once, 8, lambda n: send(gateway, tool_call(n), f"s{n}"))
    upstream.wait_for_runs(1)
    finish.set()
    assert [(messages_in(reply)[0]["id"], texts_of(reply)[0]) for reply in replies.result()] \
        == [(n, "run 1") for n in range(8)]
    assert upstream.runs == 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_progress_comes_at_once_and_the_result_once_it_is_recorded(rig, line_end):
    go_on = threading.Event()
    progress, last = event(PROGRESS, line_end), event(result(1), line_end)
    upstream = rig.upstream(stream(*[progress] * 20, last[:30], go_on, last[30:]))
    gateway = guard(rig, upstream, max_result="200B", wait="0s")
    with open_call(gateway, tool_call(1)) as wire:
        wire.read_head()
        seen = b""
        while seen != progress * 20:
            seen += wire.read_chunk()
        waiting = send(gateway, tool_call(2))
        assert waiting.outcome == "in_flight" and "will not run twice" in texts_of(waiting)[0]
        go_on.set()
        assert b"".join(iter(wire.read_chunk, b"")).rstrip() == last.rstrip()
    assert texts_of(send(gateway, tool_call(3))) == ["charged", NOTE] and upstream.runs == 1


def test_http2_carries_it_on_both_sides(rig):
    upstream = frames.upstream(rig, frames.by_hand)
    gateway = guard(rig, upstream)
    with frames.Client(gateway.port) as client:
        def call(call_id):
            return client.open("POST", "/mcp", ("authorization", "Bearer ada")).send_body(
                json.dumps(tool_call(call_id)).encode())
        first = call(1)
        server = upstream.wait_for_streams(1).wait()
        server.send_head([(":status", "200"), ("content-type", "text/event-stream")])
        server.send_body(event(PROGRESS), ends=False)
        wait_for(lambda: first.body == event(PROGRESS), "the progress")
        first.reset()
        second = call(2)
        server.send_body(event(result(1)), ends=False)
        assert second.verdict == (200, "replayed") and json.loads(second.body)["id"] == 2
    assert len(upstream.streams) == 1


def test_a_duplicate_gets_the_same_task(rig):
    created = {"jsonrpc": "2.0", "id": 1, "result": {"task": {"taskId": "t", "status": "working"}}}
    gateway = guard(rig, upstream := rig.upstream(events(created)))
    assert [messages_in(send(gateway, tool_call(n, task={}))) for n in (1, 2)] == [
        [created], [created | {"id": 2}]]
    assert upstream.runs == 1


@pytest.mark.parametrize("step, outcome", [
    (events(result(1, isError=True)), "replayed"),
    (answer(200, json.dumps(result(1)).encode()), "replayed"),
    (answer(200, gzip.compress(event(result(1))), [EVENT_STREAM, ("Content-Encoding", "gzip")]),
     "replayed"),
    (events(error(1, -32602)), "replayed"),
    (events(result(1, "x" * 2_000_000)), "result_not_kept"),
    (events(error(1, -32601)), "executed"),
    (events(error(1, -32042)), "executed"),
    (events({"id": 1, "result": {"resultType": "input_required"}}), "executed"),
    (answer(404, json.dumps(error(None, -32600)).encode()), "executed"),
    (events(error(1, -32603)), "outcome_unknown"),
    (events(error(1, -32800)), "outcome_unknown"),
    (events(error(1, 0, "Request cancelled")), "outcome_unknown"),
    (answer(500, json.dumps(error(1, -32603)).encode()), "outcome_unknown"),
    (answer(202, b""), "outcome_unknown"),
])
def test_what_an_answer_says_of_the_tool(rig, step, outcome):
    upstream = rig.upstream(step, default=numbered())
    gateway = guard(rig, upstream)
    assert send(gateway, tool_call(1)).outcome == "executed"
    retry = send(gateway, tool_call(2))
    assert (retry.verdict, messages_in(retry)[-1]["id"]) == ((200, outcome), 2)
    assert upstream.runs == 1 + (outcome == "executed")


@pytest.mark.parametrize("step", [events(PROGRESS), stream(event(PROGRESS), None),
                                  stream(event(result(1))[:-1], None), raw(b"")])
def test_a_lost_result_holds_the_key_and_tells_the_model(rig, step):
    upstream = rig.upstream(step)
    gateway = guard(rig, upstream)
    for call_id in 1, 2:
        reply = send(gateway, tool_call(call_id))
        response = messages_in(reply)[-1]
        assert (reply.status, response["id"], response["result"]["isError"]) == (200, call_id, True)
        assert "Do not call the tool again" in texts_of(reply)[0]
    assert reply.outcome == "outcome_unknown" and upstream.runs == 1


def test_a_route_may_let_an_error_result_run_again(rig):
    upstream = rig.upstream(events(result(1, isError=True)), events(result(2, isError=False)))
    gateway = guard(rig, upstream, failure={"source": "json:/result/isError"})
    assert [send(gateway, tool_call(n)).outcome for n in (1, 2, 3)] \
        == ["executed", "executed", "replayed"]


def test_a_record_is_found_by_its_tool_and_key(shared_rig):
    gateway = guard(shared_rig, shared_rig.upstream(default=numbered()), name="tools")
    send(gateway, tool_call(1, idempotency_key="k"))
    shown = shared_rig.run("keys", "show", "--config", gateway.config_path, "--route", "tools",
                           "--key", "charge", "--key", "k", "--caller", "Bearer ada")
    assert "run 1" in shown.stdout, shown.stderr


def test_a_stream_that_the_client_will_resume_gets_no_ending_of_ours(rig):
    priming = b"id: 7\nretry: 100\ndata: \n\n"
    gateway = guard(rig, rig.upstream(answer(200, priming, [EVENT_STREAM])))
    assert send(gateway, tool_call(1)).body == priming
    assert send(gateway, tool_call(2)).outcome == "outcome_unknown"


def test_no_kind_of_cancellation_reaches_a_guarded_call(shared_rig):
    finish = threading.Event()
    upstream = shared_rig.upstream(default=numbered(after=finish))
    first, other = guard(shared_rig, upstream), guard(shared_rig, upstream)
    wires = [open_call(first, tool_call(n, {"order": n})) for n in range(1, 5)]
    upstream.wait_for_runs(4)
    for wire in wires:
        wire.close()
    assert [send(other, cancellation(n)).status for n in (1, 2, 3, "4")] == [202] * 4
    assert send(other, cancellation(1), session=None).status == 202
    assert send(other, None, method="DELETE").status == 405 and upstream.runs == 4

    send(other, cancellation(5))
    send(other, cancellation(1), session="s2")
    send(other, None, session="s2", method="DELETE")
    assert upstream.runs == 7
    finish.set()
    assert {send(other, tool_call(9, {"order": n})).outcome for n in range(1, 5)} == {"replayed"}
    assert send(other, None, method="DELETE").status == 202 and upstream.runs == 8


def test_a_busy_session_lets_no_cancellation_through(shared_rig):
    finish, count = threading.Event(), 40
    upstream = shared_rig.upstream(default=numbered(after=finish))
    gateway = guard(shared_rig, upstream)
    replies = in_background(at_once, count, lambda n: send(gateway, tool_call(n, {"order": n})))
    upstream.wait_for_runs(count)
    assert {send(gateway, cancellation(n)).status for n in range(count)} == {202}
    finish.set()
    assert {reply.outcome for reply in replies.result()} == {"executed"} and upstream.runs == count


@pytest.mark.parametrize("body", [
    json.dumps([INITIALIZE, tool_call(1)]),
    json.dumps(tool_call(1, {"cents": float("nan")})),
    json.dumps(tool_call(1)).replace('"method"', '"method": "ping", "method"'),
    json.dumps(tool_call(1)).replace('"name"', '"name": "search", "name"'),
    json.dumps(tool_call(1)).replace('"id": 1, ', ""),
])
def test_a_call_that_cannot_be_guarded_is_refused(rig, body):
    upstream = rig.upstream()
    assert send(guard(rig, upstream), body).outcome == "bad_request" and upstream.runs == 0


def test_the_same_call_in_other_spellings_is_a_duplicate(rig):
    upstream = rig.upstream(default=numbered())
    gateway = guard(rig, upstream)
    plain = json.dumps(tool_call(1, {"a": 1, "b": "é"}))
    send(gateway, plain)
    for body in ("\ufeff" + plain + "\r\n", plain.replace("method", "m\\u0065thod"),
                 plain.replace("tools/call", "tools\\/call"),
                 json.dumps(tool_call(2, {"b": "é", "a": 1.0}), indent=2, ensure_ascii=False)):
        assert send(gateway, body).outcome == "replayed"
    coded = send(gateway, gzip.compress(plain.encode()), headers={"Content-Encoding": "gzip"})
    assert coded.outcome == "replayed"
    cut_emoji = [send(gateway, tool_call(n, {"text": "\ud83d"})).outcome for n in (3, 4)]
    assert cut_emoji == ["executed", "replayed"] and upstream.runs == 2


def test_a_newer_client_gets_the_result_type_that_it_needs(rig):
    gateway = guard(rig, rig.upstream(default=numbered()))
    send(gateway, tool_call(1))
    replay = send(gateway, tool_call(2), headers={"MCP-Protocol-Version": "2026-07-28"})
    assert replay.json()["result"]["resultType"] == "complete"


def test_a_missing_credential_stays_a_401_for_the_client(rig):
    gateway = guard(rig, rig.upstream(), caller_required=True)
    refusal = send(gateway, tool_call(1), None, None)
    assert (refusal.status, refusal.json()["id"]) == (401, 1) and "error" in refusal.json()


def test_a_change_of_config_keeps_the_records(shared_rig):
    upstream = shared_rig.upstream(default=numbered())
    gateway = guard(shared_rig, upstream)
    calls = [tool_call(1), tool_call(2, idempotency_key="k")]
    assert [send(gateway, call).outcome for call in calls] == ["executed"] * 2
    gateway.reload(routes=[{"match": "POST /mcp", "name": "new", "mode": "mcp", "tools": "*"}])
    assert [send(gateway, call).outcome for call in calls] == ["replayed"] * 2


def test_the_jsonrpc_profile_takes_the_same_care_of_streams(rig):
    question = {"jsonrpc": "2.0", "id": 0, "method": "elicitation/create"}
    update = {"jsonrpc": "2.0", "method": "update"}
    upstream = rig.upstream(
        events(PROGRESS, question, result(1, "a"), update, result(1, "b"),
               headers=[("Mcp-Session-Id", "s1")]),
        events(error(1, 0, "Request cancelled")), events(PROGRESS), events(error(1, -32601)),
        default=numbered())
    gateway = rig.gateway(upstream, match="POST /mcp", profile="jsonrpc",
                          failure={"source": "json:/error/code", "equals": -32601})

    def retry(key):
        return [send(gateway, {"id": n, "method": "pay"}, headers={"Idempotency-Key": key})
                for n in (1, 2)][1]
    replay = retry("a")
    assert messages_in(replay) == [result(2, "a"), update, result(2, "b")]
    assert replay.headers["Mcp-Session-Id"] is None
    assert [retry(key).outcome for key in "bcd"] == ["outcome_unknown"] * 2 + ["executed"]


def test_debounce_lets_a_handshake_repeat_and_knows_a_retried_call(rig):
    upstream, port = rig.upstream(default=numbered()), free_port()
    gateway = Gateway(rig.spawn(BINARY, "serve", "--upstream", upstream.url, "--store", "memory",
                                "--listen", f"127.0.0.1:{port}", "--debounce", "60s"), port)
    for _ in range(2):
        assert send(gateway, INITIALIZE, session=None).verdict == (200, None)
        initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        assert send(gateway, initialized, session=None).verdict == (202, None)
    assert texts_of(send(gateway, tool_call(1))) == ["run 5"]
    assert texts_of(send(gateway, tool_call(2), session="s2")) == ["run 5", NOTE]
    stateless = send(gateway, tool_call(3), None, headers={"MCP-Protocol-Version": "2025-11-25"})
    assert stateless.outcome == "replayed" and upstream.runs == 5


@pytest.mark.parametrize("route, cause", [
    ("{match: /mcp, mode: mcp}", "tools: must name the tools"),
    ("{match: /mcp, mode: mcp, tools: 'a, b'}", "write several as [a, b]"),
    ("{match: /mcp, mode: mcp, tools: a, ignore: 'json:/at'}", "is json:/params/arguments/at"),
    ("{match: /mcp, mode: replay, tools: a}", "tools: needs `mode: mcp`"),
    ("{match: /mcp, mode: mcp, tools: 'a*'}, {match: /mcp, mode: mcp, tools: ab}", "never applies"),
])
def test_a_wrong_route_is_refused(rig, route, cause):
    (rig.dir / "config.yaml").write_text(f"upstream: http://127.0.0.1:9\nroutes: [{route}]\n")
    assert cause in rig.run("check", "config.yaml").stderr


def test_explain_names_the_argument_that_differs(rig):
    config = guard(rig, rig.upstream()).config_path
    for number, name in enumerate("ab"):
        call = tool_call(number, {"n": 1, "at": number})
        (rig.dir / name).write_text(f"POST /mcp HTTP/1.1\nX-API-Key: k\n\n{json.dumps(call)}\n")
    said = " ".join(rig.run("explain", "--config", config, "a", "b").stdout.split())
    assert "(mcp, window 5m)" in said
    assert said.endswith("both run. content json:/params/arguments/at differs")


def test_an_operator_or_the_service_gives_the_tool_result(rig):
    finding = {"effect": "done", "answer": {"tool_result": result(0, "found")["result"]}}
    service = rig.upstream(default=answer(200, json.dumps(finding).encode()))
    asking = guard(rig, rig.upstream(raw(b"")), on_unknown="ask", ask={"url": service.url})
    send(asking, tool_call(1))
    assert wait_for(lambda: texts_of(send(asking, tool_call(2))) == ["found", NOTE], "the finding")

    gateway = guard(rig, rig.upstream(default=raw(b"")), admin=True)

    def after_decision(key, given):
        record = send(gateway, tool_call(1, idempotency_key=key)).headers["Onceguard-Key"]
        assert gateway.admin("POST", f"/v1/records/{record}/done", {"answer": given}).status == 204
        return (send(gateway, tool_call(2, idempotency_key=key)),
                gateway.admin("GET", f"/v1/records/{record}").json())
    replay, record = after_decision("a", {"tool_result": "paid"})
    assert replay.json() == result(2, "paid") and record["tool_result"] == replay.json()["result"]
    assert after_decision("b", {"status": 201, "body": "paid"})[0].outcome == "result_not_kept"


def test_the_recipes(rig):
    page = (ROOT / "docs/recipes/mcp.md").read_text()
    plain, own_key = map(yaml.safe_load, re.findall("```yaml\n(.*?)```", page, re.S))
    upstream = rig.upstream(default=numbered())
    gateway = rig.gateway(upstream, {"routes": plain["routes"]})
    assert [texts_of(send(gateway, tool_call(n))) for n in (1, 2)] == [["run 1"], ["run 1", NOTE]]
    assert NOTE in " ".join(page.split())

    gateway = rig.gateway(upstream, {"routes": own_key["routes"]})
    assert [texts_of(send(gateway, tool_call(1, {"order": "A-1", "note": user}), user=user))
            for user in ("ada", "bob")] == [["run 2"]] * 2
    assert send(gateway, tool_call(2, {"note": "none"})).outcome == "key_missing"
