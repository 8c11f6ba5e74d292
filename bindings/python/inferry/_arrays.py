"""Turns what a caller passes into what the engine reads. Dense arrays of the right type never come here."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inferry._errors import InputTypeError, InvalidError


class Tensor:
    """An array as a request holds it."""

    __slots__ = ("data",)

    def __init__(self, array: ArrayLike, shared_memory: bool = False) -> None:
        self.data: NDArray[Any] = np.asarray(array) if shared_memory else np.array(array)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def element_type(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def size(self) -> int:
        return self.data.size

    def __repr__(self) -> str:
        return f"<Tensor: {self.element_type} {list(self.shape)}>"


def dtype_of(type_name: str) -> np.dtype[Any]:
    return np.dtype({"string": "object", "list": "object", "bfloat16": "float32"}.get(type_name, type_name))


def for_engine(name: str, value: Any, type_name: str | None) -> Any:
    """`type_name` is None for a tensor that is not one of the model's inputs."""
    if isinstance(value, Tensor):
        value = value.data
    if type_name == "list":
        return [for_engine(name, item, None) for item in value]
    array = _as_array(name, value, object if type_name == "string" else None)
    if type_name == "string" or (type_name is None and array.dtype.kind in "OSUT"):
        return array.shape, [_as_bytes(name, item) for item in array.flat]
    if type_name is None:
        type_name = "float32" if array.dtype == np.float64 and not isinstance(value, np.ndarray) else array.dtype.name
    return _as_numbers(name, array, dtype_of(type_name))


def _as_array(name: str, value: Any, dtype: type | None) -> NDArray[Any]:
    try:
        return np.asarray(value, dtype)
    except ValueError as problem:
        raise InvalidError(f"input '{name}': it is ragged. Pad its rows to one length.") from problem


def _as_bytes(name: str, item: object) -> bytes:
    if isinstance(item, str):
        return item.encode()
    if isinstance(item, bytes | bytearray):
        return bytes(item)
    if isinstance(item, list | tuple | np.ndarray):
        raise InvalidError(f"input '{name}': it is ragged. Pad its rows to one length.")
    raise InputTypeError(f"input '{name}': it holds {type(item).__name__}, but the model takes strings.")


def _as_numbers(name: str, array: NDArray[Any], wanted: np.dtype[Any]) -> NDArray[Any]:
    """Any real numbers may become floats, and whole ones may become any integers that can hold them."""
    given = array.dtype
    if wanted.kind not in "biuf" or wanted.itemsize > 8:
        raise InputTypeError(f"input '{name}': it is {given}, which inferry does not compute with.")
    if array.size > 0 and given.kind not in {"b": "b", "f": "biuf"}.get(wanted.kind, "biu"):
        if given.kind == "O" and isinstance(array.flat[0], list | tuple | np.ndarray):
            raise InvalidError(f"input '{name}': it is ragged. Pad its rows to one length.")
        found = "strings" if given.kind in "SUT" else given.name
        raise InputTypeError(f"input '{name}': it is {found}, but the model takes {wanted}. Convert it to {wanted}.")
    if array.size > 0 and wanted.kind in "iu" and not np.can_cast(given, wanted):
        for extreme in (int(array.min()), int(array.max())):
            if not np.iinfo(wanted).min <= extreme <= np.iinfo(wanted).max:
                raise InvalidError(f"input '{name}': it holds {extreme}, which does not fit the model's {wanted}.")
    return np.require(array, wanted, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
