"""Kills a checkout of three steps at every point, in each language, and counts its effects.

The checkout runs in a worker that opens $ONCEGUARD_STORE itself. This program is the provider. They
talk in lines of words, over the worker's standard input and output:

    to the worker    checkout ORDER MODE   MODE is the steps' on_unknown: hold, retry or ask
    from the worker  before STEP           and `before return`. Any line lets it go on
                     effect STEP KEY       inside the step. The reply is the step's result
                     ask STEP KEY          the callback. The reply is `done RESULT` or `none`
                     result R1,R2,R3       this and the next two end the checkout, and get no reply
                     refused OUTCOME
                     error TEXT

The group is "checkout", and the lease is 1 second. Only under `retry` does the provider honour a
step's key. Otherwise it counts every request.
"""
import argparse
import itertools
import json
import os
import random
import select
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from rig import BUILD, Rig
from waiting import wait_for
from workers import INSTALLED, PACKAGES

PYTHON_WORKER = [sys.executable, Path(__file__).with_name("checkout.py")]
WORKERS = {
    "python": PYTHON_WORKER,
    "asyncio": [*PYTHON_WORKER, "asyncio"],
    "node": ["node", INSTALLED / "tests/e2e/clients/checkout.js"],
    "java": [*PACKAGES["java"][:-1], "scenarios.Checkout"],
    "cpp": [BUILD / "checkout_worker"],
}
STEPS = ("reserve", "charge", "notify")
MODES = ("hold", "retry", "ask")
LAST_WORDS = ("result", "refused", "error")


@dataclass(frozen=True)
class Point:
    """`line` counts the worker's lines in one checkout; 0 is the order to begin."""

    line: int
    moment: str
    """The worker is "waiting" for the reply, its effect is "counted" too, or it has the reply and
    is "running", most often inside a write to the store."""


# A first checkout says `before` on its odd lines, and `effect` on its even ones.
POINTS = [*(Point(line, "running") for line in range(8)),
          *(Point(line, "waiting") for line in range(1, 8)),
          *(Point(line, "counted") for line in (2, 4, 6))]


@dataclass
class Order:
    name: str
    mode: str
    receipts: dict = field(default_factory=lambda: {step: [] for step in STEPS})
    """One for each time that a step had its effect."""


class Provider:
    def __init__(self):
        self._by_key, self._numbers = {}, itertools.count()

    def reply(self, order, kind, step, key=None):
        if kind == "before":
            return "go"
        if kind == "ask":
            return f"done {self._by_key[key]}" if key in self._by_key else "none"
        assert kind == "effect", kind
        if order.mode != "retry" or key not in self._by_key:
            self._by_key[key] = f"r{next(self._numbers)}"
            order.receipts[step].append(self._by_key[key])
        return self._by_key[key]


