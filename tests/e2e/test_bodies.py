"""Sources in compressed bodies, routes chosen by `when`, and answers that stream."""
import gzip
import json
import lzma
import resource
import threading
import zlib

import brotli
import pytest
import zstandard

from upstream import answer

CODINGS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress,
           "zstd": zstandard.compress}
FORM = "application/x-www-form-urlencoded"
GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize("source, content_type, body", [
    ("json:/id", "application/json", b'{"id":"e1","pad":"%s"}'),
    ("xml:/e/@id", "text/xml", b'<e id="e1">%s</e>'),
    ("form:id", FORM, b"id=e1&pad=%s"),
    ("form:id", "multipart/form-data; boundary=b",
     b'--b\r\nContent-Disposition: form-data; name="id"\r\n\r\ne1\r\n--b\r\n\r\n%s\r\n--b--\r\n')],
    ids=["json", "xml", "form", "multipart"])
def test_a_key_is_found_under_every_coding(rig, source, content_type, body):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, mode="business", key=source, max_body="64KiB")

    def post(coding, data):
        headers = {"Content-Type": content_type, "Content-Encoding": coding}
        return gateway.post(body=data, headers=headers)
    small, huge = body % (b"x" * 500), body % (b"x" * (5 << 20))
    sent = gzip.compress(small)
    assert post("gzip", sent).outcome == "executed"
    assert post(None, small).outcome == "duplicate"
    assert post("gzip, br", brotli.compress(sent)).outcome == "duplicate"
    for coding, compress in CODINGS.items():
        assert post(coding, compress(small)).outcome == "duplicate", coding
        assert post(coding, compress(huge)).verdict == (413, "too_large"), coding
    assert post("gzip", sent[:-9]).outcome == "key_missing"
    assert [request.body for request in upstream.requests] == [sent]


@pytest.mark.parametrize("source, headers, body", [
    ("json:/id", {}, b'{"id":"e1","total":NaN}'),
    ("json:/id", {}, b'/* first */ {"id":"e1"}'),
    ("json:/id", {}, '{"id":"e1"}'.encode("utf-16")),
    ("json:/id", GZIP, gzip.compress(b'{"id":"e1"}', mtime=0)[:-8]),
    ("json:/id", {"Content-Encoding": "lzma"}, lzma.compress(b'{"id":"e1"}')),
    ("xml:/e/id", {}, b'<!DOCTYPE e SYSTEM "e.dtd"><e><id>e1</id></e>'),
    ("xml:/e/id", {}, b"<e><id>e1</id><note>Tea & cake</note></e>"),
    ("form:id", GZIP | {"Content-Type": FORM}, gzip.compress(b"id=e1", mtime=0)[:-8]),
    ("form:id", {"Content-Type": "multipart/form-data; boundary=b"},
     b'--b\nContent-Disposition: form-data; name="id"\n\ne1\n--b--\n')], ids=range(9))
def test_a_body_that_cannot_be_read_is_no_way_round_an_optional_key(rig, source, headers, body):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, key=source)
    refusal = gateway.post(body=body, headers=headers)
    assert refusal.verdict == (400, "key_invalid") and "cannot be read" in refusal.json()["reason"]
    assert upstream.runs == 0
    for keyless in "", "a=1", '{"a":1}', "<a/>":
        assert gateway.post(body=keyless).outcome == "unprotected", keyless


def test_a_token_or_the_content_still_guards_a_body_that_cannot_be_read(rig):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"routes": [
        {"match": "POST /token", "mode": "token"},
        {"match": "POST /content", "mode": "debounce", "window": "1h",
         "key": ["content", "form:id"]}]})
    headers = {"Content-Type": "multipart/form-data; boundary=b",
               "Submit-Token": gateway.post(target="/.onceguard/tokens").json()["token"]}
    for target in "/token", "/content":
        assert [gateway.post(target=target, body="--b", headers=headers).status
                for _ in range(2)] == [201, 409]
    assert upstream.runs == 2


@pytest.mark.release_only
def test_xml_that_outgrows_the_memory_is_refused(rig):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (170 << 20,) * 2)
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"threads": 1}, spawn_options={"preexec_fn": cap},
                          key="xml:/e/id")
    # Expat keeps a table of all names.
    body = b"<e><id>1</id>%s</e>" % b"".join(b"<n%x/>" % n for n in range(1_600_000))
    assert [gateway.post(body=body).verdict for _ in range(2)] == [(503, "overloaded")] * 2
    assert upstream.runs == 0
    assert gateway.post(body="<e><id>1</id></e>").outcome == "executed"


