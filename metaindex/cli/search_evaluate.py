"""The `search` commands that need relevance judgments."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from metaindex.cli.options import Json, Workspace
from metaindex.cli.search_options import OneTask, Plot, PresetName, Qrels, Topics


class Method(StrEnum):
    line_search = "line-search"
    logistic = "logistic"


def tune(
    workspace: Workspace,
    topics: Topics,
    task: OneTask,
    qrels: Qrels,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Save the weights here.")
    ] = None,
    preset: PresetName = "default",
    method: Annotated[
        Method | None,
        typer.Option(help="Unless told: logistic for the default, line-search for the paper's."),
    ] = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Learn a preset's weights from judged topics, for --weights."""
    from metaindex.search.evaluation import plots
    from metaindex.search.evaluation.measures import Judgments
    from metaindex.search.patient import read_patients
    from metaindex.search.presets import find_presets, write_weights
    from metaindex.search.ranking import tuning
    from metaindex.search.searcher import Searcher

    if plot:
        plots.check_plot(plot)
    (chosen,) = find_presets(preset, task)
    patients, grades = read_patients(topics), Judgments.read(qrels).plain.grades
    tuned = tuning.tune(Searcher(workspace), chosen, patients, grades, method)
    if output:
        write_weights(output, chosen, tuned.weights)
    if plot:
        plots.plot_tuning(tuned, plot)
    if as_json:
        print(json.dumps(asdict(tuned)))
        return
    for name, weight in tuned.weights.items():
        print(f"{weight:7.3f}  {name}")
    print(f"MAP on {tuned.topics} topics: {tuned.curve[0]:.4f} before, {tuned.curve[-1]:.4f} after")
    if tuned.cross_validated_map is not None:
        print(f"MAP, cross-validated over topics: {tuned.cross_validated_map:.4f}")


def evaluate(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="TREC run files.")],
    qrels: Qrels,
    workspace: Annotated[
        str | None,
        typer.Option(
            "-w", "--workspace", help="Cut the runs and judgments to this index's documents."
        ),
    ] = None,
    judged_only: Annotated[
        bool,
        typer.Option(
            "--judged-only",
            help="Leave out unjudged documents, in place of counting them as wrong.",
        ),
    ] = False,
    per_topic: Annotated[bool, typer.Option("--per-topic", help="List each topic too.")] = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Score runs: infNDCG, nDCG@100, P@10, R-precision and MAP."""
    from metaindex.search.display import show_scores
    from metaindex.search.evaluation.measures import evaluate_files

    if plot:
        from metaindex.search.evaluation import plots

        plots.check_plot(plot)
    holding = None
    if workspace:
        from metaindex.search.searcher import Searcher

        holding = Searcher(workspace).holding
    evaluations = evaluate_files(runs, qrels, holding, judged_only)
    if plot:
        plots.plot_topics(evaluations, plot)
    if as_json:
        listed = [{"run": e.name, "mean": e.means, "topics": e.scores} for e in evaluations]
        print(json.dumps({"runs": listed}))
    else:
        show_scores(evaluations, per_topic)
