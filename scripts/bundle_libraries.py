#!/usr/bin/env python3
"""Gives the programs and libraries in a folder private copies of the libraries that they need, with their licences."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# Debian's is too old to rename symbols.
PATCHELF = Path(__file__).resolve().parents[1] / "build/venv/bin/patchelf"
# A process must have just one of each of the first. The others belong with a GPU's driver, or weigh over a gigabyte.
LEFT_TO_THE_SYSTEM = re.compile(
    r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s)|lib(OpenCL|cudart|cublasLt|cudnn|nvrtc))\.so"
)
# What is looked up by name, or linked from outside.
PUBLIC_SYMBOL = re.compile(r"inferry|^JNI_On|^PyInit_")


@dataclass
class Source:
    file: Path
    package: str
    licences: list[Path]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_elf(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def needed_by(file: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.+)\]", output_of("readelf", "--dynamic", file))


def conda_sources(prefix: Path) -> dict[str, Source]:
    """The files are those of the unpacked packages, since the installed ones have this folder's path written in."""
    sources = {}
    for record in (json.loads(file.read_text()) for file in prefix.glob("conda-meta/*.json")):
        folder = Path(record["extracted_package_dir"])
        licences = [file for file in folder.glob("[is]*/licenses/**/*") if file.is_file()]
        for file in folder.glob("lib/*.so*"):
            if file.is_file():
                sources[file.name] = Source(file, f"{record['name']}-{record['version']}", licences)
    return sources


def system_sources(files: list[Path]) -> dict[str, Source]:
    found = dict(re.findall(r"^\s*(\S+) => (/.+) \(0x[0-9a-f]+\)$", output_of("ldd", *files), re.MULTILINE))
    owners = {}
    if shutil.which("dpkg-query"):
        # It fails for a library that no package owns, which then has no notice to copy.
        search = ["dpkg-query", "--search", *(f"*/{name}" for name in found)]
        listing = subprocess.run(search, capture_output=True, text=True).stdout
        owners = {name: package for package, name in re.findall(r"^([^:\s]+):.*/(.+)$", listing, re.MULTILINE)}
    sources = {}
    for name, path in found.items():
        notices = list(Path("/usr/share/doc", owners[name]).glob("copyright")) if name in owners else []
        sources[name] = Source(Path(path), owners.get(name, name), notices)
    return sources


def gather(files: list[Path], sources: dict[str, Source], kept_out: set[str]) -> dict[str, Source]:
    """What the files need, directly or not."""
    gathered: dict[str, Source] = {}
    waiting = list(files)
    while waiting:
        file = waiting.pop()
        for name in needed_by(file):
            if name in gathered or name in kept_out or name.startswith("libinferry") or LEFT_TO_THE_SYSTEM.match(name):
                continue
            if name not in sources:
                raise SystemExit(f"{file} needs {name}, which was not found")
            gathered[name] = sources[name]
            waiting.append(sources[name].file)
    return gathered


def private_symbols(files: list[Path]) -> set[str]:
    defined, the_systems = set(), set()
    for line in output_of("nm", "--dynamic", "--portability", *files).splitlines():
        if symbol := re.match(r"([^@\s]+)@*(\S*) (\w) ", line):
            name, version, kind = symbol.groups()
            # Version names are listed as absolute symbols.
            if kind == "A" or re.match(r"(GLIBC|GCC)_", version):
                the_systems.add(name)
            elif kind not in "Uvw":
                defined.add(name)
    return {name for name in defined - the_systems if not PUBLIC_SYMBOL.search(name)}


def relink(file: Path, renamed: dict[str, str], libraries: Path, symbol_names: str | None) -> None:
    search = [str(Path("$ORIGIN", os.path.relpath(libraries, file.parent)))]
    search += [path for path in output_of(PATCHELF, "--print-rpath", file).strip().split(":") if "/../nvidia/" in path]
    changes = ["--set-rpath", ":".join(search)]
    for name in sorted(renamed.keys() & needed_by(file)):
        changes += ["--replace-needed", name, renamed[name]]
    if file.name in renamed.values():
        changes += ["--set-soname", file.name]
    if symbol_names:
        changes += ["--rename-dynamic-symbols", symbol_names]
    # All at once, since each call leaves another copy of the string table in the file.
    output_of(PATCHELF, *changes, file)


def bundle(folder: Path, libraries: Path, licences: Path, portable: Path | None) -> None:
    files = [file for file in sorted(folder.rglob("*")) if is_elf(file)]
    sources = system_sources(files) | (conda_sources(portable / "conda") if portable else {})
    # A second C++ runtime is safe only once its symbols are renamed.
    gathered = gather(files, sources, kept_out=set() if portable else {"libstdc++.so.6"})
    # Under its usual name, a copy would stand in for the system's own in the rest of the process.
    renamed = {name: name.replace(".so", "-inferry.so", 1) for name in gathered}
    for name, source in gathered.items():
        files.append(shutil.copyfile(source.file, libraries / renamed[name]))
        for licence in source.licences:
            (licences / source.package).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(licence, licences / source.package / licence.name)
    output_of("strip", "--strip-unneeded", *files)
    with tempfile.NamedTemporaryFile("w") as names:
        if portable:
            # A host's libstdc++, or the libjpeg inside TensorFlow, would otherwise stand in for parts of ours.
            names.writelines(f"{name} {name}.inferry\n" for name in private_symbols(files))
            names.flush()
        for file in files:
            relink(file, renamed, libraries, names.name if portable else None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--libraries", type=Path, required=True, help="where the copies go")
    parser.add_argument("--licences", type=Path, required=True, help="where their licences go")
    parser.add_argument("--portable", type=Path, help="what portable-environment.sh filled, if the build used it")
    bundle(**vars(parser.parse_args()))
