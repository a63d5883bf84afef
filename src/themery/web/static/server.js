// Requests, and following a job to its end.
import { coder } from "./coder.js";
import { one, root } from "./dom.js";

/** `unanswered`: whether the request was carried out is unknown. `repeatable`: it can be made anew. */
export class Refusal extends Error {
  constructor(message, { status = 0, cancelled = false, unanswered = false, repeatable = false } = {}) {
    super(message);
    Object.assign(this, { status, cancelled, unanswered, repeatable });
  }
}

const NO_ANSWER = "The workbench did not answer. If it has stopped, type “themery serve” in a terminal, and open the address that it prints.";

/** The whole of a reply from the workbench itself, and not from a proxy that could not reach it. */
export async function request(address, options = {}) {
  try {
    const response = await fetch(address, { ...options, headers: { ...options.headers, "themery-coder": encodeURIComponent(coder()) } });
    const text = await response.text();
    const isOurs = response.headers.has("themery-workbench") && response.status !== 403;
    if (isOurs) return { response, text };
  } catch {
    // The browser does not say how far the request got.
  }
  throw new Refusal(NO_ANSWER, { unanswered: true });
}

/** JSON values. A job that is still running gives its progress, with `job`. */
export async function ask(address, options) {
  const { response, text } = await request(address, options);
  const values = response.headers.get("content-type")?.includes("json")
    ? JSON.parse(text)
    : { message: new DOMParser().parseFromString(text, "text/html").body.textContent.trim() };
  if (!response.ok || values.cancelled) throw new Refusal(values.message, values);
  return values;
}

export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function send({ address, values, id = newId(), seen = "" }) {
  const headers = { "content-type": "application/json", "themery-action": id, "themery-revision": seen };
  return ask(address, { method: "POST", headers, body: JSON.stringify(values) });
}

export function newProgress() {
  const box = one("#job-template").content.firstElementChild.cloneNode(true);
  box.dataset.live = "";
  one("#tray").prepend(box);
  return box;
}

export function showProgress(box, { title, stage, share = null, left = null, notes = [] }) {
  const parts = [stage];
  if (share === null) {
    one("progress", box).removeAttribute("value");
  } else {
    one("progress", box).value = share;
    parts.push(`${Math.round(share * 100)}%`);
  }
  if (left > 2) parts.push(`about ${left < 90 ? `${Math.round(left)} s` : `${Math.round(left / 60)} min`} left`);
  one(".job-title", box).textContent = title;
  one(".job-stage", box).textContent = parts.join(" · ");
  one(".job-notes", box).textContent = notes.join(" ");
}

/** Show a job's progress in the box, and resolve to its outcome. */
export async function follow(id, box) {
  const address = `${root}/jobs/${id}`;
  one(".job-cancel", box).onclick = () => fetch(address, { method: "DELETE" });
  try {
    for (;;) {
      const state = await ask(address);
      if (!state.job) return state;
      showProgress(box, state);
    }
  } finally {
    box.remove();
  }
}
