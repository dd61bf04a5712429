"""Measures the gateway beside nginx, plain and with Lua and Redis, and prints Markdown tables.

Each workload runs at each number of connections with the first body size, and at 100 connections
with the other sizes.
"""
import argparse
import contextlib
import dataclasses
import os
import resource
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import listing
import resources
import servers
import sizing
from chart import bar_chart
from load import WORKLOADS, Case, Figures, measure

STORES = ["memory", "sqlite", "redis", "postgres", "mysql"]

Contenders = dict[str, Callable[[Case], Figures]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--stores", nargs="*", choices=STORES, default=STORES)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS),
                        help="new keys; keys that are done; every connection on one key")
    parser.add_argument("--connections", nargs="+", type=int, default=[1, 100, 500, 1000])
    parser.add_argument("--bodies", nargs="+", type=int, default=[100, 10_000, 1_000_000],
                        metavar="BYTES")
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=1, help="alternate, and take the medians")
    parser.add_argument("--chart", type=Path, metavar="SVG",
                        help="draw first requests at 100 connections")
    parser.add_argument("--memory", action="store_true",
                        help="instead: memory under large bodies, idle and slow clients")
    parser.add_argument("--soak", type=int, metavar="MINUTES",
                        help="instead: memory and the SQLite file under a steady load")
    parser.add_argument("--sizing", action="store_true",
                        help="instead: bytes per record, and CPU per request in gateway and store")
    parser.add_argument("--listing", action="store_true",
                        help="instead: requests while a million records are being listed")
    return parser.parse_args()


@contextlib.contextmanager
def start_contenders(stores: list[str], seconds: int) -> Iterator[Contenders]:
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        upstream = start(servers.nginx("upstream.conf", servers.SHARED_CORE))
        rival = start(servers.nginx("rival.conf", servers.CONTENDER_CORE,
                                    upstream_port=upstream.port,
                                    redis_port=start(servers.redis()).port))
        run = partial(measure, seconds=seconds)
        contenders: Contenders = {
            "nginx, plain": partial(run, rival, upstream, path_prefix="/plain", guards=False),
            "nginx + Lua + Redis": partial(run, rival, upstream)}

        # A gateway for each load, so that none shares its core with another's clean-up.
        def run_gateway(store: str, case: Case) -> Figures:
            with servers.gateway(upstream.port, store) as gateway:
                return run(gateway, upstream, case)

        for kind in stores:
            contenders[f"onceguard, {kind}"] = partial(run_gateway, start(servers.store_url(kind)))
        yield contenders


def compare(contenders: Contenders, case: Case, rounds: int) -> dict[str, Figures]:
    samples: dict[str, list[tuple[float, ...]]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            samples[name].append(dataclasses.astuple(run(case)))
    return {name: Figures(*(statistics.median(column) for column in zip(*rows)))
            for name, rows in samples.items()}


def print_table(case: Case, results: dict[str, Figures]) -> None:
    print(f"\n{case.workload}: {case.connections} connections, {case.body_size:,} B\n\n"
          "| | requests/s | p50 ms | p99 ms | CPU µs |\n|---|--:|--:|--:|--:|")
    for name, figures in results.items():
        print(f"| {name} | {figures.per_second:,.0f} | {figures.p50_ms:.2f} | "
              f"{figures.p99_ms:.2f} | {figures.cpu_us:.1f} |", flush=True)


def main() -> None:
    options = parse_arguments()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.sched_setaffinity(0, {servers.SHARED_CORE})
    if options.memory:
        return resources.report_memory()
    if options.soak:
        return resources.soak(options.soak)
    if options.sizing:
        return sizing.report()
    if options.listing:
        return listing.report(options.stores)

    shapes = [(count, options.bodies[0]) for count in options.connections]
    shapes += [(100, size) for size in options.bodies[1:]]
    with start_contenders(options.stores, options.seconds) as contenders:
        for case in (Case(workload, *shape) for workload in options.workloads for shape in shapes):
            results = compare(contenders, case, options.rounds)
            print_table(case, results)
            if options.chart and case == Case("first", 100, options.bodies[0]):
                rates = {name: figures.per_second for name, figures in results.items()}
                options.chart.write_text(bar_chart("First requests per second, one core", rates))


if __name__ == "__main__":
    main()
