// One filter holds across screens, for as long as the tab is open.
//
// data-filter="QUERY"   the filter's form, with the filter that the page was drawn for.
// data-in-place         it redraws the page, which keeps its other settings.
import { all, base, on, one } from "./dom.js";
import { sent } from "./outbox.js";
import { redraw } from "./page.js";

const SCREENS = ["/", "/groups", "/document-map", "/documents"];
const NAMES = ["q", "meaning", "topic", "period", "by", "group", "page"];
const isFiltered = ({ pathname }) => SCREENS.some((screen) => pathname === base() + screen);

document.addEventListener("drawn", () => {
  const key = `filter ${base()}`;
  // Where such a screen has no form, it has refused the filter, which must not be tried again.
  if (isFiltered(location)) sessionStorage.setItem(key, one("[data-filter]")?.dataset.filter ?? "");
  for (const link of all(".side > a, .tabs a").filter(isFiltered)) link.search = sessionStorage.getItem(key) ?? "";
});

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
