"""Results replay as they were or not at all, and keys stand for values. Some tests are golden."""
import enum
import random
import subprocess
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic
import pytest

import onceguard.testing
from onceguard import AlreadyDone, Codec, Guard, KeyReused, OutcomeUnknown, ResultNotKept, once


@pytest.fixture(autouse=True)
def claims_service():
    with onceguard.testing.serve() as client:
        yield client


class State(enum.Enum):
    PAID = "paid"


class Currency(str, enum.Enum):
    EUR = "eur"


class Line(NamedTuple):
    sku: str
    price: Decimal


@dataclass(frozen=True)
class Paid:
    order: Any


@dataclass(frozen=True)
class Refunded:
    order: Any


@dataclass(frozen=True)
class Declined(Paid):
    reason: Any = "no funds"


@dataclass
class Card:
    number: str = field(repr=False)


class Refund(pydantic.BaseModel):
    cents: int = pydantic.Field(0, serialization_alias="amountCents")
    note: Any = None


class Doubled(pydantic.BaseModel):
    cents: int

    @getattr(pydantic, "field_validator", pydantic.validator)("cents")
    def double(cls, cents):
        return cents * 2


class Buyer(pydantic.BaseModel):
    id: UUID
    kind: Literal["buyer"] = "buyer"


class Text(str):
    pass


class Opaque:
    def __init__(self, secret=0):
        self.secret = secret


NOON = datetime(2024, 5, 1, 12, tzinfo=timezone.utc)
PARIS = ZoneInfo("Europe/Paris")
SCALARS = [
    None, True, 0, 1, -7, 2**70, 1.0, -0.0, 0.1, float("inf"), "", "1", "茶", "paid", "$onceguard",
    "2024-05-01", b"", b"\xff", Decimal("1.10"), Decimal("1E+3"), UUID(int=7), State.PAID,
    Currency.EUR, NOON, NOON.replace(tzinfo=None), date(2024, 5, 1), time(12, 30),
    datetime(2024, 10, 27, 2, 30, tzinfo=PARIS, fold=1), timedelta(1, 2, 3), PurePosixPath("/a")]
UNKEPT = [Text("x"), Opaque(), "\ud800", defaultdict(list)]
KINDS = [Any, str, int, float, Decimal, bytes, dict, list, datetime, Paid, Paid | Refunded,
         Paid | Declined | None, dict[str, Any], list[Paid], set[str], tuple[int, ...], Line,
         Refund, Buyer | Doubled, str | Decimal | date]


def generate(dice, leaves, depth=3):
    def part():
        return generate(dice, leaves, depth - 1)

    def parts():
        return [part() for _ in range(dice.randrange(3))]

    def keys():
        return dice.sample(SCALARS, dice.randrange(3))

    if depth == 0 or dice.random() < 0.2:
        return dice.choice(leaves)
    return dice.choice([
        parts, lambda: tuple(parts()), lambda: deque(parts()), lambda: set(keys()),
        lambda: frozenset(keys()), lambda: {key: part() for key in keys()},
        lambda: {"a": part(), "b": part()}, lambda: OrderedDict(a=part()), lambda: Counter("aab"),
        lambda: Paid(part()), lambda: Refunded(part()), lambda: Declined(part(), part()),
        lambda: Line(part(), part()), lambda: Refund(cents=500, note=part()),
        lambda: Doubled(cents=2), lambda: Buyer(id=UUID(int=1))])()


def picture(value):
    """Shows every type and value, by other means than the package's own comparison."""
    if isinstance(value, (set, frozenset)):
        return type(value), sorted(map(repr, value))
    if isinstance(value, dict):
        return type(value), [(picture(key), picture(item)) for key, item in value.items()]
    if isinstance(value, (list, tuple, deque)):
        return type(value), list(map(picture, value))
    if isinstance(value, (Paid, Refunded, pydantic.BaseModel)):
        return type(value), picture(dict(sorted(vars(value).items())))
    return type(value), repr(value)


