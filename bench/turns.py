"""Keeps each runtime in a process of its own, and has them take turns. Run as a program, it is such a process."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from runtimes import BUILD, PYTHONS, RUNTIMES, Tensors, Workload, read_tensors

# An idle runtime's threads spin for a while, which must not be in the next one's turn.
PAUSE_SECONDS = 0.05


@dataclass
class Outcome:
    outputs: Tensors  # For the first feed.
    first_answer_ms: float  # From the file, once the runtime has been imported.
    peak_mb: float = 0  # Resident memory, over what the import took.
    turns_ms: list[float] = field(default_factory=list)

    @property
    def ms(self) -> float:
        return statistics.median(self.turns_ms)


def memory_mb(key: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(key + ":")[2].split()[0]) / 1024


def serve(job: Any) -> None:
    """Answers each line of seconds with the median time of a call, in a turn of that length."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Or the import is reported over the network.
    work = Workload(**job["workload"])
    module, opener = RUNTIMES[job["runtime"]]
    import_module(module)
    feeds = [read_tensors(file) for file in work.feeds]
    resident = memory_mb("VmRSS")
    start = time.perf_counter()
    run = opener(work, feeds, job["threads"])
    first = [np.array(value) for value in run(0)]
    first_answer_ms = 1000 * (time.perf_counter() - start)
    np.savez(job["answers"], *(value.astype(bytes) if value.dtype == object else value for value in first))

    def one_round() -> float:
        began = time.perf_counter()
        for index in range(len(feeds)):
            run(index)
        return 1000 * (time.perf_counter() - began) / len(feeds)

    one_round()
    print(first_answer_ms, file=replies)
    for line in sys.stdin:
        deadline = time.perf_counter() + float(line)
        times = [one_round()]
        while time.perf_counter() < deadline:
            times.append(one_round())
        print(statistics.median(times), memory_mb("VmHWM") - resident, file=replies)


class Contestant:
    def __init__(self, stack: ExitStack, runtime: str, work: Workload, threads: int) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        job = {"runtime": runtime, "workload": asdict(work), "threads": threads, "answers": str(folder / "a.npz")}
        environment = os.environ | {"OMP_NUM_THREADS": str(threads), "ORT_DISABLE_TELEMETRY": "1"}
        environment |= {"PYTHONPATH": str(BUILD / "release/python"), "OPENBLAS_NUM_THREADS": "1"}
        if runtime.endswith("AVX2"):
            environment |= {"INFERRY_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
        self.log = folder / "log"
        self.process = stack.enter_context(
            subprocess.Popen(
                [PYTHONS.get(runtime, sys.executable), __file__, json.dumps(job)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(self.log.open("w")),
                text=True,
                env=environment,
            )
        )
        stack.callback(self.process.kill)
        (first_answer_ms,) = self.reply()
        answers = read_tensors(str(folder / "a.npz")).values()
        self.outcome = Outcome(dict(zip(work.outputs, answers, strict=True)), first_answer_ms)

    def reply(self) -> list[float]:
        line = next(self.process.stdout or iter(()), "")
        if not line:
            raise ChildProcessError(self.log.read_text().strip().rpartition("\n")[2][:200])
        return [float(word) for word in line.split()]

    def take_turn(self, seconds: float) -> None:
        time.sleep(PAUSE_SECONDS)
        print(seconds, file=self.process.stdin, flush=True)
        ms, self.outcome.peak_mb = self.reply()
        self.outcome.turns_ms.append(ms)


def race(entries: dict[str, tuple[str, Workload]], threads: int, rounds: int, seconds: float) -> dict[str, Outcome]:
    """Each entry is a runtime and what it runs. One that cannot load its model is reported, and left out."""
    with ExitStack() as stack:
        contestants = {}
        for name, (runtime, work) in entries.items():
            try:
                contestants[name] = Contestant(stack, runtime, work, threads)
            except ChildProcessError as problem:
                print(f"{work.name} does not run on {runtime}: {problem}", file=sys.stderr)
        order = list(contestants.values())
        for _ in range(rounds):
            for contestant in order:
                contestant.take_turn(seconds)
            order = order[1:] + order[:1]  # Nobody is always first.
        return {name: contestant.outcome for name, contestant in contestants.items()}


def quickest_starts(entries: dict[str, tuple[str, Workload]], threads: int, rounds: int) -> dict[str, Outcome]:
    """Starts each entry alone, several times over. A virtual machine may have to get idle memory back from its host."""
    starts = {name: [race({name: entry}, threads, 1, 0) for _ in range(rounds)] for name, entry in entries.items()}
    return {
        name: min((one[name] for one in tries), key=lambda outcome: outcome.first_answer_ms)
        for name, tries in starts.items()
        if all(tries)
    }


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
