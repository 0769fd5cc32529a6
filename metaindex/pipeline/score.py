"""The scoring job: brings `predictions` up to date with `citations`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from metaindex.methods.operating_points import BALANCED
from metaindex.model.inputs import read_imports
from metaindex.pipeline.apply import Loader, map_citations, prediction_columns, shipped_model
from metaindex.pipeline.model_store import open_stored
from metaindex.pipeline.model_tables import PREDICTIONS, SCORINGS
from metaindex.pipeline.split import FIELDS
from metaindex.pipeline.tables import CITATIONS
from metaindex.pipeline.watch import spark_step
from metaindex.pipeline.workspace import Workspace
from metaindex.progress import note


@dataclass
class ScoreSummary:
    model: str
    point: str
    # Citations scored now, and those whose predictions went with their deletion.
    scored: int = 0
    removed: int = 0


def score(
    workspace: Workspace,
    everything: bool = False,
    point: str = BALANCED,
    imports: Sequence[str] = (),
) -> ScoreSummary:
    """Scores the citations that are new or whose text changed since the last run, or all."""
    with workspace.job("score") as run:
        indexer, path = open_stored(workspace)
        indexer.check_point(point)
        imported = read_imports(imports, indexer.vocabulary)
        indexer.with_imports(imported)
        run.model = model = indexer.manifest["id"]
        summary = ScoreSummary(model, point)
        version = workspace.version(CITATIONS) or 0
        run.inputs.append(f"{CITATIONS.name}@{version}")
        last = None if everything else _last_scoring(workspace)
        if last and (last["model"], last["point"]) != (model, point):
            note(f"Earlier predictions are {last['model']}'s, {last['point']}; --all replaces them")
        if last and last["citations_version"] == version:
            return summary

        citations = workspace.read(CITATIONS, version).select(*FIELDS, "source_file")
        touched = _touched(workspace, last["citations_version"], version) if last else None
        if touched is not None:
            citations = citations.join(touched, "pmid", "left_semi")
        summary.scored = citations.count()
        with (
            shipped_model(workspace.spark, path, imported) as load,
            run.timed("Scoring"),
            spark_step("Scoring", summary.scored),
        ):
            predicted = predictions_for(citations, summary.scored, load, point)
            if touched is None:
                workspace.replace_where(PREDICTIONS, predicted, "true")
            else:
                summary.removed = touched.count() - summary.scored
                _replace_touched(workspace, touched, predicted)
                touched.unpersist()
        row = {"citations_version": version, "run": run.id, "model": model, "point": point}
        workspace.append(SCORINGS, workspace.frame(SCORINGS, [row]).coalesce(1))
        run.counts |= {"scored": summary.scored, "removed": summary.removed}
        return summary


def predictions_for(citations: DataFrame, count: int, load: Loader, point: str) -> DataFrame:
    def work(tables: Iterator[pa.Table]) -> Iterator[pa.RecordBatch]:
        for table in tables:
            columns = prediction_columns(indexer := load(), table, point)
            columns |= {name: table[name].take(columns["row"]) for name in ("pmid", "source_file")}
            columns["model"] = pa.repeat(indexer.manifest["id"], len(columns["row"]))
            yield from pa.table(columns).select(PREDICTIONS.names).to_batches()

    return map_citations(citations, count, work, PREDICTIONS.arrow_schema)


def _last_scoring(workspace: Workspace) -> dict | None:
    if not workspace.has(SCORINGS):
        return None
    newest = [sql.desc(name) for name in SCORINGS.key]
    return workspace.read(SCORINGS).orderBy(*newest).take(1)[0].asDict()


def _touched(workspace: Workspace, after: int, until: int) -> DataFrame:
    """The PMIDs that some commit added, deleted or gave another text."""
    changes = workspace.changes(CITATIONS, after, until)
    sign = sql.when(sql.col("_change_type").isin("insert", "update_postimage"), 1).otherwise(-1)
    net = changes.groupBy("pmid", "text_hash", "_commit_version").agg(sql.sum(sign).alias("net"))
    return net.where("net != 0").select("pmid").distinct().persist()


def _replace_touched(workspace: Workspace, touched: DataFrame, predicted: DataFrame) -> None:
    """One commit, so that no reader sees a citation with half its headings."""
    old = workspace.read(PREDICTIONS).join(touched, "pmid", "left_semi").select(*PREDICTIONS.key)
    if old.isEmpty():
        workspace.append(PREDICTIONS, predicted)
        return
    source = predicted.join(old, list(PREDICTIONS.key), "full_outer")
    (
        workspace.delta(PREDICTIONS)
        .alias("old")
        .merge(source.alias("new"), "old.pmid = new.pmid AND old.ui = new.ui")
        .whenMatchedDelete("new.method IS NULL")
        .whenMatchedUpdateAll()
        .whenNotMatchedInsertAll()
        .execute()
    )
