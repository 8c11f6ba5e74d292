"""Writes examples_model/, a SavedModel that takes tf.Examples, with a warm-up file. Needs tensorflow-serving-api.

With v = x + 10 * n + the length of s, it regresses to v, and scores the classes "low" and "high" as -v and v.
"""

import shutil
from pathlib import Path

import tensorflow.compat.v1 as tf
from tensorflow_serving.apis import prediction_log_pb2

FOLDER = Path(__file__).parent / "examples_model"


def save_model():
    examples = tf.placeholder(tf.string, [None], "examples")
    kinds = {"x": (tf.float32, None), "n": (tf.int64, 0), "s": (tf.string, "")}
    features = tf.io.parse_example(examples, {name: tf.io.FixedLenFeature([], *kind) for name, kind in kinds.items()})
    value = (
        features["x"] + tf.cast(10 * features["n"], tf.float32) + tf.cast(tf.strings.length(features["s"]), tf.float32)
    )
    classes = tf.tile([["low", "high"]], [tf.shape(value)[0], 1])
    x, factor = tf.placeholder(tf.float32, [None], "x"), tf.placeholder(tf.float32, [], "factor")
    signatures = {
        "classify": tf.saved_model.classification_signature_def(examples, classes, tf.stack([-value, value], 1)),
        "regress": tf.saved_model.regression_signature_def(examples, value),
        "scale": tf.saved_model.predict_signature_def({"x": x, "factor": factor}, {"y": x * factor}),
    }
    signatures["scale"].defaults["factor"].CopyFrom(tf.make_tensor_proto(3.0))
    builder = tf.saved_model.Builder(str(FOLDER))
    builder.add_meta_graph_and_variables(tf.Session(), ["serve"], signatures)
    builder.save()
    (FOLDER / "variables").rmdir()


def save_warm_up():
    logs = [prediction_log_pb2.PredictionLog() for _ in range(4)]
    predict, classify = logs[0].predict_log.request, logs[1].classify_log.request
    regress, both = logs[2].regress_log.request, logs[3].multi_inference_log.request
    predict.model_spec.signature_name = "scale"
    predict.inputs["x"].CopyFrom(tf.make_tensor_proto([1.0, 2.0]))
    for name, request in (("classify", classify), ("regress", regress)):
        request.model_spec.signature_name = name
        both.tasks.add(model_spec=request.model_spec, method_name=f"tensorflow/serving/{name}")
    for request in (classify, regress, both):
        request.input.example_list.examples.add().features.feature["x"].float_list.value.append(1)
    (FOLDER / "assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(FOLDER / "assets.extra/tf_serving_warmup_requests")) as writer:
        for log in logs:
            writer.write(log.SerializeToString())


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    with tf.Graph().as_default():
        save_model()
    save_warm_up()
