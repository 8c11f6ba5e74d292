"""Letterboxes and YOLO's boxes, against Ultralytics' own code."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from picture_runs import answers, rows_of
from ultralytics.data.augment import LetterBox
from ultralytics.utils.nms import non_max_suppression
from ultralytics.utils.ops import scale_boxes

SIZE = (64, 96)
RANDOM = np.random.default_rng(0)
PICTURES = [RANDOM.integers(0, 256, (*size, 3), np.uint8) for size in RANDOM.integers(20, 700, (20, 2))]


def check(folder, name, output, prediction):
    """`prediction` is `output` in the form that non_max_suppression takes."""
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["" : 17]>
        yolo (uint8[{SIZE[0]}, {SIZE[1]}, 3] x) => (uint8[h, w, 3] seen, float{list(output.shape)} y) {{
          seen = Identity(x)
          y = Identity(fixed)
        }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(output, "fixed"))
    onnx.save(model, folder / "model.onnx")
    settings = {
        "inputs": {"x": {"image": {"resize": "opencv-linear", "letterbox": "center", "fill": 114, "channels": "bgr"}}},
        "outputs": {"seen": None, "y": {"detect": {"layout": "yolo", "threshold": 0.25}}},
    }
    got = answers(folder, settings, [cv2.imencode(".png", picture)[1].tobytes() for picture in PICTURES])
    for picture, ours in zip(PICTURES, got, strict=True):
        np.testing.assert_allclose(ours["seen"], LetterBox(SIZE)(image=picture), atol=1, rtol=0)
        [rows] = non_max_suppression(torch.tensor(prediction), 0.25, 0.45, max_time_img=60)
        rows[:, :4] = scale_boxes(SIZE, rows[:, :4], picture.shape[:2])
        np.testing.assert_allclose(rows_of(ours["y"]), rows, atol=1e-3)
    print(f"{name}: {len(rows)} boxes agree on each of {len(PICTURES)} pictures")


def main(folder):
    centred = RANDOM.uniform([0, 0, 10, 10], [96, 64, 50, 50], (1, 500, 4)).astype("f")
    scores, objectness = RANDOM.random((1, 500, 5), "f") ** 4, RANDOM.random((1, 500, 1), "f")
    v8 = np.concatenate([centred, scores], -1).transpose(0, 2, 1).copy()
    check(folder, "v8", v8, v8)
    weighted = np.concatenate([centred, scores * objectness], -1).transpose(0, 2, 1).copy()
    check(folder, "v5", np.concatenate([centred, objectness, scores], -1), weighted)
    corners = np.concatenate([centred[..., :2], centred[..., :2] + centred[..., 2:]], -1)
    v10 = np.concatenate([corners, -np.sort(-objectness, 1), scores.argmax(-1, keepdims=True)], -1, dtype="f")[:, :300]
    check(folder, "v10", v10, v10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
