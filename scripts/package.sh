#!/usr/bin/env bash
# Builds a wheel, a tarball, a .deb and an RPM for other machines, into dist/. A second run rebuilds only what changed.
#
#   scripts/package.sh [--cuda 12|13]
#
#   --cuda  12, the default, runs with drivers from 525. 13 needs 580, leaves out Pascal and Volta, and makes no wheel.
#
# The compilers and libraries come from conda-forge, into .deps/, since the system's would need the system's glibc.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/presets.sh
source "$root/scripts/lib/presets.sh"
# shellcheck source=scripts/lib/toolkit.sh
source "$root/scripts/lib/toolkit.sh"

# That of RHEL 8.
export CUDAPROBE_GLIBC=2.28

case "$*" in
  '' | '--cuda 12') toolkit=12.9 ;;
  '--cuda 13') toolkit=13.0 ;;
  *) fail "the only option is --cuda 12 or --cuda 13, not '$*'" ;;
esac
case $(uname -sm) in
  'Linux x86_64') platform=linux-64 ;;
  'Linux aarch64') platform=linux-aarch64 ;;
  *) fail "packages are built on Linux, on x86_64 or aarch64, and this is $(uname -sm)" ;;
esac
preset=portable-cuda${toolkit%.*}
prefix=$root/.deps/$preset
folder=$root/$(build_folder "$preset")

# install_once PREFIX PACKAGE...
install_once() {
  ! grep -qsxF "${*:2}" "$1/installed" || return 0
  conda_install "$@" >&2 || fail "could not install the build's tools from conda-forge"
  echo "${*:2}" >"$1/installed"
}

install_tools() {
  # CLI11 is held near the version that the tests run with, so that flags are parsed as they were tested.
  install_once "$prefix" "sysroot_$platform=$CUDAPROBE_GLIBC" "cuda-version=$toolkit" "${conda_toolkit[@]}" \
    cmake ninja 'cli11=2.3' nlohmann_json 'spdlog>=1.12' fmt
  # Apart, since it brings an iconv.h that would hide glibc's.
  install_once "$root/.deps/rpm" rpm-tools
}

use_tools() {
  # These would bring in this machine's own headers, libraries or processor.
  unset CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH CXXFLAGS CUDAFLAGS LDFLAGS CUDAARCHS CUDA_PATH CUDAToolkit_ROOT
  export PATH=$prefix/bin:$root/.deps/rpm/bin:$PATH CMAKE_PREFIX_PATH=$prefix
  export CXX=$prefix/bin/g++ CUDAHOSTCXX=$prefix/bin/g++ CUDACXX=$prefix/bin/nvcc
  if command -v ccache >/dev/null; then
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
  fi
}

install_tools
use_tools
build_preset "$root" "$preset" cudaprobe >&2
"$root/scripts/check-glibc.sh" "$CUDAPROBE_GLIBC" "$folder/cudaprobe" "$folder"/core/libcudaprobe_{injected,trial}.so

rm -rf "$folder/packages"
cpack --config "$folder/CPackConfig.cmake" -G 'TGZ;DEB;RPM' -B "$folder/packages" >&2
mkdir -p "$root/dist"
for package in "$folder"/packages/cudaprobe-*; do
  mv "$package" "$root/dist"
  echo "$root/dist/${package##*/}"
done
# A wheel's name cannot tell the two builds apart, and CUDA 12's also works with CUDA 13's libraries.
[[ $toolkit != 12.* ]] || "$root/scripts/make-wheel.sh" "$folder" "$CUDAPROBE_GLIBC" "$root/dist"
