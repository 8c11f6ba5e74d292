from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import mxnet as mx
from mms.model_service.model_service import SingleNodeService


def check_input_shape(inputs: Any, signature: Any) -> None:
    """The first size is the batch's, and is not checked. Nor is any that the signature gives as 0."""
    ports = signature["inputs"]
    if not isinstance(inputs, list) or len(inputs) != len(ports):
        raise AssertionError(f"the inputs must be a list of {len(ports)} NDArrays")
    for array, port in zip(inputs, ports):
        name, wanted = port["data_name"], port["data_shape"]
        if not isinstance(array, mx.nd.NDArray):
            raise AssertionError(f"input '{name}' must be an NDArray, not a {type(array).__name__}")
        if len(array.shape) != len(wanted) or any(a != b != 0 for a, b in zip(array.shape[1:], wanted[1:])):
            raise AssertionError(f"input '{name}' has shape {list(array.shape)}, but the signature says {wanted}")


class _MXNetService(SingleNodeService):
    def __init__(self, model_name: str, model_dir: str, manifest: Any, gpu: int | None = None) -> None:
        super().__init__(model_name, model_dir, manifest, gpu)
        self.ctx = mx.cpu() if gpu is None else mx.gpu(int(gpu))
        self.param_filename = manifest["Model"].get("Parameters", "")
        synset = Path(model_dir, "synset.txt")
        if synset.is_file():
            with synset.open(encoding="utf-8-sig") as lines:
                self.labels = [line.strip() for line in lines]

    def ping(self) -> Any:
        return mx.__version__


class MXNetBaseService(_MXNetService):
    """Runs the archive's model on lists of numbers."""

    def __init__(self, model_name: str, model_dir: str, manifest: Any, gpu: int | None = None) -> None:
        super().__init__(model_name, model_dir, manifest, gpu)
        ports = self._signature["inputs"]
        for port in ports:
            port["data_shape"][0] = 1
        shapes = [(port["data_name"], tuple(size or 1 for size in port["data_shape"])) for port in ports]

        prefix = re.sub(r"-symbol\.json$", "", manifest["Model"].get("Symbol") or ".")
        epoch = re.search(r"-(\d+)\.params$", self.param_filename)
        symbol, arguments, states = mx.model.load_checkpoint(f"{model_dir}/{prefix}", int(epoch[1]) if epoch else 0)
        self.mx_model = mx.mod.Module(symbol, [name for name, _ in shapes], label_names=None, context=self.ctx)
        self.mx_model.bind(shapes, for_training=False)
        self.mx_model.set_params(arguments, states, allow_missing=True, allow_extra=True)

    def _preprocess(self, data: Any) -> Any:
        return [mx.nd.array(values) for values in data]

    def _inference(self, data: Any) -> Any:
        # Under Python 2, for which many services were written, `map` gave a list.
        data = list(data) if isinstance(data, map) else data
        check_input_shape(data, self.signature)
        self.mx_model.forward(mx.io.DataBatch([array.as_in_context(self.ctx) for array in data]))
        return self.mx_model.get_outputs()

    def _postprocess(self, data: Any) -> Any:
        return [str(output.asnumpy().tolist()) for output in data]


class GluonImperativeBaseService(_MXNetService):
    """For a network that is written in Python. Building one takes the real MXNet."""

    def __init__(self, model_name: str, model_dir: str, manifest: Any, net: Any = None, gpu: int | None = None) -> None:
        super().__init__(model_name, model_dir, manifest, gpu)
        self.net = net
        if net is not None and self.param_filename:
            net.load_params(str(Path(model_dir, self.param_filename)), ctx=self.ctx)

    def _inference(self, data: Any) -> Any:
        check_input_shape(data, self.signature)
