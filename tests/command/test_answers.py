"""The steps that make answers. Each model gives fixed outputs, whatever its input."""

import base64
import io
import json

import cv2
import models
import numpy as np
import pytest
from onnx import helper
from PIL import Image

HEIGHT, WIDTH = 100, 400


@pytest.fixture
def command(tmp_path):
    """Returns the arguments that run `step` on the first of the outputs, for a picture or else for `text`."""

    def write(step, outputs, inputs="image: {}", text=None):
        outputs = {name: np.asarray(value, getattr(value, "dtype", "float32")) for name, value in outputs.items()}
        nodes = [helper.make_node("Identity", [f"{name}_"], [name]) for name in outputs]
        ports = [models.port(name, value.dtype, value.shape) for name, value in outputs.items()]
        source = models.port("x", "float32", [1, 3, 40, 80]) if text is None else models.port("x", "int64", [1, "n"])
        model = models.save(tmp_path / "model.onnx", nodes, [source], ports, **{f"{n}_": v for n, v in outputs.items()})
        settings = f"inputs: {{x: {{{inputs}}}}}\noutputs: {{{next(iter(outputs))}: {{{step}}}}}\n"
        (tmp_path / "inferry.yaml").write_text(settings)
        Image.new("RGB", (WIDTH, HEIGHT)).save(tmp_path / "a.png")
        return ("run", model, tmp_path / "a.png") if text is None else ("run", model, "--text", text)

    return write


@pytest.fixture
def answer(inferry, command):
    def run(*arguments, **options):
        [only] = json.loads(inferry.succeeds(*command(*arguments, **options))).values()
        return only

    return run


def found(detections):
    return [(entry["label"], round(entry["score"], 4), *np.round(entry["box"], 2).tolist()) for entry in detections]


def test_one_score_with_two_labels(answer):
    classes = answer("classify: {labels: [no, yes], sigmoid: true}", {"y": [[np.log(3)]]})
    assert [(entry["label"], round(entry["score"], 6)) for entry in classes] == [("yes", 0.75), ("no", 0.25)]


A, B = [0.1, 0.2, 0.5, 0.6], [0.5, 0.0, 1.1, 1.0]
BOTH = [("dog", 0.9, 200, 0, 400, 100), ("cat", 0.6, 40, 20, 200, 60)]
# The same boxes as centres and sizes, and as corners, in pixels of the input.
CENTRED, CORNERS = [[24, 16, 32, 16], [64, 20, 48, 40]], np.multiply([A, B], [80, 40, 80, 40]).tolist()
YOLO8 = np.float32([[[*CENTRED[0], 0.6, 0.55], [*CENTRED[1], 0.1, 0.9], [*CENTRED[1], 0.1, 0.8], *[[0] * 6] * 5]])


@pytest.mark.parametrize(
    ("settings", "outputs"),
    [
        ("ssd", {"y": [[[0, 0.6, *A], [-1, 0.99, *A], [1, 0.9, *B], [1, 0.5, *A]]]}),
        ("detection-output, first_class: 1", {"y": [[[[0, 1, 0.6, *A], [0, 2, 0.9, *B], [-1] * 7, [0, 1, 1, *A]]]]}),
        (
            "tensorflow",
            {
                "detection_boxes": np.float32([[B, A, A]])[..., [1, 0, 3, 2]],
                "detection_scores": [[0.9, 0.6, 0.6]],
                "detection_classes": [[2, 1, 1]],
                "num_detections": [2],
            },
        ),
        ("yolo", {"y": [[[*CENTRED[0], 0.75, 0.8, 0.7], [*CENTRED[1], 1, 0, 0.9], [*CENTRED[0], 0.4, 1, 1]]]}),
        ("yolo", {"y": YOLO8.transpose(0, 2, 1)}),
        ("yolov8", {"y": YOLO8}),
        ("yolo", {"y": [[[*CORNERS[0], 0.6, 0], [*CORNERS[1], 0.9, 1], *[[0] * 6] * 298]]}),
        ("boxes, scores: s", {"y": [[A, B, B]], "s": [[[0.6, 0.1, 0], [0, 0.9, 0.8]]]}),
        (
            "boxes, scores: s, softmax: true, background: 0, first_class: 1",
            {"y": [[A, B]], "s": np.log(np.float32([[[3, 6, 1], [0.5, 0.5, 9]]]))},
        ),
        ("boxes, scores: s, classes: c, units: pixels", {"y": CORNERS, "s": [0.6, 0.9], "c": np.int64([0, 1])}),
        ("boxes, scores: s, box: cxcywh, units: pixels", {"y": [CENTRED], "s": [[[0.6, 0], [0, 0.9]]]}),
    ],
)
def test_every_layout_gives_the_pictures_pixels(answer, settings, outputs):
    assert found(answer(f"detect: {{labels: [cat, dog], layout: {settings}}}", outputs)) == BOTH


