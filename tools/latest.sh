#!/usr/bin/env bash
# Builds with conda-forge's current compiler and libraries, and runs the tests that they can affect.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

usage() {
  cat <<'END'
usage: ./dev latest [PACKAGE=VERSION...]

Installs the newest of tools/packages/latest.conda with micromamba into build/latest/env, builds in
build/latest, and runs the unit tests and a part of the others. Arguments choose other versions,
such as cpp-httplib=0.18. Remove build/latest to choose again.
END
}

build=$PWD/build/latest
prefix=$build/env

install() {
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, to install from conda-forge." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge \
    --file tools/packages/latest.conda "$@"
  # cctz is the system's own. Links keep the system's other libraries out of sight.
  ln -s "$(c++ -print-file-name=libcctz.so)"* "$prefix/lib"
  ln -s /usr/include/cctz "$prefix/include/cctz"
}

# Not optimised, and not as a unity build, which would hide a missing #include.
configure() {
  PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig \
    "$prefix/bin/cmake" --log-level=WARNING -Wno-author -S . -B "$build" -G Ninja \
    -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_BUILD_RPATH="$prefix/lib" \
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$prefix/lib:$prefix/lib/mariadb" \
    -DCMAKE_CXX_COMPILER="$prefix/bin/x86_64-conda-linux-gnu-g++" \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_SCAN_FOR_MODULES=OFF \
    -DONCEGUARD_BUILD_TESTS=ON -DONCEGUARD_WITH_TCMALLOC=ON
}

if [[ ${1:-} == -* ]]; then
  usage
  exit
fi
if [[ ! -L $prefix/include/cctz ]]; then
  install "$@"
elif (($# > 0)); then
  echo "Remove build/latest first, to choose other versions." >&2
  exit 2
fi
micromamba list --prefix "$prefix" | grep -wF -f tools/packages/latest.conda
configure
ninja -C "$build" -j "${ONCEGUARD_JOBS:-$(nproc)}"
ctest --test-dir "$build" --output-on-failure --no-tests=error -j "$(nproc)"
ONCEGUARD_BUILD=$build /usr/bin/python3 -m pytest -q -n "$(nproc)" \
  tests/e2e/test_{bodies,config,identity,jwt,keys,library_examples,proxy,replay,run,shop,tls}.py
