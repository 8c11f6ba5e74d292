"""A 0.x service for an SSD that was trained on pictures less their mean."""

import mxnet as mx
from mms.model_service.mxnet_vision_service import MXNetVisionService
from mms.utils.mxnet import image


class MeanSSD(MXNetVisionService):
    def _preprocess(self, data):
        height, width = self.signature["inputs"][0]["data_shape"][2:]
        picture = image.read(data[0])
        self.sides = (picture.shape[1], picture.shape[0]) * 2
        batch = image.transform_shape(image.resize(picture, width, height)).astype("float32")
        batch[0, :, :, :] -= mx.nd.array([123.0, 117.0, 104.0]).reshape((3, 1, 1))
        return [batch]

    def _postprocess(self, data):
        return [
            [self.labels[int(row[0])], *(int(corner * side) for corner, side in zip(row[2:], self.sides))]  # noqa: B905
            for row in data[0].asnumpy()[0].tolist()
            if row[0] >= 0 and row[1] > 0.2
        ]
