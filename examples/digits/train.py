"""Trains the digit classifier, and writes model.onnx and seven.png beside this file.

Needs torch, onnx, onnxscript, scikit-learn and pillow. The data is scikit-learn's copy of "Optical Recognition of
Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, 1998, CC BY 4.0).
"""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch import Tensor, nn

FOLDER = Path(__file__).parent
SIDE = 16
HELD_OUT = 360
EPOCHS = 40
BATCH = 64


def load_pictures() -> tuple[list[Image.Image], Tensor]:
    """Returns the digits as dark ink on white, 64 pixels a side, and their values."""
    digits = load_digits()
    levels = (255 - digits.images * 255 / 16).round().astype(np.uint8)
    pictures = [Image.fromarray(picture).resize((64, 64), Image.Resampling.BICUBIC) for picture in levels]
    return pictures, torch.tensor(digits.target)


def prepare(pictures: list[Image.Image]) -> Tensor:
    """Does what inferry.yaml declares."""
    levels = np.stack([np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR)) for picture in pictures])
    return (torch.tensor(levels[:, None] / 255, dtype=torch.float32) - 0.5) / 0.5


def jitter(batch: Tensor) -> Tensor:
    """Shifts, shears and shrinks each picture a little, on white."""
    transforms = torch.eye(2, 3) * (1 + 0.3 * torch.rand(len(batch), 2, 1)) + 0.08 * torch.randn(len(batch), 2, 3)
    grid = nn.functional.affine_grid(transforms, list(batch.shape), align_corners=False)
    return nn.functional.grid_sample(batch - 1, grid, align_corners=False) + 1


def make_network() -> nn.Module:
    def stage(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)
        )

    return nn.Sequential(stage(1, 16), stage(16, 32), nn.Flatten(), nn.Linear(32 * (SIDE // 4) ** 2, 10))


def train(network: nn.Module, inputs: Tensor, targets: Tensor) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(inputs)).split(BATCH):
            optimiser.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(network(jitter(inputs[rows])), targets[rows]))
            optimiser.step()
        schedule.step()
    network.eval()


def export(network: nn.Module, sample: Tensor) -> None:
    program = torch.onnx.export(
        network, (sample,), input_names=["picture"], output_names=["digit"], dynamic_shapes=({0: "batch"},)
    )
    assert program is not None
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    for node in program.model.graph:
        node.metadata_props.clear()
    program.save(FOLDER / "model.onnx", external_data=False)


def main() -> None:
    torch.manual_seed(0)
    pictures, targets = load_pictures()
    inputs = prepare(pictures)
    network = make_network()
    train(network, inputs[:-HELD_OUT], targets[:-HELD_OUT])
    right = int((network(inputs[-HELD_OUT:]).argmax(1) == targets[-HELD_OUT:]).sum())
    print(f"{right} of {HELD_OUT} held-out digits are right")

    export(network, inputs[:2])
    last_seven = int((targets == 7).nonzero()[-1])
    pictures[last_seven].save(FOLDER / "seven.png")


if __name__ == "__main__":
    main()
