"""The default queries, after what Faessler et al. (2020) found to matter in the best systems.

Clauses score from 0 to about 1, so that one set of weights suits rare and common cancers alike.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, product

from metaindex.formats.documents import MALE
from metaindex.formats.pubtator import mesh_entity
from metaindex.search import fields
from metaindex.search.analysis import Words, phrases
from metaindex.search.expansion import Alteration, Expansion, Marker
from metaindex.search.patient import Patient
from metaindex.search.plan import Plan, admitting
from metaindex.search.tree import (
    NOTHING,
    Best,
    Every,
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

TREATMENT = "treatment, therapy, therapeutic, inhibitor, drug, chemotherapy, targeted, efficacy"
PROGNOSIS = "prognosis, prognostic, survival, outcome, predict, recurrence"
CLINICAL = "patient, clinical, trial, metastatic, advanced, response"
LABORATORY = "cell line, vitro, mice, mouse, cells"
BENCH_WORK = "paraffin, formalin, staining, probes, mouse"
MUTATED = "mutation, mutant"
CASE_REPORT = "case, report"
# Prognosis, Treatment Outcome, Disease-Free Survival, Survival Analysis and Survival Rate.
PROGNOSIS_HEADINGS = ("D011379", "D016896", "D018572", "D016019", "D015996")
DIAGNOSIS = "detection, diagnosis, diagnostic, method, assay, PCR, immunohistochemistry, testing"
GENETICS = "mutation, gene, molecular, genomic, alteration, biomarker"
DRUG_STUDY = "phase, dose, safety, efficacy, advanced"
SOLID = "solid tumor, solid malignancy, solid cancer, solid neoplasm, advanced cancer"
BLOOD = "hematologic malignancy, hematological malignancy, hematologic cancer, blood cancer"
CHILDREN = "children, child, pediatric, childhood, young patients, infant, adolescent"
WOMEN = "women, postmenopausal, premenopausal"
ELDERLY = "elderly, older patients, older adults"


def abstracts(expansion: Expansion) -> Plan:
    title, text = fields.TITLE, fields.TEXT
    disease = expansion.disease
    clauses = _shared(expansion, title, text)
    site, in_title = _best(text, [disease.site]), clauses["disease/named in title"]
    on_disease = any_of([_disease_anywhere(expansion, title, text), site, _headings(expansion)])
    clauses |= {
        "disease/MeSH": _headings(expansion),
        "disease and gene/anywhere": Every((on_disease, _any_gene(expansion, title, text))),
        "gene/share of mentions": mean_of(_share(marker) for marker in expansion.markers),
        "treatment/title": present(_share_of_words(title, TREATMENT)),
        "treatment/text": _share_of_words(text, TREATMENT),
        "prognosis/title": present(_share_of_words(title, PROGNOSIS)),
        "prognosis/text": _share_of_words(text, PROGNOSIS),
        "clinical/text": _share_of_words(text, CLINICAL),
        "not laboratory/title": Without(_share_of_words(title, LABORATORY)),
        "not laboratory/text": Without(_share_of_words(text, BENCH_WORK)),
        "not case report/title": Without(_share_of_words(title, CASE_REPORT)),
        "prognosis/MeSH": Tags(fields.MESH, tuple(map(mesh_entity, PROGNOSIS_HEADINGS))),
        "disease and gene/title": Every((in_title, clauses["gene/named in title"])),
        "not diagnosis/title": Without(_share_of_words(title, DIAGNOSIS)),
    }
    about_disease = in_title if expansion.markers else on_disease
    return Plan(any_of([_any_gene(expansion, title, text), about_disease]), clauses)


def trials(expansion: Expansion) -> Plan:
    """A whole record's conditions count as its title, and its inclusion criteria as its text."""
    title, text = fields.SUBJECT, fields.AFFIRMED
    disease = expansion.disease
    clauses = _shared(expansion, title, text)
    basket = _listed(SOLID if disease.is_solid else BLOOD)
    own = any_of([_disease_anywhere(expansion, text), _best(text, [disease.site])])
    gene = _any_gene(expansion, text)
    clauses |= {
        "any tumor/title": present(_best(title, basket)),
        "disease and gene/anywhere": Every((any_of([own, _best(text, basket)]), gene)),
        "disease and gene/title": Every((own, clauses["gene/named in title"])),
        "disease/summary": _disease(expansion, fields.TEXT),
        "genetics/title": present(_share_of_words(title, GENETICS)),
        "genetics/text": _share_of_words(text, GENETICS),
        "drug study/text": _share_of_words(text, DRUG_STUDY),
        "targeted drug/text": Tags(fields.FLAGS, (fields.DRUG_IN_TEXT,)),
        "age and sex/title": _intended_for(expansion.patient),
    }
    broader = Tags(fields.MAIN_CONCEPTS, disease.parents)
    wider = any_of([gene, _best(text, [disease.site, *basket]), broader])
    is_cancer = Tags(fields.FLAGS, (fields.CANCER,))
    on_topic = any_of([_disease_anywhere(expansion, text), Every((is_cancer, wider))])
    return Plan(Every((on_topic, admitting(expansion.patient))), clauses, _excluding(expansion))


