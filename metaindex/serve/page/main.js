// Shows the view that the address names, so that a reload comes back to the same place.

import { analyzeFile } from "./analyze.js";
import { $, call, guarded } from "./common.js";
import { showReview } from "./review.js";
import { setReviewer } from "./reviewer.js";
import { openFile, showStart } from "./start.js";

async function route() {
  const place = new URLSearchParams(location.hash.slice(1));
  const view = place.has("analyze") ? "analyze" : place.has("batch") ? "review" : "start";
  if (view === "start") await showStart();
  const reveal = () => {
    for (const section of $("main").children) section.hidden = section.id !== view;
    $("#review-tab").ariaCurrent = view === "analyze" ? null : "page";
    $("#analyze-tab").ariaCurrent = view === "analyze" ? "page" : null;
  };
  if (view === "review") return showReview(place.get("batch"), place.get("id"), reveal);
  reveal();
  $(`#${view} .place-for-options`).append($("#reading-options"));
  document.title = `${$(`#${view} h1`).textContent} · metaindex`;
  $(`#${view} h1`).focus();
}

const takeFile = guarded((file) => file && ($("#analyze").hidden ? openFile : analyzeFile)(file));

for (const input of document.querySelectorAll("input[type=file]")) {
  input.addEventListener("change", () => {
    takeFile(input.files[0]);
    input.value = "";
  });
}
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") takeFile(event.dataTransfer.files[0]);
  });
}

addEventListener("hashchange", guarded(route));
guarded(async () => {
  const session = await call("api/session");
  $("#model").textContent = session.model;
  $("#from-workspace").hidden = !session.has_workspace;
  setReviewer(session.reviewer);
  await route();
})();
