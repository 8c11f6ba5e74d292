#!/usr/bin/env bash
# The README's two commands on a new Debian, which has only what they install. It needs root.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/install-deps.sh roots
build/venv/bin/python -m pytest --capture=no tests/release/check_readme.py "$@"
