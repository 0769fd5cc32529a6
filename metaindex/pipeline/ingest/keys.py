"""Gives the staged records that have no PMID their keys in `citations`."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from metaindex.pipeline.ingest.works import OPENING_CHARACTERS, Catalogue, Work


def with_keys(staged: DataFrame, stored: DataFrame) -> DataFrame:
    """The driver compares a short description of each such record, staged or stored."""
    unkeyed = staged.where("record_id IS NOT NULL")
    # An id that is not declared a PMID may yet be one, if that citation is the same work.
    ids = unkeyed.selectExpr("record_id AS pmid", "true AS is_named").distinct()
    rivals = stored.join(ids, "pmid", "left").where(
        "is_named OR record_id IS NOT NULL OR pmid NOT RLIKE '^[0-9]+$'"
    )
    catalogue = Catalogue((key, Work(*work)) for key, *work in _described(rivals, "pmid"))
    keys: list[tuple[int, int, str]] = []
    for file, rows in groupby(_described(unkeyed, "file", "position"), itemgetter(0)):
        positions, works = zip(*((row[1], Work(*row[2:])) for row in rows), strict=True)
        keys += [(file, *pair) for pair in zip(positions, catalogue.keys_of(works), strict=True)]
    table = pa.table(list(zip(*keys, strict=True)), ["file", "position", "key"])
    keyed = staged.join(staged.sparkSession.createDataFrame(table), ["file", "position"], "left")
    return keyed.withColumn("pmid", sql.coalesce("key", "pmid")).drop("key")


def _described(rows: DataFrame, *order: str) -> Iterator[tuple]:
    def plain(name: str) -> Column:
        spaced = sql.regexp_replace(sql.lower(name), r"[^\p{L}\p{N}]+", " ")
        return sql.ifnull(sql.trim(spaced), sql.lit(""))

    fields = {
        "id": sql.coalesce("record_id", "pmid"),
        "doi": sql.regexp_extract(sql.lower(sql.ifnull("doi", sql.lit(""))), r"10\.\S+", 0),
        "title": plain("title"),
        "abstract_hash": sql.xxhash64(plain("abstract")),
        "opening": plain("abstract").substr(1, OPENING_CHARACTERS),
        "journal": plain("journal"),
        "year": sql.year("date"),
    }
    table = rows.select(*order, *(fields[name].alias(name) for name in Work._fields)).toArrow()
    for batch in table.sort_by([(name, "ascending") for name in order]).to_batches(10_000):
        yield from zip(*batch.to_pydict().values(), strict=True)
