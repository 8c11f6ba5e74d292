"""The models that record.py builds. A case gets a Bench, and declares inputs and outputs on it or returns a model."""

import numpy as np

CASES = {}
USUAL = ("keras224", "tf_keras", "keras3")
RECENT = ("tf_keras", "keras3")


def case(*flavours, formats=("h5", "keras"), name=None):
    def register(build):
        build.flavours, build.formats = flavours or USUAL, formats
        CASES[name or build.__name__] = build
        return build

    return register


@case()
def activations(t):
    L, x = t.layers, t.input(4, 5)
    names = "elu exponential hard_sigmoid linear relu selu sigmoid softmax softplus softsign tanh"
    if t.is_recent:
        names += " gelu mish swish"
    if t.flavour == "keras3":
        names += " celu hard_silu hard_swish hard_tanh leaky_relu log_sigmoid log_softmax relu6 silu tanh_shrink"
    wide = L.Dense(6)(x)
    wide = L.Add()([wide] * 4)
    t.each(wide, *(L.Activation(name) for name in names.split()))
    t.each(wide, L.ELU(0.7), L.LeakyReLU(0.1), L.PReLU(), L.PReLU(shared_axes=[1]), L.Softmax(), L.Softmax(axis=1))
    t.each(wide, L.ReLU(), L.ReLU(6.0), L.ReLU(2.0, 0.2, 0.5), L.ReLU(negative_slope=0.3), L.ReLU(threshold=1.0))
    if t.flavour != "keras3":
        t.each(wide, L.ThresholdedReLU(0.4))
    if t.is_recent:
        t.each(wide, L.Softmax(axis=[1, 2]), L.Dense(3, activation=L.LeakyReLU(0.4)))


@case(formats=("h5", "keras", "json"))
def core(t):
    L, x = t.layers, t.input(4, 5, declared=(None, 5))
    t.each(x, L.Dense(3), L.Dense(2, activation="relu", use_bias=False), L.ActivityRegularization(0.1, 0.1))
    t.each(x, L.Dropout(0.5), L.AlphaDropout(0.5), L.GaussianDropout(0.5), L.GaussianNoise(1), L.SpatialDropout1D(0.5))
    t.each(t.input(2, 3, 4), L.SpatialDropout2D(0.5), L.Dense(2), L.TimeDistributed(L.Conv1D(2, 2)))
    t.each(t.input(2, 2, 3, 2), L.SpatialDropout3D(0.5))
    t.each(t.feed(np.array([[1, 0], [7, 3], [2, 2]], "int32")), L.Embedding(8, 3))
    if t.is_recent:
        t.each(x, L.Identity(), L.EinsumDense("abc,cde->abde", (None, 2, 3), bias_axes="d", activation="tanh"))
        t.each(x, L.EinsumDense("...x,xy->...y", 4, bias_axes="y"), L.Dense(2, dtype="float64"))


@case()
def convolutions(t):
    L, line, image, volume = t.layers, t.input(9, 4), t.input(7, 8, 4, declared=(None, None, 4)), t.input(4, 5, 4, 2)
    t.each(line, L.Conv1D(3, 3), L.Conv1D(3, 4, strides=2, padding="same"), L.SeparableConv1D(3, 3, strides=2))
    t.each(line, L.Conv1D(2, 3, padding="causal", dilation_rate=2, activation="relu", use_bias=False))
    t.each(image, L.Conv2D(3, (3, 2), strides=(2, 1), padding="same"), L.Conv2D(3, 2, dilation_rate=(2, 3)))
    t.each(image, L.SeparableConv2D(3, 3, depth_multiplier=2, padding="same", activation="tanh"))
    t.each(image, L.DepthwiseConv2D(3, strides=2, padding="same"), L.DepthwiseConv2D((2, 3), depth_multiplier=3))
    t.each(volume, L.Conv3D(3, (2, 3, 1), strides=(1, 2, 1), padding="same"), L.Conv3DTranspose(2, 3, strides=2))
    for size, stride in [(3, 2), (2, 2), (4, 2), (1, 3), (2, 1)]:
        t.each(image, *(L.Conv2DTranspose(2, size, strides=stride, padding=mode) for mode in ("same", "valid")))
    fixed = t.input(3, 4, 2)
    for size, mode, extra in [(3, "same", (1, 0)), (4, "same", 1), (3, "valid", (1, 0))]:
        t.each(fixed, L.Conv2DTranspose(2, size, strides=2, padding=mode, output_padding=extra))
    if t.is_recent:
        t.each(line, L.Conv1DTranspose(2, 3, strides=2, padding="same"), L.DepthwiseConv1D(3, depth_multiplier=2))
        t.each(image, L.Conv2D(6, 3, groups=2))


