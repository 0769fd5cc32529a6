"""What a complete MEDLINE record holds besides main headings, and a citation's own such indexing.

Each of the four parts is a matrix with a row for each citation. A column of SUBHEADINGS is a pair,
numbered `heading * len(subheadings) + subheading`; one of MAJOR_TOPICS is a heading.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Array, Arrays, Matrix, csr, from_entries, pack, pattern, unpack
from metaindex.formats.citations.record import LABEL_FIELDS
from metaindex.formats.io.bundle import table_bytes, table_from
from metaindex.formats.results.suggestions import CHEMICAL
from metaindex.formats.vocabularies.mesh import QUALIFIER, SCHEMA, SUPPLEMENTARY
from metaindex.mesh.publication_types import FORMER_NAMES, PUBLICATION_TYPES
from metaindex.mesh.subheadings import subheading_table
from metaindex.mesh.vocabulary import Vocabulary

SUBHEADINGS, MAJOR_TOPICS = "subheadings", "major_topics"
TYPES, CONCEPTS = "publication_types", "supplementary_concepts"
PARTS = (SUBHEADINGS, MAJOR_TOPICS, TYPES, CONCEPTS)
# The first of these UIs and branches that a concept is mapped to decides its kind.
KINDS = {
    "D000971": "Protocol",  # Antineoplastic Combined Chemotherapy Protocols
    "D": CHEMICAL,
    **{"C": "Disease", "F": "Disease", "B": "Organism", "A": "Anatomy", "M": "Population"},
}


class Labels(NamedTuple):
    matrix: Matrix
    # False for a citation whose source lacks this part: it is no negative example.
    is_labelled: Array

    def take(self, rows: Array | slice) -> "Labels":
        return Labels(self.matrix[rows], self.is_labelled[rows])


def of_class(records: pa.Table, record_class: int) -> pa.Table:
    return records.filter(pc.equal(records["record_class"], record_class))


def owners_of(items: Matrix, heading_count: int) -> Matrix:
    """Subheadings or stars, with each entry moved to its heading's column. Columns may repeat."""
    headings = items.indices // (items.shape[1] // heading_count)
    return csr(items.data, headings, items.indptr, heading_count)


