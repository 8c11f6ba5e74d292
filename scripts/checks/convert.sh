#!/usr/bin/env bash
# Converts every recorded case to ONNX and to IR, and runs the results in ONNX Runtime and OpenVINO.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools=$PWD/build/convert-tools
if [[ ! -d $tools/openvino ]]; then
  build/venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --target "$tools" openvino==2026.5.1
fi
export PYTHONPATH=$tools

build/venv/bin/python -m pytest tests/convert
corpus=../shared/corpus
for ending in onnx xml; do
  replay=(build/venv/bin/python tests/convert/replay.py "$ending")
  "${replay[@]}" nodes tests/*/recorded.tar.xz tests/tensorflow/oracle/*.zip tests/tensorflow/saved/*.tar.xz
  if [[ -d $corpus ]]; then
    "${replay[@]}" --all "$corpus"/{keras,onnx,openvino}
    "${replay[@]}" --all "$corpus/seeds" --match 'market|tagger|keras3|masked|mobilenet|transformer|unet'
  fi
done
