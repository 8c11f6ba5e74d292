"""The names of `openvino.runtime`, so that its users change one word."""

from inferry import AsyncInferQueue, CompiledModel, Core, InferRequest, Model, Tensor, compile_model, serialize

__all__ = ["AsyncInferQueue", "CompiledModel", "Core", "InferRequest", "Model", "Tensor", "compile_model", "serialize"]
