"""Steps and callbacks in the Python package. kills.py kills them."""
import asyncio
import contextvars
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from decimal import Decimal

import pytest

from onceguard import (AlreadyDone, AttemptTable, Finding, Guard, KeyReused, NoEffect,
                       OnceguardError, OutcomeUnknown, Question, StepResultNotKept, async_step,
                       current_attempt, current_step, once, step)

pytestmark = pytest.mark.usefixtures("either_way")
runs, faults = Counter(), {}


@pytest.fixture(autouse=True)
def fresh():
    runs.clear()
    faults.clear()


def effect(name, result=None):
    """Has its effect, and then fails once if `faults` says so."""
    runs[name] += 1
    if name in faults:
        raise faults.pop(name)
    return result or name


def running(*names, **terms):
    """A function of these steps, as one deploy has it."""
    @once(Guard("checkout", steps=True, **terms), key="{order}", fingerprint="{cents}")
    def checkout(order, cents=1):
        return [step(name, lambda: effect(name)) for name in names]
    return checkout


@dataclass
class Receipt:
    hold: str
    charge: Decimal


def test_the_checkout_as_the_manual_shows_it():
    keys = []

    class provider:
        def charge(order, idempotency_key):
            keys.append(idempotency_key)
            return effect("charge", Decimal("1.10"))

    class mailer:
        def send(order, reference):
            effect(reference)
            effect("notify")

        def was_sent(reference):
            return reference in runs

    def reserve(order):
        return effect("reserve")

    def ask_the_mailer(question: Question) -> Finding:
        return Finding.done(None) if mailer.was_sent(question.key) else Finding.none()

    @once("checkout", key="{order}", steps=True)
    def checkout(order: str) -> Receipt:
        hold = step("reserve", lambda: reserve(order))
        charge = step("charge", lambda: provider.charge(order, idempotency_key=current_step().key),
                      on_unknown="retry")
        step("notify", lambda: mailer.send(order, reference=current_step().key),
             on_unknown=ask_the_mailer)
        return Receipt(hold, charge)

    faults.update(charge=TimeoutError(), notify=TimeoutError())
    for _ in range(2):
        with pytest.raises(TimeoutError):
            checkout("A")
    assert checkout("A") == checkout("A") == Receipt("reserve", Decimal("1.10"))
    assert [runs[name] for name in ("reserve", "charge", "notify")] == [1, 2, 1]
    checkout("B")
    assert keys[0] == keys[1] != keys[2] and not runs.keys() & keys


def test_a_step_in_doubt_holds_the_call_and_the_rest_waits():
    checkout, faults["charge"] = running("reserve", "charge", "notify"), TimeoutError()
    for error in TimeoutError, OutcomeUnknown, OutcomeUnknown:
        with pytest.raises(error):
            checkout("A")
    assert runs == {"reserve": 1, "charge": 1}


def test_a_declined_step_runs_again_and_only_an_untouched_call_is_free():
    checkout = running("reserve", "charge")
    for declined in "reserve", "charge":
        faults[declined] = NoEffect()
        with pytest.raises(NoEffect):
            checkout(declined)
    assert checkout("reserve", cents=2) == ["reserve", "charge"]
    with pytest.raises(KeyReused):
        checkout("charge", cents=2)
    with pytest.raises(OutcomeUnknown), Guard("checkout").claim("charge"):
        pytest.fail("code without steps ran the whole again")
    assert checkout("charge") == ["reserve", "charge"]
    assert runs == {"reserve": 3, "charge": 3}


def test_a_deploy_adds_drops_and_reorders_steps():
    assert running("reserve", "charge")("done") == ["reserve", "charge"]
    runs.clear()
    faults["notify"] = NoEffect()
    with pytest.raises(NoEffect):
        running("reserve", "charge", "notify")("broken")
    deployed = running("screen", "charge", "reserve")
    assert deployed("broken") == ["screen", "charge", "reserve"]
    assert deployed("done") == ["reserve", "charge"]
    assert runs == {"screen": 1, "reserve": 1, "charge": 1, "notify": 1}


def test_a_deploy_that_turns_steps_on_leaves_held_work_held():
    with pytest.raises(TimeoutError), Guard("checkout").claim("A"):
        raise TimeoutError
    with pytest.raises(OutcomeUnknown):
        running("charge")("A")
    assert not runs