def guarded(kind, value, runs, terms="g", **options):
    def work(a=None, b=None):
        runs.append(a)
        return value

    work.__annotations__ = {"return": kind}
    return once(terms, **{"key": "{a}"} | options)(work)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("leaves", [SCALARS, SCALARS + UNKEPT], ids=["known", "any"])
def test_a_generated_value_replays_equal_or_not_at_all(leaves):
    dice, runs, unkept = random.Random(22), [], []
    for number in range(600):
        value, kind = generate(dice, leaves), dice.choice(KINDS)
        work = guarded(dice.choice([kind, type(value)]), value, runs)
        assert work(number) is value
        try:
            assert picture(work(number)) == picture(value), (number, kind)
        except ResultNotKept:
            unkept.append(value)
    assert runs == list(range(600))
    assert len(unkept) in (range(1) if leaves is SCALARS else range(1, 200)), unkept


def test_the_log_names_the_field_that_is_not_kept(caplog):
    work = guarded(Paid, Paid({"card": Opaque("4111")}), [])
    work("a")
    with pytest.raises(ResultNotKept):
        work("a")
    assert "result.order.card is a Opaque" in caplog.text and "4111" not in caplog.text


def test_a_block_and_a_local_class_replay_with_their_types():
    @dataclass
    class Local:
        extra: Any

    runs, guard = [], Guard("blocks")
    work = guarded(Local, Local((1, Decimal("2.50"))), runs)
    assert picture(work("a").extra) == picture(work("a").extra) and runs == ["a"]
    with guard.claim("a") as attempt:
        attempt.result = Declined(NOON)
    with pytest.raises(AlreadyDone) as done, guard.claim("a"):
        pytest.fail("ran")
    assert done.value.result == Declined(NOON)


def test_a_user_s_codec_is_checked_too():
    class Secrets(Codec):
        def encode(self, value):
            return value.secret

        def decode(self, value, kind):
            return kind(int(value))

    whole, rounded = (guarded(Opaque, Opaque(secret), [], Guard("g", codec=Secrets()))
                      for secret in (1, 1.5))
    assert [whole("a").secret, whole("a").secret, rounded("b").secret] == [1, 1, 1.5]
    with pytest.raises(ResultNotKept):
        rounded("b")


def post(client, path, **body):
    return client._session()._transport.post(path, body, 30).body


def store(client, key, result, step="complete", **claim):
    """Writes a record through the claims API, as release 0.1 or another language would."""
    grant = post(client, "", group="g", key=key, on_unknown="hold", **claim)
    post(client, f"/{grant['id']}/{step}", owner=grant["owner"], result=result)


RESULTS_OF_0_1 = [
    (str, "paid", "paid"), (Any, {"a": [1, None]}, {"a": [1, None]}), (type(None), None, None),
    (Decimal, Decimal("1.10"), "1.10"), (bytes, b"\xff", "/w=="), (State, State.PAID, "paid"),
    (datetime | None, NOON, "2024-05-01T12:00:00+00:00"), (int | str, "7", "7"),
    (date | datetime, date(2024, 5, 1), "2024-05-01"),
    (list[Line], [Line("tea", Decimal("1.10"))], [["tea", "1.10"]]),
    (dict[int, set[str]], {1: {"a", "b"}}, {"1": ["a", "b"]}),
    (Paid | Declined, Paid("o"), {"order": "o"}),
    (Paid | Declined, Declined("o"), {"order": "o", "reason": "no funds"}),
    (Buyer, Buyer(id=UUID(int=7)), {"id": "00000000-0000-0000-0000-000000000007", "kind": "buyer"}),
]
RESULTS_OF_0_2 = [
    (Any, (1, Decimal("1.10"), b"\xff", {State.PAID}), {"$onceguard": {"version": 1, "typed": [
        "tuple", 1, ["Decimal", "1.10"], ["bytes", "/w=="],
        ["set", ["enum", "test_python_values:State", "paid"]]]}}),
    (Paid, Declined(NOON.astimezone(PARIS)), {
        "order": "2024-05-01T14:00:00+02:00", "reason": "no funds",
        "$onceguard": {"version": 1, "typed": ["record", "test_python_values:Declined", {
            "order": ["datetime", "2024-05-01T14:00:00+02:00", 0, "Europe/Paris"],
            "reason": "no funds"}]}}),
    (Doubled, Doubled(cents=2), {"cents": 4, "$onceguard": {"version": 1, "typed": [
        "model", "test_python_values:Doubled", {"cents": 4}, ["cents"]]}}),
    (Any, {1: timedelta(1)}, {"$onceguard": {"version": 1, "typed": [
        "dict", [1, ["timedelta", 1, 0, 0]]]}}),
]


