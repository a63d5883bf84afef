// The map of the documents: panning, zooming, reading, and selecting. scatter.js draws it.
import { all, base, make, on, one } from "./dom.js";
import { openDialog } from "./menus.js";
import { Scatter } from "./scatter.js";
import { ask, request } from "./server.js";

const REACH = 12;
const LEAST_DRAG = 4;
const A_PAGE = 10;
const READING_DELAY_MS = 60;
const PANS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

let scatter = null;
let points = null;
// The dots that are selected; the one key that the legend has picked out; and the drag under way.
let [selected, pickedKey, drag] = [[], null, null];
let [listed, reading, loading] = [A_PAGE, null, null];

const part = (selector) => one(`#document-map ${selector}`);
const rowsOf = (dots) => dots.map((dot) => points.rows[dot]).join(",");

/** 1 for each dot that fits the filter and the legend's choice; null if all do. */
function fitting() {
  if (pickedKey === null) return points.lit;
  return points.key.map((key, dot) => Number(key === pickedKey && (!points.lit || points.lit[dot])));
}

/** Quote these dots beside the map, after any that are there if `isMore`. */
async function read(dots, isMore = false) {
  const turn = (reading = Symbol());
  const box = part(".reading");
  if (!dots.length) return box.replaceChildren();
  await new Promise((resume) => setTimeout(resume, READING_DELAY_MS));
  if (reading !== turn) return;
  try {
    const { text } = await request(`${base()}/parts/pointed?rows=${rowsOf(dots)}`);
    const nodes = new DOMParser().parseFromString(text, "text/html").body.childNodes;
    if (reading === turn) box[isMore ? "append" : "replaceChildren"](...nodes);
  } catch (error) {
    box.replaceChildren(make("p", { className: "problem" }, error.message));
  }
}

function select(dots) {
  const fits = fitting();
  selected = dots.filter((dot) => !fits || fits[dot]);
  scatter.lit = fits;
  scatter.ringed = selected.length === 1 ? selected[0] : -1;
  if (selected.length > 1) {
    scatter.lit = new Uint8Array(points.rows.length);
    for (const dot of selected) scatter.lit[dot] = 1;
  }
  scatter.redraw();
  listed = A_PAGE;
  part(".selection").hidden = !selected.length;
  part(".hint").hidden = Boolean(selected.length);
  part("[data-map=lit]").hidden = Boolean(selected.length) || !fits;
  part("[data-map=more]").hidden = selected.length <= listed;
  part(".selection h2").textContent = `${selected.length.toLocaleString("en")} ${points.unit}${selected.length === 1 ? "" : "s"}`;
  read(selected.slice(0, listed));
}

function drawLegend() {
  const entry = (name, key) => {
    const swatch = make("span", { className: "swatch" });
    swatch.style.background = points.colours[key];
    const button = make("button", { className: "quiet small", value: key, ariaPressed: "false" }, swatch, make("bdi", {}, name));
    button.dataset.map = "key";
    return make("li", {}, button);
  };
  part(".legend").replaceChildren(...(points.hasLegend ? points.keys.map(entry) : []));
}

async function load() {
  const [address, turn] = [`${base()}/parts/points${location.search}`, (loading = Symbol())];
  one("#document-map").ariaBusy = "true";
  try {
    const fresh = await ask(address);
    if (loading !== turn) return;
    const kept = new Set(selected.map((dot) => points.rows[dot]));
    [points, pickedKey] = [fresh, null];
    scatter.show(points);
    drawLegend();
    select([...points.rows.keys()].filter((dot) => kept.has(points.rows[dot])));
    part(".sampled").textContent = points.note;
    part(".waiting").hidden = true;
  } catch (error) {
    part(".waiting").hidden = true;
    part(".reading").replaceChildren(make("p", { className: "problem" }, error.message));
  }
  one("#document-map").ariaBusy = "false";
}

const pixelOf = (event) => [event.offsetX, event.offsetY];

function press(event) {
  if (!points || event.button) return;
  const isLasso = event.shiftKey || part("[data-map=lasso]").ariaPressed === "true";
  drag = { isLasso, start: pixelOf(event), last: pixelOf(event), hasMoved: false };
  scatter.canvas.setPointerCapture(event.pointerId);
}

function move(event) {
  const [x, y] = pixelOf(event);
  if (drag) {
    drag.hasMoved ||= Math.hypot(x - drag.start[0], y - drag.start[1]) > LEAST_DRAG;
    if (drag.isLasso) scatter.lasso.push(drag.last);
    else scatter.pan(x - drag.last[0], y - drag.last[1]);
    drag.last = [x, y];
    scatter.redraw();
  } else if (points && !selected.length) {
    const dot = scatter.nearest([x, y], REACH, scatter.lit);
    // The last one stays, so that the pointer can reach its link.
    if (dot < 0 || dot === scatter.ringed) return;
    scatter.ringed = dot;
    scatter.redraw();
    read([dot]);
  }
}

function release(event) {
  if (!drag) return;
  const [{ hasMoved, isLasso, last }, outline] = [drag, scatter.lasso];
  [drag, scatter.lasso] = [null, []];
  if (event.type === "pointercancel") scatter.redraw();
  else if (!hasMoved) select([scatter.nearest(last, REACH, fitting())].filter((dot) => dot >= 0));
  else if (isLasso) select(scatter.inside([...outline, last]));
}

function type(event) {
  const { clientWidth: right, clientHeight: bottom } = scatter.canvas;
  if (!points || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in PANS) scatter.pan(...PANS[event.key]);
  else if (event.key === "+" || event.key === "=") BUTTONS.in();
  else if (event.key === "-") BUTTONS.out();
  else if (event.key === "Enter") select(scatter.inside([[0, 0], [right, 0], [right, bottom], [0, bottom]]));
  else if (event.key === "Escape") select([]);
  else return;
  event.preventDefault();
}

function turnWheel(event) {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  scatter.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), pixelOf(event));
}

const BUTTONS = {
  in: () => scatter.zoom(1.6),
  out: () => scatter.zoom(1 / 1.6),
  fit: () => scatter.fit(),
  lasso: (button) => (button.ariaPressed = String(button.ariaPressed !== "true")),
  clear: () => select([]),
  lit: () => select([...points.rows.keys()]),
  open: (button) => openDialog(button.value, { rows: rowsOf(selected) }),
  more(button) {
    read(selected.slice(listed, (listed += A_PAGE)), true);
    button.hidden = selected.length <= listed;
  },
  key(button) {
    pickedKey = pickedKey === Number(button.value) ? null : Number(button.value);
    for (const each of all("#document-map .legend button")) each.ariaPressed = String(Number(each.value) === pickedKey);
    select([]);
  },
};

on("click", "[data-map]", (button) => points && BUTTONS[button.dataset.map](button));

document.addEventListener("drawn", () => {
  const canvas = part("canvas");
  if (!canvas) return;
  if (!scatter) {
    scatter = new Scatter(canvas);
    const listeners = { pointerdown: press, pointermove: move, pointerup: release, pointercancel: release, keydown: type, wheel: turnWheel };
    for (const [name, listener] of Object.entries(listeners)) canvas.addEventListener(name, listener, { passive: false });
    // The names are drawn in the theme's colours.
    new MutationObserver(() => scatter.redraw()).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  }
  load();
});
