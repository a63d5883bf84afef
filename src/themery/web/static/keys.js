// The keyboard. An element with data-key is clicked, or focused, by that key.
import { all, isTyping, on, one } from "./dom.js";
import { closeMenus } from "./menus.js";

// The field that has been typed in since it was entered, or since Enter sent its text.
let typedIn = null;
on("input", "input, textarea", (field) => (typedIn = isTyping(field) ? field : null));
on("keydown", "input", (_, event) => event.key === "Enter" && (typedIn = null));
document.addEventListener("focusout", () => (typedIn = null));

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key?.toLowerCase();
  if (event.isComposing || one("dialog[open]")) return;
  if (key === "escape") {
    closeMenus();
    if (target.form?.matches("[data-eager]")) target.form.reset();
    if (isTyping(target)) target.blur();
    return;
  }
  let control = null;
  if (event.ctrlKey || event.metaKey) {
    const wanted = key === "y" || (key === "z" && event.shiftKey) ? "#redo" : key === "z" && "#undo";
    // In a field, Ctrl-Z belongs to whatever is being typed there.
    const isEditing = target === typedIn || (target.matches("input, textarea") && isTyping(target) && target.value !== target.defaultValue);
    if (!wanted || isEditing) return;
    event.preventDefault();
    // The button may be disabled only until an action that is on its way has been drawn.
    if (!event.repeat) one(wanted)?.dispatchEvent(new CustomEvent("step", { bubbles: true, cancelable: true }));
  } else if (!event.altKey && !isTyping(target)) {
    control = all("[data-key]").find((each) => each.dataset.key === key && each.offsetParent);
    if (key === "m") control = all("#selection button").find((button) => button.offsetParent);
  }
  if (!control) return;
  event.preventDefault();
  if (key === "m" || control.matches("input")) control.focus();
  else if (!event.repeat) control.click();
});

/** -1 or 1 for an arrow key, in the order in which the words are read; else 0. */
export function stepOf(word, key) {
  const forward = getComputedStyle(word).direction === "rtl" ? -1 : 1;
  return { ArrowRight: forward, ArrowLeft: -forward, ArrowDown: 1, ArrowUp: -1 }[key] ?? 0;
}

// A list of words is one stop for Tab; arrows move within it.
on("keydown", ".word[role=button]", (word, event) => {
  const step = event.shiftKey || event.altKey || event.metaKey ? 0 : stepOf(word, event.key);
  if (step) {
    const words = all(".word", word.parentElement);
    words[words.indexOf(word) + step]?.focus();
  } else if (event.key === " " || event.key === "Enter") {
    word.click();
  } else {
    return;
  }
  event.preventDefault();
});

on("focusin", ".chips .word", (word) => {
  for (const other of all(".word", word.parentElement)) other.tabIndex = other === word ? 0 : -1;
});
