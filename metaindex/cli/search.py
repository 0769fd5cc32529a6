"""The `search` commands that build and ask an index."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from metaindex.cli import search_evaluate
from metaindex.cli.options import Json, Workspace
from metaindex.cli.search_options import AnyTask, OneTask, PresetName, Topics, WeightsFile
from metaindex.errors import InputError

app = typer.Typer(help="Find articles and trials for a cancer patient.", no_args_is_help=True)


@app.command()
def index(
    workspace: Workspace,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH...",
            help="PubMed XML, AACR/ASCO abstracts and ClinicalTrials.gov records:"
            " files, folders or archives.",
        ),
    ] = None,
    mesh: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="MeSH, if not the workspace's own.")
    ] = None,
    knowledge: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DIR", help="NCI Thesaurus, NCBI, HGNC, COSMIC, OMOP or PubTator files."
        ),
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", help="Use this Elasticsearch or OpenSearch cluster.")
    ] = None,
    ca_file: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(metavar="FILE", help="The certificate authority to trust for the cluster."),
    ] = None,
    embedded: Annotated[
        bool, typer.Option("--embedded", help="Go back to the embedded engine.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Reuse nothing from the last run.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Index the workspace's citations and the given files. What you leave out is as last time."""
    if url and embedded:
        raise InputError("give --url or --embedded, not both")
    from metaindex.search.index.indexing import build_index
    from metaindex.search.index.store import Sources

    certificates = ca_file.read().decode("ascii", "ignore") if ca_file else None
    sources = Sources(paths or [], mesh or [], knowledge or [], url, certificates)
    summary = build_index(workspace, sources, embedded, fresh)
    if as_json:
        print(json.dumps(asdict(summary)))
        return
    print(
        f"Indexed {summary.abstracts:,} abstracts and {summary.trials:,} trials ({summary.engine})"
    )
    if summary.with_predicted_headings:
        print(f"Given predicted headings: {summary.with_predicted_headings:,}")
    if summary.skipped:
        print(f"Records skipped: {summary.skipped:,}")


@app.command()
def query(
    workspace: Workspace,
    disease: Annotated[str, typer.Option(help="The cancer, such as 'lung adenocarcinoma'.")],
    gene: Annotated[
        list[str] | None,
        typer.Option(help="Findings, such as 'BRAF (V600E), PTEN loss of function'. Repeatable."),
    ] = None,
    age: Annotated[str, typer.Option(help="In years, or as in '18 months'.")] = "",
    sex: Annotated[str, typer.Option(help="female or male.")] = "",
    task: AnyTask = None,
    limit: Annotated[int, typer.Option("-n", "--limit", help="Results for each task.")] = 10,
    open_only: Annotated[
        bool, typer.Option("--open", help="Leave out trials that have stopped enrolling.")
    ] = False,
    preset: PresetName = "default",
    weights: WeightsFile = None,
    as_json: Json = False,
) -> None:
    """Show the best abstracts and trials for one patient, and why each matched."""
    from metaindex.search.display import show_results
    from metaindex.search.patient import Patient
    from metaindex.search.presets import find_presets
    from metaindex.search.results import find_results
    from metaindex.search.searcher import Searcher

    patient = Patient.parse(disease, ", ".join(gene or []), age, sex)
    presets = find_presets(preset, task, weights)
    searcher = Searcher(workspace)
    served = [found for found in presets if found.task in searcher.indexes] or presets
    results = {
        found.task: find_results(searcher, patient, found, limit, open_only) for found in served
    }
    if as_json:
        listed = {name: list(map(asdict, found)) for name, found in results.items()}
        print(json.dumps({"patient": asdict(patient), **listed}))
    else:
        show_results(patient, results)


@app.command()
def run(
    workspace: Workspace,
    topics: Topics,
    task: OneTask,
    preset: PresetName = "default",
    weights: WeightsFile = None,
    limit: Annotated[int, typer.Option("-n", "--limit", help="Results for each topic.")] = 1000,
    tag: Annotated[str | None, typer.Option(help="The run's name; else the preset's.")] = None,
) -> None:
    """Print a TREC run for a file of topics."""
    from metaindex.formats.search.trec import run_lines
    from metaindex.search.patient import read_patients
    from metaindex.search.presets import find_presets
    from metaindex.search.searcher import Searcher

    patients = read_patients(topics)
    (chosen,) = find_presets(preset, task, weights)
    searcher, name = Searcher(workspace), "_".join((tag or "").split()) or chosen.name
    # All topics first, so that a failure prints no half of a run.
    rankings = {topic: searcher.rank(patient, chosen, limit) for topic, patient in patients.items()}
    for topic, ranking in rankings.items():
        sys.stdout.writelines(run_lines(topic, ranking, name))


app.command()(search_evaluate.tune)
app.command()(search_evaluate.evaluate)
