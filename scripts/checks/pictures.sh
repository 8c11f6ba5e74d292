#!/usr/bin/env bash
# Resizes, letterboxes and boxes against TensorFlow, MXNet and Ultralytics' YOLO. $INFERRY_YOLO_PYTHON may name a Python
# that has ultralytics and onnx.
set -euo pipefail
cd "$(dirname "$0")/../.."

tf2=$(scripts/tensorflow-python.sh 2)
"$tf2" tests/pictures/check_tensorflow.py
mxnet=$(scripts/mxnet-python.sh)
"$mxnet" tests/pictures/check_mxnet.py

prefix=$PWD/build/yolo
if [[ -z ${INFERRY_YOLO_PYTHON:-} && ! -f $prefix/installed ]]; then
  /usr/bin/python3 -m venv "$prefix"
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check ultralytics-opencv-headless==8.4.190 onnx
  touch "$prefix/installed"
fi
mkdir -p "$prefix"
YOLO_OFFLINE=true YOLO_AUTOINSTALL=false YOLO_CONFIG_DIR=$prefix \
  "${INFERRY_YOLO_PYTHON:-$prefix/bin/python}" tests/pictures/check_yolo.py
