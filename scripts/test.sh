#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests through CTest.
#
#   scripts/test.sh [--require-gpu] [CTEST_OPTION...]
#
# Without a GPU, the GPU tests are listed as skipped. With --require-gpu, a GPU test that cannot run fails.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
ctest_options=()
for argument; do
  case $argument in
    --require-gpu) export CUDAPROBE_REQUIRE_GPU=1 ;;
    *) ctest_options+=("$argument") ;;
  esac
done

"$root/scripts/setup.sh"
PATH=$root/.deps/env/bin:$PATH
exec ctest --test-dir "$root/build" --output-on-failure --no-tests=error --parallel "$(nproc)" "${ctest_options[@]}"
