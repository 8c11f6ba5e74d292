#!/usr/bin/env bash
# The console in headless Chromium, the OpenAPI document's schemas, and completion in zsh and fish.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/install-deps.sh console
packages=build/console/packages
[[ -d $packages ]] ||
  build/venv/bin/python -m pip install --quiet --disable-pip-version-check --target "$packages" \
    openapi-spec-validator==0.9.0 playwright==1.65.2 requests
PYTHONPATH=$PWD/$packages build/venv/bin/python -m pytest tests/console/check_*.py tests/command/test_completion.py "$@"