class CompleteVocabulary:
    """Subheadings, publication types and supplementary concepts, each numbered by its row."""

    def __init__(self, vocabulary: Vocabulary, arrays: Arrays) -> None:
        self.vocabulary, self.arrays = vocabulary, arrays
        self.subheadings = table_from(arrays["subheadings"])
        self.types = table_from(arrays["types"])
        self.concepts = table_from(arrays["concepts"])
        # Concepts by the headings that they are indexed under.
        self.mapped = unpack("mapped", arrays)

    @classmethod
    def build(cls, vocabulary: Vocabulary, records: pa.Table | None) -> "CompleteVocabulary":
        records = SCHEMA.empty_table() if records is None else records
        concepts = of_class(records, SUPPLEMENTARY)
        tables = {
            "subheadings": subheading_table(of_class(records, QUALIFIER)),
            "types": pa.Table.from_pylist([each._asdict() for each in PUBLICATION_TYPES]),
            "concepts": concepts.select(["ui", "name"]).combine_chunks(),
        }
        mapped = _looked_up(concepts["mapped_to"], vocabulary.descriptors["ui"])
        arrays = {name: table_bytes(table) for name, table in tables.items()}
        return cls(vocabulary, arrays | pack("mapped", mapped))

    def table_of(self, part: str) -> pa.Table:
        return {SUBHEADINGS: self.subheadings, TYPES: self.types, CONCEPTS: self.concepts}[part]

    @cached_property
    def listed_pairs(self) -> Array:
        """Headings by the subheadings that the MeSH file allows them."""
        codes, descriptors = self.subheadings["qualifiers"], self.vocabulary.descriptors
        if "qualifiers" not in descriptors.column_names:
            return np.zeros((len(descriptors), len(codes)), bool)
        owners = _looked_up(codes, known := pc.unique(pc.list_flatten(codes)))
        return (_looked_up(descriptors["qualifiers"], known) @ owners.T).toarray()

    @cached_property
    def as_topics(self) -> Array:
        """For each type, the heading for papers about such works, or -1."""
        uis = self.vocabulary.descriptors["ui"]
        return np.asarray(pc.fill_null(pc.index_in(self.types["as_topic"], uis), -1))

    def kinds_of(self, concepts: Array) -> list[str]:
        """Under which kind MEDLINE lists each, going by the headings that it is mapped to."""
        mapped = self.mapped[concepts]
        rows = self.vocabulary.descriptors.select(["ui", "tree_numbers"]).take(mapped.indices)
        marks = [
            {ui, *(place[0] for place in places)}
            for ui, places in zip(*rows.to_pydict().values(), strict=True)
        ]
        found = (set().union(*marks[a:b]) for a, b in pairwise(mapped.indptr))
        return [next((KINDS[mark] for mark in KINDS if mark in own), CHEMICAL) for own in found]

    def labels(self, citations: pa.Table) -> dict[str, Labels]:
        """Each of PARTS. A name that the vocabulary lacks is left out."""
        lists = {
            name: citations[name]
            if name in citations.column_names
            else pa.nulls(len(citations), pa.list_(pa.string()))
            for name in LABEL_FIELDS
        }
        written, types, chemicals, concepts = lists.values()
        given = {name: np.asarray(pc.is_valid(column)) for name, column in lists.items()}
        pairs, major = self._from_medline_form(citations, written)
        names = self.types["name"].to_pylist()
        numbers = {name.lower(): number for number, name in enumerate(names)}
        numbers |= {old.lower(): numbers[new.lower()] for old, new in FORMER_NAMES.items()}
        (typed,) = _parsed(types, lambda name: [[numbers.get(name.lower(), -1)]], [len(names)])
        known = pc.utf8_lower(self.concepts["name"])
        found = sum(_looked_up(column, known, pc.utf8_lower) for column in (chemicals, concepts))
        return {
            SUBHEADINGS: Labels(pairs, given["medline_headings"]),
            MAJOR_TOPICS: Labels(major, np.diff(major.indptr) > 0),
            TYPES: Labels(typed, given["publication_types"]),
            CONCEPTS: Labels(
                Matrix(found, dtype=bool), self._kept_substances(citations, chemicals)
            ),
        }

    def _from_medline_form(self, citations: pa.Table, written: pa.Array) -> list[Matrix]:
        vocabulary, count = self.vocabulary, len(self.subheadings)
        own = (pc.list_flatten(citations[f]).to_pylist() for f in ("heading_names", "heading_uis"))
        ui_of = dict(zip(*own, strict=True))
        numbers: dict[str, int] = {}
        for number, row in enumerate(self.subheadings.to_pylist()):
            numbers |= {term.lower(): number for term in (*row["terms"], *row["qualifiers"])}

        def parse(text: str) -> list[list[int]]:
            name, *subheadings = (part.strip("* ") for part in text.split("/"))
            heading = vocabulary.numbers.get(ui_of.get(name, ""))
            if heading is None and (heading := vocabulary.find(name)) is None:
                return [[], []]
            found = (numbers.get(each.lower().replace(" and ", " & ")) for each in subheadings)
            pairs = [heading * count + number for number in found if number is not None]
            return [pairs, [heading] if "*" in text else []]

        return _parsed(written, parse, [len(vocabulary) * count, len(vocabulary)])

    def _kept_substances(self, citations: pa.Table, chemicals: pa.Array) -> Array:
        """MEDLINE repeats a drug heading among the chemicals, so one without them has lost them."""
        places = self.vocabulary.descriptors["tree_numbers"]
        is_drug = np.zeros(len(self.vocabulary), bool)
        in_branch = pc.starts_with(pc.list_flatten(places), "D")
        is_drug[np.asarray(pc.list_parent_indices(places).filter(in_branch))] = True
        count = np.asarray(pc.fill_null(pc.list_value_length(chemicals), -1))
        return (count > 0) | (count == 0) & ~(self.vocabulary.labels(citations)[0] @ is_drug)


def _looked_up(lists: pa.Array, known: pa.Array, form: Callable = lambda text: text) -> Matrix:
    """A row for each list, with True at each item's place in `known`."""
    places = np.asarray(pc.fill_null(pc.index_in(form(pc.list_flatten(lists)), known), -1))
    rows, kept = np.asarray(pc.list_parent_indices(lists)), places >= 0
    return from_entries(kept[kept], rows[kept], places[kept], (len(lists), len(known)))


def _parsed(
    lists: pa.Array, parse: Callable[[str], Iterable[list[int]]], widths: list[int]
) -> list[Matrix]:
    """A matrix for each width. `parse` gives an item's columns in each; it sees an item once."""
    items = pc.unique(pc.list_flatten(lists))
    holders = _looked_up(lists, items)
    columns = [list(parse(item)) for item in items.to_pylist()]
    matrices = []
    for at, width in enumerate(widths):
        cells = [(item, c) for item, found in enumerate(columns) for c in found[at] if c >= 0]
        rows, places = np.array(cells, np.int64).reshape(-1, 2).T
        meanings = from_entries(np.ones(len(rows), bool), rows, places, (len(items), width))
        matrices.append(pattern(Matrix((holders @ meanings).sorted_indices()), bool))
    return matrices
