"""Converts recorded cases, and compares what ONNX Runtime, OpenVINO and inferry make of the result with the record.

  replay.py onnx|xml [--match PATTERN] [--all] SOURCE...

A source is a folder or an archive of cases, or `nodes` for the `onnx` package's node tests. A case passes or is refused
by name. Anything else is a fault, as is a refusal under --all.
"""

import argparse
import collections
import json
import re
import shutil
import sys
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

sys.path.append(str(Path(__file__).parents[1] / "onnx"))
from onnx_harness import Crashed, Refused, as_saved, command, run
from test_node_cases import Adapter, as_array, collect_testcases, right_outputs

try:
    from openvino import compile_model
except ImportError:
    compile_model = None

MODEL_FILES = ("model.pb", "model-symbol.json", "model.xml", "model.onnx", "whole.h5", "whole.keras", "parts.json")
# Models that must fail, and one that needs MXNet's freedom to feed integers.
UNCONVERTIBLE = ("refused", "numpy_binary")
# An integer input this small may be one that decides an axis or a rank.
MOST_FROZEN_ELEMENTS = 16
ACCEPTED = {"pass", "refused", "skipped", "excused"}
# Where the runtime's answer is known not to be the recorded one.
EXCUSED = {
    "onnx": {
        "sce_small_loss_float32": "its LogSoftmax loses a loss of 1e-7 to rounding",
    },
    "xml": {
        "partitioned_variables.* y4": "it computes int64 in 32 bits",
        "cast.*DOUBLE|(expm1|log1p)_.*float64|tied_maxima|mod_float_edge|reduce_.*empty_set": "it loses an infinity",
        "attention.*(padded_kv_bf16|robustness|structural_empty|fullymasked|mode3_softmax|gqa_rank4_mask)": (
            "a query that may attend to nothing gives NaN"
        ),
        "pack_uint32": "it computes uint32 in 31 bits",
        "dynamicquantizelinear(_expanded)? y": "a quotient falls on the other side of a tie",
        "sce_small_loss_float32": "its LogSoftmax loses a loss of 1e-7 to rounding",
        "logsoftmax.*(axis_1|single_class)_expanded_ver29": "unexplained",
        "math.casts.* y6": "it drops a cast to bfloat16 and back",
        "math.quantization.* y2": "its optimiser fails on a clamp from 0 to 0",
    },
}


@dataclass
class Case:
    name: str
    model: Path
    runs: list  # Of (inputs, outputs).
    flags: list = field(default_factory=list)
    tolerance: float = 1e-4


def arrays(path):
    with np.load(path) as content:
        return dict(content)


def cases_in(root):
    for folder in sorted({path.parent for path in root.rglob("outputs*.npz")}):
        answers = sorted(folder.glob("outputs*.npz"))
        runs = [(arrays(path.with_name(path.name.replace("outputs", "inputs"))), arrays(path)) for path in answers]
        if not (folder / "case.json").exists():
            model = next((folder / name for name in MODEL_FILES if (folder / name).exists()), None)
            if model and not folder.name.startswith(UNCONVERTIBLE):
                yield Case(folder.name, model, runs)
            continue
        about = json.loads((folder / "case.json").read_text())
        model = folder / about["model"]
        for index, flags in enumerate(about.get("runs", [])):
            yield Case(f"{folder.name}/{index}", model, [runs[index]], [flag.format(folder=folder) for flag in flags])
        if "runs" not in about:
            flags = ["--signature", about["signature"]] if "signature" in about else []
            flags += ["--weights", folder / about["weights"]] if "weights" in about else []
            yield Case(folder.name, model, runs, flags, about.get("tolerance", 1e-4))


