"""One list of scenarios for every language, against a real onceguard. Each counts real runs."""
import signal
import socket
import subprocess
import threading
import time
from collections import Counter

import pytest

from rig import Redis
from waiting import free_port, wait_for
from workers import LANGUAGES, Service

RESULT = {"order": "order-1", "note": "茶 \"x\"", "padding": ""}
REPLAYED = {"outcome": "replayed", "result": RESULT}


def crowd(workers, copies, **call):
    for worker in workers:
        worker.send(copies=copies, **call)
    return [answer for worker in workers for answer in worker.answers()]


def test_200_concurrent_duplicates_run_once(service, language):
    workers = [service.worker(language) for _ in range(2)]
    outcomes = Counter(answer["outcome"] for answer in crowd(workers, 100))
    assert outcomes["executed"] == 1 and outcomes["in_flight"] + outcomes["replayed"] == 199
    assert service.runs == [1]

    answers = crowd(workers, 100, key="order-2", wait=60)
    assert Counter(answer["outcome"] for answer in answers) == {"executed": 1, "replayed": 199}
    assert all(answer["result"] == RESULT | {"order": "order-2"} for answer in answers)
    assert service.runs == [1, 1]


def test_all_languages_share_a_key_and_its_result(service):
    answers = crowd([service.worker(language) for language in LANGUAGES], 50, wait=60)
    assert [answer["result"] for answer in answers] == [RESULT] * 50 * len(LANGUAGES)
    assert service.runs == [1]


def test_work_longer_than_the_lease_keeps_its_key(service, language):
    slow, other = service.worker(language), service.worker(language)
    slow.send(lease=4, pause="before")
    service.wait_for_run()
    until = time.monotonic() + 5
    while time.monotonic() < until:
        assert other.outcome(on_unknown="retry") == "in_flight"
        time.sleep(0.2)
    service.go()
    assert slow.answer()["outcome"] == "executed"
    assert other.send().answer() == REPLAYED
    assert service.runs == [1] and not (service.rig.dir / "lost").exists()


def test_a_process_killed_mid_work_holds_its_key(service, language):
    doomed, other = service.worker(language), service.worker(language)
    doomed.send(lease=1, pause="before")
    service.wait_for_run()
    doomed.kill()
    assert other.settled()["outcome"] == "outcome_unknown"
    assert service.runs == [1]
    assert other.outcome(on_unknown="retry") == "executed"
    assert service.runs == [1, 2]


def test_a_process_that_stood_still_hears_of_its_lost_lease(service, language):
    frozen, other = service.worker(language), service.worker(language)
    frozen.send(lease=1, pause="before", padding=3)
    service.wait_for_run()
    service.freeze(frozen)
    assert other.settled(on_unknown="retry")["outcome"] == "executed"
    frozen.process.send_signal(signal.SIGCONT)
    service.wait_for_loss()
    service.go()
    assert frozen.answer()["outcome"] == "executed"
    assert other.send().answer() == REPLAYED
    assert service.runs == [1, 2]


def test_the_service_restarts_between_calls_and_during_one(service, package):
    worker = service.worker(package)
    assert worker.outcome(key="before") == "executed"
    service.kill()
    service.start()
    worker.send(pause="before", lease=60)
    wait_for(lambda: len(service.runs) == 2, "the second work")
    service.kill()
    service.go()
    assert worker.answer()["outcome"] == "executed"
    assert worker.outcome(key="meanwhile") == "store_unavailable"
    service.start()
    assert worker.settled() == REPLAYED
    assert service.runs == [1, 1]


def test_the_store_goes_down(rig, language):
    redis = Redis(rig, "--appendonly", "yes", "--appendfsync", "always")
    service = Service(rig, redis.url)
    slow, other = service.worker(language), service.worker(language)
    slow.send(lease=1, pause="before")
    service.wait_for_run()
    redis.kill()
    assert other.outcome(key="meanwhile") == "store_unavailable"
    service.wait_for_loss()
    service.go()
    assert slow.answer()["outcome"] == "executed"
    redis.start()
    wait_for(lambda: other.send().answer() == REPLAYED, "the ending to be written")
    assert service.runs == [1]
    assert other.settled(key="meanwhile")["outcome"] == "executed"
    assert service.runs == [1, 1]


