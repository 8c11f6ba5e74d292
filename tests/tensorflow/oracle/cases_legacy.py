"""What only TensorFlow 1.14 can build: retired ops, and the layers of tf.contrib."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import test_util
from tensorflow.python.ops import gen_nn_ops


def retired_ops(d):
    test_util.set_producer_version(tf.get_default_graph(), 6)
    x = d.real(1, 2, 2, 3)
    statistics = d.normal(3), np.exp(d.normal(3)), d.normal(3), d.normal(3)
    return [
        gen_nn_ops._batch_norm_with_global_normalization(x, *statistics, 0.01, d.flag()),
        gen_nn_ops.top_k(x, 2),
        tf.reduce_sum(x, [1, -3]),
        tf.accumulate_n([x, x]),
    ]


def block_layers(d):
    tf.set_random_seed(d.size())
    x, lengths = d.real(4, 2, 3, fixed=[2]), d.feed([4, 2], "int32")
    rnn = tf.contrib.rnn
    return [
        rnn.LSTMBlockFusedCell(2, use_peephole=d.flag(), name="fused")(x, dtype=tf.float32, sequence_length=lengths),
        tf.nn.dynamic_rnn(rnn.LSTMBlockCell(2), x, lengths, dtype=tf.float32, time_major=True, scope="lstm"),
        tf.nn.dynamic_rnn(rnn.GRUBlockCellV2(2), x, lengths, dtype=tf.float32, time_major=True, scope="gru"),
    ]


def taggers(d):
    scores, lengths = d.real(2, 5, 3, fixed=[2]), d.feed([5, 3], "int32")
    return [
        tf.contrib.crf.crf_decode(scores, tf.constant(d.normal(3, 3)), lengths),
        tf.nn.ctc_beam_search_decoder(tf.transpose(scores, [1, 0, 2]), lengths, 4),
    ]


def slim_layers(d):
    tf.set_random_seed(d.size())
    x, layers = d.real(1, 6, 7, 2, fixed=[3]), tf.contrib.layers
    return [
        layers.conv2d(x, 2, 3, rate=2, normalizer_fn=layers.batch_norm, normalizer_params={"is_training": False}),
        layers.separable_conv2d(x, 2, 3, 2, stride=2),
        layers.conv2d_transpose(x[:, :2, :3], 1, 3, 2),
        layers.layer_norm(x[0]),
        layers.instance_norm(x[:, :3]),
        tf.image.resize_image_with_crop_or_pad(x, 3, 9),
        tf.image.per_image_standardization(x[0, :2]),
    ]


def any_picture(d):
    pixels = d.random.randint(0, 256, (3, 2, 3)).astype("uint8")
    with tf.Graph().as_default(), tf.Session() as session:
        files = session.run([tf.image.encode_jpeg(pixels), tf.image.encode_png(pixels)])
    return tf.map_fn(lambda file: tf.image.decode_image(file, 3), d.feed(files), tf.uint8)


def feature_columns(d):
    tf.set_random_seed(d.size())
    column = tf.feature_column
    features = {"age": d.between(0, 90, 3), "city": d.feed([["a", ""], ["", ""], ["b", "c"]]), "kind": d.ints(0, 3, 3)}
    ages = column.bucketized_column(column.numeric_column("age"), [18, 40, 65])
    kinds = column.categorical_column_with_identity("kind", 3)
    crossed = column.crossed_column([ages, "city"], 7)
    cities = column.embedding_column(column.categorical_column_with_hash_bucket("city", 5), 2)
    return column.input_layer(
        features, [ages, cities, column.indicator_column(kinds), column.indicator_column(crossed)]
    )
