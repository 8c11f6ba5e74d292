"""Calls every method of tensorflow-serving-api on every signature of half_plus_two. Takes PORT NAME=FOLDER..."""

import sys
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    inference_pb2,
    input_pb2,
    model_management_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
    regression_pb2,
)

X = [1.0, 2.0, 5.0]
EXAMPLES = [tf.train.Example(features={"feature": {"x": tf.train.Feature(float_list={"value": [x]})}}) for x in X]
INPUT = input_pb2.Input(example_list={"examples": EXAMPLES})

channel = grpc.insecure_channel(f"127.0.0.1:{sys.argv[1]}", [("grpc.enable_http_proxy", 0)])
predictions = prediction_service_pb2_grpc.PredictionServiceStub(channel)
management = model_service_pb2_grpc.ModelServiceStub(channel)
folders = dict(argument.split("=") for argument in sys.argv[2:])


def check_signature(spec, signature):
    expected = [x / 2 + (3 if spec["signature_name"].endswith(("y2", "y3")) else 2) for x in X]
    ((alias, port),) = signature.inputs.items()
    takes_examples = port.dtype == tf.string.as_datatype_enum
    values = [example.SerializeToString() for example in EXAMPLES] if takes_examples else X
    reply = predictions.Predict(
        predict_pb2.PredictRequest(model_spec=spec, inputs={alias: tf.make_tensor_proto(values)}), 10
    )
    (output,) = reply.outputs.values()
    np.testing.assert_array_equal(tf.make_ndarray(output).ravel(), expected)
    if not takes_examples:
        return
    method = spec["signature_name"].split("_")[0]
    task = {"model_spec": spec, "method_name": f"tensorflow/serving/{method}"}
    (among,) = predictions.MultiInference(inference_pb2.MultiInferenceRequest(tasks=[task], input=INPUT), 10).results
    if method == "regress":
        result = predictions.Regress(regression_pb2.RegressionRequest(model_spec=spec, input=INPUT), 10).result
        assert [entry.value for entry in result.regressions] == expected
        assert among.regression_result == result
    else:
        result = predictions.Classify(classification_pb2.ClassificationRequest(model_spec=spec, input=INPUT), 10).result
        assert [row.classes[0].score for row in result.classifications] == expected
        assert among.classification_result == result


for name, folder in folders.items():
    saved = saved_model_pb2.SavedModel.FromString((Path(folder) / "1/saved_model.pb").read_bytes())
    own = {key: value for key, value in saved.meta_graphs[0].signature_def.items() if not key.startswith("__")}
    question = get_model_metadata_pb2.GetModelMetadataRequest(
        model_spec={"name": name}, metadata_field=["signature_def"]
    )
    served = get_model_metadata_pb2.SignatureDefMap()
    assert predictions.GetModelMetadata(question, 10).metadata["signature_def"].Unpack(served)
    assert dict(served.signature_def) == own
    for key, signature in own.items():
        check_signature({"name": name, "signature_name": key}, signature)

config = {"name": "renamed", "base_path": folder, "model_platform": "tensorflow"}
reload = model_management_pb2.ReloadConfigRequest(config={"model_config_list": {"config": [config]}})
assert management.HandleReloadConfigRequest(reload, 30).status.error_code == 0
question = get_model_status_pb2.GetModelStatusRequest(model_spec={"name": "renamed"})
(status,) = management.GetModelStatus(question, 10).model_version_status
assert (status.version, status.state) == (1, status.AVAILABLE)
