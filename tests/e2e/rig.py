"""Starts what a test needs on loopback, and ends it all afterwards."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from client import Wire, send
from upstream import Upstream
from waiting import free_port, is_listening, wait_for

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("ONCEGUARD_BUILD", "build/release")).resolve()
BINARY = BUILD / "onceguard"
CLAIMS_TOKEN = "a-long-enough-claims-token"
ADMIN_TOKEN = "a-long-enough-admin-token"
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|runtime error:|Assertion .* failed")


def patient(store):
    """The store's URL with a time-out that a burst of calls on a busy disk stays within."""
    return store if store == "memory" or "?" in store else f"{store}?timeout=30s"


class Redis:
    """Durable, unless the options say otherwise."""

    def __init__(self, rig, *options):
        self.rig, self.options, self.port = rig, options, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.dir = rig.dir / f"redis-{self.port}"
        self.dir.mkdir(exist_ok=True)
        self.start()

    def start_loading(self):
        self.process = self.rig.spawn("redis-server", "--bind", "127.0.0.1", "--port", self.port,
                                      "--dir", self.dir, "--save", "", *DURABLE, *self.options)
        wait_for(lambda: is_listening(self.port), "Redis to listen")

    def start(self):
        self.start_loading()
        wait_for(lambda: b"LOADING" not in self.cli("PING"), "Redis to load its file")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def cli(self, *words):
        return subprocess.check_output(
            ["redis-cli", "-h", "127.0.0.1", "-p", str(self.port), *words]).rstrip(b"\n")

    def count_records(self):
        """Without the store's other keys, such as the register of configs."""
        return sum(b"~" not in name for name in self.cli("KEYS", "*").split())


class Gateway:
    def __init__(self, process, port, admin_port=None, config_path=None, claims_port=None):
        self.process, self.port = process, port
        self.admin_port, self.config_path, self.claims_port = admin_port, config_path, claims_port
        ports = [port, admin_port or port, claims_port or port]
        wait_for(lambda: process.poll() is not None or all(map(is_listening, ports)), "the gateway")
        assert process.poll() is None, self.log

    @property
    def log(self):
        return self.process.log_path.read_text(errors="replace")

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log, f"{text!r} in the log")

    def send(self, method, target, body=None, headers=None, **options):
        return send(self.port, method, target, body, headers, **options)

    def post(self, key=None, body='{"sku":"tea"}', target="/orders", user="ada", headers=None,
             **options):
        usual = {"Content-Type": "application/json", "Idempotency-Key": key,
                 "Authorization": user and f"Bearer {user}"}
        return self.send("POST", target, body, usual | (headers or {}), **options)

    def post_until(self, outcome, *args, **kwargs):
        """Repeats a request until it has this outcome, and returns that answer."""
        def attempt():
            answer = self.post(*args, **kwargs)
            return answer.outcome == outcome and answer
        return wait_for(attempt, f"the outcome {outcome}")

    def admin(self, method, target, body=None, token=ADMIN_TOKEN):
        headers = {"Content-Type": "application/json", "Authorization": token and f"Bearer {token}"}
        return send(self.admin_port, method, target, body, headers)

    def claims(self, path, body, token=CLAIMS_TOKEN):
        """Posts to /v1/claims`path` on the claims listener."""
        headers = {"Content-Type": "application/json", "Authorization": token and f"Bearer {token}"}
        return send(self.claims_port, "POST", f"/v1/claims{path}", body, headers)

    def wire(self, **options):
        return Wire(self.port, **options)

    def reload(self, **changes):
        """Rewrites these top-level settings, sends SIGHUP, and waits for the verdict."""
        before = self.log.count("reloaded")
        settings = json.loads(self.config_path.read_bytes()) | changes
        self.config_path.write_text(json.dumps(settings, ensure_ascii=False), encoding="utf-8")
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.log.count("reloaded") > before, "the reload")

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Rig:
    def __init__(self, directory, store_kind="memory"):
        self.dir, self.store_kind = directory, store_kind
        self._processes, self._upstreams, self._redis = [], [], None

    def spawn(self, *command, **options):
        """Starts a program in the test's folder; its output goes to process.log_path."""
        log_path = self.dir / f"process-{len(self._processes)}.log"
        with log_path.open("wb") as log:
            defaults = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": self.dir}
            process = subprocess.Popen([str(word) for word in command], **defaults | options)
        process.log_path = log_path
        self._processes.append(process)
        return process

    def run(self, *arguments, **options):
        """Runs `onceguard ARGUMENTS` to its end."""
        defaults = {"cwd": self.dir, "capture_output": True, "text": True, "timeout": 60}
        result = subprocess.run([BINARY, *map(str, arguments)], **defaults | options)
        assert not SANITIZER_REPORT.search(str(result.stderr)), result.stderr
        return result

    def upstream(self, *steps, **options):
        return self.closing(Upstream(*steps, **options))

    def closing(self, upstream):
        self._upstreams.append(upstream)
        return upstream

    @property
    def redis(self):
        self._redis = self._redis or Redis(self)
        return self._redis

    @property
    def store(self):
        """The URL of this test's store."""
        if self.store_kind == "redis":
            return self.redis.url
        return f"sqlite:{self.dir}/records.db" if self.store_kind == "sqlite" else "memory"

    def gateway(self, upstream, config=None, admin=False, spawn_options=None, claims=False,
                program=(BINARY,), **route):
        """Guards POST /orders in replay mode. `route` changes that route, `config` the rest."""
        port, admin_port = free_port(), free_port() if admin else None
        settings = {"listen": f"127.0.0.1:{port}", "upstream": getattr(upstream, "url", upstream),
                    "routes": [{"match": "POST /orders", "mode": "replay"} | route]}
        if admin:
            settings["admin"] = {"listen": f"127.0.0.1:{admin_port}", "token": ADMIN_TOKEN}
        claims_port = free_port() if claims else None
        if claims:
            settings["claims"] = {"listen": f"127.0.0.1:{claims_port}", "token": CLAIMS_TOKEN}
        settings = {name: value for name, value in (settings | (config or {})).items()
                    if value is not None}
        if "store" not in settings:
            settings["store"] = self.store
        path = self.dir / f"gateway-{port}.yaml"
        path.write_text(json.dumps(settings, ensure_ascii=False), encoding="utf-8")
        process = self.spawn(*program, "serve", "--config", path, **spawn_options or {})
        return Gateway(process, port, admin_port, path, claims_port)

    def close(self):
        """Ends the newest first, and gently, so that the sanitizers see each program's exit."""
        for upstream in self._upstreams:
            upstream.close()
        for process in reversed(self._processes):
            process.send_signal(signal.SIGCONT)
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        for process in self._processes:
            log = process.log_path.read_text(errors="replace")
            assert not SANITIZER_REPORT.search(log), log
            assert process.returncode not in (-signal.SIGSEGV, -signal.SIGABRT), log
