// Bringing a page up to date in place. An element that stays is the same element, so it keeps its
// focus, its caret and its scrolling; what was typed, chosen or opened is kept too.
//
// An element is known by its id, data-focus, data-topic or name; failing those, by its class and order.
// data-live   a script is in charge of it, so it is left as it is.
import { all, one } from "./dom.js";

const FIELDS = "input, select, textarea";
const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
const isLive = (node) => isElement(node) && node.hasAttribute("data-live");

function keyOf(element) {
  const field = element.matches("label, form") ? one(FIELDS, element) : null;
  const own = ["id", "data-focus", "data-topic", "data-job", "name"].map((name) => element.getAttribute(name));
  return [element.tagName, own.find(Boolean) ?? element.classList[0], field?.id || field?.name].join(" ");
}

const isTick = (field) => field.matches("[type=checkbox], [type=radio]");

function firstValue(field) {
  if (field.matches("select")) return (one("[selected]", field) ?? field.options[0])?.value ?? "";
  return isTick(field) ? field.defaultChecked : field.defaultValue;
}

/** Returns a function that gives the field the user's value, if there is one, or else the server's. */
function rememberValue(field) {
  const property = isTick(field) ? "checked" : "value";
  const before = field[property];
  const isInDialog = Boolean(field.closest("dialog[open]"));
  const isUsers = isInDialog || before !== firstValue(field);
  return () => {
    const wanted = isUsers ? before : firstValue(field);
    if (field[property] !== wanted) field[property] = wanted;
    // In a dialog, a choice that has gone stays blank, or the action would fall on something else.
    if (field.selectedIndex === -1 && !isInDialog) field.value = firstValue(field);
  };
}

function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { namespaceURI, name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (namespaceURI) old.setAttributeNS(namespaceURI, name, value);
    else old.setAttribute(name, value);
  }
}

function morphElement(old, fresh) {
  if (isLive(old) || old.isEqualNode(fresh)) return;
  const restoreValue = old.matches(`:is(${FIELDS}):not([type=file])`) ? rememberValue(old) : null;
  copyAttributes(old, fresh);
  // A part keeps what it had until its own reply comes.
  if (!old.matches("[data-part]:not([data-drawn])")) morphChildren(old, fresh);
  restoreValue?.();
}

function morphChildren(old, fresh) {
  const unmatched = Map.groupBy(old.children, keyOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const same = isElement(node) && unmatched.get(keyOf(node))?.shift();
    if (same) morphElement(same, node);
    return same || node;
  });
  const kept = new Set(wanted);
  const oldTexts = [...old.childNodes].filter((node) => !isElement(node));
  for (const node of [...old.children]) {
    if (!kept.has(node) && !isLive(node)) node.remove();
  }
  let next = old.firstChild;
  for (const node of wanted) {
    // Moving an element takes its focus, so the others move around the one that has it.
    const stays = node.parentNode === old && node.contains(document.activeElement);
    while (next && next !== node && (stays || (isElement(node) && !kept.has(next)))) next = next.nextSibling;
    if (next === node) {
      next = node.nextSibling;
    } else if (next && !isElement(node) && next.isEqualNode(node)) {
      kept.add(next); // Text that is selected stays so.
      next = next.nextSibling;
    } else {
      old.insertBefore(node, next);
    }
  }
  for (const text of oldTexts) if (!kept.has(text)) text.remove();
}

/** Returns a function that, if the focus has been lost, puts it on the nearest thing that is left. */
function rememberFocus() {
  const active = document.activeElement;
  const around = [active.nextElementSibling, active.previousElementSibling].filter((near) => near?.matches(".word"));
  for (let parent = active.parentElement; parent; parent = parent.parentElement) around.push(parent);
  return () => {
    if (active === document.body || (active.isConnected && !active.disabled)) return;
    const nearest = around.find((element) => element.isConnected);
    if (!nearest.hasAttribute("tabindex")) nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  };
}

/** Make what is inside `old` like what is inside `fresh`, which is used up. */
export function morph(old, fresh) {
  const held = document.activeElement;
  const restoreFocus = rememberFocus();
  morphChildren(old, fresh);
  if (held.isConnected && held !== document.activeElement) held.focus({ preventScroll: true });
  restoreFocus();
  // A word that has the focus is its list's stop for Tab.
  if (held.matches(".chips .word") && held.isConnected) {
    for (const word of all(".word", held.parentElement)) word.tabIndex = word === held ? 0 : -1;
  }
}
