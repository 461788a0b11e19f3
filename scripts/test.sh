#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests through CTest.
#
#   scripts/test.sh [--preset NAME] [--require-gpu] [CTEST_OPTION...]
#
# Without a GPU, the GPU tests are listed as skipped. With --require-gpu, a GPU test that cannot run fails.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/presets.sh
source "$root/scripts/lib/presets.sh"

preset=release
ctest_options=()
while (($# > 0)); do
  case $1 in
    --preset) preset=${2:?--preset needs a name} && shift ;;
    --require-gpu) export CUDAPROBE_REQUIRE_GPU=1 ;;
    *) ctest_options+=("$1") ;;
  esac
  shift
done

"$root/scripts/setup.sh" --preset "$preset"
PATH=$root/.deps/env/bin:$PATH
exec ctest --test-dir "$root/$(build_folder "$preset")" --output-on-failure --no-tests=error --parallel "$(nproc)" \
  "${ctest_options[@]}"
