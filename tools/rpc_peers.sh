#!/usr/bin/env bash
# Tests the gateway between the real MCP SDKs and between grpc-java's ends, which ./dev test leaves out.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

usage() {
  cat <<'END'
usage: tools/rpc_peers.sh mcp|grpc-java [PYTEST_FLAG...]

  mcp        both official MCP SDKs, as clients and as servers, in each protocol version
  grpc-java  grpc-java's client, with its retry and hedging policies, and its server

They are installed from PyPI, npm and Maven Central into build/rpc-peers.
END
}

export ONCEGUARD_PEERS=$PWD/build/rpc-peers PYTHONPATH=tests/e2e

install_mcp() {
  [[ -d $ONCEGUARD_PEERS/venv ]] || /usr/bin/python3 -m venv "$ONCEGUARD_PEERS/venv"
  "$ONCEGUARD_PEERS/venv/bin/pip" install --quiet mcp==2.4.1
  npm install --silent --prefix "$ONCEGUARD_PEERS/node" @modelcontextprotocol/sdk@1.32.3 zod@4
  # Node looks for packages beside the script.
  cp tests/rpc/*.mjs "$ONCEGUARD_PEERS/node"
}

case ${1:-} in
mcp)
  install_mcp
  tests=tests/rpc/test_mcp_sdks.py
  ;;
grpc-java)
  mvn --quiet --batch-mode -f tests/rpc/java dependency:copy-dependencies \
    -DoutputDirectory="$ONCEGUARD_PEERS/jars"
  tests=tests/rpc/test_grpc_java.py
  ;;
*) usage >&2 && exit 2 ;;
esac
exec /usr/bin/python3 -B -m pytest -q "$tests" "${@:2}"
