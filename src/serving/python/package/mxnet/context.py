"""A context says where a model runs. Arrays are always in the worker's own memory."""

from dataclasses import dataclass

from mxnet.base import missing_from


@dataclass(frozen=True)
class Context:
    device_type: str
    device_id: int = 0

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"


def cpu(device_id: int = 0) -> Context:
    return Context("cpu", device_id)


def gpu(device_id: int = 0) -> Context:
    return Context("gpu", device_id)


def current_context() -> Context:
    return cpu()


__getattr__ = missing_from("mx.context")
