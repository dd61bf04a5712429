#!/usr/bin/env bash
# from_source.sh python|js
#
# Compiles the engine and a package's binding, for an installation from a checkout or a git URL.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh
package=${1:?python or js?}
folder=$PWD/build/from-source

# Each installation clones to a new folder, and the compiler's cache should not mind.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
flags=(-DONCEGUARD_BUILD_EXAMPLES=OFF)
is_debian_12 || flags+=(-DONCEGUARD_WERROR=OFF)
cmake --preset release -B "$folder" "${flags[@]}"
cmake --build "$folder" --target onceguard_c --parallel "$(nproc)"
"clients/$package/native/build.sh" "$folder"
