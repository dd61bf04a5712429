"""Under more load than it or its upstream can take, the gateway refuses, and strands no key."""
import gzip
import resource
import signal
import socket
import threading
import time

import pytest

import proxies
from rig import patient
from upstream import answer, before_the_body
from waiting import at_once, free_port, in_background, is_listening, wait_for

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def request(key, headers="", body=b"", length=None):
    return (f"POST /orders HTTP/1.1\r\nHost: x\r\nIdempotency-Key: {key}\r\n{headers}"
            f"Content-Length: {length or len(body)}\r\n\r\n").encode() + body


def test_requests_wait_unsent_for_an_upstream_connection(rig):
    may_end = threading.Event()
    upstream = rig.upstream(default=answer(after=may_end))
    routes = [{"match": "POST /orders", "mode": "replay"},
              {"match": "POST /hurried", "mode": "replay", "timeout": "200ms"}]
    gateway = rig.gateway(upstream, {"threads": 2, "routes": routes,
                                     "limits": {"upstream_connections": 3}})
    crowd = in_background(at_once, 30, lambda number: gateway.post(str(number)).verdict)
    upstream.wait_for_runs(3)
    refused = gateway.post("late", target="/hurried")
    assert (refused.verdict, refused.json()["reason"]) == (
        (503, "overloaded"), "limits.upstream_connections")
    assert upstream.connections == 3
    unguarded = in_background(gateway.send, "GET", "/")
    upstream.wait_for_runs(4)

    may_end.set()
    assert crowd.result() == [(201, "executed")] * 30 and unguarded.result().status == 201
    gateway.post_until("replayed", "late", target="/hurried")
    assert upstream.runs == 32


def test_a_crowd_in_front_of_a_small_nginx_strands_no_key(rig):
    service = rig.upstream(default=lambda *step: (time.sleep(0.05), answer()(*step)))
    gateway = rig.gateway(proxies.start(rig, proxies.nginx, service.port, worker_connections=32),
                          {"limits": {"upstream_connections": 6}})
    assert set(at_once(200, lambda number: gateway.post(str(number)).verdict)) == {
        (201, "executed")}
    assert service.runs == 200


def test_a_request_that_crosses_the_upstreams_close_frees_its_key(rig):
    """The gateway stands still, so that it has sent nothing when the upstream closes."""
    port = free_port()
    with socket.create_server(("127.0.0.1", port), backlog=0) as listener:
        gateway = rig.gateway(f"http://127.0.0.1:{port}", {"limits": {"connect_timeout": "1m"}},
                              admin=True, timeout="1m")
        # With its backlog full, the listener makes the gateway's connect wait for a second try.
        with socket.create_connection(("127.0.0.1", port)):
            first = in_background(gateway.post, "k")
            wait_for(lambda: any(f":{port:04X} 02 " in line for line in open("/proc/net/tcp")),
                     "the gateway to connect")
            gateway.freeze()
            listener.accept()[0].close()
        listener.accept()[0].close()
        gateway.thaw()
        assert first.result().verdict == (502, "upstream_unreachable")
    upstream = rig.upstream(port=port)
    assert gateway.post("k").verdict == (201, "executed") and upstream.runs == 1


def test_a_reset_alone_is_no_proof_that_nothing_was_read(rig):
    def act_on_the_head_and_reset(peer, request, run):
        peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1] + [0] * 7))
        peer.hang_up()
    upstream = rig.upstream(before_the_body(act_on_the_head_and_reset))
    gateway = rig.gateway(upstream)
    assert [gateway.post("k").outcome for _ in range(2)] == ["upstream_failed", "outcome_unknown"]


NODE_SERVICE = """
const cluster = require("cluster");
if (cluster.isPrimary) {
  let worker = cluster.fork();
  process.on("SIGHUP", () => cluster.fork().on("listening", function () {
    worker.disconnect();
    worker = this;
  }));
} else {
  require("http").createServer((request, response) => {
    request.resume().on("end", () => response.end("ok"));
  }).listen(process.argv[2], "127.0.0.1");
}
"""


def reloadable(rig, name, port):
    if name == "nginx":
        return proxies.nginx_command(rig, f"listen 127.0.0.1:{port}; return 200 ok;")
    if name == "node":
        (rig.dir / "service.cjs").write_text(NODE_SERVICE)
        return "node", "service.cjs", port
    (rig.dir / "app.py").write_text(
        "def app(environ, start):\n    environ['wsgi.input'].read()\n"
        "    start('200 OK', [])\n    return [b'ok']\n")
    return "/usr/bin/gunicorn", "--workers=2", f"--bind=127.0.0.1:{port}", "app:app"


@pytest.mark.release_only
@pytest.mark.parametrize("name", ["nginx", "node", "gunicorn"])
def test_graceful_reloads_strand_no_key_on_fresh_connections(rig, name):
    port = free_port()
    service = rig.spawn(*reloadable(rig, name, port))
    wait_for(lambda: is_listening(port), name)
    gateway = rig.gateway(f"http://127.0.0.1:{port}", {"limits": {"upstream_idle_timeout": "0s"}})
    gateway.post_until("replayed", "ready")
    is_over = threading.Event()

    def order(lane):
        outcomes = []
        while not is_over.is_set():
            outcomes.append(gateway.post(f"{lane}-{len(outcomes)}").outcome)
        return set(outcomes)
    load = in_background(at_once, 6, order)
    for _ in range(4):
        service.send_signal(signal.SIGHUP)
        time.sleep(0.7)
    is_over.set()
    assert set().union(*load.result()) - {"upstream_unreachable"} == {"executed"}