def hang_up(listener):
    with listener.accept()[0] as connection:
        connection.recv(65536)


def test_what_frees_a_key_and_what_holds_it(service, language):
    worker = service.worker(language)
    silent, rude = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
    threading.Thread(target=hang_up, args=[rude], daemon=True).start()
    timeout, lost, refused = (f"http://127.0.0.1:{port}/" for port in (
        silent.getsockname()[1], rude.getsockname()[1], free_port()))
    holds = 0
    for number, (call, is_freed) in enumerate([
        ({"fail": "error"}, False),
        ({"fail": "no_effect"}, True),
        ({"fail": "caused_by_no_effect"}, False),
        ({"fetch": timeout}, False),
        ({"fetch": lost}, False),
        ({"fetch": refused}, False),
        ({"fail": "cancellation"}, False),
        ({"fail": "error", "rule": "release"}, True),
        ({"fail": "caused_by_no_effect", "rule": "release"}, False),
        ({"fail": "no_effect", "say": "hold"}, False),
        ({"fail": "error", "say": "release"}, True),
        ({"say": "hold"}, False),
        ({"say": "release"}, True),
    ]):
        before, key = len(service.runs), f"key-{number}"
        throws = "fail" in call or "fetch" in call
        assert worker.outcome(key=key, **call) == ("threw" if throws else "executed"), call
        holds += not is_freed
        wait_for(lambda: len(worker.logged_holds()) == holds, f"a line for each held key: {call}")
        assert worker.outcome(key=key) == ("executed" if is_freed else "outcome_unknown"), call
        assert len(service.runs) - before == (2 if is_freed else 1), call


def test_a_caller_that_leaves_while_it_waits_holds_nothing(service, package):
    if package == "python":
        pytest.skip("a Python thread cannot be cancelled")
    first, leaving = service.worker(package), service.worker(package)
    first.send(pause="before", fail="no_effect")
    service.wait_for_run()
    assert leaving.outcome() == "in_flight"
    leaving.send(wait=60, leave=True)
    time.sleep(0.3)
    (service.rig.dir / "leave").touch()
    assert leaving.answer()["outcome"] in ("threw", "store_unavailable")
    service.go()
    assert first.answer()["outcome"] == "threw"
    assert first.settled()["outcome"] == "executed"
    assert service.runs == [1, 1]


def test_bad_input_runs_nothing_and_a_large_result_runs_once(service, language):
    worker = service.worker(language)
    assert worker.outcome(fingerprint="a") == "executed"
    assert worker.outcome(fingerprint="b") == "key_reused"
    assert "lease: " in worker.send(key="short", lease=0).answer()["error"]
    assert [worker.outcome(key="large", padding=3 << 20) for _ in range(2)] == [
        "executed", "result_not_kept"]
    assert service.runs == [1, 1]


def test_what_the_service_refuses_is_named(service, package):
    assert "key: " in service.worker(package).send(key="k" * 256).answer()["error"]
    stranger = service.worker(package, ONCEGUARD_CLAIMS_TOKEN="another-long-enough-token")
    assert "401" in stranger.send().answer()["error"]
    assert service.runs == []


def test_a_renamed_group_keeps_its_keys(service, language):
    old, new = service.worker(language), service.worker(language)
    renamed = {"group": "sales", "former_groups": ["orders"]}
    assert old.outcome() == "executed"
    assert new.send(**renamed).answer() == REPLAYED
    assert new.outcome(key="order-2", **renamed) == "executed"
    assert old.outcome(key="order-2") == "replayed"
    assert service.runs == [1, 1]


def test_a_burst_of_calls_runs_each_once(service, language):
    worker = service.worker(language)
    assert worker.outcomes(copies=500, distinct=True) == {"executed": 500}
    assert worker.outcomes(copies=500, distinct=True) == {"replayed": 500}
    assert service.runs == [1] * 500


