// Draws up to 100,000 dots on a canvas, and finds those under the pointer or inside a lasso.

const MARGIN = 24;
const MOST_ZOOM = 200;
// Of more than this many in view, the pixels are written directly, which is far faster than paths.
const MOST_SMOOTH_DOTS = 8000;
const LONGEST_NAME = 34;
const LINE = 15;

/** As a canvas's bytes are read, four at a time. */
function packed(colour, alpha) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(red, green, blue, 255 * alpha).buffer)[0];
}

/** A name on one line, or on two of about equal length. */
function linesOf(name) {
  const letters = [...name];
  const text = letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME - 1).join("")}…` : name;
  const offCentre = (at) => Math.abs(at - text.length / 2);
  const [cut] = [...text.matchAll(/ /g)].map(({ index }) => index).sort((a, b) => offCentre(a) - offCentre(b));
  return text.length > 16 && cut ? [text.slice(0, cut), text.slice(cut + 1)] : [text];
}

function isInside(x, y, outline) {
  let inside = false;
  let [fromX, fromY] = outline.at(-1);
  for (const [toX, toY] of outline) {
    if (fromY > y !== toY > y && x < fromX + ((y - fromY) * (toX - fromX)) / (toY - fromY)) inside = !inside;
    [fromX, fromY] = [toX, toY];
  }
  return inside;
}

export class Scatter {
  /** The place at the canvas's centre, and how many times the whole map's size it is drawn. */
  view = { x: 0.5, y: 0.5, zoom: 1 };
  /** 1 for each dot that is in colour; null if all are. */
  lit = null;
  ringed = -1;
  lasso = [];
  #frame = null;
  #image = null;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  show({ x, y, grid, key, colours, names }) {
    [this.x, this.y] = [x, y].map((axis) => Float32Array.from(axis, (value) => value / grid));
    [this.key, this.colours] = [Uint16Array.from(key), colours];
    this.names = names.map((each) => ({ ...each, lines: linesOf(each.name) }));
    this.redraw();
  }

  /** A place times the scale, plus the offset, is CSS pixels from the canvas's corner. */
  get transform() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const scaleY = (height - 2 * MARGIN) * this.view.zoom;
    const scaleX = Math.min((width - 2 * MARGIN) * this.view.zoom, 1.6 * scaleY);
    return { scaleX, scaleY, left: width / 2 - this.view.x * scaleX, top: height / 2 - this.view.y * scaleY };
  }

  pan(right, down) {
    const { scaleX, scaleY } = this.transform;
    const within = (value) => Math.min(Math.max(value, 0), 1);
    Object.assign(this.view, { x: within(this.view.x - right / scaleX), y: within(this.view.y - down / scaleY) });
    this.redraw();
  }

  /** What is at this pixel stays there. */
  zoom(factor, [x, y] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]) {
    const before = this.view.zoom;
    this.view.zoom = Math.min(Math.max(before * factor, 1), MOST_ZOOM);
    const growth = this.view.zoom / before - 1;
    this.pan((this.canvas.clientWidth / 2 - x) * growth, (this.canvas.clientHeight / 2 - y) * growth);
  }

  fit() {
    this.view = { x: 0.5, y: 0.5, zoom: 1 };
    this.redraw();
  }

  /** The dot nearest to a pixel and within reach of it, or -1. */
  nearest([x, y], reach, among) {
    const { scaleX, scaleY, left, top } = this.transform;
    let [found, least] = [-1, reach * reach];
    for (let dot = 0; dot < this.x.length; dot++) {
      const gap = (this.x[dot] * scaleX + left - x) ** 2 + (this.y[dot] * scaleY + top - y) ** 2;
      if (gap < least && (!among || among[dot])) [found, least] = [dot, gap];
    }
    return found;
  }

  /** The dots inside an outline of pixels. */
  inside(outline) {
    const { scaleX, scaleY, left, top } = this.transform;
    const [xs, ys] = [0, 1].map((axis) => outline.map((corner) => corner[axis]));
    const [x0, x1, y0, y1] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    return [...this.x.keys()].filter((dot) => {
      const [x, y] = [this.x[dot] * scaleX + left, this.y[dot] * scaleY + top];
      return x >= x0 && x <= x1 && y >= y0 && y <= y1 && isInside(x, y, outline);
    });
  }

  redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      if (this.x && this.canvas.clientWidth) this.draw();
    });
  }

  draw() {
    const { canvas } = this;
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * ratio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    const { scaleX, scaleY, left, top } = this.transform;
    // Those that are not lit come first, so that the others lie on top.
    const [dim, bright] = [[], []];
    for (let dot = 0; dot < this.x.length; dot++) {
      const x = (this.x[dot] * scaleX + left) * ratio;
      const y = (this.y[dot] * scaleY + top) * ratio;
      if (x >= 0 && x < width && y >= 0 && y < height) (!this.lit || this.lit[dot] ? bright : dim).push(x, y, this.key[dot]);
    }
    const radiusFor = (dots) => ratio * Math.min(Math.max(90 / (dots / 3 + 1) ** 0.42, 0.7), 5);
    const radius = radiusFor(dim.length + bright.length);
    const layers = [
      { dots: dim, radius, alpha: 0.25, colours: this.colours.map(() => "#9aa5b1") },
      { dots: bright, radius: Math.min(radiusFor(bright.length), 1.7 * radius), alpha: 0.8, colours: this.colours },
    ];
    context.resetTransform();
    if (dim.length + bright.length > 3 * MOST_SMOOTH_DOTS) this.#stampDots(context, layers);
    else this.#fillDots(context, layers);
    context.scale(ratio, ratio);
    this.#drawNames(context);
    this.#drawPointing(context);
  }

  #stampDots(context, layers) {
    const { width, height } = this.canvas;
    if (this.#image?.width !== width || this.#image.height !== height) this.#image = new ImageData(width, height);
    const pixels = new Uint32Array(this.#image.data.buffer).fill(0);
    for (const { dots, radius, alpha, colours } of layers) {
      const inks = colours.map((colour) => packed(colour, alpha));
      const [reach, offsets] = [Math.floor(radius), []];
      for (let down = -reach; down <= reach; down++) {
        for (let right = -reach; right <= reach; right++) {
          if (Math.hypot(right, down) <= radius) offsets.push(down * width + right);
        }
      }
      for (let at = 0; at < dots.length; at += 3) {
        const x = dots[at] | 0;
        const y = dots[at + 1] | 0;
        if (x < reach || y < reach || x >= width - reach || y >= height - reach) continue;
        for (const offset of offsets) pixels[y * width + x + offset] = inks[dots[at + 2]];
      }
    }
    context.putImageData(this.#image, 0, 0);
  }

  #fillDots(context, layers) {
    context.clearRect(0, 0, this.canvas.width, this.canvas.height);
    for (const { dots, radius, alpha, colours } of layers) {
      context.globalAlpha = alpha;
      for (let at = 0; at < dots.length; at += 3) {
        context.fillStyle = colours[dots[at + 2]];
        context.beginPath();
        context.arc(dots[at], dots[at + 1], radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
    context.globalAlpha = 1;
  }

  /** The largest regions' names, as many as do not overlap. Zooming in makes room for more. */
  #drawNames(context) {
    const { scaleX, scaleY, left, top } = this.transform;
    const { color, backgroundColor, fontFamily } = getComputedStyle(this.canvas);
    Object.assign(context, { font: `600 12.5px ${fontFamily}`, textAlign: "center", textBaseline: "middle" });
    Object.assign(context, { fillStyle: color, strokeStyle: backgroundColor, lineWidth: 3.5, lineJoin: "round" });
    const placed = [];
    for (const name of this.names) {
      name.wide ??= Math.max(...name.lines.map((line) => context.measureText(line).width)) / 2 + 4;
      const box = { x: name.x * scaleX + left, y: name.y * scaleY + top, wide: name.wide, high: (name.lines.length * LINE) / 2 + 2 };
      if (box.x < 0 || box.y < 0 || box.x > this.canvas.clientWidth || box.y > this.canvas.clientHeight) continue;
      box.x = Math.min(Math.max(box.x, box.wide), this.canvas.clientWidth - box.wide);
      const overlaps = (other) => Math.abs(other.x - box.x) < other.wide + box.wide && Math.abs(other.y - box.y) < other.high + box.high;
      if (placed.some(overlaps)) continue;
      placed.push(box);
      name.lines.forEach((line, number) => {
        const y = box.y + (number - (name.lines.length - 1) / 2) * LINE;
        context.strokeText(line, box.x, y);
        context.fillText(line, box.x, y);
      });
    }
  }

  #drawPointing(context) {
    const { scaleX, scaleY, left, top } = this.transform;
    Object.assign(context, { strokeStyle: context.fillStyle, lineWidth: 1.5 });
    context.beginPath();
    if (this.ringed >= 0) context.arc(this.x[this.ringed] * scaleX + left, this.y[this.ringed] * scaleY + top, 7, 0, 2 * Math.PI);
    context.stroke();
    context.beginPath();
    for (const [x, y] of this.lasso) context.lineTo(x, y);
    context.closePath();
    context.stroke();
  }
}
