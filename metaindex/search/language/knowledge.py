"""Genes, diseases and headings with their synonyms, in an SQLite file that opens at once."""

import json
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from metaindex.errors import WorkspaceError
from metaindex.formats.search.pubtator import gene_entity, mesh_entity
from metaindex.formats.vocabularies.knowledge import (
    COSMIC,
    HGNC,
    NCBI,
    NCIT,
    OMOP,
    OMOP_SYNONYM,
    VARIANT,
    Entry,
)
from metaindex.search.language.abbreviations import CANCER_WORD
from metaindex.search.language.analysis import Words, apart, phrases

GENE, MESH = "gene", "mesh"
# Patients and vocabularies use these interchangeably, as in Lung Cancer and Lung Neoplasms.
CANCER_STEMS = frozenset(("cancer", "carcinoma", "neoplasm", "tumor", "malign"))
GENERIC_STEMS = CANCER_STEMS | {"adenocarcinoma"}
# The Thesaurus has terms like "AML - Acute Myeloid Leukemia" and "Acute Myeloid Leukemia (AML)".
NAMED_ACRONYM = re.compile(r"([A-Z][A-Za-z\d-]{1,7}) - (.+)|(.+) \(([A-Z][A-Z\d-]{1,7})\)")
TABLES = """
    create table concepts (id primary key, name, synonyms, full_names) without rowid;
    create table names (vocabulary, key, rank, id, primary key (vocabulary, key, rank, id))
        without rowid;
    create table edges (parent, child, primary key (parent, child)) without rowid;
    create index edges_by_child on edges (child);
    create table variants (gene, name, synonym, primary key (gene, name, synonym)) without rowid;
"""
FAMILY = """with recursive reached(id) as
    (values (?) union select child from edges join reached on parent = id)"""
# MeSH files Melanoma under Neuroendocrine Tumors, and an oncologist does not.
MISFILED = (mesh_entity("D008545"), mesh_entity("D018358"))


class Concept(NamedTuple):
    """An id is like gene:673, mesh:D008545, ncit:C3224 or omop:141232."""

    id: str
    name: str
    synonyms: Sequence[str] = ()
    full_names: Sequence[str] = ()
    parents: Sequence[str] = ()

    @property
    def vocabulary(self) -> str:
        return self.id.partition(":")[0]


def open_database(path: Path, table: str) -> sqlite3.Connection:
    try:
        address = f"{path.resolve().as_uri()}?immutable=1&mode=ro"
        database = sqlite3.connect(address, uri=True, check_same_thread=False)
        database.execute(f"select 1 from {table} limit 1")
    except sqlite3.Error as error:
        advice = "run `metaindex search index` again"
        raise WorkspaceError(f"{path}: the index is damaged ({error}); {advice}") from None
    return database


class Knowledge:
    def __init__(self, path: Path) -> None:
        self._database = open_database(path, "concepts")

    def gene(self, symbol: str) -> Concept | None:
        """The gene with this symbol, else the only or best-known gene with this alias."""
        return self._named(GENE, symbol_key(symbol))

    def named(self, vocabulary: str, words: Words) -> Concept | None:
        """Word order is ignored, and failing that, which word for cancer is used."""
        return self._named(vocabulary, name_key(words)) or self._named(vocabulary, loose_key(words))

    def parents(self, concept_id: str) -> list[Concept]:
        ids = self._column("select parent from edges where child = ? order by 1", concept_id)
        return list(filter(None, map(self.concept, ids)))

    def family(self, concept_id: str) -> list[str]:
        """The concept and everything below it."""
        return self._column(f"{FAMILY} select id from reached", concept_id)

    def is_narrow(self, concept_id: str, most: int) -> bool:
        """True if its family has at most so many members. A large one is not read to the end."""
        query = f"{FAMILY} select id from reached limit 1 offset ?"
        return not self._column(query, concept_id, most)

    def cancer_names(self) -> list[str]:
        query = "select id, name, synonyms from concepts where id not like 'gene:%'"
        rows = self._database.execute(query)
        cancers = (row for row in rows if not row[0].startswith(MESH) or CANCER_WORD.search(row[1]))
        return [term for _, name, others in cancers for term in (name, *json.loads(others))]

    def gene_symbols(self) -> list[str]:
        return self._column("select name from concepts where id like 'gene:%'")

    def variant_synonyms(self, symbol: str, variant: str) -> list[str]:
        query = "select synonym from variants where gene = ? and name = ? order by 1"
        return self._column(query, symbol, variant)

    def concept(self, concept_id: str) -> Concept | None:
        row = self._database.execute(
            "select * from concepts where id = ?", (concept_id,)
        ).fetchone()
        return row and Concept(row[0], row[1], json.loads(row[2]), json.loads(row[3]))

    def _named(self, vocabulary: str, key: str) -> Concept | None:
        query = "select id from names where vocabulary = ? and key = ? order by rank, id limit 1"
        return next(map(self.concept, self._column(query, vocabulary, key)), None)

    def _column(self, query: str, *values: str | int) -> list[str]:
        return [row[0] for row in self._database.execute(query, values)]


def symbol_key(symbol: str) -> str:
    return "".join(filter(str.isalnum, symbol)).upper()


def name_key(words: Words) -> str:
    return " ".join(sorted(apart(words))).lower()


def loose_key(words: Words) -> str:
    return "~" + name_key(
        tuple({"cancer" if word in CANCER_STEMS else word for word in apart(words)})
    )


