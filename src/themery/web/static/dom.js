// Small helpers. Listeners sit on the document, so they outlive each redrawing of the page.

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export const root = document.documentElement.dataset.root;
export const base = () => one("#app").dataset.base;

/** Call `handle(element, event)` for events on or inside an element that fits the selector. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

/** An element whose children are elements or plain text, never markup. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const isTyping = (element) =>
  element.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=range])");
