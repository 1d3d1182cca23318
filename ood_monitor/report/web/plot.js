// Line plots in SVG. Panes share their x axis, its zoom and a cursor. Text is only ever set as text.
const $ = (selector) => document.querySelector(selector);
const figure = (value) => String(+value.toPrecision(3));

function el(tag, attributes = {}, ...children) {
  const svg = ["svg", "path", "rect", "line", "text"].includes(tag);
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child !== false && child !== undefined));
  return node;
}

function ticks(low, high, count, least = 0) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = Math.max(least, power * [5, 2, 1].find((factor) => factor === 1 || factor * power <= (high - low) / count));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => +((first + at) * step).toPrecision(10));
}

// An axis turns logarithmic above 1 where one peak would flatten the rest.
function yAxis(values, height, mayBeLog) {
  let low = values.reduce((a, b) => Math.min(a, b), Infinity), high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  if (!values.length) [low, high] = [0, 1];
  const margin = 0.06 * (high - low) || 0.1 * Math.abs(high) || 1, log = mayBeLog && low < 2 && high > 10;
  const warp = log ? (value) => (value > 1 ? 1 + Math.log10(value) : value) : (value) => value;
  [low, high] = log ? [Math.min(low, 0), high * 1.3] : [low - margin, high + margin];
  return {
    ticks: log ? [0, ...ticks(0, Math.log10(high), 2, 1).map((power) => 10 ** power)] : ticks(low, high, 2.2),
    at: (value) => 4 + ((height - 24) * (warp(high) - warp(value))) / (warp(high) - warp(low)),
  };
}

// The index of the first x that is not below `value`.
function search(x, value) {
  let low = 0, high = x.length;
  while (low < high) x[(low + high) >> 1] < value ? (low = ((low + high) >> 1) + 1) : (high = (low + high) >> 1);
  return low;
}

