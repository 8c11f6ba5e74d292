"""The `onnx` package's backend node tests. Each must pass, or be refused with the name of its op or type.

As a script, this prints the outcome of every case that does not pass: test_node_cases.py [PATTERN] [RUN FLAGS...]
"""

import collections
import copy
import os
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator
from onnx_harness import Crashed, Refused, assert_same, run

LEAST_PASSES = 1988
PLAIN_TYPES = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1), TensorProto.BFLOAT16}


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


class Adapter:
    """A .npy file holds neither bfloat16 nor a sequence, so those are made and taken apart by extra nodes."""

    def __init__(self, model, inputs, outputs):
        self.model = copy.deepcopy(model)
        self.feeds = {}
        self.expected = {}
        self.has_bfloat16_output = False
        graph = self.model.graph
        del graph.input[:]
        del graph.output[:]
        for info, value in zip(model.graph.input, inputs, strict=True):
            self.feed(info, value)
        for info, value in zip(model.graph.output, outputs, strict=True):
            self.fetch(info, value)

    def add(self, op_type, inputs, output, **attributes):
        self.model.graph.node.append(helper.make_node(op_type, inputs, [output], **attributes))
        return onnx.ValueInfoProto(name=output)

    def feed(self, info, value):
        if info.type.HasField("sequence_type"):
            items = [f"{info.name}/{index}" for index in range(len(value))]
            for name, item in zip(items, value, strict=True):
                self.feed(onnx.ValueInfoProto(name=name, type=info.type.sequence_type.elem_type), item)
            self.add("SequenceConstruct" if items else "SequenceEmpty", items, info.name)
        elif info.type.tensor_type.elem_type == TensorProto.BFLOAT16:
            wide = copy.deepcopy(info)
            wide.name += "/wide"
            wide.type.tensor_type.elem_type = TensorProto.FLOAT
            self.feed(wide, as_array(value).astype(np.float32))
            self.add("Cast", [wide.name], info.name, to=TensorProto.BFLOAT16)
        else:
            self.model.graph.input.append(info)
            if info.type.tensor_type.elem_type in PLAIN_TYPES:
                self.feeds[info.name] = as_array(value)

    def fetch(self, info, value):
        if info.type.HasField("sequence_type"):
            self.fetch(self.add("SequenceLength", [info.name], f"{info.name}/length"), np.int64(len(value)))
            for index, item in enumerate(value):
                position = self.add("Constant", [], f"{info.name}/at{index}", value_int=index)
                self.fetch(self.add("SequenceAt", [info.name, position.name], f"{info.name}/{index}"), item)
        elif info.type.tensor_type.elem_type == TensorProto.BFLOAT16:
            self.has_bfloat16_output = True
            wide = self.add("Cast", [info.name], f"{info.name}/wide", to=TensorProto.FLOAT)
            self.fetch(wide, as_array(value).astype(np.float32))
        else:
            self.model.graph.output.append(info)
            self.expected[info.name] = value


def op_types(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from op_types(attribute.g)


def is_refused_by_name(message, model):
    names_an_op = any(re.search(rf"\b{op_type}\b", message) for op_type in op_types(model.graph))
    return "not supported" in message and (names_an_op or re.search(r"type \w+ (of \w+ '.*' )?is not", message))


def right_outputs(case, inputs, recorded):
    """Two kinds of recorded answer are not what their graph computes. The tolerances stay the package's."""
    if case.name.startswith("test_dft_inverse"):
        # Made in float32, these hold 2e-7 where the transform is exactly 0.
        exact = np.fft.ifft(inputs[0].astype(np.float64) @ [1, 1j], axis=1)
        return [np.stack([exact.real, exact.imag], axis=-1).astype(np.float32)]
    if re.match(r"test_logsoftmax_small_log_probability_float(32|64).*_expanded", case.name):
        # These are LogSoftmax's answers. Its expansion takes the logarithm of a sum that has been rounded to 1.
        return ReferenceEvaluator(case.model).run(None, {case.model.graph.input[0].name: inputs[0]})
    return recorded


def outcome(case, flags):
    for inputs, recorded in case.data_sets:
        adapter = Adapter(case.model, inputs, right_outputs(case, inputs, recorded))
        # The package's own runner allows bfloat16 two units in the last place.
        rtol = max(case.rtol, 2**-6) if adapter.has_bfloat16_output else case.rtol
        try:
            got = run(adapter.model, adapter.feeds, flags=flags)
            for name, value in adapter.expected.items():
                assert_same(got[name], as_array(value), rtol, case.atol)
        except Crashed as problem:
            return "crash", str(problem)
        except Refused as problem:
            return "refused" if is_refused_by_name(str(problem), case.model) else "error", str(problem)
        except AssertionError as problem:
            return "wrong", " ".join(str(problem).split())[:300]
    return "pass", ""


def outcomes(pattern="", flags=()):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = [case for case in collect_testcases(None) if re.search(pattern, case.name)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip((case.name for case in cases), pool.map(lambda case: outcome(case, flags), cases), strict=True))


def test_every_case_passes_or_is_refused_by_name():
    results = outcomes()
    assert {name: result for name, result in results.items() if result[0] not in ("pass", "refused")} == {}
    assert sum(kind == "pass" for kind, _ in results.values()) >= LEAST_PASSES


if __name__ == "__main__":
    results = outcomes(sys.argv[1] if len(sys.argv) > 1 else "", sys.argv[2:])
    for name, (kind, detail) in sorted(results.items(), key=lambda item: item[1][0]):
        if kind != "pass":
            print(kind, name, detail)
    print(dict(collections.Counter(kind for kind, _ in results.values())))
