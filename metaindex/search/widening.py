"""Widens an expansion for the default preset, beyond the vocabularies that the paper used."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, pairwise

from metaindex.formats.knowledge import NCIT
from metaindex.search.abbreviations import CANCER_WORD
from metaindex.search.analysis import Words, phrases
from metaindex.search.expansion import (
    SHORT_WORD,
    Alteration,
    Disease,
    Expansion,
    Frequencies,
    Marker,
    distinct,
    expand_disease,
)
from metaindex.search.knowledge import GENERIC_STEMS, MESH, Concept, Knowledge
from metaindex.search.mining import Mined

MAX_ACRONYMS, MAX_DRUGS, MAX_PAIRS = 6, 16, 3
MORE_GENE_CONTEXTS = ("positive", "rearrangement")
# Families whose members differ in their first letter, not in a last number.
LETTERED_FAMILY = re.compile(r"[HKN](RAS)|[ABC](RAF)|N(TRK)\d")


def widened(
    expansion: Expansion, knowledge: Knowledge, mined: Mined, frequencies: Frequencies
) -> Expansion:
    genes = [marker.gene.id for marker in _carried(expansion) if marker.gene]
    return replace(
        expansion,
        disease=_disease(expansion.disease, knowledge, mined),
        alterations=[_alteration(alteration, mined) for alteration in expansion.alterations],
        drugs=_strongest(mined.drugs(genes), frequencies),
    )


def _carried(expansion: Expansion) -> list[Marker]:
    return [m for a in expansion.alterations if not a.finding.absent for m in a.markers]


def _strongest(
    drugs: dict[Words, float], frequencies: Frequencies
) -> tuple[tuple[Words, float], ...]:
    likely = sorted(drugs.items(), key=lambda drug: -drug[1])[: 3 * MAX_DRUGS]
    words = sorted({word for drug, _ in likely for word in drug})
    used = {word for word, count in zip(words, frequencies(words), strict=True) if count}
    return tuple(drug for drug in likely if used.issuperset(drug[0]))[:MAX_DRUGS]


def _disease(disease: Disease, knowledge: Knowledge, mined: Mined) -> Disease:
    if not disease.concepts and (meaning := mined.meaning(disease.name)):
        typed = disease.name
        concept = knowledge.named(NCIT, meaning) or knowledge.named(MESH, meaning)
        disease = expand_disease(concept.name, knowledge) if concept else disease
        synonyms = distinct([typed, meaning, *disease.synonyms], [disease.name])
        disease = replace(disease, synonyms=synonyms)
    acronyms = mined.acronyms([disease.name, *disease.synonyms], disease.family)[:MAX_ACRONYMS]
    return replace(disease, acronyms=acronyms, parents=_broader(disease, knowledge))


def _broader(disease: Disease, knowledge: Knowledge) -> tuple[str, ...]:
    """The cancers above this one: its parents, and ancestors for as long as they share its site.

    So Pancreatic Carcinoma is above Pancreatic Ductal Adenocarcinoma. MeSH's parents must share
    the site too where the Thesaurus has some, since it puts Melanoma under Neuroendocrine Tumors.
    """
    site = set(chain(disease.name, *disease.synonyms)) - GENERIC_STEMS - {"cell"}
    parents = [c for c in map(knowledge.concept, disease.parents) if c and _is_cancer(c)]
    found = [parent for parent in parents if parent.vocabulary == NCIT] or parents
    above = parents
    while above:
        names = phrases([concept.name for concept in above])
        kept = [c for c, name in zip(above, names, strict=True) if site.intersection(name)]
        found = [*found, *kept]
        above = [
            p for c in kept for p in knowledge.parents(c.id) if _is_cancer(p) and p not in found
        ]
    return tuple(dict.fromkeys(concept.id for concept in found))


def _is_cancer(concept: Concept) -> bool:
    return bool(CANCER_WORD.search(concept.name))


def _alteration(alteration: Alteration, mined: Mined) -> Alteration:
    markers, finding = alteration.markers, alteration.finding
    is_bare = not (finding.changes or finding.variants or finding.absent)
    if is_bare and all(not m.gene and mined.meaning(m.names[0]) for m in markers):
        # A bare symbol is taken for a mutated gene, but MSI and AFP are other things.
        alteration = replace(alteration, changes=[], is_mutation=False)
    wider = [_gene(m, m.gene.name) if m.gene else _biomarker(m, mined) for m in markers]
    return replace(alteration, markers=wider)


def _gene(marker: Marker, symbol: str) -> Marker:
    family = LETTERED_FAMILY.fullmatch(symbol)
    stem = family[family.lastindex or 0] if family else ""
    # Analysis takes the last letter of KRas for a plural's.
    spellings = [symbol[:-1]] if stem == "RAS" else []
    if len(symbol) == SHORT_WORD and symbol.isalpha():
        spellings += [f"{symbol.lower()} {word}" for word in MORE_GENE_CONTEXTS]
    return _with(marker, phrases(spellings), phrases([stem, stem.lower()]))


def _biomarker(marker: Marker, mined: Mined) -> Marker:
    name = marker.names[0]
    acronyms = mined.acronyms([name, *marker.synonyms])[:2]
    # A finding in the user's own words is seldom in a document word for word.
    pairs = list(pairwise(name))[-MAX_PAIRS:] if len(name) > 2 else []
    return _with(marker, [mined.meaning(name), *acronyms], pairs)


def _with(marker: Marker, synonyms: Iterable[Words], relatives: Iterable[Words]) -> Marker:
    return replace(
        marker,
        synonyms=distinct([*marker.synonyms, *synonyms], marker.names),
        relatives=distinct([*marker.relatives, *relatives]),
    )
