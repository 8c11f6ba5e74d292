#!/usr/bin/env python3
"""Disassembles the innermost NEON loops of an ARM object or archive, and has llvm-mca time them on in-order cores."""

import argparse
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Target:
    triplet: str
    cores: tuple[str, ...]  # The in-order ones that llvm-mca has a model of.


TARGETS = {
    "armv7": Target("arm-linux-gnueabihf", ()),
    "aarch64": Target("aarch64-linux-gnu", ("cortex-a53", "cortex-a55")),
}
BRANCH = re.compile(r"(?:b\.?(?:[a-z]{2})?(?:\.[nw])?|[ct]bn?z)\s+(?:\S+, )*([0-9a-f]+) <")
MULTIPLY_ADD = re.compile(r"(?:v(?:ml|fm)[as]\.f32|fml[as])\s+([qsv])")
ARITHMETIC = re.compile(r"(?:v(?:add|sub|mul|ml[as]|fm[as])\.f32|f(?:add|sub|mul|ml[as]|madd))\s+([qsv])")
VECTOR_ON_STACK = re.compile(r"(?:v(?:ld|st)[\w.]+\s+\{?d|(?:ld|st)u?[rp]\s+q).*\[sp")


def functions(file: Path, target: Target) -> Iterator[tuple[str, dict[int, str]]]:
    command = [f"{target.triplet}-objdump", "--disassemble", "--demangle", "--no-show-raw-insn", str(file)]
    listing = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    parts = re.split(r"^[0-9a-f]+ <(.*)>:$", listing, flags=re.MULTILINE)
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        lines = re.findall(r"^\s*([0-9a-f]+):\t(.*?)(?:\s+(?:@|//).*)?$", body, re.MULTILINE)
        yield name, {int(address, 16): text for address, text in lines}


def innermost_loops(code: dict[int, str]) -> Iterator[list[str]]:
    """The straight runs of instructions that end in a branch to their own start, without that branch."""
    for address, text in code.items():
        if (branch := BRANCH.match(text)) and (start := int(branch[1], 16)) <= address:
            body = [code[at] for at in code if start <= at < address]
            if not any(BRANCH.match(line) or line.startswith(("bl", "ret", "pop")) for line in body):
                yield body


def multiply_adds(body: list[str]) -> int:
    return sum(1 if found[1] == "s" else 4 for line in body if (found := MULTIPLY_ADD.match(line)))


def vectors_on_stack(body: list[str]) -> str:
    return f"{sum(1 for line in body if VECTOR_ON_STACK.match(line))} vectors on the stack"


def summary(body: list[str]) -> str:
    """This covers the loops with branches in them, such as that of Winograd's output."""
    scalar = [found[1] == "s" for line in body if (found := ARITHMETIC.match(line))]
    return f"{scalar.count(False)} NEON and {sum(scalar)} scalar sums and products, {vectors_on_stack(body)}"


def cycles(body: list[str], target: Target, core: str, mca: str) -> float:
    turns = 100
    command = [mca, f"-mtriple={target.triplet}", f"-mcpu={core}", f"-iterations={turns}"]
    report = subprocess.run(command, input="\n".join(body), check=True, stdout=subprocess.PIPE, text=True).stdout
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arch", choices=TARGETS)
    parser.add_argument("file", type=Path)
    parser.add_argument("functions", help="a regular expression")
    parser.add_argument("--mca", default="llvm-mca")
    parser.add_argument("--show", action="store_true", help="print the loops too")
    arguments = parser.parse_args()
    target = TARGETS[arguments.arch]
    for name, code in functions(arguments.file, target):
        if not re.search(arguments.functions, name):
            continue
        short_name = re.sub(r"inferry::cpu::N_NEON::|\(anonymous namespace\)::", "", name).rpartition("(")[0]
        print(f"{short_name}: {summary(list(code.values()))}")
        for body in innermost_loops(code):
            if (work := multiply_adds(body)) < 16:
                continue
            facts = [f"{len(body) + 1} instructions", f"{work} multiply-adds", vectors_on_stack(body)]
            for core in target.cores:
                facts.append(f"{cycles(body, target, core, arguments.mca) / work:.3f} cycles each on {core}")
            print(f"  loop: {', '.join(facts)}")
            if arguments.show:
                print(*body, sep="\n")


if __name__ == "__main__":
    main()
