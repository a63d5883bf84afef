// The Steer screen. Dragging, the keys and the selection's buttons all make the same edits.
import { all, base, on, one } from "./dom.js";
import { draggable } from "./dragging.js";
import { stepOf } from "./keys.js";
import { openDialog } from "./menus.js";
import { act, isQueued } from "./outbox.js";

const WORD = "#steer .word[role=button]";
let selected = [];

const topicOf = (element) => Number(element.closest("[data-topic]").dataset.topic);
const textOf = (word) => word.dataset.text;
const textsOf = (words) => [...new Set(words.map(textOf))];
const offers = (verb) => one("#steer").dataset.offered.split(" ").includes(verb);
const distinct = (words, property) => new Set(words.map(property)).size;

function editOf(verb, words, values) {
  const language = distinct(words, (word) => word.lang) === 1 ? words[0].lang : "";
  return { edit: verb, language, ...values };
}

function sender(verb, words, values) {
  const [address, what] = [`${base()}/edit`, [verb.replace("-", " "), textsOf(words).join(", ")].join(" ")];
  return offers(verb) && (() => isQueued(address, values) || act(address, values, { what }));
}

const edit = (verb, words, values) => sender(verb, words, editOf(verb, words, values));

/** One edit for each word. */
const ofEach = (verb, valuesOf) => (words) => {
  const edits = new Map(words.map((word) => editOf(verb, [word], valuesOf(word))).map((each) => [JSON.stringify(each), each]));
  return sender(verb, words, { edits: [...edits.values()] });
};

function promote(word, above) {
  if (!above || above === word) return null;
  return edit("promote-word", [word, above], { topic: topicOf(word), word: textOf(word), above: textOf(above) });
}

const ofOneWord = (gesture) => (words) => words.length === 1 && gesture(words[0]);
const ofSeveral = (verb) => (words) => textsOf(words).length > 1 && edit(verb, words, { words: textsOf(words) });

// For these words, the function that makes the gesture; or nothing, if it does not apply to them.
const GESTURES = {
  first: ofOneWord((word) => promote(word, word.parentElement.firstElementChild)),
  earlier: ofOneWord((word) => promote(word, word.previousElementSibling)),
  copy: ofOneWord(
    (word) => offers("add-word") && (() => openDialog("add-word", { word: textOf(word), language: word.lang })),
  ),
  remove: ofEach("remove-word", (word) => ({ topic: topicOf(word), word: textOf(word) })),
  stop: ofEach("stop-word", (word) => ({ word: textOf(word) })),
  together: ofSeveral("must-link"),
  apart: ofSeveral("cannot-link"),
  split: (words) =>
    words.length > 1 &&
    distinct(words, topicOf) === 1 &&
    edit("split", words, { topic: topicOf(words[0]), words: textsOf(words) }),
  create: (words) => edit("create", words, { words: textsOf(words) }),
  pair: (words) =>
    words.length === 2 &&
    words[0].lang !== words[1].lang &&
    (() => act(`${base()}/pair`, { words: words.map((word) => `${word.lang}:${textOf(word)}`) }, { what: "Link as translations" })),
  clear: () => () => select([]),
};

function select(words, isGesture = true) {
  const dock = one("#selection");
  if (isGesture && dock.contains(document.activeElement)) selected.at(-1)?.focus({ preventScroll: true });
  for (const word of selected) word.ariaPressed = "false";
  for (const word of words) word.ariaPressed = "true";
  selected = words;
  dock.hidden = !words.length;
  if (!words.length) return;
  one("strong", dock).textContent = textsOf(words).join(", ");
  for (const button of all("[data-gesture]", dock)) button.hidden = !GESTURES[button.dataset.gesture](words);
}

document.addEventListener("drawn", () => one("#steer") && select(selected.filter((word) => word.isConnected), false));
on("click", WORD, (word) => select(selected.includes(word) ? selected.filter((other) => other !== word) : [...selected, word]));
on("click", "[data-gesture]", (button) => {
  const run = GESTURES[button.dataset.gesture](selected);
  select([]);
  run();
});
on("keydown", "body:has(#steer)", (_, event) => event.key === "Escape" && select([]));
on("keydown", WORD, (word, event) => {
  const step = event.shiftKey ? stepOf(word, event.key) : 0;
  const isDelete = ["Delete", "Backspace"].includes(event.key);
  let run = isDelete && GESTURES.remove(selected.length ? selected : [word]);
  if (step < 0) run = GESTURES.earlier([word]);
  if (step > 0 && word.nextElementSibling) run = promote(word.nextElementSibling, word);
  if (!run || event.repeat) return;
  event.preventDefault();
  if (isDelete) select([]);
  run();
});

function wordLanding(word, under) {
  const [bin, card, other] = ["[data-bin]", "#steer [data-topic]", WORD].map((place) => under.closest(place));
  let found = [];
  if (bin) {
    found = [bin, GESTURES[bin.dataset.bin]([word])];
  } else if (card && topicOf(card) !== topicOf(word)) {
    found = [card, edit("add-word", [word], { topic: topicOf(card), word: textOf(word) })];
  } else if (other?.parentElement === word.parentElement) {
    const isUp = word.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_PRECEDING;
    found = [other, isUp ? promote(word, other) : promote(other, word)];
  }
  return found[1] ? found : null;
}

function topicLanding(handle, under) {
  const card = under.closest("#steer [data-topic]");
  if (!card || card.contains(handle)) return null;
  return [card, edit("merge", [], { keep: topicOf(card), absorb: topicOf(handle) })];
}

draggable(WORD, wordLanding, (word) => (one("#bins").hidden = !word));
draggable("#steer .handle", topicLanding);
