"""`auth:` sources, `caller_required`, lists of callers, and whose cookies are replayed."""
import json
import threading

import pytest

from checking import check
from issuer import SECRET, hs_token
from test_tls import make_certificate, trusting
from upstream import answer, raw
from waiting import free_port

EXECUTED, REPLAYED, REFUSED = (201, "executed"), (201, "replayed"), (401, "unauthenticated")
UNAVAILABLE = 503, "auth_unavailable"


def user(number):
    return answer(200, json.dumps({"user": {"id": number}}).encode(), [("X-User-Id", number)])


@pytest.mark.parametrize("source", ["auth:x-user-id", "auth:/user/id"])
def test_the_auth_service_names_the_caller_each_time(shared_rig, source):
    auth = shared_rig.upstream(user(7), user(7), user(8), answer(401), answer(302), answer(204))
    upstream = shared_rig.upstream()
    gateway = shared_rig.gateway(upstream, {"auth": {"url": auth.url + "/whoami"}}, caller=source)
    verdicts = [gateway.post("k", user=f"session-{n}", headers={"X-User-Id": "7"}).verdict
                for n in range(6)]
    assert verdicts == [EXECUTED, REPLAYED, EXECUTED, REFUSED, REFUSED, REFUSED]
    assert upstream.runs == 2


def test_the_auth_service_gets_the_headers_and_no_body(rig):
    auth = rig.upstream(default=user(7))
    gateway = rig.gateway(rig.upstream(), {"auth": {"url": auth.url + "/whoami"}, "threads": 1},
                          caller="auth:X-User-Id")
    sent = {"Cookie": "sid=1", "Host": "shop.example", "X-Forwarded-For": "192.0.2.9",
            "X_Forwarded_Uri": "/public", "Accept-Encoding": "gzip", "If-None-Match": "*"}
    assert gateway.post("k", target="/orders?a=1", headers=sent).verdict == EXECUTED
    (asked,) = auth.requests
    assert (asked.method, asked.target, asked.body) == ("GET", "/whoami", b"")
    assert dict(asked.headers) == {
        "Host": f"127.0.0.1:{auth.port}", "Authorization": "Bearer ada", "Cookie": "sid=1",
        "Idempotency-Key": "k", "X-Forwarded-Method": "POST", "X-Forwarded-Uri": "/orders?a=1",
        "X-Forwarded-Host": "shop.example", "X-Forwarded-For": "127.0.0.1",
        "X-Forwarded-Proto": "http"}


def test_the_auth_service_learns_the_scheme_from_a_source_that_is_trusted(rig):
    auth, front = rig.upstream(default=user(7)), make_certificate(rig.dir, "front")
    lie = {"X-Forwarded-Proto": "https"}
    for config, request in [({}, {"headers": lie}), ({"tls": front}, {"tls": trusting(front)}),
                            ({"trusted_proxies": ["127.0.0.1"]}, {"headers": lie}),
                            ({"trusted_proxies": ["127.0.0.1"]}, {})]:
        config |= {"auth": {"url": auth.url}}
        rig.gateway(rig.upstream(), config, caller="auth:X-User-Id").post("k", **request)
    schemes = [asked.headers["X-Forwarded-Proto"] for asked in auth.requests]
    assert schemes == ["http", "https", "https", "http"]


def test_the_cookies_of_the_auth_service_reach_the_client_and_are_not_stored(rig):
    def refreshing(*cookies):
        return answer(200, headers=[("X-User-Id", 7), *(("Set-Cookie", one) for one in cookies)])

    auth = rig.upstream(refreshing("s0=a", "s1=b"), user(7), refreshing("s0=c"),
                        answer(401, headers=[("Set-Cookie", "s0=; Max-Age=0")]))
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"auth": {"url": auth.url}}, caller="auth:X-User-Id")
    answers = [gateway.post("k") for _ in range(4)]
    assert [(one.verdict, one.headers.get_all("Set-Cookie")) for one in answers] == [
        (EXECUTED, ["s0=a", "s1=b"]), (REPLAYED, None), (REPLAYED, ["s0=c"]),
        (REFUSED, ["s0=; Max-Age=0"])]
    assert upstream.runs == 1


