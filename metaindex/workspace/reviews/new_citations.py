"""Picks the citations of a workspace that most need an indexer's eye."""

from collections.abc import Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from metaindex.errors import InputError
from metaindex.formats.citations.record import CURATED, HUMAN, Citation, is_pmid
from metaindex.workspace.model_tables import PREDICTIONS
from metaindex.workspace.reading import read_batches, read_table
from metaindex.workspace.tables import CITATIONS, FILES
from metaindex.workspace.titles import citation_rows
from metaindex.workspace.workspace import Workspace


def least_certain(workspace: Workspace, count: int, taken: Sequence[str]) -> list[Citation]:
    """Scored citations that no person has indexed: the newest load's, then earlier ones'.

    Certainty is the mean score of a citation's stored headings. `pmid` is the table's key.
    """
    if not workspace.has(PREDICTIONS):
        raise InputError(f"{workspace}: nothing has been scored yet; run `metaindex score`")
    awaiting = _awaiting(workspace, pa.array(taken, pa.string()))
    ranked = awaiting.join(_certainties(workspace, awaiting["pmid"]), "pmid", join_type="inner")
    order = [("certainty", "ascending"), ("pmid", "ascending")]
    chosen = ranked.sort_by([("load", "descending"), *order]).slice(0, count).sort_by(order)
    keys = chosen["pmid"].to_pylist()
    rows = {row["pmid"]: row for row in citation_rows(workspace, keys, CITATIONS.names)}
    return [_as_citation(rows[key]) for key in keys if key in rows]


def _awaiting(workspace: Workspace, taken: pa.Array) -> pa.Table:
    files = read_table(workspace, FILES, ["source_file", "load"])
    loads = files.group_by("source_file").aggregate([("load", "max")])
    columns = ["pmid", "source_file", "indexing_method", "heading_uis"]
    parts = [pa.table({"pmid": pa.array([], pa.string()), "load": pa.array([], pa.int32())})]
    for batch in read_batches(workspace, CITATIONS, columns):
        keys, sources, methods = (batch[name].cast(pa.string()) for name in columns[:3])
        has_headings = pc.greater(pc.fill_null(pc.list_value_length(batch["heading_uis"]), 0), 0)
        is_indexed = pc.and_(has_headings, pc.is_in(methods, pa.array([HUMAN, CURATED])))
        load = loads["load_max"].take(pc.index_in(sources, loads["source_file"]))
        parts.append(pa.table({"pmid": keys, "load": load}).filter(pc.invert(is_indexed)))
    awaiting = pa.concat_tables(parts)
    return awaiting.filter(pc.invert(pc.is_in(awaiting["pmid"], taken)))


def _certainties(workspace: Workspace, keys: pa.ChunkedArray) -> pa.Table:
    batches = read_batches(workspace, PREDICTIONS, ["pmid", "score"])
    schema = pa.schema([("pmid", pa.string()), ("score", pa.float64())])
    # A citation's rows may fall in two batches.
    sums = [
        pa.table(batch.select(schema.names).cast(schema))
        .group_by("pmid")
        .aggregate([("score", "sum"), ("score", "count")])
        for batch in chain([pa.RecordBatch.from_pylist([], schema)], batches)
    ]
    wanted = pa.concat_tables(sums).filter(pc.field("pmid").isin(keys.combine_chunks()))
    totals = wanted.group_by("pmid").aggregate([("score_sum", "sum"), ("score_count", "sum")])
    certainty = pc.divide(totals["score_sum_sum"], totals["score_count_sum"])
    return pa.table({"pmid": totals["pmid"], "certainty": certainty})


def _as_citation(row: dict) -> Citation:
    known = {name: row[name] for name in Citation._fields if row.get(name) is not None}
    return Citation(**known, declares_pmid=is_pmid(row["pmid"]) and not row.get("record_id"))
