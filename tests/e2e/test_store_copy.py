"""`onceguard store copy`, between real stores."""
import os
import re
import threading
from pathlib import Path

import pytest

from rig import BINARY, Redis, patient
from sql_servers import MariadbServer, PostgresServer
from upstream import answer, raw
from waiting import at_once, free_port, in_background

LARGE = bytes(range(256)) * 3000
ROUTES = [
    {"match": "POST /orders", "name": "orders", "mode": "replay", "window": "1h"},
    {"match": "POST /forms", "name": "forms", "mode": "token"},
    {"match": "POST /limited", "mode": "replay", "rate_limit": {"count": 2, "per": "1h"}}]


def copy(rig, old, new):
    return rig.run("store", "copy", "--from", old, "--to", new)


def stop(gateway):
    gateway.process.terminate()
    gateway.process.wait()


@pytest.mark.release_only
def test_everything_survives_a_journey_through_every_store(rig):
    up = rig.upstream(answer(body=LARGE), raw(b""))
    first = f"sqlite:{rig.dir}/first.db"
    gateway = rig.gateway(up, {"store": patient(first), "routes": ROUTES}, admin=True)
    done = gateway.post("done").headers["Onceguard-Key"]
    assert gateway.post("lost").outcome == "upstream_failed"
    at_once(4, lambda at: [gateway.post(f"{at}-{number}") for number in range(300)])
    spent, unspent = ({"Submit-Token": gateway.post(target="/.onceguard/tokens").json()["token"]}
                      for _ in "ab")
    assert gateway.post(target="/forms", headers=spent).outcome == "executed"
    assert gateway.post("1", target="/limited").outcome == "executed"
    gateway.admin("POST", f"/v1/records/{gateway.post('0-0').headers['Onceguard-Key']}/erase")
    stop(gateway)

    last = f"sqlite:{rig.dir}/last.db"
    with PostgresServer() as postgres, MariadbServer() as mariadb:
        stores = [first, rig.redis.url, postgres.url, mariadb.url, last]
        for old, new in zip(stores, stores[1:]):
            result = copy(rig, patient(old), patient(new))
            assert result.returncode == 0, result.stderr
            assert result.stdout == "copied 1208 keys; 0 were there already\n"
    assert 3_000_000 < int(rig.redis.cli("PTTL", f"repeat_submit::{done}")) <= 3_600_000

    runs = up.runs
    gateway = rig.gateway(up, {"store": patient(last), "routes": ROUTES}, admin=True)
    assert gateway.post("done").body == LARGE
    assert gateway.post("lost").outcome == "outcome_unknown"
    assert {gateway.post(f"3-{number}").outcome for number in range(300)} == {"replayed"}
    assert gateway.post(target="/forms", headers=spent).outcome != "executed"
    assert up.runs == runs
    assert gateway.post(target="/forms", headers=unspent).outcome == "executed"
    assert [gateway.post(key, target="/limited").status for key in "23"] == [201, 429]
    assert b"erase" in gateway.admin("GET", "/v1/audit").body


def test_it_overwrites_nothing_and_may_be_repeated(rig):
    up, old = rig.upstream(), f"sqlite:{rig.dir}/old.db"
    before = rig.gateway(up, {"store": old})
    after = rig.gateway(up, {"store": rig.redis.url})
    before.post("a")
    assert "--from is empty" in copy(rig, rig.redis.url, old).stderr
    assert copy(rig, old, rig.redis.url).stdout == "copied 1 keys; 0 were there already\n"
    before.post("b")
    clash = after.post("b").headers["Onceguard-Key"]
    before.post("c")
    again = copy(rig, old, rig.redis.url)
    assert again.stdout == f"differs: {clash}\ncopied 1 keys; 1 were there already\n"
    assert again.returncode == 1
    assert [after.post(key).json()["run"] for key in "abc"] == [1, 3, 4]
    assert up.runs == 4


def test_work_that_still_runs_is_held_in_the_new_store(rig):
    may_answer = threading.Event()
    up, old = rig.upstream(answer(after=may_answer)), f"sqlite:{rig.dir}/old.db"
    running = in_background(rig.gateway(up, {"store": old}, lease="1m").post, "k")
    up.wait_for_runs(1)
    result = copy(rig, old, rig.redis.url)
    assert result.returncode == 1 and "1 records were still running" in result.stderr
    may_answer.set()
    assert running.result().outcome == "executed"
    assert rig.gateway(up, {"store": rig.redis.url}, wait="0s").post("k").outcome == "in_flight"
    assert up.runs == 1


def test_a_copy_that_is_not_whole_says_so(rig):
    old = f"sqlite:{rig.dir}/old.db"
    assert "there is no store at" in copy(rig, old, rig.redis.url).stderr
    rig.gateway(rig.upstream(), {"store": old}).post("k")
    down = f"redis://:hunter2@127.0.0.1:{free_port()}"
    full = Redis(rig, "--maxmemory", "1").url
    for result in copy(rig, old, down), copy(rig, down, old), copy(rig, old, full):
        assert result.returncode == 75 and "run it again" in result.stderr
        assert "hunter2" not in result.stderr
    for wrong in old, "memory", "nonsense":
        assert copy(rig, old, wrong).returncode == 2


def test_one_store_is_refused_however_it_is_spelt(rig):
    file = f"sqlite:{rig.dir}/old.db"
    for store in file, rig.redis.url:
        rig.gateway(rig.upstream(), {"store": store}).post("k")
    (rig.dir / "link").symlink_to(rig.dir)
    keys = rig.redis.cli("DBSIZE")
    for old, new in [(file, f"sqlite:{rig.dir}/link/old.db"), (file, file + "?timeout=9s"),
                     (rig.redis.url, rig.redis.url.replace("127.0.0.1", "localhost"))]:
        result = copy(rig, old, new)
        assert result.returncode == 2 and "the same store" in result.stderr
    assert rig.redis.cli("DBSIZE") == keys


def test_the_urls_may_come_from_the_environment(rig, monkeypatch):
    old = f"sqlite:{rig.dir}/old.db"
    rig.gateway(rig.upstream(), {"store": old}).post("k")
    monkeypatch.setenv("ONCEGUARD_FROM_STORE", old)
    monkeypatch.setenv("ONCEGUARD_TO_STORE", rig.redis.url)
    assert rig.run("store", "copy").stdout == "copied 1 keys; 0 were there already\n"


@pytest.mark.release_only
def test_a_copy_into_sqlite_writes_each_page_few_times(rig):
    rig.redis.cli("EVAL", "for n = 1, 20000 do redis.call('SET', 'repeat_submit::k' .. n, "
                  "string.rep('x', 300), 'EX', 3600 + n) end", "0")
    file = rig.dir / "new.db"
    process = rig.spawn(BINARY, "store", "copy", "--from", patient(rig.redis.url),
                        "--to", patient(f"sqlite:{file}"))
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    written = re.search(r"wchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1]
    assert process.wait() == 0
    assert 6_000_000 < file.stat().st_size and int(written) < 12 * file.stat().st_size
