"""Records OpenVINO's answers: record.py FOLDER SEED... [--only CASE...]

Each case becomes a folder with an IR, its inputs and its outputs. It leaves its sizes open for every other seed.
"""

import argparse
import zlib
from pathlib import Path

import ir_cases_array  # noqa: F401
import ir_cases_math  # noqa: F401
import ir_cases_sequence  # noqa: F401
import ir_cases_vision  # noqa: F401
import numpy as np
from ir_draw import CASES, Draw, ov

CORE = ov.Core()
# OpenVINO would otherwise pick bfloat16 where it can, and round the activations that meet compressed weights.
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}


def record(folder, model, feeds, compress=False, version=11):
    """Saves the model, and what OpenVINO answers once it has read that file."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "model.xml"
    ov.save_model(model, path, compress_to_fp16=compress)
    path.write_text(path.read_text().replace('version="11"', f'version="{version}"', 1))
    saved = CORE.read_model(path)
    settings = {**EXACT, "INFERENCE_NUM_THREADS": 1, "LP_TRANSFORMS_MODE": folder.suffix != ".int8"}
    answers = CORE.compile_model(saved, "CPU", settings)(feeds)
    np.savez(folder / "inputs.npz", **feeds)
    np.savez(folder / "outputs.npz", **{port.any_name: answers[i] for i, port in enumerate(saved.outputs)})


def record_case(folder, name, seed):
    number = zlib.crc32(name.encode()) + seed
    draw = Draw(number, is_open=number % 2 == 0)
    outputs = list(CASES[name](draw))
    for index, output in enumerate(outputs):
        output.set_names({f"y{index}_{output.node.get_type_name()}"})
    model = ov.Model(outputs, draw.sinks, draw.parameters)
    record(folder / f"ops.{name}.{seed}", model, draw.feeds, version=draw.version)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--only", nargs="+", default=CASES)
    arguments = parser.parse_args()
    for name in arguments.only:
        for seed in arguments.seeds:
            record_case(arguments.folder, name, seed)


if __name__ == "__main__":
    main()
