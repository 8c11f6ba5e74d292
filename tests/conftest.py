"""Fixtures that every suite shares. The INFERRY environment variable names the command under test."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent


class Command:
    """The inferry command."""

    def __init__(self, path):
        self.path = path

    def call(self, *arguments, timeout=120):
        return subprocess.run(
            [self.path, *map(str, arguments)], capture_output=True, text=True, errors="replace", timeout=timeout
        )

    def succeeds(self, *arguments):
        """Returns what the command prints."""
        done = self.call(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def fails(self, *arguments):
        """Returns the error message."""
        done = self.call(*arguments)
        assert done.returncode == 1, done.stderr
        assert "inferry: " in done.stderr
        return done.stderr


@pytest.fixture(scope="session")
def inferry():
    path = Path(os.environ.get("INFERRY", ROOT / "build/release/bin/inferry")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} does not exist. Build it, or set INFERRY.")
    return Command(path)


@pytest.fixture
def run_model(inferry, tmp_path):
    """Calls `inferry run` on a dictionary of arrays, and returns the outputs likewise."""

    def run(model, inputs, *flags):
        arguments = []
        for index, (name, value) in enumerate(inputs.items()):
            np.save(tmp_path / f"input-{index}.npy", value)
            arguments += ["--input", f"{name}={tmp_path}/input-{index}.npy"]
        inferry.succeeds("run", model, *arguments, *flags, "--save", tmp_path / "outputs.npz")
        with np.load(tmp_path / "outputs.npz") as outputs:
            return dict(outputs)

    return run
