from __future__ import annotations

from typing import Any, Sequence

from mxnet import symbol
from mxnet.base import missing_from
from mxnet.io import DataBatch
from mxnet.module import Module
from mxnet.ndarray import NDArray


class SymbolBlock:
    """A network that Gluon has exported."""

    def __init__(self, module: Module) -> None:
        self._module = module

    @staticmethod
    def imports(symbol_file: str, input_names: str | Sequence[str], param_file: str, ctx: Any = None) -> SymbolBlock:
        names = [input_names] if isinstance(input_names, str) else input_names
        module = Module(symbol.load(symbol_file), names, context=ctx)
        module.load_params(param_file)
        return SymbolBlock(module)

    def hybridize(self, *_: Any, **__: Any) -> None:
        """It is compiled already."""

    def __call__(self, *inputs: NDArray) -> NDArray | list[NDArray]:
        self._module.forward(DataBatch(inputs))
        outputs = self._module.get_outputs()
        return outputs[0] if len(outputs) == 1 else outputs

    __getattr__ = missing_from("SymbolBlock")


class _Layers:
    SymbolBlock = SymbolBlock
    __getattr__ = missing_from("mx.gluon.nn")


nn = _Layers()
__getattr__ = missing_from("mx.gluon")
