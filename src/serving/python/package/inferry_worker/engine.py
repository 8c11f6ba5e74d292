"""Calls back to the server, which holds the models and the picture codecs. engine_calls.cc answers them."""

from __future__ import annotations

import struct
import threading
from typing import Any, Sequence

import numpy as np

from inferry_worker.channel import ENGINE_DESCRIPTOR, Channel

Array = Any  # A NumPy array. Old versions of NumPy have no type for one.

_channel = Channel(ENGINE_DESCRIPTOR)
_lock = threading.Lock()


class EngineError(RuntimeError):
    """The server has refused a call."""


def _call(*parts: str | bytes | bytearray | memoryview) -> list[bytearray]:
    with _lock:
        _channel.send(parts)
        verdict, *reply = _channel.receive()
    if verdict != b"done":
        raise EngineError(reply[0].decode(errors="replace"))
    return reply


def _encode(array: Array) -> list[str | bytes | memoryview]:
    elements = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return [array.dtype.name, struct.pack(f"={array.ndim}q", *array.shape), elements.data]


def _decode(parts: Sequence[bytearray]) -> list[Array]:
    return [
        np.frombuffer(elements, element_type.decode()).reshape(np.frombuffer(shape, np.int64))
        for element_type, shape, elements in zip(parts[::3], parts[1::3], parts[2::3])
    ]


def decode_image(file: bytes | bytearray | memoryview, channels: int) -> Array:
    return _decode(_call("decode", file, str(channels)))[0]


def resize_image(picture: Array, height: int, width: int, interpolation: int) -> Array:
    return _decode(_call("resize", *_encode(picture), str(height), str(width), str(interpolation)))[0]


class Model:
    """A model that the server has loaded, once for all of its workers. Empty strings and lists mean the defaults."""

    def __init__(self, path: str, weights: str, device: str, outputs: Sequence[str]) -> None:
        self._handle, *inputs = _call("load", path, weights, device, *outputs)
        self._input_types = {name.decode(): kind.decode() for name, kind in zip(inputs[::2], inputs[1::2])}

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        # A signature written for a converted model may not know the name of its only input.
        if len(inputs) == len(self._input_types) == 1:
            inputs = dict(zip(self._input_types, inputs.values()))
        parts: list[str | bytes | memoryview] = []
        for name, array in inputs.items():
            parts += [name, *_encode(array.astype(self._input_types.get(name, "float32"), copy=False))]
        return _decode(_call("forward", self._handle, *parts))
