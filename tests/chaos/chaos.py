"""Three gateways, a counting upstream and retrying clients, on real stores, under random faults.

Exit status: 0 if no rule was broken, 1 if one was, 2 for a wrong argument.
"""
import argparse
import random
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import stores
from drill import drill
from history import History, Verdict
from network import Network
from programs import BINARY
from replicated import Cluster, Sentinel
from standby import PostgresPair
from stores import Site, Store
from trial import Trial

SAFE: dict[str, Callable[[Site], Store]] = {
    "sqlite": stores.Sqlite,
    "redis": stores.redis,
    "sentinel": Sentinel,
    "cluster": Cluster,
    "postgres": stores.postgres,
    "postgres-standby": PostgresPair,
    "mysql": stores.mysql,
}
# These are expected to break the rules.
UNSAFE: dict[str, Callable[[Site], Store]] = {
    "broken": stores.broken,
    "redis-no-aof": lambda site: stores.redis(site, stores.VOLATILE),
    "sentinel-no-wait": lambda site: Sentinel(site, waits_for=0),
    "sentinel-wait-1-of-2": lambda site: Sentinel(site, replicas=2),
    "postgres-async-standby": lambda site: PostgresPair(site, synchronous=False),
}
ANSWER_LIMIT_SECONDS = 2


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dev chaos", description=__doc__)
    parser.add_argument("--store", action="append", choices=[*SAFE, *UNSAFE], metavar="NAME",
                        help=f"may be repeated; the default is all of {', '.join(SAFE)}. "
                             f"Those that lose claims are {', '.join(UNSAFE)}")
    parser.add_argument("--requests", type=int, default=150_000,
                        help="for each store, before every key is asked for once more "
                             "(default: %(default)s)")
    parser.add_argument("--faults", type=int, default=20,
                        help="for each store (default: %(default)s)")
    parser.add_argument("--fault", action="append", metavar="NAME",
                        help="only this kind, such as 'gateway killed'; may be repeated")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000),
                        help="repeats the faults of an earlier run, though not their timing")
    parser.add_argument("--grpc", action="store_true",
                        help="make gRPC calls, between grpcio's client and server")
    parser.set_defaults(run=run_faults)
    parser.add_argument("--each", action="store_const", dest="run", const=run_each_fault,
                        help="instead, show what each fault does in a run of its own")
    parser.add_argument("--drill", action="store_const", dest="run", const=run_drills,
                        help="instead, time the answers while the store is killed or frozen")
    return parser


@contextmanager
def trial_on(name: str, options: argparse.Namespace, folder: Path) -> Iterator[Trial]:
    (folder / name).mkdir(exist_ok=True)
    with ExitStack() as cleanup:
        network = Network()
        cleanup.callback(network.close)
        site = Site(folder / name, network, random.Random(f"{options.seed} {name}"), cleanup)
        yield Trial(site, (SAFE | UNSAFE)[name](site), options.grpc)


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())


def report_violations(history: History, verdict: Verdict) -> None:
    for rule, operations in verdict.violations.items():
        example = min(operations)
        runs = [run.result.decode().replace(" ", "") for run in history.runs
                if run.operation == example]
        seen = [answer.outcome for answer in history.answers if answer.operation == example]
        print(f"  VIOLATION: {len(operations):,} keys {rule}")
        print(f"    such as operation {example}: runs {runs}, answers {seen[:20]}")


def run_faults(name: str, options: argparse.Namespace, folder: Path) -> Counter[str]:
    started = time.monotonic()
    with trial_on(name, options, folder) as trial:
        known = trial.fault_names()
        if not set(options.fault or []) <= set(known):
            argument_parser().error(f"the faults of {name} are: {', '.join(known)}")
        trial.run(options.requests, options.faults, options.fault or known)
        history, verdict = trial.verdict()
    totals = Counter(requests=len(history.answers), keys=verdict.operations,
                     faults=trial.faults_made.total(), held=verdict.held,
                     violations=sum(map(len, verdict.violations.values())))
    print(f"{name}: {tally(totals)} ({time.monotonic() - started:.0f} s)")
    print(f"  faults: {tally(trial.faults_made)}")
    print(f"  answers: {tally(verdict.outcomes)}")
    print(f"  held keys whose work did run: {verdict.held_after_running:,}", flush=True)
    report_violations(history, verdict)
    return totals


def run_each_fault(name: str, options: argparse.Namespace, folder: Path) -> Counter[str]:
    totals = Counter(faults=0, violations=0)
    with trial_on(name, options, folder) as trial:
        faults = [each for each in trial.fault_names() if each in (options.fault or [each])]
    for fault in faults:
        (folder / fault).mkdir(exist_ok=True)
        with trial_on(name, options, folder / fault) as trial:
            trial.run_one(fault)
            history, verdict = trial.verdict()
        print(f"{name}, {fault}: refused {verdict.outcomes['store_unavailable']:,}, "
              f"held {verdict.held}", flush=True)
        report_violations(history, verdict)
        totals.update(faults=1, violations=sum(map(len, verdict.violations.values())))
    return totals


def run_drills(name: str, options: argparse.Namespace, folder: Path) -> Counter[str]:
    totals = Counter(drills=0, violations=0)
    with trial_on(name, options, folder) as trial:
        for fault in sorted(trial.store.faults.keys() & {"store killed", "store frozen"}):
            timing = drill(trial.gateways[0].port, trial.store.faults[fault])
            print(f"{name}, {fault}: slowest answer {timing.slowest_answer:.2f} s, later ones "
                  f"{timing.median_answer * 1000:.0f} ms, back after {timing.back_after:.2f} s")
            totals.update(drills=1, violations=int(max(timing) > ANSWER_LIMIT_SECONDS))
    return totals


def main() -> int:
    options = argument_parser().parse_args()
    if not BINARY.exists():
        argument_parser().error(f"{BINARY} is missing; run ./dev build")
    folder = Path(tempfile.mkdtemp(prefix="onceguard-chaos-"))
    print(f"seed {options.seed}; if the run fails, its logs stay in {folder}", flush=True)
    totals: Counter[str] = Counter()
    for name in options.store or SAFE:
        totals.update(options.run(name, options, folder))
    print(f"in all: {tally(totals)}")
    if totals["violations"]:
        return 1
    shutil.rmtree(folder)
    return 0
