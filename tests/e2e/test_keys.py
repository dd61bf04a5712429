"""`onceguard keys`, beside a gateway on the same store."""
import json
import re
import subprocess
import threading

import pytest

from rig import BINARY
from upstream import answer, raw
from waiting import free_port, in_background

PAY = {"name": "pay", "mode": "business", "key": "json:/order"}


def keys(rig, gateway, *words, status=0):
    result = rig.run("keys", *words, "--config", gateway.config_path)
    assert result.returncode == status, result.stderr
    return result.stdout if status == 0 else result.stderr


def test_an_order_number_finds_and_resolves_its_record(shared_rig):
    rig = shared_rig
    upstream = rig.upstream(raw(b""), raw(b""))
    gateway = rig.gateway(upstream, config={"namespace": "shop"}, **PAY)
    first, second, third = (gateway.post(body={"order": number}).headers["Onceguard-Key"]
                            for number in (1, 2, 3))

    rows = [line.split()[:3] for line in keys(rig, gateway, "list").splitlines()]
    assert rows[0] == ["ID", "STATE", "ROUTE"]
    assert sorted(rows[1:]) == sorted(
        [[first, "unknown", "pay"], [second, "unknown", "pay"], [third, "done", "pay"]])
    unknown = json.loads(keys(rig, gateway, "list", "--state", "unknown", "--json"))
    assert {record["id"] for record in unknown["records"]} == {first, second}
    assert keys(rig, gateway, "list", "--route", "other") == ""
    assert first in keys(rig, gateway, "show", "--route", "pay", "--key", "1")

    assert "released" in keys(rig, gateway, "release", "--route", "pay", "--key", "1")
    assert json.loads(keys(rig, gateway, "mark-done", second, "--json")) == {
        "id": second, "was": "unknown", "now": "done"}
    assert "this one is done" in keys(rig, gateway, "mark-done", third, status=1)
    assert "no record" in keys(rig, gateway, "show", first, status=1)
    assert [gateway.post(body={"order": n}).outcome for n in (1, 2)] == ["executed", "duplicate"]
    assert upstream.runs == 4


def test_running_work_needs_force(rig):
    rig.store_kind = "sqlite"
    may_end = threading.Event()
    upstream = rig.upstream(answer(after=may_end))
    gateway = rig.gateway(upstream, name="orders", lease="1h")
    first = in_background(gateway.post, "k")
    upstream.wait_for_runs(1)
    record = ["--route", "orders", "--key", "k", "--caller", "Bearer ada"]
    assert "force" in keys(rig, gateway, "release", *record, status=1)
    assert gateway.post("k").outcome == "in_flight"
    assert "was running" in keys(rig, gateway, "release", "--force", *record)
    assert gateway.post("k").outcome == "executed" and upstream.runs == 2
    may_end.set()
    first.result()


def test_a_stored_answer_cannot_steer_the_terminal(rig):
    rig.store_kind = "sqlite"
    body = "茶 \x1b[2J \x9b1m"
    gateway = rig.gateway(rig.upstream(answer(body=body.encode())))
    record = gateway.post("k").headers["Onceguard-Key"]
    assert r"茶 \x1b[2J \xc2\x9b1m" in keys(rig, gateway, "show", record)
    assert json.loads(keys(rig, gateway, "show", record, "--json"))["answer"]["body"] == body


def test_a_listing_goes_on_from_its_cursor(shared_rig):
    gateway = shared_rig.gateway(shared_rig.upstream())
    made = {gateway.post(f"k{number}").headers["Onceguard-Key"] for number in range(30)}
    pages = [{"records": [], "next": ""}]
    while pages[-1]["next"] is not None:
        flags = ["--json", "--limit", "12", "--cursor", pages[-1]["next"]]
        pages.append(json.loads(keys(shared_rig, gateway, "list", *flags)))
    assert len(pages) > 2
    assert {record["id"] for page in pages for record in page["records"]} == made
    assert len(keys(shared_rig, gateway, "list", "--limit", "0").splitlines()) == 31


@pytest.mark.parametrize("words, status, cause", [
    (["list", "--store", "sqlite:typo.db"], 1, "no store at typo.db"),
    (["list", "--store", "memory"], 2, "admin API"),
    (["list", "--state", "stuck"], 2, "--state"),
    (["show", "--store", "sqlite:typo.db", "~token-secret"], 2, "record id"),
    (["show", "--store", "sqlite:typo.db", "--route", "pay", "--key", "1"], 2, "--config"),
])
def test_mistakes_name_their_cause(rig, words, status, cause):
    result = rig.run("keys", *words)
    assert result.returncode == status and cause in result.stderr
    assert not (rig.dir / "typo.db").exists()


