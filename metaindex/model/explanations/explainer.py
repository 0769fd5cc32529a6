"""Suggestions with more than the headings: places, reasons, reviews and why-not answers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, pairwise
from typing import NamedTuple, cast

import numpy as np

from metaindex.formats.citations.record import Citation
from metaindex.formats.results.suggestions import Heading, Review, Similar, Suggestion, Term, WhyNot
from metaindex.mesh.check_tags import CHECK_TAGS
from metaindex.model.complete.reasons import Reasons, differences
from metaindex.model.explanations import reasons
from metaindex.model.explanations.passages import Passages
from metaindex.model.explanations.places import PLACES, find_places, similar_citations
from metaindex.model.indexer import Indexer
from metaindex.model.parallel import even_batches
from metaindex.model.predictions import Predictions
from metaindex.model.suggesting import Suggester, as_table
from metaindex.text.batch import Batch
from metaindex.text.naming import Wording

# Reasons are slow, and the first results should not be kept waiting.
EXPLAINED_AT_ONCE = 25
INFERRED = "No phrase gives it: it is inferred from the citation as a whole"

# Gives the titles of those PMIDs that it knows.
Titles = Callable[[Collection[str]], dict[str, str]]


class _Scored(NamedTuple):
    """One citation of a scored batch."""

    batch: Batch
    row: int
    places: dict[int, int]
    # Methods explain a batch of one, so a citation that needs reasons is scored again alone.
    alone: Batch | None
    passages: Passages | None


class Explainer(Suggester):
    def __init__(
        self,
        indexer: Indexer,
        point: str,
        *,
        explain: bool = False,
        review: bool = False,
        locate: bool = False,
        why_not: Sequence[str] = (),
        statistics: bool = True,
        titles: Titles | None = None,
    ) -> None:
        super().__init__(indexer, point)
        self.explain, self.review, self.locate = explain, review, locate or explain
        asked = (reasons.find_heading(indexer.vocabulary, heading) for heading in why_not)
        self.asked = list(dict.fromkeys(asked))
        if explain or why_not:
            self.batch_size = EXPLAINED_AT_ONCE
        everything = {indexer.default: np.arange(len(indexer.vocabulary))}
        self._steps = indexer.steps(indexer.mapped | everything)
        self._choice = cache(partial(reasons.choice, indexer, statistics=statistics))
        self._titles = titles

    def stream(self, records: Iterable[Citation], fork: bool = False) -> Iterator[Suggestion]:
        found = self._stream(super().suggest, records, fork)
        # Titles are read here, since the table's reader does not survive a fork.
        return chain.from_iterable(map(self._titled, even_batches(found, self.batch_size, 1)))

    def suggest(self, records: Sequence[Citation]) -> list[Suggestion]:
        return self._titled(super().suggest(records))

    def _titled(self, suggestions: list[Suggestion]) -> list[Suggestion]:
        lists = [
            heading.explanation.similar
            for suggestion in suggestions
            for heading in _all_headings(suggestion)
            if heading.explanation
        ]
        if self._titles and any(lists):
            titles = self._titles({pmid for similar in lists for pmid, _ in similar})
            # Changed in place, since a review and an answer may share a heading's list.
            for similar in cast(list[list[Similar]], list(filter(None, lists))):
                similar[:] = [Similar(pmid, titles.get(pmid, "")) for pmid, _ in similar]
        return suggestions

    def for_citations(self, citations: Sequence[Citation]) -> Iterator[Suggestion]:
        batch = self._scored(citations)
        predictions = self.indexer.select(batch, self.point)
        completer = self.indexer.completer
        places = find_places(self.indexer, batch)
        indexed = self._own_headings(batch) if self.review else []
        numbers = self.indexer.vocabulary.numbers
        added, doubted = self._other_differences(citations, batch, predictions)
        for row, suggestion in enumerate(self.suggestions(citations, predictions)):
            citation, headings, alone = suggestion.citation, suggestion.headings, None
            if self.explain or self.asked:
                alone = batch if len(batch) == 1 else self._scored([citation])
            own = slice(*places.indptr[row : row + 2])
            flags = zip(places.indices[own].tolist(), places.data[own].tolist(), strict=True)
            passages = Passages(citation, Wording.of(alone)) if alone else None
            scored = _Scored(batch, row, dict(flags), alone, passages)
            given = {numbers[h.ui]: self._described(h, scored, self.explain) for h in headings}
            review = None
            if indexed and citation.heading_names:
                review = self._review(given, *indexed[row], scored)
                review = review._replace(would_add_terms=added[row], doubted_terms=doubted[row])
            answers = [self._answer(heading, given, scored) for heading in self.asked]
            found = suggestion._replace(headings=[*given.values()], review=review, why_not=answers)
            if self.explain and alone and completer:
                found = Reasons(completer, alone).added_to(found)
            yield found

    def _other_differences(
        self, citations: Sequence[Citation], batch: Batch, predictions: Predictions
    ) -> tuple[list[list[Term]], list[list[Term]]]:
        is_indexed = any(citation.heading_names for citation in citations)
        if not (self.review and is_indexed and self.indexer.completer):
            return [[]] * len(batch), [[]] * len(batch)
        return differences(self.indexer.completer, predictions, batch.citations)

    def _scored(self, citations: Sequence[Citation]) -> Batch:
        batch = self.indexer.featurizer.batch(as_table(citations))
        self.indexer.run(batch, self._steps)
        return batch

    def _own_headings(self, batch: Batch) -> list[tuple[list[int], list[str]]]:
        """For each citation, the numbers of its headings, and the names that have none."""
        labels, unknown = self.indexer.vocabulary.labels(batch.citations)
        known = [labels.indices[a:b].tolist() for a, b in pairwise(labels.indptr)]
        names: list[list[str]] = [[] for _ in known]
        for row, name in unknown:
            names[row].append(name)
        return list(zip(known, names, strict=True))

    def _described(
        self, heading: Heading, scored: _Scored, with_reasons: bool, is_assigned: bool = True
    ) -> Heading:
        if not (self.locate or with_reasons):
            return heading
        number = self.indexer.vocabulary.numbers[heading.ui]
        why = PLACES[scored.places.get(number, 0)]
        if with_reasons and scored.alone and scored.passages and heading.method:
            reason, precision = self._choice(number, heading.method)
            lines = reasons.evidence(
                self.indexer, scored.alone, number, heading.method, is_assigned
            )
            sentence, spans = scored.passages.of(number, lines)
            evidence = list(map(str, lines)) or [INFERRED] * (is_assigned and not sentence)
            why = why._replace(
                reason=reason, precision=precision, evidence=evidence, sentence=sentence,
                spans=spans, similar=similar_citations(self.indexer, scored.alone, number),
            )  # fmt: skip
        return heading._replace(explanation=why)

    def _withheld(self, number: int, scored: _Scored) -> Heading:
        """A heading that was not assigned, with whatever score its method gave it."""
        indexer, method, score = self.indexer, "", 0.0
        if indexer.chosen[number] >= 0:
            method = indexer.method_names[indexer.chosen[number]]
            score = reasons.score_of(scored.batch.scores[method], scored.row, number)
        ui, name = indexer.vocabulary.uis[number], indexer.vocabulary.names[number]
        return Heading(ui, name, score, method, None, ui in CHECK_TAGS)

    def _review(
        self, given: dict[int, Heading], indexed: list[int], unknown: list[str], scored: _Scored
    ) -> Review:
        missed = [n for n in indexed if n not in given and self.indexer.chosen[n] >= 0]
        doubts = [
            self._described(self._withheld(n, scored), scored, self.explain, False) for n in missed
        ]
        return Review(
            [heading for number, heading in given.items() if number not in indexed],
            sorted(doubts, key=lambda heading: heading.score),
            unknown,
        )

    def _answer(self, number: int, given: dict[int, Heading], scored: _Scored) -> WhyNot:
        if number in given:
            return WhyNot(self._described(given[number], scored, True), "It is suggested.")
        assert scored.alone is not None
        answer = reasons.why_not(self.indexer, scored.alone, number, self.point)
        return WhyNot(self._described(self._withheld(number, scored), scored, True, False), answer)


def _all_headings(suggestion: Suggestion) -> list[Heading]:
    doubts = suggestion.review.doubts if suggestion.review else ()
    return [*suggestion.headings, *doubts, *(heading for heading, _ in suggestion.why_not)]
