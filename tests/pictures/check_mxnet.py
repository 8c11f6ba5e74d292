"""`opencv-cubic` against MXNet's resize, whose levels it should nearly always hit."""

import tempfile
from pathlib import Path

import mxnet as mx
import numpy as np
from picture_runs import answers

RANDOM = np.random.default_rng(0)


def bmp_of(pixels):
    """The width is a multiple of 4, so rows need no padding."""
    height, width, _ = pixels.shape
    header = np.array([0, 0, 54, 40, width, height, 24 << 16 | 1, *[0] * 6], "<u4")
    return b"BM" + header.tobytes() + pixels[::-1, :, ::-1].tobytes()


def main(folder):
    mx.model.save_checkpoint(str(folder / "model"), 0, mx.sym.identity(mx.sym.var("data"), name="seen"), {}, {})
    pictures = [
        RANDOM.integers(0, 256, (height, 4 * width, 3), np.uint8) for height, width in RANDOM.integers(9, 400, (8, 2))
    ]
    settings = {"inputs": {"data": {"image": {"size": [96, 128], "layout": "hwc", "resize": "opencv-cubic"}}}}
    got = [answer["seen_output"] for answer in answers(folder, settings, list(map(bmp_of, pictures)))]
    expected = [mx.img.imresize(mx.nd.array(picture, dtype="uint8"), 128, 96, 2).asnumpy() for picture in pictures]
    apart = np.abs(np.subtract(got, expected))
    print(f"opencv-cubic: {apart.mean():.3%} of the levels differ from MXNet's, by at most {apart.max()}")
    assert apart.max() <= 1
    assert apart.mean() < 0.002


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
