"""The default queries, after what Faessler et al. (2020) found to matter in the best systems."""

from itertools import chain

from metaindex.search.index import fields
from metaindex.search.query import evidence
from metaindex.search.query.evidence import best, disease_found, disease_named, listed, share_of
from metaindex.search.query.expansion import Disease, Expansion
from metaindex.search.query.plan import Plan, admitting
from metaindex.search.query.tree import (
    Best,
    Every,
    Query,
    Ranked,
    Sum,
    Tags,
    Weighted,
    Without,
    any_of,
    mean_of,
    present,
)
from metaindex.search.ranking import focus

GENETICS = "mutation, gene, molecular, genomic, alteration, biomarker"
DRUG_STUDY = "phase, dose, safety, efficacy, advanced"
SOLID = "solid tumor, solid malignancy, solid cancer, solid neoplasm, advanced cancer"
BLOOD = "hematologic malignancy, hematological malignancy, hematologic cancer, blood cancer"
FOCUS, FOCUS_ON_TOPIC = "clinical focus/text", "clinical focus/with disease and gene"
ON_TOPIC = "disease and gene/anywhere"
NAMES_A_CANCER = Tags(fields.FLAGS, (fields.CANCER_IN_TITLE,))
# Too few judged patients are children for this to be learned: few trials that never mention
# children admit them.
WORTH_TO_A_CHILD = 2
NOT_EXCLUDED, EXCLUSION_COST = "not excluded/criteria", 2.0
NOT_OPPOSITE, OPPOSITE_COST = "not the opposite status/anywhere", 3.0


def abstracts(expansion: Expansion) -> Plan:
    title, text = fields.TITLE, fields.TEXT
    disease = expansion.disease
    clauses = _shared(expansion, title, text)
    titled = evidence.genes(expansion, title)
    variant_in_title = evidence.variants(expansion, title)
    mentions = map(evidence.mentioned, expansion.markers)
    gene = present(any_of([clauses["gene family/text"], *mentions]))
    near = clauses["disease or broader/anywhere"]
    in_title = disease_found(disease, title, fields.MAIN_CONCEPTS, broad=True)
    headings = Tags(fields.MESH, disease.family)
    on_topic = Every((near, gene))
    clauses |= {
        "disease/title": disease_named(disease, title),
        "disease/MeSH": headings,
        "not another cancer/text": Without(Every((NAMES_A_CANCER, Without(near)))),
        "gene/title": mean_of(titled),
        "gene/anywhere": present(any_of([clauses["gene/text"], *titled])),
        "variant/anywhere": Best((clauses["variant/anywhere"], variant_in_title)),
        "gene or family/anywhere": gene,
        "gene/share of mentions": mean_of(map(evidence.share_of_mentions, expansion.markers)),
        ON_TOPIC: on_topic,
        "disease and gene/title": Every((in_title, any_of(titled))),
        "titled disease and gene/anywhere": Every((in_title, gene)),
        "own disease and gene/anywhere": Every((clauses["disease/anywhere"], gene)),
        "variant/title": variant_in_title,
        "mutation/title": evidence.changes(expansion, title, mutations=True),
        "alteration/title": evidence.changes(expansion, title, mutations=False),
        "age and sex/title": evidence.suits(expansion.patient, text),
        FOCUS: focus.level(),
        FOCUS_ON_TOPIC: Ranked(on_topic, focus.level()),
        "targeted drug/title": Tags(fields.FLAGS, (fields.DRUG_IN_TITLE,)),
    }
    own_title = disease_found(disease, title, fields.MAIN_CONCEPTS)
    about_disease = own_title if expansion.markers else any_of([own_title, near, headings])
    opposite = Tags(fields.REQUIRED, expansion.contradicting)
    fixed = {
        NOT_OPPOSITE: Weighted(Without(opposite), OPPOSITE_COST),
        "same status/anywhere": evidence.with_status(expansion.lacking, fields.REQUIRED),
    }
    required = any_of([gene, clauses["gene/anywhere"], about_disease])
    return Plan(required, clauses, fixed, core=(near, gene))


