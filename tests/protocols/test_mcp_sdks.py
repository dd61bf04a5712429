"""Both official MCP SDKs as clients and as servers. tools/protocols.sh installs them."""
import json
import os
import subprocess
from pathlib import Path

import pytest

from rig import BINARY, Gateway
from waiting import free_port, is_listening, wait_for

HERE = Path(__file__).parent
TOOLS = Path(os.environ["ONCEGUARD_TOOLS"])
HANDSHAKE_VERSIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
VERSIONS = {"python": [*HANDSHAKE_VERSIONS, "2026-07-28"],
            "node": ["2024-10-07", *HANDSHAKE_VERSIONS]}
NOTE = "This is the result of an earlier call with the same arguments. The tool was not run again."
ONCE = "started finished"


def program(sdk, role):
    if sdk == "python":
        return [TOOLS / "venv/bin/python", HERE / f"mcp_{role}.py"]
    return ["node", TOOLS / f"node/mcp_{role}.mjs"]


def serve(rig, sdk, state, answers):
    port = free_port()
    rig.spawn(*program(sdk, "server"), port, state, answers)
    wait_for(lambda: is_listening(port), "the server", 120)
    return f"http://127.0.0.1:{port}"


def observe(sdk, gateway, consents, versions):
    printed = subprocess.check_output(
        [*program(sdk, "client"), f"http://127.0.0.1:{gateway.port}/mcp",
         "consents" if consents else "silent", *versions], timeout=300)
    return [json.loads(line) for line in printed.splitlines()]


@pytest.mark.parametrize("answers", ["events", "json"])
@pytest.mark.parametrize("state", ["stateful", "stateless"])
@pytest.mark.parametrize("server", VERSIONS)
def test_a_tool_runs_once(rig, server, state, answers):
    rig.store_kind = "sqlite"
    gateway = rig.gateway(serve(rig, server, state, answers),
                          match="POST /mcp", mode="mcp", tools="charge*")
    # Servers can ask questions since 2025-06, but before 2026 only on the stream of a session.
    consents = (state, answers) == ("stateful", "events")
    for client in VERSIONS:
        versions = [version for version in VERSIONS[client] if version in VERSIONS[server]]
        observations = observe(client, gateway, consents, versions)
        assert [seen["version"] for seen in observations] == versions
        for seen in observations:
            assert seen["repeated"] == [["charged A"], ["charged A", NOTE]]
            first, retry, (error, refusal) = seen["keyed"]
            assert first == retry == ["charged B"] and error == "error" and "new key" in refusal
            assert seen["resumed"] == ["charged D", NOTE]
            was_asked = seen["version"] > ("2025-06" if consents else "2026")
            if was_asked:
                assert seen["consented"] == [["charged E"], ["charged E", NOTE]]
            assert seen["steps"] == [ONCE, ONCE, "", ONCE, "finished" * was_asked]
            assert answers == "json" or seen["progress"] in (2, 3)


@pytest.mark.parametrize("sdk", VERSIONS)
def test_debounce_needs_no_config(rig, sdk):
    port = free_port()
    server = serve(rig, sdk, "stateful", "events")
    gateway = Gateway(rig.spawn(BINARY, "serve", "--upstream", server,
                                "--listen", f"127.0.0.1:{port}", "--debounce", "60s"), port)
    for seen in observe(sdk, gateway, False, VERSIONS[sdk]):
        assert seen["repeated"] == [["charged A"], ["charged A", NOTE]]
        assert seen["resumed"] == ["charged D", NOTE]
        assert [seen["steps"][0], seen["steps"][3]] == [ONCE, ONCE]
