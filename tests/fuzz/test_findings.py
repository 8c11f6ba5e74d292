"""Replays the inputs with which fuzzing has found a fault. scripts/checks/fuzz.sh does so under the sanitizers."""

import os
import subprocess
from pathlib import Path

import pytest
from fuzz_seeds import SEEDS, write_models, write_seeds

FINDINGS = Path(__file__).parent / "findings"


@pytest.fixture(scope="module")
def replay(inferry, tmp_path_factory):
    served = write_models(tmp_path_factory.mktemp("served"))

    def run(target, *files):
        environment = os.environ | {"INFERRY_FUZZ_TARGET": target, "INFERRY_FUZZ_MODELS": str(served)}
        command = [inferry.path.parents[1] / "tests/bin/fuzz", *files]
        done = subprocess.run(command, env=environment, capture_output=True, errors="replace", timeout=30)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("finding", sorted(FINDINGS.glob("*/*")), ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_finding_is_refused_or_accepted(replay, finding):
    assert replay(finding.parent.name, finding).startswith(("refused: ", "accepted"))


# Making ONNX's seeds takes many seconds.
@pytest.mark.parametrize("target", sorted(SEEDS.keys() - {"onnx"}))
def test_most_seeds_get_through_their_target(replay, target, tmp_path):
    write_seeds(target, tmp_path, most=30)
    seeds = sorted(tmp_path.iterdir())
    outcomes = replay(target, *seeds)
    assert outcomes.splitlines().count("accepted") > len(seeds) / 2, outcomes
