"""The inputs that each fuzz target starts from, made of the other suites' fixtures.

As a script, this writes them and the models that the requests go to: fuzz_seeds.py FOLDER
"""

import gzip
import io
import itertools
import json
import shutil
import sys
import tarfile
import tempfile
import warnings
import zipfile
from collections import defaultdict
from pathlib import Path

import h5py
import models
import numpy as np
from fuzz_slices import mxnet_slices, openvino_slices, tensorflow_slices
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from servers import DIGITS, EXAMPLES_MODEL
from wire import field

TESTS = Path(__file__).resolve().parents[1]
LARGEST_SEED = 150_000
SEVEN = (DIGITS / "seven.png").read_bytes()
TYPES = {"float32": ("FP32", 1), "float16": ("FP16", 19), "int64": ("INT64", 9), "bool": ("BOOL", 10)}
TYPES |= {"uint8": ("UINT8", 4), "string": ("BYTES", 7)}


def write_models(folder):
    for dtype in TYPES:
        models.identity(folder / f"{dtype}.onnx", dtype)
    models.sum_and_difference(folder / "pair.onnx")
    shutil.copytree(DIGITS, folder / "digits", dirs_exist_ok=True)
    shutil.copytree(EXAMPLES_MODEL, folder / "examples", dirs_exist_ok=True)
    return folder


def joined(parts):
    as_bytes = {name: content.encode() if isinstance(content, str) else content for name, content in parts.items()}
    return b"".join(b"\n@@@ %s\n%s" % (name.encode(), content) for name, content in as_bytes.items())


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def cases(*archives):
    """The files of each folder in these archives."""
    folders = defaultdict(dict)
    for path in (TESTS / name for name in archives):
        if path.suffix == ".zip":
            files = unzipped(path.read_bytes())
        else:
            with tarfile.open(path) as archive:
                files = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
        for name, content in files.items():
            folder, _, rest = name.partition("/")
            folders[folder][rest] = content
    return folders.values()


def with_inputs(parts, case):
    saved = case.get("inputs.npz") or case.get("inputs-0.npz")
    graph = joined(dict([next(iter(parts.items()))]))
    arrays = unzipped(saved) if saved else {}
    return parts | {name: array for name, array in arrays.items() if name[:-4].partition(":")[0].encode() in graph}


def npy(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), **options)
    return file.getvalue()


def onnx_seeds():
    """The first and the last of the standard's cases for each op. All inputs but one become constants."""
    by_op = defaultdict(list)
    with warnings.catch_warnings(action="ignore"):
        for case in collect_testcases():
            values = case.data_sets[0][0] if case.data_sets else [None]
            if all(isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fiub" for value in values):
                by_op[case.model.graph.node[-1].op_type].append((case.model, values))
    for group in by_op.values():
        for model, values in group[:: max(len(group) - 1, 1)]:
            named = [(port.name, np.asarray(value)) for port, value in zip(model.graph.input, values, strict=True)]
            model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in named[1:])
            del model.graph.input[1:]
            yield {"model.onnx": model.SerializeToString()} | {f"{name}.npy": npy(value) for name, value in named[:1]}


def saved_cases():
    return cases("tensorflow/saved/tf1.tar.xz", "tensorflow/saved/tf2.tar.xz")


def tensorflow_seeds():
    for case in cases("tensorflow/oracle/current.zip", "tensorflow/oracle/legacy.zip"):
        for graph in tensorflow_slices(case["model.pb"]):
            yield with_inputs({"model.pb": graph}, case)
    for case in saved_cases():
        files = {name.removeprefix("model/"): content for name, content in case.items() if name.startswith("model")}
        first = next(name for name in files if name.endswith(("model.pb", ".meta")))
        yield with_inputs({first: files[first]} | files, case)


def checkpoint_seeds():
    for case in saved_cases():
        files = {Path(name).name: content for name, content in case.items() if "/variables." in name}
        if index := files.pop("variables.index", None):
            # The footer starts with the place of what follows the first block and its five closing bytes.
            low, high = index[-48:-46]
            end = low if low < 128 else low - 128 + (high << 7)
            yield {"variables.index": index} | files
            yield {"block": index[: end - 5]} | files


