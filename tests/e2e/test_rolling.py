"""Rolling restarts behind a balancer."""
import collections
import csv
import http.client
import itertools
import json
import threading

import proxies
from client import send
from rig import BINARY, Gateway, patient
from waiting import free_port, in_background, is_listening, wait_for

RESTARTS = 20


class Balancer:
    """HAProxy, which follows each gateway's readiness and retries nothing."""

    def __init__(self, rig, gateways):
        self.port, self.stats_port = free_port(), free_port()
        servers = [f"server {at} 127.0.0.1:{one.port} check port {one.admin_port} inter 20ms "
                   "fall 1 rise 1" for at, one in enumerate(gateways)]
        # A check that is slow on a loaded machine must not count as failed.
        rig.spawn(*proxies.haproxy_command(rig, self.port, "\n".join([
            "option httpchk GET /readyz", "timeout check 20s", "http-reuse always", *servers,
            "frontend stats", f"bind 127.0.0.1:{self.stats_port}", "stats uri /"])))
        wait_for(lambda: is_listening(self.stats_port), "HAProxy to listen")

    def wait_until(self, server, status):
        def current():
            rows = csv.DictReader(send(self.stats_port, "GET", "/;csv").body.decode().splitlines())
            return next(row["status"] for row in rows if row["svname"] == str(server))
        wait_for(lambda: current() == status, f"gateway {server} to be {status}")


def post_until_stopped(port, keys, stop):
    verdicts = collections.Counter()
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    while not stop.wait(0.002):
        connection.request("POST", "/orders", "{}", {"Idempotency-Key": str(next(keys))})
        response = connection.getresponse()
        response.read()
        verdicts[response.status, response.headers["Onceguard-Outcome"]] += 1
    connection.close()
    return verdicts


def test_rolling_restarts_fail_no_request_and_hold_no_key(rig):
    rig.store_kind = "redis"
    up = rig.upstream()
    # A store that is slow on a loaded machine must not fail a request.
    config = {"store": patient(rig.store), "limits": {"shutdown_delay": "1m"}}
    gateways = [rig.gateway(up, config, admin=True) for _ in "ab"]
    balancer = Balancer(rig, gateways)
    keys, stop = itertools.count(), threading.Event()
    clients = [in_background(post_until_stopped, balancer.port, keys, stop) for _ in range(8)]
    try:
        for turn in range(RESTARTS):
            at, old = turn % 2, gateways[turn % 2]
            up.wait_for_runs(up.runs + 50)
            old.process.terminate()
            balancer.wait_until(at, "DOWN")
            # A second signal ends the delay, which saves the test from guessing a fitting one.
            up.wait_for_runs(up.runs + 50)
            old.process.terminate()
            assert old.process.wait(30) == 0
            gateways[at] = Gateway(rig.spawn(BINARY, "serve", "--config", old.config_path),
                                   old.port, old.admin_port, old.config_path)
            balancer.wait_until(at, "UP")
    finally:
        stop.set()
    verdicts = sum((client.result() for client in clients), collections.Counter())
    assert verdicts == {(201, "executed"): up.runs}
    assert len({one.headers["Idempotency-Key"] for one in up.requests}) == up.runs
    for state in "unknown", "running":
        listed = rig.run("keys", "list", "--store", rig.store, "--state", state, "--json")
        assert json.loads(listed.stdout)["records"] == []
    for gateway in gateways:
        gateway.kill()


def test_the_delay_ends_by_itself_and_meanwhile_clients_are_asked_to_reconnect(rig):
    claims_port = free_port()
    config = {"limits": {"shutdown_delay": "1m"}, "claims": {"listen": f"127.0.0.1:{claims_port}"}}
    gateway = rig.gateway(rig.upstream(), config, admin=True)
    assert gateway.post("a").headers["Connection"] is None
    gateway.process.terminate()
    wait_for(lambda: send(claims_port, "GET", "/readyz").status == 503, "readiness to fail")
    assert gateway.admin("GET", "/readyz").status == 503
    assert gateway.admin("GET", "/healthz").status == 200
    assert gateway.post_until("executed", "b").status == 201
    wait_for(lambda: gateway.post("b").headers["Connection"] == "close", "keep-alive to end")
    gateway.kill()

    brief = rig.gateway(rig.upstream(), {"limits": {"shutdown_delay": "100ms"}})
    brief.process.terminate()
    assert brief.process.wait(30) == 0
