"""A gRPC client for any method. It learns the messages from the server, through gRPC's own reflection client."""

from contextlib import contextmanager

import grpc
import numpy as np
import pytest
from google.protobuf import descriptor_pool, json_format, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
SERVICES = [
    "tensorflow.serving.PredictionService",
    "tensorflow.serving.ModelService",
    "inference.GRPCInferenceService",
]
# NumPy's name, TensorFlow's, and the list that holds the values.
TYPES = {
    "float16": ("DT_HALF", "half_val"),
    "float32": ("DT_FLOAT", "float_val"),
    "float64": ("DT_DOUBLE", "double_val"),
    "bool": ("DT_BOOL", "bool_val"),
    "object": ("DT_STRING", "string_val"),
    **{name: (f"DT_{name.upper()}", "int_val") for name in ("int8", "int16", "int32", "uint8", "uint16")},
    **{name: (f"DT_{name.upper()}", f"{name}_val") for name in ("int64", "uint32", "uint64")},
}


class Client:
    def __init__(self, channel):
        self.channel = channel
        self.pool = descriptor_pool.DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
        services = map(self.pool.FindServiceByName, SERVICES)
        self.methods = {method.name: method for service in services for method in service.methods}

    def request(self, name, /, **fields):
        """The fields are in protobuf's JSON form."""
        return json_format.ParseDict(fields, message_factory.GetMessageClass(self.methods[name].input_type)())

    def stub(self, name):
        """It takes a message, or its bytes."""
        method = self.methods[name]
        return self.channel.unary_unary(
            f"/{method.containing_service.full_name}/{name}",
            lambda request: request if isinstance(request, bytes) else request.SerializeToString(),
            message_factory.GetMessageClass(method.output_type).FromString,
        )

    def call(self, name, /, **fields):
        return self.stub(name)(self.request(name, **fields), timeout=30)

    def predict_request(self, model, inputs, signature="", raw=False):
        request = self.request("Predict", model_spec={"name": model, "signature_name": signature})
        for name, values in inputs.items():
            fill_tensor(request.inputs[name], np.asarray(values), raw)
        return request

    def predict(self, model, inputs, signature="", raw=False, **options):
        reply = self.stub("Predict")(self.predict_request(model, inputs, signature, raw), **{"timeout": 60} | options)
        return {name: read_tensor(tensor) for name, tensor in reply.outputs.items()}


def fill_tensor(tensor, values, raw):
    values = values.astype(object) if values.dtype.kind == "S" else values
    tensor.dtype, field = TYPES[values.dtype.name]
    for size in values.shape:
        tensor.tensor_shape.dim.add(size=size)
    if raw and field != "string_val":
        tensor.tensor_content = values.tobytes()
    else:
        getattr(tensor, field).extend((values.view(np.uint16) if field == "half_val" else values).ravel().tolist())


def read_tensor(tensor):
    type_name = tensor.DESCRIPTOR.fields_by_name["dtype"].enum_type.values_by_number[tensor.dtype].name
    dtype, field = next((dtype, field) for dtype, (name, field) in TYPES.items() if name == type_name)
    values = list(getattr(tensor, field))
    array = np.uint16(values).view(dtype) if field == "half_val" else np.array(values, dtype)
    return array.reshape([dim.size for dim in tensor.tensor_shape.dim])


def open_channel(server, *options):
    return grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}", [*CHANNEL_OPTIONS, *options])


@contextmanager
def connected(server):
    with open_channel(server) as channel:
        yield Client(channel)


@contextmanager
def refused(code, words=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    assert caught.value.code().name == code, caught.value.details()
    assert words in caught.value.details()
