"""`jwt:` sources: only a valid token names a caller, and its keys stay fresh."""
import hmac
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jwt
import pytest

from checking import check
from issuer import SECRET, Provider, base64url, claims_with, hs_token, key, key_set
from test_tls import make_certificate, serving
from upstream import answer

EXECUTED, REPLAYED, REFUSED = (201, "executed"), (201, "replayed"), (401, "unauthenticated")
ANYONES = {"issuer": "any", "audience": "any"}


def start(rig, route=None, **settings):
    upstream = rig.upstream()
    route = {"caller": "jwt:sub"} | (route or {})
    settings = ANYONES | settings
    return upstream, rig.gateway(upstream, {"jwt": settings, "threads": 2}, **route)


def forge(header, secret=None):
    signed = ".".join(base64url(json.dumps(part).encode()) for part in (header, claims_with()))
    signature = hmac.digest(secret, signed.encode(), "sha256") if secret else b""
    return f"{signed}.{base64url(signature)}"


def test_every_algorithm_names_the_same_caller(rig):
    kinds = {"RSA": ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"], "P-256": ["ES256"],
             "P-384": ["ES384"], "P-521": ["ES512"], "Ed25519": ["EdDSA"], "Ed448": ["EdDSA"]}
    (rig.dir / "keys.json").write_text(key_set(*(key(kind, kind) for kind in kinds)))
    upstream, gateway = start(rig, jwks="keys.json")
    assert gateway.post("k", user=key("RSA", "RSA").token()).verdict == EXECUTED
    for kind, algorithms in kinds.items():
        for algorithm in algorithms:
            real, other = key(kind, kind), key("other", kind)
            assert gateway.post("k", user=real.token(algorithm)).verdict == REPLAYED, algorithm
            assert gateway.post("k", user=real.token(algorithm, {})).verdict == REPLAYED, algorithm
            forged = other.token(algorithm, {"kid": kind})
            assert gateway.post("k", user=forged).verdict == REFUSED, algorithm
    assert upstream.runs == 1


def test_secrets_rotate_and_reach_no_log(shared_rig):
    older = SECRET[::-1]
    upstream, gateway = start(shared_rig, secret=[SECRET, older])
    tokens = [hs_token(), hs_token(older, "HS384"), hs_token(algorithm="HS512")]
    assert [gateway.post("k", user=one).verdict for one in tokens] == [EXECUTED, REPLAYED, REPLAYED]
    assert gateway.post("k", user=hs_token(sub="bob")).verdict == EXECUTED
    assert gateway.post("k", user=hs_token(SECRET + "!")).verdict == REFUSED
    assert upstream.runs == 2
    assert not any(text in gateway.log for text in (SECRET, older, *tokens))


def test_a_token_without_an_audience_is_judged_by_its_client(rig):
    upstream, gateway = start(rig, secret=SECRET, audience="shop")
    for wrong in {"client_id": "mail"}, {"client_id": "shop", "aud": "mail"}, {}:
        assert gateway.post("k", user=hs_token(**wrong)).verdict == REFUSED, wrong
    assert gateway.post("k", user=hs_token(client_id="shop")).verdict == EXECUTED
    assert upstream.runs == 1


def test_a_bad_token_neither_claims_nor_reads(rig):
    provider, lure = Provider(rig, key()), Provider(rig, key("other"))
    upstream, gateway = start(rig, jwks=provider.url, issuer="us", audience=["shop", "admin"],
                              algorithms=["RS256", "HS256"])
    now, right = int(time.time()), {"iss": "us", "aud": ["mail", "shop"]}
    good = key().token(**right)
    assert gateway.post("k", user=good).verdict == EXECUTED
    head, _, signature = good.split(".")
    for token in [
        None, "", "opaque", "a.b.c", good + "A", good[:-4], good + ".x",
        ".".join([head, key().token(sub="bob", **right).split(".")[1], signature]),
        *(key().token(**right | wrong) for wrong in [
            {"exp": now - 1}, {"nbf": now + 600}, {"exp": str(now + 900)}, {"iss": "them"},
            {"iss": None}, {"aud": "mail"}, {"aud": None}, {"sub": None}, {"sub": ""},
            {"sub": {"id": 1}}]),
        key().token("PS256", **right),
        key().token(headers={"kid": "first", "crit": ["b64"]}, **right),
        key("other").token(headers={"jku": lure.url, "jwk": key("other").jwk}, **right),
    ]:
        for idempotency_key in "k", "fresh", None:
            refusal = gateway.post(idempotency_key, user=token)
            assert refusal.verdict == REFUSED, token
            assert refusal.headers["WWW-Authenticate"] == "Bearer"
            assert refusal.json()["retryable"] is False
    assert gateway.post("fresh", user=good).verdict == EXECUTED
    assert (upstream.runs, lure.server.runs) == (2, 0)


