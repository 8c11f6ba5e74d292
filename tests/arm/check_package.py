"""The tarball of the cross build in $INFERRY_CROSS_BUILD, under an emulator. scripts/checks/arm.sh runs this."""

import io
import json
import os
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "examples/digits"
BUILD = Path(os.environ["INFERRY_CROSS_BUILD"]).resolve()
SETTINGS = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
# Without its further arguments the emulator knows no sysroot, so the package has to bring everything.
EMULATOR = SETTINGS["CMAKE_CROSSCOMPILING_EMULATOR"].split(";")[:3]


def output_of(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def best_label(answer):
    return json.loads(answer)["digit"][0]["label"]


def loader_of(package):
    (loader,) = (package / "lib/libc").glob("ld-linux*")
    return loader


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moved here")
    (tarball,) = BUILD.glob("inferry-*.tar.gz")
    output_of("tar", "--extract", "--strip-components=1", "--file", tarball, "--directory", folder)
    return folder


def test_the_library_is_small(package):
    assert (package / "lib/libinferry.so").stat().st_size <= {"armv7": 6e6, "aarch64": 8e6}[BUILD.name]


def test_no_file_holds_a_path_of_the_build(package):
    assert [file for file in package.rglob("*") if file.is_file() and bytes(ROOT) in file.read_bytes()] == []


def test_the_library_needs_only_its_folder_and_the_c_runtime(package):
    library = package / "lib/libinferry.so"
    listing = output_of(*EMULATOR, loader_of(package), "--library-path", package / "lib/libc", "--list", library)
    folders = {Path(path).parent for path in re.findall(r"=> (.+) \(0x", listing)}
    assert folders == {package / "lib", package / "lib/libc"}


def test_the_launcher_works_through_a_link(package, tmp_path):
    link = tmp_path / "inferry"
    link.symlink_to(package / "bin/inferry")
    script = f'exec() {{ {" ".join(EMULATOR)} "$@"; }}; source "$0"'
    assert '"seven"' in output_of("bash", "-c", script, link, "run", DIGITS, DIGITS / "seven.png")


def test_a_c99_program_links_by_the_cmake_package(package, tmp_path):
    compiler = SETTINGS["CMAKE_CXX_COMPILER"].removesuffix("g++") + "gcc"
    options = ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_C_COMPILER={compiler}", f"-DCMAKE_PREFIX_PATH={package}"]
    output_of("cmake", "-S", ROOT / "examples/c", "-B", tmp_path, *options)
    output_of("cmake", "--build", tmp_path)
    program = [loader_of(package), "--library-path", package / "lib/libc", tmp_path / "classify"]
    assert best_label(output_of(*EMULATOR, *program, DIGITS, DIGITS / "seven.png")) == "seven"


def test_the_server_classifies_a_jpeg_in_an_empty_root(package, tmp_path):
    shutil.copytree(package, tmp_path, symlinks=True, dirs_exist_ok=True)
    shutil.copytree(DIGITS, tmp_path / "digits")
    shutil.copy(shutil.which(EMULATOR[0]), tmp_path / "emulator")
    picture = io.BytesIO()
    Image.open(DIGITS / "seven.png").convert("RGB").save(picture, "JPEG", quality=95)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]

    root = ["chroot", tmp_path] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--root", tmp_path]
    program = [f"/lib/libc/{loader_of(package).name}", "--library-path", "/lib/libc", "/libexec/inferry"]
    arguments = ["serve", "digits=/digits", "--host", "127.0.0.1", "--http-port", str(port)]
    server = subprocess.Popen([*root, "/emulator", *EMULATOR[1:], *program, *arguments])
    try:
        request = urllib.request.Request(f"http://127.0.0.1:{port}/predictions/digits", picture.getvalue())
        client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + 120
        while True:
            try:
                answer = client.open(request, timeout=60).read()
                break
            except OSError:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
        assert best_label(answer) == "seven"
    finally:
        server.terminate()
        server.wait()
