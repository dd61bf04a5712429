"""A real onceguard for your own tests."""
import importlib.util
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from .connection import Client, replace_default_client


@contextmanager
def serve(binary: str | None = None) -> Iterator[Client]:
    """Gives guards that name no client an empty store, which forked children share.

    If `binary` or $ONCEGUARD_BINARY names the onceguard program, the store is in a claims service.
    A package with no native library runs `onceguard` from the PATH.
    """
    program = binary or os.environ.get("ONCEGUARD_BINARY")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if program or not importlib.util.find_spec("onceguard._native"):
            client = Client(stack.enter_context(_claims_service(program or "onceguard", folder)))
        else:
            # A busy disk must not fail a test.
            client = Client(store=f"sqlite:{folder}/records.db?timeout=30s")
        stack.enter_context(closing(client))
        stack.callback(replace_default_client, replace_default_client(client))
        yield client


@contextmanager
def _claims_service(program: str, folder: Path) -> Iterator[str]:
    """Yields its URL."""
    path, log = folder / "claims.sock", folder / "log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [program, "serve", "--claims", f"unix:{path}", "--store", "memory"],
            stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        give_up_at = time.monotonic() + 30
        while not _is_listening(path):
            if process.poll() is not None or time.monotonic() > give_up_at:
                raise RuntimeError(f"onceguard did not start: {log.read_text()}")
            time.sleep(0.01)
        yield f"unix:{path}"
    finally:
        process.kill()
        process.wait()


def _is_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
