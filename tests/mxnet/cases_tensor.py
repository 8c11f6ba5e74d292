"""Arithmetic, shapes, indexing, reductions and control flow."""

import mxnet as mx
import numpy as np
from mxnet_draw import Cases

S = mx.sym
CASES = Cases()


def each(names, *arguments, of=S, **attributes):
    return [getattr(of, name)(*arguments, **attributes) for name in names.split()]


@CASES.add
def unary(d):
    x, positive, unit = d.input(3, 7), d.between(1.1, 9, 3, 7), d.between(-0.9, 0.9, 3, 7)
    halves = d.feed(np.arange(-12, 13) / 4)
    return [
        *each("abs arcsinh arctan cbrt cos cosh degrees erf exp expm1 gamma negative radians rcbrt reciprocal", x),
        *each("relu sigmoid sin sinh softsign square tanh identity BlockGrad make_loss MakeLoss", x),
        *each("arccosh gammaln log log10 log1p log2 rsqrt sqrt", positive),
        *each("arccos arcsin arctanh erfinv tan", unit),
        *each("ceil fix floor logical_not rint round sign trunc", halves),
        *each("round_ste sign_ste div_sqrt_dim", halves, of=S.contrib),
        S.contrib.gradientmultiplier(x, scalar=d.real()),
        S.clip(x, -d.real(), d.real()),
        S.hard_sigmoid(x, alpha=d.real(), beta=d.real(0, 1)),
        S.smooth_l1(x, scalar=d.real()),
        S.cast_storage(x, "default"),
        S._internal._identity_with_attr_like_rhs(x, unit),
        *(S.Cast(positive, dtype=dtype) for dtype in ("int32", "int64", "uint8", "int8", "float16", "float64")),
        S.amp_cast(x, dtype="float16"),
        S.amp_multicast(x, unit, num_outputs=2),
    ]


@CASES.add
def binary(d):
    shape = d.sizes(3)
    narrow = [d.choice(1, size) for size in shape[d.size(0, 1) :]]
    x, y, z = d.between(0.5, 3, *shape), d.input(*shape), d.input(*narrow)
    i, j, k = d.whole(-2, 2, *shape), d.whole(-2, 2, *shape), d.whole(-2, 2, *narrow)
    smooth = ["maximum", "minimum", "power", "hypot"]
    stepped = ["equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal", "mod"]
    stepped += ["logical_and", "logical_or", "logical_xor"]
    counts = d.whole(-9, 9, *shape, dtype="int32")
    return [
        *each("elemwise_add elemwise_sub elemwise_mul elemwise_div", x, y),
        *(getattr(S._internal, f"_{name}")(x, y) for name in smooth),
        *(getattr(S._internal, f"_{name}")(i, j) for name in stepped),
        *(getattr(S, f"broadcast_{name}")(x, z) for name in [*smooth, "add", "sub", "mul", "div"]),
        *(getattr(S, f"broadcast_{name}")(i, k) for name in stepped),
        *(
            getattr(S._internal, f"_{name}_scalar")(x, scalar=d.real())
            for name in [*smooth, "plus", "minus", "rminus", "mul", "div", "rdiv", "rpower"]
        ),
        *(getattr(S._internal, f"_{name}_scalar")(i, scalar=d.size(-1, 2)) for name in [*stepped, "rmod"]),
        *(counts + 2, counts * 3, counts / 2, counts % 4, counts > 1),
        S.add_n(x, y, i),
        S.where(i, x, y),
        S.where(d.whole(0, 1, shape[0]), x, y),
    ]


@CASES.add
def reshapes(d):
    x = d.input(2, 6, d.size(), 4)
    codes = [(0, -1), (-1, 0, 0), (-2,), (0, -3, -2), (-3, -3), (0, -4, -1, 2, -2), (0, -4, 3, -1, -3), (4, -1, 3)]
    column = d.input(3, 1, 2, 1)
    return [
        *(S.Reshape(x, shape=shape) for shape in codes),
        *(S.Reshape(x, shape=shape, reverse=True) for shape in [(-1, 0), (-1, -3), (-2, 2, 2, -4), (0, 0, -1)]),
        S.Reshape(x, target_shape=(4, 0)),
        S.Reshape(x, target_shape=(7, 3, 0), keep_highest=True),
        S.reshape_like(x, S.transpose(x)),
        S.reshape_like(x, d.input(5, 3, 4), lhs_begin=0, lhs_end=-2, rhs_begin=1),
        S.Flatten(x),
        S.Flatten(d.input(3)),
        S.expand_dims(x, d.axis(5)),
        *(S.squeeze(column, axis) for axis in (None, -1, (1, 3))),
        S.squeeze(d.input(1, 1)),
        S.broadcast_to(column, (0, d.size(), 2, d.size())),
        S.broadcast_axis(column, axis=(1, 3), size=d.sizes(2)),
        S.broadcast_like(column, d.input(3, 4, 2, 5)),
        S.broadcast_like(column, x, lhs_axes=(1, -1), rhs_axes=(2, 0)),
        *each("shape_array size_array zeros_like ones_like", x),
    ]


