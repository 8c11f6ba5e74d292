"""A service for MXNet Model Server 0.x, which subtracts the mean that the detector was trained with."""

from typing import Any

import mxnet as mx
from mms.model_service.mxnet_vision_service import MXNetVisionService
from mms.utils.mxnet import image


class ShapeService(MXNetVisionService):  # type: ignore[misc]
    def _preprocess(self, data: list[bytes]) -> list[Any]:
        picture = image.read(data[0])
        self.height, self.width = picture.shape[:2]
        height, width = self.signature["inputs"][0]["data_shape"][2:]
        batch = image.transform_shape(image.resize(picture, width, height)).astype("float32")
        return [batch - mx.nd.array([123, 117, 104]).reshape((3, 1, 1))]

    def _postprocess(self, data: list[Any]) -> list[tuple[str, int, int, int, int]]:
        across, down = self.width, self.height
        return [
            (self.labels[int(index)], int(left * across), int(top * down), int(right * across), int(bottom * down))
            for index, score, left, top, right, bottom in data[0].asnumpy()[0]
            if index >= 0 and score > 0.5
        ]
