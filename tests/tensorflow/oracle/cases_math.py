"""Arithmetic, reductions and matrices."""

import numpy as np
import tensorflow as tf

ops = tf.raw_ops
EDGES = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 1e-9, np.inf, -np.inf, np.nan]


def _each(names, **arguments):
    return [getattr(ops, name)(**arguments) for name in names.split()]


def unary(d):
    x = d.real(d.size(), 3)
    return [
        _each("Abs Asinh Atan Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Inv Neg Reciprocal Rint Round", x=x),
        _each("Sigmoid Sign Sin Sinh Square Tan Tanh Lgamma Digamma OnesLike ZerosLike DeepCopy", x=x),
        _each("Acos Asin Atanh Erfinv Log Log1p Ndtri Rsqrt Sqrt", x=d.between(0.01, 0.99, 6)),
        ops.Acosh(x=d.between(1, 9, 4)),
        _each("Abs Neg Sign Square Invert", x=d.ints(-9, 9, 5, dtype=d.choice("int32", "int64"))),
    ]


def edge_values(d):
    x = d.feed(EDGES, "float32")
    return [
        _each("IsFinite IsInf IsNan Round Floor Ceil Sign Expm1 Log1p Sigmoid Tanh Erfc", x=x),
        _each("DivNoNan MulNoNan Xdivy Xlogy Xlog1py Atan2", x=x[:8, None], y=x[:8]),
        ops.MulNoNan(x=x, y=0.0),
    ]


def binary(d):
    rows = d.size()
    names = "Add AddV2 Sub Mul Div FloorDiv FloorMod Mod TruncateDiv TruncateMod Maximum Minimum SquaredDifference"
    x, y = d.real(rows, 1, 3), d.real(2, 3)
    return [
        _each(names + " RealDiv", x=x, y=y),
        _each(names, x=d.ints(-20, 20, rows, 1), y=d.feed([-3, 7, 1, -1], "int32")),
        ops.Pow(x=tf.abs(x), y=y),
        ops.Pow(x=d.ints(-3, 4, 4), y=d.ints(0, 5, 4)),
        ops.AddN(inputs=[y, y * 2, y]),
        ops.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=d.between(0, 1)),
        ops.ApproximateEqual(x=y, y=tf.round(y), tolerance=0.25),
    ]


def logic(d):
    x, y = d.ints(0, 3, 3, 1), d.ints(0, 3, 4)
    bits = {"x": d.ints(-99, 99, 6), "y": d.feed([0, 1, 5, 31, 40, -2], "int32")}
    return [
        _each("Equal NotEqual Less LessEqual Greater GreaterEqual", x=x, y=y),
        _each("LogicalAnd LogicalOr Equal", x=x > 0, y=y > 1),
        _each("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", **bits),
        ops.LogicalNot(x=x > 1),
        ops.NotEqual(x=d.feed(["a", "", "b"]), y=""),
    ]


def casts(d):
    x = d.between(-100, 100, 2, 4, fixed=[1])
    return [
        [tf.cast(x, dtype) for dtype in ("int8", "int32", "int64", "bool", "float16", "float64")],
        tf.cast(tf.cast(x, "bfloat16"), "float32"),
        tf.cast(d.ints(-999, 999, 5), "uint8"),
        tf.cast(x, "float16") * tf.constant(0.5, "float16"),
        [tf.bitcast(x, dtype) for dtype in ("int32", "uint8")],
        tf.bitcast(x[:, :2], "int64"),
    ]


def searches(d):
    rows = {"sorted_inputs": tf.sort(d.ints(0, 9, 2, 6)), "values": d.ints(-1, 10, 2, 4)}
    scores, targets = tf.round(d.real(4, 5)), d.feed([0, 4, 7, 2], "int32")
    return [
        _each("LowerBound UpperBound", **rows),
        ops.Bucketize(input=tf.round(d.real(3, 4)), boundaries=[-1.0, 0.0, 0.5]),
        ops.Bucketize(input=d.ints(0, 9, 5, dtype="int64"), boundaries=[2.5, 5.0]),
        ops.TopKV2(input=scores, k=d.ints(1, 5)),
        ops.NthElement(input=scores, n=2, reverse=d.flag()),
        ops.InTopKV2(predictions=scores, targets=targets, k=2),
        ops.InTopK(predictions=scores, targets=targets, k=1),
        tf.argsort(d.real(2, 5), axis=0),
    ]


