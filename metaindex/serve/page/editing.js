// What a reviewer can do to one entry. `save` takes the changed entries, and words for the change.

import { call } from "./common.js";
import { asMedline } from "./entries.js";
import { pick } from "./picker.js";

const MATCHES_SHOWN = 12;

const describe = (ui) => call(`api/headings/${encodeURIComponent(ui)}`);
const accepted = (entry, changes = {}) => ({ ...entry, ...changes, verdict: "accepted" });
const containing = (terms, typed) => terms.filter((term) => term.name.toLowerCase().includes(typed.trim().toLowerCase()));

function entryFor({ ui, name, kind }, entries) {
  const added = { ui, name, kind, score: null, method: "reviewer", major: false, subheadings: [] };
  return entries.find((entry) => entry.ui === ui) ?? added;
}

// As in MEDLINE, a major heading that has subheadings carries its star on one of them.
function withStar(entry, major, subheadings) {
  const needsOne = major && !subheadings.some((term) => term.major);
  const starred = subheadings.map((term, at) => ({ ...term, major: major && (term.major || (needsOne && !at)) }));
  return accepted(entry, { major, subheadings: starred });
}

export function toggleStar(entry, save) {
  const changed = withStar(entry, !entry.major, entry.subheadings);
  save([changed], `${changed.major ? "starred" : "unstarred"} ${entry.name}`);
}

export function addHeading(entries, save) {
  const detail = (term) => term.entry_term ?? (term.kind === "heading" ? "" : term.kind);
  return pick({
    title: "Add a heading",
    hint: "Type a name, an entry term or a UI.",
    find: async (q) => {
      const found = q.trim() ? await call(`api/headings?${new URLSearchParams({ q, limit: MATCHES_SHOWN })}`) : [];
      return found.map((term) => ({ ...term, detail: detail(term) }));
    },
    choose: (term) => save([accepted(entryFor(term, entries))], `added ${term.name}`),
  });
}

// `direction` is broader or narrower. The star and the subheadings move too, where they may.
export function moveHeading(entry, direction, entries, save) {
  const described = describe(entry.ui);
  return pick({
    title: `Replace ${entry.name} with a ${direction} heading`,
    hint: "Enter chooses.",
    ifNone: `It has no ${direction} heading.`,
    find: async (typed) => containing((await described)[direction], typed),
    choose: async (term) => {
      const target = entryFor(term, entries);
      const own = new Set(target.subheadings.map((each) => each.ui));
      const allowed = new Set((await describe(term.ui)).subheadings.map((each) => each.ui));
      const moved = entry.subheadings.filter((each) => allowed.has(each.ui) && !own.has(each.ui));
      const replacement = withStar(target, entry.major || target.major, byName([...target.subheadings, ...moved]));
      save([{ ...entry, verdict: "rejected" }, replacement], `replaced ${entry.name} with ${term.name}`);
    },
  });
}

const byName = (terms) => terms.toSorted((a, b) => (a.name < b.name ? -1 : 1));

// `current` gives the entry as it stands, since each choice changes it.
export function chooseSubheadings(current, save) {
  const { ui, name, subheadings: first } = current();
  // Its own come first.
  const offering = describe(ui).then(({ subheadings: allowed }) => (
    [...new Map([...first, ...allowed].map((term) => [term.ui, term])).values()]
  ));
  const own = (term) => current().subheadings.find((each) => each.ui === term.ui);

  function change(term, replacement, major) {
    const rest = current().subheadings.filter((each) => each.ui !== term.ui);
    const subheadings = byName(replacement ? [...rest, replacement] : rest);
    const changed = withStar(current(), major || subheadings.some((each) => each.major), subheadings);
    save([changed], `set ${asMedline(changed)}`);
  }
  return pick({
    title: `Subheadings of ${name}`,
    hint: "Enter adds or removes one, and * stars it.",
    ifNone: "It takes no subheadings.",
    find: async (typed) => {
      const offered = await offering;
      const coded = offered.filter((term) => term.code === typed.trim().toUpperCase());
      const starting = offered.filter((term) => term.name.startsWith(typed.trim().toLowerCase()));
      return [...new Set([...coded, ...starting, ...containing(offered, typed)])].map((term) => (
        { ...term, detail: term.code, isChosen: Boolean(own(term)), isMajor: own(term)?.major }
      ));
    },
    choose: (term) => change(term, !own(term) && { ui: term.ui, name: term.name, major: false }, current().major),
    star: (term) => change(term, { ui: term.ui, name: term.name, major: !own(term)?.major }, false),
  });
}
