"""Follows docs/getting-started.md from its first command to its last."""
import sys
from pathlib import Path

import pytest

from client import send
from reader import Reader
from waiting import wait_for


def test_from_no_config_to_a_proved_one(rig):
    with Reader(rig, "getting-started.md") as reader:
        reader.copy("examples/deploy/shop.py")
        reader.type(f"PATH={Path(sys.executable).parent}:$PATH")  # the Python that has FastAPI
        reader.follow("Install", skip=1)
        reader.follow("Find the duplicates", [9010, 8010, 8011])
        reader.follow("Close the gaps")
        wait_for(lambda: "reloaded" in reader.type("cat gateway.log"), "the reload")
        reader.follow("Prove it")


@pytest.mark.release_only
def test_the_walk(rig):
    with Reader(rig, "getting-started.md") as reader:
        reader.copy("examples/deploy/orders.py", "examples/deploy/haproxy.cfg",
                    "examples/deploy/prometheus.yaml", "packaging/prometheus/alerts.yaml")
        reader.follow("Install", skip=1)  # it is built already
        reader.follow("Replay a retry", [9000, 8080])
        reader.follow("Write a config file", [8080, 8081])
        reader.follow("Share a store", [6380])
        # HAProxy checks the admin ports, which open last.
        reader.follow("Run two gateways behind a balancer", [8081, 8091], [8000], [8091])
        reader.follow("Watch it", [9091])
        reader.follow("Settle an unknown outcome")

        def get(port, target):
            return send(reader.ports[port], "GET", target).body.decode()
        assert get(9000, "/orders") == '{"orders": ["A-1", "A-2", "A-3"]}'
        assert "<title>" in get(8081, "/")
        assert "outcome=replayed" in reader.type("cat a.log b.log")
        wait_for(lambda: "OnceguardUnknownOutcomes" in get(9091, "/api/v1/rules"), "the rules")
        wait_for(lambda: get(9091, "/api/v1/targets").count('"health":"up"') == 2, "both scrapes")
