"""The parts of a training run that execute where the citations are."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from metaindex.arrays import (
    Array,
    Arrays,
    keep_entries,
    lookup,
    nest,
    pack,
    row_numbers,
    under,
    unpack,
)
from metaindex.formats.io.bundle import table_bytes, table_from
from metaindex.mesh.complete import PARTS, Labels
from metaindex.methods.base import Method
from metaindex.methods.complete.learning import fit_complete
from metaindex.methods.corpus import Corpus, FoldedCorpus, Store
from metaindex.methods.imported import Imported, import_group
from metaindex.methods.plan import slice_of
from metaindex.model.file import FITTED_HEADINGS
from metaindex.model.scope import learned_languages
from metaindex.selection.folds import deal_parts
from metaindex.selection.settings import Settings
from metaindex.text.analyzer import Analyzer
from metaindex.text.batch import Batch, Featurizer, census_of


def analyze(piece: tuple[int, int], automatic: int, store: Store) -> Arrays:
    analyzer = Analyzer(store.results("analyzer")[0])
    rows = slice_of(np.arange(len(store.citations)), piece)
    citations = store.citations.slice(rows[0] if len(rows) else 0, len(rows))
    labels, unknown = analyzer.vocabulary.labels(citations)
    names = table_bytes(pa.table({"name": pa.array([name for _, name in unknown], pa.string())}))
    analysis = analyzer.analyze(citations)
    by_people = rows >= automatic
    is_kept = by_people[row_numbers(labels.indptr)] | analyzer.vocabulary.is_new[labels.indices]
    indexing = pack("labels", keep_entries(labels, is_kept))
    for part, (matrix, is_labelled) in analyzer.complete.labels(citations).items():
        indexing |= pack(part, matrix) | {f"{part}.is_labelled": is_labelled}
    counts = {"unknown": names, "automatic": np.array([np.sum(~by_people)])}
    return analysis | census_of(analysis) | nest("indexing", indexing) | counts


def survey(imports: list[str], seen: Array, corpus: FoldedCorpus) -> Arrays:
    """`seen` has the keys of the citations that the built-in model learned from."""
    analyses = corpus.store.results("analyses")
    unknown = Counter(n for a in analyses for n in table_from(a["unknown"])["name"].to_pylist())
    counts = pa.table({"name": pa.array(unknown, pa.string()), "count": list(unknown.values())})
    facts = {"positives": corpus.positives, "unknown": table_bytes(counts)}
    for part, (matrix, is_labelled) in corpus.complete_labels.items():
        has_any = (np.diff(matrix.indptr) > 0) & is_labelled
        facts[part] = np.array(
            [each[corpus.window_start :].sum() for each in (is_labelled, has_any)]
        )
    facts["seen"] = np.array([(lookup(seen, corpus.batch.pmid_keys()) >= 0).sum()])
    for name in imports:
        covered = Imported(name, "").covers(
            corpus.store.results(import_group(name))[0], corpus.batch
        )
        facts[f"covered.{name}"] = np.array([covered.sum()])
    return facts


def save_featurizer(corpus: FoldedCorpus) -> Arrays:
    # The training citations' ids let `evaluate` leave them out.
    trained_on = {"trained_on": np.sort(corpus.batch.pmid_keys())}
    return corpus.batch.featurizer.save() | trained_on | learned_languages(corpus.window().batch)


def refit_complete(parts: list[str], mapping: Array, corpus: FoldedCorpus) -> Arrays:
    return fit_complete(parts, corpus) | {"mapping": mapping}


def refit(method: Method, headings: Array, corpus: FoldedCorpus) -> Arrays:
    fitted = headings if method.by_heading else np.arange(corpus.labels.shape[1])
    return method.refit(corpus, fitted) | {FITTED_HEADINGS: headings}


def on_corpus(run: Callable[[FoldedCorpus], Any], settings: Settings) -> Callable[[Store], Any]:
    """Turns work on the corpus into work on an executor's store."""
    return partial(_open_and_run, run, settings)


def _open_and_run(run: Callable[[FoldedCorpus], Any], settings: Settings, store: Store) -> Any:
    analyses, analyzer = store.results("analyses"), Analyzer(store.results("analyzer")[0])
    totals = store.cached("totals", lambda: _totals(analyzer, analyses))
    featurizer = Featurizer.load(under("lexicons", totals) | nest("analyzer", analyzer.arrays))
    pieces = (featurizer.features(a) | under("indexing", a) for a in analyses)
    arrays = store.stacked("corpus", pieces)
    whole = Corpus(
        Batch(featurizer, store.citations, arrays), unpack("labels", arrays), settings.seed
    )
    parts = _parts(len(whole), settings.repeats, settings.folds, settings.seed)
    rest = {part: Labels(unpack(part, arrays), arrays[f"{part}.is_labelled"]) for part in PARTS}
    positives, automatic = totals["positives"], int(totals["automatic"][0])
    folds, window = settings.folds, settings.window
    return run(FoldedCorpus(whole, positives, parts, folds, window, store, rest, automatic))


_parts = lru_cache(maxsize=1)(deal_parts)


def _totals(analyzer: Analyzer, analyses: Sequence[Arrays]) -> Arrays:
    positives = np.zeros(analyzer.heading_count, np.int64)
    for analysis in analyses:
        positives += np.bincount(analysis["indexing.labels.indices"], minlength=len(positives))
    arrays = {"positives": positives, "automatic": np.sum([a["automatic"] for a in analyses], 0)}
    for name, lexicon in Featurizer.build(analyzer, analyses).lexicons.items():
        arrays |= nest(f"lexicons.{name}", lexicon.arrays)
    return arrays
