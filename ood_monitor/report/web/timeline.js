// One recording's evidence and score over time, with its stops and warnings shaded.

// An axis is compressed when one high peak would flatten the rest.
const scaleFor = (values, limit) => (values.some((value) => value > limit) ? "compressed" : undefined);

function drawTimeline(parent, { timeline: { time, evidence, scores }, duration, stopped, warned }) {
  const node = parent.appendChild(fill("timeline")), select = node.querySelector("select");
  const names = Object.keys(scores);
  const evidencePane = {
    height: 170,
    series: [{ label: "evidence", tone: "blue", values: evidence, missing: "not scored" }],
    scale: scaleFor(evidence, 3),
    holds: [0, 1.1],
    levels: [{ label: "stop threshold", tone: "stop", value: 1 }],
  };
  const scorePane = (name) => {
    const [values, low] = scores[name], label = DATA.scores[name].label;
    return { height: 140, series: [{ label, tone: "teal", values, low }], scale: scaleFor(values, 30) };
  };
  const chart = new Chart(node.querySelector(".plot"), {
    title: "Evidence and score over time",
    x: time,
    whole: [0, Math.max(duration, time.at(-1), 0.05)],
    panes: [],
    spans: [
      { label: "warning", tone: "warn", ranges: warned },
      { label: "stopped", tone: "stop", ranges: stopped },
    ],
    tools: true,
  });
  select.append(...names.map((name) => new Option(DATA.scores[name].label)));
  follow(select, (index) => {
    chart.setPanes([evidencePane, scorePane(names[index])]);
    node.querySelector(".meaning").textContent = DATA.scores[names[index]].meaning;
  });
  return chart;
}
