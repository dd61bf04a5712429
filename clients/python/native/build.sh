#!/usr/bin/env bash
# build.sh LIBDIR: puts the binding and LIBDIR/libonceguard.so into the package, for its wheel.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
package=$here/../src/onceguard
headers=$("${PYTHON:-/usr/bin/python3}" -c 'import sysconfig; print(sysconfig.get_path("include"))')

# shellcheck disable=SC2086,SC2016 # The flags are lists, and $ORIGIN is the loader's.
${CC:-cc} -std=c11 -O2 -Wall -Wextra -shared -fPIC -fvisibility=hidden ${CFLAGS:-} \
  -I "$here/../../../include" -isystem "$headers" "$here/module.c" -o "$package/_native.abi3.so" \
  -L "$1" -lonceguard -Wl,-rpath,'$ORIGIN' ${LDFLAGS:-}
install -m 755 "$1/libonceguard.so" "$package"
