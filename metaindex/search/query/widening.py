"""Widens an expansion for the default preset, beyond the vocabularies that the paper used."""

import re
from dataclasses import replace
from itertools import chain, pairwise

from metaindex.formats.vocabularies.knowledge import NCIT
from metaindex.search.index.mining import SHORTEST_ACRONYM, Mined
from metaindex.search.language.abbreviations import CANCER_WORD, may_name
from metaindex.search.language.analysis import Words, phrases
from metaindex.search.language.knowledge import GENERIC_STEMS, MESH, Concept, Knowledge
from metaindex.search.query.expansion import (
    SHORT_WORD,
    Alteration,
    Disease,
    Expansion,
    Frequencies,
    Marker,
    distinct,
    expand_disease,
)
from metaindex.text.words import LONGEST_ACRONYM

MAX_ACRONYMS, MAX_DRUGS, MAX_PAIRS = 6, 16, 3
# A cancer with more subtypes than this, such as Carcinoma, says little about the patient.
FEW_SUBTYPES = 150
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
    return [m for a in expansion.alterations if not a.is_lacking for m in a.markers]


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
    acronyms = mined.acronyms([disease.name, *disease.synonyms], disease.family)
    return replace(
        disease,
        synonyms=_unmistakable(disease.name, disease.synonyms, acronyms, mined),
        acronyms=acronyms[:MAX_ACRONYMS],
        parents=_broader(disease, knowledge),
    )


def _unmistakable(
    name: Words, synonyms: list[Words], acronyms: list[Words], mined: Mined
) -> list[Words]:
    """The synonyms and the name's initials, less those that the collection defines otherwise.

    SCLC is not squamous cell lung cancer. `acronyms` are those known to stand for this name.
    """
    initials = "".join(word[0] for word in name if word.isalpha()).upper()
    guessed = [(initials,)] * (SHORTEST_ACRONYM <= len(initials) <= LONGEST_ACRONYM)
    return [w for w in distinct([*synonyms, *guessed]) if w in acronyms or not mined.meaning(w)]


def _broader(disease: Disease, knowledge: Knowledge) -> tuple[str, ...]:
    """The cancers above this one: its parents, and ancestors that share its site or are narrow.

    So Bile Duct Carcinoma is above Cholangiocarcinoma. MeSH's tree is much coarser, so where the
    Thesaurus has parents, MeSH's count only if they share the site.
    """
    site = set(chain(disease.name, *disease.synonyms)) - GENERIC_STEMS - {"cell"}
    parents = [c for c in map(knowledge.concept, disease.parents) if c and _is_cancer(c)]
    found = [parent for parent in parents if parent.vocabulary == NCIT] or parents
    above = parents
    while above:
        names = phrases([concept.name for concept in above])
        kept = [
            concept
            for concept, name in zip(above, names, strict=True)
            if site.intersection(name)
            or (concept.vocabulary == NCIT and knowledge.is_narrow(concept.id, FEW_SUBTYPES))
        ]
        found = [*found, *kept]
        higher = {p.id: p for concept in kept for p in knowledge.parents(concept.id)}
        above = [parent for parent in higher.values() if _is_cancer(parent) and parent not in found]
    return tuple(dict.fromkeys(concept.id for concept in found))


def _is_cancer(concept: Concept) -> bool:
    return bool(CANCER_WORD.search(concept.name))


def _alteration(alteration: Alteration, mined: Mined) -> Alteration:
    markers, finding = alteration.markers, alteration.finding
    is_bare = not (finding.changes or finding.variants or alteration.is_lacking)
    if is_bare and all(not m.gene and mined.meaning(m.names[0]) for m in markers):
        # A bare symbol is taken for a mutated gene, but MSI and AFP are other things.
        alteration = replace(alteration, changes=[], is_mutation=False)
    wider = [_gene(m, m.gene, mined) if m.gene else _biomarker(m, mined) for m in markers]
    return replace(alteration, markers=wider)


def _gene(marker: Marker, gene: Concept, mined: Mined) -> Marker:
    symbol, full_names = gene.name, " ".join(gene.full_names).lower()

    def is_the_gene(words: Words) -> bool:
        """ROS is reactive oxygen species, and no family of ROS1."""
        meaning = mined.meaning(words)
        return not meaning or may_name(" ".join(meaning), full_names)

    family = LETTERED_FAMILY.fullmatch(symbol)
    stem = family[family.lastindex or 0] if family else ""
    # Analysis takes the last letter of KRas for a plural's.
    spellings = [symbol[:-1]] if stem == "RAS" else []
    if len(symbol) == SHORT_WORD and symbol.isalpha():
        spellings += [f"{symbol.lower()} {word}" for word in MORE_GENE_CONTEXTS]
    spelled_out = [mined.meaning(name) for name in marker.names[:1] if is_the_gene(name)]
    synonyms = [*filter(is_the_gene, marker.synonyms), *phrases(spellings), *spelled_out]
    relatives = [*filter(is_the_gene, marker.relatives), *phrases([stem, stem.lower()])]
    return replace(marker, synonyms=distinct(synonyms, marker.names), relatives=distinct(relatives))


def _biomarker(marker: Marker, mined: Mined) -> Marker:
    name = marker.names[0]
    acronyms = mined.acronyms([name, *marker.synonyms])
    synonyms = _unmistakable(name, marker.synonyms, acronyms, mined)
    synonyms = distinct([*synonyms, mined.meaning(name), *acronyms[:2]], marker.names)
    # A finding in the user's own words is seldom in a document word for word.
    pairs = list(pairwise(name))[-MAX_PAIRS:] if len(name) > 2 else []
    return replace(marker, synonyms=synonyms, relatives=distinct([*marker.relatives, *pairs]))
