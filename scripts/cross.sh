#!/usr/bin/env bash
# Builds for an ARM board in build/ARCH, and leaves a tarball there that runs wherever it is unpacked.
# Further arguments go to CMake. CROSS_CXX and CROSS_SYSROOT name a vendor's g++ and sysroot in place of Debian's.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/common.sh
source packaging/common.sh

arch=${1:-}
case $arch in
  armv7) debian=armhf triplet=arm-linux-gnueabihf qemu='qemu-arm-static;-cpu;cortex-a7' ;;
  aarch64) debian=arm64 triplet=aarch64-linux-gnu qemu='qemu-aarch64-static;-cpu;cortex-a53' ;;
  *)
    echo "usage: $0 armv7|aarch64 [CMAKE_OPTION]..." >&2
    exit 1
    ;;
esac
build=build/$arch
cxx=${CROSS_CXX:-$triplet-g++}
sysroot=$(realpath --canonicalize-missing "${CROSS_SYSROOT:-build/sysroots/$arch}")

prepare() {
  scripts/install-deps.sh "$arch"
  [[ -z ${CROSS_SYSROOT:-} ]] || return 0
  scripts/sysroot.sh "$sysroot" "$debian" libc6-dev "${libraries[@]}" "${test_libraries[@]}"
}

cross_compile() {
  compile "$build" --toolchain "$PWD/cmake/toolchains/$arch.cmake" \
    -DCMAKE_CXX_COMPILER="$(command -v "$cxx")" -DCMAKE_SYSROOT="$sysroot" \
    -DCMAKE_CROSSCOMPILING_EMULATOR="$qemu;-L;$sysroot;-E;LD_LIBRARY_PATH=$PWD/$build/lib" \
    -DINFERRY_GRPC=OFF -DINFERRY_GPU=OFF "$@"
}

# The C++ runtime is the compiler's, and all else is the sysroot's.
find_library() {
  local path
  case $1 in
    libstdc++.* | libgcc_s.*) path=$("$cxx" -print-file-name="$1") ;;
    *) path=$(find "$sysroot"/{,usr/}lib/ -maxdepth 2 -name "$1" -print -quit) ;;
  esac
  if [[ ! -f $path ]]; then
    echo "$1 is needed, and is not in $sysroot" >&2
    return 1
  fi
  echo "$path"
}

# Copies all that the files need into the package. The C runtime lies apart, since a program that links libinferry
# must keep the one that belongs to its own loader.
gather_libraries() {
  local name folder path
  for name in $(readelf --dynamic "$@" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
    folder=$package/lib
    if [[ $name =~ ^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv))\.so ]]; then folder=$package/lib/libc; fi
    [[ ! -e $folder/$name ]] || continue
    path=$(find_library "$name")
    install -D "$path" "$folder/$name"
    gather_libraries "$path"
  done
}

gather_licences() {
  local file
  copy_licences "$package/share/licenses"
  for file in "$sysroot"/usr/share/doc/*lib*/copyright; do
    if [[ -f $file ]]; then install -m 644 "$file" "$package/share/licenses/$(basename "${file%/*}")"; fi
  done
}

pack() {
  local name=inferry-$version-$arch binaries
  package=$build/package/$name
  rm -rf "$build/package"
  install_all "$build" "$package"
  mapfile -t binaries < <(find "$package" -type f \( -name '*.so*' -o -path '*/bin/inferry' \))
  gather_libraries "${binaries[@]}"
  gather_licences
  # With these beside it, the command in the build folder runs too.
  find "$package/lib" -maxdepth 1 -type f ! -name 'libinferry*' -exec cp --target-directory="$build/lib" {} +
  if [[ -f $package/bin/inferry ]]; then
    install -D "$package/bin/inferry" "$package/libexec/inferry"
    install packaging/launcher.sh "$package/bin/inferry"
  fi
  make_tarball "$package" "$build/$name.tar.gz"
}

prepare
cross_compile "${@:2}"
pack
