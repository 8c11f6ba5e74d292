"""SavedModels of TensorFlow 2."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)


@contextmanager
def fresh(seed):
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    yield


def _spec(name, *shape, dtype=tf.float32):
    return tf.TensorSpec(shape, dtype, name)


def _export(case, root, functions, specs, **options):
    def signature(function):
        def named(*inputs):
            outputs = tf.nest.flatten(function(*inputs))
            return {f"y{index}": output for index, output in enumerate(outputs)}

        return tf.function(named, autograph=False).get_concrete_function(*specs)

    signatures = {name: signature(function) for name, function in functions.items()}
    tf.saved_model.save(root, case.path(), signatures, tf.saved_model.SaveOptions(**options))


def _answers(model, signature, feed):
    outputs = model.signatures[signature](**{name: tf.constant(value) for name, value in feed.items()})
    return {name: output.numpy() for name, output in outputs.items()}


def _holding(*parts):
    root = tf.Module()
    root.parts = list(parts)
    return root


def _save(case, parts, function, specs, *feeds, **options):
    _export(case, _holding(*parts), {"serving_default": function}, specs, **options)
    model = tf.saved_model.load(case.path())
    for feed in feeds:
        case.run(feed, _answers(model, "serving_default", feed))


def nested_control_flow(case):
    weights = tf.Variable(case.normal())

    @tf.function
    def collatz(n, x):
        steps = 0
        while n > 1:
            if n % 2 == 0:
                n //= 2
                for _ in tf.range(2):
                    x = tf.tanh(x * weights + 1)
            else:
                n = 3 * n + 1
            steps += 1
            if steps > 6:
                break
        return steps, x

    def serve(x, n):
        grown = tf.while_loop(
            lambda v: tf.size(v) < n, lambda v: [tf.concat([v, x], 0)], [x], shape_invariants=[tf.TensorShape([None])]
        )
        swapped = tf.while_loop(lambda i, *_: i < n, lambda i, a, b, c: (i + 1, b, c, a), (0, 0, 0, 1))
        branches = [lambda: x, lambda: x * weights, lambda: x[:1], lambda: collatz(n, x)[1]]
        return collatz(n, x), grown, swapped, tf.switch_case(n - 1, branches)

    feeds = [{"x": case.normal(case.size()), "n": np.int32(n)} for n in (0, 1, 2, 3, case.size(4, 30))]
    _save(case, [weights], serve, [_spec("x", None), _spec("n", dtype=tf.int32)], *feeds)


def tensor_lists(case):
    ops = tf.raw_ops

    @tf.function
    def positive_rows(x):
        rows = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[2])
        for row in x:
            if row[0] > 0:
                rows = rows.write(rows.size(), row)
        return rows.stack()

    def serve(x):
        count = tf.shape(x)[0]
        shuffled = tf.TensorArray(tf.float32, count).scatter(tf.range(count)[::-1], x)
        parts = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, count - 1])
        pushed = ops.TensorListPushBack(input_handle=shuffled.flow, tensor=x[0] * 2)
        rest, last = ops.TensorListPopBack(input_handle=pushed, element_shape=[2], element_dtype=tf.float32)
        return [
            positive_rows(x),
            tf.map_fn(lambda row: tf.map_fn(lambda cell: cell * tf.reduce_sum(row), row), x),
            tf.map_fn(lambda row: tf.strings.join(["a", "b"]), x, fn_output_signature=tf.string),
            tf.scan(lambda total, row: total * 0.5 + row, x, reverse=case.choice(False, True)),
            tf.foldl(lambda total, row: total * row, x),
            [shuffled.stack(), shuffled.gather([0, 0]), parts.read(1), parts.concat()],
            [last, ops.TensorListLength(input_handle=rest)],
            ops.TensorListConcat(input_handle=parts.flow, element_dtype=tf.float32).lengths,
            tf.TensorArray(tf.float32, count + 1).write(1, x).stack(),
            tf.TensorArray(tf.float32, 2, element_shape=[2]).read(1),
        ]

    feeds = [{"x": x} for x in (case.normal(case.size(), 2), -abs(case.normal(1, 2)))]
    _save(case, [], serve, [_spec("x", None, 2)], *feeds)


def recurrent_layers(case):
    layers = keras.layers
    kind = case.choice(layers.LSTM, layers.GRU)
    ids = keras.Input([None], dtype="int32")
    y = layers.Embedding(6, 3, mask_zero=True)(ids)
    y = layers.Bidirectional(kind(2, return_sequences=True, dropout=0.5))(y)
    model = keras.Model(ids, [y, layers.SimpleRNN(2, go_backwards=case.choice(False, True))(y)])
    feeds = [{"ids": case.ints(0, 3, *shape)} for shape in ((3, case.size(4, 7)), (1, 1))]
    _save(case, model.weights, model, [_spec("ids", None, None, dtype=tf.int32)], *feeds)


def _freeze(case, lower_control_flow):
    weights = tf.Variable(case.normal(2))
    layer = keras.layers.LSTM(2, return_sequences=True)

    @tf.function
    def serve(x):
        y = layer(x, mask=x[..., 0] > -0.5)
        for i in tf.range(tf.shape(x)[1]):
            if i % 2 == 0:
                y = y * weights
        sign, z = tf.cond(x[0, 0, 0] > 0, lambda: (1, tf.map_fn(tf.exp, y)), lambda: (-1, y))
        return z, sign, tf.switch_case(tf.shape(x)[0] - 1, [lambda: y, lambda: -y, lambda: y + weights])

    frozen = convert_variables_to_constants_v2(
        serve.get_concrete_function(_spec("x", None, None, 2)), lower_control_flow
    )
    Path(case.path("model.pb")).write_bytes(frozen.graph.as_graph_def().SerializeToString())
    for batch in (1, 2, 3):
        x = case.normal(batch, case.size(), 2)
        x[0, 0, 0] = batch - 1.5
        case.run({"x": x}, {tensor.name: y.numpy() for tensor, y in zip(frozen.outputs, serve(x), strict=True)})


def frozen_with_functions(case):
    _freeze(case, lower_control_flow=False)


def frozen_with_switches(case):
    _freeze(case, lower_control_flow=True)


def stateful_layer(case):
    model = keras.Sequential([keras.layers.GRU(2, stateful=True, batch_input_shape=[1, None, 2])])
    _export(case, _holding(model.weights, model.layers[0].states), {"step": model}, [_spec("x", 1, None, 2)])
    model = tf.saved_model.load(case.path())
    for _ in range(3):
        feed = {"x": case.normal(1, case.size(), 2)}
        case.call("step", feed, _answers(model, "step", feed))


def kept_for_gradients(case):
    """A function that was traced under a tape also returns what its gradient needs."""
    weights = tf.Variable(case.normal(2))

    @tf.function
    def forward(x):
        scaled = tf.cond(x[0, 0] > 0, lambda: tf.exp(x) * weights, lambda: x)
        return tf.scan(lambda total, row: tf.tanh(total * weights + row), scaled)

    def serve(x):
        with tf.GradientTape() as tape:
            y = forward(x)
        tape.gradient(y, weights)
        return y

    _save(case, [weights], serve, [_spec("x", None, 2)], *({"x": s * abs(case.normal(3, 2))} for s in (1, -1)))


def dropout(case):
    def serve(x, rate, training):
        noisy = tf.cond(training, lambda: x + tf.random.normal(tf.shape(x)), lambda: x)
        return tf.nn.dropout(x, rate), tf.nn.experimental.stateless_dropout(x, rate, [1, 2], noise_shape=[1, 3]), noisy

    specs = [_spec("x", None, 3), _spec("rate"), _spec("training", dtype=tf.bool)]
    _save(case, [], serve, specs, {"x": case.normal(2, 3), "rate": np.float32(0), "training": False})


def sharded_variables(case):
    variables = [tf.Variable(case.normal(40, 3)), tf.Variable(["a", "bcd"]), tf.Variable(case.normal(3), name="twin")]
    with tf.device("CPU:1"):
        variables.append(tf.Variable(case.normal(3), name="twin"))

    def serve(ids):
        return tf.gather(variables[0], ids) * variables[2] + variables[3], variables[1] + "!"

    policy = tf.train.experimental.MaxShardSizePolicy(200)
    feed = {"ids": case.ints(0, 40, 8)}
    _save(case, variables, serve, [_spec("ids", None, dtype=tf.int32)], feed, experimental_sharding_callback=policy)


def tables(case):
    lookup = tf.lookup
    index = lookup.TextFileIndex
    file = case.text_file("words.txt", "a\nb c\n猫\n")
    initializer = lookup.TextFileInitializer(
        file, tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER, value_index_offset=2
    )
    from_file = lookup.StaticHashTable(initializer, -1)
    inverse = lookup.StaticHashTable(lookup.KeyValueTensorInitializer(np.int64([2, 4]), ["two", "four"]), "")
    restored = lookup.experimental.MutableHashTable(tf.string, tf.float32, 0.5)
    restored.insert(["a", "z"], case.normal(2))

    def serve(words):
        ids = from_file.lookup(words)
        return ids, inverse.lookup(ids), restored.lookup(words), restored.lookup(words, tf.cast(ids, tf.float32))

    feed = {"words": np.char.encode(["猫", "z", "a", "b"])}
    _save(case, [from_file, inverse, restored], serve, [_spec("words", None, dtype=tf.string)], feed)


def assertions(case):
    def row_sum(row):
        tf.debugging.assert_less(row, 9.0, "too large")
        return tf.reduce_sum(row)

    def serve(x):
        tf.debugging.assert_greater(x, -9.0, "too small")
        return tf.map_fn(row_sum, tf.ensure_shape(x, [None, 2])), tf.debugging.check_numerics(1 / x, "inverse")

    _save(case, [], serve, [_spec("x", None, None)], {"x": case.normal(3, 2)})


def state(case):
    total, seen = tf.Variable(case.normal(2)), tf.Variable(tf.zeros([0], tf.int64), shape=[None])
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)

    @tf.function
    def add(ids):
        before = total.read_value()
        for i in ids:
            if i > 1:
                total.assign_sub(tf.gather([1.0, 2.0, 3.0, 4.0, 5.0], i) * tf.ones(2))
        return before, total.read_value()

    def count(ids):
        table.insert(ids, table.lookup(ids) + 1)
        table.remove(ids[:1] + 1)
        return table.lookup(tf.range(5, dtype=tf.int64)), table.size()

    functions = {
        "add": add,
        "count": count,
        "remember": lambda ids: (seen.assign(tf.concat([seen, ids], 0)), total + 0),
    }
    _export(case, _holding(total, seen, table), functions, [_spec("ids", None, dtype=tf.int64)])
    model = tf.saved_model.load(case.path())
    for name in list(functions) * 3:
        feed = {"ids": case.ints(0, 5, case.size()).astype("int64")}
        case.call(name, feed, _answers(model, name, feed))


def complex_variable(case):
    scale, phase = tf.Variable(case.normal(2)), tf.Variable(tf.complex(case.normal(2), case.normal(2)))
    functions = {"serving_default": lambda x: x * scale, "turned": lambda x: x * tf.abs(phase)}
    _export(case, _holding(scale, phase), functions, [_spec("x", 2)])
    feed = {"x": case.normal(2)}
    case.run(feed, _answers(tf.saved_model.load(case.path()), "serving_default", feed))
