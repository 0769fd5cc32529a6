"""Turns a tally into measures, comparisons and breakdowns. The result is plain JSON data."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from metaindex.arrays import Array, Matrix, from_entries
from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation, to_batches
from metaindex.mesh.tree import BRANCHES
from metaindex.methods.ranker.operating_points import RANKER
from metaindex.model.complete.tally import summarize_parts
from metaindex.model.evaluation.paper_tables import paper_tables
from metaindex.model.evaluation.tally import IMPORT, INDEXING, RANKS, SELECTION, Tallier, Tally
from metaindex.model.indexer import Indexer
from metaindex.model.parallel import map_in_order
from metaindex.selection.calibration import SCORE_BINS, calibration
from metaindex.selection.measures import measured, ratio
from metaindex.selection.resampling import BUCKETS, Counts, difference_p, interval, mean_f

FREQUENCY_BANDS = {"0": 0, "1-9": 1, "10-99": 10, "100-999": 100, "1,000 or more": 1000}

Evaluation = dict[str, Any]


def evaluate_records(tallier: Tallier, records: Iterable[Citation]) -> Evaluation:
    """Of records with one id, the first labelled one counts."""
    left_out: Counter[str] = Counter()
    seen: set[str] = set()

    def is_usable(record: Citation) -> bool:
        if record.problem or record.deleted or record.pmid in seen:
            left_out[
                "unreadable" if record.problem else "deleted" if record.deleted else "repeated"
            ] += 1
            return False
        seen.update([record.pmid] if record.heading_names else [])
        return True

    tables = (pa.Table.from_batches([batch]) for batch in to_batches(filter(is_usable, records)))
    tally = sum(map_in_order(tallier.tally, tables), Tally())
    return summarize(tallier, tally + Tally(left_out=left_out))


def summarize(tallier: Tallier, tally: Tally) -> Evaluation:
    indexer = tallier.indexer
    if not tally.counts:
        raise InputError(_why_nothing(tally))
    systems = _systems(tallier, tally)
    selection, default = systems[SELECTION], systems[indexer.default]
    rivals = [_rival(name, systems, tallier) for name in tallier.fitted]
    complete = [rival for rival in rivals if rival["headings"] == len(indexer.headings)]
    tags = indexer.vocabulary.check_tags
    unknown: Counter[str] = Counter()
    for (_, name), count in tally.unknown.items():
        unknown[name] += count
    return {
        "model": indexer.manifest["id"],
        "point": tallier.point,
        "default": indexer.default,
        "citations": int(tally.counts["citations"].sum()),
        "left_out": dict(tally.left_out),
        "flagged": tally.counts["flagged"],
        "unknown_headings": dict(sorted(unknown.items(), key=lambda item: (-item[1], item[0]))),
        "unknown_are_misses": tallier.counts_unknown,
        "selection": selection.measures() | _citation_measures(tally),
        "intervals": _intervals(selection, tags, tally),
        "check_tags": selection.columns(tags).measures(),
        "against_default": {
            "micro_p": difference_p(selection.pooled(), default.pooled()),
            "macro_p": difference_p(selection, default),
        },
        "methods": rivals,
        "imports": [_import(name, indexer, tally) for name in tallier.imports],
        "best_single_method": max(complete, key=lambda rival: rival["micro_f"])["method"],
        "breakdowns": _breakdowns(tallier, tally, selection, default),
        "curve": _curve(tally.counts["scores"], int(selection.positives.sum())),
        "calibration": calibration(tally.counts["scores"]) if indexer.default == RANKER else None,
        "complete": _parts(indexer, tally),
        "paper_tables": paper_tables(indexer, selection, default, tags),
    }


def _parts(indexer: Indexer, tally: Tally) -> dict[str, dict[str, Any]]:
    completer = indexer.completer
    return summarize_parts(tally.counts, completer.parts, completer.complete) if completer else {}


def _why_nothing(tally: Tally) -> str:
    if seen := tally.left_out["trained_on"]:
        return (
            f"the model was trained on all {seen:,} of these indexed citations; evaluate on others,"
            " train with --holdout, or add --include-trained for a score that flatters it"
        )
    return "there are no indexed citations to evaluate on"


def _systems(tallier: Tallier, tally: Tally) -> dict[str, Counts]:
    """Each system's counts, over the buckets in use. Unknown headings may add columns of misses."""
    used = np.flatnonzero(tally.counts["citations"])
    missed = tally.unknown if tallier.counts_unknown else {}
    names, columns = np.unique([name for _, name in missed], return_inverse=True)
    rows = np.array([bucket for bucket, _ in missed])
    extra = from_entries(
        np.array([*missed.values()], np.int32), rows, columns, (BUCKETS, len(names))
    )

    def widened(name: str, more: Matrix) -> Matrix:
        return sparse.hstack([tally.counts[name], more], format="csr")[used]

    none, gold = Matrix(extra.shape, dtype=np.int32), widened("gold", extra)
    return {
        name: Counts(widened(f"tp/{name}", none), widened(f"fp/{name}", none), gold)
        for name in (SELECTION, *tallier.fitted)
    }


