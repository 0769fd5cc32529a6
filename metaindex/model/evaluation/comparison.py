"""Sets two models side by side, on labelled citations that neither learned from."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import from_entries, keep_columns
from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation, to_batches
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.operating_points import BALANCED
from metaindex.model.evaluation.tally import Gold, Tally, fair_to_test
from metaindex.model.indexer import Indexer
from metaindex.model.parallel import map_in_order
from metaindex.selection.measures import measured
from metaindex.selection.resampling import Counts, difference_p

SIDES = ("challenger", "incumbent")
MOVERS = 10

Comparison = dict[str, Any]


class Comparer:
    """Counts in one vocabulary, which has the headings of both models."""

    def __init__(self, challenger: Indexer, incumbent: Indexer, point: str = BALANCED) -> None:
        self.models, self.point = dict(zip(SIDES, (challenger, incumbent), strict=True)), point
        own, other = (m.vocabulary.descriptors.take(m.headings) for m in (challenger, incumbent))
        missing = other.filter(pc.invert(pc.is_in(other["ui"], own["ui"])))
        self.vocabulary = Vocabulary(pa.concat_tables([own, missing]).combine_chunks())
        self.headings = np.arange(len(self.vocabulary))
        self._columns = {}
        for side, model in self.models.items():
            model.check_point(point)
            numbers = self.vocabulary.numbers
            self._columns[side] = np.array([numbers.get(ui, -1) for ui in model.vocabulary.uis])
            if model.manifest.get("listed"):
                # A model of chosen headings is compared on those.
                self.headings = np.intersect1d(self.headings, self._columns[side][model.headings])
        if not len(self.headings):
            raise InputError("the two models have no heading in common")

    def tally(self, citations: pa.Table) -> Tally:
        citations, left_out = fair_to_test(citations, self.models.values())
        if not len(citations):
            return Tally(left_out=left_out)
        gold, systems = Gold(citations, self.vocabulary, self.headings), {}
        for side, model in self.models.items():
            rows, headings, scores, _ = model.predict(citations, self.point).in_order()
            assigned = from_entries(scores, rows, self._columns[side][headings], gold.labels.shape)
            systems[side] = keep_columns(assigned, self.headings)
        return Tally(gold.counts(systems), left_out)

    def tally_records(self, records: Iterable[Citation]) -> Tally:
        """Of records with one id, the first labelled one counts."""

        def usable() -> Iterator[Citation]:
            seen: set[str] = set()
            for record in records:
                if not (record.problem or record.deleted or record.pmid in seen):
                    seen.update([record.pmid] if record.heading_names else [])
                    yield record

        tables = (pa.Table.from_batches([batch]) for batch in to_batches(usable()))
        return sum(map_in_order(self.tally, tables), Tally())

    def summarize(self, tally: Tally) -> Comparison:
        if not tally.counts:
            raise InputError(
                "there are no indexed citations that neither model learned from;"
                " give labelled files to compare on, or train with --holdout"
            )
        used = np.flatnonzero(tally.counts["citations"])
        ours, theirs = (
            Counts(*(tally.counts[name][used] for name in (f"tp/{side}", f"fp/{side}", "gold")))
            for side in SIDES
        )
        return {
            "citations": int(tally.counts["citations"].sum()),
            "headings": len(self.headings),
            "left_out": dict(tally.left_out),
            "point": self.point,
            **{
                side: {"model": self.models[side].manifest["id"], **counts.measures()}
                for side, counts in zip(SIDES, (ours, theirs), strict=True)
            },
            "micro_p": difference_p(ours.pooled(), theirs.pooled()),
            "macro_p": difference_p(ours, theirs),
            "largest_changes": self._largest_changes(ours, theirs),
        }

    def _largest_changes(self, ours: Counts, theirs: Counts) -> list[dict[str, Any]]:
        """The headings on which the numbers of mistakes differ most."""
        (tp, fp, positives), (other_tp, other_fp, _) = ours.by_heading(), theirs.by_heading()
        saved = (tp - fp) - (other_tp - other_fp)
        return [
            {
                "ui": self.vocabulary.uis[at],
                "heading": self.vocabulary.names[at],
                "positives": int(positives[at]),
                "challenger_f": float(measured("f1", tp[at], fp[at], positives[at])),
                "incumbent_f": float(measured("f1", other_tp[at], other_fp[at], positives[at])),
                "mistakes_saved": int(saved[at]),
            }
            for at in np.argsort(-np.abs(saved), kind="stable")[:MOVERS]
            if saved[at]
        ]
