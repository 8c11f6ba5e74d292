#!/usr/bin/env bash
# Installs what is needed, builds the command, serves the examples and sends one a picture.
# The server stays up until Ctrl-C, unless --once is given.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($# > 1)) || [[ ${1:---once} != --once ]]; then
  echo "usage: $0 [--once]" >&2
  exit 1
fi

scripts/install-deps.sh build
# A first build leaves out the tests, which need more packages. A later one keeps the folder's setting.
[[ -f build/release/build.ninja ]] || cmake --preset release -DINFERRY_TESTS=OFF
cmake --build --preset release --target inferry_command --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

log=build/demo-$$.log
server=
stop_server() {
  if [[ $server ]] && kill "$server" 2>/dev/null; then wait "$server" || true; fi
  rm -f "$log"
}
trap stop_server EXIT
trap 'exit 0' INT TERM

# Sets $server and $url, or fails if the server ends before it listens.
start_server() {
  : >"$log"
  build/release/bin/inferry serve --http-port "$1" digits=examples/digits shapes=examples/mxnet-model-server \
    market=examples/tensorflow-serving/market words=examples/spark 2>>"$log" &
  server=$!
  until url=$(grep -o 'http://.*' "$log"); do
    kill -0 "$server" 2>/dev/null || return 1
    sleep 0.1
  done
}

# Another program may have the usual port.
if ! start_server 8501 && ! start_server 0; then
  cat "$log" >&2
  exit 1
fi
cat "$log"

request=(curl --data-binary @examples/digits/seven.png "$url/predictions/digits")
printf '\n$ %s\n' "${request[*]}"
"${request[@]}" --silent --show-error --fail-with-body --noproxy '*'
printf '\n\n'

if (($# == 0)); then
  echo "Serving on $url, with a console at $url/ui. Press Ctrl-C to stop."
  wait "$server"
fi