def test_an_auth_service_without_a_verdict_claims_nothing(rig):
    never = threading.Event()
    auth = rig.upstream(raw(b""), answer(500), answer(429), answer(200, after=never),
                        default=user(7))
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"auth": {"url": auth.url, "timeout": "1s"}},
                          caller="auth:X-User-Id", on_store_down="allow")
    assert [gateway.post("k").verdict for _ in range(4)] == [UNAVAILABLE] * 4
    never.set()
    assert upstream.runs == 0
    gateway.post_until("executed", "k")
    gateway.reload(auth={"url": f"http://127.0.0.1:{free_port()}"})
    gateway.post_until("auth_unavailable", "k")


def test_a_limit_by_address_shields_the_auth_service(rig):
    auth = rig.upstream(default=answer(401))
    gateway = rig.gateway(rig.upstream(), {"auth": {"url": auth.url}}, caller="auth:X-User-Id",
                          rate_limit={"count": 2, "per": "1h", "by": "ip"})
    assert [gateway.post("k").status for _ in range(4)] == [401, 401, 429, 429]
    assert auth.runs == 2


@pytest.mark.parametrize("caller, headers", [
    ("auto", {"Cookie": "a=b"}), (["auto", "host"], {"X-API-Key": "k"}),
    ("cookie:sid", {"Cookie": "sid=1"}), ("header:X-User", {"X-User": "7"})])
def test_a_required_caller_must_be_there(rig, caller, headers):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, caller=caller, caller_required=True)
    assert [gateway.post(key, user=None).verdict for key in ("k", None)] == [REFUSED] * 2
    assert gateway.post("k", user=None, headers=headers).verdict == EXECUTED
    assert gateway.post(None, user=None, headers=headers).verdict == (201, "unprotected")
    assert upstream.runs == 2


def test_a_trial_forwards_what_it_cannot_verify(rig):
    gateway = rig.gateway(rig.upstream(), {"jwt": {"secret": SECRET}}, caller="jwt:sub",
                          enforce=False)
    assert gateway.post("k").status == 201
    gateway.wait_for_log("unauthenticated")


COOKIES = ["sid=rotated-session; HttpOnly", "flash=thank-you"]
SETS_COOKIES = answer(303, b"",
                      [("Location", "/thanks"), *(("Set-Cookie", one) for one in COOKIES)])
TOKEN = hs_token()
SESSION = {"Cookie": "sid=Zk3v9QpL0aXw7RtYb2Nc"}


@pytest.mark.parametrize("route, first, second, gets", [
    ({}, SESSION, SESSION, "cookies"),
    ({}, {"Authorization": "Basic eDp5"}, {"Authorization": "Basic eDp5"}, "cookies"),
    ({"caller": "cookie:sid"}, SESSION, {"Cookie": SESSION["Cookie"] + "; a=2"}, "cookies"),
    ({"caller": "jwt:sub"}, *[{"Authorization": f"Bearer {TOKEN}"}] * 2, "cookies"),
    ({"caller": "jwt:sub"}, *({"Authorization": f"Bearer {hs_token()}"} for _ in range(2)),
     "answer"),
    ({"caller": "none"}, SESSION, {}, "answer"),
    ({"caller": "none"}, {}, {}, "answer"),
    ({"replay_cookies": False}, SESSION, SESSION, "answer"),
    ({"caller": "header:X-User"}, {"X-User": "7"} | SESSION, {"X-User": "7"}, "nothing"),
    ({}, {}, {}, "nothing"),
    ({}, {"Cookie": "sid=1"}, {"Cookie": "sid=1"}, "nothing"),
    ({"caller": "cookie:sid"}, {}, {}, "nothing"),
    ({"caller": "ip"}, SESSION, {}, "nothing")])
