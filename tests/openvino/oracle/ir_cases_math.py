"""Arithmetic, reductions, products and types. Each case gives the outputs of a small model."""

import numpy as np
from ir_draw import case, const, op, ops, ov


@case
def unary(d):
    x = d.real(*d.sizes(3))
    inside, above = d.between(-0.9, 0.9, d.size(), 7), d.between(1.1, 5, d.size(), 7)
    anywhere = "Abs Asinh Atan Ceiling Cos Cosh Erf Exp Floor Negative Relu Sigmoid Sign Sin Sinh Tanh"
    return [
        *(op(kind, 13, x) for kind in f"{anywhere} HSigmoid HSwish Mish SoftPlus SoftSign Swish".split()),
        *(op(kind, 13, inside) for kind in ("Acos", "Asin", "Atanh", "Tan")),
        op("ErfInv", 17, inside),
        *(op(kind, 13, above) for kind in ("Acosh", "Log", "Sqrt")),
        op("Identity", 16, x),
    ]


@case
def activations(d):
    x = d.between(-5, 5, *d.sizes(3))
    return [
        op("Elu", 1, x, alpha=d.number(0.1, 2)),
        op("Selu", 1, x, [d.number(0.1, 2)], [d.number(0.1, 2)]),
        op("HardSigmoid", 1, x, d.number(0.1, 1), d.number(0, 1)),
        op("Swish", 4, x, d.number(0.5, 2)),
        op("Gelu", 2, x),
        op("Gelu", 7, x, approximation_mode="erf"),
        op("Gelu", 7, x, approximation_mode="tanh"),
        op("Clamp", 1, x, min=d.number(-3, 0), max=d.number(0, 3)),
        op("Clamp", 1, d.ints(-9, 9, 20), min=d.number(-3, 0), max=d.number(1, 3)),
        op("Clamp", 1, d.ints(0, 256, 20, dtype="uint8"), min=7.0, max=200.0),
    ]


@case
def slopes(d):
    x, square = d.real(2, 3, 4, 5, fixed=[1, 3]), d.real(2, 3, 3, 3)
    shapes = [(1,), (3,), (5,), (1, 3, 1, 1), (3, 1, 1)]
    return [*(op("PRelu", 1, x, d.normal(*shape)) for shape in shapes), op("PRelu", 1, square, d.normal(3))]


@case
def special_values(d):
    x = d.feed([np.nan, np.inf, -np.inf, 0, 1.5, -2], "float32")
    halves = d.feed([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.3, -1.7, 3], "float32")
    return [
        op("IsFinite", 10, x),
        op("IsNaN", 10, x),
        *(
            op("IsInf", 10, x, detect_negative=low, detect_positive=high)
            for low in (False, True)
            for high in (False, True)
        ),
        *(op("Round", 5, halves, mode=mode) for mode in ("half_to_even", "half_away_from_zero")),
    ]


@case
def binary(d):
    rows, columns = d.sizes(2)
    x, y, positive = d.real(2, rows, columns), d.real(rows, 1), d.between(0.5, 3, columns)
    kinds = "Add Subtract Multiply Maximum Minimum SquaredDifference"
    return [
        *(op(kind, 1, x, y) for kind in kinds.split()),
        *(op(kind, 1, d.normal(columns), x) for kind in kinds.split()),
        *(op(kind, 2, x, positive) for kind in ("Divide", "Mod", "FloorMod")),
        op("Add", 1, x, d.real(2, rows, columns), auto_broadcast="none"),
        op("Power", 1, positive, x),
        *(op("Power", 1, positive, exponent) for exponent in (-1.0, -0.5, 0.5, 1.0, 2.0, 1.7)),
    ]


@case
def integer_arithmetic(d):
    dtype = d.choice("int32", "int64")
    x, y = d.ints(-30, 30, 4, 6, dtype=dtype), d.feed([1, 2, 3, -2, -3, 7], dtype)
    return [
        *(op(kind, 2, x, y) for kind in ("Add", "Subtract", "Multiply", "Maximum", "Minimum", "Mod", "FloorMod")),
        *(op("Divide", 1, x, y, m_pythondiv=down) for down in (False, True)),
        *(op(kind, 1, x) for kind in ("Abs", "Negative", "Sign", "Floor")),
    ]


@case
def comparisons(d):
    x, y, p, q = d.ints(0, 3, 4, 5), d.ints(0, 3, 5), d.bools(4, 5), d.bools(4, 1)
    return [
        *(op(kind, 1, x, y) for kind in ("Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual")),
        *(op(kind, 1, p, q) for kind in ("LogicalAnd", "LogicalOr", "LogicalXor", "Xor")),
        op("LogicalNot", 1, p),
        op("Select", 1, q, d.real(4, 5), d.real(5)),
    ]


