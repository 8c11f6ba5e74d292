#!/usr/bin/env python3
"""Times the files of one picture network, saved in several formats, in turns, and prints how far apart they are."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

import numpy as np
from results import print_row
from runtimes import BUILD, Turn, Workload, time_inferry

PROGRAM = BUILD / "release/bin/inferry"
SIDE = 224


def workload_of(model: Path, index: int) -> Workload:
    """One random picture. A batch that the model leaves open is 1, and a side 224."""
    facts = json.loads(subprocess.run([PROGRAM, "inspect", model, "--json"], check=True, stdout=subprocess.PIPE).stdout)
    port = facts["signatures"][0]["inputs"][0]
    shape = [1, *(size if size and size > 0 else SIDE for size in port["shape"][1:])]
    file = BUILD / f"bench/format-{index}.npy"
    file.parent.mkdir(parents=True, exist_ok=True)
    np.save(file, np.random.default_rng(0).standard_normal(shape, np.float32))
    return Workload(facts["format"], model, {port["name"]: file})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0)
    args = parser.parse_args()
    turns = [Turn(workload_of(model, index), args.threads, args.seconds) for index, model in enumerate(args.models)]
    rounds = [[time_inferry(PROGRAM, turn).median_ms for turn in turns] for _ in range(args.rounds)]
    times = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print_row("File", "Format", "ms", "Over the fastest")
    print_row("---", "---", "---:", "---:")
    for turn, time in zip(turns, times, strict=True):
        print_row(turn.workload.model.name, turn.workload.name, f"{time:.2f}", f"{time / min(times) - 1:.1%}")


if __name__ == "__main__":
    main()
