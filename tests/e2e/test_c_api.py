"""The C API, in a host process that forks, has its own SQLite, and exits when it likes."""
import json
import os
import re
import select
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from c_api import LEASE_LOST, LOG, PATH, CannotOpen, Store, lib, next_in, taken
from rig import BUILD, ROOT, Redis
from test_tls import make_certificate
from waiting import free_port, wait_for


@pytest.fixture
def opened():
    stores = []

    def open_store(url, **options):
        stores.append(Store(url, **options))
        return stores[-1]
    yield open_store
    for store in stores:
        store.close()


@pytest.fixture
def store(shared_rig, opened):
    return opened(shared_rig.store)


@pytest.fixture
def queue():
    made = lib.queue_new()
    yield made
    lib.queue_free(made)


def host(program, *arguments, **options):
    """Runs the program in a process of its own, and returns the words that it prints."""
    return subprocess.check_output(
        [sys.executable, "-Bc", f"import os, sys\nfrom c_api import *\n{program}", *arguments],
        cwd=Path(__file__).parent, env=os.environ | {"ONCEGUARD_BUILD": str(BUILD.resolve())},
        text=True, timeout=120, **options).split()


def test_the_example_charges_once(shared_rig):
    def charge():
        return subprocess.check_output([BUILD / "c_example", shared_rig.store, "7"], timeout=60)
    assert [charge(), charge()] == [b"charging order 7\n", b'already charged: {"charge": "ch_1"}\n']


def test_it_exports_what_its_header_declares_and_nothing_else():
    header = (ROOT / "include/onceguard/onceguard.h").read_text()
    exported = subprocess.check_output(["nm", "-Dj", "--defined-only", PATH], text=True).split()
    assert set(exported) == set(re.findall(r"^\w.* (onceguard_\w+)\(", header, re.M))


def test_it_shares_its_records_with_the_service(shared_rig, opened):
    store = opened(shared_rig.store, namespace="shop")
    service = shared_rig.gateway(shared_rig.upstream(), {"namespace": "shop"}, claims=True)
    call = {"group": "g", "key": "k", "step": "charge", "on_unknown": "retry"}
    grant = store.claim(**call)
    assert service.claims("", call).outcome == "in_flight"
    assert store.end(grant, "abandon").status == 204
    again = service.claims("", call).json()
    assert (again["id"], again["step_key"], again["attempt"]) == (grant.id, grant.step_key, 2)
    service.claims(f"/{again['id']}/complete", {"owner": again["owner"], "result": [1]})
    assert store.claim(**call).result == "[1]"


@pytest.mark.parametrize("ending, status", [("complete", 200), ("release", 201), ("abandon", 409),
                                            ("not-started", 201)])
def test_endings(store, ending, status):
    grant = store.claim("k")
    assert store.claim("k").retry_after_ms > 0
    assert store.end(grant, ending).status == 204
    assert (store.lease_left(grant), store.claim("k").status) == (-1, status)


def test_a_held_key_can_be_resolved_or_completed_late(store):
    for key in "ab":
        store.end(grant := store.claim(key, on_unknown="ask"), "abandon")
    assert store.resolve(store.claim("a", on_unknown="ask"), effect="what").status == 400
    assert store.resolve(store.claim("a", on_unknown="ask"), effect="done", result=1).status == 204
    assert store.end(grant, "complete", "2").status == 204
    assert [store.claim(key).result for key in "ab"] == ["1", "2"]


def test_a_bad_result_or_id_leaves_the_claim_open(opened):
    store = opened("memory")
    grant, other = store.claim("k"), store.claim("other")
    assert store.end(grant, "complete", "not json").status == 400
    assert store.end(grant, "complete", json.dumps("x" * 2**20)).status == 413
    other.owner = grant.owner
    assert store.end(other, "complete").code == "not_owner"
    assert store.lease_left(grant) >= 0 and store.claim("other").code == "in_flight"


@pytest.mark.parametrize("fields, field", [
    ({"windw": "1s"}, "windw"), ({"nonce": "0" * 32}, "nonce"), ({"step": ""}, "step"),
    ({"step": "x" * 129}, "step"), ({"step": "a", "steps": True}, "step"),
    ({"steps": True, "on_unknown": "retry"}, "on_unknown"),
    ({"steps": True, "labels": {"step": "1"}}, "labels"),
    ({"step": "a", "labels": dict.fromkeys("abcdefgh", "1")}, "labels")])
def test_a_bad_claim_names_its_field(opened, queue, fields, field):
    assert opened("memory").claim("k", queue, 5, **fields) is None
    answer = next_in(queue)
    assert (answer.tag, answer.status, answer.body["field"]) == (5, 400, field)


