"""A shop on the official Python SDK: mcp_server.py PORT stateful|stateless events|json."""
import asyncio
import sys
from collections import defaultdict

from mcp.server.mcpserver import Context, MCPServer
from mcp_types import InputRequiredResult
from pydantic import BaseModel

server = MCPServer("shop", log_level="WARNING")
steps: defaultdict[str, list[str]] = defaultdict(list)
latches: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)


class Consent(BaseModel):
    agreed: bool


@server.tool()
async def charge(order: str, ctx: Context, waits: bool = False, idempotency_key: str = "") -> str:
    steps[order].append("started")
    await ctx.report_progress(1, 2)
    if waits:
        await latches[order].wait()
    steps[order].append("finished")
    return f"charged {order}"


@server.tool(structured_output=False)
async def charge_with_consent(order: str, ctx: Context) -> str | InputRequiredResult:
    if (ctx.protocol_version or "") < "2026":
        await ctx.elicit("Charge?", Consent)
    elif ctx.request_state is None:
        return InputRequiredResult(request_state="asked")
    steps[order].append("finished")
    return f"charged {order}"


@server.tool()
async def steps_of(order: str, releases: bool = False) -> str:
    if releases:
        latches[order].set()
    return " ".join(steps[order])


server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]),
           stateless_http=sys.argv[2] == "stateless", json_response=sys.argv[3] == "json")