@pytest.mark.parametrize("decodes, second", [(False, "key_reused"), (True, "replayed")])
def test_decode_body_compares_the_decoded_content(rig, decodes, second):
    gateway = rig.gateway(rig.upstream(), decode_body=decodes, max_body="64KiB")
    assert gateway.post("k", gzip.compress(b'{"a":1,"b":2}'), headers=GZIP).outcome == "executed"
    assert gateway.post("k", '{"b":2,"a":1}').outcome == second
    assert gateway.post("k", gzip.compress(b'{"a":2}'), headers=GZIP).outcome == "key_reused"
    bomb = gateway.post("bomb", gzip.compress(bytes(1 << 20)), headers=GZIP)
    assert bomb.outcome == ("too_large" if decodes else "executed")


def test_when_falls_through_to_the_next_route(rig):
    routes = [
        {"match": "POST /orders", "name": "pay", "mode": "business", "key": "json:/no",
         "when": [{"source": "json:/op", "equals": "pay"}, {"source": "header:X-Live"}]},
        {"match": "POST /orders", "name": "other", "mode": "debounce", "window": "1h",
         "max_body": 100, "when": {"source": "json:/op", "starts_with": ["p", "r"]}}]
    gateway = rig.gateway(rig.upstream(), {"routes": routes})

    def fate(body, live="1"):
        reply = gateway.post(body=body, headers={"X-Live": live})
        return reply.outcome, reply.headers.get("Onceguard-Key", "").partition(":")[0]
    assert fate({"op": "pay", "no": 1}) == ("executed", "pay")
    assert fate('{"op":"read","op":"pay","no":1}') == ("duplicate", "pay")
    assert fate({"op": "pay", "no": 1}, live=None) == ("executed", "other")
    assert fate({"op": "refund", "pad": "x" * 100}) == ("too_large", "")
    assert [fate({"op": "list"}) for _ in range(2)] == [(None, "")] * 2


def test_a_condition_on_the_head_needs_no_body(rig):
    gateway = rig.gateway(rig.upstream(), mode="debounce", max_body=10,
                          when={"source": "query:action", "equals": "save"})
    assert gateway.post(body="x" * 100, target="/orders?action=list").verdict == (201, None)
    assert gateway.post(body="x" * 100, target="/orders?action=save").status == 413


@pytest.mark.parametrize("header", [b"Content-Type: application/x-ndjson",
                                    b"Content-Type: application/jsonl; charset=utf-8",
                                    b"X-Accel-Buffering: no"])
def test_progress_streams_and_is_replayed_whole(rig, header):
    seen = threading.Event()

    def report(peer, request, run):
        peer.send(b"HTTP/1.1 200 OK\r\n%s\r\nTransfer-Encoding: chunked\r\n\r\n" % header)
        peer.send(b"2\r\n1\n\r\n")
        seen.wait(60)
        peer.send(b"2\r\n2\n\r\n0\r\n\r\n")
    gateway = rig.gateway(rig.upstream(report), caller="none")
    with gateway.wire() as wire:
        wire.send(b"POST /orders HTTP/1.1\r\nHost: a\r\nIdempotency-Key: k\r\n"
                  b"Content-Length: 0\r\n\r\n")
        assert (wire.read_head().outcome, wire.read_chunk()) == ("executed", b"1\n")
        seen.set()
        assert b"".join(iter(wire.read_chunk, b"")) == b"2\n"
    assert gateway.post("k", "").body == b"1\n2\n"


def test_a_form_that_fails_keeps_its_token(rig):
    upstream = rig.upstream(answer(200, b"<form>"), answer(302, b"", [("Location", "/form?error")]),
                            answer(302, b"", [("Location", "/thanks")]))
    gateway = rig.gateway(upstream, mode="token", failure=[
        {"source": "status", "equals": 200}, {"source": "header:Location", "starts_with": "/form"}])
    token = gateway.post(target="/.onceguard/tokens").json()["token"]
    bodies = [f"submit_token={token}&try={n}" for n in range(4)]
    outcomes = [gateway.post(body=body, headers={"Content-Type": FORM}).outcome for body in bodies]
    assert outcomes == ["executed"] * 3 + ["duplicate"]


def test_a_json_config_is_read_as_json(rig):
    config = {"upstream": "http://127.0.0.1:9000", "routes": [
        {"match": "POST /a", "mode": "debounce", "message": "Wait \U0001F64F", "window": "soon"}]}
    file = rig.dir / "c.json"
    file.write_text(json.dumps(config, indent="\t"), newline="\r\n", encoding="utf-8-sig")
    assert "c.json:8: routes[0].window" in rig.run("check", "c.json").stderr
    file.write_text(json.dumps(config, indent=1).replace('"debounce",', '"debounce"'))
    assert "c.json:7: is not valid JSON" in rig.run("check", "c.json").stderr
    file.write_text("upstream: http://127.0.0.1:9000\n")
    assert "c.json:1: is not valid JSON" in rig.run("check", "c.json").stderr

    gateway = rig.gateway(rig.upstream(), mode="debounce", window="1h")
    gateway.post()
    gateway.reload(defaults={"message": "Wait \U0001F64F"})
    assert "not reloaded" not in gateway.log
    assert gateway.post_until("duplicate").json()["detail"] == "Wait \U0001F64F"
