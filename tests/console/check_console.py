"""The console in headless Chromium. Screenshots, wide and narrow, are left in build/console."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import models
import numpy as np
import pytest
from console_models import PICTURE, TEXT, fixed, handler_archive, with_broken_version
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from servers import DIGITS, EXAMPLES_MODEL, serving

SCREENSHOTS = Path(__file__).resolve().parents[2] / "build/console"
WIDE, NARROW = {"width": 1360, "height": 900}, {"width": 375, "height": 740}
MARKUP = "<img src=x onerror=alert(1)> \"'`$(id)` \\ 广告 #?%41"
TOKEN = "open-sesame"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    Image.linear_gradient("L").resize((400, 200)).save(folder / "wide.png")
    return folder


@pytest.fixture(scope="module")
def server(inferry, folder):
    halves = [[[[1, 0]], [[0, 1]]]]
    fixed(folder / "tree" / MARKUP, {"x": TEXT}, "classify: {labels: labels.txt}", [[1, 0]], [MARKUP, "b"])
    served = [
        DIGITS,
        f"examples={EXAMPLES_MODEL}",
        fixed(folder / "boxes", {"x": PICTURE}, "detect: {layout: ssd}", [[[1, 0.9, 0.25, 0.5, 0.75, 1]]]),
        fixed(
            folder / "stored",
            {"x": ("image: {exif: false}", *PICTURE[1:])},
            "detect: {layout: ssd}",
            [[[1, 0.9, 0.25, 0.5, 0.75, 1]]],
        ),
        fixed(folder / "mask", {"x": PICTURE}, "segment: {layout: nchw, labels: [left, right]}", halves),
        fixed(folder / "tags", {"x": TEXT}, "tag: {labels: [O, CITY]}", [[[1, 0], [0, 1]]]),
        fixed(folder / "pair", {"x": PICTURE, "question": TEXT}, "embed: {}", [[0.5, -2, 3]]),
        with_broken_version(folder / "scaled", op="<b>Missing</b>"),
        models.identity(folder / "long.onnx", "int64", [1]),
        handler_archive(inferry, folder / "echo"),
    ]
    with serving(inferry, *served, "--repository", folder / "tree", "--allow-python") as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # Nothing but loopback can be reached, by the page or by Chromium's own services.
        confined = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=confined)


@pytest.fixture
def page(browser):
    """Fails at a script error, a breach of the policy, a dialogue or a request to anywhere else."""
    context = browser.new_context(viewport=WIDE, permissions=["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
    page.on("request", lambda sent: re.match(r"(blob:)?http://127\.0\.0\.1:", sent.url) or faults.append(sent.url))
    yield page
    context.close()
    assert faults == []


def visit(page, server, model):
    page.goto(f"http://127.0.0.1:{server.port}/ui")
    page.locator("nav").get_by_text(model, exact=True).click()
    expect(page.locator("#model h1")).to_have_text(model)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def photograph(page, name):
    for label, size in (("narrow", NARROW), ("wide", WIDE)):
        page.set_viewport_size(size)
        assert page.locator("html").evaluate("root => root.scrollWidth") == size["width"]
        page.screenshot(path=SCREENSHOTS / f"{name}-{label}.png", full_page=True)


def assert_snippets_give_the_reply(page, folder):
    reply = page.locator("details pre").text_content()
    for language, runner in (("curl", "sh"), ("Python", sys.executable)):
        press(page, language)
        page.get_by_role("button", name=re.compile("Cop(y|ied)")).click()
        code = page.evaluate("navigator.clipboard.readText()")
        variables = os.environ | {"TOKEN": TOKEN, "no_proxy": "127.0.0.1"}
        done = subprocess.run([runner, "-c", code], cwd=folder, env=variables, capture_output=True, text=True)
        assert done.stdout.strip() == reply.strip(), code + done.stderr


def box_in_picture(page):
    """As fractions of the picture."""
    box, frame = (page.locator(name).bounding_box() for name in (".box", ".frame img"))
    left, top = (box["x"] - frame["x"]) / frame["width"], (box["y"] - frame["y"]) / frame["height"]
    return [left, top, left + box["width"] / frame["width"], top + box["height"] / frame["height"]]


def turned_picture(folder, ending):
    turned = Image.Exif()
    turned[274] = 6
    Image.open(folder / "wide.png").save(folder / f"turned.{ending}", exif=turned)
    return folder / f"turned.{ending}"


def test_a_dropped_picture_gets_labels(page, server):
    visit(page, server, "digits")
    photograph(page, "empty")
    transfer = page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
            transfer.items.add(new File([bytes], "seven.png", {type: "image/png"}));
            return transfer;
        }""",
        base64.b64encode((DIGITS / "seven.png").read_bytes()).decode(),
    )
    page.dispatch_event(".stage", "drop", {"dataTransfer": transfer})
    expect(page.locator(".ranking .label").first).to_have_text("seven")
    assert_snippets_give_the_reply(page, DIGITS)
    photograph(page, "labels")


