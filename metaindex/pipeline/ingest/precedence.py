"""NLM's rules for which record of a citation stands, whatever order the files arrive in."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql

# The greatest wins. A deletion beats any record in the same file.
PRECEDENCE = ("nlm_number", "load", "file", "deleted", "position")


def standing(records: DataFrame, key: list[str], *above_all: Column) -> DataFrame:
    """Each key's records since its last deletion, of the highest version that has any.

    They gain a `precedence`, which is 1 for the record that wins.
    """
    order = [column.desc() for column in (*above_all, *map(sql.col, PRECEDENCE))]
    newer = Window.partitionBy(*key, "version").orderBy(order)
    ranked = records.withColumns(
        {"precedence": sql.row_number().over(newer), "deleted": sql.max("deleted").over(newer)}
    )
    highest = sql.max("version").over(Window.partitionBy(*key))
    left = ranked.where("NOT deleted").withColumn("highest", highest)
    return left.where("version = highest").drop("highest")
