#!/usr/bin/env bash
# ONNX's conformance cases, the importer's tests, and what PyTorch's two exporters write. For those, set
# INFERRY_TORCH_PYTHON to a Python with torchvision, onnxscript and onnxruntime, or let this install them in build/.
set -euo pipefail
cd "$(dirname "$0")/../.."

build/venv/bin/python -m pytest tests/onnx

tools=build/torch-exporters
if [[ -z ${INFERRY_TORCH_PYTHON:-} && ! -f $tools/installed ]]; then
  python3 -m venv --clear "$tools"
  "$tools/bin/python" -m pip install --quiet --disable-pip-version-check torchvision onnxscript onnxruntime
  touch "$tools/installed"
fi
for exporter in dynamo torchscript; do
  "${INFERRY_TORCH_PYTHON:-$tools/bin/python}" tests/onnx/check_torch_exports.py "$exporter" build/torch-exports
done
