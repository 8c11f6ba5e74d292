#!/usr/bin/env bash
# Prints the folder of an environment that has MXNet with the real mxnet-model-server 0.4 (argument 0), or with the real
# multi-model-server 1.1.11 (argument 1). It is installed in build/ if it is not there. The latter also needs Java.
set -euo pipefail
cd "$(dirname "$0")/.."

install_0() {
  if ! command -v micromamba >/dev/null; then
    echo "mxnet-model-server 0.4 needs Python 3.6. Install micromamba." >&2
    exit 1
  fi
  # From 3.6.7 on, it misreads every form.
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge python=3.6.6 pip
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check --prefer-binary mxnet==1.9.1 flask==1.0.2 \
    werkzeug==0.14.1 flask-cors==3.0.6 'jinja2<3' 'itsdangerous<2' 'markupsafe<2' jsonschema==2.6.0 pillow psutil \
    fasteners boto3
  # Its other requirements serve only to convert ONNX models.
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps mxnet-model-server==0.4
}

install_1() {
  /usr/bin/python3 -m venv "$1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check \
    multi-model-server==1.1.11 model-archiver==1.0.3 mxnet==1.9.1 numpy==1.23.5
}

generation=${1:-}
if [[ $generation != [01] ]]; then
  echo "Usage: $0 0|1" >&2
  exit 1
fi
prefix=$PWD/build/mms/mms$generation
if [[ ! -f $prefix/installed ]]; then
  rm -rf "$prefix"
  "install_$generation" "$prefix" >&2
  touch "$prefix/installed"
fi
echo "$prefix"
