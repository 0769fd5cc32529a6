"""Headings as one Arrow column, for any table that has a title or an abstract."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.errors import InputError
from metaindex.formats.citations.record import MAX_TEXT_CHARACTERS, SCHEMA
from metaindex.model.indexer import Indexer

# What a model reads of a citation.
FIELDS = ("pmid", "title", "abstract", "journal", "affiliation", "date")
HEADINGS = pa.list_(
    pa.struct(
        [
            ("ui", pa.string()),
            ("name", pa.string()),
            ("score", pa.float64()),
            ("method", pa.string()),
        ]
    )
)


def check_new_column(names: Sequence[str], output: str) -> None:
    if output.lower() in map(str.lower, names):
        raise InputError(f"there is already a column {output!r}; name another with output=")


def match_columns(names: Sequence[str], given: Mapping[str, str], output: str) -> dict[str, str]:
    """The column for each field: the one given, or else one of its own name in any case."""
    check_new_column(names, output)
    for field, column in given.items():
        if field not in FIELDS:
            raise InputError(f"{field!r} is not a citation field; they are: {', '.join(FIELDS)}")
        if column not in names:
            raise InputError(f"there is no column {column!r}; there are: {', '.join(names)}")
    found = {n.lower(): n for n in names if n.lower() in FIELDS and n not in given.values()}
    found |= given
    if "title" not in found and "abstract" not in found:
        raise InputError(
            f"none of the columns ({', '.join(names)}) is title or abstract;"
            " name one, as in columns={'abstract': 'text'}"
        )
    return found


def headings_column(indexer: Indexer, fields: pa.Table, point: str) -> pa.Array:
    """`fields` has some of FIELDS. A row with no text, or too much, gets null."""
    citations = pa.table({name: _conformed(fields, name) for name in FIELDS})
    title, abstract = (
        np.asarray(pc.utf8_length(pc.utf8_trim_whitespace(citations[name])))
        for name in ("title", "abstract")
    )
    is_usable = (title + abstract > 0) & (title + abstract <= MAX_TEXT_CHARACTERS)
    if not is_usable.any():
        return pa.nulls(len(fields), HEADINGS)
    predictions = indexer.predict(citations.filter(is_usable), point)
    _, headings, scores, methods = predictions.in_order()
    descriptors = indexer.vocabulary.descriptors
    values = [descriptors[name].take(headings).combine_chunks() for name in ("ui", "name")]
    values += [pa.array(scores.astype(np.float64)), pa.array(indexer.method_names).take(methods)]
    lists = pa.ListArray.from_arrays(
        predictions.scores.indptr,
        pa.StructArray.from_arrays(values, fields=list(HEADINGS.value_type)),
    )
    return lists.take(pa.array(np.cumsum(is_usable) - 1, mask=~is_usable))


def _conformed(fields: pa.Table, name: str) -> pa.Array | pa.ChunkedArray:
    column = fields[name] if name in fields.column_names else pa.nulls(len(fields))
    if name == "date":
        is_date = pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)
        return (column if is_date else pa.nulls(len(fields))).cast(SCHEMA.field(name).type)
    try:
        return pc.fill_null(column.cast(pa.string()), "")
    except pa.ArrowException:
        raise InputError(f"the column for {name} holds {column.type}, not text") from None
