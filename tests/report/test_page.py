import json
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from metaindex.cli import app
from metaindex.mesh.check_tags import HUMANS
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.report.page import render
from metaindex.workspace.tables import RUNS
from metaindex.workspace.workspace import Workspace
from tests import corpus, invented, tiny

HOSTILE = '</script><img src=x onerror="document.title=1"> & <b>'


@pytest.fixture
def page(browser):
    yield browser
    assert not browser.seen("Runtime.exceptionThrown", "Log.entryAdded")
    assert len(browser.seen("Network.requestWillBeSent")) == 1


@pytest.fixture
def report(tmp_path, monkeypatch, page):
    monkeypatch.setenv("METAINDEX_CACHE", str(tmp_path / "cache"))

    def run(workspace, *paths):
        arguments = ["report", "-w", workspace, *paths, "-o", tmp_path / "r.html", "--json"]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        page.open(tmp_path / "r.html")
        return json.loads(result.stdout)["evaluation"]

    return run


def search(page, control, value):
    page.run(
        f"{{const c = document.getElementById('{control}'); c.value = {json.dumps(value)};"
        " c.dispatchEvent(new Event('input'))}"
    )
    return [name.strip() for name in page.texts(".heading button")]


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_labelled_files_give_held_out_figures(report, page, tmp_path, profile):
    citations = [c._replace(abstract=c.abstract[-50:]) for c in tiny.UNSEEN]
    path = invented.write_pubmed(tmp_path / "indexed.xml", citations)
    evaluation = report(tiny.write_workspace(tmp_path / "w", profile), path)

    indexer, table = tiny.trained(profile)[0], corpus.table_of(citations)
    gold, assigned = indexer.vocabulary.labels(table)[0], indexer.predict(table).scores > 0
    expected = f1_score(gold.toarray(), assigned.toarray(), average="micro")
    interval = "{:.3f} to {:.3f}".format(*evaluation["intervals"]["micro_f"])
    assert page.texts(".card")[0].split("\n") == ["Micro-F", f"{expected:.3f}", interval]
    assert not page.texts(".notice")
    assert len(page.texts("#scores svg")) == (2 if profile == "default" else 1)
    assert sum(map(int, filter(None, page.texts("#by-frequency .heat")))) == len(indexer.headings)
    assert "C Diseases" in page.texts("#by-branch .text")
    assert page.texts("#check-tags td")[0] == "Humans"
    assert "Nothing has been scored yet" in page.texts("#drift")[0]


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_with_nothing_held_out_the_figures_and_folds_are_cross_validated(
    report, page, tmp_path, profile
):
    assert report(tiny.write_workspace(tmp_path / "w", profile)) is None
    indexer, fold_counts = tiny.trained(profile)
    counts = fold_counts.to_pandas()
    own = counts.merge(indexer.mapping.select(["ui", "method"]).to_pandas())
    micro_f = 2 * own.tp.sum() / (own.tp + own.fp + own.positives).sum()
    assert page.texts(".card b")[0] == f"{micro_f:.3f}"
    assert "cross-validated, not held out" in page.texts(".notice")[0]

    assert search(page, "search", HUMANS.lower()) == ["Humans"]
    page.run("document.querySelector('.heading button').click()")
    shown = {
        cells[0]: cells[4:] for cells in (r.split("\t") for r in page.texts(".details tr")[1:])
    }
    tried = counts[counts.ui == HUMANS]
    assert set(shown) == set(tried.method)
    assert sum(bool(cell) for cells in shown.values() for cell in cells) == len(tried)
    for row in tried.itertuples():
        f = 2 * row.tp / (row.tp + row.fp + row.positives)
        assert float(shown[row.method][row.fold]) == pytest.approx(f, abs=0.0051)


def test_drift_shows_the_scoring_runs_that_worked(report, page, tmp_path):
    def run(day, job="score", error=None, **counts):
        started = datetime(2026, 3, day, tzinfo=UTC)
        fields = {"id": f"{day}{job}", "job": job, "started": started, "seconds": 1.0}
        return fields | {"error": error, "model": HOSTILE, "counts": counts}

    runs = [
        run(3, scored=0, audited=5, audit_tp=30, audit_fp=10, audit_fn=30),
        run(1, scored=10, headings=120, mean_score_ppm=650_000),
        run(2, scored=20, headings=190, mean_score_ppm=600_000, heading_shift_ppm=80_000),
        run(2, "nightly", scored=20, headings=190),
        run(4, error="failed", scored=7),
        run(5, scored=0),
    ]
    workspace = tiny.write_workspace(tmp_path / "w")
    tiny.write_rows(Workspace.open(workspace), RUNS, runs)
    report(workspace)
    assert [row.split("\t") for row in page.texts("#drift tbody tr")] == [
        ["2026-03-03 00:00", HOSTILE, "0", "", "", "", "", "5", "0.600"],
        ["2026-03-02 00:00", HOSTILE, "20", "9.5", "0.600", "0.080", "", "0", ""],
        ["2026-03-01 00:00", HOSTILE, "10", "12.0", "0.650", "", "", "0", ""],
    ]
    assert page.texts("#drift h3") == ["Headings a citation", "Mean score"]


def test_30_000_headings_are_paged_searched_sorted_and_stay_text(page, tmp_path):
    base, size = tiny.trained()[0], 30_000
    uis, names = [f"D{n:06}" for n in range(size)], [f"Heading {n}" for n in range(size)]
    names[7] = HOSTILE
    places = [["B01"] if n % 1000 else ["C01"] for n in range(size)]
    mapping = base.mapping.take(np.zeros(size, int)).drop_columns(["ui", "name", "positives"])
    for name, column in {"ui": uis, "name": names, "positives": range(size)}.items():
        mapping = mapping.append_column(name, pa.array(column))
    chosen = np.full(size, base.method_names.index("ranker"))
    chosen[[7, 8]] = base.method_names.index("svm")
    wide = {"vocabulary": Vocabulary(pa.table({"tree_numbers": places})), "mapping": mapping}
    wide["completer"] = base.completer
    indexer = SimpleNamespace(**vars(base) | wide | {"chosen": chosen, "headings": np.arange(size)})
    counts = {"ui": uis, "method": ["ranker"] * size, "fold": [0] * size}
    counts |= dict.fromkeys(("tp", "fp", "positives", "citations"), [1] * size)
    (tmp_path / "r.html").write_text(render(indexer, None, pa.table(counts)), "utf-8")
    page.open(tmp_path / "r.html")

    assert page.texts("#status") == ["1 to 25 of 30,000"]
    assert page.run("document.querySelectorAll('*').length") < 2_000
    page.run("document.getElementById('next').click()")
    assert page.texts(".heading button")[0] == "Heading 29974"
    page.run("document.querySelector('th[data-key=positives]').click()")
    assert search(page, "branch", "C")[:2] == ["Heading 0", "Heading 1000"]
    assert search(page, "search", "29000, HEADING") == ["Heading 29000"]
    assert search(page, "search", "(*") == [] and page.texts("#status") == ["No heading matches"]
    search(page, "search", ""), search(page, "branch", "")
    assert search(page, "method", str(chosen[7])) == [HOSTILE, "Heading 8"]
    assert not page.texts("img")
