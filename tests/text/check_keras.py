"""Keras's Tokenizer, and a Chinese classifier from raw text to scores. scripts/checks/text.sh runs this."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from text_support import chinese_sentences, echo_model, mixed_scripts, python_jieba, served

HERE = Path(__file__).resolve().parent
CORPUS = Path(os.environ.get("INFERRY_CORPUS", HERE.parents[2] / "shared/corpus"))
MARKET = """
signature: market_classification
inputs:
  textdata:
    text: {replace: %s, split: jieba, min_chars: 2, vocabulary: vocab.json, unknown: drop,
           length: 64, pad: front, truncate: front}
outputs:
  market:
    classify: {labels: [other, advert], top: 2}
"""
CLEANINGS = [
    [[r"https?://[!-~]+", ""]],
    [
        [r"(?s)(https|http)?:\/\/(\w|\.|\/|\?|\=|\&|\%)*\b", ""],
        [r"{url(.*)网页链接}", ""],
        [r"\\", ""],
        [r"\n", " "],
        ["https://", " "],
    ],
]


def keras(*calls):
    command = [os.environ["INFERRY_TF1_PYTHON"], "-E", HERE / "keras_oracle.py"]
    return json.loads(
        subprocess.run(command, input=json.dumps(calls), stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def test_tokenizer_files(inferry, tmp_path):
    texts = ["", *mixed_scripts(600, 1, (HERE.parents[1] / "README.md").read_text().split())]
    choices = [{}, {"num_words": 50}, {"num_words": 50, "oov_token": "<?>"}, {"char_level": True, "oov_token": 1}]
    choices += [{"lower": False, "filters": "e,中", "split": ", "}]
    results = keras(*[("tokenize", texts, options) for options in choices])
    folders = [
        echo_model(tmp_path / f"m{index}", {"vocabulary": "v", "length": 12}, {"v": result["file"]})
        for index, result in enumerate(results)
    ]
    with served(inferry, *folders) as client:
        for folder, result in zip(folders, results, strict=True):
            assert [client.row(folder, text) for text in texts] == result["ids"], folder.name


@pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no corpus")
@pytest.mark.parametrize("cleaning", CLEANINGS)
def test_chinese_classifier(inferry, tmp_path, cleaning):
    def words_of(text):
        text = text.strip()
        for pattern, replacement in cleaning:
            text = re.sub(pattern, replacement, text)
        return [word.strip() for word in python_jieba().cut(text) if len(word.strip()) >= 2]

    texts = chinese_sentences(300, seed=4)
    texts += ["", " \n", "".join(texts[:100]), "\n".join(texts)]
    counts = Counter(word for text in texts for word in words_of(text))
    vocabulary = {word: rank for rank, (word, _) in enumerate(counts.most_common(299), start=1)}
    sequences = [[vocabulary[word] for word in words_of(text) if word in vocabulary] for text in texts]
    assert max(map(len, sequences)) > 64
    (expected,) = keras(("predict", str(CORPUS / "seeds/market_blstm_hdf5/checkpoint.hdf5"), sequences))

    folder = shutil.copytree(CORPUS / "seeds/market_blstm", tmp_path / "market_blstm")
    folder.chmod(0o755)
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "inferry.yaml").write_text(MARKET % json.dumps(cleaning, ensure_ascii=False), encoding="utf-8")
    with served(inferry, folder) as client:
        answers = [client.answers(folder, text) for text in texts]
    printed = inferry.succeeds("run", folder, *[word for text in texts for word in ("--text", text)])
    for given in (answers, map(json.loads, printed.splitlines())):
        scores = [{entry["label"]: entry["score"] for entry in answer["market"]} for answer in given]
        np.testing.assert_allclose([[score["other"], score["advert"]] for score in scores], expected, atol=1e-5)
