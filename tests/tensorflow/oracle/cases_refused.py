"""Inputs that TensorFlow refuses. Each output must fail, at the same node."""

import numpy as np
import tensorflow as tf

ops = tf.raw_ops


def _number(d, value):
    return d.feed(value, "int32", fixed=range(np.ndim(value)))


def indices(d):
    x = d.real(3, 4)
    return [
        tf.gather(x, _number(d, [-1])),
        tf.gather(x, _number(d, [[4], [0], [0]]), batch_dims=1),
        tf.gather_nd(x, _number(d, [[0, -1]])),
        tf.tensor_scatter_nd_update(x, _number(d, [[3]]), x[:1]),
        x[_number(d, 3)],
        x[:, -5],
        tf.dynamic_partition(x, _number(d, [0, 2, 0]), 2)[0],
        tf.reverse_sequence(x, _number(d, [1, 5, 1]), 1),
        tf.math.unsorted_segment_sum(x, _number(d, [0, 1, 2]), 2),
        tf.math.segment_sum(x, _number(d, [1, 0, 1])),
        tf.sparse.segment_mean(x, _number(d, [3]), [0]),
        ops.SparseToDense(sparse_indices=_number(d, [4]), output_shape=[4], sparse_values=1, default_value=0),
        ops.Bincount(arr=_number(d, [-1]), size=2, weights=[1.0]),
        ops.Bincount(arr=_number(d, [0, 1]), size=2, weights=d.real(1)),
    ]


def sizes(d):
    x, picture = d.real(3, 4), d.real(1, 2, 2, 3)
    return [
        tf.reshape(x, [5, -1]),
        tf.slice(x, [1, 1], [3, 1]),
        tf.slice(x, _number(d, [-1, 0]), [1, 1]),
        tf.split(x, 2)[0],
        tf.split(x, [1, 1])[0],
        tf.unstack(x, 2)[0],
        tf.squeeze(x, 0),
        tf.broadcast_to(x, _number(d, [1, 4])),
        tf.fill(_number(d, [-2]), 1.0),
        tf.pad(x, _number(d, [[0, -1], [0, 0]])),
        tf.pad(x, [[3, 0], [0, 0]], "REFLECT"),
        tf.tile(x, _number(d, [1, -1])),
        tf.math.top_k(x, 5)[0],
        tf.matmul(x, x),
        tf.nn.conv2d(picture, d.normal(1, 1, 2, 2), 1, "SAME"),
        tf.nn.conv2d_transpose(picture, d.normal(1, 1, 2, 3), [1, 9, 9, 2], 2),
        ops.ResizeBilinear(images=picture, size=_number(d, [-1, 2])),
        tf.range(1, 5, _number(d, 0)),
        _number(d, 1) // _number(d, 0),
    ]


def contents(d):
    example = tf.train.Example(features={"feature": {"a": tf.train.Feature(int64_list={"value": [1, 2]})}})
    message, junk = d.feed([example.SerializeToString()]), d.feed(b"\x0a\x7fjunk")

    def parsed(messages, key, shape, dtype):
        return tf.io.parse_example(messages, {key: tf.io.FixedLenFeature(shape, dtype)})[key]

    return [
        parsed(message, "b", [], tf.int64),
        parsed(message, "a", [3], tf.int64),
        parsed(message, "a", [2], tf.float32),
        parsed(junk[None], "a", [2], tf.int64),
        tf.io.decode_jpeg(junk),
        tf.io.decode_png(d.feed(b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIH")),
        tf.audio.decode_wav(d.feed(b"RIFF\xff\x01\x01\x01WAVEfmt \x10"))[0],
        tf.io.decode_base64(junk),
        tf.io.decode_raw(d.feed([b"ab", b"c"]), tf.uint8),
        tf.io.decode_raw(d.feed(b"abc"), tf.int16),
        tf.io.decode_csv(d.feed("1,2"), [0])[0],
        tf.io.decode_csv(d.feed(",2"), [tf.constant([], tf.int32), 0])[0],
        tf.strings.to_number(junk),
        tf.strings.to_number(d.feed("1.5"), tf.int32),
        tf.strings.to_number(d.feed("3000000000"), tf.int32),
        tf.strings.substr(junk, 9, 1),
        tf.strings.unicode_decode(d.feed(b"\xff"), "UTF-8", "strict"),
        tf.nn.ctc_greedy_decoder(d.real(2, 1, 3), _number(d, [3]))[0][0].values,
    ]
