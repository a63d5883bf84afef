// Drag and drop within a page.
import { all, on } from "./dom.js";

/**
 * Let elements that fit the selector be dragged. `landing(dragged, under)` returns the element to
 * outline and the function to run on a drop, or nothing where a drop would mean nothing.
 */
export function draggable(selector, landing, whileDragging = () => {}) {
  let dragged = null;
  const outline = (element) => {
    for (const old of all(".target")) old.classList.toggle("target", old === element);
    element?.classList.add("target");
  };
  const end = () => {
    if (!dragged) return;
    dragged = null;
    outline(null);
    whileDragging(null);
  };

  on("dragstart", selector, (element, event) => {
    dragged = element;
    event.dataTransfer.setData("application/x-themery", "");
    // Chromium abandons a drag if the page changes within this event.
    setTimeout(() => whileDragging(dragged));
  });
  for (const type of ["dragenter", "dragover"]) {
    on(type, "body", (_, event) => {
      if (!dragged) return;
      const found = landing(dragged, event.target);
      outline(found?.[0]);
      if (found) event.preventDefault();
    });
  }
  on("drop", "body", (_, event) => {
    if (!dragged) return;
    event.preventDefault();
    const found = landing(dragged, event.target);
    end();
    found?.[1]();
  });
  document.addEventListener("dragend", end);
}
