"""Serves text pipelines in front of models that give their inputs back, and makes texts to try them on."""

import functools
import http.client
import importlib.util
import json
import logging
import os
import random
import sys
import warnings
from contextlib import closing, contextmanager
from pathlib import Path

import models
from onnx import helper
from servers import serving

# The slow checks multiply the number of random cases by this.
SCALE = int(os.environ.get("INFERRY_TEXT_SCALE", "1"))
JIEBA = Path(os.environ.get("INFERRY_JIEBA", "/usr/lib/python3/dist-packages/jieba"))


def echo_model(folder, settings, files=None, **inputs):
    """Each input is (dtype, shape), and comes back under its name in capitals. By default there is one, `x`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (files or {}).items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    inputs = inputs or {"x": ("int64" if files and "vocabulary" in str(settings) else "string", ["batch", "tokens"])}
    nodes = [helper.make_node("Identity", [name], [name.upper()]) for name in inputs]
    ports = [[models.port(spell(name), *port) for name, port in inputs.items()] for spell in (str, str.upper)]
    models.save(folder / "model.onnx", nodes, *ports)
    if not isinstance(settings, str):
        settings = "inputs: " + json.dumps({"x": {"text": settings}}, ensure_ascii=False)
    (folder / "inferry.yaml").write_text(settings, encoding="utf-8")
    return folder


class Client:
    def __init__(self, connection):
        self.connection = connection

    def post(self, folder, text):
        body = text.encode() if isinstance(text, str) else text
        self.connection.request("POST", f"/predictions/{folder.name}", body, {"Content-Type": "text/plain"})
        response = self.connection.getresponse()
        return response.status, json.loads(response.read())

    def answers(self, folder, text):
        status, answers = self.post(folder, text)
        assert status == 200, answers
        return answers

    def row(self, folder, text):
        return self.answers(folder, text)["X"][0]

    def refusal(self, folder, text):
        status, answer = self.post(folder, text)
        assert status >= 400
        return json.dumps(answer)


@contextmanager
def served(inferry, *folders):
    with (
        serving(inferry, *folders) as server,
        closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection,
    ):
        yield Client(connection)


@functools.cache
def python_jieba():
    spec = importlib.util.spec_from_file_location("jieba", JIEBA / "__init__.py")
    module = sys.modules["jieba"] = importlib.util.module_from_spec(spec)
    with warnings.catch_warnings(action="ignore"):
        spec.loader.exec_module(module)
    module.setLogLevel(logging.ERROR)
    return module


@functools.cache
def jieba_words():
    """The words of jieba's dictionary, and their frequencies."""
    rows = [line.split(" ") for line in (JIEBA / "dict.txt").read_text(encoding="utf-8").splitlines()]
    return [row[0] for row in rows], [int(row[1]) for row in rows]


def chinese_sentences(count, seed):
    """Common and rare words, broken words, unseen characters, Latin, numbers, links, punctuation and emoji."""
    rng = random.Random(seed)
    words, frequencies = jieba_words()
    common = rng.choices(words, frequencies, k=50_000)
    others = [*"\uff0c\u3002\uff01\u3001\u201c\u201d \t\n\u3000#&+._%-\\[]\U0001f600\u9fd5\u9fd6\u3400é\u0663", "\r\n"]
    others += [
        "3.14%",
        "1.2.3",
        "C++",
        "AT&T",
        "T恤",
        "iPhone6s",
        "--",
        "https://t.cn/a?b=1",
        "{url 网页链接}",
        "://中..",
    ]
    makers = [
        lambda: rng.choice(common),
        lambda: rng.choice(words),
        lambda: rng.choice(rng.choice(common)),
        lambda: chr(rng.randint(0x4E00, 0x9FD5)),
        lambda: rng.choice(others),
        lambda: "".join(rng.choices("abXY019.%", k=rng.randint(1, 5))),
    ]
    sentences = []
    for _ in range(count):
        mix = rng.choice([[30, 2, 2, 0, 4, 1], [4, 4, 4, 1, 2, 2], [1, 0, 8, 4, 1, 1]])
        sentences.append("".join(make() for make in rng.choices(makers, mix, k=rng.randint(1, 30))))
    return sentences


def mixed_scripts(count, seed, words=()):
    """Short texts of `words`, and of letters and marks that case mapping and normalisation find hard."""
    rng = random.Random(seed)
    blocks = [
        (0x00, 0x7F),
        (0x80, 0x24F),
        (0x300, 0x3FF),
        (0x400, 0x4FF),
        (0x5B0, 0x5EA),
        (0x620, 0x66F),
        (0x900, 0x97F),
    ]
    blocks += [(0xE01, 0xE5B), (0x1100, 0x11FF), (0x1E00, 0x206F), (0x2100, 0x24FF), (0x3000, 0x30FF), (0x4E00, 0x4FFF)]
    blocks += [(0xAC00, 0xAC60), (0xF900, 0xFB4F), (0xFF00, 0xFFFF), (0x1F600, 0x1F64F)]
    hard = [
        "\u03a3",
        "\u0391\u03a3",
        "\u0130",
        "\u00df",
        "'",
        ".",
        " ",
        "\n",
        "e\u0301\u0323",
        "\uac00\u11a7",
        "\ufdfa",
    ]

    def piece():
        if words and rng.random() < 0.6:
            return rng.choice([str, str, str.title, str.upper])(rng.choice(words)) + rng.choice([" ", " ", ""])
        first, last = rng.choice(blocks)
        return rng.choice([rng.choice(hard), "".join(chr(rng.randint(first, last)) for _ in range(rng.randint(1, 4)))])

    return ["".join(piece() for _ in range(rng.randint(1, 20))) for _ in range(count)]
