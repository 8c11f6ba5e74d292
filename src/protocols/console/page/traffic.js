// The charts of one model's request rate and latency.

import { card, duration, el, rounded, show, svg } from "./dom.js";

// The charts start this wide, and widen as their history grows.
const STEP_SECONDS = 30;

// The least of 1, 2, 5, 10, 20 and so on that is at least `value`.
function roundCeiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}

function drawSeries(points, { key, isFilled, isSparse }, top, seconds) {
  const stretches = [[]];
  for (const point of points) {
    if (point[key] === undefined || (isSparse && point[key] === 0)) stretches.push([]);
    else stretches.at(-1).push([100 * (1 - point.age / seconds), 100 * (1 - point[key] / top)]);
  }
  // A line from a point to itself shows as a dot.
  const line = (places) => `M${places[0]}L${places.join("L")}`;
  const area = (places) => `${line(places)}V100H${places[0][0]}Z`;
  const drawn = stretches.filter((places) => places.length > 0);
  return [
    isFilled && svg("path", { class: `area ${key}`, d: drawn.map(area).join("") }),
    svg("path", { class: `line ${key}`, d: drawn.map(line).join("") }),
    svg("path", {
      class: `dots ${key}`,
      d: drawn
        .filter((places) => places.length === 1)
        .map(line)
        .join(""),
    }),
  ];
}

function chart(title, allSeries, format) {
  const [figures, plot, times] = [el("div.figures"), el("div.plot"), el("div.times")];
  const update = (points, summary) => {
    const top = roundCeiling(Math.max(...points.flatMap((point) => allSeries.map(({ key }) => point[key] ?? 0))) || 1);
    const figure = ({ key, label }) =>
      el(`div.${key}`, {}, el("strong", {}, summary[key] === undefined ? "–" : format(summary[key])), label);
    show(figures, allSeries.map(figure));
    const seconds = STEP_SECONDS * (Math.ceil(points[0].age / STEP_SECONDS) || 1);
    show(times, el("span", {}, `${seconds} seconds ago`), el("span", {}, "now"));
    const lines = allSeries.map((series) => drawSeries(points, series, top, seconds));
    show(
      plot,
      [top, top / 2, 0].map((level) => el("div.level", {}, el("span", {}, level ? format(level) : "0"))),
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title }, lines),
    );
  };
  return { element: card(title, figures, el("div.body", {}, plot, times)), update };
}

export function trafficView(name, history) {
  const rateSeries = [
    { key: "answered", label: "answered", isFilled: true },
    { key: "failed", label: "failed", isSparse: true },
  ];
  const latencySeries = [
    { key: "mean", label: "mean" },
    { key: "p99", label: "p99" },
  ];
  const rate = chart("Requests", rateSeries, (value) => `${rounded(value)}/s`);
  const latency = chart("Latency", latencySeries, duration);
  const update = () => {
    const points = history.points(name);
    const drawn = points.length > 0 ? points : [{ age: 0 }];
    rate.update(drawn, history.recent(name));
    latency.update(drawn, history.whole(name));
  };
  return { element: el("div.pair.traffic", {}, rate.element, latency.element), update };
}
