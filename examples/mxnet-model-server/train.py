"""Trains a tiny SSD to find coloured shapes. Writes the checkpoint, shapes.png and MXNet's answer for that picture.

Needs mxnet 1.9.1 and pillow.
"""

import random
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

FOLDER = Path(__file__).parent
CLASSES = ["circle", "square", "triangle"]
COLOURS = ["#e8590c", "#1971c2", "#2f9e44", "#9c36b5", "#f08c00", "#c2255c", "#0c8599", "#495057"]
MEAN = (123, 117, 104)
SIDE = 48
SHAPES = 3
BATCH = 32
STEPS = 1000


def draw_shape(pen: ImageDraw.ImageDraw, kind: int, box: list[float], colour: str) -> None:
    left, top, right, bottom = box
    if CLASSES[kind] == "triangle":
        pen.polygon([((left + right) / 2, top), (right, bottom), (left, bottom)], colour)
    else:
        (pen.ellipse if CLASSES[kind] == "circle" else pen.rectangle)(box, colour)


def scene(side: int) -> tuple[Image.Image, list[list[float]]]:
    """Gives a picture, and for each shape its class and its box in fractions."""
    picture = Image.new("RGB", (side, side), (random.randint(225, 255),) * 3)
    truth: list[list[float]] = []
    while len(truth) < SHAPES:
        size = random.uniform(0.22, 0.38)
        left, top = (random.uniform(0.01, 0.99 - size) for _ in "xy")
        box = [left, top, left + size, top + size]
        if all(box[0] > r or box[2] < x or box[1] > b or box[3] < y for _, x, y, r, b in truth):
            truth.append([random.randrange(len(CLASSES)), *box])
            draw_shape(ImageDraw.Draw(picture), int(truth[-1][0]), [side * at for at in box], random.choice(COLOURS))
        elif random.random() < 0.02:  # There may be no room left.
            return scene(side)
    return picture, truth


def prepare(picture: Image.Image) -> NDArray[np.float32]:
    """Does what service.py and inferry.yaml do."""
    pixels = mx.img.imresize(mx.nd.array(np.asarray(picture), dtype="uint8"), SIDE, SIDE, interp=2).asnumpy()
    return np.asarray((pixels - MEAN).transpose(2, 0, 1), np.float32)


def network() -> tuple[Any, Any, Any]:
    """Gives the anchors, their classes' scores, and their offsets."""
    maps = mx.sym.var("data")
    for index, (channels, stride) in enumerate([(12, 2), (24, 2), (24, 2), (32, 1)]):
        shape = {"kernel": (3, 3), "pad": (1, 1), "stride": (stride, stride), "num_filter": channels}
        maps = mx.sym.relu(mx.sym.BatchNorm(mx.sym.Convolution(maps, no_bias=True, name=f"conv{index}", **shape)))

    def head(name: str, channels: int) -> Any:
        return mx.sym.Convolution(maps, kernel=(1, 1), num_filter=channels, name=name).transpose((0, 2, 3, 1))

    scores = head("classes", len(CLASSES) + 1).reshape((0, -1, len(CLASSES) + 1)).transpose((0, 2, 1))
    return mx.sym.contrib.MultiBoxPrior(maps, sizes=(0.3,)), scores, head("offsets", 4).flatten()


def train(anchors: Any, scores: Any, offsets: Any) -> Any:
    wanted, mask, classes = mx.sym.contrib.MultiBoxTarget(anchors, mx.sym.var("truth"), scores, overlap_threshold=0.35)
    losses = [
        mx.sym.SoftmaxOutput(scores, classes, multi_output=True, normalization="valid"),
        mx.sym.MakeLoss(mx.sym.smooth_l1(mask * (offsets - wanted), scalar=1), normalization="valid"),
    ]
    module = mx.mod.Module(mx.sym.Group(losses), label_names=["truth"])
    module.bind([("data", (BATCH, 3, SIDE, SIDE))], [("truth", (BATCH, SHAPES, 5))])
    module.init_params(mx.init.Xavier())
    schedule = mx.lr_scheduler.CosineScheduler(STEPS, base_lr=0.01)
    module.init_optimizer(optimizer="adam", optimizer_params={"learning_rate": 0.01, "lr_scheduler": schedule})
    pictures, truths = zip(*(scene(4 * SIDE) for _ in range(4000)), strict=True)
    data, truth = np.stack([prepare(picture) for picture in pictures]), np.array(truths)
    for _ in range(STEPS):
        rows = random.sample(range(len(data)), BATCH)
        module.forward_backward(mx.io.DataBatch([mx.nd.array(data[rows])], [mx.nd.array(truth[rows])]))
        module.update()
    return module.get_params()


def sample_picture() -> Image.Image:
    picture = Image.new("RGB", (1440, 1440), (240, 240, 240))
    for kind, (left, top, size) in enumerate([(130, 170, 480), (850, 330, 410), (330, 820, 490)]):
        draw_shape(ImageDraw.Draw(picture), kind, [left, top, left + size, top + size], COLOURS[kind])
    return picture.reduce(4)


def main() -> None:
    random.seed(0)
    mx.random.seed(0)
    anchors, scores, offsets = network()
    weights = train(anchors, scores, offsets)
    detection = mx.sym.contrib.MultiBoxDetection(
        scores.softmax(axis=1), offsets, anchors, threshold=0.2, nms_threshold=0.3, name="detection"
    )
    mx.model.save_checkpoint(str(FOLDER / "shapes"), 0, detection, *weights)

    picture = sample_picture()
    picture.save(FOLDER / "shapes.png", optimize=True)
    data = prepare(picture)[None]
    module = mx.mod.Module(detection, label_names=[])
    module.bind([("data", data.shape)], for_training=False)
    module.set_params(*weights)
    (FOLDER / "case").mkdir(exist_ok=True)
    np.savez_compressed(FOLDER / "case/inputs.npz", data=data)
    np.savez_compressed(FOLDER / "case/outputs.npz", detection_output=module.predict(data).asnumpy())


if __name__ == "__main__":
    main()
