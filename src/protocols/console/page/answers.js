// Shows a model's answers: classes, boxes, masks, tags and tensors, each known by its form.

import { el, percent, shapeText } from "./dom.js";
import { colourOf } from "./picture.js";
import { ExactNumber } from "./server.js";

const MOST_ROWS = 300;
const MOST_VALUES = 24;
const LONGEST_TEXT = 20_000;

const isNumber = (value) => typeof value === "number" || value instanceof ExactNumber;
const isListOf = (value, isMember) => Array.isArray(value) && value.length > 0 && value.every(isMember);
const isFinding = (value) => typeof value?.label === "string" && isNumber(value.score);

export function plainText(text) {
  return el("pre.plain", {}, text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text);
}

/** Gives each label the next colour when it is first met. */
function palette() {
  const indices = new Map();
  return (label) => colourOf(indices.get(label) ?? indices.set(label, indices.size).size - 1);
}

// A row is {label, note, score, colour}. Scores that are not probabilities show as they are, and without bars.
function ranking(rows) {
  const areShares = rows.every(({ score }) => score >= 0 && score <= 1);
  const figure = (score) => (areShares ? percent(score) : shortNumber(score));
  const row = ({ label, note, score, colour }) =>
    el(
      "li",
      { style: colour ? { "--colour": colour } : {} },
      el("span.label", { dir: "auto" }, colour && el("span.swatch"), label, note && el("span.quiet", {}, note)),
      score !== undefined && el("span.score", {}, figure(score)),
      areShares && el("span.bar", {}, el("span", { style: { width: percent(score) } })),
    );
  const more = rows.length > MOST_ROWS && el("p.quiet", {}, `and ${rows.length - MOST_ROWS} more`);
  return [el("ol.ranking", {}, rows.slice(0, MOST_ROWS).map(row)), more];
}

function shortNumber(value) {
  return typeof value === "number" && !Number.isInteger(value) ? String(Number(value.toPrecision(6))) : String(value);
}

function tensorView(tensor) {
  const shape = [];
  for (let part = tensor; Array.isArray(part); part = part[0]) shape.push(part.length);
  const values = [tensor].flat(Infinity);
  const facts = [shapeText(shape)];
  const numbers = values.filter((value) => typeof value === "number");
  if (numbers.length > 1) {
    const [least, most] = [Math.min, Math.max].map((pick) => numbers.reduce((a, b) => pick(a, b)));
    facts.push(`from ${shortNumber(least)} to ${shortNumber(most)}`);
  }
  const cell = (value) => el("code", {}, isNumber(value) ? shortNumber(value) : JSON.stringify(value).slice(0, 200));
  const more = values.length > MOST_VALUES && el("span.quiet", {}, "…");
  return [el("p.quiet", {}, facts.join(" · ")), el("div.cells", {}, values.slice(0, MOST_VALUES).map(cell), more)];
}

function tagsView(tags) {
  const colour = palette();
  const tag = ({ text, label, score }) =>
    el(
      "span.tag",
      { style: { "--colour": colour(label) }, title: percent(score) },
      el("bdi", {}, text),
      el("b", {}, label),
    );
  return el("div.tags", {}, tags.slice(0, MOST_ROWS).map(tag), tags.length > MOST_ROWS && "…");
}

function boxesView(detections, marks) {
  const colour = palette();
  const boxes = detections.map((detection) => ({ ...detection, colour: colour(detection.label) }));
  marks.boxes.push(...boxes.slice(0, MOST_ROWS));
  return ranking(boxes.map((entry) => ({ ...entry, note: entry.box.map(Math.round).join(", ") })));
}

function maskView({ classes, mask }, marks) {
  marks.masks.push(mask);
  const all = classes.reduce((sum, { pixels }) => sum + pixels, 0);
  const colour = (index) => (index === 0 ? "var(--faint)" : colourOf(index));
  return ranking(classes.map(({ label, index, pixels }) => ({ label, score: pixels / all, colour: colour(index) })));
}

function answerView(answer, marks) {
  if (Array.isArray(answer) && answer.length === 0) return el("p.quiet", {}, "Nothing was found.");
  if (answer?.mask) return maskView(answer, marks);
  if (!isListOf(answer, isFinding)) return tensorView(answer);
  if (answer[0].box) return boxesView(answer, marks);
  return answer[0].text === undefined ? ranking(answer) : tagsView(answer);
}

/** Gives the `elements` that show answers by output name, and the `marks` to put on their picture. */
export function answersView(answers) {
  const marks = { boxes: [], masks: [] };
  const section = ([name, answer]) => el("div.field", {}, el("span.name", {}, name), answerView(answer, marks));
  return { elements: Object.entries(answers).map(section), marks };
}

/** The same for an archive's handler, if it answers as the stock classifier or the stock SSD does. */
export function handlerView(reply) {
  const found = reply?.prediction ?? reply;
  const isBox = (row) =>
    Array.isArray(row) && row.length === 5 && typeof row[0] === "string" && row.slice(1).every(isNumber);
  const isClass = (entry) => typeof entry?.class === "string" && isNumber(entry.probability);
  const marks = { boxes: [], masks: [] };
  if (isListOf(found, isBox))
    return {
      elements: boxesView(
        found.map(([label, ...box]) => ({ label, box })),
        marks,
      ),
      marks,
    };
  const classes = [found].flat(2);
  const elements = isListOf(classes, isClass)
    ? ranking(classes.map((entry) => ({ label: entry.class, score: entry.probability })))
    : plainText(JSON.stringify(reply, null, 2));
  return { elements, marks };
}
