from collections.abc import Mapping, Sequence
from typing import Any

from inferry import _engine
from inferry._origin import Origin
from inferry._ports import Key, Ported, make_ports

Shapes = dict[str, list[int]]


def _sizes(shape: Sequence[int | None]) -> list[int]:
    return [-1 if size is None else int(size) for size in shape]


class Model(Ported):
    """A model that has been read, but not made ready for a device. `Core.read_model` makes one."""

    def __init__(self, origin: Origin, signature: str = "", shapes: Shapes | None = None) -> None:
        self._origin = origin
        self._signature = signature
        self._shapes: Shapes = {}
        with origin.opened() as (engine, _):
            self._adopt(engine, shapes or {})

    @property
    def format(self) -> str:
        return self._engine.format

    @property
    def signatures(self) -> list[str]:
        return self._engine.signature_names

    def reshape(self, shapes: Sequence[int | None] | Mapping[Key, Sequence[int | None]]) -> None:
        """Gives the only input, or those named, another shape. -1 or None is any size."""
        given = shapes.items() if isinstance(shapes, Mapping) else [(self.input(), shapes)]
        self._adopt(self._engine, {self.input(key).any_name: _sizes(shape) for key, shape in given})

    def is_dynamic(self) -> bool:
        return any(port.shape is None or -1 in port.shape for port in self.inputs)

    def _adopt(self, engine: _engine.Model, shapes: Shapes) -> None:
        self._engine = engine.reshaped(shapes) if shapes else engine
        self._shapes = self._shapes | shapes
        _, inputs, outputs = self._engine.signature(self._signature)
        self.inputs, self.outputs = make_ports(inputs), make_ports(outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._origin, self._signature, self._shapes)

    def __repr__(self) -> str:
        return f"<Model ({self.format}): {self.inputs} -> {self.outputs}>"