def node_cases(folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = collect_testcases(None)
    for case in found:
        if case.name.startswith("test_training_dropout"):
            continue  # Their answers are random.
        inputs, recorded = case.data_sets[0]
        adapter = Adapter(case.model, inputs, right_outputs(case, inputs, recorded))
        onnx.save(adapter.model, folder / f"{case.name}.onnx")
        outputs = {name: as_saved(as_array(value)) for name, value in adapter.expected.items() if value is not None}
        feeds = {name: as_saved(value) for name, value in adapter.feeds.items()}
        tolerance = 2**-6 if adapter.has_bfloat16_output else case.rtol
        yield Case(case.name, folder / f"{case.name}.onnx", [(feeds, outputs)], tolerance=tolerance)


def read_cases(source, scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if source == "nodes":
        return node_cases(folder)
    if Path(source).is_dir():
        return cases_in(Path(source))
    shutil.unpack_archive(source, folder)
    return cases_in(folder)


def load_in_onnxruntime(path):
    """Returns a function from inputs to outputs."""
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)

    def answer(feeds):
        feeds = {name: np.char.decode(x).astype(object) if x.dtype.kind == "S" else x for name, x in feeds.items()}
        return dict(zip((output.name for output in session.get_outputs()), session.run(None, feeds), strict=True))

    return answer


def load_in_openvino(path):
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    model = compile_model(path, "CPU", settings)

    def answer(feeds):
        results = model(feeds)
        return {name: results[port] for port in model.outputs for name in port.names}

    return answer


def mismatch(got, want, tolerance):
    got = as_saved(got)
    if got.shape != want.shape or (got.dtype != want.dtype and want.dtype.kind != "S"):
        return f"{got.dtype}{got.shape} instead of {want.dtype}{want.shape}"
    finite = np.isfinite(want) if want.dtype.kind == "f" else np.zeros(want.shape, bool)
    if not np.array_equal(got[~finite], want[~finite], equal_nan=want.dtype.kind == "f"):
        return f"{got[~finite].ravel()[:8]} instead of {want[~finite].ravel()[:8]}"
    if not finite.any():
        return None
    got, want = np.float64(got[finite]), np.float64(want[finite])
    error = np.linalg.norm(got - want) / max(np.linalg.norm(want), 1e-6)
    return None if error <= tolerance else f"relative error {error:.1e}"


def convert(case, path, outputs, may_fix):
    """With `may_fix`, it follows the remedy of an error that asks for shapes or values."""
    arguments = ["convert", case.model, path, *case.flags, *(f"--output={name}" for name in outputs)]
    inputs = case.runs[0][0]
    shapes = [f"--shape={name}={','.join(map(str, x.shape))}" for name, x in inputs.items()]
    values = []
    for index, (name, x) in enumerate(inputs.items()):
        if x.size <= MOST_FROZEN_ELEMENTS and x.ndim <= 2:
            np.save(path.with_name(f"{index}.npy"), x)
            values.append((x.dtype.kind == "f", f"--input={name}={path.with_name(f'{index}.npy')}"))
    ladder = [[], shapes, shapes + [flag for real, flag in values if not real], shapes + [flag for _, flag in values]]
    for flags in ladder:
        try:
            if "has no shape" not in command(*arguments, *flags) or not may_fix:
                return
        except Refused as problem:
            if not may_fix or flags is ladder[-1] or "--shape" not in str(problem):
                raise


def feed_for(name, inputs):
    return next((x for given, x in inputs.items() if given.removesuffix(":0") == name.removesuffix(":0")), None)


def is_fed_as_declared(port, inputs):
    x = feed_for(port["name"], inputs)
    return x is not None and port["type"] == ("string" if x.dtype.kind == "S" else x.dtype.name)


def outcome(case, path, outputs, may_fix):
    try:
        convert(case, path, outputs, may_fix)
    except Refused as problem:
        return "refused" if re.search("not supported|must be known", str(problem)) else "error", str(problem)
    except Crashed as problem:
        return "crash", str(problem)
    try:
        ports = json.loads(command("inspect", path, "--json"))["signatures"][0]["inputs"]
        if not all(is_fed_as_declared(port, case.runs[0][0]) for port in ports):
            return "skipped", "it feeds a tensor that is no input, or an MXNet input of another type than float32"
        readers = {"reread": lambda feeds: run(path, feeds)}
        if path.suffix == ".onnx" or compile_model:
            readers = {"wrong": (load_in_onnxruntime if path.suffix == ".onnx" else load_in_openvino)(path), **readers}
        for inputs, wanted in case.runs:
            feeds = {port["name"]: feed_for(port["name"], inputs) for port in ports}
            for kind, answers in readers.items():
                got = answers(feeds)
                for name in outputs or wanted:
                    if fault := mismatch(got[name], wanted[name], case.tolerance):
                        return kind, f"{name}: {fault}"
    except (Refused, Crashed) as problem:
        return "reread", str(problem)
    except Exception as problem:  # The peers have many types of error.
        return "unloadable", " ".join(repr(problem).split())[-400:]
    return "pass", ""


def outcomes(case, path, whole):
    """A case of many outputs that does not pass is tried again in halves."""

    def of(outputs):
        result = outcome(case, path, outputs, may_fix=True)
        if result[0] == "pass" or len(outputs) == 1:
            return {f"{case.name} {name}": result for name in outputs}
        return of(outputs[: len(outputs) // 2]) | of(outputs[len(outputs) // 2 :])

    return {case.name: outcome(case, path, [], may_fix=False)} if whole else of(list(case.runs[0][1]) or [""])


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("ending", choices=["onnx", "xml"])
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--match", default="")
    parser.add_argument("--all", action="store_true", help="every model must convert whole, with no flags")
    arguments = parser.parse_args()
    if arguments.ending == "xml" and not compile_model:
        parser.error("this needs the openvino package")
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"converted.{arguments.ending}")
        for source in arguments.sources:
            for case in read_cases(source, scratch):
                crashes_openvino = arguments.ending == "xml" and case.name == "test_tile_precomputed"
                if crashes_openvino or not re.search(arguments.match, case.name):
                    continue
                for name, (kind, detail) in outcomes(case, path, arguments.all).items():
                    known = (why for match, why in EXCUSED[arguments.ending].items() if re.search(match, name))
                    if kind not in ACCEPTED and (why := next(known, None)):
                        kind, detail = "excused", why
                    counts[kind] += 1
                    if kind != "pass":
                        print(kind, name, detail, flush=True)
    print(dict(counts))
    return int(not counts["pass"] or bool(counts.keys() - ({"pass"} if arguments.all else ACCEPTED)))


if __name__ == "__main__":
    sys.exit(main())
