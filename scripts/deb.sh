#!/usr/bin/env bash
# Builds a package for this Debian in build/dist: the commands, the library and its headers.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/common.sh
source packaging/common.sh

scripts/install-deps.sh deb
compile build/deb -DCMAKE_INSTALL_PREFIX=/usr -DINFERRY_CUDA_ROOT=

# Debian's tools want this layout.
work=build/deb/package
root=$work/debian/inferry
rm -rf "$work"
install_all build/deb "$root/usr"
chmod 644 "$root"/usr/lib/*.so*
documents=$root/usr/share/doc/inferry
copy_licences "$documents/licenses"
rm -r "$documents/licenses"/{common-licenses,inferry}
install -m 644 packaging/debian/copyright "$documents"
gzip --best --no-name <CHANGELOG.md >"$documents/changelog.gz"
install -D -m 644 --target-directory="$root/DEBIAN" packaging/debian/triggers
echo "libinferry ${version%%.*} inferry (>= $version)" >"$root/DEBIAN/shlibs"
cp packaging/debian/control "$work/debian"
printf 'inferry (%s) stable; urgency=medium\n\n  * See changelog.gz.\n\n -- %s  %s\n' "$version" \
  "$(sed -n 's/^Maintainer: //p' packaging/debian/control)" "$(date --rfc-email)" >"$work/debian/changelog"

(
  cd "$work"
  # Only a process that asks for a GPU loads the OpenCL module.
  dpkg-shlibdeps --warnings=0 -xinferry debian/inferry/usr/{bin/inferry,lib/libinferry{.so.?,_grpc.so,_hdf5.so}} \
    -dSuggests debian/inferry/usr/lib/libinferry_opencl.so
  dpkg-gencontrol -Pdebian/inferry
  cd debian/inferry
  find usr -type f -exec md5sum {} + >DEBIAN/md5sums
)
mkdir -p build/dist
dpkg-deb --root-owner-group --build "$root" build/dist
