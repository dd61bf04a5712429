"""Starting, reloading and stopping the gateway."""
import collections
import http.client
import itertools
import socket
import threading
import time

import pytest

from rig import BINARY, Gateway
from upstream import answer
from waiting import free_port, in_background, is_listening

UPSTREAM = ("--upstream", "http://127.0.0.1:9")


def test_help_and_version(rig):
    assert rig.run("--version").stdout.startswith("onceguard 0.")
    assert "--debounce" in rig.run("serve", "--help").stdout
    assert "check" in rig.run("--help").stdout
    assert [rig.run(*words).returncode for words in ([], ["serve"], ["sreve"])] == [2, 2, 2]


def test_flags_alone_replay_keyed_requests_and_debounce_the_rest(rig):
    upstream, port = rig.upstream(), free_port()
    gateway = Gateway(rig.spawn(BINARY, "serve", "--upstream", upstream.url, "--debounce", "60s",
                                "--listen", f"127.0.0.1:{port}"), port)
    for method in ("POST", "PUT", "PATCH", "DELETE"):
        keyed = [gateway.send(method, "/a/b", "{}", {"Idempotency-Key": method}) for _ in range(2)]
        assert [reply.outcome for reply in keyed] == ["executed", "replayed"]
    assert [gateway.post().status for _ in range(2)] == [201, 409]
    assert [gateway.send("GET", "/a").outcome for _ in range(2)] == [None, None]
    assert upstream.runs == 7
    assert (rig.dir / "onceguard.db").exists()


@pytest.mark.parametrize("flags, words", [
    (("--debounce", "500ms"), ("--debounce", "1s")),
    (("--store", "sqlite:no/such/folder.db"), ("store", "no/such/folder.db")),
    (("--store", "redis://user:hush@127.0.0.1:port"), ("--store",)),
    (("--listen", "nowhere"), ("--listen",))])
def test_a_bad_start_names_the_setting_and_the_cause(rig, flags, words):
    result = rig.run("serve", *UPSTREAM, *flags)
    assert result.returncode != 0 and "hush" not in result.stderr
    assert all(word in result.stderr for word in words), result.stderr


def test_a_busy_port_stops_the_start(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = rig.run("serve", *UPSTREAM, "--listen", address)
    assert result.returncode == 1
    assert f"listen: cannot listen on {address}: Address already in use" in result.stderr


def test_a_reload_changes_new_requests_only(rig):
    old, new = rig.upstream(answer(after=(finish := threading.Event()))), rig.upstream()
    gateway = rig.gateway(old, name="orders")
    running = in_background(gateway.post, "k")
    old.wait_for_runs(1)
    gateway.reload(upstream=new.url, threads=7, routes=[
        {"match": "POST /orders", "name": "orders", "mode": "replay", "required": True}])
    assert "needs a restart" in gateway.log
    assert gateway.post().outcome == "key_missing"
    assert gateway.post("other").status == 201 and new.runs == 1
    finish.set()
    assert running.result().outcome == "executed" and gateway.post("k").outcome == "replayed"


def test_a_reload_reads_the_messages_again(rig):
    (catalogue := rig.dir / "messages.properties").write_text("duplicate=before\n")
    gateway = rig.gateway(rig.upstream(), {"messages": {"directory": "."}},
                          mode="debounce", window="60s")
    gateway.post()
    catalogue.write_text("duplicate=after\n")
    assert gateway.post().json()["detail"] == "before"
    gateway.reload()
    assert gateway.post().json()["detail"] == "after"


def test_a_bad_reload_leaves_the_old_config_in_force(rig):
    gateway = rig.gateway(rig.upstream())
    gateway.post("k")
    gateway.reload(routes=[{"match": "POST /orders", "mode": "replay", "window": "1ms"}])
    assert "not reloaded" in gateway.log and "window" in gateway.log
    assert gateway.post("k").outcome == "replayed"


def test_sigterm_finishes_and_records_running_requests(shared_rig):
    upstream = shared_rig.upstream(answer(after=(finish := threading.Event())))
    gateway = shared_rig.gateway(upstream)
    with gateway.wire() as idle:
        running = in_background(gateway.post, "k")
        upstream.wait_for_runs(1)
        gateway.process.terminate()
        assert idle.is_at_end()
    assert not is_listening(gateway.port)
    finish.set()
    assert running.result().status == 201 and running.result().headers["Connection"] == "close"
    assert gateway.process.wait(30) == 0
    assert shared_rig.gateway(upstream).post("k").outcome == "replayed"


def test_what_outlasts_the_shutdown_is_held(shared_rig):
    upstream = shared_rig.upstream(answer(after=threading.Event()))
    gateway = shared_rig.gateway(upstream, {"limits": {"shutdown_timeout": "1s"}}, lease="5m")
    running = in_background(gateway.post, "k")
    upstream.wait_for_runs(1)
    gateway.process.terminate()
    assert gateway.process.wait(30) == 0
    assert running.result().verdict == (504, "upstream_timeout")
    assert shared_rig.gateway(upstream).post("k").outcome == "outcome_unknown"


def test_a_rolling_restart_under_load_leaves_no_duplicate_and_nothing_unknown(shared_rig):
    def slow(peer, request, run):
        time.sleep(0.02)
        answer()(peer, request, run)

    upstream = shared_rig.upstream(default=slow)
    gateways = [shared_rig.gateway(upstream) for _ in range(2)]
    keys, answered, enough = itertools.count(), [], threading.Event()

    def submit(key):
        for attempt in range(key, key + 2000):
            try:
                reply = gateways[attempt % 2].post(f"k{key}", str(key))
            except (OSError, http.client.HTTPException):
                continue
            if reply.outcome not in ("in_flight", "store_unavailable"):
                return reply.status
            time.sleep(0.02)

    def client():
        while not enough.is_set():
            answered.append(submit(next(keys)))

    clients = [in_background(client) for _ in range(12)]
    try:
        for index in (0, 1, 0, 1):
            upstream.wait_for_runs(upstream.runs + 50)
            gateways[index].process.terminate()
            assert gateways[index].process.wait(30) == 0
            gateways[index] = shared_rig.gateway(upstream)
    finally:
        enough.set()
    assert [future.exception() for future in clients] == [None] * 12
    assert set(answered) == {201}
    runs = collections.Counter(request.body for request in upstream.requests)
    assert set(runs.values()) == {1} and len(runs) == len(answered)
