// False stops an hour against the threshold: counted in the data, and extrapolated beyond it.

const levels = [...new Set([...DATA.observed, ...DATA.extrapolated].map(([level]) => level))].sort((a, b) => a - b);
const ratesOf = (curve, rates = new Map(curve)) => levels.map((level) => rates.get(level) ?? null);

new Chart(document.getElementById("curve"), {
  title: "False stops an hour against the threshold",
  x: levels,
  whole: [0, 1.05 * Math.min(3, Math.max(1.1, ...DATA.observed.map(([level]) => level)))],
  tick: (level) => short(level),
  at: (i) => `Evidence of ${short(levels[i], 3)}, times an hour`,
  panes: [
    {
      height: 280,
      scale: "log",
      holds: [DATA.budget],
      series: [
        { label: "counted", tone: "blue", style: "dots", values: ratesOf(DATA.observed) },
        { label: "estimated upper bound", tone: "violet", spanGaps: true, values: ratesOf(DATA.extrapolated) },
      ],
      levels: [{ label: "budget", tone: "good", value: DATA.budget }],
      marks: [{ label: "stop threshold", tone: "stop", value: 1 }],
    },
  ],
});