@case
def bits(d):
    dtype = d.choice("int32", "uint8")
    x, y, places = d.ints(0, 30, 3, 4, dtype=dtype), d.ints(0, 30, 4, dtype=dtype), d.ints(0, 3, 4, dtype=dtype)
    return [
        *(op(kind, 13, x, y) for kind in ("BitwiseAnd", "BitwiseOr", "BitwiseXor")),
        op("BitwiseNot", 13, x),
        *(op(kind, 15, x, places) for kind in ("BitwiseLeftShift", "BitwiseRightShift")),
    ]


@case
def conversions(d):
    x, whole, small = d.between(0, 100, 3, 4), d.ints(0, 5, 3, 4), d.ints(0, 200, 4, dtype="uint8")
    signed, wide = d.ints(-9, 9, 4, dtype="int8"), d.ints(0, 9, dtype="int64")
    pairs = [(x, whole), (small, signed), (whole, small), (d.bools(4), small), (whole, wide)]
    return [
        *(op("Convert", 1, x, destination_type=to) for to in ("i32", "i64", "u8", "f16")),
        *(op("Convert", 1, whole, destination_type=to) for to in ("f32", "boolean")),
        op("ConvertLike", 1, small, x),
        op("Add", 1, d.feed(d.normal(5), "float16"), const([1], "float16")),
        *(
            op("Add", 1, *ops("ConvertPromoteTypes", 14, *pair, promote_unsafe=True, pytorch_scalar_promotion=d.flag()))
            for pair in pairs
        ),
    ]


@case
def types_and_names_of_version_10(d):
    d.version = 10
    x = d.feed(d.normal(2, 4), "float16")
    d.feeds["x0"] = d.feeds["x0"].astype("float32")
    best = ops("TopK", 3, x, 2, axis=1, mode="max", sort="value", index_element_type="i64")
    return [*best, op("Less", 1, x, const(0, "float16")), op("Abs", 1, d.ints(0, 99, 3, dtype="uint8"))]


@case
def compressed_weights(d):
    x = d.real(d.size(), 16, fixed=[1])

    def product(kind, codes, zero=None):
        weights = op("Convert", 1, ov.op.Constant(kind, ov.Shape([5, 2, 8]), codes).output(0), destination_type="f32")
        if zero is not None:
            weights = op("Subtract", 1, weights, zero)
        scale = op("Convert", 1, const(d.uniform(0.01, 0.1, 5, 2, 1), "float16"), destination_type="f32")
        weights = op("Reshape", 1, op("Multiply", 1, weights, scale), [5, 16], special_zero=False)
        return op("MatMul", 1, x, weights, transpose_a=False, transpose_b=True)

    def codes(low, high):
        return d.random.integers(low, high, 80).tolist()

    return [
        product(ov.Type.u8, codes(0, 256), 128.0),
        product(ov.Type.i8, codes(-128, 128)),
        product(ov.Type.u4, codes(0, 16), 8.0),
        product(ov.Type.i4, codes(-8, 8)),
        product(ov.Type.u2, codes(0, 4)),
        product(ov.Type.u1, codes(0, 2)),
        product(ov.Type.nf4, np.linspace(-1, 1, 80).tolist()),
        product(ov.Type.f4e2m1, np.linspace(-6, 6, 80).tolist()),
        product(ov.Type.bf16, d.normal(80).tolist()),
    ]


@case
def fake_quantization(d):
    x = d.real(2, 3, 4, 4, fixed=[1])
    low, high = d.uniform(-2, -0.5, 1, 3, 1, 1), d.uniform(0.5, 2, 1, 3, 1, 1)
    weights = op("FakeQuantize", 1, d.normal(1, 3, 4, 4), high, low, high, low, levels=255)
    return [
        op("FakeQuantize", 1, x, low, high, low, high, levels=256),
        op("FakeQuantize", 1, x, 0.0, 2.0, -1.0, 3.0, levels=d.size(3, 16)),
        op("Add", 1, x, weights),
    ]


