#!/usr/bin/env bash
# Builds for any x86-64 Linux with glibc 2.28 in build/portable/native, and leaves a tarball in build/dist that runs
# wherever it is unpacked. It needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/common.sh
source packaging/common.sh

if (($# > 1)) || [[ ${1:---no-tarball} != --no-tarball ]]; then
  echo "usage: $0 [--no-tarball]" >&2
  exit 1
fi

scripts/portable-environment.sh
compile build/portable/native --toolchain "$PWD/cmake/toolchains/portable.cmake" --compile-no-warning-as-error \
  -DINFERRY_JAVA=ON "-DINFERRY_CUDA_ROOT=${INFERRY_CUDA_ROOT:-}"
(($# == 0)) || exit 0

name=inferry-$version-x86_64
package=build/portable/package/$name
rm -rf build/portable/package
install_all build/portable/native "$package"
copy_licences "$package/share/licenses"
scripts/bundle_libraries.py --portable build/portable "$package" --libraries "$package/lib" \
  --licences "$package/share/licenses"
mkdir -p build/dist
make_tarball "$package" "build/dist/$name.tar.gz"
