"""Writes the report: one HTML page that needs no other file and no network."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pyarrow as pa

from metaindex.formats.io.atomic import write_atomically
from metaindex.mesh.tree import BRANCHES
from metaindex.model.evaluation.summary import Evaluation
from metaindex.model.indexer import Indexer
from metaindex.report import charts
from metaindex.report.figures import Figures
from metaindex.report.folds import COLUMNS, Folds
from metaindex.report.parts import PART_NAMES, audited_parts, choices, part_rows, why_missing
from metaindex.report.summaries import LEFT_OUT
from metaindex.workspace.model_tables import FOLD_COUNTS
from metaindex.workspace.opening import open_model
from metaindex.workspace.reading import read_table
from metaindex.workspace.reviews.acceptance import acceptance_in_audits, acceptance_in_reviews
from metaindex.workspace.reviews.places import saved_reviews
from metaindex.workspace.tables import RUNS
from metaindex.workspace.workspace import Workspace

RUNS_SHOWN, JUDGED_SHOWN = 365, 200


def write_report(
    workspace: str, evaluation: Evaluation | None, output: Path, indexer: Indexer | None = None
) -> None:
    """With no evaluation, the page gives cross-validated figures and says so."""
    model = evaluation["model"] if evaluation else None
    indexer = indexer or open_model(workspace, model).indexer
    opened = Workspace.open(workspace)
    fold_counts = read_table(opened, FOLD_COUNTS, COLUMNS, indexer.manifest["id"])
    runs = read_table(opened, RUNS, ("job", "started", "error", "model", "counts")).to_pylist()
    acceptance = {
        "By reviewers": acceptance_in_reviews(saved_reviews(opened)),
        "By later indexing, in audits": acceptance_in_audits(opened),
    }
    page = render(indexer, evaluation, fold_counts, runs, acceptance)
    with write_atomically(output) as file:
        file.write(page.encode())


def render(
    indexer: Indexer,
    evaluation: Evaluation | None,
    fold_counts: pa.Table,
    runs: Sequence[dict[str, Any]] = (),
    acceptance: Mapping[str, Sequence[dict[str, Any]]] = {},
) -> str:
    figures = Figures(indexer, Folds(indexer, fold_counts), evaluation)
    bands, scorings = figures.by_frequency(), charts.drift_rows(list(runs))[-RUNS_SHOWN:]
    calibration = evaluation["calibration"] if evaluation else None
    script = _asset("headings.js")
    return _template().render(
        manifest=indexer.manifest,
        written=datetime.now(UTC),
        evaluation=evaluation,
        left_out=LEFT_OUT,
        figures=figures,
        winners=[(number, indexer.method_names[number]) for number in figures.winners],
        bands=bands,
        branches={k: name for k, name in BRANCHES.items() if k in set("".join(figures.branches))},
        methods=charts.complete_methods(evaluation) if evaluation else [],
        curve=charts.precision_recall(evaluation, figures.overall(), bands),
        calibration=charts.calibration(calibration["bins"]) if calibration else None,
        parts=part_rows(
            evaluation["complete"] if evaluation else indexer.manifest.get("complete", {})
        ),
        choices=choices(indexer),
        missing=why_missing(indexer.manifest),
        scorings=scorings,
        audited=[(PART_NAMES[part], f) for part, f in audited_parts(_audit_totals(runs)).items()],
        drift=charts.drift(scorings),
        acceptance={
            title: _acceptance(rows, indexer) for title, rows in acceptance.items() if rows
        },
        style=_asset("report.css"),
        script=script,
        script_digest=base64.b64encode(sha256(script.encode()).digest()).decode(),
    )


def _acceptance(rows: Sequence[dict[str, Any]], indexer: Indexer) -> dict[str, Any]:
    numbers, names = indexer.vocabulary.numbers, indexer.vocabulary.names
    named = [
        {"name": names[numbers[row["ui"]]] if row["ui"] in numbers else row["ui"]} | row
        for row in rows[:JUDGED_SHOWN]
    ]
    totals = {name: sum(row[name] for row in rows) for name in ("suggested", "accepted")}
    return totals | {"headings": len(rows), "rows": named}


def _audit_totals(runs: Sequence[dict[str, Any]]) -> Counter[str]:
    scorings = (run for run in runs if run["job"] == "score" and not run["error"])
    return sum((Counter(dict(run["counts"] or ())) for run in scorings), Counter())


def _asset(name: str) -> str:
    return files("metaindex.report").joinpath("templates", name).read_text("utf-8")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["count"] = "{:,}".format
    environment.filters["share"] = lambda value: "" if value is None else f"{value:.3f}"
    return environment.get_template("report.html")