@pytest.mark.parametrize(
    ("fit", "box"),
    [
        ("letterbox: center", (40, 0, 200, 70)),
        ("letterbox: top-left", (40, 40, 200, 100)),
        ("crop: center", (120, 20, 200, 60)),
    ],
)
def test_boxes_undo_the_letterbox_or_the_crop(answer, fit, box):
    assert found(answer("detect: {layout: ssd}", {"y": [[3, 1, *A]]}, f"image: {{{fit}}}")) == [("3", 1, *box)]


def test_suppression_is_opencvs(answer):
    random = np.random.default_rng(0)
    boxes, scores = random.uniform(0.1, 0.5, (300, 4)).astype("f"), random.random((300, 3), "f")
    step = "detect: {layout: boxes, scores: s, box: xywh, threshold: 0.3, overlap: 0.4}"
    expected = [
        (str(index), scores[box, index])
        for index in range(3)
        for box in cv2.dnn.NMSBoxes(boxes.tolist(), scores[:, index].tolist(), 0.3, 0.4)
    ]
    got = [(entry["label"], np.float32(entry["score"])) for entry in answer(step, {"y": [boxes], "s": [scores]})]
    assert got == sorted(expected, key=lambda entry: -entry[1])
    assert len(answer(step.replace("}", ", top: 4}"), {"y": [boxes], "s": [scores]})) == 4


@pytest.mark.parametrize("labels", ["{7: it's, 1: a}", "map.pbtxt"])
def test_labels_with_their_own_numbers(answer, tmp_path, labels):
    text = '\ufeff# Pets {\r\nitem {\r\n  id: 1\r\n  name: "a"\r\n}\r\n'
    text += "item: { name: '/m/0', id: 7, display_name: 'it\\'s' keypoints { id: 0 label: 'nose' } } # End."
    (tmp_path / "map.pbtxt").write_bytes(text.encode())
    detections = answer(f"detect: {{layout: ssd, labels: {labels}}}", {"y": [[7, 1, *A], [1, 1, *A], [2, 1, *A]]})
    assert [entry["label"] for entry in detections] == ["it's", "a", "2"]


@pytest.mark.parametrize(
    ("step", "outputs", "words"),
    [
        ("detect: {}", {"y": [A]}, "lacks the key 'layout'"),
        ("detect: {layuot: ssd}", {"y": [A]}, "Did you mean 'layout'?"),
        ("detect: {layout: ssd}", {"y": [A]}, "shape [1, 4] is not rows of class"),
        ("detect: {layout: boxes}", {"y": [A]}, "Set `scores`"),
        ("detect: {layout: boxes, scores: z}", {"y": [A], "s": [1]}, "Did you mean"),
        ("detect: {layout: boxes, scores: s}", {"y": [[A]], "s": np.ones((1, 2, 3), "f")}, "each of 1 boxes"),
        ("detect: {layout: boxes, scores: s, labels: [a]}", {"y": [[A]], "s": [[[1, 1]]]}, "1 labels for 2"),
        ("detect: {layout: yolo, labels: [a]}", {"y": np.ones((1, 9, 50), "f")}, "1 labels for 5"),
        ("segment: {}", {"y": [1, 2]}, "for each pixel"),
        ("segment: {}", {"y": np.ones((1, 3, 3, 3), "f")}, "Set `layout`"),
        ("segment: {labels: [a]}", {"y": np.ones((1, 3, 8, 8), "f")}, "1 labels for 3"),
        ("tag: {}", {"y": [1]}, "needs an input whose step is `text`"),
        ("embed: {}", {"y": np.ones((1, 3, 8, 8), "f")}, "Set `layout`"),
    ],
)
def test_a_step_that_does_not_fit_fails_at_load(inferry, command, step, outputs, words):
    message = inferry.fails(*command(step, outputs))
    assert "inferry.yaml, line 2: " in message
    assert words in message


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ([0, np.nan, *A], "NaN"),
        ([0, 1, np.inf, 0, 1, 1], "not finite"),
        ([0.5, 1, *A], "not the number of a class"),
        ([2, 1, *A], "gave class 2, but the labels are for 0 to 1"),
        ([0, 1, *CORNERS[0]], "units: pixels"),
    ],
)
def test_senseless_rows_are_errors(inferry, command, row, words):
    done = inferry.call(*command("detect: {layout: ssd, labels: [a, b]}", {"y": [row]}))
    assert words in json.loads(done.stdout)["error"]


def mask_of(segmentation):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(segmentation["mask"]))))


@pytest.mark.parametrize("axes", [(2, 0, 1), (0, 1, 2)])
def test_a_mask_is_the_best_class_of_the_enlarged_scores(answer, axes):
    scores = np.random.default_rng(0).random((10, 20, 3), "f")
    expected = cv2.resize(scores, (WIDTH, HEIGHT)).argmax(-1)
    segmentation = answer("segment: {labels: [a, b, c]}", {"y": scores.transpose(axes)[None]})
    mask = mask_of(segmentation)
    assert (mask != expected).sum() <= 2, "only rounding may break a tie otherwise"
    areas = [{"label": label, "index": index, "pixels": (mask == index).sum()} for index, label in enumerate("abc")]
    assert segmentation["classes"] == sorted(areas, key=lambda area: -area["pixels"])


