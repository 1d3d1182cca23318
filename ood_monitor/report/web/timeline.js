// One recording's score and evidence over time, with its stops.

const SHORTEST_VIEW = 0.05; // seconds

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

class Timeline {
  constructor(node, { timeline, stops, duration }, onStop) {
    Object.assign(this, { node, series: timeline, stops, onStop, pressed: null });
    this.stopTimes = stops.map(([time]) => time);
    this.whole = this.view = [0, Math.max(duration, timeline.time.at(-1) ?? 0, SHORTEST_VIEW)];
    this.svgs = [...node.querySelectorAll("svg")];
    this.choice = node.querySelector("select");
    this.choice.append(...Object.keys(timeline.scores).map((name) => new Option(name)));
    this.choice.onchange = () => this.draw();
    const moves = { in: [0.4, 0], out: [2.5, 0], earlier: [1, -0.5], later: [1, 0.5], all: [1e12, 0] };
    for (const button of node.querySelectorAll("[data-move]")) {
      const [factor, shift] = moves[button.dataset.move];
      button.onclick = () => {
        const span = this.view[1] - this.view[0], middle = this.view[0] + span * (0.5 + shift);
        this.show(middle - (span * factor) / 2, middle + (span * factor) / 2);
      };
    }
    for (const svg of this.svgs) {
      svg.ondblclick = () => this.show(...this.whole);
      svg.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
      svg.onpointerdown = (event) => this.press(event);
      svg.onpointermove = (event) => this.hover(event);
      svg.onpointerup = (event) => this.release(event);
      svg.onpointerleave = svg.onpointercancel = () => this.draw();
    }
    whenSized(this.node, () => this.draw());
  }

  show(from, to) {
    const span = Math.min(Math.max(to - from, SHORTEST_VIEW), this.whole[1]);
    const start = Math.max(0, Math.min(from, this.whole[1] - span));
    this.view = [start, start + span];
    this.draw();
  }

  draw() {
    // The points in view, and one more on each side so that lines reach the edges.
    const [from, to] = this.view.map((time) => firstFrom(this.series.time, time));
    const all = [this.series.time, this.series.evidence, ...this.series.scores[this.choice.value]];
    const [time, evidence, low, high] = all.map((values) => values.slice(Math.max(from - 1, 0), to + 1));
    const [upper, lower] = this.svgs;
    const shared = { xRange: this.view, xUnit: " s" };
    const peak = Math.max(extent([evidence])[1], 1.2), [least, most] = extent([low, high], 0);
    const wide = most > 30 && least < 10;
    this.charts = [
      new Chart(upper, { ...shared, height: 160, yRange: [0, peak], scale: peak > 3 ? COMPRESSED : LINEAR }),
      new Chart(lower, {
        ...shared,
        height: 140,
        yRange: wide ? [least, most * 1.2] : extent([low, high]),
        scale: wide ? COMPRESSED : LINEAR,
      }),
    ];
    this.drawStops();
    this.envelope(this.charts[0], "measured", time, evidence, evidence);
    this.envelope(this.charts[1], "score", time, low, high);
    this.charts[0].level("warn", DATA.warning, "warning", 110);
    this.charts[0].level("stop", 1, "stop threshold");
    this.cursors = this.charts.map((chart) => chart.path("area expected", ""));
    this.pressed = null;
    this.say(`${this.view[0].toFixed(2)} to ${this.view[1].toFixed(2)} s`);
  }

  // Each column of pixels is drawn from its lowest to its highest value: no peak is lost.
  envelope(chart, style, time, lows, highs) {
    const columns = [];
    time.forEach((now, i) => {
      if (highs[i] === null) return;
      const x = chart.x(now), last = columns.at(-1);
      if (last && x - last.x < 0.5) {
        Object.assign(last, { now, low: Math.min(last.low, lows[i]), high: Math.max(last.high, highs[i]) });
      } else {
        columns.push({ x, now, low: lows[i], high: highs[i], joined: last && now - last.now <= this.series.gap });
      }
    });
    const stroke = ({ x, low, high, joined }) => `${joined ? "L" : "M"}${x.toFixed(1)},${chart.y(high)}V${chart.y(low)}`;
    chart.path(`line thin ${style}`, columns.map(stroke).join(""));
  }

  drawStops() {
    const x = this.charts[0].x, shown = [];
    for (const [time, onset] of this.stops.slice(firstFrom(this.stopTimes, this.view[0]))) {
      const apart = !shown.length || x(time) - x(shown.at(-1).time) >= 1;
      if (apart && onset <= this.view[1]) shown.push({ time, onset });
    }
    const each = (outline) => shown.map(outline).join("");
    for (const chart of this.charts) {
      chart.path("area stop", each(({ time, onset }) => chart.strip(onset, time)));
      chart.path("mark stop", each(({ time }) => `M${x(time) - 4},0h8l-4,9Z`));
    }
  }

  timeAt(event) {
    const time = this.charts[0].xValue(event.clientX - this.node.getBoundingClientRect().left);
    return Math.min(Math.max(time, this.view[0]), this.view[1]);
  }

  // The index of the entry of `times` nearest to `time`, if it is within a few pixels.
  near(times, time) {
    const next = firstFrom(times, time), x = this.charts[0].x;
    const index = next === times.length || time - times[next - 1] < times[next] - time ? next - 1 : next;
    return Math.abs(x(times[index]) - x(time)) < 8 ? index : null;
  }

  wheel(event) {
    const [from, to] = this.view, time = this.timeAt(event), factor = event.deltaY < 0 ? 0.7 : 1 / 0.7;
    if (!event.deltaY || (factor > 1 && to - from >= this.whole[1])) return; // the page scrolls
    event.preventDefault();
    this.show(time - (time - from) * factor, time + (to - time) * factor);
  }

  press(event) {
    if (event.button) return;
    this.pressed = this.timeAt(event);
    event.currentTarget.setPointerCapture(event.pointerId);
  }

  hover(event) {
    const time = this.timeAt(event), ends = [this.pressed ?? time, time].sort((a, b) => a - b);
    this.cursors.forEach((cursor, i) => cursor.setAttribute("d", this.charts[i].strip(...ends)));
    const { time: times, evidence, scores } = this.series, name = this.choice.value, i = this.near(times, time);
    this.say(i === null ? `${time.toFixed(2)} s` : `${times[i]} s: evidence ${evidence[i]}, ${name} ${scores[name][1][i]}`);
  }

  release(event) {
    if (this.pressed === null) return;
    const [from, to] = [this.pressed, this.timeAt(event)].sort((a, b) => a - b), x = this.charts[0].x;
    this.pressed = null;
    const stop = this.near(this.stopTimes, from);
    if (x(to) - x(from) > 4) this.show(from, to);
    else if (stop !== null) this.onStop(stop);
  }

  say(words) {
    this.node.querySelector(".readout").textContent = words;
  }
}
