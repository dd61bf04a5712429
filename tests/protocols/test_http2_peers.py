"""HTTP/2 with other people's clients, proxies and servers. Run it with ./dev protocols http2."""
import json
import os
import re
import subprocess
import time
from xml.etree import ElementTree

import pytest

from client import send
from proxies import nginx_command
from test_tls import make_certificate
from upstream import answer
from waiting import at_once, free_port, in_background, is_listening, wait_for

# What h2spec, which follows RFC 7540, expects an error for. nghttp2 discards these frames.
EXCEPTIONS = {
    # RFC 9113, section 5.1, allows that for every closed stream, so none has to be remembered.
    "closed: Sends a DATA frame", "closed: Sends a DATA frame after sending RST_STREAM frame",
    "closed: Sends a HEADERS frame", "closed: Sends a HEADERS frame after sending RST_STREAM frame",
    # A skipped id is a closed stream too.
    "Sends stream identifier that is numerically smaller than previous",
    # RFC 9113 deprecates PRIORITY, and the gateway's settings say that it is ignored.
    "Sends PRIORITY frame that depend on itself",
    "Sends a PRIORITY frame with 0x0 stream identifier"}
# Without TLS, the port also serves HTTP/1.1, which answers a wrong preface with 400.
H2C_EXCEPTIONS = EXCEPTIONS | {"Sends invalid connection preface"}

PAGE = b"""<!doctype html><link rel=icon href=data:,><body><script type=module>
document.cookie = "sid=Zk3v9QpL0aXw7RtYb2Nc"; document.cookie = "lang=de";
const order = () => fetch("/orders", {method: "POST", body: "tea".repeat(100000)});
const answers = await Promise.all(Array.from({length: 20}, order));
document.body.textContent = JSON.stringify({
  protocol: performance.getEntriesByType("navigation")[0].nextHopProtocol,
  outcomes: answers.map((one) => one.headers.get("Onceguard-Outcome")).sort()});
</script>"""

# Stops as Node's documentation says: no new connections, and GOAWAY on those that it has.
NODE_SERVER = """
const [port, log] = process.argv.slice(1), sessions = new Set();
const server = require("node:http2").createServer((request, response) => {
  require("node:fs").appendFileSync(log, request.url + "\\n");
  request.resume().on("end", () => setTimeout(() => response.writeHead(201).end(), 20));
});
server.on("session", (one) => sessions.add(one.on("close", () => sessions.delete(one))));
server.listen(port, "127.0.0.1");
process.on("SIGTERM", () => { server.close(); sessions.forEach((one) => one.close()); });
"""


def started(rig, port, *command, **options):
    process = rig.spawn(*command, **options)
    wait_for(lambda: is_listening(port), f"{command[0]} to listen")
    return process


def caddy(rig, port, target):
    path = rig.dir / f"Caddyfile-{port}"
    path.write_text(f"""{{
        admin off
        auto_https off
        servers {{
            protocols h1 h2c
        }}
    }}
    :{port} {{
        bind 127.0.0.1
        reverse_proxy {target}
    }}""")
    return started(rig, port, "caddy", "run", "--adapter", "caddyfile", "--config", path,
                   env=os.environ | {"HOME": str(rig.dir)})


def traefik(rig, port, target):
    path = rig.dir / f"traefik-{port}.yaml"
    path.write_text(json.dumps({"http": {
        "routers": {"all": {"rule": "PathPrefix(`/`)", "service": "next"}},
        "services": {"next": {"loadBalancer": {"servers": [{"url": target}]}}}}}))
    process = started(rig, port, "traefik", f"--entryPoints.web.address=127.0.0.1:{port}",
                      f"--providers.file.filename={path}", "--global.checkNewVersion=false",
                      "--global.sendAnonymousUsage=false")
    wait_for(lambda: send(port, "GET", "/").status != 404, "Traefik's routes")
    return process