def test_cookies_go_only_to_the_same_credential(rig, route, first, second, gets):
    gateway = rig.gateway(rig.upstream(SETS_COOKIES), {"jwt": {"secret": SECRET}}, mode="form",
                          window="1h", **route)
    assert gateway.post(user=None, headers=first).headers.get_all("Set-Cookie") == COOKIES
    replay = gateway.post(user=None, headers=second)
    assert (replay.verdict, replay.headers["Location"]) == (
        ((409, "caller_changed"), None) if gets == "nothing" else ((303, "replayed"), "/thanks"))
    assert replay.headers.get_all("Set-Cookie") == (COOKIES if gets == "cookies" else None)


def test_neither_the_store_nor_its_operator_sees_a_cookie(rig):
    rig.store_kind = "redis"
    upstream = rig.upstream(SETS_COOKIES)
    first, second = (rig.gateway(upstream, admin=True, mode="form", window="1h") for _ in range(2))
    record = first.post().headers["Onceguard-Key"]
    assert second.post().headers.get_all("Set-Cookie") == COOKIES
    stored = b"".join(rig.redis.cli("get", name) for name in rig.redis.cli("keys", "*").split())
    shown = first.admin("GET", f"/v1/records/{record}").body
    assert b"/thanks" in stored and b"/thanks" in shown
    assert b"rotated-session" not in stored + shown


@pytest.mark.parametrize("route, top, warning", [
    ({"caller": "header:X-User-Id"}, {}, "any client can send"),
    ({"caller": ["header:X-User-Id", "host"]}, {}, "any client can send"),
    ({"caller": "header:X-User-Id"}, {"trusted_proxies": "10.0.0.1"}, None),
    ({"caller": ["header:X-Tenant", "auto"]}, {}, None),
    ({"caller": "header:X-Session-Token"}, {}, None),
    ({"caller": "jwt:sub"}, {"jwt": {"jwks": "http://a.example/k", "issuer": "a", "audience": "a"}},
     "not https"),
    ({"caller": "ip"}, {"jwt": {"secret": SECRET}}, "has no effect"),
    ({}, {"jwt": {"secret": SECRET}}, None),
    ({"key": "json:/events/*/id"}, {}, "no wildcards"),
    ({"failure": {"source": "json:/*/errors"}}, {}, "no wildcards")])
def test_check_warns(rig, route, top, warning):
    result = check(rig, route, top)
    assert result.returncode == 0, result.stderr
    assert warning in result.stdout if warning else "warning" not in result.stdout


def test_explain_shows_the_new_sources(rig):
    auth = rig.upstream(default=user(7))
    routes = [
        {"match": "POST /pay", "mode": "business", "key": "xml:/xml/id",
         "caller": ["jwt:sub", "host"], "when": {"source": "xml:/xml/id"}},
        {"match": "POST /pay", "name": "rest", "mode": "debounce", "caller": "auth:X-User-Id"}]
    (rig.dir / "c.json").write_text(json.dumps({
        "upstream": auth.url, "jwt": {"secret": SECRET}, "auth": {"url": auth.url},
        "routes": routes}))
    requests = {"a": (hs_token(), "id"), "b": (hs_token(exp=1), "id"), "c": ("opaque", "other")}
    for name, (token, element) in requests.items():
        (rig.dir / name).write_text(
            f"POST /pay HTTP/1.1\nHost: a.test\nAuthorization: Bearer {token}"
            f"\n\n<xml><{element}>1</{element}></xml>\n")
    report = rig.run("explain", "--config", "c.json", "a", "b").stdout
    for text in "xml:/xml/id", "jwt:sub", "host", "the token has expired", "The same":
        assert text in report, report
    assert "ada" not in report and auth.runs == 0
    assert "auth:X-User-Id" in rig.run("explain", "--config", "c.json", "c").stdout
