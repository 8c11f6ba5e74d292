from __future__ import annotations

from typing import Any, Sequence

import numpy as np


def top_probability(data: Any, labels: Sequence[str], top: int = 5) -> list[dict[str, Any]]:
    """The best classes of the batch's first row."""
    scores = data.asnumpy()[0].reshape(data.shape[1]).astype(np.float64)
    best = np.argsort(-scores, kind="stable")[:top]
    return [{"probability": float(scores[index]), "class": labels[index]} for index in best]
