#!/usr/bin/env python3
"""Cuts the same Chinese text with `inferry run` and with Python's jieba, in turns, and prints a Markdown table.

inferry's time is that of its whole process, less that of a run on one word. So it includes reading the lines, looking
up each word, running a model that sums the ids, and printing. jieba's is that of `lcut` alone. Exits with status 1 if
any line's sum differs.
"""

import argparse
import itertools
import json
import logging
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jieba
import onnx
from results import print_row
from runtimes import BUILD

ROUNDS = 3
# inferry reads the text this many times in a turn, or the jitter of its start would swamp the figure.
PASSES = 8
LINE_LENGTHS = (50, 1000, 100_000)


def make_text(characters: int) -> str:
    """Clauses of words, drawn as often as jieba's dictionary says they occur."""
    rng = random.Random(0)
    frequencies = {word: count for word, count in jieba.dt.FREQ.items() if count > 0}
    words = rng.choices(list(frequencies), list(frequencies.values()), k=characters)
    return "".join(word + ("\uff0c" if rng.random() < 0.12 else "") for word in words)[:characters]


def make_model(folder: Path, vocabulary: dict[str, int]) -> None:
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 11]>
        total (int64[batch, tokens] ids) => (int64[batch] sum) { sum = ReduceSum <axes = [1], keepdims = 0> (ids) }
    """)
    onnx.save(model, folder / "model.onnx")
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "inferry.yaml").write_text("inputs: {ids: {text: {split: jieba, vocabulary: vocab.json}}}")


def run_inferry(program: Path, folder: Path, lines: list[str]) -> tuple[float, list[int]]:
    """The seconds that the process takes, and each line's sum."""
    (folder / "lines.txt").write_text("\n".join(lines), encoding="utf-8")
    with (folder / "answers").open("wb") as answers:
        start = time.perf_counter()
        subprocess.run([program, "run", folder, folder / "lines.txt", "--threads", "1"], stdout=answers, check=True)
        seconds = time.perf_counter() - start
    return seconds, [json.loads(line)["sum"][0] for line in (folder / "answers").read_text().splitlines()]


def run_jieba(lines: list[str]) -> tuple[float, list[list[str]]]:
    start = time.perf_counter()
    words = [jieba.lcut(line) for line in lines]
    return time.perf_counter() - start, words


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inferry", type=Path, default=BUILD / "release/bin/inferry")
    parser.add_argument("--characters", type=int, default=1_000_000)
    parser.add_argument("--text", type=Path, help="a UTF-8 file to repeat, in place of random words")
    options = parser.parse_args()

    jieba.setLogLevel(logging.ERROR)
    start = time.perf_counter()
    jieba.initialize()
    jieba_start = time.perf_counter() - start
    source = (
        "".join(options.text.read_text(encoding="utf-8-sig").split()) if options.text else make_text(options.characters)
    )
    text = "".join(itertools.islice(itertools.cycle(source), options.characters))
    vocabulary = {word: rank for rank, word in enumerate(dict.fromkeys(jieba.cut(text[:100_000])), start=1)}

    agree = True
    print_row("Characters in a line", "inferry (million characters/s)", "jieba (million characters/s)", "Ratio")
    print_row("---:", "---:", "---:", "---:")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_model(folder, vocabulary)
        own_start = statistics.median(run_inferry(options.inferry, folder, ["中国"])[0] for _ in range(9))
        for length in LINE_LENGTHS:
            lines = [text[at : at + length] for at in range(0, len(text), length)]
            own_rates, peer_rates = [], []
            for _ in range(ROUNDS):
                seconds, sums = run_inferry(options.inferry, folder, lines * PASSES)
                own_rates.append(PASSES * len(text) / (seconds - own_start) / 1e6)
                seconds, cuts = run_jieba(lines)
                peer_rates.append(len(text) / seconds / 1e6)
                agree &= sums == PASSES * [sum(vocabulary.get(word, 0) for word in words) for words in cuts]
            own, peer = statistics.median(own_rates), statistics.median(peer_rates)
            print_row(f"{length:,}", f"{own:.1f}", f"{peer:.2f}", f"{own / peer:.0f}x")
    print(f"\nA whole run on one word takes {own_start * 1e3:.0f} ms. jieba starts in {jieba_start * 1e3:.0f} ms.")
    if not agree:
        print("The words differ from jieba's.", file=sys.stderr)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
