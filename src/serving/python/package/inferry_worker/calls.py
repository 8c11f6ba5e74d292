"""What a handler is given, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Settings:
    name: str
    folder: str
    handler: str
    generation: int  # 0 for a service class, 1 for a `handle` function.
    manifest: str  # Its path, or nothing.
    wrapped: bool  # Whether each result goes out whole and as JSON, to be wrapped in {"prediction": ...}.
    gpu: int | None
    batch_size: int
    decode_inputs: bool


@dataclass
class Field:
    content_type: str
    content: bytearray


@dataclass
class Call:
    id: str
    headers: dict[str, str]
    fields: dict[str, Field]


@dataclass
class Result:
    value: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class BadRequestError(Exception):
    """The request was refused before the handler saw it."""
