// The Steer screen. Dragging, the keys and the selection's buttons all make the same edits.
import { act } from "./actions.js";
import { all, base, on, one } from "./dom.js";
import { draggable } from "./dragging.js";
import { stepOf } from "./keys.js";
import { openDialog } from "./menus.js";

const WORD = "#steer .word[role=button]";
let selected = [];

const topicOf = (element) => Number(element.closest("[data-topic]").dataset.topic);
const textOf = (word) => word.dataset.text;
const textsOf = (words) => [...new Set(words.map(textOf))];
const offers = (verb) => one("#steer").dataset.offered.split(" ").includes(verb);
const distinct = (words, property) => new Set(words.map(property)).size;

function edit(verb, words, values) {
  const language = distinct(words, (word) => word.lang) === 1 ? words[0].lang : "";
  return offers(verb) && (() => act(`${base()}/edit`, { edit: verb, language, ...values }));
}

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
  remove: ofOneWord((word) => edit("remove-word", [word], { topic: topicOf(word), word: textOf(word) })),
  stop: ofOneWord((word) => edit("stop-word", [word], { word: textOf(word) })),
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
    (() => act(`${base()}/pair`, { words: words.map((word) => `${word.lang}:${textOf(word)}`) })),
  clear: () => () => select([]),
};

function select(words) {
  const dock = one("#selection");
  if (dock.contains(document.activeElement)) selected.at(-1)?.focus({ preventScroll: true });
  for (const word of selected) word.ariaPressed = "false";
  for (const word of words) word.ariaPressed = "true";
  selected = words;
  dock.hidden = !words.length;
  if (!words.length) return;
  one("strong", dock).textContent = textsOf(words).join(", ");
  for (const button of all("[data-gesture]", dock)) button.hidden = !GESTURES[button.dataset.gesture](words);
}

document.addEventListener("drawn", () => (selected = []));
on("click", WORD, (word) => select(selected.includes(word) ? selected.filter((other) => other !== word) : [...selected, word]));
on("click", "[data-gesture]", (button) => {
  const run = GESTURES[button.dataset.gesture](selected);
  select([]);
  run();
});
on("keydown", "body:has(#steer)", (_, event) => event.key === "Escape" && select([]));
on("keydown", WORD, (word, event) => {
  const step = event.shiftKey ? stepOf(word, event.key) : 0;
  let run = ["Delete", "Backspace"].includes(event.key) && GESTURES.remove([word]);
  if (step < 0) run = GESTURES.earlier([word]);
  if (step > 0 && word.nextElementSibling) run = promote(word.nextElementSibling, word);
  if (!run || event.repeat || document.body.dataset.working) return;
  event.preventDefault();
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
