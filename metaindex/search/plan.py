"""A search before it has weights: what a document must match, and the clauses that score it."""

from collections.abc import Mapping
from dataclasses import dataclass

from metaindex.formats.documents import NO_AGE_LIMIT
from metaindex.search import fields
from metaindex.search.patient import Patient
from metaindex.search.tree import Every, Query, Range, Ranked, Sum, Tags, Weighted, Without

# A clause is named "part of the topic/place in the document", as in "gene/title".
Weights = Mapping[str, float]


@dataclass(frozen=True)
class Plan:
    required: Query
    clauses: dict[str, Query]

    def weighted(self, weights: Weights) -> Query:
        parts = (Weighted(query, weights[n]) for n, query in self.clauses.items() if weights[n])
        return Ranked(self.required, Sum(tuple(parts)))


def admitting(patient: Patient) -> Query:
    """The trials whose stated age and sex do not rule the patient out."""
    limits: list[Query] = []
    if patient.age is not None:
        limits.append(Range(fields.MINIMUM_AGE, -1, patient.age))
        limits.append(Range(fields.AGE_LIMIT, patient.age, 10 * NO_AGE_LIMIT))
    if patient.sex:
        limits.append(Without(Tags(fields.FLAGS, (fields.closed_to(patient.sex),))))
    return Every(tuple(limits))
