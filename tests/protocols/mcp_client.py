"""An agent on the official Python SDK: mcp_client.py URL consents|silent VERSION...

It prints what it saw under each version, as one line of JSON.
"""
import asyncio
import json
import sys
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import mcp.client.session
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ElicitResult


async def consent(*_: object) -> ElicitResult:
    return ElicitResult(action="accept", content={"agreed": True})


@asynccontextmanager
async def connected(version: str) -> AsyncIterator[Any]:
    # The SDK has no setting for the version that its handshake offers.
    mcp.client.session.LATEST_HANDSHAKE_VERSION = version
    async with httpx2.AsyncClient(headers={"Authorization": "Bearer ada"}, timeout=60,
                                  trust_env=False) as http:
        async with Client(streamable_http_client(sys.argv[1], http_client=http),
                          mode="auto" if version > "2026" else "legacy",
                          elicitation_callback=consent) as client:
            yield client


async def observe(version: str) -> dict[str, object]:
    run, progress = str(uuid.uuid4()), []

    async def on_progress(done: float, *_: object) -> None:
        progress.append(done)

    async def call(client: Any, tool: str, name: str, **more: object) -> list[str]:
        if tool == "steps_of":
            # Under --debounce, this tool is guarded too.
            more["nonce"] = str(uuid.uuid4())
        result = await client.call_tool(tool, {"order": run + name, **more},
                                        progress_callback=on_progress)
        texts = [block.text.replace(run, "") for block in result.content]
        return ["error", *texts] if result.is_error else texts

    async with connected(version) as first:
        seen: dict[str, object] = {"version": first.protocol_version}
        seen["repeated"] = [await call(first, "charge", "A") for _ in range(2)]
        seen["keyed"] = [await call(first, "charge", name, idempotency_key=run) for name in "BBC"]
        if version > ("2025-06" if sys.argv[2] == "consents" else "2026"):
            seen["consented"] = [await call(first, "charge_with_consent", "E") for _ in range(2)]
        abandoned = asyncio.create_task(call(first, "charge", "D", waits=True))
        while await call(first, "steps_of", "D") != ["started"]:
            await asyncio.sleep(0.02)
        abandoned.cancel()
        await asyncio.wait([abandoned])
        await call(first, "steps_of", "D")
    async with connected(version) as second:
        await call(second, "steps_of", "D", releases=True)
        seen["resumed"] = await call(second, "charge", "D", waits=True)
        seen["steps"] = [(await call(second, "steps_of", name))[0] for name in "ABCDE"]
    return seen | {"progress": len(progress)}


for each in sys.argv[3:]:
    print(json.dumps(asyncio.run(observe(each))))