def keras_seeds():
    """Each as an architecture and its weights, since changes to HDF5 or a zip would seldom reach the layers."""
    for case in cases("keras/recorded.tar.xz"):
        if "whole.keras" in case:
            files = unzipped(case["whole.keras"])
            yield with_inputs({"m.json": files["config.json"], "m.h5": files["model.weights.h5"]}, case)
            yield with_inputs({"m.keras": case["whole.keras"]}, case)
        if "whole.h5" in case:
            with h5py.File(io.BytesIO(case["whole.h5"])) as file:
                yield with_inputs({"m.json": file.attrs["model_config"], "m.h5": case["whole.h5"]}, case)


def mxnet_seeds():
    for case in cases("mxnet/recorded.tar.xz"):
        for symbol in mxnet_slices(case["model-symbol.json"]):
            yield with_inputs({"m-symbol.json": symbol.encode(), "m-0000.params": case["model-0000.params"]}, case)


def openvino_seeds():
    for case in cases("openvino/recorded.tar.xz"):
        for net in openvino_slices(case["model.xml"]):
            yield with_inputs({"model.xml": net, "model.bin": case.get("model.bin", b"")}, case)


def archive_seeds():
    for path in (TESTS / "mms/released").iterdir():
        files = unzipped(path.read_bytes())
        yield {path.name: path.read_bytes()}
        for first in (name for name in files if name.endswith(("MANIFEST.json", "signature.json"))):
            yield {first: files[first]} | files


def properties_seeds():
    yield {"config.properties": "# A\r\njob_queue_size = 10\nload_models:a,\\\n  b\n! B\nname\\ 1=\\u00e9\\t$$HOME$$\n"}


def npy_seeds():
    arrays = [*map(models.extremes, models.NUMERIC_TYPES), np.array(["é", "ab"]), np.array([b"a", b"bc"]), np.int8(1)]
    for array in [*arrays, np.asfortranarray(np.ones((2, 3, 2), ">f4")), np.zeros((0, 3))]:
        yield {"a.npy": npy(array)}
    yield {"a.npy": npy(arrays[0], version=(3, 0))}


def npz_seeds():
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        for arrays in ([], [np.ones((2, 3), "float32")], [np.array(["é", "ab"]), np.zeros(5000, bool)]):
            file = io.BytesIO()
            with zipfile.ZipFile(file, "w", method) as archive:
                for index, array in enumerate(arrays):
                    with archive.open(f"a/{index}.npy", "w", force_zip64=index == 0) as member:
                        member.write(npy(array))
            yield {"a.npz": file.getvalue()}


def json_bodies():
    rows = {"bool": [[True, False]], "string": [["aé", "\n"], ["", "b"]], "float32": [[1.5, -2e-3], [float("nan"), 4]]}
    for dtype, (name, _) in TYPES.items():
        values = rows.get(dtype, [[1, 2], [3, 4]])
        yield f"/v1/models/{dtype}:predict", {"instances": values}
        yield f"/v1/models/{dtype}/versions/1:predict", {"signature_name": "", "inputs": {"x": values}}
        tensor = {"name": "x", "datatype": name, "shape": list(np.shape(values)), "data": values}
        outputs = [{"name": "y", "parameters": {"binary_data": True}}]
        yield f"/v2/models/{dtype}/infer", {"id": "a", "inputs": [tensor], "outputs": outputs}
    yield "/v1/models/string:predict", {"instances": [{"b64": "YWJj"}, {"b64": "YQ=="}]}
    yield "/v1/models/pair:predict", {"instances": [{"a": [1, 2], "b": [3, 4]}, {"a": [5, 6], "b": [7, 8]}]}
    for method in ("classify", "regress"):
        examples = [{"x": 1.5, "ids": [1, 2]}, {"x": [2.0], "text": {"b64": "YQ=="}}]
        yield f"/v1/models/examples:{method}", {"signature_name": method, "context": {"c": "a"}, "examples": examples}


def json_seeds():
    return ({path: json.dumps(body)} for path, body in json_bodies())


FORM_TYPE = 'multipart/form-data; boundary="cut"'
FORM = b'--cut\r\nContent-Disposition: form-data; name="picture"; filename="a;b.png"\r\nContent-Type: image/png\r\n\r\n'


def multipart_seeds():
    yield {
        "body": FORM + b"one\r\n--cut\r\ncontent-disposition: form-data; name=b\r\n\r\n\r\n--cut--",
        "type": FORM_TYPE,
    }
    yield {"body": "a=1&b=two+words%21&c", "type": "application/x-www-form-urlencoded"}


