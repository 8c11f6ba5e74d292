#!/usr/bin/env bash
# The limits of docs/limits.md that take too long to reach for the ordinary tests.
set -euo pipefail
cd "$(dirname "$0")/../.."

build/venv/bin/python -m pytest --quiet tests/limits/check_slow_limits.py