def test_work_that_blocks_its_thread_keeps_its_lease(service, language):
    slow, other = service.worker(language), service.worker(language)
    slow.send(lease=4, block=True)
    service.wait_for_run()
    until = time.monotonic() + 5
    while time.monotonic() < until:
        assert other.outcome(on_unknown="retry") == "in_flight"
        time.sleep(0.2)
    service.go()
    assert slow.answer()["outcome"] == "executed"
    assert other.send().answer() == REPLAYED
    assert service.runs == [1]


def test_a_service_that_stood_still_holds_no_key(service, package):
    worker, other = service.worker(package, TIMEOUT="1"), service.worker(package)
    calls = {"copies": 10, "distinct": True, "lease": 3600}
    service.process.send_signal(signal.SIGSTOP)
    assert worker.outcomes(**calls) == {"store_unavailable": 10}
    service.process.send_signal(signal.SIGCONT)
    wait_for(lambda: other.outcomes(**calls) == {"replayed": 10}, "every key to be done")
    assert service.runs == [1] * 10


def test_a_claim_whose_answer_is_lost_is_withdrawn(service, relay, package):
    unlucky = service.worker(package, ONCEGUARD_CLAIMS_URL=relay.url, TIMEOUT="2")
    # A first call loads so much that it may time out before its claim is sent.
    assert unlucky.settled(key="first")["outcome"] == "executed"
    relay.delay_next_grant()
    assert unlucky.outcome(lease=3600) == "store_unavailable"
    assert relay.has_grant.wait(30)
    assert service.worker(package).settled()["outcome"] == "executed"
    assert service.runs == [1, 1]


def test_a_grant_that_comes_after_a_takeover_is_not_used(service, relay, package):
    late, other = service.worker(package, ONCEGUARD_CLAIMS_URL=relay.url), service.worker(package)
    relay.delay_next_grant()
    late.send(lease=1)
    assert relay.has_grant.wait(30)
    assert other.settled(on_unknown="retry")["outcome"] == "executed"
    relay.deliver_grant()
    assert late.answer()["outcome"] in ("in_flight", "store_unavailable", "replayed")
    assert late.settled() == REPLAYED
    assert service.runs == [2]


def test_a_grant_that_comes_after_its_lease_holds_nothing(service, relay, package):
    late, other = service.worker(package, ONCEGUARD_CLAIMS_URL=relay.url), service.worker(package)
    relay.delay_next_grant()
    late.send(lease=1)
    assert relay.has_grant.wait(30)
    assert other.settled()["outcome"] == "outcome_unknown"
    relay.deliver_grant()
    late.answer()
    wait_for(lambda: other.send().answer() == REPLAYED, "the key to be done")
    assert service.runs == [1]


def test_missed_endings_are_sent_in_batches(service, relay, package):
    worker, other = service.worker(package, ONCEGUARD_CLAIMS_URL=relay.url), service.worker(package)
    calls = {"copies": 60, "distinct": True, "lease": 3600}
    worker.send(pause="before", **calls)
    service.wait_for_run(60)
    relay.is_down = True
    service.go()
    assert {answer["outcome"] for answer in worker.answers()} == {"executed"}
    relay.requests, relay.is_down = 0, False
    wait_for(lambda: other.outcomes(**calls) == {"replayed": 60}, "the endings to be written")
    assert relay.requests < 10 and service.runs == [1] * 60


def test_tls_is_verified(rig, package):
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
                   "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert",
                   shell=True, check=True, capture_output=True, cwd=rig.dir)
    service = Service(rig, "memory", tls={"certificate": "cert", "key": "key"})
    doubting, trusting = service.worker(package), service.worker(package, TRUST="cert")
    assert doubting.outcome() == "store_unavailable"
    assert [trusting.outcome(), trusting.outcome()] == ["executed", "replayed"]
    assert service.runs == [1]
