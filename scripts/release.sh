#!/usr/bin/env bash
# Builds every package of a release in build/dist, which it empties first. It needs Debian 12 on x86-64, and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/common.sh
source packaging/common.sh

if (($# > 0)); then
  echo "usage: $0" >&2
  exit 1
fi

scripts/portable-environment.sh
rm -rf build/dist
scripts/portable.sh
scripts/wheel.sh 3.10 3.11 3.12
scripts/jar.sh --portable
cp bindings/java/{core/target/inferry,hadoop/target/inferry-hadoop}-"$version".jar \
  "bindings/java/spark/target/inferry-spark-$version-all.jar" build/dist
scripts/deb.sh
for arch in armv7 aarch64; do
  scripts/cross.sh "$arch"
  cp "build/$arch/inferry-$version-$arch.tar.gz" build/dist
done

cd build/dist
sha256sum inferry* >SHA256SUMS
du --apparent-size --si -- *
