"""WordPiece against Hugging Face's tokenizers, with published files. scripts/checks/text.sh runs this."""

import json
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from text_support import chinese_sentences, echo_model, mixed_scripts, served
from tokenizers import Tokenizer, Truncation, models, normalizers, pre_tokenizers

BERTS = [f"google-bert/bert-base-{kind}" for kind in ("uncased", "cased", "multilingual-cased")]
SENTENCE_MODELS = ["sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-mpnet-base-v2"]


def texts_for(tokenizer):
    words = [word.removeprefix("##") for word in sorted(tokenizer.get_vocab())]
    prose = [
        line for page in sorted(Path(__file__).parents[2].glob("docs/*.md")) for line in page.read_text().split("\n\n")
    ]
    edges = ["", " ", "a" * 100, "a" * 101, "the " * 600, "a[MASK]b [mask] [SEP][CLS] <mask> <s>", "COVID19x covid 19"]
    return [*edges, *prose[:300], *mixed_scripts(3000, 1, words), *chinese_sentences(300, 1)]


def check(inferry, tmp_path, tokenizer, files):
    """`files` has the content of each vocabulary, with the settings that it needs."""
    folders = [
        echo_model(tmp_path / f"m{index}", {"vocabulary": "v", **settings}, {"v": content})
        for index, (content, settings) in enumerate(files)
    ]
    tokenizer.padding = None
    compiled = tokenizer.compile()
    with served(inferry, *folders) as client:
        for text in texts_for(compiled):
            for folder in folders:
                assert client.row(folder, text) == compiled.encode(text).ids, (folder.name, ascii(text))


def download(repository, name):
    return Path(hf_hub_download(repository, name)).read_bytes()


@pytest.mark.parametrize("repository", BERTS + SENTENCE_MODELS)
def test_published_files(inferry, tmp_path, repository):
    content = download(repository, "tokenizer.json")
    files = [(content, {})]
    if repository in BERTS:
        files.append((download(repository, "vocab.txt"), {"split": "wordpiece"}))
    check(inferry, tmp_path, Tokenizer.from_str(content.decode()), files)


@pytest.mark.parametrize("whole_words", [False, True])
def test_changed_tokenizers(inferry, tmp_path, whole_words):
    content = download(BERTS[0], "tokenizer.json").decode()
    tokenizer = Tokenizer.from_str(content)
    if whole_words:
        tokenizer.model = models.WordLevel(json.loads(content)["model"]["vocab"], unk_token="[UNK]")
    tokenizer.add_tokens(["Covid19", "covid 19"])
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFKD(), normalizers.Lowercase(), normalizers.StripAccents()]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit() if whole_words else pre_tokenizers.Whitespace()
    tokenizer.truncation = Truncation(20, direction="left")
    check(inferry, tmp_path, tokenizer, [(tokenizer.to_str(), {})])
