"""Runs a model over a DataFrame of citations, on the executors."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from metaindex.arrays import Arrays, nest, under
from metaindex.formats.citations.record import BATCH_SIZE
from metaindex.formats.io.bundle import bundle_bytes, open_bundle
from metaindex.model.indexer import Indexer
from metaindex.pipeline.spark.shipping import lasting_folder, local_file, ship
from metaindex.pipeline.spark.tasks import whole_rounds

CITATIONS_PER_TASK = 50_000

# Called on an executor, where it gives the worker's one copy of the model.
Loader = Callable[[], Indexer]


def shipped_model(path: Path, imports: Mapping[str, Arrays] | None = None) -> Loader:
    model, extra = ship(path), shipped_imports(imports or {})
    return lambda: _load(model, extra)


class ShippedImports(NamedTuple):
    file: str = ""
    names: tuple[str, ...] = ()

    def load(self) -> dict[str, Arrays]:
        """Called on an executor."""
        arrays = open_bundle(local_file(self.file)) if self.names else {}
        return {name: under(name, arrays) for name in self.names}


def shipped_imports(imports: Mapping[str, Arrays]) -> ShippedImports:
    if not imports:
        return ShippedImports()
    content = bundle_bytes({k: v for n in imports for k, v in nest(n, imports[n]).items()})
    (file := lasting_folder() / f"imports-{sha256(content).hexdigest()}").write_bytes(content)
    return ShippedImports(ship(file), tuple(imports))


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

    tasks = min(whole_rounds(count / CITATIONS_PER_TASK), count // 100 + 1)
    # By range, so that each file of predictions will hold neighbouring PMIDs.
    ordered = citations.fillna("").repartitionByRange(tasks, "pmid").sortWithinPartitions("pmid")
    return ordered.mapInArrow(run, from_arrow_schema(schema))


@lru_cache(maxsize=2)
def _load(model: str, imports: ShippedImports) -> Indexer:
    indexer = Indexer.load(local_file(model), verify=False)
    return indexer.with_imports(imports.load()) if imports.names else indexer
