"""The example programs, each on several processes, with the packages as they are installed."""
import json
import re
import subprocess
import sys
import zipfile
from collections import Counter

from client import send
from rig import ROOT, Redis
from sql_servers import PostgresServer
from waiting import at_once, free_port, is_listening, wait_for
from workers import INSTALLED, JAVA, TOKEN, Service, lines_of

PYTHON_EXAMPLES = {"PYTHONPATH": str(INSTALLED / "examples/python")}


def wait_for_server(process, port):
    wait_for(lambda: process.poll() is not None or is_listening(port), "the example", 120)
    assert process.poll() is None, process.log_path.read_text()


def post(port, target, body, headers=None):
    return send(port, "POST", target, json.dumps(body),
                {"Content-Type": "application/json"} | (headers or {}))


def test_the_spring_application_in_the_process_and_on_the_service(rig):
    ports = [free_port(), free_port()]

    def submit(number, body, user="ada", language="zh-CN"):
        headers = {"Authorization": f"Bearer {user}", "Accept-Language": language}
        return post(ports[number % 2], "/order/submit", body, headers).json()

    def health():
        return [send(port, "GET", "/actuator/health").json()["status"] for port in ports]

    with PostgresServer() as database:
        database.execute((INSTALLED / "examples/spring/schema.sql").read_text())
        service = Service(rig, database.url)
        on_service = ["--onceguard.store=", f"--onceguard.url={service.url}",
                      f"--onceguard.token={TOKEN}", "--onceguard.timeout=30s"]
        instances = [rig.spawn(
            *JAVA, "-jar", INSTALLED / "examples/spring/target/orders.jar", f"--server.port={port}",
            f"--spring.datasource.url=jdbc:postgresql://127.0.0.1:{database.port}/postgres",
            "--orders.report-cron=* * * * * *", *way)
            for port, way in zip(ports, [on_service, ["--onceguard.store=datasource?timeout=30s"]])]
        for instance, port in zip(instances, ports):
            wait_for_server(instance, port)

        tea = {"sku": "tea", "quantity": 1}
        answers = at_once(60, lambda number: submit(number, tea | {"clickedAt": number}))
        assert Counter(answer["code"] for answer in answers) == {200: 1, 500: 59}
        assert {"code": 500, "msg": "订单提交中，请勿重复点击", "data": None} in answers
        assert submit(0, tea, language="en")["msg"] == "Your order is being placed."
        assert submit(1, tea, user="bob")["code"] == submit(1, tea | {"quantity": 2})["code"] == 200
        # A failed R and an exception each free the key.
        for body, text in (tea | {"quantity": 0}, "数量"), (tea | {"sku": None}, "系统异常"):
            assert all(text in submit(number, body)["msg"] for number in range(2))
        assert database.execute("SELECT count(*) FROM orders") == "3"

        payment = {"no": "P-1", "cents": 100}
        receipts = at_once(40, lambda number: post(ports[number % 2], "/order/pay", payment).json())
        assert receipts == [receipts[0]] * 40 and receipts[0]["code"] == 200
        reused = post(ports[0], "/order/pay", payment | {"cents": 1})
        assert (reused.status, reused.json()["code"]) == (200, 500)
        assert database.execute("SELECT count(*) FROM payments") == "1"

        def reports():
            return int(database.execute("SELECT count(*) FROM reports"))

        def scheduled(port):
            answer = send(port, "GET", "/actuator/metrics/onceguard.claims?tag=group:report")
            return answer.json()["measurements"][0]["value"] if answer.status == 200 else 0

        wait_for(lambda: min(map(scheduled, ports)) >= 4 and reports() >= 4, "both to be scheduled")
        assert database.execute("SELECT count(*) - count(DISTINCT record) FROM reports") == "0"

        assert health() == ["UP", "UP"]
        service.kill()
        assert health() == ["DOWN", "UP"]
        assert "未被处理" in submit(0, tea, user="eve")["msg"]
        assert database.execute("SELECT count(*) FROM orders") == "3"
        for instance in instances:
            instance.kill()