@CASES.add
def movement(d):
    shape = (2, 8, 4, 6)
    x, y, small = d.input(*shape), d.input(*shape), d.input(1, 3, 2, 3)
    widths = (0, 0, 0, 0, *d.sizes(4, 0, 3))
    return [
        S.transpose(x),
        S.transpose(x, d.axes(4, 4)),
        S.SwapAxis(x, d.size(0, 3), d.axis(4)),
        S.Concat(x, y, x, dim=d.axis(4)),
        S.Concat(x, y),
        S.stack(x, y, axis=d.axis(5)),
        S.SliceChannel(x, num_outputs=2, axis=d.axis(4)),
        S.SliceChannel(x, num_outputs=4, axis=2, squeeze_axis=True),
        S.SliceChannel(x, num_outputs=1),
        S.split_v2(x, (1, d.size(2, 3)), axis=d.size(1, 3)),
        S.split_v2(x, 2, axis=0, squeeze_axis=True),
        S.slice(x, (None, d.size(-7, 3)), (None, d.choice(None, 8, 20))),
        S.slice(x, (None, -2, 0, None), (None, 1, 4, None), (-1, -d.size(1, 3), d.size(1, 3), None)),
        S.slice_axis(x, d.axis(4), d.choice(0, 1, -1), None),
        S.slice_axis(x, 1, d.size(0, 3), d.choice(-1, 5)),
        S.slice_like(x, small),
        S.slice_like(x, small, axes=d.axes(4)),
        S.Crop(x, small, offset=d.sizes(2, 0, 2)),
        S.Crop(x, h_w=d.sizes(2, 1, 4), center_crop=True),
        *(S.Pad(x, mode, widths, constant_value=d.real()) for mode in ("constant", "edge", "reflect")),
        *(S.tile(d.input(2, 3), d.sizes(count, 1, 3)) for count in (1, 2, 3)),
        *(S.repeat(small, d.size(), axis) for axis in (None, d.axis(4))),
        S.reverse(x, d.axes(4)),
        *each("depth_to_space space_to_depth", x, block_size=2),
    ]


@CASES.add
def creation(d):
    x = d.input(3, 4)
    made = [
        S.zeros(d.sizes(2)),
        S._internal._zeros_without_dtype(shape=(3, 4)) - x,
        S.ones(d.sizes(3), dtype="int32"),
        S.full(d.sizes(1), d.real()),
        S.arange(d.size(3, 9), step=d.choice(1, 2)),
        S.arange(d.real(), 7, d.real(), repeat=d.size(1, 3)),
        S.linspace(d.real(), 5, d.size(), endpoint=d.flag()),
        S.eye(d.size(), d.choice(0, 6), d.size(-1, 1)),
    ]
    return [
        *made,
        S.zeros((0, 4)) + x,
        *(S.contrib.arange_like(x, start=d.real(), step=d.real(), axis=axis) for axis in (None, d.axis(2))),
    ]


@CASES.add
def reductions(d):
    shape = d.sizes(4, 3, 4)
    x, ties = d.input(*shape), d.whole(0, 2, *shape)
    gaps = d.feed(np.where(d.random.random(shape) < 0.2, np.nan, d.random.uniform(0.5, 1.5, shape)))
    outputs = [S.argmax_channel(d.input(4, 5)), S.moments(x, axes=d.axes(4), keepdims=d.flag())]
    for name in ("sum", "mean", "prod", "max", "min", "nansum", "nanprod"):
        of = gaps if name.startswith("nan") else d.between(0.7, 1.4, *shape)
        outputs += each(name, of, keepdims=d.flag()) + each(name, of, axis=d.axis(4))
        outputs += each(name, of, axis=d.axes(4), keepdims=d.flag(), exclude=d.flag())
    for axis in (None, d.axis(4)):
        outputs += each("argmax argmin", ties, axis=d.axis(4) if axis is None else axis, keepdims=d.flag())
        outputs += [S.norm(x, ord=d.choice(1, 2), axis=axis, keepdims=axis is not None and d.flag())]
        outputs += each("sort argsort", x, axis=axis, is_ascend=d.flag())
        outputs += [S.cumsum(x, axis=axis and axis % 4)]
    for kind in ("indices", "value", "both", "mask"):
        outputs += [S.topk(x, axis=d.axis(4), k=d.size(1, 3), ret_typ=kind, is_ascend=d.flag())]
    return [*outputs, S.argsort(x, dtype="int32"), S.topk(x, k=0)]


