import csv
import json

import numpy as np
import pytest
from sklearn import metrics
from typer.testing import CliRunner

from metaindex.cli import app
from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation
from metaindex.mesh.check_tags import CHECK_TAGS
from metaindex.model.evaluation.summary import evaluate_records
from metaindex.model.evaluation.tally import Tallier
from metaindex.model.file import ModelFile
from metaindex.model.indexer import Indexer
from metaindex.model.inputs import listed_headings
from metaindex.report import summaries
from metaindex.selection.settings import load_settings
from tests import in_process, invented, tiny
from tests.corpus import DESCRIPTORS, invented_analyzer, invented_citations, table_of

# Cut short, so that every measure is well below 1.
CITATIONS = [c._replace(abstract=c.abstract[-70:]) for c in invented_citations(700)]
TRAINING = CITATIONS[:400]
TESTING = CITATIONS[400:600] + [c._replace(indexing_method="automated") for c in CITATIONS[600:]]


@pytest.fixture(scope="module", params=["paper", "default"])
def indexer(request):
    return in_process.train(table_of(TRAINING), load_settings(request.param), invented_analyzer())[
        0
    ]


@pytest.fixture(scope="module")
def result(indexer):
    return json.loads(json.dumps(evaluate_records(Tallier(indexer), TESTING), allow_nan=False))


@pytest.fixture(scope="module")
def answers(indexer):
    table = table_of(TESTING)
    return indexer.vocabulary.labels(table)[0].toarray(), indexer.predict(table).scores.toarray()


def test_measures_and_breakdowns_equal_scikit_learns(indexer, result, answers):
    gold, assigned = answers[0], answers[1] > 0

    def f(average, rows=slice(None), labels=None):
        options = {"average": average, "labels": labels, "zero_division": 0}
        return pytest.approx(metrics.f1_score(gold[rows], assigned[rows], **options))

    uis = indexer.vocabulary.uis
    assert 0.5 < result["selection"]["micro_f"] == f("micro") != 1
    assert result["selection"]["macro_f"] == f("macro", labels=np.flatnonzero(gold.any(axis=0)))
    assert result["selection"]["example_f"] == f("samples")
    tags = [at for at, ui in enumerate(uis) if ui in CHECK_TAGS]
    assert result["check_tags"]["micro_f"] == f("micro", labels=tags)
    groups = {row["group"]: row for rows in result["breakdowns"].values() for row in rows}
    diseases = [at for at, ui in enumerate(uis) if ui.startswith("D9")]
    assert groups["C Diseases"]["micro_f"] == f("micro", labels=diseases)
    assert groups["automated"]["micro_f"] == f("micro", rows=slice(200, None))
    low, high = result["intervals"]["micro_f"]
    assert low < result["selection"]["micro_f"] < high < low + 0.1


def test_hierarchical_f_counts_each_heading_with_its_ancestors(indexer, result, answers):
    places = {ui: own for ui, _, _, own in DESCRIPTORS}

    def with_ancestors(row):
        own = {indexer.vocabulary.uis[heading] for heading in np.flatnonzero(row)}
        below = [place for ui in own for place in places[ui]]
        return own | {
            ui for ui in places for p in places[ui] for b in below if b.startswith(f"{p}.")
        }

    pairs = [(with_ancestors(a), with_ancestors(b)) for a, b in zip(*answers, strict=True)]
    expected = 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)
    assert result["selection"]["hierarchical_f"] == pytest.approx(expected)


def test_precision_at_1_is_the_share_of_right_first_headings(result, answers):
    gold, scores = answers
    assert scores.any(axis=1).all()
    right = gold[np.arange(len(gold)), scores.argmax(axis=1)]
    assert result["selection"]["precision_at_1"] == pytest.approx(right.mean(), abs=0.004)


def test_calibration_error_is_the_weighted_gap_of_its_bins(indexer, result, answers):
    if indexer.default != "ranker":
        assert result["calibration"] is None
        return
    batch = indexer.featurizer.batch(table_of(TESTING))
    indexer.run(batch, indexer.steps({"ranker": indexer.headings}))
    scores = batch.scores["ranker"].toarray()
    bins = np.minimum(scores * 20, 19).astype(int)
    gaps = [abs((answers[0][bins == b] - scores[bins == b]).sum()) for b in range(1, 20)]
    assert result["calibration"]["error"] == pytest.approx(sum(gaps) / (bins > 0).sum(), abs=1e-3)


