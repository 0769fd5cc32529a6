"""Gives seed articles their headings, and sums those up. The result is plain JSON data."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from metaindex.analysis import strategy
from metaindex.analysis.coverage import Coverage, distinctiveness
from metaindex.arrays import Array, Matrix
from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.operating_points import BALANCED
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import Suggester, as_table
from metaindex.workspace.reviews.review import review_id

MOST_SEEDS, MOST_EXPLOSIONS = 1_000, 20
INDEXED, SUGGESTED, NONE = "indexed", "suggested", "none"

Row = dict[str, Any]
Analysis = dict[str, Any]


def analyze(citations: Iterable[Citation], indexer: Indexer, point: str = BALANCED) -> Analysis:
    """A record's own headings are used if it has any, and else the model's.

    Articles are named by their places in `articles`. One with no headings is in no share, and is
    missed by the strategy.
    """
    seeds = list(islice((c for c in citations if not c.deleted), MOST_SEEDS + 1))
    if not 0 < len(seeds) <= MOST_SEEDS:
        raise InputError(f"an analysis takes from 1 to {MOST_SEEDS:,} articles")
    distinct = _without_repeats(seeds)
    indexed, articles = _with_headings(distinct, Suggester(indexer, point))
    labels, unknown = indexer.vocabulary.labels(as_table(indexed))
    counted = np.flatnonzero(np.diff(labels.indptr))
    for place in set(range(len(articles))) - set(counted.tolist()):
        articles[place]["source"] = NONE
    if not len(counted):
        raise InputError("none of the articles has a heading, and the model can suggest none")
    coverage = Coverage(indexer, labels[counted], _majors(indexed, indexer.vocabulary)[counted])
    return {
        "articles": articles,
        "repeated": len(seeds) - len(distinct),
        "unknown_headings": sorted({name for _, name in unknown}),
        "headings": _headings(coverage, counted),
        "explosions": _explosions(coverage, counted),
        "strategy": _strategy(coverage, counted, len(articles)),
    }


def _without_repeats(seeds: Sequence[Citation]) -> list[Citation]:
    """Of one article's records, the first that has headings."""
    kept: dict[object, Citation] = {}
    for place, seed in enumerate(seeds):
        key = place if seed.problem else review_id(seed)
        if key not in kept or (seed.heading_names and not kept[key].heading_names):
            kept[key] = seed
    return list(kept.values())


def _with_headings(seeds: list[Citation], suggester: Suggester) -> tuple[list[Citation], list[Row]]:
    suggestions = suggester.stream(seed for seed in seeds if not seed.heading_names)
    indexed, articles = [], []
    for seed in seeds:
        source, flag = INDEXED, ""
        if not seed.heading_names:
            suggestion = next(suggestions)
            source, flag = SUGGESTED, seed.problem or suggestion.flag
            seed = seed._replace(
                heading_uis=[heading.ui for heading in suggestion.headings],
                heading_names=[heading.name for heading in suggestion.headings],
                medline_headings=[heading.medline for heading in suggestion.headings],
            )
        indexed.append(seed)
        title = seed.title or seed.abstract[:200]
        articles.append({"id": seed.pmid, "title": title, "source": source, "flag": flag})
    return indexed, articles


def _majors(seeds: list[Citation], vocabulary: Vocabulary) -> Matrix:
    starred = [
        [each.partition("/")[0].strip("*") for each in seed.medline_headings or () if "*" in each]
        for seed in seeds
    ]
    named = [Citation("", heading_uis=[""] * len(own), heading_names=own) for own in starred]
    return vocabulary.labels(as_table(named))[0]


def _headings(coverage: Coverage, counted: Array) -> list[Row]:
    share = coverage.own.mean(axis=0)
    distinct = distinctiveness(share, coverage.background)
    return [
        _named(coverage, column)
        | {
            "check_tag": bool(coverage.is_check_tag[column]),
            "count": int(coverage.own[:, column].sum()),
            "share": float(share[column]),
            "background": float(coverage.background[column]),
            "distinctiveness": float(distinct[column]),
            "articles": counted[coverage.own[:, column]].tolist(),
            "major": counted[coverage.major[:, column]].tolist(),
        }
        for column in np.lexsort((-distinct, -share))
        if share[column]
    ]


def _explosions(coverage: Coverage, counted: Array) -> list[Row]:
    """Headings that, exploded, find more seeds than themselves or anything below them does."""
    own, exploded = coverage.own.sum(axis=0), coverage.exploded.sum(axis=0)
    distinct = distinctiveness(exploded / len(counted), coverage.exploded_background)
    rows: list[Row] = []
    for column in np.argsort(-distinct, kind="stable"):
        below = coverage.narrower(column)
        covers_more = exploded[column] > max([own[column], *exploded[below], 1])
        is_telling = distinct[column] > 0 and not coverage.is_broad[column]
        if covers_more and is_telling and len(rows) < MOST_EXPLOSIONS:
            used = sorted(below[own[below] > 0], key=lambda narrower: -own[narrower])
            rows.append(
                _named(coverage, column)
                | {"count": int(own[column]), "exploded_count": int(exploded[column])}
                | {"articles": counted[coverage.exploded[:, column]].tolist()}
                | {"narrower": [coverage.names[narrower] for narrower in used]}
            )
    return rows


def _strategy(coverage: Coverage, counted: Array, articles: int) -> Row:
    drafted = strategy.draft(coverage)
    concepts = [
        [_named(coverage, c) | {"explode": bool(coverage.has_narrower[c])} for c in concept]
        for concept in drafted
    ]
    has = np.zeros((articles, len(drafted)), bool)
    for number, concept in enumerate(drafted):
        has[counted, number] = coverage.exploded[:, concept].any(axis=1)
    is_found = has.all(axis=1) & bool(drafted)
    return {
        "concepts": concepts,
        "pubmed": strategy.in_pubmed(concepts),
        "ovid": strategy.in_ovid(concepts),
        "found": np.flatnonzero(is_found).tolist(),
        "missed": [
            {"article": place, "lacks": np.flatnonzero(~has[place]).tolist()}
            for place in np.flatnonzero(~is_found).tolist()
        ],
    }


def _named(coverage: Coverage, column: int) -> Row:
    return {"ui": coverage.uis[column], "name": coverage.names[column]}
