from __future__ import annotations

import logging


def get_logger(name: str | None = None, *_: object, **__: object) -> logging.Logger:
    """Every logger writes to the server's log, so a file name and its rotation are not used."""
    return logging.getLogger(name)
