"""Vocabularies, lengths and masks. The ids for Keras's and Hugging Face's files are what those libraries give."""

import json
import pickle

import pytest
from text_support import echo_model, served

WORDS = ["zero", "one", "two", "three"]
IDS = {word: index for index, word in enumerate(WORDS)}
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "un", "##aff", "##able", "cafe", ",", "中", "##a"]
KERAS = {
    "class_name": "Tokenizer",
    "config": {
        **{"num_words": 4, "filters": "!,", "lower": True, "split": " ", "char_level": False, "oov_token": "?"},
        "word_index": json.dumps({"?": 1, "the": 2, "北京": 3, "rare": 4}),
    },
}
HUGGING_FACE = {
    "added_tokens": [
        {"id": 4, "content": "[MASK]", "normalized": False},
        {"id": 12, "content": "New", "normalized": True},
    ],
    "normalizer": {"type": "BertNormalizer", "lowercase": True, "strip_accents": None},
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
    "model": {
        **{
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
        "vocab": {piece: index for index, piece in enumerate(PIECES)},
    },
}
BERT_TEXT = "Unaffable CAFÉ,中unx[MASK] ne\u200bw"

# The vocabulary's content, the other settings, a text, and its ids.
CASES = [
    *[
        (content, {}, "three one four", [3, 1])
        for content in [
            "\n".join(WORDS),
            "\ufeff" + "\r\n".join(WORDS) + "\r\n\r\n",
            "\r".join(WORDS),
            "\none \n\nthree\n",
            '{\none\n"\nthree',
            json.dumps(WORDS, indent=1),
            "\ufeff" + json.dumps(IDS, indent=1).replace("\n", "\r\n"),
        ]
    ],
    ("\n".join(WORDS), {"first_id": 1, "unknown": 9}, "three four", [4, 9]),
    (json.dumps(IDS), {"unknown": "two", "num_words": 3}, "one three four", [1, 2, 2]),
    ("x\n<unk>\n<pad>\na", {"length": 3}, "a b", [3, 1, 2]),
    ("x\n<unk>\n<pad>\na", {"unknown": "drop"}, "a b", [3]),
    ("a\n \nb", {"split": "characters"}, "b a", [2, 1, 0]),
    ("a\n \nb", {"split": "characters", "min_chars": 1}, "b a", [2, 0]),
    (json.dumps(IDS), {"length": 2}, "one two three", [1, 2]),
    (json.dumps(IDS), {"length": 2, "truncate": "front"}, "one two three", [2, 3]),
    (json.dumps(IDS), {"length": 3, "pad": "front", "pad_with": -1}, "one", [-1, -1, 1]),
    (json.dumps(IDS), {"max_length": 3, "start": 7, "end": "three"}, "one two", [7, 1, 3]),
    (json.dumps(IDS), {"max_length": 3}, " ", [0]),
    (json.dumps(IDS), {"replace": [["1", "2"], ["2", "TWO"]], "normalize": "nfkc", "lowercase": True}, "\uff11", [2]),
    (json.dumps(IDS), {"split": "keras", "length": 3}, "One,two!", [0, 1, 2]),
    (json.dumps(IDS), {"split": "keras", "filters": "x"}, "onextwo three!", [1, 2]),
    (json.dumps(KERAS), {"length": 5}, "The,北京 rare the.", [0, 2, 3, 1, 1]),
    (json.dumps(json.dumps(KERAS)), {"length": 2}, "the the 北京", [2, 3]),
    (json.dumps(KERAS), {"split": "jieba"}, "在北京,THE", [1, 3, 2]),
    (json.dumps(HUGGING_FACE), {}, BERT_TEXT, [2, 5, 6, 7, 8, 9, 10, 1, 4, 12, 3]),
    (json.dumps(HUGGING_FACE), {"length": 3}, BERT_TEXT, [2, 5, 3]),
    (json.dumps(HUGGING_FACE), {"start": "none", "end": "none"}, "un" + "a" * 99, [1]),
    ("\n".join(PIECES), {"split": "wordpiece"}, BERT_TEXT, [2, 5, 6, 7, 8, 9, 10, 1, 4, 1, 3]),
    ("\n".join([*PIECES, "A"]), {"split": "wordpiece", "unknown": ["MASK"]}, "Un un", [2, 4, 5, 3]),
]


def test_vocabularies_and_framing(inferry, tmp_path):
    folders = [
        echo_model(tmp_path / f"m{index}", {"vocabulary": "words.dict", **settings}, {"words.dict": content})
        for index, (content, settings, _, _) in enumerate(CASES)
    ]
    with served(inferry, *folders) as client:
        for folder, (content, settings, text, ids) in zip(folders, CASES, strict=True):
            assert client.row(folder, text) == ids, (content, settings)


def test_lengths_and_masks_follow_the_text(inferry, tmp_path):
    settings = """
    inputs:
      ids: {text: {vocabulary: words, pad: front}}
      mask: {mask: {}}
      size:
        length:
    """
    inputs = {"ids": ("float32", ["batch", 4]), "mask": ("bool", ["batch", 4]), "size": ("int32", ["batch"])}
    folder = echo_model(tmp_path / "m", settings, {"words": "\n".join(WORDS)}, **inputs)
    with served(inferry, folder) as client:
        assert client.answers(folder, "zero two") == {"IDS": [[0, 0, 0, 2]], "MASK": [[0, 0, 1, 1]], "SIZE": [2]}
        assert client.answers(folder, "") == {"IDS": [[0] * 4], "MASK": [[0] * 4], "SIZE": [0]}
        assert client.answers(folder, "one " * 99) == {"IDS": [[1] * 4], "MASK": [[1] * 4], "SIZE": [4]}


def test_tokens_keep_their_places_through_cleaning(inferry, tmp_path):
    settings = r"""
    inputs: {x: {text: {normalize: nfkc, replace: [['@\w+', '']], split: wordpiece, vocabulary: words}}}
    outputs: {X: {tag: {}}}
    """
    folder = echo_model(tmp_path, settings, {"words": "\n".join(PIECES)})
    text = "@某人 Cafe\u0301,中 \ufb01"
    tags = json.loads(inferry.succeeds("run", folder, "--text", text))["X"]
    assert [text[tag["start"] : tag["end"]] for tag in tags] == ["Cafe\u0301", ",", "中", "\ufb01"]
    assert [tag["label"] for tag in tags] == ["8", "9", "10", "1"]


def changed(tokenizer, **parts):
    return json.dumps({**tokenizer, **parts})


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("a", {"lenght": 4}, "Did you mean 'length'?"),
        ("a", {"split": "jeiba"}, "Did you mean 'jieba'?"),
        ("a", {"length": 5}, "'length' is 5, but input 'x' takes 4 tokens"),
        ("a", {"length": 4, "max_length": 4}, "not both"),
        ("a", {"hmm": False}, "'hmm' needs `split: jieba`"),
        ("a", {"unknown": "<unk>"}, "no token '<unk>'"),
        ("a", {"pad_with": 256}, "uint8, which cannot hold 256"),
        ("a", {"replace": ["a", "b"]}, "a list of pairs"),
        ("a", {"replace": [["(a)(?(1)b)", ""]]}, "conditional groups"),
        ("a", {"vocabulary": "../words"}, "../words"),
        ("a", {"vocabulary": "absent"}, "absent"),
        ("a", {"split": "jieba", "dictionary": "words"}, "line 1 needs a frequency"),
        ("\n\n", {}, "the vocabulary is empty"),
        ("{}", {}, "the vocabulary is empty"),
        ("a\t1\nb\t2", {}, "a number after each token"),
        ("中国".encode("gbk"), {}, "line 1 is not UTF-8"),
        ('{"中国": 1}'.encode("gbk"), {}, "not UTF-8"),
        ('{"a": 1, "b', {}, "not valid JSON"),
        ('// words\n{"a": 1}', {}, "line 2 is JSON"),
        ("{'a': 1}", {}, "not valid JSON"),
        ('{"1": "a"}', {}, "'1' needs a whole number"),
        ('{"a": 300}', {}, "cannot hold 300"),
        ('{"a": 1}', {"first_id": 1}, "gives its own ids"),
        (pickle.dumps(IDS), {}, "pickle"),
        (json.dumps(KERAS), {"lowercase": False}, "cannot change the rules"),
        (changed(KERAS, config={}), {}, "whole Keras or Hugging Face tokenizer"),
        (changed(HUGGING_FACE, model={"type": "BPE"}), {}, "model is BPE, which is not supported"),
        (changed(HUGGING_FACE, normalizer={"type": "Nmt"}), {}, "normalizer is Nmt"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_mistakes_are_refused_at_load(inferry, tmp_path, content, settings, message):
    folder = echo_model(tmp_path, {"vocabulary": "words", **settings}, {"words": content}, x=("uint8", ["batch", 4]))
    assert message in inferry.fails("run", folder, folder / "words")


@pytest.mark.parametrize(
    ("port", "settings", "message"),
    [
        (("float32", [1, 4]), {}, "Name a `vocabulary`"),
        (("float32", [1, 4, 4]), {"vocabulary": "words"}, "has shape [1, 4, 4]"),
        (("float32", [8, 4]), {"vocabulary": "words"}, "has shape [8, 4]"),
        (("string", [1]), {"vocabulary": "words"}, "takes strings"),
        (("string", [1, 4]), {}, "one value"),
    ],
)
def test_a_step_that_does_not_fit_the_model_is_refused(inferry, tmp_path, port, settings, message):
    folder = echo_model(tmp_path, settings, {"words": "a"}, x=port)
    assert message in inferry.fails("run", folder, folder / "words")