def test_a_token_cannot_choose_its_family(rig):
    (rig.dir / "public.pem").write_bytes(b"\xef\xbb\xbf" + key().pem.replace(b"\n", b"\r\n"))
    upstream, gateway = start(rig, jwks="public.pem")
    assert gateway.post("k", user=key().token()).verdict == EXECUTED
    for token in (forge({"alg": "none"}), forge({"alg": "None"}), forge({"alg": "RS256"}),
                  forge({"alg": "HS256"}, key().pem), forge({"alg": "HS256"}, b"\0")):
        assert gateway.post("k", user=token).verdict == REFUSED


def test_a_secret_counts_in_a_file_but_not_at_a_url(rig):
    keys = json.dumps({"keys": [key().jwk, {"kty": "oct", "k": base64url(SECRET.encode())}]})
    (rig.dir / "keys.json").write_text(keys)
    assert start(rig, jwks="keys.json")[1].post("k", user=hs_token()).verdict == EXECUTED
    public = rig.upstream(default=answer(200, keys.encode()))
    assert start(rig, jwks=public.url)[1].post("k", user=hs_token()).verdict == REFUSED


def test_keys_come_only_from_a_provider_that_is_trusted(rig):
    files = make_certificate(rig.dir, "login")
    provider = Provider(rig, key(), tls=serving(files))
    _, trusting = start(rig, jwks=provider.url, ca=files["certificate"])
    assert trusting.post("k", user=key().token()).verdict == EXECUTED
    _, wary = start(rig, jwks=provider.url)
    assert wary.post("k", user=key().token()).verdict == (503, "auth_unavailable")


def test_a_shutdown_does_not_wait_for_the_provider(rig):
    never = threading.Event()
    provider, upstream = rig.upstream(default=answer(after=never)), rig.upstream()
    config = {"jwt": {"jwks": provider.url, "timeout": "1h"} | ANYONES,
              "limits": {"shutdown_timeout": "0s"}}
    gateway = rig.gateway(upstream, config, caller="jwt:sub")
    with gateway.wire() as wire:
        wire.send(b"POST /orders HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n"
                  b"Authorization: Bearer %s\r\nIdempotency-Key: k\r\nContent-Length: 1\r\n\r\n"
                  % key().token().encode())
        assert wire.read_head().status == 100
        wire.send(b"x")
        gateway.process.terminate()
        assert wire.read_answer().verdict == (503, "overloaded")
    assert (gateway.process.wait(30), upstream.runs) == (0, 0)
    never.set()


def test_a_remembered_token_still_expires(rig):
    upstream, gateway = start(rig, secret=SECRET)
    end = time.time() + 1.5
    token = hs_token(exp=end)
    assert gateway.post("k", user=token).verdict == EXECUTED or time.time() >= end
    gateway.post_until("unauthenticated", "k", user=token)
    assert time.time() >= end
    _, lenient = start(rig, secret=SECRET, leeway="5m")
    assert lenient.post("k", user=token).verdict == EXECUTED