def _excluding(expansion: Expansion) -> Query:
    """The disease or an alteration is among the exclusions, and nowhere else in the trial.

    A bare gene does not count: "no prior BRAF inhibitor" is typical of trials for BRAF patients.
    """

    def altered(field: str) -> Query:
        had = [a for a in expansion.alterations if not a.finding.absent]
        return _best(field, [words for a in had for words in (*a.variants, *_gene_with_change(a))])

    disease = Every(
        (
            _disease(expansion, fields.EXCLUDED),
            Without(_disease_anywhere(expansion, fields.AFFIRMED)),
        )
    )
    return any_of([disease, Every((altered(fields.EXCLUDED), Without(altered(fields.AFFIRMED))))])


def _shared(expansion: Expansion, title: str, text: str) -> dict[str, Query]:
    disease, alterations = expansion.disease, expansion.alterations
    relatives = [words for marker in expansion.markers for words in marker.relatives]
    in_title = any_of([_disease(expansion, title), Tags(fields.MAIN_CONCEPTS, disease.family)])
    anywhere = _disease_anywhere(expansion, title, text)
    genes = _genes(expansion, text)
    # Most papers on a gene speak of mutations, so that word tells less than "amplification".
    mutations = [a for a in alterations if a.is_mutation]
    others = [a for a in alterations if not a.is_mutation]
    variants = [words for alteration in alterations for words in alteration.variants]
    beside_gene = [words for a in others for words in _gene_with_change(a)]
    return {
        "disease/title": _disease(expansion, title),
        "disease/named in title": present(in_title),
        "disease/anywhere": present(anywhere),
        "site/title": present(_best(title, [disease.site])),
        "site/text": _best(text, [disease.site]),
        "disease/text": mean_of(Phrase(text, (word,), Scale.LEVEL) for word in disease.name),
        "disease or broader/title": present(
            any_of([in_title, Tags(fields.MAIN_CONCEPTS, disease.parents)])
        ),
        "disease or broader/anywhere": present(
            any_of([anywhere, Tags(fields.CONCEPTS, disease.parents)])
        ),
        "gene/title": mean_of(_genes(expansion, title)),
        "gene/named in title": present(any_of(_genes(expansion, title))),
        "gene/text": mean_of(genes),
        "gene/anywhere": present(any_of(genes)),
        "every gene/anywhere": Every(tuple(genes)) if genes else NOTHING,
        "gene family/title": _best(title, relatives),
        "gene family/text": _best(text, relatives),
        "variant/title": Best(tuple(_variant(a, title) for a in alterations)),
        "variant/text": Best(tuple(_variant(a, text) for a in alterations)),
        "variant/anywhere": present(_best(text, variants)),
        "variant/rarity": Weighted(Best(tuple(_rarity(text, chain(*variants)))), 2),
        "topic words/rarity": any_of(_rarity(text, _topic_words(expansion))),
        "mutation/title": Best(tuple(_change(a, title) for a in mutations)),
        "mutation/text": Best(tuple(_change(a, text) for a in mutations)),
        "alteration/title": Best(tuple(_change(a, title) for a in others)),
        "alteration/text": Best(tuple(_change(a, text) for a in others)),
        "alteration/anywhere": present(any_of(_change(a, text) for a in others)),
        "not another alteration/title": Without(_another_alteration(expansion, title, text)),
        "alteration/beside gene": present(_best(text, beside_gene)),
        "targeted drug/title": Tags(fields.FLAGS, (fields.DRUG_IN_TITLE,)),
    }


def _best(field: str, spellings: Iterable[Words]) -> Query:
    return Best(tuple(Phrase(field, words, Scale.LEVEL) for words in spellings))


def _named(field: str, names: Iterable[Words], synonyms: Iterable[Words]) -> Query:
    return Best((_best(field, names), Weighted(_best(field, synonyms), SYNONYM)))


