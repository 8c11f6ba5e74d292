#!/usr/bin/env bash
# Installs what is needed, builds everything and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-deps.sh test
scripts/build.sh
ctest --preset release --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
build/venv/bin/python -m pytest tests "$@"
scripts/jar.sh test
