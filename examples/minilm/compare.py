"""Runs the all-MiniLM-L6-v2 sentence encoder on padded batches, and compares the answers with ONNX Runtime's.

Needs huggingface_hub, tokenizers 1.0 or later, onnxruntime and numpy. The model is downloaded to build/minilm.
"""

import argparse
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Padding, Tokenizer, Truncation

BUILD = Path(__file__).resolve().parents[2] / "build"
FOLDER = BUILD / "minilm"
OUTPUT = "last_hidden_state"
TOLERANCE = 1e-4
BATCHES_AND_LENGTHS = [(1, 8), (1, 128), (2, 17), (5, 64), (16, 33), (3, 256)]
SENTENCES = [
    "The ferry leaves the harbour at dawn, whatever the weather, and comes back before the market closes.",
    "Yes.",
    "Nobody had counted the steps of the lighthouse until the new keeper arrived. " * 20,
    "A kitten is asleep on the windowsill.",
    "How many apples are left?",
]

Feeds = dict[str, NDArray[np.int64]]


def download(name: str) -> str:
    return str(hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_dir=FOLDER))


def encode(tokenizer: CompiledTokenizer, batch: int, length: int) -> Feeds:
    """Each sentence is cut or padded to `length` tokens."""
    sentences = list(itertools.islice(itertools.cycle(SENTENCES), batch))
    rows = tokenizer.encode_batch(sentences, padding=Padding(length=length), truncation=Truncation(length))
    return {
        "input_ids": np.array([row.ids for row in rows], np.int64),
        "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
        "token_type_ids": np.array([row.type_ids for row in rows], np.int64),
    }


def run_inferry(inferry: Path, model: str, feeds: Feeds) -> NDArray[np.float32]:
    command = [str(inferry), "run", model, "--save", str(FOLDER / "outputs.npz")]
    for name, value in feeds.items():
        np.save(FOLDER / f"{name}.npy", value)
        command += ["--input", f"{name}={FOLDER / name}.npy"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    with np.load(FOLDER / "outputs.npz") as outputs:
        return np.asarray(outputs[OUTPUT])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inferry", type=Path, default=BUILD / "release/bin/inferry")
    inferry = parser.parse_args().inferry.resolve()
    if not inferry.is_file():
        parser.error(f"there is no file {inferry}")

    model = download("onnx/model.onnx")
    tokenizer = Tokenizer.from_file(download("tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(model)
    agreed = True
    print("batch  length  padding  largest difference")
    for batch, length in BATCHES_AND_LENGTHS:
        feeds = encode(tokenizer, batch, length)
        (expected,) = session.run([OUTPUT], feeds)
        got = run_inferry(inferry, model, feeds)
        difference = float(np.abs(got - expected).max()) if got.shape == expected.shape else np.inf
        print(f"{batch:5}  {length:6}  {1 - feeds['attention_mask'].mean():7.0%}  {difference:.1e}")
        agreed &= difference <= TOLERANCE
    if not agreed:
        sys.exit(f"The answers differ by more than {TOLERANCE}.")
    print(f"Every value is within {TOLERANCE} of ONNX Runtime's.")


if __name__ == "__main__":
    main()
