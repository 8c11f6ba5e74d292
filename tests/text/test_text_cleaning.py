"""Replacements and normalisation, against Python's own."""

import random
import re
import unicodedata
import warnings

import pytest
from text_support import SCALE, echo_model, mixed_scripts, served

REPLACEMENTS = [
    (r"(?s)(https|http)?:\/\/(\w|\.|\/|\?|\=|\&|\%)*\b", ""),
    (r"{url(.*)网页链接}", ""),
    (r"^\s+|\s+$", ""),
    (r"\b(\w)(\w*)\b", r"\2\g<1>ay"),
    (r"(?a)\w+|\s", "_"),
    (r"\d+", "0"),
    (r"(?P<c>.)(?P=c){2,}", r"\g<c>"),
    (r"(?i)(.)\1", r"<\g<0>>"),
    (r"(?<=\d),(?=\d{3})", ""),
    (r"[^\u4e00-\u9fa5a-z\d]", r"\n\-\\\101"),
    (r"[\U0001F600-\U0001F64F]|\x41|\101|[\b\1]", "*"),
    (r"(?i)[k\u017f]|straße|\u03c3", "#"),
    (r"(?x) a \  b  # a comment", "!"),
    (r"(?m)^|$", "|"),
    (r"$|\A", "|"),
    (r"a(?#note)*|[]a-]|[^]]{2}|x{,2}y|{}|{a}", "-"),
    ("", "-"),
]
TEXTS = [
    "看 http://t.cn/中文?a=1&b=%2F. 好 ://x.. {url 1 网页链接} 和 {url网页链接}\n",
    " \u3000Straße STRA\u1e9eE \u212a s \u03c2\u03a3 1,234,56 \u0663\u0664 哈哈哈哈 aA a b\x1c\u00a0\n\n",
    "xxxy {} {a} ] - \b\x01 \U0001f600 e\u0301 \u00b2_",
    "",
]


def random_pattern(rng, depth=0):
    def part():
        if rng.random() < 0.15:
            return rng.choice(["^", "$", r"\b", r"\B", r"\Z", "(?<=a)", "(?<!中|b)"])
        if depth < 2 and rng.random() < 0.35:
            opening = rng.choice(["(", "(", "(?:", "(?:", "(?=", "(?!", "(?>", "(?i:", "(?s:", "(?m:"])
            atom = opening + random_pattern(rng, depth + 1) + ")"
        else:
            atom = rng.choice(["a", "a", "b", "中", ".", r"\w", r"\W", r"\s", "[^a]", "[a-c中]", " "])
        count = rng.choice(["", "", "", "*", "+", "?", "{2}", "{,2}", "{1,3}", "{2,}"])
        return atom + count + (rng.choice(["", "", "?"]) if count else "")

    return "|".join("".join(part() for _ in range(rng.randint(0, 3))) for _ in range(rng.choice([1, 1, 2, 3])))


def check_replacements(inferry, tmp_path, replacements, texts):
    folders = [echo_model(tmp_path / f"m{index}", {"replace": [pair]}) for index, pair in enumerate(replacements)]
    with served(inferry, *folders) as client, warnings.catch_warnings(action="ignore"):
        for folder, (pattern, replacement) in zip(folders, replacements, strict=True):
            for text in texts:
                assert client.row(folder, text) == [re.sub(pattern, replacement, text)], (pattern, text)


def test_replacements_mean_what_they_do_in_python(inferry, tmp_path):
    check_replacements(inferry, tmp_path, [*REPLACEMENTS, (r"x++y|a*+a", "-")], TEXTS)


@pytest.mark.parametrize("seed", range(SCALE))
def test_random_patterns(inferry, tmp_path, seed):
    rng = random.Random(seed)
    patterns = [random_pattern(rng) for _ in range(150)]
    replacements = [(pattern, r"<\g<0>:\1>" if re.compile(pattern).groups else r"<\g<0>>") for pattern in patterns]
    texts = ["".join(rng.choices("aaabA中 \n", k=rng.randint(1, 9))) for _ in range(8)]
    check_replacements(inferry, tmp_path, replacements, texts)


def test_patterns_that_make_python_backtrack_for_hours_are_answered(inferry, tmp_path):
    patterns = [r"(a+)+b", r"(a*)*b", r"(a|aa)*c", r"{url(.*)网页链接}", r"\s+$", r"a*b|c"]
    folder = echo_model(tmp_path / "m", {"replace": [[pattern, ""] for pattern in patterns]})
    text = "a" * 200_000 + "{url" * 50_000 + " " * 200_000 + "."
    with served(inferry, folder) as client:
        assert client.row(folder, text) == [text]


def test_what_cannot_be_linear_is_refused_and_the_server_goes_on(inferry, tmp_path):
    slow = echo_model(tmp_path / "slow", {"replace": [[r"(a+)+\1b", ""]]})
    with served(inferry, slow) as client:
        assert "takes too long" in client.refusal(slow, "a" * 100)
        assert "not UTF-8 at byte 2" in client.refusal(slow, b"ab\xed\xa0\x80")
        assert client.row(slow, "aabc") == ["c"]


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        *[
            (pattern, "")
            for pattern in ["(a", "a)", "[a", "*a", "a**", "^*", "[z-a]", r"[\w-a]", "a{2,1}", r"\q", "\\"]
        ],
        *[(pattern, "") for pattern in [r"\p{L}", r"\1", r"(a\1)", "(?<=a+)", "a(?i)", r"\u12", r"\777", "(?<n>a)"]],
        *[("(a)", replacement) for replacement in [r"\2", r"\g<name>", r"\q", "\\"]],
    ],
)
def test_what_python_refuses_is_refused_at_load(inferry, tmp_path, pattern, replacement):
    with pytest.raises((re.error, IndexError)):
        re.sub(pattern, replacement, "a")
    folder = echo_model(tmp_path, {"replace": [[pattern, replacement]]})
    assert re.search(r"line 1: the \w+ '.*' is wrong near", inferry.fails("run", folder, folder / "inferry.yaml"))


def test_case_normal_forms_and_white_space_are_python_s(inferry, tmp_path):
    def strip_accents(text):
        return "".join(c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) != "Mn")

    cases = [
        ({"normalize": f}, lambda text, f=f: [unicodedata.normalize(f, text)]) for f in ("NFC", "NFD", "NFKC", "NFKD")
    ]
    cases += [
        ({"lowercase": True}, lambda text: [text.lower()]),
        ({"strip_accents": True}, lambda text: [strip_accents(text)]),
        ({"split": "whitespace"}, lambda text: text.split() or [""]),
        ({"split": "characters"}, list),
    ]
    folders = [echo_model(tmp_path / f"m{index}", settings) for index, (settings, _) in enumerate(cases)]
    with served(inferry, *folders) as client:
        for text in mixed_scripts(150 * SCALE, seed=1):
            for folder, (settings, expected) in zip(folders, cases, strict=True):
                assert client.row(folder, text) == expected(text), (settings, ascii(text))
