"""Publishing, replacing and withdrawing versions under a running server."""

import itertools
import os
import random
import shutil
import subprocess
import time

import models
import pytest
from harness import (
    ENDLESS,
    POLL,
    begin,
    configure,
    eventually,
    factor_of,
    follow_log,
    in_flight,
    metric,
    predict,
    running_total,
    states,
    statuses,
    traffic,
    weighted,
)
from servers import DIGITS, serving

SWAPS = int(os.environ.get("INFERRY_SWAPS", 30))
# A sanitizer's allocator holds on to what is freed.
SANITIZED = "INFERRY_SANITIZED" in os.environ


@pytest.fixture
def base(tmp_path):
    weighted(tmp_path / "m/1", 1)
    return tmp_path / "m"


def loads(server, outcome):
    return metric(server, "inferry_loads_total", model_name="m", outcome=outcome)


def test_a_new_version_takes_over_and_removing_it_rolls_back(inferry, base):
    with serving(inferry, base, *POLL) as server, traffic(server, "m") as seen:
        weighted(base / "00000002", 2)
        eventually(lambda: states(server, "m") == {2: "AVAILABLE", 1: "END"})
        assert factor_of(server, "m") == 2
        assert predict(server, "m/versions/1", {"instances": [[1, 1, 1]]}).status == 404
        shutil.rmtree(base / "00000002")
        eventually(lambda: states(server, "m") == {2: "END", 1: "AVAILABLE"})
        assert factor_of(server, "m") == 1
    assert {status for status, _ in seen} == {200}


