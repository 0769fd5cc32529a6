"""Adds columns of indexing to any Spark DataFrame, lazily."""

import uuid
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_type

from metaindex.formats.citations.record import BATCH_SIZE
from metaindex.formats.results.arrow_types import INDEXING
from metaindex.model.columns import indexing_column
from metaindex.model.controls import Controls
from metaindex.model.file import ModelFile, save_model
from metaindex.model.indexer import Indexer
from metaindex.pipeline.score.apply import shipped_model
from metaindex.pipeline.spark.shipping import lasting_folder


def private_copy(indexer: Indexer) -> Path:
    """A file that lasts as long as this process.

    A frame may be computed at any time, when the model's own file has been replaced or has left
    the cache.
    """
    path = lasting_folder() / f"{uuid.uuid4().hex}.metaindex"
    save_model(path, ModelFile(indexer.manifest, indexer.parts))
    return path


def with_indexing(
    frame: DataFrame, model_file: Path, columns: Mapping[str, str], outputs: Mapping[str, str],
    point: str, controls: Controls,
) -> DataFrame:  # fmt: skip
    """Only the columns that the model reads go to Python, so the others may be of any type."""
    load, names = shipped_model(model_file), list(columns)

    def indexing(*arrays: pa.Array) -> pa.Array:
        fields, indexer = pa.table(list(arrays), names), load().with_controls(controls)
        starts = range(0, max(len(fields), 1), BATCH_SIZE)
        parts = [indexing_column(indexer, fields.slice(at, BATCH_SIZE), point) for at in starts]
        return pa.concat_arrays(parts)

    quoted = ["`{}`".format(column.replace("`", "``")) for column in columns.values()]
    # PySpark's stubs ask for the function's kind, which it reads from the annotations.
    found = sql.arrow_udf(indexing, from_arrow_type(INDEXING))(*quoted)  # type: ignore[call-overload]
    return frame.withColumns({name: found[field] for field, name in outputs.items()})
