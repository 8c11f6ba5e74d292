// The forms that make a call: of pictures and texts, or of tensors.
// Each has an `element`; `call()`, which throws if something is missing or wrong; and `example()`, which does not.

import { el, shapeText, show } from "./dom.js";
import { pictureField } from "./picture.js";
import { parseJson } from "./server.js";

const MOST_VALUES_SPELT_OUT = 64;
const MOST_VALUES_FILLED = 1 << 24;
const FILLED = /^(zeros|ones)\(([\d\s,]*)\)$/;

const product = (sizes) => sizes.reduce((all, size) => all * size, 1);

function textField(name) {
  const area = el("textarea", { rows: 5, placeholder: "Type or paste a text", dir: "auto" });
  return {
    element: el("label.field", {}, el("span.name", {}, name), area),
    value: () => area.value && { text: area.value },
    example: { text: "some text" },
  };
}

/** `items` are the inputs, as {name, kind, upright}. With `isRaw` the only one is the whole body, and not a field of a form. */
export function itemForm(model, items, { isRaw }, onPicture) {
  const fields = items.map(({ name, kind, upright }) =>
    kind === "picture" ? pictureField(name, { upright }, onPicture) : textField(name),
  );
  const path = `predictions/${encodeURIComponent(model)}`;
  const callOf = (parts) =>
    isRaw ? { path, body: parts[0] } : { path, form: items.map(({ name }, i) => [name, parts[i]]) };
  return {
    element: fields.map((field) => field.element),
    pictures: fields.filter((field) => field.choose),
    isComplete: () => fields.every((field) => field.value()),
    example: () => callOf(fields.map((field) => field.value() || field.example)),
    call() {
      const missing = items.find(({ kind }, index) => kind === "picture" && !fields[index].value());
      if (missing) throw new Error(`Give a picture for '${missing.name}' first.`);
      return callOf(fields.map((field) => field.value() || { text: "" }));
    },
  };
}

function filledJson(type, isOne, sizes, comma) {
  const [zero, one] = { bool: ["false", "true"], string: ['""', '"1"'] }[type] ?? ["0", "1"];
  return sizes.reduceRight((inner, size) => `[${Array(size).fill(inner).join(comma)}]`, isOne ? one : zero);
}

// A 1 is valid as an index, a length, a mask and the share that dropout keeps, where a 0 may not be.
function startingText({ type, shape }) {
  const sizes = (shape ?? []).map((size) => (size < 0 ? 1 : size));
  const isOne = type.includes("int") || (sizes.length === 0 && type.includes("float"));
  if (product(sizes) <= MOST_VALUES_SPELT_OUT) return filledJson(type, isOne, sizes, ", ");
  return `${isOne ? "ones" : "zeros"}(${sizes.join(", ")})`;
}

// The text is sent as it was typed, so that no number is rounded on the way.
function tensorJson({ name, type }, text) {
  const [, filler, sizeText] = FILLED.exec(text) ?? [];
  if (filler) {
    const sizes = (sizeText.match(/\d+/g) ?? []).map(Number);
    if (product(sizes.map((size) => size || 1)) > MOST_VALUES_FILLED)
      throw new Error(`'${name}' is too large to fill.`);
    return filledJson(type, filler === "ones", sizes, ",");
  }
  try {
    parseJson(text);
  } catch {
    throw new Error(`'${name}' is neither JSON nor a shape such as zeros(1, 3).`);
  }
  return text;
}

export function tensorForm(model, signatures) {
  const options = signatures.map(({ name }) => el("option", { selected: name === "serving_default" }, name));
  const select = el("select", { oninput: drawFields }, options);
  const holder = el("div.stack");
  const signature = () => signatures[select.selectedIndex];
  let areas;

  function drawFields() {
    const { inputs } = signature();
    areas = inputs.map((port) => el("textarea.values", { rows: 2, spellcheck: "false" }, startingText(port)));
    const field = ({ name, type, shape }, index) =>
      el(
        "label.field",
        {},
        el("span.name", {}, name, el("span.quiet", {}, `${type} ${shapeText(shape)}`)),
        areas[index],
      );
    show(holder, inputs.map(field));
  }

  function callOf(jsonOf) {
    const { name, inputs } = signature();
    // An input that is left empty takes its default, if the signature has one.
    const given = inputs.map((port, index) => [port, areas[index].value.trim()]).filter(([, text]) => text);
    const members = given.map(([port, text]) => `${JSON.stringify(port.name)}: ${jsonOf(port, text)}`);
    const json = `{"signature_name": ${JSON.stringify(name)}, "inputs": {${members.join(", ")}}}`;
    return { path: `v1/models/${encodeURIComponent(model)}:predict`, body: { json } };
  }

  function lenientJson(port, text) {
    try {
      return tensorJson(port, text);
    } catch {
      return "...";
    }
  }

  drawFields();
  return {
    element: [
      signatures.length > 1 && el("label.field", {}, el("span.name", {}, "Signature"), select),
      holder,
      el("p.quiet.hint", {}, "Each is JSON, or a shape as in zeros(1, 3) or ones(2)."),
    ],
    pictures: [],
    call: () => callOf(tensorJson),
    example: () => callOf(lenientJson),
    /** TensorFlow Serving's reply leaves out the name of an only output. */
    namedOutputs({ outputs }) {
      const ports = signature().outputs;
      return ports.length === 1 ? { [ports[0].name]: outputs } : outputs;
    },
  };
}
