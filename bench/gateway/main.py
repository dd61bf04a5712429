"""Measures the gateway beside nginx, HAProxy and a guard in Lua, and prints Markdown tables.

By default, all the tables of the performance page, in about five minutes. With --workloads,
--connections or --bodies, a table for each combination instead.
"""
import argparse
import itertools
import os
import resource
from pathlib import Path

import changes
import http2
import listing
import observing
import resources
import servers
import sizing
from contenders import start_field
from load import WORKLOADS, Case
from report import print_figures, report

STORES = ["memory", "sqlite", "redis", "postgres", "mysql"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--stores", nargs="*", choices=STORES, default=STORES)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS,
                        help="new keys; keys that are done; every connection on one key")
    parser.add_argument("--connections", nargs="+", type=int)
    parser.add_argument("--bodies", nargs="+", type=int, metavar="BYTES")
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="alternate, and take the medians")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the CPU per request")
    parser.add_argument("--http2", action="store_true",
                        help="instead: CPU per request in HTTP/2 and gRPC, beside HAProxy")
    parser.add_argument("--observing", action="store_true",
                        help="instead: what `observe` adds to CPU time and memory")
    parser.add_argument("--memory", action="store_true",
                        help="instead: memory under large bodies, idle and slow clients")
    parser.add_argument("--soak", type=int, metavar="MINUTES",
                        help="instead: memory and the SQLite file under a steady load")
    parser.add_argument("--sizing", action="store_true",
                        help="instead: bytes per record, and CPU per request in gateway and store")
    parser.add_argument("--listing", action="store_true",
                        help="instead: requests while a million records are being listed")
    parser.add_argument("--changes", action="store_true",
                        help="instead: store commands and CPU per request after changes of config")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.sched_setaffinity(0, {servers.SHARED_CORE})
    if options.http2:
        return http2.report(options.stores, options.rounds)
    if options.observing:
        return observing.report(options.rounds)
    if options.memory:
        return resources.report_memory()
    if options.soak:
        return resources.soak(options.soak)
    if options.sizing:
        return sizing.report()
    if options.changes:
        return changes.report(options.stores, options.seconds, options.rounds)
    if options.listing:
        return listing.report(options.stores)

    with start_field(options.stores, options.seconds, options.rounds) as field:
        if not (options.workloads or options.connections or options.bodies):
            return report(field, options.chart)
        for workload, connections, size in itertools.product(
                options.workloads or ["first"], options.connections or [100],
                options.bodies or [100]):
            print_figures(f"{workload}, {size:,} B, {connections:,} connections",
                          field.race(field.everyone(), Case(workload, connections, size)))


if __name__ == "__main__":
    main()
