"""A search before it has weights: what a document must match, and the clauses that score it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from metaindex.formats.search.documents import NO_AGE_LIMIT
from metaindex.search.index import fields
from metaindex.search.patient import Patient
from metaindex.search.query.tree import (
    NOTHING,
    Every,
    Query,
    Range,
    Ranked,
    Sum,
    Tags,
    Weighted,
    Without,
    assuming,
)

# A clause is named "part of the topic/place in the document", as in "gene/title".
Weights = Mapping[str, float]


@dataclass(frozen=True)
class Plan:
    required: Query
    clauses: dict[str, Query]
    # These have their weights already. TREC's patients seldom lack a marker, and its judged trials
    # have no criteria, so they cannot be learned.
    fixed: dict[str, Query] = field(default_factory=dict)
    # The documents that come after all others.
    contradicting: Query = NOTHING
    # Parts of the clauses that the best documents nearly always match: the disease and the gene.
    core: tuple[Query, ...] = ()

    def parts(self, weights: Weights) -> dict[str, Query]:
        """The clauses with their weights. A document's score is their sum."""
        parts: dict[str, Query] = {
            name: Weighted(query, weights[name])
            for name, query in self.clauses.items()
            if weights[name]
        }
        return parts | self.fixed

    def within(self, query: Query) -> "Plan":
        return replace(self, required=Every((self.required, query)))

    def weighted(self, weights: Weights) -> Query:
        return Ranked(self.required, Sum(tuple(self.parts(weights).values())))

    def weighted_core(self, weights: Weights) -> Query:
        """The same scores, for only the documents that match the core."""
        scores = assuming(Sum(tuple(self.parts(weights).values())), self.core)
        return Ranked(Every((*self.core, assuming(self.required, self.core))), scores)


def admitting(patient: Patient) -> Query:
    """The trials whose stated age and sex do not rule the patient out."""
    limits: list[Query] = []
    if patient.age is not None:
        limits.append(Range(fields.MINIMUM_AGE, -1, patient.age))
        limits.append(Range(fields.AGE_LIMIT, patient.age, 10 * NO_AGE_LIMIT))
    if patient.sex:
        limits.append(Without(Tags(fields.FLAGS, (fields.closed_to(patient.sex),))))
    return Every(tuple(limits))