@case("keras224")
def channels_first(t):
    L, x, first = t.layers, t.input(3, 6, 5), {"data_format": "channels_first"}
    t.each(x, L.Conv2D(2, 3, **first), L.MaxPooling2D(**first), L.GlobalAveragePooling2D(**first), L.Flatten(**first))
    t.each(x, L.ZeroPadding2D((1, 2), **first), L.Cropping2D(1, **first), L.UpSampling2D((2, 3), **first))
    t.each(x, L.SeparableConv2D(2, 3, **first), L.Conv2DTranspose(2, 3, **first), L.BatchNormalization(axis=1))
    t.each(t.input(3, 2, 4, 5), L.ConvLSTM2D(2, 3, return_sequences=True, return_state=True, **first))


@case("keras224", "tf_keras")
def locally_connected(t):
    L = t.layers
    t.each(t.input(8, 3), L.LocallyConnected1D(2, 3, strides=2, activation="tanh"))
    t.each(t.input(5, 6, 3), L.LocallyConnected2D(2, (2, 3), strides=(2, 1)))
    t.each(t.input(3, 5, 6), L.LocallyConnected2D(2, (2, 3), data_format="channels_first"))


@case()
def pooling(t):
    for rank, x in enumerate([t.input(7, 3), t.input(7, 6, 3), t.input(4, 5, 3, 2)], start=1):
        for kind in ("Max", "Average"):
            pool, whole = (getattr(t.layers, f"{prefix}{kind}Pooling{rank}D") for prefix in ("", "Global"))
            t.each(x, pool(2), pool(3, strides=2, padding="same"), whole())
            if t.is_recent:
                t.each(x, whole(keepdims=True))


@case()
def reshaping(t):
    L, line, image, volume = t.layers, t.input(6, 3), t.input(5, 4, 3), t.input(3, 4, 3, 2)
    t.each(line, L.ZeroPadding1D((1, 2)), L.Cropping1D((2, 1)), L.UpSampling1D(3), L.Reshape((-1, 2, 3)))
    t.each(image, L.ZeroPadding2D(((0, 1), (2, 0))), L.Cropping2D(((1, 0), (0, 2))), L.UpSampling2D((3, 2)))
    t.each(image, L.UpSampling2D((2, 3), interpolation="bilinear"), L.Permute((3, 1, 2)), L.Flatten())
    t.each(volume, L.ZeroPadding3D((1, 0, 2)), L.Cropping3D((1, 0, 1)), L.UpSampling3D((1, 2, 3)))
    t.each(t.input(4), L.RepeatVector(3))
    t.each(t.input(4, 6, declared=(None, 6)), L.Reshape((-1, 2)), L.UpSampling1D(7))


@case()
def merging(t):
    L, x, y, row, other = t.layers, t.input(4, 5), t.input(4, 5), t.input(5), t.input(5)
    t.each([x, y], L.Subtract(), L.Concatenate(), L.Concatenate(axis=1), L.Dot(2), L.Dot(1, normalize=True))
    t.each([x, y, row], L.Add(), L.Multiply(), L.Average(), L.Maximum(), L.Minimum())
    t.output(L.Dot(-1)([row, other]), L.Dot((2, 1))([x, row]), L.Dot((1, 2))([row, x]))


@case()
def normalization(t):
    L, x = t.layers, t.input(3, 4, 6)
    t.each(x, L.BatchNormalization(), L.BatchNormalization(scale=False), L.BatchNormalization(center=False, axis=2))
    if not t.is_recent:
        return
    t.each(x, L.LayerNormalization(), L.LayerNormalization(axis=[1, 3], center=False), L.UnitNormalization(axis=2))
    t.each(x, L.GroupNormalization(3), L.GroupNormalization(-1, scale=False), L.GroupNormalization(1))
    if t.flavour == "keras3":
        t.each(x, L.RMSNormalization(), L.LayerNormalization(rms_scaling=True))
    else:
        t.each(x, L.BatchNormalization(axis=[1, 3]))


