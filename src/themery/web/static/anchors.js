// The Anchors screen. Changes to the anchors wait here until Update sends them.
import { showPreview } from "./anchor-preview.js";
import { all, base, make, on, one } from "./dom.js";
import { draggable } from "./dragging.js";
import { tell } from "./messages.js";
import { act, isQueued } from "./outbox.js";
import { ask } from "./server.js";

const WORD = "#anchors .sides .word";
// The changes that wait, oldest first: a `word` that is `added` to, or else taken from, the box
// with this `key`. They are laid over whatever the box holds, so they erase no one else's change.
let changes = [];
const saved = new Map();
let picked = null;
let complaint = null;

const rowOf = (element) => element.closest("[data-topic]");
const keyOf = (box) => `${rowOf(box).dataset.topic}:${box.dataset.language}`;
const wordsIn = (box) => all(".word", box);
const idsOf = (words) => words.map((word) => word.dataset.id).sort().join();

function boxFor(word, row) {
  return all(".anchor-box", row).find(({ dataset }) => [word.lang, ""].includes(dataset.language));
}

function wantedIn(box) {
  let words = saved.get(keyOf(box));
  for (const { word, added } of changes.filter(({ key }) => key === keyOf(box))) {
    const isOther = (other) => other.dataset.id !== word.dataset.id;
    if (!added) words = words.filter(isOther);
    else if (words.every(isOther)) words = [...words, word];
  }
  return words;
}

function fill(box) {
  const words = wantedIn(box);
  box.classList.toggle("waiting-box", idsOf(words) !== idsOf(saved.get(keyOf(box))));
  if (idsOf(words) === idsOf(wordsIn(box))) return;
  const chips = words.map((word) => {
    const copy = Object.assign(word.cloneNode(true), { className: "word", tabIndex: 0 });
    delete copy.dataset.focus;
    const remove = make("button", { className: "unanchor", ariaLabel: `Remove ${word.dataset.text}` }, "×");
    return make("span", { className: "anchor" }, copy, remove);
  });
  if (document.activeElement.closest(".anchor")?.parentElement === box) one("input", box).focus();
  for (const old of all(".anchor", box)) old.remove();
  box.prepend(...chips);
}

const typedFields = () => all(".anchor-box input").filter((field) => field.value.trim());

const editOf = (box) => ({
  edit: "set-anchors",
  topic: rowOf(box).dataset.topic,
  language: box.dataset.language,
  words: wordsIn(box).map((word) => word.dataset.text),
});

function show() {
  all(".anchor-box").forEach(fill);
  showPreview(all(".waiting-box").map(editOf).filter(({ words }) => words.length));
  const ids = picked ? [picked.dataset.id, ...(picked.dataset.linked?.split(" ") ?? [])] : [];
  for (const word of all(WORD)) {
    word.ariaPressed = String(word.dataset.id === ids[0]);
    word.classList.toggle("lit", ids.includes(word.dataset.id));
  }
  one("#picked").hidden = !picked;
  if (picked) {
    one("#picked strong").textContent = picked.textContent;
    one("#picked .meanings").textContent = picked.dataset.tip ?? "";
    one("#make-anchor").hidden = !picked.closest(".chips");
  }
  const count = new Set([...all(".waiting-box"), ...typedFields()].map(rowOf)).size;
  one("#waiting").hidden = !count;
  one("#undo").disabled = !changes.length && !JSON.parse(one("#undo").dataset.send).steps.length;
  one("#changed-count").textContent = `${count} topic${count === 1 ? "" : "s"} changed`;
  one("#selection").hidden = !picked && !count;
}

function change(box, word, added) {
  complaint?.remove();
  const before = idsOf(wantedIn(box));
  changes.push({ key: keyOf(box), word: word.cloneNode(true), added });
  if (idsOf(wantedIn(box)) === before) changes.pop();
  show();
}

const add = (word, row) => change(boxFor(word, row), word, true);

function remove(word) {
  const box = word.closest(".anchor-box");
  one("input", box).focus();
  change(box, word, false);
}

