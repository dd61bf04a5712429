"""`suggest --openapi` and `check --openapi`, on what springdoc and FastAPI really write."""
import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

APIS = Path(__file__).parent / "apis"
UPSTREAM = "upstream: http://127.0.0.1:9\n"


def suggested(rig, api, *flags):
    result = rig.run("suggest", "--openapi", api, *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


def check(rig, config, api, *flags):
    (rig.dir / "onceguard.yaml").write_text(UPSTREAM + config)
    return rig.run("check", "onceguard.yaml", "--openapi", api, *flags)


def saved(rig, document):
    text = document if isinstance(document, str) else json.dumps(document)
    (rig.dir / "api").write_text(text, newline="")
    return "api"


def api_with(paths, **more):
    return {"openapi": "3.1.0", "paths": paths} | more


def modes_in(config):
    modes = {}
    for route in config["routes"]:
        modes.setdefault(route["match"], []).append(route["mode"])
    return modes


@pytest.mark.parametrize("name", ["springdoc-3.0.yaml", "springdoc-3.1.yaml", "springdoc-3.1.json"])
def test_springdoc(rig, name):
    text = suggested(rig, APIS / name)
    config = yaml.safe_load(text)
    assert config == json.loads(suggested(rig, APIS / name, "--json"))
    assert modes_in(config) == {
        "POST /shop/orders": ["replay"], "POST /shop/orders/{orderId}/pay": ["replay", "debounce"],
        "POST /shop/checkout": ["form"], "PATCH /shop/legacy.do": ["debounce"],
        **{f"POST /shop/{path}": ["debounce"] for path in (
            "refunds", "orders/{id}", "orders/import", "files/{id3}", "archive/{rest}",
            "legacy.do")}}
    assert sorted(config["unguarded"]) == ["DELETE /shop/legacy.do", "DELETE /shop/orders/{id}",
                                           "POST /shop/orders/search", "PUT /shop/legacy.do"]
    assert "Cannot tell whether json:/sentAt" in text and "ignore:" not in text
    result = check(rig, text, APIS / name)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "POST /shop/orders/search is listed under `unguarded`, but" in result.stdout


@pytest.mark.parametrize("is_live", [False, True])
def test_fastapi_from_its_document_to_stopped_duplicates(rig, is_live):
    api = APIS / "fastapi-3.1.json"
    if is_live:
        text = subprocess.check_output([sys.executable, APIS / "fastapi_app.py"], text=True)
        api = saved(rig, text)
    config = json.loads(suggested(rig, api, "--json", "--base-path", "/"))
    assert config["unguarded"] == ["PUT /orders/{order_id}"]
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, config)
    for key, target, body, second in [
            ("a", "/orders", "{}", "replayed"), ("b", "/orders/7/pay", "{}", "replayed"),
            (None, "/orders/7/pay", "{}", "duplicate"), (None, "/refunds", "{}", "duplicate"),
            (None, "/transfers/", '{"idempotency_key": "c"}', "replayed")]:
        assert [gateway.post(key, body, target).outcome for _ in "12"] == ["executed", second]
    assert gateway.post().outcome == "key_missing"
    assert upstream.runs == 5


REFUNDS = api_with({"/refunds": {"post": {}, "get": {}}, "/notes/{id}": {"put": {}}})


@pytest.mark.parametrize("match, unguarded, faults", [
    ("POST /refunds", "[PUT /notes/*]", []),
    ("/**", "[]", []),
    ("POST /refund", "[/notes/**]", ["POST /refunds has no route", '"POST /refund" matches no']),
    ("PUT /refunds", "[/**]", ['"PUT /refunds" matches no operation']),
    ("POST /refunds", "[POST /notes/*]", ["api:1: PUT /notes/{id} has no route"]),
    ("PUT /notes/7", "[/refunds]", ['"PUT /notes/7" takes only a part of it']),
])
def test_check_names_each_gap(rig, match, unguarded, faults):
    config = f"routes: [{{match: {match}, mode: debounce}}]\nunguarded: {unguarded}\n"
    result = check(rig, config, saved(rig, REFUNDS))
    errors = [line for line in result.stdout.splitlines() if line.startswith("error: ")]
    assert (result.returncode, len(errors)) == (int(bool(faults)), len(faults)), result
    assert all(fault in error for fault, error in zip(faults, errors))


def test_suggest_leaves_out_what_a_config_covers(rig):
    api = saved(rig, api_with({path: {"post": {}} for path in ("/a", "/b", "/c")}))
    result = check(rig, "routes: [{match: POST /a, mode: replay}]\nunguarded: [/b]", api)
    assert "suggest --openapi API --config FILE" in result.stdout
    assert json.loads(suggested(rig, api, "--config", "onceguard.yaml", "--json")) == {
        "routes": [{"match": "POST /c", "mode": "debounce"}]}


