"""The .deb in build/dist, on a new Debian. scripts/checks/release.sh runs this, as root."""

import shutil

import pytest
from packages import DEB, DROP_INS, ROOT, best_label
from roots import assert_reads_keras, assert_serves, new_debian

INSTALL = ["apt-get", "install", "--yes", "--no-install-recommends"]


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    root = new_debian(tmp_path_factory.mktemp("debian"))
    root.add(DEB, "/tmp/inferry.deb")
    root.add(ROOT / "examples/digits", "/digits")
    root.run("apt-get", "update")
    root.run(*INSTALL, "/tmp/inferry.deb")
    yield root
    shutil.rmtree(root.folder)


def files_of(debian):
    return [debian.path(name) for name in debian.run("dpkg-query", "--listfiles", "inferry").splitlines()]


def test_it_is_under_40_mb(debian):
    assert 10e6 < sum(file.lstat().st_size for file in files_of(debian) if not file.is_dir()) < 40e6


def test_it_serves(debian):
    assert_serves(debian, "tensorflow_model_server")


def test_it_reads_keras_and_chinese(debian):
    assert_reads_keras(debian, "inferry")


@pytest.mark.parametrize("name", DROP_INS)
def test_a_drop_in_answers_to_its_name(debian, name):
    assert name in debian.run(name, "--help")


def test_it_lists_devices_without_opencl(debian):
    assert not list(debian.path("/usr/lib").glob("*/libOpenCL*"))
    assert "cpu" in debian.run("inferry", "devices")


def test_bash_finds_the_completion(debian):
    debian.run(*INSTALL, "bash-completion")
    script = "source /usr/share/bash-completion/bash_completion; __load_completion inferry && complete -p inferry"
    assert debian.run("bash", "-c", script).startswith("complete ")


def test_a_c_program_links_by_pkg_config(debian):
    debian.run(*INSTALL, "gcc", "libc6-dev", "pkg-config")
    debian.add(ROOT / "examples/c/classify.c", "/classify.c")
    debian.run("sh", "-c", "cc /classify.c -o /classify $(pkg-config --cflags --libs inferry)")
    assert best_label(debian.run("/classify", "/digits", "/digits/seven.png")) == "seven"


def test_removing_it_leaves_nothing(debian):
    assert debian.run("dpkg", "--verify", "inferry") == ""
    files = [file for file in files_of(debian) if not file.is_dir() or "inferry" in file.name]
    debian.run("dpkg", "--purge", "inferry")
    assert [file for file in files if file.exists() or file.is_symlink()] == []
