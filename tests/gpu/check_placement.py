"""Checks that a device gets every convolution, product and recurrent layer of the corpus's cases in these folders."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

INFERRY = Path(__file__).resolve().parents[2] / "build/release/bin/inferry"
HEAVY = {"Conv", "ConvTranspose", "MatMul", "Recurrent", "Scan"}


def placement(folder, device):
    case = json.loads((folder / "case.json").read_text())
    command = [INFERRY, "inspect", folder / case["model"], "--json", "--device", device]
    command += ["--signature", case["signature"]] if "signature" in case else []
    command += ["--weights", folder / case["weights"]] if "weights" in case else []
    inputs = min(folder.glob("inputs-*.npz"))
    answers = inputs.with_name(inputs.name.replace("inputs", "outputs"))
    with tempfile.TemporaryDirectory() as scratch:
        for index, (name, value) in enumerate(np.load(inputs).items()):
            np.save(f"{scratch}/{index}.npy", value)
            command += ["--input", f"{name}={scratch}/{index}.npy"]
        for name in np.load(answers) if answers.exists() else ():
            command += ["--output", name]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["placement"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()
    failed = False
    for folder in sorted(case.parent for root in arguments.folders for case in root.rglob("case.json")):
        nodes = placement(folder, arguments.device)
        on_host = Counter(node["op"].split()[0] for node in nodes if node["device"] == "cpu")
        is_wrong = bool(HEAVY & on_host.keys())
        failed |= is_wrong
        share = f"{len(nodes) - on_host.total()} of {len(nodes)} nodes on the device"
        print("FAIL" if is_wrong else "ok  ", f"{folder.name}: {share}", *(f"{op}*{n}" for op, n in on_host.items()))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