@pytest.mark.parametrize("tls", [False, True], ids=["h2c", "tls"])
def test_h2spec(rig, tls):
    # The cases on half-closed streams need their second frame to come before the answer.
    def slowly(*request):
        time.sleep(0.2)
        answer(200, b"x" * 100)(*request)
    upstream = rig.upstream(default=slowly)
    gateway = rig.gateway(upstream, {"tls": make_certificate(rig.dir, "front") if tls else None})
    result = subprocess.run(
        ["h2spec", "--strict", "--host", "127.0.0.1", "--port", str(gateway.port), "--timeout", "3",
         "--junit-report", rig.dir / "report.xml", *["--tls", "--insecure"] * tls],
        capture_output=True, text=True, timeout=300)
    cases = ElementTree.parse(rig.dir / "report.xml").findall(".//testcase")
    failed = {case.get("classname") for case in cases if len(case) > 0}
    assert len(cases) > 140
    assert failed <= (EXCEPTIONS if tls else H2C_EXCEPTIONS), result.stdout.split("Failures:")[-1]


def test_chromium_over_tls(rig):
    upstream = rig.upstream(answer(200, PAGE, [("Content-Type", "text/html")]))
    gateway = rig.gateway(upstream, {"tls": make_certificate(rig.dir, "front")},
                          mode="debounce", window="1h", on_duplicate="replay", wait="30s")
    page = subprocess.check_output(
        ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--ignore-certificate-errors",
         "--disable-background-networking", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
         f"--user-data-dir={rig.dir}/profile", "--virtual-time-budget=60000", "--dump-dom",
         f"https://127.0.0.1:{gateway.port}/"], text=True, timeout=120, stderr=subprocess.DEVNULL)
    assert json.loads(re.search("<body>(.*)</body>", page, re.S)[1]) == {
        "protocol": "h2", "outcomes": ["executed"] + ["replayed"] * 19}
    assert [sent.headers.get_all("Cookie") for sent in upstream.requests[1:]] == [
        ["sid=Zk3v9QpL0aXw7RtYb2Nc; lang=de"]]


@pytest.mark.parametrize("proxy", [caddy, traefik])
def test_a_proxy_in_front_mixes_its_callers_on_one_connection(rig, proxy):
    gateway = rig.gateway(upstream := rig.upstream(), wait="30s")
    proxy(rig, port := free_port(), f"h2c://127.0.0.1:{gateway.port}")
    before = upstream.runs
    answers = at_once(60, lambda number: send(port, "POST", "/orders", b"x" * 200_000, {
        "Idempotency-Key": "k", "Authorization": f"Bearer user{number % 6}"}))
    assert sorted(one.outcome for one in answers) == ["executed"] * 6 + ["replayed"] * 54
    assert len({(number % 6, one.body) for number, one in enumerate(answers)}) == 6
    assert "2 onceguard" in upstream.requests[-1].headers.get_all("Via")
    assert upstream.runs - before == 6


@pytest.mark.parametrize("server", ["node", "caddy"])
def test_a_rolling_restart_under_load_holds_no_key_and_runs_nothing_twice(rig, server):
    count, log, ports, behind = 6000, rig.dir / "runs.log", [free_port(), free_port()], free_port()
    started(rig, behind, *nginx_command(
        rig, f"listen 127.0.0.1:{behind}; access_log {log}; return 201;"))

    def start(port):
        if server == "caddy":
            return caddy(rig, port, f"127.0.0.1:{behind}")
        return started(rig, port, "node", "-e", NODE_SERVER, port, log)
    running = {port: start(port) for port in ports}
    gateway = rig.gateway([f"h2c://127.0.0.1:{port}" for port in ports], key="query:n")
    (rig.dir / "body").write_text("{}")
    (rig.dir / "uris").write_text("".join(
        f"http://127.0.0.1:{gateway.port}/orders?n={number}\n" for number in range(count)))
    load = in_background(subprocess.check_output, [
        "h2load", f"-n{count}", "-c1", "-m50", "--rps=600", "-d", rig.dir / "body",
        "-i", rig.dir / "uris", "-H", "authorization: Bearer ada"], text=True, timeout=300)
    restarts = 0
    while not load.done():
        time.sleep(0.3)
        port = ports[restarts % 2]
        running[port].terminate()
        running[port].wait(60)
        running[port] = start(port)
        restarts += 1
    assert f"{count} 2xx" in load.result() and restarts > 1, gateway.log[:2000]
    assert sorted(map(int, re.findall(r"\?n=(\d+)", log.read_text()))) == list(range(count))
