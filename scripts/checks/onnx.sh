#!/usr/bin/env bash
# ONNX's conformance cases and the importer's tests.
set -euo pipefail
cd "$(dirname "$0")/../.."

build/venv/bin/python -m pytest tests/onnx
