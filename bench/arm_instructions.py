#!/usr/bin/env python3
"""Counts the instructions that one warm run of an image model executes under qemu. Run scripts/cross.sh first."""

import argparse
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import IO

import numpy as np
from models import prepare
from runtimes import BUILD

BENCH = Path(__file__).resolve().parent
MARK = b" getppid("
# qemu lists a block's operations, with a rule before each instruction's, just before it first traces the block.
LISTING = re.compile(rb"OP:\n(.*?)\n\n(Trace [^\n]*)", re.DOTALL)


def count_between_marks(log: IO[bytes]) -> int:
    sizes: dict[bytes, int] = {}
    executed: Counter[bytes] = Counter()
    marks = 0
    while chunk := log.read(1 << 20) + log.readline():
        while not chunk[chunk.rfind(b"\n", 0, -1) + 1 :].startswith(b"Trace ") and (line := log.readline()):
            chunk += line
        sizes.update((trace, listing.count(b" ---- ")) for listing, trace in LISTING.findall(chunk))
        for index, part in enumerate(chunk.split(MARK)):
            marks += index > 0
            if marks == 1:
                executed.update(part.split(b"\n"))
    if marks != 2:
        raise RuntimeError("the program did not finish its second run")
    return sum(times * sizes[line] for line, times in executed.items() if line.startswith(b"Trace "))


def count(command: list[str], picture: Path) -> int:
    reader, writer = os.pipe()
    logging = {"QEMU_LOG": "op,exec,nochain,strace", "QEMU_LOG_FILENAME": f"/dev/fd/{writer}"}
    with picture.open("rb") as floats, os.fdopen(reader, "rb") as log:
        with subprocess.Popen(command, stdin=floats, pass_fds=[writer], env=os.environ | logging):
            os.close(writer)
            return count_between_marks(log)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arch", choices=["armv7", "aarch64"])
    parser.add_argument("models", nargs="+", help="the names of torchvision models")
    parser.add_argument("--onnxruntime", type=Path, help="count this instead: a folder with its include/ and lib/")
    arguments = parser.parse_args()
    build = BUILD / arguments.arch
    settings = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))
    compiler = settings["CMAKE_CXX_COMPILER"].removesuffix("g++") + "gcc"
    headers, libraries, options = BENCH.parent / "include", build / "lib", ["-linferry"]
    if peer := arguments.onnxruntime:
        headers, libraries, options = peer / "include", peer.resolve() / "lib", ["-lonnxruntime", "-DONNXRUNTIME"]

    with tempfile.TemporaryDirectory() as scratch:
        program, picture = Path(scratch, "two_runs"), Path(scratch, "picture")
        options += [f"-I{headers}", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
        subprocess.run([compiler, BENCH / "arm_two_runs.c", "-o", program, *options], check=True)
        for name in arguments.models:
            workload = prepare(name, BUILD / "bench")
            np.load(workload.inputs["input"]).tofile(picture)
            command = [*settings["CMAKE_CROSSCOMPILING_EMULATOR"].split(";"), str(program), str(workload.model)]
            print(f"{workload.name}: {count(command, picture) / 1e6:.1f} million instructions", flush=True)


if __name__ == "__main__":
    main()
