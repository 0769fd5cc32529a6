// The review of one citation of a batch: what is shown, and what each key and button does.

import { $, address, call, clearNotice, element, guarded, plural, showNotice, speak } from "./common.js";
import { Draft, reviewPath } from "./draft.js";
import { addHeading, chooseSubheadings, moveHeading, toggleStar } from "./editing.js";
import { focusSelected, showEntries } from "./entries.js";
import { showEvidence, textPane } from "./evidence.js";
import { askName, reviewer } from "./reviewer.js";

const NARROW = matchMedia("(max-width: 1100px)");
// Each action's keys, its meaning, and what it needs: a name, an entry, or an entry that is a heading.
const ACTIONS = {
  down: [["ArrowDown", "j"], "Next heading", () => select(1)],
  up: [["ArrowUp", "k"], "Previous heading", () => select(-1)],
  accept: [["a"], "Accept", () => decide("accepted"), "entry"],
  reject: [["r"], "Reject", () => decide("rejected"), "entry"],
  undo: [["u"], "Leave undecided", () => decide("undecided"), "entry"],
  star: [["s"], "Star as a major topic", () => toggleStar(selected(), save), "heading"],
  subheadings: [["q"], "Change subheadings", () => chooseSubheadings(selected, save), "heading"],
  broader: [["b"], "Move to a broader heading", () => moveHeading(selected(), "broader", entries(), save), "heading"],
  narrower: [["n"], "Move to a narrower heading", () => moveHeading(selected(), "narrower", entries(), save), "heading"],
  add: [["/", "+"], "Add a heading", () => addHeading(entries(), save), "name"],
  finish: [["f"], "Accept the rest and finish, or reopen", finish, "name"],
  next: [["]", "."], "Next citation", () => turn(1)],
  previous: [["[", ","], "Previous citation", () => turn(-1)],
  help: [["?"], "Show these keys", () => $("#keys").showModal()],
};

let batch = null;
let draft = null;
let selectedUi = null;
// By UI. A value is null until the service has answered for it.
let evidence = new Map();
let latestVisit = 0;

const entries = () => draft.review.entries;
const selected = () => entries().find((entry) => entry.ui === selectedUi);
const position = () => batch.members.findIndex((member) => member.id === draft.id);

export const placeOf = (number, id) => `#${new URLSearchParams({ batch: number, ...(id && { id }) })}`;

// `reveal` shows this view, once there is something in it.
export async function showReview(number, id, reveal) {
  const visit = ++latestVisit;
  await draft?.settled;
  const opened = { number, ...(await call(`api/batches/${encodeURIComponent(number)}`)) };
  const { members } = opened;
  const member = members.find((each) => each.id === id) ?? members.find((each) => !each.is_finished) ?? members[0];
  const stored = await call(reviewPath(member.id));
  if (visit !== latestVisit) return;
  if (batch?.number !== number) $("#batch").open = !NARROW.matches;
  [batch, draft, evidence] = [opened, new Draft(stored, onStored), new Map()];
  selectedUi = (stored.entries.find((entry) => entry.verdict === "undecided") ?? stored.entries[0])?.ui;
  history.replaceState(null, "", placeOf(number, member.id));
  reveal();
  showCitation();
  showMembers();
  draw();
  focusSelected();
  if (!reviewer()) askName();
  await loadEvidence();
}

function showCitation() {
  const { pmid, declares_pmid: isPmid, journal, year, title } = draft.review.citation;
  const place = `${position() + 1} of ${batch.members.length}`;
  $("#source").textContent = [place, isPmid && `PMID ${pmid}`, journal, year].filter(Boolean).join(" · ");
  $("#flag").hidden = true;
  textPane().scrollTop = 0;
  document.title = `${title || "Review"} · metaindex`;
  speak(`Citation ${place}. ${title}`);
}

function showMembers() {
  $("#members").replaceChildren(...batch.members.map(memberRow));
  $("#members [aria-current]").scrollIntoView({ block: "nearest" });
  $("#batch-name").textContent = batch.name;
  showProgress();
}

function memberRow({ id, opening, revision, is_finished: isFinished }) {
  const state = isFinished ? "finished" : revision ? "begun" : "untouched";
  // One stop for the Tab key, however long the batch.
  const shown = id === draft.id ? { "aria-current": true } : { tabindex: -1 };
  return element("li", {}, element(
    "a",
    { href: placeOf(batch.number, id), class: state, ...shown },
    element("span", {}, opening), element("span", { class: "unseen" }, `, ${state}`),
  ));
}

function showProgress() {
  const finished = batch.members.filter((member) => member.is_finished).length;
  $("#batch-progress").textContent = `${finished} of ${batch.members.length} finished`;
}

