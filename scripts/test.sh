#!/usr/bin/env bash
# Installs what is needed, builds everything and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-deps.sh test
cmake --preset release -DINFERRY_TESTS=ON
cmake --build --preset release --parallel "$(nproc)"
ctest --preset release --parallel "$(nproc)"
build/venv/bin/python -m pytest tests "$@"
