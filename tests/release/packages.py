"""The files that scripts/release.sh leaves, and how to tell that one of them works."""

import json
import shutil
import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "build/dist"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

DEB = DIST / f"inferry_{VERSION}_amd64.deb"
TARBALLS = {arch: DIST / f"inferry-{VERSION}-{arch}.tar.gz" for arch in ("x86_64", "armv7", "aarch64")}
WHEELS = {
    python: DIST / f"inferry-{VERSION}-{tag}-manylinux_2_28_x86_64.whl"
    for python, tag in {"3.10": "cp310-cp310", "3.11": "cp311-cp311", "3.12": "cp312-abi3"}.items()
}
JAR = DIST / f"inferry-{VERSION}.jar"
HADOOP_JAR = DIST / f"inferry-hadoop-{VERSION}.jar"
SPARK_JAR = DIST / f"inferry-spark-{VERSION}-all.jar"
DROP_INS = ["tensorflow_model_server", "mxnet-model-server", "multi-model-server", "mxnet-model-export"]


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


def unpack(package, folder):
    folder.mkdir(parents=True, exist_ok=True)
    if package.suffix == ".gz":
        output_of("tar", "--extract", "--strip-components=1", "--file", package, "--directory", folder)
    else:
        shutil.unpack_archive(package, folder, "zip")
    return folder


def best_label(answer):
    (labels,) = json.loads(answer).values()
    return labels[0]["label"]
