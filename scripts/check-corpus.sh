#!/usr/bin/env bash
# Compares inferry's answers with those recorded in ../shared/corpus, a collection of real models that is kept beside
# the repository. It is skipped where there is none. Arguments go to `inferry run`, as in `--device reference`.
set -euo pipefail
cd "$(dirname "$0")/.."

shared=../shared
if [[ ! -d $shared/corpus ]]; then
  echo "There is no $shared/corpus: skipping the corpus."
  exit
fi

# The cases in the formats that inferry reads.
cases=("$shared"/corpus/{onnx,tf-savedmodel,tf-graphdef,keras,openvino,seeds})
exec build/venv/bin/python "$shared/tools/check_corpus.py" --flags="$*" "${cases[@]}"
