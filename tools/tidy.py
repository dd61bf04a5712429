#!/usr/bin/env python3
"""Runs clang-tidy on a build's sources, skipping those that passed with the same inputs.

Usage: tools/tidy.py BUILD_DIR [PATH...]. The build must be up to date, since Ninja's record of
it says which headers each source reads. Paths narrow the run to the targets below them.

A target's sources are checked as one unit, as they are compiled, so that the libraries' headers are
walked once. They are joined and not included, since some checks look only at the main file.
"""
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "onceguard-tidy"


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@functools.cache
def resolved(folder: Path, name: str) -> Path:
    return (folder / name).resolve()


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    blocks = [block.splitlines() for block in listing.split("\n\n") if block]
    return {block[0].split(": ")[0]: [resolved(build, line.strip()) for line in block[1:]]
            for block in blocks}


@dataclass
class Unit:
    sources: list[Path]
    inputs: list[Path]
    flags: list[str]

    @classmethod
    def of(cls, entry: dict[str, str], inputs: dict[str, list[Path]]) -> "Unit":
        file = Path(entry["file"])
        included = re.findall(r'#include "(.*)"', file.read_text()) if file.suffix == ".cxx" else []
        _, *flags, _, output, _, _ = shlex.split(entry["command"])
        return cls([Path(name) for name in included] or [file], inputs.get(output, []), flags)

    def stamp(self, version: bytes) -> Path:
        key = hashlib.sha256(version + " ".join(self.flags).replace(str(ROOT), "").encode())
        for path in [ROOT / ".clang-tidy", *self.inputs]:
            if path.suffix != ".cxx":
                key.update(digest_of(path))
        return PASSED / key.hexdigest()

    def findings(self, build: Path) -> str:
        texts = [source.read_text() for source in self.sources]
        places = [f"{source}:{line + 1}:" for source, text in zip(self.sources, texts)
                  for line in range(text.count("\n"))]
        folders = [f"-iquote{source.parent}" for source in self.sources]
        with tempfile.NamedTemporaryFile("w", suffix=self.sources[0].suffix, dir=build) as joined:
            joined.write("".join(texts))
            joined.flush()
            command = ["clang-tidy", "--quiet", joined.name, "--", *self.flags, *folders]
            run = subprocess.run(command, capture_output=True, text=True, cwd=build)
        if run.returncode == 0:
            return ""
        return re.sub(re.escape(joined.name) + r":(\d+):", lambda found: places[int(found[1]) - 1],
                      f"{run.stdout}{run.stderr}clang-tidy failed on {self.sources[0]}")


def passes(build: Path, version: bytes, unit: Unit) -> bool:
    stamp = unit.stamp(version)
    if not (unit.inputs and stamp.exists()) and (findings := unit.findings(build)):
        print(findings, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = [Path(name).resolve() for name in sys.argv[2:]] or [ROOT]
    inputs = inputs_by_object(build)
    entries = json.loads((build / "compile_commands.json").read_text())
    units = [Unit.of(entry, inputs) for entry in entries]
    units = [unit for unit in units
             if any(source.is_relative_to(path) and not source.is_relative_to(build)
                    for source in unit.sources for path in wanted)]
    units.sort(key=lambda unit: -len(unit.inputs))
    version = subprocess.check_output(["clang-tidy", "--version"]).split(b"Host CPU")[0]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(passes, build, version), units))
    print(f"clang-tidy: {results.count(False)} of {len(results)} units have findings")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
