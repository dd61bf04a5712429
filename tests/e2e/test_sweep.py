"""The sweep, which asks services about held keys that nobody retries."""
import json
import threading
from collections import Counter

from rig import patient
from test_ask import asking, says
from upstream import answer
from waiting import at_once, wait_for


def route(name, service, **ask):
    return {"match": f"POST /{name}", "mode": "replay"} | asking(service, **ask) | {"name": name}


def lose_answers(gateway, name, count):
    def lose(lane):
        with gateway.wire() as client:
            for number in range(lane, count, 10):
                client.send(f"POST /{name} HTTP/1.1\r\nHost: x\r\nIdempotency-Key: {number}\r\n"
                            "Content-Length: 0\r\n\r\n".encode()).read_answer()
    at_once(10, lose)


def held(gateway, name):
    return gateway.admin("GET", f"/v1/records?state=unknown&route={name}").json()["records"]


def test_a_service_that_hangs_delays_only_its_own_keys(rig):
    hanging = rig.upstream(default=answer(after=threading.Event()))
    healthy = rig.upstream(default=says(effect="none"))
    routes = [route("sick", hanging, timeout="1m"), route("well", healthy)]
    gateway = rig.gateway(rig.upstream(default=answer(502)), {"routes": routes}, admin=True)
    lose_answers(gateway, "sick", 1100)
    hanging.wait_for_runs(16)
    lose_answers(gateway, "well", 20)
    wait_for(lambda: not held(gateway, "well"), "the healthy route's keys to be free")
    assert (hanging.runs, healthy.runs) == (16, 20)


def test_gateways_share_the_questions_and_repeat_none(shared_rig):
    rig, may_answer = shared_rig, threading.Event()
    upstream = rig.upstream(default=answer(502))
    service = rig.upstream(default=says(may_answer, effect="done"))
    # After a store's time-out, a question is rightly repeated.
    config = {"store": patient(rig.store)}
    routes = [route("pay", service, timeout="1m", token=f"the-{place}-gateway")
              for place in ("first", "second", "third")]
    gateways = [rig.gateway(upstream, config | {"routes": [each]}, admin=True) for each in routes]
    lose_answers(gateways[0], "pay", 300)
    service.wait_for_runs(3 * 16)
    may_answer.set()
    wait_for(lambda: not held(gateways[0], "pay"), "the sweep to end")
    asked = Counter(json.loads(question.body)["id"] for question in service.requests)
    assert len(asked) == 300 and set(asked.values()) == {1}
    assert len({question.headers["Authorization"] for question in service.requests}) == 3
