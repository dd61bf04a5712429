#!/usr/bin/env bash
# demo.sh BUILD_DIR [serve flags]: the example shop behind the gateway, until Ctrl-C.
set -euo pipefail

build=$1
shift
data=$(mktemp -d)
started=()

# shellcheck disable=SC2317  # the trap calls it
stop() {
  kill "${started[@]}" 2>/dev/null || true
  wait
  rm -rf "$data"
}
trap stop EXIT
trap 'exit 0' INT TERM

# start NAME PATTERN COMMAND...: sets `address` to what the program says that it listens on.
start() {
  local log=$data/$1.log pattern=$2
  shift 2
  : >"$log"
  "$@" >>"$log" 2>&1 &
  started+=($!)
  until address=$(grep -m 1 -oP "$pattern" "$log"); do
    if ! kill -0 $! 2>/dev/null; then
      cat "$log" >&2
      exit 1
    fi
    sleep 0.05
  done
}

order() {
  printf '  %-14s' "$1"
  curl -sS -g --noproxy '*' -o "$data/answer" -w '%{http_code} %header{onceguard-outcome}  ' \
    -H 'Authorization: Bearer ada' "${@:2}" --json "$body" "http://$address/orders"
  cat "$data/answer"
  echo
}

[[ " $* " == *" --store"* ]] || set -- --store "sqlite:$data/onceguard.db" "$@"
[[ " $* " == *" --debounce"* ]] || set -- --debounce 5s "$@"
start shop 'listening on \K\S+' \
  "$build/shop" --listen 127.0.0.1:0 --database "sqlite:$data/shop.db" --no-entry-guards
start gateway 'listening address=\K\S+' "$build/onceguard" serve --upstream "$address" "$@"

body='{"customer":"ada","sku":"tea","quantity":1}'
printf '\nA double click:\n'
order 'first click'
sleep 0.1
order 'second click'

printf '\nA client that retries with an Idempotency-Key:\n'
order 'first try' -H "Idempotency-Key: demo-$$"
order 'retry' -H "Idempotency-Key: demo-$$"

count=$(curl -sS -g --noproxy '*' "http://$address/orders" | grep -oP '"count":\K\d+')
cat <<END

Four requests made $count orders. Run this twice to try it yourself:

  curl -i -H 'Idempotency-Key: my-order-1' --json '$body' http://$address/orders

Serving on http://$address. Ctrl-C stops it.
END
wait -n
cat "$data"/*.log >&2
exit 1
