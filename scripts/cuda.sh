#!/usr/bin/env bash
# Adds the CUDA module to the release build. It needs no GPU and no toolkit: NVIDIA's wheels, about 1.5 GB once
# unpacked, go into build/cuda. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-deps.sh cuda
if ! cmp -s scripts/requirements-cuda.txt build/cuda/requirements-cuda.txt; then
  rm -rf build/cuda
  /usr/bin/python3 -m venv build/cuda/tools
  build/cuda/tools/bin/pip install --quiet --disable-pip-version-check --no-deps --target build/cuda \
    --requirement scripts/requirements-cuda.txt
  cp scripts/requirements-cuda.txt build/cuda
fi
cmake --preset release "-DINFERRY_CUDA_ROOT=$PWD/build/cuda/nvidia" "$@"
cmake --build --preset release --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target inferry_command
