// The table of recordings, and one recording at a time. The address says which, so Back works.
const { recordings } = data, several = recordings.length > 1, PAGE = 200;
const LEVELS = ["error", "critical", "degraded", "held", "warning", "partly scored", "no stop"];
const ORDERS = [
  (a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level) || a.rank - b.rank,
  (a, b) => a.rank - b.rank,
  () => 0,
];
let rows = PAGE, tableScroll = 0;

function showTable() {
  const cell = (label, text) => el("td", { "data-label": label }, text ?? "");
  const ordered = recordings.map((each, index) => ({ ...each, index })).sort(ORDERS[$("#overview select").selectedIndex]);
  $("#overview tbody").replaceChildren(...ordered.slice(0, rows).map((each) => el("tr", {},
    el("td", {}, el("a", { href: `#recording-${each.index + 1}`, onclick: () => (tableScroll = scrollY) }, each.name)),
    el("td", {}, badge(each.level), " ", ...prose(each.causes)),
    cell("at", each.cards[0] && `${each.cards[0].time.toFixed(2)} s`),
    cell("strangeness", each.strangeness?.toFixed(2)), cell("evidence", each.peak), cell("scored", each.coverage))));
  $("#more").hidden = rows >= recordings.length;
  $("#more").textContent = `Show all ${recordings.length} recordings`;
}

function showRecording(each) {
  const plot = timelinePlot(each, each.cards[0]?.time);
  const locate = (card) => el("button", { class: "end", onclick: () => plot.show(card) }, "Show on the timeline");
  const signals = each.signals.map(([name, error, bias]) => el("tr", {}, ...[name, error?.toFixed(2), bias?.toFixed(2)].map((text) => el("td", {}, text))));
  $("#recording").replaceChildren(
    el("div", { class: "row" }, el("h2", {}, each.name), badge(each.level), several && el("a", { class: "end", href: "#" }, "All recordings")),
    el("p", { class: "faint" }, each.strangeness !== null && `Strangeness ${each.strangeness} (about 1 is as in training); ${each.coverage} of the time was scored; the evidence reached ${each.peak} of a stop.`),
    ...each.notes.map((note) => el("p", {}, ...prose(note))),
    plot,
    ...each.cards.map((card) => cardOf(card, locate(card))),
    el("article", { hidden: !signals.length }, el("h3", {}, "Signals furthest from what the model expected"),
      el("table", {}, el("tr", {}, ...["Signal", "Error (usually 1)", "Bias (usually 0)"].map((text) => el("th", {}, text))), ...signals)));
}

function route() {
  const chosen = recordings[several ? location.hash.match(/^#recording-(\d+)$/)?.[1] - 1 : 0];
  $("#fleet").hidden = !!chosen;
  $("#recording").hidden = !chosen;
  $("header").hidden = several && !!chosen;
  if (chosen) showRecording(chosen);
  scrollTo(0, chosen ? 0 : tableScroll);
}

for (const robot of data.robots) {
  const x = robot.runs.map((_, at) => at + 1);
  const signals = Object.entries(robot.signals).map(([label, y], at) => ({ label, x, y, tone: ["violet", "teal", "warn"][at] }));
  const panes = [{ title: `${robot.name} Strangeness of each run, oldest first`, series: [{ label: "strangeness", x, y: robot.strangeness, tone: "blue" }] }];
  if (signals.length) panes.push({ title: "In usual errors", series: signals });
  $("#runs").append(plot(panes, { range: [1, x.length], runs: robot.runs }));
}
$("#overview select").onchange = showTable;
$("#more").onclick = () => showTable((rows = Infinity));
$("#to-terms").onclick = (event) => (event.preventDefault(), ($("#terms").open = true), $("#terms").scrollIntoView());
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
showTable();
route();
