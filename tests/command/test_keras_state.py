import json

import h5py
import numpy as np
from servers import serving


def test_stateful_keras_layer_keeps_its_state_between_requests(inferry, tmp_path):
    """With weights of one and no activation, the layer sums all that it has seen."""
    config = {"name": "total", "batch_input_shape": [1, None, 1], "units": 1, "use_bias": False, "stateful": True}
    model = {"class_name": "Sequential", "config": [{"class_name": "SimpleRNN", "config": config}]}
    with h5py.File(tmp_path / "sums.h5", "w") as file:
        file.attrs.update(keras_version="2.1.2", model_config=json.dumps(model))
        file["model_weights/total/kernel"] = file["model_weights/total/recurrent"] = np.ones((1, 1), "float32")
        file["model_weights"].attrs["layer_names"] = ["total"]
        file["model_weights/total"].attrs["weight_names"] = ["kernel", "recurrent"]
    with serving(inferry, tmp_path / "sums.h5") as server:
        replies = [server.post("/v1/models/sums:predict", {"instances": [row]}) for row in ([[1], [2]], [[10]])]
    assert [reply.json for reply in replies] == [{"predictions": [[3]]}, {"predictions": [[13]]}]
