"""The README's two commands on a new Debian. scripts/checks/readme.sh runs this, as root."""

import shutil
import subprocess

import pytest
from packages import ROOT, output_of
from roots import new_debian


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    """It has the checkout at the same path, and this machine's compiler cache."""
    root = new_debian(tmp_path_factory.mktemp("debian"))
    for name in output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            root.add(ROOT / name, ROOT / name)
    root.share(output_of("ccache", "--get-config", "cache_dir").strip(), "/root/.cache/ccache")
    yield root
    shutil.rmtree(root.folder)


def test_the_demo(debian):
    assert '[{"label":"seven"' in debian.run(ROOT / "scripts/demo.sh", "--once")


def test_the_tests(debian):
    subprocess.run(debian.command(ROOT / "scripts/test.sh"), stdin=subprocess.DEVNULL, check=True)