def test_the_spring_starter_needs_no_web_jdbc_or_actuator(service):
    wanted = re.compile(r"/(onceguard|jackson|jspecify|commons-logging|micrometer-(obs|comm)|spring"
                        r"-(aop|beans|context|core|expression|jcl|tx|boot|boot-autoconfigure)-\d)")
    with zipfile.ZipFile(INSTALLED / "examples/spring/target/orders.jar") as jar:
        jar.extractall(service.rig.dir, filter(wanted.search, jar.namelist()))
    path = ["-cp", "BOOT-INF/lib/*:."]
    for command in (["javac", *path, "-proc:none", "-d", ".", INSTALLED / "tests/java/Bare.java"],
                    [*JAVA, *path, "bare.Bare"]):
        process = service.spawn(*command)
        assert process.wait(120) == 0, process.log_path.read_text()
    assert "results: 1 1" in process.log_path.read_text()


def test_the_fastapi_example_under_gunicorn(service):
    port = free_port()
    server = service.spawn(sys.executable, "-m", "gunicorn", "--preload", "--workers=2",
                           "--worker-class=uvicorn.workers.UvicornWorker",
                           f"--bind=127.0.0.1:{port}", "api:app", env=PYTHON_EXAMPLES)
    wait_for_server(server, port)
    payment = {"order": "A-1", "cents": 100}
    answers = at_once(40, lambda _: post(port, "/payments", payment))
    assert {(answer.status, answer.json()["receipt"]) for answer in answers} == {
        (200, answers[0].json()["receipt"])}
    assert post(port, "/payments", payment | {"cents": 1}).status == 422
    assert lines_of(service.rig.dir / "ledger.txt") == ["A-1 100"]


def test_the_celery_example_on_forked_workers(service):
    environment = PYTHON_EXAMPLES | {"CELERY_BROKER_URL": Redis(service.rig).url}
    worker = service.spawn(sys.executable, "-m", "celery", "-A", "tasks", "worker", "-c", 3,
                           "--loglevel=info", "--without-mingle", env=environment)
    script = "import tasks; [tasks.bill.delay(f'A-{n // 10}', 100) for n in range(30)]"
    assert service.spawn(sys.executable, "-c", script, env=environment).wait(60) == 0
    wait_for(lambda: worker.log_path.read_text().count("succeeded") == 30, "every task", 90)
    assert sorted(lines_of(service.rig.dir / "ledger.txt")) == ["A-0 100", "A-1 100", "A-2 100"]


def test_the_node_consumer_on_two_processes(service):
    def consume(ids):
        process = service.spawn("node", INSTALLED / "examples/node/consumer.js", text=True,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return process.communicate("\n".join(ids), timeout=60)[0].splitlines()

    ledger, ids = service.rig.dir / "ledger.txt", [f"m{number}" for number in range(100)]
    ledger.mkdir()
    assert consume(["m0"]) == ["m0 redeliver"]
    ledger.rmdir()
    at_once(2, lambda _: consume(ids))
    assert consume(ids) == [f"{one} ack" for one in ids]
    assert sorted(lines_of(ledger)) == sorted(ids)


def test_what_is_particular_to_node(rig):
    files = (INSTALLED / f"tests/e2e/clients/{name}.test.js" for name in ("claims", "values"))
    tests = rig.spawn("node", "--test", *files)
    assert tests.wait(120) == 0, tests.log_path.read_text()


def test_typescript_sees_the_node_package_s_types(rig):
    (INSTALLED / "use.ts").write_text("""
        import { guarded, jobKey } from "onceguard-client/bullmq";
        import { AttemptTable, Claims, NoEffect } from "onceguard-client/claims";
        const done = await new Claims({ group: "g" }).run("k", async ({ signal }) => {
          signal.throwIfAborted();
          return { at: new Date() };
        });
        if (done.outcome === "executed") done.result.at.getTime();
        if (done.outcome === "replayed") done.result.at.getTime();
        // @ts-expect-error: the result may not have been kept.
        done.result.at.getTime();
        const claims = new Claims({ group: "g", releaseOn: [RangeError] });
        const table = new AttemptTable<{ query(sql: string): Promise<number> }>(
          { query: async () => [] }, "mysql");
        (await claims.transact(table, "k", (db) => db.query("SELECT 1"))).result?.toFixed();
        guarded((job) => claims.run(jobKey(job), () => { throw new NoEffect(); }));
    """)
    check = rig.spawn(ROOT / "node_modules/.bin/tsc", "--strict", "--noEmit", "--module",
                      "nodenext", "--target", "es2022", "use.ts", cwd=INSTALLED)
    assert check.wait(120) == 0, check.log_path.read_text()
