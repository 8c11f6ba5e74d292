from __future__ import annotations

from typing import Any, Sequence

from inferry_worker import engine
from mxnet.base import MXNetError, missing_from, not_covered
from mxnet.model import Weights, load_checkpoint
from mxnet.ndarray import NDArray
from mxnet.symbol import Symbol


class Module:
    """Forward passes only. The engine takes inputs of any size, so binding and reshaping have nothing to do."""

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] | None = None,
        logger: Any = None,
        context: Any = None,
    ) -> None:
        self.symbol = symbol
        self.data_names = list(data_names)
        self._label_shapes = None  # Handlers pass this to `bind`, as MXNet's tutorial did.
        self._context = context
        self._model: engine.Model | None = None
        self._outputs: list[NDArray] = []

    @staticmethod
    def load(prefix: str, epoch: int, **arguments: Any) -> Module:
        symbol, weights, _ = load_checkpoint(prefix, epoch)
        module = Module(symbol, **arguments)
        module.set_params(weights)
        return module

    def bind(self, data_shapes: Any, label_shapes: Any = None, *_: Any, **__: Any) -> None:
        self.data_shapes = data_shapes

    reshape = bind

    def load_params(self, fname: str) -> None:
        self._model = self.symbol.load_with(fname, self._context)

    def set_params(self, arg_params: Weights, *_: Any, **__: Any) -> None:
        if not isinstance(arg_params, Weights):
            raise MXNetError(not_covered("weights that do not come from load_checkpoint"))
        self.load_params(arg_params.path)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        if is_train:
            raise MXNetError(not_covered("training"))
        if self._model is None:
            raise MXNetError("the module has no weights yet. Call set_params first.")
        inputs = {name: array.values for name, array in zip(self.data_names, data_batch.data)}
        self._outputs = [NDArray(output) for output in self._model(inputs)]

    def get_outputs(self) -> list[NDArray]:
        return list(self._outputs)

    __getattr__ = missing_from("Module")


__getattr__ = missing_from("mx.mod")
