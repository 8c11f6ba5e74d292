"""The `image` step against Pillow and OpenCV. An identity model shows the tensor that it makes."""

import io
import json
import struct
import zlib

import cv2
import models
import numpy as np
import pytest
from PIL import Image, ImageOps

FILTERS = {
    "opencv-nearest": cv2.INTER_NEAREST,
    "opencv-linear": cv2.INTER_LINEAR,
    "opencv-cubic": cv2.INTER_CUBIC,
    "opencv-area": cv2.INTER_AREA,
    "opencv-lanczos": cv2.INTER_LANCZOS4,
    "pillow-nearest": Image.Resampling.NEAREST,
    "pillow-lanczos": Image.Resampling.LANCZOS,
    "pillow-bilinear": Image.Resampling.BILINEAR,
    "pillow-bicubic": Image.Resampling.BICUBIC,
}


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def encode(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(buffer, kind, **options)
    return buffer.getvalue()


def library_resize(pixels, name, height, width):
    if name.startswith("opencv"):
        return cv2.resize(pixels, (width, height), interpolation=FILTERS[name])
    return np.asarray(Image.fromarray(pixels).resize((width, height), FILTERS[name]))


@pytest.fixture
def see(inferry, tmp_path):
    """Returns the tensor made from each file, or its error message."""

    def run(files, shape, settings="", dtype="float32"):
        model = models.identity(tmp_path / "model.onnx", dtype, shape)
        (tmp_path / "inferry.yaml").write_text(f"inputs:\n  x:\n    image: {{{settings}}}\n")
        paths = [tmp_path / f"{index}.picture" for index in range(len(files))]
        for path, content in zip(paths, files, strict=True):
            path.write_bytes(content)
        done = inferry.call("run", model, *paths)
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        assert len(lines) == len(files), done.stderr
        assert done.returncode == any("error" in line for line in lines)
        return [line.get("error") or np.array(line["y"]) for line in lines]

    return run


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("height", "width"), [(24, 35), (1, 2), (63, 48)])
def test_resize_is_within_one_level(see, name, channels, height, width):
    sizes = [(1, 1), (2, 3), (height, width), (height, 90), (2 * height, 2 * width), (301, 17), (480, 640)]
    sizes += np.random.default_rng(0).integers(3, 200, (12, 2)).tolist()
    pictures = [noise(*size, 3) if channels == 3 else noise(*size) for size in sizes]
    pictures.append(np.where(pictures[-1] > 127, 255, 0).astype(np.uint8))
    tensors = see([encode(picture) for picture in pictures], [height, width, channels], f"resize: {name}, layout: hwc")
    for picture, tensor in zip(pictures, tensors, strict=True):
        expected = library_resize(picture, name, height, width).reshape(tensor.shape)
        np.testing.assert_allclose(tensor, expected, atol=1, rtol=0, err_msg=str(picture.shape))


@pytest.mark.parametrize("name", ["opencv-linear", "pillow-bicubic"])
@pytest.mark.parametrize(("size", "scaled"), [((100, 153), (40, 61)), ((158, 100), (63, 40)), ((20, 20), (40, 40))])
def test_short_side_and_centre_crop(see, name, size, scaled):
    picture = noise(*size, 3)
    top, left = (round((side - 32) / 2) for side in scaled)
    expected = library_resize(picture, name, *scaled)[top : top + 32, left : left + 32]
    [tensor] = see([encode(picture)], [32, 32, 3], f"resize: {name}, crop: center, short_side: 40")
    np.testing.assert_allclose(tensor, expected, atol=1, rtol=0)


def test_a_crop_alone_just_covers_the_input(see):
    picture = noise(40, 200, 3)
    tensor, sliver = see([encode(picture), encode(np.full((1, 60000), 7, np.uint8))], [20, 30, 3], "crop: center")
    np.testing.assert_allclose(tensor, library_resize(picture, "pillow-bilinear", 20, 100)[:, 35:65], atol=1, rtol=0)
    assert (sliver == 7).all()


@pytest.mark.parametrize("size", [(30, 100), (101, 33), (7, 9), (50, 64)])
def test_letterbox_is_pillows_pad(see, size):
    picture = noise(*size, 3)
    for place, centring in [("center", (0.5, 0.5)), ("top-left", (0, 0))]:
        [tensor] = see([encode(picture)], [1, 3, 40, 51], f"letterbox: {place}, fill: [1, 2, 114], mean: 1")
        expected = ImageOps.pad(Image.fromarray(picture), (51, 40), FILTERS["pillow-bilinear"], (1, 2, 114), centring)
        np.testing.assert_allclose(tensor[0].transpose(1, 2, 0) + 1, expected, atol=1, rtol=0)


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ("", (30, 80)),
        ("long_side: 40", (15, 40)),
        ("short_side: 45, long_side: 999", (45, 120)),
        ("short_side: 60, long_side: 96", (36, 96)),
    ],
)
def test_a_free_size_keeps_the_proportions(see, settings, size):
    picture = noise(30, 80, 3)
    [tensor] = see([encode(picture)], ["h", "w", 3], "size: free, " + settings)
    np.testing.assert_allclose(tensor, library_resize(picture, "pillow-bilinear", *size), atol=1, rtol=0)


