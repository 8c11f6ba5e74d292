"""A symbol here is only the name of a model's file, and of the nodes that are wanted from it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from inferry_worker import engine
from mxnet.base import MXNetError, missing_from, not_covered
from mxnet.context import Context


@dataclass(frozen=True)
class Symbol:
    path: str
    outputs: tuple[str, ...] = ()  # Without any, the model's own.

    def get_internals(self) -> Symbol:
        return self

    def __getitem__(self, name: str) -> Symbol:
        if not isinstance(name, str):
            raise MXNetError(not_covered("choosing a symbol's output by its position"))
        return Symbol(self.path, (name,))

    def load_with(self, weights: str, context: Context | Sequence[Context] | None) -> engine.Model:
        first = context[0] if isinstance(context, Sequence) else context
        device = f"gpu:{first.device_id}" if first and first.device_type == "gpu" else ""
        return engine.Model(self.path, str(Path(weights).absolute()) if weights else "", device, self.outputs)

    __getattr__ = missing_from("Symbol")


def load(fname: str | os.PathLike[str]) -> Symbol:
    return Symbol(str(Path(fname).absolute()))


def Group(symbols: Sequence[Symbol]) -> Symbol:
    if len({symbol.path for symbol in symbols}) != 1 or not all(symbol.outputs for symbol in symbols):
        raise MXNetError(not_covered("a group of anything but named nodes of one model"))
    return Symbol(symbols[0].path, tuple(name for symbol in symbols for name in symbol.outputs))


__getattr__ = missing_from("mx.sym")
