"""Recurrent layers, loops, branches and state."""

import numpy as np
from ir_draw import case, const, op, ops, ov, parameter
from openvino import opset6

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
DIRECTIONS = ("forward", "reverse", "bidirectional")


def cell_settings(d, kind, units):
    settings = {"hidden_size": units, "clip": d.choice(0.0, 0.0, 0.8)}
    settings["activations"] = {"LSTM": ["sigmoid", "tanh", "tanh"], "GRU": ["sigmoid", "tanh"]}.get(kind)
    if kind == "RNN":
        settings["activations"] = [d.choice("tanh", "relu")]
    if kind == "GRU":
        settings["linear_before_reset"] = d.flag()
    return settings


def cell_weights(d, kind, settings, inputs, *directions):
    units = settings["hidden_size"]
    width = GATES[kind] * units
    biases = width + units * settings.get("linear_before_reset", False)
    return [d.normal(*directions, *shape) / 2 for shape in ((width, inputs), (width, units), (biases,))]


@case
def cells(d):
    rows, inputs, units = d.sizes(3)
    for kind in GATES:
        settings = cell_settings(d, kind, units)
        states = [d.real(rows, units, fixed=[1]) for _ in range(2 if kind == "LSTM" else 1)]
        weights = cell_weights(d, kind, settings, inputs)
        yield from ops(f"{kind}Cell", 4, d.real(rows, inputs, fixed=[1]), *states, *weights, **settings)


def sequences(d, kind):
    rows, steps, inputs, units = d.sizes(4)
    x = d.real(rows, steps, inputs, fixed=[2])
    for direction in DIRECTIONS:
        count = 2 if direction == "bidirectional" else 1
        settings = cell_settings(d, kind, units)
        states = [d.real(rows, count, units, fixed=[1, 2]) for _ in range(2 if kind == "LSTM" else 1)]
        lengths = const([steps] * rows, "int32")
        if not d.is_open and d.flag():  # Beside open sizes, OpenVINO does not heed the lengths.
            lengths = d.ints(1, steps + 1, rows)
        weights = cell_weights(d, kind, settings, inputs, count)
        yield from ops(f"{kind}Sequence", 5, x, *states, lengths, *weights, direction=direction, **settings)


@case
def lstm_sequences(d):
    return sequences(d, "LSTM")


@case
def gru_sequences(d):
    return sequences(d, "GRU")


@case
def rnn_sequences(d):
    return sequences(d, "RNN")


@case
def label_decoding(d):
    lengths = d.sizes(3, 1, 8)
    mask = d.feed(np.arange(8)[:, None] < lengths, "float32")
    yield op("CTCGreedyDecoder", 1, d.real(8, 3, 3), mask, ctc_merge_repeated=d.flag())
    blank = d.choice([], [const(1, "int32")])
    kinds = {"classes_index_type": "i32", "sequence_length_type": "i64"}
    yield from ops(
        "CTCGreedyDecoderSeqLen", 6, d.real(3, 8, 3), d.feed(lengths, "int32"), *blank, merge_repeated=d.flag(), **kinds
    )


def slicing(axis, backwards, size=1):
    """The start, stride, part size, end and axis of a loop's input or output."""
    return (-1, -size, size, 0, axis) if backwards else (0, size, size, -1, axis)


def iterated_cell(d, kind):
    """A recurrent layer as Model Optimizer writes it."""
    rows, steps, inputs, units = d.sizes(4)
    axis, backwards = d.size(0, 1), d.flag()
    settings = cell_settings(d, kind, units)
    step = parameter([rows, 1, inputs] if axis else [1, rows, inputs])
    states = [parameter([rows, units]) for _ in range(2 if kind == "LSTM" else 1)]
    x = op("Reshape", 1, step.output(0), [rows, inputs], special_zero=False)
    weights = cell_weights(d, kind, settings, inputs)
    nexts = ops(f"{kind}Cell", 4, x, *(state.output(0) for state in states), *weights, **settings)
    results = [ov.op.Result(value) for value in (*nexts, op("Unsqueeze", 1, nexts[0], [axis]))]
    loop = ov.op.tensor_iterator()
    loop.set_body(ov.Model(results, [step, *states]))
    whole = d.real(*((rows, steps) if axis else (steps, rows)), inputs, fixed=[1 - axis, 2])
    loop.set_sliced_input(step, whole, *slicing(axis, backwards))
    for state, result in zip(states, results, strict=False):
        loop.set_merged_input(state, d.real(rows, units, fixed=[0, 1]), result.output(0))
    yield loop.get_concatenated_slices(results[-1].output(0), *slicing(axis, backwards))
    yield from (loop.get_iter_value(result.output(0), -1) for result in results[:-1])


@case
def iterated_cells(d):
    return [value for kind in GATES for value in iterated_cell(d, kind)]


@case
def iterated_parts(d):
    part, total, scale = parameter([3, 2]), parameter([3, 2]), parameter([2])
    summed = op("Add", 1, total.output(0), op("Multiply", 1, part.output(0), scale.output(0)))
    results = [ov.op.Result(value) for value in (summed, op("Tanh", 1, summed), op("Abs", 1, part.output(0)))]
    loop = ov.op.tensor_iterator()
    loop.set_body(ov.Model(results, [part, total, scale]))
    loop.set_sliced_input(part, d.real(3, 2 * d.size(), fixed=[0, 1]), *slicing(1, d.flag(), 2))
    loop.set_merged_input(total, d.real(3, 2, fixed=[0, 1]), results[0].output(0))
    loop.set_invariant_input(scale, d.real(2, fixed=[0]))
    yield loop.get_concatenated_slices(results[1].output(0), *slicing(1, d.flag(), 2))
    yield loop.get_iter_value(results[2].output(0), -1)


