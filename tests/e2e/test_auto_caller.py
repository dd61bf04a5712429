"""Who is the same caller under the default settings, and who may have a stored answer."""
import gzip
import json
from urllib.parse import urljoin

import pytest

from issuer import SECRET, hs_token
from upstream import answer

UUID = "8e03978e-40d5-43e8-bc93-6894a57f9324"
SESSION = "sid=Zk3v9QpL0aXw7RtYb2Nc"
OTHER_SESSION = "sid=Qm8c2LrT5yHd1VnXs7Ka"
PROXY = {"trusted_proxies": ["127.0.0.1"]}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def bearer(**claims):
    return {"Authorization": f"Bearer {hs_token(**claims)}"}


# The first request's headers, the second's, and what the second gets with a plain key.
PAIRS = {
    "analytics": ({"Cookie": f"{SESSION}; _ga=1"}, {"Cookie": f"_fbp=2; {SESSION}; _ga_X1=3"},
                  "replayed"),
    "cookie order": ({"Cookie": f"{SESSION}; a=1"}, {"Cookie": f"a=1;{SESSION}"}, "replayed"),
    "one-time headers": ({"Cookie": SESSION, "X-CSRF-Token": "1"},
                         {"Cookie": SESSION, "X-CSRF-Token": "2"}, "replayed"),
    "address beside a credential": ({"Cookie": SESSION, "X-Forwarded-For": "192.0.2.1"},
                                    {"Cookie": SESSION, "X-Forwarded-For": "192.0.2.2"},
                                    "replayed"),
    "refreshed JWT": (bearer(), bearer(), "caller_changed"),
    "forged JWT": (bearer(), bearer(secret="x" * 32), "caller_changed"),
    "JWT in a cookie": ({"Cookie": f"t={hs_token()}"}, {"Cookie": f"t={hs_token()}"},
                        "caller_changed"),
    "other subject": (bearer(), bearer(sub="bob"), "executed"),
    "other issuer": (bearer(iss="a"), bearer(iss="b"), "executed"),
    "no subject": (bearer(sub=None), bearer(sub=None), "executed"),
    "host": ({"Cookie": SESSION, "Host": "a.test"}, {"Cookie": SESSION, "Host": "b.test"},
             "executed"),
    "session": ({"Cookie": SESSION}, {"Cookie": OTHER_SESSION}, "executed"),
    "session behind a shared password": ({"Authorization": "Basic c3RhZ2U=", "Cookie": SESSION},
                                         {"Authorization": "Basic c3RhZ2U=",
                                          "Cookie": OTHER_SESSION}, "executed"),
    "guests' addresses": ({"Cookie": "lang=en", "X-Forwarded-For": "192.0.2.1"},
                          {"Cookie": "lang=en", "X-Forwarded-For": "192.0.2.2"}, "executed"),
} | {name: ({name: "a"}, {name: "b"}, "executed")
     for name in ("X-Auth-Token", "satoken", "Api-Key", "Private-Token", "X-API-Key", "X-User-Id",
                  "X-Forwarded-Client-Cert", "X-MS-CLIENT-PRINCIPAL", "X-Customer-Id")}


def outcomes_of(gateway, key, *requests):
    answers = [gateway.post(key, user=None, headers=headers) for headers in requests]
    for one in answers:
        if one.outcome == "caller_changed":
            assert one.status == 409 and one.json()["retryable"] is False
            assert b'"run"' not in one.body
    return [one.outcome for one in answers]


def test_what_makes_another_caller(rig):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, PROXY)
    for number, (name, (first, second, outcome)) in enumerate(PAIRS.items()):
        assert outcomes_of(gateway, f"k{number}", first, second, first) == [
            "executed", outcome, "replayed"], name
    assert upstream.runs == len(PAIRS) + sum(pair[2] == "executed" for pair in PAIRS.values())


