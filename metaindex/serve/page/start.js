// The first view: three ways to open citations, and the batches that are open already.

import { $, call, element, guarded, plural, showNotice, upload, whileBusy } from "./common.js";
import { placeOf } from "./review.js";

export async function showStart() {
  const batches = await call("api/batches");
  $("#batches").hidden = !batches.length;
  $("#batches ul").replaceChildren(...batches.map(batchRow));
}

export const openFile = (file) => open(`Reading ${file.name}…`, () => upload("api/batches/file", file));

async function open(message, request) {
  const opened = await whileBusy(message, request);
  if (opened.notes.length) showNotice(opened.notes.join("\n"), "information");
  location.hash = placeOf(opened.batch, opened.first);
}

function batchRow({ number, name, citations, finished }) {
  async function remove() {
    if (!confirm(`Take ${name} off this list? Its decisions are kept.`)) return;
    await call(`api/batches/${number}`, undefined, "DELETE");
    await showStart();
    $("#start h1").focus();
  }
  return element(
    "li",
    {},
    element("a", { href: placeOf(number) }, name),
    element("progress", { value: finished, max: citations, "aria-hidden": true }),
    element("span", { class: "note" }, `${finished} of ${plural(citations, "citation")} finished`),
    element("button", { class: "plain", "aria-label": `Remove ${name}`, onclick: remove }, "Remove"),
  );
}

$("#paste").addEventListener("submit", guarded(async (event) => {
  event.preventDefault();
  await open("Suggesting…", () => call("api/batches/text", { text: $("#pasted").value }));
  $("#pasted").value = "";
}));
$("#pasted").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("#paste").requestSubmit();
});
$("#take-new").addEventListener("click", guarded(
  () => open("Finding the least certain citations…", () => call("api/batches/new", {})),
));
