"""Runs a model over a DataFrame of citations, on the executors."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from metaindex.arrays import Arrays, nest, under
from metaindex.formats.citations.record import BATCH_SIZE
from metaindex.formats.io.bundle import bundle_bytes, open_bundle
from metaindex.model.indexer import Indexer
from metaindex.pipeline.spark.shipping import local_file, shipment
from metaindex.pipeline.spark.tasks import whole_rounds
from metaindex.workspace.tables import spark_schema_of

CITATIONS_PER_TASK = 50_000

# Called on an executor, where it gives the worker's one copy of the model.
Loader = Callable[[], Indexer]


@contextmanager
def shipped_model(
    spark: SparkSession, path: Path, imports: Mapping[str, Arrays] | None = None
) -> Iterator[Loader]:
    """Frames that use the loader must be computed inside the block."""
    with shipment(spark) as files, tempfile.TemporaryDirectory() as folder:
        model, extra, names = files.add(f"file://{path}"), None, tuple(imports or ())
        if imports:
            content = bundle_bytes({k: v for n in imports for k, v in nest(n, imports[n]).items()})
            (file := Path(folder, f"imports-{sha256(content).hexdigest()}")).write_bytes(content)
            extra = files.add(f"file://{file}")
        yield lambda: _load(model, extra, names)


def map_citations(
    citations: DataFrame,
    count: int,
    work: Callable[[Iterator[pa.Table]], Iterable[pa.RecordBatch]],
    schema: pa.Schema,
) -> DataFrame:
    """Spreads `count` citations evenly over the cores, and gives each task's to `work`."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield from work(
            pa.Table.from_batches([batch.slice(start, BATCH_SIZE)])
            for batch in batches
            for start in range(0, len(batch), BATCH_SIZE)
        )

    tasks = task_count(citations.sparkSession, count)
    return citations.repartition(tasks, "pmid").mapInArrow(run, spark_schema_of(schema))


def task_count(spark: SparkSession, citations: int) -> int:
    cores = spark.sparkContext.defaultParallelism
    return min(whole_rounds(citations / CITATIONS_PER_TASK, cores), citations // 100 + 1)


def prediction_columns(indexer: Indexer, citations: pa.Table, point: str) -> dict[str, pa.Array]:
    """A row for each heading assigned; `row` is its citation's place in `citations`."""
    rows, headings, scores, methods = indexer.predict(citations, point).in_order()
    descriptors = indexer.vocabulary.descriptors
    return {
        "row": pa.array(rows),
        "ui": descriptors["ui"].take(headings),
        "name": descriptors["name"].take(headings),
        "method": pa.array(indexer.method_names).take(methods),
        "score": pa.array(scores.astype(np.float64)),
    }


@lru_cache(maxsize=2)
def _load(model: str, extra: str | None, names: tuple[str, ...]) -> Indexer:
    indexer = Indexer.load(local_file(model), verify=False)
    if extra is None:
        return indexer
    arrays = open_bundle(local_file(extra))
    return indexer.with_imports({name: under(name, arrays) for name in names})