def has_read_all(gateway):
    with open("/proc/net/tcp") as sockets:
        return all(line.split()[4] == "00000000:00000000" for line in sockets
                   if f":{gateway.port:04X} " in line)


def test_small_requests_are_served_while_large_bodies_are_read(rig):
    """The gateway stands still, so that it cannot finish the large ones before the small comes."""
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, {"threads": 1, "limits": {"form_fields": 10_000_000}},
                          caller="none")
    form = b"b&a&" * (1 << 18)
    headers = f"Content-Type: {FORM['Content-Type']}\r\n"
    large = [gateway.wire().send(request(number, headers, form)[:-1]) for number in range(4)]
    wait_for(lambda: has_read_all(gateway), "the gateway to read all but their last bytes")
    gateway.freeze()
    for client in large:
        client.send(b"&")
    small = gateway.wire().send(request("small"))
    gateway.thaw()
    for client in small, *large:
        with client:
            assert client.read_answer().status == 201
    assert upstream.requests[-1].body == form
    assert gateway.post("0", b"a&" * (1 << 19), headers=FORM).outcome == "key_reused"


def test_a_form_of_too_many_fields_is_refused(rig):
    gateway = rig.gateway(rig.upstream(), {"limits": {"form_fields": 3}})
    assert gateway.post("k", "a=1&b=2&c=3", headers=FORM).status == 201
    refused = gateway.post("l", "a=1&b=2&c=3&d=4", headers=FORM)
    assert (refused.status, refused.json()["reason"]) == (413, "limits.form_fields is 3")


@pytest.mark.parametrize("start", [request("k", "a:\r\n" * 16_000, length=1),
                                   b"GET / HTTP/1.1\r\nA: " + b"x" * 60_000],
                         ids=["many headers", "an unfinished head"])
def test_large_heads_count_against_the_memory_limit(rig, start):
    gateway = rig.gateway(rig.upstream(), {"limits": {"buffered": "1MiB", "header_timeout": "1m"}})
    clients = [gateway.wire().send(start) for _ in range(20)]
    gateway.wait_for_log("outcome=overloaded")
    assert gateway.send("GET", "/").status == 201
    for client in clients:
        client.close()
    wait_for(lambda: gateway.post("l", "x" * 1_000_000).status == 201, "the memory to be free")


def slow_reader(gateway, data):
    sock = socket.socket()
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    sock.settimeout(30)
    sock.connect(("127.0.0.1", gateway.port))
    sock.sendall(data)
    return sock


def test_slow_duplicates_share_one_copy_and_inflated_ones_are_bounded(shared_rig):
    body = bytes(range(256)) * (1 << 15)
    upstream = shared_rig.upstream(answer(200, body),
                                   answer(200, gzip.compress(body), [("Content-Encoding", "gzip")]))
    # On a loaded machine, a record of 8 MiB can outlast the store's usual time-out.
    config = {"threads": 1, "limits": {"buffered": "20MiB"}, "store": patient(shared_rig.store)}
    gateway = shared_rig.gateway(upstream, config, caller="none", max_result="9MiB",
                                 compare_content=False)
    assert gateway.post("plain").outcome == "executed"
    assert gateway.post("coded", headers={"Accept-Encoding": "gzip"}).outcome == "executed"
    for key, statuses in ("plain", {b"200"}), ("coded", {b"200", b"503"}):
        readers = [slow_reader(gateway, request(key)) for _ in range(20)]
        assert {reader.recv(12)[9:] for reader in readers} == statuses
        for reader in readers:
            reader.close()
        assert gateway.post_until("replayed", key).body == body
    assert upstream.runs == 2


@pytest.mark.release_only
def test_under_a_memory_cap_it_refuses_and_lives(rig):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
    gateway = rig.gateway(rig.upstream(), {"threads": 1}, spawn_options={"preexec_fn": cap})
    clients = []
    for number in range(40):
        clients.append(gateway.wire())
        clients[-1].send(request(number, body=b"x" * (15 << 20), length=16 << 20))
    gateway.wait_for_log("outcome=overloaded")
    for client in clients:
        client.close()
    assert gateway.post_until("executed", "after").status == 201


def test_each_address_may_have_a_limit_of_its_own(rig):
    gateway = rig.gateway(rig.upstream(), {"limits": {"connections_per_address": 2}})

    def status_from(address):
        sock = socket.create_connection(("127.0.0.1", gateway.port), 30, (address, 0))
        sock.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        kept.append(sock)
        return sock.recv(12)[9:]
    kept = []
    assert [status_from(f"127.0.0.{last}") for last in (2, 2, 2, 3)] == [
        b"201", b"201", b"503", b"201"]
    kept[0].close()
    wait_for(lambda: status_from("127.0.0.2") == b"201", "a place to be free")
    for sock in kept:
        sock.close()


def test_a_full_store_records_finished_work_as_done(rig):
    may_end = threading.Event()
    upstream = rig.upstream(default=answer(200, b"x" * 500_000, after=may_end))
    gateway = rig.gateway(upstream, {"store": "memory?max_size=4MiB"})
    first = in_background(at_once, 20, lambda number: gateway.post(str(number)).status)
    upstream.wait_for_runs(20)
    may_end.set()
    assert first.result() == [200] * 20
    outcomes = {gateway.post(str(number)).outcome for number in range(20)}
    assert {"result_not_kept"} <= outcomes <= {"replayed", "result_not_kept"}
    assert upstream.runs == 20
