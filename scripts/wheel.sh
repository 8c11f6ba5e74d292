#!/usr/bin/env bash
# Builds a wheel in build/dist that needs only glibc 2.28, for each version of Python that is named, by default that of
# python3. The one for 3.12 serves later versions too. It needs micromamba.
# With INFERRY_CUDA_ROOT set it has the CUDA module, whose libraries come with the extra `cuda`.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/common.sh
source packaging/common.sh

(($# > 0)) || set -- "$(python3 -c 'import sys; print("%d.%d" % min(sys.version_info[:2], (3, 12)))')"
scripts/portable-environment.sh "$@"
work=build/portable/unpacked
unpacked=$work/inferry-$version
licences=$unpacked/inferry/share/licenses
mkdir -p build/dist

for release in "$@"; do
  python=build/portable/python$release/bin/python
  rm -rf "$work"
  # The folder is as deep as that of portable.sh, so that the compiler cache serves both.
  SKBUILD_BUILD_DIR=build/portable/wheel$release CMAKE_TOOLCHAIN_FILE=$PWD/cmake/toolchains/portable.cmake \
    "$python" -m pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation --wheel-dir "$work" .
  "$python" -m wheel unpack --dest "$work" "$work"/*.whl >/dev/null

  copy_licences "$licences"
  tools=build/portable/python$release/lib/python$release/site-packages
  cp "$tools"/nanobind-*/licenses/LICENSE "$licences/nanobind"
  sed '/\*\//q' "$tools/nanobind/ext/robin_map/include/tsl/robin_map.h" >"$licences/robin-map"
  scripts/bundle_libraries.py --portable build/portable "$unpacked" --libraries "$unpacked/inferry/lib" \
    --licences "$licences"
  sed -i 's/^\(Tag: .*-\)linux_/\1manylinux_2_28_/' "$unpacked"/*.dist-info/WHEEL
  "$python" -m wheel pack --dest-dir build/dist "$unpacked"
done
