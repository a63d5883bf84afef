// Actions on their way to the server, and those that it refused or never answered.
//
// An action is data: its `id`, by which the server does it at most once; its `address` and `values`;
// the revision that was `seen` on screen when it was made; and `what` the user would call it.
import { all, make, one, root } from "./dom.js";
import { dismiss, hush, tell } from "./messages.js";
import { redraw } from "./page.js";
import { Refusal, ask, follow, newId, newProgress, send, showProgress } from "./server.js";

const KEPT = `outbox ${root}`;
const LEFT = "The page was left before the workbench answered, so this may not have been saved.";

const queue = [];
let lastTurn = Promise.resolve();
// By action, its refusal: the `text`, the `offer` to send it again, and the `message` that shows it.
const refused = new Map();
let newsForNextPage = null;

// The revision on screen, with this tab's own changes since it was drawn.
let onScreen = "";
document.addEventListener("drawn", () => (onScreen = one("#app").dataset.revision ?? ""));

const isSame = (first, second) => first.address === second.address && JSON.stringify(first.values) === JSON.stringify(second.values);
export const isWaiting = () => queue.length > 0;
export const isQueued = (address, values) => queue.some((other) => isSame(other, { address, values }));

/** Whether leaving the page now might lose an action. The server finishes a job that it has taken. */
export const hasUnsent = () => queue.some((action) => !action.isTaken);

function forget(action) {
  if (refused.has(action)) dismiss(refused.get(action).message);
  refused.delete(action);
}

/** The revision on screen; but the old one, which is refused, if ids may have changed their meaning. */
function repeated(seen) {
  const documentsOf = (revision) => revision.split("/")[0];
  return documentsOf(seen) === documentsOf(onScreen) ? onScreen : seen;
}

function showRefusal(action, text, offer) {
  const closed = () => {
    refused.delete(action);
    action.abandoned?.();
  };
  const run = () => {
    refused.delete(action);
    // What may have arrived goes again as it was. What was refused is a new action, on what is shown now.
    if (offer === "Try again") enqueue(action);
    else enqueue({ ...action, id: newId(), seen: repeated(action.seen) });
  };
  const notes = action.what ? [`${offer === "Try again" ? "Not confirmed" : "Not done"}: ${action.what}`] : [];
  const message = tell(text, { problem: true, notes, closed, offer: offer && { label: offer, run } });
  refused.set(action, { text, offer, message });
}

function refuse(action, error) {
  const beside = action.form?.checkVisibility() && one(".problem[hidden], .problem[data-live]", action.form);
  if (error.cancelled) {
    tell(error.message);
  } else if (error.unanswered) {
    action.form?.closest("dialog")?.close();
    showRefusal(action, `${error.message} This may not have been saved.`, "Try again");
  } else if (beside && error.status !== 409) {
    Object.assign(beside, { textContent: error.message, hidden: false }).dataset.live = "";
  } else {
    action.form?.closest("dialog")?.close();
    showRefusal(action, error.message, error.repeatable && !action.isBound ? "Make it now" : null);
  }
}

function announce({ message, notes, undo }) {
  const offer = undo && { label: "Undo", run: () => act(undo.address, undo.values, { what: `Undo of ${message}` }) };
  if (message) tell(message, { notes, offer });
}

/** Show what an action's outcome calls for: another page, a download, or this page drawn again. */
export async function finish(outcome, then) {
  const next = new URL(outcome.go ?? then ?? location.href, location.href);
  if (outcome.go || next.pathname !== location.pathname) {
    newsForNextPage = outcome;
    return location.assign(next);
  }
  if (outcome.download) {
    make("a", { href: outcome.download, download: "" }).click();
  } else {
    history.replaceState(null, "", next);
    await redraw();
  }
  announce(outcome);
}

/** Its outcome; or null, if the page has taken over showing its progress. */
async function deliver(action) {
  const state = await send(action);
  action.isTaken = true;
  if (!state.job) return state;
  if (action.form?.matches("[data-own-page]")) {
    await redraw();
    // If it ended before the page was drawn, nothing else is following it.
    if (one(`[data-job="${state.job}"]`)) return null;
  }
  const box = newProgress();
  action.form?.closest("dialog[open]")?.querySelector(".row.end").before(box);
  showProgress(box, state);
  return follow(state.job, box);
}

