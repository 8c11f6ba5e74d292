"""Whether ten times the job costs more than ten times the time and memory."""

from collections.abc import Iterator

import onnx
from results import Row
from runtimes import Workload
from turns import quickest_starts, race
from workloads import CACHE, made_up_case


def chain_of(nodes: int) -> Workload:
    """Residual blocks of four nodes, each with weights of its own."""
    lines = []
    for block in range(nodes // 4):
        weights = ", ".join(str((block + place) % 97 / 1000) for place in range(64))
        lines += [
            f"w{block} = Constant <value = float[8, 8] {{{weights}}}> ()",
            f"p{block} = MatMul(x{block}, w{block})",
            f"t{block} = Tanh(p{block})",
            f"x{block + 1} = Sub(x{block}, t{block})",
        ]
    ports = f"(float[n, 4, 8] x0) => (float[n, 4, 8] x{nodes // 4})"
    CACHE.mkdir(parents=True, exist_ok=True)
    path = CACHE / f"chain-{nodes}.onnx"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> g {ports} {{{" ".join(lines)}}}'), path)
    return made_up_case(str(path), 1)


def rows(rounds: int, seconds: float) -> Iterator[Row]:
    jobs = {
        "resnet18, batch 1 to 10": [made_up_case("resnet18", batch) for batch in (1, 10)],
        "bilstm, batch 120 to 1,200": [made_up_case("bilstm", batch) for batch in (120, 1200)],
        "bilstm, 640 to 6,400 tokens": [made_up_case("bilstm", 1, tokens=tokens) for tokens in (640, 6400)],
        "minilm, 50 to 500 tokens": [made_up_case("minilm", 1, tokens=tokens) for tokens in (50, 500)],
        "4,000 to 40,000 nodes": [chain_of(nodes) for nodes in (4000, 40_000)],
    }
    yield ["Ten times the job", "Time", "First answer", "Peak memory"]
    for name, (less, more) in jobs.items():
        entries = {"less": ("inferry", less), "more": ("inferry", more)}
        small, large = race(entries, 1, rounds, seconds).values()
        sooner, later = (one.first_answer_ms for one in quickest_starts(entries, 1, rounds).values())
        growth = large.ms / small.ms, later / sooner, large.peak_mb / small.peak_mb
        yield [name, *(f"{factor:.1f}x" for factor in growth)]
