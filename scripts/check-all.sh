#!/usr/bin/env bash
# The checks that are too slow for every change: makes the release build, then runs the named scripts of
# scripts/checks, or all of them. --list says what each does.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t all < <(basename --suffix=.sh scripts/checks/*.sh)
if [[ ${1:-} == --list ]]; then
  for part in "${all[@]}"; do printf '%-12s %s\n' "$part" "$(sed -n '2s/^# //p' "scripts/checks/$part.sh")"; done
  exit
fi
(($# > 0)) || set -- "${all[@]}"
for part in "$@"; do
  if [[ ! -f scripts/checks/$part.sh ]]; then
    echo "There is no part '$part'. The parts are: ${all[*]}" >&2
    exit 1
  fi
done

scripts/install-deps.sh test
scripts/build.sh
failed=()
for part in "$@"; do
  echo "== $part"
  "scripts/checks/$part.sh" || failed+=("$part")
done
if ((${#failed[@]} > 0)); then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
echo "Passed: $*"
