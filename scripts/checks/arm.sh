#!/usr/bin/env bash
# The ARMv7 build under an emulator: its tests, its tarball, and a part of the corpus.
# `arm.sh aarch64` checks that build instead, and a second argument `all` takes the whole corpus.
set -euo pipefail
cd "$(dirname "$0")/../.."

arch=${1:-armv7}
build=build/$arch
scripts/cross.sh "$arch" -DINFERRY_TESTS=ON
ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)"
INFERRY_CROSS_BUILD=$build build/venv/bin/python -m pytest tests/arm/check_package.py

shared=../shared
if [[ -d $shared/corpus ]]; then
  cases=("$shared"/corpus/{keras/sentiment_bilstm,onnx/ultraface_rfb_320,openvino/gesture_embedder,tf-graphdef/kws_crnn})
  if [[ ${2:-} == all ]]; then
    cases=("$shared"/corpus/{onnx,tf-savedmodel,tf-graphdef,keras,openvino,seeds})
    # mxnet.sh records these answers.
    if [[ -d build/mxnet-corpus ]]; then cases+=(build/mxnet-corpus); fi
  fi
  emulator=$(sed -n 's/^CMAKE_CROSSCOMPILING_EMULATOR:[A-Z]*=//p' "$build/CMakeCache.txt" | tr ';' ' ')
  build/venv/bin/python "$shared/tools/check_corpus.py" --timeout=900 --inferry="$emulator $build/bin/inferry" "${cases[@]}"
fi
