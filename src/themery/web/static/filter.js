// One filter holds across screens, for as long as the tab is open.
//
// data-filter="QUERY"   the filter's form, with the filter that the page was drawn for.
// data-in-place         it redraws the page, which keeps its other settings.
import { all, base, on, one } from "./dom.js";
import { sent } from "./outbox.js";
import { redraw } from "./page.js";

const SCREENS = ["/", "/groups", "/document-map", "/documents"];
const NAMES = ["q", "meaning", "topic", "period", "by", "group", "page"];
const key = () => `filter ${base()}`;
const topicOf = ({ pathname }) => pathname.startsWith(`${base()}/topics/`) && pathname.match(/\/(\d+)$/)?.[1];
const isFiltered = (place) => topicOf(place) || SCREENS.some((screen) => place.pathname === base() + screen);

document.addEventListener("drawn", () => {
  // Where such a screen has no form, it has refused the filter, which must not be tried again.
  if (isFiltered(location)) sessionStorage.setItem(key(), one("[data-filter]")?.dataset.filter ?? "");
  for (const link of all(".side > a, .tabs a").filter(isFiltered)) link.search = sessionStorage.getItem(key()) ?? "";
});

// Links to topics come and go with the page's parts, so each gets the filter as it is followed.
function carryToTopic(link) {
  const address = new URL(link.getAttribute("href"), location.href);
  const topic = topicOf(address);
  if (!topic || link.getAttribute("href").startsWith("#") || (address.search && !("carried" in link.dataset))) return;
  address.search = sessionStorage.getItem(key()) ?? "";
  // A topic's own page is not narrowed to that topic.
  if (address.searchParams.get("topic") === topic) address.searchParams.delete("topic");
  link.dataset.carried = "";
  link.setAttribute("href", address);
}

for (const type of ["pointerdown", "click"]) on(type, "a[href]", carryToTopic);

on("submit", "form[data-filter]", async (form, event) => {
  event.preventDefault();
  const address = new URL(location.href);
  const { within, ...values } = Object.fromEntries(new FormData(form));
  if (within) [values.by, values.group] = JSON.parse(within);
  for (const name of NAMES) address.searchParams[values[name] ? "set" : "delete"](name, values[name] || undefined);
  if ("inPlace" in form.dataset) {
    history.replaceState(null, "", address);
    await redraw();
  } else {
    await sent();
    location.assign(address);
  }
});

on("change", "form[data-filter][data-in-place] :is(select, [type=checkbox])", ({ form }) => form.requestSubmit());