def test_a_new_key_is_fetched_at_once_but_not_for_every_stranger(rig):
    provider = Provider(rig, key())
    upstream, gateway = start(rig, jwks=provider.url)
    assert gateway.post("k", user=key().token()).verdict == EXECUTED
    assert provider.server.runs == 1
    provider.keys = key(), key("other")
    with ThreadPoolExecutor(8) as pool:
        tokens = [key("other").token() for _ in range(8)]
        verdicts = pool.map(lambda token: gateway.post("k", user=token).verdict, tokens)
        assert set(verdicts) == {REPLAYED}
    began = time.monotonic()
    for number in range(40):
        assert gateway.post("k", user=key().token(headers={"kid": str(number)})).verdict == REFUSED
    assert provider.server.runs <= 5 + (time.monotonic() - began) / 10


@pytest.mark.parametrize("place", ["url", "file"])
def test_a_withdrawn_key_stops_its_remembered_tokens(rig, place):
    provider, file = Provider(rig, key()), rig.dir / "keys.json"
    file.write_text(key_set(key()))
    upstream, gateway = start(rig, jwks=provider.url if place == "url" else str(file), refresh="1s")
    token = key().token()
    assert gateway.post("k", user=token).verdict == EXECUTED
    provider.keys = [key("other")]
    file.write_text(key_set(key("other")))
    gateway.post_until("unauthenticated", "k", user=token)
    assert gateway.post("k", user=key("other").token()).verdict == REPLAYED


@pytest.mark.parametrize("emptied", ['{"keys": []}', '{"keys": null}', "{}"])
def test_withdrawing_the_last_key_stops_its_tokens(rig, emptied):
    served = [key_set(key())]
    provider = rig.upstream(default=lambda *call: answer(200, served[-1].encode())(*call))
    upstream, gateway = start(rig, jwks=provider.url, refresh="1s")
    token = key().token()
    gateway.post_until("executed", "k", user=token)
    served.append(emptied)
    gateway.post_until("unauthenticated", "k", user=token)
    assert gateway.post("new", user=key().token()).verdict == REFUSED
    assert upstream.runs == 1
    gateway.wait_for_log("every token is refused")


def test_firebase_publishes_certificates_by_key_id(rig):
    files = {kid: make_certificate(rig.dir, kid) for kid in ("a1", "b2")}
    published = {kid: Path(each["certificate"]).read_text() for kid, each in files.items()}
    provider = rig.upstream(default=answer(200, json.dumps(published).encode()))
    upstream, gateway = start(rig, jwks=provider.url)

    def token(signer, kid):
        private = Path(files[signer]["key"]).read_text()
        return jwt.encode(claims_with(), private, "ES256", {"kid": kid})

    gateway.post_until("executed", "k", user=token("a1", "a1"))
    assert gateway.post("k", user=token("b2", "b2")).verdict == REPLAYED
    assert gateway.post("k", user=token("b2", "a1")).verdict == REFUSED
    assert upstream.runs == 1


def test_known_keys_outlast_an_outage_and_a_reload(rig):
    provider = Provider(rig, key())
    provider.status = 500
    upstream, gateway = start(rig, jwks=provider.url + "?secret=hunter2")
    refusal = gateway.post("k", user=key().token())
    assert (refusal.verdict, refusal.json()["retryable"]) == ((503, "auth_unavailable"), True)
    provider.status = 200
    gateway.post_until("executed", "k", user=key().token())
    provider.status = 500
    gateway.reload(log_level="debug")
    assert gateway.post("k", user=key().token()).verdict == REPLAYED
    gateway.post_until("auth_unavailable", "k", user=key("other").token())
    assert gateway.post("k", user=key().token()).verdict == REPLAYED
    assert "it answered 500" in gateway.log and "hunter2" not in gateway.log


def test_keys_that_cannot_be_confirmed_are_dropped(rig):
    provider = Provider(rig, key())
    upstream, gateway = start(rig, jwks=provider.url, refresh="1s", max_age="1s")
    token = key().token()
    gateway.post_until("executed", "k", user=token)
    provider.status = 404
    gateway.post_until("auth_unavailable", "k", user=token)