def test_a_request_may_be_spelled_in_any_valid_way(opened):
    store, key = opened("memory"), '\\",:{[é\\'
    grant = store.claim(key, labels={"a": "}]", "b": ""}, former_groups=[], on_unknown="ask")
    store.end(grant, "abandon")
    body = ("\ufeff \r\n" + json.dumps(
        {"labels": {}, "on_unknown": "ask", "former_groups": ["x,y"], "key": key, "group": "g"},
        ensure_ascii=False, indent="\t") + "\n").encode()
    held = taken(lib.claim(store.handle, body, len(body), None, 0))
    assert (held.id, held.body["labels"]) == (grant.id, {"a": "}]", "b": ""})


def test_only_a_call_with_steps_is_resumed(store):
    store.end(store.claim("new", steps=True), "abandon")
    store.end(store.claim("old"), "abandon")
    assert store.claim("new").code == "outcome_unknown"
    assert store.claim("new", steps=True).body["attempt"] == 2
    assert store.claim("old", steps=True).code == "outcome_unknown"


def test_each_replay_of_a_step_starts_its_time_anew(rig, opened):
    store = opened(rig.redis.url, encryption_keys=["A" * 43 + "="])
    store.end(step := store.claim("k", step="a"), "complete", "7")
    name = f"repeat_submit::{step.id}"
    rig.redis.cli("EXPIRE", name, "600")
    assert store.claim("k", step="a").result == "7"
    wait_for(lambda: int(rig.redis.cli("TTL", name)) > 47 * 3600, "the longer time")
    assert store.claim("k", step="a").result == "7"


def test_a_lease_is_renewed_until_it_is_lost(rig, opened, queue):
    store = opened(rig.redis.url)
    lib.watch(store.handle, queue)
    grant = store.claim("k", lease="1s")
    first = rig.redis.cli("GET", name := f"repeat_submit::{grant.id}")
    wait_for(lambda: rig.redis.cli("GET", name) != first, "a renewal")
    rig.redis.cli("DEL", name)
    events = {event.status: event for event in (next_in(queue), next_in(queue))}
    assert events[LEASE_LOST].owner == grant.owner and store.lease_left(grant) == -1
    assert events[LOG].body["message"].startswith("lease lost")


def test_a_lease_that_cannot_be_renewed_is_lost(rig, opened, queue):
    store = opened(rig.redis.url)
    lib.watch(store.handle, queue)
    grant = store.claim("k", lease="1s")
    rig.redis.kill()
    wait_for(lambda: next_in(queue).status == LEASE_LOST, "the event")
    assert store.lease_left(grant) == 0
    rig.redis.start()


def test_a_table_is_never_asked_about_an_attempt_under_a_callback(rig, opened):
    store = opened(rig.redis.url)
    store.end(grant := store.claim("k", on_unknown="callback"), "abandon")
    assert "attempt_id" not in store.claim("k", on_unknown="ask").body
    for names in ({}, {"group": "h", "former_groups": ["g"]}):
        asked = store.claim("k", on_unknown="callback", **names)
        assert asked.body["attempt_id"] == grant.body["attempt_id"]
    record = rig.redis.cli("GET", f"repeat_submit::{grant.id}")
    # The golden value of this scope.
    assert "8708ceb053f1fa86df2ae076f786d2aa" in record.hex()


def test_a_queue_is_readable_while_it_has_an_answer(store, queue):
    def is_readable(seconds):
        return bool(select.select([lib.queue_fd(queue)], [], [], seconds)[0])
    grant = store.claim("k")
    store.claim("k", queue, 9, wait="1m")
    assert not is_readable(0.1)
    store.end(grant, "complete", "1")
    assert is_readable(30) and next_in(queue).tag == 9 and not is_readable(0)
    lib.queue_stop(queue)
    assert is_readable(0) and next_in(queue, -1) is None


def test_a_grant_that_nobody_took_is_given_back(store):
    queue, grant = lib.queue_new(), store.claim("late")
    store.claim("unread", queue)
    store.claim("late", queue, wait="1m")
    select.select([lib.queue_fd(queue)], [], [], 30)
    lib.queue_free(queue)
    store.end(grant, "release")
    assert [store.claim(key, wait="30s").status for key in ("unread", "late")] == [201, 201]


def test_closing_holds_running_work_and_frees_what_never_began(shared_rig, opened, queue):
    store = opened(shared_rig.store)
    store.claim("running")
    store.claim("unread", queue)
    select.select([lib.queue_fd(queue)], [], [], 30)
    store.close()
    assert next_in(queue).status == 503
    store = opened(shared_rig.store)
    assert (store.claim("running").code, store.claim("unread").status) == ("outcome_unknown", 201)


def test_an_ending_is_written_once_the_store_is_back(rig, opened):
    store = opened(rig.redis.url)
    grant = store.claim("k")
    rig.redis.kill()
    assert store.end(grant, "complete", "1").status == 503
    assert lib.flush(store.handle, 50) == 0 and taken(lib.check(store.handle, 0)).status == 503
    rig.redis.start()
    assert lib.flush(store.handle, 30_000) == 1 and store.claim("k").result == "1"


