// One call of a model, as a request from the page and as the same request in curl and Python.
// A call is {path, body} or {path, form: [[name, part], ...]}. A part is {file}, {text} or {json}.

import { address, hasToken, send } from "./server.js";

// A longer body is left to a file, which the page offers.
const LONGEST_INLINE_JSON = 2000;
export const JSON_FILE = "request.json";

export const needsFile = ({ body }) => body?.json?.length > LONGEST_INLINE_JSON;

function mediaType(part) {
  if (part.file) return part.file.type || "application/octet-stream";
  return part.json === undefined ? "text/plain; charset=utf-8" : "application/json";
}

export function perform({ path, body, form }, signal) {
  if (body) {
    const headers = { "Content-Type": mediaType(body) };
    return send(path, { method: "POST", headers, body: body.file ?? body.text ?? body.json, signal });
  }
  const fields = new FormData();
  // As a plain field, a text would have its line ends changed.
  for (const [name, part] of form) fields.append(name, part.file ?? new Blob([part.text], { type: "text/plain" }));
  return send(path, { method: "POST", body: fields, signal });
}

const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function curlField([name, { file, text }]) {
  if (!file) return `--form-string ${shellWord(`${name}=${text}`)}`;
  const path = /^[\w.-]+$/.test(file.name) ? file.name : `"${file.name.replace(/["\\]/g, "\\$&")}"`;
  return `-F ${shellWord(`${name}=@${path}`)}`;
}

export function asCurl(call) {
  const { path, body, form } = call;
  const file = needsFile(call) ? JSON_FILE : body?.file?.name;
  const content = () =>
    file ? `--data-binary ${shellWord(`@${file}`)}` : `--data-raw ${shellWord(body.text ?? body.json)}`;
  const lines = [
    `curl ${shellWord(address(path))}`,
    hasToken() && '-H "Authorization: Bearer $TOKEN"',
    body ? [`-H ${shellWord(`Content-Type: ${mediaType(body)}`)}`, content()] : form.map(curlField),
  ];
  return lines.flat().filter(Boolean).join(" \\\n  ");
}

// JSON's strings are Python's too.
const literal = (text) => (/^[^'\\\p{C}]*"[^'\\\p{C}]*$/u.test(text) ? `'${text}'` : JSON.stringify(text));
const pythonFile = (name) => `open(${literal(name)}, "rb")`;
const pythonPart = ({ file, text, json }) => (file ? pythonFile(file.name) : `${literal(text ?? json)}.encode()`);

export function asPython(call) {
  const { path, body, form } = call;
  const headers = [
    hasToken() && '"Authorization": "Bearer " + os.environ["TOKEN"]',
    body && `"Content-Type": ${literal(mediaType(body))}`,
  ].filter(Boolean);
  const fields = form?.map(([name, part]) => `${literal(name)}: ${pythonPart(part)}`);
  const words = [
    literal(address(path)),
    headers.length > 0 && `headers={${headers.join(", ")}}`,
    body ? `data=${needsFile(call) ? pythonFile(JSON_FILE) : pythonPart(body)}` : `files={${fields.join(", ")}}`,
  ].filter(Boolean);
  const imports = hasToken() ? "import os\nimport requests" : "import requests";
  return `${imports}\n\nreply = requests.post(\n${words.map((word) => `    ${word},\n`).join("")})\nprint(reply.text)`;
}
