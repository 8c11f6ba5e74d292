"""Compares answers, and writes tables and charts."""

import sys
from collections.abc import Iterable
from html import escape
from pathlib import Path

import numpy as np
from runtimes import Tensors

TOLERANCE = 1e-4
Row = list[object]


def relative_error(got: Tensors, want: Tensors) -> float:
    """The largest relative L2 error among the outputs. One that is missing, misshapen or NaN is infinitely wrong."""
    worst = 0.0
    for name, expected in want.items():
        if name not in got or got[name].shape != expected.shape:
            return np.inf
        if expected.dtype.kind == "S":
            worst = worst if np.array_equal(got[name], expected) else np.inf
            continue
        exact = expected.astype(np.float64)
        error = np.linalg.norm(got[name] - exact) / max(float(np.linalg.norm(exact)), sys.float_info.min)
        worst = max(worst, np.inf if np.isnan(error) else float(error))
    return worst


def row_text(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def print_row(*cells: object) -> None:
    print(row_text(cells), flush=True)


def print_table(rows: Iterable[Row]) -> str:
    """Prints each row as it comes, and returns them all. The first has the headings."""
    lines: list[str] = []
    for row in rows:
        rule: Row = ["---", *["---:"] * (len(row) - 1)]
        for cells in [row] if lines else [row, rule]:
            print_row(*cells)
            lines.append(row_text(cells))
    print()
    return "\n".join(lines)


def write_section(page: Path, name: str, table: str) -> None:
    """Replaces what stands between the comments `name` and `/name`."""
    opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    text = page.read_text()
    page.write_text(f"{text[: text.index(opening)]}{opening}{table}\n{text[text.index(closing) :]}")


def write_chart(path: Path, ratios: dict[str, float]) -> None:
    """A bar for each model, and a line where the peer is."""
    left, top, pitch, unit = 150, 44, 26, 150
    width, height = left + round(unit * max(ratios.values())) + 70, top + pitch * len(ratios) + 26
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif"'
        ' font-size="13" fill="#1f2933">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        '<text x="12" y="24" font-weight="bold">Speed over the faster of ONNX Runtime and OpenVINO</text>',
    ]
    for index, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y = top + pitch * index
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{left}" y="{y}" width="{unit * ratio:.0f}" height="19" fill="#2f6fdb"/>',
            f'<text x="{left + unit * ratio + 6:.0f}" y="{y + 14}">{ratio:.2f}x</text>',
        ]
    parts += [
        f'<path d="M{left + unit} {top - 6}V{height - 26}" stroke="#1f2933" stroke-dasharray="4 3"/>',
        f'<text x="{left + unit}" y="{height - 10}" text-anchor="middle">the peer</text>',
        "</svg>\n",
    ]
    path.write_text("\n".join(parts))
