#!/usr/bin/env bash
# Unpacks Debian's packages for another architecture into a folder, from the host's package sources. Apt gets a state
# of its own, so the host's is neither read nor changed.
set -euo pipefail

if (($# < 3)); then
  echo "usage: $0 FOLDER DEBIAN_ARCHITECTURE PACKAGE..." >&2
  exit 1
fi
root=$(realpath --canonicalize-missing "$1")
architecture=$2
packages=("${@:3}")
state=$root/var/lib/sysroot
[[ $(cat "$state/packages" 2>/dev/null) != "${packages[*]}" ]] || exit 0

echo "Unpacking $architecture packages into $root"
mkdir -p "$state"/{lists,archives}/partial
touch "$state/status"
apt=(
  apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
  -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)"
)
# The host's configuration has hooks that would clean the host's cache, and may hold a proxy that is needed.
echo '#clear APT::Update::Post-Invoke; #clear APT::Update::Post-Invoke-Success;' >"$state/apt.conf"
apt+=(-c "$state/apt.conf")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends "${packages[@]}"
printf '%s\0' "$state"/archives/*.deb | xargs -0 -P "$(nproc)" -I{} dpkg-deb --extract {} "$root"

# An absolute link would lead to the host's file.
find "$root" -type l -lname '/*' -printf '%p\0%l\0' | while read -r -d '' link && read -r -d '' target; do
  ln -sfn "$(realpath --no-symlinks --canonicalize-missing --relative-to="${link%/*}" "$root$target")" "$link"
done
rm -r "$state"/{lists,archives}
echo "${packages[*]}" >"$state/packages"
