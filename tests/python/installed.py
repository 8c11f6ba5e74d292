"""Uses an installed inferry beside other large native libraries. Run it beside a copy of examples/digits."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np

tensorflow, onnx, _ = map(importlib.import_module, ("tensorflow", "onnx", "grpc"))
inferry = importlib.import_module("inferry")
core = inferry.Core()
for device in core.available_devices:
    print(device, core.get_property(device_name=device, name="FULL_DEVICE_NAME"))

data = np.expand_dims(np.transpose(np.random.default_rng(0).random((16, 16, 1)), (2, 1, 0)), 0).astype(np.float32)
reference = importlib.import_module("onnx.reference").ReferenceEvaluator(onnx.load("digits/model.onnx"))
expected = reference.run(None, {"picture": data})[0]
inferry.serialize(model=core.read_model(model="digits/model.onnx"), model_path="ir.xml", weights_path="ir.bin")
for path in ("digits/model.onnx", "ir.xml"):
    compiled = core.compile_model(model=core.read_model(model=path), device_name="CPU")
    input_layer, output_layer = next(iter(compiled.inputs)), next(iter(compiled.outputs))
    np.testing.assert_allclose(compiled([data])[output_layer], expected, atol=1e-4)
    request = compiled.create_infer_request()
    request.infer(inputs={input_layer.any_name: data})
    np.testing.assert_allclose(request.get_output_tensor(output_layer.index).data, expected, atol=1e-4)

keras_model = tensorflow.keras.Sequential([tensorflow.keras.Input((3,)), tensorflow.keras.layers.Dense(2)])
keras_model.save("dense.h5")
rows = np.ones((1, 3), np.float32)
np.testing.assert_allclose(inferry.load("dense.h5")(rows)[0], keras_model(rows), atol=1e-5)

command = Path(sys.executable).with_name("inferry")
assert b'"seven"' in subprocess.run([command, "run", "digits", "digits/seven.png"], capture_output=True).stdout
print("passed")
