"""A claims service, and a worker program for each package as it is installed and for C++.

A worker reads one call a line, as JSON, and answers with a line that lists its outcomes. Each is
{"outcome", "result"}, or {"outcome", "error"} with the refusal's name or "threw" as the outcome.
Its package logs to standard error. A call has:

    key, fingerprint, on_unknown, former_groups, lease, wait (both in seconds): as in the claims API
    group     by default "orders"
    copies    how many such calls to make at once
    distinct  copy number N, from 0, has the key "KEY-N"
    pause     the work waits for the file `go`, "before" or "after" its transaction. If it hears
              meanwhile that its lease is lost, it makes the file `lost`
    block     the work keeps its thread, and so any event loop, until the file `go` exists
    database  a URL: the work adds a row to `orders`, under the package's attempt table
    fetch     a URL that the work posts to, wrapping what fails in an error of its own
    fail      the work throws: an "error" of the application's own class, a "cancellation", the
              package's "no_effect", or an error of another class "caused_by_no_effect". With a
              database, it throws after adding its row and before its transaction commits
    rule      "release": the terms name the application's own class in release_on
    say       the work calls "hold" or "release" on its attempt
    padding   the result has this many more bytes
    leave     the caller is cancelled once the file `leave` exists

The work's first step adds its attempt's number to the file `runs`. Its result is
{"order": its key, "note": "茶 \\"x\\"", "padding": "..."}.

From its environment a worker takes TIMEOUT, its client's time-out in seconds (by default 30), and
TRUST, a certificate to trust. The C++ worker has no service, and opens the store WORKER_STORE.
"""
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from rig import BINARY, BUILD, patient
from waiting import free_port, in_background, is_listening, wait_for

INSTALLED = Path(os.environ["ONCEGUARD_INSTALLED"])
TOKEN = "a-long-enough-claims-token"
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
PYTHON_WORKER = [sys.executable, Path(__file__).with_name("worker.py")]
PACKAGES = {
    "python": PYTHON_WORKER,
    "asyncio": [*PYTHON_WORKER, "asyncio"],
    "node": ["node", INSTALLED / "tests/e2e/clients/worker.js"],
    "java": [*JAVA, "-cp", f"{INSTALLED}/tests/java/target/classes:"
             f"{INSTALLED}/tests/java/target/dependency/*", "scenarios.Worker"],
}
# The same workers, which open $ONCEGUARD_STORE themselves and know of no service.
IN_PROCESS = {f"{name}-store": command for name, command in PACKAGES.items()}
LANGUAGES = PACKAGES | IN_PROCESS | {"cpp": [BUILD / "scenario_worker"]}


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


class Service:
    def __init__(self, rig, store, tls=None):
        self.rig, self.port, store = rig, free_port(), patient(store)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.environment = os.environ | {
            "ONCEGUARD_CLAIMS_URL": self.url, "ONCEGUARD_CLAIMS_TOKEN": TOKEN, "no_proxy": "*",
            "WORKER_STORE": store}
        self.without_service = {"ONCEGUARD_CLAIMS_URL": "", "ONCEGUARD_STORE": store}
        claims = {"listen": f"127.0.0.1:{self.port}", "token": TOKEN}
        claims |= {"tls": tls} if tls else {}
        (rig.dir / "claims.json").write_text(json.dumps({"store": store, "claims": claims}))
        self.start()

    def start(self):
        self.process = self.rig.spawn(BINARY, "serve", "--config", "claims.json")
        wait_for(lambda: is_listening(self.port), "the claims service")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def spawn(self, *command, env=None, **options):
        return self.rig.spawn(*command, env=self.environment | (env or {}), **options)

    def worker(self, language, **environment):
        if language in IN_PROCESS:
            environment = self.without_service | environment
        return Worker(self.spawn(*LANGUAGES[language], env=environment, text=True,
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE))

    def freeze(self, worker):
        """Stops it outside its writes to SQLite, since its lock would stop all the others too."""
        with closing(sqlite3.connect(self.rig.dir / "records.db", timeout=30)) as store:
            store.execute("BEGIN IMMEDIATE")
            worker.process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, worker.process.pid, os.WSTOPPED)

    @property
    def runs(self):
        return [int(line) for line in lines_of(self.rig.dir / "runs")]

    def wait_for_run(self, count=1):
        wait_for(lambda: len(self.runs) >= count, "the work to begin")

    def wait_for_loss(self):
        wait_for((self.rig.dir / "lost").exists, "the work to hear of its lost lease")

    def go(self):
        (self.rig.dir / "go").touch()


class Worker:
    def __init__(self, process):
        self.process = process

    def send(self, **call):
        print(json.dumps({"key": "order-1"} | call), file=self.process.stdin, flush=True)
        return self

    def answers(self):
        line = in_background(self.process.stdout.readline).result(90)
        assert line, self.process.log_path.read_text()
        return json.loads(line)

    def answer(self):
        (only,) = self.answers()
        return only

    def outcome(self, **call):
        return self.send(**call).answer()["outcome"]

    def outcomes(self, **call):
        return Counter(answer["outcome"] for answer in self.send(**call).answers())

    def logged_holds(self):
        """The records that its log calls held."""
        lines = [line for line in lines_of(self.process.log_path) if "held" in line]
        return set(re.findall("orders:[0-9a-f]{32}", "\n".join(lines)))

    def settled(self, **call):
        """Repeats a call for as long as it is told to come again."""
        def attempt():
            answer = self.send(**call).answer()
            return answer["outcome"] not in ("in_flight", "store_unavailable") and answer
        return wait_for(attempt, "the key to settle")

    def kill(self):
        self.process.kill()
        self.process.wait()
