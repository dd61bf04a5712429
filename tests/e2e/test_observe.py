"""From live traffic to routes: `observe`, /v1/endpoints, `suggest`, and the metrics of gaps."""
import json
import os
import re
import struct
import threading
import time

import yaml

from client import send
from rig import ADMIN_TOKEN, BINARY, Gateway
from upstream import answer
from waiting import free_port, wait_for

TOKEN = os.environ | {"ONCEGUARD_ADMIN_TOKEN": ADMIN_TOKEN}
SECRET = "s3cr3t-0f-4da-7788"


def observer(rig, upstream, **config):
    return rig.gateway(upstream, {"routes": [], "observe": True} | config, admin=True)


def endpoints(gateway):
    rows = gateway.admin("GET", "/v1/endpoints").json()["endpoints"]
    return {row["endpoint"]: row for row in rows}


def suggest(rig, gateway, *flags, env=TOKEN):
    return rig.run("suggest", "--admin", f"http://127.0.0.1:{gateway.admin_port}", *flags, env=env)


def now():
    time.sleep(0.002)
    return int(time.time() * 1000)


def tool_call(number, tool, **arguments):
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {
        "name": tool, "arguments": arguments, "_meta": {"progressToken": number}}}


def send_pairs(gateway, order):
    """Twelve pieces of work, each sent twice."""
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for click in range(2):
        gateway.post(None, {"cents": order, "sentAt": now()}, f"/orders/{order}/pay")
        gateway.post(None, {"cents": order}, "/orders/import/pay")
        gateway.post(f"key-{order}", {"cents": order, "ts": now()})
        gateway.post(None, {"cents": -order}, headers={"User-Agent": "okhttp/4.12"})
        gateway.post(None, {"idempotencyKey": f"key-{order}"}, "/transfers")
        gateway.post(None, f"text={order}", f"/comments?_={now()}", headers=form)
        gateway.post(None, f'--b{click}\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
                     f"{order}\r\n--b{click}--\r\n", "/uploads",
                     headers={"Content-Type": f"multipart/form-data; boundary=b{click}"})
        gateway.post(None, {"id": order}, "/hooks", user=None, headers={"Webhook-Id": f"e{order}"})
        gateway.post(None, {"query": f"mutation {{ pay(order: {order}) }}"}, "/graphql")
        gateway.post(None, {"jsonrpc": "2.0", "id": click, "method": "pay", "params": [order]},
                     "/rpc")
        gateway.post(None, tool_call(click, "charge", order=order, sentAt=now()), "/mcp")
        gateway.post(None, tool_call(click, "send_mail", order=order), "/mcp")


def echo_the_id(peer, request, run):
    number = re.search(rb'"id": (\d+)', request.body)
    result = {"jsonrpc": "2.0", "id": int(number[1]) if number else 0,
              "result": {"content": [], "run": run}}
    answer(200, json.dumps(result).encode())(peer, request, run)


def test_what_is_suggested_stops_what_was_observed(rig):
    upstream = rig.upstream(default=echo_the_id)
    gateway = observer(rig, upstream)
    for order in 1, 2:
        send_pairs(gateway, order)
    assert upstream.runs == 48
    assert {name: (row["requests"], row["repeats"], row["varying"])
            for name, row in endpoints(gateway).items()} == {
        "POST /orders/{id}/pay": (4, 2, ["json:/sentAt"]), "POST /orders/import/pay": (4, 2, []),
        "POST /orders": (8, 4, ["json:/ts"]), "POST /transfers": (4, 2, []),
        "POST /comments": (4, 2, ["query:_"]), "POST /uploads": (4, 2, []),
        "POST /hooks": (4, 2, []), "POST /graphql": (4, 2, []), "POST /rpc pay": (4, 2, []),
        "POST /mcp charge": (4, 2, ["json:/params/arguments/sentAt"]),
        "POST /mcp send_mail": (4, 2, [])}
    orders = endpoints(gateway)["POST /orders"]
    assert orders["clients"]["okhttp"] == {"requests": 4, "with_key": 0}
    assert (orders["keys"], orders["credentials"], orders["route"]) == (
        {"header:Idempotency-Key": 4}, {"header:Authorization": 8}, None)

    routes = yaml.safe_load(suggest(rig, gateway).stdout)
    assert routes == json.loads(suggest(rig, gateway, "--json").stdout)
    gateway.reload(**routes)
    send_pairs(gateway, 3)
    assert upstream.runs == 48 + 12, gateway.log
    assert all(row["route"] and row["stopped"] for row in endpoints(gateway).values())


def test_reads_are_no_writes(rig):
    gateway = observer(rig, rig.upstream())
    for _ in range(2):
        gateway.send("GET", "/orders")
        gateway.post(None, {"query": "{ orders { id } }"}, "/graphql")
        gateway.post(None, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, "/mcp")
        gateway.post(None, {"text": "tea"}, "/orders/search")
    assert list(endpoints(gateway)) == ["POST /orders/search"]
    assert '# - {match: "POST /orders/search"' in suggest(rig, gateway).stdout
    assert json.loads(suggest(rig, gateway, "--json").stdout) == {"routes": []}


def test_grpc_methods(rig):
    grpc = ("Content-Type", "application/grpc")
    gateway = observer(rig, rig.upstream(default=answer(200, b"", [grpc, ("grpc-status", "3")])))
    seconds = [b"\x80\xa4\xa7\xda\x06", b"\x81\xa4\xa7\xda\x06"]
    for order, second in (b"A", 0), (b"A", 0), (b"B", 0), (b"B", 1):
        message = b"\x0a\x01" + order + b"\x12\x06\x08" + seconds[second]
        gateway.post(None, struct.pack(">BI", 0, len(message)) + message, "/shop.v1.Orders/Create",
                     headers=dict([grpc]))
    row = endpoints(gateway)["POST /shop.v1.Orders/Create"]
    assert (row["repeats"], row["after_failure"], row["unclear"]) == (1, 1, ["proto:2"])