function draw() {
  const { citation, is_finished: isFinished } = draft.review;
  const open = entries().filter((entry) => entry.verdict === "undecided").length;
  selectedUi = (selected() ?? entries()[0])?.ui;
  showEntries(entries(), selectedUi);
  showEvidence(citation, selected(), evidence.get(selectedUi));
  $("#tally").textContent = isFinished ? "Finished" : `${open} undecided`;
  $("#tally").classList.toggle("done", isFinished);
  const label = isFinished ? "Reopen" : open ? `Accept the other ${open} and finish` : "Finish";
  $("#finish").replaceChildren(label, " ", element("kbd", { "aria-hidden": true }, "f"));
  $("#finish").classList.toggle("primary", !isFinished);
  $("[data-do=previous]").disabled = position() === 0;
  $("[data-do=next]").disabled = position() === batch.members.length - 1;
}

function onStored(saved) {
  if (saved !== draft) return;
  const { revision, is_finished } = draft.review;
  const member = Object.assign(batch.members[position()], { revision, is_finished });
  $("#members").children[position()].replaceWith(memberRow(member));
  showProgress();
  draw();
  if (entries().some((entry) => !evidence.has(entry.ui))) guarded(loadEvidence)();
}

async function loadEvidence() {
  const own = evidence;
  for (const { ui } of entries()) own.set(ui, own.get(ui) ?? null);
  const found = await call(reviewPath(draft.id, "/evidence"));
  for (const part of ["why_not", "headings", "publication_types", "supplementary_concepts"]) {
    for (const term of found[part] ?? []) own.set(term.ui, term);
  }
  if (own !== evidence) return;
  Object.assign($("#flag"), { hidden: !found.flag, textContent: found.flag ?? "" });
  draw();
}

// The selection follows the last entry that changed.
function save(changed, description, isFinished = null) {
  const isStored = draft.change(changed, description, isFinished);
  if (isFinished === null) selectedUi = changed.at(-1).ui;
  speak(description);
  draw();
  if (!$("#picker").open && isFinished === null) focusSelected();
  return isStored;
}

function select(step) {
  const at = entries().findIndex((entry) => entry.ui === selectedUi);
  selectedUi = entries()[at + step]?.ui ?? selectedUi;
  draw();
  focusSelected();
}

function decide(verdict) {
  const entry = selected();
  if (entry.verdict !== verdict) save([{ ...entry, verdict }], `${entry.name} ${verdict}`);
}

async function finish() {
  if (draft.review.is_finished) return draft.isSaving || save([], "reopened the review", false);
  const [own, open] = [draft, entries().filter((entry) => entry.verdict === "undecided")];
  const rest = open.map((entry) => ({ ...entry, verdict: "accepted" }));
  if (!(await save(rest, "finished the review", true)) || own !== draft || $("#review").hidden) return;
  const later = [...batch.members.slice(position()), ...batch.members];
  const next = later.find((member) => !member.is_finished);
  if (next) location.hash = placeOf(batch.number, next.id);
  else showNotice(`This batch is finished: ${plural(batch.members.length, "citation")}.`, "information");
}

function turn(step) {
  const member = batch.members[position() + step];
  if (member) location.hash = placeOf(batch.number, member.id);
}

function act(name) {
  const [, , action, needs] = ACTIONS[name];
  if (needs && !reviewer()) return askName();
  if ((needs === "entry" && !selected()) || (needs === "heading" && selected()?.kind !== "heading")) return;
  if ($("#alerts .information")) clearNotice();
  return action();
}

document.addEventListener("keydown", guarded(async (event) => {
  const isTyping = event.target.closest("input, select, textarea, dialog");
  // AltGr, which some keyboards need for brackets, reports both Ctrl and Alt.
  const isShortcut = event.metaKey || event.ctrlKey !== event.altKey;
  const isScrolling = event.key.startsWith("Arrow") && event.target.closest("#reading, #rail");
  if ($("#review").hidden || isTyping || isShortcut || isScrolling) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const name = Object.keys(ACTIONS).find((each) => ACTIONS[each][0].includes(key));
  if (!name) return;
  event.preventDefault();
  // A key that is held down must not decide heading after heading, or finish a whole batch.
  if (event.repeat && ACTIONS[name][3]) return;
  const acting = act(name);
  if (["accept", "reject"].includes(name) && reviewer()) select(1);
  await acting;
}));

$("#deciding").addEventListener("click", guarded((event) => {
  const [row, button] = ["[role=row]", "[data-do]"].map((selector) => event.target.closest(selector));
  if (row) {
    selectedUi = row.dataset.ui;
    select(0);
  }
  // A double click on Finish would finish the next citation too.
  if (event.detail > 1 && button?.id === "finish") return;
  const isUndoing = button?.ariaPressed === "true" && button.dataset.do !== "star";
  return button && act(isUndoing ? "undo" : button.dataset.do);
}));

$("#download").addEventListener("submit", guarded(async (event) => {
  event.preventDefault();
  await draft.settled;
  const options = new URLSearchParams(new FormData(event.target));
  element("a", { href: address(`api/batches/${batch.number}/file?${options}`), download: "" }).click();
}));

$("#keys dl").append(...Object.values(ACTIONS).flatMap(([keys, meaning]) => [
  element("dt", {}, keys.map((key) => element("kbd", {}, { ArrowDown: "↓", ArrowUp: "↑" }[key] ?? key))),
  element("dd", {}, meaning),
]));
