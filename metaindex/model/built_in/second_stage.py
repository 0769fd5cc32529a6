"""The built-in model's second stage, lent to a model with too few records to learn its own."""

import numpy as np

from metaindex.arrays import Array, Matrix, keep_entries, pack, with_data
from metaindex.mesh.complete import MAJOR_TOPICS, SUBHEADINGS, CompleteVocabulary
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.operating_points import RANKER
from metaindex.methods.ranker.pairs import values_at
from metaindex.model.built_in.method import Lender, moved
from metaindex.model.complete.completer import Completer
from metaindex.model.file import COMPLETE
from metaindex.model.predictions import Predictions
from metaindex.text.batch import Batch


class LentCompleter(Completer):
    """Completes the holder's headings. Its subheadings, types and concepts are the lender's."""

    def __init__(
        self, lender: Lender, vocabulary: Vocabulary, is_open: Array, by_concept: int
    ) -> None:
        parts, theirs = lender.indexer.parts, lender.indexer.featurizer.analyzer.complete
        self._lender, self._theirs = lender, lender.theirs(len(vocabulary))
        arrays, ranker = parts[COMPLETE][0], parts[RANKER][0]
        may_bring = is_open[lender.ours] & (lender.ours >= 0)
        self._inner = Completer(arrays, ranker, theirs, may_bring, by_concept)
        mapped = pack("mapped", moved(theirs.mapped, lender.ours, len(vocabulary)))
        complete = CompleteVocabulary(vocabulary, theirs.arrays | mapped)
        super().__init__(arrays, ranker, complete, is_open, by_concept)

    def at_work_on(self, batch: Batch) -> tuple[Completer, Batch]:
        return self._inner, self._lender.scored(batch)

    def apply(self, batch: Batch, given: Predictions, cutoff: str | float) -> Predictions:
        ours, width = self._lender.ours, given.scores.shape[1]
        lent = _renumbered(given, self._theirs, len(ours))
        found = self._inner.apply(self._lender.scored(batch), lent, cutoff)
        # Headings that the lender lacks stay as they were given, with no subheading or star.
        back, rest = (
            _renumbered(found, ours, width),
            given.keep(self._theirs[given.scores.indices] < 0),
        )
        scores = back.scores + rest.scores
        methods = sum(values_at(scores, with_data(p.scores, p.methods)) for p in (back, rest))
        parts, chances = (
            {
                p: moved(m, ours, width) if p in (SUBHEADINGS, MAJOR_TOPICS) else m
                for p, m in each.items()
            }
            for each in (found.parts, found.chances)
        )
        if SUBHEADINGS in parts:
            parts[SUBHEADINGS] = self._allowed(parts[SUBHEADINGS])
        return given._replace(
            scores=scores, methods=np.asarray(methods), parts=parts, chances=chances
        )

    def _allowed(self, pairs: Matrix) -> Matrix:
        """The holder's MeSH file may list the subheadings that a heading can take."""
        listed = self.complete.listed_pairs
        headings, subheadings = np.divmod(pairs.indices, listed.shape[1])
        return keep_entries(pairs, listed[headings, subheadings] | ~listed[headings].any(axis=1))


def _renumbered(given: Predictions, numbers: Array, width: int) -> Predictions:
    methods = moved(with_data(given.scores, given.methods), numbers, width).data
    return Predictions(moved(given.scores, numbers, width), methods)
