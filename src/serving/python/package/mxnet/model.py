from __future__ import annotations

from pathlib import Path

from mxnet import symbol
from mxnet.base import MXNetError, missing_from, not_covered


class Weights:
    """Stands for a checkpoint's weights, which only the server reads."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __setitem__(self, name: str, _: object) -> None:
        # Handlers add labels to keep MXNet quiet. They play no part in a forward pass.
        if not name.endswith("label"):
            raise MXNetError(not_covered(f"changing the weight '{name}'"))

    __getattr__ = missing_from("a checkpoint's arg_params")


def load_checkpoint(prefix: str, epoch: int) -> tuple[symbol.Symbol, Weights, Weights]:
    """If there is no PREFIX-symbol.json, the model may have any format: it is PREFIX.onnx, or PREFIX itself."""
    file, weights = Path(f"{prefix}-symbol.json"), f"{prefix}-{epoch:04d}.params"
    other = next((path for path in (Path(f"{prefix}.onnx"), Path(prefix)) if path.exists()), None)
    if other and not file.exists():
        file, weights = other, ""
    return symbol.load(file), Weights(weights), Weights(weights)


__getattr__ = missing_from("mx.model")
