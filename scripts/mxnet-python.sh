#!/usr/bin/env bash
# Prints the path of a Python that has MXNet 1.9.1. That is $INFERRY_MXNET_PYTHON if set. Otherwise it is installed in
# build/.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/build/mxnet
if [[ -z ${INFERRY_MXNET_PYTHON:-} && ! -f $prefix/installed ]]; then
  rm -rf "$prefix"
  /usr/bin/python3 -m venv "$prefix"
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check mxnet==1.9.1 numpy==1.23.5 >&2
  touch "$prefix/installed"
fi
echo "${INFERRY_MXNET_PYTHON:-$prefix/bin/python}"
