#!/usr/bin/env bash
# Prints the path of a Python that has TensorFlow 1.14 with Keras 2.2.4 (argument 1), or TensorFlow 2 with tf_keras and
# Keras 3 (argument 2). That is $INFERRY_TF1_PYTHON or $INFERRY_TF2_PYTHON if set. Otherwise it is installed in build/.
set -euo pipefail
cd "$(dirname "$0")/.."

install_1() {
  if ! command -v micromamba >/dev/null; then
    echo "TensorFlow 1.14 needs Python 3.7. Install micromamba, or set INFERRY_TF1_PYTHON." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge \
    python=3.7 tensorflow=1.14 keras=2.2.4 'h5py<3' 'protobuf<3.21' 'numpy<1.20'
}

install_2() {
  /usr/bin/python3 -m venv "$1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check tensorflow-cpu==2.19.1 tf_keras==2.19.0 keras==3.16.0
}

generation=${1:-}
if [[ $generation != [12] ]]; then
  echo "Usage: $0 1|2" >&2
  exit 1
fi
given=INFERRY_TF${generation}_PYTHON
prefix=$PWD/build/tensorflow/tf$generation
if [[ -z ${!given:-} && ! -f $prefix/installed ]]; then
  rm -rf "$prefix"
  "install_$generation" "$prefix" >&2
  touch "$prefix/installed"
fi
echo "${!given:-$prefix/bin/python}"
