#!/usr/bin/env bash
# Checks format, lint, types and layers: of the given files and folders, or of the whole project.
# Every check runs, and the last line names those that failed.
set -euo pipefail

paths=()
for path in "$@"; do paths+=("$(realpath --canonicalize-existing -- "$path")"); done
cd "$(dirname "$0")/.."
scripts/install-deps.sh lint
PATH=$PWD/build/venv/bin:$PATH

# Prints the files that match a regular expression, new ones included.
files() {
  local file
  git -c core.quotePath=false ls-files --cached --others --exclude-standard -- "${paths[@]}" | while read -r file; do
    if [[ -f $file && $file =~ $1 ]]; then echo "$file"; fi
  done
}

# Runs a command on the files that come in, if there are any.
on_each() { xargs --no-run-if-empty --delimiter='\n' "$@"; }

check_clang_format() { files '\.(h|c|cc|java)$' | on_each clang-format-19 --dry-run --Werror; }
check_shellcheck() { files '\.sh$|^\.ci/run$' | on_each shellcheck --external-sources; }
check_ruff_format() { files '\.pyi?$' | on_each ruff format --quiet --diff; }
check_ruff() { files '\.pyi?$' | on_each ruff check --quiet; }
check_layers() { python scripts/check_layers.py; }

# Scripts import their neighbours, and two folders may each have a module of one name, so each is checked alone.
check_mypy() {
  files '\.py$' | sed '/^tests\//d' | on_each dirname | sort -u | on_each --max-args=1 mypy --no-error-summary
}

# The CUDA driver's sources need NVIDIA's headers, so they are checked only where the build has those.
with_headers() { if grep -q gpu/cuda/ build/release/compile_commands.json; then cat; else sed '\|/gpu/cuda/|d'; fi; }

# Headers are checked through the sources that include them. The largest go first, so that the cores finish together.
# Warnings are the compiler's job, and one of Highway's targets shows as much as all of them.
check_clang_tidy() {
  [[ -f build/release/compile_commands.json ]] || scripts/build.sh >/dev/null || return
  cmake --build build/release --target inferry_message_sources >/dev/null || return
  files '\.cc$' | with_headers | on_each ls -S | on_each --max-args=1 --max-procs="$(nproc)" \
    clang-tidy-19 -p build/release --quiet --extra-arg=-w --extra-arg=-DHWY_COMPILE_ONLY_STATIC 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}

failed=()
for check in clang_format shellcheck ruff_format ruff layers mypy clang_tidy; do
  echo "== ${check/_/-}"
  "check_$check" || failed+=("${check/_/-}")
done
if ((${#failed[@]} > 0)); then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
echo "All checks passed."
