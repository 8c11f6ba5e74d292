from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import index as as_index
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from inferry._arrays import dtype_of
from inferry._errors import InputTypeError, InvalidError, NotFoundError

if TYPE_CHECKING:
    from inferry._engine import PortFacts


@dataclass(frozen=True)
class Port:
    """An input or output as the model declares it."""

    index: int
    any_name: str
    tensor_name: str
    type_name: str
    shape: tuple[int, ...] | None
    """A size of -1 is open. None if even the rank is."""

    @property
    def element_type(self) -> np.dtype[Any]:
        return dtype_of(self.type_name)

    @property
    def names(self) -> set[str]:
        return {self.any_name, self.tensor_name}

    @property
    def partial_shape(self) -> tuple[int, ...] | None:
        return self.shape

    def get_any_name(self) -> str:
        return self.any_name

    def get_index(self) -> int:
        return self.index

    def get_names(self) -> set[str]:
        return self.names

    def get_element_type(self) -> np.dtype[Any]:
        return self.element_type

    def get_shape(self) -> tuple[int, ...] | None:
        return self.shape

    get_partial_shape = get_shape

    def __repr__(self) -> str:
        return (
            f"<Port {self.any_name!r}: {self.type_name} {'of any shape' if self.shape is None else list(self.shape)}>"
        )


Key: TypeAlias = Port | str | int


def make_ports(facts: Sequence[PortFacts]) -> list[Port]:
    return [
        Port(index, name, tensor, type_name, None if shape is None else tuple(shape))
        for index, (name, tensor, type_name, shape) in enumerate(facts)
    ]


def port_named(ports: Sequence[Port], name: str) -> Port | None:
    for port in ports:
        if port.any_name == name:
            return port
    return next((port for port in ports if port.tensor_name in (name, f"{name}:0")), None)


def find_port(ports: Sequence[Port], key: Key | None, role: str) -> Port:
    """With no key, the only one."""
    if key is None:
        found = ports[0] if len(ports) == 1 else None
    elif isinstance(key, Port | str):
        found = port_named(ports, key if isinstance(key, str) else key.any_name)
    elif hasattr(key, "__index__"):
        found = ports[as_index(key)] if -len(ports) <= key < len(ports) else None
    else:
        raise InputTypeError(f"an {role} goes by its port, name or position, not by {type(key).__name__}.")
    if found is not None:
        return found
    offered = ", ".join(repr(port.any_name) for port in ports)
    if key is None:
        raise InvalidError(f"the model has {len(ports)} {role}s. Name one of {offered}.")
    raise NotFoundError(f"there is no {role} {key!r}. Use one of {offered}.")


class Ported:
    """What has inputs and outputs."""

    inputs: list[Port]
    outputs: list[Port]

    def input(self, key: Key | None = None) -> Port:
        return find_port(self.inputs, key, "input")

    def output(self, key: Key | None = None) -> Port:
        return find_port(self.outputs, key, "output")


class Outputs(dict[Any, Any]):
    """A run's arrays by name, which may also be asked for by port or position. They belong to the caller."""

    __slots__ = ()

    def __missing__(self, key: Key) -> Any:
        if type(key) is int and 0 <= key < len(self):
            return [*self.values()][key]
        if isinstance(key, Port):
            return self[key.any_name]
        ports = [Port(index, name, f"{name}:0", "", None) for index, name in enumerate(self)]
        return self[find_port(ports, key, "output").any_name]

    def to_dict(self) -> dict[str, Any]:
        return dict(self)

    def to_tuple(self) -> tuple[Any, ...]:
        return tuple(self.values())
