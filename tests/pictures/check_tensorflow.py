"""Resizes, letterboxes and the detection API's outputs, against TensorFlow."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from picture_runs import answers, rows_of

RANDOM = np.random.default_rng(0)
SIZES = [(1, 1), (2, 3), (24, 35), (48, 70), (72, 105), (301, 27), (480, 640), *RANDOM.integers(13, 300, (20, 2))]
PICTURES = [RANDOM.integers(0, 256, (*size, 3), np.uint8) for size in SIZES]
PNGS = [tf.io.encode_png(picture).numpy() for picture in PICTURES]
RESIZES = {
    **{
        f"tensorflow-{name}": partial(tf.image.resize, method=name)
        for name in ["nearest", "bilinear", "bicubic", "area"]
    },
    **{
        f"tensorflow1-{name}": partial(tf.compat.v1.image.resize, method=name)
        for name in ["nearest", "bilinear", "bicubic"]
    },
    "tensorflow1-aligned": partial(tf.compat.v1.image.resize, align_corners=True),
}


def save(folder, function):
    module = tf.Module()
    module.call = tf.function(function, input_signature=[tf.TensorSpec([1, None, None, 3], name="x")])
    tf.saved_model.save(module, folder, signatures=module.call)


def compare(folder, image, library):
    got = answers(folder, {"inputs": {"x": {"image": image}}}, PNGS)
    worst = max(
        np.abs(np.array(ours["y"][0]) - library(picture)).max() for picture, ours in zip(PICTURES, got, strict=True)
    )
    print(f"{image}: at most {worst:.3f} levels apart")
    assert worst <= 1


def check_resizes(folder):
    save(folder, lambda x: {"y": tf.identity(x)})
    for size in [(24, 35), (63, 48)]:
        for name, resize in RESIZES.items():
            compare(folder, {"size": size, "resize": name}, partial(resize, size=size))
        pad = partial(tf.image.resize_with_pad, target_height=size[0], target_width=size[1])
        compare(folder, {"size": size, "resize": "tensorflow-bilinear", "letterbox": "center"}, pad)


def check_detection_api(folder):
    corners = RANDOM.random((1, 200, 1, 2), "f") * 0.8
    anchors, odds = np.concatenate([corners, corners + 0.3], -1), RANDOM.random((1, 200, 3), "f")

    def detect(x):
        scores = odds * tf.reduce_max(x) / 255
        boxes, scores, classes, count = tf.image.combined_non_max_suppression(anchors, scores, 20, 100)
        outputs = {"boxes": boxes, "scores": scores, "classes": classes + 1}
        return {f"detection_{name}": value for name, value in outputs.items()} | {
            "num_detections": tf.cast(count, tf.float32)
        }

    save(folder, detect)
    settings = {
        "inputs": {"x": {"image": {"size": "free"}}},
        "outputs": {"detection_boxes": {"detect": {"layout": "tensorflow"}}},
    }
    for picture, ours in zip(PICTURES[2:], answers(folder, settings, PNGS[2:]), strict=True):
        theirs = {name: value.numpy()[0] for name, value in detect(picture[None].astype("f")).items()}
        boxes = theirs["detection_boxes"][:, [1, 0, 3, 2]] * (picture.shape[1::-1] * 2)
        rows = np.column_stack([boxes, theirs["detection_scores"], theirs["detection_classes"]])
        np.testing.assert_allclose(rows_of(ours["detection_boxes"]), rows[rows[:, 4] > 0.5], atol=1e-3)
    print("The detection API's boxes agree.")


if __name__ == "__main__":
    for check in (check_resizes, check_detection_api):
        with tempfile.TemporaryDirectory() as temporary:
            check(Path(temporary))
