"""TLS on the listener and towards upstreams."""
import hashlib
import shutil
import ssl
import subprocess
import time

import pytest

from upstream import answer
from waiting import in_background


def make_certificate(directory, name, subject="IP:127.0.0.1"):
    files = {"certificate": str(directory / f"{name}.crt"), "key": str(directory / f"{name}.key")}
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-nodes",
                    "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-subj", f"/CN={name}", "-addext", f"subjectAltName={subject}",
                    "-out", files["certificate"], "-keyout", files["key"]],
                   check=True, capture_output=True)
    return files


def trusting(files):
    return ssl.create_default_context(cafile=files["certificate"])


def serving(files):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(files["certificate"], files["key"])
    return context


def test_tls_on_both_sides(rig):
    front, back = make_certificate(rig.dir, "front"), make_certificate(rig.dir, "back")
    large = hashlib.shake_128(b"seed").digest(3_000_000)
    upstream = rig.upstream(answer(), answer(body=large), tls=serving(back))
    gateway = rig.gateway(upstream, {"tls": front, "upstream_tls": {"ca": back["certificate"]}})
    outcomes = [gateway.post("k", tls=trusting(front)).outcome for _ in range(2)]
    assert outcomes == ["executed", "replayed"]
    assert gateway.send("PUT", "/file", large, tls=trusting(front)).body == large
    assert upstream.requests[1].body == large
    assert upstream.requests[0].headers["X-Forwarded-Proto"] == "https"


def test_a_tls_connection_ends_cleanly_and_plain_text_harms_nothing(rig):
    front = make_certificate(rig.dir, "front")
    gateway = rig.gateway(rig.upstream(), {"tls": front})
    assert in_background(gateway.post, "k").exception() is not None
    with gateway.wire(tls=trusting(front)).send(b"GET / HTTP/1.0\r\n\r\n") as client:
        client.socket.suppress_ragged_eofs = False
        assert client.read_answer().json() == {"run": 1}
        assert client.is_at_end()


@pytest.mark.parametrize("subject, trusted, verify, cause", [
    ("IP:127.0.0.1", False, True, "self-signed"), ("DNS:other.example", True, True, "mismatch"),
    ("DNS:other.example", False, False, None)])
def test_an_upstream_is_verified_unless_that_is_turned_off(rig, subject, trusted, verify, cause):
    back = make_certificate(rig.dir, "back", subject)
    upstream = rig.upstream(tls=serving(back))
    settings = {"ca": back["certificate"]} if trusted else {}
    settings |= {} if verify else {"verify": False}
    gateway = rig.gateway(upstream, {"upstream_tls": settings} if settings else {})
    assert gateway.post("k").outcome == ("upstream_unreachable" if cause else "executed")
    assert upstream.runs == (0 if cause else 1)
    gateway.wait_for_log(cause or "listening")


def test_an_upstream_is_verified_by_its_name(rig):
    back = make_certificate(rig.dir, "back", "DNS:localhost")
    upstream = rig.upstream(tls=serving(back))
    gateway = rig.gateway(f"https://localhost:{upstream.port}",
                          {"upstream_tls": {"ca": back["certificate"]}})
    assert gateway.post("k").status == 201


def test_a_slow_handshake_within_connect_timeout_is_awaited(rig):
    back = make_certificate(rig.dir, "back", "DNS:localhost")
    context = serving(back)
    context.sni_callback = lambda *_: time.sleep(0.2)
    gateway = rig.gateway(f"https://localhost:{rig.upstream(tls=context).port}", {
        "upstream_tls": {"ca": back["certificate"]}, "limits": {"connect_timeout": "3s"}})
    assert gateway.post("k").status == 201


def test_a_reload_takes_a_new_certificate_but_not_a_mismatched_one(rig):
    live, old, new = (make_certificate(rig.dir, name) for name in ("live", "old", "new"))
    for part in live:
        shutil.copy(old[part], live[part])
    gateway = rig.gateway(rig.upstream(), {"tls": live})
    shutil.copy(new["certificate"], live["certificate"])
    gateway.reload()
    assert "not reloaded" in gateway.log and gateway.post("a", tls=trusting(old)).status == 201
    shutil.copy(new["key"], live["key"])
    gateway.reload()
    assert gateway.post("b", tls=trusting(new)).status == 201