document.addEventListener("drawn", () => {
  if (!one("#anchors")) return;
  saved.clear();
  for (const box of all(".anchor-box")) saved.set(keyOf(box), wordsIn(box).map((word) => word.cloneNode(true)));
  if (changes.some(({ key }) => !saved.has(key))) {
    tell("A topic has gone, and with it the changes to its anchors that were waiting.", { problem: true });
  }
  changes = changes.filter(({ key }) => saved.has(key));
  if (!picked?.isConnected) picked = null;
  show();
});

// Undo takes back the changes that wait, before any that is saved.
document.addEventListener(
  "step",
  (event) => {
    const last = changes.at(-1);
    if (event.target.id !== "undo" || !last || last.isSent) return;
    event.preventDefault();
    changes.pop();
    tell(`Undone: ${last.added ? "adding" : "removing"} the anchor ${last.word.textContent}`);
    show();
  },
  true,
);

on("click", WORD, (word) => {
  picked = picked?.dataset.id === word.dataset.id ? null : word;
  show();
});
on("keydown", "body:has(#anchors)", (_, { key }) => {
  if (key !== "Escape") return;
  picked = null;
  show();
});
on("keydown", ".anchor .word", (word, { key }) => ["Delete", "Backspace"].includes(key) && remove(word));
on("click", ".unanchor", (button) => remove(button.previousElementSibling));
on("click", "#make-anchor", () => {
  const word = picked;
  picked = null;
  word.focus();
  add(word, rowOf(word));
});
on("click", "#forget", () => {
  changes = [];
  for (const field of typedFields()) field.value = "";
  show();
});

on("click", "#update", async () => {
  // A word that is typed counts, with or without Enter.
  if ((await Promise.all(typedFields().map(addTyped))).includes(false)) return;
  const boxes = all(".waiting-box");
  const bare = boxes.find((box) => !wordsIn(box).length);
  if (bare) {
    one("input", bare).focus();
    const where = bare.dataset.language ? " in each language" : "";
    complaint = tell(`Topic ${rowOf(bare).dataset.topic} needs an anchor${where}.`, { problem: true });
    return;
  }
  const edits = boxes.map(editOf);
  const address = `${base()}/edit`;
  if (!edits.length || isQueued(address, { edits })) return;
  const sent = [...changes];
  for (const each of sent) each.isSent = true;
  const ended = (worked) => {
    for (const each of sent) each.isSent = false;
    if (worked) changes = changes.filter((each) => !sent.includes(each));
  };
  // These are whole boxes. After a refusal the changes still wait, and Update makes new ones.
  act(address, { edits }, { what: "Update. Your changes are still waiting.", subject: "anchors", isBound: true, ended });
});

const queryOf = (field) => new URLSearchParams({ q: field.value, language: field.parentElement.dataset.language });

/** False if there is no such word. */
async function addTyped(field) {
  const typed = field.value;
  if (!typed.trim()) return true;
  try {
    const { id, text, language, linked, meanings } = await ask(`${base()}/parts/word?${queryOf(field)}`);
    const word = make("span", { role: "button", draggable: true, lang: language ?? "" }, text.replaceAll("_", " "));
    Object.assign(word.dataset, { id, text }, linked.length && { linked: linked.join(" "), tip: meanings.join(", ") });
    if (field.value.startsWith(typed)) field.value = field.value.slice(typed.length);
    add(word, rowOf(field));
    return true;
  } catch (error) {
    complaint = tell(error.message, { problem: true });
    return false;
  }
}

on("keydown", ".anchor-box input", (field, event) => event.key === "Enter" && !event.isComposing && addTyped(field));
on("input", ".anchor-box input", async (field, event) => {
  // A choice from the list arrives as no kind of typing.
  if ([undefined, "insertReplacementText"].includes(event.inputType)) return addTyped(field);
  show();
  const typed = field.value;
  const matches = typed ? await ask(`${base()}/vocabulary?${queryOf(field)}`).catch(() => []) : [];
  if (field.value !== typed) return;
  one("#matches").replaceChildren(...matches.map(({ text, meanings }) => new Option(meanings.join(", "), text)));
});

draggable(WORD, (word, under) => {
  const row = under.closest("#anchors [data-topic]");
  if (!row) return null;
  if (word.closest(".anchor") && row.contains(word)) {
    return under.closest(".chips") && [under.closest(".chips"), () => remove(word)];
  }
  return [boxFor(word, row), () => add(word, row)];
});

addEventListener("beforeunload", (event) => one(".waiting-box") && event.preventDefault());
