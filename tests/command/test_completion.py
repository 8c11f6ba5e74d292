"""Completion, as each shell that is installed runs it."""

import re
import shutil
import subprocess

import pytest

# Each loads the script from its first argument, and prints what it offers for the line in its second.
DRIVERS = {
    "bash": """source "$1"; read -ra COMP_WORDS <<<"$2"; [[ $2 == *' ' ]] && COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _inferry "${COMP_WORDS[0]}"; printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """compdef() { }; _files() { }; _describe() { print -l -- ${(P)2} }; source $1
        words=("${(@s: :)2}"); CURRENT=$#words; _inferry""",
    "fish": "source $argv[1]; complete --do-complete $argv[2]",
}


@pytest.fixture(params=DRIVERS)
def offered(inferry, request, tmp_path):
    shell = request.param
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    script = tmp_path / "script"
    script.write_text(inferry.succeeds("completion", shell))
    (tmp_path / "empty").mkdir()

    def complete(line):
        start = ["fish", "--no-config", "-c", DRIVERS[shell]] if shell == "fish" else [shell, "-c", DRIVERS[shell], "-"]
        command = [*start, script, f"{inferry.path} {line}"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path / "empty", timeout=30)
        assert done.stderr == ""
        return set(re.findall(r"^[\w-]+", done.stdout, re.MULTILINE))

    return complete


def test_commands_options_and_values(offered):
    assert offered("c") == {"check", "convert", "completion"}
    assert offered("bench m --tr") == {"--trace"}
    assert offered("serve --precision ") == {"exact", "fast"}
    assert offered("run m --device re") == {"reference"}
    assert offered("completion ") == {"bash", "fish", "zsh"}
    assert offered("bench --json --pro") == {"--profile"}


def test_files_are_left_to_the_shell(offered):
    for line in ("run ", "run m --weights ", "unknown --"):
        assert offered(line) == set()


def test_every_option_in_the_help_is_offered(inferry):
    for line in inferry.succeeds("complete", "--", "").splitlines():
        command = line.split("\t")[0]
        in_help = re.findall(r"^  (?:-h,)?(--[\w-]+)", inferry.succeeds(command, "--help"), re.MULTILINE)
        assert re.findall(r"^\S+", inferry.succeeds("complete", "--", command, "-"), re.MULTILINE) == in_help
