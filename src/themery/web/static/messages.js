// Messages in the corner of the window.
import { make, one } from "./dom.js";

const SECONDS = 6;
let timer;

export function hush() {
  clearTimeout(timer);
  one("#messages").replaceChildren();
}

/** Show one message in place of the last. A problem, or one with notes, stays until it is closed. */
export function tell(text, { notes = [], problem = false, offer = null } = {}) {
  hush();
  const lines = [text, ...notes].map((line) => make("p", { dir: "auto" }, line));
  const message = make("div", { className: problem ? "message bad" : "message" }, make("div", {}, ...lines));
  if (offer) {
    const take = () => {
      hush();
      offer.run();
    };
    message.append(make("button", { onclick: take }, offer.label));
  }
  message.append(make("button", { ariaLabel: "Close the message", onclick: hush }, "×"));
  one("#messages").append(message);
  if (!problem && !notes.length) timer = setTimeout(hush, SECONDS * 1000);
}

/** Show it on the page that is about to open. */
export function tellNext(text, notes) {
  if (text) sessionStorage.setItem("message", JSON.stringify({ text, notes }));
}

const carried = JSON.parse(sessionStorage.getItem("message"));
sessionStorage.removeItem("message");
if (carried) tell(carried.text, { notes: carried.notes });
