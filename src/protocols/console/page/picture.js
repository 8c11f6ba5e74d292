// A field that takes a picture by a click, a drop or a paste, and shows it with an answer's boxes and masks on it.

import { el, percent, show, svg } from "./dom.js";
import { oriented } from "./orientation.js";

const CROPPED_AWAY = 255;
const MASK_OPACITY = 135;
// Light enough for dark writing.
const COLOURS = [
  [255, 205, 56],
  [61, 220, 151],
  [255, 128, 128],
  [92, 200, 255],
  [240, 150, 245],
  [255, 165, 82],
  [99, 236, 226],
  [184, 168, 255],
  [196, 238, 92],
  [222, 226, 232],
];

export const colourOf = (index) => `rgb(${COLOURS[index % COLOURS.length]})`;

// The first class is usually the background, and is left clear.
async function drawMask(base64) {
  const png = new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]);
  const mask = await createImageBitmap(png, { colorSpaceConversion: "none" });
  const canvas = el("canvas", { width: mask.width, height: mask.height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(mask, 0, 0);
  const image = context.getImageData(0, 0, mask.width, mask.height);
  const tints = COLOURS.map((colour) => Uint8Array.of(...colour, MASK_OPACITY));
  for (let at = 0, pixels = image.data; at < pixels.length; at += 4) {
    if (pixels[at] === 0 || pixels[at] === CROPPED_AWAY) pixels[at + 3] = 0;
    else pixels.set(tints[pixels[at] % tints.length], at);
  }
  context.putImageData(image, 0, 0);
  return canvas;
}

function drawBox({ label, score, box: [left, top, right, bottom], colour }, { naturalWidth, naturalHeight }) {
  const across = (pixels) => `${(100 * pixels) / naturalWidth}%`;
  const down = (pixels) => `${(100 * pixels) / naturalHeight}%`;
  const style = { left: across(left), top: down(top), width: across(right - left), height: down(bottom - top) };
  const caption = typeof score === "number" ? `${label} ${percent(score)}` : label;
  // Where there is room, the caption stands above its box.
  const selector = top > 0.1 * naturalHeight ? "div.box.roomy" : "div.box";
  return el(selector, { style: { ...style, "--colour": colour }, title: caption }, el("span", {}, caption));
}

function invitation() {
  const outline = "M4 5h16v14H4zM4 16l4.5-4.5 4 4 2.5-2.5 5 5M15.5 9v.01";
  return el(
    "div.invitation",
    {},
    svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: outline })),
    el("strong", {}, "Drop a picture"),
    el("span.quiet", {}, "or paste one, or click to choose"),
  );
}

/** Unless `upright`, it is shown as it is stored. `onChoose` is called once a new picture is on show. */
export function pictureField(name, { upright }, onChoose) {
  let file;
  let image;
  const [stage, marks] = [el("div.stage", {}, invitation()), el("div.marks")];

  async function choose(chosen) {
    if (!chosen) return;
    file = chosen;
    const url = URL.createObjectURL(await oriented(chosen, upright));
    const fresh = el("img", { src: url, alt: chosen.name });
    // What the browser cannot show is still for the server to judge.
    const isShown = await fresh.decode().then(
      () => true,
      () => false,
    );
    URL.revokeObjectURL(url);
    if (file !== chosen) return;
    image = fresh;
    show(marks);
    const style = {
      "--ratio": image.naturalWidth / image.naturalHeight,
      "--natural-height": `${image.naturalHeight}px`,
    };
    show(stage, isShown ? el("div.frame", { style }, image, marks) : el("code", {}, chosen.name));
    onChoose();
  }

  const chooser = el("input.unseen", { type: "file", "aria-label": name });
  chooser.addEventListener("change", () => {
    choose(chooser.files[0]);
    chooser.value = "";
  });
  const hovering = (isOver) => (event) => {
    event.preventDefault();
    stage.classList.toggle("over", isOver);
    if (event.type === "drop") choose(event.dataTransfer.files[0]);
  };
  const handlers = { ondragover: hovering(true), ondragleave: hovering(false), ondrop: hovering(false) };
  return {
    element: el("label.field.picture", handlers, el("span.name", {}, name), chooser, stage),
    choose,
    value: () => file && { file },
    example: { file: { name: "picture.jpg", type: "image/jpeg" } },
    /** Gives the elements that `mark` puts on the picture. */
    draw: async ({ boxes, masks }) => [await Promise.all(masks.map(drawMask)), boxes.map((box) => drawBox(box, image))],
    mark: (elements) => show(marks, elements),
  };
}
