"""The scoring job: brings `predictions` up to date with `citations`.

Its last commit, to `scorings`, says how far it got. Every step before that can be repeated.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pyspark import Accumulator, TaskContext
from pyspark.accumulators import AccumulatorParam
from pyspark.sql import DataFrame

from metaindex.errors import WorkspaceError
from metaindex.methods.operating_points import BALANCED
from metaindex.model.inputs import read_imports
from metaindex.pipeline.apply import Loader, map_citations, prediction_columns, shipped_model
from metaindex.pipeline.audit import audit
from metaindex.pipeline.drift import count_batch, drift
from metaindex.pipeline.model_store import open_stored, shown
from metaindex.pipeline.model_tables import PREDICTIONS, SCORINGS
from metaindex.pipeline.opening import Opened
from metaindex.pipeline.pending import SCORED_COLUMNS, find_pending
from metaindex.pipeline.reading import commit_digest, read_table
from metaindex.pipeline.tables import CITATIONS
from metaindex.pipeline.watch import spark_step
from metaindex.pipeline.workspace import Run, Workspace
from metaindex.progress import step


@dataclass
class ScoreSummary:
    model: str
    point: str
    # Citations scored now, and those whose predictions went with their deletion.
    scored: int = 0
    removed: int = 0
    # False while some stored predictions are another model's, or predate a pin or a MeSH year.
    uniform: bool = True
    drift: dict[str, int] = field(default_factory=dict)
    # How stored predictions did on the citations that people have indexed since the last run.
    audit: dict[str, int] = field(default_factory=dict)

    def counts(self) -> dict[str, int]:
        return {"scored": self.scored, "removed": self.removed} | self.drift | self.audit


class _ByTask(AccumulatorParam):
    """A task that runs twice replaces its own counts."""

    def zero(self, value: dict) -> dict:
        return {}

    def addInPlace(self, value1: dict, value2: dict) -> dict:
        value1.update(value2)
        return value1


def score(
    workspace: Workspace,
    everything: bool = False,
    point: str | None = None,
    imports: Sequence[str] = (),
) -> ScoreSummary:
    """Scores the citations that are new or whose text changed since the last run, or all.

    With no `point`, the last run's stays in force.
    """
    with workspace.job("score") as run, workspace.scratch() as scratch:
        indexer, path = open_stored(workspace)
        imported = read_imports(imports, indexer.vocabulary)
        opened = Opened(indexer.with_imports(imported), path, imported)
        last = last_scoring(workspace)
        point = point or (last["point"] if last and indexer.default == "ranker" else BALANCED)
        indexer.check_point(point)
        if (version := workspace.version(CITATIONS)) is None:
            raise WorkspaceError(f"{shown(workspace)}: has no citations; `metaindex ingest` some")
        run.model = indexer.manifest["id"]
        run.inputs += [f"{CITATIONS.name}@{version}", *imports]
        adjustments = indexer.manifest.get("adjustments", {}).get("digest", "")
        way = {"model": run.model, "point": point, "adjustments": adjustments}
        commit = commit_digest(workspace, CITATIONS, version)
        place = {"citations_version": version, "citations_commit": commit}
        summary = ScoreSummary(indexer.manifest["id"], point)
        earlier = last if workspace.has(PREDICTIONS) else {}
        everything = everything or not earlier
        summary.uniform = everything or (last["uniform"] and way.items() <= last.items())
        has_changes = bool(earlier) and not place.items() <= last.items()

        if has_changes:
            with run.timed("Finding changes"), step("Finding changes"):
                pending = find_pending(workspace, last, version, scratch)
            summary.scored, summary.removed = pending.to_score, pending.removed
            if pending.indexed:
                with run.timed("Auditing"), step("Auditing"):
                    summary.audit = audit(workspace, pending.rows.where("indexed"), last, indexer)
        if everything:
            citations = workspace.read(CITATIONS, version)
            summary.scored = citations.count()
            _predict(workspace, run, opened, summary, citations, None)
        elif summary.scored or summary.removed:
            stale = pending.rows.where("stale")
            _predict(workspace, run, opened, summary, stale.where("live"), stale)
        if everything or has_changes:
            row = {"number": last.get("number", 0) + 1, "run": run.id, **place, **way}
            # A run that scored nothing leaves the predictions as they were made.
            if not everything and not summary.scored:
                row |= {name: last[name] for name in (*way, "uniform")}
            row.setdefault("uniform", summary.uniform)
            workspace.append(SCORINGS, workspace.frame(SCORINGS, [row]).coalesce(1))
        run.counts |= summary.counts() | {"everything": int(everything)}
        return summary


def last_scoring(workspace: Workspace) -> dict[str, Any]:
    """The newest row of `scorings`; empty if there is none."""
    rows = read_table(workspace, SCORINGS).to_pylist()
    return max(rows, key=lambda row: row["number"], default={})


def _predict(
    workspace: Workspace,
    run: Run,
    opened: Opened,
    summary: ScoreSummary,
    citations: DataFrame,
    stale: DataFrame | None,
) -> None:
    """Replaces the predictions of the `stale` citations, or all, in one commit."""
    counts = workspace.spark.sparkContext.accumulator(dict[int, Counter[str]](), _ByTask())
    with (
        shipped_model(workspace.spark, opened.path, opened.imports) as load,
        run.timed("Scoring"),
        spark_step("Scoring", summary.scored),
    ):
        predicted = _predictions(citations, summary.scored, load, summary.point, counts)
        if stale is None:
            workspace.replace_where(PREDICTIONS, predicted, "true")
        else:
            _swap(workspace, stale, predicted)
    if summary.scored:
        summary.drift = drift(opened.indexer, counts.value.values(), summary.scored)


def _predictions(
    citations: DataFrame, count: int, load: Loader, point: str, counts: Accumulator
) -> DataFrame:
    def work(tables: Iterator[pa.Table]) -> Iterator[pa.RecordBatch]:
        total: Counter[str] = Counter()
        for table in tables:
            columns = prediction_columns(indexer := load(), table, point)
            traced = ("pmid", "source_file", "text_hash")
            columns |= {name: table[name].take(columns["row"]) for name in traced}
            columns["model"] = pa.repeat(indexer.manifest["id"], len(columns["row"]))
            predicted = pa.table(columns).select(PREDICTIONS.names)
            total += count_batch(indexer, table, predicted)
            yield from predicted.to_batches()
        task: Any = TaskContext.get()
        counts.add({task.partitionId(): total})

    return map_citations(citations.select(*SCORED_COLUMNS), count, work, PREDICTIONS.arrow_schema)


def _swap(workspace: Workspace, stale: DataFrame, predicted: DataFrame) -> None:
    # A row with no UI stands for a stale citation, and removes all its predictions.
    source = predicted.unionByName(stale.select("pmid"), allowMissingColumns=True)
    (
        workspace.delta(PREDICTIONS)
        .alias("old")
        .merge(source.alias("new"), "old.pmid = new.pmid AND new.ui IS NULL")
        .whenMatchedDelete()
        .whenNotMatchedInsertAll("new.ui IS NOT NULL")
        .execute()
    )
