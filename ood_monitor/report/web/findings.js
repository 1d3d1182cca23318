// A recording's stop episodes and warnings, a page at a time, with the signals that they blame.

const FINDINGS_A_PAGE = 10;
const SIDES = {
  state: ["measured", "expected by the model"],
  command: ["sent", "implied by the motion"],
};

function drawSuspect(parent, { name, kind, finding, time, measured, expected, spread }, onset) {
  const figure = parent.appendChild(fill("suspect", { kind, finding }));
  figure.querySelector(".name").textContent = name;
  const [recorded, modelled] = SIDES[kind];
  // A one-step error is often too small to see beside the signal itself, so it has its own pane.
  const errors = measured.map((value, i) => (value === null || expected[i] === null ? null : value - expected[i]));
  const usual = (sign) => spread.map((value) => (value === null ? null : sign * 2 * value));
  const signal = [
    { label: recorded, tone: "blue", values: measured },
    { label: modelled, tone: "violet", style: "dashed", values: expected },
  ];
  const error = [
    { label: "difference", tone: "teal", values: errors },
    { label: "twice its usual size", tone: "grey", values: usual(1), low: usual(-1) },
  ];
  return () =>
    new Chart(figure, {
      title: `${name}: ${recorded}, and ${modelled}`,
      x: time,
      whole: [Math.min(time[0], time.at(-1) - 0.05), time.at(-1)],
      panes: [{ height: 140, series: signal }, { height: 120, series: error }],
      spans: [{ label: "evidence building", tone: "stop", ranges: [[onset, time.at(-1)]] }],
    });
}

function drawFinding(list, { findings, details, suspects }, i, timeline) {
  const [time, end, onset, severity, title] = findings[i], [when, detail] = details[i] ?? ["", ""];
  const extent = end > time ? `${time.toFixed(2)} to ${seconds(end)}` : `at ${seconds(time)}`;
  const card = list.appendChild(fill("finding", { extent, badge: severity, when, detail }));
  card.querySelector(".title").textContent = title;
  card.querySelector(".badge").classList.add(severity === "warning" ? "warn" : "stop");
  // Every figure takes its place in the grid before any is measured and drawn.
  const blamed = suspects[i] ?? { onset, signals: [] };
  const figures = blamed.signals.map((each) => drawSuspect(card.querySelector(".suspects"), each, blamed.onset));
  for (const draw of figures) draw();
  const button = card.querySelector(".locate");
  button.hidden = !timeline;
  button.onclick = () => {
    const margin = Math.max((end - onset) / 2, 1);
    timeline.show(onset - margin, end + margin);
    timeline.point(timeline.nearest(time));
    timeline.node.focus({ preventScroll: true });
    timeline.node.scrollIntoView({ block: "center" });
  };
}

function listFindings(section, recording, timeline, page = 0) {
  const list = section.querySelector(".findings"), pager = section.querySelector(".pager");
  const count = recording.findings.length, first = page * FINDINGS_A_PAGE;
  const after = Math.min(first + FINDINGS_A_PAGE, count), last = Math.ceil(count / FINDINGS_A_PAGE) - 1;
  list.replaceChildren();
  for (let i = first; i < after; i++) drawFinding(list, recording, i, timeline);
  pager.hidden = last < 1;
  pager.querySelector("span").textContent = `${first + 1} to ${after} of ${count}`;
  pager.querySelectorAll("button").forEach((button, i) => {
    const target = [0, page - 1, page + 1, last][i];
    button.disabled = target === page || target < 0 || target > last;
    button.onclick = () => listFindings(section, recording, timeline, target);
  });
}
