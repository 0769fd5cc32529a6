"""Calls on the workspace's own model for MeSH headings, where the paper called on MTI."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from metaindex.formats.citations.record import Citation
from metaindex.formats.search.documents import Document
from metaindex.formats.search.pubtator import mesh_entity
from metaindex.mesh.check_tags import CHECK_TAGS
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import as_table
from metaindex.search.query.expansion import Expansion

HEADINGS_A_TERM = 3


def with_headings(indexer: Indexer, documents: Sequence[Document]) -> list[Document]:
    """Documents that have headings keep them."""
    bare = [d for d in documents if not d.heading_uis]
    citations = [Citation(d.id, d.title, d.text, d.venue, date=d.date) for d in bare]
    found = iter(_predicted(indexer, citations))
    return [d if d.heading_uis else d._replace(heading_uis=next(found)) for d in documents]


def with_topic_headings(indexer: Indexer, expansion: Expansion) -> Expansion:
    genes = ", ".join(" ".join(a.finding.symbols) or a.finding.text for a in expansion.alterations)
    topics = [Citation("", text, text) for text in (expansion.patient.disease, genes)]
    disease, gene = (
        tuple(mesh_entity(ui) for ui in uis if ui not in CHECK_TAGS)[:HEADINGS_A_TERM]
        for uis in _predicted(indexer, topics)
    )
    return replace(expansion, disease_headings=disease, gene_headings=gene if genes else ())


def _predicted(indexer: Indexer, citations: Sequence[Citation]) -> list[list[str]]:
    """Each citation's UIs, best first."""
    if not citations:
        return []
    predictions = indexer.predict(as_table(citations))
    uis = [indexer.vocabulary.uis[number] for number in predictions.in_order()[1].tolist()]
    return [uis[start:end] for start, end in pairwise(predictions.scores.indptr.tolist())]
