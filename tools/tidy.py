#!/usr/bin/env python3
"""Runs clang-tidy on a build's sources, skipping those that passed with the same inputs.

Usage: tools/tidy.py BUILD_DIR [PATH...]. The build must be up to date, since Ninja's record of
it says which headers each source reads. Paths narrow the run to the sources below them.
"""
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "onceguard-tidy"


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@functools.cache
def resolved(folder: Path, name: str) -> Path:
    return (folder / name).resolve()


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = [[resolved(build, line.strip()) for line in block.splitlines()[1:]]
              for block in listing.split("\n\n")]
    return {source: files for files in inputs for source in files if source.suffix == ".cpp"}


def passes(build: Path, entry: dict[str, str], inputs: list[Path], version: bytes) -> bool:
    key = hashlib.sha256(version + entry["command"].replace(str(ROOT), "").encode())
    for path in [ROOT / ".clang-tidy", *inputs]:
        key.update(digest_of(path))
    stamp = PASSED / key.hexdigest()
    if inputs and stamp.exists():
        return True
    run = subprocess.run(["clang-tidy", "--quiet", "-p", str(build), entry["file"]],
                         capture_output=True, text=True)
    if run.returncode == 0:
        stamp.touch()
    else:
        print(run.stdout + run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = [Path(name).resolve() for name in sys.argv[2:]] or [ROOT]
    entries = {entry["file"]: entry
               for entry in json.loads((build / "compile_commands.json").read_text())
               if any(Path(entry["file"]).is_relative_to(path) for path in wanted)
               and not Path(entry["file"]).is_relative_to(build)}
    inputs = inputs_by_source(build)
    version = subprocess.check_output(["clang-tidy", "--version"]).split(b"Host CPU")[0]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(
            lambda name: passes(build, entries[name], inputs.get(Path(name), []), version),
            entries))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
