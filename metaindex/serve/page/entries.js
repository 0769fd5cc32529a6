// Draws the list of headings. Rows are reused, so a screen reader keeps its place.

import { $, element } from "./common.js";

const ROW_ACTIONS = [["subheadings", "Subheadings", "q"], ["broader", "Broader", "b"], ["narrower", "Narrower", "n"]];

const written = (subheading) => `/${subheading.major ? "*" : ""}${subheading.name}`;

export function asMedline({ name, major, subheadings }) {
  return `${major && !subheadings.length ? "*" : ""}${name}${subheadings.map(written).join("")}`;
}

export function showEntries(entries, selectedUi) {
  const list = $("#entries");
  const hadFocus = list.contains(document.activeElement) ? document.activeElement : null;
  while (list.children.length > entries.length) list.lastChild.remove();
  entries.forEach((entry, at) => {
    const row = list.children[at] ?? list.appendChild(element("div", { role: "row" }));
    const isSelected = entry.ui === selectedUi;
    const state = JSON.stringify([entry, isSelected]);
    if (row.drawn === state) return;
    Object.assign(row, { drawn: state, className: entry.verdict, tabIndex: isSelected ? 0 : -1 });
    Object.assign(row, { ariaSelected: String(isSelected), ariaLabel: spoken(entry) });
    row.dataset.ui = entry.ui;
    row.replaceChildren(...cells(entry, isSelected));
  });
  if (hadFocus && !hadFocus.isConnected) focusSelected(hadFocus.dataset.do);
}

export function focusSelected(action = null) {
  const row = $("#entries [aria-selected=true]");
  (row?.querySelector(`[data-do=${action}]`) ?? row ?? $("#title")).focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

function origin({ score, method }) {
  if (score !== null) return `${Math.round(score * 100)}%`;
  return method === "record" ? "in record" : "added";
}

function spoken(entry) {
  const subheadings = entry.subheadings.map((term) => `${term.name}${term.major ? " starred" : ""}`);
  const star = entry.major && !subheadings.length && "starred";
  const kind = entry.kind !== "heading" && entry.kind;
  return [entry.name, star, ...subheadings, kind, entry.verdict, origin(entry)].filter(Boolean).join(", ");
}

function cells(entry, isSelected) {
  const cell = (name, ...children) => element("div", { role: "gridcell", class: name }, ...children);
  const toggle = (action, label, isOn) => element("button", {
    type: "button", class: `toggle ${action}`, "data-do": action, title: label,
    "aria-label": `${label} ${entry.name}`, "aria-pressed": isOn, tabindex: isSelected ? 0 : -1,
  });
  const isHeading = entry.kind === "heading";
  const actions = ROW_ACTIONS.map(([action, label, key]) => element(
    "button",
    { type: "button", "data-do": action, "aria-keyshortcuts": key },
    label, " ", element("kbd", { "aria-hidden": true }, key),
  ));
  const signed = entry.time && `${entry.reviewer}, ${new Date(entry.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`;
  return [
    cell("starring", isHeading && toggle("star", "Star", entry.major)),
    cell(
      "term",
      element("span", { class: "name" }, entry.name),
      ...entry.subheadings.map((term) => [" ", element("span", { class: "subheading" }, written(term))]),
      !isHeading && [" ", element("span", { class: "kind" }, entry.kind.toLowerCase())],
    ),
    cell("score", origin(entry)),
    cell("verdict", toggle("accept", "Accept", entry.verdict === "accepted"), toggle("reject", "Reject", entry.verdict === "rejected")),
    ...(isSelected && (isHeading || signed) ? [cell("more", isHeading && actions, signed && element("span", { class: "note" }, signed))] : []),
  ];
}
