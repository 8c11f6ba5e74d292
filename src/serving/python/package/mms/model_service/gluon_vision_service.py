from typing import Any

import mxnet as mx
from mms.model_service.mxnet_model_service import GluonImperativeBaseService
from mms.utils.mxnet import image, ndarray

_IMAGENET_MEAN = [0.485, 0.456, 0.406]
_IMAGENET_STD = [0.229, 0.224, 0.225]


class GluonVisionService(GluonImperativeBaseService):
    """Classifies pictures with a network that was trained as those of Gluon's model zoo were."""

    def _preprocess(self, data: Any) -> Any:
        inputs = []
        for file, port in zip(data, self.signature["inputs"]):
            height, width = port["data_shape"][2:]
            levels = image.resize(image.read(file), width, height, interp=1).astype("float32") / 255
            pixels = image.color_normalize(levels, mx.nd.array(_IMAGENET_MEAN), mx.nd.array(_IMAGENET_STD))
            inputs.append(image.transform_shape(pixels))
        return inputs

    def _inference(self, data: Any) -> Any:
        super()._inference(data)
        return self.net(data[0].as_in_context(self.ctx)).softmax()

    def _postprocess(self, data: Any) -> Any:
        return [ndarray.top_probability(row.expand_dims(0), self.labels) for row in data]
