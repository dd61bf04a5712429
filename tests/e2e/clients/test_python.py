"""What is particular to the Python package."""
import asyncio
import enum
import os
import pickle
import sys
import time
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

import pydantic
import pytest

from onceguard import AlreadyDone, Guard, InFlight, NoEffect, OutcomeUnknown, ResultNotKept, once

pytestmark = pytest.mark.usefixtures("either_way")


class State(enum.Enum):
    PAID = "paid"


class Line(NamedTuple):
    sku: str
    price: Decimal


class Buyer(pydantic.BaseModel):
    id: UUID


@dataclass
class Receipt:
    state: State
    lines: list[Line]
    at: datetime | None
    buyer: Buyer
    stock: dict[int, set[str]]
    seal: tuple[bytes, int]


RECEIPT = Receipt(State.PAID, [Line("tea", Decimal("1.10"))], datetime.now(timezone.utc),
                  Buyer(id=UUID(int=7)), {1: {"a", "b"}}, (b"\xff", 2**70 + 1))


def test_a_replay_has_the_declared_type_however_the_arguments_are_passed():
    runs = []

    @once("billing", key="{shop}/{line.sku}", labels={"sku": "{line.sku}"})
    def charge(line: "OnlyForTheTypeChecker", shop: int = 1) -> "Receipt | None":  # noqa: F821
        runs.append(shop)
        return RECEIPT

    line = RECEIPT.lines[0]
    assert [charge(line), charge(shop=1, line=line), charge(line, 2)] == [RECEIPT] * 3
    assert runs == [1, 2]


def test_the_context_manager_runs_its_block_once():
    billing, sent = Guard("billing", window=timedelta(days=7)), []
    for invoice in 1, 1:
        try:
            with billing.claim(invoice) as attempt:
                sent.append(invoice)
                attempt.result = {"sent": True}
        except AlreadyDone as done:
            assert done.result == {"sent": True}
    assert sent == [1]

    async def again():
        async with billing.claim(1):
            sent.append(1)

    with pytest.raises(AlreadyDone):
        asyncio.run(again())
    assert sent == [1]


def test_a_result_that_cannot_be_kept_is_not_made_up():
    runs = []
    work = once("g", key="{key}")(lambda key: runs.append(key) or object())
    work("a")
    with pytest.raises(ResultNotKept):
        work("a")
    assert runs == ["a"]


def test_mistakes_are_refused_before_any_work():
    def generator(key):
        yield

    for function, key in [(generator, "{key}"), (lambda key: 1, "key"), (lambda key: 1, "{other}")]:
        with pytest.raises(TypeError):
            once("g", key=key)(function)
    for terms in {"former_groups": "old"}, {"transaction": True}, {"release_on": [KeyError]}:
        with pytest.raises(TypeError):
            Guard("g", **terms)
    for key, value in [("{key}", None), ("{key}", object()), (lambda key: key, None)]:
        with pytest.raises(TypeError):
            once("g", key=key)(lambda key: pytest.fail("ran"))(value)


def test_wrong_arguments_claim_nothing_and_every_kind_of_parameter_fills_a_key():
    runs = []

    @once("g", key="{a}/{b}/{rest}/{c}/{more[d]}")
    def work(a, /, b=2, *rest, c=3, **more):
        runs.append(a)

    @once("g", key="<{order}>")
    def plain(order, *, cents):
        runs.append(order)

    for mistake in lambda: plain("A"), lambda: plain("A", 1), lambda: plain("A", cents=1, tip=2):
        with pytest.raises(TypeError, match="plain"):
            mistake()
    plain("A", cents=1), plain(cents=2, order="A")
    work(1, d=4), work(1, b=2, c=3, d=4), work(1, 2, 0, d=4), work(1, c=0, d=4)
    assert runs == ["A", 1, 1, 1]
    for key in "<A>", "1/2/()/3/4":
        with pytest.raises(AlreadyDone), Guard("g").claim(key):
            pytest.fail("ran")


def test_no_effect_of_inner_work_frees_only_the_inner_key():
    charges = []

    @once("mails", key="{order}")
    def mail(order):
        raise NoEffect

    @once("charges", key="{order}")
    def charge_and_mail(order):
        charges.append(order)
        mail(order)

    for work, error in [(charge_and_mail, NoEffect), (charge_and_mail, OutcomeUnknown),
                        (mail, NoEffect)]:
        with pytest.raises(error):
            work("A-1")
    assert charges == ["A-1"]


def test_an_inner_refusal_is_the_outer_work_s_error():
    guard = Guard("g")
    with guard.claim("inner"):
        pass

    @once(guard, key="{key}")
    def outer(key, inner):
        with guard.claim(inner):
            return "ran"

    with pytest.raises(AlreadyDone):
        outer("outer", "inner")
    with pytest.raises(InFlight) as refusal:
        outer("self", "self")
    assert pickle.loads(pickle.dumps(refusal.value)).record_id == refusal.value.record_id
    with pytest.raises(OutcomeUnknown):
        outer("outer", "new")


def test_only_an_error_that_proves_no_effect_frees_the_key(caplog):
    class Declined(NoEffect):
        pass

    runs, guard = [], Guard("g", release_on=(LookupError,), hold_on=(IndexError,))

    @once(guard, key="{error.__class__.__name__}")
    def work(error):
        runs.append(type(error))
        raise error

    for kind in [Declined, KeyError, IndexError, ValueError, SystemExit] * 2:
        with pytest.raises((kind, OutcomeUnknown)):
            work(kind("card 4111"))
    assert runs == [Declined, KeyError, IndexError, ValueError, SystemExit, Declined, KeyError]
    assert caplog.text.count("key held: g:") == 3 and "4111" not in caplog.text


def test_no_effect_as_the_manual_shows_it():
    cards = iter([False, True])

    def charge_card(order):
        return next(cards)

    @once("billing", key="{order}")
    def charge(order: str) -> str:
        if not charge_card(order):
            raise NoEffect("the card was declined")
        return "paid"

    with pytest.raises(NoEffect):
        charge("A-1")
    assert [charge("A-1"), charge("A-1")] == ["paid", "paid"]


def test_a_forked_child_renews_its_own_leases_and_leaves_its_parent_s_alone():
    guard = Guard("g", lease=4)
    child = None
    try:
        with guard.claim("parent") as parent:
            parent.result = "the parent's"
            if (child := os.fork()) == 0:
                with guard.claim("child") as attempt:
                    time.sleep(5)
                    attempt.result = attempt.lost.is_set()
                sys.exit()
            os.waitpid(child, 0)
    finally:
        if child == 0:
            os._exit(0)
    for key, result in ("parent", "the parent's"), ("child", False):
        with pytest.raises(AlreadyDone) as done, guard.claim(key):
            pytest.fail("ran")
        assert done.value.result == result
    assert not parent.lost.is_set()
