// Requests, and following a job to its end.
import { one, root } from "./dom.js";

export class Refusal extends Error {
  constructor(message, { status = 0, cancelled = false } = {}) {
    super(message);
    Object.assign(this, { status, cancelled });
  }
}

export async function request(address, options = {}) {
  const response = await fetch(address, options).catch(() => null);
  if (!response || response.status === 403) {
    throw new Refusal(
      "The workbench has stopped. Your work is saved: run “themery serve” and open the address that it prints.",
    );
  }
  return response;
}

/** JSON values. A job that is still running gives its progress, with `job`. */
export async function ask(address, options) {
  const response = await request(address, options);
  const text = await response.text();
  const values = response.headers.get("content-type")?.includes("json")
    ? JSON.parse(text)
    : { message: new DOMParser().parseFromString(text, "text/html").body.textContent.trim() };
  if (!response.ok || values.cancelled) throw new Refusal(values.message, values);
  return values;
}

export function send(address, values) {
  const revision = one("#app").dataset.revision ?? "";
  const headers = { "content-type": "application/json", "themery-revision": revision };
  return ask(address, { method: "POST", headers, body: JSON.stringify(values) });
}

export function newProgress() {
  const box = one("#job-template").content.firstElementChild.cloneNode(true);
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
