// Tries a model: a form, its answer, and the same call to copy.

import { answersView, handlerView, plainText } from "./answers.js";
import { perform } from "./call.js";
import { card, duration, el, show, tabs } from "./dom.js";
import { itemForm, tensorForm } from "./forms.js";
import { parseJson } from "./server.js";
import { snippetView } from "./snippet.js";

const KIND_NAMES = { picture: "Picture", text: "Text" };

// A file that is pasted, or dropped beside its field, goes to the form on show.
let takeFile;
addEventListener("paste", (event) => takeFile?.(event.clipboardData.files[0]));
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (event.defaultPrevented || event.dataTransfer.files.length === 0) return;
  event.preventDefault();
  takeFile?.(event.dataTransfer.files[0]);
});

function parsedOrNothing(text) {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

// By the name of its tab, what makes each form. A handler that declares no inputs may take either kind of item.
function formMakers(model, { items, isHandler, signatures }, onPicture) {
  const makers = new Map();
  const offer = (inputs, isRaw) => {
    const name = inputs.length === 1 ? KIND_NAMES[inputs[0].kind] : "Items";
    makers.set(name, () => itemForm(model, inputs, { isRaw }, onPicture));
  };
  if (items?.length === 0) for (const kind of Object.keys(KIND_NAMES)) offer([{ name: "body", kind }], true);
  else if (items) offer(items, items.length === 1 && !isHandler);
  if (signatures?.length > 0) makers.set("Tensors", () => tensorForm(model, signatures));
  return makers;
}

/** `offer` has the `items` that the model's pipeline or handler takes, its `signatures`, or both. */
export function trialView(model, offer) {
  let form;
  let running;
  const [fields, result, outcome] = [el("div.stack"), el("div.result", { "aria-live": "polite" }), el("span.quiet")];
  const snippet = snippetView();

  function showFailure(text) {
    show(result, el("p.notice", {}, text));
  }

  async function present(text) {
    const reply = parsedOrNothing(text);
    if (reply === undefined) return { elements: plainText(text) };
    if (form.namedOutputs) return answersView(form.namedOutputs(reply));
    const { elements, marks } = offer.isHandler ? handlerView(reply) : answersView(reply);
    // With several pictures, an answer does not say which one it is about.
    return { elements, drawn: form.pictures.length === 1 && (await form.pictures[0].draw(marks)) };
  }

  async function run() {
    running?.abort();
    const { signal } = (running = new AbortController());
    result.setAttribute("aria-busy", true);
    show(outcome);
    try {
      const call = form.call();
      const start = performance.now();
      const reply = await perform(call, signal);
      const text = await reply.text();
      show(outcome, `${reply.status} · ${duration(performance.now() - start)} there and back`);
      const refusal = !reply.ok && (parsedOrNothing(text) ?? {});
      if (refusal) throw new Error(refusal.error ?? refusal.message ?? text);
      const { elements, drawn } = await present(text);
      if (signal.aborted) return;
      show(result, elements, el("details", {}, el("summary", {}, "Reply"), plainText(text)));
      form.pictures[0]?.mark(drawn);
    } catch (error) {
      if (!signal.aborted) showFailure(error.message);
    } finally {
      if (!signal.aborted) result.removeAttribute("aria-busy");
    }
  }

  const refresh = () => snippet.update(form.example());
  const makers = formMakers(model, offer, () => {
    refresh();
    if (form.isComplete?.()) run();
  });

  function choose(name) {
    running?.abort();
    form = makers.get(name)();
    takeFile = (file) => fields.isConnected && form.pictures[0]?.choose(file);
    show(fields, form.element);
    show(outcome);
    show(result, el("p.quiet.waiting", {}, "The answer shows here."));
    result.removeAttribute("aria-busy");
    refresh();
  }

  const onsubmit = (event) => {
    event.preventDefault();
    run();
  };
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && onsubmit(event);
  const actions = el("div.row", {}, el("button.primary", { title: "Ctrl+Enter" }, "Run"), outcome);
  const names = [...makers.keys()];
  if (names.length === 0) return undefined;
  choose(names[0]);
  const inputs = el("form.stack", { onsubmit, onkeydown, oninput: refresh }, fields, actions);
  return card("Try it", names.length > 1 && tabs(names, choose), el("div.trial", {}, inputs, result), snippet.element);
}
