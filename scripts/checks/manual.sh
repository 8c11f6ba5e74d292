#!/usr/bin/env bash
# The manual's C, C++ and Java, and its lines that save a case from each framework.
# It also runs OpenVINO's and PyTorch's if $PYTHON has both, the Spark page if spark-submit is on PATH, the GPU
# page if there is an OpenCL device, and the ARM example after `scripts/cross.sh armv7`.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/jar.sh
INFERRY_TF1_PYTHON=$(scripts/tensorflow-python.sh 1)
INFERRY_TF2_PYTHON=$(scripts/tensorflow-python.sh 2)
INFERRY_MXNET_PYTHON=$(scripts/mxnet-python.sh)
export INFERRY_TF1_PYTHON INFERRY_TF2_PYTHON INFERRY_MXNET_PYTHON
build/venv/bin/python -m pytest tests/manual/check_manual.py "$@"
