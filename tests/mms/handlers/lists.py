"""A 0.x service for lists of numbers, which is unwell once it has been sent a 13."""

import mxnet as mx
from mms.model_service.mxnet_model_service import MXNetBaseService


class Lists(MXNetBaseService):
    unwell = False

    def _preprocess(self, data):
        self.unwell = data[0][0][0] == 13
        return [mx.nd.array(data[0]) * 2]

    def _postprocess(self, data):
        return {"sum": float(data[0].sum().asscalar()), "best": int(data[0].argmax(axis=1).asscalar())}

    def ping(self):
        if self.unwell:
            raise RuntimeError("unwell")