def test_the_papers_tables_add_up(indexer, result, tmp_path, capsys):
    tables = result["paper_tables"]
    assert {row["method"] for row in tables["table1"]} >= {indexer.default, "dictionary"}
    last_row_of_each_tag = {row["ui"]: row for row in tables["table3"]}.values()
    tp, fp, positives = (sum(r[c] for r in last_row_of_each_tag) for c in ("tp", "fp", "positives"))
    assert tables["table4"][1]["micro_f"] == pytest.approx(2 * tp / (tp + fp + positives))
    if indexer.default == "baseline":
        *groups, overall, default = tables["table2"]
        assert overall["fp"] == sum(row["fp"] for row in groups[::2]) < default["fp"]

    summaries.write_tables(result, tmp_path)
    with (tmp_path / "table4.csv").open() as file:
        assert float(next(csv.DictReader(file))["micro_f"]) == result["check_tags"]["micro_f"]
    summaries.print_evaluation(result)
    summaries.print_paper_tables(result)
    printed = capsys.readouterr().out
    assert f"{result['selection']['micro_f']:.4f}" in printed
    assert all(f"Table {number}." in printed for number in (1, 2, 3, 4))


def test_trained_unlabelled_and_repeated_records_are_left_out(indexer, result):
    extra = [*TRAINING[:5], Citation("x"), Citation("y", problem="bad"), *TESTING[:2]]
    mixed = evaluate_records(Tallier(indexer), TESTING + extra)
    assert mixed["left_out"] == {"trained_on": 5, "unlabelled": 1, "unreadable": 1, "repeated": 2}
    assert mixed["selection"] == pytest.approx(result["selection"])
    with pytest.raises(InputError, match="trained on all 5"):
        evaluate_records(Tallier(indexer), TRAINING[:5])


@pytest.mark.parametrize(("has_mesh", "misses"), [(True, 0), (False, 300)])
def test_with_no_mesh_file_a_heading_never_trained_on_is_a_miss(indexer, result, has_mesh, misses):
    model = Indexer(ModelFile(indexer.manifest | {"has_mesh": has_mesh}, indexer.parts))
    records = [
        c._replace(heading_uis=[*c.heading_uis, "D7"], heading_names=[*c.heading_names, "Novel"])
        for c in TESTING
    ]
    found = evaluate_records(Tallier(model), records)
    assert found["unknown_headings"] == {"Novel": 300}
    assert found["selection"]["positives"] == result["selection"]["positives"] + misses


def test_a_list_of_headings_takes_uis_and_names_as_people_type_them(tmp_path):
    vocabulary, path = invented_analyzer().vocabulary, tmp_path / "headings.csv"
    path.write_bytes(b'\xef\xbb\xbfHeading\r\nd006801;Humans\r\n\r\n rats \r\n"Fever, Quorble"\r\n')
    names = [vocabulary.names[heading] for heading in listed_headings(str(path), vocabulary)]
    assert names == ["Humans", "Rats", "Quorble Fever"]
    path.write_text("Rats\nRatts\n")
    with pytest.raises(InputError, match=r"headings\.csv, line 2: 'Ratts' is not a heading"):
        listed_headings(str(path), vocabulary)


def test_any_import_is_measured_beside_the_model_on_what_it_covers(tmp_path):
    model = tiny.write_file(tmp_path / "model", tiny.trained()[0])
    tested = invented.write_pubmed(tmp_path / "all.xml", TESTING[:60])
    covered = invented.write_pubmed(tmp_path / "covered.xml", TESTING[:40])
    # Each covered citation's first heading, and a wrong one for the first ten.
    rows = [f"{c.pmid},{c.heading_uis[0]}" for c in TESTING[:40]]
    rows += [f"{c.pmid},Quorble Fever" for c in TESTING[:10]]
    (tmp_path / "run.csv").write_text("\n".join(["pmid,heading", *rows, "99999,Rats"]))

    def evaluate(*arguments):
        command = ["evaluate", "--model", model, *arguments]
        return CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False).stdout

    imported = ["--import", f"run={tmp_path / 'run.csv'}"]
    result, alone = (json.loads(evaluate(*a, "--json")) for a in ([tested, *imported], [covered]))
    (own,) = result["imports"]
    assert (result["citations"], own["citations"], own["is_in_model"]) == (60, 40, False)
    assert own["import"]["micro_precision"] == pytest.approx(40 / 50)
    positives = sum(len(c.heading_uis) for c in TESTING[:40])
    assert own["import"]["micro_recall"] == pytest.approx(40 / positives)
    assert own["selection"]["micro_f"] == pytest.approx(alone["selection"]["micro_f"])
    assert own["micro_p"] < 0.01
    assert "Against run, which the model does not" in evaluate(tested, *imported, "--csv", tmp_path)
    assert len((tmp_path / "imports.csv").read_text().splitlines()) == 3
    with pytest.raises(InputError, match="run: has none of the citations"):
        evaluate(invented.write_pubmed(tmp_path / "other.xml", TESTING[60:70]), *imported)
