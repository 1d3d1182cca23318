// The page's data, and the ways in which it becomes text. It never becomes markup.

const DATA = JSON.parse(document.getElementById("data").textContent);

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// A sentence as nodes, with the names that it has in backticks set as code.
function prose(sentence) {
  return sentence.split(/`([^`]*)`/).map((part, i) => (i % 2 ? element("code", "", part) : part));
}

// A copy of a <template>, with sentences put into the elements of the given classes.
function fill(id, sentences = {}) {
  const node = document.getElementById(id).content.firstElementChild.cloneNode(true);
  for (const [name, sentence] of Object.entries(sentences)) {
    node.querySelector(`.${name}`).replaceChildren(...prose(sentence));
  }
  return node;
}

function short(value, digits = 7) {
  const size = Math.abs(value), rounded = +value.toPrecision(digits);
  return size && (size < 1e-4 || size >= 1e6) ? (+value.toPrecision(3)).toExponential() : `${rounded}`;
}

const seconds = (time) => `${time.toFixed(2)} s`;

// Calls `show` with a list's choice: now, when it changes, and when Back has restored it.
function follow(select, show) {
  const update = () => show(select.selectedIndex);
  select.onchange = update;
  addEventListener("pageshow", ({ persisted }) => persisted && update());
  update();
}
