"""Other systems in folders. Their mounts and processes are in namespaces of their own, and end with the command."""

import os
import shlex
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from packages import ROOT, best_label, output_of

# What a machine needs in order to reach its package sources. None of it installs anything.
NETWORK_SETTINGS = ["etc/hosts", "etc/resolv.conf", "usr/local/share/ca-certificates", "root/.m2/settings.xml"]
# The compiler cache tells locales apart.
PASSED_ON = ["LANG", "CMAKE_BUILD_PARALLEL_LEVEL", "http_proxy", "https_proxy", "no_proxy", "PIP_INDEX_URL"]


class Root:
    def __init__(self, folder):
        self.folder = folder
        self.mounts = {}
        for name in ("proc", "tmp"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        self.share("/dev")
        self.share("/sys")

    def path(self, inside):
        return self.folder / str(inside).lstrip("/")

    def share(self, source, inside=None):
        target = self.path(inside or source)
        target.mkdir(parents=True, exist_ok=True)
        self.mounts[str(target)] = str(source)

    def add(self, source, inside):
        target = self.path(inside)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copytree(source, target, dirs_exist_ok=True) if source.is_dir() else shutil.copy(source, target)

    def command(self, *arguments, user="0:0", **variables):
        variables |= {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        variables |= {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "DEBIAN_FRONTEND": "noninteractive"}
        steps = [["mount", "--rbind", source, target] for target, source in self.mounts.items()]
        environment = ["env", "-i", *(f"{name}={value}" for name, value in variables.items())]
        steps.append([*environment, "chroot", f"--userspec={user}", self.folder, *arguments])
        # The shell stays the first process, so that something reaps orphans.
        script = " && ".join(shlex.join(map(str, step)) for step in steps) + "; exit"
        return ["unshare", "--mount", "--pid", "--kill-child", f"--mount-proc={self.folder}/proc", "sh", "-c", script]

    def run(self, *arguments, **variables):
        return output_of(*self.command(*arguments, **variables), stdin=subprocess.DEVNULL)


def new_debian(folder):
    """The least Debian 12 that apt runs on, with the source of its security updates."""
    output_of("debootstrap", "--variant=minbase", "bookworm", folder)
    root = Root(folder)
    for name in NETWORK_SETTINGS:
        if Path("/", name).exists():
            root.add(Path("/", name), name)
    sources = root.path("etc/apt/sources.list")
    mirror = sources.read_text().split()[1]
    sources.write_text(sources.read_text() + f"deb {mirror}-security bookworm-security main\n")
    folder.chmod(0o755)
    return root


@contextmanager
def started(command):
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


def assert_serves(root, program):
    """As TensorFlow Serving, for a user who owns nothing."""
    root.add(ROOT / "examples/digits", "/models/digits/1")
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        rest_port, grpc_port = first.getsockname()[1], second.getsockname()[1]
    flags = ["--host=127.0.0.1", f"--rest_api_port={rest_port}", f"--port={grpc_port}", "--model_name=digits"]
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    picture = (ROOT / "examples/digits/seven.png").read_bytes()
    with started(root.command(program, *flags, "--model_base_path=/models/digits", user="65534:65534")) as server:
        deadline = time.monotonic() + 60
        while True:
            try:
                answer = client.open(f"http://127.0.0.1:{rest_port}/predictions/digits", picture, timeout=30).read()
                break
            except OSError:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        assert best_label(answer) == "seven"
        with grpc.insecure_channel(f"127.0.0.1:{grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel:
            reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=30)
        assert reply.status == reply.SERVING


def assert_reads_keras(root, program):
    """That takes the HDF5 module and jieba's dictionary."""
    example = ROOT / "examples/tensorflow-serving"
    root.add(example, "/keras")
    root.run(program, "check", "/keras/market", "/keras/case")
    assert best_label(root.run(program, "run", "/keras/market", "--text", "新款手表限时特惠")) == "advert"
