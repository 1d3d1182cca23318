// The file holds the marks; this page only shows them. The address says which item is open.
const { items } = data, flagged = items.filter((item) => item.level).length;
let marks = [], index = 0, queue = Promise.resolve(), unsaved = "";
const group = () => (index < flagged ? [0, flagged] : [flagged, items.length]);
const draft = () => `${items[index].name} ${items[index].time}`; // the key of a note that has no mark yet
const go = (to) => ((location.hash = Math.min(Math.max(to, 0), items.length - 1) + 1), route());

async function ask(path, fields) {
  const answer = await fetch(`${data.key}/${path}`, fields && { method: "POST", body: JSON.stringify(fields) })
    .catch(() => Promise.reject(new Error("The review has ended. Start it again: the marks so far are in the file.")));
  const content = await answer.json();
  if (!answer.ok) throw new Error(content.error);
  return content;
}

// Requests go one at a time, so that marks are saved in the order of the keys.
function sync(at = index, fields) {
  queue = queue.then(() => ask(`marks/${at}`, fields)).then((now) => {
    const changed = JSON.stringify(now) !== JSON.stringify(marks);
    marks = now;
    $("#problem").textContent = fields ? (unsaved = "") : unsaved;
    if (changed) showMarks();
  }, ({ message }) => {
    $("#problem").textContent = fields ? (unsaved = `Not saved. ${message}`) : unsaved || message;
    if (fields) go(at);
  });
}

function mark(word) {
  const note = sessionStorage.getItem(draft());
  sync(index, { mark: word, ...(note && { note }) });
  queue.then(((key) => () => unsaved || sessionStorage.removeItem(key))(draft()));
  if (word && index + 1 < group()[1]) go(index + 1);
}

function showMarks() {
  const [first, end] = group(), left = items.slice(0, flagged).filter((_, at) => !marks[at]);
  const stops = left.filter((item) => item.level !== "warning").length;
  $("#progress").textContent = !flagged ? "Nothing was flagged" : `${flagged - left.length} of ${flagged} marked; ${stops || "no"} stop${stops === 1 ? "" : "s"} left`;
  $("#next").hidden = stops > 0;
  $("#list").replaceChildren(...items.slice(first, end).map((item, row) =>
    el("a", { href: `#${first + row + 1}`, "aria-current": first + row === index },
      el("div", { class: "row" }, item.level ? item.title : `${row + 1}. ${item.name}`, el("span", { class: "end" }, !!(marks[first + row] || item.level) && badge(marks[first + row]?.mark ?? item.level))),
      el("div", { class: "faint" }, item.level ? `${item.name} at ${item.time.toFixed(2)} s` : `strangeness ${item.strangeness}; about 1 is as in training`))));
  const pressed = { fault: marks[index]?.mark === "fault", fine: marks[index]?.mark === "fine", flagged: index < flagged, ranked: index >= flagged };
  for (const [id, state] of Object.entries(pressed)) $(`#${id}`).setAttribute("aria-pressed", state);
  if (document.activeElement !== $("#note")) $("#note").value = sessionStorage.getItem(draft()) ?? marks[index]?.note ?? "";
}

function route() {
  const wanted = items[location.hash.slice(1) - 1] ? location.hash.slice(1) - 1 : 0;
  if (wanted === index && $("#item").children.length) return;
  index = wanted;
  $("#note").blur();
  showMarks();
  $("#list").scrollTop = $("#list [aria-current]").offsetTop - 50;
  const [words, film, line, signals, plots] = [1, 2, 3, 4, 5].map(() => el("div"));
  $("#item").replaceChildren(el("h2", {}, items[index].name), words, film, line, signals, plots);
  const fill = (node, what, parts) => ask(`${what}/${index}`).then(parts).then(
    (nodes) => node.append(...nodes), ({ message }) => node.append(el("p", { class: "faint" }, ...prose(`No ${what}: ${message}`))));
  const details = fill(line, "details", (found) => {
    if (found.card) words.append(cardOf(found.card)), plots.append(words.querySelector(".suspects"));
    line.spans = found.spans;
    return [timelinePlot(found, found.card?.time, found.window), ...found.notes.map((note) => el("p", { class: "faint" }, ...prose(note)))];
  });
  fill(signals, "signals", async (found) => {
    await details;
    const panes = found.map(({ title, time: x, lines }) =>
      ({ title, series: Object.entries(lines).map(([label, y]) => ({ label, x, y, tone: label === "state" ? "blue" : "violet", dashed: label !== "state" })) }));
    return [plot(panes, { range: [found[0].time[0], found[0].time.at(-1) + 0.01], spans: line.spans })];
  });
  fill(film, "frames", (cameras) => Object.entries(cameras).map(([name, frames]) => el("div", { class: "film" },
    ...frames.map(([time, src]) => el("figure", {}, el("img", { src, alt: name }), el("figcaption", { class: "faint" }, `${time.toFixed(2)} s, ${name.replace("observation.images.", "")}`))))));
}

const actions = {
  fault: () => mark("fault"), fine: () => mark("fine"), unmark: () => mark(""),
  previous: () => go(index - 1), following: () => go(index + 1), flagged: () => go(0), ranked: () => go(flagged),
};
for (const [id, action] of Object.entries(actions)) $(`#${id}`).onclick = action;
addEventListener("keydown", (event) => {
  if (event.target === $("#note")) return ["Enter", "Escape"].includes(event.key) && event.target.blur();
  if (!(event.ctrlKey || event.metaKey || event.altKey || event.repeat)) actions[{ x: "fault", o: "fine", u: "unmark", k: "previous", j: "following" }[event.key.toLowerCase()]]?.();
});
$("#note").oninput = ({ target }) => (marks[index] ? sync(index, { note: target.value }) : sessionStorage.setItem(draft(), target.value));
$("#flagged").hidden = !flagged;
addEventListener("hashchange", route);
setInterval(() => document.hidden || sync(), 2000); // another tab, or an editor, may change the file
route();
sync();
