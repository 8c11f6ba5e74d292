#!/usr/bin/env bash
# Builds a wheel in build/dist that needs no system package, for $PYTHON (by default python3).
# With INFERRY_CUDA_ROOT set it has the CUDA module, whose libraries come with the extra `cuda`.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-deps.sh test
tools=build/wheel-tools
"${PYTHON:-python3}" -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check --requirement scripts/requirements-wheel.txt

# The compiler and flags of the release build, so that the compiler cache serves both.
export SKBUILD_CMAKE_ARGS=-GNinja CXX=${CXX:-c++}
rm -rf build/wheel-plain
"$tools/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation --wheel-dir build/wheel-plain .
PATH=$PWD/$tools/bin:$PATH auditwheel repair --wheel-dir build/dist build/wheel-plain/*.whl \
  --exclude=lib{cudart,cublasLt,cudnn,nvrtc}.so.\*
