#!/usr/bin/env bash
# Runs the tests in tests/protocols, which need programs that are too large for ./dev test.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

usage() {
  cat <<'END'
usage: ./dev protocols [http2]     (default: all)

  http2  h2spec, Chromium, and Caddy, Traefik and Node in front of the gateway or behind it

What Debian 12 lacks is installed into $ONCEGUARD_TOOLS (default: /var/tmp/onceguard-tools-UID):
h2spec by Go, and the proxies by micromamba from conda-forge.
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

(($# > 0)) || set -- http2
for name in "$@"; do
  case $name in
  http2) need_tools_folder && "on_$name" ;;
  --help | -h) usage ;;
  *)
    usage >&2
    exit 2
    ;;
  esac
done
