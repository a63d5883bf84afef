// Drawing the page again in place, and loading its slower parts.
//
// data-part="ADDRESS"   is filled from there, with the page's query. data-drawn: not at first.
// data-into="ID"        in a part's reply, goes into that element instead.
// data-redraws          in a part's reply, has the whole page drawn again.
// data-reloads="ID"     a control whose value is kept in the address, and reloads that part.
// data-reveal           is scrolled into view.
import { all, base, make, on, one } from "./dom.js";
import { tell } from "./messages.js";
import { morph } from "./morph.js";
import { Refusal, ask, request } from "./server.js";

const LONGEST_CLICK_MS = 2000;
const latest = new Map();

// Nothing moves under a pressed pointer, so a click lands on what it was aimed at.
let clickEnded = Promise.resolve();
document.addEventListener("pointerdown", () => {
  clickEnded = new Promise((end) => {
    setTimeout(end, LONGEST_CLICK_MS);
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(end), { once: true });
  });
});

// Only the server's own pages are parsed, and it has escaped the user's text in them.
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/** The address's document, or null if a later request for the same place has overtaken it. */
async function newest(place, address) {
  const turn = Symbol();
  latest.set(place, turn);
  const { text } = await request(address);
  await clickEnded;
  return latest.get(place) === turn ? parse(text) : null;
}

function reveal(within) {
  const wanted = one("[data-reveal]", within);
  const box = wanted?.closest(".scroller");
  if (box) {
    box.scrollTop += wanted.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 3;
  } else {
    wanted?.scrollIntoView({ block: "nearest" });
  }
}

async function loadPart(part) {
  part.ariaBusy = "true";
  try {
    const reply = await newest(part.id, part.dataset.part + location.search);
    if (!reply || !part.isConnected) return;
    if (one("[data-redraws]", reply)) return redraw();
    for (const piece of all("[data-into]", reply)) {
      document.getElementById(piece.dataset.into)?.replaceChildren(...piece.childNodes);
      piece.remove();
    }
    morph(part, reply.body);
    delete part.dataset.old;
    reveal(part);
  } catch (error) {
    part.replaceChildren(make("p", { className: "problem" }, error.message));
  }
  part.ariaBusy = "false";
}

export function start() {
  for (const part of all("[data-part]:not([data-drawn])")) loadPart(part);
  document.dispatchEvent(new Event("drawn"));
  reveal(one("#app"));
}

async function draw() {
  const page = await newest("app", location.href);
  if (!page) return drawing;
  const [old, fresh] = [one("#app"), one("#app", page)];
  const hasChanged = old.dataset.revision !== fresh.dataset.revision;
  document.dispatchEvent(new Event("redrawing"));
  old.className = fresh.className;
  old.dataset.revision = fresh.dataset.revision ?? "";
  morph(old, fresh);
  // Until its own reply comes, a part shows an earlier revision, which must not be acted on.
  for (const part of all("[data-part]:not([data-drawn])")) part.toggleAttribute("data-old", hasChanged);
  for (const stale of all("[data-part] [data-reveal]")) delete stale.dataset.reveal;
  document.title = page.title;
  start();
}

let drawing = null;

/** Show the page as it now is. If that fails, the user is told that it is out of date. */
export function redraw() {
  drawing = draw().catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    const offer = { label: "Refresh", run: redraw };
    tell("This page may be out of date.", { problem: true, notes: [error.message], offer });
  });
  return drawing;
}

function keepInAddress(control) {
  const address = new URL(location.href);
  const value = control.type === "checkbox" && !control.checked ? "" : control.value;
  address.searchParams[value ? "set" : "delete"](control.name, value);
  address.searchParams.delete("page");
  history.replaceState(null, "", address);
  const target = document.getElementById(control.dataset.reloads);
  if (target?.id === "app") redraw();
  else if (target) loadPart(target);
}

on("change", "[data-reloads]:not([type=range])", keepInAddress);
on("input", "[data-reloads][type=range]", keepInAddress);

// Catch up with what another tab, or the command line, did while this one was hidden.
document.addEventListener("visibilitychange", async () => {
  const { revision } = one("#app").dataset;
  if (document.hidden || !revision || document.body.dataset.working) return;
  try {
    if ((await ask(`${base()}/revision`)).revision !== revision) await redraw();
  } catch (error) {
    tell(error.message, { problem: true });
  }
});

// The token has become a cookie, and should not be in an address that is copied.
const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(null, "", address);