def test_draft_is_pillows_draft(see):
    content = encode(noise(160, 240, 3), "JPEG")
    expected = Image.open(io.BytesIO(content))
    expected.draft("RGB", (30, 30))
    assert expected.size == (60, 40)
    [tensor] = see([content], [30, 30, 3], "draft: true")
    np.testing.assert_allclose(tensor, expected.resize((30, 30), Image.Resampling.BILINEAR), atol=1, rtol=0)


def test_a_string_input_is_given_the_file(inferry, tmp_path):
    model = models.identity(tmp_path / "model.onnx", "string", ["n"])
    (tmp_path / "inferry.yaml").write_text("inputs: {x: {image: {}}}")
    (tmp_path / "a.gif").write_text("GIF89a")
    assert json.loads(inferry.succeeds("run", model, tmp_path / "a.gif")) == {"y": ["GIF89a"]}


def bmp_of(width, height, depth, pixels, compression=0, table=b""):
    header = struct.pack("<IiiHHI12xII", 40, width, height, 1, depth, compression, len(table) // 4 * (depth <= 8), 0)
    return b"BM" + struct.pack("<I4xI", 0, 54 + len(table)) + header + table + pixels


def test_rarer_bmp_files_decode_as_in_pillow(see):
    palette, data = noise(16, 4).tobytes(), noise(48).tobytes()
    files = [
        bmp_of(6, -2, 24, data),
        bmp_of(6, 2, 4, data, table=palette),
        bmp_of(6, 2, 16, data),
        bmp_of(6, 2, 16, data, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F)),
        bmp_of(6, 2, 32, data, 3, struct.pack("<3I", 0xFF000000, 0xFF0000, 0xFF00)),
        bmp_of(6, 2, 8, bytes([3, 5, 0, 3, 1, 2, 3, 0, 0, 0, 6, 9, 0, 1]), 1, palette),
        bmp_of(6, 2, 4, bytes([2, 0x5A, 0, 4, 0x12, 0x34, 0, 0, 6, 0x9C, 0, 1]), 2, palette),
        b"BM" + struct.pack("<I4xIIHHHH", 0, 26, 12, 6, 2, 1, 24) + data,
    ]
    for content, tensor in zip(files, see(files, [2, 6, 3]), strict=True):
        np.testing.assert_array_equal(tensor, Image.open(io.BytesIO(content)).convert("RGB"))


def test_every_kind_of_file_decodes_as_in_pillow(see):
    base = Image.fromarray(noise(21, 34, 3))
    with_four = noise(21, 34, 4)
    files = [
        *(encode(base, "JPEG", subsampling=subsampling) for subsampling in (0, 1, 2)),
        encode(base, "JPEG", progressive=True),
        encode(base, "JPEG") + b"bytes after the end",
        encode(base.convert("L"), "JPEG"),
        encode(Image.frombytes("CMYK", base.size, with_four.tobytes()), "JPEG"),
        *(encode(base.convert(mode)) for mode in ("RGB", "L", "1", "P")),
        encode(base.quantize(4), bits=2, transparency=1),
        encode(with_four),
        encode(noise(21, 34, 2)),
        *(encode(base.convert(mode), "BMP") for mode in ("RGB", "L", "1", "P", "RGBA")),
        *(encode(picture, "WEBP", lossless=lossless) for picture in (base, with_four) for lossless in (False, True)),
        encode(base, "WEBP", save_all=True, append_images=[base.rotate(180)]),
    ]
    for content, tensor in zip(files, see(files, [21, 34, 3]), strict=True):
        np.testing.assert_array_equal(tensor, Image.open(io.BytesIO(content)).convert("RGB"))
    for content, tensor in zip(files, see(files, [21, 34]), strict=True):
        np.testing.assert_array_equal(tensor, Image.open(io.BytesIO(content)).convert("RGB").convert("L"))


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bit_png_decodes_as_in_opencv(see, channels):
    content = cv2.imencode(".png", np.random.default_rng(0).integers(0, 65536, (5, 7, channels), np.uint16))[1]
    [tensor] = see([content.tobytes()], [5, 7, 3], "channels: bgr")
    np.testing.assert_array_equal(tensor, cv2.imdecode(content, cv2.IMREAD_COLOR))


def png_of(width, height, rows, interlaced=False):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, interlaced))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def test_interlaced_png(see):
    [tensor] = see([png_of(2, 2, bytes([0, 10, 0, 20, 0, 30, 40]), interlaced=True)], [2, 2])
    assert tensor.tolist() == [[10, 20], [30, 40]]


