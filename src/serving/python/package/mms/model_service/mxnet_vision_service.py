from typing import Any

from mms.model_service.mxnet_model_service import MXNetBaseService
from mms.utils.mxnet import image, ndarray


class MXNetVisionService(MXNetBaseService):
    """Stretches each picture to the signature's size, keeps its levels at 0 to 255, and names the best five classes."""

    def _preprocess(self, data: Any) -> Any:
        return [
            image.transform_shape(image.resize(image.read(file), port["data_shape"][3], port["data_shape"][2]))
            for file, port in zip(data, self.signature["inputs"])
        ]

    def _postprocess(self, data: Any) -> Any:
        return [ndarray.top_probability(output, self.labels) for output in data]
