#!/usr/bin/env python3
"""Runs inferry and its peers in turns on the same inputs, checks the answers, and prints Markdown tables.

speed       each model at batch 1 and at a large batch, on 1 and 2 threads
start       the time from the file to the first answer, and peak memory
fast        `--precision fast`, on trained weights too
wide        one row for each of many other models
avx2        both sets against OpenVINO, with AVX2 forced on each side. ONNX Runtime has no such switch
scaling     ten times the batch, the length and the nodes
interfaces  one model through C++, the command line, Python, Java, REST, gRPC and Spark

A model is a path, a folder with a case.json, a torchvision name, `timm:NAME`, `mxnet_ssd` or one of networks.py's.
`NAME.int8` is that model quantised. Exits with status 1 if an answer differs from the first peer's.
"""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import interfaces
import scaling
from results import TOLERANCE, Row, print_table, relative_error, write_chart, write_section
from runtimes import PROGRAM, Workload, peers_of
from turns import Outcome, quickest_starts, race
from workloads import workloads

HEADLINE = ["ssd", "unet", "bilstm", "bigru", "resnet18", "resnet50", "yolo", "mobilenet_v2", "mobilenet_v3_large"]
HEADLINE += ["minilm", "vit"]
UNTUNED = ["alexnet", "convnext_tiny", "densenet121", "efficientnet_b0", "googlenet", "mnasnet1_0", "regnet_y_400mf"]
UNTUNED += ["resnext50_32x4d", "shufflenet_v2_x1_0", "squeezenet1_1", "swin_t"]
TRAINED = ["timm:resnet18.a1_in1k", "timm:resnet50.a1_in1k"]
QUANTISED = ["resnet18.int8", "mobilenet_v2.int8", "minilm.int8"]
DEFAULT_MODELS = {
    "speed": [*HEADLINE, "bilstm_100k", "bigru_100k"],
    "start": ["ssd", "bilstm", "resnet50", "mobilenet_v2", "minilm"],
    "fast": [*HEADLINE, *TRAINED],
    "wide": [*UNTUNED, *QUANTISED],
    "avx2": [*HEADLINE, *UNTUNED],
}


