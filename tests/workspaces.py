"""Small workspaces of invented citations, and readers of their tables that do not use Spark."""

import json
import shutil
from contextlib import contextmanager
from functools import cache

import pytest
from deltalake import DeltaTable
from typer.testing import CliRunner

from metaindex.cli import app
from metaindex.formats.citations.record import Citation
from metaindex.pipeline.spark import tables
from metaindex.selection.settings import load_settings
from metaindex.workspace import storage
from metaindex.workspace.model_tables import PREDICTIONS, TABLES
from metaindex.workspace.tables import RUNS
from metaindex.workspace.workspace import Workspace
from tests.corpus import invented_citations, table_of

QUICK = {
    "methods": ["dictionary", "naive-bayes"],
    "default": "dictionary",
    "voting": False,
    "repeats": 3,
    "significance": 0.05,
    "holdout": 0.25,
}
QUICK_OPTIONS = ["--profile=paper", *(f"--set={k}={json.dumps(v)}" for k, v in QUICK.items())]
LABELLED, TRAINED, UNINDEXED = 400, 300, 60


def quick_settings(**changes):
    return load_settings("paper", QUICK | changes)


def unindexed(citation):
    return citation._replace(heading_uis=(), heading_names=(), status="In-Process")


@cache
def indexed_later():
    return invented_citations(UNINDEXED, seed=1, first_pmid=1001)


@cache
def baseline():
    """In date order. The last ones await indexing."""
    return invented_citations(LABELLED) + [unindexed(c) for c in indexed_later()]


def copy_of(workspace, folder):
    shutil.copytree(storage.local_path(workspace.uri), folder)
    return Workspace.open(folder)


def rows(workspace, table):
    folder = storage.local_path(workspace.location(table))
    found = DeltaTable(folder.as_uri()).to_pyarrow_table(engine="datafusion").to_pylist()
    return sorted(found, key=lambda row: [(row[name] is None, row[name]) for name in table.key])


def stored_headings(workspace):
    return [(r["pmid"], r["ui"], r["method"], r["score"]) for r in rows(workspace, PREDICTIONS)]


def headings_from(indexer, citations, point="balanced"):
    """What `stored_headings` should be."""
    found = indexer.predict(table_of(citations), point).in_order()
    return sorted(
        (citations[row].pmid, indexer.vocabulary.uis[heading], indexer.method_names[by], score)
        for row, heading, score, by in zip(*(column.tolist() for column in found), strict=True)
    )


def command(workspace, *arguments, code=0):
    """Runs a command in this process, and gives what it printed: with --json, as data."""
    arguments = [*map(str, arguments), "-w", workspace.uri]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


@cache
def night_records():
    """Two update files: 10 citations are new, 4 reworded, 20 indexed (5 by machine), 2 deleted."""
    old, others = baseline(), invented_citations(14, seed=2, first_pmid=2001)
    arrivals = [c._replace(indexing_method="curated") for c in indexed_later()[:5]]
    arrivals += indexed_later()[5:15]
    arrivals += [c._replace(indexing_method="automated") for c in indexed_later()[15:20]]
    arrivals[0] = arrivals[0]._replace(title=others[13].title, abstract=others[13].abstract)
    reworded = [old[at]._replace(abstract=others[10 + at].abstract) for at in range(3)]
    new = [unindexed(c) for c in others[:9]] + [Citation("2010", "On fizel syndrome.")]
    deletions = [Citation(pmid, deleted=True) for pmid in ("7", "1060")]
    return [*old[20:40], *arrivals, *new[:5]], [*reworded, *new[5:], *deletions]


def after_the_night():
    live = {c.pmid: c for c in [*baseline(), *night_records()[0], *night_records()[1]]}
    return [citation for citation in live.values() if not citation.deleted]


@contextmanager
def crash_copies(workspace, folder):
    """Copies the workspace as each commit leaves it, which is what killing the driver then would.

    Yields a list that gains a pair for each commit: its table's name, and the copy.
    """
    copies, source, committing = [], storage.local_path(workspace.uri), tables.committing

    def commits():
        return set(source.glob("tables/*/*/[0-9]*.json"))

    @contextmanager
    def copying(*given):
        with committing(*given):
            yield
        for commit in commits() - seen:
            seen.add(commit)
            copies.append((commit.parts[-3], copy_of(workspace, folder / str(len(copies)))))

    seen = commits()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "committing", copying)
        yield copies
    assert seen == commits()


def contents(workspace):
    """Every table but `runs`, without the columns that name a run, a time or a commit."""
    varying = (
        "run",
        "time",
        "citations_commit",
        "predictions_commit",
        "predictions_version",
        "modified",
    )
    return {
        table.name: [
            {k: v for k, v in r.items() if k not in varying} for r in rows(workspace, table)
        ]
        for table in TABLES
        if table is not RUNS and workspace.has(table)
    }
