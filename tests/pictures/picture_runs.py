"""Runs pictures through a pipeline, for the checks in this folder. scripts/checks/pictures.sh starts those."""

import json
import os
import subprocess
from pathlib import Path

INFERRY = os.environ.get("INFERRY", Path(__file__).resolve().parents[2] / "build/release/bin/inferry")


def answers(folder, settings, files):
    """The answer to each picture file's bytes, from the model in `folder`."""
    (folder / "inferry.yaml").write_text(json.dumps(settings))
    paths = [folder / f"{index}.picture" for index in range(len(files))]
    for path, content in zip(paths, files, strict=True):
        path.write_bytes(content)
    done = subprocess.run([INFERRY, "run", folder, *paths], stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def rows_of(detections):
    return [[*entry["box"], entry["score"], int(entry["label"])] for entry in detections]
