from __future__ import annotations

from typing import Any, Callable

from inferry_worker import not_covered as not_covered
from inferry_worker.engine import EngineError

MXNetError = EngineError


def missing_from(owner: str) -> Callable[..., Any]:
    """A `__getattr__`, for a module or a class, that says what to do about a name that is not there."""

    def refuse(*self_and_name: Any) -> Any:
        raise AttributeError(not_covered(f"{owner}.{self_and_name[-1]}"))

    return refuse