def http_seeds():
    def post(path, body, *fields):
        head = [f"POST {path} HTTP/1.1", f"Content-Length: {len(body)}", *fields, "", ""]
        return {"request": "\r\n".join(head).encode() + body}

    for path in ("/v1/models/pair/metadata", "/v1/models/pa%69r/versions/1?a=b", "/v2/models/digits/ready", "/metrics"):
        yield {"request": f"GET {path} HTTP/1.1\r\nHost: a\r\nX-Request-Id: 1\r\n\r\n"}
    chunks = 'Transfer-Encoding: chunked\r\n\r\n9\r\n{"inputs"\r\n5\r\n:[1]}\r\n0\r\n\r\n'
    yield {"request": f"POST /v1/models/int64:predict HTTP/1.1\r\n{chunks}"}
    yield post("/v1/models/int64:predict", gzip.compress(b'{"inputs": [1, 2]}', mtime=0), "Content-Encoding: gzip")
    yield post("/predictions/digits", SEVEN)
    yield post("/predictions/digits", FORM + SEVEN + b"\r\n--cut--\r\n", f"Content-Type: {FORM_TYPE}")
    for dtype, data in (("float32", bytes(8)), ("bool", b"\1\0"), ("string", b"\1\0\0\0a\2\0\0\0bc")):
        tensor = {"name": "x", "datatype": TYPES[dtype][0], "shape": [2], "parameters": {"binary_data_size": len(data)}}
        head = json.dumps({"inputs": [tensor]}).encode()
        yield post(f"/v2/models/{dtype}/infer", head + data, f"Inference-Header-Content-Length: {len(head)}")


def grpc_seeds():
    service, infer = "/tensorflow.serving.PredictionService/", "/inference.GRPCInferenceService/ModelInfer"
    shape = field(2, field(2, field(1, 1)), field(2, field(1, 2)))
    # The list's number in TensorProto and in KServe's contents, the list, and the same values as raw bytes.
    values = {"float32": (5, 6, bytes(8), bytes(8)), "float16": (13, 2, b"\1\2", bytes(4))}
    values |= {"int64": (10, 3, b"\1\2", bytes(16)), "bool": (11, 1, b"\1\0", b"\1\0")}
    values |= {"uint8": (7, 4, b"\1\2", b"\1\2"), "string": (8, 8, b"ab", b"\1\1ab")}
    for dtype, (tf_list, kserve_list, listed, raw) in values.items():
        name, (datatype, code) = field(1, dtype.encode()), TYPES[dtype]
        for data in (field(tf_list, listed), field(4, raw)):
            entry = field(2, field(1, b"x"), field(2, field(1, code), shape, data))
            yield {service + "Predict": field(1, name, field(2, field(1, 1))) + entry + field(3, b"y")}
        tensor = field(1, b"x") + field(2, datatype.encode()) + field(3, b"\1\2")
        yield {infer: name + field(5, tensor, field(5, field(kserve_list, listed))) + field(6, field(1, b"y"))}
        yield {infer: name + field(5, tensor) + field(7, b"\1\0\0\0a\1\0\0\0b" if dtype == "string" else raw)}
    example = field(1, field(1, field(1, b"x"), field(2, field(2, field(1, bytes(4))))))
    examples = field(2, field(2, field(1, example), field(2, example)))
    for method in ("classify", "regress"):
        spec = field(1, field(1, b"examples"), field(3, method.encode()))
        task = field(1, spec, field(2, b"tensorflow/serving/" + method.encode()))
        entry = field(2, field(1, b"inputs"), field(2, field(1, 7), field(2, field(2, field(1, 1))), field(8, example)))
        yield {service + method.title(): spec + examples}
        yield {service + "MultiInference": task + examples}
        yield {service + "Predict": spec + entry}
        yield {service + "GetModelMetadata": spec + field(2, b"signature_def")}


