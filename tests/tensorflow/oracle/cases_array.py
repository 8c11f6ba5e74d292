"""Shapes, slices, moves and indices."""

import numpy as np
import tensorflow as tf

ops = tf.raw_ops


def shapes(d):
    x = d.real(d.size(), 1, 6)
    shape = ops.Shape(input=x)
    return [
        ops.ShapeN(input=[x, x[0]], out_type=tf.int64),
        ops.Size(input=x),
        ops.Rank(input=x),
        tf.reshape(x, [shape[0] * 2, -1]),
        tf.reshape(x, d.feed([3, -1], "int32", fixed=[0])),
        tf.squeeze(x),
        tf.squeeze(x, -2),
        tf.expand_dims(x, d.choice(0, -1, 2)),
        tf.fill([shape[0], (shape[2] - 9) // 2 + 4, -shape[2] % 4], d.real()),
        tf.broadcast_to(x, [2, shape[0], 3, 6]),
        ops.BroadcastArgs(s0=shape, s1=[4, 1]),
        ops.Empty(shape=shape, dtype=tf.int32, init=True),
        tf.range(shape[2], -2, -3),
        tf.range(0.5, d.between(2, 4), 0.75),
        ops.LinSpace(start=d.real(), stop=2.0, num=d.choice(1, 5)),
        tf.sequence_mask(d.ints(0, 5, 3)),
    ]


def _subscript(d, sizes):
    def bound():
        return d.choice(None, None, d.size(-6, 6))

    def item(size):
        return d.choice(d.size(-size, size - 1), slice(bound(), bound(), d.choice(None, 1, 2, -1, -3)), slice(None))

    skipped = d.size(0, len(sizes))
    start = d.size(0, len(sizes) - skipped)
    items = [*map(item, sizes[:start]), Ellipsis, *map(item, sizes[start + skipped :])]
    for _ in range(d.size(0, 2)):
        items.insert(d.size(0, len(items)), None)
    return tuple(items[:-1] if items[-1] is Ellipsis and len(items) > 1 else items)


def strided_slices(d):
    sizes = (3, 4, 2)
    x, index = d.real(*sizes), d.ints(-2, 2)
    return [
        [x[_subscript(d, sizes)] for _ in range(12)],
        x[index, None, 1, index:],
        x[1:, index, index],
        x[:, : tf.shape(x)[1] - 1],
        ops.TensorStridedSliceUpdate(
            input=x, begin=[1, 3], end=[2, 0], strides=[1, -2], value=d.real(2, 2), shrink_axis_mask=1
        ),
    ]


def cuts(d):
    x = d.real(4, 6, 2)
    return [
        tf.slice(x, [1, 0, 1], [2, -1, 1]),
        tf.slice(x, d.feed([1, 2, 0], "int32", fixed=[0]), d.feed([-1, 3, 0], "int32", fixed=[0])),
        tf.split(x, 2, d.choice(0, 1, -1)),
        tf.split(x, [1, -1, 0, 2], 1),
        tf.split(x, d.feed([-1, 1], "int64", fixed=[0]), 0, num=2),
        tf.unstack(x, 2, -1),
        tf.unstack(tf.shape(x), 3),
    ]


def moves(d):
    x = d.real(3, 4, 2)
    margins = [[1, 0], [2, 3], [0, 1]]
    return [
        tf.concat([x, x[:, :1], x[:, :0]], -2),
        ops.Concat(concat_dim=0, values=[x, x]),
        tf.stack([x, -x], d.choice(0, 2, -1)),
        tf.transpose(x, [2, 0, 1]),
        ops.ConjugateTranspose(x=x, perm=[1, 0, 2]),
        tf.tile(x, [1, d.ints(0, 3), 2]),
        tf.reverse(x, [0, -1]),
        ops.Reverse(tensor=x, dims=[False, True, False]),
        tf.reverse_sequence(x, d.ints(0, 5, 3), 1),
        tf.reverse_sequence(x, d.ints(0, 4, 2, dtype="int64"), 0, 2),
        tf.roll(x, [d.ints(-7, 7), 1], [1, -1]),
        tf.pad(x, margins),
        tf.pad(x, d.feed(margins, "int32", fixed=[0, 1]), constant_values=2.0),
        tf.pad(x, margins, d.choice("REFLECT", "SYMMETRIC")),
        tf.pad(d.feed(["a", "b"]), [[1, 1]], constant_values="-"),
        tf.repeat(x[0], d.ints(0, 3, 4), 0),
    ]


def blocks(d):
    x = d.real(4, 2, 4, 4)
    return [
        tf.nn.space_to_depth(x, 2),
        tf.nn.depth_to_space(x, 2),
        tf.space_to_batch(x, [3, 2], [[1, 0], [0, 2]]),
        tf.space_to_batch(x, [2], [[0, 0]]),
        tf.batch_to_space(x, [2, 1], [[1, 0], [0, 2]]),
        ops.SpaceToBatch(input=x, paddings=[[1, 1], [0, 0]], block_size=2),
        ops.BatchToSpace(input=x, crops=[[0, 1], [2, 0]], block_size=2),
    ]


def gathers(d):
    x = d.real(2, 3, 4, 2)
    indices = d.ints(0, 2, 2, 3, 2, dtype=d.choice("int32", "int64"), fixed=[-1])
    return [
        ops.Gather(params=x, indices=indices[0]),
        ops.GatherV2(params=x, indices=1, axis=-2),
        ops.GatherV2(params=x, indices=indices[:, 0], axis=d.choice(1, 2, 3), batch_dims=1),
        ops.GatherV2(params=x, indices=indices, axis=d.choice(2, 3), batch_dims=d.choice(2, -1)),
        tf.gather(d.feed(["a", "bc"]), indices[0]),
        tf.gather_nd(x, indices),
        tf.gather_nd(x, indices, batch_dims=1),
        tf.boolean_mask(x, d.bools(2, 3)),
        tf.one_hot(d.ints(-1, 5, 2, 3), d.ints(3, 5), 2.0, -1.0, d.choice(0, 1, -1)),
    ]


def scatters(d):
    x, updates = d.real(4, 3, 2), d.real(3, 2)
    repeated, distinct = d.ints(0, 2, 3, 2, fixed=[1]), d.feed([[3, 0], [0, 2], [1, 1]], "int32")
    owners = d.ints(0, 3, 4)
    return [
        tf.scatter_nd(repeated, updates, tf.shape(x)),
        tf.tensor_scatter_nd_update(x, distinct, updates),
        [
            getattr(ops, "TensorScatter" + kind)(tensor=x, indices=repeated, updates=updates)
            for kind in ("Add", "Sub", "Min", "Max")
        ],
        tf.dynamic_partition(x, owners, 3),
        tf.dynamic_stitch(tf.dynamic_partition(tf.range(4), owners, 3), tf.dynamic_partition(x, owners, 3)),
        ops.ParallelDynamicStitch(indices=[1, [[0, 2]]], data=[updates[0], updates[None, 1:]]),
    ]


def selections(d):
    x, y, numbers = d.real(3, 2), d.real(3, 2), d.ints(0, 5, 8)
    return [
        ops.Select(condition=x > 0, x=x, y=y),
        ops.Select(condition=d.bools(3), x=x, y=y),
        ops.SelectV2(condition=d.bools(2), t=x, e=0.0),
        tf.where(x > 0),
        tf.where(numbers),
        tf.unique(d.feed(["b", "a", "b", ""])),
        tf.unique_with_counts(numbers, tf.int64),
        ops.UniqueV2(x=d.ints(0, 2, 2, 6), axis=[1]),
        ops.UniqueWithCountsV2(x=numbers, axis=np.zeros(0, "int32")),
        ops.ListDiff(x=numbers, y=d.ints(0, 5, 2)),
        ops.InvertPermutation(x=d.feed(d.random.permutation(5), "int32")),
        tf.unravel_index(numbers * 5, [2, 3, 4]),
    ]
