#!/usr/bin/env bash
# Random models of every layer and application, against four versions of Keras.
set -euo pipefail
cd "$(dirname "$0")/../.."

cases=build/keras-oracle
for flavour in 1:keras224 1:tf114 2:tf_keras 2:graph_mode 2:keras3; do
  python=$(scripts/tensorflow-python.sh "${flavour%:*}")
  "$python" tests/keras/record.py "${flavour#*:}" "$cases"
done
INFERRY_KERAS_CASES=$cases build/venv/bin/python -m pytest tests/keras