def pipeline_seeds():
    def model(dtype, shape, answer):
        """It answers these numbers, whatever it is given."""
        values = np.random.default_rng(0).random(answer, np.float32)
        ports = [models.port("x", dtype, shape)], [models.port("y", "float32", answer)]
        with tempfile.TemporaryDirectory() as folder:
            node = helper.make_node("Identity", ["values"], ["y"])
            return models.save(Path(folder, "model.onnx"), [node], *ports, values=values).read_bytes()

    def seed(step, answer, item, network, **files):
        text = f"inputs:\n  x: {step}\noutputs:\n  y: {answer}\n"
        return {"inferry.yaml": text, "item": item, "model.onnx": network} | files

    for fit, answer, shape in [
        ("size: [8, 6], crop: center, short_side: 9, mean: [1, 2, 3]", "classify: {labels: names, top: 2}", [1, 3]),
        ("size: 8, letterbox: center, fill: 114, resize: opencv-cubic", "detect: {layout: yolov8, top: 3}", [1, 7, 9]),
        ("size: 8, resize: tensorflow-area, scale: 1/255", "detect: {layout: ssd, overlap: 0.3}", [1, 4, 6]),
        ("size: free, long_side: 12, channels: bgr", "segment: {labels: {1: a, 2: b}}", [1, 3, 8, 8]),
    ]:
        network = model("float32", [1, 3, "h", "w"], shape)
        for names in ("a\nb\nc\n", "".join(f"item {{ id: {index} name: 'a' }}\n" for index in range(3))):
            yield seed(f"{{image: {{{fit}}}}}", f"{{{answer}}}", SEVEN, network, names=names)
    ids = {token: index for index, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "ab", "##c", "中"])}
    hugging_face = {"model": {"type": "WordPiece", "unk_token": "[UNK]", "vocab": ids}, "added_tokens": []}
    hugging_face |= {"normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "BertPreTokenizer"}}
    keras = {"class_name": "Tokenizer", "config": {"num_words": 5, "word_index": json.dumps(ids), "filters": "!"}}
    for keys, answer, shape, words in [
        ("split: wordpiece, pad: front", "tag: {labels: [O, B, I]}", [1, 8, 3], "\n".join(ids)),
        ("normalize: nfkc, replace: [['\\d+', ' ']], first_id: 1", "embed: {}", [1, 8, 3], json.dumps(list(ids))),
        ("split: characters, start: 2, min_chars: 1", "classify: {softmax: true}", [1, 3], json.dumps(ids)),
        ("truncate: front", "tag: {}", [1, 8, 3], json.dumps(hugging_face)),
        ("unknown: drop", "embed: {}", [1, 3], json.dumps(keras)),
    ]:
        step = f"{{text: {{vocabulary: words, length: 8, {keys}}}}}"
        yield seed(step, f"{{{answer}}}", "Abc 中 é 12, ab!", model("int64", [1, "n"], shape), words=words)


def picture_seeds():
    from PIL import Image

    exif = Image.Exif()
    exif[0x112] = 6
    kinds = [("BMP", mode) for mode in ("1", "P", "RGB", "RGBA")] + [("PNG", "P"), ("PNG", "LA"), ("WEBP", "RGB")]
    for kind, mode in [*kinds, ("JPEG", "RGB"), ("JPEG", "CMYK")]:
        file = io.BytesIO()
        Image.open(io.BytesIO(SEVEN)).resize((7, 5)).convert(mode).save(file, kind, exif=exif)
        yield {"picture": file.getvalue()}


def python_list_seeds():
    return ({"list": text} for text in ("[[1, 2.5e3], [-3., +4],]", "[(1,), (.5,)]", "[]"))


def regex_seeds():
    for pattern in (r"(?i)(https?)://[!-~]+", r"(?P<a>\w{1,3}?)\b(?=\s)|[^\d\u4e2d]$", r"(?x)(a|b*+)(?<!c)\1 (?>x{2})"):
        yield {"pattern": pattern, "replacement": r"<\g<1>\n>", "text": "aaxx HTTP://a.b 中文 12\nbb"}


SEEDS = {name.removesuffix("_seeds"): make for name, make in globals().copy().items() if name.endswith("_seeds")}


def write_seeds(target, folder, most=None):
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(map(joined, itertools.islice(SEEDS[target](), most))):
        if len(seed) <= LARGEST_SEED:
            (folder / str(index)).write_bytes(seed)


if __name__ == "__main__":
    write_models(Path(sys.argv[1], "models"))
    for name in SEEDS:
        write_seeds(name, Path(sys.argv[1], "seeds", name))
