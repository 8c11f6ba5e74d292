"""Runs a trained model from the file that its framework saved: `inferry.load(path)(inputs)`."""

from inferry import _engine
from inferry._arrays import Tensor
from inferry._compiled import CompiledModel
from inferry._core import Core, compile_model, load, serialize
from inferry._errors import (
    CancelledError,
    Error,
    InputTypeError,
    InvalidError,
    LimitError,
    MissingFileError,
    NotFoundError,
    UnsupportedError,
)
from inferry._model import Model
from inferry._ports import Outputs, Port
from inferry._requests import AsyncInferQueue, InferRequest

__version__ = _engine.version()

__all__ = [
    "AsyncInferQueue",
    "CancelledError",
    "CompiledModel",
    "Core",
    "Error",
    "InferRequest",
    "InputTypeError",
    "InvalidError",
    "LimitError",
    "MissingFileError",
    "Model",
    "NotFoundError",
    "Outputs",
    "Port",
    "Tensor",
    "UnsupportedError",
    "compile_model",
    "load",
    "serialize",
]