@pytest.mark.parametrize("key", ["order-{:02}-" + UUID, "{:02}ZGHY7T0A9XK3M5N2QB"])
def test_a_random_key_runs_once_whatever_else_differs(rig, key):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, PROXY)
    for number, (name, (first, second, outcome)) in enumerate(PAIRS.items()):
        assert outcomes_of(gateway, key.format(number), first, second, first) == [
            "executed", "replayed" if outcome == "replayed" else "caller_changed", "replayed"], name
    assert upstream.runs == len(PAIRS)
    gateway.wait_for_log("replay_needs")


@pytest.mark.parametrize("caller, first, second, beside", [
    ("cookie:sid", {"Cookie": SESSION}, {"Cookie": OTHER_SESSION}, {"Cookie": SESSION + "; a=1"}),
    ("header:X-Api-Key", {"X-Api-Key": "a"}, {}, {"X-Api-Key": "a", "Cookie": SESSION})])
def test_a_random_key_survives_a_named_credential_too(rig, caller, first, second, beside):
    gateway = rig.gateway(rig.upstream(), caller=caller)
    assert outcomes_of(gateway, UUID, first, second, beside) == [
        "executed", "caller_changed", "replayed"]
    assert outcomes_of(gateway, "1", first, second) == ["executed"] * 2


def test_a_refreshed_jwt_is_no_way_round_a_debounce(rig):
    gateway = rig.gateway(rig.upstream(), mode="debounce", window="1m")
    first = bearer()
    assert outcomes_of(gateway, None, first, bearer()) == ["executed", "caller_changed"]


def test_auto_verifies_tokens_where_it_can_and_refuses_none(rig):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"jwt": {"secret": SECRET}})
    forged, expired = bearer(secret="x" * 32), bearer(exp=1)
    assert outcomes_of(gateway, "k", bearer(), bearer() | {"Cookie": SESSION}, forged, expired) == [
        "executed", "replayed", "caller_changed", "caller_changed"]
    # Nor does the real user get what a forger has left under her name.
    assert outcomes_of(gateway, "2", forged, bearer()) == ["executed", "caller_changed"]
    assert outcomes_of(gateway, "k", {}, {"Cookie": SESSION}) == ["executed"] * 2


@pytest.mark.parametrize("config, outcome", [({}, "caller_changed"), (PROXY, "replayed")])
def test_a_caller_header_proves_something_only_from_a_trusted_proxy(rig, config, outcome):
    gateway = rig.gateway(rig.upstream(), config, caller="header:X-User-Id")
    user = {"X-User-Id": "7"}
    first = user | {"Cookie": SESSION}
    assert outcomes_of(gateway, "k", first, user, first) == ["executed", outcome, "replayed"]


def test_a_forged_jwt_uses_up_nobodys_rate_limit(rig):
    gateway = rig.gateway(rig.upstream(), rate_limit={"count": 1, "per": "1h"})
    real = bearer()
    assert outcomes_of(gateway, None, bearer(secret="x" * 32), real, real) == [
        "unprotected", "unprotected", "rate_limited"]


def test_a_caller_in_a_compressed_body_is_not_the_address(rig):
    gateway = rig.gateway(rig.upstream(), caller="json:/user", compare_content=False)
    assert [gateway.post("1", gzip.compress(json.dumps({"user": user}).encode()), user=None,
                         headers={"Content-Encoding": "gzip"}).outcome for user in "aba"] == [
        "executed", "executed", "replayed"]


def test_an_operator_finds_a_key_without_knowing_host_or_cookies(shared_rig):
    gateway = shared_rig.gateway(shared_rig.upstream(), name="orders")

    def show(key, *caller):
        return shared_rig.run("keys", "show", "-c", gateway.config_path, "--route", "orders",
                              "--key", key, *caller)

    plain, random = (gateway.post(key, headers={"Host": "a.test", "Cookie": SESSION})
                     for key in ("k", UUID))
    assert plain.headers["Onceguard-Key"] in show("k", "--caller", "Bearer ada").stdout
    assert random.headers["Onceguard-Key"] in show(UUID).stdout
    other = gateway.post("k", headers={"Host": "b.test"})
    said = show("k", "--caller", "Bearer ada").stderr
    assert all(one.headers["Onceguard-Key"] in said for one in (plain, other))


