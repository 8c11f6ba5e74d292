#!/usr/bin/env bash
# Text pipelines against Python's re, jieba, Keras and Hugging Face's tokenizers, whose published files it downloads.
set -euo pipefail
cd "$(dirname "$0")/../.."

packages=build/text-oracles
if [[ ! -f $packages/installed ]]; then
  build/venv/bin/python -m pip install --quiet --disable-pip-version-check --upgrade --target "$packages" \
    tokenizers==1.0.1 huggingface_hub==2.9.0
  touch "$packages/installed"
fi
tf1=$(scripts/tensorflow-python.sh 1)
INFERRY_TF1_PYTHON=$tf1 INFERRY_TEXT_SCALE=12 PYTHONPATH=$packages \
  build/venv/bin/python -m pytest tests/text/test_*.py tests/text/check_*.py "$@"
