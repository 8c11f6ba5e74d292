"""The layers of neural networks, one at a time."""

from operator import methodcaller

import mxnet as mx
from mxnet_draw import Cases

S = mx.sym
CASES = Cases()


def window(d, rank, dilates=True):
    kernel = d.sizes(rank, 1, 3)
    settings = {"kernel": kernel, "stride": d.sizes(rank, 1, 2), "pad": tuple(d.size(0, size // 2) for size in kernel)}
    return settings | ({"dilate": d.sizes(rank, 1, 2)} if dilates else {})


@CASES.add
def convolutions(d):
    outputs = []
    for rank in (1, 2, 2, 3):
        x = d.input(2, 4, *d.sizes(rank, 5, 6))
        groups = d.choice(1, 2, 4)
        filters = {"num_filter": groups * d.size(1, 2), "num_group": groups}
        outputs.append(S.Convolution(x, no_bias=d.flag(), **filters, **window(d, rank)))
        if rank < 3:
            # MXNet's plain kernel misplaces the taps when a window has both strides and dilations.
            settings = window(d, rank) | {d.choice("stride", "dilate"): (1,) * rank}
            extra = tuple(d.size(0, stride - 1) for stride in settings["stride"])
            outputs.append(S.Deconvolution(x, no_bias=d.flag(), adj=extra, **filters, **settings))
    x = d.input(1, 3, 5, 5)
    return [
        *outputs,
        S.Convolution_v1(x, num_filter=2, **window(d, 2, dilates=False)),
        S.Deconvolution(x, kernel=(4, 4), stride=(2, 2), num_filter=2, target_shape=d.sizes(2, 9, 12)),
    ]


@CASES.add
def deformable_convolutions(d):
    groups, stride = d.size(1, 2), d.size(1, 2)
    settings = {"kernel": (3, 3), "stride": (stride, stride), "pad": (2, 1), "dilate": (2, 1), "num_filter": 4}
    settings |= {"num_group": d.size(1, 2), "num_deformable_group": groups, "no_bias": d.flag()}
    cells = (6 // stride, 4 // stride)
    x, offsets, mask = d.input(1, 4, 6, 4), d.input(1, 18 * groups, *cells), d.between(0, 1, 1, 9 * groups, *cells)
    return [
        S.contrib.DeformableConvolution(x, offsets, **settings),
        S.contrib.ModulatedDeformableConvolution(x, offsets, mask, **settings),
    ]


@CASES.add
def pooling(d):
    outputs = []
    for rank in (1, 2, 3):
        x = d.input(2, 3, *d.sizes(rank, 4, 7))
        for kind in ("max", "avg", "sum", "lp"):
            settings = {"pool_type": kind} | ({"p_value": d.size(1, 3)} if kind == "lp" else {})
            outputs.append(S.Pooling(x, global_pool=True, kernel=(2,) * rank, **settings))
            for convention in ("valid", "full"):
                shape = {"kernel": d.sizes(rank, 3, 4), "stride": d.sizes(rank, 1, 2), "pad": d.sizes(rank, 0, 1)}
                outputs.append(
                    S.Pooling(x, pooling_convention=convention, count_include_pad=d.flag(), **shape, **settings)
                )
    x = d.input(1, 2, 7, 6)
    for kind in ("max", "avg", "sum"):
        shape = {"kernel": (3, 3), "stride": (2, 2), "pad": d.sizes(2, 0, 1)}
        outputs.append(S.Pooling_v1(x, pool_type=kind, pooling_convention=d.choice("valid", "full"), **shape))
    return [
        *outputs,
        S.Pooling(x, kernel=(2, 2), pool_type=d.choice("max", "avg"), layout="NHWC"),
        S.Pooling(x, global_pool=True, pool_type="avg", layout="NHWC"),
        S.Pooling(
            d.input(2, 2, 9), kernel=(d.size(),), stride=(d.size(1, 3),), pad=(0, 0, 0), pooling_convention="same"
        ),
        *(S.contrib.AdaptiveAvgPooling2D(x, output_size=size) for size in (1, d.size(), d.sizes(2, 1, 9))),
    ]


@CASES.add
def normalization(d):
    x = d.input(2, 6, 3, 4)
    return [
        *(S.BatchNorm(x, fix_gamma=fixed, eps=d.real(0.001, 0.1), axis=d.axis(4)) for fixed in (False, True)),
        S.BatchNorm(d.input(3, 5)),
        S.contrib.BatchNormWithReLU(x, fix_gamma=False),
        S.BatchNorm_v1(x, fix_gamma=d.flag()),
        S.contrib.SyncBatchNorm(x, fix_gamma=d.flag(), key="shared"),
        S.InstanceNorm(x, eps=d.real(0.001, 0.1)),
        S.LayerNorm(x, axis=d.axis(4), eps=d.real(0.001, 0.1)),
        S.GroupNorm(x, num_groups=d.choice(1, 2, 3)),
        *(S.L2Normalization(x, mode=mode, eps=d.real()) for mode in ("instance", "channel", "spatial")),
        S.L2Normalization(d.input(3, 5)),
        S.LRN(x, alpha=d.real(), beta=d.real(), knorm=d.real(), nsize=d.choice(3, 5)),
    ]


@CASES.add
def activations(d):
    x = d.input(2, 3, 4, 2)
    return [
        *(S.Activation(x, kind) for kind in ("relu", "sigmoid", "tanh", "softrelu", "softsign")),
        *(S.LeakyReLU(x, act_type=kind, slope=d.real()) for kind in ("leaky", "elu", "selu", "gelu", "prelu")),
        *(S.LeakyReLU(x, d.weight(*shape), act_type="prelu") for shape in ((1,), (1, 3))),
        S.LeakyReLU(d.input(3, 5), act_type="prelu"),
        *(op(x, axis=d.axis(4), temperature=d.choice(None, d.real())) for op in (S.softmax, S.log_softmax, S.softmin)),
        S.softmax(x, d.whole(0, 4, 2, 3, 2, dtype="int32"), axis=2, use_length=True),
        *(S.SoftmaxActivation(x, mode=mode) for mode in ("instance", "channel")),
        S.Dropout(x, p=d.real(0, 0.9)),
    ]


@CASES.add
def dense_and_losses(d):
    x, rows = d.input(2, 3, 4), d.input(3, 5)
    return [
        *(S.FullyConnected(x, num_hidden=d.size(), flatten=flatten, no_bias=d.flag()) for flatten in (False, True)),
        S.SoftmaxOutput(rows, use_ignore=True, normalization="valid"),
        *(S.SoftmaxOutput(x, **settings) for settings in ({}, {"multi_output": True}, {"preserve_shape": True})),
        *(op(rows) for op in (S.LinearRegressionOutput, S.LogisticRegressionOutput, S.MAERegressionOutput)),
        S.IdentityAttachKLSparseReg(rows, sparseness_target=0.2),
        S.SVMOutput(rows, margin=d.real()),
    ]


@CASES.add
def resizing(d):
    x, half = d.input(2, 3, *d.sizes(2, 4, 7)), d.input(2, 3, 2, 3)

    def scales():
        return {"scale_height": d.real(0.6, 2.5), "scale_width": d.real(0.6, 2.5)}

    resize = S.contrib.BilinearResize2D
    return [
        S.UpSampling(x, scale=d.size(2, 3), sample_type="nearest"),
        *(
            S.UpSampling(d.input(2, 3, 4, 6), half, scale=2, sample_type="nearest", multi_input_mode=mode)
            for mode in ("concat", "sum")
        ),
        *(
            S.UpSampling(x, d.weight(3, 1, size, size), scale=scale, sample_type="bilinear", num_filter=3, num_args=2)
            for scale, size in ((2, 4), (3, 5))
        ),
        *(resize(x, height=d.size(1, 9), width=d.size(1, 9), align_corners=corners) for corners in (False, True)),
        resize(x, **scales()),
        resize(x, mode="odd_scale", **scales()),
        resize(x, half, mode="like"),
        *(resize(x, mode=f"to_{parity}_{way}") for parity in ("even", "odd") for way in ("up", "down")),
    ]


@CASES.add
def sampling(d):
    x, pixels = d.input(2, 3, 5, 6), d.whole(0, 255, 2, 4, 5, 3, dtype="uint8")
    return [
        S.BilinearSampler(x, d.between(-1.2, 1.2, 2, 2, 4, 3)),
        S.GridGenerator(d.input(2, 6), transform_type="affine", target_shape=d.sizes(2)),
        S.GridGenerator(d.input(2, 2, 4, 5), transform_type="warp"),
        S.SpatialTransformer(x, d.input(2, 6), d.sizes(2), transform_type="affine", sampler_type="bilinear"),
        S.image.normalize(S.image.to_tensor(pixels), mean=(0.4, 0.5, d.real()), std=d.real()),
    ]


@CASES.add
def fused_recurrent(d):
    x = d.input(5, 2, 3)
    outputs = []
    for mode in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
        for both_ways in (False, True):
            layers, units = d.size(1, 3), d.size()
            first = [d.input(layers * (1 + both_ways), 2, units) for _ in range(1 + (mode == "lstm"))]
            settings = {"state_size": units, "num_layers": layers, "bidirectional": both_ways, "mode": mode}
            states = dict(zip(("state", "state_cell"), first, strict=False))
            outputs.append(S.RNN(x, **states, state_outputs=True, **settings))
    return outputs


@CASES.add
def sequences(d):
    x, lengths = d.input(4, 4, 2), d.whole(1, 4, 4)
    outputs = [S.SequenceReverse(x), S.SequenceReverse(x, lengths, use_sequence_length=True), S.SequenceMask(x)]
    for axis in (0, 1):
        outputs += [S.SequenceLast(x, axis=axis), S.SequenceLast(x, lengths, use_sequence_length=True, axis=axis)]
        outputs += [S.SequenceMask(x, lengths, use_sequence_length=True, value=d.real(), axis=axis)]
    return outputs


@CASES.add
def stored_weights(d):
    """Weights that are saved sparse, or in another float type than the symbol is bound with."""
    x = d.input(2, 4)
    outputs = []
    for form in ("row_sparse", "csr", "float16", "float64"):
        weight = d.weight(5, 4)
        kept = (d.random.random((5, 4)) < 0.7) & [[True], [False], [True], [True], [False]]
        d.weights[weight.name] = (d.weights[weight.name] * kept).astype("float16").astype("float32")
        d.storage[weight.name] = methodcaller("astype" if "float" in form else "tostype", form)
        outputs.append(S.FullyConnected(x, weight, num_hidden=5))
    return outputs