def test_stored_results_replay_and_are_written_the_same_way(claims_service):
    for number, (kind, value, stored) in enumerate(RESULTS_OF_0_1 + RESULTS_OF_0_2):
        work = guarded(kind, value, runs := [])
        store(claims_service, f"old-{number}", stored)
        assert picture(work(f"old-{number}")) == picture(value) and runs == []
        work(f"new-{number}")
        assert post(claims_service, "", group="g", key=f"new-{number}")["result"] == stored


def test_a_stored_result_that_lost_its_meaning_stops_the_retry(claims_service):
    for number, (kind, stored) in enumerate([
        (Paid | Refunded, {"order": "o"}), (Paid, {"order": "o", "reason": "no funds"}),
        (Refund, {"amountCents": 500, "note": None}), (Doubled, {"cents": 4}),
        ("OnlyForTheTypeChecker", {"order": "o"}), (Any, {"$onceguard": {"version": 2}}),
        (Any, {"$onceguard": {"version": 1, "typed": ["record", "gone:Paid", {}]}}),
        (Any, {"$onceguard": {"version": 1, "typed": ["record", "builtins:dict", {}]}}),
    ]):
        store(claims_service, str(number), stored)
        with pytest.raises(ResultNotKept):
            guarded(kind, None, runs := [])(number)
        assert runs == []


TEXTS_OF_0_1 = [
    ("{a}", "A-1", "A-1"), ("{a}/{b}", 7, "7/x/y"), ("{b}/{a}", 7, "x/y/7"), ("{a}", True, "True"),
    ("{a}", UUID(int=7), "00000000-0000-0000-0000-000000000007"), ("{a}", b"x", "b'x'"),
    ("{a}", date(2024, 5, 1), "2024-05-01"), ("{a:%Y-%m}", NOON, "2024-05"),
    ("{a}", NOON.astimezone(PARIS), "2024-05-01 14:00:00+02:00"), ("{a}", 10.0, "10.0"),
    ("{a}", Decimal("10.50"), "10.50"), ("{a:.2f}", 2.5, "2.50"), ("{a!r}", "x", "'x'"),
    ("{a}", State.PAID, "State.PAID"), ("{a}", Currency.EUR, "Currency.EUR"),
    ("{a}", {"shop": 1, "month": 2}, "{'shop': 1, 'month': 2}"), ("{a}", {8, 10}, "{8, 10}"),
    ("{a}", [1, ("a",)], "[1, ('a',)]"), ("{a}", Paid("o"), "Paid(order='o')"),
    ("{a}", Line("tea", Decimal("1.10")), "Line(sku='tea', price=Decimal('1.10'))"),
    ("{a}", Refund(cents=5), "cents=5 note=None"), ("{a}", PurePosixPath("/a"), "/a"),
    ("{a.order}", Paid("o"), "o"), (lambda a, b: a, Currency.EUR, "Currency.EUR"),
]


@pytest.mark.parametrize("source, value, text", TEXTS_OF_0_1)
def test_keys_and_fingerprints_of_0_1_stop_their_retries(claims_service, source, value, text):
    runs = []
    store(claims_service, text, "first")
    store(claims_service, "same", "first", fingerprint=text)
    store(claims_service, "other", "first", fingerprint="another")
    assert guarded(str, "second", runs, key=source)(value, "x/y") == "first"
    same, other = (guarded(str, "second", runs, key=lambda a, b, key=key: key, fingerprint=source)
                   for key in ("same", "other"))
    assert same(value, "x/y") == "first"
    with pytest.raises(KeyReused):
        other(value, "x/y")
    assert runs == []


