#!/usr/bin/env bash
# Random graphs of every op, and models that OpenVINO converts from PyTorch and from the corpus, against OpenVINO.
# With --record it renews tests/openvino/recorded.tar.xz instead. The tools are those of $INFERRY_OPENVINO_PYTHON, or
# are installed in build/.
set -euo pipefail
cd "$(dirname "$0")/../.."

prefix=$PWD/build/openvino-tools
if [[ -z ${INFERRY_OPENVINO_PYTHON:-} && ! -f $prefix/installed ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "This needs PyTorch 2.6, which still traces. Install micromamba, or set INFERRY_OPENVINO_PYTHON." >&2
    exit 1
  fi
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
    python=3.11 'pytorch=2.6.*=cpu_generic*' 'torchvision=0.21.*=cpu*' pip
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check openvino==2026.5.1 nncf==3.4.0
  touch "$prefix/installed"
fi
python=${INFERRY_OPENVINO_PYTHON:-$prefix/bin/python}

cases=build/openvino-oracle
rm -rf "$cases"
if [[ ${1:-} == --record ]]; then
  "$python" tests/openvino/oracle/record.py "$cases" 1
  "$python" tests/openvino/oracle/record_models.py "$cases" --only convnet tagger decoder encoder scripted
  (cd "$cases" && tar --create --xz --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -- *) \
    >tests/openvino/recorded.tar.xz
  exit
fi
"$python" tests/openvino/oracle/record.py "$cases" 1 2 3 4 5 6
"$python" tests/openvino/oracle/record_models.py "$cases"
INFERRY_IR_CASES=$cases build/venv/bin/python -m pytest tests/openvino
