"""The queries of the Mayo Clinic's TREC 2018 paper: BM25 on keywords, with MeSH and concepts."""

from collections.abc import Iterable

from metaindex.formats.search.pubtator import mesh_entity
from metaindex.formats.vocabularies.knowledge import NCIT, OMOP
from metaindex.mesh.check_tags import age_groups
from metaindex.search.index import fields
from metaindex.search.language.analysis import Words, phrase
from metaindex.search.language.knowledge import MESH
from metaindex.search.query.expansion import Expansion
from metaindex.search.query.plan import Plan, admitting
from metaindex.search.query.tree import Best, Every, Phrase, Query, Ranked, Tags, any_of

KEYWORDS = ("disease", "gene", "variant", "description", "sex")


def abstracts(expansion: Expansion, synonyms: bool = False, extra: str | None = None) -> Plan:
    """`extra` is "concepts" for normalised diseases, or "pubtator" for its entities."""
    places = {"title": fields.TITLE, "abstract": fields.TEXT}
    clauses = _keywords(expansion, places)
    if synonyms:
        for place, field in places.items():
            clauses[f"disease synonyms/{place}"] = _best(field, expansion.disease.synonyms)
            clauses[f"gene synonyms/{place}"] = _gene_synonyms(expansion, field)
    clauses |= _headings(expansion)
    age = expansion.patient.age
    groups = [] if age is None else age_groups(age, age)
    clauses["age/MeSH"] = _tags(fields.MESH, map(mesh_entity, groups))
    if extra == "concepts":
        clauses |= _concepts(expansion)
    elif extra == "pubtator":
        genes = (marker.gene.id for marker in expansion.markers if marker.gene)
        clauses["gene/PubTator"] = _tags(fields.ENTITIES, genes)
        clauses["disease/PubTator"] = _tags(fields.ENTITIES, _disease_ids(expansion, MESH))
    return Plan(_on_topic(clauses), clauses)


def trials(expansion: Expansion, extra: str | None = None) -> Plan:
    """Steps 4 to 6 of the paper's Table 3 run here, so that they hold for any patient."""
    disease = expansion.disease
    clauses = _keywords(expansion, {"title": fields.OFFICIAL_TITLE, "summary": fields.TEXT})
    clauses |= _headings(expansion)
    named = _best(fields.CONDITIONS, [disease.name])
    otherwise_named = _best(fields.CONDITIONS, disease.synonyms)
    in_conditions = any_of([named, otherwise_named])
    genes = any_of(_best(fields.AFFIRMED, marker.names) for marker in expansion.markers)
    clauses |= {
        "disease/conditions": named,
        "disease synonyms/conditions": otherwise_named,
        "gene/affirmed": Ranked(in_conditions, genes),
        "gene synonyms/affirmed": Ranked(in_conditions, _gene_synonyms(expansion, fields.AFFIRMED)),
    }
    if extra == "concepts":
        clauses |= _concepts(expansion)
    is_cancer = Tags(fields.FLAGS, (fields.CANCER,))
    return Plan(Every((_on_topic(clauses), is_cancer, admitting(expansion.patient))), clauses)


def _keywords(expansion: Expansion, places: dict[str, str]) -> dict[str, Query]:
    alterations = expansion.alterations
    described = " ".join(word for a in alterations for word in a.finding.changes)
    words = {
        "disease": expansion.disease.name,
        "gene": [word for marker in expansion.markers for word in marker.names[0]],
        "variant": [word for a in alterations for variant in a.variants for word in variant],
        "description": [*phrase(described), *(word for a in alterations for word in a.description)],
        "sex": phrase(expansion.patient.sex or ""),
    }
    return {
        f"{part}/{place}": _tags(field, words[part])
        for part in KEYWORDS
        for place, field in places.items()
    }


def _headings(expansion: Expansion) -> dict[str, Query]:
    diseases = [*_disease_ids(expansion, MESH), *expansion.disease_headings]
    genes = [*(m.heading.id for m in expansion.markers if m.heading), *expansion.gene_headings]
    return {"disease/MeSH": _tags(fields.MESH, diseases), "gene/MeSH": _tags(fields.MESH, genes)}


def _concepts(expansion: Expansion) -> dict[str, Query]:
    ids = _disease_ids(expansion, OMOP) or _disease_ids(expansion, NCIT)
    return {"disease/concepts": _tags(fields.CONCEPTS, ids)}


def _gene_synonyms(expansion: Expansion, field: str) -> Query:
    variants = [words for a in expansion.alterations for words in a.variant_synonyms]
    return any_of(_best(field, p) for p in [*(m.synonyms for m in expansion.markers), variants])


def _disease_ids(expansion: Expansion, vocabulary: str) -> list[str]:
    return [c.id for c in expansion.disease.concepts if c.vocabulary == vocabulary]


def _on_topic(clauses: dict[str, Query]) -> Query:
    return any_of(query for name, query in clauses.items() if name.startswith(("disease", "gene")))


def _tags(field: str, words: Iterable[str]) -> Query:
    return any_of(Phrase(field, (word,)) for word in dict.fromkeys(words))


def _best(field: str, spellings: Iterable[Words]) -> Query:
    return Best(tuple(Phrase(field, words) for words in spellings))
