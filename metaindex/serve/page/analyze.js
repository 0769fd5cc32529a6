// The analysis of a set of seed articles: a strategy, the headings, and a grid of the two.

import { $, element, plural, showNotice, speak, upload, whileBusy } from "./common.js";

const ROWS_AT_FIRST = 25;
const ORDERS = {
  "Most frequent": (a, b) => b.count - a.count,
  "Most distinctive": (a, b) => b.distinctiveness - a.distinctiveness,
};

export async function analyzeFile(file) {
  const found = await whileBusy(`Analyzing ${file.name}…`, () => upload("api/analyze/file", file));
  const own = found.articles.filter((article) => article.source === "indexed").length;
  const summary = `${file.name}: ${plural(found.articles.length, "article")}, ${own} with indexing of their own`;
  const repeats = found.repeated > 0 && `; ${plural(found.repeated, "repeated record")} left out`;
  $("#analysis").replaceChildren(
    element("p", { class: "note", tabindex: -1 }, summary, repeats),
    strategy(found), grid(found), explosions(found), articles(found),
  );
  $("#analysis p").focus();
}

const section = (id, title, ...children) => element("section", { id }, element("h2", {}, title), ...children);
const headers = (...names) => names.map((name) => element("th", { scope: "col" }, name));
const scrolling = (label, table) => element("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label }, table);

function strategy({ strategy: { concepts, pubmed, ovid, found, missed }, articles }) {
  const syntax = (name, text) => {
    const shown = element("pre", {}, text);
    async function copy() {
      getSelection().selectAllChildren(shown);
      // Browsers give the clipboard only to pages on localhost or HTTPS.
      if (!navigator.clipboard) return showNotice("The strategy is selected, ready to copy.", "information");
      await navigator.clipboard.writeText(text);
      speak("Copied");
    }
    const button = element("button", { onclick: copy, "aria-label": `Copy the ${name} strategy` }, "Copy");
    return element("div", { class: "card" }, element("div", { class: "bar" }, element("h3", {}, name), button), shown);
  };
  const miss = ({ article, lacks }) => {
    const wanting = lacks.map((at) => concepts[at].map((heading) => heading.name).join(" or ")).join("; ");
    const { id, title } = articles[article];
    return element("li", { value: article + 1 }, title || id, wanting && element("span", { class: "note" }, ` Lacks ${wanting}`));
  };
  if (!concepts.length) return section("strategy", "Draft strategy", element("p", {}, "These articles share too little for one."));
  return section(
    "strategy",
    "Draft strategy",
    element("div", { class: "ways" }, syntax("PubMed", pubmed), syntax("Ovid", ovid)),
    element("p", {}, `It finds ${found.length} of the ${plural(articles.length, "seed")}${missed.length ? ", and misses:" : "."}`),
    element("ol", {}, missed.map(miss)),
  );
}

function grid({ headings, articles }) {
  const body = element("tbody");
  const order = element("select", { "aria-label": "Order", onchange: fill }, Object.keys(ORDERS).map((name) => element("option", {}, name)));
  const [tags, all] = [0, 1].map(() => element("input", { type: "checkbox", onchange: fill }));
  const mark = (heading, at) => {
    if (!heading.articles.includes(at)) return element("td");
    const [sign, meaning] = heading.major.includes(at) ? ["★", "major topic"] : ["●", "has it"];
    const { source } = articles[at];
    return element("td", { class: source }, element("span", { role: "img", "aria-label": `${meaning}, ${source}` }, sign));
  };
  const row = (heading) => element(
    "tr",
    {},
    element("th", { scope: "row" }, heading.name),
    element("td", { class: "number" }, heading.count),
    element("td", { class: "number" }, heading.distinctiveness.toFixed(2)),
    articles.map((_, at) => mark(heading, at)),
  );
  function fill() {
    const rows = headings.filter((heading) => tags.checked || !heading.check_tag).sort(ORDERS[order.value]);
    body.replaceChildren(...rows.slice(0, all.checked ? Infinity : ROWS_AT_FIRST).map(row));
  }
  fill();
  const numbers = articles.map(({ title, id }, at) => element("th", { scope: "col", title: title || id }, at + 1));
  return section(
    "grid",
    "Headings by article",
    element("div", { class: "controls" }, order, element("label", {}, tags, " Check tags"), element("label", {}, all, " Every heading")),
    scrolling("Headings by article", element("table", {}, element("thead", {}, element("tr", {}, headers("Heading", "Seeds", "Distinctive"), numbers)), body)),
    element("p", { class: "note" }, "★ marks a major topic. Grey marks are the model's suggestions, for records with no indexing."),
  );
}

function explosions({ explosions }) {
  const row = ({ name, count, exploded_count: exploded, narrower }) => element(
    "tr",
    {},
    element("th", { scope: "row" }, name),
    [count, exploded].map((number) => element("td", { class: "number" }, number)),
    element("td", { class: "prose" }, narrower.join("; ")),
  );
  const head = element("thead", {}, element("tr", {}, headers("Heading", "Alone", "Exploded", "Takes in")));
  const table = scrolling("Explosions", element("table", {}, head, element("tbody", {}, explosions.map(row))));
  return section("explosions", "Where exploding covers more", explosions.length ? table : element("p", {}, "Nowhere in this set."));
}

function articles({ articles }) {
  const sources = { indexed: "own indexing", suggested: "suggested headings", none: "no headings" };
  const item = ({ id, title, source, flag }) => element(
    "li", {}, title, element("span", { class: "note" }, ` ${[id, sources[source], flag].filter(Boolean).join(" · ")}`),
  );
  return section("articles", "The articles", element("ol", {}, articles.map(item)));
}