def test_a_path_with_and_without_its_slash_gets_one_route(rig):
    api = saved(rig, api_with({"/orders": {"post": {}}, "/orders/": {"post": {}},
                               "/coupons/get": {"post": {"responses": {"201": {}}}}}))
    text = suggested(rig, api, "--openapi", api)
    assert modes_in(yaml.safe_load(text)) == {"POST /orders": ["debounce"],
                                              "POST /coupons/get": ["debounce"]}
    assert check(rig, text, api).returncode == 0


def test_check_warns_of_a_route_for_some_requests_and_spares_other_protocols(rig):
    api = saved(rig, api_with({"/rpc": {"post": {}}}))
    config = """routes:
  - {match: POST /rpc, mode: debounce, when: {source: "json:/method", equals: pay}}
  - {match: POST /shop.v1.Orders/Create, mode: replay}
  - {match: POST /mcp, mode: mcp, tools: [charge]}
"""
    result = check(rig, config, api)
    assert result.returncode == 0 and "POST /rpc is guarded only `when`" in result.stdout
    assert "POST /rpc" not in check(rig, f"{config}unguarded: [POST /rpc]", api).stdout


def test_a_route_counts_only_in_the_service_that_gets_the_request(rig):
    config = """routes: [{match: /**, mode: debounce}]
services:
  - {name: billing, prefix: /refunds, upstream: "http://127.0.0.1:9"}
  - name: notes
    host: notes.example
    upstream: http://127.0.0.1:9
    routes: [{match: PUT /notes/*, mode: debounce}]
"""
    assert "POST /refunds has no route" in check(rig, config, saved(rig, REFUNDS)).stdout
    notes = saved(rig, api_with({"/notes/{id}": {"put": {}}}))
    assert check(rig, config, notes, "--service", "notes").returncode == 0
    assert check(rig, config, notes, "--service", "billing").returncode == 1
    assert check(rig, config, notes, "--service", "nots").returncode == 2


def test_references_and_servers_are_followed(rig):
    key = {"name": "X-Idempotency-Key", "in": "header", "required": True}
    api = api_with(
        {"/a": {"$ref": "#/components/pathItems/a"}, "x-internal": {"post": {}},
         "/b${x}/c d": {"servers": [{"url": "/other"}], "post": {}}},
        servers=[{"url": "https://{host}/{version}/", "variables": {
            "host": {"default": "shop.example"}, "version": {"default": "v2"}}}],
        components={"parameters": {"key": key, "loop": {"$ref": "#/components/parameters/loop"}},
                    "pathItems": {"a": {"post": {}, "parameters": [
                        {"$ref": f"#/components/parameters/{name}"} for name in ("loop", "key")]}}})
    text = suggested(rig, saved(rig, api))
    assert yaml.safe_load(text)["routes"][0] == {
        "match": "POST /v2/a", "mode": "replay", "key": "header:X-Idempotency-Key",
        "required": True}
    assert check(rig, text, "api").returncode == 0


@pytest.mark.parametrize("name", ["springdoc-3.1.yaml", "springdoc-3.1.json"])
def test_a_document_saved_on_windows_reads_the_same(rig, name):
    text = "\ufeff\r\n" + (APIS / name).read_text().replace("\n", "\r\n")
    assert suggested(rig, saved(rig, text)) == suggested(rig, APIS / name)


@pytest.mark.parametrize("text, cause", [
    ("", "is empty"),
    ("<!DOCTYPE html><title>Swagger UI</title>", "is a web page"),
    ('{"swagger": "2.0", "paths": {}}', "is Swagger 2.0"),
    ('{"detail": "Not Found"}', "has no `openapi` version"),
    ('"eyJvcGVuYXBpIjoiMy4wLjEifQ=="', "is in base64"),
    ("routes: []", "is a config of onceguard"),
    ('{"openapi": "3.1.0",\n"paths": {', "api:2: is not valid JSON"),
    ("openapi: 3.1.0\npaths: {}", "has no `paths`"),
    ("openapi: 3.1.0\npaths:\n  /a: {$ref: a.yaml}", "api:3: this $ref leads out of the file"),
    ("openapi: 3.1.0\npaths:\n  /a/:id: {post: {}}", "write :id as {id}"),
])
def test_a_file_that_is_no_document_is_named_for_what_it_is(rig, text, cause):
    result = rig.run("suggest", "--openapi", saved(rig, text))
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr, result
