"""`mx.nd`. Most functions are NDArray's methods, as they are in MXNet."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from mxnet.base import missing_from
from mxnet.ndarray.ndarray import BINARY_OPERATORS, combine
from mxnet.ndarray.ndarray import NDArray as NDArray

_BINARY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **BINARY_OPERATORS,
    "subtract": BINARY_OPERATORS["sub"],
    "multiply": BINARY_OPERATORS["mul"],
    "divide": BINARY_OPERATORS["truediv"],
    "div": BINARY_OPERATORS["truediv"],
    "power": np.power,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "equal": np.equal,
    "not_equal": np.not_equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "lesser": np.less,
    "lesser_equal": np.less_equal,
}
_OTHER_NAMES = {"Concat": "concat", "SwapAxis": "swapaxes", "Reshape": "reshape", "Cast": "cast", "reverse": "flip"}


def array(source_array: Any, ctx: Any = None, dtype: Any = None) -> NDArray:
    """float32, whatever NumPy's type was, unless the source is an NDArray."""
    own_type = source_array.dtype if isinstance(source_array, NDArray) else np.float32
    return NDArray(np.array(source_array, dtype or own_type, order="C"))


def full(shape: Any, val: float, ctx: Any = None, dtype: Any = None) -> NDArray:
    return NDArray(np.full(shape, val, dtype or np.float32))


def zeros(shape: Any, ctx: Any = None, dtype: Any = None) -> NDArray:
    return full(shape, 0, ctx, dtype)


def ones(shape: Any, ctx: Any = None, dtype: Any = None) -> NDArray:
    return full(shape, 1, ctx, dtype)


empty = zeros


def arange(
    start: float, stop: float | None = None, step: float = 1, repeat: int = 1, ctx: Any = None, dtype: Any = None
) -> NDArray:
    return array(np.arange(start, stop, step).repeat(repeat), ctx, dtype)


def cast(data: NDArray, dtype: Any) -> NDArray:
    return data.astype(dtype)


def reshape(data: NDArray, shape: Any) -> NDArray:
    """Unlike the method, this copies."""
    return data.reshape(shape).copy()


def concatenate(arrays: list[NDArray], axis: int = 0) -> NDArray:
    return NDArray(np.concatenate([part.values for part in arrays], axis))


def concat(*data: NDArray, dim: int = 1) -> NDArray:
    return concatenate(list(data), dim)


def stack(*data: NDArray, axis: int = 0) -> NDArray:
    return NDArray(np.stack([part.values for part in data], axis))


def where(condition: NDArray, x: NDArray, y: NDArray) -> NDArray:
    """A condition with one axis chooses whole rows."""
    chosen = condition.values.reshape(condition.shape + (1,) * (x.ndim - condition.ndim))
    return NDArray(np.where(chosen, x.values, y.values))


def dot(lhs: NDArray, rhs: NDArray, transpose_a: bool = False, transpose_b: bool = False) -> NDArray:
    return NDArray(np.tensordot(lhs.values, rhs.values, (0 if transpose_a else -1, -1 if transpose_b else 0)))


def waitall() -> None:
    """Nothing here runs in the background."""


def __getattr__(name: str) -> Any:
    if name in _OTHER_NAMES:
        return globals().get(_OTHER_NAMES[name]) or __getattr__(_OTHER_NAMES[name])
    function = _BINARY_FUNCTIONS.get(name.replace("broadcast_", "").replace("elemwise_", ""))
    if function:
        return lambda lhs, rhs: combine(function, lhs, rhs)
    method = vars(NDArray).get(name)
    if callable(method) and not name.startswith("_"):
        return lambda data, *arguments, **named: method(data, *arguments, **named)
    return missing_from("mx.nd")(name)
