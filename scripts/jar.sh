#!/usr/bin/env bash
# Builds the jars in bindings/java/*/target. Those of core and spark (*-all.jar) have the native libraries inside.
#   jar.sh          builds them
#   jar.sh test     also runs their tests
#   jar.sh install  also puts them in the local Maven repository
# Further arguments go to Maven, such as `--projects core`.
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-package} in
  package) goals=(package -DskipTests) ;;
  test) goals=(package) ;;
  install) goals=(install -DskipTests) ;;
  *)
    echo "usage: $0 [package|test|install] [MAVEN ARGUMENT]..." >&2
    exit 1
    ;;
esac

scripts/install-deps.sh test
scripts/build.sh release inferry_jni

architecture=$(uname -m)
natives=build/java/natives/linux-${architecture/x86_64/amd64}
rm -rf build/java bindings/java/core/target/classes/org/inferry/natives
libraries=(build/release/lib/libinferry_{jni,hdf5}.so)
for driver in build/release/lib/libinferry_{opencl,cuda}.so; do
  if [[ -f $driver ]]; then libraries+=("$driver"); fi
done
scripts/bundle_libraries.py "$natives" "${libraries[@]}"
cmake --install build/release --component dictionary --prefix "$natives" >/dev/null
index=$(find "$natives" -mindepth 1 -type d -printf '%P/\n' -o -printf '%P\n')
echo "$index" >"$natives/index"

PYTHONPATH=tests/command build/venv/bin/python tests/java/fixtures.py build/java/fixtures
mvn --batch-mode --quiet --file bindings/java/pom.xml "${goals[@]}" "${@:2}"
