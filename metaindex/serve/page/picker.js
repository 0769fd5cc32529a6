// One dialog for every choice from a list: a heading to add, a neighbour, or subheadings.

import { $, element, guarded } from "./common.js";

let asked = null;
let choices = [];
let active = 0;
// Resolves when the list matches what has been typed.
let listed = Promise.resolve();

// `find` gives the choices for some typed text: each has a name, and may have a detail.
// With `star`, any number may be chosen, and each choice says whether it `isChosen` or `isMajor`.
// It opens at once, so that what is typed next is not taken for the review's keys.
export function pick({ title, hint, ifNone = hint, find, choose, star = null }) {
  asked = { hint, ifNone, find, choose, star };
  $("#picker-title").textContent = title;
  $("#typed").value = "";
  $("#choices").ariaMultiSelectable = String(Boolean(star));
  $("#choices").replaceChildren();
  $("#picker-hint").textContent = "";
  $("#picker").showModal();
  return refresh();
}

function refresh(keptUi = null) {
  const typed = $("#typed").value;
  const finding = Promise.resolve(asked.find(typed)).then((found) => {
    if (listed !== finding) return;
    choices = found;
    $("#choices").replaceChildren(...found.map(option));
    $("#picker-hint").textContent = found.length ? asked.hint : typed ? "Nothing matches." : asked.ifNone;
    activate(Math.max(0, found.findIndex((choice) => choice.ui === keptUi)));
  });
  listed = finding;
  return finding;
}

function option(choice, at) {
  const onclick = (event) => take(event.target.matches(".star") ? asked.star : asked.choose, choice);
  return element(
    "li",
    { id: `choice-${at}`, role: "option", "aria-checked": asked.star && choice.isChosen, onclick },
    element("span", {}, choice.name, choice.isMajor && element("span", { class: "unseen" }, ", starred")),
    element("span", { class: "note" }, choice.detail),
    asked.star && element("span", { class: `star ${choice.isMajor ? "on" : ""}`, "aria-hidden": true }),
  );
}

function activate(at) {
  active = Math.max(0, Math.min(at, choices.length - 1));
  [...$("#choices").children].forEach((item, place) => item.classList.toggle("active", place === active));
  if (choices.length) $("#typed").setAttribute("aria-activedescendant", `choice-${active}`);
  else $("#typed").removeAttribute("aria-activedescendant");
  $("#choices .active")?.scrollIntoView({ block: "nearest" });
}

async function take(action, choice) {
  if (!asked.star) $("#picker").close();
  $("#typed").value = "";
  await action(choice);
  if (!asked.star) return;
  $("#typed").focus();
  await refresh(choice.ui);
}

$("#typed").addEventListener("input", guarded(() => refresh()));
$("#typed").addEventListener("keydown", guarded(async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const action = { Enter: asked.choose, "*": asked.star }[event.key];
  if (event.isComposing || !(step || action)) return;
  event.preventDefault();
  if (step) return activate(active + step);
  await listed;
  if (choices.length) await take(action, choices[active]);
}));
