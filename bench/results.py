"""Compares answers, and prints tables."""

import sys

import numpy as np
from runtimes import Tensors

TOLERANCE = 1e-4


def relative_error(got: Tensors, want: Tensors) -> float:
    """The largest relative L2 error among the outputs. One that is missing, misshapen or NaN is infinitely wrong."""
    worst = 0.0
    for name, expected in want.items():
        if name not in got or got[name].shape != expected.shape:
            return np.inf
        exact = expected.astype(np.float64)
        error = np.linalg.norm(got[name] - exact) / max(float(np.linalg.norm(exact)), sys.float_info.min)
        worst = max(worst, np.inf if np.isnan(error) else float(error))
    return worst


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
