// What several recordings show together: each robot's runs in order, and the table's order.

const SIGNAL_TONES = ["stop", "violet", "teal", "warn"];

function drawRuns(parent, { runs, strangeness, signals }) {
  const style = runs.length > 60 ? undefined : "joined";
  const overall = {
    height: 150,
    series: [{ label: "strangeness", tone: "blue", style, values: strangeness }],
    holds: [0, 1.5],
    levels: [{ label: "as in training", tone: "good", value: 1 }],
  };
  const worst = { height: 170, series: signals.map((each, i) => ({ ...each, style, tone: SIGNAL_TONES[i] })) };
  parent.replaceChildren();
  new Chart(parent, {
    title: "Strangeness and the worst signals, run by run",
    x: runs.map((_, i) => i + 1),
    whole: [0.5, runs.length + 0.5],
    shortest: 2,
    panes: signals.length ? [overall, worst] : [overall],
    tick: (run) => `run ${run}`,
    ticks: { incrs: [1, 10, 100, 1e3, 1e4].flatMap((unit) => [unit, 2 * unit, 5 * unit]) },
    at: (i) => `Run ${i + 1}: ${runs[i]}`,
  });
}

const runsCard = document.getElementById("runs");
if (runsCard) {
  follow(runsCard.querySelector("select"), (index) => {
    runsCard.querySelector(".order").textContent = DATA.robots[index].dated ? "by recording time" : "as given";
    drawRuns(runsCard.querySelector(".plot"), DATA.robots[index]);
  });
}

const table = document.querySelector("#overview tbody");
if (table) {
  const rows = [...table.rows], ranked = [...rows].sort((a, b) => a.dataset.rank - b.dataset.rank);
  follow(document.querySelector("#overview select"), (index) => table.append(...[rows, ranked][index]));
}
