"""Shapes, movement and indexing."""

import numpy as np
from ir_draw import case, const, op, ops


@case
def shapes(d):
    a, b = d.sizes(2)
    x = d.real(a, 1, b, 6, fixed=[1, 3])
    shape = op("ShapeOf", 3, x, output_type="i64")
    return [
        op("ShapeOf", 1, x),
        op("ShapeOf", 3, x, output_type="i32"),
        op("Reshape", 1, x, [0, -1, 3], special_zero=True),
        op("Reshape", 1, x, op("Gather", 8, shape, [3, 2, 0], 0, batch_dims=0), special_zero=False),
        op("Squeeze", 1, x, d.choice(1, [-3])),
        op("Squeeze", 1, d.real(2, 1, 3, 1, fixed=range(4))),
        op("Squeeze", 15, d.real(2, 1, 3, fixed=range(3)), [0, 1], allow_axis_skip=True),
        op("Unsqueeze", 1, x, [0, -1]),
        op("Transpose", 1, x, d.order(4)),
        op("Transpose", 1, x, const([], "int64")),
    ]


@case
def fills(d):
    a, b = d.sizes(2)
    column = d.real(a, 1)
    return [
        op("Broadcast", 3, column, [2, a, b], mode="numpy"),
        op("Broadcast", 3, column, [2, 1, b], mode="bidirectional"),
        op("Broadcast", 3, d.real(a), [2, a, b], [1], mode="explicit"),
        op("Broadcast", 1, column, [a, b], [0], mode="numpy"),
        op("Broadcast", 3, 1.5, d.feed([a, b], "int64", fixed=[0]), mode="numpy"),
        op("Range", 4, d.feed(a, "int32"), 20, d.size(), output_type=d.choice("i32", "i64", "f32")),
        op("Range", 1, d.feed(3, "float32"), -2.0, -0.75),
        op("Eye", 9, d.feed(a, "int64"), b, d.size(-2, 2), [2], output_type="f32"),
        op("Tile", 1, column, d.sizes(d.size(1, 3), 1, 3)),
        op("OneHot", 1, d.ints(0, 6, a, b), 5, 2.0, -1.0, axis=d.axis(3)),
        *(
            op("OneHot", 16, d.ints(-4, 4, 9), 4, 1.0, 0.0, axis=-1, negative_indices_mode=mode)
            for mode in ("normalize", "ignore_negative")
        ),
    ]


@case
def slices(d):
    x, index = d.real(6, 7, 8), d.choice(0, 3, -2)
    steps = [d.choice(1, 2, -1, -3) for _ in range(2)]
    starts = [d.choice(0, 1, -5) if step > 0 else d.choice(-1, 4, 99) for step in steps]
    stops = [d.choice(5, -1, 2**62) if step > 0 else d.choice(0, -99) for step in steps]

    def strided(*bounds, begin=(), end=(), new=(), shrink=(), ellipsis=()):
        def mask(items):
            return [int(item in items) for item in range(len(bounds[0]))]

        masks = {"begin": begin, "end": end, "new_axis": new, "shrink_axis": shrink, "ellipsis": ellipsis}
        return op("StridedSlice", 1, x, *bounds, **{f"{name}_mask": mask(items) for name, items in masks.items()})

    return [
        op("Slice", 8, x, starts, stops, steps, d.order(3)[:2]),
        op("Slice", 8, x, d.feed([1, 2], "int64", fixed=[0]), [4, 6], [1, 2]),
        op("SliceScatter", 15, x, d.real(6, 2, 8), [1], [5], [2], [1]),
        strided(starts, stops, steps, begin=[d.size(0, 1)], end=[d.size(0, 1)]),
        strided([index, 1], [index + 1, 5], [1, 2], shrink=[0]),
        strided([1, 0, 2], [4, 0, 6], [1, 1, 2], new=[1]),
        strided([0, 2], [0, -1], [1, 1], ellipsis=[0]),
    ]


@case
def joins(d):
    x, axis = d.real(6, 6, 6), d.axis(3)
    return [
        op("Concat", 1, x, d.real(6, 6, 6), d.normal(6, 6, 6), axis=axis),
        *ops("Split", 1, x, axis, num_splits=d.choice(2, 3)),
        *ops("VariadicSplit", 1, x, axis, [d.size(1, 3), -1, 2]),
    ]


@case
def pads(d):
    x = d.real(4, 5, 6)
    modes = ("constant", "edge", "reflect", "symmetric")
    return [
        *(op("Pad", 1, x, d.sizes(3, 0, 3), d.sizes(3, 0, 3), pad_mode=mode) for mode in modes),
        *(op("Pad", 12, x, d.sizes(3, -1, 3), d.sizes(3, -1, 3), pad_mode=mode) for mode in modes),
        op("Pad", 12, x, d.feed(d.sizes(3, 0, 2), "int64", fixed=[0]), [0, 1, 2], 2.5, pad_mode="constant"),
    ]


