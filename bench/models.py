"""Makes the models that the benchmark runs, and an input for each."""

import warnings
from pathlib import Path

import numpy as np
import onnx
from runtimes import Workload

DEFAULT_MODELS = ("vgg16", "resnet18", "resnet50", "mobilenet_v2", "mobilenet_v3_large")


def export_torchvision(name: str, target: Path) -> None:
    """Exports a torchvision model with seeded random weights. `vgg16` is its features at 300 px, as SSD uses them."""
    # These take seconds to import, and a cached model needs neither.
    import torch
    import torchvision

    if name not in torchvision.models.list_models():
        raise ValueError(f"'{name}' is neither an .onnx file nor the name of a torchvision model")
    torch.manual_seed(0)
    model, side = torchvision.models.get_model(name, weights=None), 224
    if name == "vgg16":
        model, side = model.features, 300

    # Fresh statistics would let activations explode or fade into denormals, which no trained model does.
    model.eval()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.train()
    with torch.no_grad():
        model(torch.randn(4, 3, side, side))
    model.eval()

    partial = target.with_suffix(".partial")
    with warnings.catch_warnings(action="ignore"):
        # The TorchScript exporter writes GlobalAveragePool, which ONNX Runtime keeps in its fastest layout.
        example = (torch.zeros(1, 3, side, side),)
        torch.onnx.export(model, example, partial, input_names=["input"], output_names=["output"], dynamo=False)
    partial.replace(target)


def write_inputs(model: Path, prefix: Path) -> dict[str, Path]:
    """Saves seeded inputs: normal floats, and ones for other types. Sizes that the model leaves open are 1."""
    graph = onnx.load(model, load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    random = np.random.default_rng(0)
    files = {}
    for index, value in enumerate(value for value in graph.input if value.name not in weights):
        declared = value.type.tensor_type
        shape = [max(dim.dim_value, 1) for dim in declared.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        content = random.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)
        files[value.name] = Path(f"{prefix}.{index}.npy")
        np.save(files[value.name], content.astype(dtype))
    return files


def prepare(source: str, cache: Path) -> Workload:
    """`source` is the path of an .onnx file, or the name of a torchvision model, which is exported once."""
    cache.mkdir(parents=True, exist_ok=True)
    model = Path(source)
    if model.suffix.lower() != ".onnx":
        model = cache / f"{source}.onnx"
        if not model.exists():
            export_torchvision(source, model)
    return Workload(model.stem, model, write_inputs(model, cache / model.stem))
