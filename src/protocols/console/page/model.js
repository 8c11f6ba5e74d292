// One model's page: its state, a form to try it, its traffic, versions and signatures.

import { card, el, shapeText, show, whenChanged } from "./dom.js";
import { trafficView } from "./traffic.js";
import { trialView } from "./trial.js";

const SERVING = { text: "Serving", tone: "good" };
const BEHIND = { text: "Serving older files", tone: "busy" };
const FAILED = { text: "Failed", tone: "bad" };
const VERSION_STATES = {
  START: { text: "Waiting for files", tone: "busy" },
  LOADING: { text: "Loading", tone: "busy" },
  AVAILABLE: SERVING,
  UNLOADING: { text: "Unloading", tone: "busy" },
  END: { text: "Unloaded", tone: "idle" },
};

const versionState = ({ state, error }) => (state === "END" && error ? FAILED : VERSION_STATES[state]);

/** The versions that answer requests, highest first. */
const servedVersions = (model) => model.versions.filter((version) => version.signatures);

export function modelState(model) {
  if (model.handler) return model.handler.ready ? SERVING : { text: "No worker", tone: "bad" };
  if (servedVersions(model).length > 0) return model.versions[0].error ? BEHIND : SERVING;
  return model.versions.length > 0 ? versionState(model.versions[0]) : { text: "No version", tone: "idle" };
}

const badge = ({ text, tone }) => el(`span.badge.${tone}`, {}, el("span.dot"), text);

function heading(model) {
  const [served] = servedVersions(model);
  const facts = [served?.format, served && `version ${served.version}`, model.handler && "archive with a handler"];
  const [newest] = model.versions;
  return [
    el(
      "header.heading",
      {},
      el("h1", {}, model.name),
      badge(modelState(model)),
      el("span.quiet", {}, facts.filter(Boolean).join(" · ")),
    ),
    newest?.error && el("p.notice", {}, el("strong", {}, `Version ${newest.version} did not load: `), newest.error),
  ];
}

function versionRow(version, index) {
  const labels = version.labels.map((label) => el("span.chip", {}, label));
  return el(
    "li",
    {},
    el("div.row", {}, el("code", {}, version.version), labels, badge(versionState(version))),
    // The newest one's error is in the heading.
    index > 0 && version.error && el("p.failure", {}, version.error),
  );
}

function signatureTable({ name, inputs, outputs }) {
  const row = (role) => (port) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, role),
      el("td", { title: port.tensor }, el("code", {}, port.name)),
      el("td.quiet", {}, el("code", {}, `${port.type} ${shapeText(port.shape)}`)),
    );
  return el("li", {}, el("table", {}, el("caption", {}, name), inputs.map(row("in")), outputs.map(row("out"))));
}

function details(model) {
  const [served] = servedVersions(model);
  return [
    model.versions.length > 0 && card("Versions", null, el("ul.list.versions", {}, model.versions.map(versionRow))),
    served && card("Signatures", null, el("ul.list.signatures", {}, served.signatures.map(signatureTable))),
  ];
}

/** `update` takes the model as the server now describes it, and whether the server has metrics. */
export function modelView(name, history) {
  const [top, trial, bottom] = [el("div.stack"), el("div"), el("div.pair")];
  const traffic = trafficView(name, history);
  const drawFacts = whenChanged((model) => {
    show(top, heading(model));
    show(bottom, details(model));
  });
  // A new version that takes the same inputs leaves what has been typed or dropped.
  const drawTrial = whenChanged((offer) => show(trial, (offer.items || offer.signatures) && trialView(name, offer)));
  const update = (model, hasMetrics) => {
    const [served] = servedVersions(model);
    drawFacts(model);
    drawTrial({ items: (model.handler ?? served)?.items, isHandler: !!model.handler, signatures: served?.signatures });
    traffic.element.hidden = !hasMetrics;
    traffic.update();
  };
  return { name, elements: [top, trial, traffic.element, bottom], update };
}
