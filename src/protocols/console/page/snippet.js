// Shows a call as curl or Python, to copy.

import { JSON_FILE, asCurl, asPython, needsFile } from "./call.js";
import { el, saveFile, show, tabs } from "./dom.js";

const WRITERS = { curl: asCurl, Python: asPython };

export function snippetView() {
  let call;
  let language = "curl";
  const code = el("pre", { tabindex: 0 });
  const save = el(
    "button",
    { type: "button", onclick: () => saveFile(JSON_FILE, call.body.json) },
    `Save ${JSON_FILE}`,
  );
  const copy = el("button", { type: "button", onclick: copyCode }, "Copy");

  async function copyCode() {
    // Browsers keep the clipboard API from a page on plain HTTP, unless it is on loopback.
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(code.textContent);
    } else {
      getSelection().selectAllChildren(code);
      document.execCommand("copy");
    }
    show(copy, "Copied");
    setTimeout(() => show(copy, "Copy"), 1500);
  }

  function update(latest) {
    call = latest;
    show(code, WRITERS[language](call));
    save.hidden = !needsFile(call);
  }

  const choice = tabs(Object.keys(WRITERS), (name) => {
    language = name;
    update(call);
  });
  return { element: el("div.snippet", {}, el("div.row", {}, choice, save, copy), code), update };
}
