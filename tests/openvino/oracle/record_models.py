"""Converts whole models with OpenVINO, and records its answers: record_models.py FOLDER [--only MODEL...]

The models are PyTorch's, with seeded random weights, and those of the corpus beside the repository, if it is there.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import ir_draw  # noqa: F401  # It goes before NNCF, which then reports to nobody.
import nncf
import numpy as np
import torch
import torchvision.models as zoo
from ir_draw import ov
from record import record
from torch import nn

CORPUS = Path(__file__).resolve().parents[4] / "shared/corpus"
# Those that OpenVINO converts and answers rightly.
CORPUS_MODELS = [
    *(f"seeds/{name}" for name in ("keras3_export_gru", "market_blstm", "tagger", "tf2_masked_bilstm")),
    *(f"seeds/{name}" for name in ("mobilenet_v3_small", "transformer_encoder", "unet_segmentation")),
    *(f"tf-graphdef/{name}" for name in ("deeplab_portrait", "face_mask_ssd")),
    *(f"onnx/{name}" for name in ("basic_pitch", "deeplab_portrait", "dtln_stage1", "sentence_bilstm")),
    *(f"onnx/{name}" for name in ("sinet_portrait", "ultraface_rfb_320")),
]


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.labels = nn.Embedding(20, 6), nn.Linear(5, 3)
        self.lstm = nn.LSTM(6, 4, num_layers=2, bidirectional=True, batch_first=True)
        self.gru = nn.GRU(8, 5, batch_first=True)

    def forward(self, ids):
        return self.labels(self.gru(self.lstm(self.embedding(ids))[0])[0]).log_softmax(-1)


class Decoder(nn.Module):
    """One block of a language model, with rotary positions, shared keys and a gated feed-forward layer."""

    def __init__(self):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(20, 16), nn.RMSNorm(16)
        self.attend, self.up, self.down = nn.Linear(16, 32), nn.Linear(16, 32), nn.Linear(16, 16)

    def forward(self, ids):
        x = self.embedding(ids)
        heads = self.attend(self.norm(x)).unflatten(-1, (8, 4)).transpose(1, 2)
        angles = torch.outer(torch.arange(ids.shape[1]).float(), torch.tensor([1, 0.1])).repeat(1, 2)
        turned = heads * angles.cos() + torch.cat([-heads[..., 2:], heads[..., :2]], -1) * angles.sin()
        keys, values = turned[:, 4:6].repeat_interleave(2, 1), heads[:, 6:].repeat_interleave(2, 1)
        seen = nn.functional.scaled_dot_product_attention(turned[:, :4], keys, values, is_causal=True)
        gate, signal = self.up(x + seen.transpose(1, 2).flatten(2)).chunk(2, -1)
        return self.down(nn.functional.silu(gate) * signal)


class Scripted(nn.Module):
    def forward(self, x):
        total = torch.zeros_like(x[0])
        for step in range(x.shape[0]):
            total = torch.tanh(total + x[step]) if x[step].sum() > 0 else total - x[step]
        return total


def small_convnet():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.Hardswish(), nn.Conv2d(8, 8, 3, padding=1, groups=8)),
        *(nn.PReLU(8), nn.MaxPool2d(3, 2, ceil_mode=True), nn.ConvTranspose2d(8, 8, 2, 2), nn.GroupNorm(2, 8)),
        *(nn.GELU(), nn.PixelShuffle(2), nn.InstanceNorm2d(2), nn.Upsample(scale_factor=1.5, mode="bilinear")),
        *(nn.ReflectionPad2d(1), nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(18, 4)),
    )


def picture(side):
    return lambda: torch.rand(1, 3, side, side)


def ids():
    return torch.randint(20, (2, 7))


def detector(make, **settings):
    class Boxes(nn.Module):
        def __init__(self):
            super().__init__()
            self.model = make(weights_backbone=None, num_classes=3, **settings)

        def forward(self, x):
            return tuple(self.model([x[0]])[0].values())

    return Boxes()


ENCODER = partial(nn.TransformerEncoderLayer, 8, 2, 16, batch_first=True, activation="gelu")
TORCH_MODELS = {
    "convnet": (small_convnet, picture(20)),
    "tagger": (Tagger, ids),
    "decoder": (Decoder, ids),
    "encoder": (ENCODER, lambda: torch.randn(2, 5, 8)),
    "scripted": (lambda: torch.jit.script(Scripted()), lambda: torch.randn(6, 3)),
    "resnet": (lambda: zoo.ResNet(zoo.resnet.BasicBlock, [1, 1, 1, 1], 10), picture(64)),
    "mobilenet": (zoo.mobilenet_v3_small, picture(64)),
    "shufflenet": (zoo.shufflenet_v2_x0_5, picture(64)),
    "squeezenet": (zoo.squeezenet1_1, picture(64)),
    "convnext": (lambda: zoo.ConvNeXt([zoo.convnext.CNBlockConfig(8, None, 2)], layer_scale=1), picture(32)),
    "vit": (lambda: zoo.VisionTransformer(32, 8, 2, 2, 16, 32).encoder, lambda: torch.randn(1, 17, 16)),
    "swin": (lambda: zoo.SwinTransformer([4, 4], 8, [2, 2], [2, 2], [3, 3]), picture(40)),
    "lraspp": (lambda: zoo.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None), picture(64)),
    "faster_rcnn": (
        lambda: detector(zoo.detection.fasterrcnn_mobilenet_v3_large_320_fpn, min_size=96, max_size=96),
        picture(96),
    ),
}
EXPORTED = ("convnet", "decoder", "encoder", "mobilenet", "swin")
QUANTIZED = ("convnet", "encoder", "squeezenet")


def record_torch(folder, name):
    """Traced with open sizes, then with fixed sizes and float16 weights, and perhaps exported or quantised."""
    torch.manual_seed(1)
    torch.backends.mha.set_fastpath_enabled(False)  # Its fused op cannot be traced.
    make, draw = TORCH_MODELS[name]
    module = make()
    example = draw()
    with torch.no_grad():
        # Untrained statistics would let the activations of a deep network die away.
        for layer in module.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 1
                layer.train()
            else:
                layer.training = False
        module(torch.cat([example, draw(), draw()]))
    model = ov.convert_model(module.eval(), example_input=example)
    for index, output in enumerate(model.outputs):
        output.add_names({f"output{index}"})
    feeds = {model.input().any_name: example.numpy()}
    record(folder / f"torch.{name}", model, feeds)
    model.reshape(list(example.shape))
    record(folder / f"torch.{name}.half", model, feeds, compress=True)
    if name in EXPORTED:
        exported = ov.convert_model(torch.export.export(module, (example,)))
        exported.output().add_names({"output"})
        record(folder / f"torch.{name}.exported", exported, {exported.input().any_name: example.numpy()})
    if name in QUANTIZED:
        samples = nncf.Dataset([draw().numpy() for _ in range(4)])
        record(folder / f"torch.{name}.int8", nncf.quantize(model, samples, subset_size=4), feeds)
    if name == "decoder":
        for mode in (nncf.CompressWeightsMode.INT8_ASYM, nncf.CompressWeightsMode.INT4_SYM):
            groups = {"group_size": -1, "all_layers": True} if "4" in mode.value else {}
            record(
                folder / f"torch.{name}.{mode.value}", nncf.compress_weights(model.clone(), mode=mode, **groups), feeds
            )


def record_corpus(folder, name):
    case = CORPUS / name
    model = ov.convert_model(case / json.loads((case / "case.json").read_text())["model"])
    known = {alias for port in model.inputs for alias in port.names}
    with np.load(case / "inputs-0.npz") as inputs:
        feeds = {key if key in known else f"{key}:0": value for key, value in inputs.items()}
    record(folder / name.replace("/", "."), model, feeds)


def main():
    corpus = [name for name in CORPUS_MODELS if (CORPUS / name).is_dir()]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[*TORCH_MODELS, *corpus])
    arguments = parser.parse_args()
    for name in arguments.only:
        (record_torch if name in TORCH_MODELS else record_corpus)(arguments.folder, name)


if __name__ == "__main__":
    main()