def test_a_renamed_group_keeps_its_finished_steps():
    faults["charge"] = NoEffect()
    with pytest.raises(NoEffect):
        running("reserve", "charge")("A")

    @once("sales", key="{order}", steps=True, former_groups=["checkout"])
    def renamed(order):
        return [step(name, lambda: effect(name)) for name in ("reserve", "charge")]

    assert renamed("A") == ["reserve", "charge"] and runs == {"reserve": 1, "charge": 2}


def test_steps_outlive_their_call_s_record():
    checkout = running("charge", window=1, hold_for=60)
    checkout("A")
    time.sleep(1.2)
    assert running("charge", "notify", window=1, hold_for=60)("A") == ["charge", "notify"]
    assert runs == {"charge": 1, "notify": 1}


def test_a_name_is_used_again_only_after_its_step_has_failed():
    with pytest.raises(ValueError, match="twice"):
        running("charge", "charge")("A")
    assert runs == {"charge": 1}

    @once("loop", key="{order}", steps=True)
    def insisting(order):
        while True:
            with suppress(NoEffect):
                return step("pay", lambda: effect("pay"))

    faults["pay"] = NoEffect()
    assert insisting("A") == "pay" and runs["pay"] == 2


def test_mistakes_are_refused_before_any_effect():
    async def asynchronous():
        effect("async")

    guard = Guard("g", steps=True)
    for number, mistake in enumerate([
        lambda: step("outer", lambda: step("inner", lambda: effect("inner"))),
        lambda: step("a", asynchronous),
        lambda: step("a", lambda: asynchronous()),
        lambda: step("", lambda: effect("a")),
        lambda: step("a", "what the work returned"),
        lambda: step("a", lambda: effect("a"), on_unknown=True),
        lambda: ThreadPoolExecutor().submit(step, "a", lambda: effect("a")).result(),
    ]):
        with pytest.raises(TypeError), guard.claim(number):
            mistake()
    with pytest.raises(OnceguardError, match="step"), guard.claim("long"):
        step("n" * 129, lambda: effect("a"))
    with pytest.raises(TypeError, match="steps=True"), Guard("plain").claim("A"):
        step("a", lambda: effect("a"))
    with pytest.raises(TypeError, match="each step"):
        Guard("g", steps=True, on_unknown="retry")
    with pytest.raises(LookupError):
        current_step()
    assert not runs


def test_a_result_that_is_not_kept_never_says_that_the_call_is_done():
    def unneeded() -> None:
        effect("charge")

    def checkout(work):
        with Guard("g", steps=True).claim("A"):
            step("charge", work)
            step("notify", lambda: effect("notify"))

    faults["notify"] = NoEffect()
    with pytest.raises(NoEffect):
        checkout(lambda: effect("charge", threading.Lock()))
    with pytest.raises(StepResultNotKept) as error:
        checkout(lambda: effect("charge"))
    assert not isinstance(error.value, AlreadyDone)
    checkout(unneeded)
    assert runs == {"charge": 1, "notify": 2}


def test_steps_on_threads():
    together = threading.Barrier(3)

    def meet(name):
        if not runs[name]:
            together.wait(30)
        return effect(name, current_step().name)

    @once("g", key="{order}", steps=True)
    def checkout(order):
        with ThreadPoolExecutor() as pool:
            futures = [pool.submit(contextvars.copy_context().run, step, name,
                                   lambda name=name: meet(name)) for name in "abc"]
        return [future.result() for future in futures]

    faults["b"] = NoEffect()
    with pytest.raises(NoEffect):
        checkout("A")
    assert checkout("A") == ["a", "b", "c"] and runs == {"a": 1, "b": 2, "c": 1}


