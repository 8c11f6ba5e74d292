#!/usr/bin/env bash
# Lays out what the image adds to Debian, from a build, with the list of the packages that it needs.
set -euo pipefail
build=${1:?usage: $0 BUILD ROOT}
root=${2:?usage: $0 BUILD ROOT}

for component in runtime dictionary; do
  DESTDIR=$(realpath -m "$root") cmake --install "$build" --prefix /usr --strip --component "$component" >/dev/null
done
install "$(dirname "$0")/tf_serving_entrypoint.sh" "$root/usr/bin"
install -d "$root/models" "$root/usr/share/inferry"

# The package that owns each shared library, whether dpkg knows it under /lib or /usr/lib.
ldd "$root/usr/bin/inferry" "$root"/usr/lib*/libinferry*.so |
  awk '$3 ~ /^\// && $1 !~ /^libinferry/ { sub(/^\/usr/, "", $3); print "*" $3 }' | sort -u |
  xargs dpkg-query --search | cut -d: -f1 | sort -u \
  >"$root/usr/share/inferry/packages.txt"
