"""Usage: record.py FOLDER. Records what the real servers answer to mms_series.py, and MXNet to stand_in_cases.txt."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import mms_models as models
import mms_series as series
from real_servers import programs, real_0, real_1


def save(path, entries):
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(target, folder):
    def export(name, source):
        command = [programs(0) / "mxnet-model-export", "--model-name", name, "--model-path", source]
        subprocess.run(command, cwd=folder, check=True)

    target.mkdir(parents=True, exist_ok=True)
    series.write_archives(folder, export)
    for name, ask in series.SERIES_0.items():
        with real_0(folder, "--models", f"{name}={name}.model") as server:
            save(target / f"0-{name}.json", series.answers(ask(server)))
    with real_1(folder, *series.MODELS_1, config=series.CONFIG) as servers:
        save(target / "1.json", series.answers_1(*servers))

    cases = Path(__file__).with_name("stand_in_cases.txt")
    (folder / "picture.png").write_bytes(models.picture(size=(12, 9), form="PNG"))
    command = [programs(1) / "python", models.HANDLERS / "evaluate.py", cases, folder / "picture.png"]
    save(target / "stand_in.json", json.loads(subprocess.check_output(command)))
    return folder / "classifier.model"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        stock = main(Path(sys.argv[1]), Path(temporary))
        # It holds a file of the real server's, so it is kept only beside recordings that are made for one check.
        if "--with-archive" in sys.argv:
            shutil.copy(stock, sys.argv[1])
