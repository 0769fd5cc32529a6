"""Evaluates a model on the workspace's labelled citations that it did not learn from."""

import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa
from pyspark.sql import functions as sql

from metaindex.arrays import Arrays
from metaindex.errors import WorkspaceError
from metaindex.model.evaluation import Evaluation, summarize
from metaindex.model.tally import Tallier, Tally
from metaindex.pipeline.apply import map_citations, shipped_model
from metaindex.pipeline.split import FIELDS, LABELS, is_labelled
from metaindex.pipeline.tables import CITATIONS
from metaindex.pipeline.watch import spark_step
from metaindex.pipeline.workspace import Workspace

TALLIES = pa.schema([("tally", pa.binary())])


def evaluate_held_out(
    workspace: Workspace,
    tallier: Tallier,
    model_file: Path,
    imports: Mapping[str, Arrays] | None = None,
    all_indexing: bool = False,
) -> Evaluation:
    """Unless `all_indexing`, only citations indexed the way that the training ones were count."""
    citations = workspace.read(CITATIONS).where(is_labelled())
    if not all_indexing:
        kinds = tallier.indexer.manifest["settings"]["indexing"]
        citations = citations.where(sql.col("indexing_method").isin(*kinds))
    citations = citations.select(*FIELDS, *LABELS, "indexing_method")
    count = citations.count()
    options = tallier.point, tallier.include_trained
    with (
        shipped_model(workspace.spark, model_file, imports) as load,
        spark_step("Evaluating", count),
    ):

        def work(tables: Iterator[pa.Table]) -> Iterator[pa.RecordBatch]:
            # Pickled only to cross from this job's executors to its driver; never stored.
            tally = sum(map(Tallier(load(), *options).tally, tables), Tally())
            yield pa.record_batch([[pickle.dumps(tally)]], TALLIES)

        tallies = map_citations(citations, count, work, TALLIES).toLocalIterator(True)
        total = sum((pickle.loads(row["tally"]) for row in tallies), Tally())
    if not total.counts:
        raise WorkspaceError(
            "the workspace has no indexed citations that the model did not learn from;"
            " give labelled files to evaluate on, or train with --holdout"
        )
    del total.left_out["trained_on"]
    return summarize(tallier, total)
