#!/usr/bin/env python3
"""Counts the instructions that one warm run of an image model executes under qemu. Run scripts/cross.sh first."""

import argparse
import fcntl
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from runtimes import BUILD
from workloads import SIDE, model_file

BENCH = Path(__file__).resolve().parent
MARK = b" getppid("
PIPE_BYTES = 1 << 20
# qemu lists a block once, with a rule and an address before each instruction, and traces each of its executions.
INSTRUCTION = re.compile(rb"^ ---- (\w+)", re.MULTILINE)
TRACE = re.compile(rb"Trace \d+: \w+ \[\w+/(\w+)/")


def whole_records(pipe: int) -> Iterator[bytes]:
    """The log in pieces that end before a trace, so that none cuts a listing."""
    rest = b""
    while more := os.read(pipe, PIPE_BYTES):
        text = rest + more
        end = text.rfind(b"\nTrace ") + 1
        yield text[:end]
        rest = text[end:]
        time.sleep(0.005)  # Waking for every line would take longer than the emulation.
    yield rest


def count_between_marks(pipe: int) -> int:
    sizes: dict[int, int] = {}
    lines: Counter[bytes] = Counter()
    marks = 0
    for records in whole_records(pipe):
        for listing in records.split(b"OP:\n")[1:]:
            addresses = INSTRUCTION.findall(listing.partition(b"Trace ")[0])
            sizes[int(addresses[0], 16)] = len(addresses)
        for index, part in enumerate(records.split(MARK)):
            marks += index > 0
            if marks == 1:
                lines.update(part.split(b"\n"))
    if marks != 2:
        raise RuntimeError("the program did not finish its second run")
    return sum(times * sizes[int(trace[1], 16)] for line, times in lines.items() if (trace := TRACE.match(line)))


def count(command: list[str], picture: Path) -> int:
    reader, writer = os.pipe()
    fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    environment = os.environ | {"QEMU_LOG": "op,exec,nochain,strace", "QEMU_LOG_FILENAME": f"/dev/fd/{writer}"}
    with picture.open("rb") as floats, subprocess.Popen(command, stdin=floats, pass_fds=[writer], env=environment):
        os.close(writer)
        try:
            return count_between_marks(reader)
        finally:
            os.close(reader)


def board_root(folder: Path, sysroot: Path) -> Path:
    """The sysroot, with a Cortex-A53's /proc/cpuinfo: ONNX Runtime crashes on the host's."""
    (folder / "proc").mkdir(parents=True)
    for name in ("lib", "usr"):
        (folder / name).symlink_to(sysroot / name)
    core = "Features\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd03\n"
    cores = [f"processor\t: {index}\n{core}CPU revision\t: 4\n\n" for index in range(os.cpu_count() or 1)]
    (folder / "proc/cpuinfo").write_text("".join(cores))
    return folder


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
        options += [f"-I{headers}", f"-L{libraries}", f"-Wl,-rpath,{libraries},--allow-shlib-undefined"]
        subprocess.run([compiler, BENCH / "arm_two_runs.c", "-o", program, *options], check=True)
        np.random.default_rng(0).standard_normal((3, SIDE, SIDE), np.float32).tofile(picture)
        emulator = settings["CMAKE_CROSSCOMPILING_EMULATOR"].split(";")
        if peer:
            emulator += ["-L", str(board_root(Path(scratch, "root"), Path(settings["CMAKE_SYSROOT"])))]
        for name in arguments.models:
            command = [*emulator, str(program), str(model_file(name))]
            print(f"{name}: {count(command, picture) / 1e6:.1f} million instructions", flush=True)


if __name__ == "__main__":
    main()
