#!/usr/bin/env bash
# Builds a preset, by default `release`, with its tests. Further arguments name the targets, by default all.
set -euo pipefail
cd "$(dirname "$0")/.."

preset=${1:-release}
targets=("${@:2}")
cmake --preset "$preset" -DINFERRY_TESTS=ON
cmake --build --preset "$preset" --parallel "$(nproc)" --target "${targets[@]:-all}"
