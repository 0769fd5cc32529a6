"""Measures models on the workspace's labelled citations that they did not learn from."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
from pyspark.sql import functions as sql

from metaindex.arrays import Arrays
from metaindex.errors import WorkspaceError
from metaindex.model.evaluation.comparison import Comparer
from metaindex.model.evaluation.summary import Evaluation, summarize
from metaindex.model.evaluation.tally import Tallier, Tally
from metaindex.pipeline.score.apply import map_citations, shipped_imports, shipped_model
from metaindex.pipeline.spark.progress import spark_step
from metaindex.pipeline.spark.tables import read
from metaindex.pipeline.train.split import FIELDS, LABELS, is_labelled
from metaindex.workspace.opening import Opened
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace

TALLIES = pa.schema([("tally", pa.binary())])


def evaluate_held_out(
    workspace: Workspace,
    tallier: Tallier,
    model_file: Path,
    imports: Mapping[str, Arrays] | None = None,
    all_indexing: bool = False,
) -> Evaluation:
    """Unless `all_indexing`, only citations indexed the way that the training ones were count."""
    kinds = () if all_indexing else tallier.indexer.manifest["settings"]["indexing"]
    options = tallier.point, tallier.include_trained
    load, measured = shipped_model(model_file, imports), shipped_imports(tallier.imports)
    controls = tallier.indexer.sieve.controls
    total = _tally(
        workspace,
        "Evaluating",
        kinds,
        lambda: Tallier(load().with_controls(controls), *options, measured.load()),
    )
    if not total.counts:
        raise WorkspaceError(
            "the workspace has no indexed citations that the model did not learn from;"
            " give labelled files to evaluate on, or train with --holdout"
        )
    del total.left_out["trained_on"]
    return summarize(tallier, total)


def compare_held_out(
    workspace: Workspace, challenger: Opened, incumbent: Opened, point: str
) -> Tally:
    """On citations indexed in a way that either model learns from."""
    settings = [model.indexer.manifest["settings"] for model in (challenger, incumbent)]
    kinds = [kind for own in settings for kind in own["indexing"]]
    first, second = (shipped_model(model.path, model.imports) for model in (challenger, incumbent))
    return _tally(workspace, "Comparing", kinds, lambda: Comparer(first(), second(), point))


def _tally(
    workspace: Workspace, title: str, kinds: Sequence[str], make: Callable[[], Tallier | Comparer]
) -> Tally:
    citations = read(workspace, CITATIONS).where(is_labelled())
    if kinds:
        citations = citations.where(sql.col("indexing_method").isin(*kinds))
    citations = citations.select(*FIELDS, *LABELS, "indexing_method")
    count = citations.count()

    def work(tables: Iterator[pa.Table]) -> Iterator[pa.RecordBatch]:
        # Pickled only to cross from this job's executors to its driver; never stored.
        yield pa.record_batch([[pickle.dumps(sum(map(make().tally, tables), Tally()))]], TALLIES)

    # Shuffled, so that all tasks run at once while the driver takes one tally at a time.
    tallies = map_citations(citations, count, work, TALLIES)
    with spark_step(title, count):
        rows = tallies.repartition(count // 1_000_000 + 1).toLocalIterator()
        return sum((pickle.loads(row["tally"]) for row in rows), Tally())