@case
def blocks(d):
    spatial, side = d.size(1, 3), d.size(2, 3)
    deep, wide = d.real(2, 2 * side**spatial, *d.sizes(spatial, 1, 2)), d.real(1, 2, *[2 * side] * spatial)
    modes = ("blocks_first", "depth_first")
    return [
        *(op("DepthToSpace", 1, deep, mode=mode, block_size=side) for mode in modes),
        *(op("SpaceToDepth", 1, wide, mode=mode, block_size=side) for mode in modes),
        op("SpaceToBatch", 2, d.real(2, 3, 5, 4), [1, 1, 2, 3], [0, 0, 1, 0], [0, 0, 0, 2]),
        op("BatchToSpace", 2, d.real(12, 3, 2, 4), [1, 2, 3, 1], [0, 1, 0, 0], [0, 0, 2, 1]),
        op("ReorgYolo", 2, d.real(2, 8, 4, 6), stride=[2, 2]),
        op("ShuffleChannels", 3, d.real(6, 6, 6), axis=d.axis(3), group=d.choice(2, 3)),
        op(
            "ExtractImagePatches",
            3,
            d.real(2, 2, 7, 8),
            sizes=d.sizes(2, 1, 3),
            strides=d.sizes(2, 1, 3),
            rates=d.sizes(2, 1, 2),
            auto_pad=d.choice("valid", "same_upper", "same_lower"),
        ),
    ]


@case
def reorderings(d):
    x = d.real(4, 4, 4, fixed=range(3))
    rows, steps = d.order(3)[:2]
    return [
        op("Reverse", 1, x, d.order(3)[:2], mode="index"),
        op("Reverse", 1, x, [d.flag() for _ in range(3)], mode="mask"),
        op("ReverseSequence", 1, x, d.ints(1, 5, 4), batch_axis=rows, seq_axis=steps),
        op("Roll", 7, x, d.sizes(2, -6, 6), [rows, steps - 3]),
        op("Roll", 7, d.real(3, 4), d.size(-6, 6), -1),
    ]


@case
def gathers(d):
    x = d.real(2, 3, 4, 5)
    rows = d.ints(0, 4, 2, 3, 2, 1, fixed=[3])
    return [
        op("Gather", 1, x, d.ints(0, 2, 3, 2), d.axis(4)),
        op("Gather", 7, x, d.ints(0, 3, 2, 4), d.size(1, 3), batch_dims=1),
        op("Gather", 8, x, d.ints(-4, 4, 2, 3, 2, dtype="int64"), d.size(2, 3), batch_dims=d.choice(2, -1)),
        op("Gather", 8, x, -1, d.axis(4), batch_dims=0),
        op("GatherElements", 6, x, d.ints(0, 2, 2, 3, 4, 5), axis=d.axis(4)),
        op("GatherND", 8, x, d.ints(0, 2, 4, d.size(1, 4), fixed=[1]), batch_dims=0),
        *(op("GatherND", version, x, rows, batch_dims=2) for version in (5, 8)),
    ]


@case
def scatters(d):
    x = d.real(4, 5, 3)
    distinct = d.feed(np.argsort(d.normal(4, 5, 3), axis=1)[:, :2], "int32")
    repeated, updates = d.ints(-2, 3, 4, 2, 3), d.real(4, 2, 3)
    places = d.feed([[0, 1], [3, 4], [2, 1]], "int32", fixed=[1])
    return [
        op("ScatterUpdate", 3, x, d.feed([[4, 1]], "int32"), d.real(4, 1, 2, 3), 1),
        op("ScatterElementsUpdate", 3, x, distinct, updates, 1),
        *(
            op("ScatterElementsUpdate", 12, x, repeated, updates, -2, reduction=kind, use_init_val=d.flag())
            for kind in ("sum", "prod", "min", "max", "mean")
        ),
        op("ScatterNDUpdate", 4, x, places, d.real(3, 3)),
        *(op("ScatterNDUpdate", 15, x, places, d.real(3, 3), reduction=kind) for kind in ("sum", "sub", "prod", "max")),
    ]


@case
def searches(d):
    x, whole = d.real(4, 6, 5), d.ints(0, 4, 5, 2)
    bounds = np.array([0, 1, 3], "int32")
    best = {"axis": d.axis(3), "mode": d.choice("max", "min")}
    kinds = {"index_element_type": "i32", "count_element_type": "i64"}
    return [
        *ops("TopK", 1, x, d.size(1, 4), sort="value", index_element_type="i32", **best),
        *ops("TopK", 3, x, 3, sort="index", index_element_type="i64", **best),
        *ops("TopK", 11, whole, 2, axis=0, mode="max", sort="value", index_element_type="i32", stable=True),
        op("NonZero", 3, whole, output_type=d.choice("i32", "i64")),
        *ops("Unique", 10, whole, sorted=d.flag(), **kinds),
        op("Bucketize", 3, whole, bounds, with_right_bound=d.flag(), output_type="i32"),
        op("SearchSorted", 15, bounds, whole, right_mode=d.flag()),
        op("SearchSorted", 15, np.sort(d.normal(4, 6, 3)), x, right_mode=False),
    ]


@case
def embedding_bags(d):
    d.is_open = False  # OpenVINO needs the sizes.
    table, ids, packed = d.normal(7, 3), d.ints(0, 7, 6), d.ints(0, 7, 3, 2)
    offsets, owners = d.feed([0, 2, 2, 5], "int32"), d.feed([0, 0, 2, 2, 2, 3], "int32")
    return [
        op("EmbeddingBagOffsetsSum", 3, table, ids, offsets),
        op("EmbeddingBagOffsetsSum", 3, table, ids, offsets, const(4, "int32"), d.real(6)),
        op("EmbeddingBagOffsets", 15, table, ids, offsets, const(-1, "int32"), reduction="mean"),
        op("EmbeddingBagPackedSum", 3, table, packed, d.real(3, 2)),
        op("EmbeddingBagPacked", 15, table, packed, reduction=d.choice("sum", "mean")),
        op("EmbeddingSegmentsSum", 3, table, ids, owners, const(5, "int32"), const(1, "int32"), d.real(6)),
    ]