@case(*RECENT, formats=("keras",))
def preprocessing(t):
    L, x = t.layers, t.input(7, 10, 3, declared=(None, None, 3))
    adapted = L.Normalization()
    adapted.adapt(t.normal(7, 10, 3) * 3 + 1)
    t.each(x, adapted, L.Normalization(mean=[1, 2, 3], variance=[4, 5, 6], invert=True))
    t.each(x, L.Normalization(axis=None, mean=2.0, variance=3.0), L.Rescaling(0.5, -1), L.Rescaling([1.0, 2.0, 3.0]))
    t.each(x, L.RandomFlip(), L.RandomRotation(0.2), L.RandomZoom(0.2), L.RandomTranslation(0.1, 0.1))
    t.each(x, L.RandomContrast(0.2), L.RandomBrightness(0.2), L.Discretization([-1.0, 0.0, 0.5]))
    for method in ("bilinear", "nearest", "bicubic"):
        t.each(x, L.Resizing(5, 13, method), L.Resizing(11, 4, method))
    t.each(t.input(7, 10, 3), L.Resizing(4, 4, crop_to_aspect_ratio=True), L.CenterCrop(4, 5), L.CenterCrop(9, 6))
    t.each(t.feed(np.arange(36, dtype="uint8").reshape(3, 2, 2, 3)), L.Rescaling(1 / 255))


@case(*USUAL, "tf114")
def recurrent(t):
    L, x, h, c = t.layers, t.input(5, 4, declared=(None, 4)), t.input(3), t.input(3)
    whole = {"return_sequences": True, "return_state": True}
    t.each(x, L.LSTM(3), L.LSTM(3, go_backwards=True, **whole), L.LSTM(3, activation="relu", use_bias=False))
    t.each(x, L.GRU(3, reset_after=False, **whole), L.GRU(3, reset_after=True, recurrent_activation="hard_sigmoid"))
    t.each(x, L.SimpleRNN(3, **whole), L.SimpleRNN(3, activation=None, go_backwards=True))
    t.output(L.LSTM(3)(x, initial_state=[h, c]), L.GRU(3)(x, initial_state=h))


@case()
def recurrent_cells(t):
    L, x, whole = t.layers, t.input(5, 4, declared=(None, 4)), {"return_sequences": True, "return_state": True}
    t.each(x, L.RNN(L.GRUCell(3)), L.RNN([L.LSTMCell(3), L.GRUCell(2), L.SimpleRNNCell(4)], return_sequences=True))
    t.each(x, L.LSTM(3, activation="softsign", go_backwards=True, **whole), L.SimpleRNN(3, activation="softmax"))
    t.each(x, *(L.GRU(3, activation="softsign", reset_after=after) for after in (False, True)))
    film = t.input(3, 5, 6, 2)
    t.each(film, L.ConvLSTM2D(2, 3, padding="same", **whole), L.ConvLSTM2D(3, (2, 3), strides=2, go_backwards=True))
    if t.is_recent:
        t.each(t.input(3, 5, 2), L.ConvLSTM1D(2, 3))
        t.each(t.input(2, 3, 3, 3, 2), L.ConvLSTM3D(2, 2))
    if t.flavour == "tf_keras":
        t.each(t.input(3, 4), L.LSTM(3, time_major=True, return_sequences=True))


@case()
def stateful(t):
    L, x = t.layers, t.feed(t.normal(5, 4), batch=t.rows)
    t.each(x, L.LSTM(3, stateful=True), L.Bidirectional(L.GRU(2, stateful=True, return_sequences=True)))