def test_a_store_that_is_down_is_not_an_empty_one(rig):
    result = rig.run("keys", "list", "--store", f"redis://127.0.0.1:{free_port()}")
    assert result.returncode == 75 and "unavailable" in result.stderr


def test_a_long_listing_is_printed_as_it_is_read(rig):
    """Its first part has come out when the store fails, and is no whole JSON text then."""
    rig.store_kind = "redis"
    gateway = rig.gateway(rig.upstream(), name="orders")
    gateway.post("k")
    (key,) = (name for name in rig.redis.cli("KEYS", "*").decode().split() if "~" not in name)
    copy = "for n = 1, 12000 do redis.call('COPY', KEYS[1], ARGV[1] .. ('%032x'):format(n)) end"
    rig.redis.cli("EVAL", copy, "1", key, key[:-32])
    listed = json.loads(keys(rig, gateway, "list", "--limit", "0", "--json"))
    assert len({record["id"] for record in listed["records"]}) == len(listed["records"]) == 12001
    lines = keys(rig, gateway, "list", "--limit", "0").splitlines()
    assert len(lines) == 12002 and lines[0].index("STATE") == lines[-1].index("done")

    listing = rig.spawn(BINARY, "keys", "list", "--store", rig.store, "--limit", "0", "--json",
                        stdout=subprocess.PIPE)
    with listing.stdout:
        assert listing.stdout.read(12) == b'{"records":['
        rig.redis.kill()
        assert not listing.stdout.read().endswith(b"}\n")
    assert listing.wait() == 75


def test_an_answer_that_would_never_be_replayed_is_refused(rig):
    rig.store_kind = "sqlite"
    gateway = rig.gateway(rig.upstream(raw(b"")), admin=True, **PAY)
    record = gateway.post(body={"order": 1}).headers["Onceguard-Key"]
    receipt = {"status": 201, "body": "paid"}
    assert "on_duplicate: replay" in keys(rig, gateway, "mark-done", record, "--answer",
                                          json.dumps(receipt), status=2)
    refused = gateway.admin("POST", f"/v1/records/{record}/done", {"answer": receipt})
    assert (refused.status, refused.json()["field"]) == (400, "answer")
    assert gateway.post(body={"order": 1}).outcome == "outcome_unknown"


def test_a_call_is_shown_with_its_steps_and_the_one_in_doubt(shared_rig):
    gateway = shared_rig.gateway(shared_rig.upstream(), claims=True)

    def claim(key="A-1", **fields):
        return gateway.claims("", {"group": "checkout", "key": key} | fields).json()

    def end(granted, ending):
        ended = gateway.claims(f"/{granted['id']}/{ending}", {"owner": granted["owner"]})
        assert ended.status == 204
        return granted["id"]

    def steps_of(*words):
        table = keys(shared_rig, gateway, "show", *words).partition("\n\n")[2]
        return [re.split("  +", line)[:3] for line in table.splitlines()[1:]]

    call = claim(steps=True)
    reserve = end(claim(step="reserve"), "complete")
    charge = end(claim(step="charge"), "abandon")
    end(claim("A-2", step="of another call"), "abandon")
    end(call, "abandon")
    expected = [["(the call)", "waits for a retry", call["id"]], ["reserve", "done", reserve],
                ["charge", "IN DOUBT", charge]]
    for words in ["--group", "checkout", "--key", "A-1"], [charge]:
        assert sorted(steps_of(*words)) == sorted(expected)
    shown = json.loads(keys(shared_rig, gateway, "show", call["id"], "--json"))
    assert shown["has_steps"] and "asks" not in shown
    assert {step["id"] for step in shown["steps"]} == {call["id"], reserve, charge}
    assert len(keys(shared_rig, gateway, "list", "--call", reserve).splitlines()) == 4

    keys(shared_rig, gateway, "mark-done", charge)
    end(claim(steps=True), "complete")
    assert [state for _, state, _ in steps_of(call["id"])] == ["done"] * 3
    assert steps_of(end(claim("without steps"), "complete")) == []
    keys(shared_rig, gateway, "release", call["id"])
    gone = shared_rig.run("keys", "show", call["id"], "--store", shared_rig.store)
    assert gone.returncode == 1 and charge in gone.stdout
