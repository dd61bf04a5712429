"""The claims API on a listener of its own, with no upstream."""
import json
import os
import signal
import socket
import subprocess

import pytest

from client import Wire, send
from rig import BINARY, CLAIMS_TOKEN
from test_tls import make_certificate, trusting
from waiting import at_once, free_port, in_background, wait_for

MESSAGE = {"group": "billing", "key": "m1"}


def serve(rig, *flags, **options):
    process = rig.spawn(BINARY, "serve", *flags, **options)
    wait_for(lambda: "claims listening" in process.log_path.read_text(), "the claims service")
    return process


@pytest.fixture
def post(shared_rig):
    port = free_port()
    serve(shared_rig, "--claims", f"127.0.0.1:{port}", "--store", shared_rig.store)

    def call(path="", **body):
        return send(port, "POST", f"/v1/claims{path}", body)
    call.port = port
    return call


def end(post, claim, step, **more):
    return post(f"/{claim['id']}/{step}", owner=claim["owner"], **more).status


def test_duplicates_wait_for_the_result(post):
    claim = post(**MESSAGE).json()
    waiters = in_background(at_once, 20, lambda _: post(**MESSAGE, wait="30s").json()["result"])
    assert post(**MESSAGE, wait="100ms").outcome == "in_flight"
    assert end(post, claim, "complete", result={"n": 1}) == 204
    assert waiters.result() == [{"n": 1}] * 20


def test_a_waiter_that_left_does_not_take_the_key_with_it(post):
    claim = post(**MESSAGE).json()
    body = json.dumps(MESSAGE | {"wait": "30s", "on_unknown": "hold", "lease": "1h"})
    with Wire(post.port) as leaver:
        leaver.send(f"POST /v1/claims HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
                    f"{body}".encode()).socket.shutdown(1)
        assert post(**MESSAGE, wait="200ms").status == 409
        end(post, claim, "release")
        assert leaver.read_answer().status == 409
    assert post(**MESSAGE, wait="30s", on_unknown="hold").status == 201


def test_an_ending_cannot_be_taken_back(post):
    claim = post(**MESSAGE).json()
    assert [end(post, claim, step) for step in ("release", "release", "complete", "abandon")] == [
        204, 204, 409, 409]
    assert post(**MESSAGE).status == 201


def test_a_takeover_that_never_started_hands_the_doubt_back(post):
    first = post(**MESSAGE, on_unknown="ask", labels={"order": "A-1"}).json()
    end(post, first, "abandon")
    takeover = post(**MESSAGE, on_unknown="retry").json()
    assert takeover["attempt"] == 2 and end(post, takeover, "not-started") == 204
    held = post(**MESSAGE, on_unknown="ask").json()
    assert (held["attempt_id"], held["labels"]) == (first["attempt_id"], {"order": "A-1"})

    path = f"/{first['id']}/resolve"
    assert post(path, attempt_id=takeover["attempt_id"], effect="none").status == 409
    assert post(path, attempt_id=first["attempt_id"], effect="done", result=[7]).status == 204
    assert post(**MESSAGE).json()["result"] == [7]


def test_leases_are_renewed_in_a_batch(post):
    claims = [post(group="billing", key=number).json() for number in range(3)]
    end(post, claims[1], "complete")
    batch = [{"id": claim["id"], "owner": claim["owner"]} for claim in claims]
    assert [each["status"] for each in post("/renew", claims=batch).json()["claims"]] == [
        "renewed", "not_owner", "renewed"]
    assert post("/renew", claims=batch * 334).status == 400


def endings(post, *entries):
    return [each["status"] for each in post("/endings", endings=entries).json()["endings"]]


def withdrawal(claim):
    return {"ending": "withdraw", "claim": claim}


def test_endings_go_in_a_batch_and_a_bad_one_spoils_no_other(post):
    names = ["complete", "release", "abandon", "not-started"]
    claims = [post(group="billing", key=name).json() for name in names]
    good = [{"id": claim["id"], "owner": claim["owner"], "ending": name, "result": [1]}
            for claim, name in zip(claims, names)]
    bad = [7, {}, good[0] | {"ending": "finish"}, good[0] | {"id": "~token-secret"},
           good[0] | {"result": "x" * 2**20}, withdrawal(MESSAGE), withdrawal([]),
           withdrawal(MESSAGE | {"nonce": "ab"})]
    assert endings(post, *bad, good[0] | {"owner": claims[1]["owner"]}, *good) == (
        ["invalid"] * len(bad) + ["not_owner"] + ["ended"] * 4)
    again = [post(group="billing", key=name, on_unknown="hold") for name in names]
    assert [answer.outcome for answer in again] == [
        "replayed", "executed", "outcome_unknown", "executed"]
    assert again[0].json()["result"] == [1]
    assert endings(post) == [] and post("/endings", endings=[{}] * 1001).status == 400


def test_a_withdrawn_claim_holds_nothing_in_either_order(post):
    early, late = (MESSAGE | {"lease": "1h", "nonce": digit * 32} for digit in "aB")
    assert post(**early).status == 201
    assert endings(post, withdrawal(early), withdrawal(late)) == ["ended"] * 2
    assert [post(**claim).outcome for claim in (late, early)] == ["in_flight"] * 2

    # Other attempts come and go meanwhile, and a withdrawal leaves their records alone.
    other = post(**MESSAGE, window="1s").json()
    assert endings(post, withdrawal(late)) == ["ended"]
    assert end(post, other, "complete") == 204
    wait_for(lambda: post(**late).outcome == "in_flight", "the window to end")
    assert post(**MESSAGE, on_unknown="hold").status == 201


