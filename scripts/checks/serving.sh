#!/usr/bin/env bash
# 200 version swaps under load; then the server's tests under ASan, and its core and REST under TSan.
set -euo pipefail
cd "$(dirname "$0")/../.."

pytest=(build/venv/bin/python -m pytest --quiet)
INFERRY_SWAPS=200 "${pytest[@]}" --capture=no tests/serving -k swaps

scripts/install-deps.sh sanitize
export INFERRY_SANITIZED=1
rest=(tests/command/test_{server,tf_serving,kserve}.py)
scripts/build.sh asan inferry_command inferry_grpc inferry_hdf5
INFERRY=build/asan/bin/inferry "${pytest[@]}" tests/serving "${rest[@]}" tests/command/test_*grpc.py

# The system's gRPC is not instrumented, so TSan would report races that are not there.
cmake --preset tsan -DINFERRY_GRPC=OFF
scripts/build.sh tsan inferry_command inferry_hdf5
INFERRY=build/tsan/bin/inferry "${pytest[@]}" tests/serving/test_{versions,queues,operation}.py "${rest[@]}" \
  --deselect tests/command/test_server.py::test_start_up
