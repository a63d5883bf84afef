// Buttons and forms that ask the server to do something. outbox.js sends what they ask for.
//
// data-act="ADDRESS"    posts the form's values, or the button's data-send, and redraws the page.
// data-then="ADDRESS"   is where to go when that has worked.
// data-aside            long work that changes no topic, so other actions do not wait for it.
// data-once             on an ancestor: an action is refused until the last one has been drawn.
// data-eager            a form that is sent as soon as its field changes.
// data-clears           a form whose field is emptied as it is sent, ready for the next answer.
// data-own-page         a job whose page shows its progress.
import { all, on, one } from "./dom.js";
import { tell } from "./messages.js";
import { act, finish, hasUnsent, isQueued, isWaiting, sent } from "./outbox.js";
import { redraw } from "./page.js";
import { Refusal, follow } from "./server.js";

const STEPS = "#undo, #redo";
const TEXT = "input:not([type])";

// The second half of a double click would fall on whatever the first has put in its place.
function ignoreSecondClick(event) {
  const button = event.target.closest?.("button");
  if (event.detail < 2 || !button || button.matches(STEPS)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}
addEventListener("click", ignoreSecondClick, true);

function valuesOf(form) {
  const data = new FormData(form);
  const entry = (name) => [name, data.getAll(name).length > 1 ? data.getAll(name) : data.get(name)];
  return Object.fromEntries([...data.keys()].map(entry));
}

/** What a refusal calls it: the control's own words, and whatever was typed. */
function describe(element) {
  const named = element.matches("form") ? (one("h2, button", element) ?? one(TEXT, element)) : element;
  const words = named.ariaLabel ?? [...named.childNodes].filter((node) => !node.matches?.("kbd, .count, time")).map((node) => node.textContent).join("");
  const typed = all(TEXT, element).filter((field) => field.value).map((field) => `“${field.value}”`);
  return [words.trim(), ...typed].join(" ");
}

let tooSoon = null;
// The controls whose long work is running aside.
const busy = new WeakSet();

/** Whether the action was taken. One that is already on its way is not taken twice. */
function actFor(element, values, options = {}) {
  const { act: address, then } = element.dataset;
  if (busy.has(element) || isQueued(address, values)) return false;
  if (element.closest("[data-old]") || (isWaiting() && element.closest("[data-once]"))) {
    const notes = [`Not done: ${describe(element)}`];
    tooSoon = tell("That came before the page had caught up. Look again, and repeat it.", { problem: true, notes });
    return false;
  }
  tooSoon?.remove();
  const aside = "aside" in element.dataset;
  if (aside) busy.add(element);
  act(address, values, { what: describe(element), then, aside, ...options }).finally(() => busy.delete(element));
  return true;
}

on("click", "button[data-act]", (button) => {
  if (button.matches(STEPS)) button.dispatchEvent(new CustomEvent("step", { bubbles: true, cancelable: true }));
  else actFor(button, JSON.parse(button.dataset.send));
});

// Undo and Redo name their step. Behind the user's own actions, it is the one that those leave.
on("step", STEPS, (button, event) => {
  if (event.defaultPrevented || (button.disabled && !isWaiting())) return;
  const read = () => ({ values: JSON.parse(button.dataset.send), what: button.dataset.tip ?? describe(button) });
  const prepare = (action, isInStep) => {
    delete action.prepare;
    if (!isInStep || one("#app").dataset.revision !== action.seen) {
      throw new Refusal("The action before it did not go as expected, so nothing was undone or redone.");
    }
    Object.assign(action, read());
  };
  const { values, what } = read();
  act(button.dataset.act, values, isWaiting() ? { what: describe(button), prepare } : { what });
});

// The text that each eager form has sent, until it is answered.
const onItsWay = new WeakMap();

/** Text that has been neither saved nor sent must not look as if it had. */
function markUnsaved() {
  for (const field of all(`form[data-eager] ${TEXT}`)) {
    field.classList.toggle("unsaved", field.value !== field.defaultValue && !onItsWay.has(field.form));
  }
}
document.addEventListener("drawn", markUnsaved);
document.addEventListener("reset", () => setTimeout(markUnsaved));

function submitEager(form) {
  const field = one(TEXT, form);
  const typed = field.value;
  if (typed === (onItsWay.get(form) ?? field.defaultValue)) return;
  const ended = (worked) => {
    if (onItsWay.get(form) === typed) onItsWay.delete(form);
    // Text that was refused stays in the field as typing, which Enter sends again.
    if (worked && field.value === typed) field.defaultValue = typed;
    markUnsaved();
  };
  const abandoned = () => field.value === typed && form.reset();
  onItsWay.set(form, typed);
  act(form.dataset.act, valuesOf(form), { what: describe(form), subject: field.id, ended, abandoned });
}

function submit(form) {
  const [dialog, field] = [form.closest("dialog"), form.matches("[data-clears]") && one(TEXT, form)];
  const ended = (worked) => {
    if (!worked) return;
    dialog?.close();
    for (const problem of all(".problem[data-live]", form)) {
      problem.hidden = true;
      delete problem.dataset.live;
    }
  };
  if (actFor(form, valuesOf(form), { form, ended }) && field) {
    field.value = "";
    field.focus();
  }
}

on("submit", "form[data-act]", (form, event) => {
  event.preventDefault();
  if (form.matches("[data-eager]")) submitEager(form);
  else submit(form);
});
// Its Enter key must not start a long job, so such a form has no button that submits by default.
on("click", "[data-submit]", (button) => button.form.requestSubmit());

// A field that is removed while it has the focus also reports a change, which nobody asked for.
let redrawing = false;
document.addEventListener("redrawing", () => (redrawing = true));
on("change", "form[data-eager]", (form) => redrawing || form.requestSubmit());

// A link, or a search, waits until the actions made before it have reached the server.
on("click", "a[href]:not([download], [href^='#'])", async (link, event) => {
  if (!hasUnsent() || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const address = new URL(link.getAttribute("href"), location.href);
  await sent();
  location.assign(address);
});
on("submit", "form[action]", async (form, event) => {
  if (!hasUnsent()) return;
  event.preventDefault();
  await sent();
  form.submit();
});
addEventListener("beforeunload", (event) => {
  const field = document.activeElement;
  if (field.form?.matches("[data-eager]") && field.value !== field.defaultValue) event.preventDefault();
});

// Jobs that were running when the page was drawn.
document.addEventListener("drawn", () => {
  redrawing = false;
  for (const box of all("[data-job]:not([data-live])")) {
    const isThePage = Boolean(box.closest("main"));
    box.dataset.live = "";
    follow(box.dataset.job, box).then(
      (outcome) => {
        if (isThePage || !outcome.go) return finish(outcome);
        return tell(outcome.message, { notes: [""], offer: { label: "Open", run: () => location.assign(outcome.go) } });
      },
      (error) => {
        tell(error.message, { problem: !error.cancelled });
        if (isThePage && error.status) redraw();
      },
    );
  }
});
