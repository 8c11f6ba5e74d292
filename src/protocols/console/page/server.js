// Requests to the server that the page came from.

// It is relative, since a proxy may serve everything under a prefix.
const ROOT = new URL("..", import.meta.url);
const TOKEN_KEY = `inferry token ${ROOT.pathname}`;

export const address = (path) => new URL(`./${path}`, ROOT).href;
export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

export function setToken(token) {
  if (token) sessionStorage.setItem(TOKEN_KEY, token);
  else sessionStorage.removeItem(TOKEN_KEY);
}

export function send(path, options = {}) {
  const headers = new Headers(options.headers);
  if (hasToken()) {
    // A header takes bytes, one to a character.
    const bytes = new TextEncoder().encode(sessionStorage.getItem(TOKEN_KEY));
    headers.set("Authorization", `Bearer ${String.fromCharCode(...bytes)}`);
  }
  return fetch(address(path), { ...options, headers, cache: "no-store" });
}

/** A number that JSON.parse would refuse or round: NaN, an infinity or a long integer. */
export class ExactNumber {
  constructor(text) {
    this.text = text;
  }
  toString() {
    return this.text;
  }
  toJSON() {
    return this.text;
  }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity|-?\d[\d.eE+-]*/g;
const INEXACT = /^(?:NaN|-?Infinity|-?\d{16,})$/;
const MARK = "\u0000exact";

/** JSON as the server reads and writes it. Throws a SyntaxError. */
export function parseJson(text) {
  let marked = false;
  const plain = text.replace(STRING_OR_NUMBER, (token) => {
    if (!INEXACT.test(token)) return token;
    marked = true;
    return JSON.stringify({ [MARK]: token });
  });
  return JSON.parse(plain, marked ? (_, value) => (value?.[MARK] ? new ExactNumber(value[MARK]) : value) : undefined);
}
