#!/bin/sh
# Starts inferry on the loader and C library that came with it, however old the system's are.
root=$(dirname "$(dirname "$(readlink -f "$0")")")
exec "$root"/lib/libc/ld-linux*.so.* --library-path "$root/lib/libc" --argv0 "$0" "$root/libexec/inferry" "$@"
