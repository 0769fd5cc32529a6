"""NLM's rules for which record of a citation stands, whatever order the files arrive in."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql

# The greatest wins. A deletion beats any record in the same file.
PRECEDENCE = ("nlm_number", "load", "file", "deleted", "position")


def ranked(records: DataFrame, key: list[str], *above_all: Column) -> DataFrame:
    """Adds `precedence`: 1 for the record that wins, and null for those that do not stand.

    A record stands if no deletion outranks it, and no higher version has one that stands.
    """
    order = [column.desc() for column in (*above_all, *map(sql.col, PRECEDENCE))]
    newer = Window.partitionBy(*key, "version").orderBy(order)
    place = sql.when(~sql.max("deleted").over(newer), sql.row_number().over(newer))
    standing = sql.when(sql.isnotnull("precedence"), sql.col("version"))
    is_highest = sql.col("version") == sql.max(standing).over(Window.partitionBy(*key))
    placed = records.withColumn("precedence", place)
    return placed.withColumn("precedence", sql.when(is_highest, sql.col("precedence")))