def write_knowledge(path: Path, concepts: Sequence[Concept], entries: Iterable[Entry]) -> None:
    variants = [(e.id, e.name, e.synonyms[0]) for e in entries if e.source == VARIANT]
    rows: dict[str, list[tuple[Any, ...]]] = {
        "concepts": [(*c[:2], json.dumps(c.synonyms), json.dumps(c.full_names)) for c in concepts],
        "names": list(_names(concepts)),
        "edges": [(up, c.id) for c in concepts for up in c.parents if (c.id, up) != MISFILED],
        "variants": variants + [(gene, coding, protein) for gene, protein, coding in variants],
    }
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(TABLES)
        for table, values in rows.items():
            if values:
                places = ", ".join("?" * len(values[0]))
                insert = f"insert or ignore into {table} values ({places})"
                database.executemany(insert, sorted(set(values)))


def _names(concepts: Sequence[Concept]) -> Iterator[tuple[str, str, int, str]]:
    """The lowest rank wins a shared name: a preferred name, then the concept with more synonyms."""
    terms = [
        (concept, term, -len(concept.synonyms) - 10_000 * (term == concept.name))
        for concept in concepts
        for term in (concept.name, *concept.synonyms)
    ]
    for concept, term, rank in terms:
        if concept.vocabulary == GENE:
            yield GENE, symbol_key(term), rank, concept.id
    others = [entry for entry in terms if entry[0].vocabulary != GENE]
    for (concept, _, rank), words in zip(others, phrases([e[1] for e in others]), strict=True):
        if words:
            yield concept.vocabulary, name_key(words), rank, concept.id
        if not CANCER_STEMS.isdisjoint(words):
            yield concept.vocabulary, loose_key(words), rank, concept.id


def mesh_concepts(rows: Sequence[dict[str, Any]]) -> list[Concept]:
    """Takes descriptors as rows of `formats.mesh.SCHEMA`."""
    at = {number: mesh_entity(row["ui"]) for row in rows for number in row["tree_numbers"]}
    return [
        Concept(
            mesh_entity(row["ui"]),
            row["name"],
            [term for term in row["terms"] if term != row["name"]],
            parents=[at[up] for n in row["tree_numbers"] if (up := n.rpartition(".")[0]) in at],
        )
        for row in rows
    ]


def disease_concepts(entries: Iterable[Entry]) -> list[Concept]:
    by_source = _by_source(entries)
    synonyms = defaultdict(list)
    for entry in by_source[OMOP_SYNONYM]:
        synonyms[entry.id].append(entry.name)
    omop = [Concept(f"{OMOP}:{e.id}", e.name, synonyms[e.id]) for e in by_source[OMOP]]
    thesaurus = [
        Concept(
            f"{NCIT}:{entry.id}",
            entry.name,
            list(dict.fromkeys(part for term in entry.synonyms for part in _acronym_apart(term))),
            parents=[f"{NCIT}:{parent}" for parent in entry.parents],
        )
        for entry in by_source[NCIT]
    ]
    return list({concept.id: concept for concept in omop + thesaurus}.values())


def gene_concepts(entries: Iterable[Entry]) -> list[Concept]:
    """Joins the sources on NCBI's number, or the symbol. Unsafe aliases are left out."""
    by_source = _by_source(entries)
    ids: dict[str, str] = {}
    merged: dict[str, list[Entry]] = defaultdict(list)
    for entry in by_source[NCBI] + by_source[HGNC] + by_source[COSMIC]:
        number = entry.id or ids.get(entry.name, entry.name)
        ids.setdefault(entry.name, number)
        merged[number].append(entry)
    owners = _claimants(merged)
    owners |= {symbol_key(symbol): {number} for symbol, number in reversed(ids.items())}
    concepts = []
    for number, sources in merged.items():
        symbol = sources[0].name
        aliases = dict.fromkeys(a for entry in sources for a in (entry.name, *entry.synonyms))
        safe = [a for a in aliases if a != symbol and _is_safe(a, number, owners)]
        names = list(dict.fromkeys(name for entry in sources for name in entry.full_names))
        concepts.append(Concept(gene_entity(number), symbol, safe, names))
    return concepts


def _claimants(genes: dict[str, list[Entry]]) -> dict[str, set[str]]:
    """The genes with the best claim to each alias. NCBI gives Ki-ras to both KRAS and HRAS.

    A claim is better if more sources make it, and then if the alias has the symbol's letters.
    """
    claims: dict[str, dict[str, tuple[int, bool]]] = defaultdict(dict)
    for number, sources in genes.items():
        keys = Counter(key for e in sources for key in set(map(symbol_key, (e.name, *e.synonyms))))
        letters = set(symbol_key(sources[0].name))
        for key, count in keys.items():
            claims[key][number] = count, letters.issubset(key)
    return {
        key: {number for number, claim in made.items() if claim == strongest}
        for key, made in claims.items()
        for strongest in [max(made.values())]
    }


def _is_safe(alias: str, number: str, owners: dict[str, set[str]]) -> bool:
    """Short aliases nearly always mean something else: PTC, for RET, is a thyroid cancer."""
    key = symbol_key(alias)
    is_long_enough = len(key) > (3 if key.isalpha() else 2) and not key.isdecimal()
    return is_long_enough and number in owners[key]


def _acronym_apart(term: str) -> Iterable[str]:
    found = NAMED_ACRONYM.fullmatch(term)
    return filter(None, found.groups()) if found else (term,)


def _by_source(entries: Iterable[Entry]) -> defaultdict[str, list[Entry]]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.source].append(entry)
    return grouped
