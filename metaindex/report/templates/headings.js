// The table of all headings. Only one page of rows is ever in the document.
"use strict";
const PAGE = 25, STEPS = 100, MISSING = 255, RECORD_HEAD = 4;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const records = atob(data.records);
const firstPair = [0];
data.pairs.forEach((count, row) => firstPair.push(firstPair[row] + count));
const searchable = data.name.map((name, row) => `${name} ${data.ui[row]}`.toLowerCase());
data.f = data.precision.map((precision, row) => {
  const recall = data.recall[row];
  return recall === null ? null : recall && (2 * precision * recall) / (precision + recall);
});

let order = data.name.map((_, row) => row), found = order, start = 0, sorted = {};

function add(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  child.className = className;
  return child;
}

const fixed = (value, digits) => (value === null ? "" : value.toFixed(digits));

function sortBy(key) {
  const isText = ["name", "ui", "method"].includes(key);
  const sign = sorted.key === key ? -sorted.sign : isText ? 1 : -1;
  const values = key === "method" ? data.method.map((m) => data.methods[m])
    : key === "name" ? searchable : data[key];
  order.sort((a, b) => (values[a] === null) - (values[b] === null)
    || sign * ((values[a] > values[b]) - (values[a] < values[b])));
  sorted = { key, sign };
  for (const header of document.querySelectorAll("#all th[data-key]")) {
    const direction = sign > 0 ? "ascending" : "descending";
    header.setAttribute("aria-sort", header.dataset.key === key ? direction : "none");
  }
  filter();
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/[\s,]+/);
  const method = byId("method").value, branch = byId("branch").value;
  found = order.filter((row) => (method === "" || data.method[row] === Number(method))
    && data.branches[row].includes(branch) && words.every((word) => searchable[row].includes(word)));
  show(0);
}

function show(first) {
  start = first;
  const body = byId("rows"), page = found.slice(start, start + PAGE);
  body.replaceChildren();
  for (const row of page) addHeading(body, row);
  const [from, to, total] = [start + 1, start + page.length, found.length].map((n) => n.toLocaleString("en"));
  byId("status").textContent = page.length ? `${from} to ${to} of ${total}` : "No heading matches";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= found.length;
}

function addHeading(body, row) {
  const line = add(body, "tr", "", "heading");
  const opener = add(add(line, "td", "", "text"), "button", data.name[row]);
  opener.setAttribute("aria-expanded", false);
  add(line, "td", data.ui[row], "text");
  add(line, "td", data.methods[data.method[row]], "text");
  add(line, "td", data.positives[row].toLocaleString("en"));
  for (const key of ["precision", "recall", "f"]) add(line, "td", fixed(data[key][row], 2));
  line.addEventListener("click", () => {
    const wasOpen = opener.getAttribute("aria-expanded") === "true";
    opener.setAttribute("aria-expanded", !wasOpen);
    if (wasOpen) line.nextSibling.remove();
    else line.after(details(row));
  });
}

// Each record is a method's number, then its precision, recall, mean and folds, a byte each.
function triedFor(row) {
  const size = RECORD_HEAD + data.folds, tried = [];
  for (let pair = firstPair[row]; pair < firstPair[row + 1]; pair++) {
    const [method, ...bytes] = [...records.slice(pair * size, (pair + 1) * size)].map((c) => c.charCodeAt(0));
    const values = bytes.map((byte) => (byte === MISSING ? null : byte / STEPS));
    tried.push({ method, values, folds: values.slice(3).filter((value) => value !== null).length });
  }
  const isChosen = (entry) => entry.method === data.method[row];
  return tried.sort((a, b) => isChosen(b) - isChosen(a) || b.folds - a.folds || b.values[2] - a.values[2]);
}

function verdict(row) {
  const rival = data.methods[data.challenger[row]], usual = data.methods[data.default];
  const p = data.p[row] < 0.0001 ? "p < 0.0001" : `p = ${data.p[row]}`;
  if (data.notes[row]) return `${data.notes[row]}.`;
  if (!data.positives[row]) return `No training citation has this heading, so it stays with ${usual}.`;
  if (!rival) return `No method came to a test against ${usual}.`;
  if (data.method[row] === data.default) return `${rival} was tested against ${usual} (${p}) and not chosen.`;
  return `${rival} beat ${usual} (${p}).`;
}

function details(row) {
  const line = document.createElement("tr"), cell = add(line, "td", "", "details");
  cell.colSpan = 7;
  const tried = triedFor(row);
  const hasGaps = tried.some((entry) => entry.folds < data.folds);
  const gaps = " An empty fold had nothing to count, or came after the method dropped out.";
  add(cell, "p", verdict(row) + (hasGaps ? gaps : ""), "note");
  if (!tried.length) return line;
  const table = add(cell, "table"), head = add(table, "tr");
  add(head, "th", "Method", "text");
  for (const name of ["Precision", "Recall", `Mean ${data.measure}`]) add(head, "th", name);
  for (let fold = 1; fold <= data.folds; fold++) add(head, "th", fold === 1 ? "Fold 1" : fold);
  for (const { method, values } of tried) {
    const own = add(table, "tr", "", method === data.method[row] ? "lead" : "");
    add(own, "td", data.methods[method], "text");
    values.forEach((value, at) => {
      add(own, "td", fixed(value, 2), at < 3 ? "" : "heat").style.setProperty("--heat", value ?? 0);
    });
  }
  return line;
}

for (const id of ["search", "method", "branch"]) byId(id).addEventListener("input", filter);
byId("previous").addEventListener("click", () => show(start - PAGE));
byId("next").addEventListener("click", () => show(start + PAGE));
for (const header of document.querySelectorAll("#all th[data-key]")) {
  header.addEventListener("click", () => sortBy(header.dataset.key));
}
sortBy("positives");