def test_a_slow_provider_holds_up_no_other_request(rig):
    release = threading.Event()
    keys = key_set(key()).encode()
    provider = rig.upstream(answer(200, keys), default=answer(200, keys, after=release))
    upstream = rig.upstream()
    settings = {"jwks": provider.url, "timeout": "60s"} | ANYONES
    gateway = rig.gateway(upstream, {"threads": 1, "jwt": settings},
                          caller="jwt:sub")
    assert gateway.post("k", user=key().token()).verdict == EXECUTED
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(gateway.post, "k", user=key("other").token())
        provider.wait_for_runs(2)
        assert gateway.post("k", user=key().token()).verdict == REPLAYED
        release.set()
        assert waiting.result().verdict == REFUSED


def test_claims_serve_as_key_limit_and_token_holder(rig):
    routes = [
        {"match": "POST /orders", "mode": "business", "key": ["jwt:/org/id", "json:/sku"]},
        {"match": "POST /sms", "mode": "replay",
         "caller": ["jwt:https://x.example/uid", "header:X-A"],
         "rate_limit": {"count": 2, "per": "1h", "by": "jwt:sub"}},
        {"match": "POST /pay", "mode": "token", "caller": "jwt:sub"}]
    gateway = rig.gateway(rig.upstream(), {"jwt": {"secret": SECRET, "from": "cookie:id"},
                                           "routes": routes})

    def post(target, headers=None, **claims):
        return gateway.post("k", target=target, user=None,
                            headers={"Cookie": f"a=b; id={hs_token(**claims)}"} | (headers or {}))
    members = ("ada", {"id": 1}), ("bob", {"id": 1}), ("bob", {"id": 2}), ("bob", None)
    assert [post("/orders", sub=sub, org=org).status for sub, org in members] == [
        201, 409, 201, 401]
    assert [post("/sms", **{"https://x.example/uid": 7}).outcome for _ in range(3)] == [
        "executed", "replayed", "rate_limited"]
    assert gateway.send("POST", "/.onceguard/tokens").verdict == REFUSED
    submit = {"Submit-Token": post("/.onceguard/tokens").json()["token"]}
    assert post("/pay", submit, sub="bob").outcome == "token_invalid"
    assert post("/pay", submit).verdict == EXECUTED


def test_a_header_cannot_pose_as_a_claim_on_a_route_of_the_same_name(rig):
    routes = [{"match": f"POST {path}", "name": "orders", "mode": "replay", "caller": caller}
              for path, caller in [("/orders", "jwt:sub"), ("/legacy", "header:X-User")]]
    gateway = rig.gateway(rig.upstream(), {"jwt": {"secret": SECRET}, "routes": routes})
    assert gateway.post("k", user=hs_token()).verdict == EXECUTED
    assert gateway.post("k", target="/legacy", headers={"X-User": "ada"}).verdict == EXECUTED


@pytest.mark.parametrize("settings, cause", [
    (None, "needs the `jwt` settings"), ({}, "give either"), ({"secret": "short"}, "16 bytes"),
    ({"secret": SECRET, "jwks": "weak.json"}, "give either"),
    ({"jwks": "absent.json"}, "absent.json"),
    ({"jwks": "https://login.example/k", "audience": "shop"}, "`issuer: any`"),
    ({"jwks": "https://login.example/k", "issuer": "us"}, "`audience: any`"),
    ({"secret": SECRET, "audience": ["any", "shop"]}, "must stand alone"),
    ({"jwks": "weak.json"}, "2048 bits"), ({"jwks": "discovery.json"}, "jwks_uri"),
    ({"secret": SECRET, "algorithms": "none"}, "no algorithm"),
    ({"secret": SECRET, "audience": ""}, "must not be empty"),
    ({"secret": SECRET, "from": "json:/token"}, "header:, cookie: or query:"),
    ({"secret": "-----BEGIN PUBLIC KEY-----"}, "`jwks`")])
def test_check_names_a_bad_setting(rig, settings, cause):
    (rig.dir / "weak.json").write_text(key_set(key("weak", "RSA-1024")))
    (rig.dir / "discovery.json").write_text('{"jwks_uri": "https://login.example/keys"}')
    result = check(rig, {"caller": "jwt:sub"}, {} if settings is None else {"jwt": settings})
    assert result.returncode == 2 and cause in result.stderr, result.stderr
