#!/usr/bin/env bash
# dist.sh BUILD_DIR [archive|packages]: packs a finished build into build/dist.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
umask 022

build=$1
out=$PWD/build/dist
work=$PWD/build/dist-work
version=$(sed -n "s/^CMAKE_PROJECT_VERSION:STATIC=//p" "$build/CMakeCache.txt")
name=onceguard-$version-linux-$(uname -m)
folder=$work/$name
system=/usr/lib/$(c++ -print-multiarch)
# Headers that are compiled into the program, and data.
packages=(libboost1.81-dev libcli11-dev libxxhash-dev ca-certificates tzdata)

package_of() {
  local path
  path=$(realpath "$1")
  # dpkg knows some files by their place before /lib became a link to /usr/lib.
  { dpkg-query --search "$path" 2>/dev/null || dpkg-query --search "${path#/usr}"; } | cut -d : -f 1
}

# bundle FOLDER FILE...
bundle() {
  local file
  install -D -t "$folder/$1" "${@:2}"
  for file in "${@:2}"; do packages+=("$(package_of "$file")"); done
}

add_program() {
  local libraries
  cmake --install "$build" --prefix "$folder" --component program --strip >/dev/null
  mv "$folder/bin" "$folder/libexec"
  install -D -s "$build/launcher" "$folder/bin/onceguard"
  # Loaded while the program runs: MySQL's ways to log in, and XML's encodings.
  bundle lib/mariadb "$system"/libmariadb3/plugin/{caching_sha2_password,sha256_password}.so \
    "$system"/libmariadb3/plugin/{client_ed25519,dialog,mysql_clear_password}.so
  bundle lib/gconv "$system"/gconv/*.so
  cat "$system"/gconv/gconv-modules "$system"/gconv/gconv-modules.d/*.conf \
    >"$folder/lib/gconv/gconv-modules"
  mapfile -t libraries < <(ldd "$folder/libexec/onceguard" "$folder"/lib/mariadb/*.so |
    sed -En 's|^\t(.* => )?(/[^ ]+) .*|\2|p' | sort -u)
  bundle lib "${libraries[@]}"
  ln -sr "$folder"/lib/ld-linux-* "$folder/lib/onceguard"
}

add_data() {
  # Not /etc/ssl, which also has the authorities that this machine's owner added.
  awk 1 /usr/share/ca-certificates/mozilla/*.crt >"$folder/share/roots.pem"
  tar -c -C /usr/share --exclude={posix,right,localtime} zoneinfo | tar -x -C "$folder/share"
}

# What the first walk of the manual needs.
add_examples() {
  local examples=$folder/share/onceguard/examples
  install -D -m 644 -t "$examples" examples/deploy/{orders.py,shop.py,haproxy.cfg,prometheus.yaml}
  sed -i 's|\.\./packaging/||' "$examples/prometheus.yaml"
}

add_notices() {
  local package
  for package in "${packages[@]}"; do
    install -D -m 644 -t "$folder/notices/$package" "/usr/share/doc/$package/copyright"
  done
  cp -r /usr/share/common-licenses "$folder/notices"
  dpkg-query --show -f '${source:Package}=${source:Version}\n' "${packages[@]}" |
    sort -u >"$folder/notices/sources.txt"
  install -m 644 packaging/archive/NOTICES "$folder"
  install -D -m 644 -t "$folder/notices/launcher" packaging/archive/launcher.cpp
  (cd src && cp --parents cli/outer_variables.hpp "$folder/notices/launcher")
}

# What the Containerfile copies: the image's files, and its empty working directory.
stage_image() {
  local root=$work/image/root
  mkdir -p "$root"/{etc,opt,usr/local/bin,var/lib} "$work/image/state"
  mkdir -m 1777 "$root/tmp"
  cp -a "$folder" "$root/opt/onceguard"
  ln -s /opt/onceguard/bin/onceguard "$root/usr/local/bin"
  printf '%s\n' root:x:0:0::/:/sbin/nologin \
    onceguard:x:65532:65532::/var/lib/onceguard:/sbin/nologin >"$root/etc/passwd"
  printf '%s\n' root:x:0: onceguard:x:65532: >"$root/etc/group"
}

# From the Containerfile, with the files at hand in place of its stage that compiles.
make_image() {
  # What Docker and Kubernetes take onceguard:VERSION to mean.
  local tag=docker.io/library/onceguard:$version format
  local buildah=(buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs)
  "${buildah[@]}" build --quiet --isolation chroot --build-context "files=$work/image" \
    --file Containerfile --tag "$tag" "$work/image" >/dev/null
  for format in oci docker; do
    "${buildah[@]}" push --quiet "$tag" "$format-archive:$work/$format.tar:$tag"
    mv "$work/$format.tar" "$out/$name.$format.tar"
  done
  "${buildah[@]}" rmi --all >/dev/null
}

make_archive() {
  add_program
  add_data
  add_examples
  add_notices
  chmod -R a+rX "$folder"
  tar -cz -f "$out/$name.tar.gz" -C "$work" --sort=name --owner=0 --group=0 --numeric-owner "$name"
  stage_image
}

make_debs() {
  cpack --config "$build/CPackConfig.cmake" -B "$work/debs" >/dev/null
  mv "$work"/debs/*.deb "$out"
}

rm -rf "$out" "$work"
mkdir -p "$out" "$folder"
[[ ${2:-} == packages ]] || make_archive
if [[ -z ${2:-} ]]; then
  make_debs
  make_image
fi
[[ ${2:-} == archive ]] || tools/native/dist.sh "$build" "$out"
cd "$out"
sha256sum -- * >"$work/SHA256SUMS"
mv "$work/SHA256SUMS" .
du -h "$out"/*
