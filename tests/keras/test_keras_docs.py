"""docs/keras.md lists exactly what the importer's tables hold."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OP_PREFIXES = {"TensorFlowOpLayer": "tf.raw_ops.", "TFOpLambda": "tf.", "Keras 3": "keras.ops."}


def in_tables():
    for source in (ROOT / "src/formats/keras/layers").glob("*.cc"):
        table = source.read_text().partition("std::to_array<Rule>({")[2].partition("\n});")[0]
        for names in re.findall(r'^    \{((?:"[^"]*"\s*)+),', table, re.MULTILINE):
            yield from "".join(re.findall(r'"([^"]*)"', names)).split()


def in_docs():
    section = (ROOT / "docs/keras.md").read_text().partition("## Supported layers")[2]
    for title, names in re.findall(r"^\| (.*?) \| (`.*) \|$", section, re.MULTILINE):
        yield from (OP_PREFIXES.get(title, "") + name for name in re.findall(r"`(.*?)`", names))


def test_docs_list_the_supported_layers():
    assert "Dense" in in_tables()
    assert sorted(in_docs()) == sorted(in_tables())
