"""The limits of docs/limits.md are passed by a command that has 1 GiB and 10 seconds of processor time."""

import os
import shlex

import pytest


@pytest.fixture(scope="module")
def inferry(inferry, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("capped")
    # Threads' stacks count as data, so the cores are capped too.
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    gibibytes, seconds = getattr(request.module, "CAPS", (1, 10))
    caps = f"taskset --cpu-list {cores} prlimit --data={gibibytes << 30} --cpu={seconds} --core=0"
    for name in ("inferry", "multi-model-server"):
        (folder / name).write_text(f'#!/bin/sh\nexec {caps} {shlex.quote(str(inferry.path.with_name(name)))} "$@"\n')
        (folder / name).chmod(0o755)
    return type(inferry)(folder / "inferry")
