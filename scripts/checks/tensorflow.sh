#!/usr/bin/env bash
# Fresh random graphs and models, against TensorFlow 1.14 and 2. See tensorflow-python.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."

recordings=build/tensorflow/recordings
mkdir -p "$recordings"
for generation in 1 2; do
  python=$(scripts/tensorflow-python.sh "$generation")
  "$python" tests/tensorflow/oracle/record.py "$recordings/tf$generation.zip" 1 2 3 4 5 6
  "$python" tests/tensorflow/saved/record.py "$recordings/tf$generation.tar.xz" 1 2 3
done
INFERRY_TF_RECORDINGS=$recordings build/venv/bin/python -m pytest tests/tensorflow
