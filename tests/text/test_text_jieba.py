"""Chinese words, against Python's jieba."""

import random
import shutil

import pytest
from text_support import JIEBA, SCALE, chinese_sentences, echo_model, jieba_words, python_jieba, served


@pytest.fixture
def jieba(tmp_path):
    tokenizer = python_jieba().Tokenizer()
    tokenizer.tmp_dir = tmp_path
    yield tokenizer
    python_jieba().finalseg.Force_Split_Words.clear()


def check_words(inferry, tmp_path, jieba, sentences, settings, files=None):
    folders = {
        hmm: echo_model(tmp_path / f"hmm{hmm}", {"split": "jieba", "hmm": hmm, **settings}, files)
        for hmm in (True, False)
    }
    with served(inferry, *folders.values()) as client:
        for hmm, folder in folders.items():
            for sentence in sentences:
                assert client.row(folder, sentence) == jieba.lcut(sentence, HMM=hmm), (hmm, sentence)


def test_words_are_jieba_s(inferry, tmp_path, jieba):
    check_words(inferry, tmp_path, jieba, chinese_sentences(1000 * SCALE, seed=1), {})


def test_user_dictionaries(inferry, tmp_path, jieba):
    rng = random.Random(2)
    sentences = chinese_sentences(200 * SCALE, seed=2)
    lines = ["Edu Trust认证 2000", "", "  C++  "]
    for sentence in sentences:
        start = rng.randrange(len(sentence))
        cut = rng.choice(jieba.lcut(sentence))
        for word in (sentence[start : start + rng.randint(1, 5)], cut):
            if word.isprintable() and " " not in word:
                lines.append(word + rng.choice(["", "", " 0", " 3", " 90000"]) + rng.choice(["", " nz"]))
    files = {"first": "\ufeff" + "\r\n".join(lines[::2]), "second": "\n".join(lines[1::2]) + "\n"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content.encode())
        with (tmp_path / name).open("rb") as file:
            jieba.load_userdict(file)
    check_words(inferry, tmp_path, jieba, sentences, {"user_dictionary": list(files)}, files)


def test_a_main_dictionary_of_one_s_own(inferry, tmp_path, jieba):
    content = "".join(
        f"{word} {frequency}\n" for word, frequency in zip(*jieba_words(), strict=True) if frequency > 900
    )
    (tmp_path / "small").write_text(content, encoding="utf-8")
    jieba.set_dictionary(tmp_path / "small")
    check_words(inferry, tmp_path, jieba, chinese_sentences(100, seed=3), {"dictionary": "small"}, {"small": content})


def test_a_million_characters_without_a_known_word(inferry, tmp_path):
    folder = echo_model(tmp_path / "m", {"split": "jieba", "max_length": 2})
    with served(inferry, folder) as client:
        assert client.row(folder, "龘" * 1_000_000) == ["龘", "龘"]


def test_jieba_is_found_in_an_environment_and_checked(inferry, tmp_path, monkeypatch):
    installed = tmp_path / "venv/lib/python3.12/site-packages/jieba"
    shutil.copytree(JIEBA / "finalseg", installed / "finalseg", ignore=shutil.ignore_patterns("*.p", "__pycache__"))
    (installed / "dict.txt").write_text("京天 5\n", encoding="utf-8")
    monkeypatch.delenv("INFERRY_JIEBA", raising=False)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    folder = echo_model(tmp_path / "m", {"split": "jieba"})
    with served(inferry, folder) as client:
        assert client.row(folder, "北京天安") == ["北", "京天", "安"]

    table = installed / "finalseg/prob_emit.py"
    table.write_bytes(table.read_bytes()[:5000])
    assert "prob_emit.py: this is not one of jieba's tables" in inferry.fails("run", folder, table)
    monkeypatch.setenv("INFERRY_JIEBA", str(tmp_path))
    assert "lacks dict.txt" in inferry.fails("run", folder, table)
