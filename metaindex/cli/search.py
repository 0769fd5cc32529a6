"""The `search` commands that build and ask an index."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from metaindex.cli import search_evaluate
from metaindex.cli.options import Json, Workspace
from metaindex.cli.search_options import AnyTask, OneTask, PresetName, Topics, WeightsFile
from metaindex.errors import InputError
from metaindex.progress import note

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


def _about_patient(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="The patient")


def _filter(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Filters")


@app.command()
def query(
    workspace: Workspace,
    disease: Annotated[str, _about_patient("The cancer, such as 'lung adenocarcinoma'.")] = "",
    gene: Annotated[
        list[str] | None,
        _about_patient("Findings, such as 'ER+, HER2-, PIK3CA H1047R'. Repeatable."),
    ] = None,
    age: Annotated[str, _about_patient("In years, or as in '18 months'.")] = "",
    sex: Annotated[str, _about_patient("female or male.")] = "",
    stage: Annotated[str, _about_patient("Such as IIIB or metastatic.")] = "",
    prior: Annotated[
        list[str] | None,
        _about_patient("Prior therapies, such as 'carboplatin, osimertinib', or none."),
    ] = None,
    patients: Annotated[
        Path | None, _about_patient("In place of one patient: a CSV, TSV or xlsx file of them.")
    ] = None,
    as_typed: Annotated[
        bool, _about_patient("Search for names that are not recognised, too.", "--as-typed")
    ] = False,
    open_only: Annotated[
        bool, _filter("Leave out trials that have stopped enrolling.", "--open")
    ] = False,
    status: Annotated[
        list[str] | None, _filter("Such as recruiting or 'not yet recruiting'.")
    ] = None,
    phase: Annotated[list[str] | None, _filter("Such as 3, or 1,2.")] = None,
    study_type: Annotated[
        list[str] | None, _filter("interventional, observational or 'expanded access'.")
    ] = None,
    country: Annotated[list[str] | None, _filter("Trials with a site there.")] = None,
    since: Annotated[str, _filter("Published or updated from 2024, 2024-06 or 2024-06-30.")] = "",
    until: Annotated[str, _filter("Published or updated up to this year, month or day.")] = "",
    task: AnyTask = None,
    limit: Annotated[int, typer.Option("-n", "--limit", help="Results for each task.")] = 10,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE.html", help="Write a printable report."),
    ] = None,
    preset: PresetName = "default",
    weights: WeightsFile = None,
    as_json: Json = False,
) -> None:
    """Show the best abstracts and trials for a patient, and what speaks for and against each."""
    from metaindex.search.api import as_text, shortlist
    from metaindex.search.display import show_shortlist
    from metaindex.search.patient import Patient
    from metaindex.search.presets import find_presets
    from metaindex.search.query.spelling import UnknownNameError
    from metaindex.search.searcher import Searcher
    from metaindex.search.shortlist.batch import Case, read_cases
    from metaindex.search.shortlist.filters import Filters

    about = disease, as_text(gene), age, sex, stage, as_text(prior)
    if not (disease or patients) or (patients and any(about)):
        raise InputError("give one patient with --disease, or a file of them with --patients")
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: the report is HTML, so its name must end in .html")
    cases = (
        read_cases(patients, as_typed)
        if patients
        else [Case("", "", Patient.parse(*about, as_typed))]
    )
    facets = status or (), phase or (), study_type or (), country or ()
    filters = Filters.parse(*facets, since, until, open_only)
    presets, searcher = find_presets(preset, task, weights), Searcher(workspace)
    found, unknown = [], []
    for case in cases:
        try:
            found.append(shortlist(searcher, case.patient, presets, limit, filters, case.name))
        except UnknownNameError as error:
            unknown.append(f"{case.place}: {error}".removeprefix(": "))
    if unknown:
        raise InputError("\n".join(unknown))
    if output:
        from metaindex.search.shortlist.report import write_report

        write_report(found, output)
        note(f"Wrote {output}")
    if as_json:
        listed = [one.as_dict() for one in found]
        print(json.dumps({"patients": listed} if patients else listed[0]))
    elif patients is None or output is None:
        for one in found:
            show_shortlist(one)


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
