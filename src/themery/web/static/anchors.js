// The Anchors screen. Changes to the anchors wait here until Update sends them.
import { act } from "./actions.js";
import { all, base, make, on, one } from "./dom.js";
import { draggable } from "./dragging.js";
import { tell } from "./messages.js";
import { ask } from "./server.js";

const WORD = "#anchors .word";
// The words wanted in each box that differs from the model's, by "topic:language".
const wanted = new Map();
const saved = new Map();
let picked = null;

const rowOf = (element) => element.closest("[data-topic]");
const keyOf = (box) => `${rowOf(box).dataset.topic}:${box.dataset.language}`;
const wordsIn = (box) => all(".word", box);
const idsOf = (words) => words.map((word) => word.dataset.id).sort().join();

function boxFor(word, row) {
  return all(".anchor-box", row).find(({ dataset }) => [word.lang, ""].includes(dataset.language));
}

function fill(box, words) {
  const chips = words.map((word) => {
    const copy = Object.assign(word.cloneNode(true), { className: "word", tabIndex: 0 });
    delete copy.dataset.focus;
    const remove = make("button", { className: "unanchor", ariaLabel: `Remove ${word.dataset.text}` }, "×");
    return make("span", { className: "anchor" }, copy, remove);
  });
  for (const old of all(".anchor", box)) old.remove();
  box.prepend(...chips);
  if (idsOf(words) === idsOf(saved.get(keyOf(box)))) wanted.delete(keyOf(box));
  else wanted.set(keyOf(box), words);
  box.classList.toggle("waiting-box", wanted.has(keyOf(box)));
}

function show() {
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
  const count = new Set([...wanted.keys()].map((key) => key.split(":")[0])).size;
  one("#waiting").hidden = !count;
  one("#changed-count").textContent = `${count} topic${count === 1 ? "" : "s"} changed`;
  one("#selection").hidden = !picked && !count;
}

function add(word, row) {
  const box = boxFor(word, row);
  const others = wordsIn(box).filter((other) => other.dataset.id !== word.dataset.id);
  fill(box, [...others, word]);
  show();
}

function remove(word) {
  const box = word.closest(".anchor-box");
  fill(box, wordsIn(box).filter((other) => other !== word));
  one("input", box).focus();
  show();
}

document.addEventListener("drawn", () => {
  if (!one("#anchors")) return;
  const earlier = new Map(wanted);
  wanted.clear();
  picked = null;
  for (const box of all(".anchor-box")) {
    saved.set(keyOf(box), wordsIn(box));
    if (earlier.has(keyOf(box))) fill(box, earlier.get(keyOf(box)));
  }
  show();
});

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
  for (const box of all(".waiting-box")) fill(box, saved.get(keyOf(box)));
  show();
});

on("click", "#update", async () => {
  const boxes = all(".waiting-box");
  const bare = boxes.find((box) => !wordsIn(box).length);
  if (bare) {
    one("input", bare).focus();
    const where = bare.dataset.language ? " in each language" : "";
    return tell(`Topic ${rowOf(bare).dataset.topic} needs an anchor${where}.`, { problem: true });
  }
  if (document.body.dataset.working) return;
  const edits = boxes.map((box) => ({
    edit: "set-anchors",
    topic: rowOf(box).dataset.topic,
    language: box.dataset.language,
    words: wordsIn(box).map((word) => word.dataset.text),
  }));
  await act(`${base()}/edit`, { edits });
});

const queryOf = (field) => new URLSearchParams({ q: field.value, language: field.parentElement.dataset.language });

async function addTyped(field) {
  if (!field.value.trim()) return;
  try {
    const { id, text, language, linked, meanings } = await ask(`${base()}/parts/word?${queryOf(field)}`);
    const word = make("span", { role: "button", draggable: true, lang: language ?? "" }, text.replaceAll("_", " "));
    Object.assign(word.dataset, { id, text }, linked.length && { linked: linked.join(" "), tip: meanings.join(", ") });
    field.value = "";
    add(word, rowOf(field));
  } catch (error) {
    tell(error.message, { problem: true });
  }
}

on("keydown", ".anchor-box input", (field, event) => event.key === "Enter" && !event.isComposing && addTyped(field));
on("input", ".anchor-box input", async (field, event) => {
  // A choice from the list arrives as no kind of typing.
  if ([undefined, "insertReplacementText"].includes(event.inputType)) return addTyped(field);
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

addEventListener("beforeunload", (event) => wanted.size && event.preventDefault());
