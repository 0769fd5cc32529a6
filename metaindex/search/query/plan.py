"""A search before it has weights: what a document must match, and the clauses that score it."""

from collections.abc import Mapping
from dataclasses import dataclass

from metaindex.formats.search.documents import NO_AGE_LIMIT
from metaindex.search.index import fields
from metaindex.search.patient import Patient
from metaindex.search.query.tree import Every, Query, Range, Ranked, Sum, Tags, Weighted, Without

# A clause is named "part of the topic/place in the document", as in "gene/title".
Weights = Mapping[str, float]
NOT_EXCLUDED, EXCLUSION_COST = "not excluded/criteria", 2.0


@dataclass(frozen=True)
class Plan:
    required: Query
    clauses: dict[str, Query]
    # The documents that seem to rule the patient out. They lose a fixed amount, since TREC's
    # judged trials have too few criteria for it to be learned.
    excluding: Query | None = None

    def parts(self, weights: Weights) -> dict[str, Query]:
        """The clauses with their weights. A document's score is their sum."""
        parts: dict[str, Query] = {
            name: Weighted(query, weights[name])
            for name, query in self.clauses.items()
            if weights[name]
        }
        if self.excluding:
            parts[NOT_EXCLUDED] = Weighted(Without(self.excluding), EXCLUSION_COST)
        return parts

    def weighted(self, weights: Weights) -> Query:
        return Ranked(self.required, Sum(tuple(self.parts(weights).values())))


def admitting(patient: Patient) -> Query:
    """The trials whose stated age and sex do not rule the patient out."""
    limits: list[Query] = []
    if patient.age is not None:
        limits.append(Range(fields.MINIMUM_AGE, -1, patient.age))
        limits.append(Range(fields.AGE_LIMIT, patient.age, 10 * NO_AGE_LIMIT))
    if patient.sex:
        limits.append(Without(Tags(fields.FLAGS, (fields.closed_to(patient.sex),))))
    return Every(tuple(limits))
