"""Adds a headings column to any Spark DataFrame, lazily."""

import uuid
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_type

from metaindex.formats.citations.record import BATCH_SIZE
from metaindex.model.columns import HEADINGS, headings_column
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


def with_headings(
    frame: DataFrame, model_file: Path, columns: Mapping[str, str], output: str, point: str
) -> DataFrame:
    """Only the columns that the model reads go to Python, so the others may be of any type."""
    load, names = shipped_model(model_file), list(columns)

    def headings(*arrays: pa.Array) -> pa.Array:
        fields, indexer = pa.table(list(arrays), names), load()
        starts = range(0, max(len(fields), 1), BATCH_SIZE)
        parts = [headings_column(indexer, fields.slice(at, BATCH_SIZE), point) for at in starts]
        return pa.concat_arrays(parts)

    quoted = ["`{}`".format(column.replace("`", "``")) for column in columns.values()]
    # PySpark's stubs ask for the function's kind, which it reads from the annotations.
    function = sql.arrow_udf(headings, from_arrow_type(HEADINGS))  # type: ignore[call-overload]
    return frame.withColumn(output, function(*quoted))
