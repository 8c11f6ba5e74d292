# shellcheck shell=bash disable=SC2034
# What the scripts that make packages share. They source it from the project's root.

# shellcheck source=scripts/libraries.sh
source scripts/libraries.sh
version=$(sed -n 's/^project(inferry VERSION \([0-9.]*\) .*/\1/p' CMakeLists.txt)
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# Whoever unpacks a package must be able to read it.
umask 022

# compile FOLDER [CMAKE_OPTION]...
compile() {
  cmake -S . -B "$1" -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_LIBDIR=lib -DINFERRY_TESTS=OFF "${@:2}"
  cmake --build "$1"
}

# install_all BUILD PREFIX
install_all() {
  cmake --install "$1" --prefix "$2" --strip >/dev/null
  cmake --install "$1" --prefix "$2" --component dictionary >/dev/null
}

# copy_licences FOLDER
# Those of what is compiled into inferry itself, and the texts that Debian's notices refer to.
copy_licences() {
  local package notice
  install -D -m 644 LICENSE "$1/inferry"
  for package in "${header_libraries[@]}"; do
    notice=/usr/share/doc/$package/copyright
    # Boost's is 2 MB, and its licence asks for no notice with machine code.
    if [[ -f $notice && $package != libboost* ]]; then install -m 644 "$notice" "$1/$package"; fi
  done
  if [[ -d /usr/share/common-licenses ]]; then cp --recursive --dereference /usr/share/common-licenses "$1"; fi
}

# make_tarball FOLDER FILE
make_tarball() {
  tar --create --gzip --owner=0 --group=0 --file "$2" --directory "$(dirname "$1")" "$(basename "$1")"
  echo "Made $2"
}
