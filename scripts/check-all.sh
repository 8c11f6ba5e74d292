#!/usr/bin/env bash
# The checks that are too slow for every change. Runs the named parts, or all of them.
#   asan       the C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer
#   tsan       the C++ tests under ThreadSanitizer
#   onnx       ONNX's conformance cases and the importer's tests
#   tensorflow fresh random graphs and models, against TensorFlow 1.14 and 2. See tensorflow-python.sh.
#   keras      random models of every layer and application, against four versions of Keras
#   reference  the corpus on the reference device
#   examples   the demo, and the examples that download a model. $PYTHON (by default python3) must have the packages
#              that those name in their first lines.
set -euo pipefail
cd "$(dirname "$0")/.."

build() { cmake --preset "$1" -DINFERRY_TESTS=ON && cmake --build --preset "$1" --parallel "$(nproc)"; }
test_preset() { build "$1" && ctest --preset "$1" --no-tests=error; }

check_asan() { test_preset asan; }
check_tsan() { test_preset tsan; }
check_onnx() { build release && build/venv/bin/python -m pytest tests/onnx; }
check_reference() { build release && scripts/check-corpus.sh --device reference; }

check_tensorflow() {
  local recordings=build/tensorflow/recordings generation python
  build release && mkdir -p "$recordings" || return
  for generation in 1 2; do
    python=$(scripts/tensorflow-python.sh "$generation") &&
      "$python" tests/tensorflow/oracle/record.py "$recordings/tf$generation.zip" 1 2 3 4 5 6 &&
      "$python" tests/tensorflow/saved/record.py "$recordings/tf$generation.tar.xz" 1 2 3 || return
  done
  INFERRY_TF_RECORDINGS=$recordings build/venv/bin/python -m pytest tests/tensorflow
}

check_keras() {
  local cases=build/keras-oracle flavour python
  build release || return
  for flavour in 1:keras224 1:tf114 2:tf_keras 2:graph_mode 2:keras3; do
    python=$(scripts/tensorflow-python.sh "${flavour%:*}") &&
      "$python" tests/keras/record.py "${flavour#*:}" "$cases" || return
  done
  INFERRY_KERAS_CASES=$cases build/venv/bin/python -m pytest tests/keras
}

check_examples() {
  local python=${PYTHON:-python3} kitten=../shared/corpus/images/kitten.jpg answer
  scripts/demo.sh --once && "$python" examples/minilm/compare.py || return
  if [[ ! -f $kitten ]]; then
    echo "There is no $kitten: skipping ResNet-18."
    return
  fi
  answer=$("$python" examples/resnet18/classify.py "$kitten") || return
  echo "$answer"
  [[ $(grep --max-count=1 '"label"' <<<"$answer") =~ [\"\ ]cat[\",] ]]
}

all=(asan tsan onnx tensorflow keras reference examples)
(($# > 0)) || set -- "${all[@]}"
for part in "$@"; do
  if ! declare -F -- "check_$part" >/dev/null; then
    echo "There is no part '$part'. The parts are: ${all[*]}" >&2
    exit 1
  fi
done

scripts/install-deps.sh test
failed=()
for part in "$@"; do
  echo "== $part"
  "check_$part" || failed+=("$part")
done
if ((${#failed[@]} > 0)); then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
echo "Passed: $*"
