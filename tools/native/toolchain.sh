# shellcheck shell=bash
# Prepares build/native: a compiler that links against glibc 2.28, and the two database clients whose
# Debian builds cannot be linked whole. Remove the folder to take newer versions.

native=$PWD/build/native
export CC=$native/env/bin/x86_64-conda-linux-gnu-gcc
# Debian's OpenSSL and zlib are the ones that get linked. glibc's own headers still come first.
debian_headers="-idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu"
debian_libraries=/usr/lib/x86_64-linux-gnu

install_compiler() {
  command -v micromamba >/dev/null || { echo "This needs micromamba." >&2 && exit 1; }
  micromamba create --yes --quiet --prefix "$native/env" --override-channels -c conda-forge \
    --file tools/packages/native.conda
  # It would make each library look for others in this folder, on every user's machine.
  sed -Ei 's/-rpath [^ }]+//' "$native"/env/lib/gcc/*/*/specs
}

# Apt checks their signatures. It gets lists of its own, so the machine's stay as they are.
fetch_sources() (
  mkdir -p "$native"/sources/lists/partial
  cd "$native/sources" || exit
  local keys="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
  local apt=(apt-get -qq -o Dir::Etc::sourcelist="$PWD/list" -o Dir::Etc::sourceparts=-
    -o Dir::State::lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)")
  printf '%s\n' "deb-src $keys http://deb.debian.org/debian bookworm main" \
    "deb-src $keys http://deb.debian.org/debian-security bookworm-security main" >list
  "${apt[@]}" update
  "${apt[@]}" source --download-only postgresql-15 mariadb/bookworm
  mkdir -p postgresql mariadb
  tar -xf postgresql-15_*.orig.tar.bz2 -C postgresql --strip-components=1
  tar -xf mariadb_*.orig.tar.gz -C mariadb --strip-components=2 --wildcards '*/libmariadb'
)

# Debian's needs Kerberos and LDAP, which come only as shared libraries.
build_libpq() (
  cd "$native/sources/postgresql" || exit
  ./configure --quiet --with-ssl=openssl --without-readline --without-zlib \
    CPPFLAGS="$debian_headers" CFLAGS="-O2 -fPIC -ffunction-sections" \
    LDFLAGS="-L$native/openssl" LIBS="$native/old_glibc.o -pthread -ldl"
  make -s -C src/backend generated-headers
  make -s -j "$(nproc)" -C src/common libpgcommon_shlib.a
  make -s -j "$(nproc)" -C src/port libpgport_shlib.a
  make -s -j "$(nproc)" -C src/interfaces/libpq libpq.a
  cp src/common/libpgcommon_shlib.a src/port/libpgport_shlib.a src/interfaces/libpq/libpq.a "$native"
)

# Debian's loads MySQL 8's way to log in from a plugin file.
build_libmariadb() (
  cd "$native/sources/mariadb" || exit
  cmake --log-level=ERROR -Wno-dev -S . -B build -G Ninja -DWITH_UNIT_TESTS=OFF -DWITH_CURL=OFF \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG" \
    -DCMAKE_C_FLAGS="-fPIC -ffunction-sections $debian_headers" -DWITH_SSL=OPENSSL \
    -DOPENSSL_INCLUDE_DIR="$native/openssl" -DOPENSSL_{SSL,CRYPTO}_LIBRARY="$native/openssl/libcrypto.a" \
    -DCLIENT_PLUGIN_{CACHING_SHA2_PASSWORD,SHA256_PASSWORD,CLIENT_ED25519}=STATIC \
    -DCLIENT_PLUGIN_{AUTH_GSSAPI_CLIENT,ZSTD}=OFF >/dev/null
  ninja --quiet -C build -j "$(nproc)" mariadbclient
  cp build/libmariadb/libmariadbclient.a "$native"
)

prepare_toolchain() {
  [[ -x $CC ]] || install_compiler
  "$CC" -O2 -fPIC -Wall -Wextra -Werror -c tools/native/old_glibc.c -o "$native/old_glibc.o"
  mkdir -p "$native/openssl"
  ln -sf "$debian_libraries"/lib{ssl,crypto}.a /usr/include/openssl "$native/openssl"
  [[ -d $native/sources/mariadb ]] || fetch_sources
  [[ -f $native/libpq.a ]] || build_libpq
  [[ -f $native/libmariadbclient.a ]] || build_libmariadb
}
