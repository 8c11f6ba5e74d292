"""Usage: mms_networks.py resnet18|mobilenet_v3 PREFIX. Writes an MXNet checkpoint with seeded random weights."""

import sys
from typing import Any

import mxnet as mx
import numpy as np

S = mx.sym

# MobileNetV3-Large: kernel, expanded and output channels, whether it has squeeze-and-excite, and stride.
# The first six blocks use ReLU, and the rest hard swish.
BLOCKS = [
    *[(3, 16, 16, False, 1), (3, 64, 24, False, 2), (3, 72, 24, False, 1)],
    *[(5, 72, 40, True, 2), (5, 120, 40, True, 1), (5, 120, 40, True, 1)],
    *[(3, 240, 80, False, 2), (3, 200, 80, False, 1), (3, 184, 80, False, 1), (3, 184, 80, False, 1)],
    *[(3, 480, 112, True, 1), (3, 672, 112, True, 1)],
    *[(5, 672, 160, True, 2), (5, 960, 160, True, 1), (5, 960, 160, True, 1)],
]


def hard_swish(x: Any) -> Any:
    return x * S.hard_sigmoid(x, alpha=1 / 6)


def relu(x: Any) -> Any:
    return S.Activation(x, act_type="relu")


def convolve(x: Any, channels: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> Any:
    sizes = {"kernel": (kernel,) * 2, "stride": (stride,) * 2, "pad": (kernel // 2,) * 2}
    return S.BatchNorm(S.Convolution(x, num_filter=channels, num_group=groups, no_bias=True, **sizes), fix_gamma=False)


def average(x: Any) -> Any:
    return S.Pooling(x, global_pool=True, pool_type="avg", kernel=(1, 1))


def mobilenet_v3(x: Any) -> Any:
    x, channels = hard_swish(convolve(x, 16, 3, 2)), 16
    for index, (kernel, wide, narrow, excites, stride) in enumerate(BLOCKS):
        activate = relu if index < 6 else hard_swish
        y = x if wide == channels else activate(convolve(x, wide))
        y = activate(convolve(y, wide, kernel, stride, wide))
        if excites:
            squeezed = relu(S.Convolution(average(y), num_filter=-(-wide // 32) * 8, kernel=(1, 1)))
            y = S.broadcast_mul(y, S.hard_sigmoid(S.Convolution(squeezed, num_filter=wide, kernel=(1, 1)), alpha=1 / 6))
        y = convolve(y, narrow)
        x, channels = (x + y if stride == 1 and narrow == channels else y), narrow
    features = hard_swish(S.FullyConnected(average(hard_swish(convolve(x, 960))), num_hidden=1280))
    return S.FullyConnected(features, num_hidden=1000)


def main(name: str, prefix: str) -> None:
    pixels = S.var("data") / 255
    scores = mx.gluon.model_zoo.vision.resnet18_v1()(pixels) if name == "resnet18" else mobilenet_v3(pixels)
    network = S.softmax(scores)
    argument_shapes, _, state_shapes = network.infer_shape(data=(1, 3, 224, 224))
    random = np.random.default_rng(1)

    def make(names: list[str], shapes: list[tuple[int, ...]]) -> dict[str, Any]:
        arrays = {}
        for key, shape in zip(names, shapes, strict=True):
            if key.endswith("weight"):
                arrays[key] = mx.nd.array(random.standard_normal(shape) * np.sqrt(1.3 / np.prod(shape[1:])))
            elif key != "data":
                arrays[key] = mx.nd.full(shape, 1 if key.endswith(("gamma", "var")) else 0.01)
        return arrays

    arguments = make(network.list_arguments(), argument_shapes)
    mx.model.save_checkpoint(prefix, 0, network, arguments, make(network.list_auxiliary_states(), state_shapes))


if __name__ == "__main__":
    main(*sys.argv[1:])
