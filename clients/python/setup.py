"""Puts the native library into the wheel. pyproject.toml has the rest.

A release has run native/build.sh before. In a checkout, as for a git URL, the library is compiled
here. If that fails, the wheel is pure Python, and works with the claims service.
"""
import atexit
import os
import subprocess
import sys
from pathlib import Path

from setuptools import setup

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
NATIVE = [HERE / "src/onceguard" / name for name in ("_native.abi3.so", "libonceguard.so")]


def compile_library() -> None:
    # The next installation from this checkout must not find them and take them to be current.
    for path in NATIVE:
        atexit.register(path.unlink, missing_ok=True)
    try:
        subprocess.run([ROOT / "clients/from_source.sh", "python"], check=True,
                       env=os.environ | {"PYTHON": sys.executable})
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"onceguard is installed without its native library: {error}", file=sys.stderr)


def has_library() -> bool:
    return all(path.exists() for path in NATIVE)


if "bdist_wheel" in sys.argv and not has_library() and (ROOT / "src/c_api").exists():
    compile_library()

# Only a build for an old glibc may call itself manylinux, so the release names the platform.
tags = {"py_limited_api": "cp311", "plat_name": os.environ.get("ONCEGUARD_WHEEL_PLATFORM")}
setup(has_ext_modules=has_library, options={"bdist_wheel": tags if has_library() else {}})
