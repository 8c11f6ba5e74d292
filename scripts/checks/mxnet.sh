#!/usr/bin/env bash
# Random graphs of every op, the Gluon model zoo and the SSD, against MXNet 1.9.1. See mxnet-python.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."

python=$(scripts/mxnet-python.sh)
cases=build/mxnet-oracle
"$python" tests/mxnet/record.py "$cases" 1
for seed in 2 3 4 5 6; do "$python" tests/mxnet/record.py "$cases" "$seed" --small; done
INFERRY_MXNET_CASES=$cases build/venv/bin/python -m pytest tests/mxnet

# The corpus, where there is one, has no answers for its MXNet models.
shared=../shared
if [[ -d $shared/corpus/mxnet ]]; then
  "$python" tests/mxnet/record_corpus.py "$shared/corpus/mxnet" build/mxnet-corpus
  build/venv/bin/python "$shared/tools/check_corpus.py" build/mxnet-corpus
fi
