"""What the collection itself teaches: acronyms, a gene's drugs, and the statuses asked for.

Executors count sightings while they prepare documents. The driver adds them up and stores the
reliable ones beside the index.
"""

import json
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from metaindex.formats.search.documents import Document
from metaindex.formats.vocabularies.knowledge import NCIT
from metaindex.search.biomarkers.statuses import from_term
from metaindex.search.language.abbreviations import definitions
from metaindex.search.language.analysis import Words, phrases
from metaindex.search.language.knowledge import GENE, MESH, Knowledge, loose_key, open_database

# The stems that the WHO gives to kinase inhibitors, antibodies and other targeted drugs.
DRUG_STEM = r"(?:nib|mab|lisib|ciclib|parib|degib|limus|sertib|rasib|clax|nostat|madlin)\b"
# Until it has a name, a drug has a code like AZD4547 or AG-120.
DRUG_NAME = re.compile(rf"\b(?:[A-Za-z]{{3,20}}{DRUG_STEM}|(?!CD|NCT)[A-Z]{{2,5}}-?\d{{3,8}}\b)")
ACRONYM, DRUG, EVERY_TITLE = "acronym", "drug", ""
REQUIREMENT = "requirement"
# Saved pages of the trial registry's API that say that another follows, and that do not.
EARLIER_PAGE, LAST_PAGE = "page|earlier|", "page|last|"
SHORTEST_ACRONYM, FEWEST_DEFINITIONS, USUAL_MEANING = 3, 3, 0.6
# A drug's share is of its titles plus a few, so that one coincidence proves little.
FEWEST_TITLES, UNSEEN_TITLES, LEAST_SHARE = 2, 2, 0.25
MAX_DRUGS_A_TITLE, MAX_SIGHTINGS = 10, 2_000_000
TABLES = """
    create table acronyms (short primary key, long, key, concept, count) without rowid;
    create index acronyms_by_key on acronyms (key);
    create index acronyms_by_concept on acronyms (concept);
    create table drugs (gene, drug, share, primary key (gene, drug)) without rowid;
    create table requirements (marker, term, primary key (marker, term)) without rowid;
"""

# How many documents have each "kind|subject|term".
Sightings = Counter[str]


def sightings(documents: Sequence[Document], entities: Sequence[str]) -> Sightings:
    """`entities` has, for each document, the ids of its genes among others."""
    defined = [dict(definitions((d.title, d.text))) for d in documents]
    drugs = [DRUG_NAME.findall(document.title)[:MAX_DRUGS_A_TITLE] for document in documents]
    texts = list({t for of in (*defined, *map(dict.values, defined), *drugs) for t in of})
    terms = dict(zip(texts, map(" ".join, phrases(texts)), strict=True))
    pages = (d.has_next_page for d in documents if d.has_next_page is not None)
    seen: Sightings = Counter(EARLIER_PAGE if has_next else LAST_PAGE for has_next in pages)
    for meanings, named, tags in zip(defined, drugs, entities, strict=True):
        for short, long in meanings.items():
            if len(short) >= SHORTEST_ACRONYM:
                seen[f"{ACRONYM}|{terms[short]}|{terms[long]}"] += 1
        if named:
            genes = {EVERY_TITLE, *(tag for tag in tags.split() if tag.startswith(GENE))}
            seen.update({f"{DRUG}|{terms[drug]}|{gene}" for drug in named for gene in genes})
    return seen


def add_sightings(total: Sightings, more: Mapping[str, int]) -> None:
    """The rarest are forgotten whenever there are too many, which bounds the driver's memory."""
    total.update(more)
    if len(total) > MAX_SIGHTINGS:
        for rare, _ in total.most_common()[MAX_SIGHTINGS // 2 :]:
            if not rare.startswith((REQUIREMENT, EARLIER_PAGE, LAST_PAGE)):
                del total[rare]


def write_mined(path: Path, seen: Sightings, knowledge: Knowledge) -> None:
    kinds: dict[str, dict[str, Sightings]] = defaultdict(dict)
    for sighting, count in sorted(seen.items()):
        kind, subject, term = sighting.split("|")
        kinds[kind].setdefault(subject, Counter())[term] = count
    drugs = [
        (gene, drug, round(share, 2))
        for drug, genes in kinds[DRUG].items()
        # The gene EP300 looks like a drug's code.
        if not knowledge.gene(drug)
        for gene, count in genes.items()
        if gene != EVERY_TITLE and count >= FEWEST_TITLES
        if (share := count / (genes[EVERY_TITLE] + UNSEEN_TITLES)) >= LEAST_SHARE
    ]
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(TABLES)
        acronyms = _usual_meanings(kinds[ACRONYM], knowledge)
        database.executemany("insert into acronyms values (?, ?, ?, ?, ?)", acronyms)
        database.executemany("insert into drugs values (?, ?, ?)", drugs)
        asked = {(s.marker, term) for term in kinds[REQUIREMENT] for s in from_term(term)}
        database.executemany("insert into requirements values (?, ?)", sorted(asked))


def _usual_meanings(
    acronyms: Mapping[str, Sightings], knowledge: Knowledge
) -> Iterator[tuple[str, str, str, str | None, int]]:
    for short, meanings in acronyms.items():
        if meanings.total() < FEWEST_DEFINITIONS:
            continue
        long = max(meanings, key=meanings.__getitem__)
        words = tuple(long.split())
        key = loose_key(words)
        count = sum(n for other, n in meanings.items() if loose_key(tuple(other.split())) == key)
        if short and words and count >= max(FEWEST_DEFINITIONS, USUAL_MEANING * meanings.total()):
            concept = knowledge.named(NCIT, words) or knowledge.named(MESH, words)
            yield short, long, key, concept.id if concept else None, count


class Mined:
    """Reads what `write_mined` stored."""

    def __init__(self, path: Path) -> None:
        self._database = open_database(path, "drugs")

    def meaning(self, acronym: Words) -> Words:
        rows = self._among("select long from acronyms where short", [" ".join(acronym)])
        return tuple(rows[0][0].split()) if rows else ()

    def acronyms(self, names: Sequence[Words], concepts: Sequence[str] = ()) -> list[Words]:
        """Those of the names and of the concepts, the commonest first."""
        select = "select count, short from acronyms where"
        rows = self._among(f"{select} key", list(map(loose_key, names)))
        rows += self._among(f"{select} concept", concepts)
        return [tuple(short.split()) for _, short in sorted(set(rows), reverse=True)]

    def drugs(self, genes: Sequence[str]) -> dict[Words, float]:
        """For each drug, the largest share of its documents that name one of the genes."""
        rows = self._among("select share, drug from drugs where gene", genes)
        return {tuple(drug.split()): share for share, drug in sorted(rows)}

    def requirements(self, markers: Sequence[str]) -> list[str]:
        """The index's terms for all that any document asks of these markers."""
        return [
            t
            for (t,) in self._among("select distinct term from requirements where marker", markers)
        ]

    def _among(self, query: str, values: Sequence[str]) -> list[Any]:
        among = f"{query} in (select value from json_each(?))"
        return self._database.execute(among, (json.dumps(values),)).fetchall()
