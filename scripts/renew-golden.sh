#!/usr/bin/env bash
# Writes the snapshots in tests/golden anew. Read `git diff tests/golden` afterwards.
#
#   scripts/renew-golden.sh [--preset NAME]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CUDAPROBE_RENEW_GOLDEN=1 exec "$root/scripts/test.sh" "$@" --tests-regex Golden
