#!/usr/bin/env bash
# The demo, and the examples that download a model.
# $PYTHON (by default python3) must have the packages that those name in their first lines.
set -euo pipefail
cd "$(dirname "$0")/../.."

python=${PYTHON:-python3}
kitten=../shared/corpus/images/kitten.jpg
scripts/demo.sh --once
"$python" examples/minilm/compare.py
if [[ ! -f $kitten ]]; then
  echo "There is no $kitten: skipping ResNet-18."
  exit
fi
answer=$("$python" examples/resnet18/classify.py "$kitten")
echo "$answer"
[[ $(grep --max-count=1 '"label"' <<<"$answer") =~ [\"\ ]cat[\",] ]]