@case
def loops(d):
    for turns in (d.size(1, 3), -1):
        turn, total, grown = parameter(d.choice([], [1]), "int64"), parameter([1, 3]), parameter([-1])
        number = op("Convert", 1, op("Reshape", 1, turn.output(0), [1], special_zero=False), destination_type="f32")
        summed = op("Add", 1, total.output(0), number)
        values = (op("Less", 1, number, float(d.size())), summed, op("Concat", 1, grown.output(0), number, axis=0))
        results = [ov.op.Result(value) for value in (*values, op("Negative", 1, summed))]
        loop = ov.op.loop(d.feed(turns, "int64"), const(True))
        loop.set_function(ov.Model(results, [turn, total, grown]))
        loop.set_special_body_ports([0, 0])
        loop.set_merged_input(total, d.real(1, 3, fixed=[0, 1]), results[1].output(0))
        loop.set_merged_input(grown, d.real(2), results[2].output(0))
        yield from (loop.get_iter_value(result.output(0), -1) for result in results[1:3])
        yield loop.get_concatenated_slices(results[3].output(0), *slicing(0, False))


@case
def branches(d):
    x, y = d.real(3, 4), d.real(4)
    for condition in (d.feed(True), d.feed(False), const(d.flag())):
        first, second, third = parameter([-1, -1]), parameter([-1]), parameter([-1, -1])
        summed = ov.op.Result(op("Add", 1, first.output(0), second.output(0)))
        doubled = ov.op.Result(op("Concat", 1, third.output(0), third.output(0), axis=0))
        branch = ov.op.if_op(condition)
        branch.set_then_body(ov.Model([summed], [first, second]))
        branch.set_else_body(ov.Model([doubled], [third]))
        branch.set_input(x, first, third)
        branch.set_input(y, second, None)
        yield branch.set_output(summed, doubled)


def list_loop(d, grows):
    """A list that a loop fills, as the converter from TensorFlow writes it."""
    steps = d.size()
    position, filled, h, whole = (
        parameter([], "int32"),
        parameter([-1 if grows else steps, -1, -1]),
        parameter([-1, 3]),
        parameter([steps, -1, 3]),
    )
    step = op("Gather", 8, whole.output(0), position.output(0), 0, batch_dims=0)
    item = op(
        "Tanh", 1, op("Add", 1, step, op("MatMul", 1, h.output(0), d.normal(3, 3), transpose_a=False, transpose_b=True))
    )
    length = op("Gather", 8, op("ShapeOf", 3, filled.output(0), output_type="i32"), [0], 0, batch_dims=0)
    item_sizes = op("ShapeOf", 3, item, output_type="i32")
    place = op("Reshape", 1, position.output(0), [-1], special_zero=False)
    widened = op("Broadcast", 3, filled.output(0), op("Concat", 1, length, item_sizes, axis=0), mode="numpy")
    if grows:
        missing = op("Subtract", 1, op("Maximum", 1, length, op("Add", 1, place, const([1], "int32"))), length)
        zeros = op("Broadcast", 3, const(0.0), op("Concat", 1, missing, item_sizes, axis=0), mode="numpy")
        widened = op("Concat", 1, widened, zeros, axis=0)
    written = op("ScatterUpdate", 3, widened, place, op("Unsqueeze", 1, item, [0]), 0)
    following = op("Add", 1, position.output(0), const(1, "int32"))
    goes_on = op("Less", 1, following, const(steps - d.size(0, 1), "int32"))
    results = [ov.op.Result(value) for value in (goes_on, following, written, item)]
    loop = ov.op.loop(const(-1), const(True))
    loop.set_function(ov.Model(results, [position, filled, h, whole]))
    loop.set_special_body_ports([-1, 0])
    firsts = (
        const(0, "int32"),
        const(np.zeros((d.size(1, steps + 2) if grows else steps, 1, 1))),
        d.real(2, 3, fixed=[1]),
    )
    for state, first, result in zip((position, filled, h), firsts, results[1:], strict=True):
        loop.set_merged_input(state, first, result.output(0))
    loop.set_invariant_input(whole, d.real(steps, 2, 3, fixed=[0, 2]))
    return loop.get_iter_value(results[2].output(0), -1)


@case
def list_loops(d):
    yield list_loop(d, grows=False)


@case
def growing_list_loops(d):
    for _ in range(3):
        yield list_loop(d, grows=True)


@case
def dropout_that_keeps_all(d):
    x = d.real(3, 4)
    noise = op(
        "RandomUniform",
        8,
        op("ShapeOf", 3, x, output_type="i64"),
        0.0,
        1.0,
        output_type="f32",
        global_seed=1,
        op_seed=2,
    )
    yield op("Multiply", 1, x, op("Floor", 1, op("Add", 1, noise, d.feed(1, "float32"))))
    yield op("Select", 1, op("GreaterEqual", 1, noise, d.feed(0, "float32")), x, 0.0)


@case
def first_values_of_variables(d):
    x = d.real(2, 3, fixed=[1])
    about = ov.op.util.VariableInfo()
    about.data_shape, about.data_type, about.variable_id = x.partial_shape, ov.Type.f32, "total"
    variable = ov.op.util.Variable(about)
    total = op("Add", 1, opset6.read_value(op("Abs", 1, x).node, variable).output(0), x)
    d.sinks.append(opset6.assign(total.node, variable))
    yield total
