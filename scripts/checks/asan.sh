#!/usr/bin/env bash
# The C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/install-deps.sh sanitize
scripts/build.sh asan
ctest --preset asan --no-tests=error