@dataclass
class Benchmark:
    args: argparse.Namespace
    faults: list[str] = field(default_factory=list)
    # At batch 1 on the first thread count, for the chart.
    ratios: dict[str, float] = field(default_factory=dict)

    def models(self, section: str, batches: list[int]) -> Iterator[Workload]:
        return workloads(self.args.models or DEFAULT_MODELS[section], batches)

    def race(
        self, work: Workload, ours: list[str], threads: int, *more: str
    ) -> tuple[list[Outcome], dict[str, Outcome]]:
        """Our outcomes, and those of the peers that load the model."""
        entries = {name: (name, work) for name in [*ours, *peers_of(work), *more]}
        outcomes = race(entries, threads, self.args.rounds, self.args.seconds)
        if not set(ours) <= set(outcomes):
            raise ValueError(f"inferry does not run {work.name}")
        return [outcomes.pop(name) for name in ours], outcomes

    def checked_error(self, work: Workload, ours: Outcome, peers: dict[str, Outcome]) -> str:
        error = relative_error(ours.outputs, next(iter(peers.values())).outputs)
        # The last bit of a sum decides which way a quantiser rounds it, so no two runtimes agree on those models.
        if error > TOLERANCE and not work.name.endswith(".int8"):
            self.faults.append(f"{work.name} differs from {next(iter(peers))} by {error:.1e}")
        return f"{error:.0e}"

    def speed(self) -> Iterator[Row]:
        counts = [f"{threads} thread{'s' * (threads > 1)}" for threads in self.args.threads]
        yield ["Model", "Batch", *(f"{count}: {what}" for count in counts for what in ("ms", "peer", "ratio")), "Error"]
        columns: dict[tuple[bool, int], list[float]] = {}
        for work in self.models("speed", self.args.batches):
            row: Row = [work.name, work.batch or ""]
            for threads in self.args.threads:
                (ours,), peers = self.race(work, ["inferry"], threads)
                best = min(peer.ms for peer in peers.values())
                row += [f"{ours.ms:.4g}", f"{best:.4g}", f"**{best / ours.ms:.2f}x**"]
                if work.name in HEADLINE:
                    columns.setdefault((work.batch == 1, threads), []).append(best / ours.ms)
                    if work.batch == 1:
                        self.ratios.setdefault(work.name, best / ours.ms)
            yield [*row, self.checked_error(work, ours, peers)]
        for is_single in sorted({key[0] for key in columns}, reverse=True):
            means = [statistics.geometric_mean(columns[is_single, threads]) for threads in self.args.threads]
            cells = [cell for mean in means for cell in ("", "", f"**{mean:.2f}x**")]
            yield ["Geometric mean", 1 if is_single else "large", *cells, ""]

    def start(self) -> Iterator[Row]:
        yield ["Model", "inferry", "With no weight growth", "ONNX Runtime", "OpenVINO"]
        for work in self.models("start", [1]):
            entries = {name: (name, work) for name in ["inferry", "inferry, no growth", *peers_of(work)]}
            outcomes = quickest_starts(entries, self.args.threads[-1], self.args.rounds)
            if len(outcomes) < len(entries):
                raise ValueError(f"{work.name} does not run on every runtime")
            self.checked_error(work, outcomes["inferry, no growth"], {name: outcomes[name] for name in peers_of(work)})
            yield [work.name, *(f"{one.first_answer_ms:.0f} ms, {one.peak_mb:.0f} MB" for one in outcomes.values())]

    def fast(self) -> Iterator[Row]:
        yield ["Model", "ms", "Peer in float32", "Ratio", "Error", "Ratio to OpenVINO in bfloat16", "Its error"]
        ratios = []
        for work in self.models("fast", [1]):
            (ours,), peers = self.race(work, ["inferry, fast"], self.args.threads[0], "OpenVINO, bf16")
            halved = peers.pop("OpenVINO, bf16", None)
            best = min(peer.ms for peer in peers.values())
            want = next(iter(peers.values())).outputs
            ratios += [best / ours.ms] if work.name in HEADLINE else []
            row: Row = [work.name, f"{ours.ms:.4g}", f"{best:.4g}", f"{best / ours.ms:.2f}x"]
            row += [f"{relative_error(ours.outputs, want):.0e}"]
            yield row + (
                [f"{halved.ms / ours.ms:.2f}x", f"{relative_error(halved.outputs, want):.0e}"] if halved else ["", ""]
            )
        if ratios:
            yield [
                "Geometric mean, without timm's",
                "",
                "",
                f"**{statistics.geometric_mean(ratios):.2f}x**",
                "",
                "",
                "",
            ]

    def wide(self) -> Iterator[Row]:
        yield ["Model", "ms", "Fastest peer", "Its ms", "Ratio", "Error"]
        for work in self.models("wide", [1]):
            (ours,), peers = self.race(work, ["inferry"], self.args.threads[0])
            if not peers:
                yield [work.name, f"{ours.ms:.3g}", "None loads it", "", "", ""]
                continue
            name, best = min(peers.items(), key=lambda peer: peer[1].ms)
            speeds = [f"{ours.ms:.3g}", name, f"{best.ms:.3g}", f"{best.ms / ours.ms:.2f}x"]
            yield [work.name, *speeds, self.checked_error(work, ours, peers)]

    def avx2(self) -> Iterator[Row]:
        yield ["Model", "ms", "OpenVINO", "Ratio", "Error"]
        for work in self.models("avx2", [1]):
            entries = {name: (name, work) for name in ("inferry, AVX2", "OpenVINO, AVX2")}
            peers = race(entries, self.args.threads[0], self.args.rounds, self.args.seconds)
            if len(peers) < len(entries):
                raise ValueError(f"{work.name} does not run on both with AVX2")
            ours, peer = peers.pop("inferry, AVX2"), peers["OpenVINO, AVX2"]
            speeds = [f"{ours.ms:.3g}", f"{peer.ms:.3g}", f"{peer.ms / ours.ms:.2f}x"]
            yield [work.name, *speeds, self.checked_error(work, ours, peers)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help="by default, all")
    parser.add_argument("--models", nargs="+", help="in place of each section's own")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 0], help="0 is a large one")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3, help="turns that each runtime takes for a figure")
    parser.add_argument("--seconds", type=float, default=0.3, help="the least length of a turn")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="replace the tables and the chart of this page")
    args = parser.parse_args()
    benchmark = Benchmark(args)
    sections: dict[str, Callable[[], Iterator[Row]]] = {
        "speed": benchmark.speed,
        "start": benchmark.start,
        "fast": benchmark.fast,
        "wide": benchmark.wide,
        "avx2": benchmark.avx2,
        "scaling": lambda: scaling.rows(args.rounds, args.seconds),
        "interfaces": lambda: interfaces.rows(args.rounds, args.seconds),
    }
    if unknown := set(args.sections) - set(sections):
        parser.error(f"there is no section '{unknown.pop()}'")
    if min(args.rounds, args.seconds, *args.threads) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    if not PROGRAM.is_file():
        parser.error(f"{PROGRAM} does not exist. Build it with scripts/build.sh.")

    for name in args.sections or sections:
        table = print_table(sections[name]())
        if args.write and not benchmark.faults:
            write_section(args.write, name, table)
            if name == "speed":
                write_chart(args.write.with_suffix(".svg"), benchmark.ratios)
    for fault in benchmark.faults:
        print(fault, file=sys.stderr)
    return 1 if benchmark.faults else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError, subprocess.CalledProcessError) as problem:
        sys.exit(f"error: {problem}")