@case()
def bidirectional(t):
    L, x, whole = t.layers, t.input(5, 4, declared=(None, 4)), {"return_sequences": True, "return_state": True}
    t.each(x, L.Bidirectional(L.LSTM(3, **whole)), L.Bidirectional(L.GRU(3)), L.Bidirectional(L.SimpleRNN(2), "mul"))
    t.each(x, *(L.Bidirectional(L.GRU(2, return_sequences=True), mode) for mode in ("sum", "ave", None)))
    t.each(x, L.Bidirectional(L.SimpleRNN(2, activation="softsign", return_sequences=True)))
    t.output(L.Bidirectional(L.LSTM(2))(x, initial_state=[t.input(2) for _ in range(4)]))
    if t.flavour != "keras3":
        t.each(x, L.Bidirectional(L.SimpleRNN(2, go_backwards=True, return_sequences=True)))
    if t.is_recent:
        backward = L.GRU(3, go_backwards=True, return_sequences=True)
        t.each(x, L.Bidirectional(L.LSTM(3, return_sequences=True), backward_layer=backward))


@case(*USUAL, "tf114")
def masks(t):
    L, steps = t.layers, {"return_sequences": True}
    x = L.Dropout(0.1)(L.Dense(4)(L.Embedding(8, 3, mask_zero=True)(t.ids())))
    t.each(x, L.LSTM(3), L.GRU(3, **steps), L.SimpleRNN(3, go_backwards=True, **steps))
    t.each(x, L.Bidirectional(L.LSTM(2, **steps)), L.Bidirectional(L.GRU(2)), L.GRU(2, activation="softsign", **steps))
    t.output(L.GRU(2)(L.TimeDistributed(L.Dense(3))(x)), L.GRU(2)(L.Bidirectional(L.GRU(2, **steps))(x)))
    state = t.input(3)
    t.output(L.GRU(3, **steps)(x, initial_state=state), L.SimpleRNN(3, go_backwards=True)(x, initial_state=state))
    if t.is_recent:
        t.each(x, L.GRU(2, zero_output_for_mask=True), L.RNN([L.GRUCell(2), L.LSTMCell(3)], **steps))
        t.output(L.LSTM(2)(L.Conv1D(2, 1)(x)), L.GRU(2)(L.Dense(2)(L.Conv1D(2, 1)(x)), mask=t.feed(t.normal(6) > 0)))


@case()
def merged_masks(t):
    L = t.layers
    x = L.Embedding(8, 3, mask_zero=True)(t.ids("int32", (6,)))
    values = t.normal(6, 3)
    values[:, 1::3] = 9
    y, plain = L.Masking(9.0)(t.feed(values)), t.input(6, 3)
    t.output(y, L.GlobalAveragePooling1D()(y), L.SimpleRNN(2)(L.BatchNormalization()(y)))
    for merge in (L.Add, L.Multiply, L.Maximum, L.Concatenate):
        for merged in (merge()([x, y]), merge()([plain, y])):
            t.output(merged, L.SimpleRNN(2)(merged))
    t.output(L.SimpleRNN(2)(L.Concatenate(axis=1)([x, y])))


@case(*RECENT)
def attention(t):
    L = t.layers
    ids = t.ids(declared=(6,))
    masked, own, other, residual = (L.Embedding(8, 4, mask_zero=True)(ids) for _ in range(4))
    x, y, z, scores = t.input(6, 4), t.input(5, 4), t.input(5, 4), {"return_attention_scores": True}
    t.output(L.Attention()([x, y]), L.Attention(use_scale=True)([x, y, z], **scores), L.AdditiveAttention()([x, y]))
    t.output(L.Attention(use_scale=True, score_mode="concat")([x, y]), L.Attention()([x, x], use_causal_mask=True))
    t.output(L.Attention()([masked, masked]), L.AdditiveAttention(use_scale=False)([x, masked]))
    t.output(L.MultiHeadAttention(2, 3)(x, y), L.MultiHeadAttention(2, 3, 5, output_shape=(2, 3))(x, y, z, **scores))
    t.output(L.MultiHeadAttention(2, 2, use_bias=False)(query=x, value=x, use_causal_mask=True))
    t.output(L.MultiHeadAttention(2, 2)(own, own), L.MultiHeadAttention(2, 2, dropout=0.1)(other, other))
    t.output(L.MultiHeadAttention(2, 2)(x, y, attention_mask=t.feed(t.normal(6, 5) > 0)))
    t.output(L.GRU(2)(L.LayerNormalization()(L.Add()([residual, L.MultiHeadAttention(1, 2)(residual, x)]))))
    image = t.input(3, 2, 4)
    t.output(*(L.MultiHeadAttention(2, 2, attention_axes=axes)(image, image, **scores) for axes in (None, 2)))
    if t.flavour == "keras3":
        t.output(L.GroupQueryAttention(3, 4, 2)(x, y), L.GroupQueryAttention(2, 2, 1)(masked, masked))


