"""Queries for the evidence that a document is about a patient's disease, genes and alterations.

Each scores from 0 to about 1, so that one set of weights suits rare and common cancers alike.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, combinations

from metaindex.formats.search.documents import MALE
from metaindex.search.index import fields
from metaindex.search.language.analysis import Words, phrases
from metaindex.search.patient import Patient
from metaindex.search.query.expansion import Alteration, Disease, Expansion, Marker
from metaindex.search.query.tree import (
    Best,
    Phrase,
    Query,
    Scale,
    Tags,
    Weighted,
    Without,
    any_of,
    mean_of,
    present,
)

SYNONYM, CODON = 0.85, 0.5
ADULT_AGE, ELDERLY_AGE = 18, 60
MAX_TOPIC_WORDS = 30
CHILDREN = (
    "children, child, pediatric, childhood, young patients, younger patients, infant, adolescent"
)
WOMEN = "women, postmenopausal, premenopausal"
ELDERLY = "elderly, older patients, older adults"
# A patient who lacks a marker is served by trials that deny it, not by those named for it.
WHERE_LACKING = {
    fields.AFFIRMED: (fields.AFFIRMED, fields.EXCLUDED),
    fields.SUBJECT: (fields.EXCLUDED,),
}


@cache
def listed(words: str) -> tuple[Words, ...]:
    return tuple(dict.fromkeys(phrases(words.split(","))))


def best(field: str, spellings: Iterable[Words]) -> Query:
    return Best(tuple(Phrase(field, words, Scale.LEVEL) for words in spellings))


def share_of(field: str, words: str) -> Query:
    return mean_of(Phrase(field, each, Scale.LEVEL) for each in listed(words))


def each_word(field: str, words: Words) -> Query:
    return mean_of(Phrase(field, (word,), Scale.LEVEL) for word in words)


def named(field: str, names: Sequence[Words], synonyms: Sequence[Words]) -> Query:
    main, others = _shortest(tuple(names), tuple(synonyms))
    return Best((best(field, main), Weighted(best(field, others), SYNONYM)))


@lru_cache(maxsize=1024)
def _shortest(*ranks: tuple[Words, ...]) -> list[list[Words]]:
    """A phrase that holds another, of its rank or an earlier one, can add nothing but time."""
    seen: set[Words] = set()
    kept = []
    for rank in ranks:
        new = [words for words in dict.fromkeys(rank) if words not in seen]
        seen.update(new)
        kept.append([words for words in new if seen.isdisjoint(_parts(words))])
    return kept


def _parts(words: Words) -> Iterator[Words]:
    spans = combinations(range(len(words) + 1), 2)
    return (words[start:end] for start, end in spans if end - start < len(words))


def disease_named(disease: Disease, field: str) -> Query:
    return named(field, [disease.name], [*disease.synonyms, *disease.acronyms])


def disease_found(disease: Disease, field: str, tags: str, broad: bool = False) -> Query:
    """The tags stand for synonyms and subtypes, at far less cost than their phrases."""
    untagged = [] if disease.concepts else disease.synonyms
    names = best(field, [disease.site if broad else disease.name, *untagged])
    concepts = disease.family + disease.parents * broad
    return any_of([names, best(field, disease.acronyms), Tags(tags, concepts)])


def genes(expansion: Expansion, field: str) -> list[Query]:
    lacking = [m for a in expansion.alterations if a.is_lacking for m in a.markers]
    return [
        Best(tuple(named(place, marker.names, marker.synonyms) for place in places))
        for marker in expansion.markers
        for places in [WHERE_LACKING.get(field, (field,)) if marker in lacking else (field,)]
    ]


def gene_family(expansion: Expansion, field: str) -> Query:
    return best(field, [words for marker in expansion.markers for words in marker.relatives])


def mentioned(marker: Marker) -> Query:
    """In an abstract or its title. A gene's tag stands for its long names, which are slow."""
    synonyms = [words for words in marker.synonyms if len(words) <= 2 or not marker.gene]
    tagged = Tags(fields.ENTITIES, (marker.gene.id,) if marker.gene else ())
    in_title = named(fields.TITLE, marker.names, [])
    return any_of([tagged, in_title, named(fields.TEXT, marker.names, synonyms)])


def share_of_mentions(marker: Marker) -> Query:
    """High where the gene makes up much of the genes and diseases that an abstract mentions."""
    if marker.gene:
        return best(fields.ENTITIES, [(marker.gene.id,)])
    return named(fields.TEXT, marker.names, marker.synonyms)


def drugs(expansion: Expansion, field: str) -> Query:
    return Best(tuple(Weighted(present(Phrase(field, d)), link) for d, link in expansion.drugs))


def with_status(terms: Iterable[Sequence[str]], *places: str) -> Query:
    """Takes terms for each marker. More markers count for more, but not in proportion."""
    each = tuple(Best(tuple(Tags(place, tuple(own)) for place in places)) for own in terms)
    return Weighted(any_of(each), max(len(each), 1) ** -0.5)


def variants(expansion: Expansion, field: str) -> Query:
    """1 for one of the patient's variants, and less for another change at the same codon."""
    exact = [words for a in expansion.alterations for words in a.variants + a.variant_synonyms]
    codons = [words for alteration in expansion.alterations for words in alteration.codons]
    return Best((present(best(field, exact)), Weighted(present(best(field, codons)), CODON)))


def changes(expansion: Expansion, field: str, mutations: bool) -> Query:
    """Most papers on a gene speak of mutations, so that word tells less than "amplification"."""
    chosen = (a for a in expansion.alterations if a.is_mutation == mutations)
    return Best(tuple(dict.fromkeys(_change(alteration, field) for alteration in chosen)))


def _change(alteration: Alteration, field: str) -> Query:
    parts = [
        (alteration.changes, best(field, alteration.changes)),
        (alteration.description, each_word(field, alteration.description)),
    ]
    return mean_of(query for words, query in parts if words)


def suits(patient: Patient, text: str, worth_to_a_child: float = 1) -> Query:
    """A title tells whom a study is for, even where the record states no limits."""
    age, others = patient.age, [*listed(WOMEN)] * (patient.sex == MALE)
    if age is not None:
        others += listed(CHILDREN) * (age >= ADULT_AGE) + listed(ELDERLY) * (age < ELDERLY_AGE)
    fits = Without(best(fields.TITLE, others))
    if age is None or age >= ADULT_AGE:
        return fits
    return any_of([fits, Weighted(present(best(text, listed(CHILDREN))), worth_to_a_child)])


def rarity(field: str, words: Iterable[str]) -> tuple[Query, ...]:
    distinct = list(dict.fromkeys(words))[:MAX_TOPIC_WORDS]
    return tuple(Phrase(field, (word,), Scale.RARITY) for word in distinct)


def topic_words(expansion: Expansion) -> Iterator[str]:
    yield from expansion.disease.name
    for alteration in expansion.alterations:
        names = [marker.names[0] for marker in alteration.markers]
        kinds = [] if alteration.is_mutation else alteration.changes[:1]
        yield from chain(*names, *alteration.variants, *kinds, alteration.description)
