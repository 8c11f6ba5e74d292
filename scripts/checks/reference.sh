#!/usr/bin/env bash
# The corpus on the reference device.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/check-corpus.sh --device reference
