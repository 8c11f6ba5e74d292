#!/usr/bin/env bash
# Builds a preset, by default `release`, with its tests and bindings.
# Further arguments name the targets, by default all.
set -euo pipefail
cd "$(dirname "$0")/.."

preset=${1:-release}
targets=("${@:2}")
options=(-DINFERRY_TESTS=ON)
# An interpreter cannot load a library that was built with sanitizers.
if [[ $preset == release ]]; then
  options+=(-DINFERRY_JAVA=ON -DINFERRY_PYTHON=ON "-DPython_EXECUTABLE=$PWD/build/venv/bin/python")
fi
cmake --preset "$preset" "${options[@]}"
cmake --build --preset "$preset" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${targets[@]:-all}"
