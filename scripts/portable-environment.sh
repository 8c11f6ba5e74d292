#!/usr/bin/env bash
# Fills build/portable with a compiler and libraries whose products need only glibc 2.28. It needs micromamba.
# An argument such as 3.12 adds that Python, with the tools that build a wheel, as build/portable/python3.12.
# `old` adds Java 8 and GCC 8's runtime, which the packages are tried with.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $(uname -m) != x86_64 ]]; then
  echo "The portable build is for x86-64. Here, use 'pip install .' or scripts/jar.sh." >&2
  exit 1
fi
if ! command -v micromamba >/dev/null; then
  echo "The portable build takes its compiler and libraries from conda-forge. Put micromamba on PATH." >&2
  exit 1
fi
scripts/install-deps.sh test
# shellcheck source=scripts/libraries.sh
source scripts/libraries.sh
portable=$PWD/build/portable

# The folder keeps the list that it was made from. The packages stay unpacked in build/portable/mamba, for their
# licences.
create() {
  local folder=$portable/$1 wanted=${*:2}
  [[ $(cat "$folder/wanted" 2>/dev/null) != "$wanted" ]] || return 0
  echo "Installing $folder"
  rm -rf "$folder"
  CONDA_PKGS_DIRS=$portable/mamba/pkgs micromamba create --quiet --yes --root-prefix "$portable/mamba" \
    --prefix "$folder" --override-channels --channel conda-forge "${@:2}"
  echo "$wanted" >"$folder/wanted"
}

# The kernels are tuned for GCC 12.
mapfile -t specifications < <(grep '^[a-z]' packaging/conda-libraries.txt)
create conda gxx_impl_linux-64=12 sysroot_linux-64=2.28 "${specifications[@]}"

# These are only headers, or ask little of glibc. They are copied so that the rest of /usr stays out of sight.
debian=("${header_libraries[@]}" libfarmhash{0,-dev} libhwy{1,-dev})
wanted=$(dpkg-query --show "${debian[@]}")
if [[ $(cat "$portable/debian/wanted" 2>/dev/null) != "$wanted" ]]; then
  rm -rf "$portable/debian"
  mkdir "$portable/debian"
  dpkg-query --listfiles "${debian[@]}" | sed -nE 's,^/(usr/(include|lib|share/cmake)\b),\1,p' |
    tar --create --directory / --no-recursion --files-from - | tar --extract --directory "$portable/debian"
  echo "$wanted" >"$portable/debian/wanted"
fi

for release in "$@"; do
  if [[ $release == old ]]; then
    create java8 openjdk=8
    create gcc8 libstdcxx-ng=8 libgcc-ng=8 zlib
  else
    create "python$release" "python=$release" pip
    "$portable/python$release/bin/python" -m pip install --quiet --disable-pip-version-check \
      --root-user-action ignore --requirement scripts/requirements-wheel.txt
  fi
done