def _rival(name: str, systems: dict[str, Counts], tallier: Tallier) -> dict[str, Any]:
    """A method fitted for only some headings is set beside the selection on those."""
    own, selection, headings = systems[name], systems[SELECTION], tallier.fitted[name]
    if len(headings) < len(tallier.indexer.headings):
        own, selection = own.columns(headings), selection.columns(headings)
    return {
        "method": name,
        "headings": len(headings),
        "selected_for": len(tallier.indexer.mapped.get(name, ())),
        **own.measures(),
        "selection_micro_f": selection.measures()["micro_f"],
        "p_value": difference_p(selection.pooled(), own.pooled()),
    }


def _import(name: str, indexer: Indexer, tally: Tally) -> dict[str, Any]:
    """An import and the selection, both on the citations that the import covers."""
    prefix = f"import/{name}."
    if (citations := tally.counts.get(f"{prefix}citations")) is None:
        raise InputError(
            f"--import {name}: has none of the citations that are evaluated; their ids must match"
        )
    used, sides = np.flatnonzero(citations), {}
    for side in (IMPORT, SELECTION):
        sides[side] = Counts(
            *(tally.counts[prefix + n][used] for n in (f"tp/{side}", f"fp/{side}", "gold"))
        )
    own, selection = sides.values()
    tags = indexer.vocabulary.check_tags
    return {
        "name": name,
        "citations": int(citations.sum()),
        "is_in_model": indexer.uses_import(name),
        **{
            side: counts.measures() | {"check_tags_f": counts.columns(tags).measures()["micro_f"]}
            for side, counts in sides.items()
        },
        "micro_p": difference_p(selection.pooled(), own.pooled()),
        "macro_p": difference_p(selection, own),
    }


def _ratios(tally: Tally) -> dict[str, tuple[Array, Array]]:
    """The measures that are one sum over another, with both by bucket in use."""
    counts = tally.counts
    ratios = {
        "example_f": (counts["example_f"], counts["examples"]),
        "hierarchical_f": (2 * counts["tree_right"], counts["tree_total"]),
        **{f"precision_at_{k}": (counts[f"at{k}"], counts["citations"]) for k in RANKS},
    }
    used = counts["citations"] > 0
    return {name: (top[used], bottom[used]) for name, (top, bottom) in ratios.items()}


def _citation_measures(tally: Tally) -> dict[str, float]:
    return {name: float(ratio(a.sum(), b.sum())) for name, (a, b) in _ratios(tally).items()}


def _intervals(selection: Counts, tags: Array, tally: Tally) -> dict[str, list[float]]:
    def of_counts(counts: Counts) -> list[float]:
        floats = [matrix.astype(np.float32) for matrix in counts]
        return interval(lambda weights: mean_f(*(weights @ m for m in floats)), buckets)

    def of_ratio(top: Array, bottom: Array) -> list[float]:
        return interval(lambda weights: ratio(weights @ top, weights @ bottom), buckets)

    buckets = selection.tp.shape[0]
    return {
        "micro_f": of_counts(selection.pooled()),
        "macro_f": of_counts(selection.columns(np.unique(selection.positives.indices))),
        "check_tags_f": of_counts(selection.columns(tags).pooled()),
        **{name: of_ratio(*sums) for name, sums in _ratios(tally).items()},
    }


def _breakdowns(
    tallier: Tallier, tally: Tally, selection: Counts, default: Counts
) -> dict[str, list[dict[str, Any]]]:
    indexer = tallier.indexer

    def rows(groups: dict[str, Array]) -> list[dict[str, Any]]:
        found = [
            {"group": name, "headings": len(headings), **selection.columns(headings).measures()}
            | {"default_micro_f": default.columns(headings).measures()["micro_f"]}
            for name, headings in groups.items()
        ]
        return [row for row in found if row["positives"] or row["fp"]]

    positives = np.asarray(indexer.mapping["positives"])
    bands = np.digitize(positives, list(FREQUENCY_BANDS.values())) - 1
    own = indexer.headings
    return {
        "training_frequency": rows(
            {name: own[bands == at] for at, name in enumerate(FREQUENCY_BANDS)}
        ),
        "branch": rows(
            {f"{k} {name}": own[tallier.tree.in_branch(k)[own]] for k, name in BRANCHES.items()}
        ),
        "selected_method": rows(indexer.mapped),
        "indexing_method": [
            {"group": name, "citations": int(citations)}
            | {
                f"micro_{m.rstrip('1')}": float(measured(m, *counts))
                for m in ("precision", "recall", "f1")
            }
            for name, (citations, *counts) in zip(INDEXING, tally.counts["indexing"], strict=True)
            if citations
        ],
    }


def _curve(scores: Array, positives: int) -> list[dict[str, float]]:
    """The default method's precision and recall at each cut-off."""
    assigned, right, _ = scores[::-1].cumsum(axis=0)[::-1].T
    return [
        {
            "cutoff": at / SCORE_BINS,
            "precision": right[at] / assigned[at],
            "recall": right[at] / max(positives, 1),
        }
        for at in np.flatnonzero(scores[:, 0]).tolist()
    ]
