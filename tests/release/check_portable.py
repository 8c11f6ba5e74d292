"""The wheels, the jars and the tarballs in build/dist. scripts/checks/release.sh runs this, as root."""

import re
import shutil
import sys

import pytest
from packages import (
    DEB,
    DIST,
    DROP_INS,
    HADOOP_JAR,
    JAR,
    ROOT,
    SPARK_JAR,
    TARBALLS,
    WHEELS,
    best_label,
    output_of,
    unpack,
)
from roots import Root, assert_reads_keras, assert_serves

PORTABLE = ROOT / "build/portable"
DIGITS = ROOT / "examples/digits"
# Those of Red Hat Enterprise Linux 8 and Debian 10.
NEWEST_VERSIONS = {"GLIBC": (2, 28), "GCC": (7, 0, 0)}
SYSTEM_LIBRARY = re.compile(r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|gcc_s))\.so\.\d")
# Where a library's package has another name.
PACKAGE_OF = {"absl": "abseil", "address_sorting": "grpc", "gpr": "grpc", "upb": "grpc", "crypto": "openssl"}
PACKAGE_OF |= {"ssl": "openssl", "cares": "c-ares", "isal": "isa-l", "bz2": "bzip2", "stdc++": "stdcxx", "sz": "aec"}
PACKAGE_OF |= {"gssapi": "krb5", "k5": "krb5", "com_err": "krb5", "krb5": "krb5", "sharpyuv": "webp", "webp": "webp"}
PACKAGE_OF |= {"grpc": "grpc", "hdf5": "hdf5", "png": "png", "prometheus": "prometheus"}


def binaries_in(folder):
    files = [file for file in folder.rglob("*") if file.is_file() and not file.is_symlink()]
    return [file for file in files if file.read_bytes().startswith(b"\x7fELF")]


@pytest.fixture(scope="module", params=[*WHEELS.values(), JAR, SPARK_JAR, TARBALLS["x86_64"]], ids=lambda at: at.name)
def unpacked(request, tmp_path_factory):
    folder = unpack(request.param, tmp_path_factory.mktemp("unpacked"))
    assert len(binaries_in(folder)) > 10
    yield folder
    shutil.rmtree(folder)


def test_the_release_is_whole():
    files = [DEB, *TARBALLS.values(), *WHEELS.values(), JAR, HADOOP_JAR, SPARK_JAR]
    checked = output_of("sha256sum", "--check", "SHA256SUMS", cwd=DIST).splitlines()
    assert sorted(checked) == sorted(f"{file.name}: OK" for file in files)


def test_it_needs_only_glibc_2_28(unpacked):
    binaries = binaries_in(unpacked)
    carried = {file.name for file in unpacked.rglob("*")}
    for file in binaries:
        # The driver of a GPU brings OpenCL's loader.
        allowed = carried | ({"libOpenCL.so.1"} if re.search("opencl|clblast", file.name) else set())
        headers = output_of("objdump", "--private-headers", file)
        for name in set(re.findall(r"NEEDED +(\S+)", headers)) - allowed:
            assert SYSTEM_LIBRARY.fullmatch(name), f"{file.name} needs {name}"
        for name, listing in re.findall(r"required from (\S+):\n((?:    .*\n)+)", headers):
            for version in re.findall(r"(\S+)\n", listing) if name not in allowed else []:
                family, number = version.split("_", 1)
                assert tuple(map(int, number.split("."))) <= NEWEST_VERSIONS[family], f"{file.name} needs {version}"


def test_no_symbol_can_clash_with_the_hosts(unpacked):
    for file in binaries_in(unpacked):
        symbols = re.findall(r"^(\S+) [^A] ", output_of("nm", "-D", "--defined-only", "--portability", file), re.M)
        assert [name for name in symbols if not re.search("inferry|^JNI_|^PyInit_|@GLIBC_", name)] == [], file.name


def test_each_library_has_its_licence(unpacked):
    (licences,) = (file.parent for file in unpacked.rglob("licenses/inferry"))
    packages = " ".join(str(file.relative_to(licences)) for file in licences.rglob("*") if file.is_file())
    names = [file.name[3:].split("-inferry")[0] for file in unpacked.rglob("lib*-inferry.so*")]
    for name in [*names, "inferry", "protozero", "kissfft"]:
        assert next((package for start, package in PACKAGE_OF.items() if name.startswith(start)), name) in packages
    assert list(unpacked.rglob("jieba/copyright"))


def test_no_binary_holds_a_path_of_the_build(unpacked):
    assert [file.name for file in binaries_in(unpacked) if bytes(ROOT) in file.read_bytes()] == []


