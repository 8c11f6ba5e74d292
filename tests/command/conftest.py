import models
import pytest
from rpc import connected
from servers import DIGITS, EXAMPLES_MODEL, serving


@pytest.fixture(scope="session")
def server(inferry, tmp_path_factory):
    """One server for every protocol's tests. Each type has an identity model of any shape, named after it."""
    folder = tmp_path_factory.mktemp("served")
    paths = [models.identity(folder / f"{dtype}.onnx", dtype) for dtype in [*models.NUMERIC_TYPES, "string"]]
    models.scaled(folder / "scaled/9/model.onnx", factor=100)
    models.scaled(folder / "scaled/00000010/model.onnx")
    models.scaled(folder / "scaled/11.partial/model.onnx", factor=100)
    paths += [
        folder / "scaled",
        models.identity(folder / "blob.onnx", "string", target="y_bytes"),
        models.sum_and_difference(folder / "pair.onnx"),
        f"look up={models.lookup(folder / 'lookup.onnx')}",
        DIGITS,
        f"examples={EXAMPLES_MODEL}",
    ]
    with serving(inferry, *paths) as running:
        yield running


@pytest.fixture(scope="session")
def rpc(server):
    with connected(server) as client:
        yield client
