"""A stand-in for the part of MXNet that handlers use: arrays are NumPy's, and models run in the server."""

import sys

from mxnet import gluon, image, io, model, module, ndarray, symbol
from mxnet.base import MXNetError, missing_from
from mxnet.context import Context, cpu, current_context, gpu

# The release whose results these follow.
__version__ = "1.9.1"

img, mod, nd, sym = image, module, ndarray, symbol
sys.modules.update({"mxnet.img": img, "mxnet.mod": mod, "mxnet.nd": nd, "mxnet.sym": sym})

__all__ = ["Context", "MXNetError", "cpu", "current_context", "gluon", "gpu", "img", "io", "mod", "model", "nd", "sym"]
__all__ += ["image", "module", "ndarray", "symbol"]
__getattr__ = missing_from("mx")
