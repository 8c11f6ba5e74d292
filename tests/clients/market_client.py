"""A client in the style of 2018, on grpc.beta and tf.contrib. Takes PORT IDS.npy MODEL..., and prints float_val.

It declares 120 rows, however few it sends.
"""

import sys

import numpy as np
import tensorflow as tf
from grpc.beta import implementations
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2

channel = implementations.insecure_channel("127.0.0.1", int(sys.argv[1]))
stub = prediction_service_pb2.beta_create_PredictionService_stub(channel)
for model in sys.argv[3:]:
    request = predict_pb2.PredictRequest()
    request.model_spec.name = model
    request.model_spec.signature_name = "market_classification"
    ids = tf.contrib.util.make_tensor_proto(np.load(sys.argv[2]), shape=[120, 64], dtype=tf.float32)
    assert len(ids.float_val) < 120 * 64
    request.inputs["textdata"].CopyFrom(ids)
    print(list(stub.Predict(request, 10.0).outputs["market"].float_val))
