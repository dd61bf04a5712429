#!/usr/bin/env bash
# build.sh LIBDIR [PACKAGE]
#
# Compiles the addon, and puts it and LIBDIR/libonceguard.so where `npm pack` finds them: in this
# package, or in the copy of it at PACKAGE. Node's headers are taken from beside `node`, or from
# $NODE_INCLUDE.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
library=${1:?name the folder that has libonceguard.so}
headers=${NODE_INCLUDE:-$(node -p 'path.resolve(process.execPath, "../../include/node")')}
out=${2:-$here/..}/prebuilt/$(node -p 'process.platform + "-" + process.arch')

mkdir -p "$out"
install -m 755 "$library/libonceguard.so" "$out"
# Node unloads an addon when the last worker that loaded it ends, so it is marked to stay.
# shellcheck disable=SC2016,SC2086
${CC:-cc} -std=gnu11 -O2 -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden ${CFLAGS:-} \
  -isystem "$headers" -I "$here/../../../include" "$here/addon.c" -o "$out/onceguard.node" \
  -L "$out" -lonceguard -Wl,-rpath,'$ORIGIN' -Wl,-z,nodelete ${LDFLAGS:-}
