// Panes that share an x axis, a zoom, a cursor and a readout, for mouse, touch and keyboard alike.

// The index of the first of `sorted` that is at least `value`.
function firstFrom(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const SNAP = 5; // pixels within which the pointer finds a peak

// `spans` are shaded stretches of x: [{label, tone, ranges}]. `at` names the point of an index.
class Chart {
  constructor(parent, { title, x, whole, panes, spans = [], tools = false, shortest = 0.05, ...axis }) {
    Object.assign(this, { x, whole, view: whole, spans, shortest, index: null, plots: [] });
    Object.assign(this, { tick: (time) => `${short(time)} s`, at: (i) => `${short(x[i])} s` }, axis);
    this.node = parent.appendChild(fill("chart"));
    this.node.ariaLabel = `${title}. Arrow keys move the cursor; plus and minus zoom.`;
    this.node.querySelector(".tools").hidden = !tools;
    this.node.onkeydown = (event) => {
      const plain = event.target === this.node && !(event.ctrlKey || event.metaKey || event.altKey);
      if (plain && this.press(event.key)) event.preventDefault();
    };
    for (const button of this.node.querySelectorAll("[data-key]")) {
      button.onclick = () => this.press(button.dataset.key);
    }
    this.setPanes(panes);
    new ResizeObserver(() => requestAnimationFrame(() => this.resize())).observe(this.node);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.show(...this.view));
  }

  setPanes(panes) {
    for (const plot of this.plots) plot.destroy();
    for (const old of this.node.querySelectorAll(".pane, .keys, .key")) old.remove();
    this.series = panes.flatMap((pane) => pane.series);
    const key = ({ label, tone, style = "", low, ranges }) => {
      const node = element("span", `key ${tone} ${low || ranges ? "area" : style}`);
      node.append(Object.assign(element("span", "", label), { title: label }));
      return node;
    };
    const readout = this.node.querySelector(".readout");
    this.values = this.series.map((each) => readout.appendChild(key(each)).appendChild(element("b", "value")));
    this.plots = panes.map((pane) => this.addPane(pane));
    const lines = panes.flatMap(({ levels = [], marks = [] }) => [...levels, ...marks]);
    const fixed = [...lines.map((line) => ({ ...line, style: "dashed" })), ...this.spans.filter(({ ranges }) => ranges.length)];
    this.node.appendChild(element("div", "keys row faint")).append(...fixed.map(key));
    this.show(...this.view);
    this.point(this.index);
  }

  addPane(pane) {
    const node = this.node.appendChild(element("div", "pane"));
    node.style.height = `${pane.height}px`;
    const plot = drawPane(node, pane, this), { over } = plot;
    const valueAt = (event, offset = 0) => plot.posToVal(event.clientX - over.getBoundingClientRect().left + offset, "x");
    over.append(element("div", "cursor"));
    over.onpointerdown = over.onpointermove = (event) => {
      const [from, to] = [-SNAP, SNAP].map((offset) => firstFrom(this.x, valueAt(event, offset)));
      this.point(this.peak(pane.series[0].values, from, to, this.nearest(valueAt(event))));
    };
    over.ondblclick = () => this.show(...this.whole);
    // The wheel alone scrolls the page. A pinch on a touchpad arrives with Ctrl held.
    over.onwheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(Math.exp(Math.max(-0.4, Math.min(event.deltaY / 100, 0.4))), valueAt(event));
    };
    return plot;
  }

  resize() {
    const width = this.node.clientWidth;
    for (const plot of this.plots) if (width && width !== plot.width) plot.setSize({ width, height: plot.height });
  }

  show(from, to) {
    const [first, last] = this.whole, span = Math.min(Math.max(to - from, this.shortest), last - first);
    const min = Math.max(first, Math.min(from, last - span)), max = min + span;
    this.view = [min, max];
    for (const plot of this.plots) plot.setScale("x", { min, max });
    this.node.querySelector(".view").textContent = `${min.toFixed(2)} to ${seconds(max)}`;
  }

  zoom(factor, centre) {
    this.show(...this.view.map((edge) => centre + (edge - centre) * factor));
  }

  // The first and last index in view. Between two points, the first is the greater.
  inView() {
    const after = firstFrom(this.x, this.view[1]);
    return [firstFrom(this.x, this.view[0]), this.x[after] === this.view[1] ? after : after - 1];
  }

  nearest(value) {
    const next = Math.min(firstFrom(this.x, value), this.x.length - 1);
    return next && value - this.x[next - 1] < this.x[next] - value ? next - 1 : next;
  }

  // The index of the highest value from `from` up to `to`; `best` if none there is higher.
  peak(values, from, to, best) {
    for (let i = from; i < to; i++) if ((values[i] ?? -Infinity) > (values[best] ?? -Infinity)) best = i;
    return best;
  }

  // Move a hundredth of the view, onto the peak of that stretch. Zoomed in, that is one point.
  step(direction) {
    const [first, last] = this.inView(), stride = Math.max(Math.ceil((last - first) / 100), 1);
    const inside = this.index !== null && first <= this.index && this.index <= last;
    const target = inside ? (Math.floor(this.index / stride) + direction) * stride : first;
    const from = Math.min(Math.max(target, 0), this.x.length - 1);
    this.point(this.peak(this.series[0].values, from, from + stride, from));
    const value = this.x[this.index], beyond = Math.min(value - this.view[0], 0) + Math.max(value - this.view[1], 0);
    if (beyond) this.show(...this.view.map((edge) => edge + beyond * (1 + 1e-9)));
  }

  // Do what a key asks, and say whether it asks anything.
  press(key) {
    const [from, to] = this.view, cursor = this.x[this.index];
    const centre = from <= cursor && cursor <= to ? cursor : (from + to) / 2;
    const pan = (share) => this.show(from + share * (to - from), to + share * (to - from));
    const action = {
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      Home: () => this.point(this.nearest(from)),
      End: () => this.point(this.nearest(to)),
      PageUp: () => pan(-0.5),
      PageDown: () => pan(0.5),
      "+": () => this.zoom(0.4, centre),
      "=": () => this.zoom(0.4, centre),
      "-": () => this.zoom(2.5, centre),
      Escape: () => this.show(...this.whole),
    }[key];
    action?.();
    return Boolean(action);
  }

  point(index) {
    this.index = index = this.x.length ? index : null;
    this.node.querySelector(".at").textContent = index === null ? "Point, tap or use ← →" : this.at(index);
    this.series.forEach(({ values, missing = "–" }, i) => {
      this.values[i].textContent = index === null ? "" : values[index] === null ? missing : short(values[index], 5);
    });
    for (const plot of this.plots) this.placeCursor(plot);
  }

  placeCursor(plot) {
    const cursor = plot.over.querySelector(".cursor"), [from, to] = this.view;
    const share = (this.x[this.index] - from) / (to - from);
    cursor.hidden = !(share >= -1e-6 && share <= 1 + 1e-6);
    cursor.style.left = `${100 * share}%`;
  }
}
