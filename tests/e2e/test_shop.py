"""The shop takes each order and each payment once, on each of its databases."""
import random
import re
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from client import Wire
from rig import BUILD, ROOT
from shop_rig import ASK_TOKEN, SERVERS, Shop, new_database, persistently
from waiting import at_once, wait_for

THREADS = 200
STOCK = 10_000

on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True, scope="module")


@pytest.fixture(scope="module", params=SERVERS)
def server(request):
    with SERVERS[request.param]() as started:
        yield started


@pytest.fixture
def open_shop(server, rig):
    """Starts shops that share one new database."""
    database = new_database(server)
    return lambda *flags: Shop(rig, database, *flags)


def together(threads, action):
    start = threading.Barrier(threads)

    def run(number):
        start.wait()
        return action(number)

    return at_once(threads, run)


def send_one_order_in_a_storm(shop):
    """Returns how often each outcome was seen."""
    batches = together(
        THREADS, lambda _: [persistently(lambda: shop.order("the-order")) for _ in range(10)])
    answers = [answer for batch in batches for answer in batch]
    orders = shop.get("/orders")
    assert orders["count"] == 1
    assert shop.stock("tea") == STOCK - 1
    assert all((answer.status, answer.json()) == (201, orders["orders"][0]) for answer in answers)
    return Counter(answer.outcome for answer in answers)


def test_a_storm_of_one_order_leaves_one_order(open_shop, rig):
    outcomes = send_one_order_in_a_storm(open_shop("--store", rig.redis.url))
    assert outcomes == {"executed": 1, "replayed": THREADS * 10 - 1}


def test_the_database_holds_alone_while_redis_is_stopped(open_shop, rig):
    shop = open_shop("--store", rig.redis.url, "--on-store-down", "allow")
    wait_for(lambda: shop.order("probe", sku="nothing").outcome == "executed", "Redis")
    rig.redis.kill()
    assert send_one_order_in_a_storm(shop) == {"unprotected": THREADS * 10}


def order_while_the_shop_is_killed(shop, kills, seed):
    """Each thread sends the shared order ten times, and among those an order of its own."""
    dice = random.Random(seed)
    turns = [dice.randrange(10) for _ in range(THREADS)]
    # The first kill meets the first order. Clients pause near the end, so that no kill is idle.
    moments = [0, *sorted(dice.sample(range(THREADS * 8), kills - 1))]
    shared, progress, kills_done = [], threading.Condition(), threading.Event()

    def client(number):
        for turn in range(10):
            if turn == 9:
                kills_done.wait()
            if turn == turns[number]:
                own = persistently(lambda: shop.order(f"own-{number}", sku="mug"))
            answer = persistently(lambda: shop.order("the-order"))
            with progress:
                shared.append(answer)
                progress.notify()
        return own

    with ThreadPoolExecutor(THREADS) as pool:
        clients = [pool.submit(client, number) for number in range(THREADS)]
        try:
            for moment in moments:
                with progress:
                    assert progress.wait_for(lambda: len(shared) >= moment, 240)
                shop.crash_and_restart()
        finally:
            kills_done.set()
        own = [client.result() for client in clients]

    assert {answer.status for answer in shared + own} == {201}
    assert len({answer.json()["id"] for answer in shared}) == 1
    assert len({answer.json()["id"] for answer in own}) == THREADS
    assert shop.get("/orders")["count"] == 1 + THREADS
    assert (shop.stock("tea"), shop.stock("mug")) == (STOCK - 1, STOCK - THREADS)


def test_kills_that_wipe_the_entry_guard_repeat_no_order(open_shop):
    order_while_the_shop_is_killed(open_shop("--store", "memory"), kills=6, seed=1)


@on_sqlite
def test_kills_that_leave_claims_behind_block_no_order(open_shop, rig):
    order_while_the_shop_is_killed(open_shop("--store", rig.redis.url), kills=3, seed=2)


def test_a_payment_callback_credits_once_even_after_the_window(open_shop):
    shop = open_shop("--window", "1s")
    order = shop.order("a", sku="mug").json()["id"]
    answers = together(20, lambda _: persistently(lambda: shop.pay("p1", order)))
    assert {(answer.status, answer.json()["state"]) for answer in answers} == {(200, "paid")}

    def reaches_the_database():
        answer = shop.pay("p1", order)
        assert answer.status == 200
        return answer.outcome == "executed"

    wait_for(reaches_the_database, "the window to end")
    assert shop.pay("p2", order).json()["code"] == "already_paid"
    assert shop.pay("p1", shop.order("b").json()["id"]).status == 422
    assert shop.get("/customers/ada") == {"points": 12}


