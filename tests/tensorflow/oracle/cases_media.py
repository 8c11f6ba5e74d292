"""Pictures, boxes, sounds and spectra."""

import numpy as np
import tensorflow as tf

ops = tf.raw_ops


def _encoded(d, encode, content):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        file = session.run(encode(content))
    return d.feed(file)


def _pixels(d, *shape, dtype="uint8"):
    return d.random.randint(0, np.iinfo(dtype).max + 1, shape).astype(dtype)


def jpeg(d):
    colour, grey = (_encoded(d, tf.io.encode_jpeg, _pixels(d, 11, 18, channels)) for channels in (3, 1))
    return [
        tf.io.decode_jpeg(colour),
        tf.io.decode_jpeg(colour, 1, dct_method="INTEGER_ACCURATE"),
        tf.io.decode_jpeg(colour, 3, d.choice(2, 4, 8), fancy_upscaling=d.flag()),
        tf.io.decode_jpeg(grey, d.choice(0, 3)),
        tf.io.decode_and_crop_jpeg(grey, [2, 3, 5, 4]),
        tf.io.decode_image(colour, 3, expand_animations=False),
    ]


def png(d):
    files = [_encoded(d, tf.io.encode_png, _pixels(d, 2, 3, channels)) for channels in (1, 2, 3, 4)]
    deep = _encoded(d, tf.io.encode_png, _pixels(d, 2, 3, 3, dtype="uint16"))
    return [
        [tf.io.decode_png(file, channels) for file in files for channels in (0, 1, 3, 4)],
        [tf.io.decode_png(file, dtype=dtype) for file in (deep, files[2]) for dtype in (tf.uint8, tf.uint16)],
        tf.io.decode_jpeg(files[3], 3),
        tf.io.decode_image(deep, dtype=tf.float32),
    ]


def resizing(d):
    x = d.real(1, d.size(2, 9), d.size(2, 9), 1)
    outputs = []
    for resize in (ops.ResizeBilinear, ops.ResizeBicubic, ops.ResizeNearestNeighbor):
        for centres in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
            outputs.append(resize(images=x, size=[d.size(1, 14), d.size(1, 7)], **centres))
    return [
        outputs,
        ops.ResizeBilinear(images=d.ints(0, 256, 2, 2, 3, 2, dtype="uint8"), size=d.ints(1, 5, 2, fixed=[0])),
        ops.ResizeNearestNeighbor(images=d.ints(0, 9, 1, 2, 2, 1), size=tf.shape(x)[1:3]),
        [ops.ResizeArea(images=x, size=[d.size(1, 9), 3], align_corners=align) for align in (False, True)],
        tf.image.adjust_contrast(x, 1.5),
    ]


def colours(d):
    x = tf.concat([d.between(0, 1, 9, 3), [[0.0, 0.0, 0.0], [0.5, 0.5, 0.5]]], 0)
    return [tf.image.rgb_to_hsv(x), tf.image.hsv_to_rgb(x), tf.image.rgb_to_grayscale(x)]


def filters(d):
    x = d.real(1, 9, 4, 2)
    methods = ("bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic")
    moved = {"images": x, "size": [4, 3], "scale": [0.6, 1.3], "translation": [-1.2, 0.7]}
    return [
        [tf.image.resize(x, [d.size(2, 6), 5], method, antialias=True) for method in methods],
        [ops.ScaleAndTranslate(**moved, kernel_type=kernel, antialias=d.flag()) for kernel in ("box", "lanczos1")],
    ]


def crops(d):
    x, boxes, owners = d.real(2, 5, 6, 2), d.between(-0.2, 1.2, 3, 4), d.ints(0, 2, 3)
    return [
        tf.image.crop_and_resize(x, boxes, owners, [3, 4], extrapolation_value=2.0),
        tf.image.crop_and_resize(x, boxes, owners, [1, 5], "nearest"),
        tf.image.crop_and_resize(x, [[0.0, 0.0, 1.0, 1.0]], [1], d.ints(2, 5, 2, fixed=[0])),
        tf.image.crop_and_resize(x, boxes[:0], owners[:0], [2, 2]),
    ]


