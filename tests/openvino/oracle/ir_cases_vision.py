"""Convolutions, pools, resizing and detection."""

import numpy as np
from ir_draw import case, const, op, ops, ov

PADDINGS = ("explicit", "valid", "same_upper", "same_lower")


def window(d, rank, padding, most_padding=2):
    return {
        "strides": d.sizes(rank, 1, 3),
        "pads_begin": d.sizes(rank, 0, most_padding),
        "pads_end": d.sizes(rank, 0, most_padding),
        "auto_pad": padding,
    }


@case
def convolutions(d):
    for padding in PADDINGS:
        rank = d.size(1, 3)
        x, kernel = d.real(2, 4, *d.sizes(rank, 5, 6), fixed=[1]), d.sizes(rank, 1, 3)
        settings = {**window(d, rank, padding), "dilations": d.sizes(rank, 1, 2)}
        y = op("Convolution", 1, x, d.normal(3, 4, *kernel), **settings)
        yield op("Relu", 1, op("Add", 1, y, d.normal(1, 3, *[1] * rank)))
        groups = d.choice(2, 4)
        yield op("GroupConvolution", 1, x, d.normal(groups, d.size(1, 2), 4 // groups, *kernel), **settings)


@case
def transposed_convolutions(d):
    for padding in PADDINGS:
        rank = d.size(1, 2)
        sizes, kernel = d.sizes(rank, 3, 4), d.sizes(rank, 3, 4)
        x = d.real(1, 4, *sizes, fixed=[1])
        settings = {**window(d, rank, padding, 1), "dilations": d.sizes(rank, 1, 2)}
        settings["output_padding"] = [d.size(0, stride - 1) for stride in settings["strides"]]
        yield op("ConvolutionBackpropData", 1, x, d.normal(4, 2, *kernel), **settings)
        yield op("GroupConvolutionBackpropData", 1, x, d.normal(2, 2, d.size(1, 2), *kernel), **settings)
        if padding.startswith("same"):
            wanted = [size * stride - d.size(0, 1) for size, stride in zip(sizes, settings["strides"], strict=True)]
            yield op(
                "ConvolutionBackpropData",
                1,
                d.real(1, 4, *sizes, fixed=range(rank + 2)),
                d.normal(4, 2, *kernel),
                wanted,
                **settings,
            )


@case
def unusual_convolutions(d):
    d.is_open = False  # OpenVINO needs the sizes.
    x, same = d.real(1, 4, 5, 6), {"strides": [1, 1], "dilations": [1, 1], "pads_begin": [1, 1], "pads_end": [1, 1]}
    offsets, groups = (
        d.real(1, 36, 5, 6),
        {"group": 2, "deformable_group": 2, "auto_pad": d.choice("explicit", "same_upper")},
    )
    yield op("DeformableConvolution", 1, x, offsets, d.normal(2, 2, 3, 3), **same, **groups)
    mask = d.between(0, 1, 1, 18, 5, 6)
    yield op(
        "DeformableConvolution",
        8,
        x,
        offsets,
        d.normal(2, 2, 3, 3),
        mask,
        bilinear_interpolation_pad=d.flag(),
        **same,
        **groups,
    )
    signs = op(
        "FakeQuantize",
        1,
        d.real(1, 8, 5, 6),
        d.normal(1, 8, 1, 1) * 0,
        d.normal(1, 8, 1, 1) * 0,
        [[[[0.0]]]],
        [[[[1.0]]]],
        levels=2,
    )
    bits = ov.op.Constant(ov.Type.u1, ov.Shape([3, 8, 3, 3]), d.sizes(216, 0, 1)).output(0)
    yield op(
        "BinaryConvolution",
        1,
        signs,
        bits,
        mode="xnor-popcount",
        pad_value=d.choice(-1.0, 0.0, 1.0),
        auto_pad="explicit",
        **same,
    )
    yield op("Col2Im", 15, d.real(*d.choice([], [2]), 8, 42), [5, 6], [2, 2], **same)


@case
def pools(d):
    for padding in PADDINGS:
        rank = d.size(1, 3)
        x = d.real(2, 2, *d.sizes(rank, 5, 6))
        settings = {**window(d, rank, padding, 1), "kernel": d.sizes(rank, 2, 3)}
        indexed = {"dilations": [1] * rank, "index_element_type": "i32", "axis": d.size(0, 2)}
        yield op("MaxPool", 1, x, rounding_type="floor", **settings)
        if not d.is_open or not padding.startswith("same"):  # OpenVINO then pads for the wrong sizes.
            yield from ops("MaxPool", 8, x, rounding_type="floor", **settings, **indexed)
        yield op("MaxPool", 14, x, rounding_type="ceil_torch", **settings, **indexed)
        yield op("AvgPool", 1, x, rounding_type="floor", **settings, **{"exclude-pad": d.flag()})
        yield op("AvgPool", 14, x, rounding_type="ceil_torch", **settings, **{"exclude-pad": d.flag()})


@case
def pools_rounded_up(d):
    x = d.real(1, 2, *d.sizes(2, 6, 9))
    for before, after in (([0, 0], [0, 0]), ([1, 1], [1, 1]), ([1, 0], [0, 1])):
        settings = {
            "kernel": [3, 3],
            "strides": [2, 2],
            "pads_begin": before,
            "pads_end": after,
            "rounding_type": "ceil",
        }
        yield op("MaxPool", 1, x, auto_pad="explicit", **settings)
        for excludes in (False, True):
            yield op("AvgPool", 1, x, auto_pad="explicit", **settings, **{"exclude-pad": excludes})


@case
def dilated_pools(d):
    x = d.real(1, 2, *d.sizes(2, 7, 9))
    settings = {**window(d, 2, "explicit", 1), "kernel": [2, 3], "dilations": [3, 2], "rounding_type": "floor"}
    yield from ops("MaxPool", 8, x, index_element_type="i64", axis=0, **settings)
    yield op("AvgPool", 16, x, **settings, **{"exclude-pad": d.flag()})


@case
def adaptive_pools(d):
    rank = d.size(1, 3)
    x = d.real(2, 2, *d.sizes(rank, 4, 7))
    yield op("AdaptiveAvgPool", 8, x, [1] * rank)
    yield op("AdaptiveAvgPool", 8, x, d.sizes(rank, 1, 8))
    yield op("AdaptiveAvgPool", 8, d.real(1, 2, 6, 8), [3, 2])
    yield from ops("AdaptiveMaxPool", 8, x, d.sizes(rank, 1, 5), index_element_type="i32")


def interpolated(d, x, mode, version=11, **chosen):
    by_sizes = d.flag() or mode.endswith("pillow")
    sizes, scales = d.sizes(2, 2, 13), [d.choice(0.4, 0.5, 0.7, 1.0, 1.3, 2.0, 3.0) for _ in range(2)]
    settings = {
        "mode": mode,
        "shape_calculation_mode": "sizes" if by_sizes else "scales",
        "coordinate_transformation_mode": d.choice("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"),
        "nearest_mode": "round_prefer_floor",
        "antialias": False,
        "pads_begin": [0, 0, 0, 0],
        "pads_end": [0, 0, 0, 0],
        "cube_coeff": d.choice(-0.75, -0.5),
        **chosen,
    }
    targets = [sizes, scales] if version == 4 else [sizes if by_sizes else scales]
    return op("Interpolate", version, x, *targets, [2, 3], **settings)


@case
def nearest_resizing(d):
    x = d.real(1, 2, *d.sizes(2, 5, 9), fixed=[1])
    for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"):
        yield interpolated(d, x, "nearest", d.choice(4, 11), nearest_mode=rounding)
    yield interpolated(d, x, "nearest", nearest_mode="floor", coordinate_transformation_mode="tf_half_pixel_for_nn")


@case
def smooth_resizing(d):
    x = d.real(1, 2, *d.sizes(2, 5, 9), fixed=[1])
    for mode in ("linear", "linear_onnx", "cubic"):
        yield interpolated(d, x, mode, 4)
        yield interpolated(d, x, mode)
    yield interpolated(d, x, "linear_onnx", pads_begin=[0, 0, 1, 0], pads_end=[0, 0, 1, 2])


@case
def antialiased_resizing(d):
    x = d.real(1, 2, *d.sizes(2, 5, 12), fixed=[1])
    smaller = {"mode": "linear", "shape_calculation_mode": "sizes", "antialias": True}
    yield op("Interpolate", 11, x, d.sizes(2, 2, 5), [2, 3], **smaller)
    for mode in ("bilinear_pillow", "bicubic_pillow"):
        yield interpolated(d, x, mode)


@case
def first_resizing(d):
    x = d.real(1, 2, *d.sizes(2, 5, 9), fixed=[1])
    for mode in ("nearest", "linear", "cubic"):
        for corners in (False, True):
            settings = {"mode": mode, "align_corners": corners, "antialias": False, "pads_begin": [0], "pads_end": [0]}
            yield op("Interpolate", 1, x, d.sizes(2, 2, 13), axes=[2, 3], **settings)


@case
def grid_sampling(d):
    x, grid = d.real(2, 2, 5, 6), d.between(-1.3, 1.3, 2, 3, 4, 2, fixed=[3])
    for mode in ("bilinear", "nearest", "bicubic"):
        padding = d.choice("zeros", "border", "reflection")
        yield op("GridSample", 9, x, grid, mode=mode, padding_mode=padding, align_corners=d.flag())


@case
def colours(d):
    whole, luma = d.between(16, 235, 2, 6, 4, 1, fixed=[3]), d.between(16, 235, 2, 4, 6, 1, fixed=[3])
    planes = [d.between(16, 240, 2, 2, 3, depth, fixed=[3]) for depth in (2, 1, 1)]
    yield from (op(kind, 8, whole) for kind in ("NV12toRGB", "I420toBGR"))
    yield op("NV12toBGR", 8, luma, planes[0])
    yield op("I420toRGB", 8, luma, *planes[1:])


def grid_of(d):
    """The sizes of a feature map and of its picture, as a converter computes them."""
    tensors = (d.real(1, 1, *d.sizes(2, 2, 4)), d.real(1, 1, *d.sizes(2, 20, 24)))
    return [op("Slice", 8, op("ShapeOf", 3, x, output_type="i64"), [2], [4], [1]) for x in tensors]


@case
def priors(d):
    grid = grid_of(d)

    def prior_box(version=1, **chosen):
        settings = {
            "aspect_ratio": d.choice([2.0], [1.0, 2.0, 3.0], [2.0, 0.5]),
            "flip": d.flag(),
            "clip": d.flag(),
            "step": d.choice(0.0, 6.5),
            "offset": d.choice(0.5, 0.25),
            "variance": d.choice([0.1], [0.1, 0.1, 0.2, 0.2]),
            "scale_all_sizes": True,
        }
        return op("PriorBox", version, *grid, **{**settings, **chosen})

    yield prior_box(min_size=[4.0, 9.0], max_size=[9.0, 15.0])
    yield prior_box(min_size=[5.0])
    yield prior_box(8, min_size=[4.0], max_size=[9.0], min_max_aspect_ratios_order=True)
    yield prior_box(min_size=[0.2, 0.3], step=d.choice(-1.0, 0.3), scale_all_sizes=False)
    yield prior_box(fixed_size=[10.0, 16.0], density=[2.0, 1.0])
    yield prior_box(fixed_size=[10.0], density=[3.0], fixed_ratio=[2.0], aspect_ratio=[1.0])
    steps = d.choice({"step": 0.0}, {"step": 6.0}, {"step_w": 5.0, "step_h": 7.0})
    yield op(
        "PriorBoxClustered",
        1,
        *grid,
        width=[4.0, 9.5],
        height=[7.0, 30.0],
        clip=d.flag(),
        offset=0.5,
        variance=d.choice([0.2], [0.1, 0.1, 0.2, 0.2]),
        **steps,
    )


def boxes(d, *shape, scale=1):
    low = d.uniform(0, 0.6, *shape, 2)
    return np.concatenate([low, low + d.uniform(0.15, 0.4, *shape, 2)], -1) * np.float32(scale)


def detections(d, version=8, batch=None, refined=False, **chosen):
    batch, count, classes = batch or d.size(1, 2), 14, d.size(2, 4)
    settings = {
        "background_label_id": d.choice(0, -1, 1),
        "top_k": d.choice(-1, 6, 400),
        "keep_top_k": [d.choice(4, 30)],
        "variance_encoded_in_target": d.flag(),
        "code_type": "caffe.PriorBoxParameter." + d.choice("CENTER_SIZE", "CORNER"),
        "share_location": d.flag(),
        "nms_threshold": d.number(0.2, 0.6),
        "confidence_threshold": d.number(0.1, 0.7),
        "clip_before_nms": d.flag(),
        "clip_after_nms": d.flag(),
        "normalized": True,
        **({"num_classes": classes} if version < 8 else {}),
        **chosen,
    }
    sets = d.choice(1, batch)
    corners = boxes(d, sets, 1, count)
    if not settings["normalized"]:
        corners = np.concatenate([np.zeros((sets, 1, count, 1), "float32"), corners * 50], -1)
        corners[:, :, -3, 0] = -1
    if not settings["variance_encoded_in_target"]:
        corners = np.concatenate([corners, d.uniform(0.1, 0.3, sets, 1, count, 4)], 1)
    width = count * 4 * (1 if settings["share_location"] else classes)
    inputs = [d.between(-0.3, 0.3, batch, width), d.between(0, 1, batch, count * classes)]
    inputs.append(d.feed(corners.reshape(sets, corners.shape[1], -1), fixed=[1]))
    if refined:
        inputs += [d.between(0, 1, batch, count * 2), d.between(-0.3, 0.3, batch, width)]
    return op("DetectionOutput", version, *inputs, **settings)


@case
def detection_outputs(d):
    yield detections(d)
    yield detections(d, 1)
    yield detections(d, keep_top_k=[-1], top_k=d.choice(-1, 5))
    yield detections(d, confidence_threshold=1.0)
    yield detections(d, decrease_label_id=True, background_label_id=0, share_location=True)
    yield detections(d, refined=True, objectness_score=0.3, share_location=True)
    yield detections(d, normalized=False, variance_encoded_in_target=True, input_height=60, input_width=50)


@case
def proposals(d):
    for framework, version in (("", 1), ("tensorflow", 4)):
        yield op(
            "Proposal",
            version,
            d.between(0, 1, 1, 12, 4, 5),
            d.between(-0.3, 0.3, 1, 24, 4, 5),
            d.feed([64, 80, 1], "float32", fixed=[0]),
            framework=framework,
            base_size=d.choice(8, 16),
            feat_stride=16,
            ratio=[0.5, 1.0, 2.0],
            scale=[1.0, 2.0],
            min_size=d.size(1, 3),
            pre_nms_topn=d.choice(20, 60),
            post_nms_topn=d.choice(5, 40),
            nms_thresh=d.number(0.3, 0.7),
            clip_before_nms=d.flag(),
            clip_after_nms=d.flag(),
            normalize=d.flag(),
            box_size_scale=d.choice(1.0, 5.0),
            box_coordinate_scale=d.choice(1.0, 10.0),
        )


@case
def suppression(d):
    corners, scores = d.feed(boxes(d, 2, 12), fixed=[2]), d.between(0, 1, 2, 3, 12)
    for version in (3, 5, 9):
        limits = [const(d.size(2, 9), "int64"), d.number(0.1, 0.5), d.number(0, 0.5)]
        settings = {"box_encoding": d.choice("corner", "center"), "sort_result_descending": d.flag()}
        yield from ops("NonMaxSuppression", version, corners, scores, *limits, output_type="i32", **settings)


@case
def yolo(d):
    settings = {"coords": 4, "classes": 3, "num": 3, "axis": 1, "end_axis": d.choice(3, 2), "anchors": [1.0, 2.0]}
    yield op("RegionYolo", 1, d.real(2, 24, 3, 4, fixed=[1]), do_softmax=True, mask=[0], **settings)
    yield op("RegionYolo", 1, d.real(2, 16, 3, 4, fixed=[1]), do_softmax=False, mask=[0, 2], **settings)


@case
def region_pools(d):
    d.is_open = False  # OpenVINO needs the sizes.
    x = d.real(2, 8, 9, 10)

    def rows(scale):
        return d.feed(np.column_stack([[0, 1, 1, 0, -1, 0], boxes(d, 6, scale=scale)]), "float32", fixed=[1])

    sizes = {"pooled_h": d.size(1, 3), "pooled_w": d.size(1, 3)}
    pooled = {**sizes, "output_roi": list(sizes.values())}
    yield op("ROIPooling", 2, x, rows(18), spatial_scale=0.5, method="max", **pooled)
    yield op("ROIPooling", 2, x, rows(1), spatial_scale=1.0, method="bilinear", **pooled)
    yield op("PSROIPooling", 1, x, rows(18), output_dim=2, group_size=2, spatial_scale=0.5, mode="average")
    bins = {"spatial_bins_x": 2, "spatial_bins_y": d.size(1, 2)}
    outputs = 4 // bins["spatial_bins_y"]
    yield op(
        "PSROIPooling", 1, x, rows(1), output_dim=outputs, group_size=3, spatial_scale=1.0, mode="bilinear", **bins
    )
    regions = [d.feed(boxes(d, 4) * d.uniform(2, 18, 4, 1)), d.ints(0, 2, 4)]
    aligned = {**sizes, "spatial_scale": 0.5, "sampling_ratio": d.size(0, 2), "mode": "avg"}
    yield op("ROIAlign", 3, x, *regions, **aligned)
    for alignment in ("asymmetric", "half_pixel_for_nn", "half_pixel"):
        yield op("ROIAlign", 9, x, *regions, aligned_mode=alignment, **aligned)


@case
def mask_rcnn(d):
    d.is_open = False  # OpenVINO needs the sizes.

    def detectron(kind, *inputs, **settings):
        return ops(f"ExperimentalDetectron{kind}", 6, *inputs, **settings)

    steps = d.choice({"stride_x": 4.0, "stride_y": 6.0}, {"stride_x": 0.0, "stride_y": 0.0})
    maps = [d.real(1, 2, 3, 4), d.real(1, 3, 30, 48)]
    yield from detectron("PriorGridGenerator", d.real(3, 4), *maps, flatten=d.flag(), h=0, w=0, **steps)
    facts, regions = d.feed([40, 50, 1], "float32"), d.feed(boxes(d, 24, scale=50))
    counts = {"pre_nms_count": d.choice(12, 50), "post_nms_count": d.choice(4, 20)}
    yield from detectron(
        "GenerateProposalsSingleImage",
        facts,
        regions,
        d.between(-0.3, 0.3, 8, 3, 4),
        d.between(0, 1, 2, 3, 4),
        min_size=1.0,
        nms_threshold=d.number(0.2, 0.6),
        **counts,
    )
    yield from detectron("TopKROIs", regions, d.between(0, 1, 24), max_rois=d.choice(5, 24))
    pyramid = [d.real(1, 2, side, side) for side in (16, 8, 4)]
    yield from detectron(
        "ROIFeatureExtractor",
        d.feed(boxes(d, 12) * d.uniform(200, 1000, 12, 1)),
        *pyramid,
        output_size=2,
        sampling_ratio=2,
        pyramid_scales=[64, 128, 256],
        aligned=d.flag(),
    )
    yield from detectron(
        "DetectionOutput",
        regions,
        d.real(24, 12),
        d.between(0, 1, 24, 3),
        d.feed([[40, 50, 1]], "float32"),
        score_threshold=0.4,
        nms_threshold=0.4,
        num_classes=3,
        post_nms_count=d.choice(4, 100),
        max_detections_per_image=d.choice(5, 40),
        class_agnostic_box_regression=False,
        max_delta_log_wh=0.2,
        deltas_weights=[10.0, 10.0, 5.0, 5.0],
    )
