#!/usr/bin/env bash
# The wheel and `pip install git+file://`, each in a new environment outside the checkout, beside TensorFlow and gRPC.
# It needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD

scripts/wheel.sh
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp -r examples/digits tests/python/installed.py "$folder"
cd "$folder"
# PoCL, which the tests install, cannot share a process with TensorFlow.
mkdir no-drivers
export OCL_ICD_VENDORS=$folder/no-drivers

python3 -m venv environment
pip() { environment/bin/pip --quiet --disable-pip-version-check "$@"; }
pip install tensorflow-cpu==2.19.1 onnx grpcio

pip install --no-index --find-links "$root/build/dist" inferry
environment/bin/python installed.py
pip uninstall --yes inferry
SKBUILD_CMAKE_ARGS=-GNinja CXX=${CXX:-c++} pip install "git+file://$root"
environment/bin/python installed.py
