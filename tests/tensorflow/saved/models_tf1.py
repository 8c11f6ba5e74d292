"""Frozen graphs, checkpoints and SavedModels of TensorFlow 1.14."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.function import Defun

cells = tf.nn.rnn_cell


@contextmanager
def fresh(seed):
    config = tf.ConfigProto(device_count={"CPU": 2}, inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    with tf.Graph().as_default(), tf.Session(config=config):
        tf.set_random_seed(seed)
        yield


def _initialized():
    session = tf.get_default_session()
    session.run([tf.global_variables_initializer(), tf.tables_initializer()])
    return session


def _named(outputs):
    return {f"y{i}": tf.identity(output, f"y{i}") for i, output in enumerate(tf.nest.flatten(outputs))}


def _record(case, outputs, feeds, *flags):
    for feed in feeds:
        answers = tf.get_default_session().run(outputs, {name + ":0": value for name, value in feed.items()})
        case.run(feed, answers, *flags)


def _freeze(case, outputs, *feeds, keep=()):
    outputs = _named(outputs)
    session = _initialized()
    graph = tf.graph_util.convert_variables_to_constants(session, session.graph_def, [*outputs, *keep])
    Path(case.path("model.pb")).write_bytes(graph.SerializeToString())
    _record(case, outputs, feeds)


def _signature(inputs, outputs):
    return tf.saved_model.predict_signature_def({x.op.name: x for x in inputs}, outputs)


def _export(case, signatures, **options):
    builder = tf.saved_model.Builder(case.path())
    options.setdefault("main_op", tf.tables_initializer())
    assets = tf.get_collection(tf.GraphKeys.ASSET_FILEPATHS)
    builder.add_meta_graph_and_variables(tf.get_default_session(), ["serve"], signatures, assets, **options)
    builder.save()
    return builder


def _save(case, inputs, outputs, *feeds, **options):
    outputs = _named(outputs)
    _initialized()
    _export(case, {"serving_default": _signature(inputs, outputs)}, **options)
    _record(case, outputs, feeds)


def _input(name, *shape, dtype=tf.float32):
    return tf.placeholder(dtype, shape, name)


def _sequences(case):
    for batch, steps in ((case.size(), case.size(3, 7)), (1, 1)):
        yield {"x": case.normal(batch, steps, 3), "lengths": case.ints(0, steps + 1, batch)}


def dynamic_rnn(case):
    x, lengths = _input("x", None, None, 3), _input("lengths", None, dtype=tf.int32)
    stacked = cells.MultiRNNCell(
        [cells.BasicRNNCell(2), cells.LSTMCell(3, use_peepholes=True, num_proj=2, cell_clip=1)]
    )
    outputs = [
        tf.nn.dynamic_rnn(stacked, x, case.choice(lengths, None), dtype=tf.float32, scope="stacked"),
        tf.nn.dynamic_rnn(cells.GRUCell(case.size()), x, dtype=tf.float32, time_major=True, scope="by_time"),
        tf.nn.bidirectional_dynamic_rnn(cells.BasicLSTMCell(2), cells.GRUCell(3), x, lengths, dtype=tf.float32),
    ]
    _freeze(case, outputs, *_sequences(case))


def static_rnn_with_lengths(case):
    x, lengths = _input("x", None, 3, 2), _input("lengths", None, dtype=tf.int32)
    outputs = tf.nn.static_rnn(cells.GRUCell(2), tf.unstack(x, axis=1), dtype=tf.float32, sequence_length=lengths)
    _freeze(case, outputs, *({"x": case.normal(2, 3, 2), "lengths": case.ints(0, most, 2)} for most in (2, 4)))


def greedy_decoder(case):
    seq2seq = tf.contrib.seq2seq
    x, lengths = _input("x", None, None, 3), _input("lengths", None, dtype=tf.int32)
    cell = seq2seq.AttentionWrapper(cells.GRUCell(3), seq2seq.LuongAttention(3, x, tf.maximum(lengths, 1)))
    helper = seq2seq.GreedyEmbeddingHelper(tf.constant(case.normal(5, 2)), tf.zeros_like(lengths), 1)
    decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(tf.shape(x)[0], tf.float32), tf.layers.Dense(5))
    outputs, _, found = seq2seq.dynamic_decode(decoder, impute_finished=True, maximum_iterations=4)
    _freeze(case, [outputs, found], *_sequences(case))


def nested_control_flow(case):
    x, n = _input("x", None), _input("n", dtype=tf.int32)
    weights = tf.Variable(case.normal())

    def inner(i, total):
        return tf.while_loop(lambda j, _: j < i, lambda j, t: (j + 1, tf.tanh(t * weights + x)), (0, total))[1]

    def turn(i, total, grown):
        total = tf.cond(tf.equal(i % 2, 0), lambda: inner(i, total), lambda: total - 1)
        return i + 1, total, tf.concat([grown, total[:1]], 0)

    def loop():
        shapes = (tf.TensorShape([]), x.shape, x.shape)
        return tf.while_loop(lambda i, *_: i < n, turn, (0, x, x[:0]), shapes)[1:]

    positive = tf.reduce_sum(x) > 0
    outputs = [
        tf.cond(positive, loop, lambda: (x, tf.cond(n > 2, lambda: x * 2, lambda: tf.constant([7.0])))),
        tf.cond(positive, lambda: tf.cond(positive, lambda: 1, lambda: 2), lambda: 3),
        tf.case([(n < 1, lambda: x), (n < 4, lambda: -x)], lambda: x * x),
    ]
    feeds = [{"x": sign * abs(case.normal(3)), "n": np.int32(n)} for sign in (1, -1) for n in (0, case.size(3, 6))]
    _freeze(case, outputs, *feeds)


def tensor_arrays(case):
    x = _input("x", None, 2)
    count = tf.shape(x)[0]
    growing = tf.while_loop(
        lambda i, _: i < count,
        lambda i, array: (i + 1, array.write(i, x[: i + 1])),
        (0, tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)),
    )[1]
    shuffled = tf.TensorArray(tf.float32, count, clear_after_read=False).scatter(tf.range(count)[::-1], x)
    outputs = [
        tf.map_fn(lambda row: tf.map_fn(lambda cell: cell * tf.reduce_sum(row), row), x),
        tf.map_fn(lambda row: (row[0] > 0, tf.argmax(row)), x, (tf.bool, tf.int64)),
        tf.scan(lambda total, row: total * 0.5 + row, x, reverse=case.choice(False, True)),
        tf.foldr(lambda total, row: total * row, x),
        [growing.concat(), growing.size(), shuffled.stack(), shuffled.gather([0, 0])],
        tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, count - 1]).read(1),
        tf.TensorArray(tf.float32, count + 1, element_shape=[2]).unstack(x).write(count, x[0]).stack(),
        tf.TensorArray(tf.float32, 3, element_shape=[2]).write(1, x[0]).stack(),
    ]
    _freeze(case, outputs, {"x": case.normal(case.size(), 2)}, {"x": case.normal(1, 2)})


def dropout(case):
    x, keep = _input("x", None, 3), tf.placeholder(tf.float32, name="keep")
    training = tf.placeholder_with_default(False, [], "training")
    normalized = tf.layers.batch_normalization(x, training=training)
    outputs = [
        tf.nn.dropout(x, keep),
        x / keep * tf.floor(keep + tf.random_uniform(tf.shape(x))),
        tf.layers.dropout(normalized, 0.5, training=training),
    ]
    feed = {"x": case.normal(2, 3), "keep": np.float32(1)}
    _freeze(case, outputs, feed, {**feed, "training": False})


def any_node(case):
    """Its default signature has ops that are not supported."""
    x, other = _input("x", None, 2), _input("other", 2)
    hidden = tf.nn.relu(x + case.normal(2), "hidden")
    first, second = tf.split(tf.Variable(case.normal(2)) * hidden, 2, 1, name="halves")
    odd = tf.py_func(abs, [first], tf.float32, name="python") + tf.random_poisson(second, [], name="poisson")
    _freeze(case, [tf.add(first, second, "sum") + other, odd])
    _record(case, {"sum": "sum:0", "halves:1": second}, [{"x": case.normal(3, 2)}, {"hidden": case.normal(1, 2)}])
    _record(case, {"sum:0": "sum:0"}, [{"x": case.normal(3, 2)}])


def long_chain(case):
    y = x = _input("x", 2)
    positive = x[0] > 0
    for _ in range(140):
        y = tf.cond(positive, lambda y=y: -y, lambda y=y: y)
    _freeze(case, y, {"x": abs(case.normal(2))})


def frozen_table(case):
    words = _input("words", None, dtype=tf.string)
    ids = tf.contrib.lookup.index_table_from_tensor(["a", "bb", "猫"], default_value=-7).lookup(words)
    _freeze(case, ids, {"words": np.array([b"bb", b"", "猫".encode()])}, keep=[tf.tables_initializer().name])


def checkpoint(case):
    """With its training graph, in two shards."""
    x, labels = _input("x", None, 3), _input("labels", None, 2)
    with tf.device("/cpu:1"):
        hidden = tf.layers.dense(x, 4, tf.tanh)
    scores = tf.layers.dense(hidden, 2)
    outputs = _named(tf.nn.softmax(scores))
    train = tf.train.AdamOptimizer(0.5).minimize(tf.reduce_sum(tf.square(scores - labels)), name="train")
    session = _initialized()
    saver = tf.train.Saver(sharded=True)
    feed = {"x": case.normal(2, 3)}
    saver.save(session, case.path("model-0"))
    _record(case, outputs, [feed])
    session.run(train, {x: case.normal(2, 3), labels: case.normal(2, 2)})
    saver.save(session, case.path("model-1"), write_meta_graph=False)
    _record(case, outputs, [feed], "--weights", "{folder}/model-1.index")
    case.path(case.choice("model-0.meta", "model-0.index", "model-0"))


def partitioned_variables(case):
    ids = _input("ids", None, dtype=tf.int32)
    rows = tf.get_variable("rows", [150, 1], partitioner=tf.fixed_size_partitioner(case.size()))
    columns = tf.get_variable("columns", [1, 5], partitioner=tf.fixed_size_partitioner(2, 1), use_resource=True)
    others = [
        tf.Variable(["", "a\0b", "x" * 200]),
        tf.Variable([True, False]),
        tf.Variable(case.normal(2), dtype=tf.float16),
        tf.Variable(2**40, dtype=tf.int64, use_resource=True),
        tf.Variable(np.zeros([0, 2])),
    ]
    tf.Variable([1j])
    product = tf.matmul(tf.nn.embedding_lookup(rows, ids, case.choice("mod", "div")), columns)
    _save(case, [ids], [product, others], {"ids": case.ints(0, 150, 9)}, strip_default_attrs=True)


def tables(case):
    lookup = tf.contrib.lookup
    words = _input("words", None, None, dtype=tf.string)
    vocabulary = case.text_file("words.txt", "a\r\nb c\r\n猫\r\nlast")
    columns = case.text_file("columns.txt", "1,a,0.5\n2,last,-2e3\n")
    ids = lookup.index_table_from_file(vocabulary, vocab_size=3).lookup(words)
    restored = lookup.MutableHashTable(tf.string, tf.float32, [0.0, 9.0])
    tf.get_default_session().run(restored.insert(["a", "b c"], case.normal(2, 2)))
    outputs = [
        [ids, restored.lookup(words), restored.size()],
        lookup.index_to_string_table_from_file(vocabulary, default_value="?").lookup(ids),
        lookup.HashTable(lookup.TextFileInitializer(columns, tf.string, 1, tf.float32, 2, delimiter=","), 0).lookup(
            words
        ),
        lookup.HashTable(lookup.KeyValueTensorInitializer(*[tf.range(200000, dtype=tf.int64)] * 2), 5).lookup(ids),
    ]
    _save(case, [words], outputs, {"words": np.char.encode([["b c", "猫"], ["last", "a"]])})


def sparse_input_and_function(case):
    @Defun(tf.float32, tf.float32)
    def both(a, b):
        return tf.nn.top_k(a * b, 2).indices, a - b

    x = tf.sparse_placeholder(tf.float32, name="x")
    outputs = _named(both(x.values, tf.Variable(case.normal())))
    _initialized()
    _export(case, {"serving_default": tf.saved_model.predict_signature_def({"x": x}, outputs)}, main_op=None)
    _record(
        case, outputs, [{"x/values": case.normal(3), "x/indices": np.int64([[0], [2], [3]]), "x/shape": np.int64([5])}]
    )


def tags(case):
    x = _input("x", 2)
    weights = tf.Variable(case.normal(2))
    served, other = {"y": x * weights}, {"y": x - weights}
    builder = tf.saved_model.Builder(case.path())
    builder.add_meta_graph_and_variables(_initialized(), ["serve", "gpu"], {"only": _signature([x], other)})
    builder.add_meta_graph(["serve"], {"first": _signature([x], served), "second": _signature([x], other)})
    builder.save()
    _record(case, served, [{"x": case.normal(2)}], "--signature", "first")
    _record(case, other, [{"x": case.normal(2)}], "--signature", "second")
    _record(case, other, [{"x": case.normal(2)}], "--tags", "gpu,serve")


def state(case):
    x = _input("x", dtype=tf.int32)
    total, turns = tf.Variable(case.size()), tf.Variable([0, 0], use_resource=True)

    def turn(i):
        with tf.control_dependencies([tf.scatter_add(turns, [i % 2], [i])]):
            return i + 1

    added = tf.cond(x > 0, lambda: tf.assign_add(total, x), lambda: tf.identity(total))
    with tf.control_dependencies([tf.while_loop(lambda i: i < x, turn, [0])]):
        counted = turns.read_value()
    outputs = {"add": {"y": added}, "count": {"y": counted}, "get": {"y": total + tf.reduce_sum(turns) * x}}
    session = _initialized()
    _export(case, {name: _signature([x], output) for name, output in outputs.items()})
    for name in ["add", "count", "get"] * 3:
        value = case.size(-2, 5)
        case.call(name, {"x": value}, session.run(outputs[name], {x: value}))
