"""The manual's pages, and the blocks of code in them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/**/README.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    page: str
    line: int
    heading: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks(*languages):
    for page in PAGES:
        text = page.read_text()
        for found in FENCED.finditer(text):
            before = text[: found.start()]
            if found[1] in languages:
                heading = re.findall(r"^#+ (.*)", FENCED.sub("", before), re.MULTILINE)[-1]
                yield Block(str(page.relative_to(ROOT)), before.count("\n") + 1, heading, found[2])


def transcript(block):
    """Gives each command of a `console` block with what it prints. In any other block nothing is printed."""
    code = block.code.replace("\\\n", "")
    if not code.startswith("$ "):
        return [(line, "") for line in code.splitlines() if line]
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE)


def assert_prints(printed, shown):
    """In the manual, three dots stand for anything, and an error such as 6.1e-08 for any other."""
    pattern = re.sub(r"\d\\\.\de\\-\d\d", r"\\S+", re.escape(shown.strip())).replace(re.escape("..."), ".*")
    assert re.fullmatch(pattern, printed.strip(), re.DOTALL), printed