def test_a_cpp_program_with_its_own_runtime_catches_errors(tmp_path):
    prefix = unpack(TARBALLS["x86_64"], tmp_path / "moved here")
    (tmp_path / "main.cc").write_text(
        """#include <inferry/core.h>
        #include <iostream>
        int main(int, char** argv) {
          const inferry::Core core;
          const auto model = core.compile_model(core.read_model(argv[1]));
          const auto blank = inferry::Tensor::zeros(inferry::ElementType::f32, {1, 1, 16, 16});
          std::cout << model({{"picture", blank}}).at("digit").values<float>().size();
          try { model({{"wrong", blank}}); } catch (const inferry::Error& error) { std::cout << error.what(); }
          try { core.read_model("absent"); } catch (const std::exception& error) { std::cout << error.what(); }
        }"""
    )
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-linferry"]
    output_of("c++", "-std=c++20", "main.cc", *flags, cwd=tmp_path)
    assert re.fullmatch("10.*wrong.*absent.*", output_of(tmp_path / "a.out", DIGITS), re.DOTALL)


@pytest.mark.parametrize(("arch", "emulator"), [("armv7", "qemu-arm-static"), ("aarch64", "qemu-aarch64-static")])
def test_an_arm_tarball_runs_in_an_empty_root(tmp_path, arch, emulator):
    root = Root(unpack(TARBALLS[arch], tmp_path))
    shutil.copy(shutil.which(emulator), root.path("/emulator"))
    root.add(DIGITS, "/digits")
    (loader,) = root.path("/lib/libc").glob("ld-linux*")
    program = ["/emulator", f"/lib/libc/{loader.name}", "--library-path", "/lib/libc", "/libexec/inferry"]
    assert best_label(root.run(*program, "run", "/digits", "/digits/seven.png")) == "seven"


@pytest.fixture(scope="module")
def old_system(tmp_path_factory):
    """Nothing but glibc 2.28, GCC 8's runtime, zlib and Java 8."""
    folder = tmp_path_factory.mktemp("old")
    folder.chmod(0o755)
    root = Root(folder)
    shutil.copytree(PORTABLE / "conda/x86_64-conda-linux-gnu/sysroot/lib64", root.path("/lib64"), symlinks=True)
    for pattern in ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"):
        root.add(PORTABLE / "gcc8/lib" / pattern, f"/lib64/{pattern}")
    root.share(PORTABLE / "java8", "/java")
    root.add(DIGITS, "/digits")
    assert "version 2.28" in root.run("/lib64/libc.so.6")
    yield root
    shutil.rmtree(folder)


def test_the_tarball_serves_on_an_old_system(old_system):
    prefix = unpack(TARBALLS["x86_64"], old_system.path("/opt/inferry"))
    assert all((prefix / "bin" / name).samefile(prefix / "bin/inferry") for name in DROP_INS)
    assert_serves(old_system, "/opt/inferry/bin/tensorflow_model_server")
    assert_reads_keras(old_system, "/opt/inferry/bin/inferry")


@pytest.mark.parametrize("python", WHEELS)
def test_a_wheel_runs_on_an_old_system(old_system, python):
    platforms = [f"--platform=manylinux{name}_x86_64" for name in ("_2_28", "_2_27", "2014")]
    target = [f"--python-version={python}", *platforms, "--only-binary=:all:", f"--target={old_system.path(python)}"]
    output_of(sys.executable, "-m", "pip", "install", "--no-compile", *target, WHEELS[python])
    old_system.share(PORTABLE / f"python{python}", f"/python{python}")
    old_system.add(ROOT / "examples/tensorflow-serving/market/1", "/market")
    program = [f"/python{python}/bin/python"]
    variables = {"PYTHONPATH": f"/{python}", "LD_PRELOAD": "/lib64/libstdc++.so.6"}
    script = """if True:
        import inferry
        print(inferry.load("/digits")("/digits/seven.png")["digit"][0]["label"])
        print(inferry.load("/market")("新款手表限时特惠")["market"][0]["label"])
        try: inferry.load("/absent")
        except Exception as error: print(error)"""
    assert re.match("seven\nadvert\n.*/absent", old_system.run(*program, "-c", script, **variables))
    answer = old_system.run(*program, "-m", "inferry", "run", "/digits", "/digits/seven.png", **variables)
    assert best_label(answer) == "seven"


@pytest.mark.parametrize("jar", [JAR, SPARK_JAR], ids=lambda jar: jar.name)
def test_a_jar_runs_on_an_old_system(old_system, jar):
    old_system.add(jar, "/inferry.jar")
    (source,) = (ROOT / "examples/java").rglob("Classify.java")
    output_of("javac", "--release", "8", "-cp", jar, "-d", old_system.path("/classes"), source)
    program = ["/java/bin/java", "-cp", "/inferry.jar:/classes", "Classify", "/digits", "/digits/seven.png"]
    assert best_label(old_system.run(*program, LD_PRELOAD="/lib64/libstdc++.so.6")) == "seven"