@case(*USUAL, "tf114", formats=("h5", "keras", "json"))
def nested(t):
    L, keras, x, y = t.layers, t.keras, t.input(4), t.input(4)
    first = [keras.Input((4,)), L.Dense(4)] if t.is_recent else [L.Dense(4, input_shape=(4,))]
    chain = keras.Sequential([*first, L.BatchNormalization(), L.Dense(4, trainable=False), L.Dense(4), L.PReLU()])
    a, b = keras.Input((4,)), keras.Input((4,))
    mixed = L.BatchNormalization(trainable=False)(L.Dense(4)(a))
    pair = keras.Model([a, b], [L.Dense(4)(chain(mixed)), L.Subtract()([b, mixed])])
    shared = L.Dense(4, activation="tanh")
    t.output(shared(shared(x)), shared(y), pair([x, y]), pair([y, shared(x)]))
    frozen = keras.Sequential([L.Dense(3), L.BatchNormalization(), L.Dense(3)])
    t.output(frozen(x), frozen(y))
    frozen.trainable = False
    inner = keras.Input((3,))
    t.each(t.input(2, 3), L.TimeDistributed(keras.Model(inner, L.Dense(2)(L.BatchNormalization()(inner)))))


@case(*RECENT)
def shared_between_models(t):
    L, x, shared = t.layers, t.input(4), t.layers.Dense(4)
    for _ in range(2):
        inner = t.keras.Input((4,))
        t.output(t.keras.Model(inner, L.Dense(3)(shared(inner)))(x))


@case(*RECENT)
def dictionaries(t):
    L, x, y = t.layers, t.input(4), t.input(3)
    a, b = t.keras.Input((4,), name="a"), t.keras.Input((3,), name="b")
    inner = t.keras.Model({"b": b, "a": a}, {"z": L.Dense(2)(a), "y": L.Dense(3)(b)})
    answers = inner({"a": x, "b": y})
    return t.keras.Model([x, y], {"second": L.Dense(2)(answers["z"]), "first": L.Dense(1)(answers["y"])})


@case(*USUAL, "tf114", formats=("h5", "keras", "json"))
def sequential(t):
    L = t.layers
    t.ids()
    words = {"mask_zero": True, "name": "words"}
    first = [t.keras.Input((6,), name="words_input"), L.Embedding(8, 4, **words)]
    if t.flavour != "keras3":
        first = [L.Embedding(8, 4, input_length=6, **words)]
    rest = [L.Bidirectional(L.LSTM(3), name="both"), L.Dropout(0.5), L.Dense(2, activation="softmax", name="classes")]
    model = t.keras.Sequential(first + rest)
    model.compile("adam", "mse")
    return model


@case("keras224", "tf114")
def model_first(t):
    L, x = t.layers, t.keras.Input((4,), dtype="int32")
    t.arrays.append(np.array([[1, 0, 3, 2]], "int32"))
    return t.keras.Sequential([t.keras.Model(x, L.Embedding(4, 2)(x), name="base"), L.Flatten(), L.Dense(2)])


@case("keras224")
def legacy(t):
    L = t.layers
    t.each(t.input(4), L.Highway(activation="tanh"), L.Highway(bias=False), L.MaxoutDense(3, nb_feature=2))


@case("keras224")
def cudnn(t):
    """Keras converts these weights when it loads them into its ordinary layers, which answer in their place."""
    L, x = t.layers, t.input(5, 4)

    def model_of(lstm, gru):
        both = L.Bidirectional(lstm(2, return_sequences=True), name="both")
        return t.keras.Model(x, [lstm(3, name="lstm")(x), gru(3, name="gru", go_backwards=True)(x), both(x)])

    def without_gpu(layer, inputs, initial_state):
        zeros = t.keras.backend.dot(inputs, t.keras.backend.zeros((4, layer.units)))
        return zeros if layer.return_sequences else zeros[:, 0], initial_state

    def predict(folder):
        twin = model_of(
            lambda *units, **rest: L.LSTM(*units, recurrent_activation="sigmoid", **rest),
            lambda *units, **rest: L.GRU(*units, recurrent_activation="sigmoid", reset_after=True, **rest),
        )
        twin.load_weights(str(folder / "whole.h5"))
        (folder / "parts.json").write_text(twin.to_json())
        (folder / "parts.h5").write_bytes((folder / "whole.h5").read_bytes())
        return twin.predict(t.arrays)

    L.CuDNNLSTM._process_batch = L.CuDNNGRU._process_batch = without_gpu
    t.predict = predict
    return model_of(L.CuDNNLSTM, L.CuDNNGRU)


