#!/usr/bin/env bash
# Runs the tests in tests/protocols, which need programs that are too large for ./dev test.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

usage() {
  cat <<'END'
usage: ./dev protocols [http2] [grpc] [mcp]     (default: all)

  http2  h2spec, Chromium, and Caddy, Traefik and Node in front of the gateway or behind it
  grpc   grpc-java's client, with its retry and hedging policies, and its server
  mcp    both official MCP SDKs, as clients and as servers, in each protocol version

What Debian 12 lacks is installed into $ONCEGUARD_TOOLS (default: /var/tmp/onceguard-tools-UID):
h2spec by Go, the proxies by micromamba from conda-forge, and the rest by Maven, pip and npm.
END
}

tools=${ONCEGUARD_TOOLS:-/var/tmp/onceguard-tools-$UID}

need_tools_folder() {
  mkdir -p "$tools"
  if [[ ! -O $tools ]]; then
    echo "$tools belongs to another user; set ONCEGUARD_TOOLS." >&2
    exit 1
  fi
}

# conda_install FOLDER PACKAGE... Puts their programs on PATH.
conda_install() {
  local prefix=$tools/$1
  shift
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, to install $* from conda-forge." >&2
    exit 1
  fi
  [[ -f $prefix/installed ]] ||
    micromamba create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@"
  touch "$prefix/installed"
  PATH=$prefix/bin:$PATH
}

run_pytest() {
  PYTHONPATH=tests/e2e /usr/bin/python3 -m pytest -q "$@"
}

on_http2() (
  conda_install proxies caddy traefik
  if [[ ! -x $tools/go/h2spec ]]; then
    command -v go >/dev/null || conda_install golang go-nocgo
    GOBIN=$tools/go go install github.com/summerwind/h2spec/cmd/h2spec@v2.2.1+incompatible
  fi
  PATH=$tools/go:$PATH
  run_pytest tests/protocols/test_http2_peers.py
)

on_grpc() {
  mvn --quiet --batch-mode -f tests/protocols/java dependency:copy-dependencies \
    -DoutputDirectory="$tools/jars"
  ONCEGUARD_TOOLS=$tools run_pytest tests/protocols/test_grpc_java.py
}

on_mcp() {
  [[ -d $tools/venv ]] || /usr/bin/python3 -m venv "$tools/venv"
  "$tools/venv/bin/pip" install --quiet mcp==2.4.1
  npm install --silent --prefix "$tools/node" @modelcontextprotocol/sdk@1.32.3 zod@4
  # Node looks for packages beside the script.
  cp tests/protocols/mcp_*.mjs "$tools/node"
  ONCEGUARD_TOOLS=$tools run_pytest tests/protocols/test_mcp_sdks.py
}

(($# > 0)) || set -- http2 grpc mcp
for name in "$@"; do
  case $name in
  http2 | grpc | mcp) need_tools_folder && "on_$name" ;;
  --help | -h) usage ;;
  *)
    usage >&2
    exit 2
    ;;
  esac
done
