import functools
import logging
import time
from typing import Any, Callable


def timeit(func: Callable[..., Any]) -> Callable[..., Any]:
    """Logs how long each call takes."""

    @functools.wraps(func)
    def timed(*args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        result = func(*args, **kwargs)
        logging.info("%s took %.4f s", func.__name__, time.perf_counter() - start)
        return result

    return timed