@case
def reductions(d):
    shape = d.sizes(4, 1, 4)
    x, flags = d.real(*shape), d.bools(*shape)

    def reduced(kind, value):
        axes = [axis - 4 * d.flag() for axis in d.order(4)[: d.size(1, 4)]]
        return op(f"Reduce{kind}", 4, value, axes, keep_dims=d.flag())

    return [
        *(reduced(kind, x) for kind in ("L1", "L2", "Max", "Mean", "Min", "Prod", "Sum")),
        *(reduced(kind, flags) for kind in ("LogicalAnd", "LogicalOr")),
        reduced("Sum", d.ints(-5, 5, *shape)),
        op("ReduceSum", 1, x, const([], "int64"), keep_dims=False),
        op("CumSum", 3, x, d.axis(4), exclusive=d.flag(), reverse=d.flag()),
        op("Softmax", 1, x, axis=d.size(0, 3)),
        op("Softmax", 8, x, axis=d.axis(4)),
        op("LogSoftmax", 5, x, axis=d.axis(4)),
    ]


@case
def normalization(d):
    x = d.real(d.size(1, 3), 6, *d.sizes(2, 3, 5), fixed=[1])
    scale, bias, mean, variance = d.normal(6), d.normal(6), d.normal(6), d.uniform(0.5, 2, 6)
    # OpenVINO's CPU device drops the fraction of a bias.
    lrn = {"alpha": d.number(0.1, 1), "beta": d.number(0.5, 1), "bias": d.choice(1.0, 2.0), "size": d.choice(3, 5)}
    return [
        op("BatchNormInference", 5, x, scale, bias, mean, variance, epsilon=d.number(0.01, 0.1)),
        op("BatchNormInference", 1, scale, bias, x, mean, variance, epsilon=0.01),
        op("GroupNormalization", 12, x, scale, bias, num_groups=d.choice(1, 2, 3), epsilon=0.01),
        *(
            op("MVN", 6, x, d.choice([-1], [2, 3], [1, 2, 3], [1]), normalize_variance=divides, eps=0.1, eps_mode=mode)
            for divides, mode in [(True, "inside_sqrt"), (True, "outside_sqrt"), (False, "inside_sqrt")]
        ),
        op("MVN", 2, x, across_channels=d.flag(), normalize_variance=True, eps=0.1),
        *(op("NormalizeL2", 1, x, d.choice([1], [1, 2, 3], [3]), eps=2.0, eps_mode=mode) for mode in ("add", "max")),
        op("GRN", 1, x, bias=d.number(0.1, 1)),
        op("LRN", 1, x, [1], **lrn),
        op("LRN", 1, x, [2, 3], **lrn),
    ]


@case
def products(d):
    m, k, n = d.sizes(3)

    def product(left, right):
        flips = {"transpose_a": d.flag(), "transpose_b": d.flag()}
        shapes = [(*s[:-2], *s[:-3:-1]) if flip else s for s, flip in zip((left, right), flips.values(), strict=True)]
        return op("MatMul", 1, d.real(*shapes[0]), d.choice(d.real, d.normal)(*shapes[1]), **flips)

    return [
        product((m, k), (k, n)),
        product((2, 1, m, k), (3, k, n)),
        product((k,), (2, k, n)),
        product((2, m, k), (k,)),
        product((k,), (k,)),
        op("Einsum", 7, d.real(2, m, k), d.real(2, n, k), equation="bik,bjk->bij"),
    ]


@case
def attention(d):
    queries, keys = d.sizes(2)
    inputs = [d.real(2, 3, queries, 8), d.real(2, 3, keys, 8), d.real(2, 3, keys, 8)]
    allowed = d.random.random((2, 1, queries, keys)) < 0.7
    allowed[..., 0] = True
    square = [d.real(2, keys, 4) for _ in range(3)]
    extras = [[], [d.real(queries, keys)], [d.feed(allowed)], [0.0, d.number(0.1, 1)]]
    extras.append([d.real(1, 1, queries, keys), 0.3, d.normal(1, 3, 1, 1)])
    return [
        *(op("ScaledDotProductAttention", 13, *inputs, *extra, causal=False) for extra in extras),
        op("ScaledDotProductAttention", 13, *square, causal=True),
    ]


@case
def spectra(d):
    pairs, signal = d.real(2, 4, 6, 2, fixed=[3]), d.real(2, 5, 8)
    return [
        *(op(kind, 7, pairs, d.choice([1], [2, 1], [-1])) for kind in ("DFT", "IDFT")),
        op("DFT", 7, pairs, [1, 2], [d.size(2, 7), -1]),
        op("RDFT", 9, signal, d.choice([2], [1, 2], [2, 1])),
        op("RDFT", 9, signal, [2], [d.size(4, 8)]),
        op("IRDFT", 9, pairs, d.choice([2], [1, 2])),
        op("IRDFT", 9, pairs, [2], [d.choice(10, 11)]),
        op("STFT", 15, d.real(2, 30), d.normal(d.size(5, 8)), 8, d.size(), transpose_frames=d.flag()),
    ]
