#!/usr/bin/env bash
# Real clients against the server, and the corpus through every protocol. Needs Maven, a JDK and micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ ! -d ../shared/corpus ]]; then
  echo "There is no ../shared/corpus: skipping the clients."
  exit
fi
clients=build/clients
pip_install() {
  [[ -d $clients/$1 ]] ||
    build/venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --target "$clients/$1" "$2"
}

# The older one still has the stubs for grpc.beta.
pip_install api1 tensorflow-serving-api==1.10.1
pip_install api2 tensorflow-serving-api==2.19.1
[[ -d $clients/grpcurl ]] || micromamba create --yes --quiet --prefix "$PWD/$clients/grpcurl" --channel conda-forge grpcurl
[[ -d $clients/jars ]] ||
  mvn --quiet --batch-mode --file tests/clients/java dependency:copy-dependencies -DoutputDirectory="$PWD/$clients/jars"

INFERRY_TF1_PYTHON=$(scripts/tensorflow-python.sh 1)
INFERRY_TF2_PYTHON=$(scripts/tensorflow-python.sh 2)
export INFERRY_TF1_PYTHON INFERRY_TF2_PYTHON
build/venv/bin/python -m pytest tests/clients/check_*.py "$@"
