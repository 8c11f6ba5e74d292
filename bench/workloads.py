"""Turns what is named on the command line into a model file and its inputs."""

import json
import os
import subprocess
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from runtimes import BUILD, PROGRAM, PYTHONS, Tensors, Workload

CACHE = BUILD / "bench/models"
TOKENS = 64
SIDE = 224
# The batch that counts as large. Pictures get one that takes seconds at most.
TEXT_BATCH = 120
PICTURE_BATCH = 4
SENTENCE_LENGTHS = (16, 200, 48, 96, 256, 24, 128, 64)
WORDS = {"bilstm": 5000, "bigru": 5000, "bilstm_100k": 100_000, "bigru_100k": 100_000}


def export(name: str, target: Path) -> None:
    """Saves a network of networks.py, with an open batch."""
    # These take seconds to import, and a cached model needs neither.
    import networks
    import torch

    torch.manual_seed(0)
    model, example = networks.make(name, WORDS.get(name))
    model.eval()
    if not name.startswith("timm:"):
        networks.settle_statistics(model, example)

    partial = target.with_suffix(".partial")
    open_axes = {0: "batch", 1: "tokens"} if name in WORDS else {0: "batch"}
    ports = {"input_names": ["input"], "output_names": ["output"], "dynamic_axes": {"input": open_axes}}
    with warnings.catch_warnings(action="ignore"):
        # The TorchScript exporter writes GlobalAveragePool and fused recurrent ops, which are the peers' fast paths.
        torch.onnx.export(model, (example,), partial, dynamo=False, **ports)
    partial.replace(target)


def quantise(source: Path, target: Path) -> None:
    """By ONNX Runtime's own tools: a picture network to QDQ on random pictures, and any other dynamically."""
    from onnxruntime import quantization

    ports = signature_of(source)["inputs"]
    if len(ports[0]["shape"]) < 4:
        quantization.quantize_dynamic(source, target, op_types_to_quantize=["MatMul"], reduce_range=True)
        return

    class Pictures:
        feeds = iter([made_up_inputs(ports, PICTURE_BATCH)])

        def get_next(self) -> Tensors | None:
            return next(self.feeds, None)

    # Without VNNI, its products saturate unless the weights have seven bits.
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        source, target, Pictures(), per_channel=True, reduce_range=True, activation_type=unsigned
    )


def model_file(name: str) -> Path:
    """Makes or downloads the model once."""
    target = CACHE / f"{name.replace(':', '-')}.onnx"
    if name == "minilm":
        from huggingface_hub import hf_hub_download

        folder = BUILD / "minilm"
        known = folder / "onnx/model.onnx"
        return (
            known
            if known.exists()
            else Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", local_dir=folder))
        )
    if name == "mxnet_ssd":
        target = CACHE / "mxnet_ssd-symbol.json"
    if target.exists():
        return target
    if name == "mxnet_ssd":
        subprocess.run([PYTHONS["MXNet"], BUILD.parent / "tests/mxnet/mxnet_ssd.py", CACHE / name], check=True)
    elif name.endswith(".int8"):
        quantise(model_file(name.removesuffix(".int8")), target)
    else:
        export(name, target)
    return target


def described(model: Path, *options: str) -> Any:
    return json.loads(subprocess.check_output([PROGRAM, "inspect", model, "--json", *options]))


def signature_of(model: Path) -> Any:
    return described(model)["signatures"][0]


def made_up_inputs(ports: list[Any], batch: int, words: int = 1000, tokens: int = TOKENS, seed: int = 0) -> Tensors:
    """By rank: a keep probability, the rows' lengths, token ids, or pictures."""
    random = np.random.default_rng(seed)

    def made_up(port: Any) -> Any:
        shape = port["shape"] or []
        if len(shape) < 2:
            return np.full([batch] * len(shape), tokens if shape else 1)
        if len(shape) > 2:
            return random.standard_normal([batch, *(size if size and size > 0 else SIDE for size in shape[1:])])
        steady = {"attention_mask": 1, "token_type_ids": 0}.get(port["name"])
        return random.integers(1, words, (batch, tokens)) if steady is None else np.full((batch, tokens), steady)

    return {port["name"]: made_up(port).astype(port["type"]) for port in ports}


def saved(name: str, feeds: list[Tensors]) -> list[str]:
    files = [str(CACHE / f"{name.replace(':', '-')}.{index}.npz") for index in range(len(feeds))]
    for file, tensors in zip(files, feeds, strict=True):
        np.savez(file, **dict[str, Any](tensors))
    return files


def recorded_case(folder: Path) -> Workload:
    """A folder with case.json, which names the `model` and perhaps its `weights` and `signature`, and inputs-0.npz."""
    case = json.loads((folder / "case.json").read_text())
    model = os.path.normpath(folder / case["model"])
    options = {"weights": str(folder / case["weights"])} if "weights" in case else {}
    options |= {"signature": case["signature"]} if "signature" in case else {}
    facts = described(Path(model), *([f"--weights={options['weights']}"] if "weights" in options else []))
    signature = next(one for one in facts["signatures"] if one["name"] == case.get("signature", one["name"]))
    answers = folder / "outputs-0.npz"
    outputs = list(np.load(answers)) if answers.exists() else [port["name"] for port in signature["outputs"]]
    name = f"{folder.parent.name}/{folder.name}"
    return Workload(name, model, facts["format"], [str(folder / "inputs-0.npz")], outputs, signature, options)


def made_up_case(source: str, batch: int, **sizes: int) -> Workload:
    """`source` is a model's path, or one of the names that compare.py lists. A batch of 0 means a large one."""
    CACHE.mkdir(parents=True, exist_ok=True)
    model = Path(source) if Path(source).exists() else model_file(source)
    name = Path(source).name
    facts = described(model)
    signature = facts["signatures"][0]
    ports = signature["inputs"]
    if name == "mxnet_ssd":
        ports = [{"name": "data", "type": "float32", "shape": [1, 3, 512, 512]}]
    is_encoder = name.startswith("minilm")
    batch = batch or (PICTURE_BATCH if is_encoder or len(ports[0]["shape"] or []) > 2 else TEXT_BATCH)
    if is_encoder and not sizes:
        feeds = [made_up_inputs(ports, batch, 30_000, tokens, tokens) for tokens in SENTENCE_LENGTHS]
    elif name in WORDS:
        # Enough different sentences that the words do not all stay in a cache.
        feeds = [made_up_inputs(ports, batch, WORDS[name], seed=seed, **sizes) for seed in range(-(-240 // batch))]
    else:
        feeds = [made_up_inputs(ports, batch, **sizes)]
    outputs = [port["name"] for port in signature["outputs"]]
    files = saved("-".join(map(str, [name, facts["format"].split()[-1], batch, *sizes.values()])), feeds)
    return Workload(name, str(model), facts["format"], files, outputs, signature, batch=batch)


def workloads(sources: list[str], batches: list[int]) -> Iterator[Workload]:
    for source in sources:
        if (Path(source) / "case.json").exists():
            yield recorded_case(Path(source).resolve())
        else:
            yield from (made_up_case(source, batch) for batch in batches)
