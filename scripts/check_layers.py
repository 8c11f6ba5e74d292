#!/usr/bin/env python3
"""Checks that each layer under src/ and include/ includes only the layers that it may use."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each layer may use, along with all that those may use. "public" is the headers in include/inferry, which hide
# the engine from the server; "api" is their implementation.
USES = {
    "base": (),
    "public": ("base",),
    "media": ("base",),
    "graph": ("base",),
    "ops": ("graph", "media"),
    "formats": ("ops",),
    "passes": ("ops",),
    "runtime": ("ops",),
    "backends": ("runtime", "passes"),
    "engine": ("formats", "backends"),
    "pipeline": ("engine", "public"),
    "convert": ("engine", "public"),
    "api": ("pipeline", "convert"),
    "serving": ("public", "media"),
    "transport": ("serving",),
    "protocols": ("transport",),
    "cli": ("protocols",),
}

# Public headers that hold the value types which every layer shares.
BASE_HEADERS = {"element_type.h", "error.h", "export.h", "library.h", "options.h", "shape.h", "signature.h", "tensor.h"}

INCLUDE = re.compile(r'\s*#\s*(?:include|define\s+HWY_TARGET_INCLUDE)\s*["<]([^">]+)[">]')


def usable_by(layer: str) -> set[str]:
    return {layer}.union(*(usable_by(used) for used in USES[layer]))


def layer_of(file: Path) -> str:
    top, folder, *_ = file.relative_to(ROOT).parts
    if top == "include":
        return "base" if file.name in BASE_HEADERS else "public"
    return folder if top == "src" else top


def find_header(name: str, includer: Path) -> Path | None:
    """The project's own file that an include names, if any."""
    candidates = (Path(os.path.normpath(folder / name)) for folder in (includer.parent, ROOT / "include", ROOT / "src"))
    return next((file for file in candidates if file.is_relative_to(ROOT) and file.is_file()), None)


def faults_in(file: Path) -> Iterator[str]:
    shown = file.relative_to(ROOT)
    layer = layer_of(file)
    if layer not in USES:
        yield f"{shown}: '{layer}' is not a layer. Add it to {Path(__file__).name}."
        return
    for number, line in enumerate(file.read_text(encoding="utf-8-sig").splitlines(), start=1):
        include = INCLUDE.match(line)
        header = find_header(include[1], file) if include else None
        if header is None:
            continue
        if layer_of(header) not in usable_by(layer):
            yield f"{shown}:{number}: {layer} may not use {layer_of(header)} ({header.relative_to(ROOT)})"
        elif file.is_relative_to(ROOT / "include") and not header.is_relative_to(ROOT / "include"):
            yield f"{shown}:{number}: a public header may not include {header.relative_to(ROOT)}"


def main() -> int:
    files = [file for top in ("include", "src") for file in (ROOT / top).rglob("*") if file.suffix in {".h", ".cc"}]
    faults = [fault for file in sorted(files) for fault in faults_in(file)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
