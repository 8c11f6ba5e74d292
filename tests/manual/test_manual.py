"""Runs the manual's commands, its Python and its inferry.yaml files, and follows its links.

check_manual.py has what needs a compiler, a framework or Spark.
"""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from blocks import FENCED, PAGES, ROOT, assert_prints, blocks, transcript
from furniture import INPUTS, OUTPUTS, SHAPES, furnish, model_with
from servers import wait_until

# Other commands install, build or need another machine. So do these pages' own.
RUNNABLE = re.compile(r"(inferry|curl|python examples/|tensorflow_model_server|mxnet-model-|multi-model-server)")
FOR_OTHER_MACHINES = ("docs/arm.md", "docs/gpu.md", "docs/performance.md")
FOR_FRAMEWORKS = ("docs/checking.md", "docs/spark.md", *FOR_OTHER_MACHINES)
SERVER = re.compile(r"inferry serve|tensorflow_model_server|mxnet-model-server|multi-model-server --start")


class Shell:
    """Runs commands in a folder. A server runs on in the background, on free loopback ports for the usual ones."""

    def __init__(self, inferry, folder):
        self.folder, self.server, self.port = folder, None, None
        self.environment = os.environ | {
            "PATH": f"{inferry.path.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "build/release/python"),
            "TMPDIR": str(folder),
            "no_proxy": "*",
        }

    def run(self, command):
        command = re.sub(r"(?<=[ =])/models/", f"{self.folder}/models/", re.sub(r" +# .*", "", command))
        if SERVER.match(command):
            return self.start(command)
        if command.startswith("curl"):
            assert self.server, "the page has started no server"
            command = re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{self.port}", command) + " -sS --fail-with-body"
        options = {"cwd": self.folder, "env": self.environment, "capture_output": True, "text": True, "timeout": 60}
        return subprocess.run(["bash", "-c", command], **options)

    def start(self, command):
        self.close()
        with ExitStack() as stack:
            listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
            self.port, other = (listener.getsockname()[1] for listener in listeners)
        addresses = f"inference_address=http://127.0.0.1:{self.port}\nmanagement_address=http://127.0.0.1:{other}\n"
        (self.folder / "config.properties").write_text(addresses)
        flags = {
            "inferry": f"--http-port {self.port} --grpc-port {other}",
            "tensorflow_model_server": f"--host=127.0.0.1 --rest_api_port={self.port} --port={other}",
            "mxnet-model-server": f"--port {self.port}",
            "multi-model-server": "--foreground",
        }[command.split()[0]]
        log = self.folder / "server.log"
        script = f"exec {command} {flags} &>server.log"
        log.write_text("")
        self.server = subprocess.Popen(["bash", "-c", script], cwd=self.folder, env=self.environment)
        wait_until(lambda: "Listening on http" in log.read_text() or self.server.poll() is not None)
        return subprocess.CompletedProcess(command, self.server.poll() or 0, "", log.read_text())

    def close(self):
        if self.server:
            self.server.terminate()
            self.server.wait(30)
        self.server = None


def runnable(page):
    found = (step for block in blocks("sh", "console") if block.page == page for step in transcript(block))
    return [(command, shown) for command, shown in found if RUNNABLE.match(command)]


NAMES = [str(page.relative_to(ROOT)) for page in PAGES]


@pytest.mark.parametrize("page", [name for name in NAMES if name not in FOR_OTHER_MACHINES and runnable(name)])
def test_commands(inferry, tmp_path, page):
    furnish(tmp_path, page, inferry)
    with closing(Shell(inferry, tmp_path)) as shell:
        for command, shown in runnable(page):
            done = shell.run(command)
            assert done.returncode == ('"error"' in shown), f"{command}\n{done.stdout}{done.stderr}"
            if shown:
                assert_prints(done.stdout, shown)


@pytest.mark.parametrize("block", [block for block in blocks("python") if block.page not in FOR_FRAMEWORKS], ids=str)
def test_python(inferry, tmp_path, block):
    furnish(tmp_path, block.page, inferry)
    (tmp_path / "snippet.py").write_text(block.code)
    done = Shell(inferry, tmp_path).run("python snippet.py")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("block", list(blocks("yaml")), ids=str)
def test_settings_files(inferry, tmp_path, block):
    """Each is given a model with the tensors that it names. One that shows only outputs or constants gets an item."""
    words = set(re.findall(r"[\w/]+(?::0)?", block.code))
    only_names = "signatures:" in block.code
    aliases = {"textdata", "market"} if only_names else set()
    inputs, outputs = ({*table} & words - aliases for table in (INPUTS, OUTPUTS))
    settings = block.code
    if not only_names and not re.search(r"\b(image|text):", settings):
        name, step = ("input_ids", "text: {vocabulary: vocab.json}") if inputs else ("pixels", "image: {}")
        inputs.add(name)
        settings = f"inputs:\n  {name}: {{{step}}}\n" + settings.removeprefix("inputs:\n")
    model_with(tmp_path, inputs, outputs or ["logits"])
    (tmp_path / "inferry.yaml").write_text(settings)
    if only_names:
        assert json.loads(inferry.succeeds("inspect", tmp_path, "--json"))["signatures"][0]["name"] in words
    else:
        inferry.succeeds("run", tmp_path, *([SHAPES / "shapes.png"] if "image:" in settings else ["--text", "你好"]))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", NAMES)
def test_links_and_scripts_exist(name):
    page = ROOT / name
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", FENCED.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for script in re.findall(r"(?<![\w/])(?:scripts|bench|examples|packaging)/[\w/-]+\.(?:sh|py)", page.read_text()):
        assert (ROOT / script).exists(), script


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {name for name in NAMES if name.startswith("docs/")}
