// Menus, dialogs, tips and the theme.
//
// data-open="ID"      opens that dialog, with its fields set from data-fill.
// data-goes-to="ID"   puts the cursor in that field.
// data-tip="TEXT"     is shown under the pointer or the focus.
import { all, on, one } from "./dom.js";

const MARGIN = 8;

export function openDialog(id, values = {}) {
  const dialog = document.getElementById(id);
  const form = one("form", dialog);
  form?.reset();
  for (const problem of all(".problem", dialog)) problem.hidden = true;
  for (const [name, value] of Object.entries(values)) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  // A topic cannot take itself in.
  const others = form?.elements.absorb;
  for (const option of others?.options ?? []) option.disabled = option.value === String(values.keep);
  if (others) others.value = one("option:enabled", others).value;
  dialog.showModal();
}

/** Close every menu but the one that holds this element. */
export function closeMenus(except = null) {
  for (const menu of all(".menu[open]")) {
    if (menu.contains(except)) continue;
    if (menu.contains(document.activeElement)) one("summary", menu).focus();
    menu.open = false;
  }
}

document.addEventListener("click", ({ target }) => closeMenus(target.closest(".sheet :is(a, button)") ? null : target));
document.addEventListener("focusin", ({ target }) => closeMenus(target));
on("click", "[data-open]", ({ dataset }) => openDialog(dataset.open, JSON.parse(dataset.fill ?? "{}")));
on("click", "[data-close]", (button) => button.closest("dialog").close());
on("click", "[data-goes-to]", ({ dataset }) => {
  const field = document.getElementById(dataset.goesTo);
  field.focus();
  field.select();
});

function showTip({ target }) {
  const [tip, owner] = [one("#tip"), target.closest?.("[data-tip]")];
  tip.hidden = !owner;
  if (!owner) return;
  tip.textContent = owner.dataset.tip;
  const [at, own] = [owner.getBoundingClientRect(), tip.getBoundingClientRect()];
  const left = Math.min(at.left + (at.width - own.width) / 2, innerWidth - own.width - MARGIN);
  const top = at.top > own.height + 2 * MARGIN ? at.top - own.height - MARGIN : at.bottom + MARGIN;
  tip.style.translate = `${Math.max(left, MARGIN)}px ${top}px`;
}

for (const type of ["pointerover", "focusin"]) document.addEventListener(type, showTip);
for (const type of ["scroll", "dragstart", "redrawing"]) {
  document.addEventListener(type, () => (one("#tip").hidden = true), true);
}

// Pointing at a topic of a document's mix dims the other topics' words.
for (const type of ["pointerover", "focusin"]) {
  on(type, "#app", (_, { target }) => {
    const [text, topic] = [one("#text"), target.closest("[data-lights]")?.dataset.lights];
    if (!text || text.dataset.lit === topic) return;
    if (topic) text.dataset.lit = topic;
    else delete text.dataset.lit;
    for (const word of all("[data-topic]", text)) word.classList.toggle("dim", Boolean(topic) && word.dataset.topic !== topic);
  });
}

on("click", "#theme", () => {
  const { dataset } = document.documentElement;
  const wasDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = wasDark ? "light" : "dark";
  document.cookie = `theme=${dataset.theme}; path=/; max-age=31536000; samesite=strict`;
});
