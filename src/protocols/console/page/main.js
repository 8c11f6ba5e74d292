// Follows the server, lists its models, and shows the one that the address names.

import { el, rounded, saveFile, show, whenChanged } from "./dom.js";
import { History } from "./metrics.js";
import { modelState, modelView } from "./model.js";
import { hasToken, send, setToken } from "./server.js";

const POLL_MS = 1000;
const PATIENCE_MS = 10_000;
const MOST_MODELS_UNFILTERED = 12;

const part = (id) => document.getElementById(id);
const history = new History();
let inventory;
let view;
let timer;
let latestPoll = 0;

class Unauthorized extends Error {}

async function read(path) {
  const reply = await send(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (reply.status === 401) throw new Unauthorized();
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  return reply.text();
}

const linkTo = (name) => `#${new URLSearchParams({ model: name })}`;

function chosenModel() {
  const name = new URLSearchParams(location.hash.slice(1)).get("model") ?? view?.name;
  return inventory.models.find((model) => model.name === name) ?? inventory.models[0];
}

const drawList = whenChanged((entries) => {
  const link = ({ name, state, isChosen }) =>
    el(
      `a.${state.tone}`,
      { href: linkTo(name), title: `${name}: ${state.text}`, "aria-current": isChosen && "page" },
      el("span.dot", { role: "img", "aria-label": state.text }),
      el("span.name", {}, name),
      el("span.rate"),
    );
  const hadFocus = part("models").contains(document.activeElement);
  show(part("models"), entries.map(link));
  const current = part("models").querySelector("[aria-current]");
  if (hadFocus) current?.focus();
  if (scrollY === 0) current?.scrollIntoView({ block: "nearest", inline: "nearest" });
});

function drawSidebar(chosen) {
  const filter = part("filter");
  filter.hidden = inventory.models.length <= MOST_MODELS_UNFILTERED && !filter.value;
  const listed = inventory.models.filter(({ name }) => name.toLowerCase().includes(filter.value.toLowerCase()));
  drawList(listed.map((model) => ({ name: model.name, state: modelState(model), isChosen: model === chosen })));
  part("models")
    .querySelectorAll(".rate")
    .forEach((element, index) => {
      const { answered } = history.recent(listed[index].name);
      show(element, answered > 0 && `${rounded(answered)}/s`);
    });
  show(part("version"), inventory.version);
  const memory = history.memoryBytes && `${Math.round(history.memoryBytes / 2 ** 20)} MiB`;
  show(part("usage"), memory, history.cores !== undefined && ` · ${Math.round(100 * history.cores)}% CPU`);
}

function draw() {
  if (!inventory) return;
  const model = chosenModel();
  drawSidebar(model);
  document.title = model ? `${model.name} · inferry` : "inferry";
  if (!model) {
    view = undefined;
    const advice = el("p.quiet", {}, "A model shows here as soon as the server finds it.");
    return show(part("model"), el("div.empty", {}, el("h1", {}, "No models yet"), advice));
  }
  if (view?.name !== model.name) {
    view = modelView(model.name, history);
    show(part("model"), view.elements);
  }
  view.update(model, inventory.hasMetrics);
}

function showSignedIn(isSignedIn) {
  part("sign-in").hidden = isSignedIn;
  part("about").hidden = !isSignedIn;
  part("forget").hidden = !hasToken();
  if (isSignedIn) return;
  part("refusal").hidden = !hasToken();
  setToken(null);
  inventory = view = undefined;
  drawList([]);
  for (const id of ["model", "version"]) show(part(id));
  document.title = "inferry";
  part("filter").hidden = true;
  part("token").focus();
}

function showTrouble(text) {
  part("trouble").hidden = !text;
  if (text && part("trouble").textContent !== text) show(part("trouble"), text);
}

// A hidden tab asks for nothing, and nor does one that lacks the token.
async function poll() {
  clearTimeout(timer);
  const thisPoll = ++latestPoll;
  try {
    const fresh = JSON.parse(await read("ui/models.json"));
    // A proxy may keep the metrics to itself, and the page then does without charts.
    const metrics = fresh.metrics && (await read(fresh.metrics.slice(1)).catch(() => undefined));
    if (thisPoll !== latestPoll) return;
    inventory = { ...fresh, hasMetrics: !!metrics };
    if (metrics) history.add(metrics);
    showTrouble(!inventory.ready && "The server is stopping.");
    showSignedIn(true);
    draw();
  } catch (error) {
    if (thisPoll !== latestPoll) return;
    const isLocked = error instanceof Unauthorized;
    showTrouble(!isLocked && `The server does not answer (${error.message}). Trying again.`);
    if (isLocked) return showSignedIn(false);
  }
  if (!document.hidden) timer = setTimeout(poll, POLL_MS);
}

part("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(part("token").value.trim());
  part("token").value = "";
  poll();
});
part("forget").addEventListener("click", () => {
  setToken(null);
  poll();
});
// A link cannot carry the token.
part("openapi").addEventListener("click", async (event) => {
  if (!hasToken()) return;
  event.preventDefault();
  saveFile("openapi.json", await read("openapi.json"));
});
part("filter").addEventListener("input", draw);
addEventListener("hashchange", draw);
document.addEventListener("visibilitychange", () => document.hidden || poll());
poll();
