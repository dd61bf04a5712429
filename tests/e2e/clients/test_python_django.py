"""Guarded work in Django's transactions and views."""
import asyncio
import tempfile
from contextlib import suppress
from datetime import timedelta

import django
import pytest
from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, connection, connections, transaction
from django.http import Http404, JsonResponse
from django.test import Client
from django.urls import path

from onceguard import (Guard, InFlight, KeyReused, OutcomeUnknown, ResultNotKept, current_attempt,
                       once, step)
from onceguard.django import DjangoAttemptTable
from waiting import in_background

pytestmark = pytest.mark.usefixtures("either_way")
FOLDER = tempfile.TemporaryDirectory()
settings.configure(
    ROOT_URLCONF=__name__, SECRET_KEY="test", ALLOWED_HOSTS=["*"], USE_TZ=True,
    REST_FRAMEWORK={"UNAUTHENTICATED_USER": None, "DEFAULT_AUTHENTICATION_CLASSES": []},
    DATABASES={name: {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{FOLDER.name}/{name}"}
               for name in ("default", "other")})
django.setup()
urlpatterns, runs = [], []


@pytest.fixture(autouse=True)
def database():
    runs.clear()
    for one in connections.all():
        for statement in ("DROP TABLE IF EXISTS onceguard_attempts", "DROP TABLE IF EXISTS orders",
                          "CREATE TABLE orders (number VARCHAR(20) PRIMARY KEY)"):
            one.cursor().execute(statement)


def add_order(number, using="default"):
    runs.append(number)
    connections[using].cursor().execute("INSERT INTO orders VALUES (%s)", [number])


def orders():
    with connection.cursor() as cursor:
        cursor.execute("SELECT number FROM orders ORDER BY number")
        return [number for number, in cursor.fetchall()]


@once("orders", key="{number}", fingerprint="{cents}")
def place(number: str, cents: int = 1, using: str = "default") -> str:
    add_order(number, using)
    return "placed"


def test_work_is_done_only_once_its_transaction_commits():
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        transaction.on_commit(lambda: 1 / 0)
        assert place("A") == place("A") == "placed"
        with pytest.raises(KeyReused):
            place("A", 2)
        with pytest.raises(InFlight):
            in_background(place, "A").result()
    assert in_background(place, "A").result() == "placed"
    assert runs == orders() == ["A"]


def test_a_rollback_holds_the_key(caplog):
    with suppress(LookupError), transaction.atomic():
        place("whole")
        raise LookupError
    with transaction.atomic():
        place("kept")
        with transaction.atomic():
            place("savepoint")
            transaction.set_rollback(True)
        with pytest.raises(OutcomeUnknown):
            place("savepoint")
    with transaction.atomic(), transaction.atomic("other"):
        place("other", using="other")
        transaction.set_rollback(True, "other")
    with transaction.atomic():
        place("closed")
        connection.close()
    for number in "whole", "savepoint", "other", "closed":
        with pytest.raises(OutcomeUnknown):
            place(number)
    assert place("kept") == "placed" and orders() == ["kept"] and len(runs) == 5
    assert caplog.text.count("(its transaction was rolled back)") == 4


def test_a_savepoint_that_the_work_rolls_back_itself_holds_nothing():
    @once("orders", key="{number}")
    def place_if_new(number):
        with suppress(IntegrityError), transaction.atomic():
            add_order("B")
            add_order("B")
        add_order(number)

    with transaction.atomic():
        place_if_new("A")
    place_if_new("A")
    assert orders() == ["A"] and runs.count("A") == 1


def test_transactions_that_are_managed_by_hand():
    transaction.set_autocommit(False)
    try:
        place("A")
        transaction.commit()
        assert in_background(place, "A").result() == "placed"
        place("B")
        transaction.rollback()
    finally:
        transaction.set_autocommit(True)
    with pytest.raises(OutcomeUnknown):
        place("B")
    assert runs == ["A", "B"] and orders() == ["A"]


@once("views", key="{how}/{status}")
def view(request, how, status):
    orders()
    add_order(f"{how}{len(runs)}") if "write" in how else runs.append(how)
    if "raise" in how:
        raise {403: PermissionDenied, 404: Http404, 500: ValueError}[status]
    response = JsonResponse({"runs": len(runs)}, status=status)
    response.set_cookie("receipt", "a b", max_age=60, httponly=True)
    return response


@pytest.mark.parametrize("is_atomic, how, status, second, run_count", [
    (False, "return", 402, 402, 2), (True, "return", 402, 402, 2), (False, "raise", 404, 404, 2),
    (True, "write-raise", 403, 403, 2), (True, "write-return", 402, 402, 1),
    (False, "write-return", 402, 402, 1), (False, "write-raise", 404, "held", 1),
    (True, "write-return", 201, 201, 1), (True, "raise", 500, "held", 1)])
def test_a_4xx_frees_the_key_unless_it_committed(monkeypatch, is_atomic, how, status, second,
                                                 run_count):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", is_atomic)
    urlpatterns[:] = [path("<how>/<int:status>", view)]
    client = Client(raise_request_exception=False)
    one, two = (client.post(f"/{how}/{status}") for _ in range(2))
    assert one.status_code == status and len(runs) == run_count
    if second == "held":
        assert two.exc_info[0] is OutcomeUnknown
    elif run_count == 1:
        assert (type(two), two.serialize()) == (JsonResponse, one.serialize())
        assert (list(one.cookies), list(two.cookies)) == (["receipt"], [])
    else:
        assert two.status_code == second


def test_an_async_view_that_wrote_before_its_4xx_is_held():
    @once("views", key="{number}")
    async def missing(number):
        await sync_to_async(add_order)(number)
        raise Http404

    for error in Http404, OutcomeUnknown:
        with pytest.raises(error):
            asyncio.run(missing("A"))
    assert runs == orders() == ["A"]


def test_rest_framework():
    from rest_framework.decorators import api_view
    from rest_framework.exceptions import ValidationError
    from rest_framework.response import Response

    @api_view(["POST"])
    @once("views", key="{request.data[order]}")
    def pay(request):
        runs.append(request.data["cents"])
        if request.data["cents"] < 0:
            raise ValidationError("cents")
        return Response({"runs": len(runs)}, 201, headers={"Location": "/7"})

    urlpatterns[:] = [path("pay", pay)]
    bad, one, two = (Client().post("/pay", {"order": "A", "cents": cents}, "application/json")
                     for cents in (-1, 5, 5))
    assert (bad.status_code, two.status_code, two["Location"]) == (400, 201, "/7")
    assert (two.content, two["Content-Type"]) == (one.content, one["Content-Type"])
    assert runs == [-1, 5]


def test_the_table_settles_a_rollback_and_a_lost_ending():
    attempts = DjangoAttemptTable()

    @once(Guard("orders", on_unknown=attempts), key="{number}")
    def place(number: str) -> str:
        add_order(number)
        return "placed"

    @once(Guard("orders", on_unknown=attempts), key="{number}")
    def misplace(number: str, using: str) -> str:
        add_order(number, using)
        raise TimeoutError

    attempts.create()
    with transaction.atomic():
        place("A")
        transaction.set_rollback(True)
    with pytest.raises(TimeoutError):
        misplace("A", "default")
    with pytest.raises(TypeError, match="table"):
        misplace("A", "other")
    assert place("A") == place("A") == "placed"
    assert orders() == ["A"] and len(runs) == 4

    with Guard("orders", on_unknown=attempts).claim("B"):
        add_order("B")
        current_attempt().hold()
    with pytest.raises(ResultNotKept):
        place("B")
    attempts.purge(timedelta(days=1))
    assert orders() == ["A", "B"] and len(runs) == 5


@pytest.mark.parametrize("has_table", [False, True])
def test_steps_in_a_transaction_that_rolls_back(has_table):
    attempts = DjangoAttemptTable()
    attempts.create()

    @once("checkout", key="{number}", steps=True)
    def checkout(number: str) -> str:
        rule = attempts if has_table else "hold"
        step("order", lambda: add_order(number), on_unknown=rule)
        step("invoice", lambda: add_order(f"{number}-invoice"), on_unknown=rule)
        return "placed"

    with transaction.atomic():
        assert checkout("A") == checkout("A") == "placed"
        transaction.set_rollback(True)
    if has_table:
        assert checkout("A") == checkout("A") == "placed"
        assert orders() == ["A", "A-invoice"] and len(runs) == 4
    else:
        with pytest.raises(OutcomeUnknown):
            checkout("A")
        assert orders() == [] and len(runs) == 2


@pytest.mark.parametrize("has_table", [False, True])
def test_a_loop_repeats_a_step_whose_transaction_rolled_back(has_table):
    attempts = DjangoAttemptTable()
    attempts.create()

    @once("checkout", key="{number}", steps=True)
    def checkout(number: str) -> str:
        for has_conflict in True, False:
            with transaction.atomic():
                step("order", lambda: add_order(number),
                     on_unknown=attempts if has_table else "hold")
                transaction.set_rollback(has_conflict)
        with pytest.raises(ValueError, match="twice"):
            step("order", lambda: add_order(number))
        return "placed"

    if has_table:
        assert checkout("A") == "placed" and orders() == ["A"] and len(runs) == 2
    else:
        with pytest.raises(OutcomeUnknown):
            checkout("A")
        assert orders() == [] and len(runs) == 1


def test_a_4xx_after_a_finished_step_is_not_replayed():
    statuses = iter([402, 201])

    @once("checkout", key="{number}", steps=True)
    def checkout(number: str) -> JsonResponse:
        step("order", lambda: add_order(number))
        return JsonResponse({}, status=next(statuses))

    assert [checkout("A").status_code for _ in range(3)] == [402, 201, 201]
    assert runs == ["A"]