def reductions(d):
    x = d.real(d.size(), 3, d.size())
    outputs = [ops.L2Loss(t=x), tf.reduce_logsumexp(x, 1), tf.nn.moments(x, [0, 2]), tf.reduce_sum(x[:0], 0)]
    for axis in ([], -1, [2, 0]):
        where = {"axis": tf.constant(axis, "int32"), "keep_dims": d.flag()}
        outputs += _each("Sum Mean Prod Max Min EuclideanNorm", input=x, **where)
        outputs += _each("All Any", input=x > -0.5, **where)
    return [
        outputs,
        _each("Sum Mean Max", input=d.ints(-9, 9, 3, 4), axis=1),
        _each("ArgMax ArgMin", input=x, dimension=d.choice(0, 1, -1), output_type=d.choice(tf.int32, tf.int64)),
        _each("Cumsum Cumprod CumulativeLogsumexp", x=x, axis=d.choice(0, -1), exclusive=False, reverse=d.flag()),
        _each("Cumsum Cumprod", x=x, axis=1, exclusive=True, reverse=d.flag()),
    ]


def products(d):
    k = d.size()
    square, stack = d.real(k, k), d.real(2, k, k)
    return [
        _each("MatMul SparseMatMul", a=square, b=d.real(k, k), transpose_a=d.flag(), transpose_b=d.flag()),
        tf.matmul(d.real(3, k), d.normal(k, 2)),
        tf.matmul(d.ints(-5, 5, 2, k), d.ints(-5, 5, k, 3)),
        ops.BatchMatMul(x=stack, y=d.real(2, k, k), adj_x=d.flag(), adj_y=d.flag()),
        ops.BatchMatMulV2(x=d.real(3, 1, 2, k), y=stack, adj_y=d.flag()),
        ops.BatchMatMulV3(x=d.ints(-9, 9, 2, 2, k, dtype="int8"), y=d.ints(-9, 9, k, 3, dtype="int8"), Tout=tf.int32),
        tf.einsum("abc,cde->abde", stack, d.normal(k, 2, 3)),
        tf.einsum("...ij,...kj->...ik", stack, stack),
        tf.tensordot(stack, d.normal(k, 3), 1),
        ops.Cross(a=d.real(2, 3), b=d.real(2, 3)),
        _each("MatrixDeterminant LogMatrixDeterminant", input=stack + 3 * tf.eye(k)),
    ]


def diagonals(d):
    x, vector, k = d.real(2, 3, 4), d.real(2, 3), d.choice(-1, 0, 1)
    sizes = {"num_rows": -1, "num_cols": -1, "padding_value": 7.0}
    return [
        ops.MatrixBandPart(input=x, num_lower=d.choice(-1, 0, 1), num_upper=d.ints(-1, 2)),
        _each("MatrixDiag Diag", diagonal=vector),
        _each("MatrixDiagV2 MatrixDiagV3", diagonal=vector, k=k, **sizes),
        tf.linalg.diag(vector, k=1, num_rows=3),
        tf.eye(tf.shape(x)[1], 5),
        ops.MatrixDiagPart(input=x),
        _each("MatrixDiagPartV2 MatrixDiagPartV3", input=x, k=k, padding_value=0.0),
        ops.DiagPart(input=d.real(2, 3, 2, 3)),
        ops.MatrixSetDiag(input=x, diagonal=vector),
        _each("MatrixSetDiagV2 MatrixSetDiagV3", input=x, diagonal=vector[:, :2], k=d.choice(-1, 2)),
    ]


def quantization(d):
    x, low, high = d.real(4, 3, fixed=[1]) * 3, d.between(-3, -1), d.between(1, 4)
    levels = {"num_bits": d.choice(4, 8), "narrow_range": d.flag()}
    bounds = {"input": x, "input_min": low, "input_max": high}
    outputs = [
        ops.FakeQuantWithMinMaxArgs(inputs=x, min=d.choice(-2.0, 0.3), max=3.1, **levels),
        ops.FakeQuantWithMinMaxVars(inputs=x, min=low, max=high, **levels),
        ops.FakeQuantWithMinMaxVars(inputs=x, min=0.0, max=0.0),
        ops.FakeQuantWithMinMaxVarsPerChannel(inputs=x, min=[-1.0, -2.2, 0.0], max=[1.3, 0.5, 6.0], **levels),
        ops.QuantizeAndDequantizeV2(**bounds, range_given=d.flag(), round_mode="HALF_UP", **levels),
        ops.QuantizeAndDequantizeV3(**bounds, num_bits=6, signed_input=d.flag()),
        ops.QuantizeAndDequantizeV4(input=x, input_min=[0.0] * 3, input_max=[0.0] * 3, axis=1, **levels),
    ]
    for stored, dtype in (("uint8", tf.quint8), ("int8", tf.qint8), ("int16", tf.qint16)):
        weights = tf.bitcast(d.ints(-128, 128, 2, 3, dtype=stored), dtype)
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            outputs.append(ops.Dequantize(input=weights, min_range=low, max_range=high, mode=mode))
        rows = {"min_range": [-1.0, -3.0], "max_range": [2.0, 1.0], "axis": 0}
        outputs.append(ops.Dequantize(input=weights, **rows, mode="SCALED", narrow_range=True))
    return outputs
