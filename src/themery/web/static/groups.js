// The Groups screen. Each topic's menu makes the same edits as dragging it does.
import { all, base, one } from "./dom.js";
import { draggable } from "./dragging.js";
import { openDialog } from "./menus.js";
import { act } from "./outbox.js";

const topicOf = (member) => Number(member.dataset.topic);
const send = (what, ...edits) => act(`${base()}/edit`, { edits }, { what });

function topicLanding(member, under) {
  const topic = topicOf(member);
  const [from, to] = [member, under].map((element) => element.closest("#board section"));
  const other = under.closest(".member");
  const first = from.id === "aside" ? [{ edit: "bring-back", topic }] : [];
  if (to?.id === "ungrouped" && other && other !== member && !first.length) {
    return [other, () => openDialog("group", { topics: `${topicOf(other)}, ${topic}` })];
  }
  if (!to || to === from) return null;
  if (to.id === "aside") return [to, () => send(`Set topic ${topic} aside`, { edit: "set-aside", topic })];
  if (to.id === "ungrouped") {
    return [to, () => send(`Move topic ${topic}`, ...(first.length ? first : [{ edit: "leave-group", topic }]))];
  }
  return [to, () => send(`Move topic ${topic}`, ...first, { edit: "group", name: to.dataset.group, topics: [topic] })];
}

function groupLanding(handle, under) {
  const [from, to] = [handle, under].map((element) => element.closest("[data-group]"));
  if (!to || to === from) return null;
  return [to, () => send("Join the groups", { edit: "rename-group", name: from.dataset.group, to: to.dataset.group })];
}

draggable("#board .member", topicLanding, (member) => one("#board")?.classList.toggle("dragging", Boolean(member)));
draggable("#board .handle", groupLanding);

// A link would be dragged in place of its row.
document.addEventListener("drawn", () => {
  for (const link of all("#board .member a")) link.draggable = false;
});
