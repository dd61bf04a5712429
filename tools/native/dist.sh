#!/usr/bin/env bash
# dist.sh BUILD_DIR OUT_DIR: makes the wheel, the npm tarball and the jars, with a libonceguard.so in
# each that needs nothing but glibc 2.28.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

build=$(realpath "$1")
out=$(realpath "$2")
# shellcheck source=tools/native/toolchain.sh
source tools/native/toolchain.sh
version=$(sed -n "s/^CMAKE_PROJECT_VERSION:STATIC=//p" "$build/CMakeCache.txt")
library=$native/lib
work=$native/packages

# From the objects of the ordinary build. What the C API does not reach is dropped, and with it the
# need for the gateway's other libraries.
link_library() {
  local layers
  mapfile -t layers < <(find "$build/src" -name 'libonceguard_*.a')
  mkdir -p "$library"
  "$CC" -O2 -fPIC -Wall -Wextra -Werror -c tools/native/system_roots.c -o "$native/system_roots.o"
  "${CC%gcc}g++" -shared -s -o "$library/libonceguard.so" -static-libstdc++ -static-libgcc \
    -Wl,-soname,libonceguard.so,--version-script=src/c_api/exports.map,--gc-sections,--as-needed \
    -Wl,-z,nodelete,-z,defs,-z,relro,-z,now,-z,noexecstack \
    -Wl,--wrap=__cxa_atexit,--wrap=X509_get_default_cert_file \
    -Wl,-u,onceguard_store_{sqlite,redis,postgres,mysql} \
    "$build"/src/c_api/CMakeFiles/onceguard_c.dir/Unity/*.o "$native"/*.o \
    -Wl,--start-group "${layers[@]}" "$native"/*.a \
    "$debian_libraries"/lib{boost_json,sqlite3,hiredis,ssl,crypto,z}.a -Wl,--end-group \
    -pthread -ldl -lm
}

write_notices() {
  local package
  cat tools/native/NOTICES
  for package in libssl-dev libsqlite3-dev libhiredis-dev libpq-dev libmariadb-dev zlib1g-dev \
    libxxhash-dev libstdc++-12-dev; do
    printf '\n==== %s\n\n' "$package"
    cat "/usr/share/doc/$package/copyright"
  done
  tail -v -n +1 /usr/share/common-licenses/{Apache-2.0,LGPL-2.1,GPL-3}
}

# bind PACKAGE: compiles its binding, and puts the notices beside the library.
bind() {
  CFLAGS=$debian_headers "$work/clients/$1/native/build.sh" "$library"
  find "$work/clients/$1" -name libonceguard.so -execdir cp "$library/NOTICES.txt" . ';'
}

# add_to_repository FOLDER ARTIFACT
add_to_repository() {
  local file=$work/maven/io/onceguard/$2/$version/$2-$version
  install -D -m 644 "$1/pom.xml" "$file.pom"
  [[ $2 == onceguard-parent ]] || tee "$file.jar" <"$1/target/$2-$version.jar" >"$out/$2-$version.jar"
}

prepare_toolchain
link_library
write_notices >"$library/NOTICES.txt"

rm -rf "$work"
mkdir -p "$work"
git ls-files -z -- clients include | xargs -0 cp --parents -t "$work"
bind python
ONCEGUARD_WHEEL_PLATFORM=manylinux_2_28_x86_64 \
  /usr/bin/python3 -m build --wheel --no-isolation --outdir "$out" "$work/clients/python" >/dev/null
bind js
npm pack --silent --pack-destination "$out" "$work/clients/js" >/dev/null
bind java
mvn --batch-mode --quiet -f "$work/clients/java" package
add_to_repository "$work/clients/java" onceguard-parent
add_to_repository "$work/clients/java/client" onceguard-client
add_to_repository "$work/clients/java/starter" onceguard-spring-boot-starter
tar -c -f "$out/onceguard-$version.maven.tar" -C "$work/maven" --owner=0 --group=0 --numeric-owner io
