"""The part of a 0.x service that needs neither MXNet nor NumPy."""

from __future__ import annotations

import ast
import importlib.util
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from mms.context import Context

# Python's own parser takes several hundred bytes of memory for each byte of a list.
_LONGEST_LITERAL = 1 << 20


def read_literal(text: bytes | bytearray) -> Any:
    """Clients of 0.x send JSON, or what Python prints."""
    try:
        return json.loads(text)
    except ValueError:
        if len(text) > _LONGEST_LITERAL:
            raise
        return ast.literal_eval(text.decode().strip())


def read_signature(model_dir: str, manifest: Any) -> Any:
    return json.loads(Path(model_dir, manifest["Model"].get("Signature", "signature.json")).read_bytes())


def load_service(path: str, name: str | None = None) -> ModuleType:
    """Runs a file as a module."""
    spec = importlib.util.spec_from_file_location(name or Path(path).stem, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(spec.name, module)
    spec.loader.exec_module(module)
    return module


class ModelService:
    ctx: Any = None
    _signature: Any = None

    def __init__(self, model_name: str, model_dir: str, manifest: Any, gpu: int | None = None) -> None:
        self.model_name = model_name
        self._signature = read_signature(model_dir, manifest)

    @property
    def signature(self) -> Any:
        return self._signature

    @signature.setter
    def signature(self, signature: Any) -> None:
        self._signature = signature

    def inference(self, data: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define `inference`")

    def ping(self) -> Any:
        """The server is unhealthy while this raises."""

    def initialize(self, context: Context) -> None:
        """With `handle`, this makes the service a 1.x handler."""
        self._context = context
        self._signature = self._signature or read_signature(context.system_properties["model_dir"], context.manifest)

    def handle(self, data: list[dict[str, Any]], context: Context) -> list[Any]:
        inputs = []
        for port in self._signature["inputs"]:
            value = next((data[0][name] for name in (port["data_name"], "body", "data") if name in data[0]), None)
            is_text = self._signature["input_type"] == "application/json" and isinstance(value, (bytes, bytearray))
            inputs.append(read_literal(value) if is_text and value is not None else value)
        result = self.inference(inputs)
        return result if isinstance(result, list) else [result]


class SingleNodeService(ModelService):
    def inference(self, data: Any) -> Any:
        return self._postprocess(self._inference(self._preprocess(data)))

    def _preprocess(self, data: Any) -> Any:
        return data

    def _inference(self, data: Any) -> Any:
        return data

    def _postprocess(self, data: Any) -> Any:
        return data
