"""The benchmark's networks. Their weights are random, but for timm's."""

from collections.abc import Callable

import torch
import torchvision
from torch import Tensor, nn


def block(inputs: int, outputs: int, size: int, stride: int, activation: Callable[[], nn.Module]) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


class Ssd(nn.Module):  # type: ignore[misc]
    """torchvision's SSD300 on VGG-16 for 21 classes, up to its boxes and scores."""

    def __init__(self) -> None:
        super().__init__()
        whole = torchvision.models.detection.ssd300_vgg16(weights=None, weights_backbone=None, num_classes=21)
        self.backbone, self.head = whole.backbone, whole.head

    def forward(self, x: Tensor) -> Tensor:
        heads = self.head(list(self.backbone(x).values()))
        return torch.cat([heads["bbox_regression"], heads["cls_logits"].softmax(-1)], -1)


class UNet(nn.Module):  # type: ignore[misc]
    """Four levels from 32 channels, with padded convolutions."""

    def __init__(self) -> None:
        super().__init__()

        def pair(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(block(inputs, outputs, 3, 1, nn.ReLU), block(outputs, outputs, 3, 1, nn.ReLU))

        widths = [32, 64, 128, 256]
        self.down = nn.ModuleList(map(pair, [3, *widths], widths))
        self.bottom = pair(256, 512)
        self.widen = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in reversed(widths))
        self.up = nn.ModuleList(pair(2 * width, width) for width in reversed(widths))
        self.last = nn.Conv2d(32, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        skipped = []
        for level in self.down:
            skipped.append(level(x))
            x = nn.functional.max_pool2d(skipped[-1], 2)
        x = self.bottom(x)
        for widen, level in zip(self.widen, self.up, strict=True):
            x = level(torch.cat([widen(x), skipped.pop()], 1))
        return self.last(x).sigmoid()


class CrossStage(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        half = outputs // 2
        self.first = block(inputs, outputs, 1, 1, nn.SiLU)
        self.middle = nn.ModuleList(
            nn.Sequential(block(half, half, 3, 1, nn.SiLU), block(half, half, 3, 1, nn.SiLU)) for _ in range(depth)
        )
        self.last = block((2 + depth) * half, outputs, 1, 1, nn.SiLU)

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for step in self.middle:
            parts.append(parts[-1] + step(parts[-1]))
        return self.last(torch.cat(parts, 1))


class Yolo(nn.Module):  # type: ignore[misc]
    """A detector in the proportions of YOLOv8n: cross-stage blocks, pyramid pooling, a two-way neck, three heads."""

    def __init__(self) -> None:
        super().__init__()

        def stage(inputs: int, depth: int) -> nn.Sequential:
            return nn.Sequential(block(inputs, 2 * inputs, 3, 2, nn.SiLU), CrossStage(2 * inputs, 2 * inputs, depth))

        def head(inputs: int, width: int) -> nn.Sequential:
            layers = block(inputs, width, 3, 1, nn.SiLU), block(width, width, 3, 1, nn.SiLU)
            return nn.Sequential(*layers, nn.Conv2d(width, width, 1))

        self.stem = nn.Sequential(block(3, 16, 3, 2, nn.SiLU), stage(16, 1), stage(32, 2))
        self.middle = stage(64, 2)
        self.deep = nn.Sequential(stage(128, 1), block(256, 128, 1, 1, nn.SiLU))
        self.pyramid = block(512, 256, 1, 1, nn.SiLU)
        self.neck = nn.ModuleList(map(CrossStage, (384, 192, 192, 384), (128, 64, 128, 256), (1,) * 4))
        self.shrink = nn.ModuleList(block(width, width, 3, 2, nn.SiLU) for width in (64, 128))
        self.heads = nn.ModuleList(head(inputs, width) for inputs in (64, 128, 256) for width in (64, 80))

    def forward(self, x: Tensor) -> Tensor:
        fine = self.stem(x)
        middle = self.middle(fine)
        pooled = [self.deep(middle)]
        for _ in range(3):
            pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
        deep = self.pyramid(torch.cat(pooled, 1))
        middle = self.neck[0](torch.cat([nn.functional.interpolate(deep, scale_factor=2), middle], 1))
        fine = self.neck[1](torch.cat([nn.functional.interpolate(middle, scale_factor=2), fine], 1))
        middle = self.neck[2](torch.cat([self.shrink[0](fine), middle], 1))
        deep = self.neck[3](torch.cat([self.shrink[1](middle), deep], 1))
        levels = [
            torch.cat([self.heads[2 * index](level), self.heads[2 * index + 1](level).sigmoid()], 1).flatten(2)
            for index, level in enumerate((fine, middle, deep))
        ]
        return torch.cat(levels, 2)


class TextClassifier(nn.Module):  # type: ignore[misc]
    """128 units in each direction, on embeddings of 128."""

    def __init__(self, layer: Callable[..., nn.Module], words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 128)
        self.layer = layer(128, 128, batch_first=True, bidirectional=True)
        self.dense = nn.Linear(256, 2)

    def forward(self, ids: Tensor) -> Tensor:
        state = self.layer(self.embedding(ids))[1]
        last = state[0] if isinstance(state, tuple) else state
        return self.dense(torch.cat([last[0], last[1]], 1)).softmax(1)


def small_vit() -> nn.Module:
    """ViT-S/16. torchvision leaves the head at zero, which would hide any error."""
    model = torchvision.models.VisionTransformer(224, 16, 12, 6, 384, 1536)
    model.heads.head.reset_parameters()
    return model


def settle_statistics(model: nn.Module, example: Tensor) -> None:
    """Fresh ones would let activations explode or fade into denormals, which no trained model does."""
    model.eval()
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    if norms:
        with torch.no_grad():
            model(torch.randn(4, *example.shape[1:]))
    model.eval()


def make(name: str, words: int | None) -> tuple[nn.Module, Tensor]:
    """A network and one input for it. Any other name is torchvision's, or after `timm:` a trained one, at 224 px."""
    if words:
        return TextClassifier(nn.LSTM if "lstm" in name else nn.GRU, words), torch.randint(words, (1, 64))
    if name.startswith("timm:"):
        import timm

        return timm.create_model(name.removeprefix("timm:"), pretrained=True), torch.randn(1, 3, 224, 224)
    pictures: dict[str, tuple[Callable[[], nn.Module], int]] = {
        "ssd": (Ssd, 300),
        "unet": (UNet, 256),
        "yolo": (Yolo, 416),
        "vit": (small_vit, 224),
    }
    if name not in pictures and name not in torchvision.models.list_models():
        raise ValueError(f"'{name}' is neither a file nor the name of a network")
    build, side = pictures.get(name, (lambda: torchvision.models.get_model(name, weights=None), 224))
    return build(), torch.randn(1, 3, side, side)
