"""docs/openapi.yaml and the server agree: each answer is described, and each description is met."""
import re

import yaml

from rig import ADMIN_TOKEN, CLAIMS_TOKEN, ROOT
from upstream import raw
from waiting import free_port, wait_for

SPEC = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
OPERATIONS = {operation["operationId"]: operation | {"method": method.upper(), "path": path}
              for path, methods in SPEC["paths"].items()
              for method, operation in methods.items() if method != "parameters"}
TYPES = {dict: "object", list: "array", str: "string", int: "integer", bool: "boolean",
         type(None): "null"}
READ_TOKEN = "a-long-enough-token-that-reads"
NO_RECORD = "orders:" + "0" * 32


def resolved(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return SPEC["components"][kind][name]


def check(value, schema):
    """Stricter than JSON Schema: an object has no member that is not described."""
    schema = resolved(schema)
    if "type" not in schema:
        return
    allowed = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    assert TYPES[type(value)] in allowed and value in schema.get("enum", [value]), (value, schema)
    if isinstance(value, str):
        assert re.search(schema.get("pattern", ""), value), (value, schema)
    elif isinstance(value, list):
        for element in value:
            check(element, schema["items"])
    elif isinstance(value, dict):
        assert set(schema.get("required", [])) <= set(value), (value, schema)
        for name, member in value.items():
            check(member, schema.get("additionalProperties") or schema["properties"][name])


class Client:
    def __init__(self, gateway):
        self.gateway, self.seen = gateway, set()

    def __call__(self, name, status, id=NO_RECORD, query="", body=None, **token):
        operation = OPERATIONS[name]
        target = f"{operation['path'].format(id=id)}?{query}"
        if target.startswith("/v1/claims"):
            answer = self.gateway.claims(target.removeprefix("/v1/claims"), body, **token)
        else:
            answer = self.gateway.admin(operation["method"], target, body, **token)
        assert answer.status == status, (name, answer.body)
        self.seen.add((name, str(status)))
        if status < 300:
            described = {resolved(each)["name"] for each in operation.get("parameters", [])}
            assert set(re.findall(r"(\w+)=", query)) <= described
            if body:
                accepted = resolved(operation["requestBody"])["content"]["application/json"]
                check(body, accepted["schema"])
        content = resolved(operation["responses"][str(status)]).get("content")
        if not content:
            assert answer.body == b""
            return None
        media_type = answer.headers.get_content_type()
        value = answer.json() if media_type.endswith("json") else answer.body.decode()
        check(value, content[media_type]["schema"])
        return value


def test_the_same_operations_are_routed_and_described():
    routers = ("src/admin/listener/router.cpp", "src/claims_service/claims_service.cpp")
    source = "".join((ROOT / path).read_text() for path in routers)
    routed = re.findall(r'Operation\{"(\w+)", "(.*?)"', source)
    assert set(routed) == {(each["method"], each["path"]) for each in OPERATIONS.values()}


def use_records(call, gateway):
    unknown, done = (gateway.post(key).headers["Onceguard-Key"] for key in "ab")
    wait_for(lambda: call("status", 200)["records"], "the first count")
    assert call("status", 200, token=READ_TOKEN)["token"] == {"name": "support", "role": "read"}
    wait_for(lambda: call("watchHeldRecords", 200)["complete"], "the list of held records")
    held = call("watchHeldRecords", 200)
    assert unknown in [record["id"] for record in held["records"]]
    assert "records" not in call("watchHeldRecords", 200, query=f"version={held['version']}")
    call("watchHeldRecords", 400, query="since=1")
    call("listRecords", 200, query="state=done&route=orders&label=&limit=1&cursor=")
    call("listRecords", 400, query="state=stuck")
    call("lookUpRecord", 200, body={"route": "orders", "key": ["b"], "caller": "Bearer ada"})
    call("lookUpRecord", 404, body={"group": "billing", "key": 7})
    call("lookUpRecord", 400, body={"route": "orders", "key": "b"})
    revision = call("showRecord", 200, unknown)["revision"]
    call("showRecord", 404)
    receipt = {"status": 201, "headers": {"A": "b"}, "body": "{}"}
    decisions = [{"id": unknown, "effect": "done", "answer": receipt, "keep_for": "2d"},
                 {"id": done, "effect": "none", "attempt_id": "0" * 32}]
    call("resolveRecords", 200, body={"decisions": decisions, "dry_run": True, "reason": "r"})
    call("resolveRecords", 400, body={"decisions": [{"id": unknown}]})
    call("markRecordDone", 204, unknown, f"revision={revision}", {"answer": receipt, "reason": "r"})
    call("eraseRecord", 204, done, body={"reason": "r"})
    call("eraseRecord", 400, done, body={"why": "r"})
    call("eraseRecord", 404)
    call("showRecord", 200, done, "reason=r")
    call("releaseRecord", 204, done, "force=false&reason=r")
    assert call("readAudit", 200, query=f"record={done}&limit=5&cursor=")["entries"]
    call("readAudit", 400, query="cursor=x")
    for name in ("markRecordDone", "releaseRecord"):
        call(name, 409, unknown, f"revision={revision}")
        call(name, 400, unknown, "forse=true")
        call(name, 404)


def use_endpoints(call, gateway):
    for name in "listEndpoints", "suggestRoutes":
        call(name, 409)
        call(name, 400, query="formats=yaml")
    gateway.reload(observe=True)
    for key in "c", "c", None:
        gateway.post(key)
    assert call("listEndpoints", 200)["endpoints"][0]["repeats"] == 1
    assert call("suggestRoutes", 200)["routes"]
    assert "routes:" in call("suggestRoutes", 200, query="format=yaml")


def use_claims(call):
    message = {"group": "billing", "key": "m1", "lease": "1h", "window": "2d", "hold_for": "3d",
               "fingerprint": "f", "on_unknown": "ask", "wait": "0s", "labels": {"a": "b"}}
    for name in ("releaseClaim", "giveClaimBack", "abandonClaim", "renewClaim", "completeClaim"):
        granted = call("claim", 201, body=message | {"key": name})
        owner = {"owner": granted["owner"]}
        call(name, 400, granted["id"], body={})
        call(name, 409, granted["id"], body={"owner": "another"})
        call(name, 204, granted["id"], body=owner | {"result": [1]})
    call("completeClaim", 413, granted["id"], body=owner | {"result": "x" * 2**20})
    call("showRecord", 200, granted["id"])
    call("claim", 200, body=message | {"key": "completeClaim"})
    call("claim", 409, body=message | {"key": "renewClaim"})
    call("claim", 422, body=message | {"key": "renewClaim", "fingerprint": "g"})
    call("claim", 400, body=message | {"lease": "soon"})
    call("renewClaims", 200, body={"claims": [{"id": granted["id"]} | owner]})
    call("renewClaims", 400, body={"claims": [owner]})
    lost = message | {"key": "lost", "nonce": "0" * 32}
    call("claim", 201, body=lost)
    call("endClaims", 200, body={"endings": [
        {"ending": "withdraw", "claim": lost},
        {"ending": "complete", "id": granted["id"], "result": 1} | owner]})
    call("endClaims", 400, body={"endings": {}})
    call("eraseRecord", 409, call("claim", 201, body=message)["id"])

    held = call("claim", 409, body=message | {"key": "abandonClaim"})
    finding = {"attempt_id": held["attempt_id"], "effect": "done"}
    call("resolveClaim", 400, held["id"], body={"effect": "none"})
    call("resolveClaim", 404, body=finding)
    call("resolveClaim", 204, held["id"], body=finding)
    call("resolveClaim", 409, held["id"], body=finding)
    assert call("claim", 200, body=message | {"key": "abandonClaim"})["result_kept"] is False


def use_tokens(call):
    for name, operation in OPERATIONS.items():
        schemes = set().union(*operation.get("security", SPEC["security"]))
        call(name, 401 if schemes else 200, token=None)
        if schemes:
            call(name, 400 if "claimsToken" in schemes else 401, token=CLAIMS_TOKEN)
        if "claimsToken" in schemes:
            call(name, 401, token=ADMIN_TOKEN)
        if "403" in operation["responses"]:
            call(name, 403, token=READ_TOKEN)


def lose_the_store(call, redis):
    granted = call("claim", 201, body={"group": "billing", "key": "last"})
    redis.kill()
    assert not call("status", 200)["store"]["up"]
    wait_for(lambda: "error" in call("watchHeldRecords", 200), "the list to be out of date")
    call("health", 200)
    call("readiness", 200)
    call("readiness", 503, query="store")
    for name in ("listRecords", "showRecord", "releaseRecord", "markRecordDone", "eraseRecord",
                 "readAudit"):
        call(name, 503)
    call("resolveClaim", 503, body={"attempt_id": granted["attempt_id"], "effect": "none"})
    results = call("resolveRecords", 200, body={"decisions": [{"id": NO_RECORD, "effect": "none"}]})
    assert results["results"][0]["status"] == "failed"
    for name in ("lookUpRecord", "claim"):
        call(name, 503, body={"group": "billing", "key": "m1"})
    for name in ("renewClaim", "releaseClaim", "giveClaimBack", "abandonClaim", "completeClaim"):
        call(name, 503, granted["id"], body={"owner": granted["owner"]})
    redis.start()


def test_every_described_answer_is_given_in_its_shape(rig):
    rig.store_kind = "redis"
    gateway = rig.gateway(rig.upstream(raw(b"")), name="orders", claims=True, config={"admin": {
        "listen": f"127.0.0.1:{(port := free_port())}", "token": ADMIN_TOKEN,
        "tokens": [{"name": "support", "token": READ_TOKEN, "role": "read"}]}})
    gateway.admin_port = port
    gateway.wait_for_log("admin listening")
    call = Client(gateway)
    use_records(call, gateway)
    use_endpoints(call, gateway)
    use_claims(call)
    use_tokens(call)
    lose_the_store(call, rig.redis)
    assert call.seen == {(name, status) for name, operation in OPERATIONS.items()
                         for status in operation["responses"]}
