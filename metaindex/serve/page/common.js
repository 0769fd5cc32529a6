// Building elements, calling the service, and telling the user things.

export const $ = (selector) => document.querySelector(selector);

// Children that are strings become text nodes, so nothing that a user wrote is ever parsed.
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), guarded(value));
    else if (value !== null) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export class Refusal extends Error {
  constructor(status, problem) {
    super(problem.detail);
    Object.assign(this, { status, problem });
  }
}

// An address that holds a user name and password cannot be fetched, and the origin has neither.
export const address = (path) => new URL(path, location.origin + location.pathname);

export async function call(path, body, method = body ? "POST" : "GET") {
  const isJson = body && !(body instanceof FormData);
  const response = await fetch(address(path), {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: isJson ? { "Content-Type": "application/json" } : {},
  }).catch(() => {
    throw new Refusal(0, { detail: "The service cannot be reached." });
  });
  if (response.status === 204) return null;
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Refusal(response.status, problem);
}

export function upload(path, file) {
  const form = new FormData();
  form.append("file", file);
  for (const [name, value] of new FormData($("#reading-options form"))) {
    if (!value.trim()) continue;
    if (name === "title" || name === "abstract") form.append("column", `${name}=${value}`);
    else form.append(name, value.trim());
  }
  return call(path, form);
}

// For screen readers alone.
export function speak(message) {
  $("#spoken").textContent = message;
}

export function showNotice(message, kind = "error") {
  const close = element("button", { class: "plain", onclick: clearNotice }, "Dismiss");
  $("#alerts").replaceChildren(element("p", { class: kind }, element("span", {}, message), close));
}

export function clearNotice() {
  $("#alerts").replaceChildren();
}

// A handler whose refusals are shown.
export const guarded = (work) => async (...given) => {
  try {
    await work(...given);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    showNotice(error.message);
  }
};

export async function whileBusy(message, work) {
  showNotice(message, "busy");
  $("main").inert = true;
  try {
    return await work();
  } finally {
    $("main").inert = false;
    clearNotice();
  }
}
