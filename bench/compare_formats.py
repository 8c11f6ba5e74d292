#!/usr/bin/env python3
"""Times the files of one network, saved in several formats, in turns, and prints how far apart they are."""

import argparse

from results import print_row
from turns import race
from workloads import made_up_case


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0)
    args = parser.parse_args()
    entries = {model: ("inferry", made_up_case(model, 1)) for model in args.models}
    times = {model: outcome.ms for model, outcome in race(entries, args.threads, args.rounds, args.seconds).items()}
    fastest = min(times.values())
    print_row("File", "Format", "ms", "Over the fastest")
    print_row("---", "---", "---:", "---:")
    for model, ms in times.items():
        print_row(model, entries[model][1].format, f"{ms:.2f}", f"{ms / fastest - 1:.1%}")


if __name__ == "__main__":
    main()