@pytest.mark.parametrize("order", [("model.onnx", "weights.bin"), ("weights.bin", "model.onnx")])
def test_a_copy_that_stalls_never_goes_live(inferry, base, tmp_path, order):
    source = weighted(tmp_path / "source", 2)
    with serving(inferry, base, *POLL) as server:
        (base / "2").mkdir()
        for name in order:
            content = (source / name).read_bytes()
            failures = loads(server, "failed")
            (base / "2" / name).write_bytes(content[: len(content) // 2])
            eventually(lambda failures=failures: loads(server, "failed") > failures)
            assert factor_of(server, "m") == 1
            (base / "2" / name).write_bytes(content)
        eventually(lambda: factor_of(server, "m") == 2)


def test_a_version_waits_until_its_files_rest(inferry, base):
    with serving(inferry, base, "--poll-interval", 0.5) as server:
        weighted(base / "2", 2)
        for size in range(30):
            (base / "2/notes.txt").write_text("." * size)
            time.sleep(0.04)
        assert (factor_of(server, "m"), states(server, "m")[2]) == (1, "START")
        eventually(lambda: factor_of(server, "m") == 2)


def test_a_broken_version_says_why_and_a_restart_passes_over_it(inferry, base):
    with serving(inferry, base, *POLL) as server:
        (weighted(base / "2", 2) / "weights.bin").write_bytes(b"short")
        eventually(lambda: states(server, "m") == {2: "END", 1: "AVAILABLE"})
        assert "weights.bin" in statuses(server, "m")[2]["status"]["error_message"]
    with serving(inferry, base, *POLL) as server:
        assert factor_of(server, "m") == 1
        assert "Cannot load 'm', version 2" in server.log
    shutil.rmtree(base / "1")
    assert "weights.bin" in inferry.fails("serve", base, *POLL, "--http-port", 0)


def test_files_that_change_in_place_load_again(inferry, base, tmp_path):
    lone = models.scaled(tmp_path / "lone.onnx", factor=5)
    configure(base, threads=1)  # A value that is also the name of the version's folder.
    with serving(inferry, base, lone, *POLL) as server, traffic(server, "m") as seen:
        before = (base / "1/weights.bin").stat()
        weighted(base / "1", 7)
        os.utime(base / "1/weights.bin", ns=(before.st_atime_ns, before.st_mtime_ns))
        eventually(lambda: factor_of(server, "m") == 7)
        failures = loads(server, "failed")
        (base / "1/model.onnx").write_bytes(b"broken")
        eventually(lambda: loads(server, "failed") > failures)
        assert (factor_of(server, "m"), states(server, "m")) == (7, {1: "AVAILABLE"})
        models.scaled(lone, factor=6)
        eventually(lambda: factor_of(server, "lone") == 6)
    assert {status for status, _ in seen} == {200}


def test_the_settings_beside_the_versions_and_the_files_they_name_are_watched(inferry, tmp_path):
    (tmp_path / "m/1").mkdir(parents=True)
    shutil.copy(DIGITS / "model.onnx", tmp_path / "m/1")
    head, _ = (DIGITS / "inferry.yaml").read_text().split("classify:")
    (tmp_path / "m/inferry.yaml").write_text(head + "classify: {labels: names.txt}\n")
    (tmp_path / "m/names.txt").write_text("\n".join("0123456789"))
    picture = (DIGITS / "seven.png").read_bytes()
    with serving(inferry, tmp_path / "m", *POLL) as server:

        def label():
            return next(iter(server.post("/predictions/m", picture).json.values()))[0]["label"]

        assert label() == "7"
        (tmp_path / "m/names.txt").write_text("\n".join("abcdefghij"))
        eventually(lambda: label() == "h")


def test_an_unreadable_base_goes_on_serving_and_an_emptied_one_stops(inferry, base, tmp_path):
    with serving(inferry, base, *POLL) as server:
        base.rename(tmp_path / "away")
        time.sleep(0.15)
        assert factor_of(server, "m") == 1
        base.mkdir()
        eventually(lambda: states(server, "m") == {1: "END"})
        assert factor_of(server, "m") is None
        weighted(base / "3", 3)
        eventually(lambda: factor_of(server, "m") == 3)


def test_a_request_in_flight_keeps_its_version(inferry, tmp_path):
    models.counter(tmp_path / "m/1/model.onnx")
    with serving(inferry, tmp_path / "m", *POLL) as server:
        with begin(server, "m", ENDLESS):
            eventually(lambda: in_flight(server, "m") == 1)
            weighted(tmp_path / "m/2", 2)
            eventually(lambda: factor_of(server, "m") == 2)
            assert states(server, "m") == {2: "AVAILABLE", 1: "UNLOADING"}
        eventually(lambda: states(server, "m")[1] == "END")


def test_a_log_in_the_model_folder_sets_off_no_load(inferry, base):
    log = base / "1/server.log"
    command = [inferry.path, "serve", base, "--http-port", "0", "--poll-interval", "0.02"]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            eventually(lambda: "Listening" in log.read_text())
            time.sleep(0.2)
        finally:
            process.terminate()
    assert log.read_text().count("Loaded") == 1


def test_warming_up_leaves_state_alone_and_fails_no_load(inferry, tmp_path):
    """The made-up input has one element, which `picky` cannot reshape."""
    picky = models.save(
        tmp_path / "picky.onnx",
        [models.helper.make_node("Reshape", ["x", "shape"], ["y"])],
        [models.port("x", "float32", ["n"])],
        [models.port("y", "float32", ["m", 2])],
        shape=[-1, 2],
    )
    with serving(inferry, running_total(tmp_path / "total.h5"), picky) as server:
        assert predict(server, "total", {"instances": [[[10]]]}).json == {"predictions": [[11]]}
        assert predict(server, "picky", {"inputs": [1, 2]}).json == {"outputs": [[1, 2]]}


@pytest.mark.skipif(SANITIZED, reason="it measures memory")
def test_a_version_that_does_not_fit_fails_alone(inferry, tmp_path, monkeypatch):
    monkeypatch.setenv("INFERRY_MEMORY_LIMIT_MB", "100")
    weighted(tmp_path / "m/1", 1, megabytes=40)
    with serving(inferry, tmp_path / "m", *POLL) as server:
        weighted(tmp_path / "next", 2, megabytes=70).rename(tmp_path / "m/2")
        eventually(lambda: states(server, "m") == {2: "END", 1: "AVAILABLE"})
        assert statuses(server, "m")[2]["status"]["error_code"] == "RESOURCE_EXHAUSTED"
        assert factor_of(server, "m") == 1
        weighted(tmp_path / "m/3", 3, megabytes=1)
        eventually(lambda: factor_of(server, "m") == 3)
        eventually(lambda: metric(server, "process_resident_memory_bytes") < 40 << 20)


def test_swaps_under_load_lose_no_request_and_no_memory(inferry, tmp_path):
    base = tmp_path / "m"
    chance = random.Random(0)
    weighted(base / "0", 0, megabytes=8)
    with serving(inferry, base, *POLL) as server, traffic(server, "m", clients=4) as seen:
        follow_log(server)
        eventually(lambda: len(seen) > 100)
        memory_before = metric(server, "process_resident_memory_bytes")
        good = [0]
        for version in itertools.count(1):
            folder = weighted(tmp_path / "staged", version, megabytes=8)
            weights = (folder / "weights.bin").read_bytes()
            fate = chance.choice(["whole", "whole", "half-copied", "corrupt"])
            if fate != "whole":
                (folder / ("weights.bin" if fate == "half-copied" else "model.onnx")).write_bytes(weights[:1000])
            folder = folder.rename(base / str(version))
            if fate != "whole":
                eventually(lambda version=version: states(server, "m").get(version) == "END")
            if fate == "corrupt":
                shutil.rmtree(folder)
                continue
            if fate == "half-copied":
                (folder / "weights.bin").write_bytes(weights)
            eventually(lambda: states(server, "m")[good[-1]] == "END")
            shutil.rmtree(base / str(good[-1]))
            good.append(version)
            if len(good) > SWAPS:
                break
        memory_after = metric(server, "process_resident_memory_bytes")
    print(f"{len(seen)} requests, {version} versions, {memory_before / 2**20:.1f} to {memory_after / 2**20:.1f} MiB")
    assert {status for status, _ in seen} == {200}
    assert len(good) / 2 < len({factor for _, factor in seen})
    assert {factor for _, factor in seen} <= set(good)
    assert SANITIZED or memory_after < 1.1 * memory_before


def test_a_repository_is_followed_and_a_bad_model_stays_alone(inferry, tmp_path):
    weighted(tmp_path / "a/1", 1)
    (tmp_path / "a/config.pbtxt").write_text('name: "a"')
    (weighted(tmp_path / "bad/1", 1) / "model.onnx").write_text("?")
    weighted(tmp_path / ".hidden/1", 1)
    with serving(inferry, "--repository", tmp_path, *POLL) as server:
        assert [factor_of(server, name) for name in ("a", "bad", ".hidden")] == [1, None, None]
        weighted(tmp_path / "b/4", 4)
        weighted(tmp_path / "plain", 5)
        eventually(lambda: (factor_of(server, "b"), factor_of(server, "plain")) == (4, 5))

        assert server.post("/v2/repository/models/a/unload", {}).status == 200
        shutil.rmtree(tmp_path / "b")
        eventually(lambda: factor_of(server, "b") is None)
        assert factor_of(server, "a") is None
        assert server.post("/v2/repository/models/a/load", {}).status == 200
        assert factor_of(server, "a") == 1
        assert "not a model" in server.post("/v2/repository/models/bad/load", {}).json["error"]
        weighted(tmp_path / "b/1", 6)
        eventually(lambda: factor_of(server, "b") == 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["m=s3://bucket/m"], "the scheme 's3'"),
        (["gs://bucket/m"], "the scheme 'gs'"),
        (["--repository", "hdfs://host/models"], "the scheme 'hdfs'"),
        (["--repository", "/nowhere"], "cannot list the repository"),
        (["/nowhere"], "no such file"),
        ([], "no model was given"),
    ],
)
def test_paths_that_cannot_be_served(inferry, arguments, message):
    assert message in inferry.fails("serve", *arguments, "--http-port", 0)