def test_steps_in_tasks():
    async def main():
        together = asyncio.Barrier(2)

        async def book(name, order):
            if not runs[name]:
                await together.wait()
            return effect(name, current_step().name)

        async def ask(question):
            return Finding.done("found")

        @once("trips", key="{order}", steps=True)
        async def book_trip(order: str) -> list[str]:
            return await asyncio.gather(
                async_step("flight", lambda: book("flight", order)),
                async_step("hotel", lambda: book("hotel", order), on_unknown=ask))

        faults["hotel"] = TimeoutError()
        with pytest.raises(TimeoutError):
            await book_trip("A")
        # The other step goes on after its call has failed.
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        assert await book_trip("A") == ["flight", "found"]

        with pytest.raises(ValueError, match="twice"):
            async with Guard("g", steps=True).claim("A"):
                await asyncio.gather(*(async_step("a", lambda: effect("a")) for _ in range(2)))
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(main())
    assert runs == {"flight": 1, "hotel": 1, "a": 1}


def test_a_step_that_comes_after_its_call_joins_no_other():
    contexts = []

    @once("shipments", key="{parcel}", steps=True)
    def ship(parcel):
        contexts.append(contextvars.copy_context())

    with Guard("checkout", steps=True).claim("A"):
        for parcel in "12":
            ship(parcel)
            with pytest.raises(TypeError, match="after its call"):
                contexts.pop().run(step, "label", lambda: effect("label"))
        step("label", lambda: effect("label"))
    assert runs == {"label": 1}


def test_only_the_step_in_doubt_is_logged_as_held(caplog):
    checkout = running("reserve", "charge")
    faults["charge"] = NoEffect()
    with pytest.raises(NoEffect):
        checkout("A")
    assert "held" not in caplog.text
    faults["charge"] = TimeoutError()
    with pytest.raises(TimeoutError):
        checkout("A")
    assert caplog.text.count("key held") == 1


def test_a_step_with_a_transaction_of_its_own(tmp_path):
    def connect():
        return sqlite3.connect(tmp_path / "shop.db")

    attempts = AttemptTable(connect, "sqlite")
    attempts.create()
    with closing(connect()) as database:
        database.execute("CREATE TABLE holds (number TEXT)")

    def reserve():
        current_attempt().connection.execute("INSERT INTO holds VALUES ('A')")
        return effect("reserve")

    @once("g", key="{order}", steps=True)
    def checkout(order):
        return step("reserve", reserve, on_unknown=attempts, transaction=True)

    faults["reserve"] = TimeoutError()
    with pytest.raises(TimeoutError):
        checkout("A")
    assert checkout("A") == "reserve" and runs["reserve"] == 2
    with closing(connect()) as database:
        assert database.execute("SELECT count(*) FROM holds").fetchone() == (1,)


@pytest.mark.parametrize("is_async", [False, True])
def test_any_guard_takes_a_callback(is_async):
    questions, answers = [], []

    def ask(question):
        questions.append(question)
        return answers.pop()()

    def charge(order: str) -> Decimal:
        attempts.append(current_attempt())
        raise TimeoutError

    async def charge_async(order: str) -> Decimal:
        return charge(order)

    attempts = []
    guarded = once(Guard("g", on_unknown=ask), key="{order}", labels={"order": "{order}"})(
        charge_async if is_async else charge)

    def call(answer=None):
        answers[:] = [answer]
        return asyncio.run(guarded("A")) if is_async else guarded("A")

    with pytest.raises(TimeoutError):
        call()
    for answer, cause in [(Finding.unknown, type(None)), (lambda: 1 / 0, ZeroDivisionError),
                          (lambda: None, TypeError), (lambda: False, TypeError)]:
        with pytest.raises(OutcomeUnknown) as refusal:
            call(answer)
        assert type(refusal.value.__cause__) is cause
    assert questions == [Question(attempts[0].record_id, attempts[0].id, {"order": "A"}, "A")] * 4
    with pytest.raises(TimeoutError):
        call(Finding.none)
    assert call(lambda: Finding.done(Decimal("1.10"))) == call() == Decimal("1.10")
    assert len(attempts) == 2 and questions[-1].attempt_id == attempts[1].id


def test_a_table_does_not_judge_what_began_under_a_callback(tmp_path):
    attempts = AttemptTable(lambda: sqlite3.connect(tmp_path / "shop.db"), "sqlite")
    attempts.create()
    with pytest.raises(TimeoutError), Guard("g", on_unknown=lambda _: Finding.none()).claim("A"):
        raise TimeoutError
    with pytest.raises(OutcomeUnknown):
        with Guard("g", on_unknown=attempts, transaction=True).claim("A"):
            pytest.fail("ran again")
