#!/usr/bin/env bash
# The C++ tests under ThreadSanitizer.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/install-deps.sh sanitize
scripts/build.sh tsan
ctest --preset tsan --no-tests=error