def trials(expansion: Expansion) -> Plan:
    """A whole record's conditions count as its title, and its inclusion criteria as its text."""
    title, text = fields.SUBJECT, fields.AFFIRMED
    disease = expansion.disease
    clauses = _shared(expansion, title, text)
    basket, others = map(listed, (SOLID, BLOOD) if disease.is_solid else (BLOOD, SOLID))
    gene = any_of([clauses["gene/anywhere"], clauses["gene family/text"]])
    drugs = evidence.drugs(expansion, text)
    near = present(any_of([clauses["disease or broader/anywhere"], best(text, basket)]))
    broad_title = disease_found(disease, title, fields.MAIN_CONCEPTS, broad=True)
    in_title = any_of([broad_title, best(title, basket)])
    is_cancer = Tags(fields.FLAGS, (fields.CANCER,))
    some_disease = any_of([NAMES_A_CANCER, best(title, others), Without(is_cancer)])
    clauses |= {
        "disease/named in title": present(disease_found(disease, title, fields.MAIN_CONCEPTS)),
        "disease or broader/title": present(broad_title),
        "any tumor/title": present(best(title, basket)),
        "not another cancer/title": Without(Every((some_disease, Without(in_title)))),
        "gene/named in title": present(any_of(evidence.genes(expansion, title))),
        "drug for the gene/text": Ranked(Without(clauses["gene/anywhere"]), drugs),
        "drug for the gene/anywhere": drugs,
        "site and gene/text": Ranked(clauses["gene/anywhere"], clauses["site/text"]),
        "disease and gene/anywhere": Ranked(near, Best((present(gene), drugs))),
        "disease and gene/text": Ranked(in_title, clauses["gene/text"]),
        "mutation/text": evidence.changes(expansion, text, mutations=True),
        "age and sex/title": evidence.suits(expansion.patient, text, WORTH_TO_A_CHILD),
        "genetics/title": present(share_of(title, GENETICS)),
        "genetics/text": share_of(text, GENETICS),
        "drug study/text": share_of(text, DRUG_STUDY),
        "targeted drug/text": Tags(fields.FLAGS, (fields.DRUG_IN_TEXT,)),
    }
    targeted = present(any_of([gene, drugs]))
    wider = Every((is_cancer, any_of([targeted, near])))
    on_topic = any_of([clauses["disease/anywhere"], wider])
    asked = evidence.with_status(expansion.fitting, fields.REQUIRED, fields.ACCEPTED)
    fixed = {
        NOT_EXCLUDED: Weighted(Without(_excluding(disease)), EXCLUSION_COST),
        "asks for the status/criteria": asked,
    }
    contradicting = Tags(fields.REQUIRED, expansion.contradicting)
    required = Every((on_topic, admitting(expansion.patient)))
    return Plan(required, clauses, fixed, contradicting, core=(near, targeted))


def _excluding(disease: Disease) -> Query:
    """The disease is among the exclusions, and nowhere else in the trial."""
    tagged = Tags(fields.CONCEPTS, disease.family)
    affirmed = any_of([tagged, disease_named(disease, fields.AFFIRMED)])
    return Every((disease_named(disease, fields.EXCLUDED), Without(affirmed)))


def _shared(expansion: Expansion, title: str, text: str) -> dict[str, Query]:
    disease, genes = expansion.disease, evidence.genes(expansion, text)
    variants = [words for alteration in expansion.alterations for words in alteration.variants]
    concepts = fields.CONCEPTS
    return {
        "disease/anywhere": present(disease_found(disease, text, concepts)),
        "disease/text": evidence.each_word(text, disease.name),
        "site/text": best(text, [disease.site]),
        "disease or broader/anywhere": present(disease_found(disease, text, concepts, broad=True)),
        "gene/text": mean_of(genes),
        "gene/anywhere": present(any_of(genes)),
        "gene family/title": evidence.gene_family(expansion, title),
        "gene family/text": evidence.gene_family(expansion, text),
        "variant/anywhere": evidence.variants(expansion, text),
        "variant/rarity": Weighted(Best(evidence.rarity(text, chain(*variants))), 2),
        "alteration/text": evidence.changes(expansion, text, mutations=False),
        "topic words/rarity": Sum(evidence.rarity(text, evidence.topic_words(expansion))),
    }
