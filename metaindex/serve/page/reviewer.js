// Who is deciding: the holder of the token, or else a name that this browser remembers.

import { $ } from "./common.js";

const KEY = "metaindex.reviewer";
let holder = null;

export const reviewer = () => holder ?? localStorage.getItem(KEY);

export function setReviewer(tokenHolder) {
  holder = tokenHolder;
  $("#reviewer").textContent = reviewer() ?? "Your name";
  $("#reviewer").ariaLabel = `Reviewer: ${reviewer() ?? "not named yet"}`;
  $("#reviewer").disabled = holder !== null;
}

export function askName() {
  $("#name").value = reviewer() ?? "";
  if (!$("#naming").open) $("#naming").showModal();
}

$("#reviewer").addEventListener("click", askName);
$("#naming form").addEventListener("submit", () => {
  localStorage.setItem(KEY, $("#name").value.trim());
  setReviewer(null);
});