class Guest:
    """Follows redirects as a browser does."""

    def __init__(self, gateway, keeps_cookies=True):
        self.gateway, self.keeps_cookies, self.redirects = gateway, keeps_cookies, 0
        self.cookies = {"lang": "en", "consent": "necessary,analytics"}

    def submit(self, target="/orders?from=cart"):
        headers = FORM | {"Upgrade-Insecure-Requests": "1", "Cookie": "; ".join(
            f"{name}={value}" for name, value in self.cookies.items())}
        got = self.gateway.post(body="sku=tea", target=target, user=None, headers=headers)
        for cookie in got.headers.get_all("Set-Cookie", []) * self.keeps_cookies:
            self.cookies.update([cookie.split(";")[0].split("=")])
        if got.status != 307:
            return got
        self.redirects += 1
        return self.submit(urljoin(target, got.headers["Location"]))


def signs_in(peer, request, run):
    answer(200, headers=[("Set-Cookie", f"sid=session-of-guest-{run}")])(peer, request, run)


@pytest.mark.parametrize("caller", ["auto", "cookie:sid"])
def test_guests_behind_one_address_each_get_their_own_order_and_session(rig, caller):
    upstream = rig.upstream(default=signs_in)
    gateway = rig.gateway(upstream, mode="form", window="1m", caller=caller)
    for run in range(1, 7):
        guest = Guest(gateway)
        first, second = guest.submit(), guest.submit()
        assert (first.json(), second.json(), second.outcome) == ({"run": run},) * 2 + ("replayed",)
        assert second.headers["Set-Cookie"] == f"sid=session-of-guest-{run}"
        assert guest.redirects == 1
    assert upstream.runs == 6 and upstream.requests[0].target == "/orders?from=cart"


def test_the_next_user_of_a_browser_gets_nothing_of_the_last_ones(rig):
    upstream = rig.upstream(default=signs_in)
    guest = Guest(rig.gateway(upstream, mode="form", window="1m"))
    guest.cookies["sid"] = "the-session-of-ada"
    guest.submit()
    for session in "the-session-of-bob", "":
        guest.cookies["sid"] = session
        refused = guest.submit()
        assert refused.outcome == "caller_changed" and "Set-Cookie" not in refused.headers
    assert upstream.runs == 1


def test_a_script_is_not_redirected_since_both_its_clicks_would_follow(rig):
    gateway = rig.gateway(rig.upstream(), mode="form", window="1m")
    script = {"User-Agent": "Mozilla/5.0", "Origin": "https://shop.test", "Accept": "text/html",
              "Sec-Fetch-Mode": "cors"}
    assert outcomes_of(gateway, None, script) + [
        gateway.post(user=None, headers=script).outcome] == ["executed", "caller_changed"]


def test_a_browser_that_refuses_cookies_does_not_loop_or_order_twice(rig):
    upstream = rig.upstream(default=signs_in)
    guest = Guest(rig.gateway(upstream, mode="form", window="1m"), keeps_cookies=False)
    guest.cookies = {"lang": "en"}
    assert [guest.submit().outcome for _ in range(2)] == ["executed", "caller_changed"]
    assert guest.redirects == 5 and upstream.runs == 1


def test_a_guests_redirect_never_leaves_the_site(rig):
    gateway = rig.gateway(rig.upstream(), mode="form", match="POST /**")
    for target in "//evil.test/a", "/\\evil.test", "/a/https:evil.test":
        got = gateway.post(target=target, user=None, headers={"Sec-Fetch-Mode": "navigate"})
        assert got.verdict == (307, "cookie_issued") and got.headers["Location"].startswith("./")
