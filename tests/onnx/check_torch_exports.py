"""Exports small networks with PyTorch, and compares inferry's answers with PyTorch's at two batch sizes.

  check_torch_exports.py dynamo|torchscript FOLDER

Each is left in FOLDER as a case that tests/convert/replay.py can read.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import torch
import torchvision
from onnx_harness import Refused, run
from torch import nn
from torch.nn import functional


class Function(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function = function
        self.parts = nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def decoder(x, embedding, projection, norm):
    tokens = embedding((x.abs() * 5).long().clamp(max=19))
    q, k, v = projection(norm(tokens)).unflatten(-1, (3, 2, 8)).permute(2, 0, 3, 1, 4).unbind()
    angles = torch.arange(x.shape[1])[:, None] * torch.logspace(0, -2, 8)
    q = q * angles.cos() + torch.cat([-q[..., 4:], q[..., :4]], -1) * angles.sin()
    y = functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
    return functional.gelu(y, approximate="tanh").log_softmax(-1).topk(3).values.cumsum(1)


def recurrent(x, lstm, gru):
    return gru(lstm(x)[0])[1].transpose(0, 1)


def pictures(x, up, group, instance):
    y = functional.pixel_shuffle(group(up(functional.pad(x, (1, 1, 1, 1), "reflect"))), 2)
    y = functional.interpolate(instance(y), scale_factor=0.5, mode="bilinear")
    y = functional.grid_sample(y, y.permute(0, 2, 3, 1).tanh(), align_corners=False)
    y = functional.unfold(functional.avg_pool2d(y, 3, 2, 1, ceil_mode=True).roll(1, 2).flip(3), 2)
    return functional.normalize(functional.mish(y).masked_fill(y < -0.2, 1).tril(), dim=1)


def networks():
    models = torchvision.models
    block = models.convnext.CNBlockConfig
    return {
        "decoder": (Function(decoder, nn.Embedding(20, 16), nn.Linear(16, 48), nn.LayerNorm(16)), [7]),
        "encoder": (
            Function(
                lambda x, layer: layer(x), nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)
            ),
            [5, 16],
        ),
        "recurrent": (
            Function(recurrent, nn.LSTM(4, 6, batch_first=True, bidirectional=True), nn.GRU(12, 5, batch_first=True)),
            [6, 4],
        ),
        "pictures": (
            Function(pictures, nn.ConvTranspose2d(3, 8, 3), nn.GroupNorm(2, 8), nn.InstanceNorm2d(2, affine=True)),
            [3, 6, 6],
        ),
        "resnet": (models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1], 10), [3, 32, 32]),
        "convnext": (models.ConvNeXt([block(8, 16, 1), block(16, None, 1)], layer_scale=1, num_classes=5), [3, 16, 16]),
        "swin": (models.SwinTransformer([2, 2], 8, [2], [2], [4, 4], num_classes=5), [3, 16, 16]),
        "shufflenet": (models.ShuffleNetV2([2, 1, 1], [8, 16, 32, 64, 64], 5), [3, 32, 32]),
    }


def main(exporter, root):
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    failures = 0
    for name, (network, shape) in networks().items():
        folder = Path(root, f"{exporter}-{name}")
        folder.mkdir(parents=True, exist_ok=True)
        names = {"input_names": ["x"], "output_names": ["y"]}
        if exporter == "dynamo":
            options = {"dynamo": True, "dynamic_shapes": [{0: "batch"}], "verbose": False}
        else:
            options = {"dynamo": False, "dynamic_axes": {"x": {0: "batch"}}, "opset_version": 17}
        torch.onnx.export(network.eval(), (torch.randn(2, *shape),), folder / "model.onnx", **names, **options)
        for index, rows in enumerate((2, 3)):
            x = torch.randn(rows, *shape)
            want = network(x).detach().numpy()
            np.savez(folder / f"inputs-{index}.npz", x=x.numpy())
            np.savez(folder / f"outputs-{index}.npz", y=want)
            try:
                got = run(folder / "model.onnx", {"x": x.numpy()})["y"]
                error = np.linalg.norm(got - want) / np.linalg.norm(want)
                print(f"{folder.name}, {rows} rows: relative error {error:.0e}", flush=True)
                failures += not error <= 1e-4
            except Refused as problem:
                print(f"{folder.name}, {rows} rows: {problem}", flush=True)
                failures += 1
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
