"""The two kinds of handler: a 0.x service class, and a 1.x `handle` function."""

from __future__ import annotations

import importlib
import inspect
import json
import os
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from types import ModuleType
from typing import Any

import mms
from inferry_worker.calls import BadRequestError, Call, Field, Result, Settings
from mms.context import Context, RequestProcessor
from mms.metrics.metrics_store import MetricsStore
from mms.model_service.model_service import SingleNodeService, load_service, read_literal
from mms.service import PredictionException


def _classes_of(module: ModuleType) -> list[Any]:
    return list(dict.fromkeys(member for _, member in inspect.getmembers(module, inspect.isclass)))


def _the_only(classes: list[Any], module: ModuleType, wanted: str) -> Any:
    if len(classes) != 1:
        found = ", ".join(kind.__name__ for kind in classes) or "none"
        raise TypeError(f"module '{module.__name__}' must have {wanted}, but has {found}")
    return classes[0]


def _as_batch(values: Any, calls: list[Call]) -> list[Any]:
    if not isinstance(values, list):
        raise PredictionException("Invalid model predict output", 503)
    if len(values) != len(calls):
        raise PredictionException("number of batch response mismatched", 503)
    return values


class Handler(ABC):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        manifest = json.loads(Path(settings.manifest).read_bytes()) if settings.manifest else None
        self.context = Context(
            settings.name, settings.folder, manifest, settings.batch_size, settings.gpu, mms.__version__
        )
        sys.path.insert(1, settings.folder)

    @abstractmethod
    def __call__(self, calls: list[Call]) -> list[Result]: ...

    def has_ping(self) -> bool:
        """Whether the handler has a health check of its own."""
        return False

    def ping(self) -> None:
        raise NotImplementedError

    def begin(self, calls: list[Call]) -> list[dict[str, Any]]:
        """Points the context at the calls, and returns their fields as `handle` takes them."""
        self.context.request_ids = {index: call.id for index, call in enumerate(calls)}
        self.context.request_processor = [
            RequestProcessor(
                {**{name: {"content-type": field.content_type} for name, field in call.fields.items()}, **call.headers}
            )
            for call in calls
        ]
        self.context.metrics = MetricsStore(self.context.request_ids, self.settings.name)
        return [{name: self._value_of(name, field) for name, field in call.fields.items()} for call in calls]

    def finish(self, values: Any, calls: list[Call]) -> list[Result]:
        return [
            Result(value, self.context.get_response_status(index)[0] or 200, self.context.get_response_headers(index))
            for index, value in enumerate(_as_batch(values, calls))
        ]

    def _value_of(self, name: str, field: Field) -> Any:
        try:
            if self.settings.decode_inputs and field.content_type == "application/json":
                return json.loads(field.content)
            if self.settings.decode_inputs and field.content_type.startswith("text"):
                return field.content.decode()
        except (ValueError, RecursionError) as problem:
            raise BadRequestError(f"'{name}' is not valid {field.content_type}: {problem}") from problem
        return field.content


class FunctionHandler(Handler):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        os.chdir(settings.folder)
        path, _, function = settings.handler.partition(":")
        source = Path(path if path.endswith(".py") else f"{path}.py")
        if source.is_file():
            sys.path.insert(1, str(source.absolute().parent))
        # A file such as code.py or json.py has the name of a module that may be loaded already.
        shadowed = source.is_file() and source.stem in sys.modules
        module = load_service(str(source.absolute())) if shadowed else importlib.import_module(source.stem)

        if function or hasattr(module, "handle"):
            self._handle = getattr(module, function or "handle")
            self._handle(None, self.context)
        else:
            own = [kind for kind in _classes_of(module) if kind.__module__ == module.__name__]
            service = _the_only(own, module, "a function `handle` or exactly one class")()
            service.initialize(self.context)
            self._handle = service.handle

    def __call__(self, calls: list[Call]) -> list[Result]:
        return self.finish(self._handle(self.begin(calls), self.context), calls)


class ServiceHandler(Handler):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        source = Path(settings.folder, settings.handler)
        sys.path.insert(1, str(source.parent))
        module = load_service(str(source if source.suffix == ".py" else source.with_name(f"{source.name}.py")))
        services = [kind for kind in _classes_of(module) if issubclass(kind, SingleNodeService)]
        leaves = [kind for kind in services if not any(kind in other.__mro__[1:] for other in services)]
        own = [kind for kind in leaves if kind.__module__ == module.__name__]
        kind = _the_only(own or leaves, module, "exactly one service class that no other derives from")

        manifest = self.context.manifest
        # Without --gpu, a service may choose for itself by declaring `gpu=0`.
        declared = getattr(inspect.signature(kind).parameters.get("gpu"), "default", None)
        gpu = declared if settings.gpu is None and type(declared) is int else settings.gpu
        self._service = kind(manifest["Model"].get("Model-Name", settings.name), settings.folder, manifest, gpu)
        if not settings.wrapped:
            self._service.initialize(self.context)

    def has_ping(self) -> bool:
        return not self._service.ping.__module__.startswith("mms.")

    def ping(self) -> None:
        self._service.ping()

    def __call__(self, calls: list[Call]) -> list[Result]:
        if self.settings.wrapped:
            return [Result(self._service.inference(self._inputs_of(call))) for call in calls]
        return self.finish(self._service.handle(self.begin(calls), self.context), calls)

    def _inputs_of(self, call: Call) -> list[Any]:
        """The server has put one field for each of the signature's inputs, in order."""
        return [
            _read_list(name, field.content) if field.content_type == "application/json" else bytes(field.content)
            for name, field in call.fields.items()
        ]


def _read_list(name: str, text: bytearray) -> list[Any]:
    try:
        value = read_literal(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as problem:
        raise BadRequestError(f"'{name}' is neither JSON nor a Python literal") from problem
    if not isinstance(value, list):
        raise BadRequestError(f"'{name}' must be a list, not a {type(value).__name__}")
    return value