def test_racing_payments_credit_each_order_once(open_shop):
    shop = open_shop("--no-entry-guards")
    orders = [shop.order(sku="mug").json()["id"] for _ in range(4)]
    # Each order has two rival payments, each sent five times.
    answers = together(
        40, lambda n: persistently(lambda: shop.pay(f"p{n % 8}", orders[n % 4])))
    assert Counter(answer.status for answer in answers) == {200: 20, 409: 20}
    assert shop.get("/customers/ada") == {"points": 4 * 12}


def test_two_shops_never_sell_more_than_the_stock(open_shop):
    shops = [open_shop(), open_shop()]
    answers = together(40, lambda n: persistently(
        lambda: shops[n % 2].order(f"k{n}", customer=f"c{n}", sku="teapot", quantity=2)))
    assert Counter(answer.json().get("code") for answer in answers) == {None: 2, "out_of_stock": 38}
    assert shops[0].stock("teapot") == 1
    assert shops[1].get("/orders")["count"] == 2


def test_an_order_moves_only_forwards(open_shop):
    shop = open_shop()
    order = shop.order().json()["id"]

    def fire(event, order=order):
        answer = shop.post(f"/orders/{order}/{event}")
        return answer.json()["state"] if answer.status == 200 else answer.json()["code"]

    assert fire("ship") == "wrong_state"
    assert shop.pay("p1", order).json()["state"] == "paid"
    assert [fire(event) for event in ["confirm", "ship", "ship", "confirm", "ship", "confirm"]] == [
        "wrong_state", "shipped", "shipped", "confirmed", "confirmed", "confirmed"]
    assert fire("ship", order + 1) == "no_such_order"


def test_keys_belong_to_one_customer_and_one_cart(open_shop):
    shop = open_shop("--no-entry-guards")
    first = shop.order("k").json()
    assert shop.order('"k"').json() == first
    assert shop.order("k", quantity=2).json()["code"] == "key_reused"
    for customer in ["Ada", "ada ", "订单'🙂", "я" * 40, "🙂" * 64]:
        assert shop.order("k", customer=customer).json()["customer"] == customer
        assert shop.get(f"/customers/{quote(customer)}") == {"points": 0}
    assert shop.get("/orders")["count"] == 6


@pytest.mark.parametrize("server", ["postgres", "mysql"], indirect=True, scope="module")
def test_an_order_refused_during_a_database_outage_can_be_retried(open_shop, server):
    shop = open_shop()
    server.stop()
    refused = shop.order("k")
    server.start()
    assert (refused.status, refused.json()["code"]) == (503, "database_unavailable")
    assert shop.order("k").status == 201
    assert shop.get("/orders")["count"] == 1


@pytest.mark.parametrize("server", ["mysql"], indirect=True, scope="module")
def test_a_mysql_password_may_hold_any_character(server, rig):
    database = new_database(server)
    server.execute("CREATE USER ada IDENTIFIED BY 'p@s:s/%41'; GRANT ALL ON *.* TO ada")
    for password in ["p%40s%3as%2F%2541", "p@s:s/%2541"]:
        url = database.replace("mysql://root", f"MariaDB://ada:{password}")
        assert Shop(rig, url).order().status == 201


def test_an_attempt_is_reported_with_its_answer_or_fenced_off(open_shop):
    shop = open_shop("--no-entry-guards", "--ask-token", ASK_TOKEN)
    writes = {"orders": {"customer": "订单", "sku": "mug", "quantity": 1},
              "payments": {"payment_id": "p1", "order_id": 1}}
    for name, body in writes.items():
        first = shop.post(f"/{name}", body, {"Onceguard-Attempt-Id": name})
        # A second delivery of one attempt must not free the key, as a 4xx or a 503 would.
        assert shop.post(f"/{name}", body, {"Onceguard-Attempt-Id": name}).status == 504
        assert shop.ask(name).json() == {"effect": "done", "answer": {
            "status": first.status, "headers": {"Content-Type": "application/json"},
            "body": first.body.decode()}}

    unpaid = shop.order().json()["id"]
    writes["payments"] = {"payment_id": "p2", "order_id": unpaid}
    assert shop.ask("late").json() == {"effect": "none"}
    for name, body in writes.items():
        late = shop.post(f"/{name}", body, {"Onceguard-Attempt-Id": "late"})
        assert (late.status, late.json()["code"]) == (504, "fenced_off")
    assert [order["state"] for order in shop.get("/orders")["orders"]] == ["created", "paid"]
    assert shop.stock("mug") == STOCK - 1


