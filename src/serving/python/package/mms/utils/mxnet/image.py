"""Pictures are NDArrays of [height, width, channels], unless `dim_order` says otherwise."""

from __future__ import annotations

import base64
import io
from typing import Any

import mxnet as mx

read = mx.image.imdecode
fixed_crop = mx.image.fixed_crop


def resize(src: Any, new_width: int, new_height: int, interp: int = 2) -> Any:
    """`interp` is OpenCV's number for the filter, so the default is bicubic."""
    return mx.image.imresize(src, new_width, new_height, interp)


def transform_shape(img_arr: Any, dim_order: str = "NCHW") -> Any:
    """Makes a batch of one."""
    return img_arr.transpose({"NCHW": (2, 0, 1), "NHWC": (0, 1, 2)}[dim_order]).expand_dims(0)


def color_normalize(src: Any, mean: Any, std: Any = None) -> Any:
    return mx.image.color_normalize(src.astype("float32"), mean, std)


def write(img_arr: Any, flag: int = 1, format: str = "jpeg", dim_order: str = "CHW") -> str:
    """Encodes a colour picture, or a grey one if `flag` is 0, as a file in base64. This alone needs Pillow."""
    from PIL import Image

    pixels = img_arr.transpose({"CHW": (1, 2, 0), "HWC": (0, 1, 2)}[dim_order]).astype("uint8").asnumpy()
    file = io.BytesIO()
    Image.fromarray(pixels if flag == 1 else pixels.squeeze(2)).save(file, format=format)
    return base64.b64encode(file.getvalue()).decode()
