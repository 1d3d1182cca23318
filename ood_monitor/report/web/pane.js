// One plot of a chart, drawn by uPlot. Its colours are the style sheet's.
//
// A pane is {height, series, scale, holds, levels, marks}, of which only the first two are needed:
//   series  [{label, tone, values, style, low, missing}]: `missing` is the readout of a null.
//           `style` is "dashed", "dots" or "joined" (dots and a line). `low` makes it a band.
//   scale   "log", or "compressed": linear near zero and logarithmic beyond
//   holds   values that the axis always includes
//   levels, marks   [{label, tone, value}]: horizontal and vertical lines

const colour = (tone) => getComputedStyle(document.documentElement).getPropertyValue(`--${tone}`).trim();
const FONT = "12px system-ui, sans-serif";

function uplotSeries({ tone, style, low, spanGaps = false }) {
  const stroke = () => colour(tone), dots = style === "dots" || style === "joined";
  const line = { stroke, spanGaps, width: low ? 1 : 1.5, points: { show: dots, size: 6, fill: stroke } };
  if (style === "dashed") line.dash = [6, 4].map((length) => length * devicePixelRatio);
  if (style === "dots") line.paths = () => null;
  return low ? [line, { ...line }] : [line];
}

function verticalRange({ series, scale, holds = [] }, [first, last]) {
  let [low, high] = [Math.min(...holds), Math.max(...holds)];
  for (const values of series.flatMap((each) => [each.values, each.low ?? []])) {
    for (const value of values.slice(Math.max(first - 1, 0), last + 2)) {
      if (value !== null) [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
  }
  if (low > high) return [0, 1];
  if (scale === "log") return [low / 2, high * 2];
  const pad = Math.max((high - low) * 0.08, Math.abs(high) * 1e-6) || 1;
  return [low === 0 || scale ? low : low - pad, high + (scale ? Math.abs(high) / 2 : 0) + pad];
}

// Ticks at powers of ten, as many as fit.
function powersOfTen({ scale, height }, low, high) {
  const first = scale === "log" ? Math.ceil(Math.log10(low)) : 0, count = Math.log10(high) - first + 1;
  const stride = Math.ceil((count * 24) / (height - 30));
  const powers = Array.from({ length: Math.ceil(count / stride) }, (_, i) => 10 ** (first + i * stride));
  return [0, ...powers].filter((value) => low <= value && value <= high);
}

function drawBackground(plot, { levels = [], marks = [] }, spans) {
  const { ctx, bbox: { left, top, width, height } } = plot;
  const x = (value) => Math.min(Math.max(plot.valToPos(value, "x", true), left), left + width);
  ctx.save();
  for (const { tone, ranges } of spans) {
    const path = new Path2D();
    for (const [from, to] of ranges) {
      if (to < plot.scales.x.min || from > plot.scales.x.max) continue;
      path.rect(x(from), top, Math.max(x(to) - x(from), 2 * devicePixelRatio), height);
    }
    ctx.fillStyle = `${colour(tone)}33`;
    ctx.fill(path);
  }
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([4 * devicePixelRatio]);
  const rule = (tone, outline) => {
    ctx.strokeStyle = colour(tone);
    ctx.stroke(new Path2D(outline));
  };
  for (const { tone, value } of levels) rule(tone, `M${left},${plot.valToPos(value, "y", true)}h${width}`);
  for (const { tone, value } of marks) rule(tone, `M${x(value)},${top}v${height}`);
  ctx.restore();
}

function drawPane(node, pane, chart) {
  const columns = pane.series.flatMap(({ values, low }) => (low ? [values, low] : [values]));
  const band = ({ tone, values }) => {
    const upper = 1 + columns.indexOf(values);
    return { series: [upper, upper + 1], fill: () => `${colour(tone)}40` };
  };
  const axis = (format, more) => ({
    font: FONT,
    stroke: () => colour("faint"),
    grid: { stroke: () => colour("grid"), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => ticks.map(format),
    ...more,
  });
  const uneven = { splits: (_, __, low, high) => powersOfTen(pane, low, high), filter: (_, ticks) => ticks };
  const zoom = ({ select: { left, width }, posToVal }) =>
    width > 4 && chart.show(posToVal(left, "x"), posToVal(left + width, "x"));
  const options = {
    width: node.clientWidth,
    height: pane.height,
    padding: [8, 20, 0, 0],
    legend: { show: false },
    cursor: { x: false, y: false, points: { show: false }, drag: { dist: 4 } },
    series: [{}, ...pane.series.flatMap(uplotSeries)],
    bands: pane.series.filter(({ low }) => low).map(band),
    scales: {
      x: { time: false, range: () => chart.view },
      y: {
        distr: { log: 3, compressed: 4 }[pane.scale] ?? 1,
        asinh: 0.5,
        range: () => verticalRange(pane, chart.inView()),
      },
    },
    axes: [
      axis(chart.tick, { size: 26, space: 70, ...chart.ticks }),
      axis((value) => short(value), { size: 58, space: 22, ...(pane.scale && uneven) }),
    ],
    hooks: {
      drawAxes: [(plot) => drawBackground(plot, pane, chart.spans)],
      draw: [(plot) => chart.placeCursor(plot)],
      setSelect: [zoom],
    },
  };
  return new uPlot(options, [chart.x, ...columns], node);
}
