// Buttons and forms that ask the server to do something.
//
// data-act="ADDRESS"    posts the form's values, or the button's data-send, and redraws the page.
// data-then="ADDRESS"   is where to go when that has worked.
// data-aside            long work that changes no topic, so other actions do not wait for it.
// data-once             on an ancestor: nothing is sent until the last answer has been drawn.
// data-eager            a form that is sent as soon as its field changes.
// data-own-page         a job whose page shows its progress.
import { all, make, on, one } from "./dom.js";
import { hush, tell, tellNext } from "./messages.js";
import { redraw } from "./page.js";
import { follow, newProgress, send, showProgress } from "./server.js";

const STALE = 409;
let queue = Promise.resolve();
let waiting = 0;

/** The fit that the page shows. In another, an id means some other topic or document. */
const shownFit = () => one("#app").dataset.revision?.split("/")[0];

async function finish({ message, notes, go, download, undoable }, then) {
  const next = new URL(go ?? then ?? location.href, location.href);
  if (go || next.pathname !== location.pathname) {
    tellNext(message, notes);
    return location.assign(next);
  }
  if (download) {
    make("a", { href: download, download: "" }).click();
  } else {
    history.replaceState(null, "", next);
    await redraw();
  }
  const offer = undoable && { label: "Undo", run: () => one("#undo").click() };
  if (message) tell(message, { notes, offer });
}

async function attempt(address, values, options) {
  const { form, then } = options;
  const fit = shownFit();
  try {
    let state = await send(address, values);
    if (state.job && form?.matches("[data-own-page]")) {
      await redraw();
      // If it ended before the page was drawn, nothing else is following it.
      if (one(`[data-job="${state.job}"]`)) return true;
    }
    if (state.job) {
      const dialog = form?.closest("dialog");
      const box = newProgress();
      if (dialog) one(".row.end", dialog).before(box);
      showProgress(box, state);
      state = await follow(state.job, box);
    }
    await finish(state, then);
    return true;
  } catch (error) {
    const beside = form?.isConnected && one(".problem[hidden], .problem[data-said]", form);
    if (error.status === STALE) {
      await redraw();
      // Repeated, an Undo would take back the other tab's change, and an id may have passed on.
      const isRepeatable = shownFit() === fit && !/\/(move|labels)$/.test(address) && !values.document;
      const again = () => shownFit() === fit && act(address, values, { then });
      const offer = isRepeatable && { label: "Make it now", run: again };
      tell(error.message, { problem: true, offer });
    } else if (beside && !error.cancelled) {
      Object.assign(beside, { textContent: error.message, hidden: false }).dataset.said = "";
    } else {
      tell(error.message, { problem: !error.cancelled });
      if (values.edits && error.status) await redraw(); // Those before the refused one stand.
    }
    return false;
  }
}

/** Do it after the actions already asked for, on the revision that they leave. True if it worked. */
export function act(address, values = {}, options = {}) {
  hush();
  if (options.aside) return attempt(address, values, options);
  document.body.dataset.working = ++waiting;
  const fit = shownFit();
  queue = queue
    .then(() => shownFit() === fit && attempt(address, values, options))
    .finally(() => {
      if (!--waiting) delete document.body.dataset.working;
    });
  return queue;
}

// The server finishes the action that it has; those queued behind it would be lost.
addEventListener("beforeunload", (event) => waiting > 1 && event.preventDefault());

async function actFor(element, values, form) {
  if (element.dataset.sending || (waiting && element.closest("[data-once]"))) return;
  element.dataset.sending = "true";
  const options = { form, then: element.dataset.then, aside: "aside" in element.dataset };
  await act(element.dataset.act, values, options);
  delete element.dataset.sending;
}

function valuesOf(form) {
  const data = new FormData(form);
  const entry = (name) => [name, data.getAll(name).length > 1 ? data.getAll(name) : data.get(name)];
  return Object.fromEntries([...data.keys()].map(entry));
}

on("click", "button[data-act]", (button) => actFor(button, JSON.parse(button.dataset.send)));
on("submit", "form[data-act]", (form, event) => {
  event.preventDefault();
  if (form.matches("[data-eager]")) {
    const field = one("input:not([type=hidden])", form);
    if (field.value === field.defaultValue) return;
    field.defaultValue = field.value;
    act(form.dataset.act, valuesOf(form));
  } else {
    actFor(form, valuesOf(form), form);
  }
});
// Its Enter key must not start a long job, so such a form has no button that submits by default.
on("click", "[data-submit]", (button) => button.form.requestSubmit());

// A field that is removed while it has the focus also reports a change, which nobody asked for.
let redrawing = false;
document.addEventListener("redrawing", () => (redrawing = true));
for (const type of ["change", "focusout"]) {
  on(type, "form[data-eager]", (form) => redrawing || form.requestSubmit());
}

// Jobs that were running when the page was drawn.
document.addEventListener("drawn", () => {
  redrawing = false;
  for (const box of all("[data-job]:not([data-followed])")) {
    const isThePage = Boolean(box.closest("main"));
    box.dataset.followed = "";
    follow(box.dataset.job, box).then(
      (outcome) => {
        // This page's Undo may be that of the labels, or of another project.
        if (isThePage || !outcome.go) return finish({ ...outcome, undoable: false });
        return tell(outcome.message, { notes: [""], offer: { label: "Open", run: () => location.assign(outcome.go) } });
      },
      (error) => {
        tell(error.message, { problem: !error.cancelled });
        if (isThePage && error.status) redraw();
      },
    );
  }
});
