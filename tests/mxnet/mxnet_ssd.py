"""The VGG-16 SSD for 512 px pictures and 20 classes, laid out as in MXNet's SSD example, with seeded random weights.

    python mxnet_ssd.py PREFIX

writes PREFIX-symbol.json and PREFIX-0000.params. It takes RGB less the mean, and finds a few boxes in any picture.
"""

import sys

import mxnet as mx
import numpy as np

S = mx.sym
CLASSES = 21  # With the background.
SIZES = [(0.07, 0.1025), (0.15, 0.2121), (0.3, 0.3674), (0.45, 0.5196), (0.6, 0.6708), (0.75, 0.8216), (0.9, 0.9721)]
FEW_RATIOS, MANY_RATIOS = (1, 2, 0.5), (1, 2, 0.5, 3, 1 / 3)
RATIOS = [FEW_RATIOS, *[MANY_RATIOS] * 4, FEW_RATIOS, FEW_RATIOS]


def convolve(x, name, filters, size=3, **settings):
    settings.setdefault("pad", (size // 2,) * 2)
    return S.Convolution(x, kernel=(size, size), num_filter=filters, name=name, **settings)


def feature_maps():
    def layer(x, name, filters, size=3, **settings):
        x = convolve(x, name, filters, size, **settings)
        return S.Activation(x, act_type="relu", name=name.replace("conv", "relu").replace("fc", "relu"))

    x = S.var("data")
    maps = []
    for group, (depth, filters) in enumerate([(2, 64), (2, 128), (3, 256), (3, 512), (3, 512)], 1):
        for position in range(1, depth + 1):
            x = layer(x, f"conv{group}_{position}", filters)
        if group == 4:
            scale = S.var("relu4_3_scale", shape=(1, filters, 1, 1))
            maps.append(S.broadcast_mul(scale, S.L2Normalization(x, mode="channel", name="relu4_3_norm")))
        window = {"kernel": (3, 3), "pad": (1, 1)} if group == 5 else {"kernel": (2, 2), "stride": (2, 2)}
        convention = "full" if group == 3 else "valid"
        x = S.Pooling(x, pool_type="max", pooling_convention=convention, name=f"pool{group}", **window)
    maps.append(layer(layer(x, "fc6", 1024, pad=(6, 6), dilate=(6, 6)), "fc7", 1024, 1))
    for level, (filters, stride) in enumerate([(512, 2), (256, 2), (256, 2), (256, 2), (256, 1)], 2):
        x = layer(maps[-1], f"multi_feat_{level}_conv_1x1", filters // 2, 1)
        maps.append(layer(x, f"multi_feat_{level}_conv_3x3", filters, stride=(stride, stride)))
    return maps


def symbol():
    moves, scores, anchors = [], [], []
    for level, (x, sizes, ratios) in enumerate(zip(feature_maps(), SIZES, RATIOS, strict=True)):
        count = len(sizes) + len(ratios) - 1
        for kind, each, parts in (("loc", 4, moves), ("cls", CLASSES, scores)):
            parts.append(S.Flatten(S.transpose(convolve(x, f"level{level}_{kind}_pred", count * each), (0, 2, 3, 1))))
        step = 2**level / 64
        anchors.append(S.Flatten(S.contrib.MultiBoxPrior(x, sizes=sizes, ratios=ratios, steps=(step, step))))
    scores = S.transpose(S.Reshape(S.Concat(*scores), shape=(0, -1, CLASSES)), (0, 2, 1), name="multibox_cls_pred")
    return S.contrib.MultiBoxDetection(
        S.SoftmaxActivation(scores, mode="channel", name="cls_prob"),
        S.Concat(*moves, name="multibox_loc_pred"),
        S.Reshape(S.Concat(*anchors), shape=(0, -1, 4), name="multibox_anchors"),
        nms_threshold=0.45,
        nms_topk=400,
        name="detection",
    )


def weights(network, random):
    shapes = dict(zip(network.list_arguments(), network.infer_shape(data=(1, 3, 512, 512))[0], strict=True))
    del shapes["data"]
    arrays = {}
    for name, shape in shapes.items():
        array = random.standard_normal(shape, dtype="float32")
        if name.endswith("_weight"):
            array *= np.sqrt(2 / np.prod(shape[1:])) / (60 if name == "conv1_1_weight" else 1)
            if "_pred" in name:
                array -= array.mean((2, 3), keepdims=True)  # So that a head answers to edges, and not everywhere.
        elif name.endswith("_scale"):
            array[:] = np.sqrt(array.size) / 2
        else:
            array *= 0.01
        if name.endswith("cls_pred_bias"):
            array[::CLASSES] = 5
        arrays[name] = array
    return arrays


if __name__ == "__main__":
    ssd = symbol()
    stored = {name: mx.nd.array(array) for name, array in weights(ssd, np.random.default_rng(1)).items()}
    mx.model.save_checkpoint(sys.argv[1], 0, ssd, stored, {})