def test_no_value_is_shown(rig):
    gateway = observer(rig, rig.upstream())
    for _ in range(2):
        gateway.post(
            SECRET, {"card": SECRET, SECRET: {"sentAt": now()}, "nonce": f"{SECRET}{now()}"},
            f"/users/{SECRET}@shop.example/cards/{SECRET}?access_token={SECRET}&{SECRET}=1",
            user=SECRET,
            headers={"Cookie": f"SESSION={SECRET}; {SECRET}={SECRET}", "User-Agent": SECRET})
    shown = gateway.admin("GET", "/v1/endpoints").body.decode() + suggest(rig, gateway).stdout
    assert "cookie:SESSION" in shown and "query:access_token" in shown
    assert SECRET not in shown + gateway.log


def test_a_retry_after_a_hang_up_and_a_click_during_the_work_are_repeats(rig):
    go_on = threading.Event()
    upstream = rig.upstream(*[answer(after=go_on)] * 2)
    gateway = observer(rig, upstream)
    request = b"POST /orders HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
    with gateway.wire() as first, gateway.wire() as second:
        first.send(request + b"2\r\nab\r\n0\r\n\r\n")
        second.send(request + b"1\r\na\r\n1\r\nb\r\n0\r\n\r\n")
        upstream.wait_for_runs(2)
        first.close()
        go_on.set()
        second.read_answer()
    wait_for(lambda: endpoints(gateway)["POST /orders"]["repeats"] == 1, "the repeat")


def test_large_bodies_pass_whole_and_are_compared_only_by_key(rig):
    upstream = rig.upstream()
    gateway = observer(rig, upstream)
    for key, end in (None, "a"), (None, "b"), ("k", "c"), ("k", "c"):
        gateway.post(key, "x" * 300_000 + end)
    assert [len(request.body) for request in upstream.requests] == [300_001] * 4
    row = endpoints(gateway)["POST /orders"]
    assert (row["requests"], row["compared"], row["repeats"]) == (4, 2, 1)


def test_each_service_gets_its_own_routes(rig):
    upstream = rig.upstream()
    gateway = observer(rig, upstream, services=[
        {"name": "billing", "prefix": "/billing", "upstream": upstream.url}])
    for target in ["/billing/refunds", "/orders"] * 2:
        gateway.post(target=target)
    assert yaml.safe_load(suggest(rig, gateway).stdout) == {
        "routes": [{"match": "POST /orders", "mode": "debounce"}],
        "services": [{"name": "billing",
                      "routes": [{"match": "POST /billing/refunds", "mode": "debounce"}]}]}


def test_the_flags(rig):
    port, admin_port, upstream = free_port(), free_port(), rig.upstream()
    flags = ["serve", "--upstream", upstream.url, "--listen", f"127.0.0.1:{port}", "--observe",
             "--store", "memory", "--admin", f"127.0.0.1:{admin_port}"]
    refused = rig.run(*flags, env={})
    assert refused.returncode == 2 and "set ONCEGUARD_ADMIN_TOKEN" in refused.stderr
    gateway = Gateway(rig.spawn(BINARY, *flags, env=TOKEN), port, admin_port)
    assert [gateway.post().status for _ in "12"] == [201, 201]
    assert endpoints(gateway)["POST /orders"]["let_through"] == 1


def test_suggest_says_why_it_has_nothing(rig):
    gateway = rig.gateway(rig.upstream(), admin=True)
    for env, status, cause in [({}, 2, "set ONCEGUARD_ADMIN_TOKEN"), (TOKEN, 1, "`observe: true`"),
                               ({"ONCEGUARD_ADMIN_TOKEN": "wrong"}, 1, "is no admin token")]:
        result = suggest(rig, gateway, env=env)
        assert result.returncode == status and cause in result.stderr, result


def gaps(gateway):
    text = send(gateway.admin_port, "GET", "/metrics").body.decode()
    return re.findall(r"^onceguard_(?:unguarded_writes|keyless_requests)_total(.*)", text, re.M)


def test_metrics_show_unguarded_writes_and_keyless_requests_without_observing(rig):
    gateway = rig.gateway(rig.upstream(answer(404)), {"unguarded": ["POST /search/**"]}, admin=True,
                          name="orders")
    gateway.post(target="/wp-login.php")
    gateway.post(target="/search/all")
    gateway.send("GET", "/refunds")
    gateway.post("key")
    assert gaps(gateway) == ['{service=""} 0', '{route="orders"} 0']
    gateway.post(target="/refunds")
    gateway.post()
    wait_for(lambda: gaps(gateway) == ['{service=""} 1', '{route="orders"} 1'], "both counts")


def test_a_write_that_meets_no_when_is_unguarded_and_a_preflight_is_not_keyless(rig):
    gateway = rig.gateway(rig.upstream(), {"routes": [
        {"match": "POST /pay", "mode": "token"},
        {"match": "POST /orders", "mode": "debounce", "when": {"source": "json:/key"}},
    ]}, admin=True)
    gateway.send("OPTIONS", "/.onceguard/tokens")
    assert [gateway.post(body=body).status for body in ({"key": 1}, {"sku": 1})] == [201, 201]
    wait_for(lambda: gaps(gateway) == ['{service=""} 1', '{route="POST /orders"} 0',
                                       '{route="POST /pay"} 0'], "one unguarded write")
