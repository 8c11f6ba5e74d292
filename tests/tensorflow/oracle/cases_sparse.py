"""Segments, and sparse and ragged tensors."""

import numpy as np
import tensorflow as tf
from draw import top_level

ops = tf.raw_ops


def _sparse(d, *shape):
    indices = np.argwhere(d.random.rand(*shape) < 0.4)
    return tf.SparseTensor(d.feed(indices, fixed=[1]), d.real(len(indices)), d.feed(shape, "int64", fixed=[0]))


def _ragged(d, lengths, *inner):
    return tf.RaggedTensor.from_row_lengths(d.real(sum(lengths), *inner), d.feed(lengths, "int64"), validate=False)


@top_level
def segments(d):
    x, ids = d.real(6, 2), d.feed([0, 0, 2, 2, 2, 4], d.choice("int32", "int64"))
    rows = {"data": x, "indices": d.ints(0, 6, 6), "segment_ids": ids}
    outputs = [tf.math.segment_mean(x, ids), tf.math.segment_sum(x[:0], ids[:0])]
    for kind in ("Sum", "Prod", "Min", "Max"):
        outputs += [
            getattr(ops, "Segment" + kind)(data=x, segment_ids=ids),
            d.answered_by(
                getattr(ops, "Segment" + kind + "V2")(data=x, segment_ids=ids, num_segments=6),
                getattr(ops, "UnsortedSegment" + kind)(data=x, segment_ids=ids, num_segments=6),
            ),
            getattr(ops, "UnsortedSegment" + kind)(
                data=d.real(2, 3, 2), segment_ids=d.ints(-1, 3, 2, 3), num_segments=4
            ),
        ]
    for kind in ("Sum", "Mean", "SqrtN"):
        outputs += [
            getattr(ops, "SparseSegment" + kind)(**rows),
            getattr(ops, "SparseSegment" + kind + "WithNumSegments")(**rows, num_segments=7),
        ]
    return outputs


def counts(d):
    values, none = d.ints(0, 6, 6), np.zeros(0, "float32")
    indices = d.feed([[0, 0], [0, 1], [0, 3], [2, 0], [2, 1], [2, 2]], "int64")
    return [
        ops.Bincount(arr=values, size=4, weights=d.real(6)),
        ops.DenseBincount(input=values, size=7, weights=none),
        ops.DenseBincount(input=d.ints(0, 6, 2, 5), size=4, weights=none, binary_output=d.flag()),
        ops.SparseBincount(indices=indices, values=values, dense_shape=[4, 4], size=5, weights=d.real(6)),
        ops.RaggedBincount(splits=[0, 2, 2, 6], values=values, size=6, weights=none, binary_output=d.flag()),
        tf.histogram_fixed_width(d.real(3, 4), [-1.0, 1.0], 5),
    ]


def sparse_tensors(d):
    x, cube = _sparse(d, 5, 3), _sparse(d, 2, 3, 4)
    parts = {"sp_indices": x.indices, "sp_values": x.values, "sp_shape": x.dense_shape}
    return [
        tf.sparse.to_dense(cube, -1.0),
        ops.SparseToDense(sparse_indices=d.feed([1, 3], "int32"), output_shape=[5], sparse_values=1, default_value=0),
        tf.sparse.reshape(cube, [-1, 6]),
        ops.SparseFillEmptyRows(indices=x.indices, values=x.values, dense_shape=x.dense_shape, default_value=9.0),
        tf.sparse.transpose(cube, [2, 0, 1]),
        tf.sparse.concat(1, [x, _sparse(d, 5, 2), x]),
        tf.sparse.slice(cube, [0, 1, 1], [2, 5, 2]),
        tf.sparse.reduce_sum(cube, d.choice([0], [-1, 1]), keepdims=d.flag()),
        tf.sparse.sparse_dense_matmul(x, d.real(3, 2)),
        tf.sparse.sparse_dense_matmul(x, d.real(2, 5), adjoint_a=True, adjoint_b=True),
        tf.sparse.split(cube, 3, 2),
        tf.sparse.add(x, _sparse(d, 5, 3), 0.5),
        tf.sparse.add(x, d.real(5, 3)),
        [getattr(ops, "SparseDenseCwise" + kind)(**parts, dense=d.real(5, 1)) for kind in ("Add", "Mul", "Div")],
    ]


def embeddings(d):
    pattern, table = _sparse(d, 4, 3), tf.constant(d.normal(5, 2))
    ids = pattern.with_values(tf.cast(pattern.values * 2 + 1, "int64") % 5 - 1)
    return [
        tf.nn.safe_embedding_lookup_sparse(table, ids, combiner=d.choice("mean", "sum", "sqrtn")),
        tf.nn.safe_embedding_lookup_sparse(table, ids, pattern, default_id=1),
    ]


def crosses(d):
    words = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], d.feed(["a", "bc", "d"]), [3, 2])
    features = [words, d.ints(-9, 9, 3, 2, dtype="int64"), d.feed([["x"], ["y"], [""]])]
    return [
        tf.sparse.cross(features),
        tf.sparse.cross(features, separator="/"),
        tf.sparse.cross_hashed(features, d.choice(0, 1000)),
    ]


def ragged_tensors(d):
    x = _ragged(d, [2, 0, 3, 1], 2)
    nested = tf.RaggedTensor.from_row_splits(x, d.feed([0, 3, 3, 4], "int64"), validate=False)
    by_rows = tf.RaggedTensor.from_value_rowids(d.real(4), d.feed([0, 0, 2, 3], "int64"), 5, validate=False)
    return [
        x.to_tensor(),
        x.to_tensor([1.0, 2.0], shape=[None, 2, None]),
        nested.to_tensor(7.0, shape=[2, 4, 2, 2]),
        by_rows.to_tensor(shape=[None, 3]),
        nested.to_sparse(),
        tf.gather(nested, d.ints(0, 3, 2, 2)),
        tf.ragged.range(d.ints(0, 5, 3), 4, d.feed([1, 2, -1], "int32")),
        tf.ragged.range(0.5, d.between(0, 3, 2)),
        ops.RaggedFillEmptyRows(value_rowids=by_rows.value_rowids(), values=by_rows.values, nrows=5, default_value=1.0),
        tf.reduce_mean(x, 1)[::2],
        x[:, :2],
    ]
