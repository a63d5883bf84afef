// Under each topic whose anchors have changed, the words that Update would give it.
import { all, base, make, one } from "./dom.js";
import { ask } from "./server.js";

let wanted = "";

const spelt = (text) => text.replaceAll("_", " ");

function compared(list, words) {
  const before = all(".word", list).map(({ dataset }) => dataset.text);
  const after = words.map(({ text }) => text);
  const chips = after.map((text) => make("span", { className: before.includes(text) ? "word" : "word new" }, spelt(text)));
  const gone = before.filter((text) => !after.includes(text)).map((text) => make("del", {}, spelt(text)));
  return make("div", { className: "chips", dir: "auto" }, ...chips, ...gone);
}

function fill(box, lists, problem) {
  const row = box.closest("[data-topic]");
  const content = problem
    ? [make("p", { className: "problem" }, problem)]
    : all(".sides .chips", row).map((list, place) => compared(list, lists[place]));
  box.replaceChildren(make("p", { className: "note" }, "After Update"), ...content);
  box.hidden = false;
}

export async function showPreview(edits) {
  const query = new URLSearchParams({ edits: JSON.stringify(edits) });
  const asked = `${one("#app").dataset.revision} ${query}`;
  if (asked === wanted) return;
  wanted = asked;
  const boxes = new Map(edits.map(({ topic }) => [one(`#preview-${topic}`), topic]));
  for (const box of all(".preview")) box.hidden ||= !boxes.has(box);
  if (!edits.length) return;
  const reply = await ask(`${base()}/parts/anchor-preview?${query}`).catch(({ message }) => ({ problem: message }));
  if (asked !== wanted) return;
  for (const [box, topic] of boxes) fill(box, reply.topics?.[topic], reply.problem);
}