/** What the user did after their own change was done in the knowledge of it. */
function advance(from, to) {
  if (onScreen === from) onScreen = to;
  for (const later of queue.slice(1)) if (later.seen === from) later.seen = to;
}

async function attempt(action) {
  let outcome;
  try {
    action.prepare?.(action, action.seen === onScreen && !action.followsRefusal);
    outcome = await deliver(action);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    for (const later of queue) later.followsRefusal = true;
    action.ended?.(false);
    if (error.status) await redraw();
    refuse(action, error);
    return false;
  }
  if (!outcome) return true;
  if (outcome.revision) advance(action.seen, outcome.revision);
  action.ended?.(true);
  await finish(outcome, action.then);
  return true;
}

function enqueue(action) {
  hush();
  action.isTaken = false;
  if (action.aside) return attempt(action);
  queue.push(action);
  document.body.dataset.working = queue.length;
  const leave = () => {
    queue.shift();
    if (!queue.length) delete document.body.dataset.working;
  };
  const turn = lastTurn.then(() => attempt(action)).finally(leave);
  lastTurn = turn.catch(reportError);
  return turn;
}

/**
 * Do something to what is on screen now, after the actions already asked for. True if it worked.
 *
 * Options: `what` to call it in a refusal; the `form` that it came from; the address to show `then`;
 * `aside`, if others need not wait for it; `isBound`, if its values hold only for this revision.
 * It answers the refusal of an earlier action with the same `subject`.
 * `prepare(action, isInStep)` is called before it is sent, `ended(worked)` before the page is drawn
 * again, and `abandoned()` if the user closes its refusal.
 */
export function act(address, values = {}, options = {}) {
  const action = { id: newId(), address, values, seen: onScreen, ...options };
  // Doing it again answers its refusal.
  for (const [earlier, { offer }] of refused) {
    const isAgain = isSame(earlier, action);
    if (!isAgain && !(action.subject && action.subject === earlier.subject)) continue;
    if (isAgain && offer === "Try again") Object.assign(action, { id: earlier.id, seen: earlier.seen });
    forget(earlier);
  }
  return enqueue(action);
}

/** Resolves once the page can be left with no action lost. */
export async function sent() {
  while (hasUnsent()) await new Promise((resume) => setTimeout(resume, 20));
}

/** Ask what became of an action that was never answered. True if that is now known. */
async function inquire(action) {
  if (all("[data-job]").some((box) => box.dataset.job === action.id)) return true;
  try {
    const state = await ask(`${root}/jobs/${action.id}`);
    if (!state.job) announce(state);
    return !state.job;
  } catch {
    return false; // Trying again is safe, and gives any reason.
  }
}

document.addEventListener("drawn", async () => {
  for (const [action, { offer }] of [...refused]) {
    if (offer === "Try again" && (await inquire(action))) forget(action);
  }
});

// Refusals, and actions with no answer yet, go with the tab to its next page.
addEventListener("beforeunload", (event) => hasUnsent() && event.preventDefault());
addEventListener("pagehide", () => {
  const unanswered = queue.filter((action) => !action.isTaken || !newsForNextPage);
  const entries = [...refused, ...unanswered.map((action) => [action, { text: LEFT, offer: "Try again" }])];
  const refusals = entries.map(([{ id, address, values, seen, what }, { text, offer }]) => {
    return { action: { id, address, values, seen, what }, text, offer };
  });
  sessionStorage.setItem(KEPT, JSON.stringify({ refusals, news: newsForNextPage }));
  for (const action of [...refused.keys()]) forget(action);
  newsForNextPage = null;
});

/** Show what the tab's last page left to say. */
export async function resume() {
  const { refusals = [], news = null } = JSON.parse(sessionStorage.getItem(KEPT)) ?? {};
  sessionStorage.removeItem(KEPT);
  if (news) announce(news);
  for (const { action, text, offer } of refusals) {
    if (offer === "Try again" && (await inquire(action))) continue;
    showRefusal(action, text, offer);
  }
}

addEventListener("pageshow", (event) => event.persisted && resume());