@CASES.add
def indexing(d):
    x = d.input(4, 4, 4)
    places = d.whole(-3, 6, 4, 4)
    return [
        *(S.take(x, places, axis=d.axis(3), mode=mode) for mode in ("clip", "wrap")),
        S.take(x, d.whole(0, 3, 5, dtype="int32")),
        *(S.pick(x, places, axis=d.axis(3), keepdims=d.flag(), mode=mode) for mode in ("clip", "wrap")),
        S.batch_take(d.input(4, 5), d.whole(0, 4, 4, dtype="int32")),
        *(S.gather_nd(x, d.whole(0, 3, count, 5)) for count in (1, 2, 3)),
        S.scatter_nd(d.input(3, 2), d.feed([[0, 2, 1], [3, 3, 0]]), shape=(3, 4, 2)),
        *(S.diag(of, d.size(-2, 2)) for of in (d.input(3), d.input(4, 5))),
        S.diag(d.input(3, 4, 5), d.size(-2, 2), *d.axes(3, 2)),
        S.one_hot(places, d.size(), on_value=d.real(), off_value=-d.real()),
        S.Embedding(places, input_dim=5, output_dim=d.size()),
        S.Embedding(d.whole(0, 4, 3, dtype="int32"), input_dim=5, output_dim=d.size()),
        S.contrib.index_copy(x, d.feed([2, 0], "int64"), d.input(2, 4, 4)),
    ]


@CASES.add
def boolean_mask(d):
    return [S.contrib.boolean_mask(d.input(5, 3), d.feed([1, 0, d.size(0, 1), 1, 0]))]


@CASES.add
def products(d):
    square, cube, other = d.input(4, 4), d.input(4, 3, 4), d.input(4, 4, 4)

    def turns():
        return {"transpose_a": d.flag(), "transpose_b": d.flag()}

    heads = d.size(1, 3)
    packed, queries, pairs = (d.input(steps, 2, heads * 3 * count) for steps, count in ((4, 3), (5, 1), (4, 2)))
    return [
        *(S.dot(x, y, **turns()) for x, y in ((square, square), (cube, square), (cube, other))),
        S.dot(d.input(4), d.input(4)),
        S.dot(square, d.input(4)),
        S.batch_dot(other, d.input(4, 4, 4), **turns()),
        S.linalg_gemm2(other, d.input(4, 4, 4), alpha=d.real(), **turns()),
        S.linalg_gemm(square, d.input(4, 4), d.input(4, 4), alpha=d.real(), beta=d.real(), **turns()),
        S.contrib.interleaved_matmul_selfatt_qk(packed, heads=heads),
        S.contrib.interleaved_matmul_selfatt_valatt(packed, d.input(2 * heads, 4, 4), heads=heads),
        S.contrib.interleaved_matmul_encdec_qk(queries, pairs, heads=heads),
        S.contrib.interleaved_matmul_encdec_valatt(pairs, d.input(2 * heads, 5, 4), heads=heads),
    ]


@CASES.add
def for_each(d):
    weight = d.weight(4, 4)

    def step(items, states):
        state = S.tanh(S.dot(states[0], weight) + items[0])
        return [state * 2, items[1] + 1], [state, states[1] - S.sum(state)]

    outputs, states = S.contrib.foreach(step, [d.input(5, 3, 4), d.input(5, 2)], [d.input(3, 4), d.input(1)])
    return [*outputs, *states]


@CASES.add
def while_loop(d):
    turns, factor = d.size(), d.input(3)
    outputs, states = S.contrib.while_loop(
        lambda count, _: count < turns,
        lambda count, x: ([x + 1], [count + 1, x * factor]),
        [d.feed([0]), d.input(3)],
        max_iterations=7,
    )
    return [S.slice_axis(outputs[0], 0, 0, turns), *states]


@CASES.add
def branches(d):
    x, y = d.input(2, 3), d.input(2, 3)
    return [
        S.contrib.cond(d.feed([value]) > 0, lambda: x + y, lambda: x * 2, name=f"branch{value}") for value in (0, 1)
    ]