def suppression(d):
    given = {
        "boxes": d.between(0, 1, 12, 4, fixed=[1]),
        "scores": d.between(0, 1, 12),
        "max_output_size": d.ints(3, 12),
    }
    limits = {"iou_threshold": 0.2, "score_threshold": 0.3}
    outputs = [
        ops.NonMaxSuppression(**given, iou_threshold=0.1),
        ops.NonMaxSuppressionV2(**given, iou_threshold=d.between(0, 0.5)),
        ops.NonMaxSuppressionV3(**given, **limits),
        ops.NonMaxSuppressionV4(**given, **limits, pad_to_max_output_size=True),
        [
            ops.NonMaxSuppressionV5(**given, **limits, soft_nms_sigma=sigma, pad_to_max_output_size=d.flag())
            for sigma in (0.0, 0.1)
        ],
    ]
    for boxes_each in (1, 3):
        boxes, scores = d.between(-0.1, 1.1, 2, 7, boxes_each, 4, fixed=[2, 3]), d.between(0, 1, 2, 7, 3)
        total = d.choice(4, 11)
        outputs.append(tf.image.combined_non_max_suppression(boxes, scores, 3, total, 0.2, 0.5, d.flag(), d.flag()))
    return outputs


def ctc(d):
    given = {"inputs": d.real(9, 3, 4) * 2, "sequence_length": d.feed([9, d.size(3, 8), 2], "int32")}
    return [
        ops.CTCGreedyDecoder(**given, merge_repeated=True),
        ops.CTCGreedyDecoder(**given, blank_index=0),
        ops.CTCBeamSearchDecoder(**given, beam_width=d.size(2, 6), top_paths=2),
        ops.CTCBeamSearchDecoder(**given, beam_width=100, top_paths=1, merge_repeated=False),
    ]


def sound(d):
    samples = np.append(d.random.uniform(-1, 1, (90, 2)), [[0.5, 0.5]], 0).astype("float32")
    file = _encoded(d, lambda content: tf.audio.encode_wav(content, 16000), samples)
    audio, rate = tf.audio.decode_wav(file)
    power = ops.AudioSpectrogram(input=audio, window_size=d.size(40, 64), stride=25, magnitude_squared=True)
    bands = {"lower_frequency_limit": 300, "upper_frequency_limit": 7600, "filterbank_channel_count": 8}
    return [
        [audio[:5], rate, power],
        tf.audio.decode_wav(file, d.choice(1, 3), d.choice(4, 95))[0][-6:],
        ops.AudioSpectrogram(input=audio[:20], window_size=6, stride=7),
        ops.AudioSpectrogram(input=audio[:3], window_size=6, stride=1),
        ops.Mfcc(spectrogram=power, sample_rate=rate),
        ops.Mfcc(spectrogram=power, sample_rate=rate, **bands, dct_coefficient_count=5),
    ]


def _parts(z):
    return tf.stack([tf.math.real(z), tf.math.imag(z)])


def complex_numbers(d):
    x = d.real(2, 3)
    z, w = tf.complex(x, d.real(2, 3)), tf.complex(d.real(3), 1.0)
    results = [
        z + w,
        z - w,
        z * w,
        z / w,
        -z,
        z * 2j,
        tf.square(z),
        tf.exp(z),
        tf.math.conj(z),
        tf.cast(x, "complex64"),
    ]
    results += [tf.concat([z, tf.zeros_like(z)], 0)[1:3, ::-1], tf.matmul(z, z, transpose_b=True)]
    results += [tf.matmul(z[None], z[None], adjoint_a=True), tf.reduce_sum(z, -1), tf.reduce_mean(z), ops.Div(x=w, y=z)]
    return [[_parts(result) for result in results], tf.abs(z), tf.math.angle(z), tf.cast(z, "float32"), tf.shape(z)]


def spectra(d):
    x = d.real(2, 3, d.size(4, 6))
    z, signal = tf.complex(x, tf.reverse(x, [0])), tf.signal
    frames = signal.stft(d.real(30), 8, 4)
    return [
        [_parts(transform(z)) for transform in (signal.fft, signal.ifft, signal.fft2d, signal.ifft2d)],
        [_parts(transform(z)) for transform in (signal.fft3d, signal.ifft3d)],
        [_parts(y) for y in (signal.rfft(x), signal.rfft(x, [7]), signal.rfft2d(x, [2, 4]), signal.rfft3d(x))],
        [
            signal.irfft(z),
            signal.irfft(z, [5]),
            signal.irfft2d(signal.rfft2d(x), [3, 4]),
            signal.irfft3d(signal.rfft3d(x)),
        ],
        [tf.abs(frames), signal.inverse_stft(frames, 8, 4), signal.dct(d.real(2, 6, fixed=[1]))],
    ]
