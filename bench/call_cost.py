"""Times a call on a trivial model, y = x + 1, from Python and from Java, beside ONNX Runtime.

It needs the inferry package, and the jar of scripts/jar.sh.
"""

import statistics
import subprocess
import timeit
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from results import print_row

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "build/bench"
PEER_JAR_VERSION = "1.29.0"
ROUNDS = 9


def write_model(path: Path) -> None:
    x, y = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "n"])] for name in "xy")
    one = numpy_helper.from_array(np.ones((), np.float32), "one")
    graph = helper.make_graph([helper.make_node("Add", ["x", "one"], ["y"])], "trivial", x, y, [one])
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)


def from_python(path: Path, width: int) -> list[float]:
    import inferry

    model = inferry.load(path, threads=1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(path, options)
    inputs = {"x": np.zeros((1, width), np.float32)}
    calls = [lambda: model(inputs)["y"], lambda: peer.run(None, inputs)[0]]
    np.testing.assert_array_equal(calls[0](), calls[1]())
    count = max(100, 20_000_000 // (width + 1000))
    rounds = [[timeit.timeit(call, number=count) / count * 1e6 for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def from_java(path: Path, width: int, output_width: int | None = None, answer: float = 1.5) -> list[float]:
    """The model is given halves, and the first number that it gives must be `answer`."""
    peer = FOLDER / f"onnxruntime-{PEER_JAR_VERSION}.jar"
    if not peer.exists():
        artifact = f"-Dartifact=com.microsoft.onnxruntime:onnxruntime:{PEER_JAR_VERSION}"
        subprocess.run(["mvn", "--quiet", "dependency:copy", artifact, f"-DoutputDirectory={FOLDER}"], check=True)
    jars = f"{next(ROOT.glob('bindings/java/core/target/inferry-*[0-9].jar'))}:{peer}"
    subprocess.run(
        ["javac", "-Xlint:all", "-Werror", "-cp", jars, "-d", FOLDER, ROOT / "bench/CallCost.java"], check=True
    )
    command = ["java", "-cp", f"{jars}:{FOLDER}", "CallCost", *map(str, [path, width, output_width or width, answer])]
    return [float(line) for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()]


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    path = FOLDER / "trivial.onnx"
    write_model(path)
    print_row("From", "Floats", "inferry (µs)", "ONNX Runtime (µs)", "Ratio")
    print_row("---", *["---:"] * 4)
    for language, measure in (("Python", from_python), ("Java", from_java)):
        for width in (4, 150_528):
            ours, theirs = measure(path, width)
            print_row(language, f"{width:,}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
