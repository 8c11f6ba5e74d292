#!/usr/bin/env bash
# One server under mixed protocols, reloads, bad requests and killed workers for SOAK_MINUTES, by default 20.
set -euo pipefail
cd "$(dirname "$0")/../.."

PYTHONPATH=tests/mms build/venv/bin/python -m pytest --quiet --capture=no tests/serving/soak.py
