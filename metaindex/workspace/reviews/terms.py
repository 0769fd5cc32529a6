"""Looks up what a reviewer may add: headings, their neighbours in the tree, and subheadings."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.formats.citations.record import AUTOMATED, Citation
from metaindex.formats.results.suggestions import Suggestion, Term
from metaindex.mesh.check_tags import CHECK_TAGS
from metaindex.mesh.publication_types import PUBLICATION_TYPES
from metaindex.mesh.subheadings import BUILT_IN
from metaindex.mesh.tree import Tree
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.workspace.reviews.review import (
    BY_RECORD,
    HEADING,
    PUBLICATION_TYPE,
    CitationReview,
    Entry,
    proposed,
)
from metaindex.workspace.reviews.store import NotFoundError

SUBHEADING_NAMES = {ui: name for ui, _, name in BUILT_IN}
SUBHEADING_UIS = {name: ui for ui, _, name in BUILT_IN}
TYPE_NAMES = {each.ui: each.name for each in PUBLICATION_TYPES}


class Terms:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._parents = vocabulary, Tree(vocabulary).parents
        self._children = self._parents.T.tocsr()
        # Publication types are numbered after the headings.
        self._uis = [*vocabulary.uis, *TYPE_NAMES]
        names, lists = pa.array([*vocabulary.names, *TYPE_NAMES.values()]), vocabulary.descriptors
        self._terms = pa.chunked_array([names, *pc.list_flatten(lists["terms"]).chunks])
        self._owners = np.concatenate(
            [np.arange(len(names)), np.asarray(pc.list_parent_indices(lists["terms"]))]
        )
        self._keys = _as_words(self._terms).combine_chunks()

    def search(self, typed: str, limit: int) -> list[dict[str, Any]]:
        """Terms in which each typed word starts a word. Whole matches and prefixes come first."""
        if (ui := typed.strip().upper()) in self._vocabulary.numbers or ui in TYPE_NAMES:
            return [self._brief(ui)]
        key = _as_words(pa.array([typed]))[0].as_py()
        if not (words := sorted(set(key.split()), key=len, reverse=True)):
            return []
        rows, keys = np.arange(len(self._keys)), self._keys
        for word in words:
            has_word = pc.match_substring(keys, f" {word}")
            rows, keys = rows[np.asarray(has_word)], keys.filter(has_word)
        is_whole, is_prefix = np.asarray(pc.equal(keys, key)), np.asarray(pc.starts_with(keys, key))
        is_entry_term = rows >= len(self._uis)
        order = np.lexsort((pc.binary_length(keys), is_entry_term, ~is_prefix, ~is_whole))
        firsts = np.sort(np.unique(self._owners[rows[order]], return_index=True)[1])[:limit]
        return [
            self._brief(self._uis[self._owners[row]])
            | ({"entry_term": self._terms[row].as_py()} if row >= len(self._uis) else {})
            for row in rows[order[firsts]].tolist()
        ]

    def describe(self, ui: str) -> dict[str, Any]:
        if (number := self._vocabulary.numbers.get(ui)) is None:
            raise NotFoundError(f"{ui} is not a heading of this model's vocabulary")
        row = self._vocabulary.descriptors.slice(number, 1).to_pylist()[0]
        above, below = (
            sorted((self._brief(self._uis[n]) for n in links[[number]].indices), key=_name)
            for links in (self._parents, self._children)
        )
        return self._brief(ui) | {
            "entry_terms": [term for term in row["terms"] if term != row["name"]],
            "tree_numbers": row["tree_numbers"],
            "broader": above,
            "narrower": below,
            "subheadings": list(self.subheadings_of(ui).values()),
        }

    def subheadings_of(self, ui: str) -> dict[str, dict[str, str]]:
        """Those that a heading may take, by UI: all, unless the MeSH file listed them."""
        if ui in CHECK_TAGS or (number := self._vocabulary.numbers.get(ui)) is None:
            return {}
        codes = self._vocabulary.descriptors.slice(number, 1).to_pylist()[0].get("qualifiers")
        return {
            own: {"ui": own, "code": code, "name": name}
            for own, code, name in BUILT_IN
            if not codes or code in codes
        }

    def entry(self, ui: str) -> Entry | None:
        if (number := self._vocabulary.numbers.get(ui)) is not None:
            return Entry(ui, self._vocabulary.names[number], HEADING)
        return Entry(ui, TYPE_NAMES[ui], PUBLICATION_TYPE) if ui in TYPE_NAMES else None

    def proposal(
        self, suggestion: Suggestion, model: str, key: str | None = None
    ) -> CitationReview:
        """As `proposed`, with the record's own headings too, which a finished review replaces."""
        review, citation = proposed(suggestion, model, key), suggestion.citation
        entries = {entry.ui: entry for entry in review.entries}
        for own in self.own_entries(citation):
            entry = entries.setdefault(own.ui, own)
            if citation.medline_headings and citation.indexing_method != AUTOMATED:
                entries[own.ui] = entry._replace(major=own.major, subheadings=own.subheadings)
        return review._replace(entries=list(entries.values()))

    def own_entries(self, citation: Citation) -> list[Entry]:
        """The headings that a record came with, with their stars and subheadings."""
        written: dict[str, list[str]] = {}
        for heading in citation.medline_headings or ():
            parts = heading.split("/")
            written.setdefault(parts[0].strip("* "), []).extend(parts)
        entries = []
        for ui, name in zip(citation.heading_uis, citation.heading_names, strict=True):
            number = self._vocabulary.numbers.get(ui, self._vocabulary.find(name))
            if number is None and not ui:
                continue
            parts = written.get(name, [])
            starred = {
                part.strip("* ").lower().replace(" and ", " & "): "*" in part for part in parts
            }
            subheadings = [
                Term(SUBHEADING_UIS[each], each, 1.0, starred[each])
                for each in sorted(SUBHEADING_UIS.keys() & starred.keys() - {name.lower()})
            ]
            entry = Entry(ui, name) if number is None else self.entry(self._uis[number])
            assert entry
            major = any("*" in part for part in parts)
            entries.append(entry._replace(method=BY_RECORD, major=major, subheadings=subheadings))
        return entries

    def _brief(self, ui: str) -> dict[str, Any]:
        entry = self.entry(ui)
        assert entry
        return {"ui": ui, "name": entry.name, "kind": entry.kind}


def _name(term: dict[str, Any]) -> str:
    return term["name"].lower()


def _as_words(terms: Any) -> Any:
    """In lower case with no accents or punctuation, and with a space before every word."""
    plain = pc.replace_substring_regex(pc.utf8_normalize(pc.utf8_lower(terms), "NFD"), r"\pM", "")
    spaced = pc.utf8_trim_whitespace(pc.replace_substring_regex(plain, r"[^\pL\pN]+", " "))
    return pc.utf8_replace_slice(spaced, 0, 0, " ")
