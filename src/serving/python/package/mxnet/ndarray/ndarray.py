"""NDArray. Where MXNet and NumPy differ it follows MXNet: nothing has rank 0, arithmetic keeps the array's type,
indices come back as float32, and only a slice that is contiguous shares its source's memory."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Sequence

import numpy as np

from mxnet.base import MXNetError, missing_from, not_covered
from mxnet.context import Context, cpu

Function = Callable[..., Any]

BINARY_OPERATORS: dict[str, Function] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.true_divide,
    "mod": np.mod,
    "pow": np.power,
}


def _plain(value: Any) -> Any:
    return value.values if isinstance(value, NDArray) else value


def combine(function: Function, left: Any, right: Any) -> NDArray:
    """A number takes the type of the array that it meets."""
    types = {np.dtype(side.dtype) for side in (left, right) if isinstance(side, NDArray)}
    if len(types) != 1:
        raise MXNetError(f"the arrays must have one type, but have {' and '.join(sorted(map(str, types)))}")
    element_type = types.pop()
    operands = [np.asarray(_plain(side)).astype(element_type, copy=False) for side in (left, right)]
    with np.errstate(all="ignore"):
        return NDArray(function(*operands).astype(element_type, copy=False))


def _index(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_index, key))
    return key.values.astype(np.int64) if isinstance(key, NDArray) else key


def _resolve(codes: Sequence[int], old: Sequence[int]) -> list[int]:
    """In a new shape, 0 keeps a size, -2 keeps all the rest, -3 merges two, and -4 splits one into the next two."""
    sizes: list[int] = []
    rest, code_at = list(old), iter(codes)
    for code in code_at:
        if code == -2:
            sizes += rest
        elif code == -3:
            sizes.append(rest.pop(0) * rest.pop(0))
        elif code == -4:
            whole, first, second = rest.pop(0), next(code_at), next(code_at)
            sizes += [whole // second if first == -1 else first, whole // first if second == -1 else second]
        else:
            sizes.append(code or rest[0])
            rest = rest[1:]
    return sizes


def _operator(function: Function) -> Function:
    return lambda self, other: combine(function, self, other)


def _operators(name: str) -> tuple[Function, Function, Function]:
    """The forms a + b, b + a and a += b."""
    function = BINARY_OPERATORS[name]

    def in_place(self: NDArray, other: Any) -> NDArray:
        self.values[...] = combine(function, self, other).values
        return self

    return _operator(function), lambda self, other: combine(function, other, self), in_place


def _elementwise(function: Function) -> Function:
    def method(self: NDArray) -> NDArray:
        with np.errstate(all="ignore"):
            return NDArray(function(self.values).astype(self.dtype, copy=False))

    return method


def _reduction(function: Function) -> Function:
    def method(self: NDArray, axis: Any = None, keepdims: bool = False) -> NDArray:
        axes = (tuple(axis) or None) if isinstance(axis, Sequence) else axis
        return NDArray(np.asarray(function(self.values, axis=axes, keepdims=keepdims)).astype(self.dtype))

    return method


def _position_of(function: Function) -> Function:
    def method(self: NDArray, axis: int | None = None, keepdims: bool = False) -> NDArray:
        positions = np.asarray(function(self.values, axis), np.float32)
        return NDArray(np.expand_dims(positions, axis) if keepdims and axis is not None else positions)

    return method


class NDArray:
    # NumPy's own numbers and arrays then leave arithmetic with this class to it.
    __array_priority__ = 1000.0

    def __init__(self, values: Any) -> None:
        self.values: Any = np.ascontiguousarray(values)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return int(self.values.size)

    @property
    def dtype(self) -> Any:
        return self.values.dtype.type

    @property
    def context(self) -> Context:
        return cpu()

    ctx = context

    @property
    def T(self) -> NDArray:
        return self.transpose()

    def asnumpy(self) -> Any:
        return self.values.copy()

    def asscalar(self) -> Any:
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not one number")
        return self.values.flat[0]

    def astype(self, dtype: Any, copy: bool = True) -> NDArray:
        return NDArray(self.values.astype(dtype, copy=copy))

    def as_in_context(self, context: Context) -> NDArray:
        return self

    as_in_ctx = as_in_context

    def copy(self) -> NDArray:
        return NDArray(self.asnumpy())

    def copyto(self, other: NDArray | Context) -> NDArray:
        if isinstance(other, Context):
            return self.copy()
        other[:] = self
        return other

    def wait_to_read(self) -> None:
        """Nothing here runs in the background."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.values.astype(dtype or self.dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        return self.size > 0 and bool(self.asscalar())

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"\n{self.values}\n<NDArray {'x'.join(map(str, self.shape))} @{self.context}>"

    def __getitem__(self, key: Any) -> NDArray:
        return NDArray(self.values[_index(key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.values[_index(key)] = np.asarray(_plain(value))

    __getattr__ = missing_from("NDArray")

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("sub")
    __mul__, __rmul__, __imul__ = _operators("mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators("truediv")
    __mod__, __rmod__, __imod__ = _operators("mod")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)

    __neg__ = negative = _elementwise(np.negative)
    __abs__ = abs = _elementwise(np.abs)
    exp, log, sqrt, square = map(_elementwise, (np.exp, np.log, np.sqrt, np.square))
    floor, ceil, sign, tanh = map(_elementwise, (np.floor, np.ceil, np.sign, np.tanh))
    zeros_like, ones_like = _elementwise(np.zeros_like), _elementwise(np.ones_like)
    round = _elementwise(lambda x: np.trunc(x + np.copysign(0.5, x, dtype=np.float64)))
    relu = _elementwise(lambda x: np.maximum(x, 0))
    sigmoid = _elementwise(lambda x: 1 / (1 + np.exp(-x)))

    sum, mean, prod = _reduction(np.sum), _reduction(np.mean), _reduction(np.prod)
    max, min = _reduction(np.max), _reduction(np.min)
    norm = _reduction(lambda x, **where: np.sqrt(np.square(x).sum(**where)))
    argmax, argmin = map(_position_of, (np.argmax, np.argmin))

    def clip(self, a_min: float, a_max: float) -> NDArray:
        return NDArray(np.clip(self.values, float(a_min), float(a_max)).astype(self.dtype, copy=False))

    def log_softmax(self, axis: int = -1) -> NDArray:
        shifted = self.values - self.values.max(axis, keepdims=True)
        return NDArray(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))

    def softmax(self, axis: int = -1) -> NDArray:
        powers = np.exp(self.values - self.values.max(axis, keepdims=True))
        return NDArray(powers / powers.sum(axis, keepdims=True))

    def _order(self, axis: int | None, is_ascend: bool) -> Any:
        return np.argsort(self.values if is_ascend else -self.values.astype(np.float64), axis, kind="stable")

    def argsort(self, axis: int | None = -1, is_ascend: bool = True, dtype: Any = "float32") -> NDArray:
        return NDArray(self._order(axis, is_ascend).astype(dtype))

    def sort(self, axis: int = -1, is_ascend: bool = True) -> NDArray:
        return NDArray(np.take_along_axis(self.values, self._order(axis, is_ascend), axis))

    def topk(
        self, axis: int = -1, k: int = 1, ret_typ: str = "indices", is_ascend: bool = False, dtype: Any = "float32"
    ) -> NDArray | list[NDArray]:
        if ret_typ not in ("indices", "value", "both"):
            raise MXNetError(not_covered(f"topk with ret_typ='{ret_typ}'"))
        order = self._order(axis, is_ascend).take(range(k if k > 0 else self.shape[axis]), axis)
        values, indices = NDArray(np.take_along_axis(self.values, order, axis)), NDArray(order.astype(dtype))
        return [values, indices] if ret_typ == "both" else {"value": values, "indices": indices}[ret_typ]

    def reshape(self, *sizes: Any, shape: Any = None) -> NDArray:
        codes = np.ravel(sizes if shape is None else shape).tolist()
        return NDArray(self.values.reshape(_resolve(codes, self.shape)))

    def flatten(self) -> NDArray:
        return self.reshape(0, -1).copy()

    def expand_dims(self, axis: int) -> NDArray:
        return NDArray(np.expand_dims(self.asnumpy(), axis))

    def squeeze(self, axis: Any = None) -> NDArray:
        return NDArray(self.asnumpy().squeeze(tuple(axis) if isinstance(axis, list) else axis))

    def transpose(self, axes: Sequence[int] | None = None) -> NDArray:
        return NDArray(self.values.transpose(axes or None).copy())

    def swapaxes(self, dim1: int = 0, dim2: int = 0) -> NDArray:
        return NDArray(self.values.swapaxes(dim1, dim2).copy())

    def flip(self, axis: Any) -> NDArray:
        return NDArray(np.flip(self.values, axis).copy())

    def tile(self, reps: Any) -> NDArray:
        return NDArray(np.tile(self.values, reps))

    def repeat(self, repeats: int, axis: int | None = None) -> NDArray:
        return NDArray(self.values.repeat(repeats, axis))

    def broadcast_to(self, shape: Sequence[int]) -> NDArray:
        own = (1,) * (len(shape) - self.ndim) + self.shape
        return NDArray(np.broadcast_to(self.values, [new or old for new, old in zip(shape, own)]).copy())

    def slice(self, begin: Sequence[int | None], end: Sequence[int | None], step: Sequence[int | None] = ()) -> NDArray:
        return self[tuple(map(slice, begin, end, step or [None] * len(begin)))].copy()

    def slice_axis(self, axis: int, begin: int, end: int | None) -> NDArray:
        return NDArray(self.values.take(range(self.shape[axis])[begin:end], axis))

    def take(self, indices: NDArray, axis: int = 0, mode: str = "clip") -> NDArray:
        return NDArray(self.values.take(_index(indices), axis, mode=mode))

    def split(self, num_outputs: int, axis: int = 1, squeeze_axis: bool = False) -> NDArray | list[NDArray]:
        parts = [NDArray(part.copy()) for part in np.split(self.values, num_outputs, axis)]
        parts = [part.squeeze(axis) for part in parts] if squeeze_axis else parts
        return parts[0] if num_outputs == 1 else parts

    def one_hot(self, depth: int, on_value: float = 1, off_value: float = 0, dtype: Any = "float32") -> NDArray:
        return NDArray(np.where(_index(self)[..., None] == np.arange(depth), on_value, off_value).astype(dtype))
