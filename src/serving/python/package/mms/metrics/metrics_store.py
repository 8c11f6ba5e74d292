from __future__ import annotations

import logging
from typing import Optional, Sequence

from mms.metrics.dimension import Dimension

Dimensions = Optional[Sequence[Dimension]]

_logger = logging.getLogger("mms.metrics")


class MetricsStore:
    """Writes each measurement to the log, on a line that starts with [METRICS]."""

    def __init__(self, request_ids: dict[int, str], model_name: str) -> None:
        self.request_ids = request_ids
        self.model_name = model_name

    def add_metric(
        self, name: str, value: object, idx: int | None = None, unit: str | None = None, dimensions: Dimensions = None
    ) -> None:
        requests = ",".join(request for index, request in self.request_ids.items() if idx in (None, index))
        labels = ",".join(map(str, [*(dimensions or []), Dimension("ModelName", self.model_name)]))
        _logger.info("[METRICS]%s.%s:%s|#%s|#%s", name, unit or "unit", value, labels, requests)

    def add_counter(self, name: str, value: float, idx: int | None = None, dimensions: Dimensions = None) -> None:
        self.add_metric(name, value, idx, "count", dimensions)

    def add_percent(self, name: str, value: float, idx: int | None = None, dimensions: Dimensions = None) -> None:
        self.add_metric(name, value, idx, "percent", dimensions)

    def add_time(
        self, name: str, value: float, idx: int | None = None, unit: str = "ms", dimensions: Dimensions = None
    ) -> None:
        self.add_metric(name, value, idx, unit, dimensions)

    def add_size(
        self, name: str, value: float, idx: int | None = None, unit: str = "MB", dimensions: Dimensions = None
    ) -> None:
        self.add_metric(name, value, idx, unit, dimensions)

    def add_error(self, name: str, value: object, dimensions: Dimensions = None) -> None:
        self.add_metric(name, value, None, "error", dimensions)
