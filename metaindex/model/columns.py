"""Indexing as Arrow columns, for any table that has a title or an abstract."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Array
from metaindex.errors import InputError
from metaindex.formats.citations.record import MAX_TEXT_CHARACTERS, SCHEMA
from metaindex.formats.results.arrow_types import HEADING, INDEXING, SUBHEADINGS, TERMS
from metaindex.mesh.complete import CONCEPTS, TYPES
from metaindex.model.indexer import Indexer
from metaindex.model.predictions import Predictions, best_first

# What a model reads of a citation.
FIELDS = ("pmid", "title", "abstract", "journal", "affiliation", "date")


def new_columns(
    names: Sequence[str], output: str, types: str | None = None, concepts: str | None = None
) -> dict[str, str]:
    """The name of the new column for each field of INDEXING that is wanted."""
    options = ("output", "types", "concepts", "output")
    asked = zip(INDEXING.names, options, (output, types, concepts, f"{output}_flag"), strict=True)
    taken, wanted = set(map(str.lower, names)), {}
    for field, option, name in asked:
        if name is not None:
            if name.lower() in taken:
                raise InputError(f"there is already a column {name!r}; name another with {option}=")
            taken.add(name.lower())
            wanted[field] = name
    return wanted


def match_columns(names: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    """The column for each field: the one given, or else one of its own name in any case."""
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


def indexing_column(indexer: Indexer, fields: pa.Table, point: str) -> pa.StructArray:
    """`fields` has some of FIELDS. A row with no text, or too much, gets null."""
    citations = pa.table({name: _conformed(fields, name) for name in FIELDS})
    title, abstract = (
        np.asarray(pc.utf8_length(pc.utf8_trim_whitespace(citations[name])))
        for name in ("title", "abstract")
    )
    is_usable = (title + abstract > 0) & (title + abstract <= MAX_TEXT_CHARACTERS)
    if not is_usable.any():
        return pa.nulls(len(fields), INDEXING)
    indexing = as_arrow(indexer, indexer.predict(citations.filter(is_usable), point))
    return indexing.take(pa.array(np.cumsum(is_usable) - 1, mask=~is_usable))


def as_arrow(indexer: Indexer, predictions: Predictions) -> pa.StructArray:
    """An INDEXING for each citation, with everything best first but subheadings."""
    _, numbers, scores, methods = predictions.in_order()
    values = _term_fields(indexer.vocabulary.descriptors, numbers, scores)
    values.append(pa.array(indexer.method_names).take(methods))
    values += _qualified(indexer, predictions, values[1])
    columns = [_lists(predictions.scores.indptr, values, HEADING)]
    for part in (TYPES, CONCEPTS):
        if (matrix := predictions.parts.get(part)) is None:
            columns.append(pa.nulls(len(columns[0]), TERMS))
            continue
        order, table = best_first(matrix), indexer.complete.table_of(part)
        own = _term_fields(table, matrix.indices[order], matrix.data[order])
        columns.append(_lists(matrix.indptr, own, TERMS.value_type))
    columns.append(pa.array([flag or None for flag in predictions.flags], pa.string()))
    return pa.StructArray.from_arrays(columns, fields=list(INDEXING))


def _qualified(indexer: Indexer, predictions: Predictions, names: pa.Array) -> list[pa.Array]:
    """The last four fields of HEADING."""
    kinds = [field.type for field in list(HEADING)[-4:-1]]
    if not indexer.completer:
        return [*(pa.nulls(len(names), kind) for kind in kinds), names]
    is_major, major_scores, matrix, is_starred = predictions.qualified()
    major = [
        pa.nulls(len(names), kind) if each is None else pa.array(each).cast(kind)
        for each, kind in zip((is_major, major_scores), kinds, strict=False)
    ]
    own = _term_fields(indexer.completer.complete.subheadings, matrix.indices, matrix.data)
    endings = pc.binary_join_element_wise(pc.if_else(is_starred, "/*", "/"), own[1], "")
    has_own_star = pc.and_(major[0].fill_null(False), np.diff(matrix.indptr) == 0)
    ending = pc.binary_join(pa.ListArray.from_arrays(matrix.indptr, endings), "")
    medline = pc.binary_join_element_wise(pc.if_else(has_own_star, "*", ""), names, ending, "")
    subheadings = _lists(matrix.indptr, [*own, pa.array(is_starred)], SUBHEADINGS.value_type)
    return [*major, subheadings, medline]


def _term_fields(table: pa.Table, rows: Array, scores: Array) -> list[pa.Array]:
    named = [table[name].take(rows).combine_chunks() for name in ("ui", "name")]
    return [*named, pa.array(scores.astype(np.float64))]


def _lists(bounds: Array, values: list[pa.Array], kind: pa.StructType) -> pa.ListArray:
    return pa.ListArray.from_arrays(bounds, pa.StructArray.from_arrays(values, fields=list(kind)))


def _conformed(fields: pa.Table, name: str) -> pa.Array | pa.ChunkedArray:
    column = fields[name] if name in fields.column_names else pa.nulls(len(fields))
    if name == "date":
        is_date = pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)
        return (column if is_date else pa.nulls(len(fields))).cast(SCHEMA.field(name).type)
    try:
        return pc.fill_null(column.cast(pa.string()), "")
    except pa.ArrowException:
        raise InputError(f"the column for {name} holds {column.type}, not text") from None
