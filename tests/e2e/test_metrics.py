"""What /metrics counts, and the alert rules that read it."""
import re
import subprocess
import threading

from rig import ROOT
from upstream import answer, raw
from waiting import in_background, wait_for

ALERTS = ROOT / "packaging/prometheus/alerts.yaml"


def scrape(gateway):
    return gateway.admin("GET", "/metrics", token=None).body.decode()


def samples(gateway):
    lines = re.findall(r"^onceguard_(.*) (\S+)$", scrape(gateway), re.M)
    return {name: float(value) for name, value in lines}


def wait_for_sample(gateway, name, value):
    wait_for(lambda: samples(gateway).get(name) == value, f"{name} to be {value}")


def promtool(*words, **options):
    result = subprocess.run(["promtool", *words], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_outcomes_claims_and_lost_leases_are_counted(rig):
    may_end = threading.Event()
    upstream = rig.upstream(answer(), raw(b""), answer(after=may_end))
    gateway = rig.gateway(upstream, {"threads": 2}, admin=True, name="orders", lease="3s")
    for key in ("a", "a", "a", "lost"):
        gateway.post(key)
    wait_for_sample(gateway, 'unknown_records{route="orders"}', 1)
    slow = in_background(gateway.post, "slow")
    wait_for_sample(gateway, "claims_running", 1)
    counts = samples(gateway)
    assert [counts[f'requests_total{{route="orders",outcome="{outcome}"}}']
            for outcome in ("executed", "replayed", "upstream_failed")] == [1, 2, 1]
    assert counts["store_latency_seconds_count"] >= 6 and counts["store_up"] == 1

    record = gateway.post("slow").headers["Onceguard-Key"]
    gateway.admin("DELETE", f"/v1/records/{record}?force=true")
    wait_for_sample(gateway, "leases_lost_total", 1)
    may_end.set()
    slow.result()


def test_a_trial_counts_what_it_would_have_refused(rig):
    upstream = rig.upstream()
    gateway = rig.gateway(upstream, admin=True, name="orders", enforce=False, mode="debounce",
                          window="1h")
    for _ in range(3):
        gateway.post()
    assert upstream.runs == 3

    def not_enforced():
        return sum(count for name, count in samples(gateway).items() if "not_enforced" in name)

    wait_for(lambda: not_enforced() == 2, "both repeats to be counted")
    gateway.wait_for_log("request would be refused route=orders")


def test_an_outage_is_counted(rig):
    rig.store_kind = "redis"
    gateway = rig.gateway(rig.upstream(), admin=True, name="orders", on_store_down="local")
    rig.redis.kill()
    assert gateway.post("k").outcome == "executed"
    counts = samples(gateway)
    assert counts["store_up"] == 0 and counts['store_errors_total{kind="unavailable"}'] > 0
    assert counts["local_records_total"] == counts["local_records_waiting"] == 1
    wait_for_sample(gateway, 'degraded_requests_total{route="orders",on_store_down="local"}', 1)
    rig.redis.start()
    wait_for_sample(gateway, "local_records_written_back_total", 1)
    wait_for_sample(gateway, "local_records_waiting", 0)


def test_clients_cannot_add_labels_without_bound(rig):
    gateway = rig.gateway(rig.upstream(), admin=True, claims=True, match="POST /orders/*",
                          name="orders")
    for number in range(120):
        gateway.post(f"k{number}", target=f"/orders/{number}")
        # A claim whose lease has run out would be listed among the unknown records.
        gateway.claims("", {"group": f"g{number}", "key": "k", "lease": "1h"})
    text = scrape(gateway)
    assert set(re.findall('route="(.*?)"', text)) == {"orders"}
    assert len(set(re.findall('group="(.*?)"', text))) == 101
    assert 'group="(other)",outcome="executed"} 20' in text


def test_prometheus_reads_them_and_the_rules_and_docs_name_real_ones(rig):
    gateway = rig.gateway(rig.upstream(), admin=True, claims=True, name='a "quoted" \\ 茶')
    gateway.post("k")
    gateway.claims("", {"group": 'two\nlines"', "key": "k"})
    wait_for(lambda: "onceguard_records{" in scrape(gateway), "the first count")
    text = scrape(gateway)
    promtool("check", "metrics", input=text)
    families = set(re.findall(r"# TYPE (\w+)", text))
    assert set(re.findall(r"(onceguard_\w+?)(?:_bucket)?\b", ALERTS.read_text())) <= families
    page = (ROOT / "docs/reference/operations.md").read_text()
    assert set(re.findall(r"onceguard_\w+", page)) == families
    assert set(re.findall(r"`(Onceguard\w+)`", page)) == set(
        re.findall(r"alert: (\w+)", ALERTS.read_text()))


def test_each_alert_fires_when_it_should():
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", ROOT / "tests/e2e/alerts_test.yaml")
