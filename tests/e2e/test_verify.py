"""`onceguard verify`, against the gateway and against guards with the usual faults."""
import hashlib
import json
import select
import threading
import time
from xml.etree import ElementTree

import pytest

from upstream import answer, raw
from waiting import free_port

ORDER = ("POST /orders HTTP/1.1\nHost: shop.example\nAuthorization: Bearer ada\n"
         'Idempotency-Key: saved\nContent-Type: application/json\n\n{"sku_id": 7, "count": 2}\n')
GUEST = ("POST /orders\nAccept: text/html\nSec-Fetch-Mode: navigate\n"
         "Content-Type: application/x-www-form-urlencoded\n\nsku=tea\n")
PROBES = RETRY, BURST, HANG_UP, OTHER_CONTENT, SECOND_CALLER = (
    "a plain retry", "twenty at once", "a retry after a hang-up", "other content under one key",
    "a second caller")
BOB = ("--second-caller", "Authorization: Bearer bob")


class Service:
    """Guards its work by the key, with at most one fault. It writes a line for each run."""

    def __init__(self, rig, fault=None, receipt=lambda run: {"id": run, "at": time.time()}):
        self.fault, self.receipt, self.path = fault, receipt, rig.dir / "runs"
        self.records, self.lock, self.runs = {}, threading.Lock(), 0
        self.path.write_text("")
        self.url = rig.upstream(default=self.serve).url

    def work(self, peer):
        # These faults show only while the work runs, so it leaves a slow probe time to come.
        # The first two runs stay short, since the probes are timed by them.
        if self.fault in ("checks, then sets", "frees on a hang-up") and self.runs >= 2:
            select.select([peer.socket], [], [], 1)
        else:
            time.sleep(0.15)
        with self.lock, self.path.open("a") as log:
            log.write("ran\n")
            self.runs += 1
            return self.runs

    def serve(self, peer, request, number):
        caller = None if self.fault == "shares keys" else request.headers["Authorization"]
        content = request.body if self.fault == "hashes content" else None
        key = caller, request.headers["Idempotency-Key"], content
        with self.lock:
            known = self.records.get(key)
            if not known and self.fault != "checks, then sets":
                self.records[key] = request.body, None
        if not known or self.fault == "has no guard":
            known = self.records[key] = request.body, self.work(peer)
            if self.fault == "frees on a hang-up" and select.select([peer.socket], [], [], 0)[0]:
                del self.records[key]
        body, run = known
        if run is None or body != request.body:
            return answer(409 if run is None else 422)(peer, request, number)
        answer(201, json.dumps(self.receipt(run)).encode())(peer, request, number)


def verify(rig, url, *flags, saved=ORDER, yes=True):
    (rig.dir / "saved").write_text(saved, newline="")
    result = rig.run("verify", "saved", "--url", url, *["--yes"] * yes, *flags)
    result.verdicts = {line[12:].split(":")[0]: line.split()[0]
                       for line in result.stdout.splitlines() if line.startswith("  ")}
    return result


def all_passed_but(verdicts):
    return dict.fromkeys(PROBES, "passed") | verdicts


@pytest.mark.parametrize("fault, probe", [
    (None, None), ("checks, then sets", BURST), ("frees on a hang-up", HANG_UP),
    ("hashes content", OTHER_CONTENT), ("shares keys", SECOND_CALLER)])
@pytest.mark.parametrize("counts", [True, False])
def test_each_fault_is_caught_by_its_probe(rig, fault, probe, counts):
    result = verify(rig, Service(rig, fault).url, *BOB, *["--count", "wc -l <runs"] * counts)
    # Without a count, nothing shows whether a retry got the answer that nobody waited for.
    expected = {} if counts else {HANG_UP: "unproved"}
    expected |= {probe: "FAILED"} if probe else {}
    if fault == "checks, then sets":  # the retry may also come while the work runs
        expected[HANG_UP] = result.verdicts[HANG_UP]
    assert result.verdicts == all_passed_but(expected), result.stdout
    assert result.returncode == int(bool(fault))


def test_answers_that_are_all_alike_prove_nothing(rig):
    service = Service(rig, "has no guard", receipt=lambda run: {"ok": True, "at": time.time()})
    result = verify(rig, service.url, *BOB, "--strict", "--junit", "report.xml")
    assert (result.returncode, result.verdicts) == (1, dict.fromkeys(PROBES, "unproved"))
    suite = ElementTree.parse(rig.dir / "report.xml").find("testsuite")
    assert [suite.get(name) for name in ("name", "tests", "failures")] == ["POST /orders", "5", "5"]
    assert suite.find("testcase/failure").get("message").startswith("unproved: ")


