"""The name of `openvino.offline_transformations`, so that its users change one word."""

from inferry import serialize

__all__ = ["serialize"]
