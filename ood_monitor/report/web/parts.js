// What the report and the review both show: a recording's timeline, and a flagged stretch.
const data = JSON.parse($("#data").textContent);
const TONES = { critical: "stop", degraded: "stop", held: "stop", fault: "stop", "no stop": "good", fine: "good" };
const badge = (word) => el("span", { class: `badge ${TONES[word] ?? "warn"}` }, word);
const prose = (text) => text.split("`").map((part, at) => (at % 2 ? el("code", {}, part) : part));

function timelinePlot({ time: x, evidence, scores, spans, duration }, focus, view) {
  const score = { label: "score", x, y: scores[0], tone: "teal" };
  const panes = [
    { title: "Evidence: the robot is stopped at 1. Stops are red, warnings amber.", level: 1, log: true, series: [{ label: "evidence", x, y: evidence, tone: "blue" }] },
    { title: "Score of each step: higher is stranger", log: true, series: [score] },
  ];
  const chart = plot(view ? panes.slice(0, 1) : panes, { range: [0, duration || 1], view, spans, focus, tools: true });
  const names = ["all detectors", ...(data.detectors ?? [])].slice(0, scores.length);
  const choose = ({ target }) => ((score.y = scores[target.selectedIndex]), chart.draw());
  if (names.length > 1) chart.append(el("label", { class: "faint" }, "Score of ", el("select", { onchange: choose }, ...names.map((name) => el("option", {}, name)))));
  chart.hidden = !x.length;
  return chart;
}

function suspectPlot({ caption, unit, labels, time: x, measured, expected, spread }, { onset, time }) {
  const error = measured.map((value, at) => (value === null || expected[at] === null ? null : value - expected[at]));
  const mean = (values) => values.reduce((sum, value) => sum + Math.abs(value), 0) / values.length;
  const since = (values) => mean(values.filter((value, at) => value !== null && x[at] >= Math.min(onset, x.at(-1))));
  const panes = [
    { title: `In ${unit}`, series: [{ label: labels[0], x, y: measured, tone: "blue" }, { label: labels[1], x, y: expected, tone: "violet", dashed: true }] },
    { title: `Their difference, in ${unit}. Grey is usual.`, band: { x, y: spread.map((value) => 2 * value) }, series: [{ label: "difference", x, y: error, tone: "teal" }] },
  ];
  return el("figure", {},
    el("figcaption", {}, ...prose(`${caption}. In the shaded time the lines are ${figure(since(error))} apart on average; ${figure(since(spread))} is usual.`)),
    plot(panes, { range: [x[0], Math.max(x.at(-1), x[0] + 0.01)], spans: [[onset, time, "stop"]] }));
}

function cardOf(card, ...extras) {
  const extent = `at ${card.time.toFixed(2)} s`;
  return el("article", { class: "finding" },
    el("div", { class: "row" }, el("h3", {}, card.title), el("span", {}, extent), badge(card.level), ...extras),
    el("p", {}, ...prose(card.detail)), el("p", { class: "faint" }, card.course),
    el("div", { class: "suspects" }, ...card.suspects.map((each) => suspectPlot(each, card))));
}
