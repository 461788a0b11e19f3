#!/usr/bin/env bash
# Installs what the build lacks, then builds. Everything it says goes to stderr.
#
#   scripts/setup.sh [--preset NAME] [--cuda VERSION] [--lint] [--test-tools] [--no-build | TARGET...]
#
#   --preset      one of CMakePresets.json. release, the default, builds into build/, and the others into build-NAME/
#   --cuda        the toolkit to build with, such as 12.9, in place of the one that suits this machine's GPUs and driver
#   --lint        also installs clang-format, clang-tidy, shellcheck and actionlint
#   --test-tools  also installs the programs that some tests check our output with, and are skipped without
#
# Debian's or Ubuntu's packages are used where this user can install them. The rest comes from conda-forge, into .deps/.
set -euo pipefail
exec 1>&2

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
prefix=$root/.deps/env
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/presets.sh
source "$root/scripts/lib/presets.sh"
# shellcheck source=scripts/lib/toolkit.sh
source "$root/scripts/lib/toolkit.sh"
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

# Clang before 16 cannot compile libstdc++'s std::views.
has_recent_compiler() {
  "${CXX:-g++}" -std=c++20 -fsyntax-only -x c++ - <<<"#if __GNUC__ < 11 && __clang_major__ < 16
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
  # Older builds on conda-forge do not say which fmt they work with.
  need libspdlog-dev 'spdlog>=1.12' has_header spdlog/spdlog.h
  need libfmt-dev fmt has_header fmt/format.h
  need libbenchmark-dev benchmark has_header benchmark/benchmark.h
  need libgtest-dev gtest has_header gtest/gtest.h
  need libgmock-dev gmock has_header gmock/gmock.h
}

has_nvml_header() {
  compgen -G "$root/.deps/nvml/targets/*/include/nvml.h" >/dev/null ||
    "${CUDACXX:-nvcc}" -E -x c++ - <<<'#include <nvml.h>' >/dev/null 2>&1
}

has_cupti_header() {
  local nvcc
  nvcc=$(realpath "$(command -v "${CUDACXX:-nvcc}")")
  compgen -G "$root/.deps/cupti/targets/*/include/cupti.h" >/dev/null ||
    [[ -f ${nvcc%/*}/../extras/CUPTI/include/cupti.h ]] ||
    "${CUDACXX:-nvcc}" -E -x c++ - <<<'#include <cupti_result.h>' >/dev/null 2>&1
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
  local toolkit
  toolkit=${asked_toolkit:-$(suitable_toolkit)}
  if ! has_usable_nvcc "$toolkit" "${asked_toolkit:+exactly}"; then
    [[ -z ${CUDACXX:-} ]] || fail "CUDACXX names $CUDACXX, but CUDA $toolkit is wanted. Unset it, or see --cuda."
    conda_missing+=("cuda-version=$toolkit" "${conda_toolkit[@]}")
  fi
  install_from_conda
  # A compiler from conda-forge does not see the distribution's libraries, so they may be missing only now.
  find_missing
  install_from_conda
  if ! has_nvml_header; then
    conda_install "$root/.deps/nvml" --no-deps cuda-nvml-dev ||
      say "warning: going on without nvml.h, so the PCIe link and the GPU's health will be unknown"
  fi
  if ! has_cupti_header; then
    conda_install "$root/.deps/cupti" "cuda-version=$(nvcc_release)" cuda-cupti-dev ||
      fail "could not install CUPTI's headers. Install the toolkit's cuda-cupti-dev package, or put micromamba on PATH."
  fi
}

# From the distribution only: a browser and MPI are not worth a second source.
install_test_tools() {
  local PATH=$root/.deps/tools/bin:$PATH packages=()
  command -v chromium-headless-shell chromium google-chrome >/dev/null || packages+=(chromium-headless-shell fonts-dejavu-core)
  command -v mpirun.openmpi >/dev/null || packages+=(openmpi-bin)
  command -v xmllint >/dev/null || packages+=(libxml2-utils)
  command -v zsh >/dev/null || packages+=(zsh)
  command -v fish >/dev/null || packages+=(fish)
  command -v mandoc >/dev/null || packages+=(mandoc)
  python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)
  jsonschema --version >/dev/null 2>&1 || packages+=(python3-jsonschema)
  if ((${#packages[@]} > 0)); then
    { can_use_apt && apt_install "${packages[@]}"; } || say "warning: going on without ${packages[*]}"
  fi
  command -v promtool >/dev/null || apt_unpack_program prometheus promtool "$root/.deps/tools/bin" ||
    say "warning: going on without promtool"
}

# install_linter PROGRAM APT_PACKAGE CONDA_PACKAGE. From conda-forge each gets a prefix, as their LLVMs conflict.
install_linter() {
  local own_prefix=$root/.deps/lint/$1
  command -v "$1" >/dev/null || [[ -x $own_prefix/bin/$1 ]] || { [[ -n $2 ]] && can_use_apt && apt_install "$2"; } ||
    conda_install "$own_prefix" "$3" || fail "could not install $1. Install it yourself, or put micromamba on PATH."
}

install_linters() {
  install_linter clang-format-14 clang-format-14 clang-format-14
  install_linter clang-tidy-22 clang-tidy-22 clang-tools=22
  install_linter shellcheck shellcheck shellcheck
  # Debian has none.
  install_linter actionlint '' actionlint
}

has_clang_sanitizers() { clang++-22 -fsanitize=address -x c++ -o /dev/null - <<<'int main() {}' 2>/dev/null; }

# Clang has libFuzzer, and builds with sanitizers much faster than GCC. It cannot share conda-forge's libraries.
prefer_clang() {
  [[ -z ${CXX:-} && ! -x $prefix/bin/g++ ]] || return 0
  if has_clang_sanitizers || { can_use_apt && apt_install clang-22 libclang-rt-22-dev; }; then export CXX=clang++-22; fi
}

preset=release
asked_toolkit=
lint=no
test_tools=no
should_build=yes
while [[ ${1:-} == -* ]]; do
  case $1 in
    --preset) preset=${2:?--preset needs a name} && shift ;;
    --cuda) asked_toolkit=${2:?--cuda needs a version} && shift ;;
    --lint) lint=yes ;;
    --test-tools) test_tools=yes ;;
    --no-build) should_build=no ;;
    *) fail "unknown option $1" ;;
  esac
  shift
done
[[ $asked_toolkit =~ ^(1[23]\.[0-9]+)?$ ]] || fail "--cuda takes a version such as 12.9 or 13.0, not '$asked_toolkit'"

install_missing
[[ $lint == no ]] || install_linters
[[ $test_tools == no ]] || install_test_tools
[[ $preset != sanitize && $preset != fuzz ]] || prefer_clang
[[ $should_build == no ]] || build_preset "$root" "$preset" "$@"