def _disease(expansion: Expansion, field: str) -> Query:
    return _named(field, [expansion.disease.name], expansion.disease.synonyms)


def _disease_anywhere(expansion: Expansion, *places: str) -> Query:
    subtypes = Tags(fields.CONCEPTS, expansion.disease.family)
    return any_of([subtypes, *(_disease(expansion, field) for field in places)])


def _headings(expansion: Expansion) -> Query:
    return Tags(fields.MESH, expansion.disease.family)


def _genes(expansion: Expansion, field: str) -> list[Query]:
    # A patient who lacks a marker is served by trials that deny it.
    lacking = [m for a in expansion.alterations if a.finding.absent for m in a.markers]
    return [
        Best(tuple(_named(place, marker.names, marker.synonyms) for place in places))
        for marker in expansion.markers
        for places in [
            (field, fields.EXCLUDED) if marker in lacking and field == fields.AFFIRMED else (field,)
        ]
    ]


def _any_gene(expansion: Expansion, *places: str) -> Query:
    relatives = [words for marker in expansion.markers for words in marker.relatives]
    genes = [gene for field in places for gene in _genes(expansion, field)]
    return any_of([*genes, _best(places[-1], relatives)])


def _share(marker: Marker) -> Query:
    """High where the gene makes up much of the genes and diseases that an abstract mentions."""
    if marker.gene:
        return _best(fields.ENTITIES, [(marker.gene.id,)])
    return _named(fields.TEXT, marker.names, marker.synonyms)


def _variant(alteration: Alteration, field: str) -> Query:
    exact = _best(field, alteration.variants + alteration.variant_synonyms)
    return Best((exact, Weighted(_best(field, alteration.codons), CODON)))


def _change(alteration: Alteration, field: str) -> Query:
    described = mean_of(Phrase(field, (word,), Scale.LEVEL) for word in alteration.description)
    parts = [
        (alteration.changes, _best(field, alteration.changes)),
        (alteration.description, described),
    ]
    return mean_of(query for words, query in parts if words)


def _another_alteration(expansion: Expansion, title: str, text: str) -> Query:
    """The title is about a variant that the patient lacks, or mutations where they have none."""
    alterations = expansion.alterations
    names_a_variant = Tags(fields.FLAGS, (fields.VARIANT_IN_TITLE,))
    if alterations and not any(a.is_mutation for a in alterations):
        on_mutations = any_of([names_a_variant, _best(title, _listed(MUTATED))])
        return Every((on_mutations, Without(any_of(_change(a, title) for a in alterations))))
    variants = [words for alteration in alterations for words in alteration.variants]
    return Every((names_a_variant, Without(_best(text, variants)))) if variants else NOTHING


def _gene_with_change(alteration: Alteration) -> list[Words]:
    genes = [name for m in alteration.markers for name in (m.names[0], *m.synonyms[:1])]
    pairs = product(genes, alteration.changes[:3])
    return [words for gene, change in pairs for words in (gene + change, change + gene)]


def _intended_for(patient: Patient) -> Query:
    """A title tells whom a trial is for, even where the record states no limits."""
    age, others = patient.age, [*_listed(WOMEN)] * (patient.sex == MALE)
    if age is not None:
        others += _listed(CHILDREN) * (age >= ADULT_AGE) + _listed(ELDERLY) * (age < ELDERLY_AGE)
    fits = Without(_best(fields.TITLE, others))
    if age is None or age >= ADULT_AGE:
        return fits
    return any_of([fits, present(_best(fields.AFFIRMED, _listed(CHILDREN)))])


def _rarity(field: str, words: Iterable[str]) -> list[Query]:
    distinct = list(dict.fromkeys(words))[:MAX_TOPIC_WORDS]
    return [Phrase(field, (word,), Scale.RARITY) for word in distinct]


def _topic_words(expansion: Expansion) -> Iterator[str]:
    yield from expansion.disease.name
    for alteration in expansion.alterations:
        names = [marker.names[0] for marker in alteration.markers]
        changes = [] if alteration.is_mutation else alteration.changes[:1]
        yield from chain(*names, *alteration.variants, *changes, alteration.description)


@cache
def _listed(words: str) -> tuple[Words, ...]:
    return tuple(dict.fromkeys(phrases(words.split(","))))


def _share_of_words(field: str, words: str) -> Query:
    return mean_of(Phrase(field, listed, Scale.LEVEL) for listed in _listed(words))