def test_masks_from_numbers_and_from_one_score(answer):
    numbers = np.random.default_rng(0).integers(0, 9, (1, 40, 80))
    boxed = mask_of(answer("segment: {}", {"y": numbers}, "image: {letterbox: center}"))
    np.testing.assert_array_equal(boxed, numbers[0, 10:30].repeat(5, 0).repeat(5, 1))
    cropped = mask_of(answer("segment: {sigmoid: true}", {"y": [[[[-1, 1], [-1, 1]]]]}, "image: {crop: center}"))
    np.testing.assert_array_equal(cropped, [np.repeat([255, 0, 1, 255], 100)] * HEIGHT)


def test_drawing(inferry, command, tmp_path):
    drawing = tmp_path / "out.png"
    inferry.succeeds(*command("detect: {layout: ssd}", {"y": [[0, 1, *A]]}), "--draw", drawing)
    drawn = np.asarray(Image.open(drawing)).any(-1)
    outline = np.zeros((HEIGHT, WIDTH), bool)
    outline[20:60, 40:200] = True
    outline[21:59, 41:199] = False
    np.testing.assert_array_equal(drawn[20:], outline[20:])
    assert drawn[:20].any(), "the caption"
    arguments = command("segment: {}", {"y": np.int32([[[0, 0], [0, 1]]])})
    inferry.succeeds(*arguments, "--draw", drawing)
    np.testing.assert_array_equal(np.asarray(Image.open(drawing)).any(-1)[50:], [np.repeat([0, 1], 200)] * 50)
    assert "other than the picture itself" in inferry.fails(*arguments, "--draw", arguments[-1])
    assert "one picture" in inferry.fails(*arguments, arguments[-1], "--draw", drawing)
    assert "cannot write" in inferry.fails(*arguments, "--draw", tmp_path / "absent/out.png")


@pytest.mark.parametrize(("exif", "sides"), [("true", (WIDTH, HEIGHT)), ("false", (HEIGHT, WIDTH))])
def test_drawing_on_a_turned_picture(inferry, command, tmp_path, exif, sides):
    arguments = command("segment: {}", {"y": np.int32([[[0, 0], [0, 1]]])}, f"image: {{exif: {exif}}}")
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (WIDTH, HEIGHT)).save(arguments[-1], exif=turned)
    inferry.succeeds(*arguments, "--draw", tmp_path / "out.png")
    drawn = np.asarray(Image.open(tmp_path / "out.png")).any(-1)
    assert drawn.shape == sides
    np.testing.assert_array_equal(drawn[-1], np.repeat([0, 1], sides[1] // 2))


@pytest.fixture
def wordpiece(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "new", "york", "##er", "é"]))
    return "text: {split: wordpiece, vocabulary: vocab.txt, length: 8}"


@pytest.mark.parametrize(
    ("group", "tags"),
    [
        (
            "tokens",
            [
                ("€", "O", 0, 1),
                ("new", "B-X", 2, 5),
                ("york", "I-X", 7, 11),
                ("er", "O", 11, 13),
                ("new", "B-X", 14, 17),
            ],
        ),
        ("words", [("€", "O", 0, 1), ("new", "B-X", 2, 5), ("yorker", "I-X", 7, 13), ("new", "B-X", 14, 17)]),
        ("entities", [("new  yorker", "X", 2, 13), ("new", "X", 14, 17)]),
    ],
)
def test_tags(answer, wordpiece, group, tags):
    classes = np.int64([[1, 0, 1, 2, 0, 1, 2, 2]])
    for output, score in [(classes, 1), (np.log(np.eye(3, dtype="f")[classes] + 1), 0.5)]:
        step = f"tag: {{labels: [O, B-X, I-X], softmax: true, group: {group}}}"
        got = answer(step, {"y": output}, wordpiece, text="€ new  yorker new")
        assert [(tag["text"], tag["label"], tag["start"], tag["end"]) for tag in got] == tags
        np.testing.assert_allclose([tag["score"] for tag in got], score, 1e-6)


def test_embeddings_leave_padding_out(answer, wordpiece):
    states = np.random.default_rng(0).normal(size=(1, 8, 5)).astype("f")
    real = states[0, :4]
    pools = {"mean": real.mean(0), "max": real.max(0), "first": real[0], "last": real[-1]}
    pools["mean, normalize: true"] = real.mean(0) / np.linalg.norm(real.mean(0))
    for pool, expected in pools.items():
        np.testing.assert_allclose(
            answer(f"embed: {{pool: {pool}}}", {"y": states}, wordpiece, text="new york"), expected, 1e-5
        )


def test_embeddings_of_pictures(answer):
    cells = np.random.default_rng(0).random((1, 3, 4, 5), "f")
    np.testing.assert_allclose(answer("embed: {layout: nchw}", {"y": cells}), cells.mean((0, 2, 3)), 1e-5)
    np.testing.assert_allclose(answer("embed: {layout: nhwc}", {"y": cells}), cells.mean((0, 1, 2)), 1e-5)
    np.testing.assert_allclose(answer("embed: {normalize: true}", {"y": [[[[3]], [[4]]]]}), [0.6, 0.8], 1e-6)