def test_a_claim_that_races_its_withdrawal_holds_nothing(post):
    for number in range(30):
        claim = {"group": "billing", "key": number, "lease": "1h", "nonce": f"{number:032x}"}
        at_once(2, lambda side: post(**claim) if side else endings(post, withdrawal(claim)))
        assert post(group="billing", key=number, on_unknown="hold").status == 201


def test_a_withdrawal_keeps_what_is_done_or_in_doubt(post):
    first = MESSAGE | {"nonce": "1" * 32}
    end(post, post(**first).json(), "abandon")
    takeover = MESSAGE | {"nonce": "2" * 32, "on_unknown": "retry"}
    assert post(**takeover).json()["attempt"] == 2
    assert endings(post, withdrawal(takeover)) == ["ended"]
    assert post(**MESSAGE, on_unknown="hold").outcome == "outcome_unknown"

    for step, outcome in ("complete", "replayed"), ("abandon", "outcome_unknown"):
        claim = MESSAGE | {"key": step, "nonce": "3" * 32, "on_unknown": "hold"}
        end(post, post(**claim).json(), step)
        assert endings(post, withdrawal(claim)) == ["not_owner"]
        assert post(**claim).outcome == outcome


@pytest.mark.parametrize("store", ["memory", "sqlite:records.db"])
def test_a_client_that_closed_its_connection_is_granted_nothing(rig, store):
    port = free_port()
    service = serve(rig, "--claims", f"127.0.0.1:{port}", "--store", store)
    body = json.dumps(MESSAGE | {"lease": "1h", "on_unknown": "hold"})
    service.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, service.pid, os.WSTOPPED)
    with Wire(port) as leaver:
        leaver.send(f"POST /v1/claims HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
                    f"{body}".encode()).socket.shutdown(1)
        service.send_signal(signal.SIGCONT)
        assert leaver.read_answer().status == 409
    assert send(port, "POST", "/v1/claims", MESSAGE | {"wait": "30s"}).status == 201


def test_without_a_token_it_serves_no_web_page_and_no_other_machine(rig):
    port = free_port()
    serve(rig, "--claims", f"127.0.0.1:{port}", "--store", "memory")
    assert send(port, "POST", "/v1/claims", MESSAGE, {"Origin": "http://a.test"}).status == 401
    assert send(port, "GET", "/v1/records").status == 404
    (rig.dir / "open.yaml").write_text("claims: {listen: '0.0.0.0:8082'}")
    refused = rig.run("check", "open.yaml")
    assert refused.returncode == 2 and "claims.token" in refused.stderr


def test_tls_and_a_token(rig):
    files, port = make_certificate(rig.dir, "claims"), free_port()
    (rig.dir / "claims.yaml").write_text(json.dumps(
        {"store": "memory", "claims": {"listen": f"127.0.0.1:{port}", "token": "t", "tls": files}}))
    serve(rig, "--config", "claims.yaml")
    tls = trusting(files)
    assert [send(port, "POST", "/v1/claims", MESSAGE, {"Authorization": token}, tls=tls).status
            for token in (None, "Bearer u", "Bearer t")] == [401, 401, 201]
    assert send(port, "GET", "/readyz", tls=tls).status == 200


def test_a_unix_socket_is_served_again_after_a_crash(rig):
    rig.store_kind, path = "sqlite", rig.dir / "s"
    flags = "--claims", f"unix:{path}", "--store", rig.store
    for status in (b"201", b"409"):
        process = serve(rig, *flags, env=os.environ | {"ONCEGUARD_CLAIMS_TOKEN": "t"})
        assert "in use" in rig.run("serve", *flags).stderr
        assert subprocess.check_output(
            ["curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", "--unix-socket", path, "-H",
             "Authorization: Bearer t", "-d", json.dumps(MESSAGE | {"lease": "1h"}),
             "http://localhost/v1/claims"]) == status
        process.kill()
        process.wait()


def test_slow_replays_share_one_copy_within_the_limit_on_memory(shared_rig):
    config = {"threads": 1, "limits": {"buffered": "8MiB"}}
    service = shared_rig.gateway(shared_rig.upstream(), config, claims=True)
    result = "x" * 1_000_000

    def read_slowly(key):
        body = json.dumps(MESSAGE | {"key": key})
        reader = socket.socket()
        reader.settimeout(30)
        # Small segments keep the kernel from taking the whole answer off the service.
        reader.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        reader.connect(("127.0.0.1", service.claims_port))
        reader.sendall((f"POST /v1/claims HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n"
                        f"Authorization: Bearer {CLAIMS_TOKEN}\r\n\r\n{body}").encode())
        return reader

    for key in range(10):
        claim = service.claims("", MESSAGE | {"key": key}).json()
        service.claims(f"/{claim['id']}/complete", {"owner": claim["owner"], "result": result})
    for keys, statuses in ([0] * 30, {b"200"}), (range(10), {b"200", b"503"}):
        readers = [read_slowly(key) for key in keys]
        assert {reader.recv(12)[9:] for reader in readers} == statuses
        for reader in readers:
            reader.close()
        wait_for(lambda: service.claims("", MESSAGE | {"key": 9}).json().get("result") == result,
                 "a whole replay")
