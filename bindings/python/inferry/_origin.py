"""Where a model came from. A pickle carries the model's files, so it opens on any machine."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inferry import _engine
from inferry._errors import MissingFileError, NotFoundError

_WEIGHTS_FOLDER = ".weights"


def _read_path(path: Path, settings: dict[str, str]) -> _engine.Model:
    try:
        return _engine.read_path(path, settings)
    except NotFoundError as problem:
        raise MissingFileError(str(problem)) from None


@dataclass
class FromBytes:
    graph: bytes
    weights: bytes

    @contextmanager
    def opened(self) -> Iterator[tuple[_engine.Model, Path | None]]:
        yield _engine.read_bytes(self.graph, self.weights), None


@dataclass
class FromPickle:
    files: dict[str, bytes] = field(repr=False)
    entry: str
    settings: dict[str, str]

    @contextmanager
    def opened(self) -> Iterator[tuple[_engine.Model, Path | None]]:
        with tempfile.TemporaryDirectory(prefix="inferry-") as name:
            folder = Path(name)
            for relative, content in self.files.items():
                (folder / relative).parent.mkdir(parents=True, exist_ok=True)
                (folder / relative).write_bytes(content)
            weights = {"weights": str(next((folder / _WEIGHTS_FOLDER).iterdir()))} if "weights" in self.settings else {}
            yield _read_path(folder / self.entry, self.settings | weights), folder / self.entry


class FromPath:
    def __init__(self, path: Path, settings: dict[str, str]) -> None:
        self._path = path
        self._settings = settings
        self._place = path.absolute()
        self._weights = Path(settings["weights"]).absolute() if "weights" in settings else None
        self._stamps: dict[str, tuple[int, int]] | None = None
        # Reading the model says what is wrong with its files, and a folder need not be listable for that.
        with suppress(OSError):
            self._stamps = self._stamp()

    @contextmanager
    def opened(self) -> Iterator[tuple[_engine.Model, Path | None]]:
        yield _read_path(self._path, self._settings), self._path

    def __reduce__(self) -> tuple[Any, ...]:
        with suppress(OSError):
            files = {name: file.read_bytes() for name, file in self._files().items()}
            if self._stamp() == self._stamps:
                return FromPickle, (files, "" if self._place.is_dir() else self._place.name, self._settings)
        raise pickle.PicklingError(f"the files of {self._place} have changed since it was loaded. Load it again.")

    def _stamp(self) -> dict[str, tuple[int, int]]:
        return {name: (file.stat().st_size, file.stat().st_mtime_ns) for name, file in self._files().items()}

    def _files(self) -> dict[str, Path]:
        folder = self._place if self._place.is_dir() else self._place.parent
        tops = [top for top in folder.iterdir() if not top.name.startswith(".")]
        if folder != self._place:
            yaml = folder / "inferry.yaml"
            model, settings = os.fsencode(self._place.name), yaml.read_bytes() if yaml.is_file() else b""
            tops = [top for top in tops if _engine.belongs_to_model(os.fsencode(top.name), model, settings)]
        found = (file for top in tops for file in (top.rglob("*") if top.is_dir() else [top]) if file.is_file())
        files = {str(file.relative_to(folder)): file for file in found}
        return files | ({f"{_WEIGHTS_FOLDER}/{self._weights.name}": self._weights} if self._weights else {})


Origin = FromBytes | FromPickle | FromPath
