#!/usr/bin/env bash
# Fuzzes each parser under ASan and UBSan for FUZZ_SECONDS, by default 300. Arguments name the targets.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/install-deps.sh sanitize
scripts/build.sh asan fuzz
work=$PWD/build/fuzz
[[ $work/seeds/done -nt tests/fuzz/fuzz_seeds.py ]] ||
  PYTHONPATH=tests/command build/venv/bin/python tests/fuzz/fuzz_seeds.py "$work"
touch "$work/seeds/done"
(($# > 0)) || mapfile -t targets < <(basename --multiple "$work"/seeds/*/)

export INFERRY_FUZZ_MODELS=$work/models UBSAN_OPTIONS=print_stacktrace=1
# Recording where each block was allocated is slow. Replaying a fault's input without this shows it.
export ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=32
failed=()
for target in "$@" "${targets[@]}"; do
  # The first folder gains the inputs that reach new code, and the next run goes on from them.
  folders=("$work/corpus/$target" "$work/seeds/$target")
  [[ -d tests/fuzz/findings/$target ]] && folders+=("tests/fuzz/findings/$target")
  mkdir -p "${folders[0]}" "$work/faults/$target"
  # Leaks are looked for at the exit, which is much quicker than after each input. With this many branches, the
  # entropic schedule takes a sixth of the time.
  INFERRY_FUZZ_TARGET=$target build/asan/tests/bin/fuzz -max_total_time="${FUZZ_SECONDS:-300}" -timeout=30 \
    -detect_leaks=0 -entropic=0 -artifact_prefix="$work/faults/$target/" "${folders[@]}" &>"$work/$target.log" ||
    failed+=("$target")
  echo "$target: $(grep -aE '^(Done|SUMMARY)' "$work/$target.log" | tail -n 1)"
done
if ((${#failed[@]} > 0)); then
  echo "Failed: ${failed[*]}. The logs and the inputs are in build/fuzz." >&2
  echo "Once a fault is fixed, keep its input in tests/fuzz/findings/TARGET." >&2
  exit 1
fi
