// False stops an hour against the threshold: counted in the data, and extrapolated beyond it.

const curveSvg = document.getElementById("curve");

whenSized(curveSvg.parentNode, () => {
  const column = (points, index) => points.map((point) => point[index]);
  const rates = [DATA.budget, ...column(DATA.observed, 1), ...column(DATA.extrapolated, 1)];
  const chart = new Chart(curveSvg, {
    height: 300,
    scale: LOGARITHMIC,
    xRange: [0, 1.05 * Math.min(3, Math.max(1.1, ...column(DATA.observed, 0)))],
    yRange: [Math.min(DATA.budget, ...column(DATA.observed, 1)) / 10, Math.max(...rates) * 3],
  });
  for (const [style, level, label] of [["warn", DATA.warning, "warning"], ["stop", 1, "stop threshold"]]) {
    chart.path(`line thin dashed ${style}`, `M${chart.x(level)},${chart.top}V${chart.bottom}`);
    chart.text(label, chart.x(level) - 5, chart.top + 12, "end", `label ${style}`);
  }
  chart.level("good", DATA.budget, "budget");
  chart.line("expected dashed", column(DATA.extrapolated, 0), column(DATA.extrapolated, 1));
  const dots = DATA.observed.map(([level, rate]) => `M${chart.point(level, rate)}h0`);
  chart.path("line dots measured", dots.join(""));
});
