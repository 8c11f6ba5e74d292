"""Each way of asking for a GPU. PoCL is made gpu:0 and gpu:1, and elementwise models keep its compiling short."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mms_models
import models
import numpy as np
import pytest
from mms_servers import form, ours_0, started
from onnx import helper
from servers import serving

X = np.array([[1, -2, 3]], np.float32)


@pytest.fixture(autouse=True)
def two_gpus(monkeypatch):
    monkeypatch.setenv("INFERRY_GPUS", "opencl:0, OpenCL:0")


@pytest.fixture
def doubled(tmp_path):
    ports = [models.port(name, "float32", ["rows", 3]) for name in "xy"]
    node = helper.make_node("Mul", ["x", "two"], ["y"], "double")
    return models.save(tmp_path / "m/1/model.onnx", [node], ports[:1], ports[1:], two=np.float32(2))


def device_of(inferry, model, name):
    (node,) = json.loads(inferry.succeeds("inspect", model, "--json", "--device", name))["placement"]
    assert node["node"] == "double"
    return node["device"]


@pytest.mark.parametrize(
    ("spelling", "device"),
    [("gpu", "gpu:0"), ("GPU", "gpu:0"), ("GPU.1", "gpu:1"), ("AUTO", "gpu:0"), ("opencl", "opencl:0"), ("CPU", "cpu")],
)
def test_spellings(inferry, run_model, doubled, spelling, device):
    assert device_of(inferry, doubled, spelling) == device
    np.testing.assert_array_equal(run_model(doubled, {"x": X}, "--device", spelling)["y"], 2 * X)


def test_listings(inferry, doubled):
    names = [line.split()[0] for line in inferry.succeeds("devices").splitlines()]
    assert names[:4] == ["cpu", "reference", "gpu:0", "gpu:1"]
    assert "opencl:0" in names
    assert "Nodes: 1 on gpu:1\n  gpu:1  Binary mul  double" in inferry.succeeds("inspect", doubled, "--device", "gpu:1")


def test_a_processor_is_a_gpu_only_by_name(inferry, doubled, monkeypatch):
    monkeypatch.delenv("INFERRY_GPUS")
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert device_of(inferry, doubled, "auto") == "cpu"
    message = inferry.fails("run", doubled, "--device", "gpu")
    assert all(words in message for words in ("no device 'gpu'", "CUDA", "is a GPU", "'cpu', 'reference', 'opencl:0'"))


def test_what_is_missing_is_named(inferry, doubled, tmp_path, monkeypatch):
    for name in ("gpu:2", "gpu:-1", "gpu:", "gpu:0x", "opencl:99", "cuda:99", "gpu:99999999999999999999"):
        assert f"there is no device '{name}'" in inferry.fails("run", doubled, "--device", name)
    monkeypatch.setenv("INFERRY_GPUS", "tpu:0")
    assert "INFERRY_GPUS names 'tpu:0'" in inferry.fails("run", doubled, "--device", "gpu")
    monkeypatch.delenv("INFERRY_GPUS")
    (tmp_path / "vendors").mkdir()
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "vendors"))
    assert "vendor's driver" in inferry.fails("run", doubled, "--device", "opencl:0")


def test_only_a_process_that_asks_for_a_gpu_loads_a_driver(inferry, doubled):
    for device, is_loaded in (("cpu", False), ("gpu", True)):
        with serving(inferry, doubled, "--device", device) as server:
            assert ("libOpenCL" in Path(f"/proc/{server.process.pid}/maps").read_text()) == is_loaded


def test_each_served_model_has_its_own_device_and_budget(inferry, doubled, tmp_path):
    plain = shutil.copy(doubled, tmp_path / "plain.onnx")
    doubled.with_name("inferry.yaml").write_text("serving: {device: 'gpu:1', device_memory_mb: 1}\n")
    with serving(inferry, tmp_path / "m", plain) as server:
        large = {"instances": [[1, 2, 3]] * 50_000}
        refused = server.post("/v1/models/m:predict", large)
        assert refused.status != 200
        assert "MiB of GPU memory are needed" in refused.json["error"]
        assert server.post("/v1/models/m:predict", {"instances": X.tolist()}).json["predictions"] == (2 * X).tolist()
        assert server.post("/v1/models/plain:predict", large).status == 200


def test_tensorflow_model_server_takes_the_images_device(inferry, doubled, tmp_path):
    def output(*flags):
        program = inferry.path.with_name("tensorflow_model_server")
        command = [program, "--host=127.0.0.1", "--port=0", f"--model_base_path={tmp_path / 'm'}", *flags]
        with started(command, tmp_path, INFERRY_DEVICE="gpu:7") as server:
            assert server.process.wait(30) != 0
            return server.log

    assert "no device 'gpu:7'" in output()
    assert "no device 'gpu:8'" in output("--device=gpu:8")


SERVICE = """
import mxnet as mx
from mms.model_service.mxnet_model_service import MXNetBaseService

class Service(MXNetBaseService):
    def __init__(self, model_name, model_dir, manifest, gpu={}):
        super().__init__(model_name, model_dir, manifest, gpu)

    def _postprocess(self, data):
        return [str(self.ctx), data[0].asnumpy().tolist()]
"""


@pytest.mark.parametrize(("default", "flags", "context"), [(0, [], "gpu(0)"), (None, ["--gpu", "1"], "gpu(1)")])
def test_a_service_chooses_its_gpu(inferry, tmp_path, default, flags, context):
    graph = mms_models.Graph()
    graph.add("relu", "positive", graph.data)
    files = {**graph.files("relu"), "signature.json": mms_models.signature([1, 3], "application/json")}
    mms_models.dot_model(tmp_path, "relu", files | {"s.py": SERVICE.format(default)}, "s.py")
    with ours_0(inferry.path, tmp_path, "--models", "m=relu.model", *flags) as server:
        answer = server.inference.post("/m/predict", *form(data=json.dumps(X.tolist()))).json
        assert answer["prediction"] == [context, [[1, 0, 3]]]
        assert "libOpenCL" in Path(f"/proc/{server.process.pid}/maps").read_text()


PYTHON = """
import os, sys, numpy, inferry
core = inferry.Core()
assert "GPU.1" in core.available_devices and "opencl:0" in core.get_property("GPU", "FULL_DEVICE_NAME")
model = core.compile_model(sys.argv[1], "GPU.1")
x = numpy.ones((2, 3), "float32")
assert model([x])[0].sum() == 12
if os.fork() == 0:
    try:
        model([x])
    except inferry.Error as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


def test_python_and_a_fork(inferry, doubled):
    variables = os.environ | {"PYTHONPATH": str(inferry.path.parents[1] / "python")}
    done = subprocess.run([sys.executable, "-c", PYTHON, doubled], env=variables, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert b"after a fork" in done.stdout
