from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from inferry import _engine
from inferry._arrays import Tensor, for_engine
from inferry._errors import InputTypeError, InvalidError
from inferry._model import Shapes
from inferry._origin import Origin
from inferry._ports import Key, Outputs, Port, Ported, make_ports, port_named
from inferry._requests import InferRequest

_ITEM = (str, bytes, bytearray, os.PathLike)


@dataclass(frozen=True)
class Recipe:
    """All that it takes to make a CompiledModel again."""

    origin: Origin
    settings: dict[str, str]
    signature: str = ""
    shapes: Shapes = field(default_factory=dict)
    with_pipeline: bool = False

    def follow(self) -> CompiledModel:
        with self.origin.opened() as (model, path):
            model = model.reshaped(self.shapes) if self.shapes else model
            runner = model.into_runner(self.settings, path if self.with_pipeline else None, self.signature)
        return CompiledModel(runner, self)


class CompiledModel(Ported):
    """A model that is ready to run. Any number of threads may call it at once."""

    def __init__(self, runner: _engine.Runner, recipe: Recipe) -> None:
        self._runner = runner
        self._recipe = recipe
        self._item_is_text = runner.item_is_text
        self.signature, inputs, outputs = runner.signature
        self.inputs, self.outputs = make_ports(inputs), make_ports(outputs)

    def __call__(self, inputs: Any = None, *, outputs: Sequence[Key] = ()) -> Any:
        """Runs the model on one array, a list of one for each input, or a dict by port, name or position.

        A model with a pipeline also takes a picture (its bytes or its path) or a text, or a list of them.
        `outputs` names what to compute, and may name any tensor of the model.
        """
        if self._item_is_text and not outputs and self._is_for_pipeline(inputs):
            return [self._answer(item) for item in inputs] if isinstance(inputs, list | tuple) else self._answer(inputs)
        if outputs:
            return self._run(self._by_key(inputs), [outputs] if isinstance(outputs, str | Port) else outputs)
        if type(inputs) is not dict:
            inputs = self._by_key(inputs)
        return self._runner.run(inputs, self, None, None, Outputs())

    def infer_new_request(self, inputs: Any = None) -> Outputs:
        return InferRequest(self).infer(inputs)

    def create_infer_request(self) -> InferRequest:
        return InferRequest(self)

    @property
    def signatures(self) -> list[str]:
        return self._runner.signature_names

    def with_signature(self, name: str) -> CompiledModel:
        """The same model and weights, under another of its signatures."""
        return CompiledModel(self._runner.under(name), replace(self._recipe, signature=name))

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe.follow, (self._recipe,)

    def __repr__(self) -> str:
        return f"<CompiledModel: {self.inputs} -> {self.outputs}>"

    def _for_request(self) -> CompiledModel:
        return CompiledModel(self._runner.for_request(), self._recipe)

    def _run(self, inputs: dict[Any, Any], outputs: Sequence[Key] = (), stop: _engine.Stop | None = None) -> Outputs:
        names = [key if isinstance(key, str) else self.output(key).any_name for key in outputs]
        return self._runner.run(inputs, self, names, stop, Outputs())

    def _by_key(self, inputs: Any) -> dict[Any, Any]:
        if type(inputs) is np.ndarray and len(self.inputs) == 1:
            return {self.inputs[0].any_name: inputs}
        if inputs is None or isinstance(inputs, Mapping):
            return dict(inputs or {})
        # For one input, a list of anything but arrays is the input itself.
        is_list = isinstance(inputs, list | tuple)
        if not is_list or (len(self.inputs) == 1 and not (inputs and isinstance(inputs[0], np.ndarray | Tensor))):
            return {self.input().any_name: inputs}
        if len(inputs) != len(self.inputs):
            names = ", ".join(repr(port.any_name) for port in self.inputs)
            raise InvalidError(f"{len(inputs)} inputs were given, but the model takes {len(self.inputs)}: {names}.")
        return {port.any_name: inputs[port.index] for port in self.inputs}

    def _prepare(self, key: Key, value: Any) -> tuple[str, Any]:
        """The engine calls this for an input that it cannot read in place."""
        port = port_named(self.inputs, key) if isinstance(key, str) else self.input(key)
        name = port.any_name if port else str(key)
        return name, for_engine(name, value, port.type_name if port else None)

    @staticmethod
    def _is_for_pipeline(inputs: Any) -> bool:
        first = inputs[0] if isinstance(inputs, list | tuple) and inputs else inputs
        return isinstance(next(iter(first.values()), None) if isinstance(first, Mapping) else first, _ITEM)

    def _answer(self, items: Any) -> dict[str, Any]:
        if not isinstance(items, Mapping):
            items = {next(iter(self._item_is_text)): items}
        answers = self._runner.answer({name: self._content(name, item) for name, item in items.items()})
        for name, answer in answers.items():
            if isinstance(answer, tuple):
                text, mask = answer
                answers[name] = json.loads(text) if mask is None else json.loads(text) | {"mask": mask}
        return answers

    def _content(self, name: str, item: Any) -> bytes:
        if isinstance(item, bytes | bytearray):
            return bytes(item)
        if isinstance(item, str) and self._item_is_text.get(name, True):
            return item.encode()
        if isinstance(item, str | os.PathLike):
            return Path(item).read_bytes()
        raise InputTypeError(f"input '{name}': it is {type(item).__name__}. Pass bytes, a text or a path.")
