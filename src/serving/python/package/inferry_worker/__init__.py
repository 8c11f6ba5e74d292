"""Runs one model's handler in a process of its own. src/serving/python/python_worker.cc is the other end."""


def not_covered(what: str) -> str:
    return f"inferry's stand-in for MXNet does not cover {what}; install MXNet and set INFERRY_MXNET=installed"
