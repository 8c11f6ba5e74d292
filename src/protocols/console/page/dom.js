// Builds elements. A string only ever becomes a text node, so no name or label is read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  show(element, children);
  return element;
}

/** Replaces an element's children. Lists are flattened, and what is false or missing is left out. */
export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

/** `selector` is a tag with any classes, as in "p.quiet". */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function card(title, tools, ...body) {
  return el("section.card", {}, el("header", {}, el("h2", {}, title), tools), body);
}

/** Buttons of which one is pressed, at first the first. */
export function tabs(names, onChoose) {
  const press = (name) =>
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", names[index] === name));
  const onclick = (name) => () => {
    press(name);
    onChoose(name);
  };
  const buttons = names.map((name) => el("button", { type: "button", onclick: onclick(name) }, name));
  press(names[0]);
  return el("div.tabs", { role: "group" }, buttons);
}

/** Gives a function that calls `draw` only when its argument differs from the last, which keeps focus and selection. */
export function whenChanged(draw) {
  let last;
  return (value) => {
    const key = JSON.stringify(value);
    if (key !== last) draw(value);
    last = key;
  };
}

export function saveFile(name, content) {
  const url = URL.createObjectURL(new Blob([content]));
  el("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: number < 10 ? 2 : 3 });
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const duration = (ms) => (ms < 1000 ? `${rounded(ms)} ms` : `${rounded(ms / 1000)} s`);
export const shapeText = (shape) => (shape ? `[${shape.map((n) => (n < 0 ? "?" : n)).join(", ")}]` : "any shape");
