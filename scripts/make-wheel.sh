#!/usr/bin/env bash
# Packs a finished build as a wheel for pip and uv, and prints its path. scripts/package.sh runs this.
#
#   scripts/make-wheel.sh BUILD_FOLDER GLIBC OUTPUT_FOLDER
#
# The program is the wheel's one "script", which an installer copies to its bin/ as it is. The wheel has no Python.
set -euo pipefail
export LC_ALL=C
umask 022

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$here/lib/packages.sh"

[[ $# == 3 ]] || fail "give a build folder, a version of glibc such as 2.28, and a folder for the wheel"
build=$1
[[ -f $build/CMakeCache.txt && -x $build/cudaprobe ]] || fail "$build holds no finished build of cudaprobe"
# The wheel's name promises this.
"$here/check-glibc.sh" "$2" "$build/cudaprobe" "$build"/core/libcudaprobe_{injected,trial}.so

setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
cmake=$(setting CMAKE_COMMAND)
version=$(setting CMAKE_PROJECT_VERSION)
tag=py3-none-manylinux_${2/./_}_$(uname -m)
data=cudaprobe-$version.data
info=cudaprobe-$version.dist-info
mkdir -p "$3"
wheel=$(cd "$3" && pwd)/cudaprobe-$version-$tag.whl

# A line of RECORD. Its hash is in URL-safe base 64, without padding.
record_of() {
  local bytes
  bytes=$(sha256sum <"$1" | sed 's/ .*//; s/../\\x&/g')
  echo "$1,sha256=$(printf '%b' "$bytes" | base64 | tr '+/' '-_' | tr -d '='),$(wc -c <"$1")"
}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
"$cmake" --install "$build" --strip --prefix "$stage/$data/data" >/dev/null
cd "$stage"
mv "$data/data/bin" "$data/scripts"
mkdir "$info"
sed "s/@VERSION@/$version/" "$here/wheel-metadata.txt" >"$info/METADATA"
printf '%s\n' 'Wheel-Version: 1.0' 'Generator: cudaprobe' 'Root-Is-Purelib: false' "Tag: $tag" >"$info/WHEEL"

mapfile -t files < <(find "$data" "$info" -type f | sort)
{
  for file in "${files[@]}"; do record_of "$file"; done
  echo "$info/RECORD,,"
} >"$info/RECORD"
"$cmake" -E tar cf "$wheel" --format=zip "${files[@]}" "$info/RECORD"
echo "$wheel"