@pytest.mark.parametrize("receipt", [
    lambda run, key: {"saved": f"at 17:00:{min(run, 2) + run // 3:02}"},
    lambda run, key: {"server": "ab"[run > 1]},
    lambda run, key: {"sign": hashlib.sha256(key.encode()).hexdigest()},
], ids=["a clock", "a server", "the key's hash"])
def test_what_differs_for_another_cause_names_no_run(rig, receipt):
    def serve(peer, request, run):
        content = receipt(run, request.headers["Idempotency-Key"])
        answer(201, json.dumps(content).encode())(peer, request, run)
    result = verify(rig, rig.upstream(default=serve).url)
    assert "passed" not in result.verdicts.values(), result.stdout


@pytest.mark.parametrize("step, verdict", [
    (answer(429), "unproved"), (answer(503), "unproved"), (raw(b""), "unproved"),
    (answer(500), "passed")], ids=["429", "503", "silence", "500"])
def test_a_count_proves_nothing_if_no_duplicate_met_the_guard(rig, step, verdict):
    keys, connections, turn = set(), {0}, threading.Condition()

    def serve(peer, request, run):
        with turn:
            # Or a retry's thread could overtake that of the request that hung up.
            turn.wait_for(lambda: request.connection - 1 in connections, 5)
            connections.add(request.connection)
            turn.notify_all()
            is_new = request.headers["Idempotency-Key"] not in keys
            keys.add(request.headers["Idempotency-Key"])
            (rig.dir / "runs").write_text(str(len(keys)))
        time.sleep(0.3 * is_new)
        (answer() if is_new else step)(peer, request, run)
    (rig.dir / "runs").write_text("0")
    result = verify(rig, rig.upstream(default=serve).url, "--count", "cat runs", "--settle", "0s")
    assert result.verdicts == dict.fromkeys(PROBES, verdict) | {SECOND_CALLER: "skipped"}


def test_a_second_caller_must_be_another_and_a_valid_one(rig):
    service = Service(rig, "shares keys")

    def refuse_bob(peer, request, run):
        is_bob = "bob" in request.headers["Authorization"]
        (answer(400) if is_bob else service.serve)(peer, request, run)
    for url, caller, cause in [(service.url, "authorization: Bearer ada", "request's own"),
                               (rig.upstream(default=refuse_bob).url, BOB[1], "new key too")]:
        result = verify(rig, url, "--second-caller", caller)
        assert result.verdicts[SECOND_CALLER] == "unproved" and cause in result.stdout


def test_an_editors_file_has_one_key_in_all_its_places(rig):
    upstream = rig.upstream(default=answer(400))
    saved = ("### Order tea\n// for a test\nPOST http://shop.example/orders\n# X-Old: 1\n"
             'Idempotency-Key: {{key}}\nContent-Type: application/json\n\n'
             '{"no": "{{key}}"}\n\n###\n')
    verify(rig, upstream.url, saved=saved)
    [request] = upstream.requests
    assert json.loads(request.body) == {"no": request.headers["Idempotency-Key"]}


def test_a_path_stays_text_in_the_report(rig):
    path = "/a\"><b>&\uffff"
    verify(rig, rig.upstream(default=answer(400)).url, "--junit", "report.xml",
           saved=json.dumps({"log": {"entries": [entry("POST", f"http://a{path}")]}}))
    suite = ElementTree.parse(rig.dir / "report.xml").find("testsuite")
    assert (suite.get("name"), suite.get("errors")) == (f"POST {path[:-1]}?", "1")


@pytest.mark.parametrize("route, saved, flags, skipped", [
    ({}, ORDER, (), {}),
    ({}, "\ufeff" + ORDER.replace("\n", "\r\n").replace("saved", "{{key}}"), (), {}),
    ({"mode": "business", "key": "json:/sku_id"}, ORDER.replace("Idempotency", "X"),
     ("--key", "json:/sku_id"), {}),
    ({"mode": "debounce"}, ORDER.replace("Idempotency", "X"), (), {OTHER_CONTENT: "skipped"}),
    ({"mode": "form"}, GUEST, (), {OTHER_CONTENT: "skipped"}),
], ids=["replay", "marked", "business", "debounce", "guest"])
def test_the_gateway_passes(rig, route, saved, flags, skipped):
    def slowly(*arguments):
        time.sleep(0.1)
        answer()(*arguments)
    upstream = rig.upstream(default=slowly)
    url = f"http://127.0.0.1:{rig.gateway(upstream, **route).port}"
    result = verify(rig, url, *BOB, *flags, "--strict", saved=saved)
    assert (result.returncode, result.verdicts) == (0, all_passed_but(skipped)), result.stdout
    assert all(request.headers["Idempotency-Key"] != "saved" for request in upstream.requests)
    assert "Bearer" not in result.stdout


