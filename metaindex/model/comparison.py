"""Sets two models side by side, on labelled citations that neither learned from."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Matrix, from_entries, keep_columns, keep_entries, lookup, row_numbers
from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation, to_batches
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.operating_points import BALANCED
from metaindex.methods.ranker.pairs import values_at
from metaindex.model.file import FEATURIZER
from metaindex.model.indexer import Indexer
from metaindex.model.parallel import map_in_order
from metaindex.model.tally import BUCKETS, Tally
from metaindex.selection.measures import measured
from metaindex.selection.resampling import Counts, difference_p
from metaindex.text.tokens import keys_of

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
        keys = keys_of(citations["pmid"].to_pylist())
        is_labelled = np.asarray(pc.list_value_length(citations["heading_names"])) > 0
        learned = [model.parts[FEATURIZER][0]["trained_on"] for model in self.models.values()]
        is_seen = is_labelled & np.any([lookup(own, keys) >= 0 for own in learned], axis=0)
        left_out = +Counter(unlabelled=int((~is_labelled).sum()), trained_on=int(is_seen.sum()))
        if not (kept := is_labelled & ~is_seen).any():
            return Tally(left_out=left_out)
        citations, keys = citations.filter(kept), keys[kept]
        buckets = ((keys ^ keys >> np.uint64(32)) % np.uint64(BUCKETS)).astype(np.int32)
        years = np.asarray(pc.fill_null(pc.year(citations["date"]), 0))
        gold = keep_columns(self.vocabulary.labels(citations)[0], self.headings)

        def by_bucket(matrix: Matrix) -> Matrix:
            rows, ones = buckets[row_numbers(matrix.indptr)], np.ones(matrix.nnz, np.int32)
            return from_entries(ones, rows, matrix.indices, (BUCKETS, gold.shape[1]))

        counts = {"citations": np.bincount(buckets, minlength=BUCKETS), "gold": by_bucket(gold)}
        for side, model in self.models.items():
            rows, headings, scores, _ = model.predict(citations, self.point).in_order()
            assigned = from_entries(scores, rows, self._columns[side][headings], gold.shape)
            assigned = keep_columns(assigned, self.headings)
            right = values_at(assigned, gold)
            # As in `evaluate`, a heading that indexers did not yet have is no mistake.
            excused = self.vocabulary.predates(
                years[row_numbers(assigned.indptr)], assigned.indices
            )
            counts[f"tp/{side}"] = by_bucket(keep_entries(assigned, right))
            counts[f"fp/{side}"] = by_bucket(keep_entries(assigned, ~right & ~excused))
        return Tally(counts, left_out)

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
