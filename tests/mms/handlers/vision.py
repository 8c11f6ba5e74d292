"""A 1.x handler, as a class, that classifies pictures."""

import mxnet as mx


class Vision:
    def initialize(self, context):
        prefix = "{}/{}".format(context.system_properties["model_dir"], context.manifest["model"]["modelName"])
        symbol, arguments, states = mx.model.load_checkpoint(prefix, 0)
        self.module = mx.mod.Module(symbol, label_names=None, context=mx.cpu())
        self.module.bind(for_training=False, data_shapes=[("data", (1, 3, 24, 32))])
        self.module.set_params(arguments, states, allow_missing=True)

    def handle(self, data, context):
        picture = mx.image.imdecode(data[0].get("data") or data[0].get("body"))
        batch = mx.nd.transpose(mx.image.imresize(picture, 32, 24), (2, 0, 1)).expand_dims(axis=0)
        self.module.forward(mx.io.DataBatch([batch]))
        scores = self.module.get_outputs()[0][0]
        context.metrics.add_counter("Pictures", 1)
        return [{"best": scores.topk(k=3).asnumpy().tolist(), "score": float(scores.max().asscalar())}]
