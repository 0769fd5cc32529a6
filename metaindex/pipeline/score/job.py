"""The scoring job: brings `predictions` up to date with `citations`.

Its last commit, to `scorings`, says how far it got. Every step before that can be repeated.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from metaindex.errors import WorkspaceError
from metaindex.methods.ranker.operating_points import BALANCED, RANKER
from metaindex.model.controls import NO_CONTROLS, Controls
from metaindex.model.inputs import read_imports
from metaindex.pipeline.runs import job, scratch_folder
from metaindex.pipeline.score.audit import audit
from metaindex.pipeline.score.changes import SCORED_COLUMNS, citations_to_score, find_changes
from metaindex.pipeline.score.drift import drift
from metaindex.pipeline.score.predictions import predict, write_predictions
from metaindex.pipeline.spark.progress import spark_step
from metaindex.pipeline.spark.tables import append
from metaindex.pipeline.spark.tasks import saved
from metaindex.progress import step
from metaindex.workspace.model_store import open_stored
from metaindex.workspace.model_tables import PREDICTIONS, SCORINGS
from metaindex.workspace.opening import Opened
from metaindex.workspace.reading import commit_digest, read_table
from metaindex.workspace.tables import CITATIONS, Table
from metaindex.workspace.workspace import Workspace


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


def score(
    workspace: Workspace,
    everything: bool = False,
    point: str | None = None,
    imports: Sequence[str] = (),
    controls: Controls = NO_CONTROLS,
) -> ScoreSummary:
    """Scores the citations that are new or whose text changed since the last run, or all.

    With no `point`, the last run's stays in force.
    """
    with job(workspace, "score") as run, scratch_folder(workspace) as scratch:
        indexer, path = open_stored(workspace)
        imported = read_imports(imports, indexer.vocabulary)
        indexer = indexer.with_imports(imported).with_controls(controls)
        opened = Opened(indexer, path, imported)
        last = last_scoring(workspace)
        point = point or (last["point"] if last and indexer.default == RANKER else BALANCED)
        indexer.check_point(point)
        if (version := workspace.version(CITATIONS)) is None:
            raise WorkspaceError(f"{workspace}: has no citations; `metaindex ingest` some")
        run.model = indexer.manifest["id"]
        run.inputs += [f"{CITATIONS.name}@{version}", *imports]
        adjustments = indexer.manifest.get("adjustments", {}).get("digest", "") + controls.digest()
        way = {"model": run.model, "point": point, "adjustments": adjustments}
        summary = ScoreSummary(indexer.manifest["id"], point)
        is_first = not (last and workspace.has(PREDICTIONS))
        everything = everything or is_first
        summary.uniform = everything or (last["uniform"] and way.items() <= last.items())
        now = reached(workspace, CITATIONS) | reached(workspace, PREDICTIONS)
        has_changes = not is_first and not now.items() <= last.items()

        stale = None
        if has_changes:
            with run.timed("Finding changes"), step("Finding changes"):
                stale, summary.scored, summary.removed, indexed = find_changes(
                    workspace, last, version, scratch
                )
            citations = stale.where("live").select(*SCORED_COLUMNS)
            if indexed is not None:
                with run.timed("Auditing"), step("Auditing"):
                    summary.audit = audit(workspace, indexed, last, indexer)
        if everything:
            citations, stale = citations_to_score(workspace, version), None
            summary.scored = citations.count()
        if everything or summary.scored or summary.removed:
            with run.timed("Scoring"), spark_step("Scoring", summary.scored):
                scored, _ = saved(predict(opened, point, citations, summary.scored), scratch)
                summary.drift = drift(indexer, scored, summary.scored) if summary.scored else {}
            with run.timed("Writing predictions"), step("Writing predictions"):
                write_predictions(workspace, scored, summary.model, stale, summary.scored)
        if everything or has_changes:
            row = {"number": last.get("number", 0) + 1, "run": run.id, "uniform": summary.uniform}
            row |= now | reached(workspace, PREDICTIONS) | way
            # A run that scored nothing leaves the predictions as they were made.
            if not everything and not summary.scored:
                row |= {name: last[name] for name in (*way, "uniform")}
            append(workspace, SCORINGS, [row])
        run.counts |= summary.counts() | {"everything": int(everything)}
        return summary


def last_scoring(workspace: Workspace) -> dict[str, Any]:
    """The newest row of `scorings`; empty if there is none."""
    rows = read_table(workspace, SCORINGS).to_pylist()
    return max(rows, key=lambda row: row["number"], default={})


def reached(workspace: Workspace, table: Table) -> dict[str, Any]:
    version = workspace.version(table)
    digest = commit_digest(workspace, table, version)
    return {f"{table.name}_version": version, f"{table.name}_commit": digest}
