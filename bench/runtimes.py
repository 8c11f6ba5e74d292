"""Opens a model in each runtime, the fastest way that it offers."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]
# Computes the outputs, in the workload's order, for the feed at this position.
Runner = Callable[[int], Any]

BUILD = Path(__file__).resolve().parent.parent / "build"
PROGRAM = BUILD / "release/bin/inferry"
# These two cannot share an environment with the others.
PYTHONS = {name: os.environ.get(f"{name.upper()}_PYTHON", sys.executable) for name in ("TensorFlow", "MXNet")}


@dataclass(frozen=True)
class Workload:
    name: str
    model: str
    format: str
    feeds: list[str]  # .npz files, which the calls go round.
    outputs: list[str]
    signature: Any  # As `inferry inspect` gives it.
    options: dict[str, str] = field(default_factory=dict)
    batch: int | None = None


def open_inferry(work: Workload, feeds: list[Tensors], threads: int, **options: Any) -> Runner:
    import inferry

    model = inferry.load(work.model, threads=threads, **dict[str, Any](work.options), **options)
    is_declared = work.outputs == [port["name"] for port in work.signature["outputs"]]
    outputs = [] if is_declared else work.outputs
    return lambda index: model(feeds[index], outputs=outputs).values()


def open_onnxruntime(work: Workload, feeds: list[Tensors], threads: int) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(work.model, options, providers=["CPUExecutionProvider"])
    return lambda index: session.run(work.outputs, feeds[index])


def open_openvino(work: Workload, feeds: list[Tensors], threads: int, precision: str = "f32") -> Runner:
    import openvino

    core = openvino.Core()
    if precision == "bf16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise NotImplementedError("this processor has no bfloat16")
    settings = {
        "INFERENCE_PRECISION_HINT": precision,
        "PERFORMANCE_HINT": "LATENCY",
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Otherwise it starts fewer threads than asked where two share a core.
    }
    model = core.read_model(work.model, work.options.get("weights", ""))
    shapes = [{name: list(value.shape) for name, value in feed.items()} for feed in feeds]
    if all(shape == shapes[0] for shape in shapes):
        model.reshape(shapes[0])  # Fixed shapes are its fast path.
    compiled = core.compile_model(model, "CPU", settings)
    request = compiled.create_infer_request()
    ports = [compiled.output(name) for name in work.outputs]

    def run(index: int) -> Any:
        results = request.infer(feeds[index], share_inputs=True, share_outputs=True)
        return [results[port] for port in ports]

    return run


def open_keras(work: Workload, feeds: list[Tensors]) -> Runner:
    import tensorflow as tf

    models = import_module("keras" if work.model.endswith(".keras") else "tf_keras").models
    if "weights" in work.options:
        model = models.model_from_json(Path(work.model).read_text())
        model.load_weights(work.options["weights"])
    else:
        model = models.load_model(work.model, compile=False)
    tensors = [[tf.constant(value) for value in feed.values()] for feed in feeds]
    traced = tf.function(lambda *inputs: tf.nest.flatten(model(list(inputs) if inputs[1:] else inputs[0])))
    function = traced.get_concrete_function(*tensors[0])
    return lambda index: function(*tensors[index])


def open_tensorflow(work: Workload, feeds: list[Tensors], threads: int) -> Runner:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    if "Keras" in work.format:
        return open_keras(work, feeds)
    if (Path(work.model) / "fingerprint.pb").exists():
        loaded = tf.saved_model.load(work.model)
        tensors = [{name: tf.constant(value) for name, value in feed.items()} for feed in feeds]

        def run(index: int) -> Any:
            results = loaded.signatures[work.signature["name"]](**tensors[index])
            return [results[name] for name in work.outputs]

        return run

    # A session is TensorFlow's fastest way to run what version 1 saved.
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        if Path(work.model).is_dir():
            tf.compat.v1.saved_model.load(session, ["serve"], work.model)
        else:
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(Path(work.model).read_bytes()), name="")
    aliases = {port["name"]: port["tensor"] for side in ("inputs", "outputs") for port in work.signature[side]}

    def tensor_of(name: str) -> str:
        known: str = aliases.get(name, name)
        return known if ":" in known else f"{known}:0"

    fetches = [tensor_of(name) for name in work.outputs]
    fed = [{tensor_of(name): value for name, value in feed.items()} for feed in feeds]
    return lambda index: session.run(fetches, fed[index])


def open_mxnet(work: Workload, feeds: list[Tensors], _threads: int) -> Runner:
    """A bound Module has oneDNN's kernels, with their activations fused. Its threads come from the environment."""
    import mxnet as mx

    prefix = work.model.removesuffix("-symbol.json")
    weights = work.options.get("weights") or max(Path(prefix).parent.glob(Path(prefix).name + "-*.params"))
    stored = mx.nd.load(str(weights))
    module = mx.mod.Module(mx.sym.load(work.model), list(feeds[0]), label_names=None)
    module.bind([(name, value.shape) for name, value in feeds[0].items()], for_training=False)
    groups = [{key[4:]: value for key, value in stored.items() if key[:4] == kind} for kind in ("arg:", "aux:")]
    module.set_params(*groups, allow_missing=True, allow_extra=True)
    batches = [mx.io.DataBatch([mx.nd.array(value) for value in feed.values()]) for feed in feeds]
    places = [module.output_names.index(name) for name in work.outputs]

    def run(index: int) -> Any:
        module.forward(batches[index])
        return [module.get_outputs()[place].asnumpy() for place in places]

    return run


# The module to import, and the function that opens a model.
RUNTIMES: dict[str, tuple[str, Callable[[Workload, list[Tensors], int], Runner]]] = {
    "inferry": ("inferry", open_inferry),
    "inferry, fast": ("inferry", lambda *given: open_inferry(*given, precision="fast")),
    "inferry, no growth": ("inferry", lambda *given: open_inferry(*given, weight_growth_budget=0)),
    "inferry, AVX2": ("inferry", open_inferry),
    "ONNX Runtime": ("onnxruntime", open_onnxruntime),
    "OpenVINO": ("openvino", open_openvino),
    "OpenVINO, AVX2": ("openvino", open_openvino),
    "OpenVINO, bf16": ("openvino", lambda work, feeds, threads: open_openvino(work, feeds, threads, "bf16")),
    "TensorFlow": ("tensorflow", open_tensorflow),
    "MXNet": ("mxnet", open_mxnet),
}


def peers_of(work: Workload) -> list[str]:
    """The runtimes that read this format. The first is the one whose answer counts."""
    by_format = {
        "ONNX": ["ONNX Runtime", "OpenVINO"],
        "OpenVINO": ["OpenVINO"],
        "TensorFlow": ["TensorFlow", "OpenVINO"],
        "Keras": ["TensorFlow"],
        "MXNet": ["MXNet"],
    }
    return by_format[work.format.split()[0]]


def read_tensors(file: str) -> Tensors:
    with np.load(file) as archive:
        return dict(archive)


def in_own_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()
