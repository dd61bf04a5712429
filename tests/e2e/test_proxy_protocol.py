"""The PROXY protocol, as HAProxy really sends it."""
import contextlib
import http.client
import ssl
import subprocess
import time

import pytest

import proxies

PROXIED = {"proxy_protocol": True, "trusted_proxies": ["127.0.0.1"]}
REQUEST = b"POST /orders HTTP/1.1\r\nHost: a\r\nIdempotency-Key: k\r\nContent-Length: 0\r\n\r\n"
HEADER = b"PROXY TCP4 192.0.2.7 192.0.2.1 50000 443\r\n"


def post_from(source, port, tls=None):
    options = {"timeout": 30, "source_address": (source, 0)}
    connection = (http.client.HTTPSConnection("127.0.0.1", port, context=tls, **options) if tls
                  else http.client.HTTPConnection("127.0.0.1", port, **options))
    connection.request("POST", "/orders", "{}", {"X-Forwarded-For": "203.0.113.9"})
    outcome = connection.getresponse().headers["Onceguard-Outcome"]
    connection.close()
    return outcome


@pytest.mark.parametrize("version, uses_tls", [
    ("send-proxy", False), ("send-proxy-v2", False),
    ("send-proxy-v2 proxy-v2-options crc32c check inter 50ms rise 1", True)])
def test_clients_behind_a_tcp_balancer_are_told_apart(rig, version, uses_tls):
    config, tls = PROXIED, None
    if uses_tls:
        subprocess.run("openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem "
                       "-subj /CN=gateway -addext subjectAltName=IP:127.0.0.1".split(),
                       cwd=rig.dir, check=True, capture_output=True)
        config = PROXIED | {"tls": {"certificate": "cert.pem", "key": "key.pem"}}
        tls = ssl.create_default_context(cafile=rig.dir / "cert.pem")
    up = rig.upstream()
    gateway = rig.gateway(up, config, mode="debounce", window="5m")
    url = proxies.start(rig, proxies.haproxy, gateway.port, server_options=version, mode="tcp")
    port = int(url.rpartition(":")[2])
    assert [post_from(f"127.0.0.{last}", port, tls) for last in (2, 3, 2)] == [
        "executed", "executed", "duplicate"]
    assert [one.headers["X-Forwarded-For"] for one in up.requests] == ["127.0.0.2", "127.0.0.3"]
    assert "PROXY header" not in gateway.log


def test_a_header_may_come_in_pieces(rig):
    up = rig.upstream()
    with rig.gateway(up, PROXIED).wire() as wire:
        for piece in HEADER[:3], HEADER[3:20], HEADER[20:-1]:
            wire.send(piece)
            time.sleep(0.02)
        assert wire.send(HEADER[-1:] + REQUEST).read_answer().outcome == "executed"
    assert up.requests[0].headers["X-Forwarded-For"] == "192.0.2.7"


def test_only_a_trusted_proxy_is_believed(rig):
    up = rig.upstream()
    gateway = rig.gateway(up, PROXIED | {"trusted_proxies": ["10.0.0.0/8"]})
    with gateway.wire() as wire:
        assert wire.send(HEADER + REQUEST).read_answer().verdict == (400, "bad_request")
    assert gateway.post("k").outcome == "executed"
    assert [one.headers["X-Forwarded-For"] for one in up.requests] == ["127.0.0.1"]


@pytest.mark.parametrize("sent", [REQUEST, b"PROXY TCP4 nonsense\r\n" + REQUEST, HEADER[:9], b""])
def test_a_trusted_proxy_must_send_the_header(rig, sent):
    up = rig.upstream()
    # Only what is unfinished waits for the time-out, which logs nothing.
    timeout = "1m" if sent.endswith(REQUEST) else "200ms"
    gateway = rig.gateway(up, PROXIED | {"limits": {"header_timeout": timeout}})
    with gateway.wire() as wire, contextlib.suppress(ConnectionResetError):
        assert wire.send(sent).is_at_end()
    if sent.endswith(REQUEST):
        gateway.wait_for_log("sent no valid PROXY header")
    assert up.runs == 0


def test_connections_are_counted_by_the_clients_address(rig):
    gateway = rig.gateway(rig.upstream(), PROXIED | {"limits": {"connections_per_address": 1}})
    with gateway.wire() as first, gateway.wire() as second, gateway.wire() as other:
        assert first.send(HEADER + REQUEST).read_answer().status == 201
        assert second.send(HEADER).read_answer().verdict == (503, "overloaded")
        assert other.send(HEADER.replace(b".7 ", b".8 ") + REQUEST).read_answer().status == 201


def test_it_needs_trusted_proxies(rig):
    (rig.dir / "c.yaml").write_text("upstream: http://a\nproxy_protocol: true\n")
    assert "c.yaml:2: proxy_protocol: needs `trusted_proxies`" in rig.run("check", "c.yaml").stderr
