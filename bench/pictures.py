#!/usr/bin/env python3
"""Times a picture's way from its file to a normalised tensor, on one thread, beside OpenCV and Pillow."""

import argparse
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnx
from PIL import Image, ImageOps
from results import print_row

SIDE = 224
MEAN, DEVIATION = np.array([123.7, 116.3, 103.5], np.float32), np.array([58.4, 57.1, 57.4], np.float32)
# The model reads a single element, so that it costs next to nothing.
MODEL = f"""<ir_version: 9, opset_import: ["" : 17]>
    first (float[1, 3, {SIDE}, {SIDE}] x) => (float[1] y) <int64[1, 4] at = {{0, 0, 0, 0}}> {{ y = GatherND(x, at) }}"""


def with_opencv(file: Path) -> object:
    picture = cv2.resize(cv2.imread(str(file), cv2.IMREAD_COLOR_RGB), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return normalised(picture)


def with_pillow(file: Path, draft: bool = False) -> object:
    with Image.open(file) as picture:
        if draft:
            picture.draft("RGB", (SIDE, SIDE))
        ImageOps.exif_transpose(picture, in_place=True)
        return normalised(picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def normalised(picture: object) -> object:
    planes = np.asarray(picture).transpose(2, 0, 1).astype(np.float32, order="C")
    planes -= MEAN[:, None, None]
    planes /= DEVIATION[:, None, None]
    return planes


PEERS: dict[str, Callable[[Path], object]] = {
    "opencv-cubic": with_opencv,
    "pillow-bicubic": with_pillow,
    "pillow-bicubic, draft: true": lambda file: with_pillow(file, draft=True),
}


def time_peer(peer: Callable[[Path], object], file: Path, count: int) -> float:
    start = time.process_time()
    for _ in range(count):
        peer(file)
    return (time.process_time() - start) / count


def time_inferry(command: Path, model: Path, file: Path, count: int) -> float:
    def processor_seconds(files: int) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([command, "run", "--threads=1", model, *[file] * files], stdout=subprocess.DEVNULL, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    return (processor_seconds(count + 1) - processor_seconds(1)) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=0.3, help="of the peer's, for each round")
    parser.add_argument("--inferry", type=Path, default=Path(__file__).parents[1] / "build/release/bin/inferry")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print_row("Picture", "`resize`", "inferry (ms)", "That library (ms)", "Ratio")
    print_row("---", "---", *["---:"] * 3)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        onnx.save(onnx.parser.parse_model(MODEL), model)
        for file in arguments.files:
            for resize, peer in PEERS.items():
                image = f"resize: {resize}, mean: {MEAN.tolist()}, std: {DEVIATION.tolist()}"
                model.with_name("inferry.yaml").write_text(f"inputs:\n  x:\n    image: {{{image}}}\n")
                count = 1 + int(arguments.seconds / time_peer(peer, file, 2))
                rounds = [
                    (time_inferry(arguments.inferry, model, file, count), time_peer(peer, file, count))
                    for _ in range(3)
                ]
                ours, theirs = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
                print_row(file.name, f"`{resize}`", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
