"""`mx.image`. Pictures are [height, width, channels]; sizes are (width, height); `interp` is OpenCV's number."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from inferry_worker import engine
from mxnet.base import MXNetError, missing_from, not_covered
from mxnet.ndarray import NDArray

_NEAREST, _LINEAR, _CUBIC, _AREA, _LANCZOS, _AUTOMATIC = 0, 1, 2, 3, 4, 9


def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None) -> NDArray:
    """`flag` is 0 for grey. As in MXNet, EXIF orientation is ignored."""
    file = buf.values if isinstance(buf, NDArray) else buf
    pixels = engine.decode_image(memoryview(file), 3 if flag else 1)
    pixels = pixels.repeat(3, axis=2) if flag and pixels.shape[2] == 1 else pixels
    picture = NDArray(pixels if to_rgb else pixels[..., ::-1])
    return picture if out is None else picture.copyto(out)


def imread(filename: str, flag: int = 1, to_rgb: bool = True) -> NDArray:
    return imdecode(Path(filename).read_bytes(), flag, to_rgb)


def _taps(old: int, new: int, interp: int) -> tuple[Any, Any]:
    """For each new pixel of one axis, the old pixels that it reads and their weights."""
    step = old / new
    edges = np.arange(new)[:, None] * step
    if interp == _NEAREST:
        return np.floor(edges), np.ones_like(edges)
    if interp == _AREA:
        sources = np.floor(edges) + np.arange(int(step) + 2)
        return sources, (np.minimum(sources + 1, edges + step) - np.maximum(sources, edges)).clip(0) / step
    centres = edges + step / 2 - 0.5
    sources = np.floor(centres) + np.arange(1 - interp, 1 + interp)
    x = np.abs(sources - centres)
    cubic = np.where(x <= 1, (1.25 * x - 2.25) * x * x + 1, ((3.75 - 0.75 * x) * x - 6) * x + 3)
    return sources, 1 - x if interp == _LINEAR else cubic


def imresize(src: NDArray, w: int, h: int, interp: int = _LINEAR) -> NDArray:
    if src.dtype == np.uint8 and src.shape[2] in (1, 3) and _NEAREST <= interp <= _LANCZOS:
        return NDArray(engine.resize_image(src.values, int(h), int(w), interp))

    # The server's filters take only pictures of bytes.
    old_height, old_width = src.shape[:2]
    shrinks = h <= old_height and w <= old_width
    if interp not in (_NEAREST, _LINEAR, _CUBIC) and not (interp == _AREA and shrinks):
        raise MXNetError(
            not_covered(f"resizing {src.values.dtype} from {old_width}x{old_height} to {w}x{h} with interp={interp}")
        )
    pixels = src.values
    for size in (h, w):
        sources, weights = _taps(len(pixels), size, interp)
        rows = pixels[sources.clip(0, len(pixels) - 1).astype(np.int64)]
        pixels = np.einsum("ntwc,nt->wnc", rows, weights)
    if np.issubdtype(src.dtype, np.integer):
        pixels = np.rint(pixels).clip(np.iinfo(src.dtype).min, np.iinfo(src.dtype).max)
    return NDArray(pixels.astype(src.dtype))


def _resize(src: NDArray, size: tuple[int, int], interp: int) -> NDArray:
    if interp == _AUTOMATIC:
        growth = {np.sign(new - old) for new, old in zip(size[::-1], src.shape)}
        interp = _CUBIC if growth == {1} else _AREA if growth == {-1} else _LINEAR
    return imresize(src, *size, interp)


def resize_short(src: NDArray, size: int, interp: int = _CUBIC) -> NDArray:
    height, width = src.shape[:2]
    short = min(height, width)
    return _resize(src, (size * width // short, size * height // short), interp)


def scale_down(src_size: tuple[int, int], size: tuple[int, int]) -> tuple[int, int]:
    """Shrinks `size`, in proportion, until it fits in `src_size`."""
    width: float = size[0]
    height: float = size[1]
    if height > src_size[1]:
        width, height = width * src_size[1] / height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] / width
    return int(width), int(height)


def fixed_crop(
    src: NDArray, x0: int, y0: int, w: int, h: int, size: tuple[int, int] | None = None, interp: int = _CUBIC
) -> NDArray:
    part = src[y0 : y0 + h, x0 : x0 + w]
    return part if size is None or tuple(size) == (w, h) else _resize(part, size, interp)


def center_crop(src: NDArray, size: tuple[int, int], interp: int = _CUBIC) -> tuple[NDArray, tuple[int, int, int, int]]:
    height, width = src.shape[:2]
    w, h = scale_down((width, height), size)
    box = ((width - w) // 2, (height - h) // 2, w, h)
    return fixed_crop(src, *box, size, interp), box


def color_normalize(src: NDArray, mean: Any, std: Any = None) -> NDArray:
    """Changes `src` itself."""
    if mean is not None:
        src -= mean
    if std is not None:
        src /= std
    return src


__getattr__ = missing_from("mx.image")