def test_a_redis_that_may_forget_serves_only_short_windows(rig, opened):
    store = opened(Redis(rig, "--appendonly", "no").url)
    assert [taken(lib.check(store.handle, ms)).status for ms in (60_000, 60_001)] == [204, 500]
    assert "may_forget" in store.claim("k").detail
    assert store.claim("k", window="5s").status == 201


@pytest.mark.parametrize("url, options, cause", [
    ("", {}, "500 unknown kind of store"), ("redis://a?timeot=1s", {}, "500 .*timeot"),
    ("sqlite:/no/such/folder/a.db", {}, "500 cannot use /no/such/folder/a.db: No such file"),
    ("memory", {"encryption_keys": ["short"]}, "400 encryption_keys"),
    ("memory", {"name_space": "a"}, "400 name_space")])
def test_a_store_that_cannot_be_opened_says_why(url, options, cause):
    with pytest.raises(CannotOpen, match=cause):
        Store(url, **options)


def test_a_file_that_the_hosts_sqlite_has_open_is_left_alone(rig):
    database = sqlite3.connect(rig.dir / "app.db")
    database.execute("CREATE TABLE orders (id)")
    with pytest.raises(CannotOpen, match="another copy of SQLite"):
        Store(f"sqlite:{rig.dir}/app.db")
    database.close()


def test_children_that_are_forked_under_load_run_each_key_once(shared_rig):
    runs = host("""
import threading
os.chdir(sys.argv[2])
store, stop = Store(sys.argv[1].replace(sys.argv[2] + "/", "")), threading.Event()
def keep_busy():
    while not stop.is_set():
        store.end(store.claim(os.urandom(8).hex()), "complete")
busy = threading.Thread(target=keep_busy)
busy.start()
own = store.claim("own")
for _ in range(6):
    if not os.fork():
        os.chdir("/")
        for key in map(str, range(20)):
            if (grant := store.claim(key, wait="1m")).status == 201:
                os.write(1, f"{key} ".encode())
                store.end(grant, "complete")
        is_right = store.lease_left(own) == -1
        store.close()
        os._exit(not is_right)
assert [os.wait()[1] for _ in range(6)] == [0] * 6
stop.set()
busy.join()
assert store.end(own, "complete").status == 204
assert {store.claim(str(key)).status for key in range(20)} == {200}
""", shared_rig.store, shared_rig.dir)
    assert sorted(map(int, runs)) == list(range(20))


def test_a_child_keeps_its_sqlite_file_when_the_parent_closes_it(rig):
    assert host("""
store, (opened, tell), (closed, tell_closed) = Store(sys.argv[1]), os.pipe(), os.pipe()
store.claim("parent")
if not os.fork():
    grant = store.claim("child")
    os.write(tell, b".")
    os.read(closed, 1)
    os._exit(store.end(grant, "complete").status != 204)
os.read(opened, 1)
store.close()
os.write(tell_closed, b".")
print(os.wait()[1], Store(sys.argv[1]).claim("child").status)
""", f"sqlite:{rig.dir}/a.db") == ["0", "200"]


def test_a_lost_tls_connection_and_a_closed_log_raise_no_signal(rig):
    files, port = make_certificate(rig.dir, "redis"), free_port()
    server = Redis(rig, "--tls-port", port, "--tls-cert-file", files["certificate"],
                   "--tls-key-file", files["key"], "--tls-auth-clients", "no")
    reader, log = os.pipe()
    os.close(reader)
    assert host("""
import signal
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
store = Store(sys.argv[1])
print((grant := store.claim("k")).status)
os.kill(int(sys.argv[2]), signal.SIGKILL)
for _ in range(20):
    store.end(grant, "complete", '"' + "x" * 500_000 + '"')
print(store.claim("other").status, len(signal.pthread_sigmask(signal.SIG_BLOCK, [])))
""", f"rediss://127.0.0.1:{port}?tls_ca={files['certificate']}", str(server.process.pid),
                stderr=log) == ["201", "503", "0"]
    os.close(log)


def test_a_host_without_descriptors_or_memory_lives_on(rig):
    assert host("""
import resource
store = Store(sys.argv[1])
grant, result = store.claim("k"), json.dumps([[]] * 200_000).encode()
claim = grant.id.encode(), grant.owner.encode()
resource.setrlimit(resource.RLIMIT_NOFILE, (0, 1000))
print(lib.queue_new(), taken(lib.open(b"memory", None, c_void_p())).status)
resource.setrlimit(resource.RLIMIT_NOFILE, (1000, 1000))
resource.setrlimit(resource.RLIMIT_AS, (1, -1))
failures = [lib.open(url, None, c_void_p()) for url in (b"memory", sys.argv[1].encode())]
ending = lib.end(store.handle, *claim, 0, result, len(result), None, 0)
resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
print(all(taken(failure).status >= 500 for failure in failures), taken(ending).status in (204, 503))
print(store.claim("other").status)
""", f"sqlite:{rig.dir}/a.db") == ["None", "503", "True", "True", "201"]
