"""For subheadings, stars, types and concepts: the evidence, and a review of a record's own."""

from collections.abc import Callable, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Matrix, keep_entries, unpack, with_data
from metaindex.formats.results.suggestions import Heading, Suggestion, Term
from metaindex.mesh.complete import CONCEPTS, MAJOR_TOPICS, SUBHEADINGS, TYPES, owners_of
from metaindex.mesh.publication_types import PUBLICATION_TYPES
from metaindex.methods.ranker.pairs import values_at
from metaindex.model.complete.completer import Completer
from metaindex.model.predictions import Predictions
from metaindex.text.batch import Batch
from metaindex.text.naming import feature_names, matched_concept, strongest, word_names

# A lower rate is no reason to assign anything.
LEAST_USUAL = 0.1


class Reasons:
    """Lines of evidence about the one citation of a scored batch."""

    def __init__(self, completer: Completer, batch: Batch) -> None:
        self.completer, self.batch = completer.at_work_on(batch)
        self.scene = self.completer.scene(self.batch)
        self.count = len(completer.complete.subheadings)
        self.feature_names = feature_names(self.batch)

    def added_to(self, suggestion: Suggestion) -> Suggestion:
        """The citation's suggestion, with evidence for everything but its main headings."""
        return suggestion._replace(
            headings=list(map(self._qualified, suggestion.headings)),
            publication_types=self._with(suggestion.publication_types, TYPES, self._of_type),
            supplementary_concepts=self._with(
                suggestion.supplementary_concepts, CONCEPTS, self._of_concept
            ),
        )

    def _qualified(self, heading: Heading) -> Heading:
        number, why = self.batch.vocabulary.find(heading.ui), heading.explanation
        if number is None and (number := self.batch.vocabulary.find(heading.name)) is None:
            return heading
        if heading.major and why:
            lines = self._usual(MAJOR_TOPICS, number, 0) + self._votes(MAJOR_TOPICS, number)
            star = ". ".join([f"A major topic, at {heading.major_score:.2f}", *lines])
            why = why._replace(evidence=[*why.evidence, star])
        subheadings = self._with(heading.subheadings, SUBHEADINGS, partial(self._of_pair, number))
        return heading._replace(explanation=why, subheadings=subheadings)

    def _with(
        self, terms: Sequence[Term] | None, part: str, evidence: Callable[[int], list[str]]
    ) -> list[Term]:
        uis = self.completer.complete.table_of(part)["ui"]
        return [t._replace(evidence=evidence(pc.index(uis, t.ui).as_py())) for t in terms or ()]

    def _of_pair(self, heading: int, subheading: int) -> list[str]:
        family = int(self.scene.shared["families"][heading])
        model = len(PUBLICATION_TYPES) + family * self.count + subheading
        lines = self._strongest(model, self.batch.vectors, 0, self.feature_names)
        lines += self._usual(SUBHEADINGS, heading, subheading)
        return lines + self._votes(SUBHEADINGS, heading * self.count + subheading)

    def _of_type(self, number: int) -> list[str]:
        start, names = self.batch.vectors.shape[1], word_names(self.batch)
        return self._strongest(number, self.batch.words, start, names) + self._votes(TYPES, number)

    def _of_concept(self, number: int) -> list[str]:
        names, mapped = self.batch.vocabulary.names, self.completer.complete.mapped[[number]]
        lines = matched_concept(self.batch, number) + self._votes(CONCEPTS, number)
        return [*lines, f"Mapped to {'; '.join(names[at] for at in mapped.indices) or 'nothing'}"]

    def _strongest(
        self, model: int, features: Matrix, start: int, names: dict[int, str]
    ) -> list[str]:
        weights = self.completer.weights[start + features.indices][:, [model]].toarray().ravel()
        return list(map(str, strongest(names, features.indices, weights * features.data)))

    def _usual(self, part: str, heading: int, column: int) -> list[str]:
        rate = (self.scene.rates[f"{part}.own"][heading, column] / 255) ** 2
        uses = int(self.scene.rates[f"{part}.uses"][heading])
        line = f"Usual for the heading and its branch: {rate:.0%} (training uses: {uses:,})"
        return [line] if rate >= LEAST_USUAL else []

    def _votes(self, part: str, column: int) -> list[str]:
        voters = self.scene.voters(part)
        rows = voters.indices[voters.data > 0]
        votes = int((unpack(part, self.scene.shared)[rows].indices == column).sum())
        line = f"{votes} of the {len(rows)} most similar, fully indexed citations have it"
        return [line] if votes else []


def differences(
    completer: Completer, predictions: Predictions, citations: pa.Table
) -> tuple[list[list[Term]], list[list[Term]]]:
    """For each citation, what the model would add to the parts that it has, and what it doubts.

    Subheadings and stars are compared only on the headings that both have.
    """
    complete = completer.complete
    headings, labels = complete.vocabulary.labels(citations)[0], complete.labels(citations)
    agreed = keep_entries(headings, values_at(headings, predictions.scores) > 0)

    def lacking(part: str, items: Matrix, others: Matrix, by_row: list[list[Term]]) -> None:
        kept = values_at(items, others) == 0
        if part in (SUBHEADINGS, MAJOR_TOPICS):
            kept &= values_at(owners_of(items, agreed.shape[1]), agreed)
        listed = keep_entries(items, kept).tocoo()
        for row, column, score in zip(*listed.coords, listed.data.tolist(), strict=True):
            if labels[part].is_labelled[row]:
                by_row[row].append(Term(*_named(completer, part, column), score, kind=part))

    added: list[list[Term]] = [[] for _ in range(len(citations))]
    doubted: list[list[Term]] = [[] for _ in added]
    for part, assigned in predictions.parts.items():
        own = labels[part].matrix
        lacking(part, assigned, own, added)
        lacking(part, with_data(own, values_at(own, predictions.chances[part])), assigned, doubted)
    return added, doubted


def _named(completer: Completer, part: str, column: int) -> tuple[str, str]:
    """An item's UI, and its name in MEDLINE's form."""
    complete = completer.complete
    uis, names = complete.vocabulary.uis, complete.vocabulary.names
    if part == MAJOR_TOPICS:
        return uis[column], f"*{names[column]}"
    table = complete.table_of(part)
    heading, row = divmod(int(column), len(table))
    ui, name = (table[field][row].as_py() for field in ("ui", "name"))
    if part == SUBHEADINGS:
        return f"{uis[heading]}/{ui}", f"{names[heading]}/{name}"
    return ui, name
