#!/usr/bin/env bash
# One series of requests to the real mxnet-model-server 0.4, the real multi-model-server and ours, and the stand-in for
# MXNet against MXNet. It needs Java and micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."

recordings=build/mms/recordings
PYTHONPATH=tests/command build/venv/bin/python tests/mms/record.py "$recordings" --with-archive
INFERRY_MMS_RECORDINGS=$recordings build/venv/bin/python -m pytest tests/mms/test_mms_parity.py "$@"
