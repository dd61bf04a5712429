#!/usr/bin/env bash
# build.sh LIBDIR
# Compiles the JNI binding, and puts it and LIBDIR/libonceguard.so where `mvn package` finds them.
set -euo pipefail
library=$(realpath "${1:?which folder has libonceguard.so?}")
cd "$(dirname "${BASH_SOURCE[0]}")"

jdk=${JAVA_HOME:-$(dirname "$(dirname "$(realpath "$(command -v javac)")")")}
out=../client/src/main/resources/io/onceguard/native/linux-amd64
mkdir -p "$out"
cp --dereference "$library/libonceguard.so" "$out"
# shellcheck disable=SC2016,SC2086
${CC:-cc} -std=c11 -O2 -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden ${CFLAGS:-} \
  -I../../../include -isystem "$jdk/include" -isystem "$jdk/include/linux" \
  binding.c -o "$out/libonceguard_jni.so" ${LDFLAGS:-} -L"$library" -lonceguard -Wl,-rpath,'$ORIGIN'
