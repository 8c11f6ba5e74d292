"""Whole networks, as Gluon and the symbolic API save them."""

import mxnet as mx
import mxnet_ssd
from mxnet.gluon import nn, rnn
from mxnet.gluon.model_zoo import vision
from mxnet_draw import Cases

S = mx.sym
CASES = Cases()

# One of each family, with the smallest picture that it takes.
ZOO = {
    "alexnet": 67,
    "densenet121": 224,
    "inceptionv3": 299,
    "mobilenet0.25": 64,
    "mobilenetv2_0.25": 64,
    "resnet18_v1": 64,
    "resnet50_v1": 64,
    "resnet18_v2": 64,
    "squeezenet1.0": 224,
    "squeezenet1.1": 224,
    "vgg11": 32,
    "vgg11_bn": 32,
}


def zoo_case(model, size):
    def build(d):
        d.gain = 1.3
        pictures = d.random.standard_normal((2, 3, size, size)) + 2 * d.random.standard_normal((2, 3, 1, 1))
        return d.exported(vision.get_model(model, classes=10), pictures)

    return build


for model, size in ZOO.items():
    CASES.add(zoo_case(model, size), f"zoo_{model}", is_large=True)


def ssd(d):
    network = mxnet_ssd.symbol()
    d.weights = mxnet_ssd.weights(network, d.random)
    d.inputs["data"] = d.random.uniform(-120, 130, (1, 3, 512, 512)).astype("float32")
    inner = network.get_internals()
    return [network, *(inner[f"{name}_output"] for name in ("cls_prob", "multibox_loc_pred", "multibox_anchors"))]


CASES.add(ssd, "ssd_vgg16_512", is_large=True)


def sequential(*layers):
    block = nn.HybridSequential()
    block.add(*layers)
    return block


def recurrent_case(layer):
    def build(d):
        settings = {"num_layers": d.size(1, 2), "bidirectional": d.flag(), "layout": d.choice("TNC", "NTC")}
        block = sequential(nn.Embedding(9, 4), layer(d.size(), input_size=4, **settings), nn.Dense(3, flatten=False))
        return d.exported(block, d.random.integers(0, 9, (3, 5)))

    return build


for layer in (rnn.LSTM, rnn.GRU, rnn.RNN):
    CASES.add(recurrent_case(layer), f"gluon_{layer.__name__.lower()}")


@CASES.add
def gluon_convolutional(d):
    features = [
        nn.ReflectionPad2D(1),
        nn.Conv2D(4, 3),
        nn.BatchNorm(scale=d.flag()),
        nn.PReLU(),
        nn.MaxPool2D(ceil_mode=True),
    ]
    features += [nn.Conv2DTranspose(4, 3, 2), nn.InstanceNorm(), nn.Swish(), nn.GlobalAvgPool2D(), nn.Flatten()]
    return d.exported(sequential(*features, nn.Dropout(0.5), nn.Dense(3)), d.random.standard_normal((2, 3, 7, 6)))


@CASES.add
def unrolled_cells(d):
    """Their first states are zeros of an open batch size."""
    stack = mx.rnn.SequentialRNNCell()
    stack.add(mx.rnn.BidirectionalCell(mx.rnn.LSTMCell(3, prefix="left_"), mx.rnn.GRUCell(3, prefix="right_")))
    stack.add(mx.rnn.RNNCell(2, prefix="top_"))
    x = d.input(2, 3, 4)
    fused = mx.rnn.FusedRNNCell(3, mode="gru", prefix="fused_")
    return [cell.unroll(3, x, merge_outputs=True)[0] for cell in (stack, fused)]
