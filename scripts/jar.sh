#!/usr/bin/env bash
# Builds the jars in bindings/java/*/target. Those of core and spark (*-all.jar) have the native libraries inside.
#   jar.sh          builds them
#   jar.sh test     also runs their tests
#   jar.sh install  also puts them in the local Maven repository
# Further arguments go to Maven, such as `--projects core`. The libraries need this system's glibc and libstdc++, or
# with a first argument --portable only glibc 2.28.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/common.sh
source packaging/common.sh

portable=()
if [[ ${1:-} == --portable ]]; then
  portable=(--portable build/portable)
  shift
fi
case ${1:-package} in
  package) goals=(package -DskipTests) ;;
  test) goals=(package) ;;
  install) goals=(install -DskipTests) ;;
  *)
    echo "usage: $0 [--portable] [package|test|install] [MAVEN ARGUMENT]..." >&2
    exit 1
    ;;
esac

if ((${#portable[@]} > 0)); then
  scripts/portable.sh --no-tarball
  build=build/portable/native
else
  scripts/install-deps.sh test
  scripts/build.sh release inferry_jni
  build=build/release
fi

architecture=$(uname -m)
natives=build/java/natives/linux-${architecture/x86_64/amd64}
rm -rf build/java bindings/java/core/target/classes/{org/inferry/natives,META-INF/licenses}
install -D --target-directory="$natives" "$build"/lib/libinferry{.so.?,_jni.so,_hdf5.so}
for driver in "$build"/lib/libinferry_{opencl,cuda}.so; do
  if [[ -f $driver ]]; then install "$driver" "$natives"; fi
done
copy_licences build/java/licenses
scripts/bundle_libraries.py "${portable[@]}" "$natives" --libraries "$natives" --licences build/java/licenses
cmake --install "$build" --component dictionary --prefix "$natives" >/dev/null
index=$(find "$natives" -mindepth 1 -type d -printf '%P/\n' -o -printf '%P\n')
echo "$index" >"$natives/index"

PYTHONPATH=tests/command build/venv/bin/python tests/java/fixtures.py build/java/fixtures
mvn --batch-mode --quiet --file bindings/java/pom.xml "${goals[@]}" "${@:2}"