class Trial:
    """One language on one store."""

    def __init__(self, rig, language, seed):
        self.rig, self.language, self.random = rig, language, random.Random(seed)
        self.provider, self.orders, self.counts = Provider(), [], Counter()
        self.process = None

    def run(self, kills):
        plans = list(itertools.product(MODES, POINTS))
        self.random.shuffle(plans)
        first_kills, broken = itertools.cycle(plans), deque()
        while self.counts["kills"] < kills:
            # Every fifth kill is of a retry, which replays, asks and takes over.
            if self.counts["kills"] % 5 == 4 and broken:
                order = broken.popleft()
                point = Point(self.random.randint(1, 4), self.random.choice(POINTS).moment)
            else:
                mode, point = next(first_kills)
                order = self.new_order(mode)
                broken.append(order)
            self.settle(order, point)
        held = [order for order in self.orders if not self.finish(order)]
        assert all(order.mode == "hold" for order in held), held
        self.counts["held"] = len(held)
        self.resolve(held)
        for order in held:
            assert self.finish(order), (self.language, order, self.keys(
                "show", "--group", "checkout", "--key", order.name))
        assert self.records("unknown") == self.records("running") == []
        self.counts["orders"] = len(self.orders)
        self.counts["charges"] = sum(len(order.receipts["charge"]) for order in self.orders)
        return self.counts

    def new_order(self, mode):
        self.orders.append(Order(f"order-{len(self.orders)}", mode))
        return self.orders[-1]

    def finish(self, order):
        """Says whether it is done, with each effect once. Otherwise it is held."""
        last = self.settle(order)
        assert all(len(receipts) <= 1 for receipts in order.receipts.values()), order
        if last == "refused outcome_unknown":
            return False
        assert all(order.receipts.values()), (order, last)
        assert last == "result " + ",".join(order.receipts[step][0] for step in STEPS), order
        return True

    def settle(self, order, point=None):
        """Repeats the checkout for as long as a client would. Returns its last line."""
        def attempt():
            last = self.checkout(order, point)
            # A busy machine may cost a living worker its short lease.
            is_passing = last in ("refused in_flight", "refused store_unavailable") or (
                last.startswith("error") and "lease" in last.lower())
            return not is_passing and last
        return wait_for(attempt, f"{order} to settle", 90)

    def checkout(self, order, point):
        if not self.process:
            self.start()
        reply = f"checkout {order.name} {order.mode}"
        for number in itertools.count():
            if point in (Point(number, "waiting"), Point(number, "counted")):
                return self.kill()
            self.process.stdin.write(f"{reply}\n".encode())
            if point == Point(number, "running"):
                time.sleep(10 ** self.random.uniform(-5, -2.5))
                return self.kill()
            line = self.read()
            if line.startswith(LAST_WORDS):
                return line
            if point != Point(number + 1, "waiting"):
                reply = self.provider.reply(order, *line.split())

    def start(self):
        self.process = self.rig.spawn(
            *WORKERS[self.language], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env=os.environ | {"ONCEGUARD_STORE": self.rig.store, "ONCEGUARD_CLAIMS_URL": ""})
        # Otherwise a kill while it is "running" would only ever meet a program that is loading.
        warming = Order(f"warming-{self.counts['kills']}", "ask")
        assert self.finish(warming), warming

    def read(self):
        assert select.select([self.process.stdout], [], [], 90)[0], "the worker is silent"
        line = self.process.stdout.readline()
        assert line, self.process.log_path.read_text()
        return line.decode().strip()

    def kill(self):
        self.process.kill()
        self.process.communicate()
        self.process = None
        self.counts["kills"] += 1
        return "killed"

    def keys(self, *arguments, **options):
        done = self.rig.run("keys", *arguments, "--store", self.rig.store, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def records(self, state):
        return json.loads(self.keys("list", "--state", state, "--limit", 0, "--json"))["records"]

    def resolve(self, held):
        """Does what an operator would: looks each held step up at the provider."""
        # The ids of a call and its steps differ only in their last 16 digits.
        steps = {record["id"][:-16]: record for record in self.records("unknown")
                 if "step" in record["labels"]}
        assert len(steps) == len(held)
        findings = ""
        for order in held:
            call = self.keys("show", "--group", "checkout", "--key", order.name, "--json")
            step = steps[json.loads(call)["id"][:-16]]
            receipts = order.receipts[step["labels"]["step"]]
            finding = {"effect": "done", "result": receipts[0]} if receipts else {"effect": "none"}
            findings += json.dumps({"id": step["id"]} | finding) + "\n"
        if findings:
            self.keys("resolve", "-", input=findings)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("languages", nargs="*", default=list(WORKERS), metavar="LANGUAGE",
                        help=f"by default all of {', '.join(WORKERS)}")
    parser.add_argument("--kills", type=int, default=1000, help="in all")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    trials = list(itertools.product(options.languages, ("sqlite", "redis")))

    def run(number):
        language, store = trials[number]
        with tempfile.TemporaryDirectory() as folder, closing(Rig(Path(folder), store)) as rig:
            share = len(range(number, options.kills, len(trials)))
            return Trial(rig, language, f"{options.seed}/{number}").run(share)

    def show(language, store, counts):
        numbers = (str(counts[name]) for name in ("kills", "orders", "charges", "held"))
        print("|", " | ".join([language, store, *numbers]), "|", flush=True)

    print("| language | store | kills | orders | charges | held for an operator, under `hold` |")
    print("|---|---|--:|--:|--:|--:|")
    total = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for trial, counts in zip(trials, pool.map(run, range(len(trials)))):
            show(*trial, counts)
            total += counts
    show("all", "", total)


if __name__ == "__main__":
    main()
