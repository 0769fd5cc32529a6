"""The scoring job: brings `predictions` up to date with `citations`.

Its last commit, to `scorings`, says how far it got. Every step before that can be repeated.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from metaindex.errors import WorkspaceError
from metaindex.methods.ranker.operating_points import BALANCED
from metaindex.model.inputs import read_imports
from metaindex.pipeline.score.apply import Loader, prediction_columns, shipped_model, task_count
from metaindex.pipeline.score.audit import audit
from metaindex.pipeline.score.changes import SCORED_COLUMNS, find_pending
from metaindex.pipeline.score.drift import count_batch, drift
from metaindex.pipeline.spark.commits import Edit
from metaindex.pipeline.spark.lookup import Wanted, find_rows
from metaindex.pipeline.spark.parquet import Outbox, batches_between
from metaindex.pipeline.spark.progress import spark_step
from metaindex.pipeline.spark.rewriting import rewrite
from metaindex.pipeline.spark.tasks import Locator, run_tasks
from metaindex.progress import step
from metaindex.workspace.model_store import open_stored, shown
from metaindex.workspace.model_tables import PREDICTIONS, SCORINGS
from metaindex.workspace.opening import Opened
from metaindex.workspace.reading import commit_digest, read_table
from metaindex.workspace.tables import CITATIONS, DataFile
from metaindex.workspace.workspace import Run, Workspace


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


class _Share(NamedTuple):
    """Part of a file, from one fraction of its rows to another."""

    file: DataFile
    start: float
    stop: float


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

        edit = Edit(workspace, PREDICTIONS)
        if has_changes:
            with run.timed("Finding changes"), step("Finding changes"):
                stale, citations, indexed = find_pending(workspace, last, version, scratch)
            summary.scored = _row_count(citations)
            summary.removed = _row_count(stale) - summary.scored
            if indexed:
                with run.timed("Auditing"), step("Auditing"):
                    summary.audit = audit(edit, indexed, last, indexer, scratch)
        if everything:
            citations, replaced = Edit(workspace, CITATIONS).files, edit.files
            edit.commit(_predict(workspace, run, opened, summary, citations, scratch), replaced)
        elif summary.scored or summary.removed:
            new = _predict(workspace, run, opened, summary, citations, scratch)
            with run.timed("Writing predictions"), step("Writing predictions"):
                found = find_rows({PREDICTIONS: Wanted(edit.files)}, stale, scratch)
                kept, replaced, _ = rewrite(edit, found[PREDICTIONS], scratch)
                edit.commit([*kept, *new], replaced)
        if everything or has_changes:
            row = {"number": last.get("number", 0) + 1, "run": run.id, **place, **way}
            # A run that scored nothing leaves the predictions as they were made.
            if not everything and not summary.scored:
                row |= {name: last[name] for name in (*way, "uniform")}
            row.setdefault("uniform", summary.uniform)
            workspace.append_rows(SCORINGS, [row])
        run.counts |= summary.counts() | {"everything": int(everything)}
        return summary


def last_scoring(workspace: Workspace) -> dict[str, Any]:
    """The newest row of `scorings`; empty if there is none."""
    rows = read_table(workspace, SCORINGS).to_pylist()
    return max(rows, key=lambda row: row["number"], default={})


def _row_count(files: list[DataFile]) -> int:
    return sum(file.rows for file in files)


def _predict(
    workspace: Workspace,
    run: Run,
    opened: Opened,
    summary: ScoreSummary,
    citations: list[DataFile],
    scratch: str,
) -> list[DataFile]:
    """Scratch files of predictions, for the citations of some files."""
    count = _row_count(citations)
    with (
        shipped_model(workspace.spark, opened.path, opened.imports) as load,
        run.timed("Scoring"),
        spark_step("Scoring", count),
    ):
        tasks = _shares(citations, task_count(workspace.spark, count))
        work = partial(_predict_shares, load, summary.point)
        done = run_tasks(tasks, lambda shares: [share.file for share in shares], work, scratch)
    summary.scored = sum(counts["citations"] for counts in done.results)
    if summary.scored:
        summary.drift = drift(opened.indexer, done.results, summary.scored)
    return done.files[PREDICTIONS.name]


def _shares(files: list[DataFile], count: int) -> list[list[_Share]]:
    """Cuts the files, in PMID order, into runs of equal size."""
    total, before = sum(file.size for file in files), 0
    tasks: list[list[_Share]] = [[] for _ in range(count)]
    for file in sorted(files, key=lambda file: file.low or ""):
        for task in range(before * count // total, -(-(before + file.size) * count // total)):
            start, stop = ((total * n / count - before) / file.size for n in (task, task + 1))
            tasks[task].append(_Share(file, max(start, 0), min(stop, 1)))
        before += file.size
    return [task for task in tasks if task]


def _predict_shares(
    load: Loader, point: str, shares: list[_Share], locate: Locator, outbox: Outbox
) -> Counter[str]:
    indexer, total = load(), Counter[str]()
    for file, start, stop in shares:
        for table in batches_between(locate(file.uri), SCORED_COLUMNS, start, stop):
            columns = prediction_columns(indexer, table, point)
            traced = ("pmid", "source_file", "text_hash")
            columns |= {name: table[name].take(columns["row"]) for name in traced}
            columns["model"] = pa.repeat(indexer.manifest["id"], len(columns["row"]))
            predicted = pa.table(columns).select(PREDICTIONS.names).cast(PREDICTIONS.arrow_schema)
            total += count_batch(indexer, table, predicted) + Counter(citations=len(table))
            outbox.add(PREDICTIONS.name, predicted, PREDICTIONS.rows_a_file)
    return total
