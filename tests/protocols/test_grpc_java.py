"""grpc-java's client, with its retry and hedging policies, and its server."""
import os
import subprocess
from pathlib import Path

from waiting import free_port


def test_each_call_runs_once(rig):
    port = free_port()
    gateway = rig.gateway(f"h2c://127.0.0.1:{port}", match="POST /shop.Orders/Create")
    printed = subprocess.check_output(
        ["java", "-cp", f"{os.environ['ONCEGUARD_TOOLS']}/jars/*",
         Path(__file__).parent / "java/GrpcPeer.java", str(port), str(gateway.port)],
        text=True, timeout=300)
    # Each line has the order, the reply or the status, and how often the order has run.
    assert printed.splitlines() == [
        "plain run-1 1", "plain run-1 1", "other INVALID_ARGUMENT 0", "lost FAILED_PRECONDITION 1",
        "slow DEADLINE_EXCEEDED 1", "slow run-1 1", "slow-hedged run-1 1"]