def test_boxes_lie_where_the_answer_says(page, server, folder):
    visit(page, server, "boxes")
    page.set_input_files("[type=file]", folder / "wide.png")
    expect(page.locator(".box")).to_have_text("1 90.0%")
    for size in (NARROW, WIDE):
        page.set_viewport_size(size)
        assert box_in_picture(page) == pytest.approx([0.25, 0.5, 0.75, 1], abs=0.005)
    page.emulate_media(color_scheme="dark")
    photograph(page, "boxes")


@pytest.mark.parametrize("ending", ["jpg", "png", "webp"])
@pytest.mark.parametrize("model", ["boxes", "stored"])
def test_boxes_on_a_turned_picture(page, server, folder, model, ending):
    visit(page, server, model)
    page.set_input_files("[type=file]", turned_picture(folder, ending))
    expect(page.locator(".box")).to_have_text("1 90.0%")
    assert box_in_picture(page) == pytest.approx([0.25, 0.5, 0.75, 1], abs=0.005)


def test_a_mask_tints_all_but_the_first_class(page, server, folder):
    visit(page, server, "mask")
    page.set_input_files("[type=file]", folder / "wide.png")
    expect(page.locator(".ranking .score")).to_have_text(["50.0%", "50.0%"])
    drawn = page.locator("canvas").evaluate("canvas => canvas.toDataURL()").partition(",")[2]
    opacity = np.asarray(Image.open(io.BytesIO(base64.b64decode(drawn))))[..., 3]
    np.testing.assert_array_equal(opacity > 0, np.tile(np.arange(400) >= 200, (200, 1)))
    photograph(page, "mask")


def test_text_gets_tags(page, server):
    visit(page, server, "tags")
    page.get_by_role("textbox").fill("in Paris")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".tag")).to_have_text(["inO", "ParisCITY"])
    photograph(page, "tags")


def test_several_inputs_go_as_a_form(page, server, folder):
    visit(page, server, "pair")
    page.get_by_role("textbox").fill("@what;type=x\nis this")
    page.set_input_files("[type=file]", shutil.copy(folder / "wide.png", folder / "it's, a;b.png"))
    expect(page.locator(".cells code")).to_have_text(["0.5", "-2", "3"])
    assert_snippets_give_the_reply(page, folder)


def test_names_labels_and_errors_stay_text(page, server, folder):
    visit(page, server, MARKUP)
    page.reload()
    page.get_by_role("textbox").fill(f"@{MARKUP}\n")
    press(page, "Run")
    expect(page.locator(".ranking .label").first).to_have_text(MARKUP)
    expect(page.locator(".figures .mean")).to_contain_text("ms")
    assert_snippets_give_the_reply(page, folder)
    photograph(page, "markup")
    visit(page, server, "scaled")
    expect(page.locator("#model .notice")).to_contain_text("<b>Missing</b>")
    expect(page.locator(".versions li")).to_have_text(["2Failed", "1Serving"])
    photograph(page, "failed")


def test_tensors_keep_every_digit(page, server, folder):
    visit(page, server, "long")
    page.get_by_role("textbox").fill(f"[{2**63 - 1}]")
    press(page, "Run")
    expect(page.locator(".cells code")).to_have_text([str(2**63 - 1)])
    visit(page, server, "scaled")
    page.get_by_role("textbox").fill("[[1, NaN, -Infinity]]")
    press(page, "Run")
    expect(page.locator(".cells code")).to_have_text(["3", "NaN", "-Infinity"])
    assert_snippets_give_the_reply(page, folder)


def test_a_large_tensor_goes_by_a_file(page, server, folder):
    visit(page, server, "digits")
    press(page, "Tensors")
    expect(page.get_by_role("textbox")).to_have_value("zeros(1, 1, 16, 16)")
    page.get_by_role("textbox").fill("ones(8, 1, 16, 16)")
    press(page, "Run")
    expect(page.locator(".result")).to_contain_text("[8, 10]")
    with page.expect_download() as download:
        press(page, "Save request.json")
    download.value.save_as(folder / "request.json")
    assert_snippets_give_the_reply(page, folder)


def test_another_signature(page, server):
    visit(page, server, "examples")
    page.get_by_role("combobox").select_option("regress")
    expect(page.locator(".snippet pre")).to_contain_text('"signature_name": "regress"')
    photograph(page, "signatures")


def test_mistakes_are_explained(page, server):
    visit(page, server, "digits")
    press(page, "Run")
    expect(page.locator(".result")).to_contain_text("Give a picture")
    page.set_input_files("[type=file]", DIGITS / "README.md")
    expect(page.locator(".result")).to_contain_text("this is not a JPEG")
    press(page, "Tensors")
    for text, words in (("[1,", "neither JSON"), ("zeros(99999, 99999)", "too large"), ("[1]", "has shape [1]")):
        page.get_by_role("textbox").fill(text)
        press(page, "Run")
        expect(page.locator(".result")).to_contain_text(words)


