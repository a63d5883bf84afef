// Messages in the corner of the window. News gives way to the next; a refusal stays until answered.
import { all, make, one } from "./dom.js";

const SECONDS = 6;
let timer;

export function hush() {
  clearTimeout(timer);
  for (const news of all("#messages .message:not(.bad)")) dismiss(news);
}

export function dismiss(message) {
  if (message.contains(document.activeElement)) one("#main").focus({ preventScroll: true });
  message.remove();
}

/**
 * Show a message, and return it. `offer` is a button's `label` and the function to `run`.
 * `closed` is called if the user closes it instead.
 */
export function tell(text, { notes = [], problem = false, offer = null, closed = null } = {}) {
  const lines = [text, ...notes].map((line) => make("p", { dir: "auto" }, line));
  const message = make("div", { className: problem ? "message bad" : "message" }, make("div", {}, ...lines));
  const answer = (run) => () => {
    dismiss(message);
    run?.();
  };
  if (offer) message.append(make("button", { onclick: answer(offer.run) }, offer.label));
  message.append(make("button", { ariaLabel: "Close the message", onclick: answer(closed) }, "×"));
  if (!problem) hush();
  if (problem && !closed) all("#messages .message").find((other) => other.isEqualNode(message))?.remove();
  one("#messages").append(message);
  if (!problem && !notes.length) timer = setTimeout(hush, SECONDS * 1000);
  return message;
}
