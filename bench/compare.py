#!/usr/bin/env python3
"""Runs inferry, ONNX Runtime and OpenVINO (float32) in turns on the same inputs, and prints a Markdown table.

Exits with status 1 if an answer differs from ONNX Runtime's.
"""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

from models import DEFAULT_MODELS, prepare
from results import TOLERANCE, print_row, relative_error
from runtimes import BUILD, PEERS, Result, Turn, in_own_process, time_inferry

RUNTIMES = ("inferry", *PEERS)
ORACLE = "ONNX Runtime"


def run_rounds(program: Path, turn: Turn, rounds: int) -> dict[str, list[Result]]:
    results: dict[str, list[Result]] = {name: [] for name in RUNTIMES}
    for index in range(rounds):
        first = index % len(RUNTIMES)  # Nobody is always first, or always follows the same runtime.
        for name in RUNTIMES[first:] + RUNTIMES[:first]:
            results[name].append(
                time_inferry(program, turn) if name == "inferry" else in_own_process(PEERS[name], turn)
            )
    return results


def report(turn: Turn, results: dict[str, list[Result]]) -> list[str]:
    """Prints one row, and returns a line for each runtime whose answer is wrong."""
    times = {name: statistics.median(result.median_ms for result in results[name]) for name in RUNTIMES}
    want = results[ORACLE][0].outputs
    errors = {name: max(relative_error(result.outputs, want) for result in results[name]) for name in RUNTIMES}
    speedup = min(times[name] for name in PEERS) / times["inferry"]
    cells = [f"{times[name]:.2f}" for name in RUNTIMES]
    print_row(turn.workload.name, turn.threads, *cells, f"{speedup:.2f}x", f"{errors['inferry']:.0e}")
    return [
        f"{turn.workload.name}, {turn.threads} threads: {name} differs from {ORACLE} by {error:.1e}"
        for name, error in errors.items()
        if error > TOLERANCE
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("models", nargs="*", default=DEFAULT_MODELS, help="torchvision names or .onnx files")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="thread counts, one row each")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each runtime takes for a row")
    parser.add_argument("--seconds", type=float, default=2.0, help="the length of a turn")
    parser.add_argument("--inferry", type=Path, default=BUILD / "release/bin/inferry", help="the program")
    parser.add_argument("--cache", type=Path, default=BUILD / "bench", help="where exported models are kept")
    args = parser.parse_args()
    if min(args.rounds, args.seconds, *args.threads) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    if not args.inferry.is_file():
        parser.error(f"{args.inferry} does not exist. Build it with `cmake --build --preset release`.")
    return args


def main() -> int:
    args = parse_arguments()
    workloads = [prepare(source, args.cache) for source in args.models]
    headings = ["Model", "Threads", *(f"{name} (ms)" for name in RUNTIMES), "Against the faster peer", "Error"]
    print_row(*headings)
    print_row("---", *["---:"] * (len(headings) - 1))
    faults = []
    for turn in (Turn(workload, threads, args.seconds) for workload in workloads for threads in args.threads):
        faults += report(turn, run_rounds(args.inferry.resolve(), turn, args.rounds))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError, subprocess.CalledProcessError) as problem:
        sys.exit(f"error: {problem}")
