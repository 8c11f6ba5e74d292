#!/usr/bin/env bash
# Every package of the release, on a new Debian or on glibc 2.28. It needs root and micromamba.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/install-deps.sh roots
scripts/release.sh
scripts/portable-environment.sh old
build/venv/bin/python -m pytest tests/release/check_{portable,deb}.py "$@"