def test_a_key_that_is_spelled_anew_is_safe_beside_0_1(claims_service):
    work = guarded(str, "new", runs := [])
    store(claims_service, "1.50", None, "abandon")
    with pytest.raises(OutcomeUnknown):
        work(Decimal("1.50"))
    assert work(Decimal("2.50")) == "new" and len(runs) == 1
    for text in "2.50", "2.5":
        assert post(claims_service, "", group="g", key=text)["result"] == "new"


EQUAL_VALUES = [
    [{"a": 1, "b": {2, 10}}, {"b": frozenset([10, 2]), "a": 1.0}, OrderedDict(b={10, 2}, a=1)],
    [Decimal("100"), Decimal("1E+2"), Decimal("100.00"), 100.0, 100], [Decimal("100.01")],
    [NOON, NOON.astimezone(PARIS)], [NOON.replace(tzinfo=None)], [Currency.EUR, "eur"],
    [0.0, -0.0], [Paid(Decimal("1.0")), Paid(1)], [Refunded(1)], [Paid("1")], [["a", "b"]],
    [["a, b"]], [["a', 'b"]], [("a", "b")], [Refund(cents=1)], [Refund(cents=2)],
    [Decimal("1E+999999"), Decimal("10E+999998")],
]


def test_equal_values_share_a_key_and_a_fingerprint_and_no_others_do():
    runs = []
    by_key = guarded(str, "ran", runs)
    by_fingerprint = guarded(str, "ran", [], key="f{b}", fingerprint="{a}")
    for number, values in enumerate(EQUAL_VALUES):
        for value in values:
            assert by_key(value) == by_fingerprint(value, number) == "ran"
        for other in range(number):
            with pytest.raises(KeyReused):
                by_fingerprint(values[0], other)
    assert runs == [values[0] for values in EQUAL_VALUES]


def test_a_set_is_one_key_in_every_process(service):
    script = ("from onceguard import once\n"
              "once('g', key='{users}')(lambda users: print('ran'))({'ann', 'bob', 'cy', 'di'})")
    outputs = [subprocess.check_output([sys.executable, "-c", script], text=True,
                                       env=service.environment | {"PYTHONHASHSEED": seed})
               for seed in "123"]
    assert outputs == ["ran\n", "", ""]


def test_a_value_with_no_text_of_its_own_fails_before_any_work():
    class Named:
        def __str__(self):
            return "ada"

    runs = []
    for value in Opaque(), Paid(Opaque()), [Opaque()], Named(), float("nan"), iter([]), len:
        for options in {}, {"key": "{b}", "fingerprint": lambda a, b: a}:
            with pytest.raises(TypeError):
                guarded(str, "ran", runs, **options)(value, "k")
    for template, value in ("{a!r}", Opaque()), ("{a!s}", [Opaque()]), ("{a}", Card("4111")):
        with pytest.raises(TypeError):
            guarded(str, "ran", runs, key=template)(value)
    assert runs == []
    assert guarded(str, "ran", runs, key="{a!s}")(Named()) == "ran"
    by_card = guarded(str, "ran", runs, key="{b}", fingerprint="{a}")
    by_card(Card("4111"), "k")
    with pytest.raises(KeyReused):
        by_card(Card("5500"), "k")


@pytest.mark.parametrize("options, first, second", [
    ({"key": "{a}/{b}"}, ("x/y", "z"), ("x", "y/z")),
    ({"key": "{a}{b}"}, (1, 23), (12, 3)),
    ({"key": "{a}::{b}", "fingerprint": lambda a, b: 100}, ("x:", "y"), ("x", ":y")),
    ({"key": lambda a, b: "k", "fingerprint": "{a}{b}"}, (1, 23), (12, 3))])
def test_values_that_fill_a_template_alike_do_not_get_each_other_s_result(options, first, second):
    work = guarded(str, "first's", runs := [], **options)
    assert work(*first) == work(*first) == "first's"
    with pytest.raises(KeyReused):
        work(*second)
    assert len(runs) == 1
