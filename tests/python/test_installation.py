"""What `cmake --install` leaves, used from outside the checkout."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "examples/digits"


def output_of(*command, **variables):
    done = subprocess.run(list(map(str, command)), env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def label_from(*command, **variables):
    return json.loads(output_of(*command, DIGITS, DIGITS / "seven.png", **variables))["digit"][0]["label"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", ROOT / "build/release", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_a_cmake_project_finds_it(prefix, tmp_path):
    output_of("cmake", "-G", "Ninja", "-S", ROOT / "examples/c", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    assert label_from(tmp_path / "classify") == "seven"


def test_pkg_config_finds_it(prefix, tmp_path):
    flags = output_of("pkg-config", "--cflags", "--libs", "inferry", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    output_of("cc", "-std=c99", ROOT / "examples/c/classify.c", "-o", tmp_path / "classify", *shlex.split(flags))
    assert label_from(tmp_path / "classify", LD_LIBRARY_PATH=str(prefix / "lib")) == "seven"


def test_the_command_runs(prefix):
    assert label_from(prefix / "bin/inferry", "run") == "seven"


def test_only_public_symbols_are_exported(prefix):
    declared = set(re.findall(r"\w+", "".join(file.read_text() for file in (prefix / "include/inferry").iterdir())))
    symbols = output_of(
        "nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", prefix / "lib/libinferry.so"
    )
    names = [re.fullmatch(r"(?:[a-z ]+ for )?(?:inferry::)?(\w+).*", symbol) for symbol in symbols.splitlines()]
    assert len(names) > 50
    assert [name[0] for name in names if name[1] not in declared or name[1] == "std"] == []
