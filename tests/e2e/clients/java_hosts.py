"""The engine inside a Spring application with RuoYi's libraries, devtools and virtual threads.

`clients/test.sh java-hosts` runs these. $ONCEGUARD_NEW_JAVA names a `java` of version 21 or later.
"""
import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from client import send
from rig import Redis
from sql_servers import MariadbServer
from waiting import at_once, free_port, in_background, is_listening, wait_for
from workers import INSTALLED, JAVA, lines_of

BUILT = INSTALLED / "tests/java-hosts/target"
PASSWORD = "ruoyi@123"
PAYMENTS = "--shop.payments=true"


class Shop:
    def __init__(self, rig, redis, *arguments, java=JAVA, classes=BUILT / "classes"):
        self.port = free_port()
        self.process = rig.spawn(*java, "-cp", f"{classes}:{BUILT}/dependency/*", "hosts.Shop",
                                 f"--server.port={self.port}",
                                 f"--spring.data.redis.port={redis.port}", *arguments)

    @property
    def log(self):
        return self.process.log_path.read_text()

    def started(self):
        wait_for(lambda: self.process.poll() is not None or is_listening(self.port), "Java", 240)
        assert self.process.poll() is None, self.log
        return self

    def post(self, target):
        return send(self.port, "POST", target, "", {"Authorization": "Bearer ada"})

    def about(self):
        try:
            return send(self.port, "GET", "/about").json()
        except (OSError, ValueError):
            return {}


@pytest.fixture
def redis(rig):
    """As it comes, with no append-only file."""
    return Redis(rig, "--appendonly", "no", "--requirepass", PASSWORD)


def test_the_applications_redis_stops_double_clicks_on_two_hosts(rig, redis):
    shops = [shop.started() for shop in [Shop(rig, redis), Shop(rig, redis)]]
    answers = at_once(40, lambda number: shops[number % 2].post("/submit/1").json()["code"])
    assert Counter(answers) == {200: 1, 500: 39}
    redis.kill()
    assert shops[0].post("/submit/2").outcome == "store_unavailable"
    redis.start()
    wait_for(lambda: shops[0].post("/submit/2").json()["code"] == 200, "Redis to be back")
    assert lines_of(rig.dir / "runs") == ["1", "2"]
    assert "calls are refused" in shops[0].log and PASSWORD not in shops[0].log


def test_a_redis_that_may_forget_stops_the_start_of_payments(rig, redis):
    shop = Shop(rig, redis, PAYMENTS)
    assert shop.process.wait(240) == 1
    for words in ("Payments.pay", "appendonly yes", "redis?may_forget=true", "store: datasource"):
        assert words in shop.log


@pytest.mark.parametrize("pool", ["com.zaxxer.hikari.HikariDataSource",
                                  "com.alibaba.druid.pool.DruidDataSource"])
def test_an_operator_resolves_a_key_in_the_applications_database(rig, redis, pool):
    with MariadbServer() as database:
        database.execute(f"GRANT ALL ON test.* TO ruoyi@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
        shop = Shop(rig, redis, PAYMENTS, "--onceguard.store=datasource",
                    f"--shop.database-port={database.port}",
                    f"--spring.datasource.dynamic.datasource.master.type={pool}").started()
        assert shop.post("/pay/1").json() == shop.post("/pay/1").json()
        assert shop.post("/pay/lost").status == 500
        held = shop.post("/pay/lost")
        assert held.outcome == "outcome_unknown"
        record, store = held.headers["Onceguard-Key"], ("--store", database.url)
        assert record in rig.run("keys", "list", "--label", "order:lost", *store).stdout
        released = rig.run("keys", "release", record, *store)
        assert released.returncode == 0, released.stderr
        assert shop.post("/pay/lost").status == 500
        assert lines_of(rig.dir / "runs") == ["1", "lost", "lost"]


def test_virtual_threads_leave_their_one_carrier_free(rig, redis):
    java = [os.environ["ONCEGUARD_NEW_JAVA"], *JAVA[1:], "--enable-native-access=ALL-UNNAMED",
            "-Djdk.virtualThreadScheduler.parallelism=1",
            "-Djdk.virtualThreadScheduler.maxPoolSize=1"]
    shop = Shop(rig, redis, PAYMENTS, "--onceguard.store=redis?may_forget=true&timeout=60s",
                "--spring.threads.virtual.enabled=true", java=java).started()
    duplicates = in_background(lambda: at_once(100, lambda _: shop.post("/pay/slow").json()["msg"]))
    wait_for(lambda: lines_of(rig.dir / "runs"), "the work to begin")
    assert shop.post("/pay/other").status == 200
    (rig.dir / "go").touch()
    assert len(set(duplicates.result(60))) == 1

    redis.process.send_signal(signal.SIGSTOP)
    stuck = in_background(lambda: shop.post("/submit/1").json()["code"])
    assert all("VirtualThread" in shop.about()["thread"] for _ in range(200))
    assert not stuck.done()
    redis.process.send_signal(signal.SIGCONT)
    assert stuck.result(60) == 200
    assert lines_of(rig.dir / "runs") == ["slow", "other", "1"]


@pytest.mark.parametrize("reloads_onceguard", [False, True])
def test_devtools_restarts_the_application(rig, redis, reloads_onceguard):
    classes = shutil.copytree(BUILT / "classes", rig.dir / "classes")
    if reloads_onceguard:
        (classes / "META-INF").mkdir(exist_ok=True)
        (classes / "META-INF/spring-devtools.properties").write_text(
            "restart.include.onceguard=/onceguard-[^/]+\\\\.jar\n")
    shop = Shop(rig, redis, PAYMENTS, "--onceguard.store=sqlite:records.db", classes=classes,
                java=[*JAVA, "-Dspring.devtools.restart.enabled=true"]).started()
    process = Path(f"/proc/{shop.process.pid}")

    def open_stores():
        return sum(path.resolve().name == "records.db" for path in (process / "fd").iterdir())

    receipt, starts, at_first = shop.post("/pay/0").json(), [shop.about()], open_stores()
    for number in (1, 2, 3):
        wait_for(lambda: shop.log.count("Started Shop") == number, "the start", 240)
        (classes / "changed.txt").write_text("x" * number)
        wait_for(lambda: shop.log.count("Started Shop") > number, "the restart", 240)
        starts.append(shop.about())
        assert shop.post("/pay/0").json() == receipt
        assert shop.post(f"/pay/{number}").status == 200
    assert lines_of(rig.dir / "runs") == ["0", "1", "2", "3"]
    assert len({start["start"] for start in starts}) == 4
    assert len({start["loader"] for start in starts}) == (4 if reloads_onceguard else 1)
    assert open_stores() == at_first
    assert len({line.split()[5] for line in lines_of(process / "maps")
                if "/libonceguard.so" in line}) == 1
