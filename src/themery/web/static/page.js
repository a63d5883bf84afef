// Drawing the page again in place, and loading its slower parts.
//
// data-part="ADDRESS"   is filled from there, with the page's query. data-drawn: not at first.
// data-into="ID"        in a part's reply, goes into that element instead.
// data-reloads="ID"     a control whose value is kept in the address, and reloads that part.
// data-reveal           is scrolled into view.
import { all, base, make, on, one } from "./dom.js";
import { tell } from "./messages.js";
import { ask, request } from "./server.js";

const latest = new Map();

// Only the server's own pages are parsed, and it has escaped the user's text in them.
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/** The address's document, or null if a later request for the same place has overtaken it. */
async function newest(place, address) {
  const turn = Symbol();
  latest.set(place, turn);
  const html = await (await request(address)).text();
  return latest.get(place) === turn ? parse(html) : null;
}

/** Returns a function that puts back the focus, what was being typed, and what was unfolded. */
function rememberPlace(within) {
  const active = within.contains(document.activeElement) ? document.activeElement : null;
  const key = active?.id || active?.dataset.focus;
  const typed = active?.matches("input") && active.value !== active.defaultValue ? active.value : null;
  const nearby = active?.closest("[data-topic]")?.dataset.topic;
  const unfolded = all("details[id][open]", within).map((details) => details.id);
  const scrolled = all(".scroller", within).map((box) => [box.id, box.scrollTop]);
  return () => {
    for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
    for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo({ top });
    const same = key && (document.getElementById(key) ?? one(`[data-focus="${CSS.escape(key)}"]`));
    if (same && typed !== null) same.value = typed;
    (same || (nearby && one(`[data-topic="${nearby}"] .word`)))?.focus?.({ preventScroll: true });
  };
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
    for (const piece of all("[data-into]", reply)) {
      document.getElementById(piece.dataset.into)?.replaceChildren(...piece.childNodes);
      piece.remove();
    }
    const restore = rememberPlace(part);
    part.replaceChildren(...reply.body.childNodes);
    part.inert = false;
    restore();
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

export async function redraw() {
  const page = await newest("app", location.href);
  if (!page) return;
  const [old, fresh] = [one("#app"), one("#app", page)];
  const restore = rememberPlace(old);
  // A part keeps what it had until its own reply comes, but that is too old to act on.
  for (const part of all("[data-part]:not([data-drawn])", fresh)) {
    const before = document.getElementById(part.id);
    if (before) part.replaceChildren(...before.childNodes);
    part.inert = Boolean(before);
  }
  for (const stale of all("[data-part] [data-reveal]", fresh)) delete stale.dataset.reveal;
  document.dispatchEvent(new Event("redrawing"));
  old.replaceWith(fresh);
  document.title = page.title;
  restore();
  start();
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
  if (document.hidden || !revision || one("dialog[open]")) return;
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
