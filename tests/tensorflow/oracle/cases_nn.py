"""Convolutions, pools, normalisation and recurrent cells."""

import numpy as np
import tensorflow as tf
from draw import top_level
from tf_keras.src.layers.rnn import gru, lstm

ops = tf.raw_ops


def _picture(d, channels=4):
    return d.real(d.size(1, 2), d.size(5, 7), d.size(5, 6), channels, fixed=[3])


def _padding(d):
    return d.choice("SAME", "VALID")


def activations(d):
    x = d.real(3, 4) * 4
    names = ("Elu", "LeakyRelu", "Relu", "Relu6", "Selu", "Softplus", "Softsign")
    return [
        [getattr(ops, name)(features=x) for name in names],
        tf.nn.leaky_relu(x, 1.5),
        tf.nn.relu(d.ints(-3, 3, 4)),
        tf.nn.gelu(x),
        tf.nn.gelu(x, approximate=True),
        tf.nn.softmax(x, d.choice(0, -1)),
        tf.nn.log_softmax(x),
        tf.nn.l2_normalize(x, 1),
        ops.SoftmaxCrossEntropyWithLogits(features=x, labels=tf.nn.softmax(d.real(3, 4))),
        ops.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=d.ints(0, 4, 3)),
    ]


def convolutions(d):
    x, stride = _picture(d), d.size(1, 2)
    volume = d.real(1, 4, 3, 4, 2, fixed=[4])
    return [
        tf.nn.conv2d(x, d.normal(3, 2, 4, 3), [2, d.size(1, 3)], "SAME"),
        tf.nn.conv2d(x, d.normal(2, 3, 4, 2), 1, _padding(d), dilations=[2, 1]),
        tf.nn.conv2d(x, d.normal(3, 3, 2, 2), 2, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        tf.nn.conv2d(x, d.real(1, 2, 4, 1), 1, "VALID"),
        tf.nn.conv1d(x[0], d.normal(3, 4, 2), 2, _padding(d)),
        tf.nn.conv3d(volume, d.normal(2, 3, 2, 2, 2), [1, 2, 1, 2, 1], _padding(d)),
        ops.Conv(input=x, filter=d.normal(2, 2, 4, 1), strides=[1, 2, 2, 1], padding="SAME"),
        tf.nn.depthwise_conv2d(x[..., :2], d.normal(3, 3, 2, d.size(1, 2)), [1, stride, stride, 1], _padding(d)),
    ]


def fused_convolutions(d):
    """One picture only: for those after the first, TensorFlow's fused ops disagree with the ops that they replace."""
    given = {
        "input": _picture(d, 2)[:1],
        "filter": d.normal(3, 2, 2, 1),
        "strides": [1, 2, 1, 1],
        "padding": _padding(d),
    }
    given.update(paddings=[[0, 0], [1, 2], [1, 0], [0, 0]], mode=d.choice("REFLECT", "SYMMETRIC"))
    return [
        ops.FusedPadConv2D(**given),
        ops.FusedResizeAndPadConv2D(**given, size=[8, 4], resize_align_corners=d.flag()),
    ]


def dilated_convolutions(d):
    x = _picture(d, 2)
    return [
        tf.nn.atrous_conv2d(x, d.normal(3, 3, 2, 2), 2, _padding(d)),
        tf.nn.convolution(x[0], d.normal(2, 2, 3), padding="SAME", dilations=[3]),
        tf.nn.depthwise_conv2d(x, d.normal(3, 2, 2, 1), [1, 1, 1, 1], "SAME", dilations=[2, 4]),
        tf.nn.pool(x, [2, 2], "MAX", padding="VALID", dilations=[2, 3]),
    ]


def transposed_convolutions(d):
    outputs = []
    for padding in ("SAME", "VALID", [[0, 0], [2, 1], [0, 1], [0, 0]]):
        x, weights, strides = _picture(d, 2), d.normal(d.size(1, 4), 3, 2, 3), [1, d.size(1, 3), 2, 1]
        outputs.append(
            tf.nn.conv2d_transpose(tf.nn.conv2d(x, weights, strides, padding), weights, tf.shape(x), strides, padding)
        )
    x, volume = d.real(1, 3, 2, 4, fixed=[3]), d.real(1, 2, 1, 2, 1, fixed=[4])
    doubled = [tf.shape(x)[0], tf.shape(x)[1] * 2, tf.shape(x)[2] * 2, 2]
    return [
        outputs,
        tf.nn.conv2d_transpose(x, d.normal(3, 4, 2, 4), doubled, 2, "SAME"),
        tf.nn.depthwise_conv2d_backprop_input(doubled, d.normal(3, 3, 2, 2), x, [1, 2, 2, 1], "SAME"),
        tf.nn.conv3d_transpose(volume, d.normal(2, 3, 2, 2, 1), [1, 4, 2, 3, 2], 2, "SAME"),
    ]


def pools(d):
    x, volume = _picture(d, 2), d.real(1, 3, 4, 3, 2)
    window = {"ksize": [1, 3, 2, 1], "strides": [1, 2, d.size(1, 3), 1], "padding": _padding(d)}
    sliding = {"strides": [1, 2, 3, 1], "rates": [1, d.size(1, 2), 1, 1], "padding": _padding(d)}
    return [
        ops.MaxPool(input=x, **window),
        ops.MaxPoolV2(input=x, **window),
        ops.AvgPool(value=x, **window),
        tf.nn.max_pool2d(x, 3, 2, [[0, 0], [1, 1], [0, 2], [0, 0]]),
        ops.MaxPoolWithArgmax(input=x, **window, include_batch_in_index=d.flag()),
        tf.nn.max_pool3d(volume, 2, 2, _padding(d)),
        tf.nn.avg_pool3d(volume, 3, 2, "SAME"),
        ops.Dilation2D(input=x, filter=d.normal(3, 2, 2), **sliding),
        ops.ExtractImagePatches(images=x, ksizes=[1, 3, 2, 1], **sliding),
        tf.extract_volume_patches(volume, [1, 2, 1, 2, 1], [1, 2, 3, 2, 1], _padding(d)),
    ]


def _statistics(d, channels):
    return {
        "scale": d.normal(channels),
        "offset": d.normal(channels),
        "mean": d.normal(channels),
        "variance": np.exp(d.normal(channels)),
    }


def normalization(d):
    x = d.real(2, 2, 1, 5, fixed=[3])
    statistics = _statistics(d, 5)
    return [
        ops.BiasAdd(value=x, bias=d.normal(5)),
        ops.BiasAddV1(value=x[0], bias=d.real(5)),
        ops.FusedBatchNorm(x=x, **statistics, is_training=False)[0],
        ops.FusedBatchNormV2(x=x, **statistics, epsilon=0.01)[:3],
        ops.FusedBatchNormV3(x=x, **statistics, exponential_avg_factor=0.25)[:3],
        tf.nn.local_response_normalization(x, d.size(1, 3), 2.0, 0.3, 0.75),
    ]


@top_level
def channels_first(d):
    x = d.real(2, 4, 4, 6, fixed=[1])
    weights, bias, statistics = d.normal(3, 2, 4, 4), d.normal(4), _statistics(d, 4)

    def per_axis(form, height, width, other=1):
        return [other, other, height, width] if form == "NCHW" else [other, height, width, other]

    def sizes(form):
        return tf.stack([2, 4, 8, 6] if form == "NCHW" else [2, 8, 6, 4])

    layers = [
        lambda x, form: tf.nn.conv2d(x, weights, per_axis(form, 2, 3), per_axis(form, [1, 0], [2, 1], [0, 0]), form),
        lambda x, form: tf.nn.conv2d_transpose(x, weights, sizes(form), per_axis(form, 2, 1), "SAME", form),
        lambda x, form: tf.nn.depthwise_conv2d(x, weights[..., :1], per_axis(form, 2, 2), "SAME", form),
        lambda x, form: tf.nn.max_pool2d(x, per_axis(form, 3, 2), per_axis(form, 1, 2), "VALID", form),
        lambda x, form: tf.nn.avg_pool2d(x, per_axis(form, 3, 2), per_axis(form, 2, 3), "SAME", form),
        lambda x, form: tf.nn.bias_add(x, bias, form),
        lambda x, form: tf.nn.depth_to_space(x, 2, form),
        lambda x, form: tf.nn.space_to_depth(x, 2, form),
        lambda x, form: ops.FusedBatchNormV3(x=x, **statistics, data_format=form, is_training=False)[0],
        lambda x, form: ops.FusedBatchNormV3(x=x, **statistics, data_format=form)[0],
    ]
    last = tf.transpose(x, [0, 2, 3, 1])
    return [d.answered_by(layer(x, "NCHW"), tf.transpose(layer(last, "NHWC"), [0, 3, 1, 2])) for layer in layers]


def block_cells(d):
    x, c, h = d.real(4, 2, 3), d.real(2, 2), d.real(2, 2)
    cell = {"cs_prev": c, "h_prev": h, "w": d.normal(5, 8), "b": d.normal(8), "use_peephole": d.flag()}
    cell.update({name: d.normal(2) for name in ("wci", "wcf", "wco")})
    gates = {"w_ru": d.normal(5, 4), "w_c": d.normal(5, 2), "b_ru": d.normal(4), "b_c": d.normal(2)}
    shortened = ops.BlockLSTM(seq_len_max=d.feed(3, "int64"), x=x, **cell, cell_clip=-1, forget_bias=0.5)
    return [
        ops.LSTMBlockCell(x=x[0], **cell, cell_clip=0.7),
        ops.BlockLSTM(seq_len_max=4, x=x, **cell, cell_clip=0.7),
        [shortened.cs, shortened.h],
        ops.BlockLSTMV2(seq_len_max=4, x=x, **cell).h,
        ops.GRUBlockCell(x=x[0], h_prev=h, **gates),
    ]


@top_level
def cudnn_cells(d):
    """Keras has each layer in two forms, which take the same weights."""
    outputs = []
    for lengths in (None, d.feed([4, 2], "int32")):
        common = {"inputs": d.real(2, 4, 3, fixed=[2]), "init_h": d.real(2, 2, fixed=[1]), "mask": None}
        common.update(time_major=False, go_backwards=False, sequence_lengths=lengths, return_sequences=True)
        for gates, on_gpu, on_cpu in ((4, lstm.gpu_lstm, lstm.standard_lstm), (3, gru.gpu_gru, gru.standard_gru)):
            shapes = {
                "kernel": (3, 2 * gates),
                "recurrent_kernel": (2, 2 * gates),
                "bias": (8,) if gates == 4 else (2, 6),
            }
            layer = {name: tf.constant(d.normal(*shape)) for name, shape in shapes.items()}
            layer.update(common, **({"init_c": d.real(2, 2, fixed=[1])} if gates == 4 else {}))
            tested = on_gpu(**layer)
            layer["mask"] = None if lengths is None else tf.sequence_mask(lengths, 4)
            answers = on_cpu(**{**layer, "sequence_lengths": None}, zero_output_for_mask=True)
            outputs += map(d.answered_by, tested[1:-1], answers[1:-1])
    return outputs


@top_level
def stacked_cudnn_layers(d):
    """Two layers in both directions, from the matrices and biases of each."""
    x, h = d.real(3, 2, 4, fixed=[2]), d.real(4, 2, 2, fixed=[0, 2])
    matrices = [d.normal(2, width) for width in (4, 2) * 4]
    biases = [d.normal(2) for _ in matrices]
    kind = {"rnn_mode": d.choice("rnn_tanh", "rnn_relu"), "direction": "bidirectional"}
    activation = tf.tanh if kind["rnn_mode"] == "rnn_tanh" else tf.nn.relu
    sizes = {"num_layers": 2, "num_units": 2, "input_size": 4}
    params = ops.CudnnRNNCanonicalToParams(**sizes, weights=matrices, biases=biases, **kind)

    def direction(index, steps):
        def step(state, row):
            sums = tf.matmul(row, matrices[2 * index].T) + tf.matmul(state, matrices[2 * index + 1].T)
            return activation(sums + biases[2 * index] + biases[2 * index + 1])

        return tf.scan(step, steps, h[index], reverse=index % 2 == 1)

    answer = x
    for layer in (0, 2):
        answer = tf.concat([direction(layer, answer), direction(layer + 1, answer)], 2)
    layers = [op(input=x, input_h=h, input_c=0.0, params=params, **kind)[0] for op in (ops.CudnnRNN, ops.CudnnRNNV2)]
    return [d.answered_by(tested, answer) for tested in layers]
