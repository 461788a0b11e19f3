#!/usr/bin/env bash
# Checks formatting, runs clang-tidy on all C++, shellcheck on the scripts and actionlint on the workflows.
#
#   scripts/lint.sh [BUILD_FOLDER]
#
# Run `scripts/setup.sh --lint` first. clang-tidy reads the compile commands in the folder, which is build by default.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
build=${1:-build}
for folder in "$PWD"/.deps/lint/*/bin; do PATH=$PATH:$folder; done

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

# The sample kernels stand for users' files, and keep their own style.
files '*.cpp' '*.hpp' '*.cu' '*.cuh' ':!examples' ':!tests/data' | xargs -0 clang-format-14 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck --external-sources
files '.github/workflows/*.yml' | xargs -0 actionlint

# The build's own translation units, which between them include every C++ file. clang-tidy cannot parse CUDA 13, so
# nvcc's warnings cover the .cu files. From version 22 it skips library headers, which makes it five times faster.
# It finds a deprecated call inside libstdc++ 12's stable_sort, so deprecations are left to the compilers.
sed -n 's/^ *"file": "\(.*\.c[px][px]\)",\{0,1\}$/\1/p' "$build/compile_commands.json" |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-22 -p "$build" --quiet --config-file=.clang-tidy \
    --header-filter="^$PWD/(bench|$build/layers|cmd|core|kernels|tests)/" \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-deprecated-declarations 2>&1 |
  sed '/ warnings\{0,1\} generated\.$/d'
echo "lint passed"
