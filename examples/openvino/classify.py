"""Reads a digit through the API that OpenVINO's users know: classify.py MODEL.onnx PICTURE"""

import sys
import tempfile

import cv2
import numpy as np
from inferry.offline_transformations import serialize
from inferry.runtime import Core

model_path, picture_path = sys.argv[1:]
core = Core()
for device in core.available_devices:
    print(f"{device}: {core.get_property(device_name=device, name='FULL_DEVICE_NAME')}")

model = core.read_model(model=model_path)
batch, channels, height, width = 1, 1, 16, 16
model.reshape([batch, channels, height, width])
with tempfile.TemporaryDirectory() as folder:
    serialize(model=model, model_path=f"{folder}/digits.xml", weights_path=f"{folder}/digits.bin")
    compiled = core.compile_model(model=core.read_model(model=f"{folder}/digits.xml"), device_name="CPU")

input_layer, output_layer = compiled.input(), compiled.output()
print(f"input {input_layer.any_name}: {input_layer.element_type} {input_layer.shape}")
print(f"output {output_layer.any_name}: {output_layer.element_type} {output_layer.shape}")

picture = cv2.resize(cv2.imread(picture_path, cv2.IMREAD_GRAYSCALE), (width, height), interpolation=cv2.INTER_AREA)
pixels = (picture[None, None] / 127.5 - 1).astype(np.float32)
print("The digit is", compiled([pixels])[output_layer].argmax())