// panes: [{title, series: [{label, x, y, tone, dashed}], level, band, log}]. Zooming keeps `focus` in view.
function plot(panes, { range, view = range, spans = [], focus, tools, runs, height = 130 }) {
  const LEFT = 52, at = el("b", { class: "at" }), extent = el("span", { class: "view" });
  let width, cursor, dragged;
  const toPixel = (x) => LEFT + ((x - view[0]) / (view[1] - view[0])) * (width - LEFT - 14);
  const toValue = ({ clientX }) => view[0] + ((clientX - chart.getBoundingClientRect().x - LEFT) / (width - LEFT - 14)) * (view[1] - view[0]);
  const visible = ({ x }) => [Math.max(search(x, view[0]) - 1, 0), search(x, view[1]) + 1];
  const gap = (x) => (x.gap ??= 4 * x.slice(1).map((value, i) => value - x[i]).sort((a, b) => a - b)[x.length >> 1] || Infinity);

  function look(start, length) {
    length = Math.min(Math.max(length, 0.02), range[1] - range[0]);
    start = Math.min(Math.max(start, range[0]), range[1] - length);
    view = [start, start + length];
    draw();
  }
  function zoom(factor) {
    const length = (view[1] - view[0]) * factor, seen = focus >= view[0] && focus <= view[1];
    look((seen ? focus : (view[0] + view[1]) / 2) - length / 2, length);
  }
  const pan = (share) => look(view[0] + share * (view[1] - view[0]), view[1] - view[0]);
  const step = (share) => point((cursor ?? focus ?? view[0]) + share * (view[1] - view[0]));
  const keys = {
    "+": () => zoom(0.5), "-": () => zoom(2), PageUp: () => pan(-0.5), PageDown: () => pan(0.5), Escape: () => look(range[0], Infinity),
    ArrowLeft: () => step(-0.01), ArrowRight: () => step(0.01), Home: () => point(view[0]), End: () => point(view[1]),
  };

  // Show each line's value at `x`: its largest within a few pixels, so that a spike reads as its peak.
  function point(x) {
    cursor = Math.min(Math.max(runs ? Math.round(x) : x, view[0]), view[1]);
    at.textContent = runs ? runs[cursor - 1] : `${cursor.toFixed(2)} s`;
    const near = runs ? 0 : (3 * (view[1] - view[0])) / width;
    for (const pane of panes) {
      for (const { x, y, value } of pane.series) {
        const first = Math.min(search(x, cursor - near), x.length - 1), found = y.slice(first, Math.max(search(x, cursor + near), first + 1));
        const peak = Math.abs(x[first] - cursor) > gap(x) + near ? null : found.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a), found[0]);
        value.textContent = peak === null || peak === undefined ? "not scored" : +peak.toPrecision(4);
      }
      pane.cursor?.setAttribute("transform", `translate(${toPixel(cursor)})`);
    }
  }

  function drawPane(pane) {
    const { series, band, level } = pane, bottom = height - 20;
    const inView = (line) => line.y.slice(...visible(line)).filter((value) => value !== null);
    const y = yAxis([...series.flatMap(inView), ...(band ? inView(band).flatMap((v) => [v, -v]) : []), ...(level ? [0, level] : [])], height, pane.log);
    const path = (line, sign = 1) => line.x.slice(...visible(line)).map((x, i) => {
      const row = (line.first ??= visible(line)[0]) + i, fresh = !i || line.y[row - 1] === null || x - line.x[row - 1] > gap(line.x);
      return line.y[row] === null ? "" : `${fresh ? "M" : "L"}${toPixel(x).toFixed(1)},${y.at(sign * line.y[row]).toFixed(1)}${fresh ? "h0" : ""}`;
    });
    const rule = (value, name) => el("line", { class: name, x1: LEFT, x2: width - 14, y1: y.at(value), y2: y.at(value) });
    const area = band && [...path({ ...band }), ...path({ ...band }, -1).reverse()].join("").replaceAll("M", "L").replace("L", "M");
    pane.cursor = el("line", { class: "cursor", y2: bottom, transform: `translate(${cursor === undefined ? -9 : toPixel(cursor)})` });
    pane.svg.replaceChildren(
      ...y.ticks.flatMap((value) => [rule(value, "grid"), el("text", { class: "y", x: LEFT - 5, y: y.at(value) + 4 }, Math.abs(value) >= 1e5 ? value.toExponential() : value)]),
      ...ticks(...view, Math.max(width / 190, 2), runs ? 1 : 0).map((x) => el("text", { class: "x", x: toPixel(x), y: height - 4 }, runs ? x : `${x} s`)),
      el("svg", { x: LEFT, width: width - LEFT - 12, height: bottom, viewBox: `${LEFT} 0 ${width - LEFT - 12} ${bottom}` },
        ...spans.filter(([start, end]) => end >= view[0] && start <= view[1]).map(([start, end, tone]) =>
          el("rect", { class: `span ${tone}`, x: toPixel(start) - 1, width: Math.max(toPixel(end) - toPixel(start) + 1, 3), height: bottom })),
        !!band && el("path", { class: "span grey", d: area }), !!level && rule(level, "line dashed stop"),
        ...series.map((line) => el("path", { class: `line ${line.tone} ${line.dashed ? "dashed" : ""}`, d: path({ ...line }).join("") })),
        pane.cursor));
  }

  function draw() {
    if ((width = chart.clientWidth) < 2 * LEFT) return;
    extent.textContent = `${view[0].toFixed(2)} to ${view[1].toFixed(2)} s`;
    panes.forEach(drawPane);
  }

  const button = (key, text, name) => el("button", { onclick: keys[key], "aria-label": name }, text);
  const chart = el("div", { class: "chart", tabindex: 0, onkeydown: (event) => event.target === chart && keys[event.key] && (keys[event.key](), event.preventDefault()) },
    el("div", { class: "row faint" }, !!tools && extent, at, !!tools && el("span", { class: "end" },
      button("PageUp", "←", "Earlier"), button("+", "+", "Zoom in"), button("-", "−", "Zoom out"), button("PageDown", "→", "Later"), button("Escape", "All", "Show all"))),
    ...panes.flatMap((pane) => [
      el("div", { class: "row faint legend" }, el("span", {}, pane.title), ...pane.series.map((line) =>
        el("span", { class: `key ${line.tone} ${line.dashed ? "dashed" : ""}` }, line.label, " ", (line.value = el("b"))))),
      (pane.svg = el("svg", {
        height, ondblclick: keys.Escape, onpointermove: (event) => point(toValue(event)),
        onpointerdown: (event) => ((dragged = event), point(toValue(event))),
        onpointerup(event) {
          const ends = [dragged ?? event, event].map(toValue);
          if (event.pointerType === "mouse" && Math.abs(event.clientX - dragged?.clientX) > 8) look(Math.min(...ends), Math.abs(ends[1] - ends[0]));
          dragged = undefined;
        },
      }))]));
  new ResizeObserver(() => chart.clientWidth !== width && draw()).observe(chart);
  function show({ onset, time, end }) {
    focus = time;
    look(onset - 2, end - onset + 4);
    chart.scrollIntoView({ block: "nearest" });
  }
  return Object.assign(chart, { draw, show });
}
