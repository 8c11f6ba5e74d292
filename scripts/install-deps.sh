#!/usr/bin/env bash
# Installs what is missing on Debian 12. Each level includes those before it.
#   build  the compiler and the libraries
#   test   GoogleTest, PoCL, a JDK with Maven, and a Python environment in build/venv
#   lint   the formatters, linters and type checker
# armv7 and aarch64 stand apart: a cross compiler and an emulator. console adds a browser and two shells to build,
# sanitize adds Clang and its run-time libraries, cuda adds what fetches NVIDIA's wheels, deb adds Debian's packaging
# tools, and roots adds to test what makes a new Debian.
set -euo pipefail
cd "$(dirname "$0")/.."

level=${1:-build}
case $level in
  build | test | lint | armv7 | aarch64 | console | sanitize | cuda | deb | roots) ;;
  *)
    echo "usage: $0 [build|test|lint|armv7|aarch64|console|sanitize|cuda|deb|roots]" >&2
    exit 1
    ;;
esac

# shellcheck source=scripts/libraries.sh
source scripts/libraries.sh
packages=(cmake ninja-build ccache pkg-config curl python3-jieba)
case $level in
  armv7) packages+=(g++-arm-linux-gnueabihf qemu-user-static) ;;
  aarch64) packages+=(g++-aarch64-linux-gnu qemu-user-static) ;;
  *) packages+=(g++ "${libraries[@]}" libgrpc++-dev libprotobuf-dev protobuf-compiler "${opencl_libraries[@]}") ;;
esac
if [[ $level == console ]]; then packages+=(chromium fonts-inter fonts-jetbrains-mono fish zsh); fi
if [[ $level == sanitize ]]; then packages+=(clang-19 libclang-rt-19-dev llvm-19); fi
if [[ $level == cuda ]]; then packages+=(python3-venv); fi
if [[ $level == deb ]]; then packages+=(dpkg-dev); fi
if [[ $level == roots ]]; then packages+=(debootstrap); fi
requirements=()
if [[ $level == test || $level == lint || $level == roots ]]; then
  packages+=("${test_libraries[@]}" python3-venv python3-dev default-jdk-headless maven pocl-opencl-icd)
  requirements+=(scripts/requirements-test.txt)
fi
if [[ $level == lint ]]; then
  packages+=(git clang-format-19 clang-tidy-19 shellcheck)
  requirements+=(scripts/requirements-lint.txt)
fi

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. Assuming that the equivalents of these are installed: ${packages[*]}" >&2
    return
  fi
  local missing=() package
  for package in "${packages[@]}"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}"
}

# The environment keeps a copy of each list that it has installed.
install_requirements() {
  local list
  for list in "${requirements[@]}"; do
    if build/venv/bin/python -c '' 2>/dev/null && cmp -s "$list" "build/venv/${list##*/}"; then continue; fi
    echo "Installing $list into build/venv"
    build/venv/bin/python -m pip --version &>/dev/null || /usr/bin/python3 -m venv --clear build/venv
    build/venv/bin/python -m pip install --quiet --disable-pip-version-check --requirement "$list"
    cp "$list" build/venv/
  done
}

install_packages
install_requirements
