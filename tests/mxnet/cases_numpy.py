"""What Gluon writes for `F.np` and `F.npx`. These are recorded with NumPy's shape rules on."""

import mxnet as mx
import numpy as np
from mxnet_draw import Cases

N, X = mx.sym.np, mx.sym.npx
CASES = Cases()


def arrays(*symbols):
    return [symbol.as_np_ndarray() for symbol in symbols]


def each(names, *arguments, **attributes):
    return [getattr(N, name)(*arguments, **attributes) for name in names.split()]


@CASES.add
def numpy_unary(d):
    x, positive, unit = arrays(d.input(3, 7), d.between(1.1, 9, 3, 7), d.between(-0.9, 0.9, 3, 7))
    halves, odd = arrays(d.feed(np.arange(-12, 13) / 4), d.feed([1, np.nan, np.inf, -np.inf]))
    return [
        *each("absolute arcsinh arctan cbrt cos cosh degrees exp expm1 negative radians reciprocal", x),
        *each("sin sinh square tanh copy", x),
        *each("arccosh log log10 log1p log2 sqrt", positive),
        *each("arccos arcsin arctanh tan", unit),
        *each("ceil fix floor logical_not rint sign trunc", halves),
        *each("isnan isinf isfinite", odd),
        *(X.relu(x), X.sigmoid(x), N.clip(x, -d.real(), d.real()), N.invert(x.astype("int32"))),
    ]


@CASES.add
def numpy_binary(d):
    x, y, i, j = arrays(d.between(0.5, 3, 2, 3, 4), d.input(3, 1), d.whole(-2, 2, 3, 4), d.whole(-2, 2, 4))
    counts, others = arrays(d.whole(1, 9, 3, 4, dtype="int32"), d.whole(1, 9, 4, dtype="int32"))
    smooth = "add subtract multiply true_divide power maximum minimum"
    stepped = "equal not_equal greater greater_equal less less_equal mod"
    return [
        *each(f"{smooth} hypot", x, y),
        N.arctan2(x, x - 2),
        *each(smooth, x, d.real()),
        *each("subtract true_divide power", d.real(), x),
        *each(stepped, i, j),
        *each(stepped, i, d.size(1, 2)),
        N.mod(3, i),
        *each("add true_divide bitwise_and bitwise_or bitwise_xor", counts, others),
        *(counts * 2, counts * 0.5, counts / 2, counts > 2.5, x * (i > 0), x + counts),
        *(N.where(i > 0, x, y), N.where(i > 0, x, d.real()), N.where(i > 0, d.real(), x)),
    ]


@CASES.add
def numpy_movement(d):
    x, y, column = arrays(d.input(2, 6, 1, 4), d.input(2, 6, 1, 4), d.input(3, 1))
    codes = [(-2, -1), (-5, -3, -2), (-2, -6, 2, -1, -4), (-1, 4)]
    widths = tuple((d.size(0, 2), d.size(0, 2)) for _ in range(2))
    (plane,) = arrays(d.input(4, 5))
    return [
        N.reshape(x, (-1, d.choice(2, 3))),
        *(X.reshape(x, shape) for shape in codes),
        X.reshape(x, (-1, -5), reverse=True),
        *(N.transpose(x, axes) for axes in (None, d.axes(4, 4))),
        *(N.moveaxis(x, d.axes(4, 2), d.axes(4, 2)), N.swapaxes(x, 0, d.axis(4))),
        *(N.squeeze(x), N.squeeze(x, 2), N.expand_dims(x, d.axis(5)), N.broadcast_to(column, (2, 3, d.size()))),
        *(N.concatenate([x, y], d.axis(4)), N.concatenate(arrays(d.input(2, 3), d.input(4)), None)),
        *(N.stack([x, y], d.axis(5)), *N.split(x, 3, 1), *N.array_split(x, 4, 1), *N.split(x, [1, 3], 3)),
        *(N.flip(x, axis) for axis in (None, d.axes(4))),
        *(N.tile(column, d.sizes(3, 1, 2)), N.repeat(x, 2, d.size(0, 3)), N.tril(plane, d.size(-1, 2))),
        *(N.pad(plane, widths, mode) for mode in ("constant", "edge", "reflect", "symmetric")),
        N.take(x, *arrays(d.whole(0, 5, 3, dtype="int32")), axis=1),
        *(N.zeros(d.sizes(2)), N.ones(()), N.full_like(x, d.real()), N.zeros_like(x, dtype="int32")),
        *(N.arange(d.size()), N.arange(1, 9, d.real()), N.eye(d.size(), k=d.size(-1, 1)), N.linspace(0, 1, d.size())),
    ]


@CASES.add
def numpy_rearranging(d):
    def fresh(*shape):
        return d.input(*shape).as_np_ndarray()

    return [
        *(N.hstack([fresh(*shape), fresh(*shape)]) for shape in ((3,), (2, 3, 2))),
        *(N.diag(fresh(*shape), d.size(-1, 2)) for shape in ((3,), (4, 5))),
        *(N.roll(fresh(2, 5, 4), d.size(-9, 9), axis) for axis in (None, (1, 2))),
        N.around(fresh(9), d.size(0, 1)),
    ]


@CASES.add
def numpy_vstack(d):
    """MXNet cannot infer its shape beside other ops."""
    return [N.vstack(arrays(d.input(d.size(), 3), d.input(d.size(), 3)))]


@CASES.add
def numpy_reductions(d):
    x, marks = arrays(d.between(0.7, 1.4, 3, 4, 2), d.whole(0, 1, 3, 4, 2))
    outputs = [N.sum(marks > 0, axis=1)]
    for axis in (None, d.axis(3), d.axes(3)):
        outputs += each("sum mean prod max min", x, axis=axis, keepdims=d.flag())
        outputs += each("std var", x, axis=axis, ddof=d.size(0, 1), keepdims=d.flag())
        outputs += each("all any", marks, axis=axis)
    for axis in (None, d.size(0, 2)):
        outputs += each("argmax argmin cumsum", x, axis=axis)
    return [*outputs, N.sort(x, d.axis(3)), N.argsort(x, d.axis(3))]


@CASES.add
def numpy_products(d):
    x, y, vector = arrays(d.input(2, 3, 4), d.input(2, 4, 3), d.input(4))
    return [
        *each("dot matmul", x, y),
        *each("dot matmul", x, vector),
        N.dot(vector, vector),
        N.tensordot(x, y, ((1, 2), (2, 1))),
        N.tensordot(x, N.transpose(y, (2, 1, 0)), 2),
        N.einsum("bij,bjk->bik", x, y),
    ]


@CASES.add
def numpy_layers(d):
    image, kernel, weight, ids = arrays(d.input(2, 3, 5, 5), d.weight(4, 3, 3, 3), d.weight(6, 16), d.whole(0, 5, 2))
    x = X.convolution(image, kernel, kernel=(3, 3), num_filter=4, no_bias=True)
    x = X.batch_flatten(X.pooling(X.activation(x, act_type="relu"), kernel=(2, 2), pool_type="avg"))
    scores = X.log_softmax(X.fully_connected(x, weight, num_hidden=6, no_bias=True))
    total = N.sum(scores)
    return [scores, X.pick(scores, ids), X.embedding(ids, weight, input_dim=6, output_dim=16), total * scores]
