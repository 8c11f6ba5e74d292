#!/usr/bin/env python3
"""Copies shared libraries into a folder, with private copies of all that they need but the runtimes and CUDA."""

import argparse
import re
import shutil
import subprocess
from pathlib import Path

# A process must have just one of each of these.
RUNTIME = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s))\.so")
# These weigh over a gigabyte, and come with NVIDIA's own terms.
NVIDIA = re.compile(r"lib(cudart|cublasLt|cudnn|nvrtc)\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_by(file: Path) -> dict[str, Path]:
    found = re.findall(r"^\s*(\S+) => (.+) \(0x[0-9a-f]+\)$", output_of("ldd", file), re.MULTILINE)
    return {name: Path(path) for name, path in found if not RUNTIME.match(name) and not NVIDIA.match(name)}


def bundle(libraries: list[Path], folder: Path) -> None:
    sources = {name: path for library in libraries for name, path in needed_by(library).items()}
    # Under its usual name, a copy would stand in for the system's own in the rest of the process.
    renamed = {name: name.replace(".so", "-inferry.so", 1) for name in sources if not name.startswith("libinferry")}
    sources |= {library.name: library for library in libraries}
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        copy = folder / renamed.get(name, name)
        shutil.copyfile(source, copy)
        if name not in renamed:
            output_of("strip", "--strip-unneeded", copy)
        # One change at a time: patchelf 0.14 mixes up names when it is given several.
        for needed in output_of("patchelf", "--print-needed", copy).split():
            if needed in renamed:
                output_of("patchelf", "--replace-needed", needed, renamed[needed], copy)
        output_of("patchelf", "--set-soname", copy.name, copy)
        output_of("patchelf", "--set-rpath", "$ORIGIN", copy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+")
    arguments = parser.parse_args()
    bundle(arguments.libraries, arguments.folder)
