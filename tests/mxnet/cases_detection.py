"""Anchors, suppression and region pooling."""

import mxnet as mx
import numpy as np
from mxnet_draw import Cases

S = mx.sym
CASES = Cases()


def corners(d, *shape, extent=1.0):
    low = d.random.uniform(0, 0.6 * extent, (*shape, 2))
    return np.concatenate([low, low + d.random.uniform(0.1 * extent, 0.5 * extent, (*shape, 2))], -1)


def reals(d, count, low=0.2, high=2.0):
    return tuple(d.real(low, high) for _ in range(count))


@CASES.add
def multibox(d):
    outputs = []
    for steps in ((-1, -1), reals(d, 2, 0.1, 0.3)):
        shapes = {"sizes": reals(d, d.size(1, 3), 0.1, 0.9), "ratios": reals(d, d.size(1, 3))}
        features = d.input(2, 1, *d.sizes(2))
        outputs.append(
            S.contrib.MultiBoxPrior(features, steps=steps, offsets=reals(d, 2, 0, 1), clip=d.flag(), **shapes)
        )
    inputs = S.softmax(d.input(2, 4, 40) * 2, axis=1), d.input(2, 160), d.feed(corners(d, 1, 40))
    # The last rounds suppress across classes, do not suppress, and find nothing.
    rounds = [{}, {"nms_topk": d.size(3, 15)}, {"nms_topk": 99}, {"force_suppress": True}]
    for settings in [*rounds, {"nms_threshold": 0}, {"threshold": 1.5}]:
        usual = {"threshold": d.real(0.3, 0.6), "nms_threshold": d.real(0.1, 0.4), "variances": reals(d, 4, 0.1, 0.3)}
        outputs.append(S.contrib.MultiBoxDetection(*inputs, clip=d.flag(), **usual | settings))
    return outputs


@CASES.add
def suppression(d):
    shape = (2, 2, 20)
    boxes = corners(d, *shape)
    boxes[..., :3, :] = boxes[..., :3, ::-1]  # Some are turned inside out.
    columns = [d.random.integers(-1, 3, (*shape, 1)), d.random.uniform(-0.2, 1, (*shape, 1)), boxes]
    rows = d.feed(np.concatenate([*columns, d.random.standard_normal((*shape, 1))], -1))
    rounds = [{}, {"id_index": 0}, {"id_index": 0, "background_id": 1}, {"id_index": 0, "force_suppress": True}]
    rounds += [{"in_format": "center"}, {"out_format": "center"}, {"valid_thresh": 2}, {"topk": 0}]
    outputs = []
    for settings in rounds:
        usual = {"overlap_thresh": d.real(0.1, 0.5), "valid_thresh": d.real(0, 0.3), "topk": d.choice(-1, 8, 50)}
        outputs.append(S.contrib.box_nms(rows, **usual | settings))
    plain = d.feed(np.concatenate([corners(d, 15), d.random.random((15, 1))], -1))
    return [*outputs, S.contrib.box_nms(plain, coord_start=0, score_index=4, overlap_thresh=0.2)]


@CASES.add
def box_arithmetic(d):
    outputs = []
    for form in ("corner", "center"):
        spreads = {f"std{index}": d.real(0.1, 1) for index in range(4)}
        anchors = d.feed(corners(d, 1, 6))
        outputs.append(S.contrib.box_decode(d.input(2, 6, 4), anchors, format=form, clip=d.choice(-1, 0.3), **spreads))
        outputs.append(S.contrib.box_iou(d.feed(corners(d, 2, 3)), d.feed(corners(d, 5)), format=form))
    return outputs


@CASES.add
def regions(d):
    x = d.input(2, 18, 6, 7)
    boxes = d.feed(np.concatenate([d.random.integers(0, 2, (6, 1)), corners(d, 6, extent=32) - 2], -1))
    scale = {"spatial_scale": d.choice(0.25, 0.2)}
    return [
        S.contrib.ROIAlign(x, boxes, (2, 3), position_sensitive=True, **scale),
        S.ROIPooling(x, boxes, pooled_size=d.sizes(2, 1, 3), **scale),
        *(
            S.contrib.ROIAlign(x, boxes, d.sizes(2, 1, 3), sample_ratio=d.choice(-1, 2), aligned=aligned, **scale)
            for aligned in (False, True)
        ),
        *(
            S.contrib.PSROIPooling(x, boxes, output_dim=2, pooled_size=bins, group_size=groups, **scale)
            for bins, groups in ((3, 0), (d.size(), 3))
        ),
    ]


@CASES.add
def proposals(d):
    outputs = []
    for op, batch in ((S.contrib.Proposal, 1), (S.contrib.Proposal, 1), (S.contrib.MultiProposal, 2)):
        stride = d.choice(8, 16)
        sizes = [
            [d.size(3 * stride, 4 * stride), d.size(4 * stride, 5 * stride), d.real(0.8, 1.5)] for _ in range(batch)
        ]
        inputs = d.between(0, 1, batch, 12, 4, 5), d.input(batch, 24, 4, 5) * 0.4, d.feed(sizes)
        counts = {"rpn_pre_nms_top_n": d.choice(-1, 40, 6000), "rpn_post_nms_top_n": d.choice(10, 60)}
        anchors = {"feature_stride": stride, "scales": (1, d.size()), "ratios": (0.5, 1, d.real(1.5, 3))}
        limits = {"threshold": d.real(0.3, 0.7), "rpn_min_size": d.size(2, 8)}
        outputs.append(op(*inputs, output_score=True, iou_loss=len(outputs) == 1, **counts, **anchors, **limits))
    return outputs
