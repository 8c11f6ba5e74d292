"""Exports timm's ResNet-18 to ONNX, serves it, and asks the server what a picture shows.

Needs torch, timm, onnx and onnxscript. The first run downloads the weights, and writes the model to build/resnet18.
"""

import argparse
import json
import re
import subprocess
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import timm
import torch

BUILD = Path(__file__).resolve().parents[2] / "build"
NAME = "resnet18"


def export(folder: Path) -> None:
    """Writes the model, its labels, and the preparation of pictures that timm gives for it."""
    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    config = timm.data.resolve_model_data_config(network)
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        network,
        (torch.zeros(2, *config["input_size"]),),
        folder / "model.onnx",
        input_names=["picture"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    )
    (folder / "labels.txt").write_text("".join(f"{label}\n" for label in timm.data.ImageNetInfo().label_descriptions()))
    (folder / "inferry.yaml").write_text(f"""\
inputs:
  picture:
    image:
      resize: pillow-{config["interpolation"]}
      crop: center
      short_side: {int(config["input_size"][-1] / config["crop_pct"])}
      scale: 1/255
      mean: {list(config["mean"])}
      std: {list(config["std"])}
outputs:
  logits:
    classify: {{labels: labels.txt, softmax: true, top: 3}}
""")


@contextmanager
def serve(inferry: Path, folder: Path) -> Iterator[str]:
    """Gives the address of a server on a free port, and stops it afterwards."""
    command = [str(inferry), "serve", f"{NAME}={folder}", "--http-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = ""
            for line in server.stderr or ():
                log += line
                if address := re.search(r"Listening on (http\S+)", line):
                    yield address[1]
                    return
            sys.exit(f"The server did not start:\n{log}")
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="a JPEG or PNG file")
    parser.add_argument("--inferry", type=Path, default=BUILD / "release/bin/inferry")
    arguments = parser.parse_args()
    for path in (arguments.picture, arguments.inferry):
        if not path.is_file():
            parser.error(f"there is no file {path}")

    folder = BUILD / NAME
    if not (folder / "inferry.yaml").exists():
        export(folder)
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serve(arguments.inferry.resolve(), folder) as address:
        try:
            with without_proxy.open(f"{address}/predictions/{NAME}", arguments.picture.read_bytes()) as reply:
                print(json.dumps(json.load(reply), indent=2))
        except urllib.error.HTTPError as refusal:
            sys.exit(refusal.read().decode())


if __name__ == "__main__":
    main()
