#!/usr/bin/env bash
# Builds examples/c for ARMv7 against the tarball of `scripts/cross.sh armv7`, and runs it as a Cortex-A7 would.
set -euo pipefail
cd "$(dirname "$0")/../.."

board=build/arm-example
mkdir -p "$board"
tar -xf build/armv7/inferry-*-armv7.tar.gz -C "$board" --strip-components=1
# shellcheck disable=SC2016 # The loader expands $ORIGIN.
arm-linux-gnueabihf-gcc examples/c/classify.c -o "$board/classify" \
  -I"$board/include" -L"$board/lib" -linferry -Wl,-rpath-link,"$board/lib" -Wl,-rpath,'$ORIGIN/lib'

# On the board, leave out qemu. The tarball's own loader lets the board's glibc be of any age.
qemu-arm-static -cpu cortex-a7 "$board"/lib/libc/ld-linux*.so.* --library-path "$board/lib/libc" \
  "$board/classify" examples/mxnet-model-server examples/mxnet-model-server/shapes.png
