// The citation's text with a heading's evidence marked in it, and the model's other reasons.

import { $, element } from "./common.js";

const SIMILAR_SHOWN = 3;
const SECTION_LABEL = /(?<=^|[.?!)] )[A-Z][A-Z ,&/]{3,40}:/g;

function showText(citation, spans = []) {
  for (const field of ["title", "abstract"]) {
    const own = spans.filter((span) => span.field === field);
    const labels = field === "abstract" ? sectionLabels(citation.abstract) : [];
    $(`#${field}`).replaceChildren(...marked(citation[field], [...own, ...labels]));
  }
  $("#title").classList.toggle("unseen", !citation.title);
  if (!citation.title) $("#title").textContent = "A citation with no title";
}

function sectionLabels(text) {
  return [...text.matchAll(SECTION_LABEL)].map(({ 0: label, index }) => {
    const start = Array.from(text.slice(0, index)).length;
    return { start, end: start + label.length, kind: "label" };
  });
}

// Spans count code points, and may lie within one another.
function marked(text, spans) {
  const characters = Array.from(text);
  const ends = new Set([0, characters.length, ...spans.flatMap((span) => [span.start, span.end])]);
  const cuts = [...ends].sort((a, b) => a - b);
  return cuts.slice(1).map((end, at) => {
    const piece = characters.slice(cuts[at], end).join("");
    const kinds = spans.filter((span) => span.start < end && end <= span.end).map((span) => span.kind);
    if (spans.some((span) => span.kind === "label" && span.start === cuts[at])) kinds.push("opening");
    return kinds.length ? element(kinds.includes("label") ? "span" : "mark", { class: kinds.join(" ") }, piece) : piece;
  });
}

// `found` is what the service said of the entry, if it has answered.
export function showEvidence(citation, entry, found) {
  const why = found?.explanation ?? found ?? {};
  showText(citation, why.spans);
  const lines = [found?.answer, ...(why.evidence ?? [])].filter(Boolean);
  const similar = (why.similar ?? []).filter((each) => each.title).slice(0, SIMILAR_SHOWN);
  $("#evidence").hidden = !lines.length;
  $("#evidence").replaceChildren(
    element("h2", {}, `Evidence for ${entry?.name}`),
    element("ul", {}, lines.map((line) => element("li", {}, line))),
    ...(similar.length ? [
      element("h3", {}, "Similar citations that have it"),
      element("ul", {}, similar.map((each) => element("li", {}, each.title, " ", element("span", { class: "note" }, each.id)))),
    ] : []),
  );
  scrollToMarks();
}

// Only the text's own pane moves, so the list of headings stays under the reviewer's eyes.
function scrollToMarks() {
  const mark = $("#abstract mark.sentence") ?? $("#reading mark");
  if (!mark) return;
  const [pane, place] = [textPane(), mark].map((each) => each.getBoundingClientRect());
  if (place.top < pane.top || place.bottom > pane.bottom) {
    textPane().scrollTop += place.top - pane.top - pane.height / 4;
  }
}

// On a narrow screen, the text and the evidence scroll together.
export function textPane() {
  const article = $("#reading article");
  return getComputedStyle(article).overflowY === "visible" ? $("#reading") : article;
}
