"""The engine inside a Python process: opening stores, and the hosts that it must live in."""
import asyncio
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import onceguard
from client import send
from onceguard import AlreadyDone, Client, Guard, Refused, StoreError, Unavailable, once
from rig import Redis, patient
from sql_servers import PostgresServer
from waiting import at_once, free_port, is_listening, wait_for
from workers import INSTALLED, TOKEN, lines_of


def outcome(client, key="k", **terms):
    try:
        with Guard("g", client=client, **terms).claim(key) as attempt:
            attempt.result = "paid"
            return "executed"
    except Refused as refusal:
        return refusal.outcome


def python(rig, *arguments, store=None, **environment):
    store = patient(store or rig.store)
    environment = {"ONCEGUARD_CLAIMS_URL": "", "ONCEGUARD_STORE": store} | environment
    path = [rig.dir, INSTALLED / "examples/python", *filter(None, [os.environ.get("PYTHONPATH")])]
    return rig.spawn(sys.executable, *arguments,
                     env=os.environ | {"PYTHONPATH": ":".join(map(str, path))} | environment)


def output_of(process):
    assert process.wait(90) == 0, process.log_path.read_text()
    return process.log_path.read_text()


def test_a_store_as_the_manual_shows_it(rig):
    program = """
from onceguard import Client, Guard, once

client = Client(store="sqlite:onceguard.db")

@once(Guard("billing", client=client), key="{order}")
def charge(order: str) -> str:
    print("charging")
    return "paid"

print(charge("A-1"))
"""
    assert [output_of(python(rig, "-c", program)) for _ in range(2)] == [
        "charging\npaid\n", "paid\n"]


def test_the_service_and_the_keys_command_share_its_records(service):
    url = service.without_service["ONCEGUARD_STORE"]
    inside, outside = Client(store=url), Client(service.url, TOKEN)
    assert [outcome(inside, "a"), outcome(outside, "a"), outcome(outside, "b"),
            outcome(inside, "b")] == ["executed", "replayed"] * 2

    other = Client(store=url, namespace="shop")
    with pytest.raises(TimeoutError), Guard("g", client=other).claim("a") as attempt:
        raise TimeoutError
    marked = service.rig.run("keys", "mark-done", attempt.record_id, "--result", '"found"',
                             "--store", url, "--namespace", "shop")
    assert marked.returncode == 0, marked.stderr
    moved = Client(store=url, namespace="sales", former_namespace="shop")
    with pytest.raises(AlreadyDone) as done, Guard("g", client=moved).claim("a"):
        pytest.fail("ran")
    assert done.value.result == "found"
    assert all(client.close() for client in (inside, outside, other, moved))


def test_results_are_encrypted_with_the_given_keys(rig):
    keys = ["A" * 43 + "="]
    assert [outcome(Client(store=rig.redis.url, encryption_keys=keys)) for _ in range(2)] == [
        "executed", "replayed"]
    (name,) = (name for name in rig.redis.cli("KEYS", "*").split() if b"~" not in name)
    assert b"paid" not in rig.redis.cli("GET", name)