@pytest.mark.parametrize(
    ("kind", "mode", "endian"), [("JPEG", "RGB", "<"), ("JPEG", "L", ">"), ("PNG", "RGB", ">"), ("WEBP", "RGB", "<")]
)
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(see, kind, mode, endian, orientation):
    exif = Image.Exif()
    exif.endian = endian
    exif[0x0112] = orientation
    content = encode(Image.fromarray(noise(9, 70, 3)).convert(mode), kind, exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))
    np.testing.assert_array_equal(see([content], expected.shape)[0], expected)


@pytest.mark.parametrize(
    "settings", ["resize: pillow-bicubic, crop: center", "resize: opencv-nearest, letterbox: center"]
)
def test_a_turned_picture_is_resized_as_the_upright_one(see, settings):
    files = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        files.append(encode(noise(53, 90, 3), exif=exif))
    upright = [encode(ImageOps.exif_transpose(Image.open(io.BytesIO(content)))) for content in files]
    np.testing.assert_array_equal(see(files, [3, 20, 27], settings), see(upright, [3, 20, 27], settings))
    stored = see(files, [3, 20, 27], settings + ", exif: false")
    np.testing.assert_array_equal(stored, [stored[0]] * 8)


@pytest.mark.parametrize(
    ("shape", "settings", "axes"),
    [
        (["n", 3, 4, 5], "", "nchw"),
        ([1, 4, 5, 3], "", "nhwc"),
        ([3, 4, 5], "", "chw"),
        (["n", 3, "h", "w"], "size: [4, 5]", "nchw"),
        (["n", "h", "w", 3], "size: [4, 5]", "nhwc"),
        (["h", "w", 3], "size: [4, 5]", "hwc"),
        (None, "size: [4, 5], layout: NCHW", "nchw"),
    ],
)
def test_layout_and_normalisation(see, shape, settings, axes):
    picture = noise(4, 5, 3)
    normalise = "channels: bgr, scale: 1/255, mean: [0.1, 0.2, 0.3], std: [0.5, 1, 2], "
    expected = (picture[..., ::-1] / 255 - [0.1, 0.2, 0.3]) / [0.5, 1, 2]
    [tensor] = see([encode(picture)], shape, normalise + settings)
    np.testing.assert_allclose(tensor, np.einsum(f"nhwc->{axes}", expected[None]), atol=1e-7, strict=True)


@pytest.mark.parametrize(("dtype", "mean"), [("uint8", 0), ("int8", 128), ("int64", 1), ("float16", 0.5)])
def test_other_element_types(see, dtype, mean):
    picture = noise(4, 5, 3)
    [tensor] = see([encode(picture)], [4, 5, 3], f"mean: {mean}", dtype)
    np.testing.assert_array_equal(tensor, picture.astype(float) - mean)


def test_a_bad_picture_gets_an_error_and_the_rest_go_on(see):
    picture = noise(64, 64, 3)
    wholes = [encode(picture), encode(picture, "JPEG"), encode(picture, "JPEG", progressive=True)]
    wholes += [encode(picture, "WEBP"), encode(picture, "BMP")]
    cut = [whole[:length] for whole in wholes for length in (14, 200, len(whole) // 2, len(whole) - 20)]
    cut.append(wholes[1][:1500] + b"\xff\xd9")
    frame = wholes[1].index(b"\xff\xc0") + 5
    huge = [png_of(60000, 60000, b""), wholes[1][:frame] + struct.pack(">HH", 60000, 60000) + wholes[1][frame + 4 :]]
    huge.append(bmp_of(60000, 60000, 8, b"\0\1", 1))
    *errors, last = see([b"", encode(picture, "GIF"), *huge, *cut, wholes[0]], [64, 64, 3])
    reasons = ["empty", "not a JPEG, PNG, WebP or BMP", *["60000 by 60000"] * 3, *["cannot be decoded"] * len(cut)]
    for error, reason in zip(errors, reasons, strict=True):
        assert reason in error
    np.testing.assert_array_equal(last, picture)


def test_corrupted_pictures_never_crash(see):
    random = np.random.default_rng(0)
    exif = Image.Exif()
    exif[0x0112] = 6
    files = []
    for kind, options in [("PNG", {}), ("JPEG", {}), ("JPEG", {"progressive": True}), ("WEBP", {}), ("BMP", {})]:
        whole = np.frombuffer(encode(noise(16, 16, 3), kind, exif=exif, **options), np.uint8)
        for _ in range(100):
            damaged = whole.copy()
            damaged[random.integers(0, len(whole), 2)] = random.integers(0, 256, 2)
            files.append(damaged.tobytes())
    assert all(isinstance(result, str) or result.shape == (4, 4, 3) for result in see(files, [4, 4, 3]))