def test_without_yes_nothing_is_sent_or_run(rig):
    upstream = rig.upstream()
    result = verify(rig, upstream.url, "--count", "touch counted", yes=False)
    assert result.returncode == 0 and "changing json:/count" in result.stdout
    assert upstream.connections == 0 and not (rig.dir / "counted").exists()


def test_it_sends_only_to_the_url_and_follows_no_redirect(rig):
    other = rig.upstream()
    upstream = rig.upstream(default=answer(307, headers=[("Location", other.url)]))
    saved = ORDER.replace("/orders", f"{other.url}/orders").replace("shop.example", other.url[7:])
    result = verify(rig, f"{upstream.url}/shop/", saved=saved)
    assert result.returncode == 2 and "no redirect is followed" in result.stdout
    assert [request.target for request in upstream.requests] == ["/shop/orders"]
    assert other.connections == 0


def entry(method, url, text='{"count": 1}'):
    headers = {":authority": "shop.example", "content-length": "99", "accept-encoding": "br",
               "idempotency-key": "saved", "content-type": "application/json"}
    return {"request": {
        "method": method, "url": url, "bodySize": 12, "postData": {"text": text},
        "headers": [{"name": name, "value": value} for name, value in headers.items()]}}


def test_of_a_har_file_it_takes_one_write_to_each_endpoint_of_one_host(rig):
    har = json.dumps({"log": {"entries": [
        entry("GET", "https://shop.example/"), entry("POST", "https://shop.example/orders/1?a=b"),
        entry("POST", "https://shop.example/orders/2"), entry("POST", "https://ads.example/hit")]}})
    upstream = rig.upstream()
    refused = verify(rig, upstream.url, saved=har)
    assert refused.returncode == 2 and "ads.example, shop.example; pick yours" in refused.stderr
    assert upstream.runs == 0
    result = verify(rig, upstream.url, "--har-host", "shop.example", saved=har)
    assert (result.returncode, result.verdicts[RETRY]) == (1, "FAILED")
    assert {request.target for request in upstream.requests} == {"/orders/1?a=b"}
    first = upstream.requests[0]
    assert (first.body, first.headers["Accept-Encoding"]) == (b'{"count": 1}', None)


@pytest.mark.parametrize("status, flags, saved, cause", [
    (401, (), ORDER, "give a live credential with --header"),
    (201, ("--count", "echo 7"), ORDER, "the count went up by 0"),
    (201, ("--count", "echo many"), ORDER, "must print one whole number"),
    (201, ("--key", "json:/order_no"), ORDER, "has no plain value for json:/order_no"),
    (201, ("--header", "ada"), ORDER, "--header: write a header"),
    (201, ("--junit", "missing/report.xml"), ORDER, "--junit: cannot write"),
    (201, (), "curl http://shop.example/orders -d {}", "saved:1: expected a request line"),
    (201, (), f"{ORDER}\n### again\n{ORDER}", "saved:10: a second request starts here"),
    (201, (), '{"sku": "tea"}', "is no HAR file"),
    (201, (), json.dumps({"log": {"entries": [entry("POST", "http://a/b", "")]}}), "not recorded"),
])
def test_what_cannot_be_tried_is_an_error(rig, status, flags, saved, cause):
    upstream = rig.upstream(default=answer(status))
    result = verify(rig, upstream.url, *flags, saved=saved)
    assert result.returncode == 2 and cause in result.stdout + result.stderr, result
    assert upstream.runs <= 1


def test_a_service_that_is_down_or_silent_is_an_error(rig):
    never = threading.Event()
    for url in f"http://127.0.0.1:{free_port()}", rig.upstream(answer(after=never)).url:
        result = verify(rig, url, "--timeout", "200ms")
        assert result.returncode == 2 and "got no answer" in result.stdout
    never.set()