@case("graph_mode", "tf_keras", formats=("h5",))
def tensorflow_ops(t):
    tf, x, y = t.tf, t.input(4, 6), t.input(4, 6)
    positive = tf.abs(x) + 0.5
    t.output(x + y, 2 - x, x * np.arange(6, dtype="float32"), x / positive, -x, positive**y, x // 0.3, x % 0.7)
    t.output(*(op(positive) for op in (tf.sqrt, tf.math.rsqrt, tf.math.log, tf.math.log1p, tf.math.reciprocal)))
    t.output(*(op(x) for op in (tf.exp, tf.square, tf.sign, tf.floor, tf.math.ceil, tf.round, tf.sin, tf.cos, tf.tanh)))
    t.output(*(op(x) for op in (tf.math.erf, tf.sigmoid, tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.selu, tf.identity)))
    t.output(*(op(x) for op in (tf.nn.softplus, tf.nn.softsign, tf.nn.leaky_relu, tf.nn.softmax, tf.nn.log_softmax)))
    t.output(tf.maximum(x, y), tf.minimum(x, 0.1), tf.math.squared_difference(x, y), tf.clip_by_value(x, -0.5, 1))
    t.output(*(tf.cast(flags, "float32") for flags in (x < y, x >= 0, tf.logical_or(x > 1, tf.logical_not(y <= 0)))))
    t.output(tf.reduce_sum(x, 1), tf.reduce_mean(x, [1, 2], keepdims=True), tf.reduce_max(x, -1), tf.reduce_prod(x, 2))
    t.output(tf.argmax(x, 2), tf.cumsum(x, 1, reverse=True), tf.matmul(x, y, transpose_b=True))
    t.output(tf.nn.bias_add(x, np.ones(6, "float32")), tf.stop_gradient(x))
    t.output(tf.reshape(x, [-1, 2, 12]), tf.transpose(x, [0, 2, 1]), tf.squeeze(tf.expand_dims(x, 1), 1))
    t.output(tf.concat([x, y], 1), tf.stack([x, y], -1), tf.tile(x, [1, 2, 3]), tf.reverse(x, [1]))
    t.output(x[:, 1], x[..., ::-2], x[:, None, 1:-1, 2], tf.gather(x, [2, 0], axis=2))
    t.output(tf.pad(x, [[0, 0], [1, 0], [2, 1]]), tf.pad(x, [[0, 0], [1, 2], [0, 1]], "REFLECT"))
    if t.is_recent:
        t.output(tf.split(x, 3, -1), tf.split(x, [1, -1, 2], 2), tf.reshape(x, (tf.shape(x)[0], -1)), tf.nn.gelu(x))
        t.output(
            tf.where(x > 0, x, y), tf.math.reduce_std(x, 1), tf.repeat(x, 2, axis=1), tf.ones_like(x), tf.nn.silu(x)
        )
        t.output(tf.image.resize(tf.expand_dims(x, -1), (5, 9)), tf.math.l2_normalize(x, -1))


@case("keras3")
def keras_ops(t):
    ops, x, y = t.keras.ops, t.input(4, 6), t.input(4, 6)
    positive = ops.abs(x) + 0.5
    t.output(x + y, 2 - x, x * np.arange(6, dtype="float32"), x / positive, -x, positive**y, x // 0.3, x % 0.7)
    t.output(*(getattr(ops, name)(positive) for name in "sqrt rsqrt log log1p reciprocal".split()))  # noqa: SIM905
    names = "exp square sign floor ceil round sin cos tanh erf sigmoid relu relu6 elu selu softplus softsign silu gelu "
    names += "leaky_relu softmax log_softmax log_sigmoid hard_sigmoid hard_silu hard_tanh normalize stop_gradient"
    t.output(*(getattr(ops, name)(x) for name in names.split()), t.keras.activations.relu(x, 0.1, 1.0))
    t.output(ops.maximum(x, y), ops.minimum(x, 0.1), ops.clip(x, -0.5, 1))
    t.output(
        x < y, x >= 0, ops.logical_or(x > 1, ops.logical_not(y <= 0)), ops.where(x > 0, x, 2), ops.cast(x, "int32")
    )
    t.output(*(getattr(ops, name)(x, axis=1) for name in "sum mean max min prod var std argmax cumsum".split()))  # noqa: SIM905
    t.output(ops.mean(x, (1, 2), keepdims=True), ops.any(x > 1, -1), ops.einsum("abc,adc->abd", x, y))
    t.output(ops.reshape(x, (-1, 2, 12)), x @ ops.transpose(y, (0, 2, 1)), ops.squeeze(ops.expand_dims(x, 1), 1))
    t.output(ops.concatenate([x, y], 1), ops.stack([x, y], -1), ops.tile(x, (1, 2, 3)), ops.flip(x, 1))
    t.output(x[:, 1], x[..., ::-2], x[:, None, 1:-1, 2], ops.take(x, np.array([2, -1]), axis=2), ops.repeat(x, 2, 1))
    t.output(ops.pad(x, [[0, 0], [1, 0], [2, 1]], constant_values=2), ops.pad(x, [[0, 0], [1, 2], [0, 1]], "reflect"))
    t.output(ops.split(x, 3, -1), ops.split(x, [1, 4], 2), ops.ones_like(x), ops.image.resize(x[..., None], (5, 9)))
    t.each([x, y], t.layers.Add(), t.layers.Concatenate())
    t.each(x, t.layers.Dense(2))


@case("keras3", formats=("keras",))
def narrow_integers(t):
    ops = t.keras.ops
    pixels, small = (t.feed(t.random.integers(100, 128, (3, 4)).astype(name)) for name in ("uint8", "int8"))
    counts = t.feed(t.random.integers(300, 900, (3, 4)).astype("int32"))
    t.output(pixels + counts, counts - pixels, small * pixels, pixels < counts, ops.maximum(small, counts), pixels * 2)
    t.output(pixels * np.arange(4), counts + np.arange(4), ops.where(counts > 600, pixels, counts))
    t.output(ops.sum(pixels, 1), ops.sum(small, 1), ops.prod(pixels, 1), ops.prod(small, 1), ops.sum(counts > 600, 1))
    t.output(ops.cumsum(pixels, 1, dtype="float32"), ops.cumsum(counts > 600, 1))


def add_application(family, size, *flavours):
    for formats, chosen in [(("keras",), {"keras3"}), (("h5",), {"keras224", "tf_keras"})]:
        if not chosen & set(flavours):
            continue

        @case(*chosen & set(flavours), formats=formats, name=f"app_{family}_{formats[0]}")
        def application(t):
            t.rows, t.spread = 2, 1.6 if family == "EfficientNetB0" else 1.3
            # These scale pixels themselves.
            scale = 100 if family.startswith(("ConvNeXt", "EfficientNet", "MobileNetV3", "RegNet", "ResNetRS")) else 1
            t.arrays.append(t.normal(size, size, 3) * scale)
            t.arrays[0][1] = np.abs(t.arrays[0][1]) * 2
            return getattr(t.keras.applications, family)(weights=None, include_top=False, input_shape=(size, size, 3))


add_application("ConvNeXtTiny", 32, *RECENT)
add_application("DenseNet121", 32, "keras3")
add_application("EfficientNetB0", 32, *RECENT)
add_application("EfficientNetV2B0", 32, "keras3")
add_application("InceptionResNetV2", 75, "keras3")
add_application("InceptionV3", 75, "keras3")
add_application("MobileNet", 32, "keras224", "keras3")
add_application("MobileNetV2", 32, "keras3")
add_application("MobileNetV3Small", 32, *RECENT)
add_application("NASNetMobile", 32, "keras3")
add_application("RegNetY002", 32, "tf_keras")
add_application("ResNet50", 32, "keras3")
add_application("ResNet50V2", 32, "keras3")
add_application("ResNetRS50", 32, "tf_keras")
add_application("VGG16", 32, "keras3")
add_application("Xception", 71, "keras3")
