from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from mxnet.base import missing_from


class DataDesc(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: Any = "float32"
    layout: str = "NCHW"


@dataclass
class DataBatch:
    data: Any
    label: Any = None
    pad: int | None = None
    index: Any = None
    bucket_key: Any = None
    provide_data: Any = None
    provide_label: Any = None


__getattr__ = missing_from("mx.io")