def test_which_way_a_client_takes(service, monkeypatch):
    monkeypatch.setenv("ONCEGUARD_CLAIMS_TOKEN", TOKEN)
    monkeypatch.setenv("ONCEGUARD_CLAIMS_URL", service.url)
    monkeypatch.setenv("ONCEGUARD_STORE", " memory\r\n")
    assert [outcome(Client()), outcome(Client())] == ["executed", "replayed"]
    assert outcome(Client(store="memory")) == "executed"
    monkeypatch.setenv("ONCEGUARD_CLAIMS_URL", "")
    assert [outcome(Client()), outcome(Client(service.url))] == ["executed", "replayed"]

    monkeypatch.delenv("ONCEGUARD_STORE")
    monkeypatch.setattr(onceguard.connection, "DEFAULT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(Unavailable, match="ONCEGUARD_STORE.*ONCEGUARD_CLAIMS_URL"):
        once(Guard("g", client=Client()), key="{key}")(lambda key: pytest.fail("ran"))("k")
    for mistake in ({"url": service.url, "store": "memory"}, {"url": "sqlite:onceguard.db"},
                    {"url": service.url, "namespace": "shop"}):
        with pytest.raises(ValueError, match="store"):
            Client(**mistake)


def test_a_store_that_cannot_be_used_is_a_clear_error(rig, caplog):
    (rig.dir / "text").write_text("This is no database.\n" * 100)
    for url in ("", "mongodb://ada:secret@127.0.0.1/shop", f"sqlite:{rig.dir}/text",
                f"sqlite:{rig.dir}/text/records.db", "redis://:secret@127.0.0.1:1?speed=high"):
        with pytest.raises(StoreError, match="cannot open its store: .") as error:
            Client(store=url)
        assert "secret" not in str(error.value)
    assert (rig.dir / "text").read_text() == "This is no database.\n" * 100

    down = Client(store=f"redis://127.0.0.1:{free_port()}", timeout=0.1)
    assert outcome(down) == "store_unavailable"
    wait_for(lambda: any(record.name == "onceguard" and "Redis" in record.getMessage()
                         for record in caplog.records), "the engine's line in Python's log")
    down.close()
    forgetful = Client(store=Redis(rig, "--appendonly", "no").url, timeout=0.1)
    with pytest.raises(Unavailable, match="may_forget"), Guard("g", client=forgetful).claim("k"):
        pytest.fail("ran")
    assert outcome(forgetful, window=60) == "executed"
    forgetful.close()


def test_without_its_native_library_the_package_says_to_use_the_service(service):
    shutil.copytree(Path(onceguard.__file__).parent, service.rig.dir / "onceguard",
                    ignore=shutil.ignore_patterns("*.so"))
    program = "import billing; print(billing.charge('A-1', 100))"
    refused = python(service.rig, "-c", program)
    assert refused.wait(60) == 1 and "onceguard serve --claims" in refused.log_path.read_text()
    assert "charged A-1" in output_of(python(
        service.rig, "-c", program, ONCEGUARD_CLAIMS_URL=service.url, ONCEGUARD_CLAIMS_TOKEN=TOKEN))
    assert lines_of(service.rig.dir / "ledger.txt") == ["A-1 100"]


def test_a_closed_client_leaves_no_thread_or_file_open(rig):
    def used():
        return [len(os.listdir(f"/proc/self/{what}")) for what in ("task", "fd")]

    async def call(client):
        async with Guard("g", client=client).claim(time.time_ns()):
            pass

    def use():
        client = Client(store=patient(f"sqlite:{rig.dir}/records.db"))
        outcome(client, wait=1)
        asyncio.run(call(client))
        assert client.close() and client.close()
        return client

    use()
    before = used()
    for client in [use() for _ in range(10)]:
        with pytest.raises(StoreError, match="closed"):
            outcome(client)
    wait_for(lambda: all(now <= then for now, then in zip(used(), before)), "all to be closed")


def test_work_ends_although_its_client_was_closed_meanwhile(rig):
    url = patient(f"sqlite:{rig.dir}/records.db")
    client = Client(store=url)
    with Guard("g", client=client).claim("k") as attempt:
        client.close()
        attempt.result = "paid"
    assert outcome(Client(store=url)) == "replayed"


def test_a_claim_that_is_granted_after_its_client_was_closed_runs_its_work(rig):
    url, runs = patient(f"sqlite:{rig.dir}/records.db"), []
    client = Client(store=url)

    @once(Guard("g", client=client), key="{key}")
    async def pay(key):
        runs.append(key)

    async def main():
        claiming = asyncio.create_task(pay("k"))
        await asyncio.sleep(0)
        client.close()
        await claiming

    asyncio.run(main())
    assert runs == ["k"] and outcome(Client(store=url)) == "replayed"


def test_the_program_s_own_sqlite_file_is_refused_as_a_store(rig):
    with closing(sqlite3.connect(rig.dir / "shop.db")) as database:
        database.execute("CREATE TABLE orders (number TEXT)")
        with pytest.raises(StoreError, match="shop.db"):
            Client(store=f"sqlite:{rig.dir}/shop.db")


def test_a_task_that_is_cancelled_at_any_moment_leaves_no_claim_running(rig):
    client, ran = Client(store=patient(rig.redis.url)), []

    @once(Guard("g", client=client, lease=3600), key="{key}")
    async def work(key):
        ran.append(key)

    async def main():
        for key in range(60):
            # In turn it is the only task that waits for the engine, and one of two.
            names = [key, f"other-{key}"] if key % 2 else [key]
            tasks = [asyncio.create_task(work(name)) for name in names]
            for _ in range(1 + key // 2 % 6):
                await asyncio.sleep(0)
                time.sleep(key // 12 * 0.001)
            tasks[0].cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    asyncio.run(main())
    for key in range(60):
        assert outcome(client, key, wait=30) == ("replayed" if key in ran else "executed")


def test_a_signal_in_the_middle_of_a_claim_leaves_its_key_free(rig):
    program = """
import os, signal, time
from onceguard import Guard
signal.signal(signal.SIGINT, signal.default_int_handler)
with Guard("g").claim(os.getpid()):
    pass
print("warm", flush=True)
while not os.path.exists("go"):
    time.sleep(0.01)
try:
    print("claiming", flush=True)
    with Guard("g", lease=3600, wait=float(os.environ["WAIT"])).claim("k" + os.environ["WAIT"]):
        print("ran")
except KeyboardInterrupt:
    print("interrupted", flush=True)
    time.sleep(600)
"""
    for wait in "0", "60":
        worker = python(rig, "-c", program, store=f"{rig.redis.url}?timeout=60s", WAIT=wait)
        wait_for(lambda: "warm" in worker.log_path.read_text(), "a first call")
        rig.redis.cli("CLIENT", "PAUSE", "60000", "WRITE")
        (rig.dir / "go").touch()
        wait_for(lambda: "claiming" in worker.log_path.read_text(), "the second call")
        wait_for(lambda: b"blocked_clients:1" in rig.redis.cli("INFO", "clients"), "the claim")
        worker.send_signal(signal.SIGINT)
        if wait != "0":
            wait_for(lambda: "interrupted" in worker.log_path.read_text(), "the wait to end")
        rig.redis.cli("CLIENT", "UNPAUSE")
        wait_for(lambda: "interrupted" in worker.log_path.read_text(), "the signal's handler")
        assert outcome(Client(store=patient(rig.redis.url)), f"k{wait}", wait=30) == "executed"
        (rig.dir / "go").unlink()


def test_a_forked_job_writes_its_ending_before_it_leaves(rig):
    program = """
import os, time
from onceguard import Client, Guard
guard = Guard("g", lease=3600, client=Client(timeout=60))
with guard.claim("parent"):
    if os.fork() == 0:
        with guard.claim("k"):
            open("k", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.02)
        os._exit(0)
    os.wait()
"""
    job = python(rig, "-c", program, store=rig.redis.url)
    wait_for((rig.dir / "k").exists, "the work to begin")
    rig.redis.kill()
    (rig.dir / "go").touch()
    wait_for(lambda: "ending not written yet" in job.log_path.read_text(), "the first try")
    rig.redis.start()
    output_of(job)
    assert [outcome(Client(store=patient(rig.redis.url)), key) for key in ("k", "parent")] == [
        "replayed"] * 2


def test_forks_and_an_exit_while_other_threads_are_in_the_engine(shared_rig):
    program = """
import itertools, multiprocessing, threading, billing
from onceguard import Guard

def keep_busy(group):
    for key in itertools.count():
        with Guard(group).claim(key):
            pass

def job(number):
    with Guard("turn", wait=60).claim(number // 3) as turn:
        turn.release()
        assert billing.charge(f"A-{number // 3}", 1) == f"charged A-{number // 3}"

job(0)
for group in "ab":
    threading.Thread(target=keep_busy, args=[group], daemon=True).start()
jobs = [multiprocessing.get_context("fork").Process(target=job, args=[n]) for n in range(9)]
[job.start() for job in jobs]
[job.join() for job in jobs]
assert [job.exitcode for job in jobs] == [0] * 9
"""
    output_of(python(shared_rig, "-c", program))
    assert sorted(lines_of(shared_rig.dir / "ledger.txt")) == ["A-0 1", "A-1 1", "A-2 1"]


# It uses the store as it is imported, and so before its server forks.
SHOP = """
import time
from celery import Celery
from flask import Flask
from onceguard import Guard, once

@once(Guard("orders", wait=60), key="{order}")
def place(order: str) -> str:
    with open("runs", "a") as runs:
        print(order, file=runs)
    time.sleep(0.05)
    return f"placed {order}"

place("at-import")
web, tasks = Flask("shop"), Celery("shop")
web.post("/<order>")(place)
task = tasks.task(place)
"""
PLACED = sorted(["at-import", *(f"A-{number}" for number in range(6))])


@pytest.mark.parametrize("kind, store", [("sync", "sqlite"), ("gthread", "redis"),
                                         ("gevent", "sqlite")])
def test_under_gunicorn(rig, kind, store):
    (rig.dir / "shop.py").write_text(SHOP)
    port, rig.store_kind = free_port(), store
    server = python(rig, "-m", "gunicorn", "--preload", "--workers=2", f"--worker-class={kind}",
                    f"--threads={4 if kind == 'gthread' else 1}", f"--bind=127.0.0.1:{port}",
                    *["--max-requests=5"] * (kind == "sync"), "shop:web")
    wait_for(lambda: is_listening(port), "gunicorn", 90)
    answers = at_once(24, lambda number: send(port, "POST", f"/A-{number // 4}", "").body)
    assert answers == [f"placed A-{number // 4}".encode() for number in range(24)]
    assert sorted(lines_of(rig.dir / "runs")) == PLACED
    assert "due to signal" not in server.log_path.read_text()
    server.terminate()
    output_of(server)


def test_under_celery_s_forked_workers(rig):
    (rig.dir / "shop.py").write_text(SHOP)
    rig.store_kind, broker = "sqlite", {"CELERY_BROKER_URL": rig.redis.url}
    output_of(python(rig, "-c", "import shop; [shop.task.delay(f'A-{n // 4}') for n in range(24)]",
                     **broker))
    worker = python(rig, "-m", "celery", "-A", "shop:tasks", "worker", "--concurrency=3",
                    "--max-tasks-per-child=6", "--loglevel=info", "--without-mingle", **broker)
    wait_for(lambda: worker.log_path.read_text().count("succeeded") == 24, "every task", 90)
    assert sorted(lines_of(rig.dir / "runs")) == PLACED
    worker.terminate()
    output_of(worker)


GREEN = """
import select
block = select.select
{patch}
import threading, time
from onceguard import AlreadyDone, Guard

def call():
    try:
        with Guard("g", lease=4, wait=60).claim("k") as attempt:
            # The others begin to wait, and then nothing yields for longer than the lease.
            time.sleep(0.1)
            block([], [], [], 4.5)
            attempt.result = attempt.lost.is_set()
        results.append("executed")
    except AlreadyDone as done:
        results.append(done.result)

results = []
threads = [threading.Thread(target=call) for _ in range(5)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(sorted(map(str, results)))
"""


@pytest.mark.parametrize("patch", [
    "from gevent import monkey; monkey.patch_all()", "import eventlet; eventlet.monkey_patch()"])
def test_green_threads_wait_for_each_other_and_keep_their_leases(rig, patch):
    output = output_of(python(rig, "-c", GREEN.format(patch=patch), store=rig.redis.url))
    assert str(["False"] * 4 + ["executed"]) in output


BESIDE = """
import json, os, sqlite3, ssl, sys, psycopg
if sys.argv[1] == "global":
    sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
from onceguard import AttemptTable, Client, Guard, current_attempt, once
postgres, seen = os.environ["DATABASE"], []
for store in "sqlite:records.db", postgres:
    client = Client(store=store)
    for connect, dialect in [(lambda: sqlite3.connect("shop.db"), "sqlite"),
                             (lambda: psycopg.connect(postgres), "postgres")]:
        table = AttemptTable(connect, dialect)
        table.create()

        @once(Guard(dialect, client=client, on_unknown=table, transaction=True), key="{key}")
        def count(key):
            ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), False, "shop")
            query = "SELECT count(*) FROM onceguard_attempts"
            return current_attempt().connection.execute(query).fetchone()[0]

        seen += [count(sys.argv[1]), count(sys.argv[1])]
    client.close()
print(json.dumps(seen))
"""


def test_beside_the_host_s_own_openssl_sqlite_and_libpq(rig):
    with PostgresServer() as server:
        seen = [json.loads(output_of(python(rig, "-c", BESIDE, how, DATABASE=server.url)))
                for how in ("local", "global")]
    assert seen == [[0] * 4 + [1] * 4, [2] * 4 + [3] * 4]


def test_a_type_checker_sees_through_the_decorator_and_steps(tmp_path):
    (tmp_path / "use.py").write_text(
        "from onceguard import async_step, once, step\n"
        "@once('g', key='{key}')\n"
        "async def work(key: str) -> int:\n"
        "    reveal_type((step('a', lambda: key), await async_step('b', lambda: work(key))))\n"
        "    return 1\n"
        "reveal_type(work)\n")
    report = subprocess.run([sys.executable, "-m", "mypy", "--strict", "use.py"], cwd=tmp_path,
                            capture_output=True, text=True).stdout
    report = report.replace("builtins.", "")
    assert "(key: str) -> typing.Coroutine[Any, Any, int]" in report and "[str, int]" in report
    assert "error" not in report


def test_a_user_s_tests_need_no_program(rig):
    (rig.dir / "test_billing.py").write_text("""
import pytest, onceguard.testing, billing

@pytest.fixture(autouse=True)
def empty_store():
    with onceguard.testing.serve():
        yield

@pytest.mark.parametrize("cents", [1, 2])
def test_charge(cents):
    assert billing.charge("A-1", cents) == billing.charge("A-1", cents)
""")
    output_of(python(rig, "-m", "pytest", "test_billing.py", PATH="", ONCEGUARD_BINARY="",
                     PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"))
    assert lines_of(rig.dir / "ledger.txt") == ["A-1 1", "A-1 2"]
