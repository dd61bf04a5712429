"""A guard inside a DBOS step and a Temporal activity, on the real ones. Each is killed after the
provider has charged, and before it has answered. Without the guard, each then charges again."""
import os
import re
import subprocess
import sys

import pytest

from waiting import free_port, is_listening, wait_for
from workers import INSTALLED, lines_of

NEVER_ANSWERS_THE_FIRST = '''
import time
answer = charge

def charge(order):
    is_first, charge_id = not LEDGER.exists(), answer(order)
    time.sleep(600 if is_first else 0)
    return charge_id
'''


@pytest.fixture(params=["guarded", "unguarded"])
def charges(request, rig):
    """Sets the examples up, and says how many charges to expect."""
    examples = INSTALLED / "examples/python"
    (rig.dir / "provider.py").write_text(
        (examples / "provider.py").read_text() + NEVER_ANSWERS_THE_FIRST)
    for example in examples.glob("with_*.py"):
        text = example.read_text()
        (rig.dir / example.name).write_text(
            text if request.param == "guarded" else re.sub("@once.*\n", "", text))
    return 1 if request.param == "guarded" else 2


def kill_in_the_charge_and_restart(rig, *arguments):
    def start():
        return rig.spawn(sys.executable, *arguments, env=os.environ | {
            "ONCEGUARD_CLAIMS_URL": "", "ONCEGUARD_STORE": "sqlite:onceguard.db"})

    doomed = start()
    wait_for(lambda: lines_of(rig.dir / "ledger.txt") or doomed.poll() is not None, "a charge", 90)
    assert doomed.poll() is None, doomed.log_path.read_text()
    doomed.kill()
    doomed.wait()
    return start()


def check(rig, process, charges):
    assert process.wait(120) == 0, process.log_path.read_text()
    ledger = lines_of(rig.dir / "ledger.txt")
    assert len(ledger) == charges
    assert f"paid with {ledger[-1].split()[0]}" in process.log_path.read_text()


def test_a_dbos_step(rig, charges):
    check(rig, kill_in_the_charge_and_restart(rig, "with_dbos.py", "A-1"), charges)


def test_a_temporal_activity(rig, charges):
    port = free_port()
    address = f"127.0.0.1:{port}"
    rig.spawn("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
              env=os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"})
    probe = ["temporal", "operator", "namespace", "describe", "-n", "default", "--address", address]
    wait_for(lambda: is_listening(port) and not subprocess.run(
        probe, capture_output=True).returncode, "Temporal", 90)
    workflow = rig.spawn("temporal", "workflow", "execute", "--address", address,
                         "--task-queue", "shop", "--type", "Checkout", "--input", '"A-1"')
    kill_in_the_charge_and_restart(rig, "with_temporal.py", address)
    check(rig, workflow, charges)
