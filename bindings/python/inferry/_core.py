"""The ways in: `load` for one line, and `Core` for OpenVINO's steps."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from inferry import _engine
from inferry._compiled import CompiledModel, Recipe
from inferry._errors import InputTypeError, InvalidError, NotFoundError
from inferry._model import Model
from inferry._origin import FromBytes, FromPath, Origin

Location = str | os.PathLike[str]
Source = Location | bytes

# OpenVINO's hints for work that inferry schedules by itself.
_NEEDLESS_HINTS = {"PERFORMANCE_HINT", "PERFORMANCE_HINT_NUM_REQUESTS", "NUM_STREAMS", "CACHE_DIR"}


def _origin(model: Source, weights: Source | None, tags: Sequence[str] = ()) -> Origin:
    if isinstance(model, bytes) and isinstance(weights, bytes | None):
        return FromBytes(model, weights or b"")
    if isinstance(model, str | os.PathLike) and isinstance(weights, str | os.PathLike | None):
        settings = {"weights": os.fspath(weights or ""), "tags": tags if isinstance(tags, str) else ",".join(tags)}
        return FromPath(Path(model), {name: value for name, value in settings.items() if value})
    raise InputTypeError("a model and its weights are both paths, or both bytes.")


def _settings(config: Mapping[str, Any]) -> dict[str, str]:
    settings = {}
    for name, value in config.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if name == "INFERENCE_NUM_THREADS":
            settings["threads"] = text
        elif name == "INFERENCE_PRECISION_HINT":
            settings["precision"] = {"f32": "exact", "f16": "fast", "bf16": "fast"}.get(text, text)
        elif name not in _NEEDLESS_HINTS:
            settings[name] = text
    return settings


def load(
    model: Source,
    *,
    weights: Source | None = None,
    signature: str = "",
    tags: Sequence[str] = (),
    device: str = "cpu",
    threads: int = 0,
    precision: str = "exact",
    **options: int | bool,
) -> CompiledModel:
    """Makes a model's file, folder or bytes ready to call, with the pipeline of its inferry.yaml if it has one."""
    settings = _settings({"device": device, "threads": threads, "precision": precision, **options})
    return Recipe(_origin(model, weights, tags), settings, signature, with_pipeline=True).follow()


def compile_model(
    model: Model | Source, device_name: str = "CPU", config: Mapping[str, Any] | None = None
) -> CompiledModel:
    settings = _settings({"device": device_name, **(config or {})})
    if not isinstance(model, Model):
        return Recipe(_origin(model, None), settings).follow()
    recipe = Recipe(model._origin, settings, model._signature, model._shapes)
    return CompiledModel(model._engine.copy().into_runner(settings, None, model._signature), recipe)


def serialize(
    model: Model,
    xml_path: Location = "",
    bin_path: Location = "",
    *,
    model_path: Location = "",
    weights_path: Location = "",
) -> None:
    """Writes OpenVINO IR, or ONNX if the path ends in .onnx. OpenVINO has had both pairs of names for the paths."""
    if not (xml_path or model_path):
        raise InvalidError("there is no path to write to. Pass one that ends in .xml or .onnx.")
    for assumption in model._engine.write(xml_path or model_path, bin_path or weights_path, model._signature):
        warnings.warn(assumption, stacklevel=2)


class Core:
    """Lists devices, reads models and compiles them."""

    @property
    def available_devices(self) -> list[str]:
        """The CPU and each GPU, once, since programs try them all. The rest of `inferry devices` can be named too."""
        return [name.upper().replace(":", ".") for name in _engine.devices() if name.startswith(("cpu", "gpu"))]

    def get_available_devices(self) -> list[str]:
        return self.available_devices

    def get_property(self, device_name: str, name: str) -> str:
        if name != "FULL_DEVICE_NAME":
            raise NotFoundError(f"there is no property {name!r}. Use 'FULL_DEVICE_NAME'.")
        return _engine.full_device_name(device_name)

    def read_model(
        self, model: Source, weights: Source | None = None, *, signature: str = "", tags: Sequence[str] = ()
    ) -> Model:
        return Model(_origin(model, weights, tags), signature)

    def compile_model(
        self, model: Model | Source, device_name: str = "CPU", config: Mapping[str, Any] | None = None
    ) -> CompiledModel:
        return compile_model(model, device_name, config)
