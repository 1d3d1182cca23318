// The stops of each recording, a page at a time, beside its timeline.

const STOPS_A_PAGE = 10;

// A copy of a <template>, with text put into the elements of the given classes.
function fill(id, texts) {
  const node = document.getElementById(id).content.firstElementChild.cloneNode(true);
  for (const [name, text] of Object.entries(texts)) node.querySelector(`.${name}`).textContent = text;
  return node;
}

function suspectFigure({ name, kind, finding, time, measured, expected, spread }, onset, stop) {
  const figure = fill("suspect", { name, kind, finding });
  const [upper, lower] = figure.querySelectorAll("svg");
  // A one-step error is often too small to see beside the signal itself, so it has its own plot.
  const errors = measured.map((value, i) => (value === null || expected[i] === null ? null : value - expected[i]));
  const usual = (sign) => spread.map((value) => (value === null ? null : sign * 2 * value));
  whenSized(figure, () => {
    const shared = { xRange: extent([time], 0.02), xUnit: " s" };
    const signal = new Chart(upper, { ...shared, height: 130, yRange: extent([measured, expected]) });
    const error = new Chart(lower, { ...shared, height: 100, yRange: extent([errors, [0]], 0.15) });
    for (const chart of [signal, error]) chart.path("area stop", chart.strip(onset, stop));
    signal.line("expected dashed", time, expected);
    signal.line("measured", time, measured);
    error.band("expected", time, usual(-1), usual(1));
    error.line("error", time, errors);
    error.text("measured − expected", error.left + 4, error.top + 2, "start", "label error");
  });
  return figure;
}

function stopCard({ stops, details, suspects }, i, timeline) {
  const [time, onset, step, cause] = stops[i], blamed = suspects[i] ?? [];
  const began = onset < time ? `onset at ${onset.toFixed(2)} s, ${(time - onset).toFixed(2)} s earlier` : "onset at the stop";
  const card = fill("stop", {
    title: `Stop ${i + 1} at ${time.toFixed(2)} s`,
    cause,
    when: `step ${step}; ${began}`,
    detail: details[i] ?? "",
  });
  card.querySelector(".suspects").append(...blamed.map((each) => suspectFigure(each, onset, time)));
  card.querySelector(".legend").hidden = !blamed.length;
  card.querySelector(".unplotted").hidden = blamed.length > 0 || !["ood", "drift"].includes(cause);
  card.querySelector("button").hidden = !timeline;
  card.querySelector("button").onclick = () => {
    const margin = Math.max(2 * (time - onset), 1);
    timeline.show(onset - margin, time + margin);
    timeline.node.scrollIntoView();
  };
  return card;
}

function setUp(section, recording) {
  const list = section.querySelector(".stops"), count = recording.stops.length;
  const plots = recording.timeline && section.querySelector(".plots").appendChild(fill("timeline", {}));
  const timeline = plots && new Timeline(plots, recording, goTo);

  function goTo(stop) {
    turnTo(Math.floor(stop / STOPS_A_PAGE));
    list.children[stop % STOPS_A_PAGE].scrollIntoView({ block: "nearest" });
  }

  function turnTo(page) {
    const first = page * STOPS_A_PAGE, length = Math.min(STOPS_A_PAGE, count - first);
    list.replaceChildren(...Array.from({ length }, (_, i) => stopCard(recording, first + i, timeline)));
    const pager = section.querySelector(".pager");
    pager.hidden = count <= STOPS_A_PAGE;
    pager.querySelector("span").textContent = `${first + 1} to ${first + length} of ${count}`;
    const last = Math.ceil(count / STOPS_A_PAGE) - 1, targets = [0, page - 1, page + 1, last];
    pager.querySelectorAll("button").forEach((button, i) => {
      button.disabled = targets[i] === page || targets[i] < 0 || targets[i] > last;
      button.onclick = () => turnTo(targets[i]);
    });
  }
  if (list) turnTo(0);
}

// A recording is drawn when it is first opened, so that a fleet's page loads at once.
for (const section of document.querySelectorAll("details[data-index]")) {
  const start = () => setUp(section, DATA.recordings[section.dataset.index]);
  if (section.open) start();
  else section.addEventListener("toggle", start, { once: true });
}

for (const link of document.querySelectorAll('a[href^="#recording-"]')) {
  link.onclick = () => void (document.querySelector(link.hash).open = true);
}