def test_a_handler_sees_a_picture_without_its_exif(page, server, folder):
    visit(page, server, "echo")
    page.set_input_files("[type=file]", turned_picture(folder, "jpg"))
    expect(page.locator(".box")).to_have_text("corner")
    assert box_in_picture(page) == pytest.approx([0, 0, 0.25, 0.25], abs=0.005)
    press(page, "Text")
    page.get_by_role("textbox").fill("hello")
    press(page, "Run")
    expect(page.locator(".result > pre")).to_have_text("heard hello")
    expect(page.locator(".figures .mean")).to_contain_text("ms")
    assert_snippets_give_the_reply(page, folder)


def test_the_charts_arithmetic(page, server):
    """Three readings, a second apart: 100 requests of 15 ms with 2 failures, and then a restart."""
    visit(page, server, "digits")

    def reading(requests, failures, cpu):
        tf, name = ":tensorflow:serving:request_", 'model_name="a\\"b"'
        lines = [f'{tf}count{{{name},status="OK"}} {requests}', f'{tf}count{{{name},status="INTERNAL"}} {failures}']
        for api in ("predict", "infer"):
            lines += [f'{tf}latency_sum{{{name},API="{api}"}} {requests / 2 * 15000}']
            counts = {10000: 0, 20000: requests / 2, "+Inf": requests / 2}
            lines += [f'{tf}latency_bucket{{{name},API="{api}",le="{le}"}} {count}' for le, count in counts.items()]
        return "\n".join([*lines, f"process_cpu_seconds_total {cpu}"])

    summary = page.evaluate(
        """async readings => {
            const history = new (await import("./ui/metrics.js")).History();
            readings.forEach((text, second) => {
                performance.now = () => 1000 * second;
                history.add(text);
            });
            return history.whole('a"b');
        }""",
        [reading(10, 1, 5), reading(110, 3, 6), reading(4, 0, 1)],
    )
    assert summary == pytest.approx({"answered": 100, "failed": 2, "mean": 15, "p99": 19.9})


def test_behind_a_proxy_with_a_prefix_that_withholds_the_metrics(page, server):
    def forward(route):
        url = route.request.url
        is_passed = "/prefix/" in url and not url.endswith("/metrics")
        route.continue_(url=url.replace("/prefix/", "/")) if is_passed else route.fulfill(status=403)

    page.route("http://127.0.0.1:*/**", forward)
    page.goto(f"http://127.0.0.1:{server.port}/prefix/ui#model=scaled")
    press(page, "Run")
    expect(page.locator(".cells code")).to_have_text(["1", "1", "1"])
    expect(page.locator(".snippet pre")).to_contain_text("/prefix/v1/models/scaled:predict")
    expect(page.locator(".traffic")).to_be_hidden()


def test_it_follows_the_server(page, inferry, tmp_path):
    with serving(inferry, "--repository", tmp_path, "--poll-interval", 0.05) as server:
        page.goto(f"http://127.0.0.1:{server.port}/")
        expect(page.locator("#model")).to_contain_text("No models yet")
        models.scaled(tmp_path / "m/1/model.onnx")
        page.get_by_role("textbox").fill("[[1, 2, 3]]")
        models.scaled(tmp_path / "m/2/model.onnx", factor=10)
        expect(page.locator(".heading")).to_contain_text("version 2")
        press(page, "Run")
        expect(page.locator(".cells code")).to_have_text(["11", "21", "31"])
        server.post("/v1/models/m:predict", {})
        expect(page.locator(".figures .failed strong")).not_to_have_text("0/s")
    expect(page.locator("#trouble")).to_contain_text("does not answer")


def test_with_a_token(page, inferry):
    with serving(inferry, DIGITS, "--token", TOKEN) as server:
        page.goto(f"http://127.0.0.1:{server.port}/ui/")
        page.get_by_label("Token").fill("wrong")
        press(page, "Continue")
        expect(page.locator("#refusal")).to_be_visible()
        assert "digits" not in page.content()
        photograph(page, "token")
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Continue")
        page.reload()
        page.set_input_files("[type=file]", DIGITS / "seven.png")
        expect(page.locator(".ranking .label").first).to_have_text("seven")
        assert_snippets_give_the_reply(page, DIGITS)
        assert TOKEN not in page.content()
        with page.expect_download() as download:
            page.get_by_role("link", name="OpenAPI").click()
        assert "security" in json.loads(download.value.path().read_text())
        press(page, "Forget token")
        expect(page.get_by_label("Token")).to_be_visible()
        assert "digits" not in page.content()
