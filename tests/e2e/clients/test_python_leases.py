"""Leases and endings of the Python package while its process is blocked, interrupted or forked."""
import asyncio
import signal
import sys
import time

import pytest

from onceguard import AlreadyDone, Client, Guard, InFlight, Refused
from waiting import wait_for
from workers import TOKEN


def guard_at(url, **terms):
    return Guard("g", client=Client(url, TOKEN, timeout=30), **terms)


def outcome(guard, key="k"):
    try:
        with guard.claim(key):
            return "executed"
    except Refused as refusal:
        return refusal.outcome


def stays_in_flight(service, seconds):
    other, until = guard_at(service.url, on_unknown="retry"), time.monotonic() + seconds
    while time.monotonic() < until:
        with pytest.raises(InFlight), other.claim("k"):
            pytest.fail("taken over")
        time.sleep(0.2)


def test_a_grant_is_kept_while_the_loop_is_too_busy_to_take_it(service, relay):
    async def work():
        async with guard_at(relay.url, lease=4).claim("k") as attempt:
            return attempt.number

    async def main():
        relay.delay_next_grant()
        task = asyncio.create_task(work())
        await asyncio.sleep(0)
        assert relay.has_grant.wait(30)
        relay.deliver_grant()
        stays_in_flight(service, 5)
        return await task

    assert asyncio.run(main()) == 1


GREEN = """
import os, select
block = select.select
{patch}
from onceguard import Guard
for key in "warm", "k":
    with Guard("g", lease=4).claim(key) as attempt:
        open(key, "w").close()
        while key == "k" and not os.path.exists("go"):
            block([], [], [], 0.02)
        attempt.result = attempt.lost.is_set()
"""


@pytest.mark.parametrize("patch", [
    "from gevent import monkey; monkey.patch_all()",
    "import onceguard; from gevent import monkey; monkey.patch_all()",
    "import eventlet; eventlet.monkey_patch()"])
def test_a_green_thread_that_never_yields_keeps_its_lease(service, patch):
    worker = service.spawn(sys.executable, "-c", GREEN.format(patch=patch))
    wait_for((service.rig.dir / "k").exists, "the work to begin")
    stays_in_flight(service, 5)
    service.go()
    assert worker.wait(60) == 0, worker.log_path.read_text()
    with pytest.raises(AlreadyDone) as done, guard_at(service.url).claim("k"):
        pytest.fail("ran")
    assert done.value.result is False


def test_a_claim_that_a_signal_interrupts_is_withdrawn(service, relay):
    script = "from onceguard import Guard\nwith Guard('g', lease=3600).claim('k'): print('ran')"
    relay.delay_next_grant()
    worker = service.spawn(sys.executable, "-c", script, env={"ONCEGUARD_CLAIMS_URL": relay.url},
                           preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert relay.has_grant.wait(30)
    worker.send_signal(signal.SIGINT)
    assert worker.wait(60) != 0 and "ran\n" not in worker.log_path.read_text()
    assert outcome(guard_at(service.url)) == "executed"


FORKED = """
import os, time
{before}
if os.fork() == 0:
    from onceguard import Client, Guard
    with Guard("g", lease=3600, client=Client(timeout=60)).claim("k"):
        open("k", "w").close()
        while not os.path.exists("go"):
            time.sleep(0.02)
    os._exit(0)
os.wait()
"""


@pytest.mark.parametrize("before", ["import onceguard", ""])
def test_a_forked_job_writes_its_ending_before_it_leaves(service, before):
    job = service.spawn(sys.executable, "-c", FORKED.format(before=before))
    wait_for((service.rig.dir / "k").exists, "the work to begin")
    service.kill()
    service.go()
    wait_for(lambda: "ending not written yet" in job.log_path.read_text(), "the first try")
    service.start()
    assert job.wait(90) == 0
    assert outcome(guard_at(service.url)) == "replayed"
