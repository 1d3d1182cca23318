// Axes and marks in SVG. Text is only ever set as text, never as markup.

const DATA = JSON.parse(document.getElementById("data").textContent);
const LEFT = 56, RIGHT = 14, TOP = 10, BOTTOM = 22;

const short = (value) => {
  const size = Math.abs(value);
  return size && (size < 1e-4 || size >= 1e6) ? (+value.toPrecision(3)).toExponential() : `${+value.toPrecision(7)}`;
};

// The lowest and highest of some series, with a margin. null is a missing value.
function extent(series, margin = 0.06) {
  let low = Infinity, high = -Infinity;
  for (const values of series) {
    for (const value of values) {
      if (value !== null) [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
  }
  if (low > high) return [0, 1];
  const pad = Math.max((high - low) * margin, Math.abs(high) * 1e-6) || 1;
  return [low - pad, high + pad];
}

function ticks([low, high], count) {
  const rough = (high - low) / count, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

const powersOfTen = (low, high, count) =>
  ticks([Math.log10(low), Math.log10(high)], count).filter(Number.isInteger).map((power) => 10 ** power);

const LINEAR = { warp: (value) => value, ticks };
const LOGARITHMIC = { warp: Math.log10, ticks: ([low, high], count) => powersOfTen(low, high, count) };
// Linear near zero and logarithmic beyond, so that one high peak does not flatten the rest.
const COMPRESSED = {
  warp: (value) => Math.asinh(2 * value),
  ticks: ([low, high], count) => [0, ...powersOfTen(1, high, count)].filter((value) => value >= low),
};

function addSvg(parent, tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return parent.appendChild(node);
}

// Draws into `svg`, replacing what it held. x and y map values to pixels.
class Chart {
  constructor(svg, { height, xRange, yRange, scale = LINEAR, xUnit = "" }) {
    const width = Math.max(svg.getBoundingClientRect().width, 200);
    const [low, high] = yRange.map(scale.warp);
    Object.assign(this, { svg, left: LEFT, right: width - RIGHT, top: TOP, bottom: height - BOTTOM });
    const perPixel = (xRange[1] - xRange[0]) / (this.right - LEFT);
    this.x = (value) => LEFT + (value - xRange[0]) / perPixel;
    this.xValue = (pixel) => xRange[0] + (pixel - LEFT) * perPixel;
    this.y = (value) => this.bottom - ((scale.warp(value) - low) / (high - low)) * (this.bottom - TOP);
    svg.replaceChildren();
    svg.setAttribute("height", height);
    for (const value of scale.ticks(yRange, height / 25)) {
      addSvg(svg, "path", { class: "grid", d: `M${LEFT},${this.y(value)}H${this.right}` });
      this.text(short(value), LEFT - 6, this.y(value) + 4, "end");
    }
    for (const value of ticks(xRange, width / 85)) {
      const x = this.x(value);
      addSvg(svg, "path", { class: "grid", d: `M${x},${TOP}V${this.bottom + 4}` });
      this.text(short(value) + xUnit, x, height - 5, x > width - 30 ? "end" : "middle");
    }
    // A nested svg clips what is drawn in it.
    const box = { x: LEFT - 4, y: 0, width: this.right - LEFT + 8, height: this.bottom + 2 };
    this.plot = addSvg(svg, "svg", { ...box, viewBox: Object.values(box).join(" ") });
  }

  text(words, x, y, anchor, style = "") {
    addSvg(this.svg, "text", { x, y, "text-anchor": anchor, class: style }).textContent = words;
  }

  path(style, d) {
    return addSvg(this.plot, "path", { class: style, d });
  }

  point(x, y) {
    return `${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`;
  }

  line(style, xs, ys) {
    const step = (y, i) => (y === null ? "" : `${ys[i - 1] == null ? "M" : "L"}${this.point(xs[i], y)}h0`);
    this.path(`line ${style}`, ys.map(step).join(""));
  }

  band(style, xs, lows, highs) {
    const edge = (ys) => ys.flatMap((y, i) => (y === null ? [] : this.point(xs[i], y)));
    const points = [...edge(lows), ...edge(highs).reverse()];
    if (points.length) this.path(`area ${style}`, `M${points.join("L")}Z`);
  }

  // The outline of a full-height strip between two values, at least a pixel wide.
  strip(from, to) {
    const [left, right] = [Math.max(this.x(from), 0), Math.min(this.x(to), this.right + RIGHT)];
    return `M${left},${this.top}V${this.bottom}H${Math.max(right, left + 1)}V${this.top}Z`;
  }

  level(style, value, label, indent = 6) {
    this.path(`line thin dashed ${style}`, `M${this.left},${this.y(value)}H${this.right}`);
    this.text(label, this.left + indent, this.y(value) - 4, "start", `label ${style}`);
  }
}

// Calls `draw` once `node` is visible, and again whenever its width changes.
function whenSized(node, draw) {
  let width = node.clientWidth;
  if (width) draw();
  new ResizeObserver(() => {
    if (node.clientWidth && node.clientWidth !== width) requestAnimationFrame(draw);
    width = node.clientWidth;
  }).observe(node);
}