@on_sqlite
def test_only_the_gateway_may_ask(open_shop):
    assert open_shop().ask("a", token="").status == 404
    shop = open_shop("--ask-token", ASK_TOKEN)
    for token in [None, ASK_TOKEN[:-1], ASK_TOKEN[:-1] + "x", ASK_TOKEN + "x"]:
        assert shop.ask("a", token).status == 403
    assert [shop.ask(bad).status for bad in [None, "", "A'"]] == [400] * 3
    cart = {"customer": "ada", "sku": "tea", "quantity": 1}
    assert shop.post("/orders", cart, {"Onceguard-Attempt-Id": "A'"}).status == 400
    assert shop.post("/orders", cart, {"Onceguard-Attempt-Id": "a"}).status == 201
    assert shop.get("/orders")["count"] == 1


@on_sqlite
def test_a_double_click_without_a_key_is_refused(open_shop):
    shop = open_shop("--window", "10m")
    assert [shop.order().status, shop.order().status, shop.order(quantity=2).status] == [
        201, 409, 201]
    assert shop.stock("tea") == STOCK - 3


@on_sqlite
def test_a_form_token_buys_once(open_shop):
    shop = open_shop()
    cart = {"customer": "ada", "sku": "tea", "quantity": 1}
    token = {"Submit-Token": shop.post("/.onceguard/tokens").json()["token"]}
    sends = [{}, {"Submit-Token": "made-up"}, token, token]
    assert [shop.post("/checkout", cart, headers).outcome for headers in sends] == [
        "key_missing", "token_invalid", "executed", "duplicate"]
    assert open_shop("--no-entry-guards").post("/checkout", cart, token).json()["id"] == 1
    assert shop.get("/orders")["count"] == 1


@on_sqlite
def test_a_post_needs_no_content_length(open_shop):
    with Wire(open_shop().port) as wire:
        wire.send(b"POST /.onceguard/tokens HTTP/1.1\r\nHost: shop\r\n\r\n")
        assert wire.read_answer().status == 201


@on_sqlite
def test_bad_input_is_named_and_changes_nothing(open_shop):
    shop = open_shop("--no-entry-guards")
    for field, value in [("quantity", -1), ("quantity", "1"), ("quantity", 1.5), ("sku", None),
                         ("customer", ""), ("customer", "a\0b"), ("customer", "a" * 65),
                         ("customer", "я" * 65), ("customer", "  "), ("customer", "a\u2028b"),
                         ("customer", "\u00a0\u3000\u200b")]:
        answer = shop.order(**{field: value})
        assert answer.status == 400 and answer.json()["detail"].startswith(field)
    assert shop.post("/orders", b"{").status == 400
    assert shop.order('""').json()["code"] == "key_invalid"
    assert shop.order(sku="TEA").json()["code"] == "no_such_product"
    assert shop.get("/orders")["count"] == 0


@pytest.mark.parametrize("flag, value", [
    ("--database", "shop.db"), ("--database", "sqlite:"),
    ("--database", "postgres://ada:secret%zz@127.0.0.1/shop"),
    ("--database", "mysql://ada:secret%zz@127.0.0.1/shop"), ("--database", "mysql://ada:secret@"),
    ("--listen", "nowhere"), ("--window", "soon"), ("--on-store-down", "maybe")])
def test_a_bad_flag_is_named(flag, value, tmp_path):
    done = subprocess.run([BUILD / "shop", flag, value], cwd=tmp_path, capture_output=True,
                          text=True, timeout=60)
    assert done.returncode in (1, 2)
    assert flag in done.stderr and "secret" not in done.stderr


def test_the_demo_recovers_an_order_whose_answer_was_lost(rig):
    demo = rig.spawn(ROOT / "tools/demo.sh", BUILD, "--listen=127.0.0.1:0", "--debounce", "60s",
                     "--store", "sqlite:demo.db")
    wait_for(lambda: "Ctrl-C" in demo.log_path.read_text() or demo.poll() is not None, "the demo",
             90)
    output = demo.log_path.read_text()
    # On a slow machine the gateway dies before it has passed the order on.
    story = r'no answer\n +retry +201 (replayed|executed) +{"id":3,.*makes 3 orders'
    assert re.search(story, output, re.S), output
    assert (rig.dir / "demo.db").exists()
