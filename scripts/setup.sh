#!/usr/bin/env bash
# Installs what the build lacks, then builds into build/. Everything it says goes to stderr.
#
#   scripts/setup.sh [--lint] [--test-tools] [TARGET...]
#
# --lint also installs clang-format, clang-tidy and shellcheck. --test-tools also installs the programs that some tests
# check our output with, and are skipped without. Without a TARGET it builds everything.
# Debian's or Ubuntu's packages are used where this user can install them. The rest comes from conda-forge, into .deps/.
set -euo pipefail
exec 1>&2

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
prefix=$root/.deps/env
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
PATH=$PATH:/usr/local/cuda/bin:/opt/cuda/bin
[[ ! -d $prefix/bin ]] || PATH=$prefix/bin:$PATH

apt_missing=()
conda_missing=()

# need APT_PACKAGE CONDA_PACKAGE COMMAND...: notes the package unless the command succeeds.
need() {
  "${@:3}" >/dev/null 2>&1 && return
  apt_missing+=("$1")
  conda_missing+=("$2")
}

has_header() {
  "${CXX:-g++}" -std=c++20 -fsyntax-only -isystem "$prefix/include" -x c++ - <<<"#if !__has_include(<$1>)
#error
#endif"
}

has_recent_compiler() {
  "${CXX:-g++}" -std=c++20 -fsyntax-only -x c++ - <<<"#if __GNUC__ < 11 && __clang_major__ < 14
#error
#endif"
}

has_recent_cmake() {
  local version
  version=$(cmake --version | awk 'NR == 1 { print $3 }') && printf '3.22\n%s\n' "$version" | sort -C -V
}

find_missing() {
  apt_missing=()
  conda_missing=()
  need g++ 'gxx=12' has_recent_compiler
  need cmake cmake has_recent_cmake
  need ninja-build ninja command -v ninja
  need libcli11-dev cli11 has_header CLI/CLI.hpp
  need nlohmann-json3-dev nlohmann_json has_header nlohmann/json.hpp
  need libspdlog-dev spdlog has_header spdlog/spdlog.h
  need libfmt-dev fmt has_header fmt/format.h
  need libbenchmark-dev benchmark has_header benchmark/benchmark.h
  need libgtest-dev gtest has_header gtest/gtest.h
  need libgmock-dev gmock has_header gmock/gmock.h
  if [[ $lint == yes ]]; then
    need clang-format 'clang-format=14' command -v clang-format
    need clang-tidy-22 'clang-tools=22' command -v clang-tidy-22
    need shellcheck shellcheck command -v shellcheck
  fi
}

# The toolkit that the installed driver can run. Without a driver, the current one.
toolkit_version() {
  local supported
  supported=$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\([0-9]*\.[0-9]*\).*/\1/p') || true
  case $supported in
    12.[0-3]) echo 12.2 ;;
    12.[45]) echo 12.4 ;;
    12.[67]) echo 12.6 ;;
    12.*) echo 12.8 ;;
    ? | ?.* | 1[01].*) fail "this driver supports only CUDA $supported. Upgrade it to version 525 or later." ;;
    *) echo 13.0 ;;
  esac
}

has_usable_nvcc() {
  local major wanted
  major=$("${CUDACXX:-nvcc}" --version 2>/dev/null | sed -n 's/.*release \([0-9]*\)\..*/\1/p') || return 1
  wanted=$(toolkit_version) || exit 1
  ((major >= 12 && major <= ${wanted%.*}))
}

has_nvml_header() {
  compgen -G "$root/.deps/nvml/targets/*/include/nvml.h" >/dev/null ||
    "${CUDACXX:-nvcc}" -E -x c++ - <<<'#include <nvml.h>' >/dev/null 2>&1
}

install_from_conda() {
  ((${#conda_missing[@]} > 0)) || return 0
  conda_install "$prefix" "${conda_missing[@]}" ||
    fail "could not install ${conda_missing[*]}. Install them yourself, or put micromamba or conda on PATH."
  PATH=$prefix/bin:$PATH
  hash -r
}

install_missing() {
  find_missing
  if ((${#apt_missing[@]} > 0)) && can_use_apt; then
    apt_install "${apt_missing[@]}" || say "that failed, so conda-forge is tried next"
    find_missing
  fi
  if ! has_usable_nvcc; then
    conda_missing+=("cuda-version=$(toolkit_version)" cuda-nvcc cuda-cudart-static cuda-driver-dev cuda-nvrtc-dev libcublas-dev 'gxx=12')
  fi
  install_from_conda
  # A compiler from conda-forge does not see the distribution's libraries, so they may be missing only now.
  find_missing
  install_from_conda
  if ! has_nvml_header; then
    conda_install "$root/.deps/nvml" --no-deps cuda-nvml-dev ||
      say "warning: going on without nvml.h, so the PCIe link and the GPU's health will be unknown"
  fi
}

# From the distribution only: a browser and MPI are not worth a second source.
install_test_tools() {
  local PATH=$root/.deps/tools/bin:$PATH packages=()
  command -v chromium-headless-shell chromium google-chrome >/dev/null || packages+=(chromium-headless-shell fonts-dejavu-core)
  command -v mpirun.openmpi >/dev/null || packages+=(openmpi-bin)
  command -v xmllint >/dev/null || packages+=(libxml2-utils)
  jsonschema --version >/dev/null 2>&1 || packages+=(python3-jsonschema)
  if ((${#packages[@]} > 0)); then
    { can_use_apt && apt_install "${packages[@]}"; } || say "warning: going on without ${packages[*]}"
  fi
  command -v promtool >/dev/null || apt_unpack_program prometheus promtool "$root/.deps/tools/bin" ||
    say "warning: going on without promtool"
}

build() {
  if [[ ! -f $root/build/build.ninja && ! -f $root/build/Makefile ]]; then
    # A configuration that failed leaves a cache that would pin its choices.
    rm -f "$root/build/CMakeCache.txt"
    say "configuring and building; this takes a few minutes on a small machine"
    cmake -S "$root" -B "$root/build" -G Ninja --log-level=WARNING
  fi
  [[ $lint == no ]] || cmake -S "$root" -B "$root/build" --log-level=WARNING -DCUDAPROBE_WERROR=ON
  cmake --build "$root/build" --parallel "$(nproc)" ${1:+--target "$@"}
}

lint=no
test_tools=no
while [[ ${1:-} == -* ]]; do
  case $1 in
    --lint) lint=yes ;;
    --test-tools) test_tools=yes ;;
    *) fail "unknown option $1" ;;
  esac
  shift
done
install_missing
[[ $test_tools == no ]] || install_test_tools
build "$@"
